"""The search for proofs. It runs in a capped child process, and imports no large library, so that it starts at once."""

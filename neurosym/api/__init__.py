"""One function for each command. The package exports them all."""

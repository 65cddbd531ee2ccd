"""Facts, their files, and their splits."""

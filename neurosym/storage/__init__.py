"""Files and folders: written so that no failure damages them, and read in any format that was ever written."""

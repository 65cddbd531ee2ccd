"""Grids of trials: their file, their keys, and the processes that run them."""

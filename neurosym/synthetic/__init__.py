"""Generated data, after Trouillon et al."""

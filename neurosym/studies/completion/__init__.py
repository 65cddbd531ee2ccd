"""The best new facts of a whole graph."""

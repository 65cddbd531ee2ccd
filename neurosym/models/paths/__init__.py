"""A model with no entity table: it passes messages along paths from the given end of a query (Zhu et al., 2021)."""

"""How predictors are measured."""

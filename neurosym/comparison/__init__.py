"""Learned against deduced. Predictors are known here only by their protocol."""

"""Learned against deduced."""

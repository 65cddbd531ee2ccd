"""Runs as text, tables and charts. No metric is computed here."""

"""Test a model on all that follows from the rules: a sample of the consequences, near misses, and a scorecard."""

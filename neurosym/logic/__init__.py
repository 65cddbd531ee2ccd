"""What follows from rules and facts, by clingo."""

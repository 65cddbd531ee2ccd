"""What follows from rules and facts."""

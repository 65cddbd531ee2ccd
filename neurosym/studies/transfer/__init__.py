"""What carries over to new entities."""

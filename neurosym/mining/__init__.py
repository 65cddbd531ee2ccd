"""What the facts themselves suggest: patterns of relations, found by sparse products."""

"""What the facts themselves suggest: patterns of relations, and rules with confidences."""

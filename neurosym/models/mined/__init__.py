"""Rules with confidences as a model."""

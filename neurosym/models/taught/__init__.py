"""Teach a model the rules: what is taught and what is set aside, and the learner `NAME+rules`."""

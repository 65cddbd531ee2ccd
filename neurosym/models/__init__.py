"""Every kind of model, each a `Learner`, with the registry of their names and their folder."""

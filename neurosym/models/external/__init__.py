"""What comes from outside: plug-ins, saved models, and the models and scores of other tools."""

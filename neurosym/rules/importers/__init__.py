"""The rule files of AnyBURL, AMIE and OWL, and rules with a confidence."""

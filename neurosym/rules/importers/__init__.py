"""The rule files of AnyBURL, AMIE and papers, ontologies, and rules with a confidence."""

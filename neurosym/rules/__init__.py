"""The language of rules: syntax, checks, the library, and the formats of other tools."""

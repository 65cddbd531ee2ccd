"""Program text for clingo, and the capped process that runs it."""

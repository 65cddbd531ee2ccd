"""An embedding, mined rules and the path model together."""

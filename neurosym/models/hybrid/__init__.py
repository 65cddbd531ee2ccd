"""An embedding and mined rules together."""

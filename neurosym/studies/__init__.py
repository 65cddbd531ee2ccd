"""The commands that train and test models, each with its results and its report."""

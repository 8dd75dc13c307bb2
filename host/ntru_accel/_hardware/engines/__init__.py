"""One module or package for each engine."""

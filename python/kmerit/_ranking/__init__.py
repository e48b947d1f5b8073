"""From patterns to a ranking: cells, tests, and rows. NumPy only, so it works after a fork."""

"""The best features of a phenotype, for scans and models. NumPy only, so it works after a fork."""

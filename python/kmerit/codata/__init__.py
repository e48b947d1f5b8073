"""Models that learn from co-data how hard to regularise each feature."""

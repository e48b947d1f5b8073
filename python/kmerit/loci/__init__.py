"""From many associated features to the few independent causes."""

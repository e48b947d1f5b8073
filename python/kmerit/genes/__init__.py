"""Where features lie on a reference genome, and in or near which gene."""

"""Where features lie on a reference genome, and in or near which gene."""

from kmerit.genes._annotate import annotate

__all__ = ["annotate"]

"""Motifs as position weight matrices."""

from kmerit.motifs._find import find_motifs

__all__ = ["find_motifs"]

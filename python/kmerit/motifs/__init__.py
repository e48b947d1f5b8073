"""Motifs as position weight matrices."""

"""Bytes and text in, and results out, written so that a failure loses nothing."""

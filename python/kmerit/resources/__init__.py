"""Threads, memory, clusters and progress. No result depends on them."""

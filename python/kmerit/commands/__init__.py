"""The public functions. Each checks its options, runs, writes its files and reports."""

"""The k-mers of a cohort with the samples that have each: building, storing and querying."""

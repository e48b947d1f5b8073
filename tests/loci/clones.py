"""Made-up cohorts of related samples, as genomes or as a table of features."""

import numpy as np
import polars as pl

SPACING = 40


def clonal(rng, size, lineages=6, changes=3):
    """Samples × sites, and each sample's lineage. A sample is an earlier one with new changes."""
    sites, lineage = np.zeros((size, size * changes), bool), np.arange(size)
    for sample in range(size):
        if sample >= lineages:
            parent = rng.integers(sample)
            sites[sample], lineage[sample] = sites[parent], lineage[parent]
        sites[sample, sample * changes : (sample + 1) * changes] = True
    return sites[:, sites.sum(axis=0) > 1], lineage


def names(size):
    return [f"s{number:04}" for number in range(size)]


def table(**columns):
    return pl.DataFrame({"sample": names(len(next(iter(columns.values())))), **columns})


def classes(is_case):
    return np.where(is_case, "R", "S")


def matrix(sites):
    return table(**{f"f{j}": column.astype(np.int64) for j, column in enumerate(sites.T)})


def genomes(rng, sites):
    """A reference, and each sample's genome. Site j is base `SPACING` × (j + 1), from 0."""
    reference = rng.integers(4, size=SPACING * (sites.shape[1] + 2))
    bases = np.tile(reference, (len(sites) + 1, 1))
    bases[1:, SPACING:-SPACING:SPACING] += sites
    texts = [row.tobytes().decode() for row in np.frombuffer(b"ACGT", np.uint8)[bases % 4]]
    return texts[0], dict(zip(names(len(sites)), texts[1:], strict=True))

"""Telling a sample that has another allele of a feature from one that lacks the data."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from kmerit._bits import Floats, Indices, Mask, Values


@dataclass(frozen=True, eq=False)
class Sites:
    """Places that nearly every training genome has, each holding a run of one of the features.

    A site is a few k-mers, and a sample with any of them has an allele there.

    Attributes
    ----------
    kmers
        Of all sites, each once.
    members, starts
        Each site's k-mers are ``kmers[i]`` for i in `members`, from its place in `starts` on.
    owners, sizes, frequencies
        For each site: its feature, in rising order; the k-mers of its run; and the share of the
        training samples that had the feature.
    core, least_core
        K-mers from all over the genome, and how many of them a complete assembly has.
    """

    kmers: list[str]
    members: NDArray[np.int64]
    starts: NDArray[np.int64]
    owners: NDArray[np.int64]
    sizes: NDArray[np.int64]
    frequencies: Floats
    core: list[str]
    least_core: int

    def call(self, values: Mask, found: Mask) -> tuple[Values, Indices]:
        """The values with each uncalled one as its frequency, and each sample's number of those.

        `found` is samples × `kmers`. A feature is uncalled in a sample that lacks both it and the
        sites of half of its k-mers.
        """
        if not len(self.owners):
            return values, np.zeros(len(values), dtype=np.intp)
        missing = ~np.logical_or.reduceat(found[:, self.members], self.starts, axis=1)
        features, first = np.unique(self.owners, return_index=True)
        lost = np.add.reduceat(missing * self.sizes, first, axis=1)
        uncalled = (2 * lost >= np.add.reduceat(self.sizes, first)) & ~values[:, features]
        if not uncalled.any():
            return values, uncalled.sum(axis=1)
        filled = values.astype(np.float32)
        filled[:, features] += uncalled * self.frequencies[first]
        return filled, uncalled.sum(axis=1)

    def incomplete(self, called: Values, core: Mask) -> Mask:
        """Which samples lack much of the `core`, and have a feature called absent.

        Even one with a site may be lost, if the site's k-mers recur elsewhere.
        """
        return np.asarray((core.sum(axis=1) < self.least_core) & ~called.all(axis=1))

"""A small structured cohort whose features are known, for the tests of adjustment."""

import random

import numpy as np
import polars as pl

import kmerit
from support import random_dna

K = 21


class Lineages:
    """Each column of `x` is one k-mer: a lineage's, a clade's within it, or a scattered one."""

    def __init__(self, n, features=240, seed=0):
        rng, letters = np.random.default_rng(seed), random.Random(seed)
        self.lineage, clade = np.divmod(rng.integers(24, size=n), 4)
        groups = [self.lineage == rng.integers(6) for _ in range(features // 6)]
        groups += [4 * self.lineage + clade == rng.integers(24) for _ in range(features // 3)]
        noisy = [group ^ (rng.random(n) < 0.01) for group in groups]
        scattered = [rng.random(n) < share for share in np.geomspace(0.4, 0.015, features // 2)]
        self.x = np.column_stack(scattered + noisy).astype(float)
        self.kmers = [random_dna(letters, K) for _ in self.x.T]
        # Not in alphabetical order.
        self.names = [f"s{sample}" for sample in range(n)]
        self.sequences = {
            name: "N".join(["A" * K, *np.array(self.kmers)[row > 0]])
            for name, row in zip(self.names, self.x, strict=True)
        }
        self.index = kmerit.Index.build(self.sequences, k=K, stranded=True)
        self.age = rng.normal(50, 10, n)

    def table(self, y):
        lineages = [f"L{number}" for number in self.lineage]
        return pl.DataFrame({"sample": self.names, "y": y, "lineage": lineages, "age": self.age})

    def scan(self, y, index=None, **options):
        options = {"top": 0, "label": "y", "samples": self.table(y)} | options
        return kmerit.scan(self.index if index is None else index, **options)

    def columns(self, frame):
        return self.x[:, [self.kmers.index(kmer) for kmer in frame["feature"]]]

    def kinship(self):
        shares = self.x.mean(axis=0)
        centred = (self.x - shares)[:, np.minimum(shares, 1 - shares) >= 0.01]
        matrix = centred @ centred.T
        return matrix / matrix.diagonal().mean()

    def trait(self, seed=0):
        """A quantity with one cause, the fourth feature, and a little from every other."""
        rng = np.random.default_rng(seed)
        background = self.x @ rng.normal(0, 0.2, self.x.shape[1])
        return 1.5 * self.x[:, 3] + background + rng.normal(size=len(self.x))

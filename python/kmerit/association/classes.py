"""Press's score for two classes. A cell is a pair of counts."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from kmerit import _core
from kmerit._bits import Columns, Counts, Floats, Indices, pack
from kmerit.association._empirical import fit_prior
from kmerit.association.cells import (
    COUNT_BITS,
    MAX_SAMPLES,
    CellTable,
    Histogram,
    Priors,
)
from kmerit.samples import Classes

Keys = NDArray[np.uint64]

UNIFORM = (1.0, 1.0)

MAX_GROUPS = 2 ** (64 - 2 * COUNT_BITS)


@dataclass(frozen=True)
class ClassScore:
    phenotype: Classes
    priors: Priors

    def cells(self, patterns: _core.Patterns, groups: Indices | None) -> tuple[Counts, Keys]:
        """How many analysed samples have each pattern, and its cell."""
        masks = pack(np.stack([self.phenotype.in_a, self.phenotype.in_b]))
        n_a, n_b = patterns.count(masks, self.priors.threads)
        return n_a + n_b, cell_keys(n_a, n_b, groups)

    def table(self, histogram: Histogram) -> CellTable:
        """Score every cell of a screen."""
        (n_a, n_b), groups = cell_counts(histogram.keys), cell_groups(histogram.keys)
        priors, shape = np.array([self.priors.q0(histogram.weights.sum())]), UNIFORM
        if self.priors.prior == "empirical" and len(groups):
            priors, shape = self.estimate(n_a, n_b, histogram.weights, groups)
        # Keys are in order, so each group's cells lie together.
        starts = np.searchsorted(groups, np.arange(1, len(priors)))
        pieces = zip(np.split(n_a, starts), np.split(n_b, starts), priors, strict=True)
        blocks = [self.columns(*piece, shape) for piece in pieces]
        columns = {name: np.concatenate([block[name] for block in blocks]) for name in blocks[0]}
        return CellTable.of(histogram, columns, groups, priors, shape)

    def estimate(
        self, n_a: Counts, n_b: Counts, weights: Floats, groups: Indices | None = None
    ) -> tuple[Floats, tuple[float, float]]:
        """The empirical prior: Q0 for each group, and the shape of the prior on rates."""
        seen, totals = n_a + n_b > 0, (self.phenotype.total_a, self.phenotype.total_b)
        groups = None if groups is None else groups[seen]
        fitted = fit_prior(n_a[seen], n_b[seen], weights[seen], *totals, groups)
        return fitted.causal_prior, fitted.shape

    def columns(
        self, n_a: Counts, n_b: Counts, causal_prior: float, shape: tuple[float, float] = UNIFORM
    ) -> Columns:
        """The ranking's columns from ``n_a`` to ``log10_p``."""
        classes, threads = self.phenotype, self.priors.threads
        totals = classes.total_a, classes.total_b
        in_a, in_b = n_a.astype(np.int64), n_b.astype(np.int64)
        side = np.sign(in_a * classes.total_b - in_b * classes.total_a)
        real_a, real_b = n_a.astype(np.float64), n_b.astype(np.float64)
        priors = self.priors.class_prior, causal_prior
        return {
            "n_a": in_a,
            "n_b": in_b,
            "enriched": np.array([None, classes.name_a, classes.name_b], dtype=object)[side],
            **_core.score_cells(real_a, real_b, *totals, *priors, shape, threads),
            "log10_p": _core.fisher_cells(n_a, n_b, *totals, threads),
        }

    def ceiling(self, causal_prior: float) -> float:
        """The `p_causal` of a perfect feature."""
        perfect = np.array([self.phenotype.total_a], np.uint32), np.zeros(1, np.uint32)
        return float(self.columns(*perfect, causal_prior)["p_causal"][0])


def cell_keys(n_a: Counts, n_b: Counts, groups: NDArray[np.intp] | None = None) -> Keys:
    """One number per cell, which also holds the co-data group if there is one."""
    keys = n_a.astype(np.uint64) << COUNT_BITS | n_b
    if groups is not None:
        keys |= groups.astype(np.uint64) << 2 * COUNT_BITS
    return np.asarray(keys, dtype=np.uint64)


def cell_counts(keys: Keys) -> tuple[Counts, Counts]:
    n_a, n_b = keys >> COUNT_BITS & MAX_SAMPLES, keys & MAX_SAMPLES
    return n_a.astype(np.uint32), n_b.astype(np.uint32)


def cell_groups(keys: Keys) -> NDArray[np.intp]:
    return (keys >> 2 * COUNT_BITS).astype(np.intp)

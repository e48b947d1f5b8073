"""Every screening statistic is a function of a feature's cell, its pair of counts.

So features are counted per cell, and only the occupied cells are scored.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kmerit import _core
from kmerit._bits import Columns, Counts, Floats
from kmerit._checks import fraction, one_of, whole
from kmerit._errors import InputError
from kmerit.samples import Classes

Keys = NDArray[np.uint64]

UNIFORM = (1.0, 1.0)

_COUNT_BITS = 28
MAX_CLASS_SIZE = 2**_COUNT_BITS - 1
MAX_GROUPS = 2 ** (64 - 2 * _COUNT_BITS)


@dataclass(frozen=True)
class Settings:
    """The options that shape a ranking."""

    top: int = 1000
    collapse: bool = False
    min_frequency: float = 0.0
    class_prior: float = 0.5
    sought: float = 10.0
    causal_prior: float | None = None
    prior: str = "uniform"
    threads: int = 1

    def __post_init__(self) -> None:
        whole("top", self.top)
        fraction("min_frequency", self.min_frequency, 0.5)
        fraction("class_prior", self.class_prior)
        one_of("prior", self.prior, ("uniform", "empirical"))
        if not 0 < self.sought < math.inf:
            raise InputError(f"sought must be above 0, got {self.sought}.")
        if self.causal_prior is not None and not 0 < self.causal_prior < 1:
            raise InputError(f"causal_prior must lie between 0 and 1, got {self.causal_prior}.")
        if self.causal_prior is not None and self.prior == "empirical":
            raise InputError("--prior empirical estimates Q0 itself. Drop --causal-prior.")

    def q0(self, screened: float) -> float:
        """The prior probability that one of `screened` features is causal."""
        return _core.causal_prior(self.causal_prior, self.sought, screened)


@dataclass(frozen=True)
class Histogram:
    """Distinct keys in increasing order, and how many features have each. Histograms add."""

    keys: NDArray[Any]
    weights: Floats

    @classmethod
    def of(cls, keys: NDArray[Any], weights: NDArray[Any]) -> "Histogram":
        distinct, inverse = np.unique(keys, return_inverse=True)
        return cls(distinct, np.bincount(inverse, weights, len(distinct)).astype(np.float64))

    @classmethod
    def total(cls, histograms: Iterable["Histogram"]) -> "Histogram":
        keys, weights = zip(*((part.keys, part.weights) for part in histograms), strict=True)
        return cls.of(np.concatenate(keys), np.concatenate(weights))

    def find(self, keys: NDArray[Any]) -> NDArray[np.intp]:
        return np.searchsorted(self.keys, keys)


def cell_keys(n_a: Counts, n_b: Counts, groups: NDArray[np.intp] | None = None) -> Keys:
    """One number per cell, which also holds the co-data group if there is one."""
    keys = n_a.astype(np.uint64) << _COUNT_BITS | n_b
    if groups is not None:
        keys |= groups.astype(np.uint64) << 2 * _COUNT_BITS
    return np.asarray(keys, dtype=np.uint64)


def cell_counts(keys: Keys) -> tuple[Counts, Counts]:
    n_a, n_b = keys >> _COUNT_BITS & MAX_CLASS_SIZE, keys & MAX_CLASS_SIZE
    return n_a.astype(np.uint32), n_b.astype(np.uint32)


def cell_groups(keys: Keys) -> NDArray[np.intp]:
    return (keys >> 2 * _COUNT_BITS).astype(np.intp)


def statistics(
    n_a: Counts,
    n_b: Counts,
    classes: Classes,
    causal_prior: float,
    shape: tuple[float, float],
    settings: Settings,
) -> Columns:
    """The ranking's columns from ``n_a`` to ``log10_p``."""
    totals = classes.total_a, classes.total_b
    counts = n_a.astype(np.float64), n_b.astype(np.float64)
    scores = _core.score_cells(
        *counts,
        classes.total_a,
        classes.total_b,
        settings.class_prior,
        causal_prior,
        shape,
        settings.threads,
    )
    log10_p = _core.fisher_cells(n_a, n_b, *totals, settings.threads)
    return {"n_a": n_a, "n_b": n_b, **scores, "log10_p": log10_p}


def false_discovery_rate(log10_p: Floats, weights: Floats) -> Floats:
    """Benjamini-Hochberg, where `weights` features have each p."""
    histogram = Histogram.of(log10_p, weights)
    ranks = np.cumsum(histogram.weights)
    bounds = 10.0 ** (histogram.keys + np.log10(weights.sum() / ranks))
    rates: Floats = np.minimum.accumulate(np.minimum(bounds, 1.0)[::-1])[::-1]
    return rates[histogram.find(log10_p)]


def take(columns: Columns, rows: NDArray[Any] | slice) -> Columns:
    return {name: values[rows] for name, values in columns.items()}

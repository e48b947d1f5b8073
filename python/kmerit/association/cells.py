"""Cells: all that a feature's screening statistics depend on, such as its pair of counts.

Features are counted per cell, and only the occupied cells are scored.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kmerit import _core
from kmerit._bits import Columns, Floats, Indices
from kmerit._options.screening import ScreenOptions

SURE = 0.95
"""A feature passes when `p_causal` reaches this."""

SIGNIFICANT = 0.05

COUNT_BITS = 28
MAX_SAMPLES = 2**COUNT_BITS - 1


@dataclass(frozen=True, eq=False)
class Priors(ScreenOptions):
    """The options that turn a cell into a score."""

    prior: str = "uniform"
    threads: int = 1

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
        first, *others = parts = list(histograms)
        if not others:
            return first
        keys, weights = zip(*((part.keys, part.weights) for part in parts), strict=True)
        return cls.of(np.concatenate(keys), np.concatenate(weights))

    def find(self, keys: NDArray[Any]) -> NDArray[np.intp]:
        return np.searchsorted(self.keys, keys)


@dataclass(frozen=True)
class CellTable:
    """The occupied cells of a screen, with the ranking's columns and the co-data group of each."""

    histogram: Histogram
    columns: Columns
    groups: Indices
    causal_priors: Floats
    """Q0 for each co-data group."""
    shape: tuple[float, ...]

    @classmethod
    def of(
        cls,
        histogram: Histogram,
        columns: Columns,
        groups: Indices,
        causal_priors: Floats,
        shape: tuple[float, ...],
    ) -> "CellTable":
        """Add ``fdr`` to the columns."""
        rates = false_discovery_rate(columns["log10_p"], histogram.weights)
        return cls(histogram, columns | {"fdr": rates}, groups, causal_priors, shape)

    def rows(self, keys: NDArray[Any]) -> Columns:
        return take(self.columns, self.histogram.find(keys))

    def facts(self, group_names: list[str] | None = None) -> dict[str, Any]:
        weights, priors = self.histogram.weights, self.causal_priors
        sizes = np.bincount(self.groups, weights, len(priors))[: len(priors)]
        groups = [
            {"group": name, "screened": int(size), "causal_prior": float(prior)}
            for name, size, prior in zip(group_names or [], sizes, priors, strict=False)
            if size
        ]
        return {
            "screened": int(weights.sum()),
            "causal_prior": float(np.average(priors, weights=sizes) if groups else priors[0]),
            **({"groups": groups} if groups else {}),
            "prior_shape": list(self.shape),
            "passing": int(weights[self.columns["p_causal"] >= SURE].sum()),
            "significant": int(weights[self.columns["fdr"] <= SIGNIFICANT].sum()),
        }


def false_discovery_rate(log10_p: Floats, weights: Floats) -> Floats:
    """Benjamini-Hochberg, where `weights` features have each p."""
    histogram = Histogram.of(log10_p, weights)
    ranks = np.cumsum(histogram.weights)
    bounds = 10.0 ** (histogram.keys + np.log10(weights.sum() / ranks))
    rates: Floats = np.minimum.accumulate(np.minimum(bounds, 1.0)[::-1])[::-1]
    return rates[histogram.find(log10_p)]


def take(columns: Columns, rows: NDArray[Any] | slice) -> Columns:
    return {name: values[rows] for name, values in columns.items()}


def inflation(tested: Histogram) -> float | None:
    """λ: the median chi-square of these log10 p, divided by that of chance alone."""
    if not tested.weights.sum():
        return None
    middle = np.searchsorted(np.cumsum(tested.weights), tested.weights.sum() / 2)
    deviate = NormalDist().inv_cdf
    return float(deviate(10 ** max(tested.keys[middle], -300) / 2) / deviate(0.25)) ** 2

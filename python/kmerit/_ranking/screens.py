"""A screen: one family at one length, which has its own prior and false discovery rate."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kmerit._ranking.cells import (
    UNIFORM,
    Columns,
    Floats,
    Histogram,
    Settings,
    cell_counts,
    false_discovery_rate,
    statistics,
)
from kmerit.samples import Classes

SURE = 0.95
"""A feature passes when `p_causal` reaches this."""

SIGNIFICANT = 0.05


@dataclass(frozen=True)
class CellTable:
    """The occupied cells of a screen, with the ranking's columns for each."""

    histogram: Histogram
    columns: Columns
    causal_prior: float
    shape: tuple[float, float]

    @classmethod
    def score(cls, histogram: Histogram, classes: Classes, settings: Settings) -> "CellTable":
        n_a, n_b = cell_counts(histogram.keys)
        causal_prior, shape = settings.q0(histogram.weights.sum()), UNIFORM
        columns = statistics(n_a, n_b, classes, causal_prior, shape, settings)
        columns["fdr"] = false_discovery_rate(columns["log10_p"], histogram.weights)
        return cls(histogram, columns, causal_prior, shape)

    def facts(self) -> dict[str, Any]:
        weights = self.histogram.weights
        return {
            "screened": int(weights.sum()),
            "causal_prior": self.causal_prior,
            "prior_shape": list(self.shape),
            "passing": int(weights[self.columns["p_causal"] >= SURE].sum()),
            "significant": int(weights[self.columns["fdr"] <= SIGNIFICANT].sum()),
        }


@dataclass(frozen=True)
class Screen:
    """The best rows of one screen, and what is known of the rest.

    Attributes
    ----------
    rows : dict of str to ndarray
        ``feature`` and the statistics. When collapsing, also ``n_kmers``, and ``pattern`` as bytes.
    facts : dict
        For the summary.
    cells, tested : optional
        Where every feature was counted: all cells, and all adjusted log10 p.
    extremes : ndarray, optional
        The smallest log10 p under each permutation of the labels.
    """

    family: str
    length: int
    rows: Columns
    facts: dict[str, Any]
    cells: CellTable | None = None
    tested: Histogram | None = None
    extremes: Floats = field(default_factory=lambda: np.empty(0))


def as_objects(items: list[str] | list[bytes]) -> NDArray[np.object_]:
    """An array of Python objects; a fixed-width one would pad every run to the longest."""
    return np.fromiter(items, dtype=object, count=len(items))

"""A screen: one family at one length, which has its own prior and false discovery rate."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kmerit._bits import Columns, Floats
from kmerit.association.cells import (
    UNIFORM,
    Histogram,
    Settings,
    cell_counts,
    cell_groups,
    false_discovery_rate,
    statistics,
)
from kmerit.association.empirical import fit_prior
from kmerit.samples import Classes

SURE = 0.95
"""A feature passes when `p_causal` reaches this."""

SIGNIFICANT = 0.05


@dataclass(frozen=True)
class CellTable:
    """The occupied cells of a screen, with the ranking's columns for each."""

    histogram: Histogram
    columns: Columns
    causal_priors: Floats
    """Q0 for each co-data group."""
    shape: tuple[float, float]

    @classmethod
    def score(cls, histogram: Histogram, classes: Classes, settings: Settings) -> "CellTable":
        (n_a, n_b), groups = cell_counts(histogram.keys), cell_groups(histogram.keys)
        priors, shape = np.array([settings.q0(histogram.weights.sum())]), UNIFORM
        if settings.prior == "empirical" and len(groups):
            seen = n_a + n_b > 0
            cells = n_a[seen], n_b[seen], histogram.weights[seen]
            fitted = fit_prior(*cells, classes.total_a, classes.total_b, groups[seen])
            priors, shape = fitted.causal_prior, fitted.shape
        # Keys are in order, so each group's cells lie together.
        starts = np.searchsorted(groups, np.arange(1, len(priors)))
        blocks = [
            statistics(in_a, in_b, classes, prior, shape, settings)
            for in_a, in_b, prior in zip(
                np.split(n_a, starts), np.split(n_b, starts), priors, strict=True
            )
        ]
        columns = {name: np.concatenate([block[name] for block in blocks]) for name in blocks[0]}
        columns["fdr"] = false_discovery_rate(columns["log10_p"], histogram.weights)
        return cls(histogram, columns, priors, shape)

    def facts(self, group_names: list[str] | None = None) -> dict[str, Any]:
        weights, priors = self.histogram.weights, self.causal_priors
        sizes = np.bincount(cell_groups(self.histogram.keys), weights, len(priors))[: len(priors)]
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

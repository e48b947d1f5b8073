"""From co-data sources to the columns of a regression with one row per feature."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import sparse
from scipy.interpolate import BSpline
from scipy.stats import rankdata

from kmerit.codata._sources import MISSING, Groups, Scores, Source

POOLED = "(pooled)"
"""The label of the group that joins the small ones."""

_MIN_GROUP = 25
_MIN_MISSING = 10
_N_SPLINES = 10
_CURVE_POINTS = 50


@dataclass(frozen=True, eq=False)
class Term:
    """One source's part of the regression."""

    name: str
    columns: Any
    """Features × coefficients, dense or sparse."""
    bins: Any
    """Sparse features × points of the source's curve: the features behind each point."""
    points: pl.DataFrame
    """Each point's `group` or `value`."""
    n_bounded: int = 0
    """So many leading coefficients may not be negative."""
    n_smoothed: int = 0
    """So many leading coefficients are penalised for differing from their neighbours."""


def as_term(source: Source, linear: bool) -> Term:
    """`linear` makes numbers enter as they are, and not as a curve over their ranks."""
    return _nominal(source) if isinstance(source, Groups) else _numeric(source, linear)


def _nominal(source: Groups) -> Term:
    members, labels = source.members, list(source.labels)
    small = source.sizes < _MIN_GROUP
    if small.sum() > 1:
        pool = sparse.csc_array((members[:, small].sum(axis=1) > 0)[:, None])
        members = sparse.hstack([members[:, ~small], pool], format="csc")
        labels = [*(labels[group] for group in np.flatnonzero(~small)), POOLED]
    return Term(source.name, members, members, pl.DataFrame({"group": labels}))


def _numeric(source: Scores, linear: bool) -> Term:
    known = ~np.isnan(source.values)
    values = source.values[known]
    levels, level = np.unique(values, return_inverse=True)
    ranks = (rankdata(values) - 1) / max(len(values) - 1, 1)
    is_spline = not linear and len(levels) > _N_SPLINES
    if is_spline:
        rising = _rising_splines(ranks)
    elif linear:
        scaled = values / (np.abs(values).max() or 1)
        rising = ((scaled - scaled.mean()) / (scaled.std() or 1))[:, None]
    else:
        rising = (values[:, None] >= levels[1:]).astype(np.float64)

    # Centred columns leave a missing value at zero, which is the mean effect.
    width = rising.shape[1]
    columns = np.zeros((len(known), width))
    columns[known] = (source.direction or 1) * (rising - rising.mean(axis=0))
    if (~known).sum() >= _MIN_MISSING:
        columns = np.column_stack([columns, ~known])

    if len(levels) > _CURVE_POINTS:
        slices = np.minimum(ranks * _CURVE_POINTS, _CURVE_POINTS - 1).astype(np.intp)
        level = np.unique(slices, return_inverse=True)[1]
    bins, points = _curve_points(values, level, known)
    return Term(
        source.name, columns, bins, points, width * abs(source.direction), width * is_spline
    )


def _rising_splines(x: NDArray[np.float64]) -> NDArray[np.float64]:
    """Sums of the cubic B-splines from the second on, from the third on, and so on.

    Each rises from left to right. Their coefficients are the increments between the B-splines'.
    The knots are evenly spaced and run on past [0, 1], so equal increments give a straight line.
    """
    knots = np.arange(-3, _N_SPLINES + 1) / (_N_SPLINES - 3)
    return np.asarray(BSpline(knots, np.tri(_N_SPLINES)[:, 1:], 3)(x), dtype=np.float64)


def _curve_points(
    values: NDArray[np.float64], level: NDArray[np.intp], known: NDArray[np.bool_]
) -> tuple[Any, pl.DataFrame]:
    """One point at the median of each level, and a last one for any missing values."""
    sizes = np.bincount(level)
    points = pl.DataFrame({"value": np.sort(values)[np.cumsum(sizes) - 1 - sizes // 2]})
    if not known.all():
        points = pl.concat([points, pl.DataFrame({"group": [MISSING]})], how="diagonal")
    codes = np.full(len(known), len(sizes))
    codes[known] = level
    return sparse.csc_array((np.ones(len(known)), (np.arange(len(known)), codes))), points

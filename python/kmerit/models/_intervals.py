"""95% prediction intervals, from the errors on samples that a fit did not see."""

from statistics import NormalDist

import numpy as np

from kmerit._bits import Floats

_TAIL = 0.025
_RANGE_SAMPLES = 300
_MOST_RANGES = 8
_ROUNDS = 100


def calibrate(predicted: Floats, lower: Floats, upper: Floats) -> list[list[float]]:
    """Knots, and how far the interval reaches below and above a prediction at each.

    Errors are often larger at one end of the scale, so where there are exact values enough, each
    range of predictions gets a reach of its own.
    """
    exact = np.sort(predicted[lower == upper])
    count = int(np.clip(len(exact) // _RANGE_SAMPLES, 1, _MOST_RANGES))
    edges: list[float] = []
    for edge in exact[np.arange(1, count) * len(exact) // count].tolist():
        under, start = np.searchsorted(exact, [edge, edges[-1] if edges else -np.inf])
        if under - start >= _RANGE_SAMPLES // 2:
            edges.append(edge)
    ranges, rows = np.searchsorted(edges, predicted, side="right"), []
    for number in range(len(edges) + 1):
        own = ranges == number
        low, high = _tails(lower[own] - predicted[own], upper[own] - predicted[own])
        rows.append((np.median(predicted[own]), max(-low, 0), max(high, 0)))
    return list(np.array(rows).T.tolist())


def _tails(lower: Floats, upper: Floats) -> tuple[float, float]:
    """The errors that leave `_TAIL` of new errors beyond them on each side.

    An error that is known only as an open range is shared among the errors within that range, in
    proportion to their own weights (Turnbull 1976).
    """
    points = np.unique(np.concatenate([lower, upper]))
    points = points[np.isfinite(points)]
    starts, ends = np.searchsorted(points, lower), np.searchsorted(points, upper, side="right")
    size = len(points) + 1
    weights = np.full(len(points), 1 / len(points))
    for _ in range(1 if np.array_equal(lower, upper) else _ROUNDS):
        totals = np.append(0, np.cumsum(weights))
        shares = 1 / np.maximum(totals[ends] - totals[starts], 1e-300) / len(lower)
        steps = np.bincount(starts, shares, size) - np.bincount(ends, shares, size)
        weights = weights * np.cumsum(steps)[:-1]
    # A new error is as likely to take any of n + 1 ranks.
    beyond = max(np.floor(_TAIL * (len(lower) + 1)) - 1, 0) / len(lower) + 0.5 / len(lower)
    totals = np.cumsum(weights) / weights.sum()
    low, high = points[np.searchsorted(totals, [beyond, 1 - beyond])]
    # Too few errors cannot reach so far into the tails; normal tails tell by how much they miss.
    if len(lower) + 1 < 1 / _TAIL:
        reach = NormalDist().inv_cdf
        stretch = reach(_TAIL) / reach(1 / (len(lower) + 1))
        return low * stretch, high * stretch
    return low, high

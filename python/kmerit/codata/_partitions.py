"""Groups of features, as the penalised models use them."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from scipy import optimize, stats

from kmerit._bits import Floats, Indices
from kmerit._errors import InputError
from kmerit.codata._sources import MISSING, Groups, Scores, Source, groups_from_codes

MAX_GROUPS = 1000
_FIRST_GEOMETRIC_SIZE = 25


def partition(source: Source, features: Indices, n_groups: int, geometric: bool) -> Groups:
    """The groups that `source` makes of `features`. Numbers are cut by rank."""
    if isinstance(source, Scores):
        scores = Scores(source.name, source.values[features], source.direction)
        return rank_groups(scores, n_groups, geometric)
    groups = source.restrict(features)
    if len(groups.labels) > MAX_GROUPS:
        raise InputError(
            f"Co-data column {source.name!r} has {len(groups.labels)} groups; the limit is "
            f"{MAX_GROUPS}. Merge the small ones, or leave this column out."
        )
    return groups


def rank_groups(scores: Scores, n_groups: int, geometric: bool) -> Groups:
    """At most `n_groups` groups, most promising first, and one more for missing values.

    Equal values share a group, so the order of the features does not matter.
    """
    known = ~np.isnan(scores.values)
    sign = -1 if scores.direction > 0 else 1
    keys = sign * scores.values[known]
    distinct, codes = np.unique(keys, return_inverse=True)
    if len(distinct) <= n_groups:
        labels = [f"{sign * key:.15g}" for key in distinct]
    else:
        ends = np.cumsum(_sizes(len(keys), n_groups, geometric))[:-1]
        _, codes = np.unique(np.searchsorted(ends, stats.rankdata(keys)), return_inverse=True)
        parts = (scores.values[known][codes == g] for g in range(codes.max() + 1))
        labels = [f"{g + 1}: {part.min():.3g} to {part.max():.3g}" for g, part in enumerate(parts)]
    every = np.full(len(known), len(labels))
    every[known] = codes
    ordered = len(labels) if scores.direction else 0
    return groups_from_codes(scores.name, labels + [MISSING] * (not known.all()), every, ordered)


def _sizes(total: int, n_groups: int, geometric: bool) -> Indices:
    """The groups' sizes. The last group also takes any remainder."""
    if not geometric or total <= _FIRST_GEOMETRIC_SIZE * n_groups:
        return np.full(n_groups, total // n_groups)
    powers = np.arange(n_groups)
    target = total / _FIRST_GEOMETRIC_SIZE
    ratio = optimize.brentq(lambda r: np.sum(r**powers) - target, 1, target ** (1 / powers[-1]))
    sizes: Indices = np.rint(_FIRST_GEOMETRIC_SIZE * ratio**powers).astype(np.intp)
    return sizes


def shares(groups: Groups) -> Floats:
    """One over the number of groups that each feature is in."""
    return 1 / np.bincount(groups.members.indices)


def per_feature(groups: Groups, values: Floats) -> Floats:
    """For each feature, the mean of `values` over its groups."""
    return np.asarray(groups.members @ values * shares(groups))


def totals(groups: Groups, values: Floats) -> Floats:
    """For each group, the sum of `values` over its features."""
    return np.asarray(groups.members.T @ values)


def monotone(groups: Groups, values: Floats, weights: Floats | None = None) -> Floats:
    """The nearest values that never fall along the ordered groups. Weights default to sizes."""
    ordered, result = slice(groups.ordered), values.copy()
    if groups.ordered:
        masses = groups.sizes if weights is None else weights
        result[ordered] = optimize.isotonic_regression(values[ordered], weights=masses[ordered]).x
    return result


def cells(partitions: Sequence[Groups], n_features: int) -> Indices:
    """Number the sets of features that have all their groups in common."""
    rng = np.random.default_rng(0)
    # Sums of random integers are exact, and collide with negligible probability.
    signature = np.zeros(n_features, dtype=np.uint64)
    for groups in partitions:
        tags = rng.integers(2**64, size=len(groups.labels), dtype=np.uint64)
        np.add.at(signature, groups.members.indices, np.repeat(tags, groups.sizes))
    return np.unique(signature, return_inverse=True)[1]


def multiplier_table(partitions: Sequence[Groups], multipliers: Sequence[Floats]) -> pl.DataFrame:
    """The ``multipliers_`` attribute of a fitted model."""
    columns = {
        "source": [groups.name for groups in partitions for _ in groups.labels],
        "group": [label for groups in partitions for label in groups.labels],
        "size": [int(size) for groups in partitions for size in groups.sizes],
        "multiplier": [float(value) for values in multipliers for value in values],
    }
    return pl.DataFrame(columns, {"source": str, "group": str, "size": int, "multiplier": float})

"""Co-data as groups of features, each of which gets its own empirical prior."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from kmerit import _core
from kmerit._bits import Mask, pack
from kmerit._errors import InputError
from kmerit.association.classes import MAX_GROUPS
from kmerit.features.listed import Listed

if TYPE_CHECKING:
    import polars as pl

    from kmerit.features.dna_codata import DnaCodata

_BINS = 4


@dataclass(frozen=True)
class Grouping:
    """Each pattern's group, and each group's name."""

    numbers: NDArray[np.intp]
    names: list[str]


def group_patterns(codata: DnaCodata, index: _core.Index, analysed: Mask, threads: int) -> Grouping:
    """K-mers that the same labelled samples have cannot be told apart, so they share a group."""
    mask, patterns = pack(analysed), index.patterns
    feature_of = patterns.groups(np.arange(len(patterns), dtype=np.uint32), mask)
    counts = patterns.count(mask[np.newaxis], threads)[0]
    frequency = counts[np.unique(feature_of, return_index=True)[1]] / analysed.sum()
    facts = codata.of_patterns([index], feature_of.astype(np.intp), frequency)
    grouping = _cross(facts, codata.columns)
    return Grouping(grouping.numbers[feature_of], grouping.names)


def group_listed(codata: DnaCodata, listed: Listed, analysed: Mask) -> Grouping:
    shares = np.bitwise_count(listed.bits & pack(analysed)).sum(axis=1) / analysed.sum()
    facts = codata.of_words(listed.names, [listed.family] * len(shares), shares)
    return _cross(facts, codata.columns)


def _cross(facts: pl.DataFrame, specs: list[str]) -> Grouping:
    """One group for each combination of the sources' levels. Numbers are cut into quartiles."""
    from kmerit.codata.solvers import partition, read_sources

    if facts.is_empty():
        return Grouping(np.empty(0, dtype=np.intp), [])
    sources = read_sources(facts, specs, None, facts.height)
    partitions = [partition(source, np.arange(facts.height), _BINS, False) for source in sources]
    members = np.hstack([groups.members.astype(np.bool_).toarray() for groups in partitions])
    combinations, numbers = np.unique(members, axis=0, return_inverse=True)
    if len(combinations) > MAX_GROUPS:
        raise InputError(
            f"The co-data makes {len(combinations):,} groups, and a scan takes at most "
            f"{MAX_GROUPS}. Pick fewer columns with --codata-column."
        )
    levels = np.array([f"{g.name} {label}" for g in partitions for label in g.labels], dtype=object)
    return Grouping(numbers, [", ".join(levels[row]) for row in combinations])

"""The searched feature families, and the presence of any feature by its spelling."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kmerit import _core
from kmerit._bits import least_count
from kmerit._options import checked
from kmerit._options.features import Extents
from kmerit.resources.running import thread_count

PAIR_LENGTH = 6

COUNTED = ("gapped", "anchored")
"""The searched families that are small enough to count every member."""


@dataclass(frozen=True)
class Found:
    """The features of one length among a family's best, best first."""

    features: list[str]
    n_a: NDArray[np.uint32]
    n_b: NDArray[np.uint32]
    sums: NDArray[np.float64]
    """Of the quantity over each feature's samples, if there is one."""
    length: int
    """Letters in the word, gaps included; for pairs, in each word."""
    screened: int
    """The family's size at this length. It can exceed 64 bits."""
    causal_prior: float
    visited: int
    """Features that the search counted and weighed. The rest were pruned or never occur."""
    proven: bool
    """False if the budget ended the search, so that better features may exist."""


class Parsed(NamedTuple):
    """What a spelling means."""

    feature: str
    """The canonical spelling."""
    family: str
    length: int


def search(
    sequences: _core.Samples,
    family: str,
    in_a: NDArray[np.bool_],
    in_b: NDArray[np.bool_],
    *,
    k: Sequence[int] | None = None,
    stranded: bool = False,
    extents: Extents | None = None,
    top: int = 1000,
    class_prior: float = 0.5,
    sought: float = 10,
    causal_prior: float | None = None,
    shape: tuple[float, float] = (1.0, 1.0),
    min_frequency: float | None = None,
    budget: int | None = None,
    quantity: _core.Quantity | None = None,
    threads: int | None = None,
) -> list[Found]:
    """Find a family's `top` features, by falling score and then by spelling.

    Samples in neither mask are ignored. A feature is kept only if it occurs, and at least the share
    `min_frequency` of the samples have it and as many lack it; ``top=0`` keeps all such. `k` gives
    the word lengths of ``pairs``, and `budget` the most features to visit. A `quantity` has a
    value for each sample of A and then of B, and ranks ``gapped`` or ``anchored`` in their place.

    Returns one `Found` for each length of the family, shortest first, even where it is empty.
    """
    if not len(in_a) == len(in_b) == len(sequences) or np.any(in_a & in_b):
        raise ValueError("in_a and in_b must be disjoint masks over the samples.")
    rows = [np.flatnonzero(mask).tolist() for mask in (in_a, in_b)]
    found = _core.search_family(
        sequences,
        family,
        rows,
        [PAIR_LENGTH] if k is None else k,
        stranded,
        extents or Extents(),
        checked("top", top),
        class_prior,
        checked("sought", sought),
        causal_prior,
        shape,
        least_count(checked("min_frequency", min_frequency or 0), sum(map(len, rows))),
        checked("budget", budget),
        quantity,
        thread_count(threads),
    )
    return [Found(**values) for values in found]


def parse(features: Sequence[str], *, stranded: bool = False) -> list[Parsed]:
    """Read spellings of any family. A bad one is an `InputError`."""
    return [Parsed(*parsed) for parsed in _core.parse_features(list(features), stranded)]


def presence(
    sequences: _core.Samples,
    features: Sequence[str],
    *,
    stranded: bool = False,
    threads: int | None = None,
) -> NDArray[np.uint64]:
    """Find which samples have each feature, of any family and length.

    Returns one row of bits per feature: sample i is bit ``i % 64`` of word ``i // 64``.
    """
    return _core.feature_presence(sequences, list(features), stranded, thread_count(threads))

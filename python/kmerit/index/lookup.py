"""Which samples of an index have given sequences: all of their k-mers, or a share."""

import re
from collections.abc import Sequence
from functools import partial

import numpy as np
from numpy.typing import NDArray

from kmerit import _core
from kmerit._bits import Bits, Floats
from kmerit._errors import InputError
from kmerit.files.text import quoted
from kmerit.index.parts import Parts

_NO_BASE = re.compile(r"[^ACGTU]", re.IGNORECASE)


def look_up(parts: Parts, features: Sequence[str], threads: int) -> Bits:
    """A row of bits per feature: the samples that have all of its k-mers."""
    for feature in features:
        if odd := _NO_BASE.search(feature):
            raise InputError(
                f"{quoted(feature)} has {quoted(odd[0])} at position {odd.start() + 1:,}. An index "
                "holds exact k-mers, so it cannot count a gapped or degenerate word. Spell it in "
                "A, C, G and T, or scan the sequences themselves. For a gene with a few unknown "
                "bases, use `kmerit query --min-share`."
            )
    cleaned, wanted = _cleaned(features, parts.k, threads)
    answers = parts.map(partial(_query, cleaned, threads))
    rows, found = next(answers)
    for more_rows, more_found in answers:
        rows, found = rows & more_rows, found + more_found
    rows[found < wanted] = 0
    return rows


def shares(parts: Parts, features: Sequence[str], threads: int) -> Floats:
    """For each feature and sample, the share of the feature's k-mers that the sample has.

    No sample has a k-mer that holds an unknown base.
    """
    cleaned, wanted = _cleaned(features, parts.k, threads)
    counts = np.zeros((len(features), len(parts.samples)))
    for more in parts.map(partial(_count, cleaned, threads)):
        counts += more
    counts /= wanted[:, None]
    return counts


def _cleaned(features: Sequence[str], k: int, threads: int) -> tuple[list[str], NDArray[np.int64]]:
    """The features in A, C, G, T and N, and how many k-mers each has."""
    cleaned = _core.Samples.from_strings(features, features).strings(threads)
    for feature, text in zip(features, cleaned, strict=True):
        if max(map(len, text.split("N"))) < k:
            raise InputError(
                f"{feature[:80]!r} holds no {k}-mer, so an index with k = {k} cannot find it. "
                f"Give {k} or more bases in a row, or scan the sequences themselves."
            )
    return cleaned, np.array([len(text) + 1 - k for text in cleaned], np.int64)


def _count(features: list[str], threads: int, part: _core.Index) -> NDArray[np.uint64]:
    return part.count_shared(_core.Samples.from_strings(features, features), threads)


def _query(features: list[str], threads: int, part: _core.Index) -> tuple[Bits, NDArray[np.uint64]]:
    return part.query(_core.Samples.from_strings(features, features), threads)

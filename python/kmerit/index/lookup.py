"""Which samples of an index have given sequences, meaning all of their k-mers."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from numpy.typing import NDArray

from kmerit import _core
from kmerit._bits import Bits
from kmerit._errors import InputError
from kmerit.index.parts import Parts


def look_up(parts: Parts, features: Sequence[str], threads: int) -> Bits:
    """A row of bits per feature."""
    cleaned = _core.Samples.from_strings(features, features).strings(threads)
    wanted = [sum(max(0, len(run) + 1 - parts.k) for run in text.split("N")) for text in cleaned]
    if 0 in wanted:
        raise InputError(
            f"{features[wanted.index(0)][:80]!r} holds no {parts.k}-mer, so an index with "
            f"k = {parts.k} cannot find it. Give {parts.k} or more bases in a row, or scan the "
            "sequences themselves."
        )
    answers = parts.map(partial(_query, cleaned, threads))
    rows, found = next(answers)
    for more_rows, more_found in answers:
        rows, found = rows & more_rows, found + more_found
    rows[found < np.array(wanted)] = 0
    return rows


def _query(features: list[str], threads: int, part: _core.Index) -> tuple[Bits, NDArray[np.uint64]]:
    return part.query(_core.Samples.from_strings(features, features), threads)

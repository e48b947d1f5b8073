"""Features that are few enough to hold by name, and finding those that the user lists."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self, cast

import numpy as np
from numpy.typing import NDArray

from kmerit import _core
from kmerit._bits import Bits, pack
from kmerit._errors import InputError
from kmerit.features.families import Parsed, presence
from kmerit.files.text import quoted, some
from kmerit.index.inputs import Inputs
from kmerit.index.lookup import look_up
from kmerit.index.parts import HeldParts, Parts
from kmerit.resources.options import Resources
from kmerit.samples import Matrix


@dataclass(frozen=True, eq=False)
class Listed:
    """Named features of one family and length, with a row of bits for each."""

    family: str
    length: int
    names: list[str]
    bits: Bits

    def among(self, names: Sequence[str], place: str) -> Self:
        """Only these features. `place` says where they were asked for."""
        rows = {name: row for row, name in enumerate(self.names)}
        if absent := [name for name in names if name not in rows]:
            raise InputError(f"{place}: there is no {self.family} feature named {some(absent)}.")
        chosen = list(dict.fromkeys(names))
        return replace(self, names=chosen, bits=self.bits[[rows[name] for name in chosen]])


def from_matrix(matrix: Matrix) -> Listed:
    """The columns of a table of 0 and 1."""
    present = matrix.values == 1
    if (odd := ~present & (matrix.values != 0)).any():
        row, column = np.unravel_index(odd.argmax(), odd.shape)
        raise InputError(
            f"A matrix is screened for features that a sample has or lacks, so it must hold 0 and "
            f"1. {quoted(matrix.features[column])} is {matrix.values[row, column]:g} in sample "
            f"{quoted(matrix.samples[row])}. Threshold the values first."
        )
    return Listed("matrix", 0, matrix.features, pack(present.T))


class ListedParts(HeldParts):
    """Listed features in the place of an index, for whatever needs only patterns, as kinship does.

    It is its own one part, in which each feature counts as one k-mer.
    """

    def __init__(self, listed: Listed, samples: list[str], resources: Resources) -> None:
        self.patterns = _core.Patterns.from_rows(listed.bits, len(samples))
        self.samples, self.resources, self.k, self.stranded = samples, resources, 0, False
        self._part = cast(_core.Index, self)

    def pattern_kmers(self) -> NDArray[np.uint64]:
        return np.ones(len(self.patterns), dtype=np.uint64)

    def scan_bytes(self) -> int:
        return 0


def find_listed(
    features: list[Parsed], inputs: Inputs, k: int, stranded: bool, index: Callable[[], Parts]
) -> list[Listed]:
    """In genomes and indexes a sequence is found by its k-mers, and counts as length `k`."""
    sequences, threads = inputs.cohort.sequences, inputs.resources.n_threads
    grouped = defaultdict(list)
    for feature, family, length in dict.fromkeys(features):
        by_kmers = sequences is None or (inputs.are_long and family == "exact" and length >= k)
        grouped[by_kmers].append((feature, family, k if by_kmers else length))
    listed = {}
    for by_kmers, group in grouped.items():
        spellings = [feature for feature, _, _ in group]
        if by_kmers or sequences is None:
            rows = look_up(index(), spellings, threads)
        else:
            rows = presence(sequences, spellings, stranded=stranded, threads=threads)
        members = defaultdict(list)
        for row, (_, family, length) in enumerate(group):
            members[family, length].append(row)
        for screen, chosen in members.items():
            listed[screen] = Listed(*screen, [spellings[row] for row in chosen], rows[chosen])
    return [listed[screen] for screen in sorted(listed)]

"""Where a model's features come from: the patterns of an index, screened words, or a matrix."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kmerit import _core
from kmerit._bits import Mask, pack
from kmerit._checks import Lengths, Names, lengths, names, one_of
from kmerit._errors import InputError
from kmerit._families import SEARCHED, Extents
from kmerit._inputs import LONG_SAMPLE, Inputs
from kmerit._parts import Parts
from kmerit.models._index_pool import IndexPool
from kmerit.models._numbers import Indices
from kmerit.models._pool import Pool
from kmerit.models._readers import Columns, Matrix, count_bases, require_binary
from kmerit.models._settings import Screening
from kmerit.models._word_pool import WordSource

_FAMILIES = ("exact", *SEARCHED)


@dataclass(frozen=True, eq=False)
class IndexSource:
    """Every k-mer of an index."""

    index: Parts
    screening: Screening
    lengths: list[int] | None

    @cached_property
    def _parts(self) -> list[_core.Index]:
        return self.index.together()

    def pool(self, in_a: Mask, in_b: Mask, top: int) -> IndexPool:
        """All patterns, whatever `top` is: they cost no search."""
        return IndexPool(self._parts, in_a, in_b, self.screening, self.lengths)


@dataclass(frozen=True, eq=False)
class MatrixSource:
    """The columns of a matrix."""

    matrix: Matrix
    screening: Screening

    @cached_property
    def _patterns(self) -> _core.Patterns:
        values = self.matrix.values
        require_binary(values, self.matrix.features)
        return _core.Patterns.from_rows(pack(values.T == 1), len(values))

    def pool(self, in_a: Mask, in_b: Mask, top: int) -> Pool:
        """All columns, which must be binary."""
        return _MatrixPool(self._patterns, self.matrix.features, in_a, in_b, self.screening)


class _MatrixPool(Pool):
    def __init__(
        self, patterns: _core.Patterns, names: list[str], in_a: Mask, in_b: Mask, options: Screening
    ) -> None:
        super().__init__([patterns], in_a, in_b, options)
        self._names = names

    def reader(self, ids: Indices) -> Columns:
        values = self.values(ids, np.flatnonzero(self.train))
        return Columns.of([self._names[i] for i in ids], values, binary=True)


DnaSource = IndexSource | WordSource
Source = DnaSource | MatrixSource


def dna_source(
    inputs: Inputs,
    labelled: Mask,
    features: Names,
    k: Lengths | None,
    stranded: bool,
    extents: Extents,
    budget: int | None,
    screening: Screening,
) -> DnaSource:
    """Resolve the options about features. One k of ``exact`` alone needs no screen."""
    sequences, stranded = inputs.cohort.sequences, inputs.strandedness(stranded)
    word_lengths, rows = inputs.lengths(k), np.flatnonzero(labelled)
    given = [name.strip() for item in names(features) for name in item.split(",")]
    families = sorted({one_of("features", name, _FAMILIES) for name in given}, key=_FAMILIES.index)
    if not families:
        families = ["exact"]
        if sequences is not None and k is None and not inputs.are_long:
            letters = sequences.lengths(LONG_SAMPLE, screening.threads)[rows]
            families += ["gapped"] if np.ptp(letters) else ["gapped", "anchored"]
    by_index = families == ["exact"] and len(word_lengths) == 1
    if sequences is None and not by_index:
        raise InputError(
            "An index holds exact k-mers only. Drop --features, or give the sequences themselves."
        )
    familiar = None
    if sequences is not None and not inputs.are_long:
        bases = count_bases(sequences, rows, screening.threads)
        familiar = [max(1, int(np.quantile(bases, 0.01)) // 2), 2 * int(bases.max())]
    if by_index:
        return IndexSource(inputs.index(word_lengths[0], stranded), screening, familiar)
    pair_k = None if k is None else lengths(k)
    return WordSource(
        inputs, families, word_lengths, pair_k, stranded, extents, budget, screening, familiar
    )

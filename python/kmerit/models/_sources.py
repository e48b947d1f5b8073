"""Where a model's features come from: the patterns of an index, screened words, or a matrix."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from kmerit import _core
from kmerit._bits import Indices, pack
from kmerit._options import Options
from kmerit.features.choice import Features
from kmerit.index.inputs import LONG_SAMPLE, Inputs
from kmerit.index.parts import Parts
from kmerit.models._readers import (
    Columns,
    Kmers,
    Reader,
    Words,
    as_text,
    count_bases,
    require_binary,
)
from kmerit.samples import Classes, Matrix, Phenotype, Quantity
from kmerit.screening.index_pool import IndexPool
from kmerit.screening.pool import Pool
from kmerit.screening.settings import Screening
from kmerit.screening.word_pool import WordPool, WordSource


@dataclass(frozen=True, eq=False)
class IndexSource:
    """Every k-mer of an index."""

    index: Parts
    screening: Screening
    lengths: list[int] | None
    order: Indices
    of_genomes: bool

    @cached_property
    def _parts(self) -> list[_core.Index]:
        return self.index.together()

    def pool(self, phenotype: Classes | Quantity, top: int) -> IndexPool:
        """All patterns, whatever `top` is: they cost no search."""
        return IndexPool(self._parts, phenotype, self.screening, self.order)


@dataclass(frozen=True, eq=False)
class MatrixSource:
    """The columns of a matrix."""

    matrix: Matrix
    screening: Screening
    order: Indices

    @cached_property
    def _patterns(self) -> _core.Patterns:
        values = self.matrix.values
        require_binary(values, self.matrix.features)
        return _core.Patterns.from_rows(pack(values.T == 1), len(values))

    def pool(self, phenotype: Classes | Quantity, top: int) -> Pool:
        """All columns, which must be binary."""
        return Pool([self._patterns], phenotype, self.screening, self.order)


DnaSource = IndexSource | WordSource
Source = DnaSource | MatrixSource


def reader(source: Source, pool: Pool, ids: Indices) -> Reader:
    """What finds these features of a source's pool in new samples."""
    if isinstance(source, MatrixSource):
        values = pool.values(ids, pool.samples)
        return Columns.of([source.matrix.features[i] for i in ids], values, binary=True)
    if isinstance(source, WordSource):
        assert isinstance(pool, WordPool)
        return Words(source.features.stranded, *pool.words(ids), source.lengths)
    assert isinstance(pool, IndexPool)
    (runs, owners), index = pool.runs(ids), source.index
    return Kmers(index.k, index.stranded, as_text(runs), owners, *pool.markers(), source.lengths)


def dna_source(
    inputs: Inputs, phenotype: Phenotype, options: Options, screening: Screening, order: Indices
) -> DnaSource:
    """Settle the options about features. One k of ``exact`` alone needs no screen."""
    sequences, rows = inputs.cohort.sequences, np.flatnonzero(phenotype.analysed)
    features, familiar, may_anchor = Features.of(inputs, options), None, False
    if sequences is not None and not inputs.are_long:
        if not options.features and options.k is None:
            aligned = not np.ptp(sequences.lengths(LONG_SAMPLE, screening.threads)[rows])
            # An anchored word is read on one strand, so it suits only sequences with a direction.
            more = ["anchored"] if aligned and features.stranded else []
            features = replace(features, families=["exact", "gapped", *more])
            may_anchor = aligned and not features.stranded
        bases = count_bases(sequences, rows, screening.threads)
        familiar = [max(1, int(np.quantile(bases, 0.01)) // 2), 2 * int(bases.max())]
    if features.families == ["exact"] and len(features.lengths) == 1:
        index = inputs.index(features.lengths[0], features.stranded)
        return IndexSource(index, screening, familiar, order, inputs.are_long)
    return WordSource(inputs, features, screening, familiar, order, may_anchor)

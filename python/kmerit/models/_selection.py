"""The features that a fit chose: their values in the cohort, and how to find them again."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from kmerit._bits import Columns, Floats, Indices, Values
from kmerit.models import _readers
from kmerit.models._site_finding import find_sites, with_core
from kmerit.models._sites import Sites
from kmerit.models._sources import IndexSource, Source, reader
from kmerit.samples import Matrix
from kmerit.screening.index_pool import IndexPool
from kmerit.screening.pool import Pool
from kmerit.screening.word_pool import WordPool, WordSource


@dataclass(frozen=True, eq=False)
class FromPool:
    """Candidates of a pool. `y` is the training samples' response, unless it is categories."""

    source: Source
    pool: Pool
    ids: Indices
    y: Floats | None

    @cached_property
    def _sites(self) -> Sites | None:
        if isinstance(self.source, IndexSource) and self.source.of_genomes and len(self.ids):
            assert isinstance(self.pool, IndexPool)
            return find_sites(self.pool, self.ids, self.y)
        return None

    def present(self, samples: Indices) -> Values:
        """The values, with none uncalled."""
        return self.pool.values(self.ids, samples)

    def values(self, samples: Indices) -> Values:
        """As the reader would give them."""
        values = self.present(samples)
        if self._sites is None:
            return values
        assert isinstance(self.pool, IndexPool)
        return self._sites.call(values, self.pool.has(self._sites.kmers, samples))[0]

    def reader(self) -> _readers.Reader:
        found = reader(self.source, self.pool, self.ids)
        if self._sites is None:
            return found
        assert isinstance(found, _readers.Kmers) and isinstance(self.pool, IndexPool)
        return replace(found, sites=with_core(self._sites, self.pool))

    def counts(self) -> Columns:
        return self.pool.tally.counts(self.ids)

    def notes(self) -> list[str]:
        """Says so if a model that was not asked to be stranded depends on the strand."""
        if not isinstance(self.source, WordSource) or self.source.features.stranded:
            return []
        assert isinstance(self.pool, WordPool)
        if "anchored" not in self.pool.words(self.ids)[1]:
            return []
        note = (
            "Anchored words are read on one strand, so write new sequences in the same direction."
        )
        if self.source.may_anchor:
            note = (
                "The quantity depends on the direction of the sequences, as on an array, so words "
                f"at fixed positions are used too; --features exact,gapped leaves them out. {note}"
            )
        return [note]

    def tokens(self) -> list[Any]:
        """What stands for each feature in every fit to the same samples."""
        return self.pool.tokens(self.ids)

    def having(self, tokens: list[Any]) -> "FromPool":
        return FromPool(self.source, *self.pool.having(tokens), None)


@dataclass(frozen=True, eq=False)
class FromMatrix:
    """Numeric columns of a matrix, of which the rows `trained` were trained on."""

    matrix: Matrix
    trained: Indices
    ids: Indices

    def values(self, samples: Indices) -> Values:
        return self.matrix.values[np.ix_(samples, self.ids)]

    present = values

    def reader(self) -> _readers.Reader:
        names = [self.matrix.features[column] for column in self.ids]
        return _readers.Columns.of(names, self.values(self.trained), binary=False)

    def counts(self) -> Columns:
        return {}

    def notes(self) -> list[str]:
        return []

    def tokens(self) -> list[Any]:
        return list(self.ids.tolist())

    def having(self, tokens: list[Any]) -> Self:
        return replace(self, ids=np.array(tokens, dtype=np.intp))


Selection = FromPool | FromMatrix


def in_turn(lists: list[list[Any]]) -> dict[Any, int]:
    """Each list's first item, then each one's second, and so on, without repeats.

    Each maps to its place in the lists laid end to end.
    """
    items = [(rank, item) for own in lists for rank, item in enumerate(own)]
    places: dict[Any, int] = {}
    for place in sorted(range(len(items)), key=lambda place: items[place][0]):
        places.setdefault(items[place][1], place)
    return places

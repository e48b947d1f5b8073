"""The best words of several families as candidates."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from kmerit import _core
from kmerit._bits import Floats, Indices
from kmerit.features.choice import Features
from kmerit.features.families import presence
from kmerit.index.inputs import Inputs
from kmerit.index.parts import Parts
from kmerit.samples import Classes, Quantity
from kmerit.screening.plan import Plan
from kmerit.screening.pool import Pool
from kmerit.screening.settings import Screening
from kmerit.screening.word_pool_orientation import TELLING_WORDS, as_codes, has_orientation

Word = tuple[str, str, float]
"""A spelling, its family, and how many words it was screened among."""


@dataclass(frozen=True, eq=False)
class WordSource:
    """Sequences, and the families of words to screen in them.

    With `may_anchor`, they have one length, and anchored words join the screen of a quantity that
    proves to depend on their direction.
    """

    inputs: Inputs
    features: Features
    screening: Screening
    lengths: list[int] | None
    order: Indices
    may_anchor: bool = False
    _indexes: dict[int, Parts] = field(default_factory=dict)

    def pool(self, phenotype: Classes | Quantity, top: int) -> "WordPool":
        """The `top` words of a scan of these samples; 0 for all."""
        scored = self._scan(phenotype, self.features, top)
        if self.may_anchor and isinstance(phenotype, Quantity):
            rows = self.order[phenotype.analysed[self.order]]
            known = WordPool(self, list(scored)[:TELLING_WORDS], phenotype)
            present = known.values(known.varying, rows)
            strings = self.sequences.select(rows.tolist()).strings(self.screening.threads)
            if has_orientation(as_codes(strings), phenotype.values[rows], present):
                scored |= self._scan(phenotype, replace(self.features, families=["anchored"]), top)
        return WordPool(self, sorted(scored, key=lambda w: -scored[w])[: top or None], phenotype)

    @property
    def sequences(self) -> _core.Samples:
        assert self.inputs.cohort.sequences is not None
        return self.inputs.cohort.sequences

    def _scan(
        self, phenotype: Classes | Quantity, features: Features, top: int
    ) -> dict[Word, float]:
        """The best words in order, with their scores."""
        least = max(self.screening.min_frequency or 0, 1 / phenotype.total)
        settings = replace(self.screening, top=top, min_frequency=least)
        [hits] = Plan(self.inputs, features, settings, indexes=self._indexes).run([phenotype])
        rows, sizes = hits.rows, [float(screen.facts["screened"]) for screen in hits.screens]
        words = zip(rows["feature"], rows["family"], hits.of_screens(sizes), strict=True)
        return dict(zip(words, rows["score"].tolist(), strict=True))


class WordPool(Pool):
    """Screened words, each with the size of its family."""

    def __init__(
        self, source: WordSource, words: list[Word], phenotype: Classes | Quantity
    ) -> None:
        self._source, self._words = source, words
        sequences, screening = source.sequences, source.screening
        spellings, stranded = [word[0] for word in words], source.features.stranded
        bits = presence(sequences, spellings, stranded=stranded, threads=screening.threads)
        patterns = _core.Patterns.from_rows(bits, len(sequences))
        super().__init__([patterns], phenotype, screening, source.order)

    def tokens(self, ids: Indices) -> list[Any]:
        return [self._words[i] for i in ids]

    def having(self, tokens: list[Any]) -> tuple[Pool, Indices]:
        return WordPool(self._source, tokens, self.phenotype), np.arange(len(tokens))

    def screened(self, ids: Indices, *, later: bool) -> Floats:
        return np.array([self._words[i][2] for i in ids])

    def words(self, ids: Indices) -> tuple[list[str], list[str]]:
        """The spellings of these candidates, and their families."""
        return [self._words[i][0] for i in ids], [self._words[i][1] for i in ids]

    def codata(self, ids: Indices, source: Any) -> Any:
        return source.of_words(*self.words(ids), self.frequency[ids])

"""The best words of several families as candidates."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from kmerit import _core
from kmerit._bits import Floats, Indices, Mask
from kmerit.features.choice import Features
from kmerit.features.families import presence
from kmerit.index.inputs import Inputs
from kmerit.index.parts import Parts
from kmerit.samples import Classes
from kmerit.screening.hits import Hits
from kmerit.screening.plan import Plan
from kmerit.screening.pool import Pool
from kmerit.screening.settings import Screening


@dataclass(frozen=True, eq=False)
class WordSource:
    """Sequences, and the families of words to screen in them."""

    inputs: Inputs
    features: Features
    screening: Screening
    lengths: list[int] | None
    _indexes: dict[int, Parts] = field(default_factory=dict)

    def pool(self, in_a: Mask, in_b: Mask, top: int) -> "WordPool":
        """The `top` words of a scan of these samples; 0 for all."""
        least = max(self.screening.min_frequency or 0, 1 / np.count_nonzero(in_a | in_b))
        settings = replace(self.screening, top=top, min_frequency=least)
        plan = Plan(self.inputs, self.features, settings, indexes=self._indexes)
        [hits] = plan.run([Classes(None, "A", "B", in_a, in_b, 0)])
        return WordPool(self, hits, in_a, in_b)


class WordPool(Pool):
    """Screened words, each with the size of its family."""

    def __init__(self, source: WordSource, hits: Hits, in_a: Mask, in_b: Mask) -> None:
        self._spellings, self._families = (hits.rows[n].tolist() for n in ("feature", "family"))
        self._screened = hits.of_screens([s.facts["screened"] for s in hits.screens]).astype(float)
        sequences, threads = source.inputs.cohort.sequences, source.screening.threads
        assert sequences is not None
        bits = presence(
            sequences, self._spellings, stranded=source.features.stranded, threads=threads
        )
        super().__init__([_core.Patterns.from_rows(bits, len(in_a))], in_a, in_b, source.screening)

    def screened(self, ids: Indices, *, later: bool) -> Floats:
        return self._screened[ids]

    def words(self, ids: Indices) -> tuple[list[str], list[str]]:
        """The spellings of these candidates, and their families."""
        return [self._spellings[i] for i in ids], [self._families[i] for i in ids]

    def codata(self, ids: Indices, source: Any) -> Any:
        return source.of_words(*self.words(ids), self.frequency[ids])

"""The best words of several families as candidates."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from kmerit import _core
from kmerit._bits import Floats, Indices, Mask
from kmerit.features import families as _families
from kmerit.index.inputs import Inputs
from kmerit.index.parts import Parts
from kmerit.screening.index_pool import IndexPool
from kmerit.screening.pool import Pool
from kmerit.screening.settings import Screening


class _Found(NamedTuple):
    """Words of one family and length."""

    spellings: list[str]
    family: str
    scores: Floats
    screened: int


@dataclass(frozen=True, eq=False)
class WordSource:
    """Sequences, and the families of words to screen in them."""

    inputs: Inputs
    families: list[str]
    k: list[int]
    pair_k: list[int] | None
    stranded: bool
    extents: _families.Extents
    budget: int | None
    screening: Screening
    lengths: list[int] | None
    _indexes: dict[int, Parts] = field(default_factory=dict)

    @property
    def sequences(self) -> _core.Samples:
        assert self.inputs.cohort.sequences is not None
        return self.inputs.cohort.sequences

    def pool(self, in_a: Mask, in_b: Mask, top: int) -> "WordPool":
        """The `top` words by their score in these samples; 0 for all."""
        found: list[_Found] = []
        for family in self.families:
            if family == "exact":
                found += (self._exact(k, in_a, in_b, top) for k in self.k)
            else:
                found += self._search(family, in_a, in_b, top)
        # A spelling in two families counts under the smaller.
        found.sort(key=lambda each: each.screened)
        spellings = np.array([word for each in found for word in each.spellings], dtype=np.bytes_)
        origins = np.repeat(np.arange(len(found)), [len(each.spellings) for each in found])
        scores = np.concatenate([each.scores for each in found])
        alphabetical = np.unique(spellings, return_index=True)[1]
        best = alphabetical[np.argsort(-scores[alphabetical], kind="stable")[: top or None]]
        families = [found[origin].family for origin in origins[best].tolist()]
        screened = np.array([each.screened for each in found], dtype=np.float64)[origins[best]]
        return WordPool(self, spellings[best].astype(str).tolist(), families, screened, in_a, in_b)

    def _search(self, family: str, in_a: Mask, in_b: Mask, top: int) -> list[_Found]:
        found = _families.search(
            self.sequences,
            family,
            in_a,
            in_b,
            k=self.pair_k,
            stranded=self.stranded,
            extents=self.extents,
            top=top,
            budget=self.budget,
            **vars(self.screening),
        )
        totals = int(in_a.sum()), int(in_b.sum())
        return [
            _Found(f.features, family, self._scores(f.n_a, f.n_b, totals, f.screened), f.screened)
            for f in found
        ]

    def _scores(self, n_a: Any, n_b: Any, totals: tuple[int, int], screened: int) -> Floats:
        counts, options = (n_a.astype(np.float64), n_b.astype(np.float64)), self.screening
        priors = options.class_prior, float(options.causal(float(screened)))
        return _core.score_cells(*counts, *totals, *priors, (1, 1), options.threads)["score"]

    def _exact(self, k: int, in_a: Mask, in_b: Mask, top: int) -> _Found:
        if k not in self._indexes:
            self._indexes[k] = self.inputs.index(k, self.stranded)
        pool = IndexPool(self._indexes[k].together(), in_a, in_b, self.screening)
        scores = pool.scores(pool.varying)["score"]
        levels = np.unique(-scores, return_inverse=True)[1].astype(np.uint32)
        spellings, places = pool.spell(pool.varying, levels, None, top)
        return _Found(spellings, "exact", scores[places], pool.seen)


class WordPool(Pool):
    """Screened words, each with the size of its family."""

    def __init__(
        self,
        source: WordSource,
        spellings: list[str],
        families: list[str],
        screened: Floats,
        in_a: Mask,
        in_b: Mask,
    ) -> None:
        bits = _families.presence(
            source.sequences, spellings, stranded=source.stranded, threads=source.screening.threads
        )
        super().__init__([_core.Patterns.from_rows(bits, len(in_a))], in_a, in_b, source.screening)
        self._screened = screened
        self._spellings, self._families = spellings, families

    def screened(self, ids: Indices, *, later: bool) -> Floats:
        return self._screened[ids]

    def words(self, ids: Indices) -> tuple[list[str], list[str]]:
        """The spellings of these candidates, and their families."""
        return [self._spellings[i] for i in ids], [self._families[i] for i in ids]

    def codata(self, ids: Indices, source: Any) -> Any:
        return source.of_words(*self.words(ids), self.frequency[ids])

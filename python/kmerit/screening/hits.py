"""What screening gives: a screen per family and length, and their best rows together."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kmerit._bits import Bits, Columns, Floats, Indices
from kmerit.association.cells import CellTable, Histogram, take
from kmerit.association.tests import Test, sort_key
from kmerit.features.listed import Listed
from kmerit.resources.budget import Budget
from kmerit.samples import Classes, Quantity

BYTES_PER_ROW = 600
"""A row as Python objects, in the frame, and on its way out."""


@dataclass(frozen=True)
class Screen:
    """The best rows of one family and length, which has its own prior and false discovery rate.

    Attributes
    ----------
    rows : dict of str to ndarray
        ``feature`` and the statistics. When collapsing or refining, also ``pattern`` as bytes.
    facts : dict
        For the summary.
    cells, tested : optional
        Where every feature was counted: all cells, and all adjusted log10 p.
    extremes : ndarray, optional
        The smallest log10 p under each permutation of the labels.
    later : iterator, optional
        The pages that follow `rows`, in order, if they are too many to hold. It is read once.
    """

    family: str
    length: int
    rows: Columns
    facts: dict[str, Any]
    cells: CellTable | None = None
    tested: Histogram | None = None
    extremes: Floats = field(default_factory=lambda: np.empty(0))
    later: Iterator[Columns] | None = None


@dataclass
class Hits:
    """Everything found for one phenotype. Read its rows once, as `rows` or as `pages`.

    Attributes
    ----------
    patterns : dict of bytes to int
        When collapsing: the number of each row of bits, among the rows read so far.
    listed : Listed, optional
        The features, if they are the columns of a matrix.
    """

    test: Test
    top: int
    budget: Budget = field(default_factory=Budget)
    screens: list[Screen] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    patterns: dict[bytes, int] = field(default_factory=dict)
    listed: Listed | None = None

    @property
    def phenotype(self) -> Classes | Quantity:
        return self.test.score.phenotype

    def pages(self) -> Iterator[Columns]:
        """`rows` in pieces, each of which fits in memory. There is at least one."""
        first, *others = self.screens
        if others or first.later is None:
            yield self.rows
            return
        for page in chain([first.rows], first.later):
            yield self._finished(page, np.zeros(len(page["feature"]), dtype=np.intp))

    @cached_property
    def rows(self) -> Columns:
        """The best `top` rows over all screens, with the columns in their order."""
        return self._finished(*self._best)

    def of_screens(self, values: list[Any]) -> NDArray[np.object_]:
        """From a value for each screen to one for each of `rows`."""
        return np.array(values, dtype=object)[self._best[1]]

    @cached_property
    def _best(self) -> tuple[Columns, Indices]:
        pages, origins = [], []
        for number, screen in enumerate(self.screens):
            for page in chain([screen.rows], screen.later or ()):
                pages.append(page)
                origins.append(np.full(len(page["feature"]), number))
                if screen.later:
                    size = BYTES_PER_ROW * sum(map(len, origins))
                    self.budget.require(size, "The ranking", "ask for one length at a time")
        rows, origin = joined(pages), np.concatenate(origins)
        kept = _unrepeated(self.screens, rows["feature"], origin)
        best = first_rows(rows, kept, self.top)
        return take(rows, best), origin[best]

    def _finished(self, best: Columns, origin: Indices) -> Columns:
        families = np.array([screen.family for screen in self.screens], dtype=object)
        rows = {"feature": best["feature"], "family": families[origin]}
        optional = list(best)[list(best).index("fdr") + 1 :]
        rows |= {name: best[name] for name in best if name not in optional}
        for number, screen in enumerate(self.screens):
            if screen.cells is None:
                own = origin == number
                rows["fdr"][own] = _fdr_bound(rows["log10_p"][own], screen)
        if "n_kmers" in best:
            known = self.patterns
            numbers = [known.setdefault(key, len(known) + 1) for key in best["pattern"]]
            rows |= {"n_kmers": best["n_kmers"], "pattern": np.array(numbers, dtype=np.int64)}
        rows |= {name: best[name] for name in optional if name not in ("n_kmers", "pattern")}
        if self.test.refines and len(origin):
            keys, which = np.unique(best["pattern"], return_inverse=True)
            bits = np.frombuffer(b"".join(keys), dtype=np.uint64).reshape(len(keys), -1)
            rows |= take(self.test.refine(bits), which)
        return rows


def joined(pages: list[Columns]) -> Columns:
    return {name: np.concatenate([page[name] for page in pages]) for name in pages[0]}


def first_rows(rows: Columns, among: Iterable[int], top: int) -> Indices:
    """The places of the best `top` of some rows, in order; 0 for all."""
    keys = list(zip(sort_key(rows).tolist(), rows["feature"].tolist(), strict=True))
    return np.array(sorted(among, key=keys.__getitem__)[: top or None], dtype=np.intp)


def _unrepeated(
    screens: list[Screen], features: NDArray[Any], origin: NDArray[np.intp]
) -> list[int]:
    """The rows to keep: a spelling in two families stays under the smaller."""
    if len({screen.family for screen in screens}) == 1:
        return list(range(len(features)))
    sizes = [screen.facts["screened"] for screen in screens]
    homes: dict[str, str] = {}
    rows = sorted(range(len(features)), key=lambda row: sizes[origin[row]])
    family = [screens[number].family for number in origin]
    return [row for row in rows if homes.setdefault(features[row], family[row]) == family[row]]


def _fdr_bound(log10_p: NDArray[np.float64], screen: Screen) -> NDArray[np.float64]:
    """A row's rank among those shown is at most its rank among all, so this is an upper bound."""
    ranks = np.searchsorted(np.sort(log10_p), log10_p, side="right")
    bound = log10_p + np.log10(float(screen.facts["screened"]) / ranks)
    return np.asarray(10.0 ** np.minimum(bound, 0))


def pattern_keys(rows: Bits, analysed: Bits) -> NDArray[np.object_]:
    """Bytes that are equal for equal patterns, from whichever screen."""
    return as_objects([row.tobytes() for row in rows & analysed])


def as_objects(items: list[str] | list[bytes]) -> NDArray[np.object_]:
    """An array of Python objects; a fixed-width one would pad every run to the longest."""
    return np.fromiter(items, dtype=object, count=len(items))

"""What screening gives: a screen per family and length, and their best rows together."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kmerit._bits import Bits, Columns, Floats, Indices
from kmerit.association.cells import CellTable, Histogram, take
from kmerit.association.tests import Test, sort_key
from kmerit.samples import Phenotype


@dataclass(frozen=True)
class Screen:
    """The best rows of one family and length, which has its own prior and false discovery rate.

    Attributes
    ----------
    rows : dict of str to ndarray
        ``feature`` and the statistics. When collapsing, also ``n_kmers``, and ``pattern`` as bytes.
    facts : dict
        For the summary.
    cells, tested : optional
        Where every feature was counted: all cells, and all adjusted log10 p.
    extremes : ndarray, optional
        The smallest log10 p under each permutation of the labels.
    """

    family: str
    length: int
    rows: Columns
    facts: dict[str, Any]
    cells: CellTable | None = None
    tested: Histogram | None = None
    extremes: Floats = field(default_factory=lambda: np.empty(0))


@dataclass
class Hits:
    """Everything found for one phenotype."""

    test: Test
    top: int
    screens: list[Screen] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def phenotype(self) -> Phenotype:
        return self.test.score.phenotype

    @cached_property
    def _best(self) -> tuple[Columns, Indices]:
        screens = self.screens
        rows = {name: np.concatenate([s.rows[name] for s in screens]) for name in screens[0].rows}
        origin = np.repeat(np.arange(len(screens)), [len(s.rows["feature"]) for s in screens])
        kept = _unrepeated(screens, rows["feature"], origin)
        keys = list(zip(sort_key(rows).tolist(), rows["feature"].tolist(), strict=True))
        best = np.array(sorted(kept, key=keys.__getitem__)[: self.top or None], dtype=np.intp)
        return take(rows, best), origin[best]

    def of_screens(self, values: list[Any]) -> NDArray[np.object_]:
        """From a value for each screen to one for each of `rows`."""
        return np.array(values, dtype=object)[self._best[1]]

    @cached_property
    def rows(self) -> Columns:
        """The best `top` rows over all screens, with the columns in their order."""
        best, origin = self._best
        families = self.of_screens([screen.family for screen in self.screens])
        rows = {"feature": best["feature"], "family": families}
        adjusted = list(best)[list(best).index("fdr") + 1 :]
        rows |= {name: best[name] for name in best if name not in adjusted}
        for number, screen in enumerate(self.screens):
            if screen.cells is None:
                rows["fdr"][origin == number] = _fdr_bound(
                    rows["log10_p"][origin == number], screen
                )
        if "pattern" in best:
            numbers: dict[bytes, int] = {}
            patterns = [numbers.setdefault(key, len(numbers) + 1) for key in best["pattern"]]
            rows |= {"n_kmers": best["n_kmers"], "pattern": np.array(patterns, dtype=np.int64)}
        return rows | {name: best[name] for name in adjusted if name not in rows}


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

"""What a pool knows of each candidate's relation to the phenotype, and how that is scored."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from kmerit import _core
from kmerit._bits import Columns, Floats, Indices, pack
from kmerit.association.quantities import QuantityScore
from kmerit.samples import Classes, Quantity
from kmerit.screening.settings import Screening


class ClassTally:
    """How many samples of each class have each candidate."""

    def __init__(
        self, parts: Sequence[_core.Patterns], classes: Classes, screening: Screening
    ) -> None:
        self._screening, self._totals = screening, (classes.total_a, classes.total_b)
        masks = pack(np.array([classes.in_a, classes.in_b]))
        counts = np.hstack([part.count(masks, screening.threads) for part in parts])
        self._n_a, self._n_b = counts.astype(np.intp)
        self.n: Indices = self._n_a + self._n_b

    def counts(self, ids: Indices) -> Columns:
        return {"n_a": self._n_a[ids], "n_b": self._n_b[ids]}

    def cells(self, ids: Indices) -> Indices:
        """A number that is equal for equal patterns, and for few others."""
        return np.asarray(self._n_a[ids] * (self._totals[1] + 1) + self._n_b[ids])

    def lowers(self, ids: Indices) -> Any:
        """Whether class B has more of each."""
        return self._n_a[ids] * self._totals[1] < self._n_b[ids] * self._totals[0]

    def scores(self, ids: Indices) -> dict[str, Floats]:
        cells, cell = np.unique(self.cells(ids), return_inverse=True)
        n_a, n_b = np.divmod(cells, self._totals[1] + 1)
        table = score_counts(n_a, n_b, *self._totals, self._screening)
        return {name: column[cell] for name, column in table.items()}


class QuantityTally:
    """How many samples have each candidate, and the sum of their values."""

    def __init__(
        self, parts: Sequence[_core.Patterns], quantity: Quantity, screening: Screening
    ) -> None:
        self._score = QuantityScore(quantity, screening)
        self._cells = np.concatenate([self._score.cells(part, None)[1] for part in parts])
        self.n: Indices = self._cells.real.astype(np.intp)

    def counts(self, ids: Indices) -> Columns:
        return {"n": self.n[ids]}

    def cells(self, ids: Indices) -> Any:
        return self._cells[ids]

    def lowers(self, ids: Indices) -> Any:
        """Whether the samples that have each lie below the mean."""
        return self._cells[ids].imag < 0

    def scores(self, ids: Indices) -> dict[str, Floats]:
        table = self._score.columns(self.n[ids], self._cells[ids].imag.copy(), 0.5)
        return {name: column for name, column in table.items() if name != "n"}


def score_counts(
    n_a: Any, n_b: Any, total_a: float, total_b: float, screening: Screening
) -> dict[str, Floats]:
    """Equations 19, 21 and 22. The counts may be fractional."""
    n_a, n_b = (np.ascontiguousarray(n, dtype=np.float64) for n in (n_a, n_b))
    prior = screening.class_prior
    return _core.score_cells(n_a, n_b, total_a, total_b, prior, 0.5, (1, 1), screening.threads)

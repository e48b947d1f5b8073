"""From a quantity in the user's units to the scale on which it is analysed, and back."""

from dataclasses import dataclass
from statistics import NormalDist
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from kmerit._bits import Floats, Mask

# Labs print 2⁻⁶ as 0.015 or 0.016, and 2⁻³ as 0.12, 0.125 or 0.13. In doublings, these are within:
_ROUNDING = 0.1
_HALF_STEP = np.log2(1.5)
_STRAY_SHARE = 0.1
_SPELLINGS_PER_STEP = 4


def is_dilution_series(values: Floats, censored: bool) -> bool:
    """Whether these are doublings, but for a gradient strip's half steps and a few strays."""
    if not len(values) or values.min() < 0:
        return False
    logs = np.log2(values[values > 0])
    whole, half = _on_step(logs), _on_step(logs - _HALF_STEP)
    strays = len(values) - np.count_nonzero(whole | half)
    steps = np.unique(np.round(logs[whole]))
    if len(steps) < 2 or strays > max(_STRAY_SHARE * len(values), len(steps) > 3):
        return False
    if len(np.unique(logs[whole])) > _SPELLINGS_PER_STEP * len(steps):
        return False
    if censored or whole.all():
        return True
    # Small counts lie on steps too: 1, 2, 3, 4, 6, 8.
    counts = (values % 1 == 0).all() and np.isin([3, 5], values).all()
    return bool(np.ptp(steps) >= 3 and not counts)


def on_steps(values: ArrayLike) -> Floats:
    """Values of a dilution series, with each rounded spelling of a step made exact."""
    exact = np.array(values, dtype=np.float64, ndmin=1)
    positive = (exact > 0) & np.isfinite(exact)
    logs = np.log2(exact[positive])
    exact[positive] = np.where(_on_step(logs), 2 ** np.round(logs), exact[positive])
    return exact


def _on_step(logs: Floats) -> Mask:
    return np.abs(logs - np.round(logs)) <= _ROUNDING


@dataclass(frozen=True)
class Scale:
    """A transform. Its fields are plain, so that `dataclasses.asdict` can store it as JSON.

    Attributes
    ----------
    transform : {"none", "log2", "rank"}
    is_dilution : bool
    values, counts : tuple
        For ranks, the distinct values in order, and how many samples had each.
    """

    transform: str = "none"
    is_dilution: bool = False
    values: tuple[float, ...] = ()
    counts: tuple[int, ...] = ()

    @classmethod
    def of(cls, transform: str, is_dilution: bool, values: Floats) -> Self:
        if transform != "rank":
            return cls(transform, is_dilution)
        distinct, counts = np.unique(values, return_counts=True)
        return cls(transform, is_dilution, tuple(distinct.tolist()), tuple(counts.tolist()))

    def forward(self, values: ArrayLike, tied_below: ArrayLike = 0.5) -> Floats:
        """Transform values. NaN and ±inf stay. A rank counts `tied_below` of its ties as lower."""
        given = on_steps(values) if self.is_dilution else np.array(values, np.float64, ndmin=1)
        finite = np.isfinite(given)
        if self.transform == "log2":
            given[finite] = np.log2(given[finite])
        elif self.transform == "rank":
            totals = np.cumsum([0, *self.counts])
            below, through = (
                totals[np.searchsorted(self.values, given, "left")],
                totals[np.searchsorted(self.values, given, "right")],
            )
            ranks = np.clip(below + (through - below) * tied_below, 0.5, totals[-1] - 0.5)
            given[finite] = list(map(NormalDist().inv_cdf, (ranks[finite] / totals[-1]).tolist()))
        return given

    def back(self, transformed: ArrayLike) -> Floats:
        """In the user's units. Ranks give nothing beyond the values that were seen."""
        given = np.asarray(transformed, dtype=np.float64)
        if self.transform == "rank":
            return np.asarray(np.interp(given, self.forward(self.values), self.values))
        return np.asarray(np.exp2(given)) if self.transform == "log2" else given

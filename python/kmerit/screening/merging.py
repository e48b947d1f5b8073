"""From the screens of one label to its ranking."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kmerit._bits import Columns
from kmerit.association.cells import take
from kmerit.samples import Classes
from kmerit.screening._screens import Screen

COLUMNS = (
    *("feature", "family", "n_a", "n_b", "enriched", "score", "merit", "log_evidence", "p_causal"),
    *("log_odds_present", "log_odds_absent", "log10_p", "fdr", "n_kmers", "pattern"),
    *("effect", "adjusted_log10_p", "adjusted_fdr", "adjusted_log_evidence"),
)


@dataclass
class Outcome:
    """Everything found for one label."""

    classes: Classes
    screens: list[Screen] = field(default_factory=list)
    facts: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def merge(outcome: Outcome, top: int) -> Columns:
    """The best `top` rows over all screens, with the columns in their order."""
    screens = outcome.screens
    rows = {name: np.concatenate([s.rows[name] for s in screens]) for name in screens[0].rows}
    origin = np.repeat(np.arange(len(screens)), [len(s.rows["feature"]) for s in screens])
    order = rows["adjusted_log10_p"] if "adjusted_log10_p" in rows else -rows["score"]
    kept = _unrepeated(screens, rows["feature"], origin)
    keys = list(zip(order.tolist(), rows["feature"].tolist(), strict=True))
    best = np.array(sorted(kept, key=keys.__getitem__)[: top or None], dtype=np.intp)
    rows, origin = take(rows, best), origin[best]

    for number, screen in enumerate(screens):
        if screen.cells is None:
            rows["fdr"][origin == number] = _fdr_bound(rows["log10_p"][origin == number], screen)
    if "pattern" in rows:
        numbers: dict[bytes, int] = {}
        patterns = [numbers.setdefault(key, len(numbers) + 1) for key in rows["pattern"]]
        rows["pattern"] = np.array(patterns, dtype=np.int64)
    rows["family"] = np.array([screen.family for screen in screens], dtype=object)[origin]
    rows["n_a"], rows["n_b"] = rows["n_a"].astype(np.int64), rows["n_b"].astype(np.int64)
    classes = outcome.classes
    side = np.sign(rows["n_a"] * classes.total_b - rows["n_b"] * classes.total_a)
    rows["enriched"] = np.array([None, classes.name_a, classes.name_b], dtype=object)[side]
    return {name: rows[name] for name in COLUMNS if name in rows}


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

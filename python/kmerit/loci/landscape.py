"""The tests of patterns all over the genome, before and after allowing for the signals."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from kmerit._bits import Floats, Indices, Mask
from kmerit.association.tails import CENTRAL, log10_tail
from kmerit.features.naming import Namer, Places
from kmerit.loci._screen import shortlist
from kmerit.loci.members import name
from kmerit.loci.model import Model
from kmerit.loci.patterns import Batch
from kmerit.loci.search import widened

_STRONGEST, _SAMPLED, _AT_ONCE = 100, 500, 64
_RUNS = 3
"""Of one pattern, so many runs are placed."""


@dataclass(frozen=True, eq=False)
class Landscape:
    """The strongest patterns and an even sample of the rest. Each stands for `weights` patterns.

    Attributes
    ----------
    tests : ndarray of shape (2, patterns)
        The log10 p that a signal is judged by: with no signal in the model, and with them all.
    scores : ndarray of shape (2, patterns)
        The same for the mixed model's test alone, which is uniform where there is no cause.
    patterns : ndarray of int
        For each row of `places`, its pattern.
    """

    weights: Floats
    tests: Floats
    scores: Floats
    places: Places
    patterns: Indices


def landscape(model: Model, namer: Namer | None) -> Landscape:
    pool, panel = model.study.pool, model.panel
    models = [each for each in (panel.given([]), model) if not each.mixed.is_perfect]
    strong = np.concatenate(
        [panel.keys[model.signals], *(shortlist(each, 0, _STRONGEST).keys for each in models)]
    )
    wanted = np.union1d(strong, pool.evenly(_SAMPLED))
    listed = pool.best(partial(_among, wanted), len(wanted))
    is_strong: Mask = np.isin(listed.keys, strong)
    weights = np.where(is_strong, 1, (len(pool) - is_strong.sum()) / max((~is_strong).sum(), 1))

    results = np.zeros((2, 2, len(wanted)))
    for start in range(0, len(wanted), _AT_ONCE):
        keys = listed.keys[start : start + _AT_ONCE]
        after = widened(model, keys, listed.rows[start : start + _AT_ONCE])
        for side, each in enumerate((after.panel.given([]), after)):
            for at, key in enumerate(keys, start):
                results[:, side, at] = _tested(each, int(np.argmax(each.panel.keys == key)))

    features = pool.features(wanted if namer else wanted[:0])
    order = np.argsort(features.keys, kind="stable")
    keys = features.keys[order]
    features = features.take(order[np.arange(len(keys)) - np.searchsorted(keys, keys) < _RUNS])
    patterns = np.searchsorted(listed.keys, features.keys)
    return Landscape(weights, results[0], results[1], name(pool, namer, features.names), patterns)


def _among(keys: Floats, batch: Batch) -> Floats:
    return np.where(np.isin(batch.keys, keys), 0, -np.inf)[:, np.newaxis]


def _tested(model: Model, pattern: int) -> tuple[float, float]:
    fit = model.mixed
    chi_square = fit.scores[pattern] ** 2 / (fit.information[pattern] * fit.variance)
    score, gain = log10_tail(np.array([chi_square, model.gain(pattern)])).tolist()
    if chi_square > CENTRAL**2:
        score = model.corrected(pattern)
    return max(score, gain), score

"""Ranking the families that are searched, not counted out."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from kmerit import _core
from kmerit._bits import Bits, Columns, Mask
from kmerit.association.classes import UNIFORM, ClassScore
from kmerit.association.quantities import QuantityScore
from kmerit.features.choice import Features
from kmerit.features.families import COUNTED, Found, presence, search
from kmerit.resources.running import progress
from kmerit.screening._question import Question
from kmerit.screening.hits import Screen, as_objects, pattern_keys

# The shares of the samples, from the highest values down, that stand in for class A.
_CUTS = (0.02, 0.1, 0.25, 0.5, 0.75, 0.9, 0.98)
_PASSED_ON = ("top", "class_prior", "sought", "causal_prior", "min_frequency", "threads")

Search = Callable[..., list[Found]]
Scored = Iterator[tuple[Found, Columns, dict[str, Any]]]
"""Per length: what was found, its columns, and facts."""


def rank_family(
    sequences: _core.Samples, family: str, features: Features, question: Question
) -> list[Screen]:
    """A screen per length. Their ``fdr`` waits until the rows shown are known."""
    test, settings = question.test, question.settings
    options: dict[str, Any] = {
        "k": features.pair_lengths,
        "extents": features.extents,
        "budget": features.budget,
    }
    options |= {name: getattr(settings, name) for name in _PASSED_ON}
    run = partial(search, sequences, family, stranded=features.stranded, **options)
    find = partial(presence, sequences, stranded=features.stranded, threads=settings.threads)
    if isinstance(test.score, ClassScore):
        scored = _by_classes(run, test.score)
    elif family in COUNTED:
        scored = _by_sums(run, test.score)
    else:
        scored = _by_cuts(run, find, test.score)
    screens = []
    with progress(f"Searching the {family} family"):
        for found, columns, facts in scored:
            count = len(found.features)
            rows = {"feature": as_objects(found.features), **columns, "fdr": np.full(count, np.nan)}
            if settings.collapse:
                rows["n_kmers"] = np.ones(count, dtype=np.int64)
            if question.keeps_patterns:
                rows["pattern"] = pattern_keys(find(found.features), test.analysed)
            names = "screened", "causal_prior", "visited", "proven"
            facts = {name: getattr(found, name) for name in names} | facts
            screens.append(Screen(family, found.length, rows, facts))
    return screens


def _by_classes(run: Search, score: ClassScore) -> Scored:
    run, shape = partial(run, score.phenotype.in_a, score.phenotype.in_b), UNIFORM
    if score.priors.prior == "empirical":
        counted = run(top=0, min_frequency=0)
        n_a, n_b = (np.concatenate([getattr(f, name) for f in counted]) for name in ("n_a", "n_b"))
        priors, shape = score.estimate(n_a, n_b, np.ones(len(n_a)))
        run = partial(run, causal_prior=float(priors[0]), shape=shape)
    for found in run():
        columns = score.columns(found.n_a, found.n_b, found.causal_prior, shape)
        yield found, columns, {"prior_shape": list(shape)}


def _by_sums(run: Search, score: QuantityScore) -> Scored:
    """Every feature is counted, with the sum of its samples' values."""
    analysed = score.phenotype.analysed
    # The search wants two classes. It adds them up again, and this keeps the samples' order.
    first = np.arange(len(analysed)) == analysed.argmax()
    run = partial(run, first, analysed & ~first, quantity=score.core)
    if score.priors.prior == "empirical":
        counted = run(top=0, min_frequency=0)
        n = np.concatenate([found.n_a + found.n_b for found in counted])
        gains = score.gains(n, np.concatenate([found.sums for found in counted]))
        [prior] = score.estimate(gains, np.ones(len(n)), np.zeros(1, dtype=np.intp))
        run = partial(run, causal_prior=float(prior))
    for found in run():
        columns = score.columns(found.n_a + found.n_b, found.sums, found.causal_prior)
        yield found, columns, {"prior_shape": []}


def _by_cuts(run: Search, find: Callable[[list[str]], Bits], score: QuantityScore) -> Scored:
    """Counts bound no sum. So the best for several cuts into two classes are scored exactly."""
    analysed = score.phenotype.analysed
    searches = [run(high, analysed & ~high) for high in _cuts(score)]
    for same_length in zip(*searches, strict=True):
        features = sorted({feature for found in same_length for feature in found.features})
        visited = sum(found.visited for found in same_length)
        found = replace(same_length[0], features=features, visited=visited, proven=False)
        n, keys = score.cells(_core.Patterns.from_rows(find(features), len(analysed)), None)
        columns = score.columns(n, keys.imag, found.causal_prior)
        yield found, columns, {"prior_shape": [], "heuristic": True}


def _cuts(score: QuantityScore) -> Iterator[Mask]:
    analysed = score.phenotype.analysed
    values = score.centred[analysed]
    bounds = np.quantile(values, 1 - np.array(_CUTS), method="higher")
    for least in np.unique(np.maximum(bounds, values[values > values.min()].min())):
        yield analysed & (score.centred >= least)

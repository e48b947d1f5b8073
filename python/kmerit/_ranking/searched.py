"""Ranking the families that are searched, not counted out."""

import numpy as np

from kmerit import _core
from kmerit._families import Extents, presence, search
from kmerit._ranking.cells import UNIFORM, statistics
from kmerit._ranking.exact import Question, pattern_keys
from kmerit._ranking.screens import Screen, as_objects
from kmerit._running import progress


def rank_family(
    sequences: _core.Samples,
    family: str,
    question: Question,
    k: list[int] | None,
    stranded: bool,
    extents: Extents,
    budget: int | None,
) -> list[Screen]:
    """A screen per length. Their ``fdr`` waits until the rows shown are known."""
    classes, settings = question.classes, question.settings
    with progress(f"Searching the {family} family"):
        results = search(
            sequences,
            family,
            classes.in_a,
            classes.in_b,
            k=k,
            stranded=stranded,
            extents=extents,
            top=settings.top,
            class_prior=settings.class_prior,
            sought=settings.sought,
            causal_prior=settings.causal_prior,
            min_frequency=settings.min_frequency,
            budget=budget,
            threads=settings.threads,
        )
    screens = []
    for found in results:
        rows = {
            "feature": as_objects(found.features),
            **statistics(found.n_a, found.n_b, classes, found.causal_prior, UNIFORM, settings),
            "fdr": np.full(len(found.features), np.nan),
        }
        if settings.collapse:
            bits = presence(sequences, found.features, stranded=stranded, threads=settings.threads)
            rows["n_kmers"] = np.ones(len(found.features), dtype=np.int64)
            rows["pattern"] = pattern_keys(bits, question.analysed)
        facts = {
            "screened": found.screened,
            "causal_prior": found.causal_prior,
            "visited": found.visited,
            "proven": found.proven,
        }
        screens.append(Screen(family, found.length, rows, facts))
    return screens

"""Ranking the families that are searched, not counted out."""

from functools import partial

import numpy as np

from kmerit import _core
from kmerit.association.cells import UNIFORM, statistics
from kmerit.association.empirical import fit_prior
from kmerit.features.families import Extents, presence, search
from kmerit.resources.running import progress
from kmerit.screening._exact import Question, pattern_keys
from kmerit.screening._screens import Screen, as_objects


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
    run = partial(
        search,
        sequences,
        family,
        classes.in_a,
        classes.in_b,
        k=k,
        stranded=stranded,
        extents=extents,
        class_prior=settings.class_prior,
        sought=settings.sought,
        threads=settings.threads,
    )
    causal_prior, shape = settings.causal_prior, UNIFORM
    with progress(f"Searching the {family} family"):
        if settings.prior == "empirical":
            everything = run(top=0)
            n_a = np.concatenate([found.n_a for found in everything])
            n_b = np.concatenate([found.n_b for found in everything])
            fitted = fit_prior(n_a, n_b, np.ones(len(n_a)), classes.total_a, classes.total_b)
            causal_prior, shape = float(fitted.causal_prior[0]), fitted.shape
        results = run(
            top=settings.top,
            causal_prior=causal_prior,
            shape=shape,
            min_frequency=settings.min_frequency,
            budget=budget,
        )
    screens = []
    for found in results:
        rows = {
            "feature": as_objects(found.features),
            **statistics(found.n_a, found.n_b, classes, found.causal_prior, shape, settings),
            "fdr": np.full(len(found.features), np.nan),
        }
        if settings.collapse:
            bits = presence(sequences, found.features, stranded=stranded, threads=settings.threads)
            rows["n_kmers"] = np.ones(len(found.features), dtype=np.int64)
            rows["pattern"] = pattern_keys(bits, question.analysed)
        facts = {
            "screened": found.screened,
            "causal_prior": found.causal_prior,
            "prior_shape": list(shape),
            "visited": found.visited,
            "proven": found.proven,
        }
        screens.append(Screen(family, found.length, rows, facts))
    return screens

"""Ranking the families that are searched, not counted out."""

from functools import partial

import numpy as np

from kmerit import _core
from kmerit.association.classes import UNIFORM
from kmerit.association.tests import Test
from kmerit.features.choice import Features
from kmerit.features.families import presence, search
from kmerit.resources.running import progress
from kmerit.screening.hits import Screen, as_objects, pattern_keys
from kmerit.screening.settings import Screening


def rank_family(
    sequences: _core.Samples, family: str, features: Features, test: Test, settings: Screening
) -> list[Screen]:
    """A screen per length. Their ``fdr`` waits until the rows shown are known."""
    score, classes, stranded = test.score, test.score.phenotype, features.stranded
    run = partial(
        search,
        sequences,
        family,
        classes.in_a,
        classes.in_b,
        k=features.pair_lengths,
        stranded=stranded,
        extents=features.extents,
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
            priors, shape = score.estimate(n_a, n_b, np.ones(len(n_a)))
            causal_prior = float(priors[0])
        results = run(
            top=settings.top,
            causal_prior=causal_prior,
            shape=shape,
            min_frequency=settings.min_frequency or 0.0,
            budget=features.budget,
        )
    screens = []
    for found in results:
        rows = {
            "feature": as_objects(found.features),
            **score.columns(found.n_a, found.n_b, found.causal_prior, shape),
            "fdr": np.full(len(found.features), np.nan),
        }
        if settings.collapse:
            bits = presence(sequences, found.features, stranded=stranded, threads=settings.threads)
            rows["n_kmers"] = np.ones(len(found.features), dtype=np.int64)
            rows["pattern"] = pattern_keys(bits, test.analysed)
        facts = {
            "screened": found.screened,
            "causal_prior": found.causal_prior,
            "prior_shape": list(shape),
            "visited": found.visited,
            "proven": found.proven,
        }
        screens.append(Screen(family, found.length, rows, facts))
    return screens

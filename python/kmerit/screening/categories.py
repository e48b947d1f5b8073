"""A scan of categories: each against the rest, over one index."""

from dataclasses import replace

import numpy as np

from kmerit.association.cells import SURE
from kmerit.association.classes import ClassScore
from kmerit.samples import Categories
from kmerit.screening.hits import Hits
from kmerit.screening.plan import Plan


def screen_categories(plan: Plan, categories: Categories) -> tuple[list[Hits], list[str]]:
    """Hits in the order of the names, and the names that are too small ever to beat the prior.

    The largest category goes first, since the prior is known only once the features are counted.
    """
    # That categories follow lineage is no news: many are lineages.
    plan = replace(plan, probes=False, indexes={} if plan.indexes is None else plan.indexes)
    sides = [categories.against_rest(number) for number in range(len(categories.names))]
    largest = sides[int(np.argmax(categories.sizes))]
    [first] = plan.run([largest])
    q0 = max(screen.facts["causal_prior"] for screen in first.screens)
    rest = [
        side
        for side in sides
        if side is not largest
        and side.total_a
        and ClassScore(side, plan.settings).ceiling(q0) >= SURE
    ]
    found = {hits.phenotype.label: hits for hits in [first, *(plan.run(rest) if rest else [])]}
    skipped = [side.name_a for side in sides if side.label not in found]
    return [found[side.label] for side in sides if side.label in found], skipped

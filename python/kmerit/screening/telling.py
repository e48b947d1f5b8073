"""What a scan found for one label, as facts and as sentences."""

import math
from itertools import groupby
from typing import Any

import numpy as np

from kmerit._bits import Columns
from kmerit._errors import warn
from kmerit.association.cells import SIGNIFICANT, SURE, Histogram, inflation
from kmerit.screening.hits import Hits, Screen

# With nothing to find, λ is near 1 only on average: a few lineages can hold most k-mers.
_MOST_INFLATION, _LEAST_TESTED = 1.5, 1000


class Account:
    """Watches a ranking's pages go by, and then tells what was found."""

    def __init__(self, hits: Hits) -> None:
        self._hits, self._rows, self._beyond, self._surest = hits, 0, 0, 0.0
        self._threshold = _family_wise(hits.screens) if len(hits.screens[0].extremes) else None
        self._column = "adjusted_log10_p" if hits.screens[0].tested else "log10_p"

    def add(self, rows: Columns) -> None:
        self._rows += len(rows["feature"])
        self._surest = rows["p_causal"].max(initial=self._surest)
        if self._threshold is not None:
            self._beyond += int(np.count_nonzero(rows[self._column] < self._threshold))

    def told(self) -> tuple[dict[str, Any], list[str]]:
        hits, screens = self._hits, self._hits.screens
        empty = max(screen.facts.get("empty_samples", 0) for screen in screens)
        facts = {
            **hits.phenotype.facts(),
            "empty_samples": empty,
            "rows": self._rows,
            **hits.test.facts,
            "screens": [{"family": s.family, "length": s.length, **s.facts} for s in screens],
        }
        notes = [hits.phenotype.note()]
        if empty:
            notes.append(f"Samples with no k-mer, being empty, shorter than k or all N: {empty:,}.")
        for family, group in groupby(screens, lambda screen: screen.family):
            members = list(group)
            notes += _family(family, members)
            if hits.test.score.priors.prior == "empirical":
                notes += [note for screen in members for note in _estimates(screen)]
        notes += hits.notes
        if tested := [screen.tested for screen in screens if screen.tested]:
            facts["inflation"] = inflation(Histogram.total(tested))
            notes += _test(hits, facts["inflation"])
        if self._threshold is not None:
            facts["family_wise_log10_p"] = self._threshold
            notes.append(
                f"By {len(screens[0].extremes):,} permutations, {self._column} below "
                f"{self._threshold:.2f} is significant at a family-wise {SIGNIFICANT:g}: "
                f"{self._beyond:,} of the rows shown."
            )
        if share := max(screen.facts.get("confounded_share") or 0 for screen in screens):
            notes.append(
                f"The labels follow the population structure: {share:.0%} of common k-mers have "
                "p < 0.05, so top rows may only mark lineages. Use kmerit loci, or --adjust lmm."
            )
        if not self._rows or not (tested or self._surest >= SURE):
            notes.append(_why_nothing(hits, self._rows))
        return facts, notes


def _family(family: str, screens: list[Screen]) -> list[str]:
    facts = [screen.facts for screen in screens]
    screened = sum(one["screened"] for one in facts)
    priors = sorted(one["causal_prior"] for one in facts if one["screened"]) or [0.5]
    q0 = " to ".join(dict.fromkeys(f"{prior:.2g}" for prior in (priors[0], priors[-1])))
    what = (
        f"{screens[0].length}-mers"
        if family == "exact" and len(facts) == 1
        else f"{family} features"
    )
    if screens[0].tested:  # The counts below take the samples to be unrelated.
        return [f"Screened {screened:,} {what}."]
    if screens[0].cells is not None:
        passing, significant = (
            sum(one[key] for one in facts) for key in ("passing", "significant")
        )
        return [
            f"Screened {screened:,} {what} with Q0 = {q0}: {passing:,} have p_causal ≥ {SURE:g} "
            f"and {significant:,} have fdr ≤ {SIGNIFICANT:g}."
        ]
    visited = sum(one["visited"] for one in facts)
    if any(one.get("heuristic") for one in facts):
        proof = (
            "For a quantity this search is heuristic: it scores the best features for several cuts "
            "into two classes, so the rows are not proven best."
        )
    elif all(one["proven"] for one in facts):
        proof = "The rows are proven best."
    else:
        proof = "The budget ran out: the rows are not proven best."
    return [f"Searched {screened:,} {what} with Q0 = {q0}, visiting {visited:,}. {proof}"]


def _estimates(screen: Screen) -> list[str]:
    shape = ", ".join(f"{value:.3g}" for value in screen.facts["prior_shape"])
    rates = f", rates from Beta({shape})" if shape else ""
    what = f"{screen.length}-mers" if screen.family == "exact" else f"{screen.family} features"
    return [
        f"Empirical prior for {what}: Q0 = {screen.facts['causal_prior']:.3g}{rates}.",
        *(
            f"  Q0 = {group['causal_prior']:.3g} for {group['screened']:,} with {group['group']}."
            for group in screen.facts.get("groups", [])
        ),
    ]


def _test(hits: Hits, inflated: float | None) -> list[str]:
    facts = hits.test.facts
    given = {
        "pcs": f"{facts.get('components')} principal components",
        "lmm": f"kinship, with heritability {facts.get('heritability') or 0:.2f}",
        "linear": "the covariates or conditions",
    }.get(facts["test"], f"{facts.get('strata')} strata whose labels vary")
    tested = sum(s.facts["adjusted_tested"] for s in hits.screens)
    significant = sum(s.facts["adjusted_significant"] for s in hits.screens)
    note = f"Adjusted for {given}: {significant:,} of {tested:,} tested have "
    note += f"adjusted_fdr ≤ {SIGNIFICANT:g}."
    if facts.get("iterative"):
        note += " Kinship was solved iteratively, so the weaker p-values are approximate."
    if inflated is None:
        return [note]
    if inflated > _MOST_INFLATION and significant and tested >= _LEAST_TESTED:
        remedy = "kmerit loci" + ("" if facts["test"] == "lmm" else ", or --adjust lmm")
        warn(
            f"{hits.phenotype.label or 'The test'}: the inflation λ is {inflated:.1f}, where 1 is "
            f"right. Relatedness still drives the p-values, so many hits are false. Use {remedy}."
        )
    return [f"{note} The inflation λ is {inflated:.2f}."]


def _family_wise(screens: list[Screen]) -> float:
    extremes = np.sort(np.min([screen.extremes for screen in screens], axis=0))
    return float(extremes[math.floor(SIGNIFICANT * (len(extremes) + 1)) - 1])


def _why_nothing(hits: Hits, rows: int) -> str:
    screens, least = hits.screens, hits.test.score.priors.min_frequency
    if not rows:
        if least and any(screen.facts["screened"] for screen in screens):
            return f"No rows: every feature is below --min-frequency {least:g}."
        if screens[0].family == "burden":
            return "No rows: no gene has rare changes of either kind."
        return "No rows: all sequences are shorter than k. Lower -k."
    q0 = max(screen.facts["causal_prior"] for screen in screens if screen.facts["screened"])
    if (best := hits.test.score.ceiling(q0)) >= SURE:
        return f"No row reaches p_causal {SURE:g}: the samples show no clear difference."
    return (
        f"Too few samples to beat the prior: even a perfect feature would have p_causal "
        f"{best:.2g}. Add samples, or screen fewer features with --only or a lower -k."
    )

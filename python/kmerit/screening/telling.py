"""What a scan found for one label, as facts and as sentences."""

import math
from itertools import groupby
from typing import Any

import numpy as np

from kmerit.association.cells import SIGNIFICANT, SURE
from kmerit.screening.hits import Hits, Screen


def describe(hits: Hits) -> tuple[dict[str, Any], list[str]]:
    classes, screens, rows = hits.phenotype, hits.screens, hits.rows
    empty = max(screen.facts.get("empty_samples", 0) for screen in screens)
    facts = {
        "label": classes.label,
        "class_a": classes.name_a,
        "class_b": classes.name_b,
        "total_a": classes.total_a,
        "total_b": classes.total_b,
        "left_out": classes.left_out,
        "empty_samples": empty,
        "rows": len(rows["feature"]),
        **hits.test.facts,
        "screens": [{"family": s.family, "length": s.length, **s.facts} for s in screens],
    }
    notes = [_classes(hits)]
    if empty:
        notes.append(f"Samples with no k-mer, being empty, shorter than k or all N: {empty:,}.")
    for family, group in groupby(screens, lambda screen: screen.family):
        members = list(group)
        notes += _family(family, members)
        if hits.test.score.priors.prior == "empirical":
            notes += [note for screen in members for note in _estimates(screen)]
    notes += hits.notes + _test(hits)
    if len(screens[0].extremes):
        facts["family_wise_log10_p"] = threshold = _family_wise(screens)
        column = "adjusted_log10_p" if "adjusted_log10_p" in rows else "log10_p"
        notes.append(
            f"By {len(screens[0].extremes):,} permutations, {column} below {threshold:.2f} is "
            f"significant at a family-wise {SIGNIFICANT:g}: "
            f"{np.count_nonzero(rows[column] < threshold):,} of the rows shown."
        )
    if share := max(screen.facts.get("confounded_share") or 0 for screen in screens):
        notes.append(
            f"The labels follow the population structure: {share:.0%} of common k-mers have "
            "p < 0.05, so top rows may only mark lineages. Use --adjust pcs."
        )
    return facts, notes + _why_nothing(hits)


def _classes(hits: Hits) -> str:
    classes = hits.phenotype
    if classes.label is None:
        text = f"Samples: {classes.total_a:,} in class A, {classes.total_b:,} in class B"
    else:
        text = (
            f"{classes.label}: {classes.total_a:,} {classes.name_a} (class A), "
            f"{classes.total_b:,} {classes.name_b} (class B)"
        )
    return text + (f", {classes.left_out:,} left out." if classes.left_out else ".")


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
    if screens[0].cells is not None:
        passing, significant = (
            sum(one[key] for one in facts) for key in ("passing", "significant")
        )
        return [
            f"Screened {screened:,} {what} with Q0 = {q0}: {passing:,} have p_causal ≥ {SURE:g} "
            f"and {significant:,} have fdr ≤ {SIGNIFICANT:g}."
        ]
    visited = sum(one["visited"] for one in facts)
    proven = all(one["proven"] for one in facts)
    return [
        f"Searched {screened:,} {what} with Q0 = {q0}, visiting {visited:,}. "
        + (
            "The rows are proven best."
            if proven
            else "The budget ran out: the rows are not proven best."
        )
    ]


def _estimates(screen: Screen) -> list[str]:
    alpha, beta = screen.facts["prior_shape"]
    what = f"{screen.length}-mers" if screen.family == "exact" else f"{screen.family} features"
    return [
        f"Empirical prior for {what}: Q0 = {screen.facts['causal_prior']:.3g}, "
        f"rates from Beta({alpha:.3g}, {beta:.3g}).",
        *(
            f"  Q0 = {group['causal_prior']:.3g} for {group['screened']:,} with {group['group']}."
            for group in screen.facts.get("groups", [])
        ),
    ]


def _test(hits: Hits) -> list[str]:
    facts = hits.test.facts
    if "test" not in facts:
        return []
    given = {
        "pcs": f"{facts.get('components')} principal components",
        "lmm": f"kinship, with heritability {facts.get('heritability') or 0:.2f}",
        "linear": "the covariates",
        "mantel-haenszel": f"{facts.get('strata')} strata that hold both classes",
    }[facts["test"]]
    tested = sum(s.facts["adjusted_tested"] for s in hits.screens)
    significant = sum(s.facts["adjusted_significant"] for s in hits.screens)
    return [
        f"Adjusted for {given}: {significant:,} of {tested:,} tested have "
        f"adjusted_fdr ≤ {SIGNIFICANT:g}."
    ]


def _family_wise(screens: list[Screen]) -> float:
    extremes = np.sort(np.min([screen.extremes for screen in screens], axis=0))
    return float(extremes[math.floor(SIGNIFICANT * (len(extremes) + 1)) - 1])


def _why_nothing(hits: Hits) -> list[str]:
    screens, rows, settings = hits.screens, hits.rows, hits.test.score.priors
    if not len(rows["feature"]):
        if settings.min_frequency and any(screen.facts["screened"] for screen in screens):
            return [f"No rows: every feature is below --min-frequency {settings.min_frequency:g}."]
        return ["No rows: all sequences are shorter than k. Lower -k."]
    if "test" in hits.test.facts or rows["p_causal"].max() >= SURE:
        return []
    q0 = max(screen.facts["causal_prior"] for screen in screens if screen.facts["screened"])
    best = hits.test.score.ceiling(q0)
    if best >= SURE:
        return [f"No row reaches p_causal {SURE:g}: the classes show no clear difference."]
    return [
        f"Too few samples to beat the prior: even a perfect feature would have p_causal "
        f"{best:.2g}. Add samples, or screen fewer features with --only or a lower -k."
    ]

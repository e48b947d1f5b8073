"""Fitting one method to all the labelled samples, as a model to keep."""

from typing import Any

import numpy as np

from kmerit._errors import warn
from kmerit.features.naming import Namer
from kmerit.files.results import records
from kmerit.models._methods import fit
from kmerit.models._readers import Kmers, Reader, Words
from kmerit.models._rules import LinearRule, LogOddsRule
from kmerit.models._sources import IndexSource
from kmerit.models.fitting import Fitted
from kmerit.models.model import Model
from kmerit.models.problem import Problem

_MOST_NAMED = 2000


def train_model(problem: Problem, method: str, namer: Namer | None = None) -> tuple[Model, Fitted]:
    phenotype = problem.phenotype
    fitted, outcome = fit(method, problem.task(phenotype.analysed, problem.units, codata=True))
    reader = fitted.features.reader()
    tables = {name: records(table) for name, table in fitted.tables.items()}
    facts = problem.facts()
    facts |= {"method": method, "n_features": len(reader), **fitted.facts, **tables}
    facts["notes"] += [
        *fitted.features.notes(),
        f"Trained {method} with {len(reader):,} feature(s).",
    ]
    if "families" in facts:
        used = set(reader.families if isinstance(reader, Words) else ())
        facts["families"] = [*facts["families"], *sorted(used - set(facts["families"]))]
    if isinstance(reader, Kmers) and reader.sites is not None:
        guarded = len(np.unique(reader.sites.owners))
        facts["notes"].append(f"Missing data can be told from absence for {guarded:,} of them.")
    places = {} if namer is None else _name(namer, reader, problem, facts["notes"])
    if isinstance(fitted.rule, LinearRule) and problem.covariates.columns:
        terms = problem.covariates.terms
        facts["covariates"] = dict(zip(terms, fitted.rule.effects.tolist(), strict=True))
    if "gamma" in facts and facts["gamma"] is None:
        facts["notes"].append("The co-data did not help, so the ordinary forest is kept.")
    _warn_if_empty(fitted)
    model = Model(
        method,
        phenotype.label,
        tuple(outcome.names),
        facts,
        reader,
        fitted.rule,
        outcome,
        problem.decision,
        problem.covariates.columns,
        problem.inputs.reads,
        problem.per_file,
        fitted.features.counts() if fitted.counts is None else fitted.counts,
        tables,
        places,
    )
    return model, fitted


def _name(namer: Namer, reader: Reader, problem: Problem, notes: list[str]) -> dict[str, list[Any]]:
    """Where the features lie and what they change, as columns."""
    spellings, source = reader.columns()["feature"], problem.source
    index = (
        (lambda: source.index) if isinstance(source, IndexSource) and source.of_genomes else None
    )
    places = namer.name(spellings[:_MOST_NAMED], index, problem.phenotype.analysed)
    notes += places.notes
    if rest := [None] * (len(spellings) - _MOST_NAMED):
        notes.append(f"Only the first {_MOST_NAMED:,} features are placed on the reference.")
    return {name: [*cells, *rest] for name, cells in places.columns.items()}


def _warn_if_empty(fitted: Fitted) -> None:
    rule = fitted.rule
    if isinstance(rule, LogOddsRule) and not len(rule.p_causal):
        warn(
            "No feature varies between the training samples, so the model is its prior alone. "
            "Check that they differ and are longer than k, or lower --min-frequency."
        )
    elif isinstance(rule, LogOddsRule) and rule.p_causal.max() <= 0.5:
        warn(
            f"No feature is more likely causal than not (the best has p_causal "
            f"{rule.p_causal.max():.2g}), so predictions stay near the prior. More samples may "
            "help, or --method ridge if many features matter a little."
        )

"""Fits any method to any phenotype and source of features."""

from dataclasses import replace

import numpy as np
import polars as pl

from kmerit._bits import Floats, Indices
from kmerit._errors import InputError
from kmerit.association.censored import expected
from kmerit.models import _additive, _sequential
from kmerit.models._folds import MIN_MEASURED, MIN_TRAINED
from kmerit.models._intervals import calibrate
from kmerit.models._rules import CategoryRule, OneRule, apply
from kmerit.models._selection import in_turn
from kmerit.models._sources import MatrixSource
from kmerit.models.fitting import Fitted, Task
from kmerit.models.outcomes import Amount, OneOfMany, Outcome, TwoClasses
from kmerit.resources.running import progress
from kmerit.samples import Categories, Classes, Quantity, Scale

_BAYES_WORDS = 20_000


def fit(method: str, task: Task) -> tuple[Fitted, Outcome]:
    """The fit, and what its scores mean."""
    phenotype = task.phenotype
    if isinstance(phenotype, Classes):
        return _fit_one(method, task), TwoClasses.of(phenotype)
    if isinstance(phenotype, Categories):
        return _fit_categories(method, task, phenotype)
    return _fit_quantity(method, task, phenotype)


def _fit_one(method: str, task: Task) -> Fitted:
    """To two classes, or to exact values."""
    if method == "bayes":
        settings = task.settings
        pool = task.pool(max(_BAYES_WORDS, settings.select or 0))
        rule, ids = (
            _sequential.fit(pool, task.units, settings)
            if task.logistic
            else _additive.fit(pool, task.y, settings.select or _sequential.MOST_FEATURES)
        )
        return Fitted(rule, task.selection(pool, ids))
    # The other methods import SciPy and scikit-learn, which take longer than many a whole run.
    from kmerit.models import _dna_methods, _matrix_methods

    if isinstance(task.source, MatrixSource):
        return _matrix_methods.fit(method, task, task.source.matrix)
    return _dna_methods.fit(method, task)


def _fit_categories(method: str, task: Task, categories: Categories) -> tuple[Fitted, Outcome]:
    """Each category that has samples enough against all the rest, largest first."""
    sizes = categories.sizes
    known = [c for c in np.argsort(-sizes, kind="stable").tolist() if sizes[c] >= MIN_TRAINED]
    rules: list[OneRule] = []
    tokens, counts = [], []
    tables: dict[str, list[pl.DataFrame]] = {}
    with progress("Fitting categories", len(known)) as report:
        for done, category in enumerate(known, 1):
            fitted = _fit_one(method, replace(task, phenotype=categories.against_rest(category)))
            assert not isinstance(fitted.rule, CategoryRule)
            rules.append(fitted.rule)
            tokens.append(fitted.features.tokens())
            counts.append(fitted.features.counts())
            for name, table in fitted.tables.items():
                named = table.with_columns(category=pl.lit(categories.names[category]))
                tables.setdefault(name, []).append(named)
            if report:
                report(done)
    places = {token: place for place, token in enumerate(in_turn(tokens))}
    rule = CategoryRule(rules, [np.array([places[t] for t in own], np.int64) for own in tokens])
    joined = Fitted(
        rule,
        fitted.features.having(list(places)),
        tables={name: pl.concat(own, how="vertical_relaxed") for name, own in tables.items()},
        counts={name: np.concatenate([own[name] for own in counts]) for name in counts[0]},
    )
    return joined, OneOfMany([categories.names[category] for category in known])


def _fit_quantity(method: str, task: Task, quantity: Quantity) -> tuple[Fitted, Outcome]:
    """A censored value stands as its mean within its range, given what a first fit predicts."""
    scale = Scale.of(quantity.transform, quantity.is_dilution, quantity.measured[task.samples])
    lower, upper = quantity.on(scale).lower[task.samples], quantity.on(scale).upper[task.samples]
    fitted, scores = _regress(method, task, expected(lower, upper))
    if quantity.censored.any():
        given = np.where(np.isnan(scores), _scores(fitted, task, task.samples), scores)
        fitted, scores = _regress(method, task, expected(lower, upper, given[:, np.newaxis]))
    held = ~np.isnan(scores)
    return fitted, Amount(scale, *calibrate(scores[held], lower[held], upper[held]))


def _regress(method: str, task: Task, y: Floats) -> tuple[Fitted, Floats]:
    """The fit to these values of the task's samples, and their `Fitted.held_out` scores."""
    values = np.full(len(task.units), np.nan)
    values[task.samples] = y
    exact = Quantity("", values, np.zeros(len(values), dtype=np.intp), Scale(), 0)
    task = replace(task, phenotype=exact)
    if not (splits := list(task.splits())):
        raise InputError(
            f"A prediction interval needs {MIN_MEASURED} samples that differ in the quantity, and "
            "others to test on. Give more samples."
        )
    fitted = _fit_one(method, task)
    if fitted.held_out is not None:
        return fitted, fitted.held_out
    scores = np.full(len(y), np.nan)
    for trained in splits:
        trial = _fit_one(method, replace(task.rows(trained), tuned=fitted.facts))
        scores[~trained] = _scores(trial, task, task.samples[~trained])
    return fitted, scores


def _scores(fitted: Fitted, task: Task, samples: Indices) -> Floats:
    values, threads = fitted.features.present(samples), task.settings.threads
    return apply(fitted.rule, values, task.covariates[samples], threads)[0][:, 0]

"""Held-out predictions: by cross-validation, or from a trained model on outside samples."""

from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np

from kmerit import _core
from kmerit._bits import Columns, Floats, Indices
from kmerit._errors import InputError
from kmerit._options import Options
from kmerit._options.checks import whole
from kmerit._options.samples import LabelOptions
from kmerit.files.summary import Summary
from kmerit.models._folds import (
    by_first,
    can_train,
    deal,
    join_units,
    read_folds,
    response,
    shortage,
)
from kmerit.models._methods import fit
from kmerit.models._readers import Data
from kmerit.models._rules import apply
from kmerit.models.model import Model
from kmerit.models.outcomes import Amount, OneOfMany, Outcome, TwoClasses, listed
from kmerit.models.problem import Problem, one_label, open_samples
from kmerit.resources.running import counted
from kmerit.samples import Categories, Classes, Cohort, Phenotype, Quantity, label_key

DEFAULT_FOLDS = 5


@dataclass(frozen=True, eq=False)
class _Row:
    """One method's predictions for the analysed samples, beside what is true of them."""

    method: str
    codata: bool
    columns: Columns
    n_features: float


@dataclass(frozen=True, eq=False)
class Trial:
    cohort: Cohort
    phenotype: Phenotype
    folds: list[str | None]
    rows: list[_Row]
    summary: Summary


def cross_validate(problem: Problem, methods: list[str], folds: Any, groups: str | None) -> Trial:
    phenotype, samples = problem.phenotype, np.flatnonzero(problem.phenotype.analysed)
    units = problem.cohort.units
    if groups is not None:
        units = join_units(units, _groups(problem, groups))
    units = by_first(units, problem.order)
    fold_of, labels = _folds(problem, folds, units, groups)
    for fold, name in enumerate(labels):
        if not can_train(response(phenotype)[samples[fold_of != fold]]):
            raise InputError(
                f"Without fold {name}, {shortage(phenotype)} are left to train on. Use more "
                "folds, or folds and groups that spread the phenotype more widely."
            )
    plan = [
        (method, codata)
        for method in methods
        for codata in ((True, False) if problem.has_codata and method != "bayes" else (False,))
    ]
    facts, how = problem.facts(), problem.decision
    pieces: list[list[Columns]] = [[] for _ in plan]
    sizes = np.empty((len(plan), len(labels)))
    for fold, row in counted(np.ndindex(len(labels), len(plan)), "Cross-validating", sizes.size):
        held, train = samples[fold_of == fold], phenotype.analysed.copy()
        train[held] = False
        task = problem.task(train, units, codata=plan[row][1])
        fitted, outcome = fit(plan[row][0], task)
        values, threads = fitted.features.values(held), task.settings.threads
        scores, used = apply(
            fitted.rule, values, task.covariates[held], threads, outcome.shift(how), how.stop_at
        )
        pieces[row].append(_tested(outcome, scores, used, phenotype, held))
        sizes[row, fold] = values.shape[1]
        facts["notes"] += [note for note in fitted.features.notes() if note not in facts["notes"]]
    back = np.argsort(np.argsort(fold_of, kind="stable"))
    joined = [{n: np.concatenate([p[n] for p in own])[back] for n in own[0]} for own in pieces]
    rows = [_Row(*plan[row], joined[row], float(sizes[row].mean())) for row in range(len(plan))]
    kept = "" if groups is None else f", each {groups} in one fold"
    facts["notes"].append(f"Cross-validated in {len(labels):,} folds{kept}.")
    facts |= {"folds": len(labels), "groups": groups}
    return Trial(problem.cohort, phenotype, [labels[fold] for fold in fold_of], rows, facts)


def _tested(
    outcome: Outcome, scores: Floats, used: Indices, phenotype: Phenotype, samples: Indices
) -> Columns:
    """What is true of these samples, and what is predicted."""
    predicted = outcome.columns(scores)
    if isinstance(phenotype, Classes):
        is_a = phenotype.in_a[samples]
        label = np.where(is_a, phenotype.name_a, phenotype.name_b).astype(object)
        return {"label": label, "positive": is_a, **predicted, "features_used": used}
    if isinstance(phenotype, Quantity):
        signs = np.array([None, "above", "below"], dtype=object)[phenotype.open_end[samples]]
        return {"label": phenotype.measured[samples], "censored": signs, **predicted}
    assert isinstance(outcome, OneOfMany) and isinstance(phenotype, Categories)
    known = {label_key(name): place for place, name in enumerate(outcome.names)}
    places = np.array([known.get(label_key(name), -1) for name in phenotype.names])
    chances, codes = outcome.chances(scores), phenotype.codes[samples]
    chances = np.column_stack([chances, np.maximum(1 - chances.sum(axis=1), 0)])
    # A category is spelled as the model spells it.
    names = [
        outcome.names[p] if p >= 0 else n for p, n in zip(places, phenotype.names, strict=True)
    ]
    return {
        "label": np.array(names, dtype=object)[codes],
        **predicted,
        "label_probability": chances[np.arange(len(samples)), places[codes]],
    }


def _groups(problem: Problem, column: str) -> Indices:
    codes = problem.cohort.groups(column).codes
    if len(unknown := np.flatnonzero(problem.phenotype.analysed & (codes < 0))):
        raise InputError(
            f"{len(unknown):,} labelled sample(s), such as {problem.cohort.names[unknown[0]]!r}, "
            f"have no value in column {column!r}. Give each a group, or remove its label."
        )
    return np.where(codes < 0, codes.max() + 1 + np.arange(len(codes)), codes)


def _folds(
    problem: Problem, folds: Any, units: Indices, groups: str | None
) -> tuple[Indices, list[str]]:
    """Each analysed sample's fold, and the folds' names."""
    cohort, samples = problem.cohort, np.flatnonzero(problem.phenotype.analysed)
    if isinstance(folds, str) and folds.strip().lstrip("-").isdecimal():
        folds = int(folds)
    if folds is None or isinstance(folds, Integral | float):
        count = whole("folds", DEFAULT_FOLDS if folds is None else folds, 2)
        y = response(problem.phenotype)[samples]
        fold_of = deal(y, units[samples], count, problem.settings.seed)
        if groups is not None and not fold_of.any():
            raise InputError(f"Every sample has the same {groups}. Choose another --groups.")
        return fold_of, [str(fold + 1) for fold in range(fold_of.max() + 1)]
    if groups is not None:
        raise InputError(
            "A table of folds already says which samples stay together. Drop --groups."
        )
    # A shuffle goes where its source does.
    rows = samples if cohort.source is None else cohort.source[samples]
    return read_folds(folds, [cohort.names[row] for row in rows])


def validate(model: Model, a: Any, b: Any, options: Options) -> Trial:
    fixed = "KMERS FAMILIES SCREEN CODATA REFERENCE FIT COVARIATES transform"
    options.refuse(fixed, "is for training, and --model is trained already")
    model = model._with_options(options)
    opened = open_samples(a, b, options)
    inputs, cohort, outcome = opened.inputs, opened.inputs.cohort, model._outcome
    phenotype = _test_phenotype(model, cohort, options)
    data = Data(
        cohort.sequences, inputs.saved, opened.matrix, model._reads, inputs.resources.n_threads
    )
    verdicts = model._apply(cohort, data, phenotype.analysed)
    scores, samples = verdicts.scores, np.flatnonzero(phenotype.analysed)
    if isinstance(outcome, TwoClasses):
        # The model gives the odds of its own class A, which may be the test's class B.
        assert isinstance(phenotype, Classes)
        (own_a, own_b), outcome = _keys(outcome), TwoClasses.of(phenotype)
        test_a, test_b = _keys(outcome)
        if (test_a & own_b or test_b & own_a) and not (test_a & own_a or test_b & own_b):
            scores = -scores
    columns = _tested(outcome, scores, verdicts.used, phenotype, samples)
    row = _Row(model.method, bool(model._tables), columns, len(model._reader))
    facts = {
        "version": _core.__version__,
        **phenotype.facts(),
        **verdicts.facts(),
        "notes": [phenotype.note(), *cohort.notes, f"Tested the trained {model.method} model."],
    }
    return Trial(cohort, phenotype, [None] * len(samples), [row], facts)


def _keys(outcome: TwoClasses) -> list[set[str]]:
    """The spellings of each class."""
    pairs = zip(outcome.names, (outcome.values_a, outcome.values_b), strict=True)
    return [set(map(label_key, [name, *values])) for name, values in pairs]


def _test_phenotype(model: Model, cohort: Cohort, options: Options) -> Phenotype:
    """The phenotype as the user gives it, and otherwise as the model has it."""
    label, table, outcome = one_label(options), cohort.table, model._outcome
    if options.label_type not in (None, outcome.label_type):
        raise InputError(f"This model is of {outcome}. Leave out --label-type.")
    given = LabelOptions.of(options)
    has_label = table is not None and cohort.split is None and model.label is not None
    if has_label and label is None and table is not None and (model.label or "") in table:
        given = replace(given, label=(label := model.label))
    if isinstance(outcome, Amount):
        given = replace(given, label_type="quantity", transform=outcome.scale.transform)
    elif isinstance(outcome, OneOfMany):
        given = replace(given, label_type="categories")
    elif has_label and label and not options.given.keys() & {"positive", "negative", "threshold"}:
        given = _as_trained(given, outcome, cohort, label)
    [phenotype] = cohort.phenotypes(given)
    if phenotype.facts()["label_type"] != outcome.label_type:
        raise InputError(
            f"This model is of {outcome}, and the label is not. Give a label of the same kind, or "
            "--threshold to make two classes of a quantity."
        )
    if isinstance(phenotype, Quantity) and isinstance(outcome, Amount):
        return phenotype.on(outcome.scale)
    return phenotype


def _as_trained(given: LabelOptions, own: TwoClasses, cohort: Cohort, label: str) -> LabelOptions:
    """With the model's threshold, or those of its classes' values that the column has."""
    if own.threshold is not None:
        return replace(given, threshold=own.threshold)
    found = cohort.groups(label).names
    a, b = (tuple(n for n in found if label_key(n) in keys) or None for keys in _keys(own))
    return replace(given, positive=a, negative=None if own.names[1].startswith("not ") else b)


def held_out(trial: Trial) -> dict[str, Any]:
    rows, samples = trial.rows, np.flatnonzero(trial.phenotype.analysed)
    return {
        "method": [row.method for row in rows for _ in samples],
        "codata": np.repeat([row.codata for row in rows], len(samples)),
        "sample": [trial.cohort.names[sample] for sample in samples] * len(rows),
        "fold": trial.folds * len(rows),
        **listed({n: np.concatenate([row.columns[n] for row in rows]) for n in rows[0].columns}),
    }

"""Held-out predictions: by cross-validation, or from a trained model on outside samples."""

from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np

from kmerit import _core
from kmerit._bits import Floats, Indices
from kmerit._errors import InputError
from kmerit._options import Options
from kmerit._options.checks import whole
from kmerit.files.summary import Summary
from kmerit.models._folds import MIN_TRAINED, can_train, deal, read_folds
from kmerit.models._methods import fit
from kmerit.models._readers import Data
from kmerit.models._rules import apply
from kmerit.models.model import Model, verdicts
from kmerit.models.problem import Problem, class_facts, class_note, one_label, open_samples
from kmerit.resources.running import progress
from kmerit.samples import Classes, Cohort

DEFAULT_FOLDS = 5


@dataclass(frozen=True, eq=False)
class _Row:
    """One method's predictions for the labelled samples."""

    method: str
    codata: bool
    log_odds: Floats
    used: Indices
    n_features: float


@dataclass(frozen=True, eq=False)
class Trial:
    cohort: Cohort
    classes: Classes
    folds: list[str | None]
    rows: list[_Row]
    summary: Summary


def cross_validate(problem: Problem, methods: list[str], folds: Any, groups: str | None) -> Trial:
    samples, classes = np.flatnonzero(problem.labelled), problem.classes
    units = problem.units if groups is None else _groups(problem, groups)
    fold_of, labels = _folds(problem, folds, units, groups)
    for fold, name in enumerate(labels):
        if not can_train(classes.in_a[samples[fold_of != fold]]):
            raise InputError(
                f"Without fold {name}, fewer than {MIN_TRAINED} samples of a class are left to "
                "train on. Use more folds, or folds and groups that spread each class more widely."
            )
    plan = [
        (method, codata)
        for method in methods
        for codata in ((True, False) if problem.has_codata and method != "bayes" else (False,))
    ]
    facts = problem.facts()
    log_odds = np.empty((len(plan), len(samples)))
    used = np.empty(log_odds.shape, dtype=np.intp)
    sizes = np.empty((len(plan), len(labels)))
    with progress("Cross-validating", sizes.size) as report:
        for done, (fold, row) in enumerate(np.ndindex(len(labels), len(plan)), 1):
            held, train = fold_of == fold, problem.labelled.copy()
            train[samples[held]] = False
            task = problem.task(train, units, codata=plan[row][1])
            fitted = fit(plan[row][0], task)
            values, covariates = fitted.values(samples[held]), task.covariates[samples[held]]
            frequency, threads = float(task.is_a.mean()), task.settings.threads
            log_odds[row, held], used[row, held] = apply(
                fitted.rule, values, covariates, frequency, problem.decision, threads
            )
            sizes[row, fold] = values.shape[1]
            if report:
                report(done)
    rows = [
        _Row(*plan[row], log_odds[row], used[row], float(sizes[row].mean()))
        for row in range(len(plan))
    ]
    kept = "" if groups is None else f", each {groups} in one fold"
    facts["notes"].append(f"Cross-validated in {len(labels):,} folds{kept}.")
    facts |= {"folds": len(labels), "groups": groups}
    return Trial(problem.cohort, classes, [labels[fold] for fold in fold_of], rows, facts)


def _groups(problem: Problem, column: str) -> Indices:
    cells = problem.cohort.column(column)
    if unknown := [row for row in np.flatnonzero(problem.labelled) if cells[row] is None]:
        raise InputError(
            f"{len(unknown):,} labelled sample(s), such as {problem.cohort.names[unknown[0]]!r}, "
            f"have no value in column {column!r}. Give each a group, or remove its label."
        )
    return np.unique([(cell or "").casefold() for cell in cells], return_inverse=True)[1]


def _folds(
    problem: Problem, folds: Any, units: Indices, groups: str | None
) -> tuple[Indices, list[str]]:
    """Each labelled sample's fold, and the folds' names."""
    samples = np.flatnonzero(problem.labelled)
    if isinstance(folds, str) and folds.strip().lstrip("-").isdecimal():
        folds = int(folds)
    if folds is None or isinstance(folds, Integral | float):
        count = whole("folds", DEFAULT_FOLDS if folds is None else folds, 2)
        fold_of = deal(problem.classes.in_a[samples], units[samples], count, problem.settings.seed)
        if groups is not None and not fold_of.any():
            raise InputError(f"Every sample has the same {groups}. Choose another --groups.")
        return fold_of, [str(fold + 1) for fold in range(fold_of.max() + 1)]
    if groups is not None:
        raise InputError(
            "A table of folds already says which samples stay together. Drop --groups."
        )
    # A shuffle goes where its source does.
    return read_folds(folds, [problem.cohort.names[row] for row in units[samples]])


def validate(model: Model, a: Any, b: Any, options: Options) -> Trial:
    fixed = "KMERS FAMILIES SCREEN CODATA REFERENCE FIT COVARIATES"
    options.refuse(fixed, "is for training, and --model is trained already")
    model = model._with_options(options)
    opened = open_samples(a, b, options)
    inputs, cohort = opened.inputs, opened.inputs.cohort
    classes = _test_classes(model, cohort, options)
    data = Data(
        cohort.sequences, inputs.saved, opened.matrix, model._reads, inputs.resources.n_threads
    )
    outcome = model._apply(cohort, data, classes.in_a | classes.in_b)
    # The model gives the odds of its own class A, which may be the test's class B.
    own_a, own_b = (name.casefold() for name in model.classes)
    flipped = classes.name_a.casefold() == own_b or classes.name_b.casefold() == own_a
    log_odds = -outcome.log_odds if flipped else outcome.log_odds
    row = _Row(model.method, bool(model._tables), log_odds, outcome.used, len(model._reader))
    facts = {
        "version": _core.__version__,
        **class_facts(classes),
        "unfamiliar": int(np.count_nonzero(~outcome.familiar)),
        "notes": [class_note(classes), f"Tested the trained {model.method} model."],
    }
    return Trial(cohort, classes, [None] * len(log_odds), [row], facts)


def _test_classes(model: Model, cohort: Cohort, options: Options) -> Classes:
    """Classes as the user gives them, and otherwise as the model has them."""
    label, table = one_label(options), cohort.table
    if table is None or cohort.split is not None or model.label is None:
        return cohort.classes(label, options.positive, options.negative)
    label = label or (model.label if model.label in table else None)
    if options.positive is None and options.negative is None and label is not None:
        found = {cell.casefold() for cell in cohort.column(label) if cell}
        sides = [name if name.casefold() in found else None for name in model.classes]
        options = replace(options, positive=sides[0], negative=sides[1])
    return cohort.classes(label, options.positive, options.negative)


def held_out(trial: Trial) -> dict[str, Any]:
    classes, rows = trial.classes, trial.rows
    samples = np.flatnonzero(classes.in_a | classes.in_b)
    is_a, sides = classes.in_a[samples], (classes.name_a, classes.name_b)
    return {
        "method": [row.method for row in rows for _ in samples],
        "codata": np.repeat([row.codata for row in rows], len(samples)),
        "sample": [trial.cohort.names[sample] for sample in samples] * len(rows),
        "fold": trial.folds * len(rows),
        "label": [sides[not positive] for positive in is_a] * len(rows),
        "positive": np.tile(is_a, len(rows)),
        **verdicts(np.concatenate([row.log_odds for row in rows]), sides),
        "features_used": np.concatenate([row.used for row in rows]),
    }

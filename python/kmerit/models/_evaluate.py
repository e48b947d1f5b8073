"""`kmerit.evaluate`."""

from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np
import polars as pl

from kmerit import _core
from kmerit._checks import Names, names, whole
from kmerit._errors import InputError
from kmerit._files import PathLike
from kmerit._running import progress
from kmerit._summary import Summary, SummaryTarget, deliver
from kmerit.models._file import load
from kmerit.models._folds import MIN_TRAINED, can_train, deal, read_folds
from kmerit.models._methods import fit
from kmerit.models._metrics import measure
from kmerit.models._model import Model, verdicts
from kmerit.models._numbers import Floats, Indices
from kmerit.models._options import CODATA, FEATURES, SCREEN, Options, takes_options
from kmerit.models._problem import Problem, class_facts, class_note, one_label, open_samples
from kmerit.models._readers import Data
from kmerit.models._results import TableTarget, check_targets, deliver_table, frame
from kmerit.models._rules import apply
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
class _Trial:
    cohort: Cohort
    classes: Classes
    folds: list[str | None]
    rows: list[_Row]
    summary: Summary


@takes_options
def evaluate(
    a: Any = None,
    b: Any = None,
    *,
    method: Names = None,
    model: Model | PathLike | None = None,
    folds: Any = None,
    groups: str | None = None,
    predictions: TableTarget = None,
    summary: SummaryTarget = None,
    report: PathLike | None = None,
    **options: Any,
) -> pl.DataFrame:
    """Measure how well methods predict held-out samples, or a trained model outside samples.

    Screening, tuning and learning from co-data all happen inside each training fold.

    Parameters
    ----------
    a, b, **options
        As in `kmerit.train`. An option applies to the methods that take it.
    method : str or list of str, default="bayes"
        Each gives a row, or with co-data a row with it and a row without.
    model : Model or path, optional
        Test this model on the samples, in place of cross-validation.
    folds : int, path or DataFrame, default=5
        A number of stratified folds, or a table of ``sample`` and ``fold``.
    groups : str, optional
        A column of the sample table, such as the lineage. Each group stays in one fold.
    predictions : path or dict, optional
        A table to write, or a dict of columns to fill, with each held-out prediction: ``method``,
        ``codata``, ``sample``, ``fold``, ``label``, ``positive``, ``log_odds``, ``probability``,
        ``prediction`` and ``features_used``.
    summary : path or dict, optional
        A JSON file to write, or a dict to fill.
    report : path, optional
        An HTML page of plots to write. It needs the extra ``report``.

    Returns
    -------
    polars.DataFrame
        ``method``, ``codata``, then over all predictions together: ``auroc`` with its 95%
        interval ``auroc_low`` to ``auroc_high``, ``auprc``, ``log_loss``, ``brier``,
        ``sensitivity``, ``specificity``, ``ppv`` and ``npv``. ``n_features`` is the mean size of
        the folds' models.

    Raises
    ------
    InputError
        If an input or an option cannot be used.
    """
    if report is not None:
        from kmerit.report._model_pages import EvaluationPage

        page = EvaluationPage(report, evaluate, locals() | options)
    check_targets(predictions, summary)
    if model is None:
        methods = names(method) or ["bayes"]
        trial = _cross_validate(Problem(a, b, methods, Options(**options)), methods, folds, groups)
    elif names(method) or folds is not None or groups is not None:
        raise InputError("--model is tested as it is. Leave out --method, --folds and --groups.")
    else:
        trial = _test(model if isinstance(model, Model) else load(model), a, b, Options(**options))
    is_a = trial.classes.in_a[trial.classes.in_a | trial.classes.in_b]
    results = [
        {"method": row.method, "codata": row.codata}
        | measure(row.log_odds, is_a)
        | {"n_features": row.n_features}
        for row in trial.rows
    ]
    if predictions is not None:
        deliver_table(_predictions(trial), predictions)
    deliver({**trial.summary, "results": results}, summary)
    schema = dict.fromkeys(results[0], pl.Float64) | {"method": pl.String, "codata": pl.Boolean}
    table = pl.DataFrame(results, schema=schema)
    if report is not None:
        page.write(table, frame(_predictions(trial)), trial.summary)
    return table


def _cross_validate(problem: Problem, methods: list[str], folds: Any, groups: str | None) -> _Trial:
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
    return _Trial(problem.cohort, classes, [labels[fold] for fold in fold_of], rows, facts)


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


def _test(model: Model, a: Any, b: Any, options: Options) -> _Trial:
    fixed = f"{FEATURES} {SCREEN} {CODATA} plain_sum select covariate eb_method"
    options.refuse(fixed, "is for training, and --model is trained already")
    model = model._with_options(
        options.prevalence, options.stop_at, options.min_quality, options.min_depth
    )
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
    return _Trial(cohort, classes, [None] * len(log_odds), [row], facts)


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


def _predictions(trial: _Trial) -> dict[str, Any]:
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

"""`kmerit.evaluate`."""

from typing import Any

import polars as pl

from kmerit._checks import Names, names
from kmerit._errors import InputError
from kmerit.files.results import TableTarget, check_targets, deliver_table, frame
from kmerit.files.summary import SummaryTarget, deliver
from kmerit.files.writing import PathLike
from kmerit.models._options import Options, takes_options
from kmerit.models.metrics import measure
from kmerit.models.model import Model, load
from kmerit.models.problem import Problem
from kmerit.models.trials import cross_validate, held_out, validate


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
        from kmerit.report.model_pages import EvaluationPage

        page = EvaluationPage(report, evaluate, locals() | options)
    check_targets(predictions, summary)
    if model is None:
        methods = names(method) or ["bayes"]
        trial = cross_validate(Problem(a, b, methods, Options(**options)), methods, folds, groups)
    elif names(method) or folds is not None or groups is not None:
        raise InputError("--model is tested as it is. Leave out --method, --folds and --groups.")
    else:
        trial = validate(
            model if isinstance(model, Model) else load(model), a, b, Options(**options)
        )
    is_a = trial.classes.in_a[trial.classes.in_a | trial.classes.in_b]
    results = [
        {"method": row.method, "codata": row.codata}
        | measure(row.log_odds, is_a)
        | {"n_features": row.n_features}
        for row in trial.rows
    ]
    if predictions is not None:
        deliver_table(held_out(trial), predictions)
    deliver({**trial.summary, "results": results}, summary)
    schema = dict.fromkeys(results[0], pl.Float64) | {"method": pl.String, "codata": pl.Boolean}
    table = pl.DataFrame(results, schema=schema)
    if report is not None:
        page.write(table, frame(held_out(trial)), trial.summary)
    return table

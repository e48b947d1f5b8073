"""`kmerit.evaluate`."""

from typing import Any

import polars as pl

from kmerit._errors import InputError
from kmerit._options import Options
from kmerit._options.checks import names
from kmerit._options.commands import EVALUATE
from kmerit.files.results import check_targets, deliver_table, frame
from kmerit.files.summary import deliver
from kmerit.models.metrics import results as measures
from kmerit.models.model import Model, load
from kmerit.models.problem import Problem
from kmerit.models.trials import cross_validate, held_out, validate


@EVALUATE
def evaluate(a: Any = None, b: Any = None, *, options: Options) -> pl.DataFrame:
    """Measure how well methods predict held-out samples, or a trained model outside samples.

    Screening, tuning and learning from co-data all happen inside each training fold.

    Each method gives a row, or with co-data a row with it and a row without. An option applies to
    the methods that take it. `predictions` has ``method``, ``codata``, ``sample``, ``fold``,
    ``label``, and the columns of `Model.predict` that tell the prediction.

    Parameters
    ----------
    a, b : optional
        The samples, as in `kmerit.scan`.

    Returns
    -------
    polars.DataFrame
        ``method``, ``codata``, then measures over all predictions together. For two classes:
        ``auroc`` with its 95% interval ``auroc_low`` to ``auroc_high``, ``auprc``, ``log_loss``,
        ``brier``, ``sensitivity``, ``specificity``, ``ppv`` and ``npv``. For a quantity:
        ``pearson``, ``spearman``, ``rmse``, ``coverage`` and, on a dilution series,
        ``within_one``. For categories: ``accuracy``, ``balanced_accuracy`` and ``log_loss``.
        ``n_features`` is the mean size of the folds' models.

    Raises
    ------
    InputError
        If an input or an option cannot be used.
    """
    if options.report is not None:
        from kmerit.report.model_pages import EvaluationPage

        page = EvaluationPage(EVALUATE, a, b, options)
    check_targets(options.predictions, options.summary)
    if (model := options.model) is None:
        methods = names(options.method) or ["bayes"]
        problem = Problem(a, b, methods, options)
        if not problem.has_codata or methods == ["bayes"]:
            options.refuse("REFERENCE", "has no effect here without co-data")
        trial = cross_validate(problem, methods, options.folds, options.groups)
    elif options.method or options.folds is not None or options.groups is not None:
        raise InputError("--model is tested as it is. Leave out --method, --folds and --groups.")
    else:
        trial = validate(model if isinstance(model, Model) else load(model), a, b, options)
    results = [
        {"method": row.method, "codata": row.codata}
        | measures(trial.phenotype, row.columns)
        | {"n_features": row.n_features}
        for row in trial.rows
    ]
    if options.predictions is not None:
        deliver_table(held_out(trial), options.predictions)
    deliver({**trial.summary, "results": results}, options.summary)
    schema = dict.fromkeys(results[0], pl.Float64) | {"method": pl.String, "codata": pl.Boolean}
    table = pl.DataFrame(results, schema=schema)
    if options.report is not None:
        page.write(table, frame(held_out(trial)), trial.summary)
    return table

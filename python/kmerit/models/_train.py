"""`kmerit.train`."""

from typing import Any

from kmerit._caveats import warn
from kmerit._files import PathLike
from kmerit._output import check_output
from kmerit._summary import SummaryTarget, deliver
from kmerit.models._fitting import Fitted
from kmerit.models._methods import fit
from kmerit.models._model import Model
from kmerit.models._options import Options, takes_options
from kmerit.models._problem import Problem
from kmerit.models._results import check_targets, records
from kmerit.models._rules import LinearRule, LogOddsRule


@takes_options
def train(
    a: Any = None,
    b: Any = None,
    *,
    method: str = "bayes",
    output: PathLike | None = None,
    summary: SummaryTarget = None,
    report: PathLike | None = None,
    **options: Any,
) -> Model:
    """Fit a classifier to two classes of samples.

    Parameters
    ----------
    a, b, samples, label, positive, negative
        The samples and their classes, as in `kmerit.scan`.
    matrix : path or DataFrame, optional
        Numeric features in place of sequences: a column ``sample``, then one per feature.
    method : {"bayes", "ridge", "enet", "forest"}, default="bayes"
        The sequential log-odds classifier, group ridge, the group elastic net, or the co-data
        forest.
    output : path, optional
        Where to save the model.
    features : str or list of str, optional
        The families, as in `kmerit.scan`. The default is ``exact``. Short sequences also get
        ``gapped``, and ``anchored`` if they have one length, unless `k` is given.
    k, stranded, min_frequency, budget, min_quality, min_depth, class_prior, sought, causal_prior
        As in `kmerit.scan`, like the families' extents, `max_length` to `anchored_ranges`.
    plain_sum : bool, default=False
        For ``bayes``: add the log odds of the top features as if they were independent.
    select : int, optional
        For ``ridge`` and ``enet``, exactly this many features. For ``bayes``, at most this many:
        by default 30, or 100 with `plain_sum`.
    prevalence : float, optional
        The share of class A among future samples. By default, that of the training set.
    stop_at : pair of float, optional
        For ``bayes``: a prediction stops once its probability leaves this range.
    covariate : str or list of str, optional
        For ``ridge`` and ``enet``: columns of `samples` to include unpenalised.
    codata : path or DataFrame, optional
        Facts about features, with a column ``feature``.
    codata_column : str or list of str, optional
        The co-data to use, each as ``NAME[:groups|increasing|decreasing]``.
    eb_method : {"moments", "laplace", "gibbs", "variational"}, optional
        How ``ridge`` learns from co-data. The default is ``moments``.
    reference, gff, genes : path, optional
        A genome, its annotation and a list of gene names, as co-data for DNA features.
    summary : path or dict, optional
        A JSON file to write, or a dict to fill.
    report : path, optional
        An HTML page of plots to write. It needs the extra ``report``.
    threads, memory, temp_dir, scheduler, client, seed
        As in `kmerit.scan`.

    Returns
    -------
    kmerit.models.Model

    Raises
    ------
    InputError
        If an input or an option cannot be used.
    """
    if report is not None:
        from kmerit.report._model_pages import TrainingPage

        page = TrainingPage(report, train, locals() | options)
    check_output(output, table=False)
    check_targets(None, summary)
    problem = Problem(a, b, [method], Options(**options))
    classes = problem.classes
    fitted = fit(method, problem.task(problem.labelled, problem.units, codata=True))
    reader = fitted.reader()
    tables = {name: records(table) for name, table in fitted.tables.items()}
    facts = problem.facts()
    facts |= {"method": method, "n_features": len(reader), **fitted.facts, **tables}
    facts["notes"].append(f"Trained {method} with {len(reader):,} feature(s).")
    if isinstance(fitted.rule, LinearRule) and problem.covariates:
        terms = [term for covariate in problem.covariates for term in covariate.terms]
        facts["covariates"] = dict(zip(terms, fitted.rule.effects.tolist(), strict=True))
    if "gamma" in facts and facts["gamma"] is None:
        facts["notes"].append("The co-data did not help, so the ordinary forest is kept.")
    _warn_if_empty(fitted)
    model = Model(
        method,
        classes.label,
        (classes.name_a, classes.name_b),
        facts,
        reader,
        fitted.rule,
        classes.total_a / (classes.total_a + classes.total_b),
        problem.decision,
        problem.covariates,
        problem.inputs.reads,
        problem.per_file,
        fitted.counts,
        tables,
    )
    if output is not None:
        model.save(output)
    if report is not None:
        page.write(model, fitted, problem)
    deliver(facts, summary)
    return model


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

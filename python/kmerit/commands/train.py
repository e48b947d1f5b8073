"""`kmerit.train`."""

from typing import Any

from kmerit.files.output import check_output
from kmerit.files.results import check_targets
from kmerit.files.summary import SummaryTarget, deliver
from kmerit.files.writing import PathLike
from kmerit.models._options import Options, takes_options
from kmerit.models.model import Model
from kmerit.models.problem import Problem
from kmerit.models.training import train_model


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
        from kmerit.report.model_pages import TrainingPage

        page = TrainingPage(report, train, locals() | options)
    check_output(output, table=False)
    check_targets(None, summary)
    problem = Problem(a, b, [method], Options(**options))
    model, fitted = train_model(problem, method)
    if output is not None:
        model.save(output)
    if report is not None:
        page.write(model, fitted, problem)
    deliver(model.summary, summary)
    return model

"""`kmerit.train`."""

from typing import Any

from kmerit._errors import InputError
from kmerit._options import Options
from kmerit._options.checks import names
from kmerit._options.commands import TRAIN
from kmerit.features.naming import Namer
from kmerit.files.output import check_files
from kmerit.files.summary import deliver
from kmerit.files.writing import PathLike
from kmerit.models.model import Model
from kmerit.models.problem import Problem
from kmerit.models.training import train_model


@TRAIN
def train(
    a: Any = None, b: Any = None, *, output: PathLike | None = None, options: Options
) -> Model:
    """Fit a model of two classes, of several categories or of a quantity.

    The default family of features is ``exact``. Short sequences also get ``gapped``, and
    with `stranded` also ``anchored`` if they have one length, unless `k` is given. With a
    `reference`, the model's ``features`` have their genes and changes.

    Parameters
    ----------
    a, b : optional
        The samples, as in `kmerit.scan`.
    output : path, optional
        Where to save the model.

    Returns
    -------
    kmerit.models.Model

    Raises
    ------
    InputError
        If an input or an option cannot be used.
    """
    if options.report is not None:
        from kmerit.report.model_pages import TrainingPage

        page = TrainingPage(TRAIN, a, b, options)
    check_files(output, options.summary)
    method, *others = names(options.method) or ["bayes"]
    if others:
        raise InputError("A model has one --method. Run the command once for each.")
    problem = Problem(a, b, [method], options)
    model, fitted = train_model(problem, method, Namer.of(options))
    if output is not None:
        model.save(output)
    if options.report is not None:
        page.write(model, fitted, problem)
    deliver(model.summary, options.summary)
    return model

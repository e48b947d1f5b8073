"""Tuning a linear model whose features were screened with the labels that it is fitted to.

Screened features look better on their own samples than they are. So whatever is tuned, or learned
from co-data, is judged on samples that the screen did not see.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl
from sklearn.tree import DecisionTreeRegressor

from kmerit._bits import Mask
from kmerit._errors import InputError
from kmerit.codata._linear_model import Layout, one_thread
from kmerit.codata._newton import FREE_PENALTY, ImplicitBasis, minimise
from kmerit.codata._sources import Scores, read_sources
from kmerit.codata._sparsity import elastic_net, null_fit
from kmerit.codata._study import Study
from kmerit.models._bit_design import BitDesign
from kmerit.models._estimators import linear_estimator
from kmerit.models._fitting import Task
from kmerit.models._folds import can_train, deal
from kmerit.models._numbers import Floats

COUNTS = {"ridge": (20_000, 4000, 800, 160, 32), "enet": (2000,)}
"""The numbers of screened features that are tried."""
# The elastic net's are for the mean loss, and are multiplied by n to the power -1/2.
_PENALTIES = {"ridge": 3.0 ** np.arange(8, -4, -1), "enet": 0.7 ** np.arange(20)}
_FOLDS = 5
_ENOUGH_HELD_OUT = 1000
_MOST_CODATA_SAMPLES = 1500


def tune(method: str, task: Task) -> tuple[int, float]:
    """The number of features to keep and the penalty that predict held-out samples best."""
    counts = sorted({max(count, task.settings.select or 0) for count in COUNTS[method]})[::-1]
    splits = list(_splits(task))
    studies = [_study(task, counts[0], trained) for trained in splits]
    best = (np.inf, 0, 0.0)
    with one_thread():
        for count in counts:
            paths = [
                _path(method, study.features(np.arange(min(count, study.design.shape[1]))), trained)
                for study, trained in zip(studies, splits, strict=True)
            ]
            losses: list[float] = []
            for fold_losses in zip(*paths, strict=True):
                losses.append(sum(fold_losses))
                if len(losses) - np.argmin(losses) > (1 if method == "ridge" else 2):
                    break
            if min(losses) > 1.05 * best[0]:
                break
            best = min(best, (min(losses), count, _PENALTIES[method][np.argmin(losses)]))
    return best[1], float(best[2] / (1 if method == "ridge" else np.sqrt(len(task.samples))))


def multipliers(
    method: str, task: Task, count: int, codata: pl.DataFrame
) -> tuple[Floats, pl.DataFrame]:
    """The multiplier of each row of `codata`, and the table of groups.

    Some samples screen `count` features afresh, and the others learn their multipliers. Those
    depend on a feature's co-data alone, so they carry over to the features of any other screen.
    """
    parts = max(2, -(-len(task.samples) // _MOST_CODATA_SAMPLES))
    screens = next(_splits(task, parts))
    pool = task.pool(count, screens)
    ids = pool.best(count)
    learning = np.zeros_like(task.in_a)
    learning[task.samples[~screens]] = True
    learner = replace(task, in_a=task.in_a & learning, in_b=task.in_b & learning)
    design = BitDesign(pool.rows(ids), learner.samples, pool.threads)
    design.covariates = task.covariates[learner.samples]
    own = pool.codata(ids, task.codata)
    estimator = linear_estimator(method, learner, own, select=None).fit(design, learner.is_a)

    learned = np.log(estimator.feature_multipliers_[: len(ids)])
    both = pl.concat([own, codata], how="vertical_relaxed")
    columns = [
        source.values[:, None] if isinstance(source, Scores) else source.members.toarray()
        for source in read_sources(both, task.codata_columns, None, len(both))
    ]
    known, wanted = np.split(np.hstack(columns), [len(own)])
    # A multiplier is a step function of the co-data, which a full tree reproduces.
    varies = ~np.isnan(learned)
    tree = DecisionTreeRegressor(random_state=0).fit(known[varies], learned[varies])
    carried = np.exp(tree.predict(wanted))
    return carried * np.mean(1 / carried), estimator.multipliers_


def _splits(task: Task, count: int = _FOLDS) -> Iterator[Mask]:
    """Which of the task's samples train, for as many folds as it takes to hold out enough."""
    is_a, held_out = task.is_a, 0
    for units in (task.units[task.samples], task.samples):
        folds = deal(is_a, units, count, task.settings.seed)
        for fold in range(folds.max() + 1):
            if held_out < _ENOUGH_HELD_OUT and can_train(is_a[folds != fold]):
                held_out += int(np.count_nonzero(folds == fold))
                yield folds != fold
        if held_out:
            return
    raise InputError(
        "There are too few samples to tune a model on screened features. Give more of each class, "
        "or use --method bayes."
    )


def _study(task: Task, count: int, trained: Mask) -> Study:
    """All of the task's samples, with the best features of those `trained` on."""
    pool = task.pool(count, trained)
    ids = pool.best(count)
    design = BitDesign(pool.rows(ids), task.samples, pool.threads)
    covariates = task.covariates[task.samples]
    free = Layout(design, ids, covariates, np.arange(covariates.shape[1])).unpenalised
    return Study(design, free, task.is_a.astype(np.float64), logistic=True)


def _path(method: str, study: Study, trained: Mask) -> Iterator[float]:
    """The held-out loss at each penalty in turn. Each fit starts from the last."""
    n, p = int(trained.sum()), study.design.shape[1]
    if method == "ridge":
        basis = ImplicitBasis(study.unpenalised, study.design, np.ones(p))
        theta, weights = np.zeros((basis.width, 1)), trained[:, None].astype(np.float64)
        for penalty in _PENALTIES[method]:
            penalties = np.where(np.arange(basis.width) < basis.width - p, FREE_PENALTY, penalty)
            theta, eta = minimise(study, basis, penalties, weights, theta, 1e-2)
            yield float(study.loss(eta)[~trained].sum())
        return
    part = study.rows(np.flatnonzero(trained))
    fit = null_fit(part)[0]
    for penalty in _PENALTIES[method]:
        half = np.full(p, penalty * np.sqrt(n) / 2)
        fit = elastic_net(part, half, half, fit, 1e-2)
        eta = (study.unpenalised @ fit.alpha)[:, None] + study.design.matmul(fit.beta[:, None])
        yield float(study.loss(eta)[~trained].sum())

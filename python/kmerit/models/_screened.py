"""Tuning a linear model whose features were screened with the labels that it is fitted to.

Screened features look better on their own samples than they are. So whatever is tuned, or learned
from co-data, is judged on samples that the screen did not see.

scikit-learn takes seconds to load, so only the steps that need it import it.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from kmerit._bits import Bits, Floats, Indices, Mask
from kmerit._errors import InputError
from kmerit.codata.solvers import (
    FREE_PENALTY,
    ImplicitBasis,
    Layout,
    Scores,
    Study,
    minimise,
    one_thread,
    read_sources,
)
from kmerit.models._bit_design import BitDesign
from kmerit.models._estimators import linear_estimator
from kmerit.models._folds import can_train, deal
from kmerit.models.fitting import Task
from kmerit.screening.pool import Pool

COUNTS = {"ridge": (20_000, 4000, 800, 160, 32), "enet": (2000,)}
"""The numbers of screened features that are tried."""
# The elastic net's are for the mean loss, and are multiplied by n to the power -1/2.
_PENALTIES = {"ridge": 3.0 ** np.arange(8, -4, -1), "enet": 0.7 ** np.arange(20)}
_FOLDS = 5
_ENOUGH_HELD_OUT = 750
_MOST_CODATA_SAMPLES = 1500


def tune(method: str, task: Task) -> tuple[int, float]:
    """The number of features to keep and the penalty that predict held-out samples best."""
    counts = sorted({max(count, task.settings.select or 0) for count in COUNTS[method]})[::-1]
    screens = [(_screen(task, counts[0], trained), trained) for trained in _splits(task)]
    chosen = (np.inf, 0, 0.0)
    with one_thread():
        for count in counts:
            paths = [
                _path(method, _study(task, rows[:count])[0], trained) for rows, trained in screens
            ]
            losses: list[float] = []
            for fold_losses in zip(*paths, strict=True):
                losses.append(sum(fold_losses))
                if len(losses) - np.argmin(losses) > (1 if method == "ridge" else 2):
                    break
            if min(losses) > 1.05 * chosen[0]:
                break
            chosen = min(chosen, (min(losses), count, _PENALTIES[method][np.argmin(losses)]))
    return chosen[1], float(chosen[2] / (1 if method == "ridge" else np.sqrt(len(task.samples))))


def ridge(task: Task, rows: Bits, scales: Floats | None, penalty: float) -> tuple[Floats, float]:
    """The coefficients of `rows`, then of the covariates; and the intercept.

    Words are sparse, so iterating is quicker than the estimator's Gram matrix at any size.
    """
    study, layout = _study(task, rows, scales)
    with one_thread():
        theta, _ = _solve_ridge(study, np.ones_like(task.is_a), penalty, None, 1e-6)
        alpha, beta = np.split(theta[:, 0], [study.unpenalised.shape[1]])
        coefficients, intercept = layout.restore(alpha, beta, len(rows) + task.covariates.shape[1])
    return coefficients, float(intercept)


def multipliers(
    method: str, task: Task, count: int, codata: pl.DataFrame
) -> tuple[Floats, pl.DataFrame]:
    """The multiplier of each row of `codata`, and the table of groups.

    Some samples screen `count` features afresh, and the others learn their multipliers. Those
    depend on a feature's co-data alone, so they carry over to the features of any other screen.
    """
    from sklearn.tree import DecisionTreeRegressor

    parts = max(2, -(-len(task.samples) // _MOST_CODATA_SAMPLES))
    screens = next(_splits(task, parts))
    pool = task.pool(count, screens)
    ids = best(pool, count)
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


def best(pool: Pool, count: int | None) -> Indices:
    """As `Pool.best`, but it refuses to come back empty."""
    if not len(pool.varying):
        raise InputError(
            "No feature varies between the training samples. Check that they differ and are "
            "longer than k, or lower --min-frequency."
        )
    return pool.best(count)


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


def _screen(task: Task, count: int, trained: Mask) -> Bits:
    pool = task.pool(count, trained)
    return pool.rows(best(pool, count))


def _study(task: Task, rows: Bits, scales: Floats | None = None) -> tuple[Study, Layout]:
    """All of the task's samples, with these features."""
    design = BitDesign(rows, task.samples, task.settings.threads, scales)
    covariates = task.covariates[task.samples]
    places = len(rows) + np.arange(covariates.shape[1])
    layout = Layout(design, np.arange(len(rows)), covariates, places)
    return Study(design, layout.unpenalised, task.is_a.astype(np.float64), logistic=True), layout


def _solve_ridge(
    study: Study, trained: Mask, penalty: float, start: Floats | None, tolerance: float
) -> tuple[Floats, Floats]:
    free, p = study.unpenalised.shape[1], study.design.shape[1]
    basis = ImplicitBasis(study.unpenalised, study.design, np.ones(p))
    penalties = np.repeat([FREE_PENALTY, penalty], [free, p])
    start = np.zeros((free + p, 1)) if start is None else start
    return minimise(study, basis, penalties, trained[:, None].astype(np.float64), start, tolerance)


def _path(method: str, study: Study, trained: Mask) -> Iterator[float]:
    """The held-out loss at each penalty in turn. Each fit starts from the last."""
    n, p = int(trained.sum()), study.design.shape[1]
    if method == "ridge":
        theta = None
        for penalty in _PENALTIES[method]:
            theta, eta = _solve_ridge(study, trained, penalty, theta, 3e-2)
            yield float(study.loss(eta)[~trained].sum())
        return
    from kmerit.codata.solvers import elastic_net, null_fit

    part = study.rows(np.flatnonzero(trained))
    fit = null_fit(part)[0]
    for penalty in _PENALTIES[method]:
        half = np.full(p, penalty * np.sqrt(n) / 2)
        fit = elastic_net(part, half, half, fit, 1e-2)
        eta = (study.unpenalised @ fit.alpha)[:, None] + study.design.matmul(fit.beta[:, None])
        yield float(study.loss(eta)[~trained].sum())

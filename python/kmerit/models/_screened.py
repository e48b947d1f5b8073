"""Tuning a linear model whose features were screened with the labels that it is fitted to.

Screened features look better on their own samples than they are. So whatever is tuned, or learned
from co-data, is judged on samples that the screen did not see.

scikit-learn takes seconds to load, so only the steps that need it import it.
"""

from collections.abc import Iterator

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
    read_sources,
)
from kmerit.models._bit_design import BitDesign
from kmerit.models._estimators import linear_estimator
from kmerit.models.fitting import Task
from kmerit.resources.blas import one_thread
from kmerit.screening.pool import Pool

COUNTS = {"ridge": (20_000, 4000, 800, 160, 32), "enet": (2000,)}
"""The numbers of screened features that are tried."""
# Every sample tells of a quantity, so its studies are large and each feature costs more.
_QUANTITY_COUNTS = {"ridge": (8000, 2000, 400, 50), "enet": (2000,)}
# The elastic net's are for the mean loss, and are multiplied by n to the power -1/2.
_PENALTIES = {"ridge": 3.0 ** np.arange(8, -4, -1), "enet": 0.7 ** np.arange(20)}
_MOST_STEPS = 100
_MOST_CODATA_SAMPLES = 1500


def tune(method: str, task: Task) -> tuple[int, float, Floats]:
    """The number of features and the penalty that predict best, and their `Fitted.held_out`."""
    tried = (COUNTS if task.logistic else _QUANTITY_COUNTS)[method]
    counts = sorted({max(count, task.settings.select or 0) for count in tried})[::-1]
    screens = [(_screen(task.rows(trained), counts[0]), trained) for trained in _splits(task)]
    least, chosen = np.inf, (0, 0.0, np.empty(0))
    with one_thread():
        for count in counts:
            studies = [(_study(task, rows[:count])[0], trained) for rows, trained in screens]
            losses: list[float] = []
            paths = zip(*(_path(method, *each) for each in studies), strict=True)
            for penalty, etas in zip(_PENALTIES[method], paths, strict=True):
                loss, held_out = 0.0, np.full(len(task.y), np.nan)
                for (study, trained), eta in zip(studies, etas, strict=True):
                    loss += float(study.loss(eta)[~trained].sum())
                    held_out[~trained] = eta[~trained, 0]
                if loss < least or (loss == least and count < chosen[0]):
                    least, chosen = loss, (count, float(penalty), held_out)
                losses.append(loss)
                if len(losses) - np.argmin(losses) > (1 if method == "ridge" else 2):
                    break
            if min(losses) > (1.05 if task.logistic else 1) * least:
                break
    count, penalty, held_out = chosen
    centre, spread = _standard(task)
    penalty /= 1 if method == "ridge" else float(np.sqrt(len(task.samples)))
    return count, penalty, centre + spread * held_out


def ridge(task: Task, rows: Bits, scales: Floats | None, penalty: float) -> tuple[Floats, float]:
    """The coefficients of `rows`, then of the covariates; and the intercept.

    Words are sparse, so iterating is quicker than the estimator's Gram matrix at any size.
    """
    study, layout = _study(task, rows, scales)
    with one_thread():
        theta, _ = _solve_ridge(study, np.ones(len(task.y), np.bool_), penalty, None, final=True)
        alpha, beta = np.split(theta[:, 0], [study.unpenalised.shape[1]])
        coefficients, intercept = layout.restore(alpha, beta, len(rows) + task.covariates.shape[1])
    centre, spread = _standard(task)
    return spread * coefficients, centre + spread * float(intercept)


def multipliers(
    method: str, task: Task, count: int, codata: pl.DataFrame
) -> tuple[Floats, pl.DataFrame]:
    """The multiplier of each row of `codata`, and the table of groups.

    Some samples screen `count` features afresh, and the others learn their multipliers. Those
    depend on a feature's co-data alone, so they carry over to the features of any other screen.
    """
    from sklearn.tree import DecisionTreeRegressor

    parts = max(2, -(-len(task.samples) // _MOST_CODATA_SAMPLES))
    screens = _splits(task, parts)[0]
    pool = task.rows(screens).pool(count)
    ids = best(pool, count)
    learner = task.rows(~screens)
    design = BitDesign(pool.rows(ids), learner.samples, pool.threads)
    design.covariates = task.covariates[learner.samples]
    own = pool.codata(ids, task.codata)
    estimator = linear_estimator(method, learner, own, select=None).fit(design, learner.y)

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


def _splits(task: Task, *count: int) -> list[Mask]:
    if not (splits := list(task.splits(*count))):
        raise InputError(
            "There are too few samples to tune a model on screened features. Give more samples, "
            "of each class if there are classes, or use --method bayes."
        )
    return splits


def _screen(task: Task, count: int) -> Bits:
    pool = task.pool(count)
    return pool.rows(best(pool, count))


def _standard(task: Task) -> tuple[float, float]:
    """The centre and spread that a study's response is standardised by."""
    return (0.0, 1.0) if task.logistic else (float(task.y.mean()), float(task.y.std()))


def _study(task: Task, rows: Bits, scales: Floats | None = None) -> tuple[Study, Layout]:
    """All of the task's samples, with these features."""
    design = BitDesign(rows, task.samples, task.settings.threads, scales)
    covariates = task.covariates[task.samples]
    places = len(rows) + np.arange(covariates.shape[1])
    layout = Layout(design, np.arange(len(rows)), covariates, places)
    centre, spread = _standard(task)
    return Study(design, layout.unpenalised, (task.y - centre) / spread, task.logistic), layout


def _solve_ridge(
    study: Study, trained: Mask, penalty: float, start: Floats | None, *, final: bool
) -> tuple[Floats, Floats]:
    free, p = study.unpenalised.shape[1], study.design.shape[1]
    basis = ImplicitBasis(study.unpenalised, study.design, np.ones(p))
    penalties = np.repeat([FREE_PENALTY, penalty], [free, p])
    start = np.zeros((free + p, 1)) if start is None else start
    weights = trained[:, None].astype(np.float64)
    if study.logistic:
        return minimise(study, basis, penalties, weights, start, 1e-6 if final else 3e-2)
    from scipy.sparse.linalg import LinearOperator, cg

    def times(theta: Floats) -> Floats:
        curved = basis.backward(weights * basis.forward(theta[:, None]))[:, 0]
        return np.asarray(curved + penalties * theta)

    # Overlapping words leave directions that are slow to settle, and that predictions hardly feel.
    precondition, shape = basis.preconditioner(weights[:, 0], penalties), (free + p, free + p)
    theta, _ = cg(
        LinearOperator(shape, times, dtype=np.float64),
        basis.backward(weights * study.y[:, None])[:, 0],
        start[:, 0],
        rtol=1e-3 if final else 3e-3,
        maxiter=_MOST_STEPS if final else _MOST_STEPS // 5,
        M=LinearOperator(shape, lambda r: precondition(r[:, None])[:, 0], dtype=np.float64),
    )
    return theta[:, None], basis.forward(theta[:, None])


def _path(method: str, study: Study, trained: Mask) -> Iterator[Floats]:
    """Every sample's score at each penalty in turn. Each fit starts from the last."""
    n, p = int(trained.sum()), study.design.shape[1]
    if method == "ridge":
        theta = None
        for penalty in _PENALTIES[method]:
            theta, eta = _solve_ridge(study, trained, penalty, theta, final=False)
            yield eta
        return
    from kmerit.codata.solvers import elastic_net, null_fit

    part = study.rows(np.flatnonzero(trained))
    fit = null_fit(part)[0]
    for penalty in _PENALTIES[method]:
        half = np.full(p, penalty * np.sqrt(n) / 2)
        fit = elastic_net(part, half, half, fit, 1e-2)
        yield (study.unpenalised @ fit.alpha)[:, None] + study.design.matmul(fit.beta[:, None])

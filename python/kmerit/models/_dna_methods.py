"""Ridge, the elastic net and the forest on DNA features."""

from dataclasses import replace
from typing import Any

import numpy as np

from kmerit._bits import Floats, Indices, presence
from kmerit.codata.solvers import ForestMatrix
from kmerit.models import _additive, _screened, _sequential
from kmerit.models._bit_design import BitDesign
from kmerit.models._estimators import fit_forest, linear_estimator, linear_result, linear_rule
from kmerit.models._sources import IndexSource
from kmerit.models.fitting import Fitted, Task
from kmerit.screening.pool import Pool

FOREST_FEATURES = 5000
_MAX_UNSCREENED_WORK = 1e9


def fit(method: str, task: Task) -> Fitted:
    if method == "forest":
        return _forest(task)
    tuned, held_out = task.tuned, None
    if isinstance(task.source, IndexSource):
        pool = task.pool(0)
        if method == "ridge" or len(task.samples) ** 2 * len(pool.varying) < _MAX_UNSCREENED_WORK:
            ids = _screened.best(pool, None)
            codata = None if task.codata is None else pool.codata(ids, task.codata)
            return _linear(method, task, pool, ids, codata)
    if tuned is None:
        count, penalty, held_out = _screened.tune(method, task)
    else:
        count, penalty = tuned["candidates"], tuned["penalty"]
    pool = task.pool(count)
    ids = _screened.best(pool, count)
    scales, tables = None, {}
    if task.codata is not None:
        codata = pool.codata(ids, task.codata)
        multipliers, tables["multipliers"] = _screened.multipliers(method, task, count, codata)
        scales = multipliers**-0.5
    if task.codata is not None or task.settings.select is not None:
        held_out = None
    if method == "enet" or task.settings.select is not None:
        fitted = _linear(method, task, pool, ids, None, scales, penalty=penalty)
        return replace(fitted, tables=tables, held_out=held_out)
    solution = _screened.ridge(task, pool.rows(ids), scales, penalty)
    rule, used = linear_rule(*solution, np.arange(len(ids)), np.ones(len(ids)))
    facts = {"penalty": penalty, "candidates": len(ids)}
    return Fitted(rule, task.selection(pool, ids[used]), facts, tables, held_out)


def _linear(
    method: str,
    task: Task,
    pool: Pool,
    ids: Indices,
    codata: Any = None,
    scales: Floats | None = None,
    **options: Any,
) -> Fitted:
    design = BitDesign(pool.rows(ids), task.samples, pool.threads, scales)
    design.covariates = task.covariates[task.samples]
    estimator = linear_estimator(method, task, codata, **options).fit(design, task.y)
    rule, used, more = linear_result(estimator, np.ones(len(ids)), codata is not None)
    more["facts"]["candidates"] = len(ids)
    return Fitted(rule, task.selection(pool, ids[used]), **more)


def _forest(task: Task) -> Fitted:
    pool = task.pool(FOREST_FEATURES)
    ids, additive = _screened.best(pool, FOREST_FEATURES), None
    if not task.logistic:
        # The screen's best mostly mark the lineages of one cause, and trees add effects up poorly.
        terms, first = _additive.fit(pool, task.y, _sequential.MOST_FEATURES)
        ids = np.append(first, ids[~np.isin(pool.keys(ids), pool.keys(first))])
        effects = terms.present - terms.absent
        additive = effects, np.einsum("ij,j->i", presence(pool.rows(first), task.samples), effects)
    matrix = ForestMatrix.from_bits(pool.rows(ids), len(task.units)).take(task.samples)
    codata = None if task.codata is None else pool.codata(ids, task.codata)
    rule, used, more = fit_forest(task, matrix, codata, additive)
    return Fitted(rule, task.selection(pool, ids[used]), **more)

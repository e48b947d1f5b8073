"""The estimators of `kmerit.codata`: set up from a task, and turned into rules once fitted."""

from typing import Any

import numpy as np

import kmerit.codata
from kmerit._bits import Floats, Indices
from kmerit.models._folds import deal
from kmerit.models._rules import ForestRule, LinearRule
from kmerit.models.fitting import Task

_TUNING_FOLDS = 10
# A large sample makes each tree costly, and needs fewer of them.
_TREES = (200, 2000)
_TREE_SAMPLES = 2_000_000
# A mean of values settles sooner than a share of votes, and a test of it sooner still.
_QUANTITY_TREES, _TRIAL_TREES = 300, 50


def linear_estimator(method: str, task: Task, codata: Any, **more: Any) -> Any:
    """Group ridge or the group elastic net. `more` overrides what the task sets."""
    settings, units = task.settings, task.units[task.samples]
    options: dict[str, Any] = {
        "codata_columns": None if codata is None else task.codata_columns,
        "select": settings.select,
        "random_state": settings.random_state,
    }
    if 1 < len(np.unique(units)) < len(units):
        folds = deal(task.y, units, _TUNING_FOLDS, settings.seed)
        sides = [(folds != fold, folds == fold) for fold in range(folds.max() + 1)]
        splits = [tuple(map(np.flatnonzero, s)) for s in sides if np.ptp(task.y[s[0]] * 1)]
        options["cv"] = splits or None
    if task.tuned is not None:
        options["penalty"] = task.tuned["penalty"]
    kind = "Classifier" if task.logistic else "Regressor"
    if method == "enet":
        return getattr(kmerit.codata, f"GroupElasticNet{kind}")(codata, **options | more)
    options["eb_method"] = settings.eb_method or "moments"
    return getattr(kmerit.codata, f"GroupRidge{kind}")(codata, **options | more)


def linear_rule(
    coefficients: Floats, intercept: float, used: Indices, spreads: Floats
) -> tuple[LinearRule, Indices]:
    """The rule, and its columns by falling effect per `spreads`. Covariates come last."""
    slopes, effects = np.split(coefficients, [len(spreads)])
    used = used[np.argsort(-np.abs(slopes * spreads)[used], kind="stable")]
    return LinearRule(intercept, slopes[used], effects), used


def linear_result(
    estimator: Any, spreads: Floats, has_codata: bool
) -> tuple[LinearRule, Indices, dict[str, Any]]:
    """As `linear_rule`, with the rest of a `Fitted`."""
    intercept = float(np.ravel(estimator.intercept_)[0])
    rule, used = linear_rule(estimator.coef_.ravel(), intercept, estimator.selected_, spreads)
    tables = {"multipliers": estimator.multipliers_} if has_codata else {}
    return rule, used, {"facts": {"penalty": float(estimator.penalty_)}, "tables": tables}


def fit_forest(task: Task, matrix: Any, codata: Any) -> tuple[ForestRule, Indices, dict[str, Any]]:
    """The rule, the columns in use by falling importance, and the rest of a `Fitted`."""
    trees_wanted = int(np.clip(_TREE_SAMPLES // len(task.samples), *_TREES))
    if not task.logistic:
        trees_wanted = min(trees_wanted, _QUANTITY_TREES if task.tuned is None else _TRIAL_TREES)
    kind = (
        kmerit.codata.CoDataForestClassifier
        if task.logistic
        else kmerit.codata.CoDataForestRegressor
    )
    forest = kind(
        codata,
        codata_columns=None if codata is None else task.codata_columns,
        n_estimators=trees_wanted,
        random_state=task.settings.random_state,
        n_jobs=task.settings.threads,
    ).fit(matrix, task.y)
    used, trees = forest.trees_.compact()
    order = np.argsort(-forest.feature_importances_[used], kind="stable")
    renumbered = np.append(np.argsort(order), -1).astype(np.int32)[trees.feature]
    importance = forest.feature_importances_[used[order]]
    span = None if task.logistic else [float(end) for end in forest.range_]
    rule = ForestRule(trees.starts, renumbered, trees.value, trees.left, importance, span)
    if codata is None:
        return rule, used[order], {}
    facts, tables = {"gamma": forest.gamma_}, {"codata_curves": forest.codata_curves_}
    return rule, used[order], {"facts": facts, "tables": tables}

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
_QUANTITY_TREES, _TRIAL_TREES = 200, 40
_LARGEST_ERROR = 2.0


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


def fit_forest(
    task: Task, matrix: Any, codata: Any, additive: tuple[Floats, Floats] | None = None
) -> tuple[ForestRule, Indices, dict[str, Any]]:
    """The rule, the columns in use by falling importance, and the rest of a `Fitted`.

    `additive` has coefficients for the first columns, which then stay first, and their sum for
    each sample. The trees are fitted to what that leaves.
    """
    options: dict[str, Any] = {
        "codata_columns": None if codata is None else task.codata_columns,
        "n_estimators": int(np.clip(_TREE_SAMPLES // len(task.samples), *_TREES)),
        "random_state": task.settings.random_state,
        "n_jobs": task.settings.threads,
    }
    forest: Any
    if task.logistic:
        forest = kmerit.codata.CoDataForestClassifier(codata, **options).fit(matrix, task.y)
    else:
        options["n_estimators"] = _QUANTITY_TREES if task.tuned is None else _TRIAL_TREES
        y = task.y
        if additive is not None:
            options["max_features"] = "sqrt"
            y = _tamed(matrix, y - additive[1], options)
        forest = kmerit.codata.CoDataForestRegressor(codata, **options).fit(matrix, y)
    split_on, trees = forest.trees_.compact()
    first = np.arange(0 if additive is None else len(additive[0]))
    ranked = split_on[np.argsort(-forest.feature_importances_[split_on], kind="stable")]
    used = np.append(first, ranked[ranked >= len(first)])
    places = np.zeros(matrix.n_features, dtype=np.int32)
    places[used] = np.arange(len(used))
    rule = ForestRule(
        trees.starts,
        np.append(places[split_on], -1).astype(np.int32)[trees.feature],
        trees.value,
        trees.left,
        forest.feature_importances_[used],
        None if task.logistic else [float(end) for end in forest.range_],
        None if additive is None else np.pad(additive[0], (0, len(used) - len(first))),
    )
    if codata is None:
        return rule, used, {}
    facts, tables = {"gamma": forest.gamma_}, {"codata_curves": forest.codata_curves_}
    return rule, used, {"facts": facts, "tables": tables}


def _tamed(matrix: Any, y: Floats, options: dict[str, Any]) -> Floats:
    """The values, with wild ones drawn in towards what a small forest expects without them.

    A mixed-up isolate would otherwise spoil the prediction of its closest relatives.
    """
    scout = kmerit.codata.CoDataForestRegressor(**options)
    scout.set_params(codata_columns=None, n_estimators=_TRIAL_TREES)
    errors = np.nan_to_num(y - scout.fit(matrix, y).oob_prediction_)
    limit = _LARGEST_ERROR * errors.std()
    return np.asarray(y - errors + np.clip(errors, -limit, limit))

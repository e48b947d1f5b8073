"""How good held-out predictions are."""

from dataclasses import replace

import numpy as np

from kmerit._bits import Columns, Floats, Mask, expit, log_losses, logit
from kmerit.association.censored import expected
from kmerit.samples import Classes, Phenotype, Quantity, Scale

_Z_95 = 1.959963984540054
_SLACK = 1e-9
# A category that the training set lacks can get no probability at all.
_LEAST_CHANCE = 1e-6


def results(phenotype: Phenotype, columns: Columns) -> dict[str, float | None]:
    """Every measure of `evaluate`, from the held-out predictions of the analysed samples."""
    if isinstance(phenotype, Classes):
        return measure(columns["log_odds"], columns["positive"])
    if isinstance(phenotype, Quantity):
        return _of_quantity(phenotype, columns)
    right = columns["prediction"] == columns["label"]
    _, category, sizes = np.unique(columns["label"], return_inverse=True, return_counts=True)
    chances = np.maximum(columns["label_probability"], _LEAST_CHANCE)
    return {
        "accuracy": float(right.mean()),
        "balanced_accuracy": float(np.mean(np.bincount(category, right) / sizes)),
        "log_loss": float(-np.log(chances).mean()),
    }


def _of_quantity(quantity: Quantity, columns: Columns) -> dict[str, float | None]:
    """A censored value errs by the distance to its range, and correlates by its mean there."""
    rows, smooth = quantity.analysed, replace(quantity.scale, is_dilution=False)
    lower, upper = quantity.lower[rows], quantity.upper[rows]
    predicted, low, high = (smooth.forward(columns[n]) for n in ("prediction", "low", "high"))
    values = expected(lower, upper)
    found = {
        "pearson": _correlation(predicted, values),
        "spearman": _correlation(*(_placements(x, x) for x in (predicted, values))),
        "rmse": float(np.sqrt(np.mean((predicted - np.clip(predicted, lower, upper)) ** 2))),
        "coverage": _share((low <= upper + _SLACK) & (high >= lower - _SLACK)),
    }
    if quantity.is_dilution:
        with np.errstate(divide="ignore"):
            doublings = quantity.on(Scale("log2", is_dilution=True))
            step = np.round(np.log2(np.maximum(columns["prediction"], 0)))
            near = (step >= doublings.lower[rows] - 1) & (step <= doublings.upper[rows] + 1)
        found["within_one"] = _share(near)
    return found


def _correlation(x: Floats, y: Floats) -> float | None:
    return float(np.corrcoef(x, y)[0, 1]) if np.ptp(x) and np.ptp(y) else None


def measure(log_odds: Floats, is_a: Mask) -> dict[str, float | None]:
    """The measures for two classes. A sample is called A if its log odds are above zero."""
    called = log_odds > 0
    return {
        **auroc(log_odds, is_a),
        "auprc": average_precision(log_odds, is_a),
        "log_loss": float(log_losses(log_odds, is_a).mean()),
        "brier": float(np.mean((expit(log_odds) - is_a) ** 2)),
        "sensitivity": _share(called[is_a]),
        "specificity": _share(~called[~is_a]),
        "ppv": _share(is_a[called]),
        "npv": _share(~is_a[~called]),
    }


def auroc(scores: Floats, is_a: Mask) -> dict[str, float | None]:
    """The area, and its 95% interval from DeLong's variance on the logit scale.

    The interval is None where that variance is zero or unknown.
    """
    a, b = scores[is_a], scores[~is_a]
    wins_a, wins_b = _placements(a, b), 1 - _placements(b, a)
    area = float(wins_a.mean())
    low = high = None
    if min(len(a), len(b)) > 1:
        error = np.sqrt(wins_a.var(ddof=1) / len(a) + wins_b.var(ddof=1) / len(b))
        if error > 0:
            reach = _Z_95 * error / (area * (1 - area))
            low, high = expit([logit(area) - reach, logit(area) + reach]).tolist()
    return {"auroc": area, "auroc_low": low, "auroc_high": high}


def average_precision(scores: Floats, is_a: Mask) -> float:
    """The mean, over class A, of the precision among samples that score at least as much."""
    a = np.sort(scores[is_a])
    hits = len(a) - np.searchsorted(a, a)
    calls = len(scores) - np.searchsorted(np.sort(scores), a)
    return float(np.mean(hits / calls))


def _placements(scores: Floats, others: Floats) -> Floats:
    """The share of `others` below each score. A tie counts half."""
    others = np.sort(others)
    below = np.searchsorted(others, scores, "left") + np.searchsorted(others, scores, "right")
    return np.asarray(below / (2 * len(others)))


def _share(right: Mask) -> float | None:
    return float(right.mean()) if len(right) else None

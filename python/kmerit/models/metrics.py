"""How good held-out predictions are."""

import numpy as np

from kmerit._bits import Floats, Mask, expit, log_losses, logit

_Z_95 = 1.959963984540054


def measure(log_odds: Floats, is_a: Mask) -> dict[str, float | None]:
    """Every measure of `evaluate`. A sample is called A if its log odds are above zero."""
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

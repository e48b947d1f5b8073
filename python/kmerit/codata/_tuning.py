"""The master penalty, by cross-validation."""

import warnings
from contextlib import nullcontext

import numpy as np
from scipy import optimize

from kmerit.codata._spaces import Ridge, Space
from kmerit.codata._study import Folds
from kmerit.resources.running import progress

_MAX_LEAVE_ONE_OUT = 200
_ENOUGH_HELD_OUT = 5000
_HIGHEST, _LOWEST = 5, -9


def default_folds(space: Space, seed: int) -> Folds | None:
    """Leave-one-out where it is cheap, else 10 folds, or 5 for the largest problems.

    Of those 5, a large linear model uses only as many as it takes to hold out enough samples.
    """
    y = space.study.y
    if space.kind == "implicit":
        folds = Folds.stratified(y, 5, seed)
        used = slice(-(-5 * _ENOUGH_HELD_OUT // len(y)) if space.has_path else None)
        return Folds(folds.train[:, used], folds.test[:, used])
    if not space.study.logistic:
        return None
    return Folds.stratified(y, len(y) if len(y) <= _MAX_LEAVE_ONE_OUT else 10, seed)


def tune_penalty(ridge: Ridge, folds: Folds | None, *, final: bool) -> float:
    """Scan log λ downwards around the kernel's mean diagonal, then refine with Brent's method.

    A `final` penalty, unlike a starting value, gets a warning if it is at an end of the scan.
    """
    design, quick = ridge.study.design, ridge.space.quick
    centre = np.log(np.sum(design.squares / ridge.multipliers) / design.shape[0])
    fine = quick or ridge.space.has_path
    grid = centre + np.arange(_HIGHEST, _LOWEST - 1, -1 if fine else -2)

    def loss(log_penalty: float) -> float:
        return -ridge.cvl(float(np.exp(log_penalty)), folds)

    losses: list[float] = []
    with nullcontext() if quick else progress("Tuning the penalty", len(grid)) as report:
        for point in grid:
            losses.append(loss(point))
            if report:
                report(len(losses))
            # Small penalties are the slow ones, and far past the best they only overfit more.
            if not quick and losses[-1] > 1.02 * min(losses):
                break
        best = int(np.argmin(losses))
        bounds = grid[min(best + 1, len(grid) - 1)], grid[max(best - 1, 0)]
        precision = 1e-4 if quick else 0.05 if fine else 0.5
        refined = optimize.minimize_scalar(
            loss, bounds=bounds, method="bounded", options={"xatol": precision}
        )
    if refined.fun < losses[best]:
        return float(np.exp(refined.x))
    penalty = float(np.exp(grid[best]))
    if final and best in (0, len(grid) - 1):
        warn_at_end(penalty, largest=best == 0)
    return penalty


def warn_at_end(penalty: float, *, largest: bool) -> None:
    """Say that the best penalty lies at an end of the range searched, and what that means."""
    end, meaning = (
        ("largest", "The features show little or no signal.")
        if largest
        else ("smallest", "The fit is in effect unpenalised.")
    )
    message = f"Cross-validation chose the {end} penalty tried, {penalty:.3g}. {meaning}"
    warnings.warn(message, stacklevel=3)

"""Fits with an L1 penalty as well, and the search for one with exactly k features."""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import lasso_path

from kmerit._bits import Floats, Indices
from kmerit._errors import InputError
from kmerit.codata._newton import FREE_PENALTY, DenseBasis, minimise
from kmerit.codata._spaces import Fit
from kmerit.codata._study import Study

MAX_SUPPORT = 2000
"""The most features that a search goes on to. Each step squares the number in play."""

_MAX_STEPS = 200
_MAX_HALVINGS = 40
_PATH_STEP = 0.8


def null_fit(study: Study) -> tuple[Fit, Floats]:
    """The fit without features, and the size of each feature's gradient there."""
    n, p = study.design.shape
    basis = DenseBasis(study.unpenalised, np.empty((n, 0)))
    penalties, start = np.full(basis.width, FREE_PENALTY), np.zeros((basis.width, 1))
    alpha, eta = minimise(study, basis, penalties, np.ones((n, 1)), start, 1e-16)
    gradient = study.design.rmatmul(study.slopes(eta)[0])[:, 0]
    return Fit(alpha[:, 0], np.zeros(p), eta[:, 0]), np.abs(gradient)


def elastic_net(
    study: Study, l1: Floats, l2: Floats, start: Fit | None = None, tolerance: float = 1e-6
) -> Fit:
    """Minimise loss + Σ l1 |β| + ½ Σ l2 β², until no gradient is off by `tolerance` × l1.

    Proximal Newton steps run on a working set: the support, and the features keenest to join it.
    """
    fit, free = start or null_fit(study)[0], study.unpenalised
    for _ in range(_MAX_STEPS):
        residuals = study.slopes(fit.eta[:, None])[0]
        descent = study.design.rmatmul(residuals)[:, 0] - l2 * fit.beta
        inside = fit.beta != 0
        errors = np.where(
            inside, np.abs(descent / l1 - np.sign(fit.beta)), np.abs(descent) / l1 - 1
        )
        free_error = np.abs(free.T @ residuals[:, 0] - FREE_PENALTY * fit.alpha).max() / l1.min()
        if max(errors.max(), free_error) <= tolerance:
            return fit
        keen = np.flatnonzero(~inside & (errors > 0))
        keen = keen[np.argsort(-errors[keen], kind="stable")[: max(20, inside.sum())]]
        working = np.union1d(np.flatnonzero(inside), keen)
        previous, fit = fit, _newton_step(study, working, l1[working], l2[working], fit, tolerance)
        if np.abs(fit.eta - previous.eta).max() <= 1e-13 * np.abs(fit.eta).max():
            return fit
    warnings.warn(
        f"The elastic net did not converge in {_MAX_STEPS} steps. Use a larger penalty, or "
        "select fewer features.",
        ConvergenceWarning,
        stacklevel=2,
    )
    return fit


def _newton_step(
    study: Study, working: Indices, l1: Floats, l2: Floats, fit: Fit, tolerance: float
) -> Fit:
    """Solve the quadratic model on the working set, and backtrack until the objective falls."""
    free, columns, beta = study.unpenalised, study.design.columns(working), fit.beta[working]
    residuals, weights = study.slopes(fit.eta[:, None])
    # The floor keeps a badly misfitted sample from swamping the working response.
    roots = np.sqrt(np.maximum(weights, 1e-3 * np.abs(residuals)) if study.logistic else weights)
    # The columns and the working response, weighted, with the unpenalised columns regressed out.
    system = np.hstack([roots * columns / l1, roots * fit.eta[:, None] + residuals / roots])
    weighted = np.vstack([roots * free, np.sqrt(FREE_PENALTY) * np.eye(free.shape[1])])
    system = np.pad(system, [(0, free.shape[1]), (0, 0)])
    effects = np.linalg.solve(weighted.T @ weighted, weighted.T @ system)
    system -= weighted @ effects
    scaled = _lasso(system[:, :-1], system[:, -1].copy(), l2 / l1**2, beta * l1, tolerance)
    alpha_step, beta_step = (
        effects[:, -1] - effects[:, :-1] @ scaled - fit.alpha,
        scaled / l1 - beta,
    )
    eta_step = free @ alpha_step + columns @ beta_step

    def objective(length: float) -> float:
        alpha, slopes = fit.alpha + length * alpha_step, beta + length * beta_step
        loss = study.loss((fit.eta + length * eta_step)[:, None]).sum()
        return float(
            loss + l1 @ np.abs(slopes) + (l2 @ slopes**2 + FREE_PENALTY * alpha @ alpha) / 2
        )

    ceiling = objective(0) * (1 + 1e-12)
    length = next((t for t in 0.5 ** np.arange(_MAX_HALVINGS) if objective(t) <= ceiling), 0.0)
    every = np.zeros_like(fit.beta)
    every[working] = beta + length * beta_step
    return Fit(fit.alpha + length * alpha_step, every, fit.eta + length * eta_step)


def _lasso(X: Floats, y: Floats, ridge: Floats, start: Floats, tolerance: float) -> Floats:
    """Minimise ½‖y − Xb‖² + ‖b‖₁ + ½ Σ ridge b² by coordinate descent."""
    if not len(start):
        return start
    gram = X.T @ X + np.diag(ridge)
    with warnings.catch_warnings():
        # The caller checks optimality itself, and comes back if need be.
        warnings.simplefilter("ignore", ConvergenceWarning)
        _, path, _ = lasso_path(
            X,
            y,
            alphas=[1 / len(y)],
            precompute=gram,
            Xy=X.T @ y,
            coef_init=start,
            check_input=False,
            tol=tolerance**2,
        )
    return np.asarray(path[:, 0])


def with_support(
    study: Study, k: int, l1: Floats, l2: Floats, *, scale_both: bool
) -> tuple[float, Fit]:
    """A multiple of `l1`, and of `l2` if `scale_both`, at which k features are non-zero.

    Duplicate columns enter together. If that skips k, the fit has the next larger support.
    """
    fit, gradient = null_fit(study)
    high = top = max(float(np.max(gradient / l1)), 1e-100)
    low, best = 0.0, None
    while high > low * (1 + 1e-4) and high > 1e-6 * top:
        middle = np.sqrt(low * high) if low else _PATH_STEP * high
        fit = elastic_net(study, middle * l1, middle * l2 if scale_both else l2, fit)
        size = np.count_nonzero(fit.beta)
        if size == k:
            return middle, fit
        if size > k:
            low, best = middle, fit
        else:
            high = middle
    return (high, fit) if best is None else (low, best)


def largest(values: Floats, k: int) -> Indices:
    """The places of the k largest magnitudes, ascending. Near ties go to the first."""
    sizes = np.round(np.abs(values) / max(np.abs(values).max(), 1e-300), 5)
    return np.sort(np.lexsort((-sizes, values == 0))[:k])


def of_size(study: Study, k: int, l1: Floats, l2: Floats) -> tuple[float, Fit, Indices]:
    """The multiple of both penalties that leaves k features, the fit, and those features."""
    scale, fit = with_support(study, k, l1, l2, scale_both=True)
    kept = largest(fit.beta, k)
    if np.count_nonzero(fit.beta) > k:
        # The duplicates have only just entered; a step further gives them some weight.
        scale *= _PATH_STEP
        narrow = elastic_net(study.features(kept), scale * l1[kept], scale * l2[kept])
        fit = narrow.widen(kept, len(l1))
    if np.count_nonzero(fit.beta) < k:
        raise InputError(
            f"No penalty gives {k} features; the nearest has {np.count_nonzero(fit.beta)}. "
            "Select fewer, or lower l1_ratio."
        )
    return scale, fit, kept


def select(study: Study, k: int, penalty: float, multipliers: Floats) -> Indices:
    """The k features that survive when an L1 term is added to the group ridge penalty."""
    if k == len(multipliers):
        return np.arange(k)
    roots = np.sqrt(multipliers)
    _, fit = with_support(study, k, roots, penalty * multipliers, scale_both=False)
    return largest(fit.beta * roots, k)

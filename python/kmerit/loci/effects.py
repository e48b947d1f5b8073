"""How large each signal's effect is, and how large one would have to be to show."""

from dataclasses import replace
from functools import partial
from statistics import NormalDist

import numpy as np

from kmerit._bits import Floats
from kmerit.loci.model import Model
from kmerit.loci.patterns import Batch
from kmerit.loci.search import chi_square_of, model_of, widened, without

Z_95 = NormalDist().inv_cdf(0.975)
POWER, TYPICAL_SHARE = 0.8, 0.2
_TYPICAL = 24


def effects(model: Model, filled: Floats | None = None) -> tuple[Floats, Floats]:
    """Each signal's log odds ratio or difference in means, and its standard error.

    `filled` is a quantity as measured, with any censored values filled in given the signals. No
    error is smaller than the signal's test implies, since both that filling and the
    relatives' part in a logistic fit are estimates.
    """
    count, panel = len(model.signals), model.panel
    if model.study.is_binary:
        logistic = model.with_background
        sizes, variances = logistic.coefficients, np.linalg.inv(logistic.information).diagonal()
        tails = [without(model, each).log10_p(each) for each in model.signals]
        strengths = np.array([chi_square_of(tail) for tail in tails])
    else:
        fit = model.mixed
        strengths = np.square(fit.coefficients) / (fit.variance * fit.covariance.diagonal())
        if filled is not None and not np.array_equal(filled, model.study.response):
            study = replace(model.study, response=filled)
            model = model_of(study, panel.keys[model.signals], panel.rows[model.signals])
        fit, unit = model.mixed, model.panel.unit
        sizes = unit * fit.coefficients
        variances = unit**2 * fit.variance * fit.covariance.diagonal()
    implied = np.square(sizes[:count]) / np.maximum(strengths[:count], 1e-12)
    return sizes[:count], np.sqrt(np.maximum(variances[:count], implied))


def detectable(model: Model) -> tuple[float, float | None]:
    """The share of the samples that have a typical pattern, and the effect that it would need to be
    found with `POWER`. That is None if no effect would do."""
    study, n = model.study, len(model.study.response)
    listed = study.pool.best(partial(_typical, n), _TYPICAL)
    model = widened(model, listed.keys, listed.rows)
    fit, own = model.mixed, slice(len(model.signals), len(model.panel.keys))
    information = np.nan_to_num(fit.information[own], posinf=0.0)
    if not len(information) or not np.median(information) or fit.is_perfect:
        return TYPICAL_SHARE, None
    share = float(np.median(np.minimum(model.panel.shares, 1 - model.panel.shares)[own]))
    precision = float(np.median(information)) / (fit.variance * model.panel.unit**2)
    needed = np.sqrt(chi_square_of(study.threshold)) + NormalDist().inv_cdf(POWER)
    if not study.is_binary:
        # The score test counts the effect itself as noise.
        room = 1 - needed**2 / fit.freedom
        return share, float(needed / np.sqrt(precision * room)) if room > 0 else None
    rate = float(study.response.mean())
    worth = min(n, precision * rate * (1 - rate) / (share * (1 - share)))
    return share, _log_odds_needed(min(rate, 1 - rate), share, needed**2 / worth)


def _typical(n: int, batch: Batch) -> Floats:
    counts = batch.sums(np.ones((n, 1))).round()
    return -np.abs(np.minimum(counts, n - counts) - TYPICAL_SHARE * n)


def _log_odds_needed(rate: float, share: float, gain: float) -> float | None:
    """The least log odds ratio whose table has this G statistic per sample."""
    both = np.linspace(rate * share, min(rate, share), 2001)[1:-1]
    cells = np.array([both, share - both, rate - both, 1 - share - rate + both])
    by_chance = np.outer([share, 1 - share], [rate, 1 - rate]).reshape(4, 1)
    enough = np.flatnonzero(2 * (cells * np.log(cells / by_chance)).sum(axis=0) >= gain)
    return float(np.log(cells[:, enough[0]]) @ [1, -1, -1, 1]) if len(enough) else None

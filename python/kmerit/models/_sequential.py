"""Fitting the log-odds classifier, whose features are seldom independent.

1. The first feature is the screen's best.
2. The samples are weighted by how wrong they still are, and screened again. The best feature
   joins if it is more likely causal than not, given those before it. All are then refitted.
3. Features too weak to show that alone may still help together. They join with small steps, as
   many as improve the predictions of samples that had no say in choosing them.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np

from kmerit._bits import Floats, Indices, Mask, expit, log_losses, logit, presence
from kmerit.models._folds import deal, response
from kmerit.models._rules import LogOddsRule
from kmerit.models.settings import Settings
from kmerit.resources.blas import one_thread
from kmerit.screening.pool import Pool
from kmerit.screening.pool_tallies import score_counts

PLAIN_FEATURES = 100
MOST_FEATURES = 30

# The precisions of the normal priors on a feature's log odds ratio. The first has the variance
# that the paper's uniform priors give it, 2π²/3.
_STRONG_PRECISION = 3 / (2 * np.pi**2)
_WEAK_PRECISION = 16.0
_FLAT_PRECISION = 1e-9

_SHORTLIST = 2000
_FINALISTS = 8
_WEAK_FOLDS = 4
_WEAK_GAIN = 2.0
"""What the weak features must add to the held-out log-likelihood."""
_MAX_NEWTON_STEPS = 100


class Step(NamedTuple):
    """One feature's term in the sum."""

    feature: int
    present: float
    absent: float
    p_causal: float


@dataclass(frozen=True)
class _Training:
    pool: Pool
    samples: Indices
    is_a: Mask
    prior: float

    def presence(self, ids: Indices | list[int]) -> Mask:
        return presence(self.pool.rows(np.asarray(ids, dtype=np.intp)), self.samples)

    def sums(self, ids: Indices, columns: list[Floats]) -> tuple[Floats, Floats]:
        """Each column's sum over the samples that have each candidate, and over them all."""
        values = np.zeros((len(columns), len(self.pool.train)))
        # Sums of multiples of 2⁻²⁴ are exact, so a pattern and its complement tie.
        values[:, self.samples] = np.round(np.array(columns) * 2**24) / 2**24
        return self.pool.sums(ids, values), values.sum(axis=1)

    def log_odds(self, steps: list[Step]) -> Floats:
        present = self.presence([step.feature for step in steps])
        terms = np.where(present, [s.present for s in steps], [s.absent for s in steps])
        return np.asarray(self.prior + terms.sum(axis=1))


def fit(pool: Pool, units: Indices, settings: Settings) -> tuple[LogOddsRule, Indices]:
    """The rule and its features, in order. Samples of one of `units` are held out together."""
    is_a = response(pool.phenotype)[pool.samples]
    training = _Training(pool, pool.samples, is_a, logit(float(is_a.mean())))
    if settings.plain_sum:
        steps = _paper_steps(pool, pool.best(settings.select or PLAIN_FEATURES))
    elif steps := _paper_steps(pool, pool.best(1)):
        most = settings.select or MOST_FEATURES
        with one_thread():
            if steps[0].p_causal > 0.5:
                steps = _strong_steps(training, steps[0], most)
            folds = deal(is_a, units[pool.samples], _WEAK_FOLDS, settings.seed)
            steps += _weak_steps(training, steps, folds, most - len(steps))
    ids, present, absent, p_causal = np.array(steps).reshape(-1, 4).T.copy()
    return LogOddsRule(training.prior, present, absent, p_causal), ids.astype(np.intp)


def _paper_steps(pool: Pool, ids: Indices) -> list[Step]:
    """Equation 21 times Q."""
    table = pool.scores(ids)
    q = table["p_causal"]
    terms = zip(ids, q * table["log_odds_present"], q * table["log_odds_absent"], q, strict=True)
    return [Step(*term) for term in terms]


def _strong_steps(training: _Training, first: Step, most: int) -> list[Step]:
    pool, is_a = training.pool, training.is_a
    ids, p_causal = [first.feature], [first.p_causal]
    present = training.presence(ids)
    fitted = _regress(present, is_a)
    while len(ids) < most and len(finalists := _finalists(training, ids, fitted.log_odds)):
        columns = training.presence(finalists)
        gains = [_regress(x[:, None], is_a, fitted.log_odds).log_evidence for x in columns.T]
        priors = pool.prior_log_odds(finalists, later=True)
        best = int(np.argmax(gains + priors))
        wider = np.column_stack([present, columns[:, best]])
        trial = _regress(wider, is_a, start=np.append(fitted.theta, 0))
        q = float(expit(trial.log_evidence - fitted.log_evidence + priors[best]))
        if q <= 0.5:
            break
        present, fitted = wider, trial
        ids.append(finalists[best])
        p_causal.append(q)
    if len(ids) == 1:
        return [first]
    # Each term is centred so that every partial sum is calibrated, as stopping early needs.
    steps, total = [], np.full(len(is_a), training.prior)
    for feature, x, ratio, q in zip(ids, present.T, fitted.theta[1:], p_causal, strict=True):
        centred = _regress(present[:, :0], is_a, total + q * ratio * x)
        absent, total = centred.theta[0], centred.log_odds
        steps.append(Step(feature, absent + q * ratio, absent, q))
    return steps


def _finalists(training: _Training, used: list[int], log_odds: Floats) -> Indices:
    """The best of a screen in which each sample counts for min(1, twice its error)."""
    pool, is_a = training.pool, training.is_a
    weights = np.minimum(1, 2 * np.abs(is_a - expit(log_odds)))
    ids = np.setdiff1d(pool.varying, used, assume_unique=True)
    (n_a, n_b), (total_a, total_b) = training.sums(ids, [weights * is_a, weights * ~is_a])
    # Chi-squared is far quicker than the evidence, and near enough to shortlist by.
    spread = (n_a + n_b + 1) * (total_a + total_b - n_a - n_b + 1)
    near = _largest((n_a * total_b - n_b * total_a) ** 2 / spread, _SHORTLIST)
    evidence = score_counts(n_a[near], n_b[near], total_a, total_b, pool.screening)["log_evidence"]
    return pool.top(ids[near], evidence + pool.prior_log_odds(ids[near], later=True), _FINALISTS)


def _weak_steps(training: _Training, strong: list[Step], folds: Indices, most: int) -> list[Step]:
    pool, is_a = training.pool, training.is_a
    ids = pool.others(np.array([step.feature for step in strong], dtype=np.intp))
    start = training.log_odds(strong)
    if not most or not len(ids) or log_losses(start, is_a).sum() <= _WEAK_GAIN:
        return []
    # One walk leaves out each fold, and the last leaves out nothing.
    voters = [folds != fold for fold in range(folds.max() + 2)]
    sums, totals = training.sums(ids, [c for v in voters for c in _slopes(start, is_a, v)])
    walks = []
    for number, voting in enumerate(voters):
        own = slice(2 * number, 2 * number + 2)
        evidence = _weak_effects(sums[own], totals[own])[0]
        walks.append(_walk(training, ids[_largest(evidence, _SHORTLIST)], start, voting))
    gains = np.zeros(most + 1)
    for walk, voting in zip(walks[:-1], voters, strict=False):
        before = log_losses(start, is_a)[~voting].sum()
        for length, (_, log_odds) in enumerate(islice(walk, most), 1):
            gains[length] += before - log_losses(log_odds, is_a)[~voting].sum()
    length = int(gains.argmax()) if gains.max() > _WEAK_GAIN else 0
    return [step for step, _ in islice(walks[-1], length)]


def _walk(
    training: _Training, ids: Indices, log_odds: Floats, voting: Mask
) -> Iterator[tuple[Step, Floats]]:
    """Add weak features one by one, chosen by the `voting` samples, with the log odds so far."""
    pool = training.pool
    ids = pool.top(ids, np.zeros(len(ids)), None)
    while len(ids):
        evidence, ratio, share = _weak_effects(
            *training.sums(ids, _slopes(log_odds, training.is_a, voting))
        )
        best = int(evidence.argmax())
        chosen, ids = ids[[best]], np.delete(ids, best)
        q = expit(evidence[best] + pool.prior_log_odds(chosen, later=True)[0])
        step = Step(
            chosen[0], ratio[best] * (1 - share[best]), -ratio[best] * share[best], float(q)
        )
        log_odds = log_odds + np.where(training.presence(chosen)[:, 0], step.present, step.absent)
        yield step, log_odds


def _slopes(log_odds: Floats, is_a: Mask, voting: Mask) -> list[Floats]:
    """The first derivative of each voting sample's log-likelihood, and minus the second."""
    p = expit(log_odds)
    return [voting * (is_a - p), voting * p * (1 - p)]


def _weak_effects(sums: Floats, totals: Floats) -> tuple[Floats, Floats, Floats]:
    """From sums of `_slopes`: the log evidence, the log odds ratio and the weighted frequency."""
    (errors, weights), total = sums, max(totals[1], 1e-300)
    share = weights / total
    # Written so that a pattern and its complement tie.
    slope = (errors * total - weights * totals[0]) / total
    precision = weights * (total - weights) / total + _WEAK_PRECISION
    evidence = (slope**2 / precision - np.log(precision / _WEAK_PRECISION)) / 2
    return evidence, slope / precision, share


def _largest(values: Floats, count: int) -> Indices:
    """The places of the `count` largest values, and of any that tie with the last."""
    if len(values) <= count:
        return np.arange(len(values))
    return np.flatnonzero(values >= np.partition(values, -count)[-count])


class _Regression(NamedTuple):
    theta: Floats
    """The intercept, then each feature's log odds ratio."""
    log_odds: Floats
    log_evidence: float


def _regress(
    present: Mask, is_a: Mask, offset: Floats | float = 0.0, start: Floats | None = None
) -> _Regression:
    """The posterior mode of a logistic model, by Newton's method, and Laplace's evidence."""
    design = np.column_stack([np.ones(len(is_a)), present])
    precision = np.append(_FLAT_PRECISION, np.full(present.shape[1], _STRONG_PRECISION))

    def loss(theta: Floats) -> float:
        return float(log_losses(offset + design @ theta, is_a).sum() + precision @ theta**2 / 2)

    theta = np.zeros(len(precision)) if start is None else start
    value = loss(theta)
    for _ in range(_MAX_NEWTON_STEPS):
        p = expit(offset + design @ theta)
        hessian = (design.T * (p * (1 - p))) @ design + np.diag(precision)
        gradient = design.T @ (is_a - p) - precision * theta
        step = np.linalg.solve(hessian, gradient)
        if gradient @ step < 1e-8:
            break
        while (lower := loss(theta + step)) > value:
            step /= 2
        theta, value = theta + step, lower
    volume = (np.log(precision).sum() - np.linalg.slogdet(hessian)[1]) / 2
    return _Regression(theta, offset + design @ theta, float(volume - value))

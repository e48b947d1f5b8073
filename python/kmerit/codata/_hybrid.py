"""Empirical-Bayes multipliers combined with a cross-validated master penalty."""

import warnings
from dataclasses import dataclass

import numpy as np

from kmerit._bits import Floats
from kmerit.codata import _marginal, _moments
from kmerit.codata._partitions import per_feature
from kmerit.codata._spaces import Ridge, Space
from kmerit.codata._study import Folds
from kmerit.codata._tuning import default_folds

_EXPONENTS = np.linspace(0, 1, 11)
_EXPONENT_FOLDS = 5


@dataclass(frozen=True)
class Learned:
    """A ridge problem with learned multipliers, and the same multipliers by partition.

    `penalty` is the master penalty that goes with them by the method's own lights.
    """

    ridge: Ridge
    groups: list[Floats]
    penalty: float

    def tempered(self, exponent: float) -> "Learned":
        """The multipliers to a power, recalibrated. 0 ignores the co-data; 1 changes nothing."""
        if exponent == 1:
            return self
        multipliers = self.ridge.multipliers**exponent
        groups = [
            values**exponent * per_feature(partition, values**-exponent).mean()
            for partition, values in zip(self.ridge.study.partitions, self.groups, strict=True)
        ]
        ridge = Ridge(self.ridge.space, multipliers * np.mean(1 / multipliers))
        return Learned(ridge, groups, self.penalty)


@dataclass(frozen=True)
class Learner:
    """An empirical-Bayes method and its settings."""

    method: str
    moment_factor: float
    rounds: int
    seed: int

    def learn(self, plain: Ridge, penalty: float, folds: Folds | None) -> Learned:
        """Learn multipliers, starting from the problem without any and its `penalty`."""
        if self.method == "moments":
            c = self.moment_factor
            ridge, groups = _moments.estimate(plain, penalty, folds, c, self.rounds, self.seed)
            return Learned(ridge, groups, penalty)
        penalty, multipliers, groups = _marginal.estimate(
            plain.space, penalty, self.method, self.rounds, self.seed
        )
        return Learned(Ridge(plain.space, multipliers), groups, penalty)

    def tune_exponent(self, space: Space, penalty: float, folds: Folds | None) -> float:
        """The exponent with the least held-out loss, learning the multipliers anew in each fold."""
        study = space.study
        folds = folds or Folds.stratified(study.y, _EXPONENT_FOLDS, self.seed)
        losses = np.zeros(len(_EXPONENTS))
        for train, test in zip(folds.train.T, folds.test.T, strict=True):
            inner = Space(study.rows(np.flatnonzero(train)))
            plain = Ridge(inner, np.ones(study.design.shape[1]))
            with warnings.catch_warnings():
                # Groups at a bound are reported once, for the fit to all samples.
                warnings.filterwarnings("ignore", "The prior variance")
                learned = self.learn(plain, penalty, default_folds(inner, self.seed))
            for index, exponent in enumerate(_EXPONENTS):
                fit = learned.tempered(exponent).ridge.fit(penalty)
                eta = study.unpenalised @ fit.alpha[:, None] + study.design.matmul(
                    fit.beta[:, None]
                )
                losses[index] += test @ study.loss(eta)[:, 0]
        return float(_EXPONENTS[losses.argmin()])

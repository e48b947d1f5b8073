"""One training set in the form that the solvers use, and its cross-validation folds."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import expit

from kmerit._bits import Floats, Indices
from kmerit.codata._design import Design, View
from kmerit.codata._sources import Groups

_TAGGING_ROUNDS = 2


@dataclass(frozen=True)
class Study:
    """Features, outcome and co-data.

    No column of `design` is constant. `unpenalised` is a column of ones and then the standardised
    covariates, and has full rank. `y` is 0 or 1 if `logistic`.
    """

    design: Design
    unpenalised: Floats
    y: Floats
    logistic: bool
    partitions: tuple[Groups, ...] = ()

    def rows(self, rows: Indices) -> Self:
        """The same study with only these samples."""
        design = View(self.design, rows=rows)
        return replace(self, design=design, unpenalised=self.unpenalised[rows], y=self.y[rows])

    def order(self) -> Indices:
        """The samples in an order that their content decides, whatever order they came in.

        A feature is tagged by its sum over y, and a sample by its features' tags. Repeating that
        with the samples' tags parts all that differ, and the order of the features is no matter.
        """

        def scramble(values: Floats) -> Floats:
            return np.asarray(np.sin(3 * values / (np.sqrt(np.mean(values**2)) or 1) + 1))

        own = scramble(self.y - self.y.mean())[:, None]
        for column in self.unpenalised.T[1:]:
            own = own + np.sin(column[:, None] + own)
        tags = own
        for _ in range(_TAGGING_ROUNDS):
            tags = scramble(self.design.matmul(scramble(self.design.rmatmul(tags)))) + own / 3
        return np.argsort(tags[:, 0], kind="stable")

    def features(self, features: Indices) -> Self:
        """The same study with only these features."""
        partitions = tuple(groups.restrict(features) for groups in self.partitions)
        return replace(self, design=View(self.design, features=features), partitions=partitions)

    def loss(self, eta: Floats) -> Floats:
        """Each sample's negative log-likelihood, for linear predictors of shape (samples, k)."""
        y = self.y[:, None]
        if self.logistic:
            margin = (1 - 2 * y) * eta
            return np.asarray(np.maximum(margin, 0) + np.log1p(np.exp(-np.abs(margin))))
        return (y - eta) ** 2 / 2

    def slopes(self, eta: Floats) -> tuple[Floats, Floats]:
        """Residuals and weights: minus the first, and the second, derivative of `loss`."""
        y = self.y[:, None]
        if self.logistic:
            mean = expit(eta)
            return y - mean, np.maximum(mean * (1 - mean), 1e-10)
        return y - eta, np.ones_like(eta)


@dataclass(frozen=True)
class Folds:
    """Samples × folds matrices of zeros and ones: who is trained on, and who is held out."""

    train: Floats
    test: Floats

    @classmethod
    def stratified(cls, y: Floats, count: int, seed: int) -> Self:
        """Deal the samples, sorted by y, into `count` folds. One each is leave-one-out."""
        order = np.random.default_rng(seed).permutation(len(y))
        order = order[np.argsort(y[order], kind="stable")]
        count = min(count, len(y))
        test = np.zeros((len(y), count))
        test[order, np.arange(len(y)) % count] = 1
        return cls(1 - test, test)

"""A phenotype with its covariates and kinship, and the test of a pattern given some others."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from kmerit._bits import Bits, Floats
from kmerit.association.relatedness import Relatedness
from kmerit.association.tails import bernoulli_tails, log10_tail
from kmerit.loci._logistic import Logistic, fit_logistic
from kmerit.loci._mixed import Fit, Rotation, reach_of
from kmerit.loci._plain import Plain
from kmerit.loci.lineages import Tree
from kmerit.loci.patterns import Pool

ERROR_RATE = 0.05
"""The chance of any false signal that the threshold allows."""
_FEW_SAMPLES, _FEW_PATTERNS = 200, 1000
_MAIN = 0.4
"""In a small study, a pattern that explains this share of the variance is a main one."""


@dataclass(frozen=True, eq=False)
class Study:
    """`base` has the constant and the covariates. Rows are the pool's tested samples.

    The `response` is what was `measured`, but for any outliers that have been pulled in.
    """

    pool: Pool
    related: Relatedness
    response: Floats
    is_binary: bool
    base: Floats
    tree: Tree
    measured: Floats
    reach: float | None

    @classmethod
    def of(
        cls, pool: Pool, tree: Tree, response: Floats, is_binary: bool, covariates: Floats
    ) -> Self:
        """Covariates that repeat others are dropped, and the rest get the spread of a pattern."""
        varying = covariates[:, np.ptp(covariates, axis=0) > 0]
        centred = varying - varying.mean(axis=0)
        basis, sizes, _ = np.linalg.svd(centred / np.linalg.norm(centred, axis=0), False)
        n = len(response)
        base = np.column_stack([np.ones(n), basis[:, sizes > 1e-8] * np.sqrt(n) / 2])
        reach = reach_of(tree.related, response, base)
        return cls(pool, tree.related, response, is_binary, base, tree, response, reach)

    @property
    def is_small(self) -> bool:
        """Whether one cause can make up much of the kinship, as in an outbreak."""
        return len(self.response) < _FEW_SAMPLES or len(self.pool) < _FEW_PATTERNS

    @property
    def threshold(self) -> float:
        """The log10 p that a signal must reach: Bonferroni's, over the distinct patterns."""
        return float(np.log10(ERROR_RATE / max(len(self.pool), 1)))


class Panel:
    """A few patterns, ready to be tested in any combination. They are known by their position."""

    def __init__(self, study: Study, keys: Floats, rows: Bits) -> None:
        self.study, self.keys, self.rows = study, keys, rows
        present = study.pool.tested.columns(rows)
        self.shares = present.mean(axis=0)
        self.values = present - self.shares
        response = study.response - study.response.mean()
        # At one scale, since an iterative rotation resolves small columns less well.
        self.unit = 2 * float(response.std()) or 1.0
        columns = np.column_stack([self.values, response / self.unit, study.base])
        self.rotation = Rotation(study.related, columns, study.reach)

    def given(self, signals: list[int]) -> "Model":
        return Model(self, signals)


class Model:
    """The phenotype given the covariates and some patterns of a panel, with kinship and without."""

    def __init__(self, panel: Panel, signals: list[int]) -> None:
        self.panel, self.signals, self.study = panel, signals, panel.study
        count = len(panel.keys)
        positions = [*signals, *range(count + 1, panel.rotation.columns.shape[1])]
        self.fixed = panel.rotation.columns[:, positions]
        self.mixed = Fit(panel.rotation, count, positions, _MAIN if self.study.is_small else np.inf)

    @cached_property
    def plain(self) -> Plain:
        return Plain(self.study.response, self.fixed, self.study.is_binary)

    @cached_property
    def with_background(self) -> Logistic:
        """For classes: the chance of class A given the fixed columns and the sample's relatives."""
        columns = np.column_stack([self.fixed, 2 * self.mixed.background * self.panel.unit])
        return fit_logistic(self.study.response, columns)

    def gain(self, pattern: int) -> float:
        """Twice the log likelihood that a pattern adds: the less of with kinship and without."""
        plain = self.plain.gain(self.panel.values[:, pattern])
        return max(min(float(self.mixed.gains[pattern]), plain), 0.0)

    def log10_p(self, pattern: int) -> float:
        """The weakest of the two gains and of the mixed model's test with its tails corrected."""
        return max(float(log10_tail(np.array([self.gain(pattern)]))[0]), self.corrected(pattern))

    def corrected(self, pattern: int) -> float:
        """The score is a weighted sum of the phenotypes. A linear model takes these to be normal
        and alike in spread; here the samples with most weight bring their own."""
        fit = self.mixed
        if fit.is_main[pattern]:
            other = self.panel.given(self.signals)
            other.mixed = fit.as_left_by(pattern)
            return other.corrected(pattern)
        score, information = fit.scores[pattern], fit.information[pattern]
        if np.isinf(information) or fit.is_perfect:
            return 0.0
        weights = fit.projected([pattern])[:, 0]
        squares = np.square(weights)
        assumed = fit.variance * (squares @ (1 / fit.precisions))
        chi_square = score**2 / (information * fit.variance)
        if not self.study.is_binary:
            left = fit.surprises - score / information * weights / fit.precisions
            kept = max(1 - chi_square / fit.freedom, 1e-12)
            excess = max(squares @ np.square(left) / (assumed * kept), 1)
            chi_square = -fit.freedom * np.log(kept)
            return float(log10_tail(np.array([chi_square / excess]))[0])
        chances = self.with_background.chances
        spread = squares @ (chances * (1 - chances))
        total = np.copysign(np.sqrt(chi_square * min(spread, assumed * self.panel.unit**2)), score)
        return float(bernoulli_tails(weights[:, np.newaxis], chances, np.array([total]))[0])

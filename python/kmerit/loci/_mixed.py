"""The linear mixed model, for a few columns at a time and at every heritability at once.

The phenotype varies as V = hK + (1 − h)I. One rotation of the columns into K's eigenvectors makes V
diagonal for every h, so each fit is a small weighted least squares.
"""

from functools import cached_property

import numpy as np

from kmerit._bits import Floats, Indices, expit
from kmerit.association.relatedness import USUAL_HERITABILITY, Relatedness

HERITABILITIES = expit(np.arange(-7, 4.6, 0.25))
"""From 0.001 to 0.99, in even steps of the log odds."""
_REACHES = (0.2, 0.51)
_SPARE_STEPS = 2
_SPREADS = np.r_[0, np.logspace(-5, 3, 49)]
EXPLAINED = 1e-8
"""A column with a smaller share of its variance left is explained by the fixed ones."""


class Rotation:
    """Some columns of numbers, a row per sample, that fits refer to by position.

    With a `reach`, fits try no heritability above it.
    """

    def __init__(self, related: Relatedness, columns: Floats, reach: float | None = None) -> None:
        self.related, self.columns = related, columns
        grid, accurate = HERITABILITIES[(reach or 1) >= HERITABILITIES], reach or USUAL_HERITABILITY
        self.rotated = related.rotate(columns, accurate)
        values, weights = related.spectrum(accurate)
        self.log_determinants = np.log(_variances(grid, values)) @ weights
        self.weights = 1 / _variances(grid, self.rotated.values)
        coordinates = self.rotated.coordinates
        self.products = np.array([(coordinates.T * own) @ coordinates for own in self.weights])


def _variances(heritabilities: Floats, values: Floats) -> Floats:
    return np.asarray(np.outer(heritabilities, np.maximum(values, 0) - 1) + 1)


def reach_of(related: Relatedness, response: Floats, base: Floats) -> float | None:
    """A heritability that is well above the phenotype's, if knowing one saves work.

    An iterative rotation takes steps in proportion to the square root of h / (1 − h).
    """
    columns = np.column_stack([response - response.mean(), base])
    for reach in () if related.is_exact else _REACHES:
        fit = Fit(Rotation(related, columns, reach), 0, list(range(1, columns.shape[1])))
        if fit.step + _SPARE_STEPS < len(fit.rotation.weights):
            return reach
    return None


class Fit:
    """The column `response` given the `fixed` ones, with h fitted by restricted likelihood.

    A column `is_main` if it explains the share `main` of what is left. It is then tested at the h
    that it leaves, since the kinship may be little more than that column itself.
    """

    def __init__(
        self, rotation: Rotation, response: int, fixed: list[int], main: float = np.inf
    ) -> None:
        self.rotation, self.response, self.fixed = rotation, response, fixed
        products = rotation.products
        self.freedom = len(rotation.columns) - len(fixed)
        own = products[:, fixed][:, :, fixed]
        self._slopes = np.linalg.solve(own, products[:, fixed])
        whole = np.einsum("hjj->hj", products)
        # With P the matrix that takes y to its residual, these are xᵀPx and xᵀPy at each h.
        left = whole - np.einsum("hfj,hfj->hj", products[:, fixed], self._slopes)
        self._left = np.where(left > EXPLAINED * whole, left, np.inf)
        fitted = np.einsum("hf,hfj->hj", products[:, response, fixed], self._slopes)
        self._scores = products[:, response] - fitted
        self._floor = EXPLAINED * whole[:, response]
        self._squares = np.maximum(left[:, response], self._floor)
        self._volume = rotation.log_determinants + np.linalg.slogdet(own)[1]
        self._deviances = self.freedom * np.log(self._squares) + self._volume
        self.step = 0 if self.is_perfect else int(np.argmin(self._deviances))
        self.is_main = np.square(self._scores[0]) / (self._left[0] * self._squares[0]) >= main

    @property
    def heritability(self) -> float:
        return float(HERITABILITIES[self.step])

    @property
    def variance(self) -> float:
        return float(self._squares[self.step] / self.freedom)

    @property
    def is_perfect(self) -> bool:
        """Whether the fixed columns leave nothing to explain."""
        return bool(self._squares[0] <= self._floor[0])

    @cached_property
    def _added(self) -> tuple[Floats, Indices]:
        """With each column added: the deviance at each h, and the step of the best h."""
        squares = self._squares[:, np.newaxis] - np.square(self._scores) / self._left
        squares = np.maximum(squares, self._floor[:, np.newaxis])
        deviances = self.freedom * np.log(squares) + self._volume[:, np.newaxis]
        return deviances, np.where(squares[0] <= self._floor[0], 0, deviances.argmin(axis=0))

    @cached_property
    def gains(self) -> Floats:
        """Twice the log likelihood that each column would add, with h fitted afresh for it."""
        deviances, steps = self._added
        gains = _lowest(self._deviances[:, np.newaxis]) - _lowest(deviances)
        at_own = self._deviances[steps] - deviances[steps, np.arange(len(steps))]
        return np.asarray(np.maximum(np.where(self.is_main, at_own, gains), 0))

    def as_left_by(self, column: int) -> "Fit":
        """The same fit, at the h that adding a column would leave."""
        other = Fit(self.rotation, self.response, self.fixed)
        other.step = int(self._added[1][column])
        return other

    def gain_over(self, lineages: list[int], column: int) -> float:
        """A column's gain if each of the `lineages` may also have a random effect of its own."""
        chosen, products = [column, self.response, *lineages], self.rotation.products
        forms = products[:, chosen][:, :, chosen]
        forms = forms - products[:, chosen][:, :, self.fixed] @ self._slopes[:, :, chosen]
        values, vectors = np.linalg.eigh(forms[:, 2:, 2:])
        along = forms[:, :2, 2:] @ vectors
        # By Woodbury's identity, for each h and each variance of the lineages' effects.
        grown = 1 + _SPREADS[:, np.newaxis] * np.maximum(values, 0)[:, np.newaxis]
        taken = np.einsum("hig,hjg,htg->ijht", along, along, _SPREADS[:, np.newaxis] / grown)
        (own, score), (_, squares) = forms[:, :2, :2].transpose(1, 2, 0)[..., np.newaxis] - taken
        volume = self._volume[:, np.newaxis] + np.log(grown).sum(axis=2)
        left = squares - np.square(score) / np.maximum(own, EXPLAINED)
        without, added = (
            _lowest(self.freedom * np.log(np.maximum(each, self._floor[:, np.newaxis])) + volume)
            for each in (squares, left)
        )
        return max(float(without.min() - added.min()), 0.0)

    @property
    def information(self) -> Floats:
        """xᵀPx for each column; infinite for one that the fixed columns explain."""
        return np.asarray(self._left[self.step])

    @property
    def scores(self) -> Floats:
        """xᵀPy for each column."""
        return np.asarray(self._scores[self.step])

    @property
    def coefficients(self) -> Floats:
        return np.asarray(self._slopes[self.step, :, self.response])

    @cached_property
    def covariance(self) -> Floats:
        """Of the `coefficients`, for a `variance` of 1."""
        own = self.rotation.products[self.step][np.ix_(self.fixed, self.fixed)]
        return np.asarray(np.linalg.inv(own))

    def solved(self, columns: list[int]) -> Floats:
        """V⁻¹ times some columns."""
        return self._back(self.rotation.rotated.coordinates[:, columns])

    def projected(self, columns: list[int]) -> Floats:
        """P times some columns."""
        coordinates = self.rotation.rotated.coordinates
        fitted = coordinates[:, self.fixed] @ self._slopes[self.step][:, columns]
        return self._back(coordinates[:, columns] - fitted)

    def _back(self, coordinates: Floats) -> Floats:
        weights = self.rotation.weights[self.step, :, np.newaxis]
        return self.rotation.rotated.back(coordinates * weights)

    def probes(self, count: int) -> Floats:
        """Random columns w for which the sum of (xᵀw)² estimates xᵀPx."""
        probes = self.rotation.related.probes(self.heritability, count)
        slopes = self.covariance @ (self.rotation.columns[:, self.fixed].T @ probes)
        return np.asarray((probes - self.solved(self.fixed) @ slopes) / np.sqrt(count))

    @cached_property
    def precisions(self) -> Floats:
        """One over each sample's variance given all the others, for a `variance` of 1."""
        return self.rotation.related.diagonal(self.heritability)

    @cached_property
    def surprises(self) -> Floats:
        """Each sample's phenotype, less what the fixed columns and the other samples predict."""
        return np.asarray(self.projected([self.response])[:, 0] / self.precisions)

    @property
    def background(self) -> Floats:
        """What each sample's relatives add to its prediction."""
        columns = self.rotation.columns
        fitted = columns[:, self.fixed] @ self.coefficients
        return np.asarray(columns[:, self.response] - fitted - self.surprises)


def _lowest(curves: Floats) -> Floats:
    """Each column's minimum, by a parabola through its lowest point and the two beside it."""
    best = np.argmin(curves, axis=0)
    middle = np.clip(best, 1, len(curves) - 2)
    each = np.arange(curves.shape[1])
    before, at, after = (curves[middle + shift, each] for shift in (-1, 0, 1))
    bend = np.where(best == middle, np.maximum(before + after - 2 * at, 1e-12), np.inf)
    return np.asarray(curves[best, each] - np.square(after - before) / (8 * bend))

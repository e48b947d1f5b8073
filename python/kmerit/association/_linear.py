"""The score test of a linear model, with or without a random effect.

For a pattern x, the slope is xᵀPy / xᵀPx, and chi-square is (xᵀPy)² / (σ² xᵀPx). The tests differ
in how they come by xᵀPx, which is x's information.
"""

from abc import abstractmethod
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kmerit import _core
from kmerit._bits import Bits, Floats, Ids, blocks, is_frequent, pack, unpack
from kmerit.association._adjusted import EXPLAINED, Scored, ScoreTest, every, ratio
from kmerit.association._null_models import NullModel, basis_of, beyond
from kmerit.association._shuffles import Shuffles
from kmerit.association._spectral import Relatedness, variances
from kmerit.association.relatedness import Dense
from kmerit.association.tails import cumulants, from_deviates
from kmerit.index.parts import Parts
from kmerit.resources.blas import interruptibly

Singles = NDArray[np.float32]

_PROBES = 128
_LEADERS = 64


@dataclass(frozen=True, kw_only=True)
class Linear(ScoreTest):
    """
    Attributes
    ----------
    residual, variance : ndarray, float
        Py and σ².
    permuted : list of ndarray
        Blocks of columns, each the residual under a permutation, over its σ.
    cumulants : ndarray
        Of the decorrelated residuals.
    whitening : bool, ndarray
        For the tails: True and Rᵀ, or False and rows to project out of x.
    """

    residual: Floats
    variance: float
    permuted: list[Singles]
    cumulants: Floats
    whitening: tuple[bool, Singles]

    @abstractmethod
    def forms(
        self, patterns: _core.Patterns, spread: Floats, threads: int
    ) -> tuple[Floats, Floats]:
        """xᵀPy and xᵀPx. `spread` is the sum of squares of x about its mean."""

    @property
    def everyone(self) -> Bits:
        return pack(np.ones(len(self.samples), np.bool_))

    def score(self, patterns: _core.Patterns, threads: int) -> Scored:
        n = patterns.count(self.everyone[np.newaxis], threads)[0].astype(np.float64)
        spread = n * (len(self.samples) - n) / len(self.samples)
        scores, left = self.forms(patterns, spread, threads)
        left = np.where((left > EXPLAINED * spread) & (spread > 0), left, 0.0)
        ids, inverse = every(patterns), ratio(np.ones(1), left[:, np.newaxis], otherwise=0.0)
        sums = (patterns.sums(ids, block.astype(np.float64), threads) for block in self.permuted)
        return Scored(
            {"effect": ratio(scores, left, otherwise=np.nan)},
            ratio(np.square(scores), left * self.variance, otherwise=0.0),
            (np.square(block) * inverse for block in sums),
        )

    def tails(self, patterns: _core.Patterns, threads: int, ids: Ids, z: Floats) -> Floats:
        return from_deviates(patterns.linear_tails(ids, z, self.whitening, self.cumulants, threads))


@dataclass(frozen=True, kw_only=True)
class LeastSquares(Linear):
    """`columns` are the residual, then the basis of the covariates."""

    columns: Floats

    @property
    def width(self) -> int:
        return int(self.columns.shape[1])

    def forms(
        self, patterns: _core.Patterns, spread: Floats, threads: int
    ) -> tuple[Floats, Floats]:
        scores, *along = patterns.forms(
            every(patterns), self.everyone, self.columns, None, threads
        ).T
        return scores, spread - sum(map(np.square, along))

    def project(self, columns: Floats) -> Floats:
        return beyond(self.columns[:, 1:], columns)


@dataclass(frozen=True, kw_only=True)
class Mixed(Linear):
    """`precision` is P."""

    precision: Floats

    def forms(
        self, patterns: _core.Patterns, spread: Floats, threads: int
    ) -> tuple[Floats, Floats]:
        residual = self.residual[:, np.newaxis]
        forms = patterns.forms(every(patterns), self.everyone, residual, self.precision, threads)
        return forms[:, 0], forms[:, 1]

    def project(self, columns: Floats) -> Floats:
        return self.precision @ columns


@dataclass(frozen=True, kw_only=True)
class Sketched(Linear):
    """P is not held. The `sketch` S has SSᵀ = P on average, and exactly for leading patterns."""

    sketch: Floats

    @property
    def width(self) -> int:
        return int(self.sketch.shape[1])

    def forms(
        self, patterns: _core.Patterns, spread: Floats, threads: int
    ) -> tuple[Floats, Floats]:
        ids, residual = every(patterns), self.residual[:, np.newaxis]
        scores = patterns.forms(ids, self.everyone, residual, None, threads)[:, 0]
        return scores, np.square(patterns.sums(ids, self.sketch, threads)).sum(axis=1)

    def project(self, columns: Floats) -> Floats:
        return np.asarray(self.sketch @ (self.sketch.T @ columns))

    def leaders(
        self, size: int, min_frequency: float, threads: int, part: _core.Index
    ) -> tuple[Floats, Bits]:
        """The part's largest distinct chi-squares, and their patterns. It has `size` samples."""
        tested = pack(np.isin(np.arange(size), self.samples)[np.newaxis])
        [counts] = part.patterns.count(tested, threads)
        ids = np.flatnonzero(is_frequent(counts, len(self.samples), min_frequency)).astype(
            np.uint32
        )
        batches = self.batches(part.patterns, ids, threads)
        chi_square = np.concatenate([self.score(batch, threads).chi_square for batch in batches])
        best = _largest(chi_square)
        chosen = part.patterns.select(ids[best], self.samples.astype(np.uint32), threads)
        return chi_square[best], chosen.rows(every(chosen))


def linear_test(
    model: NullModel,
    shuffles: Shuffles,
    parts: Parts | None,
    min_frequency: float,
    threads: int,
    **fields: Any,
) -> Linear:
    """The test of a fitted `model`. One with kinship needs the `parts` that it came from."""
    fields |= {
        "permutations": shuffles.count,
        "residual": model.residual,
        "variance": model.squares / model.freedom,
        "cumulants": cumulants(model.decorrelated),
        "permuted": [
            model.recoloured(model.decorrelated[orders.T]).astype(np.float32) for orders in shuffles
        ],
    }
    if model.related is None or parts is None:
        columns = np.column_stack([model.residual, model.basis])
        return LeastSquares(columns=columns, whitening=_projection(model.basis), **fields)
    if isinstance(model.related, Dense):
        need = int(2.5 * model.related.matrix.nbytes) + parts.scan_bytes()
        parts.resources.budget.require(need, "The mixed model", "use --strata")
        precision, root = _precision(model, model.related)
        return Mixed(precision=precision, whitening=(True, root), **fields)
    return _sketched(model, model.related, parts, min_frequency, threads, fields)


def _projection(basis: Floats) -> tuple[bool, Singles]:
    return False, np.ascontiguousarray(basis.T, np.float32)


def _precision(model: NullModel, related: Dense) -> tuple[Floats, Singles]:
    """P, and Rᵀ."""
    assert model.whitened is not None
    values, vectors = related.decomposition
    half = vectors * variances(model.heritability, values) ** -0.25
    root = interruptibly(np.matmul, half, half.T)
    del half
    for block in blocks(len(root), 8 * len(root)):
        root[block] -= root[block] @ model.whitened @ model.whitened.T
    return interruptibly(np.matmul, root, root.T), root.astype(np.float32)


def _sketched(
    model: NullModel,
    related: Relatedness,
    parts: Parts,
    min_frequency: float,
    threads: int,
    fields: dict[str, Any],
) -> Sketched:
    """Sketch P once to find the leading patterns, and again to be exact for them."""
    h, n = model.heritability, related.size
    parts.resources.budget.require(8 * n * 8 * _PROBES, "The mixed model", "use --strata")
    probes = related.probes(h, _PROBES) / np.sqrt(_PROBES)
    # For the shape of the tails it is near enough that the strongest lineages leave nothing.
    values, vectors = related.components(_LEADERS)
    lineages = basis_of(np.hstack([model.basis, vectors[:, variances(h, values) > 4]]))
    sketch = _sketch(model, related, probes, np.empty((n, 0)))
    test = Sketched(sketch=sketch, whitening=_projection(lineages), **fields)
    found = parts.map(partial(test.leaders, len(parts.samples), min_frequency, threads))
    chi_square, rows = (np.concatenate(each) for each in zip(*found, strict=True))
    leaders = unpack(rows[_largest(chi_square)], n).T
    return replace(test, sketch=_sketch(model, related, probes, 1.0 * (leaders != leaders[0])))


def _largest(chi_square: Floats) -> NDArray[np.intp]:
    """A pattern, its complement and its copies in other parts tie, and count once."""
    return np.unique(chi_square, return_index=True)[1][-_LEADERS:]


def _sketch(model: NullModel, related: Relatedness, probes: Floats, exact: Floats) -> Floats:
    """P's part along the `exact` columns in full, and the rest of it by the `probes`."""
    n, h, fixed = related.size, model.heritability, 1 + model.basis.shape[1]
    vectors, values, _ = np.linalg.svd(beyond(model.basis, exact), False)
    columns = np.column_stack([np.ones(n), model.basis, vectors[:, values > 1e-6]])
    rotated = related.rotate(columns, h)
    roots = variances(h, rotated.values)[:, np.newaxis] ** -0.5
    whitened, factor = np.linalg.qr(rotated.coordinates * roots)
    solved = rotated.back(whitened * roots)
    rest = probes - solved @ np.linalg.solve(factor.T, columns.T @ probes)
    sketch = beyond(model.basis, np.hstack([solved[:, fixed:], rest]))
    # In whole units that sum to zero, a pattern and its complement tie exactly.
    unit = np.ldexp(1.0, np.frexp(np.abs(sketch).sum(axis=0))[1] - 52)
    whole = np.rint(sketch / unit)
    whole[0] -= whole.sum(axis=0)
    return np.asarray(whole * unit)

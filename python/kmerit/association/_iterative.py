"""Kinship that is never held, only multiplied: block Lanczos, and stochastic traces.

Block Lanczos is conjugate gradients for many columns and every heritability at once. K's largest
eigenvalues, which are the lineages, would slow it, so they are found once and set apart.
"""

from functools import partial

import numpy as np
from numpy.typing import NDArray

from kmerit._bits import Floats, Indices
from kmerit._errors import InputError, warn
from kmerit.association._spectral import (
    USUAL_HERITABILITY,
    Relatedness,
    Rotated,
    leading,
    signs,
    variances,
)
from kmerit.index.kinship import Kinship
from kmerit.resources.blas import interruptibly, one_thread
from kmerit.resources.running import progress

_COMPONENTS = 128
_SWEEPS = 4
_PROBES = 32

# A bound on the relative error of zᵀV⁻¹z.
_TOLERANCE = 1e-3
_TOLERABLE = 0.1
_MAX_STEPS = 120
_MAX_DIMENSIONS = 5000
_MAX_COLUMNS = 256

Blocks = list[NDArray[np.float32]]


class Iterative(Relatedness):
    def __init__(self, kinship: Kinship) -> None:
        self.size, self._kinship = kinship.size, kinship
        self._scale = kinship.mean_diagonal or 1.0
        self._probed: list[Rotated] = []
        self._probed_to = 0.0
        self._leading = values, vectors, errors = self._sweep(_COMPONENTS)
        # Setting a vector apart ignores its error, so that must be small beside V on both sides.
        settled = errors <= 0.01 * np.sqrt(values * values.min(initial=np.inf))
        self._values = np.append(0, values[settled])
        self._vectors = np.column_stack([np.full(self.size, self.size**-0.5), vectors[:, settled]])

    def _times(self, columns: Floats) -> Floats:
        return self._kinship.times(columns) / self._scale

    def _require(self, columns: int) -> None:
        """Room for so many columns of double precision, beside an open part."""
        parts = self._kinship.parts
        need = 8 * (self.size * columns) + parts.scan_bytes()
        parts.resources.budget.require(
            need, f"The kinship of {self.size:,} samples", "use --strata"
        )

    def _sweep(self, width: int) -> tuple[Floats, Floats, Floats]:
        """Leading eigenvalues and vectors by subspace iteration, with the norm of Kv − λv."""
        self._require(8 * width)
        with one_thread(), progress("Finding lineages", _SWEEPS + 1) as advance:
            product = self._times(signs(self.size, width, 1 << 20))
            for sweep in range(_SWEEPS):
                if advance:
                    advance(sweep + 1)
                basis = _orthonormal(product)[0]
                product = self._times(basis)
            values, turn = leading(*np.linalg.eigh(basis.T @ product), width)
            vectors = basis @ turn
            return values, vectors, np.linalg.norm(product @ turn - vectors * values, axis=0)

    def components(self, count: int) -> tuple[Floats, Floats]:
        values, vectors, _ = self._leading if count <= _COMPONENTS else self._sweep(count + _PROBES)
        return values[:count], vectors[:, :count]

    def rotate(self, columns: Floats, h: float = USUAL_HERITABILITY) -> Rotated:
        if columns.shape[1] > _MAX_COLUMNS:
            raise InputError(
                f"A mixed model of {self.size:,} samples cannot take so many covariates. Drop a "
                "--covariate that has many categories."
            )
        with one_thread():
            apart, norms = self._vectors.T @ columns, np.linalg.norm(columns, axis=0)
            rest = (columns - self._vectors @ apart) / np.where(norms > 0, norms, 1)
            block, first = _orthonormal(rest, 1e-7)
            blocks, band = self._lanczos(block, h)
            values, turn = interruptibly(np.linalg.eigh, band)
            coordinates = np.vstack([apart, turn[: len(first)].T @ (first * norms)])
        back = partial(_back, self._vectors, blocks, turn)
        return Rotated(np.append(self._values, np.maximum(values, 0)), coordinates, back)

    def _lanczos(self, block: Floats, h: float) -> tuple[Blocks, Floats]:
        """Blocks that span `block`, K `block`, and so on; and the lower half of K within them."""
        blocks: Blocks = []
        pieces, width = [], block.shape[1]
        before, link = block[:, :0], np.empty((width, 0))
        # Block elimination of V gives the form of each starting column, and what it has left.
        forms, left, pivot = np.zeros(width), np.eye(width), np.empty((0, 0))
        with progress("Solving the mixed model"):
            while block.shape[1] and len(blocks) < min(_MAX_STEPS, _MAX_DIMENSIONS // width):
                self._require(10 * width)
                product = self._times(block) - before @ link.T
                product -= self._vectors @ (self._vectors.T @ product)
                own = block.T @ product
                product -= block @ own
                blocks.append(block.astype(np.float32))
                pieces.append(np.hstack([link, (own + own.T) / 2]))
                passed = h * h * link @ np.linalg.solve(pivot, link.T)
                pivot = h * own + (1 - h) * np.eye(len(own)) - passed
                solved = np.linalg.solve(pivot, left)
                forms += (left * solved).sum(axis=0)
                before, (block, link) = block, _orthonormal(product, 1e-4)
                left = -h * link @ solved
                if (np.square(left).sum(axis=0) <= _TOLERANCE * (1 - h) * forms).all():
                    break
        if (np.square(left).sum(axis=0) > _TOLERABLE * (1 - h) * forms).any():
            warn(
                "The mixed model did not settle, so its p-values are approximate. That happens "
                "with a heritability near 1, or with many covariates. Compare with --strata."
            )
        size, end = sum(map(len, pieces)), 0
        self._require(5 * size * size // self.size)
        band = np.zeros((size, size))
        for piece in pieces:
            end += len(piece)
            band[end - len(piece) : end, end - piece.shape[1] : end] = piece
        return blocks, band

    def _probe_blocks(self, h: float, count: int) -> list[Rotated]:
        """The runs are kept, since every fit asks for the same probes."""
        if h > self._probed_to:
            self._probed, self._probed_to = [], h
        while _PROBES * len(self._probed) < count:
            columns = signs(self.size, _PROBES, len(self._probed))
            self._probed.append(self.rotate(columns, self._probed_to))
        return self._probed[: -(-count // _PROBES)]

    def probes(self, h: float, count: int) -> Floats:
        runs = self._probe_blocks(min(h, max(self._probed_to, USUAL_HERITABILITY)), count)
        return np.hstack([run.power(h, -0.5) for run in runs])[:, :count]

    def spectrum(self, h: float = USUAL_HERITABILITY) -> tuple[Floats, Floats]:
        [run], known = self._probe_blocks(h, _PROBES), len(self._values)
        weights = np.square(run.coordinates[known:]).sum(axis=1)
        weights *= (self.size - known) / (weights.sum() or 1)
        return run.values, np.append(np.ones(known), weights)

    def diagonal(self, h: float) -> Floats:
        """Exact along the lineages, and elsewhere the same for all samples."""
        (values, weights), known = self.spectrum(min(h, USUAL_HERITABILITY)), len(self._values)
        inverse = 1 / variances(h, values)
        rest = weights[known:] @ inverse[known:] / max(self.size - known, 1)
        return np.asarray(rest + np.square(self._vectors) @ (inverse[:known] - rest))

    def among(self, rows: Indices) -> Floats:
        return self._kinship.matrix(rows) / self._scale


def _orthonormal(columns: Floats, least: float = 0.0) -> tuple[Floats, Floats]:
    """Q and R with `columns` = QR, but for directions shorter than `least` or lost in rounding."""
    factor = np.eye(columns.shape[1])
    # Through the Gram matrix, which is quick, and twice, which makes it accurate.
    for shortest in (least, 0.0):
        squares, turn = np.linalg.eigh(columns.T @ columns)
        kept = squares > max(shortest**2, 1e-13 * squares.max(initial=0))
        lengths, turn = np.sqrt(squares[kept]), turn[:, kept]
        columns, factor = columns @ (turn / lengths), (turn * lengths).T @ factor
    return columns, factor


def _back(vectors: Floats, blocks: Blocks, turn: Floats, coordinates: Floats) -> Floats:
    with one_thread():
        known = vectors.shape[1]
        total, rest = vectors @ coordinates[:known], turn @ coordinates[known:]
        for block in blocks:
            total += block @ rest[: block.shape[1]]
            rest = rest[block.shape[1] :]
    return total

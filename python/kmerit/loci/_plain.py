"""The phenotype given some fixed columns and no kinship: logistic for classes, else linear."""

from dataclasses import dataclass

import numpy as np

from kmerit._bits import Floats
from kmerit.loci._logistic import fit_logistic
from kmerit.loci._mixed import EXPLAINED
from kmerit.loci.patterns import Batch


@dataclass(frozen=True, eq=False)
class PlainScore:
    """The score test. Its columns are the residuals, their variances, then the fixed directions."""

    columns: Floats

    def chi_squares(self, batch: Batch) -> Floats:
        score, spread, *explained = batch.sums(self.columns).T
        left = spread - sum(np.square(each) for each in explained)
        return np.asarray(np.square(score) / np.where(left > EXPLAINED * spread, left, np.inf))


class Plain:
    def __init__(self, response: Floats, fixed: Floats, is_binary: bool) -> None:
        self._response, self._fixed = response, fixed
        self._logistic = fit_logistic(response, fixed) if is_binary else None
        self._basis = np.linalg.qr(fixed)[0]
        self._freedom = len(response) - fixed.shape[1]

    def _left(self, column: Floats) -> Floats:
        return np.asarray(column - self._basis @ (self._basis.T @ column))

    def gain(self, column: Floats) -> float:
        """Twice the log likelihood that `column` would add."""
        if (null := self._logistic) is not None:
            # Centred, so that a pattern and its complement gain alike under the prior.
            columns = np.column_stack([self._fixed, column - column.mean()])
            return null.deviance - fit_logistic(self._response, columns, null.coefficients).deviance
        own, residual = self._left(column), self._left(self._response)
        if own @ own <= EXPLAINED * (column @ column):
            return 0.0
        share = float((own @ residual) ** 2 / (own @ own * (residual @ residual)))
        return float(-self._freedom * np.log(max(1 - share, EXPLAINED)))

    def score(self) -> PlainScore:
        if (null := self._logistic) is not None:
            residual, variances = self._response - null.chances, null.chances * (1 - null.chances)
            root = np.linalg.cholesky(null.information)
            directions = np.linalg.solve(root, self._fixed.T * variances).T
        else:
            residual = self._left(self._response)
            variances = np.full(len(residual), residual @ residual / self._freedom)
            directions = self._basis * np.sqrt(variances[0])
        return PlainScore(np.column_stack([residual, variances, directions]))

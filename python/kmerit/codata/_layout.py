"""From the columns of X to those of a study, and back."""

import numpy as np

from kmerit._bits import Floats, Indices
from kmerit.codata._design import Design, as_design


class Layout:
    """Where the columns of a study sit in X, and how to undo their standardisation."""

    def __init__(self, design: Design, features: Indices, covariates: Floats, places: Indices):
        self.features = features
        self._mean, self._factor = design.mean, design.factor
        standard = as_design(covariates, standardize=True)
        self.unpenalised = np.ones((design.shape[0], 1))
        independent = []
        for j in range(len(places)):
            wider = np.hstack([self.unpenalised, standard.columns(np.array([j]))])
            if np.linalg.matrix_rank(wider, rtol=1e-7) == wider.shape[1]:
                self.unpenalised = wider
                independent.append(j)
        self._places = places[independent]
        self._covariate_mean = standard.mean[independent]
        self._covariate_factor = standard.factor[independent]

    def restore(self, alpha: Floats, beta: Floats, width: int) -> tuple[Floats, Floats]:
        """Coefficients of X's columns, and the intercept. Leading axes are kept."""
        slopes, effects = beta * self._factor, alpha[..., 1:] * self._covariate_factor
        coef = np.zeros((*beta.shape[:-1], width))
        coef[..., self.features], coef[..., self._places] = slopes, effects
        return coef, alpha[..., 0] - slopes @ self._mean - effects @ self._covariate_mean

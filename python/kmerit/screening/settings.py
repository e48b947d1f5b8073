"""The options of a screen."""

from dataclasses import dataclass
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from kmerit import _core
from kmerit._bits import Floats
from kmerit._checks import check_probability, fraction
from kmerit._errors import InputError


@dataclass(frozen=True)
class Screening:
    """The options of the screen."""

    class_prior: float = 0.5
    sought: float = 10
    causal_prior: float | None = None
    min_frequency: float = 0.0
    threads: int = 1

    def __post_init__(self) -> None:
        fraction("class_prior", self.class_prior)
        fraction("min_frequency", self.min_frequency, 0.5)
        if not (isinstance(self.sought, Real) and 0 < self.sought < np.inf):
            raise InputError(f"sought must be above 0, got {self.sought!r}.")
        check_probability("causal_prior", self.causal_prior)

    def causal(self, screened: ArrayLike) -> Floats:
        """Q0 for features that are each one of so many `screened`."""
        sizes, size = np.unique(screened, return_inverse=True)
        return np.array([_core.causal_prior(self.causal_prior, self.sought, n) for n in sizes])[
            size
        ]

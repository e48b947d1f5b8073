"""Columns of the sample table that enter a linear model unpenalised."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from kmerit._bits import Floats, Mask
from kmerit._errors import InputError
from kmerit.samples import Cohort

_MAX_LEVELS = 100


@dataclass(frozen=True)
class Covariate:
    """A column of numbers, or of `levels`, each but the first with an indicator."""

    name: str
    levels: list[str] | None

    @classmethod
    def of(cls, cohort: Cohort, name: str, rows: Mask) -> Self:
        cells = [
            cell for cell, used in zip(cohort.column(name), rows, strict=True) if used and cell
        ]
        # A stray word among numbers is a slip that `values` reports, not a sign of categories.
        if 2 * sum(_looks_numeric(cell) for cell in cells) > len(cells):
            return cls(name, None)
        levels = sorted({cell.casefold() for cell in cells})
        if len(levels) > _MAX_LEVELS:
            raise InputError(
                f"Covariate {name!r} has {len(levels):,} categories, and the limit is "
                f"{_MAX_LEVELS}. Merge the rare ones."
            )
        return cls(name, levels)

    @property
    def terms(self) -> list[str]:
        """The names of its columns."""
        if self.levels is None:
            return [self.name]
        return [f"{self.name}={level}" for level in self.levels[1:]]

    def values(self, cohort: Cohort, rows: Mask) -> Floats:
        """Its columns for every sample. Those in `rows` must have a value."""
        cells = cohort.column(self.name)
        for row in np.flatnonzero(rows):
            cell = cells[row]
            if cell is None:
                raise InputError(
                    f"Sample {cohort.names[row]!r} has no value of covariate {self.name!r}. "
                    "Fill it in, or leave the sample out."
                )
            if self.levels is not None and cell.casefold() not in self.levels:
                raise InputError(
                    f"Sample {cohort.names[row]!r} has {self.name} {cell!r}, which the model has "
                    f"not seen. It knows: {', '.join(self.levels)}."
                )
        if self.levels is None:
            return cohort.numbers(self.name)[:, None]
        folded = np.array([(cell or "").casefold() for cell in cells])
        return np.asarray(folded[:, None] == np.array(self.levels[1:], str), dtype=np.float64)


def covariate_values(covariates: list[Covariate], cohort: Cohort, rows: Mask) -> Floats:
    """The columns of all `covariates`, side by side."""
    columns = (covariate.values(cohort, rows) for covariate in covariates)
    return np.hstack([np.empty((cohort.size, 0)), *columns])


def _looks_numeric(cell: str) -> bool:
    try:
        float(cell.replace(",", ""))
    except ValueError:
        return False
    return True

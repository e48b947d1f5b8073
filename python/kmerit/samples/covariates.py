"""Columns of the sample table that a test or a model adjusts for."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from kmerit._bits import Floats, Mask
from kmerit._errors import InputError
from kmerit.samples import Cohort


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
        return cls(name, sorted({cell.casefold() for cell in cells}))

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


@dataclass(frozen=True, eq=False)
class Covariates:
    """Named columns of numbers, a row for every sample. Only the `complete` rows have values."""

    columns: list[Covariate]
    values: Floats
    complete: Mask

    @classmethod
    def read(cls, cohort: Cohort, names: list[str], rows: Mask, *, drop_missing: bool) -> Self:
        """A sample of `rows` that lacks a value is dropped, or else refused."""
        for name in names if drop_missing else []:
            rows = rows & np.array([cell is not None for cell in cohort.column(name)])
        return cls.of([Covariate.of(cohort, name, rows) for name in names], cohort, rows)

    @classmethod
    def of(cls, columns: list[Covariate], cohort: Cohort, rows: Mask) -> Self:
        """The values of columns whose categories are known already, as a model's are."""
        blocks = (column.values(cohort, rows) for column in columns)
        return cls(columns, np.hstack([np.empty((cohort.size, 0)), *blocks]), rows)

    @property
    def terms(self) -> list[str]:
        return [term for column in self.columns for term in column.terms]


def _looks_numeric(cell: str) -> bool:
    try:
        float(cell.replace(",", ""))
    except ValueError:
        return False
    return True

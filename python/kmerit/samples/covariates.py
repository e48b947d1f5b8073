"""Columns of the sample table that a test or a model adjusts for."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from kmerit._bits import Floats, Mask
from kmerit._errors import InputError
from kmerit.files.spelling import label_key
from kmerit.samples._cells import Groups
from kmerit.samples._cohort import Cohort
from kmerit.samples._table import mostly_numbers


@dataclass(frozen=True)
class Covariate:
    """A column of numbers, or of `levels`, each but the first with an indicator."""

    name: str
    levels: list[str] | None

    @classmethod
    def of(cls, cohort: Cohort, name: str, rows: Mask) -> Self:
        cells = [c for c, used in zip(cohort.column(name), rows, strict=True) if used and c]
        # A stray word among numbers is a slip that `values` reports, not a sign of categories.
        return cls(name, None if mostly_numbers(cells) else sorted(set(map(label_key, {*cells}))))

    @property
    def terms(self) -> list[str]:
        """The names of its columns."""
        if self.levels is None:
            return [self.name]
        return [f"{self.name}={level}" for level in self.levels[1:]]

    def values(self, cohort: Cohort, rows: Mask) -> Floats:
        """Its columns for every sample. Those in `rows` must have a value."""
        known = {label_key(level): position for position, level in enumerate(self.levels or ())}
        groups = Groups.of(cohort.column(self.name, known))
        for row in np.flatnonzero(rows & (groups.codes < 0))[:1]:
            raise InputError(
                f"Sample {cohort.names[row]!r} has no value of covariate {self.name!r}. "
                "Fill it in, or leave the sample out."
            )
        if self.levels is None:
            try:
                return cohort.numbers(self.name)[:, None]
            except InputError as error:
                raise InputError(
                    f"{error} If this covariate is categories, start each with a letter."
                ) from None
        levels = np.array([*(known.get(label_key(n), -1) for n in groups.names), -1])[groups.codes]
        for row in np.flatnonzero(rows & (levels < 0))[:1]:
            raise InputError(
                f"Sample {cohort.names[row]!r} has {groups.names[groups.codes[row]]!r} in "
                f"covariate {self.name!r}, which the model has not seen. "
                f"It knows: {', '.join(self.levels)}."
            )
        return np.asarray(levels[:, None] == np.arange(1, len(self.levels)), dtype=np.float64)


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

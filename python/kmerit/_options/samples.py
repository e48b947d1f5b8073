"""Options that say who the samples are, and what is known of them."""

import math
from dataclasses import dataclass
from numbers import Real
from typing import Any, Self

from kmerit._errors import InputError
from kmerit._options.checks import Names
from kmerit._options.declare import Group, choice, option, real, switch


def _finite(name: str, value: object) -> float:
    if not (isinstance(value, Real) and math.isfinite(value)):
        raise InputError(f"{name} must be a number, got {value!r}.")
    return float(value)


@dataclass(frozen=True, eq=False)
class SampleTables:
    """`SampleOptions`, as the loaders of `kmerit.samples` take them."""

    sources: tuple[Any, ...]
    name_column: str | None = None
    allow_missing: bool = False

    @classmethod
    def of(cls, samples: Any, name_column: str | None = None, allow_missing: bool = False) -> Self:
        several = samples if isinstance(samples, list | tuple) else [samples]
        return cls(tuple(each for each in several if each is not None), name_column, allow_missing)


@dataclass(frozen=True, eq=False)
class SampleOptions(Group):
    samples: Any = option(
        "TABLE",
        "A table with a row per sample: its name, its labels and, if no other input is given, its "
        "files in a column `path`. Several are joined by sample.",
        file="read",
        repeatable=True,
    )
    sample_column: str | None = option(
        "COLUMN", "The table's column of sample names, if it is not found by its header."
    )
    allow_missing: bool = switch("Leave out listed samples that have no sequence, and say so.")

    @property
    def sample_table(self) -> SampleTables | None:
        """None if none of these options is set."""
        tables = SampleTables.of(self.samples, self.sample_column, self.allow_missing)
        return tables if tables.sources or tables.name_column or tables.allow_missing else None


@dataclass(frozen=True, eq=False)
class LabelOptions(Group):
    label: Names = option("COLUMN", "The table's column of phenotypes.", repeatable=True)
    positive: object = option(
        "VALUE", "A label value of class A, if it cannot be inferred.", repeatable=True
    )
    negative: object = option(
        "VALUE", "A label value of class B. By default, all the rest.", repeatable=True
    )
    label_type: str | None = choice(
        ("classes", "categories", "quantity"),
        "What the label holds. By default two classes, or a quantity if it is numbers of which "
        "any has a fraction, < or >.",
    )
    transform: str | None = choice(
        ("none", "log2", "rank"),
        "The scale of a quantity. By default log2 for a doubling-dilution series, else none. "
        "rank gives the normal scores of the ranks.",
    )
    threshold: float | None = real(
        "Make two classes of a quantity: class A is X or more.", None, _finite
    )


@dataclass(frozen=True, eq=False)
class CovariateOptions(Group):
    covariate: Names = option("COLUMN", "A column of the table to adjust for.", repeatable=True)


@dataclass(frozen=True, eq=False)
class MatrixOptions(Group):
    matrix: Any = option(
        "TABLE",
        "Numeric features in place of DNA: a column `sample`, then one per feature.",
        file="read",
    )

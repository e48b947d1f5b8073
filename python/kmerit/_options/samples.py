"""Options that say who the samples are, and what is known of them."""

from dataclasses import dataclass
from typing import Any

from kmerit._options.checks import Names
from kmerit._options.declare import Group, option


@dataclass(frozen=True, eq=False)
class SampleOptions(Group):
    samples: Any = option(
        "TABLE",
        "A table with a row per sample: its name, its labels and, if no other input is given, its "
        "files in a column `path`.",
        file="read",
    )

    @property
    def sample_table(self) -> Any:
        """These options as the loaders of `kmerit.samples` take them."""
        return self.samples


@dataclass(frozen=True, eq=False)
class LabelOptions(Group):
    label: Names = option("COLUMN", "The table's column of classes.", repeatable=True)
    positive: object = option("VALUE", "The label value of class A, if it cannot be inferred.")
    negative: object = option("VALUE", "The label value of class B. By default, all the rest.")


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

"""Reading users' tables for a plot.

Columns become NumPy arrays at once, because Polars cannot compute in a forked child.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from kmerit._bits import Floats
from kmerit._errors import InputError
from kmerit.files.summary import Summary
from kmerit.files.text import quoted, some
from kmerit.report._drawing import shortened

TableLike = pl.DataFrame | Mapping[str, Any]

_LOCUS_TAG = re.compile(r"\w*\d{4,}\w?")


@dataclass(frozen=True)
class Rows:
    """Some rows of a table. `remedy` says where a table with the right columns comes from."""

    frame: pl.DataFrame
    numbers: NDArray[np.intp]
    remedy: str

    @classmethod
    def of(cls, table: TableLike, remedy: str = "") -> "Rows":
        if not isinstance(table, pl.DataFrame | Mapping):
            raise InputError(f"A Polars frame is needed, got {type(table).__name__}. {remedy}")
        frame = table if isinstance(table, pl.DataFrame) else pl.DataFrame(dict(table))
        return cls(frame, np.arange(frame.height), remedy)

    def __len__(self) -> int:
        return len(self.numbers)

    def __contains__(self, name: str) -> bool:
        return name in self.frame.columns

    def __getitem__(self, name: str) -> NDArray[Any]:
        """A column, with None for missing text and NaN for missing numbers."""
        return self._column(name).to_numpy()[self.numbers]

    def cells(self, name: str) -> list[Any]:
        """A column as Python values. For a few rows of a long table this is the quick way."""
        column = self._column(name)
        return [column[number] for number in self.numbers.tolist()]

    def take(self, chosen: Any) -> "Rows":
        return Rows(self.frame, self.numbers[chosen], self.remedy)

    def groups(self, *names: str) -> dict[tuple[Any, ...], "Rows"]:
        """The rows that share each combination of values, in order of first appearance."""
        places: dict[tuple[Any, ...], list[int]] = {}
        for place, key in enumerate(zip(*(self[name].tolist() for name in names), strict=True)):
            places.setdefault(key, []).append(place)
        return {key: self.take(chosen) for key, chosen in places.items()}

    def _column(self, name: str) -> pl.Series:
        if name not in self:
            raise InputError(f"The table has no column {quoted(name)}. {self.remedy}")
        return self.frame.get_column(name)


def ranked(ranking: TableLike, label: str | None) -> Rows:
    """One label's rows of a ranking."""
    rows = Rows.of(ranking, "Give a ranking from kmerit.scan.")
    if "label" not in rows or not len(rows):
        return rows
    labels = rows["label"]
    return rows.take(labels == _chosen(list(dict.fromkeys(labels.tolist())), label))


def label_facts(summary: Summary, label: str | None) -> Summary:
    """One label's part of a scan's summary."""
    if not isinstance(summary, Mapping) or "labels" not in summary:
        raise InputError("A scan's summary is needed: the dict that scan(summary=...) fills.")
    facts: dict[str, Summary] = {each["label"]: each for each in summary["labels"]}
    return facts[_chosen(list(facts), label)]


def _chosen(labels: list[str], label: str | None) -> str:
    if label is None and len(labels) == 1:
        return labels[0]
    if label is None or label not in labels:
        raise InputError(f"Choose one of the scan's labels with label=: {some(map(str, labels))}.")
    return label


def strength(rows: Rows) -> tuple[Floats, str]:
    """−log10 p, adjusted if the scan was, and its name."""
    if "adjusted_log10_p" in rows:
        return -rows["adjusted_log10_p"], "−log₁₀ adjusted p"
    return -rows["log10_p"], "−log₁₀ p"


def gene_titles(rows: Rows) -> list[str | None]:
    """Each row's gene. One that has a bare locus tag for a name goes by its product."""
    pairs = zip(rows.cells("gene"), rows.cells("product"), strict=True)
    titles = [
        product if product and (not gene or _LOCUS_TAG.fullmatch(gene)) else gene
        for gene, product in pairs
    ]
    known = rows.cells("known_gene") if "known_gene" in rows else [None] * len(rows)
    return [name or title for name, title in zip(known, titles, strict=True)]


def row_names(rows: Rows) -> list[str]:
    """Each row's gene and change, or else its feature."""
    features = [shortened(feature, 17) for feature in rows.cells("feature")]
    if "gene" not in rows:
        return features
    changes: list[str | None] = [None] * len(rows)
    if "change" in rows:
        sides = zip(rows.cells("change"), rows.cells("change_in"), strict=True)
        changes = [name and f"{'no ' * (side == 'others')}{name}" for name, side in sides]
    named = zip(features, gene_titles(rows), rows.cells("distance"), changes, strict=True)
    return [
        f"{gene} {change}" if change else f"near {gene}" if gene and distance else gene or feature
        for feature, gene, distance, change in named
    ]

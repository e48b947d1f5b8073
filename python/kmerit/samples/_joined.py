"""Several sample tables as one."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import numpy as np

from kmerit._bits import Floats
from kmerit.samples._table import Table, fold


@dataclass(frozen=True, eq=False)
class Joined(Table):
    """The rows of each table in turn, under the columns of all.

    A sample then has a row from each table that lists it, and those must agree like any others.
    """

    parts: Sequence[Table] = field(kw_only=True)

    @classmethod
    def of(cls, parts: Sequence[Table], names: list[str]) -> Self:
        """`names` are those of all the rows. They replace each part's own column of names."""
        headers: dict[str, str] = {"sample": "sample"}
        for part in parts:
            for header in part.headers:
                if header != part.key or fold(header) in ("path", "sequence"):
                    headers.setdefault(fold(header), header)
        cells = [
            [cell for part in parts for cell in _column(part, header)]
            for header in [*headers.values()][1:]
        ]
        place = " and ".join(part.place for part in parts)
        lines = [line for part in parts for line in part.lines]
        return cls(place, [*headers.values()], [names, *cells], lines, "sample", parts=parts)

    def line(self, row: int) -> str:
        return self.where(row)

    def where(self, row: int) -> str:
        part, own = self._origin(row)
        return part.where(own)

    def folder_of(self, row: int) -> Path | None:
        return self._origin(row)[0].folder

    def as_numbers(self, name: str, cells: list[str]) -> Floats:
        """Each table has its own decimal mark."""
        ends = np.cumsum([len(part) for part in self.parts])
        return np.concatenate(
            [
                part.as_numbers(name, cells[end - len(part) : end])
                for part, end in zip(self.parts, ends, strict=True)
            ]
        )

    def _origin(self, row: int) -> tuple[Table, int]:
        for part in self.parts:
            if row < len(part):
                break
            row -= len(part)
        return part, row


def _column(table: Table, name: str) -> list[str]:
    return table.column(name) if name in table else [""] * len(table)

"""A user's table, with every cell as text."""

import math
import re
from collections.abc import Container, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from kmerit._errors import InputError, warn
from kmerit.files.spelling import label_key
from kmerit.files.text import quoted, some
from kmerit.samples._cells import Groups, doubtful_code, is_missing, missing_codes
from kmerit.samples._numbers import any_number, decimal_marks, read_number

_NOT_PLAIN = re.compile(r"[^0-9eE.+-]")
_SEPARATORS = re.compile(r"[\s_]+")


def fold(header: str) -> str:
    """The form in which column names are compared: ``#Sample ID`` is ``sample_id``."""
    return _SEPARATORS.sub("_", header.strip().lstrip("#").strip().casefold())


def mostly_numbers(cells: Sequence[str]) -> bool:
    return 2 * sum(any_number(cell) is not None for cell in cells) > len(cells)


@dataclass(frozen=True, eq=False)
class Table:
    """Rows under a header. Cells are stripped of spaces, and an empty cell is ``""``.

    Attributes
    ----------
    place : str
        How messages name the table.
    headers : list of str
        Column names as typed. Look-ups ignore letter case.
    cells : list of list of str
        One list per column.
    lines : sequence of int
        Each row's line in the file, or its row in a sheet or frame, from 1.
    key : str
        The header of the column that names the rows.
    folder : Path or None
        Where the file lies.
    delimiter : str or None
        None unless the table was text.
    """

    place: str
    headers: list[str]
    cells: list[list[str]]
    lines: Sequence[int]
    key: str
    folder: Path | None = None
    delimiter: str | None = None

    def __len__(self) -> int:
        return len(self.lines)

    def __contains__(self, name: str) -> bool:
        return fold(name) in self._positions

    def line(self, row: int) -> str:
        """Such as ``line 14``."""
        return f"{'line' if self.delimiter else 'row'} {self.lines[row]}"

    def where(self, row: int) -> str:
        """The start of a message about a row, such as ``labels.tsv, line 14``."""
        return f"{self.place}, {self.line(row)}"

    def folder_of(self, row: int) -> Path | None:
        """Where the paths in a row start from."""
        return self.folder

    def cell_at(self, name: str, row: int) -> str:
        """The start of a message about a cell: its place, its text and its column."""
        cell = self.column(name)[row]
        return f"{self.where(row)}: {quoted(cell)} in column {quoted(self.header(name))}"

    def header(self, name: str) -> str:
        """A column's name as the table spells it."""
        return self.headers[self._position(name)]

    def column(self, name: str) -> list[str]:
        """A column's cells. Refuses, listing the columns, if there is no such one."""
        return self.cells[self._position(name)]

    def values(self, name: str, known: Container[str] = ()) -> list[str | None]:
        """A column's cells, with None for no value. Warns of codes for it, such as ``-9``.

        A code whose `label_key` is `known` is a value after all.
        """
        cells = self.column(name)
        if codes := {code for code in missing_codes(cells) if label_key(code) not in known}:
            warn(
                f"{self.place}: {some(sorted(codes))} in column {quoted(self.header(name))} "
                f"is read as no value, in {sum(cell in codes for cell in cells):,} of its rows. "
                "If it is a value, spell it otherwise."
            )
        return [None if cell in codes or is_missing(cell) else cell for cell in cells]

    def groups(self, name: str) -> Groups:
        """A column of categories."""
        return Groups.of(self.values(name))

    def is_numeric(self, name: str) -> bool:
        """Whether a column is meant as numbers. `numbers` reports a stray word among them."""
        return mostly_numbers([cell for cell in self.values(name) if cell is not None])

    def numbers(self, name: str) -> NDArray[np.float64]:
        """A column of finite numbers, with NaN for a missing value."""
        values = self.as_numbers(name, [cell or "" for cell in self.values(name)])
        self.doubt(name, values)
        return values

    def doubt(self, name: str, values: NDArray[np.float64]) -> None:
        """Warn of a number among a column's `values` that may be a code for no value."""
        if (code := doubtful_code(values)) is not None:
            warn(
                f"{self.cell_at(name, int(np.argmax(values == code)))} is used as a number. If it "
                "stands for no value, write NA."
            )

    def as_numbers(self, name: str, cells: list[str]) -> NDArray[np.float64]:
        """As `numbers`, for `cells` that were cut from those of the column."""
        # Where semicolons separate cells, 1.500 may well be fifteen hundred.
        if self.delimiter != ";" and not _NOT_PLAIN.search("".join(cells)):
            try:
                values = np.array([cell or "nan" for cell in cells], dtype=np.float64)
                if not np.isinf(values).any():
                    return values
            except ValueError:
                pass  # The careful reading below names the line.
        marks = decimal_marks(cells)
        if not marks and (self.delimiter == ";" or any("," in cell for cell in cells)):
            marks = self._decimal_marks
        return np.array([self._number(name, row, cell, marks) for row, cell in enumerate(cells)])

    def _number(self, name: str, row: int, cell: str, marks: set[str]) -> float:
        if is_missing(cell):
            return math.nan
        if len(marks) == 1:
            readings = {read_number(cell, *marks)}
        elif not marks and "," not in cell:
            readings = {read_number(cell, ".")}
        else:
            readings = {read_number(cell, mark) for mark in ".,"}
        values = sorted(value for value in readings if value is not None and math.isfinite(value))
        if len(values) == 1:
            return values[0]
        start = self.cell_at(name, row)
        if values:
            raise InputError(
                f"{start} could be {values[0]:g} or {values[1]:g}. "
                "Write numbers with a decimal point and no thousands separator."
            )
        raise InputError(f"{start} is not a finite number. Write a plain number, such as 0.25.")

    @cached_property
    def _decimal_marks(self) -> set[str]:
        return decimal_marks(chain.from_iterable(self.cells))

    @cached_property
    def _positions(self) -> dict[str, list[int]]:
        positions: dict[str, list[int]] = {}
        for position, header in enumerate(self.headers):
            positions.setdefault(fold(header), []).append(position)
        return positions

    def _position(self, name: str) -> int:
        found = self._positions.get(fold(name), [])
        if not found:
            raise InputError(
                f"{self.place}: there is no column {quoted(name)}. "
                f"Choose among its columns: {some(self.headers, 40)}."
            )
        found = [position for position in found if self.headers[position] == name] or found
        if len(found) > 1:
            raise InputError(
                f"{self.place}: {len(found)} columns are named {quoted(name)}. "
                "Rename or remove all but one."
            )
        return found[0]

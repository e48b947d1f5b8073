"""A sample table: its samples, their files, and how they match those of an input."""

import difflib
import os
import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from kmerit._errors import InputError, warn
from kmerit._options.samples import SampleTables
from kmerit.files.spelling import label_key
from kmerit.files.text import quoted, some
from kmerit.samples._cells import is_missing, missing_codes
from kmerit.samples._file_names import sample_name
from kmerit.samples._folders import check_separate, own_files
from kmerit.samples._joined import Joined
from kmerit.samples._reading import read_table
from kmerit.samples._table import Table, fold

_PATH = re.compile(r"path_?\d*")


class Sheet:
    """A table whose rows are grouped by sample. An *entry* is a position in `names`."""

    def __init__(self, given: SampleTables) -> None:
        self.allow_missing = given.allow_missing
        tables = _read(given)
        own_names = [_row_names(table) for table in tables]
        names = [name for each in own_names for name in each]
        self.table = table = tables[0] if len(tables) == 1 else Joined.of(tables, names)
        self.path_columns = [name for name in table.headers if _PATH.fullmatch(fold(name))]
        if len(tables) > 1:
            _check_overlap(tables, own_names)
        groups: dict[str, list[int]] = {}
        for row, name in enumerate(names):
            groups.setdefault(_composed(name), []).append(row)
        self.names = [names[rows[0]] for rows in groups.values()]
        self.rows = list(groups.values())

    def label_columns(self) -> list[str]:
        """The columns that do not say what or where a sample is."""
        taken = {self.table.key, *self.path_columns}
        return [n for n in self.table.headers if n not in taken and fold(n) != "sequence"]

    def telling_rows(self, column: str) -> list[int]:
        """For each entry, a row that has its value in `column`. Repeated rows must agree."""
        cells = self.table.column(column)
        if len(self.rows) == len(cells):
            return list(range(len(cells)))
        codes = missing_codes(cells)
        telling = []
        for name, rows in zip(self.names, self.rows, strict=True):
            filled = [row for row in rows if not is_missing(cells[row])]
            first, *others = [r for r in filled if cells[r] not in codes] or filled[:1] or rows[:1]
            for row in others:
                if label_key(cells[row]) != label_key(cells[first]):
                    raise InputError(
                        f"{self.table.where(row)}: sample {quoted(name)} has "
                        f"{self.table.header(column)} {quoted(cells[row])}, but "
                        f"{quoted(cells[first])} on {self.table.line(first)}. "
                        "Remove one row, or give the two samples different names."
                    )
            telling.append(first)
        return telling

    def match(self, names: Sequence[str], place: str) -> NDArray[np.intp]:
        """The entry of each sample of an input, or -1 if the table does not list it."""
        known = {_composed(name): entry for entry, name in enumerate(self.names)}
        entries = np.array([known.get(_composed(name), -1) for name in names], dtype=np.intp)
        counts = np.bincount(entries[entries >= 0], minlength=1)
        if counts.max() > 1:
            raise InputError(
                f"{place}: {counts.max()} samples are named {quoted(self.names[counts.argmax()])}, "
                f"so {self.table.place} cannot tell them apart. Give them different names. "
                "A record's name ends at the first space."
            )
        return entries

    def files(self) -> tuple[dict[int, list[Path]], dict[int, str]]:
        """The files of the entries that have them all, and what is wrong with each other one."""
        columns = [self.table.column(name) for name in self.path_columns]
        found, faults = {}, {}
        for entry, rows in enumerate(self.rows):
            cells = [
                (r, column[r]) for r in rows for column in columns if not is_missing(column[r])
            ]
            paths = []
            for row, cell in cells:
                if (path := self._locate(cell, row)) is None:
                    faults[entry] = f"{self.table.where(row)}: there is no file {quoted(cell)}"
                    break
                paths += (own_files(path) or [path]) if path.is_dir() else [path]
            if not cells:
                faults[entry] = f"{self.table.where(rows[0])}: the path is empty"
            if entry not in faults:
                found[entry] = list({os.path.abspath(path): path for path in paths}.values())
        self._check_owners(found)
        return found, faults

    def missing_from(self, entries: Sequence[int], spare: Sequence[str], kind: str) -> InputError:
        """The refusal for entries that an input lacks. `spare` are names that it does have."""
        names = [self.names[entry] for entry in entries]
        count = f"1 {kind} is" if len(names) == 1 else f"{len(names):,} {kind}s are"
        return InputError(
            f"{self.table.where(self.rows[entries[0]][0])}: {count} missing from the input: "
            f"{some(names)}. The input has {some(spare)}.{_near_match(names, spare)} "
            "Make the names agree, or leave these samples out with --allow-missing."
        )

    def _locate(self, cell: str, row: int) -> Path | None:
        for spelling in (cell, cell.replace("\\", "/")):
            for base in (self.table.folder_of(row) or Path(), Path()):
                if os.path.exists(path := base / os.path.expanduser(spelling)):
                    return path
        return None

    def _check_owners(self, found: dict[int, list[Path]]) -> None:
        owners: dict[Path, int] = {}
        shared = [
            (path, owners[path], entry)
            for entry, paths in found.items()
            for path in paths
            if owners.setdefault(path, entry) != entry
        ]
        if shared:
            path, first, second = shared[0]
            warn(
                f"{self.table.where(self.rows[second][0])}: {path} is listed for both "
                f"{quoted(self.names[first])} and {quoted(self.names[second])}."
            )
        if fold(self.table.key) == "path":
            check_separate([paths[0] for paths in found.values()])
            for entry, paths in found.items():
                if len(self.rows[entry]) > 1 and len(paths) > len(self.path_columns):
                    raise InputError(
                        f"{self.table.where(self.rows[entry][1])}: {paths[0]} and {paths[-1]} "
                        'have the same name. Add a column "sample" that names the samples.'
                    )


def _read(given: SampleTables) -> list[Table]:
    keys = [*([given.name_column] if given.name_column else []), "sample", "path", "sequence"]
    tables = [read_table(source, key=keys) for source in given.sources]
    if given.name_column and not any(fold(table.key) == fold(keys[0]) for table in tables):
        raise InputError(
            f"{tables[0].place}: there is no column {quoted(keys[0])}. Set --sample-column to "
            f"one of {some(tables[0].headers, 40)}."
        )
    return tables


def _row_names(table: Table) -> list[str]:
    names = table.column(table.key)
    if not names:
        raise InputError(f"{table.place}: it has a header but no rows. Add a row per sample.")
    if fold(table.key) == "sequence":
        return [str(row + 1) for row in range(len(table))]
    if "" in names:
        raise InputError(
            f"{table.where(names.index(''))}: the cell under {quoted(table.key)} is empty. "
            "Fill it in, or remove the row."
        )
    return [sample_name(path) for path in names] if fold(table.key) == "path" else names


def _check_overlap(tables: list[Table], names: list[list[str]]) -> None:
    """Each table must add rows to the columns of another, or columns to its rows."""
    marks = [
        {*map(_composed, own), *(("column", fold(h)) for h in table.headers if h != table.key)}
        for table, own in zip(tables, names, strict=True)
    ]
    for position, table in enumerate(tables):
        others = [other for other in range(len(tables)) if other != position]
        shares = any(marks[position] & marks[other] for other in others)
        if not shares and len(table.headers) > 1:
            own, theirs = names[position], names[others[0]]
            raise InputError(
                f"{table.place}: it shares no sample with {tables[others[0]].place}: it has "
                f"{some(own, 3)}, and that has {some(theirs, 3)}.{_near_match(own, theirs)} "
                "Make the names agree."
            )


def _composed(name: str) -> str:
    """macOS spells accented file names with combining marks, and spreadsheets do not."""
    return unicodedata.normalize("NFC", name)


def _near_match(wanted: Sequence[str], offered: Sequence[str]) -> str:
    def plain(name: str) -> str:
        return re.sub(r"[\W_]+", "_", name.casefold()).lstrip("0")

    offered = offered[:5000]
    simplified = [plain(name) for name in offered]
    for name in wanted[:5]:
        own = plain(name)
        close = [
            other
            for other, its in zip(offered, simplified, strict=True)
            if f"{its}_".startswith(f"{own}_") or own.startswith(f"{its}_")
        ] or difflib.get_close_matches(name[:200], offered, n=1, cutoff=0.8)
        if close:
            return f" Is {quoted(name)} the input's {quoted(close[0])}?"
    return ""

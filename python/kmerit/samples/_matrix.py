"""Reads numeric matrices of samples by features, and pangenome tables of genes by samples."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kmerit._errors import InputError, warn
from kmerit.files.text import decode, place_of, quoted, read_bytes
from kmerit.resources.running import counted
from kmerit.samples._headers import key_position
from kmerit.samples._reading import (
    PARQUET,
    as_text,
    is_path,
    parse_parquet,
    parse_table,
    read_table,
)
from kmerit.samples._table import Table, fold

# The header of the first column in Roary's and Panaroo's .Rtab, whose rows are features.
_GENE = "gene"
_KEYS = ["sample", _GENE]
_SUMMARIES = ("total", "totals", "sum", "mean", "average")


class Matrix(NamedTuple):
    """Numbers, with a row per sample and a column per feature. It can stand for an input."""

    samples: list[str]
    features: list[str]
    values: NDArray[Any]


def read_matrix(source: Any, *, compact: bool = False) -> Matrix:
    """Read a table with a column ``sample`` and one per feature, or ``Gene`` and one per sample.

    Names have no repeats, and values are finite: a missing one is refused. They are float64,
    except that with `compact` a plain file of single digits gives uint8.
    """
    if not is_path(source):
        is_polars = hasattr(source, "get_columns")
        numeric = _from_numeric_frame(source, "the matrix") if is_polars else None
        return numeric or _from_table(read_table(source, key=_KEYS))
    data, place = read_bytes(source), place_of(source)
    if data.startswith(PARQUET):
        quick = _from_numeric_frame(parse_parquet(data, place), place)
    elif (quick := _from_digits(data, place)) and not compact:
        quick = quick._replace(values=quick.values.astype(np.float64, order="C"))
    return quick or _from_table(parse_table(data, source, _KEYS))


def _from_digits(data: bytes, place: str) -> Matrix | None:
    """The quick way, for a tidy tab-separated file in which every value is one digit."""
    lines = io.BytesIO(data)
    header = lines.readline().rstrip(b"\r\n")
    width = header.count(b"\t")
    if not width or not re.match(rb'(\xef\xbb\xbf)?"?(gene|sample)"?\t', header, re.IGNORECASE):
        return None
    values = np.empty((len(data) // (2 * width), width), np.uint8)
    names, tabs = [], b"\t" * width
    for row, line in enumerate(lines):
        line = line.rstrip(b"\r\n")
        name, cells = line[: -2 * width], line[-2 * width :]
        if not name or cells[::2] != tabs or not cells[1::2].isdigit():
            return None
        values[row] = np.frombuffer(cells[1::2], np.uint8) - ord("0")
        names.append(name)
    text = decode(b"\n".join([header, *names]), place)
    headers, *rows = csv.reader(text.split("\n"), delimiter="\t") if "\r" not in text else [[]]
    headers = [header.strip() for header in headers]
    is_tidy = len(headers) == width + 1 and all(headers) and key_position(headers, _KEYS) == 0
    if not is_tidy or [len(row) for row in rows] != [1] * len(names):
        return None
    found = Matrix([row[0].strip() for row in rows], headers[1:], values[: len(names)])
    return _oriented(found, headers[0], place, lambda row: f"{place}, line {row + 2}")


def _from_numeric_frame(frame: Any, place: str) -> Matrix | None:
    """Skip the detour through text for a Polars frame that holds numbers already."""
    columns = frame.get_columns()
    key = key_position([column.name for column in columns], _KEYS)
    if key is None:
        return None
    names = columns.pop(key)
    if not all(dtype.is_numeric() for dtype in {column.dtype for column in columns}):
        return None
    values = np.empty((len(names), len(columns)))
    for position, column in enumerate(columns):
        values[:, position] = column.to_numpy()
    found = Matrix([*map(as_text, names.to_list())], [c.name.strip() for c in columns], values)
    return _oriented(found, names.name, place, lambda row: f"{place}, row {row + 1}")


def _from_table(table: Table) -> Matrix:
    if fold(table.key) == _GENE and "Non-unique Gene name" in table:
        raise InputError(
            f"{table.place}: this pangenome table holds locus tags. Give the table of 0 and 1 "
            "beside it, gene_presence_absence.Rtab."
        )
    if fold(table.key) == _GENE and table.key != table.headers[0]:
        raise InputError(f'{table.place}: there is no column "sample". Name the samples in one.')
    headers = [header for header in table.headers if header != table.key]
    values = np.empty((len(table), len(headers)))
    for position, header in enumerate(counted(headers, "Reading the matrix")):
        values[:, position] = table.as_numbers(header, table.column(header))
    found = Matrix(table.column(table.key), headers, values)
    return _oriented(found, table.key, table.place, table.where)


def _oriented(as_read: Matrix, key: str, place: str, where: Callable[[int], str]) -> Matrix:
    """Check a matrix whose rows are the file's, and turn it if those are genes."""
    rows, columns, values = as_read
    is_turned = fold(key) == _GENE
    of_rows, of_columns = ("gene", "sample") if is_turned else ("sample", "feature")
    if not values.size:
        raise InputError(
            f"{place}: it has {len(rows)} {of_rows}s and {len(columns)} {of_columns}s. "
            f"Give a row per {of_rows} and a column per {of_columns}."
        )
    if "" in rows:
        raise InputError(f"{where(rows.index(''))}: the {of_rows} has no name. Give it one.")
    rows = _numbered(rows, place) if is_turned else rows
    for kind, names in ((of_rows, rows), (of_columns, columns)):
        [(name, count)] = Counter(names).most_common(1)
        if count > 1:
            raise InputError(
                f"{place}: {kind} {quoted(name)} appears {count} times. "
                "Rename or remove all but one."
            )
    if values.dtype.kind == "f":
        _check_values(values, columns, of_columns, where)
    if rows[-1].casefold() in _SUMMARIES:
        raise InputError(
            f"{where(len(rows) - 1)}: {quoted(rows[-1])} looks like a summary of the rows "
            f"above. Remove it, or rename it if it is a {of_rows}."
        )
    return Matrix(columns, rows, values.T) if is_turned else Matrix(rows, columns, values)


def _check_values(
    values: NDArray[np.float64], columns: list[str], kind: str, where: Callable[[int], str]
) -> None:
    if not np.isfinite(values).all():
        row, column = np.argwhere(~np.isfinite(values))[0]
        raise InputError(
            f"{where(row)}: {kind} {quoted(columns[column])} has no finite value. "
            "Fill it in, or remove the feature or the sample."
        )
    lowest = values.min()
    if (
        lowest in (-9, -99, -999, -9999)
        and values.min(where=values > lowest, initial=0) > lowest / 2
    ):
        row, column = np.argwhere(values == lowest)[0]
        warn(
            f"{where(row)}: {lowest:g} under {quoted(columns[column])} is used as a number. If it "
            "stands for no value, fill it in, or remove the feature or the sample."
        )


def _numbered(genes: list[str], place: str) -> list[str]:
    """Two clusters can have one name. The second of ``abcA`` becomes ``abcA#2``."""
    seen, names = Counter[str](), []
    for gene in genes:
        seen[gene] += 1
        names.append(gene if seen[gene] == 1 else f"{gene}#{seen[gene]}")
    if repeated := [gene for gene, count in seen.items() if count > 1]:
        warn(f"{place}: genes share a name, such as {quoted(repeated[0])}. Later ones end in #2...")
    return names

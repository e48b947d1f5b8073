"""Reads tables: delimited text, workbooks, Parquet, data frames and dicts."""

import csv
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from kmerit._errors import InputError
from kmerit.files.text import decode, place_of, quoted, read_bytes, some
from kmerit.samples._headers import (
    HEADER_SEARCH,
    Row,
    filled,
    header_row,
    key_position,
    lacks_row_names,
)
from kmerit.samples._ragged import check_separators
from kmerit.samples._table import Table

if TYPE_CHECKING:
    import polars as pl

PARQUET = b"PAR1"
WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def read_table(source: Any, *, key: str | Sequence[str] = "sample") -> Table:
    """Read any table that a user gives.

    Parameters
    ----------
    source : path, polars.DataFrame, pandas.DataFrame, dict of columns or Table
        A file is TSV, CSV, semicolon-separated, a workbook or Parquet, whatever its ending.
    key : str or sequence of str, default="sample"
        The column that names the rows, or several to try in turn. The header is the row that
        has it, and anything above is a title.
    """
    keys = [key] if isinstance(key, str) else list(key)
    if isinstance(source, Table):
        return source
    if is_path(source):
        return parse_table(read_bytes(source), source, keys)
    if is_frame(source) or isinstance(source, Mapping):
        return _from_frame(source, keys, "the table", None)
    raise InputError(
        f"A table must be a path, a DataFrame or a dict of columns, got {type(source).__name__}."
    )


def is_path(source: object) -> bool:
    return isinstance(source, str | os.PathLike)


def is_frame(source: object) -> bool:
    """Whether this is a Polars or pandas frame, without importing either."""
    return any(kind.__name__ == "DataFrame" for kind in type(source).__mro__)


def parse_table(data: bytes, path: Any, keys: Sequence[str]) -> Table:
    """As `read_table`, for a file that has been read already."""
    place, folder = place_of(path), Path(path).parent
    if data.startswith(PARQUET):
        return _from_frame(parse_parquet(data, place), keys, place, folder)
    if data.startswith(WORKBOOKS):
        sheets = list(parse_workbook(data, place))
        rows = next((rows for rows in sheets if header_row(rows, keys)), sheets[0])
        return _from_rows(rows, keys, place, folder, None)
    text = decode(data, place)
    delimiter = find_delimiter(text, keys) or find_delimiter(text, keys, strict=False) or "\t"
    return _from_rows(list(_split(text, delimiter, place)), keys, place, folder, delimiter)


def parse_parquet(data: bytes, place: str) -> "pl.DataFrame":
    import polars as pl

    try:
        return pl.read_parquet(data)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise InputError(
            f"{place}: this Parquet file is damaged or cut short. Write it again."
        ) from error


def parse_workbook(data: bytes, place: str) -> Iterator[list[Row]]:
    """The filled rows of each sheet."""
    import fastexcel

    try:
        book = fastexcel.read_excel(data)
        for name in book.sheet_names:
            sheet = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
            rows = ([as_text(cell) for cell in row] for row in sheet.to_polars().rows())
            yield [(line, row) for line, row in enumerate(rows, 1) if any(row)]
    except fastexcel.FastExcelError as error:
        raise InputError(
            f"{place}: cannot open it as a workbook. Save it again as xlsx, CSV or TSV."
        ) from error


def find_delimiter(text: str, keys: Sequence[str], *, strict: bool = True) -> str | None:
    """The delimiter that gives the widest header, or None if none gives a header."""
    best, widest = None, 0
    for delimiter in "\t,;| ":
        if widest and (delimiter not in text or (delimiter == " " and widest > 1)):
            continue
        rows: list[Row] = []
        with suppress(InputError):  # The full reading reports it, if this is the delimiter.
            rows.extend(islice(_split(text, delimiter, ""), HEADER_SEARCH))
        if max(map(filled, rows), default=0) < widest:
            continue
        if header := header_row(rows, keys, strict=strict):
            body = rows[rows.index(header) + 1 :]
            width = filled(header) + lacks_row_names(header, body, keys)
            # Titles and names hold spaces too, so spaces must make a perfect grid.
            if delimiter == " " and any(filled(row) != width for row in body):
                continue
            if width > widest:
                best, widest = delimiter, width
    return best


def as_text(value: object) -> str:
    """A cell of a frame as a file would hold it."""
    if isinstance(value, str):
        return value.strip()
    if value is None or type(value).__name__ in ("NAType", "NaTType") or value != value:
        return ""
    return str(value).removesuffix(".0")


def frame_columns(frame: Any) -> list[tuple[str, Any]]:
    """The named columns of a frame or dict, with a pandas index first if it holds names."""
    if hasattr(frame, "get_columns"):
        return [(series.name, series) for series in frame.get_columns()]
    columns = [(str(name), values) for name, values in frame.items()]
    if is_frame(frame):
        name = frame.index.name
        if name is not None and name not in frame.columns:
            columns.insert(0, (str(name), frame.index))
        elif name is None and frame.index.dtype.kind not in "iu":
            columns.insert(0, ("", frame.index))
    return columns


def _from_frame(frame: Any, keys: Sequence[str], place: str, folder: Path | None) -> Table:
    headers, cells = [], []
    for name, values in frame_columns(frame):
        if isinstance(values, str) or not isinstance(values, Iterable):
            raise InputError(
                f"{place}: column {quoted(name)} is a single value. Give a list per column, "
                f'such as {{"{keys[0]}": [...], ...}}.'
            )
        headers.append(name.strip())
        cells.append([as_text(value) for value in values])
    if len({len(column) for column in cells}) > 1:
        raise InputError(f"{place}: its columns differ in length. Give each one cell per row.")
    return _table(
        place, headers, cells, range(1, len(cells[0]) + 1 if cells else 1), keys, folder, None
    )


def _split(text: str, delimiter: str, place: str) -> Iterator[Row]:
    """The filled rows of delimited text."""
    csv.field_size_limit(2**31 - 1)  # A feature can be a whole plasmid.
    pending: list[str] = []

    def lines() -> Iterator[str]:
        for match in re.finditer(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+", text):
            pending.append(match[0])
            yield match[0]

    reader = csv.reader(lines(), delimiter=delimiter, skipinitialspace=True)
    for cells in reader:
        line = reader.line_num - len(pending) + 1
        if len(pending) > 1:  # Either a note of several lines, or a stray quote that eats rows.
            try:
                list(csv.reader(pending, delimiter=delimiter, skipinitialspace=True, strict=True))
            except csv.Error:
                raise InputError(
                    f"{place}, line {line}: a quotation mark opens here and is not closed. "
                    "Close or remove it."
                ) from None
        pending.clear()
        # Text copied from a page can bring its code fence along.
        if any(cells := [cell.strip() for cell in cells]) and not cells[0].startswith("```"):
            yield line, cells


def _from_rows(
    rows: list[Row], keys: Sequence[str], place: str, folder: Path | None, delimiter: str | None
) -> Table:
    header = header_row(rows, keys)
    if header is None:
        found = f" It starts with {some(rows[0][1])}." if rows else ""
        raise InputError(
            f"{place}: found no header with a column {quoted(keys[0])}.{found} "
            f"Add a first row that names the columns, such as {keys[0]}, ...{_option(keys)}"
        )
    headers = header[1]
    width = len(headers)
    body = [
        (line, cells)
        for line, cells in rows[rows.index(header) + 1 :]
        # Joined files repeat the header.
        if cells != headers and not (cells[0].startswith("#") and len(cells) == 1 < width)
    ]
    if lacks_row_names(header, body, keys):
        headers, width = ["", *headers], width + 1
    elif delimiter and (key := key_position(headers, keys)) is not None:
        check_separators(headers, body, key, place)
    for line, cells in body:
        if any(cells[width:]):
            raise InputError(
                f"{place}, line {line}: it has {len(cells)} cells but the header has {width}. "
                "Name every column, and put quotes around a cell that holds the separator."
            )
        cells.extend([""] * (width - len(cells)))
    columns = [[cells[position] for _, cells in body] for position in range(width)]
    return _table(place, headers, columns, [line for line, _ in body], keys, folder, delimiter)


def _table(
    place: str,
    headers: list[str],
    columns: list[list[str]],
    lines: Sequence[int],
    keys: Sequence[str],
    folder: Path | None,
    delimiter: str | None,
) -> Table:
    named = [position for position, header in enumerate(headers) if header]
    key = key_position([headers[position] for position in named], keys)
    if key is None and headers and not headers[0]:
        headers, named, key = [keys[0], *headers[1:]], [0, *named], 0
    if key is None:
        raise InputError(
            f"{place}: there is no column {quoted(keys[0])}, only {some(headers, 20)}. "
            f"Give that name to the column that names the rows.{_option(keys)}"
        )
    headers, columns = [headers[i] for i in named], [columns[i] for i in named]
    return Table(place, headers, columns, lines, headers[key], folder, delimiter)


def _option(keys: Sequence[str]) -> str:
    is_sheet = keys[0] == "sample" and "path" in keys
    return " If the samples' names are under another header, give it to --sample-column." * is_sheet

"""Reads lists of features or genes."""

from collections.abc import Iterable, Mapping
from typing import Any

from kmerit._errors import InputError
from kmerit.files.text import decode, fasta_records, place_of, quoted, read_bytes
from kmerit.samples._reading import (
    PARQUET,
    WORKBOOKS,
    as_text,
    find_delimiter,
    is_frame,
    is_path,
    key_position,
    parse_table,
    parse_workbook,
    read_table,
)
from kmerit.samples._table import Table


def read_list(source: Any, *, key: str = "feature") -> list[str]:
    """Read items as typed, in order, with any repeats.

    Parameters
    ----------
    source : path, iterable of str, or table
        A file has one item per line (``#`` starts a comment line), or is a FASTA, or is a table.
    key : str, default="feature"
        The column to take from a table.
    """
    if isinstance(source, Table | Mapping) or is_frame(source):
        table = read_table(source, key=key)
        items = table.column(table.key)
    elif is_path(source):
        items = _from_file(source, key)
    elif isinstance(source, Iterable):
        items = [as_text(item) for item in source]
    else:
        raise InputError(f"Expected a list, a path or a table, got {type(source).__name__}.")
    return [item for item in items if item]


def _from_file(path: Any, key: str) -> list[str]:
    data, place = read_bytes(path), place_of(path)
    if data.startswith(WORKBOOKS):
        rows = next(parse_workbook(data, place))
        if all(len(cells) == 1 and key_position(cells, [key]) is None for _, cells in rows):
            return [cells[0] for _, cells in rows]
    elif not data.startswith(PARQUET):
        text = decode(data, place)
        lines = [
            (number, line)
            for number, raw in enumerate(text.splitlines(), 1)
            if (line := raw.strip()) and not line.startswith("#")
        ]
        if lines and lines[0][1].startswith(">"):
            return [letters for _, letters in fasta_records(line for _, line in lines)]
        if find_delimiter(text, [key]) is None:
            return [_item(line, f"{place}, line {number}", key) for number, line in lines]
    table = parse_table(data, path, [key])
    return table.column(table.key)


def _item(line: str, place: str, key: str) -> str:
    item = line.strip(",; \t")  # A spreadsheet pads rows with separators.
    if any(separator in item for separator in "\t,;"):
        raise InputError(
            f"{place}: {quoted(line)} holds several cells. "
            f"Give one item per line, or a table with a column {quoted(key)}."
        )
    return item[1:-1].strip() if item.startswith('"') and item.endswith('"') else item

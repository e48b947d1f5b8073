"""Reads lists of features or genes."""

from collections.abc import Iterable, Mapping
from typing import Any

from kmerit._errors import InputError
from kmerit.files.text import decode, fasta_records, place_of, quoted, read_bytes
from kmerit.samples._headers import key_position
from kmerit.samples._reading import (
    PARQUET,
    WORKBOOKS,
    as_text,
    find_delimiter,
    is_frame,
    is_path,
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
    return [item for item, _ in read_named(source, key=key)]


def read_named(source: Any, *, key: str = "feature") -> list[tuple[str, str | None]]:
    """As `read_list`, with each item's name in a FASTA or in a dict of name to item."""
    found: Iterable[tuple[str, str | None]]
    if isinstance(source, Mapping) and source and all(isinstance(v, str) for v in source.values()):
        found = [(item.strip(), str(name)) for name, item in source.items()]
    elif isinstance(source, Table | Mapping) or is_frame(source):
        table = read_table(source, key=key)
        found = _unnamed(table.column(table.key))
    elif is_path(source):
        found = _from_file(source, key)
    elif isinstance(source, Iterable):
        found = _unnamed(map(as_text, source))
    else:
        raise InputError(f"Expected a list, a path or a table, got {type(source).__name__}.")
    return [(item, name) for item, name in found if item]


def _unnamed(items: Iterable[str]) -> Iterable[tuple[str, None]]:
    return ((item, None) for item in items)


def _from_file(path: Any, key: str) -> Iterable[tuple[str, str | None]]:
    data, place = read_bytes(path), place_of(path)
    if data.startswith(WORKBOOKS):
        rows = next(parse_workbook(data, place))
        if all(len(cells) == 1 and key_position(cells, [key]) is None for _, cells in rows):
            return _unnamed(cells[0] for _, cells in rows)
    elif not data.startswith(PARQUET):
        text = decode(data, place)
        lines = [
            (number, line)
            for number, raw in enumerate(text.splitlines(), 1)
            if (line := raw.strip()) and not line.startswith("#")
        ]
        if lines and lines[0][1].startswith(">"):
            return [(letters, name) for name, letters in fasta_records(text for _, text in lines)]
        if find_delimiter(text, [key]) is None:
            return _unnamed(_item(line, f"{place}, line {number}", key) for number, line in lines)
    table = parse_table(data, path, [key])
    return _unnamed(table.column(table.key))


def _item(line: str, place: str, key: str) -> str:
    item = line.strip(",; \t")  # A spreadsheet pads rows with separators.
    if any(separator in item for separator in "\t,;"):
        raise InputError(
            f"{place}: {quoted(line)} holds several cells. "
            f"Give one item per line, or a table with a column {quoted(key)}."
        )
    return item[1:-1].strip() if item.startswith('"') and item.endswith('"') else item

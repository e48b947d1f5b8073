"""Rows with too few cells: trimmed of empty ones, or typed with the wrong separator?"""

import re
from collections.abc import Sequence

from kmerit._errors import InputError, warn
from kmerit.files.text import quoted
from kmerit.samples._cells import missing_codes
from kmerit.samples._headers import Row

_SEPARATORS = re.compile(r"[\s,;|]+")


def check_separators(headers: Sequence[str], body: Sequence[Row], key: int, place: str) -> None:
    """Refuse a cell that is two, such as ``s03 R``. `key` is the column of the names."""
    width = len(headers)
    suspects = [
        (line, position, cell)
        for line, cells in body
        # A spreadsheet pads such a row, and leaves all that it holds in the name's cell.
        if len(cells) < width or (key + 1 < width and not any(cells[key + 1 :]))
        for position, cell in enumerate(cells[: width - 1])
        if _SEPARATORS.search(cell) and not missing_codes([cell])
    ]
    if not suspects:
        return
    lines = {line for line, _, _ in suspects}
    sound = [cells for line, cells in body if len(cells) >= width and line not in lines]
    columns = {
        position: {cells[position] for cells in sound}
        for position in {p for _, own, _ in suspects for p in (own, own + 1)}
    }
    is_plain = {p: bool(c) and not any(map(_SEPARATORS.search, c)) for p, c in columns.items()}
    short = {line for line, cells in body if len(cells) < width}
    for line, position, cell in suspects:
        _, *others = _SEPARATORS.split(cell)
        is_next_value = any(other and other in columns[position + 1] for other in others)
        if is_next_value or (is_plain[position] and (line in short or position == key)):
            raise InputError(
                f"{place}, line {line}: {quoted(cell)} under {quoted(headers[position])} looks "
                "like two cells with the wrong separator between them. Separate them as in the "
                "other rows. If it is one cell, fill in the rest of the row, with NA if need be."
            )
    for line, position, cell in [suspect for suspect in suspects if suspect[0] in short][:1]:
        warn(
            f"{place}, line {line}: the row has fewer cells than the header, and {quoted(cell)} "
            f"is read as one cell under {quoted(headers[position])}. Check its separators."
        )

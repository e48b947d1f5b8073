"""Numbers as spreadsheets in any locale save them."""

import re
from collections.abc import Iterable

_PLAIN = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", re.ASCII)
_GROUPED = {
    ".": re.compile(r"[+-]?[1-9]\d{0,2}([, '’]\d{3})+(\.\d*)?", re.ASCII),
    ",": re.compile(r"[+-]?[1-9]\d{0,2}([. '’]\d{3})+(,\d*)?", re.ASCII),
}
_TYPOGRAPHY = str.maketrans("−–\xa0\u202f\u2009", "--   ")


def read_number(cell: str, mark: str) -> float | None:
    """The value of `cell` if `mark` is the decimal mark, or None if it is then no number."""
    text = cell.translate(_TYPOGRAPHY)
    percent = text.endswith("%")
    text = text.removesuffix("%").rstrip()
    if grouped := _GROUPED[mark].fullmatch(text):
        text = text.replace(grouped[1][0], "")
    if mark == "," and "." in text:
        return None
    text = text.replace(mark, ".")
    if not _PLAIN.fullmatch(text):
        return None
    return float(text) / 100 if percent else float(text)


def decimal_marks(cells: Iterable[str]) -> set[str]:
    """The decimal marks that these cells prove: ``0,5`` proves the comma, ``1,500`` nothing."""
    marks: set[str] = set()
    for cell in cells:
        if "," in cell or ("." in cell and ("." not in marks or cell.count(".") > 1)):
            possible = [mark for mark in ".," if read_number(cell, mark) is not None]
            if len(possible) == 1:
                marks.update(possible)
    return marks

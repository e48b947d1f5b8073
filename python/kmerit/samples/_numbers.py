"""Numbers as spreadsheets in any locale save them."""

import re
from collections.abc import Iterable

_PLAIN = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", re.ASCII)
_GROUPED = {
    ".": re.compile(r"[+-]?[1-9]\d{0,2}([, '’]\d{3})+(\.\d*)?", re.ASCII),
    ",": re.compile(r"[+-]?[1-9]\d{0,2}([. '’]\d{3})+(,\d*)?", re.ASCII),
}
_TYPOGRAPHY = str.maketrans("−–\xa0\u202f\u2009", "--   ")
_SIGNS = {
    spelling: sign
    for sign, spellings in {
        "": ("", "=", "=="),
        "<": ("<", "＜"),
        ">": (">", "＞"),
        "<=": ("<=", "=<", "< =", "</=", "≤", "≦", "⩽"),
        ">=": (">=", "=>", "> =", ">/=", "≥", "≧", "⩾"),
    }.items()
    for spelling in spellings
}
# A sign, a number, the partner drug's number, and a unit. The two units are equal.
_MEASUREMENT = re.compile(
    rf"({'|'.join(sorted(_SIGNS, key=len, reverse=True))})\s*([^/]+?)"
    r"(?:\s*/\s*\d*[.,]?\d+)?(?:\s*(?:mg/l|(?:[uµμ]|mc)g/ml))?",
    re.IGNORECASE,
)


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


def any_number(cell: str) -> float | None:
    """The value of `cell` with a decimal point or, failing that, with a decimal comma."""
    value = read_number(cell, ".")
    return read_number(cell, ",") if value is None else value


def split_measurement(cell: str) -> tuple[str, str]:
    """The sign and the number of a lab's value: ``<=`` and ``0.25`` for ``≤ 0.25/4 mg/L``."""
    match = _MEASUREMENT.fullmatch(cell)
    if match is None:
        return "", cell
    return _SIGNS[match[1]], match[2]

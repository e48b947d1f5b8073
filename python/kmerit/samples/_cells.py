"""What the cells of a column mean: which say "no value", and which spell the same group."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from kmerit._bits import Floats, Indices
from kmerit.files.spelling import group_names, label_key
from kmerit.samples._numbers import any_number

_BLANKS = frozenset({"", "na", "n/a", "nan", "#n/a", "<na>", "null"})
# Compared without spaces, dots, slashes, underscores and brackets, so "" stands for a lone dot.
_WORD_CODES = frozenset(
    {"", "na", "nd", "nt", "unk", "unknown", "missing", "undetermined", "untested", "nodata"}
    | {f"not{word}" for word in ("determined", "done", "tested", "available", "applicable")}
    | {f"not{word}" for word in ("known", "collected", "provided", "recorded", "reported")}
    | {"\\n", "#value!", "#div0!", "#num!", "#ref!", "#null!", "#name", "#nv"}
)
_PUNCTUATION = re.compile(r"[\s./_()\[\]?]|(?<=not)-")
_NUMBER_CODE = re.compile(r"-9+(\.9+)?")
_IN_NO_CODE = re.compile(r"[1-8]")


def is_missing(cell: str) -> bool:
    """Whether a cell is empty or says, as ``NA`` does in any column, that it has no value."""
    return cell.casefold() in _BLANKS


def missing_codes(cells: Iterable[str]) -> set[str]:
    """The cells of a column, besides the blank ones, that stand for no value, such as ``ND``.

    ``-`` is a value beside ``+``. So is ``-9`` in a column whose numbers reach half as low.
    """
    filled = {cell for cell in set(cells) if not is_missing(cell)}
    keys = {cell: label_key(cell) for cell in filled if not _IN_NO_CODE.search(cell)}
    has_plus = any(not key.strip("+") for key in keys.values())
    codes = {
        cell
        for cell, key in keys.items()
        if _PUNCTUATION.sub("", key) in _WORD_CODES or not (has_plus or key.strip("-"))
    }
    if nines := {cell for cell, key in keys.items() if _NUMBER_CODE.fullmatch(key)}:
        others = (any_number(cell.lstrip("<>=≤≥ ")) for cell in filled - nines)
        lowest = min((value for value in others if value is not None), default=0)
        codes |= {cell for cell in nines if lowest > float(keys[cell]) / 2}
    return codes


def doubtful_code(values: Floats) -> float | None:
    """A number such as 999 or -1 that stands so far from the rest that it may be a code."""
    distinct = np.unique(values[~np.isnan(values)])
    if len(distinct) < 4:
        return None
    if distinct[-1] in (999, 9999, 99999) and distinct[-1] > 3 * distinct[-2]:
        return float(distinct[-1])
    if distinct[0] == -1 and distinct[1] > 0:
        return -1.0
    # Among fractions, an exact -9 is no accident.
    nines = distinct[np.isin(distinct, (-9, -99, -999))]
    return float(nines[0]) if len(nines) and np.mean(distinct % 1 != 0) > 0.9 else None


@dataclass(frozen=True, eq=False)
class Groups:
    """Cells sorted into groups. Nothing here depends on the order of the cells.

    Attributes
    ----------
    names : list of str
        Each group's commonest spelling, in the alphabetical order of `label_key`.
    codes : ndarray of int
        Each cell's position in `names`, or -1 if it has no value.
    """

    names: list[str]
    codes: Indices

    @classmethod
    def of(cls, cells: Sequence[str | None]) -> Self:
        spelled = group_names(Counter(cell for cell in cells if cell is not None))
        names = sorted(set(spelled.values()), key=label_key)
        positions = {name: position for position, name in enumerate(names)}
        codes = [-1 if cell is None else positions[spelled[cell]] for cell in cells]
        return cls(names, np.array(codes, dtype=np.intp))

    def cells(self) -> list[str | None]:
        """Each cell as its group's name."""
        names = [*self.names, None]
        return [names[code] for code in self.codes.tolist()]

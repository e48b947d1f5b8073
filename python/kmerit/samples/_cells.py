"""What the cells of a column mean: which say "no value", and which spell the same group."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from kmerit._bits import Indices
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
_NUMBER_CODE = re.compile(r"-9+")
_WHOLE = re.compile(r"\+?(-?)0*(\d+)(?:\.0*|,(?!000$)0+)?", re.ASCII)
_FRACTION = re.compile(r"\+?(-?)0?[.,](\d*[1-9])0*", re.ASCII)
_TYPOGRAPHY = str.maketrans("−–—‐‑", "-----", "\u200b\ufeff")


def is_missing(cell: str) -> bool:
    """Whether a cell is empty or says, as ``NA`` does in any column, that it has no value."""
    return cell.casefold() in _BLANKS


def plain_spelling(cell: object) -> str:
    """``1`` for ``01`` and ``1.0``, ``0.5`` for ``,50``, and text with plain spaces and dashes.

    ``4.10`` stays apart from ``4.1``, since lineages are numbered so.
    """
    text = " ".join(unicodedata.normalize("NFKC", str(cell)).translate(_TYPOGRAPHY).split())
    if whole := _WHOLE.fullmatch(text):
        return whole[1] + whole[2]
    if fraction := _FRACTION.fullmatch(text):
        return f"{fraction[1]}0.{fraction[2]}"
    return text


def label_key(cell: object) -> str:
    """What the spellings of one value share: ``R`` and ``r``, or ``1`` and ``1.0``."""
    return plain_spelling(cell).casefold()


def missing_codes(cells: Iterable[str]) -> set[str]:
    """The cells of a column, besides the blank ones, that stand for no value, such as ``ND``.

    ``-`` is a value beside ``+``. So is ``-9`` in a column whose numbers reach half as low.
    """
    keys = {cell: label_key(cell) for cell in set(cells) if not is_missing(cell)}
    has_plus = any(not key.strip("+") for key in keys.values())
    codes = {
        cell
        for cell, key in keys.items()
        if _PUNCTUATION.sub("", key) in _WORD_CODES or not (has_plus or key.strip("-"))
    }
    if nines := {cell for cell, key in keys.items() if _NUMBER_CODE.fullmatch(key)}:
        others = (any_number(cell.lstrip("<>=≤≥ ")) for cell in keys.keys() - nines)
        lowest = min((value for value in others if value is not None), default=0)
        codes |= {cell for cell in nines if lowest > int(keys[cell]) / 2}
    return codes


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
        counts = Counter(cell for cell in cells if cell is not None)
        keys = {cell: label_key(cell) for cell in counts}
        commonest_last = sorted(counts, key=lambda cell: (-counts[cell], cell), reverse=True)
        spelled = {keys[cell]: plain_spelling(cell) for cell in commonest_last}
        positions = {key: position for position, key in enumerate(sorted(spelled))}
        codes = [-1 if cell is None else positions[keys[cell]] for cell in cells]
        return cls([spelled[key] for key in positions], np.array(codes, dtype=np.intp))

    def cells(self) -> list[str | None]:
        """Each cell as its group's name."""
        names = [*self.names, None]
        return [names[code] for code in self.codes.tolist()]

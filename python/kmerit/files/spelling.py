"""Which spellings mean the same value, such as ``Oslo`` and ``oslo``, or ``1`` and ``1.0``."""

import re
import unicodedata
from collections.abc import Mapping

_WHOLE = re.compile(r"\+?(-?)0*(\d+)(?:\.0*|,(?!000$)0+)?", re.ASCII)
_FRACTION = re.compile(r"\+?(-?)0?[.,](\d*[1-9])0*", re.ASCII)
_TYPOGRAPHY = str.maketrans("−–—‐‑", "-----", "\u200b\ufeff")


def plain_spelling(cell: object) -> str:
    """``1`` for ``01`` and ``1.0``, ``0.5`` for ``,50``, and text with plain spaces and dashes.

    A closing full stop goes. ``4.10`` stays apart from ``4.1``, since lineages are numbered so.
    """
    text = " ".join(unicodedata.normalize("NFKC", str(cell)).translate(_TYPOGRAPHY).split())
    if whole := _WHOLE.fullmatch(text):
        return whole[1] + whole[2]
    if fraction := _FRACTION.fullmatch(text):
        return f"{fraction[1]}0.{fraction[2]}"
    return text[:-1] if text.endswith(".") and text[-2:-1].isalnum() else text


def label_key(cell: object) -> str:
    """What the spellings of one value share: ``R`` and ``r``, or ``1`` and ``1.0``."""
    return plain_spelling(cell).casefold()


def group_names(counts: Mapping[str, int]) -> dict[str, str]:
    """For each cell, the commonest spelling of its value. `counts` says how often each occurs."""
    commonest_last = sorted(counts, key=lambda cell: (-counts[cell], cell), reverse=True)
    spelled = {label_key(cell): plain_spelling(cell) for cell in commonest_last}
    return {cell: spelled[label_key(cell)] for cell in counts}

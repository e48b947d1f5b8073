"""From a column of labels to two classes."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from kmerit._errors import InputError, warn
from kmerit.files.text import quoted, some
from kmerit.samples._table import MISSING

# Class A comes first.
_PAIRS = [
    ("1", "0"),
    ("true", "false"),
    ("yes", "no"),
    ("y", "n"),
    ("r", "s"),
    ("resistant", "susceptible"),
    ("resistant", "sensitive"),
    ("case", "control"),
    ("positive", "negative"),
    ("pos", "neg"),
    ("+", "-"),
]
_WHOLE = re.compile(r"([+-]?\d+)[.,]0+")
_MEASUREMENT = re.compile(r"[<>≤≥=\s]*[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?")


@dataclass(frozen=True, eq=False)
class Classes:
    """Which samples are in class A, and which in class B.

    Attributes
    ----------
    label : str or None
        The table's column, or None if the classes are two inputs.
    name_a, name_b : str
    in_a, in_b : ndarray of bool
        One entry per sample of the cohort.
    left_out : int
        Samples in neither class.
    """

    label: str | None
    name_a: str
    name_b: str
    in_a: NDArray[np.bool_]
    in_b: NDArray[np.bool_]
    left_out: int

    @property
    def total_a(self) -> int:
        return int(np.count_nonzero(self.in_a))

    @property
    def total_b(self) -> int:
        return int(np.count_nonzero(self.in_b))

    @property
    def analysed(self) -> NDArray[np.bool_]:
        return self.in_a | self.in_b


Phenotype = Classes
"""What features are screened for: a `label`, the `analysed` samples and their values."""


@dataclass(frozen=True)
class Side:
    """One class: its name, and every spelling of a label that belongs to it."""

    name: str
    spellings: frozenset[str]


def is_missing(cell: str) -> bool:
    """Whether a cell is empty or says that it has no value, as ``NA`` does."""
    return cell.casefold() in MISSING


def label_key(label: object) -> str:
    """What spellings of one label share: ``R`` and ``r``, or ``1`` and ``1.0``."""
    return _without_zeros(" ".join(str(label).split())).casefold()


def choose_sides(
    labels: Iterable[str], positive: object, negative: object, place: str
) -> tuple[Side, Side]:
    """Decide which labels are class A and which class B. `place` names the column."""
    spellings: dict[str, list[str]] = {}
    for label, _ in sorted(Counter(labels).items(), key=lambda item: (-item[1], item[0])):
        spellings.setdefault(label_key(label), []).append(label)
    # A class goes by its commonest spelling.
    names = {key: _without_zeros(spellings[key][0]) for key in sorted(spellings)}
    listing = some(names.values(), 12)
    if len(names) < 2:
        found = f"only the value {listing}" if names else "no values"
        raise InputError(f"{place} has {found}. Two classes are needed: label samples of both.")

    a, b = (None if value is None else label_key(value) for value in (positive, negative))
    for option, value, key in (("--positive", positive, a), ("--negative", negative, b)):
        if key is not None and key not in names:
            raise InputError(
                f"{place}: no sample has the value {quoted(value)}, so its class is empty. "
                f"Set {option} to one of {listing}."
            )
    measured = len(names) > 2 and all(_MEASUREMENT.fullmatch(key) for key in names)
    if a is None and b is None:
        a, b = _infer(set(names), measured, place, listing)
    elif a == b:
        raise InputError("--positive and --negative are the same. Give two different values.")
    elif measured and None in (a, b) and not all(key.isdigit() for key in names):
        warn(
            f"{place} looks continuous, and one exact value is set against all others. "
            "For a threshold, add a column of 1 and 0."
        )

    def side(own: str | None, other: str | None) -> Side:
        keys = [own] if own is not None else [key for key in names if key != other]
        name = names[keys[0]] if len(keys) == 1 else f"not {names[other or '']}"
        return Side(name, frozenset(label for key in keys for label in spellings[key]))

    return side(a, b), side(b, a)


def _infer(keys: set[str], measured: bool, place: str, listing: str) -> tuple[str, str]:
    for pair in _PAIRS:
        if keys == set(pair):
            return pair
    if measured:
        raise InputError(
            f"{place} looks continuous: it has {len(keys):,} different numbers ({listing}). "
            "Make two classes of it: add a column that is 1 above a threshold, such as the "
            "breakpoint of an MIC, and 0 otherwise. If the numbers are categories, name one "
            "with --positive."
        )
    rest = (
        " It is set against all the rest, or against the one that --negative names."
        if len(keys) > 2
        else ""
    )
    raise InputError(
        f"{place} has the values {listing}. Say which is class A with --positive.{rest}"
    )


def _without_zeros(label: str) -> str:
    whole = _WHOLE.fullmatch(label)
    return whole[1] if whole else label

"""Checks of values. Each takes the name to blame, and returns the value in its plain form."""

import math
import os
import re
from collections.abc import Iterable, Sequence
from numbers import Integral, Real

from kmerit._core import MAX_K
from kmerit._errors import InputError

PathLike = str | os.PathLike[str]
Lengths = int | str | Iterable[int]
Names = str | Sequence[str] | None

LARGEST = 2**63 - 1


def whole(name: str, value: object, least: int = 0, most: int = LARGEST) -> int:
    if not isinstance(value, Integral) or not least <= int(value) <= most:
        span = f"{least} or more" if most == LARGEST else f"from {least} to {most:,}"
        raise InputError(f"{name} must be a whole number, {span}, got {value!r}.")
    return int(value)


def fraction(name: str, value: object, most: float = 1.0) -> float:
    if not isinstance(value, Real) or not 0 <= float(value) <= most:
        raise InputError(f"{name} must be from 0 to {most:g}, got {value!r}.")
    return float(value)


def one_of(name: str, value: object, choices: Sequence[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{name} must be one of {', '.join(choices)}, got {value!r}.")
    return value


def names(value: Names) -> list[str]:
    """A repeatable option as a list without repeats."""
    return [value] if isinstance(value, str) else list(dict.fromkeys(value or ()))


def lengths(k: Lengths) -> list[int]:
    """Read ``k``: a number, a range such as ``"6-10"``, or a list."""
    if isinstance(k, str):
        match = re.fullmatch(r"\s*(\d{1,9})\s*(?:[-–]\s*(\d{1,9})\s*)?", k)
        if not match:
            raise InputError(f"k must be a number or a range such as 6-10, got {k!r}.")
        first, last = (whole("k", int(end or match[1]), 1, MAX_K) for end in match.groups())
        k = range(first, last + 1)
    values = sorted({whole("k", n, 1, MAX_K) for n in (k if isinstance(k, Iterable) else [k])})
    if not values:
        raise InputError("k holds no length. Give a range from low to high, such as 6-10.")
    return values


def probability(name: str, value: object) -> float:
    if not (isinstance(value, Real) and 0 < float(value) < 1):
        raise InputError(f"{name} must lie between 0 and 1, got {value!r}.")
    return float(value)


def positive(name: str, value: object) -> float:
    if not (isinstance(value, Real) and 0 < float(value) < math.inf):
        raise InputError(f"{name} must be above 0, got {value!r}.")
    return float(value)

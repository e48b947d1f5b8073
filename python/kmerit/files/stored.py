"""Checks that what a stored file holds has the types that its record declares."""

from dataclasses import fields
from types import UnionType
from typing import Any, get_args, get_origin, get_type_hints

import numpy as np


def require(condition: object) -> None:
    """The reader turns this ValueError into its own message."""
    if not condition:
        raise ValueError("the file's parts do not fit together")


def require_types(*records: Any) -> None:
    """Each field of these dataclasses must be as annotated. Whole numbers must fit in a u64."""
    for record in records:
        hints = get_type_hints(type(record))
        require(all(has_type(getattr(record, f.name), hints[f.name]) for f in fields(record)))


def has_type(value: Any, hint: Any) -> bool:
    hint = getattr(hint, "__value__", hint)
    origin, arguments = get_origin(hint), get_args(hint)
    if origin is UnionType:
        return any(has_type(value, each) for each in arguments)
    if origin is list:
        return isinstance(value, list) and all(has_type(item, *arguments) for item in value)
    if origin is np.ndarray or getattr(origin, "__name__", "") == "NDArray":
        kind = (get_args(arguments[-1]) or arguments)[0]
        return isinstance(value, np.ndarray) and np.issubdtype(value.dtype, kind)
    if hint is int:
        return type(value) is int and 0 <= value < 2**64
    if hint is float:
        return type(value) in (int, float) and abs(value) < 2**63
    if hint is str:  # JSON can spell half a surrogate pair, which is no text.
        return isinstance(value, str) and value.encode(errors="replace").decode() == value
    return isinstance(value, hint)

"""Which values of a column are class A, and which class B."""

from collections.abc import Iterable, Sequence

from kmerit._errors import InputError, warn
from kmerit.files.spelling import label_key
from kmerit.files.text import quoted, some
from kmerit.samples._numbers import any_number, split_measurement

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


def as_values(option: object) -> list[object]:
    """`positive` or `negative`, which is one value or several."""
    if isinstance(option, Iterable) and not isinstance(option, str):
        return list(option)
    return [] if option is None else [option]


def choose_sides(
    names: Sequence[str], positive: object, negative: object, place: str
) -> tuple[list[int], list[int]]:
    """The positions among two or more `names` of each class's values. `place` is the column."""
    keys, listing = list(map(label_key, names)), some(names, 12)
    a, b = (
        _positions(keys, option, values, place, listing)
        for option, values in (("--positive", positive), ("--negative", negative))
    )
    measured = len(keys) > 2 and all(any_number(split_measurement(k)[1]) is not None for k in keys)
    if not a and not b:
        return _infer(keys, measured, place, listing)
    if set(a) & set(b):
        raise InputError("--positive and --negative are the same. Give two different values.")
    if measured and not (a and b) and not all(key.isdigit() for key in keys):
        warn(
            f"{place} looks continuous, and one exact value is set against all others. "
            "To cut it in two, use --threshold."
        )
    rest = [position for position in range(len(keys)) if position not in a + b]
    return a or rest, b or rest


def _positions(keys: list[str], option: str, given: object, place: str, listing: str) -> list[int]:
    """One of several values may be absent, since one option serves every label."""
    values = as_values(given)
    found = {keys.index(key): None for key in map(label_key, values) if key in keys}
    if absent := [value for value in values if label_key(value) not in keys]:
        start = f"{place}: no sample has the value {quoted(absent[0])}"
        if not found:
            raise InputError(f"{start}, so its class is empty. Set {option} to one of {listing}.")
        warn(f"{start} of {option}. The values are {listing}.")
    return list(found)


def _infer(
    keys: list[str], measured: bool, place: str, listing: str
) -> tuple[list[int], list[int]]:
    for a, b in _PAIRS:
        if set(keys) == {a, b}:
            return [keys.index(a)], [keys.index(b)]
    if measured:
        raise InputError(
            f"{place} looks continuous: it has {len(keys):,} different numbers ({listing}). If "
            "they are amounts, give --label-type quantity, or make two classes with --threshold. "
            "If they are names, give --label-type categories, or name class A with --positive."
        )
    rest = (
        " It is set against all the rest, or against the one that --negative names. To take each "
        "value in turn, give --label-type categories."
    )
    raise InputError(
        f"{place} has the values {listing}. Say which is class A with --positive."
        + rest * (len(keys) > 2)
    )

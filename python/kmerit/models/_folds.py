"""Which samples are held out together."""

import re
import unicodedata
from typing import Any

import numpy as np

from kmerit._bits import Indices, Mask
from kmerit._errors import InputError
from kmerit.samples import is_missing, read_table

MIN_TRAINED = 2
"""The fewest samples of a class that a model is fitted to."""


def deal(is_a: Mask, units: Indices, count: int, seed: int) -> Indices:
    """Each sample's fold. Samples of one unit stay together, and classes are spread evenly.

    Units go, largest first, to the fold that holds least of their classes. With fewer units than
    `count`, each is a fold.
    """
    _, unit = np.unique(units, return_inverse=True)
    sizes = np.column_stack([np.bincount(unit, weights=side) for side in (is_a, ~is_a)])
    order = np.random.default_rng(seed).permutation(len(sizes))
    order = order[np.lexsort((sizes[order, 1], -sizes[order].sum(axis=1)))]
    count = min(count, len(sizes))
    folds = np.empty(len(sizes), dtype=np.intp)
    folds[order] = np.arange(len(sizes)) % count
    if np.ptp(sizes.sum(axis=1)) > 0:
        shares, held = sizes / np.maximum(sizes.sum(axis=0), 1), np.zeros((count, 2))
        for turn, each in enumerate(order):
            if turn >= count:
                folds[each] = np.argmin(held @ shares[each])
            held[folds[each]] += shares[each]
    return folds[unit]


def read_folds(source: Any, names: list[str]) -> tuple[Indices, list[str]]:
    """Each sample's fold from a table of ``sample`` and ``fold``, and the folds' names."""
    table = read_table(source)
    listed: dict[str, str] = {}
    for row, (name, fold) in enumerate(
        zip(table.column(table.key), table.column("fold"), strict=True)
    ):
        fold = re.sub(r"^0*(\d+?)(?:[.,]0+)?$", r"\1", unicodedata.normalize("NFKC", fold))
        if not is_missing(fold) and listed.setdefault(name, fold) != fold:
            raise InputError(
                f"{table.where(row)}: sample {name!r} is in folds {listed[name]} and {fold}. "
                "Keep one of its rows."
            )
    if absent := [name for name in names if name not in listed]:
        raise InputError(
            f"{table.place}: {len(absent):,} labelled sample(s) have no fold, such as "
            f"{absent[0]!r}. Give each a row, with its name as in the input."
        )
    labels = sorted({listed[name] for name in names}, key=lambda fold: (len(fold), fold))
    words = [name for name in names if not listed[name].isdecimal()]
    if len(words) == 1 < len(names):
        raise InputError(
            f"{table.place}: sample {words[0]!r} is in fold {listed[words[0]]!r}, but every other "
            "fold is a whole number. Correct it."
        )
    numbers = {fold: number for number, fold in enumerate(labels)}
    return np.array([numbers[listed[name]] for name in names], dtype=np.intp), labels


def can_train(is_a: Mask) -> bool:
    """Whether these labels hold enough of each class."""
    return bool(MIN_TRAINED <= np.count_nonzero(is_a) <= len(is_a) - MIN_TRAINED)

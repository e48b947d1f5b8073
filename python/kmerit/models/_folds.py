"""Which samples are held out together, whatever the order in which they were given."""

from typing import Any

import numpy as np

from kmerit import _core
from kmerit._bits import Indices, Mask, Values
from kmerit._errors import InputError
from kmerit.samples import Categories, Classes, Cohort, Phenotype, read_table

MIN_TRAINED = 2
"""The fewest samples of a class that a model is fitted to."""
MIN_MEASURED = 5
"""The fewest samples that a model of a quantity is fitted to."""

_QUANTITY_STRATA = 10


def response(phenotype: Phenotype) -> Values:
    """For each sample of the cohort: whether it is in class A, its category, or its value."""
    if isinstance(phenotype, Classes):
        return phenotype.in_a
    return phenotype.codes if isinstance(phenotype, Categories) else phenotype.values


def can_train(y: Values) -> bool:
    """Whether this part of a `response` holds enough of two classes, or enough values."""
    if y.dtype.kind == "f":
        return len(y) >= MIN_MEASURED and bool(np.ptp(y) > 0)
    return bool(np.count_nonzero(np.unique(y, return_counts=True)[1] >= MIN_TRAINED) >= 2)


def shortage(phenotype: Phenotype) -> str:
    """What it means that `can_train` is false."""
    if isinstance(phenotype, Classes):
        return f"fewer than {MIN_TRAINED} samples of a class"
    if isinstance(phenotype, Categories):
        return f"fewer than 2 categories of {MIN_TRAINED} samples or more"
    return f"fewer than {MIN_MEASURED} samples, or no two that differ,"


def standard_order(cohort: Cohort, y: Values, threads: int) -> Indices:
    """The samples by input and name, or by sequence where names only number them or repeat."""
    rows, names, sequences = np.arange(cohort.size), cohort.names, cohort.sequences
    second: Mask = rows >= (cohort.split or cohort.size)
    keys: list[list[Any]] = [names, np.nan_to_num(y).tolist()]
    if sequences is not None and not _core.are_files(sequences):
        repeat = len(set(zip(second.tolist(), names, strict=True))) < len(names)
        if repeat or all(name.isdecimal() for name in names):
            keys = [sequences.strings(threads), *keys[::-1]]
    ranked = list(zip(second.tolist(), *keys, strict=True))
    return np.array(sorted(range(cohort.size), key=ranked.__getitem__), dtype=np.intp)


def by_first(units: Indices, order: Indices) -> Indices:
    """The same units, each numbered by where its first sample stands in `order`."""
    distinct, first = np.unique(units[order], return_index=True)
    return first[np.searchsorted(distinct, units)]


def join_units(first: Indices, second: Indices) -> Indices:
    """Units in which samples stay together if they share either a `first` or a `second`."""
    units = np.arange(len(first))
    while True:
        before = units
        for given in (first, second):
            least = np.full(given.max() + 1, len(units))
            np.minimum.at(least, given, units)
            units = least[given]
        if np.array_equal(units, before):
            return units


def deal(y: Values, units: Indices, count: int, seed: int) -> Indices:
    """Each sample's fold. Samples of one unit stay together, and the `response` is spread evenly.

    Units go, largest first, to the fold that holds least of their classes, or of their tenths of
    a quantity. With fewer units than `count`, each is a fold.
    """
    _, unit = np.unique(units, return_inverse=True)
    if y.dtype.kind == "f":
        y = np.searchsorted(np.sort(y), y) * _QUANTITY_STRATA // len(y)
    strata = np.unique(-y.astype(np.intp), return_inverse=True)[1]
    totals = np.bincount(unit)
    order = np.random.default_rng(seed).permutation(len(totals))
    order = order[np.lexsort((np.bincount(unit, strata)[order], -totals[order]))]
    count = min(count, len(totals))
    folds = np.empty(len(totals), dtype=np.intp)
    folds[order] = np.arange(len(totals)) % count
    if np.ptp(totals) > 0:
        sizes = np.zeros((len(totals), strata.max() + 1))
        np.add.at(sizes, (unit, strata), 1)
        shares, held = sizes / sizes.sum(axis=0), np.zeros((count, sizes.shape[1]))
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
        zip(table.column(table.key), table.groups("fold").cells(), strict=True)
    ):
        if fold is not None and listed.setdefault(name, fold) != fold:
            raise InputError(
                f"{table.where(row)}: sample {name!r} is in folds {listed[name]} and {fold}. "
                "Keep one of its rows."
            )
    if absent := [name for name in names if name not in listed]:
        cells = dict(zip(table.column(table.key), table.column("fold"), strict=True))
        if cell := cells.get(absent[0]):
            raise InputError(
                f"{table.place}: sample {absent[0]!r} is in fold {cell!r}, which stands for no "
                "value. Give it a fold."
            )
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

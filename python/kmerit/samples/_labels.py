"""From a column of the sample table to a phenotype."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from kmerit._bits import Floats, Indices, Mask
from kmerit._errors import InputError
from kmerit._options.samples import LabelOptions
from kmerit.files.spelling import label_key
from kmerit.files.text import quoted, some
from kmerit.samples._cells import Groups, is_missing, missing_codes
from kmerit.samples._numbers import any_number, split_measurement
from kmerit.samples._phenotypes import Categories, Classes, Phenotype, Quantity
from kmerit.samples._scales import Scale, is_dilution_series, on_steps
from kmerit.samples._sheet import Sheet
from kmerit.samples._sides import as_values, choose_sides
from kmerit.samples._table import mostly_numbers

P = TypeVar("P", Classes, Categories, Quantity)

_OPEN_ENDS = {"<": -1, "<=": -1, "": 0, ">": 1, ">=": 1}


class EmptyLabel(InputError):
    """A label that tells no samples apart. Among several it is skipped, for this `cause`."""

    def __init__(self, cause: str, remedy: str) -> None:
        super().__init__(f"{cause}. {remedy}")
        self.cause = cause


@dataclass(frozen=True, eq=False)
class Label:
    """One column, about to be read.

    Attributes
    ----------
    entries : ndarray of int
        Each sample's entry in the sheet, or -1.
    everyone : int
        How many samples the input and the sheet have between them.
    require_present : callable
        Given whether each entry has a value, refuses if the input lacks such a sample.
    """

    sheet: Sheet
    column: str
    given: LabelOptions
    entries: Indices
    everyone: int
    require_present: Callable[[Sequence[object]], None]

    def phenotype(self) -> Phenotype:
        kind = self._kind()
        if not any(self._cells):
            raise self._empty("has no values", "Label the samples.")
        if kind == "categories":
            return self._counted(self._categories())
        if kind == "quantity":
            return self._counted(self._quantity())
        threshold = self.given.threshold
        classes = self._classes() if threshold is None else self._cut(threshold)
        for name, total in ((classes.name_a, classes.total_a), (classes.name_b, classes.total_b)):
            if not total:
                raise self._empty(f"has no samples in class {quoted(name)}", "Give some of each.")
        return self._counted(classes)

    def _kind(self) -> str:
        given = self.given
        implied = {
            "--positive": "classes" if as_values(given.positive) else None,
            "--negative": "classes" if as_values(given.negative) else None,
            "--threshold": None if given.threshold is None else "cut",
            "--transform": None if given.transform is None else "quantity",
        }
        chosen = [(flag, kind) for flag, kind in implied.items() if kind]
        # What --threshold takes is a quantity, and what it gives is classes.
        if given.label_type and (given.threshold is None or given.label_type == "categories"):
            chosen.append((f"--label-type {given.label_type}", given.label_type))
        for flag, kind in chosen:
            if kind != chosen[0][1]:
                raise InputError(f"{chosen[0][0]} and {flag} do not go together. Drop one.")
        if chosen:
            return chosen[0][1]
        parts = {cell: split_measurement(cell) for cell in set(self._cells) if cell}
        numbers = {cell: any_number(text) for cell, (_, text) in parts.items()}
        is_measured = any(
            parts[cell][0] or value % 1 for cell, value in numbers.items() if value is not None
        ) and mostly_numbers([parts[cell][1] for cell in self._cells if cell])
        return "quantity" if is_measured else "classes"

    def _classes(self) -> Classes:
        groups, given = self._groups("Two classes are needed: label samples of both."), self.given
        a, b = choose_sides(groups.names, given.positive, given.negative, self._place)
        in_a, in_b = np.isin(groups.codes, a), np.isin(groups.codes, b)
        self.require_present((in_a | in_b).tolist())
        values_a, values_b = (tuple(groups.names[code] for code in side) for side in (a, b))

        def name(own: tuple[str, ...], option: object, other: tuple[str, ...]) -> str:
            is_rest = len(own) != 1 and not as_values(option)
            return f"not {' or '.join(other)}" if is_rest else " or ".join(own)

        names = name(values_a, given.positive, values_b), name(values_b, given.negative, values_a)
        return Classes(self._name, *names, *self._masks(in_a, in_b), 0, values_a, values_b)

    def _cut(self, threshold: float) -> Classes:
        signs, numbers = self._measurements()
        cut = threshold
        if is_dilution_series(numbers[~np.isnan(numbers)], any(signs)):
            numbers, cut = on_steps(numbers), on_steps(threshold)[0]
        in_a = (numbers >= cut) & ~np.isin(signs, ["<", "<="])
        in_b = np.where(signs == "<", numbers <= cut, numbers < cut) & ~np.isin(signs, [">", ">="])
        self.require_present((in_a | in_b).tolist())
        names = f">={threshold:g}", f"<{threshold:g}"
        return Classes(self._name, *names, *self._masks(in_a, in_b), 0, threshold=threshold)

    def _categories(self) -> Categories:
        remedy = "Label samples of two categories or more."
        self._groups(remedy)
        self.require_present(self._cells)
        groups = Groups.of(self._per_sample(np.array(self._cells, object), None).tolist())
        if len(groups.names) < 2:
            raise self._empty("has one category at most in the input", remedy)
        return Categories(self._name, groups.names, groups.codes, 0)

    def _quantity(self) -> Quantity:
        signs, numbers = self._measurements()
        self.require_present(self._cells)
        measured = self._per_sample(numbers, np.nan)
        open_end = self._per_sample(np.array([_OPEN_ENDS[sign] for sign in signs]), 0)
        known = ~np.isnan(measured)
        is_dilution = is_dilution_series(measured[known], bool(open_end.any()))
        values = on_steps(measured[known]) if is_dilution else measured[known]
        # If one number lies in every sample's interval, nothing is known to differ.
        ends = open_end[known]
        highest_low = values[ends >= 0].max(initial=-np.inf)
        lowest_high = values[ends <= 0].min(initial=np.inf)
        if highest_low < lowest_high or (highest_low == lowest_high and np.ptp(values) == 0):
            listing = some(Groups.of(self._cells).names)
            raise self._empty(f"is constant ({listing})", "A quantity must vary.")
        transform = self.given.transform or ("log2" if is_dilution else "none")
        if transform == "log2" and (values <= 0).any():
            row = self._rows[self.entries[measured <= 0].min()]
            raise InputError(
                f"{self.sheet.table.cell_at(self.column, row)} has no logarithm. Write a value "
                "below detection as <= the limit, or give --transform none or rank."
            )
        return Quantity(self._name, measured, open_end, Scale.of(transform, is_dilution, values), 0)

    def _measurements(self) -> tuple[NDArray[np.str_], Floats]:
        """Each entry's sign and number."""
        signs, texts = [], [""] * len(self.sheet.table)
        for row, cell in zip(self._rows, self._cells, strict=True):
            sign, texts[row] = split_measurement(cell or "")
            signs.append(sign)
        try:
            numbers = self.sheet.table.as_numbers(self.column, texts)
        except InputError as error:
            raise InputError(
                f"{error} If the column holds names, give --label-type categories."
            ) from None
        self.sheet.table.doubt(self.column, numbers)
        return np.array(signs), numbers[self._rows]

    def _groups(self, remedy: str) -> Groups:
        groups = Groups.of(self._cells)
        if len(groups.names) < 2:
            if codes := sorted(missing_codes(self._typed)):
                remedy += f" {some(codes)} counts as no value, unless --negative names it."
            raise self._empty(f"has only the value {some(groups.names)}", remedy)
        return groups

    def _counted(self, phenotype: P) -> P:
        """With the samples that it leaves out, and their values."""
        unused = self.entries[~phenotype.analysed & (self.entries >= 0)]
        omitted = Counter(cell for entry in unused.tolist() if (cell := self._typed[entry]))
        left_out = self.everyone - phenotype.total
        return replace(phenotype, left_out=left_out, omitted=dict(sorted(omitted.items())))

    def _masks(self, in_a: Mask, in_b: Mask) -> tuple[Mask, Mask]:
        return self._per_sample(in_a, False), self._per_sample(in_b, False)

    def _per_sample(self, per_entry: NDArray[Any], unlisted: Any) -> NDArray[Any]:
        return np.append(per_entry, unlisted)[self.entries]

    def _empty(self, cause: str, remedy: str) -> EmptyLabel:
        return EmptyLabel(f"{self._place} {cause}", remedy)

    @cached_property
    def _rows(self) -> list[int]:
        return self.sheet.telling_rows(self.column)

    @cached_property
    def _typed(self) -> list[str]:
        cells = self.sheet.table.column(self.column)
        return [cells[row] for row in self._rows]

    @cached_property
    def _cells(self) -> list[str | None]:
        """Each entry's value. A code for no value is one after all, if an option names it."""
        named = {
            label_key(v) for o in (self.given.positive, self.given.negative) for v in as_values(o)
        }
        blank = missing_codes(self._typed) | set(filter(is_missing, self._typed))
        blank = {cell for cell in blank if not cell or label_key(cell) not in named}
        return [None if cell in blank else cell for cell in self._typed]

    @property
    def _name(self) -> str:
        return self.sheet.table.header(self.column)

    @property
    def _place(self) -> str:
        return f"{self.sheet.table.place}: column {quoted(self._name)}"

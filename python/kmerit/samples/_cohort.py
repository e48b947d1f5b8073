"""The one description of samples and labels that every command works from."""

from __future__ import annotations

from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike, NDArray

from kmerit import _core
from kmerit._errors import InputError, warn
from kmerit._options.checks import names
from kmerit._options.samples import LabelOptions
from kmerit.files.text import quoted, some
from kmerit.samples._cells import Groups
from kmerit.samples._labels import EmptyLabel, Label
from kmerit.samples._phenotypes import Classes, Phenotype
from kmerit.samples._sheet import Sheet
from kmerit.samples._table import Table

if TYPE_CHECKING:
    from kmerit.samples.windows import Windows


@dataclass(frozen=True, eq=False)
class Cohort:
    """Samples in order, and what is known about them.

    Attributes
    ----------
    sequences : _core.Samples or None
        None if the input was an index or a matrix, whose rows are then the samples.
    size : int
    source : ndarray of int, or None
        With a generated background, the row that each sample came from: an original's is its
        own. Samples with one source belong in one fold.
    windows : Windows or None
        Where each sample lies in the genome, if any came as peaks.
    notes : tuple of str
        Choices made in reading, for the summary.
    """

    sequences: _core.Samples | None
    size: int
    source: NDArray[np.intp] | None = None
    windows: Windows | None = None
    notes: tuple[str, ...] = ()
    _names: Sequence[str] | None = None
    # With two inputs, whether each sample is from the first.
    _first: NDArray[np.bool_] | None = None
    _sheet: Sheet | None = None
    # Each sample's entry in the sheet, or -1.
    _entries: NDArray[np.intp] = field(default_factory=lambda: np.empty(0, np.intp))
    # Entries that have no sample, and what is wrong with their files if they list any.
    _absent: Mapping[int, str | None] = field(default_factory=dict)

    @cached_property
    def names(self) -> list[str]:
        """The samples' names. They need not be unique unless a table lists them."""
        return list(self._names or ()) if self.sequences is None else self.sequences.names()

    @property
    def table(self) -> Table | None:
        """The sample table. Its rows are not aligned to the samples; `column` is."""
        return self._sheet.table if self._sheet else None

    @property
    def split(self) -> int | None:
        """With two inputs, the first `split` samples are class A."""
        if self._first is None:
            return None
        count = int(np.count_nonzero(self._first))
        return count if self._first[:count].all() else None

    @property
    def units(self) -> NDArray[np.intp]:
        """A number per sample, shared with its shuffle and with the windows that overlap it."""
        own = np.arange(self.size) if self.windows is None else self.windows.clusters()
        return own if self.source is None else own[self.source]

    def column(self, name: str, known: Container[str] = ()) -> list[str | None]:
        """Each sample's cell, or None where it is missing or the sample is not listed."""
        sheet = self._sheet_for(name)
        cells = sheet.table.values(name, known)
        values = [*(cells[row] for row in sheet.telling_rows(name)), None]
        return [values[entry] for entry in self._entries.tolist()]

    def groups(self, name: str) -> Groups:
        """Each sample's group in a column of categories, such as strata."""
        return Groups.of(self.column(name))

    def numbers(self, name: str) -> NDArray[np.float64]:
        """Each sample's number, or NaN where it is missing or the sample is not listed."""
        sheet = self._sheet_for(name)
        values = sheet.table.numbers(name)[sheet.telling_rows(name)]
        return np.append(values, np.nan)[self._entries]

    def phenotypes(self, given: LabelOptions) -> list[Phenotype]:
        """One for each label. Among several, one that tells no samples apart is skipped."""
        if self._first is not None:
            return [self._two_inputs(self._first, given)]
        found, empty = [], []
        for name in names(given.label) or [self._only_label()]:
            try:
                found.append(self._phenotype(name, given))
            except EmptyLabel as error:
                empty.append(error)
        if not found:
            raise InputError(str(empty[0]))
        for skipped in empty:
            warn(f"{skipped.cause}, so it is skipped.")
        return found

    def classes(
        self, label: str | None = None, positive: object = None, negative: object = None
    ) -> Classes:
        """Divide the samples by input or by the column `label`. Neither class is empty."""
        kind = "classes" if self._first is None else None
        given = LabelOptions(label=label, positive=positive, negative=negative, label_type=kind)
        [classes] = self.phenotypes(given)
        assert isinstance(classes, Classes)
        return classes

    def select(self, rows: ArrayLike) -> Cohort:
        """The samples at these positions, or where this mask is true."""
        chosen = np.asarray(rows)
        kept = np.flatnonzero(chosen) if chosen.dtype == bool else chosen.astype(np.intp)
        source = None
        if self.source is not None:
            _, first, family = np.unique(self.source[kept], return_index=True, return_inverse=True)
            source = first[family]
        return replace(
            self,
            sequences=None if self.sequences is None else self.sequences.select(kept.tolist()),
            size=len(kept),
            source=source,
            windows=None if self.windows is None else self.windows.select(kept),
            _names=None if self._names is None else [self._names[row] for row in kept],
            _first=None if self._first is None else self._first[kept],
            _entries=self._entries[kept] if self._sheet else self._entries,
        )

    def with_background(self, shuffled: _core.Samples) -> Cohort:
        """Append one shuffle of each sample, in order, as class B. It shares its source's row."""
        if self.sequences is None or len(shuffled) != self.size:
            raise ValueError("a background needs one shuffled sequence per sample")
        return replace(
            self,
            sequences=self.sequences.concat(shuffled),
            size=2 * self.size,
            source=np.tile(np.arange(self.size), 2),
            _first=np.arange(2 * self.size) < self.size,
            _entries=np.tile(self._entries, 2),
        )

    def require_present(self, values: Sequence[object] | None = None) -> None:
        """Refuse if the input lacks a listed sample, or with `values`, one whose value is true.

        With ``--allow-missing`` it warns, so long as the input has any that is listed.
        """
        absent = [entry for entry in self._absent if values is None or values[entry]]
        if self._sheet is None or not absent:
            return
        kind = "sample" if values is None else "labelled sample"
        if self._sheet.allow_missing and (self._entries >= 0).any():
            lacking = some(self._sheet.names[entry] for entry in absent)
            warn(f"Left out by --allow-missing, {len(absent):,} with no sequence: {lacking}.")
            return
        if fault := self._absent[absent[0]]:
            others = f" Files are missing for {len(absent):,} {kind}s." if len(absent) > 1 else ""
            raise InputError(
                f"{fault} for sample {quoted(self._sheet.names[absent[0]])}.{others} Give paths "
                "relative to the table's folder or the working folder, or leave these samples "
                "out with --allow-missing."
            )
        unlisted = [self.names[row] for row in np.flatnonzero(self._entries < 0)]
        raise self._sheet.missing_from(absent, unlisted or self.names, kind)

    def _two_inputs(self, first: NDArray[np.bool_], given: LabelOptions) -> Classes:
        for name in ("label", "positive", "negative", "label_type", "transform", "threshold"):
            if getattr(given, name) not in (None, (), [], "classes" * (name == "label_type")):
                raise InputError(
                    "The first input is class A and the second class B, so options for labels "
                    f"do not apply. Drop --{name.replace('_', '-')}, or give one input and a table."
                )
        for name, members in (("A", first), ("B", ~first)):
            if not members.any():
                raise InputError(f'Class "{name}" has no samples. Give some of each class.')
        return Classes(None, "A", "B", first, ~first, 0)

    def _phenotype(self, name: str, given: LabelOptions) -> Phenotype:
        size = self.size + len(self._absent)
        label = Label(self._sheet_for(name), name, given, self._entries, size, self.require_present)
        return label.phenotype()

    def _only_label(self) -> str:
        if self._sheet is None:
            raise InputError(
                "The samples have no classes. Give a second input, or --samples and --label."
            )
        columns = self._sheet.label_columns()
        if len(columns) == 1:
            return columns[0]
        remedy = f"Choose one with --label: {some(columns, 40)}" if columns else "Add one"
        raise InputError(f"{self._sheet.table.place}: a column of labels is needed. {remedy}.")

    def _sheet_for(self, column: str) -> Sheet:
        if self._sheet is None:
            raise InputError(
                f"Column {quoted(column)} needs a sample table. Give one with --samples."
            )
        return self._sheet

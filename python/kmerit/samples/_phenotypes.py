"""What features are screened for: two classes, several categories, or a quantity."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from kmerit._bits import Floats, Indices, Mask
from kmerit.files.text import quoted, some
from kmerit.samples._scales import Scale


@dataclass(frozen=True, eq=False)
class _Measured:
    """What every phenotype has besides its `label` and the count of samples `left_out`.

    Attributes
    ----------
    omitted : mapping of str to int
        The values, such as ``ND``, for which samples were left out, and how many had each.
    """

    omitted: Mapping[str, int] = field(default_factory=dict, kw_only=True)

    @property
    def analysed(self) -> Mask:
        """One entry per sample of the cohort."""
        raise NotImplementedError

    @property
    def total(self) -> int:
        return int(np.count_nonzero(self.analysed))

    def _dropped(self, rows: Mask) -> int:
        return int(np.count_nonzero(self.analysed & ~rows))

    def _ending(self, left_out: int) -> str:
        if not left_out:
            return "."
        why = [f"{count:,} with {quoted(value)}" for value, count in self.omitted.items()]
        listed = ", ".join(why[:6] + ["..."] * (len(why) > 6))
        return f", {left_out:,} left out" + (f" ({listed})." if why else ".")


@dataclass(frozen=True, eq=False)
class Classes(_Measured):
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
    values_a, values_b : tuple of str
        The column's values in each class, unless a threshold made them.
    threshold : float or None
    """

    label: str | None
    name_a: str
    name_b: str
    in_a: Mask
    in_b: Mask
    left_out: int
    values_a: tuple[str, ...] = ()
    values_b: tuple[str, ...] = ()
    threshold: float | None = None

    @property
    def total_a(self) -> int:
        return int(np.count_nonzero(self.in_a))

    @property
    def total_b(self) -> int:
        return int(np.count_nonzero(self.in_b))

    @property
    def analysed(self) -> Mask:
        return self.in_a | self.in_b

    def keeping(self, rows: Mask) -> Self:
        """With the samples outside `rows` left out too."""
        left_out = self.left_out + self._dropped(rows)
        return replace(self, in_a=self.in_a & rows, in_b=self.in_b & rows, left_out=left_out)

    def facts(self) -> dict[str, Any]:
        return {
            "label": self.label,
            "label_type": "classes",
            "class_a": self.name_a,
            "class_b": self.name_b,
            "total_a": self.total_a,
            "total_b": self.total_b,
            "left_out": self.left_out,
            "values_a": list(self.values_a),
            "values_b": list(self.values_b),
            "values_left_out": dict(self.omitted),
            "threshold": self.threshold,
        }

    def note(self) -> str:
        if self.label is None:
            text = f"Samples: {self.total_a:,} in class A, {self.total_b:,} in class B"
        else:
            a, b = (f": {some(v, 12)}" * (len(v) > 1) for v in (self.values_a, self.values_b))
            text = (
                f"{self.label}: {self.total_a:,} {self.name_a} (class A{a}), "
                f"{self.total_b:,} {self.name_b} (class B{b})"
            )
        return text + self._ending(self.left_out)


@dataclass(frozen=True, eq=False)
class Categories(_Measured):
    """One of several `names` for each sample. `codes` index them, with -1 for no value."""

    label: str
    names: list[str]
    codes: Indices
    left_out: int

    @property
    def analysed(self) -> Mask:
        return self.codes >= 0

    @property
    def sizes(self) -> Indices:
        return np.bincount(self.codes[self.analysed], minlength=len(self.names))

    def against_rest(self, category: int) -> Classes:
        name, members = self.names[category], self.codes == category
        rest = self.analysed & ~members
        return Classes(f"{self.label}={name}", name, f"not {name}", members, rest, self.left_out)

    def keeping(self, rows: Mask) -> Self:
        """With the samples outside `rows` left out too. The `names` stay."""
        left_out = self.left_out + self._dropped(rows)
        return replace(self, codes=np.where(rows, self.codes, -1), left_out=left_out)

    def facts(self) -> dict[str, Any]:
        return {
            "label": self.label,
            "label_type": "categories",
            "total": self.total,
            "left_out": self.left_out,
            "categories": dict(zip(self.names, self.sizes.tolist(), strict=True)),
            "values_left_out": dict(self.omitted),
        }

    def note(self) -> str:
        text = f"{self.label}: {self.total:,} samples in {len(self.names):,} categories"
        return text + self._ending(self.left_out)


@dataclass(frozen=True, eq=False)
class Quantity(_Measured):
    """An interval for each sample, whose ends are equal if it was measured exactly.

    Attributes
    ----------
    label : str
    measured : ndarray of shape (samples,)
        The number as typed, without its sign, in the user's units. NaN if not analysed.
    open_end : ndarray of shape (samples,)
        -1 if the true value is that number or less, 1 if it is that or more, and 0 if it is exact.
    scale : Scale
    left_out : int
    """

    label: str
    measured: Floats
    open_end: Indices
    scale: Scale
    left_out: int

    @cached_property
    def values(self) -> Floats:
        """The transformed value or, where it is censored, the finite end of its interval."""
        return self.scale.forward(self.measured, (1 - self.open_end) / 2)

    @property
    def lower(self) -> Floats:
        return np.where(self.censored & (self.open_end < 0), -np.inf, self.values)

    @property
    def upper(self) -> Floats:
        return np.where(self.censored & (self.open_end > 0), np.inf, self.values)

    @property
    def analysed(self) -> Mask:
        return np.isfinite(self.measured)

    @property
    def censored(self) -> Mask:
        return np.asarray(self.analysed & (self.open_end != 0))

    @property
    def transform(self) -> str:
        return self.scale.transform

    @property
    def is_dilution(self) -> bool:
        return self.scale.is_dilution

    def on(self, scale: Scale) -> Self:
        """The same measurements on another scale, such as a model's."""
        return replace(self, scale=scale)

    def keeping(self, rows: Mask) -> Self:
        """With the samples outside `rows` left out too. The scale stays."""
        left_out = self.left_out + self._dropped(rows)
        return replace(self, measured=np.where(rows, self.measured, np.nan), left_out=left_out)

    def facts(self) -> dict[str, Any]:
        return {
            "label": self.label,
            "label_type": "quantity",
            "total": self.total,
            "left_out": self.left_out,
            "transform": self.transform,
            "dilution_series": self.is_dilution,
            "censored_below": int(np.count_nonzero(self.lower == -np.inf)),
            "censored_above": int(np.count_nonzero(self.upper == np.inf)),
            "values_left_out": dict(self.omitted),
        }

    def note(self) -> str:
        kind = "a doubling-dilution series" if self.is_dilution else "a quantity"
        scale = {"none": "untransformed", "log2": "as log2", "rank": "as normal scores of ranks"}
        low, high = np.nanmin(self.measured), np.nanmax(self.measured)
        text = (
            f"{self.label}: {kind} from {low:g} to {high:g}, {scale[self.transform]}, "
            f"in {self.total:,} samples"
        )
        if censored := np.count_nonzero(self.censored):
            text += f", {censored:,} of them censored"
        return text + self._ending(self.left_out)


Phenotype = Classes | Categories | Quantity

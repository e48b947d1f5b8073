"""What every co-data estimator shares: its sources, its seed and the checks of its parameters."""

import warnings
from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np
import polars as pl
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state

from kmerit._bits import Indices
from kmerit._errors import InputError
from kmerit.codata._sources import Source, listed_features, read_sources


class CoDataEstimator(BaseEstimator):  # type: ignore[misc]
    """The base of the linear models and the forests."""

    codata: Any
    codata_columns: Any
    random_state: Any

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _forget(self) -> None:
        """Drop what an earlier fit learned."""
        for name in [name for name in vars(self) if name.endswith("_") and name[0] != "_"]:
            delattr(self, name)

    def _sources(self, names: Sequence[str] | None, columns: Indices) -> list[Source]:
        """The co-data of these `columns` of X, whose `names` are those of all its columns."""
        if self.codata is None:
            # `codata_columns` may stay set, as in a grid search with and without co-data.
            return []
        if names is None:
            wanted = _default_names(listed_features(self.codata), columns)
        else:
            wanted = [names[j] for j in columns]
        return read_sources(self.codata, self.codata_columns, wanted, len(columns))

    def _seed(self) -> int:
        return int(check_random_state(self.random_state).randint(2**31))

    def _require_choice(self, name: str, *choices: str, number: str = "") -> None:
        """`number` describes the numbers that are allowed too, which the caller has ruled out."""
        value = getattr(self, name)
        if not (isinstance(value, str) and value in choices):
            allowed = " or ".join([*map(repr, choices), *filter(None, [number])])
            raise InputError(f"{name} must be {allowed}, got {value!r}.")

    def _require_count(self, name: str, low: int, high: float = np.inf, why: str = "") -> None:
        if not is_count(value := getattr(self, name), low, high):
            span = f"of at least {low}" if high == np.inf else f"from {low} to {high}{why}"
            raise InputError(f"{name} must be a whole number {span}; got {value!r}.")


def _default_names(listed: pl.Series | None, columns: Indices) -> list[str] | None:
    """Names for the columns of an array, if the co-data has the names that libraries give them."""
    if listed is None:
        return None
    for form in ("x{}", "{}", "column_{}"):
        names = [form.format(j) for j in columns]
        if set(names) <= set(listed):
            return names
    warnings.warn(
        f"The co-data names its features, such as {listed.head(3).to_list()}, but X's columns have "
        "no names, so its rows are matched by position. That is wrong unless they are in the order "
        "of X's columns. Pass X as a DataFrame; in a Pipeline, keep its names with "
        "pipeline.set_output(transform='polars'). If the order is right, drop 'feature'.",
        stacklevel=2,
    )
    return None


def is_count(value: Any, low: int, high: float = np.inf) -> bool:
    """Whether `value` is a whole number in this range. True and False are not."""
    return isinstance(value, Integral) and not isinstance(value, bool) and low <= int(value) <= high

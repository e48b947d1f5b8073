"""Reads numeric matrices of samples by features."""

from collections import Counter
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kmerit._errors import InputError
from kmerit.files.text import place_of, quoted, read_bytes
from kmerit.samples._reading import (
    PARQUET,
    as_text,
    is_path,
    key_position,
    parse_parquet,
    parse_table,
    read_table,
)
from kmerit.samples._table import Table


class Matrix(NamedTuple):
    """Numbers, with a row per sample and a column per feature. It can stand for an input."""

    samples: list[str]
    features: list[str]
    values: NDArray[Any]


def read_matrix(source: Any) -> Matrix:
    """Read a table with a column ``sample`` and a column of numbers per feature.

    Returns
    -------
    samples, features : list of str
        Neither has repeats.
    values : ndarray of shape (samples, features)
        All finite: a missing value is refused.
    """
    if is_path(source):
        data, place = read_bytes(source), place_of(source)
        if data.startswith(PARQUET):
            numeric = _from_numeric_frame(parse_parquet(data, place), place)
            return numeric or _from_table(parse_table(data, source, ["sample"]))
        return _from_table(parse_table(data, source, ["sample"]))
    numeric = _from_numeric_frame(source, "the matrix") if hasattr(source, "get_columns") else None
    return numeric or _from_table(read_table(source))


def _from_numeric_frame(frame: Any, place: str) -> Matrix | None:
    """Skip the detour through text for a Polars frame that holds numbers already."""
    columns = frame.get_columns()
    key = key_position([column.name for column in columns], ["sample"])
    if key is None:
        return None
    samples = [as_text(name) for name in columns.pop(key).to_list()]
    if not all(dtype.is_numeric() for dtype in {column.dtype for column in columns}):
        return None
    values = np.empty((len(samples), len(columns)))
    for position, column in enumerate(columns):
        values[:, position] = column.to_numpy()
    features = [column.name.strip() for column in columns]
    return _checked(Matrix(samples, features, values), place, lambda row: f"{place}, row {row + 1}")


def _from_table(table: Table) -> Matrix:
    samples = table.column(table.key)
    features = [header for header in table.headers if header != table.key]
    values = np.empty((len(samples), len(features)))
    for position, feature in enumerate(features):
        values[:, position] = table.as_numbers(feature, table.column(feature))
    return _checked(Matrix(samples, features, values), table.place, table.where)


def _checked(matrix: Matrix, place: str, where: Callable[[int], str]) -> Matrix:
    samples, features, values = matrix
    if not values.size:
        raise InputError(
            f"{place}: it has {len(samples)} samples and {len(features)} features. "
            "Give a row per sample and a column per feature."
        )
    if "" in samples:
        raise InputError(f"{where(samples.index(''))}: the sample has no name. Give it one.")
    for kind, names in (("sample", samples), ("feature", features)):
        [(name, count)] = Counter(names).most_common(1)
        if count > 1:
            raise InputError(
                f"{place}: {kind} {quoted(name)} appears {count} times. "
                "Rename or remove all but one."
            )
    if not np.isfinite(values).all():
        row, column = np.argwhere(~np.isfinite(values))[0]
        raise InputError(
            f"{where(row)}: feature {quoted(features[column])} has no finite value. "
            "Fill it in, or remove the feature or the sample."
        )
    if samples[-1].casefold() in ("total", "totals", "sum", "mean", "average"):
        raise InputError(
            f"{where(len(samples) - 1)}: {quoted(samples[-1])} looks like a summary of the rows "
            "above. Remove it, or rename it if it is a sample."
        )
    return matrix

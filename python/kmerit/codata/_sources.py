"""From a user's co-data table to typed sources, aligned with the columns of X.

Every model reads its co-data through `read_sources`. A table whose cells are all text, as from a
file, gives the same sources as a typed one.
"""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import sparse

from kmerit._errors import InputError
from kmerit.files.spelling import group_names

MISSING = "(missing)"
"""The label of the group that holds the features without a value."""

_KINDS = ("groups", "increasing", "decreasing")
_BLANKS = ["", "na", "n/a", "nan", "#n/a"]
_SEPARATOR = ";"


@dataclass(frozen=True)
class Groups:
    """A source that puts features in groups.

    `members` is a features × groups matrix of zeros and ones. Groups may overlap, and none is
    empty. The first `ordered` groups run from most to least promising. `MISSING` comes last.
    """

    name: str
    labels: tuple[str, ...]
    members: "sparse.csc_array[np.float64]"
    ordered: int = 0

    @property
    def sizes(self) -> NDArray[np.int64]:
        return np.diff(self.members.indptr).astype(np.int64)

    def features(self, group: int) -> NDArray[np.intp]:
        """The features of one group, in ascending order."""
        start, stop = self.members.indptr[group : group + 2]
        return self.members.indices[start:stop].astype(np.intp)

    def restrict(self, features: NDArray[np.intp]) -> "Groups":
        """The groups that still have a member among `features`."""
        members = self.members[features].tocsc()
        used = np.flatnonzero(np.diff(members.indptr))
        labels = tuple(self.labels[g] for g in used)
        return Groups(self.name, labels, members[:, used], int(np.sum(used < self.ordered)))


@dataclass(frozen=True)
class Scores:
    """A source that gives each feature a number, NaN where it is missing.

    `direction` is 1 if larger values are more promising, −1 if smaller ones are, 0 if unstated.
    """

    name: str
    values: NDArray[np.float64]
    direction: int = 0


Source = Groups | Scores


def read_sources(
    codata: Any,
    columns: Sequence[str] | str | None,
    feature_names: Sequence[str] | None,
    n_features: int,
) -> list[Source]:
    """Type the chosen columns of `codata`, and put their rows in the order of X's columns.

    Parameters
    ----------
    codata : polars.DataFrame, pandas.DataFrame, dict of columns, or None
        Rows are matched by the column ``feature`` if X has names, and otherwise by position.
    columns : list of str, or None for all
        Each is ``NAME``, ``NAME:groups``, ``NAME:increasing`` or ``NAME:decreasing``. A bare name
        gives `Scores` if its cells are numbers, and otherwise `Groups`. A cell names several
        groups as a list, or as text with semicolons.
    feature_names : list of str, or None
        The names of X's columns.
    n_features : int
        The number of X's columns.
    """
    if codata is None:
        if columns:
            raise InputError("Co-data columns are named, but there is no co-data. Pass the table.")
        return []
    table = _as_columns(codata)
    key = _find("feature", table)
    listed = None if key is None else _text(table.pop(key))
    chosen = _choose(columns, table)
    cells = pl.DataFrame({name: table[name] for name in chosen})
    if listed is not None and feature_names is not None:
        cells = _align(cells, listed, feature_names)
    elif cells.height != n_features:
        raise InputError(
            f"The co-data has {cells.height} rows, but X has {n_features} features. Give one row "
            "per feature, or name X's columns and list those names in a co-data column 'feature'."
        )
    return [_source(cells[name], kind) for name, kind in chosen.items()]


def listed_features(codata: Any) -> pl.Series | None:
    """The names of the features that the co-data's rows describe, if it gives any."""
    table = _as_columns(codata)
    key = _find("feature", table)
    return None if key is None else _text(table[key])


def groups_from_codes(
    name: str, labels: Sequence[str], codes: NDArray[np.integer[Any]], ordered: int = 0
) -> Groups:
    """A partition, given each feature's index into `labels`."""
    return _groups(name, labels, np.arange(len(codes)), codes, len(codes), ordered)


def _groups(
    name: str,
    labels: Sequence[str],
    features: NDArray[np.integer[Any]],
    codes: NDArray[np.integer[Any]],
    n_features: int,
    ordered: int = 0,
) -> Groups:
    shape = (n_features, len(labels))
    members = sparse.csc_array((np.ones(len(codes)), (features, codes)), shape=shape)
    members.sum_duplicates()
    members.data[:] = 1
    return Groups(name, tuple(labels), members, ordered)


def _as_columns(codata: Any) -> dict[str, pl.Series]:
    if isinstance(codata, pl.DataFrame):
        return codata.to_dict()
    if hasattr(codata, "iloc") and hasattr(codata, "columns"):
        named_rows = codata.index.name == "feature" or codata.index.inferred_type == "string"
        if named_rows and "feature" not in [str(name).lower() for name in codata.columns]:
            codata = codata.rename_axis("feature").reset_index()
        codata = {
            name: column.astype(object).where(column.notna(), None).tolist()
            for name, column in codata.items()
        }
    if not isinstance(codata, Mapping):
        raise InputError(
            f"codata must be a DataFrame or a dict of columns, got {type(codata).__name__}. "
            "For one source, pass {'name': values}."
        )
    table = {str(name): _series(str(name), values) for name, values in codata.items()}
    if len({len(column) for column in table.values()}) > 1:
        lengths = ", ".join(f"{name!r} has {len(column)}" for name, column in table.items())
        raise InputError(f"Co-data columns must be equally long, but {lengths}.")
    return table


def _series(name: str, values: Any) -> pl.Series:
    if isinstance(values, pl.Series) or (isinstance(values, np.ndarray) and values.dtype != object):
        return pl.Series(name, values)
    if isinstance(values, str | Mapping) or not hasattr(values, "__len__"):
        raise InputError(f"Co-data column {name!r} must be a list with one value per feature.")
    several = (list, tuple, set, frozenset, np.ndarray)
    text = [
        _SEPARATOR.join(map(str, cell)) if isinstance(cell, several) else _spell(cell)
        for cell in values
    ]
    return pl.Series(name, text, dtype=pl.String)


def _spell(cell: object) -> str | None:
    if isinstance(cell, bool | np.bool_):
        return str(cell).lower()
    if isinstance(cell, float | np.floating):
        return repr(float(cell)).removesuffix(".0")
    return None if cell is None else str(cell)


def _text(column: pl.Series) -> pl.Series:
    if isinstance(column.dtype, pl.List):
        column = column.cast(pl.List(pl.String)).list.join(_SEPARATOR)
    elif column.dtype.is_float():
        column = column.cast(pl.String).str.strip_suffix(".0")
    return column.cast(pl.String).str.strip_chars()


def _find(name: str, table: Mapping[str, pl.Series]) -> str | None:
    """The column called `name`, in any letter case."""
    if name in table:
        return name
    return next((key for key in table if key.strip().lower() == name.strip().lower()), None)


def _choose(
    columns: Sequence[str] | str | None, table: Mapping[str, pl.Series]
) -> dict[str, str | None]:
    """Each chosen column and its stated kind."""
    if not table:
        raise InputError("The co-data has no column besides 'feature'. Add one for each source.")
    if not columns:
        return dict.fromkeys(table)
    chosen: dict[str, str | None] = {}
    for spec in [columns] if isinstance(columns, str) else columns:
        name, kind = _find(spec, table), None
        if name is None:
            stem, _, kind = spec.rpartition(":")
            name, kind = _find(stem, table) if stem else None, kind.strip().lower()
        if name is None:
            raise InputError(f"The co-data has no column {spec!r}. It has: {', '.join(table)}.")
        if kind is not None and kind not in _KINDS:
            raise InputError(f"In {spec!r}, the kind must be one of: {', '.join(_KINDS)}.")
        if name in chosen:
            raise InputError(f"Co-data column {name!r} is named twice. Name it once.")
        chosen[name] = kind
    return chosen


def _align(cells: pl.DataFrame, listed: pl.Series, names: Sequence[str]) -> pl.DataFrame:
    """One row of `cells` for each of `names`; nulls where `listed` lacks the name."""
    wanted = pl.Series("feature", names, dtype=pl.String).str.strip_chars().to_frame()
    rows = cells.with_columns(feature=listed).join(wanted, on="feature", how="semi").unique()
    repeated = rows["feature"].filter(rows["feature"].is_duplicated())
    if len(repeated):
        raise InputError(
            f"The co-data lists feature {repeated.sort()[0]!r} more than once, with different "
            "values. Keep one row; a feature in several groups is written as 'first;second'."
        )
    absent = wanted.join(rows, on="feature", how="anti", maintain_order="left")["feature"]
    if len(absent):
        unused = listed.filter(~listed.is_in(wanted["feature"].implode()))
        others = f" The co-data's unmatched rows include {_some(unused)}." if len(unused) else ""
        if rows.is_empty():
            raise InputError(
                f"No feature has a row in the co-data. The features include {_some(absent)}."
                f"{others} Spell the names the same way in both."
            )
        warnings.warn(
            f"{len(absent)} of {len(names)} features have no row in the co-data, such as "
            f"{_some(absent)}; their co-data counts as missing.{others}",
            stacklevel=2,
        )
    return wanted.join(rows, on="feature", how="left", maintain_order="left").drop("feature")


def _some(values: pl.Series) -> str:
    return ", ".join(map(repr, values.head(3)))


def _source(column: pl.Series, kind: str | None) -> Source:
    name = column.name
    direction = {"increasing": 1, "decreasing": -1}.get(kind or "", 0)
    if kind != "groups" and column.dtype.is_numeric():
        return _scores(column, direction)
    text = _text(column)
    text = text.set(text.str.to_lowercase().is_in(_BLANKS).fill_null(False), None)
    if kind == "groups":
        return _nominal(text)
    numbers = text.str.to_lowercase()
    if direction:
        numbers = numbers.replace({"true": "1", "false": "0"})
    numbers = numbers.cast(pl.Float64, strict=False)
    words = text.filter(numbers.is_null()).drop_nulls()
    if words.is_empty():
        return _scores(numbers, direction)
    if direction:
        raise InputError(
            f"Co-data column {name!r} is {kind}, so it must hold numbers, but it has {words[0]!r}. "
            f"Correct the cell, or use '{name}:groups'."
        )
    # One group per distinct value would be a silent misreading of '<0.001' or '0,05'.
    decimal_commas = words.str.contains(r"^[-+]?\d+,\d+([eE][-+]?\d+)?$").sum()
    if 2 * (numbers.count() + decimal_commas) > text.count():
        raise InputError(
            f"Co-data column {name!r} looks numeric, but has {words[0]!r}. Write plain numbers "
            f"with a decimal point, or use '{name}:groups' if its values name groups."
        )
    return _nominal(text)


def _scores(column: pl.Series, direction: int) -> Scores:
    values = column.cast(pl.Float64).to_numpy().copy()
    if np.isnan(values).all():
        raise InputError(f"Co-data column {column.name!r} is empty. Fill it in or leave it out.")
    # Infinities, such as the log of a zero p-value, keep their rank and become usable numbers.
    finite = values[np.isfinite(values)]
    low, high = (finite.min(), finite.max()) if len(finite) else (0.0, 0.0)
    margin = (high - low) / 100 or 1.0
    return Scores(column.name, np.clip(values, low - margin, high + margin), direction)


def _nominal(text: pl.Series) -> Groups:
    if not text.count():
        raise InputError(f"Co-data column {text.name!r} is empty. Fill it in or leave it out.")
    cells = text.str.strip_chars(_SEPARATOR + " ").replace("", None).fill_null(MISSING)
    pairs = (
        cells.str.split(_SEPARATOR)
        .to_frame("label")
        .with_row_index("feature")
        .explode("label")
        .with_columns(pl.col("label").str.strip_chars())
        .filter(pl.col("label") != "")
    )
    label, counts = pl.col("label"), dict(pairs["label"].value_counts().rows())
    pairs = pairs.with_columns(label.replace(group_names(counts)))
    order = [label == MISSING, label.cast(pl.Float64, strict=False), label]
    labels = pairs.select(label.unique()).sort(order, nulls_last=True)["label"].to_list()
    codes = pairs["label"].cast(pl.Enum(labels)).to_physical().to_numpy()
    return _groups(text.name, labels, pairs["feature"].to_numpy(), codes, len(text))

"""Checks on X and y that every estimator shares. Bad input raises `InputError`."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, column_or_1d, validate_data

from kmerit._errors import InputError


def column_names(X: Any) -> list[str] | None:
    """The names of a frame's columns. Arrays, and pandas' default numbering, have none."""
    columns = getattr(X, "columns", None)
    if columns is None or list(columns) == list(range(len(columns))):
        return None
    return [str(name) for name in columns]


def check_features(estimator: Any, X: Any, *, reset: bool) -> Any:
    """X as a finite float64 or float32 array, or as a CSR or CSC matrix, copied only if need be.

    With ``reset=True``, in `fit`, the estimator records X's width and column names. Otherwise X
    must match them.
    """
    names = column_names(X)
    if names is not None and (text := _text_column(X)) is not None:
        raise InputError(
            f"Column {text[0]!r} of X holds {text[1]}, not numbers. Leave it out, or turn a "
            "covariate's categories into columns of 0 and 1."
        )
    with _as_input_error():
        X = validate_data(
            estimator,
            X,
            reset=reset,
            accept_sparse=("csr", "csc"),
            dtype=(np.float64, np.float32),
            ensure_all_finite=False,
            ensure_min_samples=2 if reset else 1,
        )
    require_finite(X, "X", names)
    return X


def _text_column(X: Any) -> tuple[str, Any] | None:
    """The name and type of a frame's first column that cannot be read as numbers."""
    if hasattr(X, "schema"):
        kinds = X.schema.items()
        return next(
            ((n, t) for n, t in kinds if not (t.is_numeric() or t.to_python() is bool)), None
        )
    for place, dtype in enumerate(X.dtypes if hasattr(X, "iloc") else []):
        if dtype.kind == "O":
            try:
                X.iloc[:, place].astype(float)
            except (TypeError, ValueError):
                return str(X.columns[place]), "text"
    return None


def require_finite(X: Any, what: str, names: list[str] | None = None) -> None:
    """Refuse a matrix with NaN or infinity, and say where the first one is."""
    with np.errstate(over="ignore", invalid="ignore"):
        if np.isfinite(X.sum()):
            return
    if sparse.issparse(X):
        entries = sparse.coo_array(X)  # type: ignore[call-overload]
        places = np.column_stack(entries.coords)[~np.isfinite(entries.data)]
    else:
        places = np.argwhere(~np.isfinite(X))
    if len(places):
        row, column = places[0]
        raise InputError(
            f"{what} has NaN, infinity or an empty cell in {len(places)} place(s), first at row "
            f"index {row}, column {repr(names[column]) if names else f'index {column}'}. "
            "Impute the values, or leave out those samples or columns."
        )


def check_classes(y: Any, n_samples: int) -> tuple[NDArray[Any], NDArray[np.float64]]:
    """The two classes in sorted order, and y as 0 for the first and 1 for the second."""
    y = _check_target(y, n_samples, dtype=None)
    with _as_input_error():
        check_classification_targets(y)
    classes, codes = np.unique(y, return_inverse=True)
    if len(classes) == 1:
        raise InputError(f"y has only one class, {classes.tolist()[0]!r}. A classifier needs two.")
    if len(classes) > 2:
        raise InputError(
            f"Only binary classification is supported. y has {len(classes)} classes, such as "
            f"{classes[:3].tolist()}; make two of them."
        )
    return classes, codes.astype(np.float64)


def check_response(y: Any, n_samples: int) -> NDArray[np.float64]:
    """A numeric response, as float64."""
    return _check_target(y, n_samples, dtype=np.float64)


def _check_target(y: Any, n_samples: int, dtype: type | None) -> NDArray[Any]:
    if y is None:
        raise InputError("fit requires y to be passed, but the target y is None.")
    with _as_input_error():
        y = check_array(y, ensure_2d=False, dtype=dtype, input_name="y")
        target: NDArray[Any] = column_or_1d(y, warn=True)
    if target.dtype == object and any(label is None for label in target):
        raise InputError("y has missing labels. Leave out those samples.")
    if len(target) != n_samples:
        raise InputError(f"X has {n_samples} samples, but y has {len(target)}. Give one per row.")
    return target


@contextmanager
def _as_input_error() -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise InputError(str(error)) from error

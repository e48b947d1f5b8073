"""An estimator's y as a phenotype."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import column_or_1d

from kmerit._bits import Indices
from kmerit._errors import InputError
from kmerit.codata.solvers import check_classes
from kmerit.samples import Categories, Classes, Phenotype, Quantity, Scale


def read_classes(y: Any, n: int) -> tuple[NDArray[Any], Indices]:
    """The two or more classes in sorted order, and each sample's place among them."""
    if _kind(y, n) == "multiclass":
        return np.unique(column_or_1d(y, warn=True), return_inverse=True)
    names, codes = check_classes(y, n)
    return names, codes.astype(np.intp)


def read_target(y: Any, n: int, label_type: str | None) -> Phenotype:
    if label_type == "quantity" or (label_type is None and _kind(y, n) == "continuous"):
        try:
            values = column_or_1d(y, dtype=np.float64, warn=True)
        except ValueError as error:
            raise InputError(f"y must be one column of numbers: {error}.") from None
        if len(values) != n or not np.isfinite(values).all() or not np.ptp(values):
            raise InputError(f"y must be {n:,} finite numbers, one per sample, and not all equal.")
        return Quantity("y", values, np.zeros(n, dtype=np.intp), Scale(), 0)
    names, codes = check_classes(y, n) if label_type == "classes" else read_classes(y, n)
    if len(names) == 2:
        return Classes(None, "A", "B", codes == 1, codes == 0, 0)
    return Categories("y", list(map(str, names)), codes.astype(np.intp), 0)


def _kind(y: Any, n: int) -> str:
    """scikit-learn's name for y. What it cannot name is left for `check_classes` to refuse."""
    try:
        return str(type_of_target(y)) if len(y) == n else "unknown"
    except (TypeError, ValueError):
        return "unknown"

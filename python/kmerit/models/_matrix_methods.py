"""Ridge, the elastic net and the forest on the columns of a matrix."""

from typing import Any

import numpy as np

from kmerit.codata.solvers import ForestMatrix, as_design
from kmerit.models._estimators import fit_forest, linear_estimator, linear_result
from kmerit.models._rules import Rule
from kmerit.models._selection import FromMatrix
from kmerit.models.fitting import Fitted, Task
from kmerit.samples import Matrix, read_table


def fit(method: str, task: Task, matrix: Matrix) -> Fitted:
    samples = task.samples
    is_whole = np.array_equal(samples, np.arange(len(matrix.values)))
    values = np.asarray(matrix.values if is_whole else matrix.values[samples], dtype=np.float64)
    rule: Rule
    if method == "forest":
        columns = ForestMatrix.from_array(values, matrix.features)
        rule, used, more = fit_forest(task, columns, task.codata)
    else:
        design = as_design(values, standardize=True)
        design.names, design.covariates = matrix.features, task.covariates[samples]
        estimator = linear_estimator(method, task, task.codata).fit(design, task.y)
        spreads = 1 / np.where(design.factor, design.factor, np.inf)
        rule, used, more = linear_result(estimator, spreads, task.codata is not None)
    return Fitted(rule, FromMatrix(matrix, samples, used), **more)


def read_codata(source: Any) -> dict[str, Any]:
    """A co-data table's columns: as numbers where they all are, however written, else as text."""
    table = read_table(source, key="feature")
    columns: dict[str, Any] = {"feature": table.column(table.key)}
    for name in table.headers:
        if name != table.key:
            is_numeric = table.is_numeric(name)
            columns[name] = table.numbers(name) if is_numeric else table.groups(name).cells()
    return columns

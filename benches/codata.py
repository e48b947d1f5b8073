"""Group ridge on four public studies, beside GRridge and scikit-learn; and its peak memory."""

import json
import statistics
import sys
import time
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from sklearn.linear_model import LogisticRegressionCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from harness import DATA, measure
from kmerit.codata import GroupRidgeClassifier

STUDIES = ("cervical_mirna", "farkas", "verlaat", "colon_mirna")

WIDE_FIT = """
import numpy as np
from kmerit.codata import GroupRidgeClassifier
rng = np.random.default_rng(0)
X = rng.standard_normal((100, 1_000_000), dtype="{dtype}")
y = np.arange(100) % 2
X[y == 1, :5000] += 0.3
GroupRidgeClassifier({{"rank": np.arange(X.shape[1])}}, codata_columns="rank:decreasing").fit(X, y)
"""


@dataclass(frozen=True)
class Study:
    X: pl.DataFrame
    y: np.ndarray
    folds: np.ndarray
    options: dict[str, Any]
    reference: dict[str, Any]


def load(name: str) -> Study:
    """A study, with the co-data columns and covariates of its reference run."""
    folder = DATA / "codata" / name
    labels, codata, folds = (
        pl.read_csv(folder / f"{table}.tsv", separator="\t") for table in ("y", "codata", "folds")
    )
    reference = json.loads((folder / "reference.json").read_text())
    covariates = reference["settings"]["unpenalised"][1:]
    columns = [
        f"{source['column']}:{'decreasing' if source['monotone'] else 'groups'}"
        for source in reference["settings"]["partitions_in_order"]
    ]
    X = pl.read_parquet(folder / "X.parquet").drop("sample")
    X = X.with_columns(labels[covariate] for covariate in covariates)
    options = {"codata": codata, "codata_columns": columns, "covariates": covariates}
    return Study(X, labels["label"].to_numpy(), folds["fold"].to_numpy(), options, reference)


def cpu_seconds(model: Any, X: Any, y: np.ndarray, repeats: int) -> float:
    times = []
    for _ in range(repeats):
        start = time.process_time()
        model.fit(X, y)
        times.append(time.process_time() - start)
    return statistics.median(times)


def main() -> None:
    print("One fit with its penalty search, in CPU seconds on one thread.")
    print("GRridge's times are recorded with the data. scikit-learn uses 5 folds and no co-data.")
    for name in STUDIES:
        study = load(name)
        ours = cpu_seconds(GroupRidgeClassifier(**study.options), study.X, study.y, 3)
        peer = make_pipeline(StandardScaler(), LogisticRegressionCV(scoring="neg_log_loss"))
        with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
            plain = cpu_seconds(peer, study.X, study.y, 1)
        recorded = study.reference["grridge_fit"]["cpu_seconds_including_lambda_search"]
        print(
            f"{name}: {ours:.2f} s; {recorded / ours:.1f} times as fast as GRridge ({recorded} s), "
            f"{plain / ours:.1f} times as fast as LogisticRegressionCV ({plain:.2f} s)",
            flush=True,
        )
    for dtype in ("float64", "float32"):
        cost = measure([sys.executable, "-c", WIDE_FIT.format(dtype=dtype)], repeats=1)
        ratio = cost.megabytes / (100 * np.dtype(dtype).itemsize)
        print(f"100 × 1,000,000 {dtype}: {ratio:.2f} times the matrix's memory ({cost})")


if __name__ == "__main__":
    main()

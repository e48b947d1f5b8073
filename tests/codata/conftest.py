"""Simulated and real studies for the co-data tests."""

import json
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
from scipy import stats

from kmerit.codata._design import DenseDesign
from kmerit.codata._partitions import partition
from kmerit.codata._sources import read_sources
from kmerit.codata._study import Study
from support import shared


def _simulate(n, p, *, logistic=True, seed=0):
    """X, y and co-data. The first quarter of the features, 'high', carries the signal."""
    rng = np.random.default_rng(seed)
    X, high = rng.normal(size=(n, p)), np.arange(p) < p / 4
    y = X @ (high * rng.choice([-6, 6], p) / np.sqrt(p)) + rng.normal(size=n)
    return X, (y > 0).astype(float) if logistic else y, {"prior": np.where(high, "high", "low")}


@pytest.fixture
def simulate():
    return _simulate


@pytest.fixture
def make_study():
    """A `Study` with one covariate, and its standardised features as an array."""

    def make(n, p, *, logistic=True, codata=None, seed=0):
        X, y, default = _simulate(n, p, logistic=logistic, seed=seed)
        free = np.column_stack([np.ones(n), stats.zscore(np.cos(np.arange(n)), ddof=1)])
        sources = read_sources(codata or default, None, None, p)
        partitions = tuple(partition(source, np.arange(p), 10, False) for source in sources)
        return Study(DenseDesign(X, True), free, y, logistic, partitions), stats.zscore(X, ddof=1)

    return make


@pytest.fixture
def real_study():
    """A public study, with the options and the results of its reference run."""

    def load(name):
        folder = shared("codata", name)
        reference = json.loads((folder / "reference.json").read_text())
        labels = pl.read_csv(folder / "y.tsv", separator="\t")
        covariates = reference["settings"]["unpenalised"][1:]
        X = pl.read_parquet(folder / "X.parquet").drop("sample")
        options = {
            "codata": pl.read_csv(folder / "codata.tsv", separator="\t", infer_schema=False),
            "codata_columns": [
                source["column"] + (":decreasing" if source["monotone"] else "")
                for source in reference["settings"]["partitions_in_order"]
            ],
            "covariates": covariates,
        }
        X = X.with_columns(labels[column] for column in covariates)
        y = labels["label"].to_numpy()
        return SimpleNamespace(X=X, y=y, options=options, reference=reference, folder=folder)

    return load

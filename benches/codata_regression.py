"""The regressors beside scikit-learn's, in CPU seconds on one thread."""

import time
import warnings

import numpy as np
import polars as pl
from scipy import sparse
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import Ridge
from threadpoolctl import threadpool_limits

from harness import DATA
from kmerit.codata import CoDataForestRegressor, GroupRidgeRegressor


def probes(part, lengths):
    """Each probe's counts of words of these lengths on either strand, and its log intensity."""
    table = pl.read_csv(DATA / "binding" / "pbm" / f"Cebpb_{part}.tsv.gz", separator="\t")
    letters = np.frombuffer("".join(table["sequence"]).encode(), np.uint8).reshape(len(table), -1)
    codes, blocks = np.searchsorted(np.frombuffer(b"ACGT", np.uint8), letters), []
    for k in lengths:
        words, places = np.lib.stride_tricks.sliding_window_view(codes, k, 1), 4 ** np.arange(k)
        columns = np.minimum(words @ places, (3 - words) @ places[::-1])
        rows = np.repeat(np.arange(len(table)), columns.shape[1])
        entries = np.ones(len(rows)), (rows, columns.ravel())
        blocks.append(sparse.csr_array(entries, shape=(len(table), 4**k)))
    return sparse.hstack(blocks, format="csr"), np.log(table["intensity"].to_numpy())


def compare(models, X, y, new, truth):
    print(f"{X.shape[0]:,} by {X.shape[1]:,}:")
    for title, model in models.items():
        start = time.process_time()
        model.fit(X, y)
        seconds, r = time.process_time() - start, np.corrcoef(model.predict(new), truth)[0, 1]
        print(f"    {title}: {seconds:.1f} s, r on the other array {r:.3f}", flush=True)


def main() -> None:
    warnings.simplefilter("ignore")
    (X, y), (new, truth) = (probes(part, range(4, 9)) for part in ("train", "test"))
    used = np.flatnonzero(X.sum(axis=0))
    models = {
        "GroupRidgeRegressor, with its penalty search": GroupRidgeRegressor(),
        "the same with standardize=False": GroupRidgeRegressor(standardize=False),
        "scikit-learn's Ridge, at one penalty": Ridge(100),
    }
    compare(models, X[:, used], y, new[:, used], truth)

    (X, y), (new, truth) = (probes(part, [6]) for part in ("train", "test"))
    used = np.flatnonzero(X.sum(axis=0))
    models = {
        "CoDataForestRegressor, 20 trees": CoDataForestRegressor(n_estimators=20, n_jobs=1),
        "scikit-learn's": RandomForestRegressor(20, max_features=1 / 3, min_samples_split=4),
    }
    X, new = ((each[:4000, used] > 0).toarray() for each in (X, new))
    compare(models, X, y[:4000], new, truth[:4000])


if __name__ == "__main__":
    with threadpool_limits(1):
        main()

"""The forest against scikit-learn's and, where R has it, ranger: one thread, equal weights.

Times are CPU seconds to fit, from a matrix in memory. Every program grows as many trees, with as
many candidates at each node, to the same node size.
"""

import gzip
import math
import shutil
import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import sparse
from sklearn.ensemble import RandomForestClassifier

from harness import DATA
from kmerit.codata import CoDataForestClassifier

RANGER = """
given <- commandArgs(TRUE); size <- as.integer(given[-1])
cells <- matrix(readBin(given[1], "double", size[1] * (size[2] + 1), size = 4), size[1])
x <- cells[, -1]; colnames(x) <- seq_len(size[2]); y <- factor(cells[, 1]); library(ranger)
cost <- system.time(ranger(x = x, y = y, num.trees = size[3], mtry = size[4], min.node.size = 2,
                           probability = TRUE, num.threads = 1, seed = 1, verbose = FALSE))
cat(cost[1] + cost[2])
"""


def study(name: str) -> tuple[NDArray[Any], NDArray[Any]]:
    folder = DATA / "codata" / name
    X = pl.read_parquet(folder / "X.parquet").drop("sample").to_numpy()
    return X, pl.read_csv(folder / "y.tsv", separator="\t")["label"].to_numpy()


def kmer_bits(name: str, part: str, k: int = 7) -> tuple[NDArray[Any], NDArray[Any]]:
    """Which k-mers each sequence has, on either strand, and its class."""
    sequences, labels = [], []
    for label, ending in enumerate(["neg", "pos"]):
        with gzip.open(DATA / "sequences" / name / f"{part}_{ending}.fa.gz", "rt") as file:
            lines = file.read().splitlines()[1::2]
        sequences += [["ACGT".find(base) for base in line] for line in lines]
        labels += [label] * len(lines)
    windows = np.lib.stride_tricks.sliding_window_view(np.array(sequences), k, axis=1)
    places = 4 ** np.arange(k)
    codes = np.minimum(windows @ places[::-1], (3 - windows) @ places)
    whole = (windows >= 0).all(axis=2)
    X = np.zeros((len(labels), 4**k), np.float32)
    X[np.nonzero(whole)[0], codes[whole]] = 1
    digits = np.arange(4**k)[:, None] // places % 4
    return X[:, digits @ places <= (3 - digits) @ places[::-1]], np.array(labels)


def scikit_learn(n_trees: int, n_features: int, seed: int = 0) -> Any:
    candidates = math.ceil(math.sqrt(n_features))
    return RandomForestClassifier(
        n_trees, max_features=candidates, min_samples_split=3, random_state=seed
    )


def cpu_seconds(model: Any, X: Any, y: NDArray[Any]) -> float:
    start = time.process_time()
    model.fit(X, y)
    return time.process_time() - start


def has_ranger() -> bool:
    if shutil.which("Rscript") is None:
        return False
    probe = ["Rscript", "-e", "library(ranger)"]
    return subprocess.run(probe, capture_output=True, check=False).returncode == 0


def ranger_seconds(n_trees: int, X: NDArray[Any], y: NDArray[Any]) -> float:
    with tempfile.TemporaryDirectory() as folder:
        script, cells = Path(folder, "time.R"), Path(folder, "cells")
        script.write_text(RANGER)
        np.vstack([y, X.T]).astype(np.float32).tofile(cells)
        sizes = [*X.shape, n_trees, math.ceil(math.sqrt(X.shape[1]))]
        return float(subprocess.check_output(["Rscript", script, cells, *map(str, sizes)]))


def compare(title: str, n_trees: int, X: NDArray[Any], y: NDArray[Any]) -> None:
    ours = cpu_seconds(CoDataForestClassifier(n_estimators=n_trees, n_jobs=1), X, y)
    print(f"{title}, {X.shape[0]} × {X.shape[1]}, {n_trees} trees: {ours:.2f} s CPU")
    theirs = partial(cpu_seconds, scikit_learn(n_trees, X.shape[1]))
    peers = {"scikit-learn": theirs(np.asfortranarray(X), y)}
    if np.count_nonzero(X) < X.size / 2:
        peers["scikit-learn on a sparse matrix"] = theirs(sparse.csc_array(X), y)
    if has_ranger():
        peers["ranger"] = ranger_seconds(n_trees, X, y)
    else:
        print("    ranger is not installed (Debian: r-cran-ranger)")
    for name, seconds in peers.items():
        print(f"    {seconds / ours:.1f} times as fast as {name} ({seconds:.2f} s CPU)", flush=True)


def main() -> None:
    compare("Forest on the 7-mers of ctcf", 200, *kmer_bits("ctcf", "train"))
    compare("Forest on farkas", 2000, *study("farkas"))


if __name__ == "__main__":
    main()

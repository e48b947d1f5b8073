"""Leave-one-out AUC against the number of markers: group ridge, lasso and elastic net.

    python examples/panel_size.py STUDY [--codata-column NAME]... [-o panel_size.png]

STUDY is a folder with X.parquet (sample, then the features), y.tsv (sample, label) and codata.tsv
(feature, then the co-data). Standardisation, penalties, multipliers and selection are all redone
for each sample left out.
"""

import argparse
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import LeaveOneOut

from kmerit.codata import GroupElasticNetClassifier, GroupRidgeClassifier


def held_out(X, y, new, codata, columns, sizes):
    """Each method's and size's log odds for the sample `new`."""
    full = GroupRidgeClassifier(codata, codata_columns=columns).fit(X, y)
    # select=k would learn the same multipliers again for each k. Scaling the features by them
    # gives the same panels from one search.
    X, new, varies = X.to_numpy(), new.to_numpy(), full.selected_
    X, new = X[:, varies].astype(float), new[:, varies].astype(float)
    scale = X.std(axis=0, ddof=1) * np.sqrt(full.feature_multipliers_[varies])
    for size in sizes:
        ridge = GroupRidgeClassifier(penalty=full.penalty_, standardize=False, select=size)
        log_odds = ridge.fit(X / scale, y).decision_function(new / scale)[0]
        yield "group ridge + selection", size, log_odds
        for method, l1_ratio in {"lasso": 1, "elastic net": 0.5}.items():
            net = GroupElasticNetClassifier(l1_ratio=l1_ratio, select=size).fit(X, y)
            yield method, size, net.decision_function(new)[0]


def compare(X, y, codata, columns, sizes):
    """A table of method, size and AUC."""
    log_odds = {}
    for train, test in LeaveOneOut().split(y):
        for method, size, value in held_out(X[train], y[train], X[test], codata, columns, sizes):
            log_odds.setdefault((method, size), []).append(value)
    rows = [(*key, roc_auc_score(y, values)) for key, values in log_odds.items()]
    return pl.DataFrame(rows, ["method", "size", "auc"], orient="row")


def main(arguments=None):
    from matplotlib.figure import Figure

    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("study", type=Path)
    parser.add_argument("--codata-column", action="append")
    parser.add_argument("--sizes", type=int, nargs="+", default=[2, 3, 5, 7, 10, 15, 20, 25])
    parser.add_argument("-o", "--output", default="panel_size.png")
    options = parser.parse_args(arguments)

    X = pl.read_parquet(options.study / "X.parquet")
    labels = pl.read_csv(options.study / "y.tsv", separator="\t", infer_schema=False)
    y = X["sample"].replace_strict(labels["sample"], labels["label"]).to_numpy()
    codata = pl.read_csv(options.study / "codata.tsv", separator="\t", infer_schema=False)
    results = compare(X.drop("sample"), y, codata, options.codata_column, options.sizes)
    with pl.Config(float_precision=3, tbl_rows=-1):
        print(results.pivot("method", index="size"))

    figure = Figure(figsize=(6, 4.5), layout="constrained")
    axes = figure.subplots()
    for (method,), rows in results.group_by("method", maintain_order=True):
        axes.plot(rows["size"], rows["auc"], "o-", label=method)
    axes.set(xlabel="Markers in the panel", ylabel="Leave-one-out AUC")
    axes.legend()
    figure.savefig(options.output, dpi=150)


if __name__ == "__main__":
    main()

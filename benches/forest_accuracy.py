"""Held-out AUROC of the forest, with and without co-data, and of scikit-learn's.

Every step is repeated inside each of a study's ten folds. AUROC is taken over the pooled
held-out predictions, and then averaged over seeds. It takes about five CPU minutes.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from sklearn.metrics import roc_auc_score

from forest import kmer_bits, scikit_learn, study
from harness import DATA
from kmerit.codata import CoDataForestClassifier

SEEDS = range(3)
PEER_TREES = 300
"""The comparison with scikit-learn uses fewer trees on both sides, to keep it short."""

SOURCES = {
    "verlaat": ["external_pvalue:decreasing", "external_sign"],
    "colon_mirna": ["external_expression"],
    "farkas": ["cpg_location", "sd"],
    "cervical_mirna": ["conservation", "sd"],
}

Recipe = Callable[[int], Any]


def ours(seed: int, **options: Any) -> Any:
    return CoDataForestClassifier(random_state=seed, n_jobs=1, **options)


def peers(n_features: int) -> dict[str, Recipe]:
    return {
        f"ordinary, {PEER_TREES} trees": partial(ours, n_estimators=PEER_TREES),
        f"scikit-learn, {PEER_TREES} trees": partial(scikit_learn, PEER_TREES, n_features),
    }


def report(
    name: str, recipes: dict[str, Recipe], X: NDArray[Any], y: NDArray[Any], folds: NDArray[Any]
) -> None:
    """Samples in fold 0 are never held out."""
    print(name)
    for title, recipe in recipes.items():
        aurocs = []
        for seed in SEEDS:
            predicted = np.zeros(len(y))
            for fold in range(1, folds.max() + 1):
                test = folds == fold
                model = recipe(100 * seed + fold).fit(X[~test], y[~test])
                predicted[test] = model.predict_proba(X[test])[:, 1]
            aurocs.append(roc_auc_score(y[folds > 0], predicted[folds > 0]))
        spread = f"{min(aurocs):.3f} to {max(aurocs):.3f}"
        print(f"    {title}: {np.mean(aurocs):.3f} ({spread})", flush=True)


def main() -> None:
    for name, columns in SOURCES.items():
        X, y = study(name)
        codata = pl.read_csv(DATA / "codata" / name / "codata.tsv", separator="\t").drop("feature")
        folds = pl.read_csv(DATA / "codata" / name / "folds.tsv", separator="\t")["fold"]
        recipes = {
            "ordinary": ours,
            "co-data": partial(ours, codata=codata, codata_columns=columns),
            **peers(X.shape[1]),
        }
        report(name, recipes, X, y, folds.to_numpy())

    train, test = kmer_bits("ctcf", "train"), kmer_bits("ctcf", "test")
    X, y = (np.concatenate(pair) for pair in zip(train, test, strict=True))
    held_out = np.repeat([0, 1], [len(train[1]), len(test[1])])
    report("ctcf, 7-mers", peers(X.shape[1]), X, y, held_out)


if __name__ == "__main__":
    main()

"""Nested cross-validation of group ridge on four public studies, with real and random co-data.

python benches/codata_accuracy.py [studies|random|methods|coverage]...
"""

import sys
import warnings
from typing import Any

import numpy as np
import polars as pl
from scipy import stats
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from codata import STUDIES, Study, load
from kmerit.codata import GroupElasticNetClassifier, GroupRidgeClassifier

NO_CODATA = {"codata": None, "codata_columns": None}
SHUFFLES = 5


def auc(study: Study, estimator: Any = GroupRidgeClassifier, **changes: Any) -> float:
    """The AUC of pooled held-out predictions. Everything is refitted in each fold."""
    X, scores = study.X.to_numpy(), np.empty(len(study.y))
    options = study.options | {"codata": study.options["codata"].drop("feature")} | changes
    options["covariates"] = [study.X.columns.index(name) for name in options["covariates"]]
    for fold in np.unique(study.folds):
        test = study.folds == fold
        model = estimator(**options).fit(X[~test], study.y[~test])
        scores[test] = model.decision_function(X[test])
    return float(roc_auc_score(study.y, scores))


def studies() -> None:
    for name in STUDIES:
        study = load(name)
        wanted = study.reference["prototype"]["nested"]
        print(
            f"{name}: AUC {auc(study, **NO_CODATA):.3f} without co-data and {auc(study):.3f} with; "
            f"reference {wanted['auc_ridge']:.3f} and {wanted['auc_grridge']:.3f}"
        )


def random() -> None:
    rng, changes = np.random.default_rng(0), []
    for name in STUDIES:
        study = load(name)
        codata, plain = study.options["codata"].drop("feature"), auc(study, **NO_CODATA)
        shuffled = (codata[rng.permutation(codata.height)] for _ in range(SHUFFLES))
        changes.append([auc(study, codata=each) - plain for each in shuffled])
        print(f"{name}: shuffled co-data changes the AUC by {np.round(changes[-1], 3)}")
    print(f"Mean change: {np.mean(changes):+.3f}")


def methods() -> None:
    variants: dict[str, dict[str, Any]] = {
        "moment_factor=1": {"moment_factor": 1},
        "penalty='retune'": {"penalty": "retune"},
        "exponent='cv'": {"exponent": "cv"},
        "eb_method='laplace'": {"eb_method": "laplace"},
        "eb_method='variational'": {"eb_method": "variational"},
        "elastic net, no co-data": {"estimator": GroupElasticNetClassifier, **NO_CODATA},
        "group elastic net": {"estimator": GroupElasticNetClassifier},
    }
    loaded = {name: load(name) for name in STUDIES}
    rows = [
        {"variant": title} | {name: auc(study, **changes) for name, study in loaded.items()}
        for title, changes in variants.items()
    ]
    with pl.Config(float_precision=3):
        print(pl.DataFrame(rows))


def coverage(replicates: int = 200, n: int = 20, p: int = 30, draws: int = 99) -> None:
    """On data drawn from the prior, ranks of λ are uniform and intervals cover as stated."""
    rng, ranks, slopes, probabilities = np.random.default_rng(0), [], [], []
    while len(ranks) < replicates:
        X = stats.zscore(rng.standard_normal((n, p)), ddof=1)
        new = rng.standard_normal((10, p))
        penalty = rng.exponential(p)
        beta, intercept = rng.normal(0, penalty**-0.5, p), rng.normal(0, 2.5)
        y = rng.random(n) < expit(X @ beta + intercept)
        if y.all() or not y.any():
            continue
        model = GroupRidgeClassifier(penalty="bayes", n_draws=draws, random_state=len(ranks))
        ranks.append(np.sum(model.fit(X, y).penalty_draws_ < penalty))
        low, high = model.coef_interval().T
        slopes.append(np.mean((low < beta) & (beta < high)))
        low, high = model.predict_interval(new).T
        truth = expit(new @ beta + intercept)
        probabilities.append(np.mean((low < truth) & (truth < high)))
    counts = np.histogram(ranks, 5, (0, draws + 1))[0]
    print(f"Ranks of λ by fifth: {counts}, p = {stats.chisquare(counts).pvalue:.2f} for uniform")
    print(
        f"95% intervals cover {np.mean(slopes):.1%} of coefficients "
        f"and {np.mean(probabilities):.1%} of probabilities"
    )


def main(parts: tuple[str, ...] = ()) -> None:
    checks = {check.__name__: check for check in (studies, random, methods, coverage)}
    warnings.filterwarnings("ignore", "Cross-validation chose|The prior variance")
    for part in parts or checks:
        checks[part]()


if __name__ == "__main__":
    main(tuple(sys.argv[1:]))

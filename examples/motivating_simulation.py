"""Ridge against group ridge when only the first 25 of 50 features matter.

    python examples/motivating_simulation.py [--replicates 500] [-o motivating_simulation.png]

The first comparison gives the groups a fixed 3:1 ratio of prior variances, and scores by
leave-one-out error. The second lets kmerit learn the ratio, and scores by the error on new samples.
"""

import argparse
import warnings

import numpy as np
import polars as pl
from scipy.stats import spearmanr

from kmerit.codata import GroupRidgeRegressor

N_SAMPLES = 40
RELEVANT = np.arange(50) < 25
BETA = 0.3 * RELEVANT
PENALTIES = np.geomspace(0.1, 1e4, 41)
MULTIPLIERS = {"ridge": np.ones(50), "group ridge": np.where(RELEVANT, 2 / 3, 2)}


def simulate(rng):
    X = rng.standard_normal((N_SAMPLES, len(BETA)))
    return X, X @ BETA + rng.standard_normal(N_SAMPLES)


def tuned_ridge(X, y, multipliers):
    """Leave-one-out residuals and coefficients, at the penalty with the least such error."""
    scaled = (X - X.mean(axis=0)) / X.std(axis=0, ddof=1) / np.sqrt(multipliers)
    left, values, right = np.linalg.svd(scaled, full_matrices=False)
    kept = values[:, None] ** 2 / (values[:, None] ** 2 + PENALTIES)
    fitted = y.mean() + left @ (kept * (y @ left)[:, None])
    residuals = (y[:, None] - fitted) / (1 - 1 / len(y) - left**2 @ kept)
    best = np.argmin((residuals**2).sum(axis=0))
    coefficients = (values / (values**2 + PENALTIES[best]) * (y @ left)) @ right
    return residuals[:, best], coefficients / np.sqrt(multipliers)


def fixed_ratio(replicates, rng):
    rows = []
    for _ in range(replicates):
        X, y = simulate(rng)
        for method, multipliers in MULTIPLIERS.items():
            residuals, coefficients = tuned_ridge(X, y, multipliers)
            rows.append(
                {
                    "method": method,
                    "error": np.mean(residuals**2),
                    "spearman": spearmanr(y - residuals, y).statistic,
                    "relevant_in_top_10": RELEVANT[np.argsort(-np.abs(coefficients))[:10]].sum(),
                }
            )
    return pl.DataFrame(rows)


def learned_ratio(replicates, rng):
    rows = []
    for _ in range(replicates):
        X, y = simulate(rng)
        for method, codata in {"ridge": None, "group ridge": {"relevant": RELEVANT}}.items():
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Cross-validation chose")
                model = GroupRidgeRegressor(codata).fit(X, y)
            error = 1 + np.sum((model.coef_ - BETA) ** 2) + model.intercept_**2
            rows.append({"method": method, "error": error})
    return pl.DataFrame(rows)


def main(arguments=None):
    from matplotlib.figure import Figure

    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--replicates", type=int, default=500)
    parser.add_argument("-o", "--output", default="motivating_simulation.png")
    options = parser.parse_args(arguments)

    figure = Figure(figsize=(9, 4.5), layout="constrained")
    experiments = {
        "Fixed 3:1 ratio, leave-one-out error": fixed_ratio,
        "Learned ratio, error on new samples": learned_ratio,
    }
    for axes, (title, run) in zip(figure.subplots(1, 2), experiments.items(), strict=True):
        results = run(options.replicates, np.random.default_rng(0))
        plain, grouped = (results.filter(method=name)["error"] for name in MULTIPLIERS)
        title += f": {grouped.mean() / plain.mean() - 1:+.0%}"
        print(title, results.group_by("method", maintain_order=True).mean(), sep="\n")
        axes.scatter(plain, grouped, s=8, alpha=0.6)
        axes.axline((2, 2), slope=1, color="grey", linewidth=1)
        axes.set(title=title, xlabel="Ridge, squared error", ylabel="Group ridge, squared error")
    figure.savefig(options.output, dpi=150)


if __name__ == "__main__":
    main()

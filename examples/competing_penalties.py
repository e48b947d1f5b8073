"""The elastic net's two penalties compete: data fix their joint effect, but not its split.

    python examples/competing_penalties.py [--grid 8] [--draws 600] [-o competing_penalties.png]

The prior is f(β) ∝ exp(−λ₁|β| − λ₂β²), and the data are simulated at (2, 2). The marginal
likelihood is estimated twice: by Chib's method, which errs upwards as λ₁ grows, and by averaging
over prior draws, which errs downwards.
"""

import argparse
import itertools

import numpy as np
from scipy import linalg, special, stats

BURN_IN = 100


def simulate(rng, n=100, p=200):
    X = rng.standard_normal((n, p))
    return X, X @ draw_prior(2, 2, p, rng) + rng.standard_normal(n)


def log_prior(beta, l1, l2):
    constant = np.sqrt(np.pi / l2) * special.erfcx(l1 / (2 * np.sqrt(l2)))
    return -l1 * np.abs(beta) - l2 * beta**2 - np.log(constant)


def magnitude(l1, l2):
    """The prior distribution of |β|: a normal one, cut at zero."""
    mean, spread = -l1 / (2 * l2), 1 / np.sqrt(2 * l2)
    return stats.truncnorm(-mean / spread, np.inf, mean, spread)


def draw_prior(l1, l2, size, rng):
    return magnitude(l1, l2).rvs(size, random_state=rng) * rng.choice([-1, 1], size)


def draw_variances(beta, l1, l2, rng):
    """The prior is a scale mixture of normals. These are their variances, given β."""
    return 1 / (2 * l2 + rng.wald(l1 / np.abs(beta), l1**2))


def gaussian_evidence(X, y, variances):
    """log Normal(y; 0, C) for C = X diag(variances) Xᵀ + I, and C's Cholesky factor."""
    scaled = X * np.sqrt(variances)
    factor = linalg.cho_factor(scaled @ scaled.T + np.eye(len(y)), check_finite=False)
    distance = y @ linalg.cho_solve(factor, y, check_finite=False)
    return -np.log(factor[0].diagonal()).sum() - (distance + len(y) * np.log(2 * np.pi)) / 2, factor


def log_mean_exp(values):
    return special.logsumexp(values) - np.log(len(values))


def chib(X, y, l1, l2, draws, rng):
    """The log marginal likelihood from Gibbs samples, evaluated at the posterior mean."""
    beta, kept = draw_prior(l1, l2, X.shape[1], rng), []
    for _ in range(BURN_IN + draws):
        variances = draw_variances(beta, l1, l2, rng)
        evidence, factor = gaussian_evidence(X, y, variances)
        prior = rng.normal(0, np.sqrt(variances))
        residual = y - X @ prior - rng.standard_normal(len(y))
        beta = prior + variances * (linalg.cho_solve(factor, residual, check_finite=False) @ X)
        kept.append((beta, variances, evidence))
    betas, variances, evidences = map(np.array, zip(*kept[BURN_IN:], strict=True))
    centre = betas.mean(axis=0)
    ratios = stats.norm.logpdf(centre, scale=np.sqrt(variances)).sum(axis=1) - evidences
    return log_prior(centre, l1, l2).sum() - log_mean_exp(ratios)


def prior_average(X, y, l1, l2, draws, rng):
    """The log marginal likelihood, averaged over prior draws of the variances."""
    variances = draw_variances(draw_prior(l1, l2, (draws, X.shape[1]), rng), l1, l2, rng)
    return log_mean_exp([gaussian_evidence(X, y, row)[0] for row in variances])


def main(arguments=None):
    from matplotlib.figure import Figure

    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--grid", type=int, default=8, help="values of each penalty")
    parser.add_argument("--draws", type=int, default=600)
    parser.add_argument("-o", "--output", default="competing_penalties.png")
    options = parser.parse_args(arguments)

    rng = np.random.default_rng(0)
    X, y = simulate(rng)
    grid = np.linspace(0, 4, options.grid + 1)[1:]
    points = [(l1, l2) for l2, l1 in itertools.product(grid, grid)]
    shape = len(grid), len(grid)
    variance = np.reshape([magnitude(*point).moment(2) for point in points], shape)

    figure = Figure(figsize=(10, 4.5), layout="constrained")
    panels = figure.subplots(1, 2)
    estimators = {"Chib's method": chib, "Average over prior draws": prior_average}
    for axes, (title, estimate) in zip(panels, estimators.items(), strict=True):
        values = np.array([estimate(X, y, *point, options.draws, rng) for point in points])
        near = ", ".join(
            f"({l1:g}, {l2:g})" for l1, l2 in np.array(points)[values > values.max() - 2]
        )
        print(f"{title}: at most {values.max():.1f}; within 2 of that at (λ₁, λ₂) = {near}")
        mesh = axes.pcolormesh(grid, grid, np.reshape(values - values.max(), shape), vmin=-15)
        axes.contour(grid, grid, variance, [magnitude(2, 2).moment(2)], colors="black")
        axes.plot(2, 2, "r+", markersize=12)
        axes.set(title=title, xlabel="λ₁", ylabel="λ₂")
    figure.colorbar(mesh, ax=panels, extend="min", label="Log marginal likelihood, from its peak")
    figure.suptitle("Cross: the true penalties. Line: the same prior variance.")
    figure.savefig(options.output, dpi=150)


if __name__ == "__main__":
    main()

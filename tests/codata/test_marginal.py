"""Marginal likelihoods and posteriors against brute-force integration."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import linalg, optimize, special, stats

from kmerit.codata import GroupRidgeClassifier, GroupRidgeRegressor, _marginal
from kmerit.codata._latent import draw_weights, mean_weights
from kmerit.codata._spaces import Space

pytestmark = pytest.mark.filterwarnings("ignore:The prior variance")

TAU = np.array([0.3, 0.05])


def problem_of(study):
    grams = _marginal._grams(Space(study), study.partitions[0], np.ones(study.design.shape[1]))
    return _marginal.Problem(study, grams, (1e-6, 1e2))


def log_evidence(problem, tau, draws=200_000):
    """The likelihood averaged over the prior, with the same random numbers every time."""
    root = np.linalg.cholesky(problem.kernel(tau))
    eta = root @ np.random.default_rng(0).standard_normal((len(root), draws))
    return special.logsumexp(-problem.study.loss(eta).sum(axis=0)) - np.log(draws)


def test_laplace_is_near_the_integral_and_the_bound_is_below(make_study):
    problem = problem_of(make_study(8, 12)[0])
    exact, xi = log_evidence(problem, TAU), np.ones(8)
    assert _marginal.laplace(problem, TAU)[0] == pytest.approx(exact, abs=0.3)
    for _ in range(50):
        bound, _, _, xi = _marginal.variational_step(problem, TAU, xi)
    assert exact - 1.5 < bound < exact


def test_plain_em_never_lowers_the_bound(make_study):
    problem = problem_of(make_study(8, 12)[0])
    tau, xi, bounds = TAU, np.ones(8), []
    for _ in range(100):
        bound, a, precision, xi = _marginal.variational_step(problem, tau, xi)
        tau = tau + tau**2 * problem.traces(np.outer(a, a) - precision) / [3, 9]
        bounds.append(bound)
    assert (np.diff(bounds) > 0).all()


@pytest.mark.parametrize("evidence", [_marginal.laplace, _marginal.linear])
def test_gradients_equal_finite_differences(make_study, evidence):
    problem = problem_of(make_study(15, 20, logistic=evidence is _marginal.laplace)[0])
    numeric = optimize.approx_fprime(TAU, lambda tau: evidence(problem, tau)[0], 1e-7)
    np.testing.assert_allclose(evidence(problem, TAU)[1], numeric, rtol=1e-4)


def test_the_linear_evidence_is_that_of_the_contrasts(make_study):
    problem = problem_of(make_study(15, 20, logistic=False)[0])
    contrasts = linalg.null_space(problem.study.unpenalised.T)
    y = problem.study.y @ contrasts

    def profiled(tau):
        C = contrasts.T @ problem.kernel(tau) @ contrasts + np.eye(13)
        return stats.multivariate_normal.logpdf(y, cov=C * (y @ np.linalg.solve(C, y)) / 13)

    gain = _marginal.linear(problem, TAU)[0] - _marginal.linear(problem, 5 * TAU[::-1])[0]
    assert gain == pytest.approx(profiled(TAU) - profiled(5 * TAU[::-1]))


def test_gibbs_em_finds_the_maximum_of_the_integral(make_study, monkeypatch):
    monkeypatch.setattr(_marginal, "_GIBBS_UPDATES", 40)
    study, _ = make_study(30, 2, codata={"all": [1, 1]}, seed=1)
    flipped = np.where(np.arange(30) % 6 == 0, 1 - study.y, study.y)
    problem = problem_of(replace(study, y=flipped))
    normal = np.random.default_rng(0).standard_normal((4, 50_000))
    offset, signal = 2.5 * study.unpenalised @ normal[:2], study.design.matmul(normal[2:])

    def loss(tau):
        return -special.logsumexp(-problem.study.loss(offset + np.sqrt(tau) * signal).sum(axis=0))

    best = optimize.minimize_scalar(loss, bounds=(0.01, 10), options={"xatol": 0.01}).x
    found = _marginal.gibbs(problem, np.array([10.0]), np.random.default_rng(0))
    assert found[0] == pytest.approx(best, rel=0.2)


@pytest.mark.parametrize("eta", [0.01, 3, -200, 1e4])
def test_weights_have_the_right_mean(eta):
    draws = draw_weights(np.full(20_000, eta), np.random.default_rng(0))
    assert draws.mean() == pytest.approx(mean_weights(np.abs(eta)), rel=0.02)


@pytest.mark.parametrize(
    ("method", "wanted"), [("laplace", 0.257), ("variational", 0.0184), ("gibbs", 1e3 / 772)]
)
def test_cervical_variances(real_study, method, wanted):
    study = real_study("cervical_mirna")
    options = study.options | {"codata_columns": "conservation", "penalty": "marginal"}
    model = GroupRidgeClassifier(**options, eb_method=method).fit(study.X, study.y)
    *others, vertebrates = 1 / (model.penalty_ * model.multipliers_["multiplier"])
    assert vertebrates == pytest.approx(wanted, rel=0.2 if method == "gibbs" else 0.005)
    assert max(others) < 0.05 * vertebrates


def test_cervical_laplace_without_groups(real_study, monkeypatch):
    study, values, laplace = real_study("cervical_mirna"), [], _marginal.laplace
    monkeypatch.setattr(_marginal, "laplace", lambda *at: values.append(laplace(*at)) or values[-1])
    model = GroupRidgeClassifier(eb_method="laplace", penalty="marginal").fit(study.X, study.y)
    assert values[0][0] == pytest.approx(-39.122, abs=1e-3)
    assert model.penalty_ == pytest.approx(83.4, abs=0.1)


def test_the_variances_of_two_sources_multiply():
    rng, a, b = np.random.default_rng(0), np.arange(400) % 2, np.arange(400) // 200
    X = rng.normal(size=(500, 400))
    y = X @ rng.normal(0, 0.1 * 3.0**a * 2.0**b) + rng.normal(size=500)
    model = GroupRidgeRegressor({"a": a, "b": b}, eb_method="laplace", penalty="marginal")
    m = model.fit(X, y).multipliers_["multiplier"]
    np.testing.assert_allclose([m[0] / m[1], m[2] / m[3]], [9, 4], rtol=0.3)
    assert 1 / (model.penalty_ * model.feature_multipliers_[0]) == pytest.approx(0.01, rel=0.4)


def test_a_variance_at_its_bound_is_reported(simulate):
    X, y, codata = simulate(60, 40)
    with pytest.warns(UserWarning, match="reached a bound: prior low"):
        GroupRidgeClassifier(codata, eb_method="variational").fit(X, y)


def test_the_full_posterior_matches_importance_sampling(simulate):
    X, y, codata = simulate(10, 4)
    X, rng, count = stats.zscore(X, ddof=1), np.random.default_rng(0), 400_000
    model = GroupRidgeClassifier(codata, eb_method="laplace", exponent=0.2, penalty="bayes")
    multipliers = model.fit(X, y).feature_multipliers_
    assert multipliers.max() > 2 * multipliers.min()
    penalty = rng.exponential(4, count)
    beta = rng.normal(size=(4, count)) / np.sqrt(np.outer(multipliers, penalty))
    eta = X @ beta + rng.normal(0, 2.5, count)
    weights = special.softmax(np.sum(y[:, None] * eta - np.logaddexp(0, eta), axis=0))

    def below(draws, limits):
        return [weights @ (draws < limit) for limit in limits]

    quartiles = np.quantile(model.penalty_draws_, [0.25, 0.5, 0.75])
    np.testing.assert_allclose(below(penalty, quartiles), [0.25, 0.5, 0.75], atol=0.05)
    np.testing.assert_allclose(model.coef_[0], beta @ weights, rtol=0.1, atol=0.02)
    for draws, limits in zip(beta, model.coef_interval(), strict=True):
        np.testing.assert_allclose(below(draws, limits), [0.025, 0.975], atol=0.02)
    for draws, limits in zip(special.expit(eta), model.predict_interval(X, 0.8), strict=True):
        np.testing.assert_allclose(below(draws, limits), [0.1, 0.9], atol=0.035)


def test_cervical_posterior_of_the_penalty(real_study):
    study = real_study("cervical_mirna")
    model = GroupRidgeClassifier(**study.options, penalty="bayes", n_draws=4000)
    quantiles = np.quantile(model.fit(study.X, study.y).penalty_draws_, [0.025, 0.5, 0.975])
    # The reference is one chain of 1,000 draws. These are three standard errors of such a chain.
    np.testing.assert_array_less(np.abs(np.log(quantiles / [1.7, 37, 450])), [0.97, 0.26, 0.34])

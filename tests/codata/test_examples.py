"""The examples compute what they claim, and draw their plots."""

import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
from scipy import integrate, stats

from kmerit.codata import GroupRidgeClassifier, _moments
from kmerit.codata._design import DenseDesign
from kmerit.codata._sources import groups_from_codes
from kmerit.codata._spaces import Ridge, Space
from kmerit.codata._study import Study
from kmerit.codata._tuning import tune_penalty

pytestmark = pytest.mark.filterwarnings("ignore:Cross-validation chose")


def example(name):
    return SimpleNamespace(**runpy.run_path(Path(__file__).parents[2] / "examples" / f"{name}.py"))


def test_groups_lower_the_simulations_error_by_10_to_20_percent():
    results = example("motivating_simulation").fixed_ratio(300, np.random.default_rng(0))
    plain, grouped = (results.filter(method=m)["error"].mean() for m in ["ridge", "group ridge"])
    assert 0.8 < grouped / plain < 0.9


def test_the_first_moment_step_favours_the_relevant_group():
    simulation, rng, right = example("motivating_simulation"), np.random.default_rng(0), []
    groups = groups_from_codes("relevant", ["yes", "no"], np.arange(50) // 25)
    for _ in range(200):
        X, y = simulation.simulate(rng)
        study = Study(DenseDesign(X, True), np.ones((40, 1)), y, False, (groups,))
        ridge = Ridge(Space(study), np.ones(50))
        penalty = tune_penalty(ridge, None, final=False)
        fit = ridge.fit(penalty)
        v = _moments.exact_equations(ridge, np.ones((40, 1)), penalty, groups).variances
        b = groups.members.T @ _moments.excess_signal(ridge, fit, v)
        right.append(b[0] > b[1])
    assert np.mean(right) > 0.95


def test_a_tiny_l1_penalty_gives_the_gaussian_evidence():
    penalties, rng = example("competing_penalties"), np.random.default_rng(0)
    X, y = penalties.simulate(rng)
    exact = stats.multivariate_normal.logpdf(y, cov=X @ X.T / 8 + np.eye(100))
    assert penalties.chib(X, y, 0.01, 4, 600, rng) == pytest.approx(exact, abs=0.2)
    assert penalties.prior_average(X, y, 0.01, 4, 100, rng) == pytest.approx(exact, abs=0.2)


def test_two_coefficients_match_quadrature():
    penalties, rng = example("competing_penalties"), np.random.default_rng(0)
    X, y = penalties.simulate(rng, n=10, p=2)
    axis = np.linspace(-4, 4, 401)
    beta = np.stack(np.meshgrid(axis, axis), axis=-1)
    prior = np.exp(-3 * np.abs(beta) - 0.5 * beta**2).prod(axis=-1)
    joint = prior * stats.norm.pdf(y - beta @ X.T).prod(axis=-1)
    exact = np.log(integrate.trapezoid(joint).sum() / integrate.trapezoid(prior).sum())
    for estimate in (penalties.chib, penalties.prior_average):
        assert estimate(X, y, 3, 0.5, 3000, rng) == pytest.approx(exact, abs=0.05)


def test_the_evidence_is_flat_along_equal_prior_variance():
    penalties, rng = example("competing_penalties"), np.random.default_rng(0)
    X, y = penalties.simulate(rng)
    points = [(0.01, 4), (1, 3), (2, 2), (0.5, 0.5), (4, 4)]
    *ridge, loose, tight = (penalties.chib(X, y, *point, 600, rng) for point in points)
    assert np.ptp(ridge) < 3
    assert max(loose, tight) < min(ridge) - 4


def test_the_panel_shortcut_equals_select(simulate):
    X, y, codata = simulate(31, 40)
    train, new = pl.DataFrame(X[:30]), pl.DataFrame(X[30:])
    _, _, log_odds = next(example("panel_size").held_out(train, y[:30], new, codata, None, [5]))
    model = GroupRidgeClassifier(codata, select=5).fit(train, y[:30])
    assert log_odds == pytest.approx(model.decision_function(new)[0])


def test_each_example_writes_its_plot(simulate, tmp_path):
    pytest.importorskip("matplotlib")
    X, y, codata = simulate(10, 8)
    samples, features = pl.Series("sample", [f"s{i}" for i in range(10)]), list("abcdefgh")
    pl.DataFrame(X, features).insert_column(0, samples).write_parquet(tmp_path / "X.parquet")
    pl.DataFrame({"sample": samples, "label": y}).write_csv(tmp_path / "y.tsv", separator="\t")
    pl.DataFrame({"feature": features} | codata).write_csv(tmp_path / "codata.tsv", separator="\t")
    for name, arguments in {
        "motivating_simulation": ["--replicates", "2"],
        "competing_penalties": ["--grid", "2", "--draws", "5"],
        "panel_size": [str(tmp_path), "--sizes", "2"],
    }.items():
        example(name).main([*arguments, "-o", str(tmp_path / f"{name}.svg")])
        assert "<svg" in (tmp_path / f"{name}.svg").read_text()

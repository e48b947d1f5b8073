"""Every storage and every space agrees with plain dense algebra."""

import numpy as np
import pytest
from scipy import sparse
from scipy.special import expit
from sklearn.exceptions import ConvergenceWarning

from kmerit.codata import GroupRidgeClassifier, _design, _newton, _spaces
from kmerit.codata._design import Design, View, as_design
from kmerit.codata._spaces import Ridge, Space
from kmerit.codata._study import Folds

SHAPES = [(40, 8), (20, 60)]


class PackedDesign(Design):
    """The least that a new storage has to write."""

    def __init__(self, X, standardize):
        self.bits = np.packbits(X.astype(bool), axis=0)
        super().__init__(len(X), X.mean(axis=0), X.var(axis=0, ddof=1), standardize)

    def columns(self, features):
        raw = np.unpackbits(self.bits[:, features], axis=0, count=self.shape[0])
        return (raw - self.mean[features]) * self.factor[features]


def presence(n, p):
    rng = np.random.default_rng(1)
    X = rng.random((n, p)) < np.linspace(0, 0.4, p)
    X[0], X[1] = True, False
    return X.astype(float)


def direct(free, X, y, penalties, logistic):
    """Newton's method on all coefficients at once."""
    both = np.hstack([free, X])
    penalty = np.diag(np.concatenate([np.zeros(free.shape[1]), penalties]))
    theta = np.zeros(both.shape[1])
    for _ in range(30):
        mean = expit(both @ theta) if logistic else both @ theta
        weights = mean * (1 - mean) if logistic else 1
        gradient = both.T @ (y - mean) - penalty @ theta
        theta += np.linalg.solve((both.T * weights) @ both + penalty, gradient)
    return theta


@pytest.mark.parametrize("standardize", [True, False])
@pytest.mark.parametrize(
    "wrap",
    [
        as_design,
        lambda X, standardize: as_design(X.astype(np.float32), standardize),
        lambda X, standardize: as_design(sparse.csr_array(X), standardize),
        PackedDesign,
    ],
)
def test_designs_act_as_the_standardised_matrix(wrap, standardize, monkeypatch):
    monkeypatch.setattr(_design, "_BLOCK_VALUES", 1)
    rng, raw = np.random.default_rng(0), presence(50, 130)
    X = (raw - raw.mean(axis=0)) / (raw.std(axis=0, ddof=1) if standardize else 1)
    whole, rows, features = wrap(raw, standardize), np.arange(3, 40), np.arange(0, 130, 2)
    view = View(whole, rows=rows, features=features)
    np.testing.assert_allclose(whole.squares, (X**2).sum(axis=0))
    for design, matrix in [(whole, X), (view, X[rows][:, features])]:
        n, p = matrix.shape
        u, v, weights = rng.normal(size=(n, 2)), rng.normal(size=(p, 3)), rng.random(p)
        np.testing.assert_allclose(design.matmul(v), matrix @ v)
        np.testing.assert_allclose(design.rmatmul(u), matrix.T @ u)
        np.testing.assert_allclose(design.gram(np.arange(p), weights), matrix * weights @ matrix.T)


def test_a_plugged_in_design_fits_like_the_array():
    X, age = presence(40, 60), np.arange(40.0)[:, None]
    y, names = X[:, 50:].sum(axis=1) > 3, [f"f{j}" for j in range(60)]
    design = PackedDesign(X, False)
    design.names, design.covariates = names, age
    late = np.arange(60) >= 45
    ours = GroupRidgeClassifier({"feature": names[::-1], "late": late[::-1]}, penalty=3)
    plain = GroupRidgeClassifier({"late": late}, penalty=3, covariates=[60], standardize=False)
    plain.fit(np.hstack([X, age]), y)
    np.testing.assert_allclose(ours.fit(design, y).coef_, plain.coef_, atol=1e-10)
    np.testing.assert_allclose(ours.intercept_, plain.intercept_)


@pytest.mark.parametrize("logistic", [True, False])
@pytest.mark.parametrize("kind", ["samples", "features", "implicit"])
@pytest.mark.parametrize("shape", SHAPES)
def test_every_space_agrees_with_a_direct_solver(make_study, shape, kind, logistic):
    study, X = make_study(*shape, logistic=logistic)
    multipliers = np.where(np.arange(shape[1]) < shape[1] / 4, 0.3, 2.0)
    space = Space(study)
    space.kind = kind
    fit = Ridge(space, multipliers).fit(4.0)
    wanted = direct(study.unpenalised, X, study.y, 4 * multipliers, logistic)
    np.testing.assert_allclose(np.concatenate([fit.alpha, fit.beta]), wanted, 0, 1e-8)
    residuals = study.y - (expit(fit.eta) if logistic else fit.eta)
    np.testing.assert_allclose(study.unpenalised.T @ residuals, 0, atol=1e-7)
    np.testing.assert_allclose(X.T @ residuals, 4 * multipliers * fit.beta, atol=1e-7)


@pytest.mark.parametrize("logistic", [True, False])
@pytest.mark.parametrize("shape", SHAPES)
def test_leave_one_out_equals_refits(make_study, shape, logistic):
    study, X = make_study(*shape, logistic=logistic)
    (n, p), free, y = shape, study.unpenalised, study.y
    eta = np.empty(n)
    for i, rest in enumerate(~np.eye(n, dtype=bool)):
        eta[i] = np.r_[free[i], X[i]] @ direct(free[rest], X[rest], y[rest], [4] * p, logistic)
    ridge = Ridge(Space(study), np.ones(p))
    wanted = np.sum(y * eta - np.logaddexp(0, eta)) if logistic else -np.sum((y - eta) ** 2)
    assert ridge.cvl(4.0, Folds.stratified(y, n, 0)) == pytest.approx(wanted, rel=1e-7)
    if not logistic:
        np.testing.assert_allclose(ridge.leave_one_out_residuals(4.0), y - eta, atol=1e-8)


def test_the_kernel_is_the_same_with_and_without_cached_cells(make_study, monkeypatch):
    codata = {"a": ["x", "x;y", "y"] * 10, "b": np.arange(30) % 4}
    study, X = make_study(12, 30, codata=codata)
    variances = 1.0 + np.arange(30) % 3 + np.arange(30) % 4 * 10
    np.testing.assert_allclose(Space(study).kernel(variances), X * variances @ X.T)
    monkeypatch.setattr(_spaces, "_MAX_CACHED_VALUES", 0)
    np.testing.assert_allclose(Space(study).kernel(variances), X * variances @ X.T)


def test_the_iterative_solver_reaches_the_same_model(simulate, monkeypatch):
    X, y, codata = simulate(300, 400)
    X = sparse.csr_array(X > 0.5)
    exact = GroupRidgeClassifier(codata, cv=5).fit(X, y)
    monkeypatch.setattr(_spaces, "MAX_DIRECT", 0)
    monkeypatch.setattr(_design.SparseDesign, "columns", None)
    iterative = GroupRidgeClassifier(codata).fit(X, y)
    assert iterative.penalty_ == pytest.approx(exact.penalty_, rel=0.1)
    assert exact.multipliers_["multiplier"][0] < 0.6
    ratios = iterative.multipliers_["multiplier"] / exact.multipliers_["multiplier"]
    np.testing.assert_allclose(ratios, 1, rtol=0.2)


def test_folds_are_stratified():
    y = np.repeat([0.0, 1.0], [35, 15])
    folds = Folds.stratified(y, 5, 0)
    assert (folds.test.sum(axis=1) == 1).all()
    assert (y @ folds.test).tolist() == [3] * 5


def test_running_out_of_steps_is_reported(simulate, monkeypatch):
    monkeypatch.setattr(_newton, "_MAX_NEWTON_STEPS", 2)
    with pytest.warns(ConvergenceWarning, match="did not converge in 2 steps at penalty 1"):
        GroupRidgeClassifier(penalty=1).fit(*simulate(30, 10)[:2])

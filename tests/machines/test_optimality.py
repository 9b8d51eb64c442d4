"""Every dual against Clarabel, and the certificate against NumPy."""

import numpy as np
import pytest
import sklearn.svm
from oracles import blobs, coefficients, kernel_matrix, qp, violation
from sklearn.exceptions import ConvergenceWarning

import svmlab
from svmlab import SVC, SVR, NuSVC, NuSVR, OneClassSVM, load_dataset, threads
from svmlab.kernels.functions import Kernel
from svmlab.kernels.gram import Gram
from svmlab.kernels.rows import as_rows
from svmlab.solvers import smo

SIX = {"banana": 400, "breast": 200, "thyroid": 140, "heart": 170, "titanic": 150, "diabetis": 468}
KERNELS = ["linear", "poly", "rbf", "exponential"]
N = 90


@pytest.fixture(params=["held", "blocks", "copies"])
def route(request, monkeypatch):
    """Small problems take the routes of large ones too."""
    if request.param != "held":
        monkeypatch.setattr(smo, "HELD", 0)
    return request.param


@pytest.fixture(params=KERNELS)
def problem(request, route):
    X, y = blobs(N, seed=3)
    if route == "copies":
        rows = np.arange(N) % 31
        X, y = X[rows], np.r_[y[rows[:-5]], 1 - y[rows[-5:]]]
    options = {"kernel": request.param, "gamma": 0.4, "coef0": 1.0}
    weights = np.random.default_rng(0).uniform(0.5, 2, N)
    return X, 2.0 * y - 1, weights, kernel_matrix(X, X, **options), options | {"tol": 1e-8}


@pytest.mark.parametrize("C", [0.05, 30])
def test_svc(problem, C):
    X, y, weights, K, options = problem
    beta = coefficients(SVC(C=C, **options).fit(X, y, weights), N)
    best = qp(K * np.outer(y, y), -np.ones(N), y, [0], C * weights)
    assert beta @ K @ beta / 2 - beta @ y == pytest.approx(best, rel=1e-6)


def test_nu_svc(problem):
    X, y, weights, K, options = problem
    beta, mass = coefficients(NuSVC(nu=0.6, **options).fit(X, y, weights), N), 0.6 * weights.sum()
    beta *= mass / np.abs(beta).sum()
    best = qp(K * np.outer(y, y), np.zeros(N), [y, np.ones(N)], [0, mass], weights)
    assert beta @ K @ beta / 2 == pytest.approx(best, rel=1e-6)


@pytest.mark.parametrize("nu", [None, 0.4])
def test_regression(problem, nu):
    X, y, weights, K, options = problem
    t, signs, epsilon = np.sin(X[:, 0]) + y / 4, np.repeat([1.0, -1.0], N), 0 if nu else 0.1
    model = NuSVR(C=3, nu=nu, **options) if nu else SVR(C=3, **options)
    beta = coefficients(model.fit(X, t, weights), N)
    A, b = ([signs, signs**2], [0, 3 * nu * weights.sum()]) if nu else (signs, [0])
    Q = np.tile(K, (2, 2)) * np.outer(signs, signs)
    best = qp(Q, epsilon - signs * np.tile(t, 2), A, b, np.tile(3 * weights, 2))
    value = beta @ K @ beta / 2 - beta @ t + epsilon * np.abs(beta).sum()
    assert value == pytest.approx(best, rel=1e-6)


def test_one_class(problem):
    X, _, weights, _, options = problem
    K = kernel_matrix(X + 3, X + 3, options["kernel"], 0.4, 3, 1.0)
    beta = coefficients(OneClassSVM(nu=0.3, **options).fit(X + 3, None, weights), N)
    best = qp(K, np.zeros(N), np.ones(N), [0.3 * weights.sum()], weights)
    assert beta @ K @ beta / 2 == pytest.approx(best, rel=1e-6)


@pytest.mark.parametrize("machine", ["SVC", "NuSVC", "SVR", "NuSVR", "OneClassSVM"])
@pytest.mark.parametrize("at_once", [False, True])
def test_wide_fits_agree_however_their_rows_are_kept(machine, at_once, monkeypatch):
    X, y = blobs(900, 800, spread=0.05)
    model = getattr(svmlab, machine)(tol=1e-8)
    expected = getattr(sklearn.svm, machine)(tol=1e-8).fit(X, y).dual_coef_
    asked, ask = [], smo._mostly_support
    monkeypatch.setattr(smo, "_mostly_support", lambda *a: asked.append(ask(*a)) or at_once)
    np.testing.assert_allclose(model.fit(X, y).dual_coef_, expected, atol=1e-4)
    assert asked == [True]


@pytest.mark.parametrize("name", SIX)
def test_every_grid_cell_meets_the_kkt_condition(name):
    X, y = load_dataset(name)
    rows = np.random.default_rng(0).permutation(len(y))[: SIX[name]]
    X, signs = X[rows], np.where(y[rows] == np.unique(y)[1], 1.0, -1.0)
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    settings = [{"C": C} for C in 2.0 ** np.arange(-5, 16)]
    for gamma in 2.0 ** np.arange(-15, 4):
        gram, K = Gram(as_rows(X), Kernel("rbf", gamma)), kernel_matrix(X, X, "rbf", gamma)
        warm = SVC().fit_path(gram, signs, None, settings)
        for s, setting in enumerate(settings):
            cold = SVC().fit_path(gram, signs, None, [setting])
            assert warm.converged[s] and cold.converged[0]
            for beta in (warm.parts[0].coef[s, 0], cold.parts[0].coef[0, 0]):
                assert violation(K, signs, beta, setting["C"]) <= 1e-3 + 1e-7


@pytest.mark.parametrize(
    ("kernel", "width", "gamma", "C"),
    [
        ("rbf", 2, 2**-5, 2**13),
        ("rbf", 12, 0.1, 10),
        ("rbf", 12, 0.01, 1e4),
        ("rbf", 800, 0.001, 5),
        ("poly", 6, 0.2, 5),
        ("sigmoid", 6, 0.5, 5),
        ("exponential", 6, 0.5, 5),
        ("linear", 6, 1, 1000),
    ],
)
def test_large_fits_are_certified_on_any_number_of_threads(kernel, width, gamma, C):
    X, y = blobs(2500, width, seed=1, spread=0.4)
    model = SVC(kernel=kernel, gamma=gamma, C=C)
    beta = coefficients(model.fit(X, y), len(y))
    found = violation(kernel_matrix(X, X, kernel, gamma), 2.0 * y - 1, beta, C)
    assert model.converged_ and found <= 1e-3
    assert model.kkt_violation_ == pytest.approx(max(found, 0), abs=1e-6)
    assert ("interior" in model.algorithm_) == (kernel == "linear")
    with threads.limit(1):
        np.testing.assert_array_equal(coefficients(model.fit(X, y), len(y)), beta)


@pytest.mark.parametrize("options", [{"max_iter": 5}, {"tol": 1e-300}])
def test_a_fit_that_cannot_converge_stops_and_says_so(route, options):
    with pytest.warns(ConvergenceWarning):
        model = SVC(C=100, **options).fit(*blobs(200))
    assert not model.converged_ and model.kkt_violation_ > model.tol


def test_hard_margin(route):
    X, y = blobs(120, spread=8, seed=2)
    model = SVC(C=np.inf, kernel="linear", tol=1e-8).fit(X, y)
    assert (model.decision_function(X) * (2 * y - 1)).min() == pytest.approx(1, abs=1e-7)
    for kernel, data in [
        ("linear", blobs(300, spread=0.3)),
        ("rbf", ([[1.0], [1], [2]], [0, 1, 0])),
    ]:
        with pytest.raises(ValueError, match="cannot separate"):
            SVC(C=np.inf, kernel=kernel).fit(*data)


def test_a_kernel_too_flat_for_float32_still_converges():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1500, 4))
    signs = np.sign(X[:, 0] + rng.normal(size=1500) - 1.5)
    beta = coefficients(SVC(gamma=1e-6, C=8192, max_iter=100_000).fit(X, signs), 1500)
    assert violation(kernel_matrix(X, X, "rbf", 1e-6), signs, beta, 8192) <= 1e-3


def test_a_negative_diagonal_reaches_a_stationary_point(route):
    X, y = blobs(100)
    beta = coefficients(SVC(kernel="precomputed").fit(-X @ X.T, y), 100)
    assert violation(-X @ X.T, 2.0 * y - 1, beta, 1) <= 1e-3


@pytest.mark.parametrize("seed", range(5))
def test_a_warm_start_that_ends_at_zero_has_the_middle_bias(route, seed):
    X, _ = blobs(300, seed=seed)
    y, gram = np.sin(X[:, 0]), Gram(as_rows(X), Kernel("rbf", 0.3))
    path = SVR().fit_path(gram, y, None, [{"epsilon": 0.1}, {"epsilon": 5}])
    np.testing.assert_allclose(path.predict(gram)[1], (y.min() + y.max()) / 2, atol=1e-9)

"""The twin machines against the textbook problems, written out densely and solved by others."""

import clarabel
import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import minimize
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import pairwise_kernels

from svmlab import LeastSquaresTwinSVC, SmoothTwinSVC, TwinSVC
from svmlab.kernels.gram import Gram
from svmlab.kernels.rows import as_rows
from svmlab.smoothing import bernstein, minimax, smoother

RIDGE = 0.01
SHAPES = {  # one for each way of setting the problem up: settings, rows, columns, its name
    "linear": ({"kernel": "linear"}, 90, 4, "features"),
    "linear-wide": ({"kernel": "linear"}, 30, 50, "row space"),
    "rbf": ({"kernel": "rbf", "gamma": 0.3}, 60, 5, "whole kernel"),
    "rbf-low-rank": ({"kernel": "rbf", "gamma": 0.05}, 120, 2, "low rank"),
    "exponential": ({"kernel": "exponential", "gamma": 0.5}, 50, 3, "whole kernel"),
    "poly": ({"kernel": "poly", "gamma": 0.5, "degree": 2, "coef0": 1}, 70, 3, "low rank"),
    "sigmoid": ({"kernel": "sigmoid", "gamma": 0.3, "coef0": -0.5}, 50, 3, "whole kernel"),
}


def blobs(rows, columns, seed=0):
    random = np.random.default_rng(seed)
    y = (random.random(rows) < 0.4).astype(int)
    return random.normal(size=(rows, columns)) + 2 * (y[:, None] - 0.5) / columns**0.5, y


def features(X, basis, kernel, **settings):
    if kernel == "exponential":
        X = np.exp(-settings["gamma"] * cdist(X, basis))
    elif kernel != "linear":
        X = pairwise_kernels(X, basis, kernel, **settings)
    return np.c_[X, np.ones(len(X))]


def fitness_weights(X, y):
    g = np.empty(len(y))
    for members in (y == 0, y == 1):
        d = np.linalg.norm(X[members] - X[members].mean(axis=0), axis=1)
        score = np.minimum(1, (d.mean() / d) ** 2)
        g[members] = score / score.mean()
    return g


def textbook(solve, X, y, settings, g, penalties):
    """Both planes, as columns. `solve(M, G, costs)` minimises ½zᵀMz + Σ costs·L(1 + Gz)."""
    F, planes = features(X, X, **settings), []
    for own, sign, c in zip([y == 1, y == 0], [1, -1], penalties, strict=True):
        M = F[own].T @ (g[own, None] * F[own]) + RIDGE * np.eye(F.shape[1])
        planes.append(solve(M, sign * F[~own], c * g[~own]))
    return np.transpose(planes)


def hinge_by_clarabel(M, G, costs):
    rows, width = G.shape
    slack = -np.eye(rows)
    options = clarabel.DefaultSettings()
    options.verbose = False
    options.tol_gap_abs = options.tol_gap_rel = options.tol_feas = 1e-11
    solution = clarabel.DefaultSolver(
        sparse.block_diag([np.triu(M), np.zeros((rows, rows))], format="csc"),
        np.r_[np.zeros(width), costs],
        sparse.csc_matrix(np.block([[G, slack], [np.zeros_like(G), slack]])),
        np.r_[-np.ones(rows), np.zeros(rows)],
        [clarabel.NonnegativeConeT(2 * rows)],
        options,
    ).solve()
    assert "Solved" in str(solution.status)
    return np.array(solution.x[:width])


def by_scipy(loss):
    def solve(M, G, costs):
        values, vectors = np.linalg.eigh(M)
        root = vectors / np.sqrt(values)  # only to condition the search

        def objective(u):
            z = root @ u
            r = 1 + G @ z
            slopes = (loss(r + 1e-6) - loss(r - 1e-6)) / 2e-6
            return z @ M @ z / 2 + costs @ loss(r), root.T @ (M @ z + G.T @ (costs * slopes))

        return root @ minimize(objective, np.zeros(len(M)), jac=True, tol=1e-8).x

    return solve


def assert_agrees(machine, solve, shape, atol):
    settings, rows, columns, setup = SHAPES[shape]
    X, y = blobs(rows, columns)
    new = np.r_[X, blobs(40, columns, seed=1)[0]]
    machine.set_params(C=0.5, C2=0.2, **settings).fit(X, y)
    g = fitness_weights(X, y) if machine.fitness else np.ones(rows)
    values = features(new, X, **settings) @ textbook(solve, X, y, settings, g, (0.5, 0.2))
    assert machine.converged_
    assert setup in machine.algorithm_
    assert not machine.notes_
    assert machine.solution_.planes(new).reshape(2, -1) == pytest.approx(values.T, abs=atol)
    expected = abs(values[:, 1]) - abs(values[:, 0])
    assert machine.decision_function(new) == pytest.approx(expected, abs=2 * atol)


@pytest.mark.parametrize("fitness", [False, True])
@pytest.mark.parametrize("shape", SHAPES)
def test_hinge_agrees_with_clarabel_on_the_primal(shape, fitness):
    assert_agrees(TwinSVC(fitness=fitness), hinge_by_clarabel, shape, 5e-5)


@pytest.mark.parametrize("shape", SHAPES)
def test_least_squares_agrees_with_the_normal_equations(shape):
    def solve(M, G, costs):
        return -np.linalg.solve(M + G.T @ (costs[:, None] * G), costs @ G)

    assert_agrees(LeastSquaresTwinSVC(fitness=True), solve, shape, 5e-5)


@pytest.mark.parametrize("shape", ["linear", "linear-wide", "rbf", "rbf-low-rank"])
@pytest.mark.parametrize(
    ("name", "order", "s"),
    [
        *[(name, None, 1) for name in ["chebyshev", "bernstein", "sigmoid", "spline", "exact"]],
        ("chebyshev", 4, 2),
        ("chebyshev", 16, 1),
        ("bernstein", 16, 0.5),
        ("sigmoid", None, 3),
    ],
)
def test_smooth_machines_agree_with_scipy(shape, name, order, s):
    q = smoother(name, order)
    machine = SmoothTwinSVC(smoothing=name, order=order, sharpness=s)
    assert_agrees(machine, by_scipy(lambda r: (q(s * r) / s) ** 2 / 2), shape, 1e-4)


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("order", [2, 3])
@pytest.mark.parametrize(
    ("name", "p", "factor", "share"),
    [("chebyshev", minimax, 1.5, 1), ("bernstein", bernstein, 2, 0.5)],
)
def test_the_quadratic_form_is_least_squares(kernel, order, name, p, factor, share):
    machine = SmoothTwinSVC(smoothing=name, order=order, form="quadratic")
    assert_agrees(machine, by_scipy(p(order)), kernel, 1e-5)
    X, y = blobs(50, 3)
    plain = LeastSquaresTwinSVC(fitness=True, C=0.5 * share, C2=0.2 * share, **SHAPES[kernel][0])
    expected = factor * plain.fit(X, y).decision_function(X)
    assert machine.fit(X, y).decision_function(X) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("name", ["chebyshev", "bernstein", "sigmoid", "spline"])
def test_sharpness_nears_the_exact_loss_at_least_as_one_over_s(name):
    X, y = blobs(200, 3)

    def decisions(**settings):
        return SmoothTwinSVC(kernel="linear", **settings).fit(X, y).decision_function(X)

    exact = decisions(smoothing="exact")
    gaps = [s * abs(decisions(smoothing=name, sharpness=s) - exact).max() for s in (1, 10, 1000)]
    assert 0 < max(gaps) <= 1.5 * gaps[0] < 1


@pytest.mark.parametrize("shape", ["linear", "rbf", "rbf-low-rank"])
def test_normalize_divides_by_each_planes_norm(shape):
    settings, rows, columns, _ = SHAPES[shape]
    X, y = blobs(rows, columns)
    F, z = (
        features(X, X, **settings),
        textbook(hinge_by_clarabel, X, y, settings, y * 0 + 1, (0.3, 0.3)),
    )
    metric = np.eye(columns) if shape == "linear" else F[:, :-1]
    distances = abs(F @ z) / np.sqrt(np.diag(z[:-1].T @ metric @ z[:-1]))
    machine = TwinSVC(C=0.3, normalize=True, **settings).fit(X, y)
    assert machine.decision_function(X) == pytest.approx(distances @ [-1, 1], abs=1e-4)


@pytest.mark.parametrize("machine", [TwinSVC, SmoothTwinSVC, LeastSquaresTwinSVC])
@pytest.mark.parametrize("shape", ["linear", "rbf", "rbf-low-rank"])
def test_a_path_in_any_order_equals_cold_fits(machine, shape):
    settings, rows, columns, _ = SHAPES[shape]
    X, y = blobs(rows, columns)
    path = [{"C": 1}, {"C": 0.01, "C2": 8}, {"C": 64, "C2": 0.25}, {"C": 0.01}]
    gram = Gram(as_rows(X), machine(**settings).make_kernel(as_rows(X)))
    decisions = machine(**settings).fit_path(gram, y, None, path).decide(gram)
    for setting, found in zip(path, decisions, strict=True):
        expected = machine(**settings, **setting).fit(X, y).decision_function(X)
        assert found == pytest.approx(expected, abs=1e-5)

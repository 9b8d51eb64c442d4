import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.spatial.distance import cdist

from svmlab.kernels.functions import Kernel
from svmlab.kernels.gram import Gram
from svmlab.kernels.lowrank import factorise, has_low_rank
from svmlab.kernels.rows import as_rows
from svmlab.smoothing import smoother
from svmlab.solvers import newton
from svmlab.solvers.box_qp import BoxQP
from svmlab.solvers.newton import Design, minimise, squared


def both_forms(Z):
    """Each form of the problem, with the map from its unknown to u."""
    return [(Design(Z, square=False), lambda x: x), (Design(Z @ Z.T, square=True), lambda x: x @ Z)]


@given(st.integers(1, 60), st.integers(1, 30), st.integers(-8, 10), st.integers(0, 999))
def test_box_qp_closes_the_duality_gap(rows, columns, power, seed):
    random = np.random.default_rng(seed)
    distinct = random.normal(0.3, 1, (rows, columns)) * np.logspace(0, -4, columns)
    Z, weights = distinct[random.integers(rows, size=rows)], random.uniform(0.1, 2, rows)
    for design, to_u in both_forms(Z):
        programme = BoxQP(design, weights)
        for c in [2.0**power, 3.0, 0.01]:
            result, bounds = programme.solve(c, 1e-8, 1000), c * weights
            alpha, u = programme.alpha, to_u(result.x)
            assert result.converged
            assert ((alpha >= 0) & (alpha <= bounds)).all()
            primal = u @ u / 2 + bounds @ np.maximum(1 + Z @ u, 0)
            dual = alpha.sum() - np.sum((alpha @ Z) ** 2) / 2
            assert primal - dual <= 1e-7 * bounds.sum()


@pytest.mark.parametrize("name", ["chebyshev", "bernstein", "sigmoid", "spline", "exact"])
@pytest.mark.parametrize("shape", [(700, 4), (20, 30)])
def test_newton_matches_scipy_in_both_forms(name, shape):
    random = np.random.default_rng(0)
    Z, costs, q = random.normal(0.5, 1, shape), random.uniform(0.1, 2, shape[0]), smoother(name)

    def objective(u):
        return (u @ u + costs @ q(1 + Z @ u) ** 2) / 2

    expected = minimize(objective, np.zeros(shape[1]), jac="3-point", tol=1e-9).x
    for design, to_u in both_forms(Z):
        start = np.zeros(design.matrix.shape[1])
        result = minimise(design, squared(q), costs[None], start, 1e-10, 100)
        assert result.converged
        assert result.steps < 20
        assert to_u(result.x) == pytest.approx(expected, abs=1e-5)


def test_solvers_stop_at_their_step_limit():
    design = Design(np.random.default_rng(0).normal(0.5, 1, (200, 10)), square=False)
    loss = squared(smoother("exact"))
    assert minimise(design, loss, np.ones((1, 200)), np.zeros(10), 1e-10, 2)[1:] == (2, False)
    assert not BoxQP(design, np.ones(200)).solve(1.0, 1e-6, 2).converged


def test_a_long_descent_returns_to_python_between_steps(monkeypatch):
    visits = []
    monkeypatch.setattr(newton, "checkpoint", lambda: visits.append(1))
    design = Design(np.random.default_rng(0).normal(0.02, 0.03, (4000, 1000)), square=False)
    loss = squared(smoother("exact"))
    assert minimise(design, loss, np.ones((1, 4000)), np.zeros(1000), 1e-10, 50).converged
    assert len(visits) > 1


def rbf_gram(rows, columns):
    X = np.random.default_rng(0).normal(size=(rows, columns))
    return Gram(as_rows(X), Kernel("rbf", 0.5)), np.exp(-0.5 * cdist(X, X, "sqeuclidean"))


@pytest.mark.parametrize("rows", [400, 2500])
def test_factor_reproduces_the_kernel(rows):
    gram, K = rbf_gram(rows, 2)
    factor = factorise(gram, 1e-7, rows)
    assert factor.exact
    assert len(factor.pivots) < 250
    assert abs(K - factor.lower @ factor.lower.T).max() <= 1.01e-7
    corner = np.tril(factor.lower[factor.pivots])
    assert abs(K[:, factor.pivots] - factor.lower @ corner.T).max() < 1e-10


def test_a_capped_factor_says_so_and_a_full_rank_is_foreseen():
    gram, K = rbf_gram(300, 10)
    factor = factorise(gram, 1e-7, 40)
    assert (factor.lower.shape, factor.exact) == ((300, 40), False)
    assert np.linalg.eigvalsh(K - factor.lower @ factor.lower.T)[0] > -1e-10
    assert not has_low_rank(gram, 1e-7)
    assert has_low_rank(rbf_gram(300, 1)[0], 1e-7)

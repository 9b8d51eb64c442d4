import numpy as np
import pytest
from scipy.optimize import minimize
from sklearn import svm
from sklearn.datasets import make_moons
from sklearn.metrics.pairwise import rbf_kernel

from svmlab import vc_bound
from svmlab.kernels.functions import Kernel
from svmlab.kernels.gram import Gram
from svmlab.kernels.rows import as_rows
from svmlab.selection.capacity import passes_mercer, squared_radius
from svmlab.selection.fitting import Context, fit_method
from svmlab.spec.method import Method, Tune

X, y = make_moons(40, noise=0.2, random_state=0)


def fit(settings, candidates=None, data=(X, y), score=None):
    solver = Method("smo", settings | {"tol": 1e-8}, candidates or {})
    return fit_method(*data, solver, Method("none"), Tune(score=score), Context())


def ball(K):
    """R² by a general solver."""
    found = minimize(
        lambda beta: beta @ K @ beta - beta @ K.diagonal(),
        np.full(len(K), 1 / len(K)),
        jac=lambda beta: 2 * K @ beta - K.diagonal(),
        bounds=[(0, 1)] * len(K),
        constraints={"type": "eq", "fun": lambda beta: beta.sum() - 1},
        options={"ftol": 1e-13, "maxiter": 500},
    )
    return -found.fun


@pytest.mark.parametrize("gamma", [1e-3, 0.5, 30])
def test_the_enclosing_ball_equals_a_general_solvers(gamma):
    found = squared_radius(Gram(as_rows(X), Kernel("rbf", gamma)))
    assert found == pytest.approx(ball(rbf_kernel(X, gamma=gamma)), rel=1e-4)


def test_capacity_of_a_problem_that_can_be_worked_by_hand():
    data = 1e6 + np.array([[0.0], [3], [7], [10]]), np.array([0, 0, 1, 1])
    expected = {"margin": 2, "radius_margin": 25 / 4 / 4, "vc_bound": vc_bound(2, 4)}
    assert fit({"kernel": "linear", "C": 100}, data=data).capacity() == pytest.approx(expected)


def test_structural_risk_minimisation_takes_the_least_bound():
    K, penalties, bounds = rbf_kernel(X, gamma=1), [0.3, 3, 300], []
    for C in penalties:
        svc = svm.SVC(C=C, gamma=1, tol=1e-8).fit(X, y)
        coef, support = svc.dual_coef_[0], svc.support_
        h = min(np.ceil(ball(K) * coef @ K[np.ix_(support, support)] @ coef), 39) + 1
        bounds.append(1 - svc.score(X, y) + vc_bound(h, 40))
    fitted = fit({"gamma": 1}, {"C": penalties}, score="vc_bound")
    assert [entry["score"] for entry in fitted.trace] == pytest.approx(bounds)
    assert fitted.params["C"] == penalties[np.argmin(bounds)]
    assert fitted.capacity()["vc_bound"] == pytest.approx(min(bounds))
    assert fit({"gamma": 1}, {"C": penalties}, score="margin").params["C"] == 0.3


def test_the_mercer_check_tells_kernels_apart():
    assert passes_mercer(Gram(as_rows(X), Kernel("poly", 1.0, 3, 1.0)))
    assert not passes_mercer(Gram(as_rows(X), Kernel("poly", 1.0, 3, -1.0)))
    assert not passes_mercer(Gram(as_rows(X), Kernel("sigmoid", 1.0)))

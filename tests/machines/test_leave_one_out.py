import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from oracles import blobs
from sklearn.base import clone
from sklearn.neighbors import KNeighborsClassifier

from svmlab import SVC, SVR, LeastSquaresTwinSVC, NuSVC, NuSVR, leave_one_out
from svmlab.kernels.gram import Gram
from svmlab.kernels.rows import as_rows
from svmlab.selection.loo import held_out

pytestmark = pytest.mark.filterwarnings("ignore:class .* has one row")


def refits(model, X, y, method="predict"):
    fits = (clone(model).fit(np.delete(X, i, 0), np.delete(y, i)) for i in range(len(y)))
    return [getattr(fit, method)(X[i : i + 1])[0] for i, fit in enumerate(fits)]


def clear(decisions):
    """Rows whose label does not hang on rounding."""
    return np.array(
        [abs(d) > 1e-6 if np.ndim(d) == 0 else np.diff(np.sort(d))[-1] > 1e-6 for d in decisions]
    )


@settings(max_examples=120)
@given(
    seed=st.integers(0, 10_000),
    C=st.sampled_from([1e-4, 0.05, 1, 100]),
    kernel=st.sampled_from(["linear", "rbf", "sigmoid"]),
    gamma=st.sampled_from([0.5, "scale"]),
    classes=st.integers(2, 4),
    rare=st.integers(0, 2),
    class_weight=st.sampled_from([None, None, "balanced", {0: 3}]),
    multiclass=st.sampled_from(["ovo", "ovr"]),
)
def test_classification_equals_refitting(seed, classes, rare, **options):
    X, y = blobs(22, 2, classes, seed)
    X[-4:], y[:rare] = X[2:6], classes
    model = SVC(tol=1e-10, **options)
    rows = clear(refits(model, X, y, "decision_function"))
    expected = np.array(refits(model, X, y))
    np.testing.assert_array_equal(leave_one_out(model, X, y)[rows], expected[rows])


@given(st.integers(0, 1000), st.sampled_from([1e-3, 1, 50]), st.sampled_from(["linear", "rbf"]))
def test_regression_equals_refitting(seed, C, kernel):
    X, _ = blobs(20, 2, seed=seed)
    X[-3:] = X[:3]
    y = np.sin(X[:, 0]) + np.random.default_rng(seed).normal(size=20) / 4
    options = {"C": C, "kernel": kernel, "gamma": 0.5, "tol": 1e-10}
    for model in (SVR(epsilon=0.3, **options), NuSVR(nu=0.47, **options)):
        np.testing.assert_allclose(leave_one_out(model, X, y), refits(model, X, y), atol=1e-6)


@pytest.mark.parametrize(
    "model", [NuSVC(gamma=0.5, tol=1e-9), LeastSquaresTwinSVC(), KNeighborsClassifier()]
)
def test_other_machines_equal_refitting(model):
    X, y = blobs(45, classes=3)
    np.testing.assert_array_equal(leave_one_out(model, X, y), refits(model, X, y))


def test_decisions_along_a_path():
    X, y = blobs(50, spread=0.5)
    model, rows = SVC(gamma=0.5, tol=1e-10), as_rows(X)
    path = [{"C": C} for C in (0.01, 1, 100)]
    _, decisions, usable = held_out(model, Gram(rows, model.make_kernel(rows)), y, None, path)
    expected = [refits(clone(model).set_params(**s), X, y, "decision_function") for s in path]
    np.testing.assert_allclose(decisions, expected, atol=1e-6)
    assert usable.all()


def test_a_class_of_one_row_is_named():
    X, y = np.array([0.0, 1, 2, 10, 11, 12, 30])[:, None], np.array(list("aaabbbc"))
    with pytest.warns(UserWarning, match="class 'c'"):
        assert "".join(leave_one_out(SVC(kernel="linear", C=10), X, y)) == "aaabbbb"


@pytest.mark.filterwarnings("ignore:.*margin is zero")
def test_a_zero_margin_predicts_the_class_that_is_heavier_without_the_row():
    X, y = np.random.default_rng(0).normal(size=(60, 3)), np.arange(60) % 2
    np.testing.assert_array_equal(leave_one_out(NuSVC(nu=0.05, kernel="linear"), X, y), 1 - y)

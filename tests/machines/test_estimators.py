"""The estimators against scikit-learn's, and against its protocol."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracles import blobs, kernel_matrix
from scipy import sparse
from sklearn import svm
from sklearn.multiclass import OneVsRestClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

import svmlab
from svmlab import SVC, SVR, NuSVC, NuSVR, OneClassSVM
from svmlab.machines.solution import Solution

TIGHT = {"tol": 1e-10}
NAMES = ["SVC", "NuSVC", "SVR", "NuSVR", "OneClassSVM"]


def values(model, X):
    return getattr(model, "decision_function", model.predict)(X)


@pytest.mark.filterwarnings("ignore:nu=0.1 is too small")
@parametrize_with_checks(
    [SVC(**TIGHT), NuSVC(nu=0.1, **TIGHT), SVR(**TIGHT), NuSVR(**TIGHT), OneClassSVM(**TIGHT)]
)
def test_scikit_learn_protocol(estimator, check):
    check(estimator)


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf"])
@pytest.mark.parametrize("name", NAMES)
def test_agrees_with_scikit_learn(name, kernel, classes):
    X, y = blobs(161, 4, classes)  # odd: if νn/2 is whole, ν-SVR has an interval of biases
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    options = {"kernel": kernel, "coef0": 1.0, "tol": 1e-8}
    if name == "OneClassSVM" and kernel == "linear":
        X = X + 2  # round the origin, its plane is zero
    ours, theirs = (getattr(home, name)(**options).fit(X, y) for home in (svmlab, svm))
    scale = max(1, np.abs(values(theirs, X)).max() / 10)  # scikit-learn's kernel is float32
    np.testing.assert_allclose(values(ours, X), values(theirs, X), atol=1e-4 * scale)
    np.testing.assert_allclose(ours.intercept_, theirs.intercept_, atol=1e-4 * scale)
    if kernel == "linear":
        np.testing.assert_allclose(ours.coef_, theirs.coef_, atol=1e-4 * scale)
    if kernel == "rbf":
        np.testing.assert_array_equal(ours.support_, theirs.support_)
        np.testing.assert_array_equal(ours.n_support_, theirs.n_support_)
        np.testing.assert_array_equal(ours.support_vectors_, theirs.support_vectors_)
        np.testing.assert_allclose(ours.dual_coef_, theirs.dual_coef_, atol=1e-3)


def test_multiclass_schemes():
    X, y = blobs(200, 2, 5)
    new, options = blobs(1500, 2, seed=5)[0], {"gamma": 0.5, "tol": 1e-8}
    voted = svm.SVC(break_ties=True, **options).fit(X, y)
    np.testing.assert_array_equal(SVC(**options).fit(X, y).predict(new), voted.predict(new))
    for ours, theirs in [
        (SVC(multiclass="ovr", **options), OneVsRestClassifier(svm.SVC(**options))),
        (
            SVC(decision_function_shape="ovo", **options),
            svm.SVC(decision_function_shape="ovo", **options),
        ),
        (SVC(class_weight={0: 4}, **options), svm.SVC(class_weight={0: 4}, **options)),
    ]:
        expected = theirs.fit(X, y).decision_function(X)
        np.testing.assert_allclose(ours.fit(X, y).decision_function(X), expected, atol=1e-4)


def test_balanced_weights():
    X, y = blobs(150, classes=5)
    options = {"class_weight": "balanced", "tol": 1e-8}
    ours, theirs = SVC(**options).fit(X, y == 0), svm.SVC(**options).fit(X, y == 0)
    np.testing.assert_allclose(ours.class_weight_, theirs.class_weight_)
    np.testing.assert_allclose(values(ours, X), values(theirs, X), atol=1e-4)


@pytest.mark.parametrize("n", [80, 1200])
@pytest.mark.parametrize("classes", [2, 3])
def test_storage_and_kernel_forms_give_one_model(n, classes):
    X, y = blobs(n + 30, 5, classes)
    X, new, y = X[:n], X[n:], y[:n]
    expected = SVC(gamma=0.2, **TIGHT).fit(X, y).decision_function(new)

    def rbf(A, B):
        return kernel_matrix(A, B, "rbf", 0.2)

    def wide(A):
        return sparse.hstack([sparse.csr_array(A), sparse.csr_array((len(A), 400))], format="csr")

    for model, train, test in [
        (SVC(kernel="precomputed", **TIGHT), rbf(X, X), rbf(new, X)),
        (SVC(kernel=rbf, **TIGHT), X, new),
        (SVC(gamma=0.2, **TIGHT), wide(X), wide(new)),
    ]:
        np.testing.assert_allclose(model.fit(train, y).decision_function(test), expected, atol=1e-7)
    again = Solution.from_arrays(model.solution_.to_arrays())
    np.testing.assert_array_equal(again.decide(test), model.decision_function(test))


@given(st.sampled_from(NAMES), st.integers(0, 1000))
def test_a_whole_weight_is_that_many_copies(name, seed):
    X, y = blobs(40, seed=seed)
    weights = np.random.default_rng(seed).integers(0, 4, 40)
    options = TIGHT | ({"nu": 0.33} if name.startswith(("Nu", "One")) else {})
    weighted = getattr(svmlab, name)(**options).fit(X, y, sample_weight=weights)
    copied = getattr(svmlab, name)(**options).fit(X.repeat(weights, 0), y.repeat(weights))
    np.testing.assert_allclose(values(weighted, X), values(copied, X), atol=1e-6, rtol=1e-6)


@given(st.floats(0.2, 0.9), st.integers(0, 1000))
def test_nu_bounds_errors_and_support_vectors(nu, seed):
    X, y = blobs(100, seed=seed)
    inside = NuSVC(nu=nu, gamma=1, **TIGHT).fit(X, y)
    region, tube = OneClassSVM(nu=nu, **TIGHT).fit(X), NuSVR(nu=nu, **TIGHT).fit(X, X[:, 0] * y)
    for model, errors in [
        (inside, inside.decision_function(X) * (2 * y - 1) < 1 - 1e-6),
        (region, region.predict(X) == -1),
        (tube, np.abs(tube.dual_coef_) == tube.C),
    ]:
        assert errors.sum() - 1e-9 <= nu * 100 <= len(model.support_) + 1e-9

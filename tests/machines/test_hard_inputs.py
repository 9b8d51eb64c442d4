"""Inputs that break other SVM tools."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracles import blobs

from svmlab import SVC, SVR, NuSVC


def column(*values):
    return np.array(values, float)[:, None]


@pytest.mark.parametrize("offset", [1e4, 1e9])
def test_linear_rows_far_from_the_origin(offset):
    X = column(1, 2) + offset
    model = SVC(kernel="linear", C=10).fit(X, [0, 1])
    np.testing.assert_allclose(model.decision_function(X), [-1, 1], atol=1e-6)


def test_unscaled_linear_problem_needs_few_steps():
    X = column(0, 1000, 2000, 3000)
    model = SVC(kernel="linear", C=1000).fit(X, [0, 1, 0, 1])
    assert model.converged_ and model.n_iter_[0] < 1000
    np.testing.assert_allclose(model.decision_function(X), [-1, -1 / 3, 1 / 3, 1], atol=2e-3)


def test_overflow_is_named():
    with pytest.raises(ValueError, match="overflow in the poly kernel"):
        SVC(kernel="poly", degree=200, gamma=1).fit(column(100, 200), [0, 1])
    with pytest.raises(ValueError, match="overflow"):
        SVC(kernel="poly", gamma=1).fit(column(1, 2), [0, 1]).predict(column(1e200))
    with pytest.raises(ValueError, match="overflow"):
        SVC().fit(column(1e200, -1e200), [0, 1])


def test_one_point_in_both_classes():
    model = SVC(C=1).fit(column(1, 1), [0, 1])
    np.testing.assert_array_equal(model.dual_coef_, [[-1, 1]])
    assert model.intercept_[0] == 0


def test_nu_at_and_past_its_limit():
    X, y = column(*range(10)), [0] * 8 + [1] * 2
    assert NuSVC(nu=0.4).fit(X, y).predict(column(0, 9)).tolist() == [0, 1]
    with pytest.raises(ValueError, match=r"nu=0\.41 .* at most 0\.4,"):
        NuSVC(nu=0.41).fit(X, y)


def test_nu_too_small_for_the_overlap_predicts_the_heavier_class():
    X, y = blobs(300, 1, 3, spread=0.1)
    with pytest.warns(UserWarning, match="margin is zero"):
        assert not NuSVC(nu=0.05, kernel="linear").fit(X, y == 0).predict(X).any()


def test_nu_svc_refuses_class_weights():
    with pytest.raises(TypeError):
        NuSVC(class_weight="balanced")
    with pytest.raises(ValueError, match="class_weight"):
        NuSVC().set_params(class_weight="balanced")


@pytest.mark.parametrize("by_class", [True, False])
def test_weight_zero_is_absence(by_class):
    X, y = blobs(90, classes=3)
    kept = np.flatnonzero(y != 1)
    absent = SVC(tol=1e-9).fit(X[kept], y[kept])
    model = SVC(tol=1e-9, class_weight={1: 0} if by_class else None)
    model.fit(X, y, sample_weight=None if by_class else y != 1)
    np.testing.assert_allclose(model.decision_function(X), absent.decision_function(X), atol=1e-7)
    np.testing.assert_array_equal(model.support_, kept[absent.support_])
    assert model.classes_.tolist() == [0, 2]


def test_a_misspelt_class_weight_is_an_error():
    with pytest.raises(ValueError, match="class_weight names"):
        SVC(class_weight={"yse": 2}).fit(column(0, 1), ["no", "yes"])


@given(st.integers(0, 1000), st.sampled_from([0.01, 1, 100]), st.sampled_from(["rbf", "linear"]))
def test_labels_and_row_order_change_nothing(seed, C, kernel):
    X, y = blobs(60, seed=seed)
    X = X.round()
    order = np.random.default_rng(seed).permutation(60)
    model = SVC(C=C, kernel=kernel, tol=1e-10)
    expected = model.fit(X, y).decision_function(X)
    for labels in (2 * y - 1, np.array(["no", "yes"])[y]):
        found = model.fit(X[order], labels[order]).decision_function(X)
        np.testing.assert_allclose(found, expected, atol=1e-6)


def test_renaming_classes_changes_no_vote():
    X, y = blobs(150, 2, 5, spread=0.3)
    names, new = np.array([3, 0, 4, 1, 2]), blobs(2000, 2, seed=1)[0]
    plain, renamed = SVC(tol=1e-9).fit(X, y), SVC(tol=1e-9).fit(X, names[y])
    np.testing.assert_array_equal(names[plain.predict(new)], renamed.predict(new))


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_no_support_vector_still_predicts(kernel):
    model = SVR(epsilon=5, kernel=kernel).fit(column(0, 1, 2), [1.0, 2.0, 3.0])
    assert len(model.support_) == 0
    np.testing.assert_allclose(model.predict(column(7, 8)), [2, 2])


def test_constant_columns():
    X = np.column_stack([column(0, 1, 4, 5), np.full(4, 7.0)])
    assert SVC().fit(X, [0, 0, 1, 1]).predict(X).tolist() == [0, 0, 1, 1]
    assert np.isfinite(SVC().fit(X[:, 1:], [0, 0, 1, 1]).decision_function(X[:, 1:])).all()

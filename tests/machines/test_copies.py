"""Fits that merge copies of a row, checked over all the rows."""

import math

import numpy as np
import pytest
import sklearn.svm
from hypothesis import given, settings
from hypothesis import strategies as st
from oracles import blobs, coefficients, kernel_matrix, violation
from scipy import sparse

from svmlab import SVC, SVR, leave_one_out, load_dataset
from svmlab.kernels.distinct import ranks
from svmlab.kernels.functions import Kernel
from svmlab.kernels.gram import Gram
from svmlab.kernels.rows import as_rows


@settings(max_examples=20)
@given(st.integers(4, 1000), st.sampled_from([0.1, 3, 1000]), st.sampled_from(["rbf", "linear"]))
def test_every_copy_meets_the_kkt_condition(distinct, C, kernel):
    rng = np.random.default_rng(distinct)
    X, y = blobs(distinct, seed=distinct)
    rows = np.arange(1500) % distinct
    X, y, weights = X[rows], y[rows] ^ (rng.random(1500) < 0.1), rng.uniform(0.1, 3, 1500)
    model = SVC(C=C, kernel=kernel, gamma=0.5).fit(X, y, weights)
    K = kernel_matrix(X, X, kernel, 0.5)
    found = violation(K, 2.0 * y - 1, coefficients(model, 1500), C * weights)
    assert found <= 1e-3 and found <= model.kkt_violation_ + 1e-6


def test_many_copies_add_up_to_the_certified_sum():
    n, C = 50_000, 1e6 / 3
    X = np.repeat([[0.0], [1.0]], n, axis=0)
    y = np.r_[np.arange(n) < 0.45 * n, np.arange(n) < 0.7 * n]
    beta, signs = coefficients(SVC(C=C, gamma=1).fit(X, y), 2 * n), 2.0 * y - 1
    sums = [math.fsum(beta[:n]), math.fsum(beta[n:])]
    F = signs - kernel_matrix(X, X[[0, n]]) @ sums
    rises, falls = beta < np.where(y, C, 0), beta > np.where(y, 0, -C)
    assert F[rises].max() - F[falls].min() < 2e-5 and abs(sum(sums)) < 2e-5


def test_copies_cost_no_more_steps_than_weights():
    X, y = blobs(300, spread=0.4)
    copied = SVC(C=10, gamma=1).fit(np.tile(X, (50, 1)), np.tile(y, 50))
    weighted = SVC(C=10, gamma=1).fit(X, y, np.full(300, 50))
    assert copied.n_iter_[0] < 2 * weighted.n_iter_[0]
    np.testing.assert_allclose(
        copied.decision_function(X), weighted.decision_function(X), atol=0.01
    )


def test_one_copy_holds_a_hard_margin():
    X, y = blobs(40, spread=5)
    copied = SVC(C=np.inf, gamma=1, tol=1e-9).fit(np.tile(X, (30, 1)), np.tile(y, 30))
    plain = SVC(C=np.inf, gamma=1, tol=1e-9).fit(X, y)
    np.testing.assert_array_equal(np.sort(copied.support_ % 40), np.sort(plain.support_))


def test_a_path_and_its_warm_start_are_certified():
    X, y = load_dataset("titanic")
    signs, penalties = np.where(y == y[0], 1.0, -1.0), [{"C": C} for C in (0.1, 1, 100)]
    gram, K = Gram(as_rows(X), Kernel("rbf", 0.3)), kernel_matrix(X, X, "rbf", 0.3)
    start = SVC().fit_path(gram.take(np.arange(0, len(y), 2)), signs[::2], None, penalties)
    path = SVC().fit_path(gram, signs, None, penalties, start)
    for beta, setting in zip(path.parts[0].coef[:, 0], penalties, strict=True):
        assert violation(K, signs, beta, setting["C"]) <= 1e-3


@pytest.mark.parametrize("epsilon", [0, 0.1])
def test_sparse_regression_agrees_with_scikit_learn(epsilon):
    rng = np.random.default_rng(0)
    X = (rng.random((60, 300)) * (rng.random((60, 300)) < 0.05))[rng.integers(60, size=900)]
    t = X[:, :100].sum(axis=1) + rng.integers(2, size=900)
    options = {"gamma": 0.2, "epsilon": epsilon, "tol": 1e-7}
    ours, theirs = SVR(**options).fit(sparse.csr_array(X), t), sklearn.svm.SVR(**options).fit(X, t)
    np.testing.assert_allclose(ours.predict(X), theirs.predict(X), atol=1e-4)


def test_leave_one_out_leaves_the_other_copies_in():
    X, y = blobs(400, spread=0.5)
    rows = np.r_[np.arange(400), np.arange(600) % 200]
    X, y, model = X[rows], y[rows], SVC(C=5, gamma=2, tol=1e-8)
    held_out = leave_one_out(model, X, y)
    for row in range(0, 1000, 13):
        refit = model.fit(np.delete(X, row, axis=0), np.delete(y, row))
        assert held_out[row] == refit.predict(X[[row]])[0]


def test_rows_with_one_digest_are_still_told_apart():
    X = np.array([[1.0, 2], [1, 3], [1, 2]])
    first, second, third = ranks(X, np.zeros(3))
    assert first == third != second

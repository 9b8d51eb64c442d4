import signal

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracles import kernel_matrix
from scipy import sparse

from svmlab import threads
from svmlab.arrays import Shifted
from svmlab.errors import InputError
from svmlab.kernels import memo
from svmlab.kernels.functions import NAMES, Kernel
from svmlab.kernels.gram import Gram, require_memory
from svmlab.kernels.rows import as_rows


@given(
    st.sampled_from(NAMES),
    st.integers(1, 200),
    st.integers(1, 300),
    st.integers(1, 60),
    st.booleans(),
)
def test_blocks_and_products_match_scipy(name, n, m, width, shared):
    rng = np.random.default_rng([n, m, width])
    X, kernel = rng.normal(size=(n + m, width)), Kernel(name, 0.7 / width, 3, 0.5)
    gram = Gram(as_rows(X), kernel)
    gram = gram.shared() if shared else gram
    left, right = gram.take(np.arange(n)), gram.take(np.arange(n, n + m))
    K = kernel_matrix(X, X, name, 0.7 / width, 3, 0.5)
    coef = rng.normal(size=(m, 3))
    np.testing.assert_allclose(left.block(right), K[:n, n:], rtol=1e-12, atol=1e-13)
    np.testing.assert_allclose(gram.diagonal(), K.diagonal(), rtol=1e-12)
    np.testing.assert_allclose(left.dot(right, coef), K[:n, n:] @ coef, atol=1e-10)
    np.testing.assert_allclose(left.dot(right, coef[:, 0]), K[:n, n:] @ coef[:, 0], atol=1e-10)


@pytest.mark.parametrize("name", NAMES)
def test_storage_does_not_change_values(name):
    rng = np.random.default_rng(0)
    present = rng.random((1100, 400)) < 1 / np.arange(1, 401)  # from common columns to rare ones
    matrix = sparse.csr_array(rng.random((1100, 400)) * present)
    matrix = sparse.vstack([matrix, matrix[:5]], format="csr")
    stored = Shifted(matrix, rng.normal(size=400) / 10)
    X, kernel = stored.toarray(), Kernel(name, 0.1, 2, 1.0)
    K, coef = kernel_matrix(X, X[:300], name, 0.1, 2, 1.0), rng.normal(size=300)
    for left in (stored, X, sparse.csr_array(X)):
        for right in (stored[:300], X[:300]):
            product = Gram(as_rows(left), kernel).dot(Gram(as_rows(right), kernel), coef)
            np.testing.assert_allclose(product, K @ coef, atol=1e-9)
    assert as_rows(stored).variance() == pytest.approx(X.var(), rel=1e-12)


@pytest.mark.parametrize("density", [0, 0.01, 0.1, 0.3])
def test_sparse_rows_stay_sparse(density):
    matrix = sparse.random_array((1000, 500), density=density, rng=np.random.default_rng(0))
    (ends, _, _), common, *_ = as_rows(matrix)._transposed
    assert ends.max() + np.count_nonzero(common) == matrix.nnz
    assert common.size <= 1.3 * matrix.nnz


def test_a_signal_in_a_sparse_transpose_is_a_keyboard_interrupt():
    rows = as_rows(sparse.random_array((3000, 5000), density=0.01, rng=np.random.default_rng(0)))
    assert len(rows._transposed[1]) == 0  # compiled before any signal comes
    before = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        for _ in range(10):
            with pytest.raises(KeyboardInterrupt):
                signal.setitimer(signal.ITIMER_REAL, 0.01)
                while True:
                    _ = rows.root()._transposed
    finally:
        signal.signal(signal.SIGALRM, before)


@pytest.mark.parametrize("width", [1, 20, 300])
@pytest.mark.parametrize("name", ["rbf", "exponential"])
def test_far_rows_keep_their_distance(name, width):
    X = np.zeros((3, width))
    X[1:, 0] = 1e8, 1e8 + 1
    for data in (X, X[1:], sparse.csr_array(X)):
        value = Gram(as_rows(data), Kernel(name, 1.0)).matrix()[-1, -2]
        assert value == pytest.approx(np.exp(-1), rel=1e-14)


def test_overflowing_sparse_rows_spoil_no_others():
    X = np.zeros((64, 300))
    X[:, 0], X[32:, 1] = 1e9 + np.arange(64), 1e160
    with np.errstate(over="ignore"):
        K = Gram(as_rows(sparse.csr_array(X)), Kernel("rbf", 0.1)).matrix()
    np.testing.assert_allclose(K[:32, :32], kernel_matrix(X[:32], X[:32], "rbf", 0.1), atol=1e-14)


@given(st.sampled_from(NAMES), st.integers(1, 700))
def test_a_mirrored_matrix_matches_scipy(name, n):
    X = np.random.default_rng(n).normal(size=(n, 130))
    matrices = []
    for count in (1, 2):
        with threads.limit(count):
            matrices.append(Gram(as_rows(X), Kernel(name, 0.01, 3, 0.5)).padded())
    np.testing.assert_array_equal(*matrices)
    assert np.isfinite(matrices[0]).all()
    K = kernel_matrix(X, X, name, 0.01, 3, 0.5)
    np.testing.assert_allclose(matrices[0][:, :n], K, atol=1e-12)


def test_threads_change_no_bit():
    rng = np.random.default_rng(0)
    X, coef = rng.normal(size=(3000, 12)), rng.normal(size=(3000, 2))
    results = []
    for count in (1, 2):
        with threads.limit(count):
            gram = Gram(as_rows(X), Kernel("rbf", 0.1))
            results.append(np.column_stack([gram.dot(gram, coef), gram.dot(gram, coef[:, 0])]))
    np.testing.assert_array_equal(*results)


def test_too_much_memory_is_refused_by_name():
    with pytest.raises(InputError, match=r"a huge fit would need .* the limit"):
        require_memory(1e15, "a huge fit")


def test_a_full_row_cache_changes_no_value(monkeypatch):
    monkeypatch.setattr(memo, "BYTES", 8 * 200 * 30)
    monkeypatch.setattr(memo, "COSTLY", 1)
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 5))
    gram, K = (
        memo.remembering(Gram(as_rows(X), Kernel("rbf", 0.3)), lambda: True),
        kernel_matrix(X, X, "rbf", 0.3),
    )
    for _ in range(4):
        rows, columns, coef = rng.integers(200, size=50), rng.integers(200, size=20), rng.random(20)
        np.testing.assert_allclose(gram.take(rows).matrix(), K[np.ix_(rows, rows)], atol=1e-14)
        product = gram.take(rows).dot(gram.take(columns), coef)
        np.testing.assert_allclose(product, K[np.ix_(rows, columns)] @ coef, atol=1e-13)
    assert gram.memo.used == 30

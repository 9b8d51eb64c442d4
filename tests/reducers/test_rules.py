"""`nn`, `knn` and `bp` against brute force, and on inputs that break other tools."""

import tracemalloc

import numpy as np
import pytest
import reducers_brute as brute
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import polynomial_kernel, sigmoid_kernel

from svmlab import BoundaryReducer, KNNReducer, NNReducer, threads
from svmlab.arrays import Shifted
from svmlab.reducers import finders, neighbours


def kept(reducer, X, y):
    return reducer.fit(X, y).sample_indices_


def column(*values):
    return np.array(values, float)[:, None]


@st.composite
def problems(draw):
    """Rows that are continuous, on a lattice (ties and duplicates), or in far clusters."""
    random = np.random.default_rng(draw(st.integers(0, 10_000)))
    shape = draw(st.sampled_from([1, 2, 5, 30, 150])), draw(st.sampled_from([1, 2, 3, 20]))
    X = random.normal(size=shape)
    kind = draw(st.sampled_from(["plain", "lattice", "tenths", "offset", "clusters"]))
    if kind in ("lattice", "tenths"):
        X = X.round() * (0.1 if kind == "tenths" else 1)
    elif kind != "plain":
        X += 1e9 * (random.integers(2, size=(len(X), 1)) if kind == "clusters" else 1)
    return X, random.integers(draw(st.integers(1, 5)), size=len(X)), random.permutation(len(X))


votes = {"k": st.sampled_from([1, 2, 3, 5, 40]), "threshold": st.sampled_from([0, 0.3, 0.5, 1])}
limits = {
    "own_quantile": st.sampled_from([0, 0.3, 1]),
    "other_quantile": st.sampled_from([0, 0.1, 0.5, 1]),
    "theta1": st.sampled_from([0, 1, 5]),
    "theta2": st.sampled_from([0, 1, 5]),
    "prune": st.just("last"),
}
rules = st.one_of(
    st.just((NNReducer(), brute.knn, {"k": 1})),
    st.fixed_dictionaries(votes).map(lambda keys: (KNNReducer(**keys), brute.knn, keys)),
    st.fixed_dictionaries(votes, optional=limits).map(
        lambda keys: (BoundaryReducer(**keys), brute.bp, keys)
    ),
)
FINDERS = {
    "tree": finders.TreeFinder,
    "dense": finders.DenseFinder,
    "float32": finders.DenseFinder,
    "sparse": lambda X, among: finders.SparseFinder(sparse.csr_array(X), among),
}


@pytest.mark.parametrize("finder", FINDERS)
@settings(max_examples=80)
@given(problem=problems(), rule=rules)
def test_every_finder_equals_brute_force_in_any_row_order(finder, problem, rule):
    (X, y, order), (reducer, reference, keys) = problem, rule
    expected = reference(brute.euclidean(X), y, **keys)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(neighbours, "euclidean_finder", FINDERS[finder])
        patch.setattr(finders, "SINGLE_FROM", 0 if finder == "float32" else 1000)
        patch.setattr(finders, "TILE", 70)
        patch.setattr(finders, "WIDE_TILE", 70)
        assert_array_equal(kept(reducer, X, y), expected)
        assert_array_equal(np.sort(order[kept(reducer, X[order], y[order])]), expected)


@pytest.mark.parametrize("columns", [2, 12])
@pytest.mark.parametrize("jobs", [1, 2])
def test_many_rows_equal_brute_force(columns, jobs):
    random = np.random.default_rng(0)
    y = random.integers(3, size=2500)
    X = (random.normal(size=(2500, columns)) + y[:, None]).round(1)
    with threads.limit(jobs):
        assert_array_equal(kept(BoundaryReducer(), X, y), brute.bp(cdist(X, X), y))


def cubic(A, B):
    return polynomial_kernel(A, B, degree=3, gamma=0.5, coef0=1)


@pytest.mark.parametrize(
    ("keys", "kernel"),
    [
        ({"kernel": "poly", "gamma": 0.5, "coef0": 1}, cubic),
        ({"kernel": cubic}, cubic),
        ({"kernel": "poly", "degree": 2}, lambda A, B: (A @ B.T / (3 * A.var())) ** 2),
        ({"kernel": "sigmoid", "gamma": 0.3}, lambda A, B: sigmoid_kernel(A, B, 0.3, 0)),
    ],
)
def test_kernel_space_distances(keys, kernel):
    random = np.random.default_rng(1)
    X = random.normal(size=(120, 3))
    X[100:] = X[:20]
    y = (X[:, 0] + random.normal(size=120) > 0).astype(int)
    D = brute.in_feature_space(kernel(X, X)) * (brute.euclidean(X) > 0)
    assert not np.array_equal(brute.knn(D, y), kept(KNNReducer(), X, y))
    assert_array_equal(kept(KNNReducer(**keys), X, y), brute.knn(D, y))
    assert_array_equal(kept(BoundaryReducer(**keys), X, y), brute.bp(D, y))


@pytest.mark.parametrize("kernel", ["rbf", "poly"])
@pytest.mark.parametrize("density", [0.02, 0.3])
def test_shifted_sparse_rows_equal_their_dense_form(kernel, density):
    random = np.random.default_rng(2)
    matrix = sparse.random_array((150, 80), density=density, format="csr", rng=random)
    X, y = Shifted(matrix, random.normal(size=80)), random.integers(2, size=150)
    reducer = BoundaryReducer(kernel=kernel)
    assert_array_equal(reducer.select(X, y), reducer.select(X.toarray(), y))


def test_a_duplicate_is_a_neighbour_but_the_row_itself_is_not():
    X, y = column(0, 0, 5, 6, 20, 21), [0, 1, 0, 0, 1, 1]
    assert_array_equal(kept(NNReducer(), X, y), [2, 3, 4, 5])


def test_a_class_of_one_row_survives():
    assert 2 in kept(KNNReducer(k=3), column(0, 1, 2, 3, 4), [0, 0, 1, 0, 0])


def test_thetas_are_in_the_units_of_the_rows():
    X, y = column(0, 10, 20, 30, 60, 70, 80, 90), [0, 0, 0, 0, 1, 1, 1, 1]
    assert_array_equal(kept(BoundaryReducer(k=1, theta1=10, theta2=40), X, y), [2, 3, 4, 5])


@pytest.mark.parametrize("factor", [1e-200, 1e200])
@pytest.mark.parametrize("columns", [1, 10])
def test_extreme_units_change_nothing(factor, columns):
    random = np.random.default_rng(3)
    X, y = random.normal(size=(60, columns)), random.integers(2, size=60)
    assert_array_equal(kept(BoundaryReducer(), X * factor, y), brute.bp(brute.euclidean(X), y))


@pytest.mark.parametrize("columns", [3, 30])
def test_duplicates_are_searched_once(columns):
    random = np.random.default_rng(4)
    place = random.integers(14, size=50_000)
    X = random.normal(size=(14, columns))[place]
    y = (random.random(len(X)) < np.where(place % 2, 0.8, 0.2)).astype(int)
    assert len(neighbours.Neighbours(X, y)) == 28
    assert_array_equal(kept(KNNReducer(), X, y), np.flatnonzero(y == place % 2))


def test_rows_that_all_tie_take_no_square_of_memory(monkeypatch):
    monkeypatch.setattr(neighbours, "CANDIDATES", 10_000)
    X, y = sparse.eye_array(900, format="csr"), np.arange(900) % 3 == 0
    kept(NNReducer(), X[:30], y[:30])  # compiles
    tracemalloc.start()
    share = neighbours.Neighbours(Shifted(X, np.zeros(900)), y.astype(int)).agreement(
        np.arange(900), 1
    )
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert set(share) == {299 / 899, 599 / 899}
    assert peak < 8 * 900**2

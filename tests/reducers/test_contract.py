"""What every reducer promises."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import make_blobs
from sklearn.utils.estimator_checks import check_estimator

from svmlab import SVC, BoundaryReducer, KNNReducer, MarginReducer, NNReducer, RandomReducer
from svmlab.errors import InputError

REDUCERS = [
    NNReducer(),
    KNNReducer(),
    BoundaryReducer(),
    BoundaryReducer(prune="last", kernel="poly"),
    RandomReducer(random_state=0),
    RandomReducer(like=BoundaryReducer(), random_state=0),
    MarginReducer(random_state=0),
]
X, y = make_blobs([70, 50, 30], cluster_std=3.5, random_state=0)


@pytest.fixture(params=REDUCERS, ids=lambda reducer: "".join(repr(reducer).split()))
def reducer(request):
    return clone(request.param)


def test_returns_some_of_the_rows_in_order(reducer):
    frozen = X.copy()
    frozen.flags.writeable = False
    rows, labels = reducer.fit_resample(frozen, y)
    kept = reducer.sample_indices_
    assert 0 < len(kept) < len(y) and np.all(np.diff(kept) > 0)
    assert len(kept) == reducer.count(X, y)
    assert_array_equal(rows, X[kept])
    assert_array_equal(labels, y[kept])
    assert_array_equal(pickle.loads(pickle.dumps(reducer)).fit(X, y).sample_indices_, kept)


def test_containers_come_back_as_they_came(reducer):
    kept = reducer.fit(X, y).sample_indices_
    table = pd.DataFrame(X, columns=["a", "b"], index=np.arange(len(y))[::-1])
    names = pd.Series(np.array(["ant", "bee", "cat"])[y], index=table.index)
    rows, labels = reducer.fit_resample(table, names)
    assert rows.equals(table.iloc[kept]) and labels.equals(names.iloc[kept])
    assert reducer.fit_resample(X.tolist(), y.tolist()) == (X[kept].tolist(), y[kept].tolist())
    rows, _ = reducer.fit_resample(sparse.coo_matrix(X), y)
    assert_array_equal(rows.toarray(), X[kept])


@pytest.mark.parametrize(
    ("rows", "labels"),
    [
        (X, np.where(np.arange(len(y)) == 7, 9, y)),
        (X[:2], [0, 1]),
        (X, np.zeros(len(y), int)),
        (np.ones_like(X), y),
        (sparse.csr_array((len(y), 40)), y),
    ],
    ids=["class of one row", "two rows", "one class", "equal rows", "empty sparse rows"],
)
def test_no_class_vanishes(reducer, rows, labels):
    assert set(reducer.fit_resample(rows, labels)[1]) == set(labels)


@pytest.mark.parametrize(
    ("rows", "labels", "cause"),
    [
        (np.where(X > 9, np.nan, X), y, "NaN"),
        (X, X[:, 0], "continuous"),
        (X, y[1:], "inconsistent numbers"),
    ],
)
def test_bad_data_is_refused(reducer, rows, labels, cause):
    with pytest.raises(InputError, match=cause):
        reducer.fit_resample(rows, labels)


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (KNNReducer(k=0), "'k'"),
        (KNNReducer(threshold=1.5), "'threshold'"),
        (NNReducer(kernel="precomputed"), "'kernel'"),
        (BoundaryReducer(prune="never"), "'prune'"),
        (NNReducer(kernel="poly", degree=200, gamma=1), "overflow"),
        (MarginReducer(rounds=0), "'rounds'"),
        (MarginReducer(estimator=SVC(kernel="precomputed")), "precomputed"),
        (RandomReducer(share=0), "'share'"),
        (RandomReducer(share=0.5, like=NNReducer()), "only one"),
        (RandomReducer(like=KNNReducer(k=0)), "'k'"),
    ],
)
def test_bad_settings_are_refused(bad, cause):
    with pytest.raises(InputError, match=cause):
        bad.fit(X, y)


@pytest.mark.parametrize(
    "estimator", [NNReducer(), KNNReducer(), BoundaryReducer(), RandomReducer(), MarginReducer()]
)
def test_scikit_learn_checks(estimator):
    results = check_estimator(estimator, on_skip=None, on_fail=None)
    assert [result["check_name"] for result in results if result["status"] == "failed"] == []

from itertools import combinations

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import svm
from sklearn.datasets import make_blobs, make_classification, make_moons
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier

from svmlab import SVC, MarginReducer, RandomReducer, threads
from svmlab.kernels.rows import as_rows
from svmlab.reducers.consulting import consultant
from svmlab.reducers.margin import priorities

SETTINGS = {"C": 10, "gamma": 0.5, "tol": 1e-7}


@pytest.mark.parametrize("labels", [[0, 1], [0, 2, 3, 5]])
def test_a_margin_is_the_least_over_the_pairs_with_the_rows_class(labels):
    X, y = make_blobs(1200, centers=len(labels), cluster_std=3, random_state=0)
    y = np.array(labels)[y]
    kept = np.arange(0, len(y), 8)
    expected = np.full(len(y), np.inf)
    for pair in combinations(labels, 2):
        rows, train = np.isin(y, pair), kept[np.isin(y[kept], pair)]
        values = svm.SVC(**SETTINGS).fit(X[train], y[train]).decision_function(X[rows])
        expected[rows] = np.minimum(expected[rows], np.where(y[rows] == pair[1], values, -values))
    consult = consultant(SVC(**SETTINGS), as_rows(X), y)
    consult(kept + 1)  # an earlier fit only gives the start
    assert_allclose(consult(kept), expected, atol=1e-4)


def test_one_vs_rest_margins_are_half_the_lead():
    X, y = make_blobs(200, cluster_std=3, random_state=0)
    kept = np.arange(100)
    values = OneVsRestClassifier(svm.SVC(**SETTINGS)).fit(X[kept], y[kept]).decision_function(X)
    lead = [row[own] - np.delete(row, own).max() for row, own in zip(values, y, strict=True)]
    consult = consultant(SVC(multiclass="ovr", **SETTINGS), as_rows(X), y)
    assert_allclose(2 * consult(kept), lead, atol=1e-4)


def test_mistakes_come_first_unless_the_subset_shows_noise():
    y, kept = np.array([0, 1, 0, 0, 0, 0]), np.array([0, 1, 2])
    clean = priorities(np.array([1.0, 1.0, 3.0, -0.9, 0.2, 2.0]), kept, y)
    noisy = priorities(np.array([-0.5, 1.0, 3.0, -0.9, 0.2, 2.0]), kept, y)
    assert_array_equal(np.argsort(clean, kind="stable"), [0, 1, 3, 4, 5, 2])
    assert_array_equal(np.argsort(noisy, kind="stable"), [0, 1, 4, 3, 5, 2])


@pytest.mark.parametrize("estimator", [SVC(**SETTINGS), svm.SVC(**SETTINGS)])
def test_it_finds_the_support_vectors_when_they_fit(estimator):
    X, y = make_moons(1500, noise=0.2, random_state=0)
    support = svm.SVC(**SETTINGS).fit(X, y).support_
    kept = MarginReducer(estimator=estimator, random_state=0).fit(X, y).sample_indices_
    assert len(support) < len(kept) == 375
    assert np.isin(support, kept).mean() > 0.98


def test_it_beats_chance_on_new_rows_of_many_classes():
    X, y = make_classification(6000, 6, n_informative=6, n_redundant=0, n_classes=6, random_state=0)

    def accuracy(reducer):
        return SVC(C=10).fit(*reducer.fit_resample(X[:3000], y[:3000])).score(X[3000:], y[3000:])

    margin = accuracy(MarginReducer(estimator=SVC(C=10), random_state=0))
    assert margin > accuracy(RandomReducer(0.25, random_state=0)) + 0.01


def test_a_subset_that_misleads_the_machine_gives_way_to_a_random_one():
    y = np.arange(400) % 2
    closeness = np.linspace(2, 3, 400)

    def consult(kept):
        return -closeness if len(kept) == 100 and kept.max() < 200 else closeness

    assert MarginReducer(random_state=0).select(y[:, None], y, consult).max() >= 200


@pytest.mark.parametrize(
    "estimator",
    [
        SVC(class_weight={"ant": 3}),
        svm.SVC(class_weight={"ant": 3}, decision_function_shape="ovo"),
        LogisticRegression(),
    ],
)
def test_the_estimator_sees_the_labels_and_is_left_unfitted(estimator):
    X, y = make_blobs(200, centers=4, cluster_std=2, random_state=0)
    names = np.array(["ant", "bee", "cat", "dog"])[y]
    _, labels = MarginReducer(estimator=estimator, random_state=0).fit_resample(X, names)
    assert len(labels) == 50 and set(labels) == set(names)
    assert not hasattr(estimator, "classes_")


def test_threads_change_nothing():
    X, y = make_blobs(4000, centers=3, cluster_std=3, random_state=0)
    reducer = MarginReducer(random_state=0)
    with threads.limit(1):
        alone = reducer.fit(X, y).sample_indices_
    assert_array_equal(reducer.fit(X, y).sample_indices_, alone)

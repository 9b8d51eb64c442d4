"""The benchmarks' KKT check must pass a solved problem and catch one that was cut short."""

from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
from sklearn import svm

RNG = np.random.default_rng(0)
X = RNG.normal(size=(300, 4))
VALUES = X[:, 0] * X[:, 1] + RNG.normal(size=300) / 2
CLASSES = np.digitize(VALUES, [-0.4, 0.4])


@pytest.fixture
def violation(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2])
    return import_module("benchmarks.checks").kkt_violation


@pytest.mark.parametrize("machine", [svm.SVC, svm.NuSVC, svm.SVR, svm.NuSVR, svm.OneClassSVM])
def test_the_violation_is_the_one_that_libsvm_stops_at(violation, machine):
    y = CLASSES if machine.__name__.endswith("SVC") else VALUES
    for tol in (1e-3, 1e-1):
        assert tol / 10 < violation(machine(gamma=0.25, tol=tol).fit(X, y), X, y) < tol * 1.01


def test_coefficients_outside_the_box_are_caught(violation):
    model = svm.SVC(gamma=0.25).fit(X, CLASSES)
    assert violation(model.set_params(C=0.5), X, CLASSES) == np.inf

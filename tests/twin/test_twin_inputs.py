"""Degenerate data, weights, storage, scale, and scikit-learn's protocol."""

import tracemalloc
import warnings

import numpy as np
import pytest
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.utils.estimator_checks import check_estimator

from svmlab import LeastSquaresTwinSVC, SmoothTwinSVC, TwinSVC, load_dataset, threads
from svmlab.errors import InputError
from svmlab.kernels.gram import Gram
from svmlab.kernels.rows import as_rows
from svmlab.machines import twin_basis
from svmlab.machines.solution import Solution

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
every_machine = pytest.mark.parametrize("machine", [TwinSVC, SmoothTwinSVC, LeastSquaresTwinSVC])
both_kernels = pytest.mark.parametrize("kernel", ["linear", "rbf"])


def blobs(rows, columns, classes=2, gap=2.0):
    y = np.arange(rows) % classes
    return np.random.default_rng(0).normal(size=(rows, columns)) + gap * np.eye(columns)[y], y


def standardised(name, rows):
    X, y = load_dataset(name)
    chosen = np.random.default_rng(0).permutation(len(y))[:rows]
    return (X[chosen] - X.mean(axis=0)) / X.std(axis=0), y[chosen]


@every_machine
@both_kernels
def test_scikit_learns_checks(machine, kernel):
    with warnings.catch_warnings(action="ignore"):  # planes collapse on its random labels
        check_estimator(machine(kernel=kernel))


@every_machine
@both_kernels
def test_collinear_and_constant_columns(machine, kernel):
    X, y = np.array([[0, 0, 7], [1, 1, 7], [4, 4, 7], [5, 5, 7]]), [0, 0, 1, 1]
    fitted = machine(kernel=kernel).fit(X, y)
    assert np.isfinite(fitted.solution_.planes(X)).all()
    assert fitted.predict(X).tolist() == y


@every_machine
@both_kernels
@pytest.mark.parametrize("case", ["duplicates", "wide", "one row", "two rows", "far", "huge"])
def test_degenerate_data_gives_a_sound_model(machine, kernel, case):
    X, y = blobs(20, 3, gap=8)
    X, y = {
        "duplicates": (np.tile(X, (9, 1)), np.tile(y, 9)),
        "wide": blobs(12, 300),
        "one row": (np.r_[X[::2], X[1:2]], np.r_[y[::2], 1]),
        "two rows": (X[:2], y[:2]),
        "far": (X + np.array([0, 0, 1e8]), y),
        "huge": (1e6 * blobs(12, 300)[0], y[:12]),
    }[case]
    fitted = machine(kernel=kernel, gamma=1 / X.var(axis=0).sum()).fit(X, y)
    assert np.isfinite(fitted.decision_function(X)).all()
    assert fitted.score(X, y) == 1


@every_machine
@both_kernels
@pytest.mark.parametrize("normalize", [False, True])
@pytest.mark.parametrize("value", [0.0, 3.0])
def test_identical_rows_give_the_heavier_class(machine, kernel, normalize, value):
    X, y = np.full((5, 2), value), ["a", "a", "a", "b", "b"]
    for weights, heavier in [(None, "a"), ([1, 1, 1, 2, 2], "b")]:
        with pytest.warns(UserWarning, match="collapsed"):
            fitted = machine(kernel=kernel, normalize=normalize).fit(X, y, weights)
        assert set(fitted.predict(X)) == {heavier}


@pytest.mark.parametrize("C", [4, 16, 1024])
@pytest.mark.parametrize("rows", [100, 150, 2201])
def test_linear_planes_on_titanic_depend_on_neither_row_order_nor_tol(rows, C):
    X, y = standardised("titanic", rows)
    outcomes = set()
    for seed, tol in enumerate([1e-6, 1e-6, 1e-6, 1e-5, 1e-7, 1e-8]):
        order = np.random.default_rng(seed).permutation(len(y))
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            fitted = TwinSVC(kernel="linear", C=C, tol=tol).fit(X[order], y[order])
        assert fitted.converged_
        assert bool(caught) == (not fitted.coef_.any())
        outcomes.add(tuple(fitted.predict(X)))
    assert len(outcomes) == 1


def test_a_path_marks_only_its_collapsed_settings():
    X, y = blobs(300, 2, gap=0.7)
    machine, rows = TwinSVC(kernel="linear"), as_rows(X)
    gram = Gram(rows, machine.make_kernel(rows))
    path = machine.fit_path(gram, y, 1.0 + y, [{"C": 0.1}, {"C": 100}])
    assert list(path.warned) == [1]
    assert path.predict(gram)[1].all()


@every_machine
@pytest.mark.parametrize(
    ("kernel", "columns"), [("linear", 3), ("linear", 200), ("rbf", 2), ("sigmoid", 4)]
)
def test_weights_equal_copies_of_rows(machine, kernel, columns):
    X, y = blobs(40, columns)
    counts = np.random.default_rng(1).integers(0, 3, len(y))
    settings = {"kernel": kernel, "gamma": 0.5, "fitness": True, "C": 0.3}
    weighted = machine(class_weight={0: 1, 1: 2}, **settings).fit(X, y, counts)
    copies = np.repeat(np.arange(len(y)), counts * (1 + y))
    expected = machine(**settings).fit(X[copies], y[copies]).decision_function(X)
    assert weighted.decision_function(X) == pytest.approx(expected, abs=2e-5)
    assert counts[weighted.support_].all()


@every_machine
@both_kernels
def test_labels_and_row_order_change_nothing(machine, kernel):
    X, y = blobs(80, 3)
    order = np.random.default_rng(1).permutation(len(y))
    renamed = machine(kernel=kernel).fit(X[order], np.array(["z", "a"])[y[order]])
    expected = machine(kernel=kernel).fit(X, y).decision_function(X)
    assert -renamed.decision_function(X) == pytest.approx(expected, abs=1e-6)


@every_machine
@both_kernels
@pytest.mark.parametrize("shape", [(60, 500), (400, 300)])
def test_sparse_rows_equal_dense_ones(machine, kernel, shape):
    X, y = sparse.random_array(shape, density=0.05, rng=0, format="csr"), np.arange(shape[0]) % 2
    expected = machine(kernel=kernel).fit(X.toarray(), y).decision_function(X.toarray())
    found = machine(kernel=kernel).fit(X, y).decision_function(X)
    assert found == pytest.approx(expected, abs=1e-6)


def test_wide_sparse_rows_fit_or_are_refused():
    def rows(count):
        places = np.arange(count)
        return sparse.csr_array((np.ones(count), (places, places)), shape=(count, 1_000_000))

    y = np.arange(900_000) % 2
    assert SmoothTwinSVC(kernel="linear").fit(rows(50), y[:50]).score(rows(50), y[:50]) == 1
    with pytest.raises(InputError, match=r"would need .* GB"):
        TwinSVC(kernel="linear").fit(rows(len(y)), y)


def test_precomputed_and_callable_kernels():
    X, y = blobs(60, 4)
    K = rbf_kernel(X, gamma=0.25)
    expected = TwinSVC(gamma=0.25).fit(X, y).decision_function(X)
    assert TwinSVC(kernel=rbf_kernel).fit(X, y).decision_function(X) == pytest.approx(expected)
    assert TwinSVC(kernel="precomputed").fit(K, y).decision_function(K) == pytest.approx(expected)


def test_fitness_of_a_precomputed_kernel_is_measured_in_its_space():
    X, y = blobs(60, 4)
    expected = SmoothTwinSVC(kernel="poly", degree=1, gamma=1).fit(X, y).decision_function(X)
    found = SmoothTwinSVC(kernel="precomputed").fit(X @ X.T, y).decision_function(X @ X.T)
    assert found == pytest.approx(expected, abs=1e-6)


@both_kernels
def test_more_classes_are_the_two_class_machines(kernel):
    X, y = blobs(90, 3, classes=3, gap=3)
    settings = {"kernel": kernel, "gamma": 0.2, "C": 0.5}
    pairs = SmoothTwinSVC(**settings).fit(X, y)
    rest = SmoothTwinSVC(multiclass="ovr", **settings).fit(X, y)
    last_pair = SmoothTwinSVC(**settings).fit(X[y > 0], y[y > 0]).decision_function(X)
    last_class = SmoothTwinSVC(**settings).fit(X, y == 2).decision_function(X)
    assert pairs.solution_.margins(X)[:, 2] == pytest.approx(last_pair)
    assert rest.decision_function(X)[:, 2] == pytest.approx(last_class)
    assert min(pairs.score(X, y), rest.score(X, y)) > 0.9
    saved = Solution.from_arrays(pairs.solution_.to_arrays())
    assert (saved.decide(X) == pairs.decision_function(X)).all()


def test_fitted_attributes_give_the_planes():
    X, y = blobs(60, 2)
    flat, curved = TwinSVC(kernel="linear").fit(X, y), TwinSVC(gamma=0.1).fit(X, y)
    on_support = rbf_kernel(X, X[curved.support_], gamma=0.1) @ curved.dual_coef_.T
    for fitted, values in [(flat, X @ flat.coef_.T), (curved, on_support)]:
        distances = abs(values + fitted.intercept_)
        assert fitted.decision_function(X) == pytest.approx(distances @ [-1, 1], abs=1e-6)
    assert not hasattr(curved, "coef_")


@pytest.mark.parametrize("C", [1, 32])
def test_the_low_rank_route_equals_the_whole_kernel(C):
    X, y = standardised("banana", 1500)
    low = SmoothTwinSVC(gamma=0.5, C=C).fit(X[:1000], y[:1000])
    whole = SmoothTwinSVC(kernel=rbf_kernel, C=C).fit(X[:1000], y[:1000])
    assert ("low rank" in low.algorithm_, "whole" in whole.algorithm_) == (True, True)
    assert len(low.support_) < 200
    assert low.decision_function(X) == pytest.approx(whole.decision_function(X), abs=1e-4)


@pytest.mark.parametrize("kernel", ["rbf", "sigmoid"])
def test_a_capped_rank_is_reported(kernel, monkeypatch):
    X, y = blobs(600, 6)
    whole = SmoothTwinSVC(kernel=kernel).fit(X[:300], y[:300])
    asked = SmoothTwinSVC(kernel=kernel, rank=50).fit(X[:300], y[:300])
    monkeypatch.setattr(twin_basis, "EXACT_ROWS", 100)
    monkeypatch.setattr(twin_basis, "_AUTO_RANKS", (10, 60))
    automatic = SmoothTwinSVC(kernel=kernel).fit(X[:300], y[:300])
    assert not whole.notes_
    for fitted, rank in [(asked, 50), (automatic, 60)]:
        assert f"capped at {rank}" in fitted.notes_[0]
        assert len(fitted.support_) == rank
        assert fitted.score(X[300:], y[300:]) > whole.score(X[300:], y[300:]) - 0.02


@every_machine
def test_a_linear_machine_needs_memory_in_proportion_to_its_data(machine):
    X, y = blobs(50_000, 16)
    machine(kernel="linear").fit(X[:50], y[:50])
    tracemalloc.start()
    fitted = machine(kernel="linear").fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5 * X.nbytes
    assert fitted.score(X, y) > 0.91  # the best possible is 0.921


def test_threads_change_no_bit():
    X, y = standardised("banana", 5000)
    found = []
    for count in (1, 2):
        with threads.limit(count):
            found.append(TwinSVC().fit(X, y).decision_function(X))
    assert (found[0] == found[1]).all()


@pytest.mark.parametrize("machine", [TwinSVC, SmoothTwinSVC])
def test_stopping_early_warns(machine):
    with pytest.warns(ConvergenceWarning):
        assert not machine(max_iter=1).fit(*blobs(80, 3)).converged_


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"order": 1}, "order 1"),
        ({"order": 17}, "1 to 16"),
        ({"smoothing": "spline", "order": 3}, "no order"),
        ({"smoothing": "exact", "sharpness": 2}, "no sharpness"),
        ({"smoothing": "bernstein", "form": "quadratic"}, "order 2 or 3"),
        ({"smoothing": "spline", "form": "quadratic"}, "order 2 or 3"),
        ({"kernel": "linear", "rank": 5}, "no rank"),
        ({"kernel": "poly", "degree": 200, "gamma": 1}, "overflow"),
        ({"C": np.inf}, "'C' parameter"),
    ],
)
def test_refusals(settings, message):
    with pytest.raises(ValueError, match=message):
        SmoothTwinSVC(**settings).fit([[100.0], [200.0]], [0, 1])

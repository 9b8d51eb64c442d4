"""Twin machines: at a million rows, against a QP solver, at low rank, and along a grid."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import scipy.linalg
import scipy.sparse
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import train_test_split
from sklearn.svm import LinearSVC

import svmlab
from benchmarks.harness import OURS, Case, Row, Suite, peak_gb, race, shape, timed
from benchmarks.sets import Pair, overlapping, scaled
from benchmarks.suites.tuning import race_grids
from svmlab.arrays import Array
from svmlab.smoothing import SMOOTHINGS
from svmlab.spec.ranges import default_ranges

MACHINES = {
    "twsvm": "TwinSVC",
    "stwsvm-chebyshev": "SmoothTwinSVC",
    "lstsvm": "LeastSquaresTwinSVC",
}
TUNING_ROWS = 2000


def _machine(solver: str, **settings: Any) -> Any:
    return getattr(svmlab, MACHINES.get(solver, "SVC"))(**settings)


def default_grid(solver: str, X: Array) -> dict[str, list[float]]:
    """The candidates that a config would get on these rows once they are standardised."""
    ranges = default_ranges(solver)
    gammas = [value / X.shape[1] for value in ranges["gamma"].values]
    return {"C": list(ranges["C"].values), "gamma": gammas}


def _linear(solver: str) -> Iterator[Row]:
    X, y = overlapping(1_000_000, 32)
    ours, peer = _machine(solver, kernel="linear"), LinearSVC(loss="squared_hinge", dual=False)
    result = race(partial(ours.fit, X, y), {"LinearSVC": partial(peer.fit, X, y)})
    score, theirs = ours.score(X, y), peer.score(X, y)
    ok = bool(ours.converged_ and score >= theirs - 0.01)
    check = f"accuracy {score:.4f} against {theirs:.4f}"
    yield Row(check, ok, shape(X), result.seconds, {"peak GB": result.peak_gb})


def _textbook_plane(own: Array, other: Array, ridge: float) -> Array:
    """M⁻¹Gᵀα, where α solves the dense dual at C = 1."""
    import clarabel

    n = len(other)
    spread = scipy.linalg.solve(own.T @ own + ridge * np.eye(own.shape[1]), other.T, assume_a="pos")
    box = scipy.sparse.vstack([scipy.sparse.eye(n), -scipy.sparse.eye(n)], format="csc")
    settings = clarabel.DefaultSettings()
    settings.verbose = False
    settings.direct_solve_method = "faer"  # its fastest on dense matrices
    objective = scipy.sparse.csc_matrix(np.triu(other @ spread)), -np.ones(n)
    limits = box, np.repeat([1.0, 0.0], n), [clarabel.NonnegativeConeT(2 * n)]
    return spread @ clarabel.DefaultSolver(*objective, *limits, settings).solve().x


def _textbook(X: Array, y: Array, model: Any) -> Array:
    """Decision values on the training rows."""
    rows = np.column_stack([rbf_kernel(X, gamma=model.gamma), np.ones(len(X))])
    first = _textbook_plane(rows[y == 1], rows[y == 0], model.ridge)
    second = _textbook_plane(rows[y == 0], rows[y == 1], model.ridge)
    return np.abs(rows @ second) - np.abs(rows @ first)


def _against_qp(name: str) -> Iterator[Row]:
    X, y = scaled(name, 2000)
    model = _machine("twsvm", C=1, gamma=1 / X.shape[1])
    result = race(partial(model.fit, X, y), {"QP solver": partial(_textbook, X, y, model)})
    gap = np.abs(model.decision_function(X) - result.answers["QP solver"]).max()
    yield Row(f"decision values within {gap:.1e}", bool(gap <= 0.01), shape(X), result.seconds)


def _tuned_fit(solver: str, train: Pair, test: Pair) -> tuple[Any, float, float]:
    """The model tuned on a subsample and fitted on all rows, its seconds and its accuracy."""
    X, y = train
    few = slice(TUNING_ROWS)  # the rows are already shuffled
    search = svmlab.GridSearch(_machine(solver), default_grid(solver, X), cv=3).fit(X[few], y[few])
    seconds, model = timed(partial(_machine(solver, **search.best_params_).fit, X, y))
    return model, seconds, model.score(*test)


def _large(name: str, test_share: float) -> Iterator[Row]:
    X, X_test, y, y_test = train_test_split(*scaled(name), test_size=test_share, random_state=0)
    parts = (X, y), (X_test, y_test)
    _, _, baseline = _tuned_fit("smo", *parts)
    for solver in MACHINES:
        model, seconds, score = _tuned_fit(solver, *parts)
        figures = {"points gained": 100 * (score - baseline), "peak GB": peak_gb()}
        check = f"accuracy {score:.4f} against {baseline:.4f}; C {model.C:g}, γ {model.gamma:.3g}"
        converged = bool(getattr(model, "converged_", True))
        yield Row(check, converged, shape(X), {OURS: seconds}, figures, solver)


def _smoothing(name: str) -> Iterator[Row]:
    X, y = scaled("phoneme", 2000)
    model, exact = (svmlab.SmoothTwinSVC(smoothing=each) for each in (name, "exact"))
    seconds = race(partial(model.fit, X, y)).seconds
    score, reference = model.score(X, y), exact.fit(X, y).score(X, y)
    ok = bool(model.converged_ and abs(score - reference) <= 0.02)
    yield Row(f"accuracy {score:.4f} against {reference:.4f}", ok, shape(X), seconds)


def _grid(solver: str, wide: bool) -> Iterator[Row]:
    X, y = scaled("phoneme", 1000)
    grid = default_grid(solver, X)
    if wide:
        grid["C"] = list(np.geomspace(grid["C"][0], grid["C"][-1], 11))
    yield race_grids(_machine(solver), _machine(solver), grid, (X, y))


SUITES = {
    "twin-linear": Suite(
        "Linear twin machines",
        "Overlapping Gaussians, C = 1. `LinearSVC` solves the primal with the squared hinge.",
        [
            Case(solver, partial(_linear, solver), "twin-linear", fresh=True)
            for solver in ("twsvm", "stwsvm-chebyshev")
        ],
    ),
    "twin-qp": Suite(
        "RBF `twsvm` against the textbook route",
        "The peer forms both dense duals and hands them to Clarabel. C = 1, γ = 1/columns.",
        [
            Case(name, partial(_against_qp, name), "twin-qp")
            for name in ("banana", "phoneme", "magic")
        ],
    ),
    "twin-rbf": Suite(
        "RBF twin machines on large sets",
        f"Each machine is tuned on {TUNING_ROWS:,} rows over its default grid, then fitted on all "
        "training rows, which is the time shown. Points are test accuracy less that of `smo`, "
        "tuned alike. A set's machines share a process, so the peak is the highest so far.",
        [
            Case(name, partial(_large, name, 0.2), f"twin-rbf {tag}", fresh=True)
            for tag, names in [("twin-near", "shuttle adult magic"), ("", "letter phoneme")]
            for name in names.split()
        ],
    ),
    "twin-smooth": Suite(
        "Every smoothing",
        "RBF on phoneme, default settings. No library has a peer; accuracy is against `exact`'s.",
        [Case(f"stwsvm-{name}", partial(_smoothing, name)) for name in SMOOTHINGS],
    ),
    "twin-grid": Suite(
        "Grid search for twin machines",
        "Phoneme, 5 folds, over the default ranges: with their own five or six values of C, and "
        "with 11. The peer is svmlab's estimator in `GridSearchCV`.",
        [
            *(Case(name, partial(_grid, name, False), "twin-grid") for name in MACHINES),
            *(Case(f"{name}, 11 C", partial(_grid, name, True), "twin-11") for name in MACHINES),
        ],
    ),
}

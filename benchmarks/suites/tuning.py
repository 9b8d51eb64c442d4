"""Grid search, leave-one-out and simplex search."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from sklearn.model_selection import (
    GridSearchCV,
    LeaveOneOut,
    StratifiedKFold,
    cross_val_predict,
    cross_val_score,
    train_test_split,
)
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import svmlab
from benchmarks.checks import kkt_violation
from benchmarks.harness import CORES, OURS, Case, Row, Suite, race, shape, size, timed
from benchmarks.sets import Pair, scaled
from svmlab.arrays import Array
from svmlab.data.bundled import CATALOGUE

SMALL_SETS = ("banana", "breast", "thyroid", "heart", "titanic", "diabetis")
GRID = {
    "C": [2.0**power for power in range(-5, 16, 2)],
    "gamma": [2.0**power for power in range(-15, 4, 2)],
}
FOLDS = StratifiedKFold(5, shuffle=True, random_state=0)
ROWS_APART = 2


def _split(name: str, seed: int) -> tuple[Pair, Pair]:
    """A bundled set's training and test parts, at its standard size, scaled by the first."""
    X, y = svmlab.load_dataset(name)
    X, X_test, y, y_test = train_test_split(
        X, y, train_size=size(CATALOGUE[name].train_size, 60), stratify=y, random_state=seed
    )
    scaler = StandardScaler().fit(X)
    return (scaler.transform(X), y), (scaler.transform(X_test), y_test)


def _start_workers(model: Any, X: Array, y: Array) -> None:
    """Start joblib's workers and load the model's code in them, so that no peer pays for that."""
    cross_val_score(model, X, y, cv=10, n_jobs=CORES)


def race_grids(ours: Any, theirs: Any, grid: dict, data: Pair) -> Row:
    """`GridSearch` against `GridSearchCV`, whose scores must agree cell by cell."""
    X, y = data
    _start_workers(theirs, X, y)
    search = svmlab.GridSearch(ours, grid, cv=FOLDS)
    peer = GridSearchCV(theirs, grid, cv=FOLDS, n_jobs=CORES)
    result = race(partial(search.fit, X, y), {"GridSearchCV": partial(peer.fit, X, y)})
    assert search.cv_results_["params"] == peer.cv_results_["params"]
    gaps = search.cv_results_["mean_test_score"] - peer.cv_results_["mean_test_score"]
    rows = np.rint(np.abs(gaps) * len(y))
    check = f"{np.sum(rows == 0)} of {len(rows)} cells equal; widest gap {rows.max():.0f} rows"
    disputed = np.flatnonzero(rows > ROWS_APART)
    if len(disputed) and isinstance(theirs, SVC):
        exact = [_exact_score(search.cv_results_["params"][cell], X, y) for cell in disputed]
        gaps = search.cv_results_["mean_test_score"][disputed] - exact
        rows[disputed] = np.rint(np.abs(gaps) * len(y))
        check += f", where svmlab is {rows[disputed].max():.0f} from the optimum's score"
    return Row(check, bool(rows.max() <= ROWS_APART), shape(X), result.seconds)


def _exact_score(setting: dict, X: Array, y: Array) -> float:
    """A cell's score from fits that NumPy finds optimal to 1e-6; else NaN.

    scikit-learn keeps its kernel in float32, so at large C and small γ it can be the one astray.
    """
    scores = []
    for train, test in FOLDS.split(X, y):
        model = svmlab.SVC(**setting, tol=1e-7).fit(X[train], y[train])
        optimal = kkt_violation(model, X[train], y[train]) <= 1e-6
        scores.append(model.score(X[test], y[test]) if optimal else np.nan)
    return float(np.mean(scores))


def _grid(data: Callable[[], Pair]) -> Iterator[Row]:
    yield race_grids(svmlab.SVC(), SVC(cache_size=2000), GRID, data())


def _leave_one_out(name: str, rows: int) -> Iterator[Row]:
    X, y = scaled(name, rows)
    settings = {"C": 10, "gamma": 1 / X.shape[1]}
    theirs = SVC(**settings, cache_size=2000)
    _start_workers(theirs, X, y)
    peer = partial(cross_val_predict, theirs, X, y, cv=LeaveOneOut(), n_jobs=CORES)
    ours = partial(svmlab.leave_one_out, svmlab.SVC(**settings), X, y)
    result = race(ours, {"cross_val_predict": peer})
    differing = int(np.sum(result.answers[OURS] != result.answers["cross_val_predict"]))
    yield Row(f"{differing} predictions differ", differing <= ROWS_APART, shape(X), result.seconds)


def _search(kind: str, name: str, seed: int) -> tuple[float, int, float]:
    """One search on one split: its test accuracy, evaluations and seconds."""
    train, test = _split(name, seed)
    search = getattr(svmlab, kind)(svmlab.SVC(), GRID, cv=FOLDS, n_jobs=1)
    seconds, _ = timed(partial(search.fit, *train))
    return search.score(*test), len(search.cv_results_["params"]), seconds


def _simplex(name: str) -> Iterator[Row]:
    splits, kinds = range(size(50, 2)), ("SimplexSearch", "GridSearch")
    outcomes = Parallel(CORES)(delayed(_search)(kind, name, s) for s in splits for kind in kinds)
    scores, evaluations, times = np.reshape(outcomes, (len(splits), 2, 3)).T
    simplex, grid = scores.mean(axis=1)
    figures = {"points gained": 100 * (simplex - grid), "evaluations": evaluations[0].max()}
    seconds = dict(zip((OURS, "`GridSearch`"), np.median(times, axis=1), strict=True))
    check = f"accuracy {simplex:.4f} against {grid:.4f}"
    yield Row(check, bool(np.isfinite(simplex - grid)), f"{len(splits)} splits", seconds, figures)


SUITES = {
    "grid": Suite(
        "Grid search",
        "C = 2⁻⁵, 2⁻³ … 2¹⁵ by γ = 2⁻¹⁵, 2⁻¹³ … 2³, on the same 5 folds, with the final refit.",
        [
            *(
                Case(name, partial(_grid, lambda name=name: _split(name, 0)[0]), "grid grid-six")
                for name in SMALL_SETS
            ),
            Case("spambase", partial(_grid, partial(scaled, "spambase", 3000)), "grid"),
        ],
    ),
    "loo": Suite(
        "Leave-one-out",
        "RBF, C = 10, γ = 1/columns.",
        [
            Case(name, partial(_leave_one_out, name, rows), "loo")
            for name, rows in [("spambase", 500), ("phoneme", 1000), ("banana", 2000)]
        ],
    ),
    "simplex": Suite(
        "Simplex search",
        "Mean test accuracy against that of svmlab's own 110-cell grid search, with the same "
        "ranges and folds. Times are for one search on one core.",
        [Case(name, partial(_simplex, name), "simplex") for name in SMALL_SETS],
    ),
}

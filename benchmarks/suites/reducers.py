"""Reducers, against imbalanced-learn and against each other."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from sklearn.neighbors import NearestNeighbors

import svmlab
from benchmarks.harness import CORES, OURS, Case, Row, Suite, race, shape
from benchmarks.sets import overlapping
from svmlab.arrays import Array


def _kept(reducer: Any, X: Array, y: Array) -> Array:
    reducer.fit_resample(X, y)
    return reducer.sample_indices_


def _editing(k: int, columns: int) -> Iterator[Row]:
    from imblearn.under_sampling import EditedNearestNeighbours

    X, y = overlapping(100_000, columns)
    ours = svmlab.NNReducer() if k == 1 else svmlab.KNNReducer(k=k)
    peer = EditedNearestNeighbours(
        sampling_strategy="all", n_neighbors=k, kind_sel="mode", n_jobs=CORES
    )
    peers = {"imbalanced-learn": partial(_kept, peer, X, y)}
    _kept(ours, X[:20_000], y[:20_000])
    result = race(partial(_kept, ours, X, y), peers, warm=True)
    differing = len(np.setxor1d(*result.answers.values()))
    yield Row(f"{differing} kept rows differ", differing == 0, shape(X), result.seconds)


def _boundary_by_scikit_learn(X: Array, y: Array, bp: Any) -> Array:
    """The rows that `bp` should keep, for two classes and no ties."""
    search = NearestNeighbors(n_neighbors=bp.k, n_jobs=CORES)
    voters = search.fit(X).kneighbors(return_distance=False)
    survives = (y[voters] == y[:, None]).mean(axis=1) >= bp.threshold
    kept = []
    for label in (0, 1):
        own = np.flatnonzero(survives & (y == label))
        a = search.fit(X[own]).kneighbors()[0].mean(axis=1)
        b = search.fit(X[survives & (y != label)]).kneighbors(X[own])[0].mean(axis=1)
        quantile = partial(np.quantile, method="inverted_cdf")
        near = a <= quantile(a, bp.own_quantile) * (1 + 1e-9)
        kept.append(own[near & (b <= quantile(b, bp.other_quantile) * (1 + 1e-9))])
    return np.concatenate(kept)


def _boundary() -> Iterator[Row]:
    X, y = overlapping(1_000_000, 2)
    bp = svmlab.BoundaryReducer()
    result = race(partial(_kept, bp, X, y), {"nn": partial(_kept, svmlab.NNReducer(), X, y)})
    differing = len(np.setxor1d(result.answers[OURS], _boundary_by_scikit_learn(X, y, bp)))
    figures = {"times `nn`": result.seconds[OURS] / result.seconds.pop("nn")}
    yield Row(f"{differing} kept rows differ", differing == 0, shape(X), result.seconds, figures)


def _by_share(name: str) -> Iterator[Row]:
    X, y = overlapping(100_000, 2)
    reducer = getattr(svmlab, name)(share=0.25, random_state=0)
    result = race(partial(_kept, reducer, X, y))
    share = len(result.answers[OURS]) / len(y)
    yield Row(f"keeps {share:.1%} of 25% asked", abs(share - 0.25) < 0.01, shape(X), result.seconds)


SUITES = {
    "reducers": Suite(
        "Reducers",
        "Overlapping Gaussians. The peer is `EditedNearestNeighbours` with a majority vote, which "
        "is the same rule. `bp` is checked against scikit-learn's neighbour search.",
        [
            *(
                Case(f"{name}, {columns} columns", partial(_editing, k, columns), "editing")
                for columns in (2, 50)
                for name, k in [("nn", 1), ("knn", 5)]
            ),
            Case("bp", _boundary, "bp"),
            Case("random", partial(_by_share, "RandomReducer")),
            Case("margin", partial(_by_share, "MarginReducer")),
        ],
    )
}

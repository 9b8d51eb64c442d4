"""Whether new rows resemble the training rows: a machine's word on others is worth little."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from svmlab import threads
from svmlab.arrays import Array, Bools, Features, Floats, Shifted
from svmlab.data.dataset import Raw, as_numbers, is_sparse, listing
from svmlab.data.preprocess import Preprocessor
from svmlab.kernels.distinct import ranks
from svmlab.reducers.finders import euclidean_finder

REFERENCE_ROWS = 2000
COVERAGE = 0.99
FAR = 1e100  # beyond any training row, and still safe to square


@dataclass(frozen=True)
class Domain:
    """The points within `radius` of a reference row. Sparse rows leave out their shared offset."""

    reference: Any  # distinct scaled training rows, dense or CSR
    radius: float

    @classmethod
    def fit(cls, X: Features, seed: int) -> Domain:
        """The radius within which `COVERAGE` of the reference rows have another."""
        matrix = _matrix(X)
        rows = np.unique(ranks(matrix), return_index=True)[1]
        reference = matrix[np.random.default_rng(seed).permutation(rows)[:REFERENCE_ROWS]]
        if len(rows) == 1:
            return cls(reference, 0.0)
        gaps = _distances(reference, reference, rank=2)
        return cls(reference, float(np.quantile(gaps, COVERAGE, method="higher")))

    def holds(self, X: Features) -> Bools:
        return _distances(_matrix(X), self.reference, rank=1) <= self.radius * (1 + 1e-9)

    def to_arrays(self) -> dict[str, Array]:
        names = ("data", "indices", "indptr", "shape") if is_sparse(self.reference) else ()
        rows = {name: np.asarray(getattr(self.reference, name)) for name in names}
        return {"radius": np.array(self.radius), **(rows or {"reference": self.reference})}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> Domain:
        if "reference" in arrays:
            return cls(arrays["reference"].astype(float), float(arrays["radius"]))
        parts = arrays["data"].astype(float), arrays["indices"], arrays["indptr"]
        reference = sparse.csr_array(parts, shape=tuple(arrays["shape"]))
        reference.check_format()
        return cls(reference, float(arrays["radius"]))


def _matrix(X: Features) -> Any:
    return X.matrix if isinstance(X, Shifted) else X


def _distances(rows: Any, reference: Any, rank: int) -> Floats:
    """From each row to its nearest (rank 1) or second nearest reference row."""
    count = reference.shape[0]
    if is_sparse(rows):
        points = sparse.vstack([reference, rows], format="csr")
        values = points.data
    else:
        points = values = np.vstack([reference, rows])
    values /= abs(reference).max() or 1.0
    np.clip(values, -FAR, FAR, out=values)
    finder = euclidean_finder(points, np.arange(count))
    size = min(rank + finder.spare, count)

    def block(start: int) -> Floats:
        queries = np.arange(start, min(start + finder.block, points.shape[0]))
        return finder(queries, size, careful=True).distances[:, rank - 1]

    found = threads.pmap(block, range(count, points.shape[0], finder.block))
    return np.concatenate(found) * (abs(reference).max() or 1.0)


def strays(preprocessor: Preprocessor, raw: Raw, names: list[str], first_index: int) -> list[str]:
    """Notes on the columns in which rows go beyond the training range or have new levels."""
    numbers, known = as_numbers(raw)
    low, high = preprocessor.low, preprocessor.high
    numeric = np.delete(np.arange(numbers.shape[1]), list(known))
    if is_sparse(raw):
        beyond = (raw.data < low[raw.indices]) | (raw.data > high[raw.indices])
        omitted = raw.shape[0] - np.bincount(raw.indices, minlength=len(low))
        counts = np.bincount(raw.indices[beyond], minlength=len(low))
        counts += omitted * ((low > 0) | (high < 0))
    else:
        counts = np.sum((numbers[:, numeric] < low) | (numbers[:, numeric] > high), axis=0)
    ranges = [
        f"{names[numeric[at]] if names else f'index {at + first_index}'} "
        f"({counts[at]:,} row{'s' * int(counts[at] > 1)}; trained on {low[at]:g} to {high[at]:g})"
        for at in sorted(np.flatnonzero(counts), key=lambda at: -counts[at])
    ]
    notes = [f"outside the training range: {listing(ranges, 20)}"] if ranges else []
    for place, levels in known.items():
        if new := sorted(set(levels) - set(preprocessor.levels[place])):
            notes.append(f"not seen in training: {names[place]} = {listing([*map(repr, new)])}")
    if not is_sparse(raw) and len(gaps := np.flatnonzero(np.isnan(numbers).any(axis=0))):
        notes.append(f"missing values were imputed in: {listing([names[at] for at in gaps])}")
    return notes

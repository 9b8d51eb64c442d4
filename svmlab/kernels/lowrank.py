"""K ≈ LLᵀ for a positive semi-definite kernel, by blocked, randomly pivoted Cholesky."""

from dataclasses import dataclass

import numpy as np

from svmlab.arrays import Floats, Ints
from svmlab.kernels.gram import Gram
from svmlab.kernels.lapack import pivoted_cholesky, whiten
from svmlab.threads import checkpoint, pmap

_WHOLE = 800  # up to this many rows, one LAPACK call on the whole matrix is quickest
_BLOCK = 160  # pivots proposed in a round
_TILE = 2048


@dataclass(frozen=True)
class Factor:
    """`lower[pivots]` is lower triangular, and K(x, pivots) = lower[x] @ lower[pivots].T."""

    lower: Floats
    pivots: Ints
    exact: bool  # no diagonal entry of K − LLᵀ exceeds the tolerance


def _pivot(matrix: Floats, floor: float) -> tuple[Ints, Floats]:
    """The rows in pivoting order, and the factor's rows in that order. Overwrites `matrix`."""
    size = len(matrix)
    order = np.empty(size, np.int32)
    rank = pivoted_cholesky(matrix, order, np.full(2 * size + 1, floor))
    return order - 1, np.tril(matrix[:, :rank])


def _floor(diagonal: Floats, tol: float) -> float:
    """The tolerance, kept above rounding noise and below the kernel's own scale."""
    largest = float(diagonal.max())
    return max(tol * min(largest, 1.0), 1e-14 * largest)


def has_low_rank(gram: Gram, tol: float) -> bool:
    """Whether a third of the rows is already dependent. If not, a factor saves no time."""
    probe = gram.take(slice(None, None, 3))
    matrix = np.array(probe.matrix(), order="C")
    _, lower = _pivot(matrix, _floor(matrix.diagonal(), tol))
    return lower.shape[1] < 0.9 * len(probe)


def factorise(gram: Gram, tol: float, max_rank: int) -> Factor:
    """A factor that leaves at most tol on the diagonal, or else has max_rank columns."""
    diagonal = gram.diagonal()
    floor = _floor(diagonal, tol)
    if len(gram) > min(_WHOLE, max_rank):
        return _in_blocks(gram, np.array(diagonal, dtype=float), floor, min(max_rank, len(gram)))
    order, ordered = _pivot(np.array(gram.matrix(), order="C"), floor)
    lower = np.empty_like(ordered)
    lower[order] = ordered
    return Factor(lower, order[: lower.shape[1]], exact=True)


def _in_blocks(gram: Gram, residual: Floats, floor: float, max_rank: int) -> Factor:
    """Each round draws rows in proportion to what is left of them, and keeps the independent."""
    random = np.random.default_rng(0)
    columns = np.empty((max_rank, len(gram)))  # Lᵀ: columns never filled take no memory
    pivots = np.empty(0, np.intp)
    while len(pivots) < max_rank and len(unexplained := np.flatnonzero(residual > floor)):
        checkpoint(f"factoring the kernel: rank {len(pivots)}")
        rank, left = len(pivots), residual[unexplained]
        count = min(_BLOCK, len(unexplained), max_rank - rank)
        drawn = random.choice(unexplained, count, replace=False, p=left / left.sum())
        known = columns[:rank, drawn]
        block = gram.take(drawn).matrix() - known.T @ known
        # A pivot far below what is left of other rows would magnify their rounding errors.
        smallest = max(floor, 1e-3 * block.diagonal().max())
        order, lower = _pivot(np.ascontiguousarray(block), smallest)
        new = drawn[order[: lower.shape[1]]]
        if len(new):
            _extend(gram, columns[: rank + len(new)], new, lower[: len(new)], residual)
        residual[new if len(new) else drawn] = 0
        pivots = np.concatenate([pivots, new])
    return Factor(columns[: len(pivots)].T, pivots, exact=bool(residual.max() <= floor))


def _extend(gram: Gram, columns: Floats, new: Ints, corner: Floats, residual: Floats) -> None:
    """Fill the last len(new) columns, and take them off the residual diagonal."""
    known, pivots = columns[: -len(new)], gram.take(new)
    at_pivots = known[:, new]

    def fill(start: int) -> None:
        tile = slice(start, start + _TILE)
        block = gram.take(tile).block(pivots)
        block = np.ascontiguousarray(block - known[:, tile].T @ at_pivots)
        whiten(corner, block)
        columns[-len(new) :, tile] = block.T
        residual[tile] -= np.einsum("ij,ij->i", block, block)

    pmap(fill, range(0, len(gram), _TILE))

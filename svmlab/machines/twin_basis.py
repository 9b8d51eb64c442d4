"""The features Φ that a twin machine's planes are linear in, in their cheapest form.

Φ is [X 1] or [K√W 1], where W holds the weights, so that a weight of k equals k copies of the row
as a column too. The planes depend on Φ only through ΦΦᵀ: any matrix with that product will do.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from svmlab.arrays import Floats
from svmlab.kernels.functions import NAMES
from svmlab.kernels.gram import Gram, require_memory
from svmlab.kernels.lapack import back_solve
from svmlab.kernels.lowrank import Factor, factorise, has_low_rank
from svmlab.threads import pmap

EXACT_ROWS = 8000  # the most rows whose kernel is ever used whole
_FACTOR_CELLS = 80_000_000  # rows × rank under `rank="auto"`
_AUTO_RANKS = (256, 2048)
_RESIDUAL = 1e-6  # left on the kernel's diagonal, in units of √ridge
_WELL_SCALED = 1e9  # ΦΦᵀ/ridge beyond this has lost the digits that the ridge lives in
_TILE_CELLS = 1 << 20


@dataclass(frozen=True)
class Basis:
    """`matrix` is Φ, whose last column is 1, or ΦΦᵀ if `square`.

    `expand` takes planes as rows, z, or β with z = Φᵀβ if `square`. It gives their weights on the
    features (linear kernel) or their coefficients on the rows' kernel values (any other).
    """

    matrix: Floats
    expand: Callable[[Floats], Floats]
    name: str
    square: bool = False
    notes: list[str] = field(default_factory=list)

    def intercepts(self, planes: Floats) -> Floats:
        return planes.sum(axis=1) if self.square else planes[:, -1]


def tiles(rows: int, width: int) -> list[slice]:
    """Runs of rows that are quick to work on, and the same for any number of threads."""
    step = max(1, _TILE_CELLS // max(width, 1))
    return [slice(start, start + step) for start in range(0, rows, step)]


def _with_ones(rows: int, width: int, part: Callable[[slice], Floats]) -> Floats:
    require_memory(8 * (rows + 3 * width) * width, f"a twin machine on {rows:,} × {width:,} values")
    matrix = np.empty((rows, width + 1))

    def fill(tile: slice) -> None:
        matrix[tile, :-1], matrix[tile, -1] = part(tile), 1.0

    pmap(fill, tiles(rows, width))
    return matrix


def linear_basis(gram: Gram, weights: Floats, ridge: float) -> Basis:
    """[X 1] or, with more columns than rows, something only as wide as the rows are many."""
    rows = gram.rows
    size, width = len(rows), rows.width
    if width <= size:
        matrix = _with_ones(size, width, lambda tile: rows.take(tile).dense())
        return Basis(matrix, lambda z: z[:, :-1], "features")
    require_memory(24 * size**2, f"a linear twin machine on {size:,} rows of {width:,} columns")
    products = gram.matrix() + 1.0
    if _well_scaled(products, weights, ridge):
        return Basis(products, lambda b: rows.transposed_times(b.T).T, "row space", square=True)
    require_memory(32 * size * width, f"a linear twin machine on {width:,} unscaled columns")
    directions, upper = np.linalg.qr(rows.dense().T)
    matrix = _with_ones(size, size, lambda tile: upper.T[tile])
    return Basis(matrix, lambda z: z[:, :-1] @ directions.T, "row space")


def _well_scaled(products: Floats, weights: Floats, ridge: float) -> bool:
    return bool((products.diagonal() * weights).max() <= _WELL_SCALED * ridge)


def kernel_basis(gram: Gram, weights: Floats, ridge: float, rank: int | None) -> Basis:
    """A low-rank factor where one exists or the rank is capped, else the whole kernel."""
    size, kernel = len(gram), gram.kernel
    if rank is None:
        rank = size if size <= EXACT_ROWS else int(np.clip(_FACTOR_CELLS // size, *_AUTO_RANKS))
    rank = min(rank, size)
    require_memory(24 * size * rank, f"a twin machine of rank {rank:,} on {size:,} rows")
    definite = kernel.name in NAMES and not kernel.indefinite
    tol = _RESIDUAL * ridge**0.5 / max(1.0, weights.max())
    if definite and (rank < size or has_low_rank(gram, tol)):
        return _from_factor(factorise(gram, tol, rank), weights)
    return _from_columns(gram, weights, rank) if rank < size else _whole(gram, weights, ridge)


def _capped(rank: int) -> list[str]:
    return [f"the kernel's rank was capped at {rank}, so the planes are approximate"]


def _from_factor(factor: Factor, weights: Floats) -> Basis:
    """With K = LLᵀ and LᵀWL = RRᵀ, the narrow LR has the same products as K√W."""
    lower, pivots = factor.lower, factor.pivots
    size, rank = lower.shape
    roots = np.sqrt(weights)[:, None]

    def moments(tile: slice) -> Floats:
        scaled = lower[tile] * roots[tile]
        return scaled.T @ scaled

    step = max(size // 4 + 1, 1024)
    parts = [slice(start, start + step) for start in range(0, size, step)]
    mixer = np.linalg.cholesky(sum(pmap(moments, parts), np.zeros((rank, rank))))
    corner = lower[pivots]

    def expand(planes: Floats) -> Floats:
        coef = np.zeros((len(planes), size))
        coef[:, pivots] = back_solve(corner, planes[:, :-1] @ mixer.T)
        return coef

    matrix = _with_ones(size, rank, lambda tile: lower[tile] @ mixer)
    return Basis(matrix, expand, "low rank", notes=[] if factor.exact else _capped(rank))


def _from_columns(gram: Gram, weights: Floats, count: int) -> Basis:
    """Some columns of a kernel that may have no Cholesky factor, scaled to stand for all."""
    size = len(gram)
    chosen = np.sort(np.random.default_rng(0).choice(size, count, replace=False))
    columns, scale = gram.take(chosen), np.sqrt(weights[chosen] * size / count)

    def expand(planes: Floats) -> Floats:
        coef = np.zeros((len(planes), size))
        coef[:, chosen] = planes[:, :-1] * scale
        return coef

    def part(tile: slice) -> Floats:
        return gram.take(tile).block(columns) * scale

    notes = _capped(count) if count < size else []
    return Basis(_with_ones(size, count, part), expand, "kernel columns", notes=notes)


def _whole(gram: Gram, weights: Floats, ridge: float) -> Basis:
    roots = np.sqrt(weights)
    scaled = gram.matrix() * roots
    products = scaled @ scaled.T
    products += 1.0
    if not _well_scaled(products, weights, ridge):
        return _from_columns(gram, weights, len(gram))
    return Basis(products, lambda b: b @ scaled * roots, "whole kernel", square=True)

"""SciPy's BLAS and LAPACK, in place and without the GIL, for Python and for cached Numba code.

Arrays are C-ordered float64, and a symmetric or triangular matrix lives in its lower triangle,
which Fortran sees as the upper one. Fortran takes every argument by address: `_pack` lays out
the letters and sizes four bytes apart.
"""

import math
from typing import Any

import numpy as np
from llvmlite.binding import add_symbol
from numba import types
from numba.extending import get_cython_function_address
from scipy.linalg import solve_triangular

from svmlab.arrays import Floats, Ints
from svmlab.kernels.compiling import compiled

_U, _L, _N, _T = b"ULNT"


def _bind(library: str, name: str, arguments: int) -> Any:
    """Link by name: code that held the address itself could not be cached."""
    add_symbol(f"svmlab_{name}", get_cython_function_address(f"scipy.linalg.{library}", name))
    return types.ExternalFunction(f"svmlab_{name}", types.void(*[types.intp] * arguments))


_potrf = _bind("cython_lapack", "dpotrf", 5)
_pstrf = _bind("cython_lapack", "dpstrf", 9)
_syrk = _bind("cython_blas", "dsyrk", 10)
_trsm = _bind("cython_blas", "dtrsm", 11)
_trsv = _bind("cython_blas", "dtrsv", 8)
_ONE = np.ones(1)
_TILE = 256


@compiled
def _pack(first: int, second: int) -> Ints:
    """U, L, N, T at bytes 0, 4, 8, 12; the sizes at 16 and 20; a 1 at 24; room for a result."""
    packed = np.empty(8, np.int32)
    packed[0], packed[1], packed[2], packed[3] = _U, _L, _N, _T
    packed[4], packed[5], packed[6], packed[7] = first, second, 1, 0
    return packed


@compiled
def cholesky(a: Floats) -> bool:
    """Overwrite a's lower triangle with its factor L. False if a is not positive definite."""
    packed = _pack(len(a), max(1, len(a)))
    at = packed.ctypes.data
    _potrf(at, at + 16, a.ctypes.data, at + 20, at + 28)
    return packed[7] == 0


@compiled
def pivoted_cholesky(a: Floats, order: Ints, work: Floats) -> int:
    """Factor a, largest pivot first, until no pivot exceeds work[-1]; return the rank.

    `order` (int32) receives the rows' order, counted from 1. `work` has 2·len(a) + 1 entries.
    """
    packed = _pack(len(a), len(a))
    at, room = packed.ctypes.data, work.ctypes.data
    floor = room + 16 * len(a)
    _pstrf(at, at + 16, a.ctypes.data, at + 16, order.ctypes.data, at + 20, floor, room, at + 28)
    return packed[5]


@compiled
def cholesky_solve(factor: Floats, b: Floats) -> int:
    """b ← (L Lᵀ)⁻¹ b for one vector."""
    packed = _pack(len(factor), max(1, len(factor)))
    at = packed.ctypes.data
    _trsv(at, at + 12, at + 8, at + 16, factor.ctypes.data, at + 20, b.ctypes.data, at + 24)
    _trsv(at, at + 8, at + 8, at + 16, factor.ctypes.data, at + 20, b.ctypes.data, at + 24)
    return packed[7]  # the last use of an array frees it, so each routine ends by reading this


@compiled
def whiten(factor: Floats, rows: Floats) -> int:
    """Each row ← L⁻¹ row."""
    packed = _pack(len(factor), len(rows))
    at, one, a, b = packed.ctypes.data, _ONE.ctypes.data, factor.ctypes.data, rows.ctypes.data
    _trsm(at + 4, at, at + 12, at + 8, at + 16, at + 20, one, a, at + 16, b, at + 16)
    return packed[7]


def back_solve(factor: Floats, rows: Floats) -> Floats:
    """L⁻ᵀ row for each of a few rows, as a new array. For Python only."""
    return solve_triangular(factor, rows.T, trans=1, lower=True, check_finite=False).T


@compiled
def add_weighted(total: Floats, rows: Floats, weights: Floats) -> int:
    """total's lower triangle += Σ weight·row·rowᵀ, over the rows of positive weight."""
    packed, tile = _pack(len(total), len(total)), np.empty((min(_TILE, len(rows)), len(total)))
    packed[5] = 0  # counts the rows in the tile
    at, one, a, c = packed.ctypes.data, _ONE.ctypes.data, tile.ctypes.data, total.ctypes.data
    for j in range(len(rows)):
        if weights[j] > 0.0:
            place, root = packed[5], math.sqrt(weights[j])
            for k in range(len(total)):
                tile[place, k] = root * rows[j, k]
            packed[5] += 1
        if packed[5] == _TILE or j + 1 == len(rows):
            _syrk(at, at + 8, at + 16, at + 20, one, a, at + 16, one, c, at + 16)
            packed[5] = 0
    return packed[7]

"""Rows plus a kernel: blocks and products of the kernel matrix, in bounded memory."""

from __future__ import annotations

import os
from functools import cache, cached_property

import numpy as np
from scipy import sparse

from svmlab.arrays import Floats, Ints, Shifted
from svmlab.errors import InputError
from svmlab.kernels import tiles
from svmlab.kernels.functions import DISTANCE, LINEAR, Form, Kernel
from svmlab.kernels.rows import DenseRows, KernelRows, Rows
from svmlab.threads import pmap

TILE = 256, 1024  # rows of the other side × rows of this one; fixed, so that sums are too
SHARED_ROWS = 3840  # four fifths of this is the most that SMO holds whole; 113 MB
SHARED_WIDTH = 64  # below this many dense columns, computing a value is as quick as fetching it
LARGEST_VALUE = 1e100
NO_FORM: Form = (LINEAR, 0.0, 0.0, 0)


class Gram:
    """The kernel matrix of `rows`. `stored` holds its values, if they are kept.

    `fused` is `rows` again, if they can be multiplied by a vector with no matrix in between.
    """

    def __init__(self, rows: Rows, kernel: Kernel, stored: Rows | None = None) -> None:
        self.rows = rows
        self.kernel = kernel
        self.stored = rows if kernel.name == "precomputed" else stored
        formula = self.stored is None and kernel.name not in ("linear", "callable")
        self.fused = rows if formula and isinstance(rows, DenseRows) else None

    def __len__(self) -> int:
        return len(self.rows.index)

    def take(self, index: Ints | slice) -> Gram:
        stored = None if self.stored is None else self.stored.take(index)
        return Gram(self.rows.take(index), self.kernel, stored)

    def shared(self) -> Gram:
        """The same matrix, for many fits on its views: kept in memory where that is faster.

        Its distances or dot products are kept too, for other kernels on the same rows.
        """
        rows, kernel = self.rows, self.kernel
        cheap = self.fused is not None and rows.width < SHARED_WIDTH
        large = rows.data.shape[0] > SHARED_ROWS
        if cheap or large or self.stored is not None or kernel.name == "linear":
            return self
        root = rows.root()
        if kernel.function:
            matrix = Gram(root, kernel).padded()
        else:
            base = DISTANCE if kernel.radial else LINEAR
            if base not in rows.facts:
                bases = tiles.blank(len(root), len(root))
                root.fill(root, (base, 0.0, 0.0, 0), bases)
                rows.facts[base] = bases
            matrix = rows.facts[base].copy()
            tiles.finish(matrix, kernel.form)
        return Gram(rows, kernel, KernelRows(matrix, rows.index))

    def diagonal(self) -> Floats:
        if self.kernel.radial:
            return np.ones(len(self))
        if self.stored is not None:
            return self.stored.norms()
        if self.kernel.function:
            pieces = (self.take(slice(start, start + 64)) for start in range(0, len(self), 64))
            return np.concatenate([piece.matrix().diagonal() for piece in pieces])
        values = tiles.blank(1, len(self))
        values[0] = np.resize(self.rows.norms(), values.shape[1])
        tiles.finish(values, self.kernel.form)
        return values[0, : len(self)]

    @cached_property
    def scale(self) -> float:
        """The size of the largest kernel value. One that float64 cannot work with is refused."""
        if self.kernel.radial or self.kernel.name == "sigmoid":
            return 1.0
        scale = float(np.abs(self.diagonal()).max())
        if not scale < LARGEST_VALUE:
            remedy = "lower degree or gamma" if self.kernel.name == "poly" else "check its values"
            raise InputError(
                f"overflow in the {self.kernel.name} kernel: it reaches {scale:.3g}; "
                f"scale the data, or {remedy}"
            )
        return max(scale, 1 / LARGEST_VALUE)

    def fill(self, other: Gram, out: Floats) -> Floats:
        """Write K(other, self) into a `blank` matrix."""
        if self.stored is not None and other.stored is not None:
            self.stored.fill(other.stored, NO_FORM, out)
        elif self.kernel.function is None:
            self.rows.fill(other.rows, self.kernel.form, out)
        else:
            values = self.kernel.function(_plain(self.rows), _plain(other.rows))
            values = values.toarray() if sparse.issparse(values) else np.asarray(values, float)
            if values.shape != (len(self), len(other)) or not np.isfinite(values).all():
                raise InputError("a kernel function must give a finite matrix of len(X) × len(Z)")
            out[:, : len(self)], out[:, len(self) :] = values.T, 0.0
        return out

    def _values(self, other: Gram) -> Floats:
        return self.fill(other, tiles.blank(len(other), len(self)))

    def block(self, other: Gram) -> Floats:
        """K(self, other)."""
        return self._values(other)[:, : len(self)].T

    def padded(self) -> Floats:
        """K(self, self) in a `blank` matrix."""
        return self._values(self)

    def matrix(self) -> Floats:
        """K(self, self)."""
        return self.padded()[:, : len(self)]

    @cached_property
    def _strips(self) -> list[Gram]:
        if len(self) <= TILE[1]:
            return [Gram(self.rows, self.kernel, self.stored)]
        count = 2 * -(-len(self) // (2 * TILE[1]))  # even, and of one size: threads end together
        return [self.take(strip) for strip in np.array_split(np.arange(len(self)), count)]

    def dot(self, other: Gram, coef: Floats) -> Floats:
        """K(self, other) @ coef."""
        if not (len(self) and coef.size):
            return np.zeros((len(self), *coef.shape[1:]))
        if self.stored is None and self.rows.width != other.rows.width:
            raise InputError(f"rows of {self.rows.width} columns met rows of {other.rows.width}")
        if self.kernel.name == "linear":
            return self.rows.times(other.rows.transposed_times(coef))
        if self.fused is not None and other.fused is not None:
            rows = np.ascontiguousarray(coef.T).reshape(-1, len(other))
            sums = self.fused.weighted_sums(other.fused, self.kernel.form, rows)
            return sums[0] if coef.ndim == 1 else sums.T
        pieces = [slice(start, start + TILE[0]) for start in range(0, len(other), TILE[0])]
        parts = [(other.take(piece), coef[piece].T) for piece in pieces]

        def multiply(strip: Gram) -> Floats:
            product = sum(weights @ strip._values(part)[:, : len(strip)] for part, weights in parts)
            return np.asarray(product)

        return np.concatenate(pmap(multiply, self._strips), axis=-1).T


def _plain(rows: Rows) -> object:
    """The rows as a user's kernel function expects them."""
    features = rows.features()
    if isinstance(features, Shifted):
        return features.toarray() if features.offset.any() else features.matrix
    return features


@cache
def memory_limit() -> int:
    """The most that one fit may ask for: half of the machine's memory."""
    if hasattr(os, "sysconf"):
        return os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") // 2
    return 8 << 30


def require_memory(n_bytes: float, what: str) -> None:
    if n_bytes > memory_limit():
        raise InputError(
            f"{what} would need {n_bytes / 2**30:,.1f} GB; the limit for one fit is "
            f"{memory_limit() / 2**30:.1f} GB, half of this machine's memory"
        )

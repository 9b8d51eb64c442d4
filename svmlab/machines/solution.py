"""Fitted machines as plain arrays, and the one way to predict with them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from svmlab.arrays import Array, Features, Floats, Ints, Shifted
from svmlab.errors import InputError
from svmlab.kernels.functions import NAMES, Kernel
from svmlab.kernels.gram import Gram
from svmlab.kernels.rows import DenseRows, KernelRows, Rows, SparseRows, as_rows
from svmlab.machines.multiclass import pairs_of, vote
from svmlab.threads import one_blas_thread, pmap

BATCH = 1024  # rows whose one-vs-one decisions are held at once


@dataclass
class Expansion:
    """Functions Σ coef·k(basis row, x) + intercept, or primal·x + intercept, for some settings.

    The leading axes of each array are settings, then functions: one, or a twin machine's two.
    One-vs-one coefficients are laid out as in LIBSVM: the basis is sorted by class, from
    `starts`, and a row has one coefficient for each other class.
    """

    scheme: str  # binary, ovo, ovr, regression or one-class
    classes: Array
    coef: Floats  # … × problems (or other classes) × basis rows
    starts: Ints
    intercept: Floats  # … × problems
    primal: Floats | None  # … × problems × columns

    def functions(self, other: Gram, basis: Gram) -> Floats:
        """Settings × functions × problems × rows of `other`."""
        shape = (*self.intercept.shape, len(other))

        def product(part: Gram, coef: Floats) -> Floats:
            flat = coef.reshape(coef.shape[0] * coef.shape[1] * coef.shape[2], len(part))
            return other.dot(part, flat.T).T.reshape(*coef.shape[:3], len(other))

        if self.primal is not None:
            values = other.rows.times(self.primal.reshape(-1, other.rows.width).T).T.reshape(shape)
        elif self.scheme == "ovo":
            values = np.empty(shape)
            for code, numbers in enumerate(pairs_of(len(self.classes))):
                own = slice(self.starts[code], self.starts[code + 1])
                part = product(basis.take(own), self.coef[..., own])
                values[:, :, numbers[:code]] += part[:, :, :code]
                values[:, :, numbers[code:]] = part[:, :, code:]  # the first of each of these pairs
        else:
            values = product(basis, self.coef)
        values += self.intercept[..., None]
        return values

    def margins(self, other: Gram, basis: Gram) -> Floats:
        """Settings × problems × rows: each two-class problem's decision value."""
        values = self.functions(other, basis)
        return values[:, 0] if values.shape[1] == 1 else np.abs(values[:, 1]) - np.abs(values[:, 0])

    def decide(self, other: Gram, basis: Gram) -> Floats:
        """Settings × rows, and × classes if there are more than two."""
        if self.scheme != "ovo":
            with one_blas_thread:
                margins = self.margins(other, basis)
            return margins.swapaxes(1, 2) if self.scheme == "ovr" else margins[:, 0]

        def batch(start: int) -> Floats:
            rows = other.take(slice(start, start + BATCH))
            return vote(self.margins(rows, basis), len(self.classes))

        return np.concatenate(pmap(batch, range(0, len(other) or 1, BATCH)), 2).swapaxes(1, 2)

    def labels(self, decisions: Floats) -> Array:
        if self.scheme == "regression":
            return decisions
        if self.scheme in ("ovo", "ovr"):
            return self.classes[decisions.argmax(axis=-1)]
        return self.classes[(decisions > 0).astype(np.intp)]


@dataclass
class Solution:
    """One fitted machine. `vectors` are its basis rows, and `support` their training numbers."""

    kernel: Kernel
    expansion: Expansion
    vectors: Features | None  # None for a precomputed kernel
    support: Ints
    converged: bool
    algorithm: str

    @property
    def classes(self) -> Array:
        return self.expansion.classes

    def _grams(self, X: Any) -> tuple[Gram, Gram]:
        basis: Rows
        if self.vectors is None:
            basis = KernelRows(None, self.support)
        else:
            basis = (SparseRows if isinstance(self.vectors, Shifted) else DenseRows)(self.vectors)
        return Gram(as_rows(X, self.vectors is None), self.kernel), Gram(basis, self.kernel)

    def planes(self, X: Any) -> Floats:
        """The functions' values, functions × rows; × problems in between if there are several."""
        values = self.expansion.functions(*self._grams(X))[0]
        return values[:, 0] if values.shape[1] == 1 else values

    def margins(self, X: Any) -> Floats:
        """Rows × two-class problems."""
        return self.expansion.margins(*self._grams(X))[0].T

    def decide(self, X: Any) -> Floats:
        decisions = self.expansion.decide(*self._grams(X))[0]
        if not np.isfinite(decisions).all():
            raise InputError(f"overflow in the {self.kernel.name} kernel: these rows are too large")
        return decisions

    def labels(self, decisions: Floats) -> Array:
        return self.expansion.labels(decisions)

    def predict(self, X: Any) -> Array:
        return self.labels(self.decide(X))

    def to_arrays(self) -> dict[str, Array]:
        """Numbers and text only, for a model file."""
        if self.kernel.name not in NAMES:
            raise InputError(f"a machine with a {self.kernel.name} kernel cannot be saved")
        kernel = self.kernel
        fields = vars(self.expansion) | {
            "kernel": kernel.name,
            "gamma": kernel.gamma,
            "degree": kernel.degree,
            "coef0": kernel.coef0,
            "support": self.support,
            "converged": self.converged,
            "algorithm": self.algorithm,
        }
        if isinstance(self.vectors, Shifted):
            matrix = self.vectors.matrix
            fields |= {"data": matrix.data, "indices": matrix.indices, "indptr": matrix.indptr}
            fields["offset"] = self.vectors.offset
        else:
            fields["vectors"] = self.vectors
        return {name: np.asarray(value) for name, value in fields.items() if value is not None}

    @classmethod
    def from_arrays(cls, arrays: Any) -> Solution:
        """The inverse of `to_arrays`. Compiled code trusts shapes, so they are checked here."""
        vectors: Features
        if "vectors" in arrays:
            vectors = np.array(arrays["vectors"], np.float64, order="C")
        else:
            parts = arrays["data"].astype(np.float64), arrays["indices"], arrays["indptr"]
            matrix = sparse.csr_array(parts, shape=(len(parts[2]) - 1, len(arrays["offset"])))
            matrix.check_format()
            vectors = Shifted(matrix, arrays["offset"])
        kernel = Kernel(
            str(arrays["kernel"]),
            float(arrays["gamma"]),
            int(arrays["degree"]),
            float(arrays["coef0"]),
        )
        expansion = Expansion(
            str(arrays["scheme"]),
            arrays["classes"],
            np.array(arrays["coef"], np.float64),
            arrays["starts"],
            arrays["intercept"],
            arrays.get("primal"),
        )
        rows, _ = vectors.shape
        if kernel.name not in NAMES or kernel.degree < 0 or expansion.coef.shape[3:] != (rows,):
            raise InputError("the machine's arrays do not fit together")
        status = bool(arrays["converged"]), str(arrays["algorithm"])
        return cls(kernel, expansion, vectors, arrays["support"], *status)

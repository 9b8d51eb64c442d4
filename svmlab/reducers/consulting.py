"""Asks a machine, fitted on some of the rows, how well it places each of them."""

from typing import Any

import numpy as np

from svmlab.arrays import Array, Floats, Ints
from svmlab.errors import InputError
from svmlab.kernels.gram import Gram
from svmlab.kernels.rows import Rows
from svmlab.machines.multiclass import pairs_of
from svmlab.machines.path import Path
from svmlab.machines.solution import BATCH
from svmlab.reducers.base import Consult
from svmlab.threads import pmap


def consultant(machine: Any, rows: Rows, y: Array) -> Consult:
    """A `Consult` of `machine`, which has a `Machine`'s `make_kernel` and `fit_path`."""
    codes = np.unique(y, return_inverse=True)[1]
    path = None

    def consult(kept: Ints) -> Floats:
        nonlocal path
        gram = Gram(rows, machine.make_kernel(rows.take(kept)))
        path = machine.fit_path(gram.take(kept), y[kept], None, [{}], path)
        if path.refused:
            raise InputError(path.refused[0])
        if isinstance(path, Path) and path.scheme == "ovo":
            return _least_pair_margins(path, gram, codes)
        if (decisions := path.decide(gram)) is None:
            raise InputError("margin needs a solver with decision values or probabilities")
        return margins(decisions[0], codes)

    return consult


def margins(decisions: Floats, codes: Ints) -> Floats:
    """y·f(x); with a column for each class, half the lead of the row's own class."""
    if decisions.ndim == 1:
        return np.where(codes, decisions, -decisions)
    own = codes[:, None] == np.arange(decisions.shape[1])
    return (decisions[own] - np.where(own, -np.inf, decisions).max(axis=1)) / 2


def _least_pair_margins(path: Path, gram: Gram, codes: Ints) -> Floats:
    """The least y·f(x) over the pairs with the row's class. Votes would hide how near it is."""
    count = len(path.classes)

    def batch(start: int) -> Floats:
        own = codes[start : start + BATCH]
        values = path.margins(gram.take(slice(start, start + BATCH)))[0].T
        values = np.take_along_axis(values, pairs_of(count)[own], axis=1)
        return np.where(np.arange(count - 1) < own[:, None], values, -values).min(axis=1)

    return np.concatenate(pmap(batch, range(0, len(codes), BATCH)))

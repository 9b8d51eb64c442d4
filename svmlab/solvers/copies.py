"""Copies of a row, with one target and group, as one variable whose bounds are the sum of theirs.

They have the same F, and one of them may rise or fall just when their sum may. So the smaller
problem has the same objective and the same KKT violation, however the sum is shared out.
"""

import numpy as np

from svmlab.arrays import Floats, Ints
from svmlab.kernels.compiling import compiled
from svmlab.kernels.gram import Gram
from svmlab.kernels.rows import DISTINCT
from svmlab.solvers.dual import Box, Dual


class Merged:
    """`order` lists the variables with copies together, and `starts` says where each run begins."""

    def __init__(self, gram: Gram, dual: Dual, rows: Ints, order: Ints, starts: Ints) -> None:
        self.original, self.order, self.starts = dual, order, starts
        firsts = order[starts]
        used, places = np.unique(rows[firsts], return_inverse=True)
        box = self.add_up(dual.lower), self.add_up(dual.upper)
        self.gram = gram.take(used)
        self.dual = Dual(dual.target.take(firsts, 1), *box, dual.totals, dual.group[firsts], places)

    def add_up(self, values: Floats) -> Floats:
        return np.add.reduceat(values.take(self.order, -1), self.starts, -1)

    def share_out(self, sums: Floats) -> Floats:
        """Each copy in turn takes all that it can, so that few become support vectors."""
        beta, edges = np.empty(self.original.lower.shape), np.append(self.starts, len(self.order))
        for s in range(len(sums)):
            _share_out(sums[s], self.dual.box(s), self.order, edges, self.original.box(s), beta[s])
        return beta


def merge(gram: Gram, dual: Dual) -> Merged | None:
    """None if there are few copies."""
    identities = gram.rows.identities()
    if identities is None:
        return None
    examples = np.empty(identities.max() + 1, np.int64)
    examples[identities] = np.arange(len(gram))
    rows = examples[identities if dual.rows is None else identities[dual.rows]]
    keys = np.vstack([dual.target, dual.group, rows])
    order = np.lexsort(keys)
    starts = np.flatnonzero(np.diff(keys.take(order, 1), prepend=np.nan).any(axis=0))
    return Merged(gram, dual, rows, order, starts) if len(starts) < DISTINCT * len(order) else None


@compiled(nogil=False)
def _share_out(sums: Floats, merged: Box, order: Ints, edges: Ints, box: Box, beta: Floats) -> None:
    for u, left in enumerate(sums):
        lost = 0.0  # to rounding; over thousands of copies it would spoil the certificate
        for v in order[edges[u] : edges[u + 1]]:
            if sums[u] == merged[0][u] or sums[u] == merged[1][u]:
                beta[v] = box[0][v] if sums[u] == merged[0][u] else box[1][v]
            elif box[0][v] <= left + lost <= box[1][v]:
                beta[v], left, lost = left + lost, 0.0, 0.0
            else:
                beta[v] = box[0][v] if left + lost < 0 else box[1][v]
                rest = left - beta[v]
                left, lost = rest, lost + ((left - rest) - beta[v])

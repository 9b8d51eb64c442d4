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
    for u in range(len(sums)):
        left = sums[u]
        if left != 0 and (left == merged[0][u] or left == merged[1][u]):
            left *= np.inf  # or rounding could leave the last copy short of its bound
        for v in order[edges[u] : edges[u + 1]]:
            beta[v] = min(max(left, box[0][v]), box[1][v])
            left -= beta[v]

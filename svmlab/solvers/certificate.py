"""The test that alone can end SMO by blocks: F from β, in float64, for every variable."""

from typing import NamedTuple

import numpy as np

from svmlab.arrays import Floats, Ints
from svmlab.kernels.compiling import compiled, inner
from svmlab.kernels.simd import zeros
from svmlab.solvers.conditions import RETRIES, inspect
from svmlab.solvers.dual import Box
from svmlab.solvers.rounds import DELICATE, DONE, GOING, Part


class Ledger(NamedTuple):
    """The whole problem, and `product` = K·`coef`, which have a number for each row."""

    target: Floats
    box: Box
    rows: Ints  # each variable's
    bias: Floats
    coef: Floats
    product: Floats


@compiled
def outstanding(ledger: Ledger, part: Part, moved: Ints, change: Floats) -> int:
    """Bring `coef` up to date, and list the rows whose multiples the product then lacks.

    It is the last product plus K·(change) only while that at most doubles the rounding error.
    """
    tally, old, new = part.tally[0], ledger.coef, zeros(len(ledger.coef))
    for v, row in enumerate(ledger.rows):
        new[np.uint64(row)] += part.result[v]
    mass, distance, extra = 0.0, 0.0, 0
    for row in range(len(new)):
        mass, distance = mass + abs(new[row]), distance + abs(new[row] - old[row])
        extra += int(new[row] != old[row]) - int(new[row] != 0)
    tally.mass += distance
    if tally.mass > 2 * mass or extra > 0:
        tally.mass = mass
        for row in range(len(new)):
            old[row] = ledger.product[row] = 0.0
    count = 0
    for row in range(len(new)):
        moved[np.uint64(count)], change[np.uint64(count)] = row, new[row] - old[row]
        count += new[row] != old[row]
        old[row] = new[row]
    return count


@inner
def _restart(ledger: Ledger, part: Part) -> None:
    """Put every variable back in play."""
    tally, (lower, upper, group) = part.tally[0], ledger.box
    for v in range(len(group)):
        part.beta[v], part.lower[v], part.upper[v] = part.result[v], lower[v], upper[v]
        part.group[v], part.variables[v] = group[v], v
    tally.count, tally.state = len(group), GOING
    tally.chosen, tally.moves, tally.turn, tally.noise = 0, 0, 0, 0.0


@inner
def _resolves(error: float, F: Floats, box: Box) -> bool:
    """Whether a whole step, with this error in each kernel value, leaves F's range clear."""
    low, high, span = np.inf, -np.inf, 0.0
    for v in range(len(F)):
        low, high, span = min(low, F[v]), max(high, F[v]), max(span, box[1][v] - box[0][v])
    return error * span < 0.01 * (high - low)


@compiled
def review(ledger: Ledger, part: Part) -> None:
    """With the product complete, find the violation, and either finish or start more rounds."""
    tally, beta = part.tally[0], part.result
    F, beyond = part.F[: len(beta)], False
    for v, row in enumerate(ledger.rows):
        F[v] = ledger.target[v] - ledger.product[np.uint64(row)]
        beyond |= abs(beta[v]) > tally.ceiling
    violation = tally.violation = inspect(F, beta, ledger.box, ledger.bias)
    best = tally.best
    if best == np.inf:
        rough = _resolves(tally.error, F, ledger.box)
    else:
        rough = tally.state != DELICATE and violation <= 0.5 * best  # else it goes in circles
        tally.failures += tally.steps == tally.reviewed
        # No gain, at a violation that rounding could explain: float64 may not reach `tol`.
        tally.failures += 0.9 * best < violation < 1e-10 * tally.scale * tally.mass
    tally.error, tally.best = tally.error if rough else 0.0, min(best, violation)
    tally.reviewed, tally.state = tally.steps, DONE
    hopeless = tally.failures > RETRIES or violation == np.inf or beyond
    if violation > tally.tol and tally.steps < tally.budget and not hopeless:
        _restart(ledger, part)

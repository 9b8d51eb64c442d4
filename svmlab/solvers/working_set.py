"""SMO for a kernel matrix that is not held: small blocks, solved in turn.

Each round optimises the worst violators and updates F from the variables that moved. Those
updates run in float32 while its noise is far below the violation, and skip variables that look
settled. Only an F evaluated from β in float64, for every variable, can end the search.
"""

import math

import numpy as np

from svmlab.arrays import Floats, Ints
from svmlab.kernels.gram import Gram
from svmlab.kernels.simd import compiled
from svmlab.solvers.dual import Dual
from svmlab.solvers.steps import RETRIES, Box, improve, inspect
from svmlab.threads import checkpoint

P = dict(
    small=128,
    large=2048,
    inner=0.1,
    every=4,
    aim=0.8,
    keep=0.5,
    shrink=0.8,
    grow=2.0,
    slack=1.0,
    div=32,
    cap=512,
)


@compiled
def _choose(F: Floats, beta: Floats, box: Box, last: Ints, size: int, groups: int) -> tuple:
    """About `size` variables, the violation, and each group's extremes of F.

    They are the last set's free variables, up to half, and the worst violator in each direction
    of every residue class: nearly the worst overall, in one vectorised pass.
    """
    lower, upper, group = box
    m = len(F)
    chosen, taken, count = np.empty(size, np.int64), np.zeros(m, np.bool_), 0
    for a in range(len(last) - 1, -1, -1):
        v = last[a]
        if count < size // 2 and lower[v] < beta[v] < upper[v]:
            chosen[count], taken[v] = v, True
            count += 1
    classes = (size - count) // (2 * groups)
    values, places = np.empty((2, classes)), np.zeros((2, classes), np.int64)
    extremes, violation = np.empty((groups, 2)), 0.0
    for g in range(groups):
        for c in range(classes):
            values[0, c], values[1, c] = -np.inf, np.inf
        for start in range(0, m, classes):
            for c in range(min(classes, m - start)):
                v = np.uint64(start + c)
                f, mine = F[v], group[v] == g
                higher = mine & (beta[v] < upper[v]) & (f > values[0, c])
                deeper = mine & (beta[v] > lower[v]) & (f < values[1, c])
                values[0, c] = f if higher else values[0, c]
                places[0, c] = start + c if higher else places[0, c]
                values[1, c] = f if deeper else values[1, c]
                places[1, c] = start + c if deeper else places[1, c]
        top, bottom = -np.inf, np.inf
        for c in range(classes):
            top, bottom = max(top, values[0, c]), min(bottom, values[1, c])
            for side in range(2):
                v = places[side, c]
                if abs(values[side, c]) < np.inf and not taken[v]:
                    chosen[count], taken[v] = v, True
                    count += 1
        extremes[g, 0], extremes[g, 1] = top, bottom
        violation = max(violation, top - bottom)
    return chosen[:count], violation, extremes


@compiled
def _unsettled(F: Floats, beta: Floats, box: Box, extremes: Floats, slack: float) -> Ints:
    """The variables that could be part of a violating pair, give or take `slack`."""
    lower, upper, group = box
    kept, count = np.empty(len(F), np.int64), 0
    for v in range(len(F)):
        kept[np.uint64(count)] = v
        rises = (beta[v] < upper[v]) & (F[v] >= extremes[group[v], 1] - slack)
        falls = (beta[v] > lower[v]) & (F[v] <= extremes[group[v], 0] + slack)
        count += rises | falls
    return kept[:count]


class _Active:
    """The variables still in play, with their part of the problem."""

    def __init__(self, gram: Gram, rows: Ints | None, F: Floats, beta: Floats, box: Box) -> None:
        self.gram = gram if rows is None else gram.take(rows)
        self.F, self.beta, self.box = F, beta, box
        self.variables = np.arange(len(F))
        self.last = self.variables[:0]

    def keep(self, kept: Ints, beta: Floats) -> None:
        """Drop all but `kept`, leaving the values of the others in `beta`."""
        beta[self.variables] = self.beta
        places = np.full(len(self.F), -1)
        places[kept] = np.arange(len(kept))
        last = places[self.last]
        self.last = last[last >= 0]
        self.gram, self.variables = self.gram.take(kept), self.variables[kept]
        self.F, self.beta = self.F[kept], self.beta[kept]
        self.box = self.box[0][kept], self.box[1][kept], self.box[2][kept]


class _Exact:
    """F in float64 for every variable, as a function of β."""

    def __init__(self, gram: Gram, dual: Dual, s: int) -> None:
        self.gram, self.dual, self.target = gram, dual, dual.target_of(s)
        self.coef, self.product, self.mass = np.zeros(len(gram)), np.zeros(len(gram)), 0.0

    def __call__(self, beta: Floats) -> Floats:
        """Kβ is the last one plus K·(change) only while that at most doubles the rounding error."""
        coef = self.dual.by_row(beta, len(self.gram)).copy()
        change = coef - self.coef
        self.mass += np.abs(change).sum()
        if self.mass > 2 * np.abs(coef).sum() or np.count_nonzero(change) >= np.count_nonzero(coef):
            change, self.product, self.mass = coef, np.zeros(len(coef)), np.abs(coef).sum()
        moved = np.flatnonzero(change)
        self.product += self.gram.dot(self.gram.take(moved), change[moved])
        self.coef = coef
        return self.target - self.product[slice(None) if self.dual.rows is None else self.dual.rows]


def solve_by_blocks(
    gram: Gram, dual: Dual, s: int, beta: Floats, bias: Floats, limits: tuple[float, int, float]
) -> tuple[float, int]:
    """Solve problem s from a feasible `beta`, in place. Returns the violation and the steps."""
    tol, budget, ceiling = limits
    exact, box = _Exact(gram, dual, s), dual.box(s)
    steps, failures, best, last = 0, 0, math.inf, np.arange(0)
    size = min(P["cap"], max(P["small"], len(beta) // P["div"] // 32 * 32))
    while True:
        F = exact(beta)
        violation = inspect(F, beta, box, bias)
        failures += violation > 0.9 * best and violation < 1e-10 * gram.scale * exact.mass
        best = min(best, violation)
        hopeless = failures > RETRIES or not violation < math.inf or np.abs(beta).max() > ceiling
        if violation <= tol or steps >= budget or hopeless:
            return violation, steps
        active = _Active(gram, dual.rows, F, beta, box)
        active.last = last
        done, size = _rounds(active, gram, beta, len(bias), size, (tol, budget - steps, ceiling))
        steps += max(done, 1)
        beta[active.variables] = active.beta
        last = active.variables[active.last]


STATS = []


def _rounds(
    active: _Active, gram: Gram, beta: Floats, groups: int, size: int, limits: tuple
) -> tuple[int, int]:
    """Work until the running F claims convergence or is too noisy to tell."""
    tol, budget, ceiling = limits
    aim, error = P["aim"] * tol, gram.rough_error
    steps, noise, turn = 0, 0.0, 0
    while steps < budget:
        F, box = active.F, active.box
        chosen, violation, extremes = _choose(F, active.beta, box, active.last, size, groups)
        if not max(aim, 3 * math.sqrt(noise)) < violation < math.inf:
            break
        if turn % P["every"] == 0 and len(F) > size:
            checkpoint(f"KKT violation {violation:.2g}, going to {tol:g}")
            kept = _unsettled(F, active.beta, box, extremes, violation * (P["slack"] - 1))
            if len(kept) < P["shrink"] * len(F):
                active.keep(kept, beta)
                continue
        turn += 1
        whole = len(F) <= size * 1.5
        if whole:
            chosen = np.arange(len(F))
        goal = aim if whole else max(aim, P["inner"] * violation)
        K = active.gram.take(chosen).padded()
        moved, change, done = improve(
            K, chosen, F, active.beta, box, (goal, budget - steps, ceiling)
        )
        steps += done
        length = math.sqrt(change @ change)
        STATS.append((len(F), len(chosen), len(moved), done, violation))
        if length == 0 or length > ceiling:
            break
        rough = error * length < 0.03 * goal
        noise += (error * length) ** 2 if rough else 0.0
        F -= active.gram.dot(active.gram.take(moved), change, rough)
        active.last = chosen
    return steps, size

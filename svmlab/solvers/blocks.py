"""SMO for a kernel matrix that is not held: small blocks, solved in turn.

Each round optimises the worst violators and updates F from the variables that moved. Rounds run
in float32 while its noise is far below the violation, and skip variables that look settled. Only
an F evaluated from β in float64, for every variable, can end the search.
"""

from functools import partial

import numpy as np

from svmlab.arrays import Floats
from svmlab.kernels import team as teams
from svmlab.kernels import tiles
from svmlab.kernels.gram import Gram
from svmlab.solvers import rounds
from svmlab.solvers.conditions import RETRIES, inspect
from svmlab.solvers.dual import Box, Dual
from svmlab.solvers.rounds import Part
from svmlab.threads import checkpoint

AIM = 0.9  # of `tol`, for the running F: its noise then seldom fails the certificate


class _Exact:
    """F in float64 for every variable, as a function of β."""

    def __init__(self, gram: Gram, dual: Dual, s: int) -> None:
        self.gram, self.dual, self.target = gram, dual, dual.target_of(s)
        self.coef, self.product, self.mass = np.zeros(len(gram)), np.zeros(len(gram)), 0.0

    def __call__(self, beta: Floats) -> Floats:
        """Kβ is the last one plus K·(change) only while that at most doubles the rounding error."""
        coef = self.dual.by_row(beta, len(self.gram)).copy()
        change, mass = coef - self.coef, np.abs(coef).sum()
        moved = (change != 0).nonzero()[0]
        self.mass += np.abs(change).sum()
        if self.mass > 2 * mass or len(moved) > np.count_nonzero(coef != 0):
            change, self.product, self.mass = coef, np.zeros(len(coef)), mass
            moved = coef.nonzero()[0]
        self.product += self.gram.dot(self.gram.take(moved), change[moved])
        self.coef = coef
        return self.target - self.product[slice(None) if self.dual.rows is None else self.dual.rows]


def solve_by_blocks(
    gram: Gram, dual: Dual, s: int, beta: Floats, bias: Floats, limits: tuple[float, int, float]
) -> tuple[float, int]:
    """Solve problem s from a feasible `beta`, in place. Returns the violation and the steps."""
    tol, budget, ceiling = limits
    exact, box = _Exact(gram, dual, s), dual.box(s)
    by_variable = gram if dual.rows is None else gram.take(dual.rows)
    F = exact(beta) if beta.any() else dual.target_of(s)
    tallies = np.zeros(1, rounds.TALLY)
    tally = tallies[0]
    tally["size"], tally["groups"], tally["budget"] = rounds.FIRST_SIZE, len(bias), budget
    tally["aim"], tally["ceiling"] = AIM * tol, ceiling
    error, failures, best = teams.rough_error(gram), 0, np.inf
    tally["error"] = error if error * (box[1] - box[0]).max() < 0.01 * np.ptp(F) else 0.0
    while (violation := inspect(F, beta, box, bias)) > tol:
        # No gain, at a violation that rounding could explain: float64 may not reach `tol`.
        failures += violation > 0.9 * best and violation < 1e-10 * gram.scale * exact.mass
        if violation > 0.5 * best:  # float32 is going round in circles
            tally["error"] = 0.0
        best, steps = min(best, violation), tally["steps"]
        hopeless = failures > RETRIES or violation == np.inf or np.abs(beta).max() > ceiling
        if hopeless or steps >= budget:
            break
        _descend(by_variable, _part(F, beta, box, tallies))
        failures += tally["steps"] == steps
        F = exact(beta)
    return violation, int(tally["steps"])


def _part(F: Floats, beta: Floats, box: Box, tallies: np.ndarray) -> Part:
    count, tally = len(F), tallies[0]
    room = tiles.allocate(count + 64, np.float64)
    room[:count], room[count:] = F, 0.0
    tally["count"], tally["state"] = count, rounds.GOING
    tally["chosen"] = tally["moves"] = tally["turn"] = tally["noise"] = 0
    chosen = np.empty(tally["size"] * 3 // 2, np.int64)  # variables that all fit are one block
    copies = beta.copy(), box[0].copy(), box[1].copy(), box[2].copy()
    return Part(room, *copies, np.arange(count), chosen, beta, tallies)


def _descend(gram: Gram, part: Part) -> None:
    """Rounds, until the running F claims convergence or is too noisy to tell."""
    tally, view = part.tally[0], gram
    while tally["state"] == rounds.GOING:
        checkpoint(f"KKT violation {tally['violation']:.2g}" if tally["turn"] else None)
        if tally["error"]:
            team = teams.assemble(gram, tally["count"], part.F, len(part.chosen))
            teams.run(team, partial(rounds.rough_rounds, part, team, gram.rows.index))
        elif rounds.plan(part):
            count = tally["count"]
            view = view if len(view) == count else gram.take(part.variables[:count])
            K = view.take(part.chosen[: tally["chosen"]]).padded()
            moved, change = np.empty(len(K), np.int64), np.empty(len(K))
            some = slice(rounds.optimise(K, part, moved, change))
            part.F[:count] -= view.dot(view.take(moved[some]), change[some])
        if tally["state"] == rounds.STALLING:
            tally["state"], tally["moves"] = rounds.GOING, 0
            if tally["size"] < rounds.LAST_SIZE:
                tally["size"] *= 2
                part = part._replace(chosen=np.resize(part.chosen, 2 * len(part.chosen)))
    if tally["state"] == rounds.DELICATE:
        tally["error"] = 0.0

"""SMO for a kernel matrix that is not held: small blocks, solved in turn.

Each round optimises the worst violators and updates F from the variables that moved. Rounds run
in float32 while its noise is far below the violation, and skip variables that look settled. Only
the certificate can end the search.

The tally's `state` says what is due. A team meets those needs in compiled code, which leaves the
GIL to other fits; `Gram` meets them for any kernel, in float64.
"""

from functools import partial

import numpy as np

from svmlab.arrays import Floats
from svmlab.kernels import team as teams
from svmlab.kernels import tiles
from svmlab.kernels.compiling import compiled, inner
from svmlab.kernels.gram import Gram
from svmlab.kernels.rows import PIECE_WORK
from svmlab.kernels.simd import LANES
from svmlab.solvers import rounds
from svmlab.solvers.certificate import Ledger, outstanding, review
from svmlab.solvers.dual import Dual
from svmlab.solvers.rounds import DONE, GOING, SETTLED, STALLING, Part, optimise, plan
from svmlab.solvers.steps import PAUSE
from svmlab.threads import checkpoint

PADDING = 2 * LANES  # a float32 vector


def solve_by_blocks(
    gram: Gram, dual: Dual, s: int, beta: Floats, bias: Floats, limits: tuple[float, int, float]
) -> tuple[float, int]:
    """Solve problem s from a feasible `beta`, in place. Returns the violation and the steps."""
    n, rows = len(gram), np.arange(len(gram)) if dual.rows is None else dual.rows
    ledger = Ledger(dual.target_of(s), dual.box(s), rows, bias, np.zeros(n), np.zeros(n + PADDING))
    part = _part(gram, beta, len(bias), limits)
    tally = part.tally[0]
    whole = view = gram if dual.rows is None else gram.take(rows)
    while tally["state"] != DONE:
        checkpoint(f"KKT violation {tally['violation']:.2g}" if tally["turn"] else None)
        if tally["error"]:
            team = teams.assemble(gram, part.F, ledger.product, len(part.chosen))
            teams.run(team, partial(_by_team, ledger, part, team))
        elif plan(part):
            if len(view) != tally["count"]:
                view = whole.take(part.variables[: tally["count"]])
            _round(view, part)
        if tally["state"] == STALLING:
            tally["state"], tally["moves"] = GOING, 0
            if tally["size"] < rounds.LAST_SIZE:
                tally["size"] *= 2
                part = part._replace(chosen=np.resize(part.chosen, 2 * len(part.chosen)))
        elif tally["state"] not in (GOING, DONE):
            _certify(gram, ledger, part)
            view = whole
    return float(tally["violation"]), int(tally["steps"])


def _part(gram: Gram, beta: Floats, groups: int, limits: tuple[float, int, float]) -> Part:
    """Empty until the first review, which is due at once."""
    count, error, tallies = len(beta), teams.rough_error(gram), np.zeros(1, rounds.TALLY)
    tally = tallies[0]
    tally["tol"], tally["budget"], tally["ceiling"] = limits
    tally["size"], tally["groups"], tally["state"] = rounds.FIRST_SIZE, groups, SETTLED
    tally["error"], tally["scale"], tally["best"] = error, gram.scale, np.inf
    F = tiles.allocate(count + PADDING, np.float64)
    F[count:] = 0.0
    chosen = np.empty(rounds.FIRST_SIZE * 3 // 2, np.int64)  # variables that all fit are one block
    (values, lower, upper), (group, names) = np.empty((3, count)), np.empty((2, count), np.int64)
    return Part(F, values, lower, upper, group, names, chosen, beta, tallies)


def _round(view: Gram, part: Part) -> None:
    """`view` has a row for each variable in play."""
    K = view.take(part.chosen[: part.tally[0]["chosen"]]).padded()
    moved, change = np.empty(len(K), np.int64), np.empty(len(K))
    some = slice(optimise(K, part, moved, change))
    part.F[: len(view)] -= view.dot(view.take(moved[some]), change[some])


def _certify(gram: Gram, ledger: Ledger, part: Part) -> None:
    moved, change = np.empty(len(gram), np.int64), np.empty(len(gram))
    some = slice(outstanding(ledger, part, moved, change))
    ledger.product[: len(gram)] += gram.dot(gram.take(moved[some]), change[some])
    review(ledger, part)


@inner
def _support(beta: Floats) -> int:
    count = 0
    for value in beta:
        count += value != 0
    return count


@compiled
def _by_team(ledger: Ledger, part: Part, team: teams.Team) -> None:
    """Float32 rounds and short certificates, until Python is needed or it is time for a pause."""
    tally, n, cost = part.tally[0], len(ledger.coef), team.X.shape[1] + 20
    names = np.empty(len(ledger.rows), np.int64)  # each place's row of the data
    moved, change = np.empty(len(team.rows), np.int64), np.empty(len(team.rows))
    spent, aimed = 0.0, 0
    while tally.error and spent < 4 * PAUSE and tally.state not in (STALLING, DONE):
        if plan(part):
            if aimed != tally.count:
                aimed = tally.count
                for v in range(aimed):
                    names[v] = team.members[ledger.rows[part.variables[v]]]
                teams.aim_at(team, names[:aimed])
            K = teams.block(team, names, part.chosen[: tally.chosen])
            count = optimise(K, part, moved, change)
            teams.subtract(team, aimed, names, moved[:count], change)
            spent += aimed * count * cost / 32 + 20 * tally.chosen**2
        elif n * cost * _support(part.result) <= PIECE_WORK:
            count = outstanding(ledger, part, moved, change)
            teams.add_exactly(team, moved[:count], change)
            review(ledger, part)
            spent, aimed = spent + n * count * cost / 16, 0
        else:
            return

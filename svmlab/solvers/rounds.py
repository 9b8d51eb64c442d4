"""One round of SMO by blocks, compiled: drop settled variables, choose a block, optimise it."""

from typing import Any, NamedTuple

import numpy as np

from svmlab.arrays import Floats, Ints
from svmlab.kernels.compiling import compiled, inner
from svmlab.kernels.simd import zeros
from svmlab.solvers.steps import PAUSE, descend, step_cost

FIRST_SIZE, LAST_SIZE = 256, 2048  # of a block; it doubles when the rounds stall
KEPT = 0.3  # the most of a block that is free variables from the last one
AIM = 0.9  # of `tol`, for the running F: its noise then seldom fails the certificate
GOAL = 0.25  # a block is solved to this share of the violation
SHRINK = 0.75  # settled variables are dropped once no more than this share would stay
SWEEPS = 10  # moves for each nonzero variable that count as stalling

# SETTLED and DELICATE call for a certificate; DELICATE: float32 is too coarse to go on with.
GOING, SETTLED, STALLING, DELICATE, DONE = range(5)
_COUNTS = "count size chosen groups steps budget moves turn state failures reviewed"
_MEASURES = "tol ceiling scale error noise mass goal violation best"
TALLY = np.dtype([(n, "i8") for n in _COUNTS.split()] + [(n, "f8") for n in _MEASURES.split()])


class Part(NamedTuple):
    """The variables still in play are the first `count` of each array; `variables` names them.

    The tally's `error` is that of a kernel value, and `noise` the variance that it has put in F.
    `mass` is the Σ|β| whose rounding errors the certificate holds, `best` the least violation that
    it has found, and `reviewed` the steps at the last one.
    """

    F: Floats
    beta: Floats
    lower: Floats
    upper: Floats
    group: Ints
    variables: Ints
    chosen: Ints  # the block's places in these arrays
    result: Floats  # β for all the variables, always current
    tally: Any


@inner
def _worst(part: Part, g: int, sign: float, classes: int) -> tuple:
    """In each residue class, the largest sign·F of group g that may move that way, and where."""
    F, beta, group, count = part.F, part.beta, part.group, part.tally[0].count
    bound = part.upper if sign > 0 else part.lower
    values, places = np.empty(classes), np.empty(classes, np.int64)
    for c in range(classes):
        values[c], places[c] = -np.inf, 0
    for start in range(0, count, classes):
        for c in range(min(classes, count - start)):
            v = np.uint64(start) + np.uint64(c)
            f, value = sign * F[v], values[c]
            worse = (group[v] == g) & (beta[v] != bound[v]) & (f > value)
            values[c] = max(value, f if worse else -np.inf)
            places[c] = max(places[c], worse * (start + c))
    return values, places


@inner
def _choose(part: Part, extremes: Floats) -> None:
    """The last block's free variables, up to half, and the worst violator each way in every
    residue class: nearly the worst overall, in one vectorised pass. Notes F's extremes."""
    tally, chosen = part.tally[0], part.chosen
    taken, last, count = np.zeros(tally.count, np.bool_), chosen[: tally.chosen].copy(), 0
    for a in range(len(last) - 1, -1, -1):
        v = last[a]
        if count < tally.size * KEPT and part.lower[v] < part.beta[v] < part.upper[v]:
            chosen[count], taken[v] = v, True
            count += 1
    classes = (tally.size - count) // (2 * tally.groups) // 8 * 8
    tally.violation = 0.0
    for g in range(tally.groups):
        for side in range(2):
            values, places = _worst(part, g, 1.0 - 2 * side, classes)
            worst = -np.inf
            for c in range(classes):
                worst = max(worst, values[c])
                if values[c] > -np.inf and not taken[places[c]]:
                    chosen[count], taken[places[c]] = places[c], True
                    count += 1
            extremes[g, side] = worst * (1 - 2 * side)
        tally.violation = max(tally.violation, extremes[g, 0] - extremes[g, 1])
    tally.chosen = count


@inner
def _shrink(part: Part, extremes: Floats) -> None:
    """Drop the variables that are in no violating pair, if they are many."""
    F, beta, lower, upper, group, variables, chosen, _, tallies = part
    tally = tallies[0]
    kept, count = np.empty(tally.count, np.bool_), 0
    top, bottom = extremes[0, 0], extremes[0, 1]
    other_top, other_bottom = extremes[-1, 0], extremes[-1, 1]
    for v in range(tally.count):
        rises = (beta[v] < upper[v]) & (F[v] >= (other_bottom if group[v] else bottom))
        falls = (beta[v] > lower[v]) & (F[v] <= (other_top if group[v] else top))
        kept[v] = rises | falls
        count += rises | falls
    if count > SHRINK * tally.count:
        return
    for a in range(tally.chosen):
        kept[chosen[a]] = True
    places, count = np.empty(tally.count, np.int64), 0
    for v in range(tally.count):
        to = np.uint64(count)
        F[to], beta[to], lower[to], upper[to] = F[v], beta[v], lower[v], upper[v]
        group[to], variables[to], places[v] = group[v], variables[v], count
        count += kept[v]
    for a in range(tally.chosen):
        chosen[a] = places[chosen[a]]
    tally.count = count


@compiled
def plan(part: Part) -> bool:
    """Choose the next block and its goal. False if the tally's `state` ends the rounds."""
    tally, extremes = part.tally[0], np.empty((part.tally[0].groups, 2))
    if tally.state != GOING:
        return False
    _choose(part, extremes)
    aim = AIM * tally.tol
    if not aim < tally.violation < np.inf or tally.steps >= tally.budget:
        tally.state = SETTLED
    elif tally.violation**2 < 9 * tally.noise:
        tally.state = DELICATE if tally.violation > 30 * aim else SETTLED
    elif tally.turn % 2 == 0:
        _shrink(part, extremes)
    tally.turn += 1
    tally.goal = max(aim, GOAL * tally.violation)
    if tally.count <= len(part.chosen):
        tally.chosen, tally.goal = tally.count, aim
        for v in range(tally.count):
            part.chosen[v] = v
    return tally.state == GOING


@compiled
def optimise(K: Floats, part: Part, moved: Ints, change: Floats) -> int:
    """Solve the block, whose matrix is K. Lists the places that moved, and by how much.

    Returns their number: Numba turns a Ctrl-C into a SystemError if it has a tuple to build.
    """
    tally = part.tally[0]
    m, chosen = tally.chosen, part.chosen
    beta, lower, upper, group = np.empty(m), np.empty(m), np.empty(m), np.empty(m, np.int64)
    F = zeros(K.shape[1])
    for a in range(m):
        v = chosen[a]
        beta[a], F[a], group[a] = part.beta[v], part.F[v], part.group[v]
        lower[a], upper[a] = part.lower[v], part.upper[v]
    # An inexact K may be indefinite, and then has no exact step to speed a hard block up.
    enough = 16 * m if tally.error else int(PAUSE / step_cost(K.shape[1]))
    limit = min(enough, tally.budget - tally.steps)
    steps = descend(K, F, beta, (lower, upper, group), tally.goal, limit, tally.ceiling)
    count, squares = 0, 0.0
    for a in range(m):
        v = chosen[a]
        moved[count], change[count] = v, beta[a] - part.beta[v]
        squares += change[count] * change[count]
        count += beta[a] != part.beta[v]
        part.beta[v] = part.result[part.variables[v]] = beta[a]
    tally.steps += steps
    tally.moves += count
    tally.noise += tally.error * tally.error * squares
    nonzero = 0
    for v in range(tally.count):
        nonzero += part.beta[v] != 0
    if tally.error and steps == enough:
        tally.state = DELICATE
    elif count == 0 or not np.sqrt(squares) < tally.ceiling:
        tally.state = SETTLED
    elif tally.moves > SWEEPS * nonzero:
        tally.state = STALLING
    return count

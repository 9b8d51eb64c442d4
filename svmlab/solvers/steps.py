"""SMO on a block of the kernel matrix that is in memory."""

import numpy as np

from svmlab.arrays import Floats
from svmlab.kernels.compiling import ZERO, compiled, inner
from svmlab.kernels.simd import (
    LANES,
    largest,
    load,
    maximum,
    rough_reciprocal,
    splat,
    store,
    subtract_rows,
    tag,
    untag,
    zeros,
)
from svmlab.solvers.conditions import RETRIES, inspect, make_feasible, move, rescale
from svmlab.solvers.dual import Box
from svmlab.solvers.exact_step import exact_step

FAR = 1e300  # masks a variable; finite, so that it can be tagged
BURST = 24  # pair steps between two looks at whether an exact step is due
PAUSE = 4e8  # cycles, roughly, after which compiled code returns to Python to hear Ctrl-C


@inner
def step_cost(width: int) -> float:
    """The cycles of one pair step, roughly."""
    return 1.2 * width + 150.0


@inner
def _pair_steps(
    K: Floats, F: Floats, beta: Floats, box: Box, work: Floats, groups: int, tol: float, limit: int
) -> int:
    """Up to `limit` second-order SMO steps; fewer means that no violation is above `tol`.

    The rows of `work` are the diagonal, then for each group the masks of the variables that may
    rise and fall. Groups take turns.
    """
    lower, upper, _ = box
    width = K.shape[1]
    diagonal = load(work, 0)  # some of it, for a scale; an indefinite kernel's may be negative
    tiny = 1e-14 * largest(maximum(diagonal, 0.0 - diagonal)) + 1e-150
    i = j = g = steps = calm = 0
    step = level = other_level = 0.0
    while True:
        rise, fall = (1 + 2 * g) * width, (2 + 2 * g) * width
        top = splat(F, -FAR)
        for p in range(0, width, LANES):
            f = load(F, p) - (load(K, i * width + p) - load(K, j * width + p)) * step
            store(F, p, f)
            top = maximum(top, tag(f - level + load(work, rise + p), p))
        if steps == limit:
            return steps
        highest = largest(top)
        i, step, gap = untag(highest), 0.0, 0.0
        if highest > -FAR / 2:
            level = F[i]  # measured from here, the tags blur only the last bits of the violation
            best = widest = splat(F, 0.0)
            for p in range(0, width, LANES):
                b = maximum(level - load(F, p) + load(work, fall + p), 0.0)
                curve = load(work, p) + work[0, i] - load(K, i * width + p) * 2.0
                best = maximum(best, tag(b * b * rough_reciprocal(maximum(curve, tiny)), p))
                widest = maximum(widest, b)
            j, gap = untag(largest(best)), largest(widest)
        if gap > tol and j < len(beta):
            step = (F[i] - F[j]) / max(work[0, i] + work[0, j] - 2 * K[i, j], tiny)
            step = min(step, upper[i] - beta[i], beta[j] - lower[j])
            beta[i], beta[j] = move(beta[i], step, upper[i]), move(beta[j], -step, lower[j])
            work[1 + 2 * g, i] = 0.0 if beta[i] < upper[i] else -FAR
            work[2 + 2 * g, j] = 0.0 if beta[j] > lower[j] else -FAR
            work[2 + 2 * g, i] = work[1 + 2 * g, j] = 0.0
            steps, calm = steps + 1, 0
        else:
            i, j, calm = 0, 0, calm + 1
            if calm == groups:
                return steps
        if groups == 2:
            g, level, other_level = 1 - g, other_level, level


@compiled
def descend(
    K: Floats, F: Floats, beta: Floats, box: Box, tol: float, limit: int, ceiling: float
) -> int:
    """Pair steps, and an exact step whenever they have cost as much as it will.

    Stops at `tol`, after `limit` steps, or when a variable passes `ceiling`. Returns the steps.
    """
    lower, upper, group = box
    m, width = K.shape
    work = zeros(5 * width).reshape((5, width))
    free = np.empty(m, np.int64)
    groups, steps, credit, cuts, burst, stale = 1, 0, 0.0, 2, BURST, True
    for v in range(m):
        work[0, v] = K[v, v]
        groups = max(groups, group[v] + 1)
    while True:
        if stale:
            for g in range(groups):
                for v in range(m):
                    work[1 + 2 * g, v] = 0.0 if (group[v] == g) & (beta[v] < upper[v]) else -FAR
                    work[2 + 2 * g, v] = 0.0 if (group[v] == g) & (beta[v] > lower[v]) else -FAR
                for v in range(m, width):
                    work[1 + 2 * g, v] = work[2 + 2 * g, v] = -FAR
        burst = min(burst, limit - steps)
        done = _pair_steps(K, F, beta, box, work, groups, tol, burst)
        steps += done
        if done < burst or steps == limit:
            return steps
        count, beyond = 0, False
        for v in range(m):
            free[np.uint64(count)] = v
            count += (lower[v] < beta[v]) & (beta[v] < upper[v])
            beyond |= abs(beta[v]) > ceiling
        if beyond:
            return steps
        credit += done * step_cost(width)
        cost = count * (count * (count / 30 + 2) + 200 + width / 4)
        cost += min(cuts, count) * count * (count / 4 + cuts / 3 + 70) + 3 * width + 2000
        stale = count > 2 and credit >= cost
        if stale:
            cuts, credit = exact_step(K, F, beta, box, free[:count], groups), 0.0
        burst = max(BURST, int((cost - credit) / step_cost(width) / 2))


@inner
def _recompute(K: Floats, target: Floats, beta: Floats, F: Floats) -> None:
    rows, coef, count = np.empty(len(beta), np.int64), np.empty(len(beta)), 0
    for v in range(len(beta)):
        F[v], rows[np.uint64(count)], coef[np.uint64(count)] = target[v], v, beta[v]
        count += beta[v] != 0
    subtract_rows(F, K, rows, coef, count, ZERO, len(F))


@compiled
def follow(K: Floats, problems: tuple, answers: tuple, limits: tuple, first: int) -> int:
    """Solve and certify the problems from `first` on; returns the one to resume at after a pause.

    A problem whose `chained` is set starts from the solution before it; the flag is then cleared.
    """
    target, lower, upper, totals, group = problems
    betas, bias, violations, steps, chained = answers
    tol, budget, ceilings = limits
    F = zeros(K.shape[1])
    allowance = int(PAUSE / step_cost(K.shape[1]))
    for s in range(first, len(betas)):
        beta, box, ceiling = betas[s], (lower[s], upper[s], group), ceilings[s]
        if chained[s]:
            rescale(betas[s - 1], (lower[s - 1], upper[s - 1], group), box, beta)
            chained[s] = False
        make_feasible(beta, box, totals[s])
        for attempt in range(RETRIES + 1):
            _recompute(K, target[min(s, len(target) - 1)], beta, F)
            violations[s], size = inspect(F, beta, box, bias[s]), 0.0
            for v in range(len(beta)):
                size = max(size, abs(beta[v]))
            if violations[s] <= tol or steps[s] >= budget or size > ceiling or attempt == RETRIES:
                break
            if allowance <= 0:
                return s
            limit = min(budget - steps[s], int(PAUSE / step_cost(K.shape[1])))
            done = descend(K, F, beta, box, tol * (1 - 0.1 * attempt), limit, ceiling)
            steps[s] += done
            allowance -= done
    return len(betas)

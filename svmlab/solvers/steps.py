"""The compiled core of SMO, on a kernel matrix that is in memory.

The problem is: minimise ½βᵀKβ − tᵀβ with lower ≤ β ≤ upper and a fixed sum in each of one or two
groups. F = t − Kβ. In a group, the violation is the largest F that may rise minus the smallest F
that may fall; with β = yα that is LIBSVM's m(α) − M(α).

These functions call each other, so they share a file: Numba's cache watches only the caller's.
"""

from typing import TypeAlias

import numpy as np

from svmlab.arrays import Floats, Ints
from svmlab.kernels.simd import (
    LANES,
    aligned,
    compiled,
    inlined,
    inner,
    largest,
    load,
    maximum,
    padded,
    rough_reciprocal,
    splat,
    store,
    tag,
    total,
    untag,
)

Box: TypeAlias = tuple[Floats, Floats, Ints]  # lower, upper, group (0 or 1)

FAR = 1e300  # masks a variable; finite, so that it can be tagged
BURST = 24  # pair steps between two looks at whether an exact step is due
PAUSE = 4e8  # cycles, roughly, after which a path returns to Python
RETRIES = 6  # times that the running F may claim what the recomputed one denies


@inner
def _zeros(count: int) -> Floats:
    vector = aligned(count, np.float64)
    for i in range(count):
        vector[i] = 0.0
    return vector


@inner
def _subtract(F: Floats, K: Floats, rows: Ints, coef: Floats, count: int, first: int) -> None:
    """F −= Σ coef[k]·K[rows[k]] over k < count, from the vector that holds column `first`."""
    width = K.shape[1]
    for start in range(0, count, 16):
        for p in range(first // LANES * LANES, width, LANES):
            f = load(F, p)
            for k in range(start, min(start + 16, count)):
                f = f - load(K, rows[np.uint64(k)] * width + p) * coef[np.uint64(k)]
            store(F, p, f)


@inner
def _dot(a: Floats, a_start: int, b: Floats, first: int) -> float:
    products = splat(b, 0.0)
    for p in range(first // LANES * LANES, len(b), LANES):
        products = products + load(a, a_start + p) * load(b, p)
    return total(products)


@inlined
def _move(beta: float, step: float, bound: float) -> float:
    """beta + step, landing exactly on the bound ahead if only rounding would separate them."""
    return bound if abs(bound - beta) <= abs(step) * (1 + 1e-12) else beta + step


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
    tiny = 1e-14 * largest(load(work, 0)) + 1e-150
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
            beta[i], beta[j] = _move(beta[i], step, upper[i]), _move(beta[j], -step, lower[j])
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


@inner
def _factor(K: Floats, free: Ints, V: Floats, roots: Floats) -> bool:
    """K[free, free] plus a ridge at rounding level as VᵀDV, V unit upper; roots = D^−½.

    Only V's part above the diagonal is stored. False if the matrix is not positive definite.
    """
    count, width = V.shape
    ridge = 1e-150
    for a in range(count):
        ridge += 1e-14 * abs(K[free[a], free[a]])
    row, coef, pivots = _zeros(width), np.empty(count), np.empty(count)
    earlier = np.empty(count, np.int64)
    for a in range(count):
        for b in range(a, count):
            row[np.uint64(b)] = K[np.uint64(free[a]), np.uint64(free[np.uint64(b)])]
        for k in range(a):
            coef[k] = V[k, np.uint64(a)] * pivots[k]
        _subtract(row, V, earlier, coef, a, a)
        earlier[a], pivots[a] = a, row[a] + ridge
        if not pivots[a] > 0.1 * ridge:
            return False
        roots[a] = 1 / np.sqrt(pivots[a])
        for b in range(a // LANES * LANES, a + 1):
            row[np.uint64(b)] = 0.0
        for p in range(a // LANES * LANES, width, LANES):
            store(V, a * width + p, load(row, p) * (1 / pivots[a]))
    return True


@inner
def _whiten(V: Floats, roots: Floats, x: Floats, first: int) -> None:
    """x ← D^−½V⁻ᵀx, for an x that is zero before `first`."""
    count, width = V.shape
    for k in range(first, count):
        value = x[np.uint64(k)]
        for p in range(k // LANES * LANES, width, LANES):
            store(x, p, load(x, p) - load(V, k * width + p) * value)
    for p in range(0, width, LANES):
        store(x, p, load(x, p) * load(roots, p))


@inner
def _project(x: Floats, basis: Floats, count: int) -> None:
    """Remove from x its parts along the first `count` rows of an orthonormal basis."""
    for k in range(count):
        along = _dot(basis, k * len(x), x, 0)
        for p in range(0, len(x), LANES):
            store(x, p, load(x, p) - load(basis, k * len(x) + p) * along)


@inner
def _exact_step(K: Floats, F: Floats, beta: Floats, box: Box, free: Ints, groups: int) -> int:
    """Minimise over the free variables: a Newton step, cut at the first bound, and again.

    One factorisation serves throughout. In its whitened space each group's sum, and each variable
    that has met its bound, is one more direction to project out. Returns the number of cuts.
    """
    lower, upper, group = box
    count, width = len(free), padded(len(free))
    V = aligned(count * width, np.float64).reshape((count, width))
    basis = aligned((count + 2) * width, np.float64).reshape((count + 2, width))
    roots, pull, d = _zeros(width), _zeros(width), _zeros(width)
    if not _factor(K, free, V, roots):
        return count
    new, moving = np.empty(count), np.empty(count)
    levels, sizes = np.empty(2), np.empty(2)
    for a in range(count):
        levels[group[free[a]]] = F[free[a]]
    for a in range(count):
        new[a], moving[a] = beta[free[a]], 1.0
        pull[a] = F[free[a]] - levels[group[free[a]]]
    _whiten(V, roots, pull, 0)
    used, blocker = 0, -1
    for turn in range(count + groups):
        for a in range(count):
            d[a] = (group[free[a]] == turn) if turn < groups else (a == blocker)
        _whiten(V, roots, d, max(blocker, 0))
        before = _dot(d, 0, d, 0)
        _project(d, basis, used)
        _project(d, basis, used)
        length = _dot(d, 0, d, 0)
        if length > 1e-26 * before:
            for p in range(0, width, LANES):
                store(basis, used * width + p, load(d, p) * (1 / np.sqrt(length)))
            used += 1
        if turn < groups - 1:
            continue
        _project(pull, basis, used)
        for p in range(0, width, LANES):
            store(d, p, load(pull, p) * load(roots, p))
        for a in range(count - 2, -1, -1):
            d[np.uint64(a)] -= _dot(V, a * width, d, a)
        levels[0] = levels[1] = sizes[0] = sizes[1] = 0.0
        for a in range(count):
            levels[group[free[a]]] += d[a] * moving[a]
            sizes[group[free[a]]] += moving[a]
        levels[0], levels[1] = levels[0] / max(sizes[0], 1.0), levels[1] / max(sizes[1], 1.0)
        share, blocker = 1.0, -1
        for a in range(count):
            d[a] = (d[a] - levels[group[free[a]]]) * moving[a]  # the sums hold exactly
            room = (upper[free[a]] if d[a] > 0 else lower[free[a]]) - new[a]
            if abs(room) < abs(d[a]) * share:
                share, blocker = room / d[a], a
        for a in range(count):
            if d[a] != 0:
                new[a] = _move(new[a], share * d[a], upper[free[a]] if d[a] > 0 else lower[free[a]])
            pull[a] *= 1 - share
        if blocker < 0:
            break
        moving[blocker] = 0.0
    gain = 0.0
    for a in range(count):
        d[a] = new[a] - beta[free[a]]
        gain += d[a] * F[free[a]]
    _subtract(F, K, free, d, count, 0)
    for a in range(count):
        gain += d[a] * F[free[a]]
    for a in range(count):
        if gain > 0:
            beta[free[a]] = new[a]
        d[a] = -d[a]
    if not gain > 0:  # rounding spoilt the step
        _subtract(F, K, free, d, count, 0)
    return used


@inner
def _descend(
    K: Floats, F: Floats, beta: Floats, box: Box, tol: float, limit: int, ceiling: float
) -> int:
    """Pair steps, and an exact step whenever they have cost as much as it will.

    Stops at `tol`, after `limit` steps, or when a variable passes `ceiling`. Returns the steps.
    """
    lower, upper, group = box
    m, width = K.shape
    work = _zeros(5 * width).reshape((5, width))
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
            cuts, credit = _exact_step(K, F, beta, box, free[:count], groups), 0.0
        burst = max(BURST, int((cost - credit) / step_cost(width) / 2))


@inner
def step_cost(width: int) -> float:
    """The cycles of one pair step, roughly."""
    return 1.2 * width + 150.0


@compiled
def make_feasible(beta: Floats, box: Box, totals: Floats) -> None:
    """Clip beta to the box and restore each group's sum, moving free variables first."""
    lower, upper, group = box
    lacking, mass = totals.copy(), 0.0
    for v in range(len(beta)):
        if beta[v] >= upper[v] * (1 - 1e-12):
            beta[v] = upper[v]
        if beta[v] <= lower[v] * (1 - 1e-12):
            beta[v] = lower[v]
        lacking[group[v]] -= beta[v]
        mass += abs(beta[v])
    for choice in range(3):  # free variables, then those that are not zero, then any
        for v in range(len(beta)):
            need = lacking[group[v]]
            if abs(need) <= 1e-14 * mass:
                continue
            if choice == 2 or (beta[v] != 0 and (choice == 1 or lower[v] < beta[v] < upper[v])):
                moved = _move(beta[v], need, upper[v] if need > 0 else lower[v])
                lacking[group[v]] -= moved - beta[v]
                beta[v] = moved


@compiled
def inspect(F: Floats, beta: Floats, box: Box, bias: Floats) -> float:
    """The largest violation. Sets each group's bias: F's mean over its free variables, or else
    the middle of the interval that the bounded ones leave."""
    lower, upper, group = box
    violation, size = 0.0, 0.0
    for v in range(len(beta)):
        size = max(size, abs(beta[v]))
    for g in range(len(bias)):
        top = high = -np.inf
        bottom = low = np.inf
        level, count = 0.0, 0
        for v in range(len(beta)):
            mine, f = group[v] == g, F[v]
            dust = 1e-11 * min(size, upper[v] - lower[v])  # nearer to a bound than this is on it
            rises, falls = mine & (beta[v] < upper[v] - dust), mine & (beta[v] > lower[v] + dust)
            top = max(top, f if mine & (beta[v] < upper[v]) else -np.inf)
            bottom = min(bottom, f if mine & (beta[v] > lower[v]) else np.inf)
            high, low = max(high, f if rises else -np.inf), min(low, f if falls else np.inf)
            level += f * (rises & falls)  # a NaN anywhere reaches the result through this
            count += rises & falls
        violation = max(violation, top - bottom) if level == level else np.inf
        if count:
            bias[g] = level / count
        elif high > -np.inf and low < np.inf:
            bias[g] = (high + low) / 2
        else:
            bias[g] = high if high > -np.inf else low if low < np.inf else 0.0
    return violation


@inner
def _recompute(K: Floats, target: Floats, beta: Floats, F: Floats) -> None:
    rows, coef, count = np.empty(len(beta), np.int64), np.empty(len(beta)), 0
    for v in range(len(beta)):
        F[v], rows[np.uint64(count)], coef[np.uint64(count)] = target[v], v, beta[v]
        count += beta[v] != 0
    _subtract(F, K, rows, coef, count, 0)


@compiled
def rescale(before: Floats, old: Box, new: Box, beta: Floats) -> None:
    """Start from the last solution: grown with the box if that held it back, else as it is."""
    ratio = 1.0
    for v in range(len(beta)):
        if before[v] != 0 and (before[v] == old[0][v] or before[v] == old[1][v]):
            ratio = (new[1][v] - new[0][v]) / (old[1][v] - old[0][v])
            break
    for v in range(len(beta)):
        beta[v] = before[v] * (ratio if ratio < np.inf else 1.0)


@compiled
def follow(K: Floats, problems: tuple, answers: tuple, limits: tuple, first: int) -> int:
    """Solve and certify the problems from `first` on; returns the one to resume at after a pause.

    A problem whose `chained` is set starts from the solution before it; the flag is then cleared.
    """
    target, lower, upper, totals, group = problems
    betas, bias, violations, steps, chained = answers
    tol, budget, ceilings = limits
    F = _zeros(K.shape[1])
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
            done = _descend(K, F, beta, box, tol * (1 - 0.1 * attempt), limit, ceiling)
            steps[s] += done
            allowance -= done
    return len(betas)


@compiled
def improve(K: Floats, chosen: Ints, F: Floats, beta: Floats, box: Box, limits: tuple) -> tuple:
    """Optimise the `chosen` variables, whose block is K, down to a share of their violation.

    Updates beta but not F. Returns the variables that moved, by how much, and the steps taken.
    """
    tol, limit, ceiling = limits
    m = len(chosen)
    part, lower, upper, group = np.empty(m), np.empty(m), np.empty(m), np.empty(m, np.int64)
    slopes = _zeros(K.shape[1])
    for a in range(m):
        v = chosen[a]
        part[a], slopes[a] = beta[v], F[v]
        lower[a], upper[a], group[a] = box[0][v], box[1][v], box[2][v]
    limit = min(limit, int(PAUSE / step_cost(K.shape[1])))
    steps = _descend(K, slopes, part, (lower, upper, group), tol, limit, ceiling)
    moved, change, count = np.empty(m, np.int64), np.empty(m), 0
    for a in range(m):
        moved[count], change[count] = chosen[a], part[a] - beta[chosen[a]]
        count += part[a] != beta[chosen[a]]
        beta[chosen[a]] = part[a]
    return moved[:count], change[:count], steps

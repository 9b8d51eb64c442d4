"""The constraints and the optimality condition of SMO's problem, compiled.

F = t − Kβ. In a group, the violation is the largest F that may rise minus the smallest F that may
fall; with β = yα that is LIBSVM's m(α) − M(α).
"""

import numpy as np

from svmlab.arrays import Floats
from svmlab.kernels.compiling import compiled, inlined
from svmlab.solvers.dual import Box

RETRIES = 6  # times that the running F may claim what the recomputed one denies


@inlined
def move(beta: float, step: float, bound: float) -> float:
    """beta + step, landing exactly on the bound ahead if only rounding would separate them."""
    return bound if abs(bound - beta) <= abs(step) * (1 + 1e-12) else beta + step


@compiled(nogil=False)
def make_feasible(beta: Floats, box: Box, totals: Floats) -> None:
    """Clip beta to the box and restore each group's sum, moving free variables first."""
    lower, upper, group = box
    lacking, mass = totals.copy(), 0.0
    for v in range(len(beta)):
        if beta[v] == 0:
            continue
        if beta[v] >= upper[v] * (1 - 1e-12):
            beta[v] = upper[v]
        if beta[v] <= lower[v] * (1 - 1e-12):
            beta[v] = lower[v]
        lacking[group[v]] -= beta[v]
        mass += abs(beta[v])
    for choice in range(3):  # free variables, then those that are not zero, then any
        if max(abs(lacking[0]), abs(lacking[-1])) <= 1e-14 * mass:
            return
        for v in range(len(beta)):
            need = lacking[group[v]]
            if abs(need) <= 1e-14 * mass:
                continue
            if choice == 2 or (beta[v] != 0 and (choice == 1 or lower[v] < beta[v] < upper[v])):
                moved = move(beta[v], need, upper[v] if need > 0 else lower[v])
                lacking[group[v]] -= moved - beta[v]
                beta[v] = moved


@compiled(nogil=False)
def rescale(before: Floats, old: Box, new: Box, beta: Floats) -> None:
    """Start from the last solution: grown with the box if that held it back, else as it is."""
    ratio = 1.0
    for v in range(len(beta)):
        if before[v] != 0 and (before[v] == old[0][v] or before[v] == old[1][v]):
            ratio = (new[1][v] - new[0][v]) / (old[1][v] - old[0][v])
            break
    for v in range(len(beta)):
        beta[v] = before[v] * (ratio if ratio < np.inf else 1.0)


@compiled(nogil=False)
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
            dust = 1e-11 * min(max(size, 0.01), upper[v] - lower[v])  # this near a bound is on it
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

"""A start for the linear kernel, by Mehrotra's interior-point method.

With K = ZZᵀ a step costs rows × columns², and a few dozen steps do at any C, where SMO may need
millions. The result is rounded onto its bounds; SMO then finishes and certifies it.
"""

from collections.abc import Iterator

import numpy as np
from scipy.linalg import LinAlgError, cho_factor, cho_solve

from svmlab.arrays import Floats
from svmlab.solvers.conditions import inspect, make_feasible
from svmlab.solvers.dual import Dual
from svmlab.threads import checkpoint, pmap

MOST_STEPS = 150
TILE_CELLS = 1 << 17


def approach(rows: Floats, dual: Dual, s: int, tol: float) -> Floats | None:
    """The least violating feasible point found for problem s, whose bounds must be finite."""
    box, target, totals = dual.box(s), dual.target_of(s), dual.totals[s]
    Z = rows if dual.rows is None else rows[dual.rows]
    best, least, bias = None, np.inf, np.empty(len(totals))
    with np.errstate(all="ignore"):
        for beta in _candidates(Z, dual, s):
            make_feasible(beta, box, totals)
            violation = inspect(target - Z @ (beta @ Z), beta, box, bias)
            if violation < least:
                best, least = beta, violation
            if violation <= tol / 2:
                break
    return best


def _moments(E: Floats, weights: Floats) -> Floats:
    """EᵀWE, summed in an order that does not depend on the threads."""
    step, roots = max(TILE_CELLS // E.shape[1], 512), np.sqrt(weights)[:, None]

    def part(starts: range) -> Floats:
        total = np.zeros((E.shape[1],) * 2)
        for start in starts:
            scaled = E[start : start + step] * roots[start : start + step]
            total += scaled.T @ scaled
        return total

    starts = range(0, len(E), step)
    return np.sum(pmap(part, [starts[k::8] for k in range(min(8, len(starts)))]), axis=0)


def _candidates(Z: Floats, dual: Dual, s: int) -> Iterator[Floats]:
    """The iterates near the end, rounded.

    `room` has the distances to the lower and upper bounds, `price` their multipliers, and `plane`
    the weights and each group's bias.
    """
    (lower, upper, group), target, totals = dual.box(s), dual.target_of(s), dual.totals[s]
    width, span = Z.shape[1], upper - lower
    E = np.hstack([Z, np.eye(len(totals))[group]])
    identity = np.repeat([1.0, 0.0], [width, len(totals)])
    wanted = np.concatenate([np.zeros(width), totals])
    level = max(np.abs(target - target.mean()).mean(), 1e-3) if target.any() else 1.0
    room, price = np.tile(span / 2, (2, 1)), np.full((2, len(span)), level)
    plane = np.zeros(E.shape[1])
    for _ in range(MOST_STEPS):
        products = room * price
        mu = products.mean()
        progress = mu / (level * span.mean())
        checkpoint(f"interior point: duality gap {progress:.1g}")
        if progress < 1e-8:
            blocked = room * level < price * span
            inside = lower + room[0]
            yield np.where(blocked[0], lower, np.where(blocked[1], upper, inside))
        if not 1e-19 < progress < np.inf:
            return
        inverse = 1 / room
        ratio = price * inverse
        weights = 1 / (ratio[0] + ratio[1])
        system = _moments(E, weights)
        system.flat[:: len(system) + 1] += identity + 1e-15 * system.diagonal()
        try:
            factor = cho_factor(system, check_finite=False)
        except LinAlgError:
            return
        F = target - E @ plane
        beta, known = lower + room[0], identity * plane + wanted

        pull: Floats | float = 0.0  # the predictor aims at no gap, the corrector at the path
        for corrector in (False, True):
            force = F + (pull[0] - pull[1] if corrector else 0.0)  # type: ignore[index]
            turn = cho_solve(factor, (beta + weights * force) @ E - known, check_finite=False)
            move = weights * (force - E @ turn)
            moves = np.stack([move, -move])
            changes = pull - price - ratio * moves
            step = 1 / max(1.0, -(moves * inverse).min(), -(changes / price).min())
            if not corrector:
                second = moves * changes
                reached = (1 - step) * mu + step**2 * second.mean()
                pull = (mu * min(reached / mu, 1.0) ** 3 - second) * inverse
        step *= 0.995
        room, price, plane = room + step * moves, price + step * changes, plane + step * turn

"""The one SMO: every formulation's dual is solved and certified here."""

from functools import partial

import numpy as np

from svmlab.arrays import Floats
from svmlab.kernels.gram import Gram
from svmlab.kernels.memo import remembering
from svmlab.solvers.blocks import solve_by_blocks
from svmlab.solvers.conditions import make_feasible, rescale
from svmlab.solvers.copies import merge
from svmlab.solvers.dual import Answer, Dual
from svmlab.solvers.interior import approach
from svmlab.solvers.steps import follow
from svmlab.threads import checkpoint

HELD = 768  # up to this many variables, the whole matrix is one block
HELD_FOR_PATH = 2048  # the same, when three or more problems share it,
HELD_FOR_MANY = 3072  # and when they are very many or its values are costly
INTERIOR_WIDTH, INTERIOR_CELLS = 2048, 1 << 28  # the largest linear problem made dense


def solve(
    gram: Gram,
    dual: Dual,
    tol: float,
    max_iter: int = -1,
    start: Floats | None = None,
    chain: bool = True,
) -> Answer:
    """Solve each problem of a path. An answer is converged if its violation is at most `tol`.

    The first problem starts at `start`, made feasible. The others start at the solution before
    them if `chain`, and at `start` if not. `max_iter` bounds each one's pair steps; −1 is a bound
    far above what a problem that can converge needs.
    """
    merged = merge(gram, dual) if len(dual.group) > HELD else None
    if merged is None:
        return _solve_path(gram, dual, float(tol), max_iter, start, chain)
    start = None if start is None else merged.add_up(start)
    answer = _solve_path(merged.gram, merged.dual, float(tol), max_iter, start, chain)
    answer.beta = merged.share_out(answer.beta)
    return answer


def _solve_path(
    gram: Gram, dual: Dual, tol: float, max_iter: int, start: Floats | None, chain: bool
) -> Answer:
    count, m = dual.lower.shape
    budget = int(max_iter) if max_iter >= 0 else 2_000_000 + 500 * m
    # With no upper bounds the dual may have no minimum. Past the ceiling, Kβ is rounding noise.
    open_ended = dual.upper.max(axis=1) == np.inf
    ceilings = np.where(open_ended, max(tol, 1e-6) * 1e13 / gram.scale, 1e150 / gram.scale)
    beta = np.zeros((count, m))
    if start is not None:
        beta[:] = start
    answer = Answer(beta, np.zeros(dual.totals.shape), np.zeros(count), np.zeros(count, np.int64))
    chained = np.zeros(count, bool)
    chained[1:] = chain

    costly = not chain or (gram.rows.width >= 32 and gram.kernel.name != "linear")
    if m <= (HELD if count < 3 and chain else HELD_FOR_MANY if costly else HELD_FOR_PATH):
        K = (gram if dual.rows is None else gram.take(dual.rows)).padded()
        problems = dual.target, dual.lower, dual.upper, dual.totals, dual.group
        answers = beta, answer.bias, answer.violation, answer.steps, chained
        s = 0
        while (s := follow(K, problems, answers, (tol, budget, ceilings), s)) < count:
            checkpoint(f"KKT violation {answer.violation[s]:.2g}, going to {tol:g}")
    else:
        gram = remembering(gram, partial(_mostly_support, gram, dual))
        for s in range(count):
            if chained[s]:
                rescale(beta[s - 1], dual.box(s - 1), dual.box(s), beta[s])
            make_feasible(beta[s], dual.box(s), dual.totals[s])
            _solve_large(gram, dual, s, answer, (tol, budget, ceilings[s]))
    if open_ended.any():
        answer.unbounded = np.flatnonzero(np.abs(beta).max(axis=1) > ceilings).tolist()
    return answer


def _mostly_support(gram: Gram, dual: Dual) -> bool:
    """Whether most rows of a sample are support vectors of the first problem, solved roughly."""
    count = len(dual.group)
    some = np.linspace(0, count - 1, HELD // 2).astype(np.int64)
    target, lower, upper = (x[:1].take(some, 1) for x in (dual.target, dual.lower, dual.upper))
    sample = Dual(target, lower, upper, dual.totals[:1] * len(some) / count, dual.group[some])
    rows = gram.take(some if dual.rows is None else dual.rows[some])
    beta = _solve_path(rows, sample, 0.01, 4 * len(some), None, chain=True).beta
    return int(np.count_nonzero(beta)) / len(some) * count > len(gram) / 2


def _solve_large(
    gram: Gram, dual: Dual, s: int, answer: Answer, limits: tuple[float, int, float]
) -> None:
    """By blocks. If the kernel is linear and they are slow, from an interior-point start."""
    tol, budget, ceiling = limits
    beta, bias, width = answer.beta[s], answer.bias[s], gram.rows.width
    span = dual.upper[s] - dual.lower[s]
    narrow = width <= INTERIOR_WIDTH and len(beta) * width <= INTERIOR_CELLS
    if gram.kernel.name == "linear" and narrow and span.min() > 0 and span.max() < np.inf:
        trial = min(budget, 2000 + 40 * width + width**2 // 4)  # a fraction of its cost
        violation, answer.steps[s] = solve_by_blocks(
            gram, dual, s, beta, bias, (tol, trial, ceiling)
        )
        if violation > tol and trial < budget:
            near = approach(gram.rows.dense(), dual, s, tol)
            if near is not None:
                beta[:], answer.algorithm = near, "interior point + smo"
        limits = tol, budget - int(answer.steps[s]), ceiling
    answer.violation[s], steps = solve_by_blocks(gram, dual, s, beta, bias, limits)
    answer.steps[s] += steps

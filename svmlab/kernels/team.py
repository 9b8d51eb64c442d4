"""Kernel blocks and products for a compiled loop, shared among threads as they come.

Such a product takes about as long as waking a thread does. So helpers wait in `serve`, awake, and
claim pieces of each job from a board. The leader claims pieces too, and so never needs them.
"""

import sys
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numba import types

from svmlab.arrays import Floats, Ints
from svmlab.kernels import tiles
from svmlab.kernels.compiling import compiled, inlined, inner, intrinsic, pasted
from svmlab.kernels.functions import Form
from svmlab.kernels.gram import Gram
from svmlab.kernels.rows import PACK_WORK
from svmlab.kernels.simd import LANES, aligned, padded, zeros
from svmlab.threads import pmap, thread_count

SHARED_WORK = 1e6  # multiply-adds for each thread that takes part in a job
EXACT_ROWS = 2048  # packed at a time, so that little fresh memory is touched
# Places on the board; those that different threads write are on different cache lines.
UNCLAIMED, OVER, FINISHED, JOB, PIECES, ROWS, COLUMNS, THREADS = 0, 1, 16, 32, 33, 34, 35, 36
PACK, BLOCK, PRODUCT, EXACT = range(4)  # only the last is in float64

_give_way = types.ExternalFunction(
    "SwitchToThread" if sys.platform == "win32" else "sched_yield", types.int32()
)


class Team(NamedTuple):
    X: Floats
    members: Ints  # the matrix's rows of X
    centre: Floats
    form: Form
    panels: Floats  # the rows that products are for
    totals: Floats  # what products are added to: one row, with a number for each of those
    exact_totals: Floats  # the same for exact products, which are for all the members
    square: Floats  # a block's rows, packed
    block: Floats
    rows: Ints  # the job's rows of X
    coef: Floats
    board: Ints


def rough_error(gram: Gram) -> float:
    """The typical error of a team's kernel value; 0 if no team can work on this kernel."""
    kernel, rows = gram.kernel, gram.fused
    if rows is None or not 1e-30 < rows.spread()[1] < 1e30:
        return 0.0
    if kernel.radial:
        rate = kernel.gamma if kernel.name == "exponential" else kernel.gamma**0.5
        return 6e-8 * (1 + rate * rows.spread()[1] ** 0.5)
    if kernel.name == "sigmoid":
        return 6e-8 * (1 + kernel.gamma * float(rows.norms().max()))
    return 6e-8 * (1 + kernel.degree) * gram.scale if 1e-15 < gram.scale < 1e15 else 0.0


def assemble(gram: Gram, totals: Floats, exact_totals: Floats, largest_block: int) -> Team:
    """A team for rows of `gram`. Both totals need a float32 vector's length to spare."""
    rows, form = gram.fused, gram.kernel.form
    assert rows is not None
    height, count = rows.width + rows.expands(form), max(len(totals), len(exact_totals))
    square = tiles.empty_panels(largest_block, height, np.float32)
    return Team(
        rows.data,
        rows.index,
        rows.spread()[0] if gram.kernel.radial else np.zeros(rows.width),
        form,
        tiles.empty_panels(count, height, np.float32),
        totals[None],
        exact_totals[None],
        square,
        tiles.allocate((len(square) * square.shape[2]) ** 2, np.float64),
        np.empty(count, np.int64),
        np.empty((1, count)),
        np.zeros(THREADS + 1, np.int64),
    )


def run(team: Team, lead: Callable[[], object]) -> None:
    """Call `lead`, with as many helpers as its products can use."""
    count, height, lanes = team.panels.shape
    work = count * lanes * (height + 20) * len(team.square) * lanes
    threads = max(1, min(thread_count(), int(work / (8 * SHARED_WORK))))
    team.board[OVER], team.board[THREADS] = 0, threads

    def take_part(number: int) -> None:
        try:
            serve(team, OVER, 1) if number else lead()
        finally:
            team.board[OVER] = 1

    pmap(take_part, range(threads))


def _atomic(operation: str) -> Any:
    """board[place] is read, or changed, in one indivisible step; the old value is returned."""

    def typer(typing: Any, board: Any, place: Any, value: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            cell = builder.gep(context.make_array(board)(context, builder, args[0]).data, [args[1]])
            if operation == "read":
                return builder.load_atomic(cell, "acquire", 8)
            return builder.atomic_rmw(operation, cell, args[2], "acq_rel")

        return types.int64(board, types.int64, types.int64), emit

    return intrinsic(typer)


_read, _add, _swap = _atomic("read"), _atomic("add"), _atomic("xchg")


@inlined
def _block_of(team: Team, rows: int) -> Floats:
    lanes = team.square.shape[2]
    width = (rows + lanes - 1) // lanes * lanes
    return team.block[: rows * width].reshape((rows, width))


@inner
def _add_exactly(team: Team, rows: int, first: int, stop: int) -> None:
    """The product's share for members[first:stop]. Differences are exact without a centre."""
    index, height = team.members[first:stop], team.panels.shape[1]
    centre = team.centre if height > team.X.shape[1] else zeros(team.X.shape[1])
    count = padded(len(index)) // LANES
    panels = aligned(count * height * LANES, np.float64).reshape((count, height, LANES))
    tiles.pack(team.X, index, centre, panels)
    others = team.X, team.rows[:rows], centre
    tiles.evaluate(panels, others, team.form, team.coef, team.exact_totals, first)


@compiled
def serve(team: Team, until: int, reaches: int) -> None:
    """Do pieces of the jobs on the board until its number at `until` reaches this."""
    board, lanes = team.board, team.panels.shape[2]
    while _read(board, until, 0) < reaches:
        piece = _add(board, UNCLAIMED, -1) - 1 if _read(board, UNCLAIMED, 0) > 0 else -1
        if piece < 0:
            _give_way()
            continue
        rows, count = board[ROWS], (board[COLUMNS] + lanes - 1) // lanes
        extent = rows if board[JOB] == BLOCK else count
        a, b = extent * piece // board[PIECES], extent * (piece + 1) // board[PIECES]
        if board[JOB] == PACK:
            index = team.rows[a * lanes : min(b * lanes, board[COLUMNS])]
            tiles.pack(team.X, index, team.centre, team.panels[a:b])
        elif board[JOB] == EXACT:
            for first in range(a * lanes, b * lanes, EXACT_ROWS):
                _add_exactly(team, rows, first, min(first + EXACT_ROWS, b * lanes))
        else:
            if board[JOB] == BLOCK:
                panels, index, coef = team.square[:count], team.rows[a:b], team.coef[:0]
                out, column = _block_of(team, rows)[a:b], 0
            else:
                panels, index, coef = team.panels[a:b], team.rows[:rows], team.coef
                out, column = team.totals, a * lanes
            tiles.evaluate(panels, (team.X, index, team.centre), team.form, coef, out, column)
        _add(board, FINISHED, 1)


@inner
def _post(team: Team, job: int, rows: int, columns: int) -> int:
    """Put a job on the board; returns the number of its pieces."""
    board = team.board
    # A block that another core wrote is slow to read, which costs as much as many columns do.
    work = rows * columns * (team.X.shape[1] + (-40 if job == BLOCK else 20))
    pieces = max(1, min(board[THREADS], int(work / SHARED_WORK))) if rows else 0
    board[JOB], board[PIECES], board[ROWS], board[COLUMNS] = job, pieces, rows, columns
    board[FINISHED] = 0
    _swap(board, UNCLAIMED, pieces)
    return pieces


@pasted
def _do(team: Team, job: int, rows: int, columns: int) -> None:
    serve(team, np.int64(FINISHED), _post(team, np.int64(job), np.int64(rows), columns))


@inlined
def _name_rows(team: Team, rows: Ints, places: Ints) -> None:
    for a in range(len(places)):
        team.rows[a] = rows[places[a]]


@pasted
def aim_at(team: Team, rows: Ints) -> None:
    """From now on, products are for X[rows]."""
    for a in range(len(rows)):
        team.rows[a] = rows[a]
    _do(team, PACK, PACK_WORK, len(rows))


@pasted
def block(team: Team, rows: Ints, places: Ints) -> Floats:
    """The kernel matrix of X[rows[places]], padded."""
    _name_rows(team, rows, places)
    tiles.pack(team.X, team.rows[: len(places)], team.centre, team.square)
    _do(team, BLOCK, len(places), len(places))
    return _block_of(team, len(places))


@pasted
def subtract(team: Team, count: int, rows: Ints, places: Ints, coef: Floats) -> None:
    """totals[:count] −= K(the rows aimed at, X[rows[places]]) @ coef."""
    _name_rows(team, rows, places)
    for a in range(len(places)):
        team.coef[0, a] = -coef[a]
    _do(team, PRODUCT, len(places), count)


@pasted
def add_exactly(team: Team, places: Ints, coef: Floats) -> None:
    """exact_totals += K(X[members], X[members[places]]) @ coef."""
    _name_rows(team, team.members, places)
    for a in range(len(places)):
        team.coef[0, a] = coef[a]
    _do(team, EXACT, len(places), len(team.members))

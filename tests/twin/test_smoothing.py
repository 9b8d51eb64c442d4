import subprocess
import sys

import numpy as np
import pytest
from numpy.polynomial import chebyshev
from scipy.interpolate import BPoly
from scipy.optimize import linprog

from svmlab.cli.smoothing import Layout, smoothing
from svmlab.errors import InputError
from svmlab.smoothing import bernstein, largest_error, minimax, remez, smoother

ORDERS = range(1, 17)
LINE = np.linspace(-3, 3, 60_001)
QUARTIC = [0.033810449639, 0.5, 0.965149684872, 0, -0.532770584150]


@pytest.mark.parametrize(
    ("family", "orders", "coefficients", "error"),
    [
        (bernstein, [1], [1 / 2, 1 / 2], 1 / 2),
        (bernstein, [2, 3], [1 / 4, 1 / 2, 1 / 4], 1 / 4),
        (bernstein, [4, 5], [3 / 16, 1 / 2, 3 / 8, 0, -1 / 16], 3 / 16),
        (minimax, [1], [1 / 4, 1 / 2], 1 / 4),
        (minimax, [2, 3], [1 / 16, 1 / 2, 1 / 2], 1 / 16),
        (minimax, [4, 5], QUARTIC, 0.0338104496),
    ],
)
def test_known_polynomials(family, orders, coefficients, error):
    for order in orders:
        assert family(order).coef == pytest.approx(coefficients, abs=1e-11)
        assert abs(largest_error(family(order))[1]) == pytest.approx(error, abs=1e-10)


@pytest.mark.parametrize("order", ORDERS)
def test_bernstein_is_scipys(order):
    nodes, x = np.linspace(-1, 1, order + 1), np.linspace(-1, 1, 101)
    expected = BPoly(np.maximum(nodes, 0)[:, None], [-1, 1])
    assert bernstein(order)(x) == pytest.approx(expected(x), abs=1e-13)


@pytest.mark.parametrize("order", ORDERS)
def test_minimax_matches_a_linear_programme(order):
    x = np.sin(np.linspace(-np.pi / 2, np.pi / 2, 2401))
    basis, target, ones = chebyshev.chebvander(x, order), np.maximum(x, 0), np.ones((len(x), 1))
    best = linprog(
        np.eye(order + 2)[-1],
        A_ub=np.block([[basis, -ones], [-basis, -ones]]),
        b_ub=np.r_[target, -target],
        bounds=(None, None),
    )
    assert minimax(order)(x) == pytest.approx(basis @ best.x[:-1], abs=1e-5)
    assert abs(largest_error(minimax(order))[1]) == pytest.approx(best.fun, abs=1e-6)


@pytest.mark.parametrize("order", ORDERS)
def test_remez_raises_a_levelled_error_that_alternates(order):
    steps = remez(order, 1e-12)
    assert (np.diff([step.levelled for step in steps]) > -1e-15).all()
    last = steps[-1]
    errors = last.polynomial(last.points) - np.maximum(last.points, 0)
    assert len(errors) == order + 2
    assert (errors[1:] * errors[:-1] < 0).all()
    assert abs(errors) == pytest.approx(last.error, abs=1e-10)


def test_remez_iteration_counts():
    assert [len(remez(order)) for order in range(1, 6)] == [3, 3, 5, 5, 7]


def test_splice_points():
    second, fourth = smoother("chebyshev"), smoother("chebyshev", 4)
    assert (second.lo, second.hi) == pytest.approx(((2**0.5 - 2) / 4, 0.5))
    assert (fourth.lo, fourth.hi) == pytest.approx((-0.0799007539, 0.2844315831), abs=1e-10)


@pytest.mark.parametrize("order", range(2, 17))
@pytest.mark.parametrize(("name", "family"), [("chebyshev", minimax), ("bernstein", bernstein)])
def test_spliced_loss_is_convex_and_smooth_and_keeps_its_error(name, family, order):
    q = smoother(name, order)(LINE)
    curvature = np.diff(q**2 / 2, 2) / (LINE[1] - LINE[0]) ** 2
    assert curvature.min() > -1e-5
    assert curvature.max() < 3  # a kink or a jump would show as thousands
    error = abs(largest_error(family(order))[1])
    assert abs(q - np.maximum(LINE, 0)).max() == pytest.approx(error, abs=1e-9)


def test_the_other_smoothings_and_sharpness():
    x = LINE[::100]
    spline = np.select([x < -1, x < 0, x < 1], [0, (1 + x) ** 3 / 6, x + (1 - x) ** 3 / 6], x)
    assert smoother("spline")(x) == pytest.approx(spline, abs=1e-14)
    assert smoother("sigmoid")(x) == pytest.approx(np.log1p(np.exp(5 * x)) / 5)
    assert smoother("exact")(x) == pytest.approx(np.maximum(x, 0))
    for q in map(smoother, ["chebyshev", "bernstein", "sigmoid", "spline"]):
        assert q.sharpened(3)(x) == pytest.approx(q(3 * x) / 3, abs=1e-14)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: minimax(17), "1 to 16"),
        (lambda: bernstein(0), "1 to 16"),
        (lambda: bernstein(2.5), "whole number"),
        (lambda: remez(2, 0), "epsilon"),
        (lambda: smoother("chebyshev", 1), "order 1"),
        (lambda: smoother("spline", 3), "no order"),
        (lambda: smoother("taylor"), "choose from"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_the_command_prints_three_tables_within_100_columns(capsys):
    smoothing(order=[2, 16])
    text = capsys.readouterr().out
    for expected in ["0.25 + 0.5x + 0.25x²", "0.0625 + 0.5x + 0.5x²", "-1, -0.5, 0, 0.5", "Remez"]:
        assert expected in text
    assert max(map(len, text.splitlines())) <= 100
    smoothing(order=[4], digits=11, format=Layout.markdown)
    assert "| 0.033810449639 + 0.5x + 0.96514968487x²" in capsys.readouterr().out


def test_polynomials_load_without_the_compiler():
    code = "import sys, svmlab.smoothing; sys.exit(len({'numba', 'sklearn'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0

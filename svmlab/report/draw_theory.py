"""Figures that need no records: the smoothing functions and the VC confidence."""

import numpy as np
from scipy.optimize import brentq

from svmlab.bounds import vc_bound
from svmlab.report.canvas import COLOURS, DASHES, GREY, Drawing, Look, Sheet
from svmlab.smoothing import DEFAULT_ORDERS, SMOOTHINGS, minimax, smoother


def _dashed(index: int) -> Look:
    return {"color": COLOURS[index], "linestyle": DASHES[index]}


def smoothing() -> Drawing:
    x = np.linspace(-1, 1, 401)
    plus = np.maximum(x, 0)
    sheet = Sheet([["Function"], ["Error"]], columns=2, aspect=0.7)
    functions, errors = sheet.axes
    lines = {"max(0, x)": functions.plot(x, plus, color=GREY, linewidth=2.5, alpha=0.5)[0]}
    errors.axhline(0, color=GREY, linewidth=2.5, alpha=0.5)
    for index, name in enumerate(name for name in SMOOTHINGS if name != "exact"):
        q = smoother(name)(x)
        label = f"{name.capitalize()} {DEFAULT_ORDERS.get(name, '')}".strip()
        lines[label] = functions.plot(x, q, **_dashed(index))[0]
        errors.plot(x, q - plus, **_dashed(index))
    bare = minimax(2)(x)
    lines["Chebyshev 2, not continued"] = functions.plot(x, bare, linewidth=0.5, **_dashed(0))[0]
    errors.plot(x, bare - plus, linewidth=0.5, **_dashed(0))
    functions.set(xlabel="x", ylabel="q(x)")
    errors.set(xlabel="x", ylabel="q(x) − max(0, x)")
    sheet.legend(lines)
    caption = (
        "The functions q that the smooth twin machines use in place of max(0, x), and their "
        "errors. Chebyshev's polynomial is continued by 0 to the left of its root, and with "
        "slope 1 to the right of the point where it reaches that slope."
    )
    return Drawing("", caption, sheet.figure)


def vc_confidence() -> Drawing:
    ratios = np.geomspace(1e-4, 1, 200)
    sheet = Sheet([["VC confidence, η = 0.05"]], columns=1, aspect=0.75)
    axes, lines = sheet.axes[0], {}
    for index, n in enumerate((10_000, 20)):
        shares = ratios[ratios * n >= 1]
        terms = [vc_bound(share * n, n) for share in shares]
        lines[f"n = {n:,}"] = axes.plot(shares, terms, **_dashed(index))[0]
    crossing = brentq(lambda share: vc_bound(share * 10_000, 10_000) - 1, 0.01, 1)
    axes.plot([0, crossing, crossing], [1, 1, 0], color=GREY, linestyle=":", linewidth=0.8)
    axes.annotate(f"h/n = {crossing:.2f}", (crossing, 0), (4, 5), textcoords="offset points")
    axes.set(xlim=(0, 1), ylim=(0, None), xlabel="VC dimension over training rows, h/n")
    axes.set_ylabel("Term added to the training error")
    sheet.legend(lines)
    caption = (
        "Vapnik's confidence term √((h(ln(2n/h) + 1) − ln(η/4))/n). For n = 10,000 it passes 1 "
        f"at h/n = {crossing:.2f}, beyond which the bound says nothing."
    )
    return Drawing("", caption, sheet.figure)

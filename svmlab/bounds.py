"""Vapnik's bound on the gap between training and test error."""

import math

from svmlab.errors import InputError


def vc_bound(h: float, n: int, eta: float = 0.05) -> float:
    """The term added to the training error of n rows at VC dimension h, at confidence 1 − eta."""
    if not (0 < h <= 2 * n and 0 < eta < 1):
        raise InputError(f"vc_bound needs 0 < h ≤ 2n and 0 < eta < 1; got {h=}, {n=}, {eta=}")
    return math.sqrt((h * (math.log(2 * n / h) + 1) - math.log(eta / 4)) / n)

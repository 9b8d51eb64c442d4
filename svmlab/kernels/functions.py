"""The kernel functions, as settings. Their arithmetic is in `tiles`."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

NAMES = ("linear", "poly", "sigmoid", "rbf", "exponential")
LINEAR, POLY, SIGMOID, RBF, EXPONENTIAL, DISTANCE = range(6)

Form = tuple[int, float, float, int]  # code, gamma, coef0, degree


@dataclass(frozen=True)
class Kernel:
    """`name` is one of NAMES, "precomputed", or "callable" with a `function` of two row sets."""

    name: str = "rbf"
    gamma: float = 1.0
    degree: int = 3
    coef0: float = 0.0
    function: Callable[..., Any] | None = None

    @cached_property
    def form(self) -> Form:
        """The kernel as compiled code takes it."""
        return NAMES.index(self.name), float(self.gamma), float(self.coef0), int(self.degree)

    @property
    def radial(self) -> bool:
        """Whether it is a function of distance, and so 1 on the diagonal."""
        return self.name in ("rbf", "exponential")

    @property
    def indefinite(self) -> bool:
        """Whether its matrices may have negative eigenvalues, and its duals local minima."""
        return self.name == "sigmoid" or (self.name == "poly" and self.coef0 < 0)

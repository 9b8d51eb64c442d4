"""Every built-in solver and reducer. The config check and `svmlab methods` read this."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from importlib import import_module
from typing import Any

from svmlab.spec import values
from svmlab.spec.values import FLAG, FRACTION, NOT_NEGATIVE, POSITIVE, SHARE, Kind, one_of, whole

CLASSIFICATION, REGRESSION = "classification", "regression"
KERNELS = ("linear", "poly", "rbf", "exponential", "sigmoid")


@dataclass(frozen=True)
class Parameter:
    kind: Kind
    default: Any
    help: str
    kernels: tuple[str, ...] = KERNELS  # the kernels with which it has any effect
    tunable: bool = True


@dataclass(frozen=True)
class MethodSpec:
    name: str
    summary: str
    target: str | None  # the class, below the svmlab package
    parameters: dict[str, Parameter] = field(default_factory=dict)
    task: str | None = CLASSIFICATION  # None: either
    presets: dict[str, Any] = field(default_factory=dict)

    def load(self) -> Any:
        """The estimator class, to be called with `presets` and a method's settings."""
        module, _, name = f"svmlab.{self.target}".rpartition(".")
        return getattr(import_module(module), name)

    @cached_property
    def defaults(self) -> dict[str, Any]:
        return {key: parameter.default for key, parameter in self.parameters.items()}

    def applies(self, key: str, kernels: Iterable[Any]) -> bool:
        """Whether the key is a parameter that has an effect with any of these kernels."""
        if key not in self.parameters:
            return False
        needed = self.parameters[key].kernels
        return needed == KERNELS or any(kernel in needed for kernel in kernels)


_KERNEL = {
    "kernel": Parameter(one_of(*KERNELS), "rbf", "the kernel"),
    "gamma": Parameter(POSITIVE | one_of("scale", "auto"), "scale", "kernel width", KERNELS[1:]),
    "degree": Parameter(whole(1), 3, "the polynomial's degree", ("poly",)),
    "coef0": Parameter(values.ANY_NUMBER, 0.0, "the kernel's constant", ("poly", "sigmoid")),
}
_SMO = _KERNEL | {
    "tol": Parameter(POSITIVE, 1e-3, "the largest KKT violation allowed"),
    "max_iter": Parameter(whole(-1), -1, "the most steps; -1 sets the limit from the size"),
}
_C = {"C": Parameter(POSITIVE, 1.0, "the penalty on errors")}
_HARD = values.number("a number above 0, or .inf", gt=0, allow_inf_nan=True)
_NU = {"nu": Parameter(SHARE, 0.5, "bounds the shares of errors and of support vectors")}
_MULTICLASS = {"multiclass": Parameter(one_of("ovo", "ovr"), "ovo", "one-vs-one or one-vs-rest")}
_CLASSES = _MULTICLASS | {
    "class_weight": Parameter(
        one_of("balanced") | values.WEIGHTS, None, "scales each class's penalty", tunable=False
    )
}
_TWIN = {
    **_C,
    "C2": Parameter(POSITIVE, None, "the second plane's penalty, if it is not C"),
    **_KERNEL,
    "ridge": Parameter(POSITIVE, 0.01, "the penalty on each plane's coefficients"),
    "fitness": Parameter(FLAG, False, "weigh down rows far from their class's mean"),
    "normalize": Parameter(FLAG, False, "divide each distance by its plane's norm"),
    "rank": Parameter(whole(1) | one_of("auto"), "auto", "cap on the kernel's rank", KERNELS[1:]),
    **_CLASSES,
}
_DUAL = _TWIN | {
    "tol": Parameter(POSITIVE, 1e-6, "the largest KKT violation allowed"),
    "max_iter": Parameter(whole(1), 1000, "the most rounds"),
}
_SMOOTH = _DUAL | {
    "fitness": replace(_TWIN["fitness"], default=True),
    "tol": Parameter(POSITIVE, 1e-10, "stop when a step gains less than this share"),
}
_SHARPNESS = {"sharpness": Parameter(POSITIVE, 1.0, "smooth with q(sx)/s")}
_FORM = Parameter(one_of("squared", "quadratic"), "squared", "quadratic: orders 2 and 3 only")


def _smooth(name: str, summary: str, order: int | None = None) -> MethodSpec:
    parameters = _SMOOTH if name == "exact" else _SMOOTH | _SHARPNESS
    if order:
        degree = Parameter(whole(2, 16), order, "the smoothing polynomial's order")
        parameters = parameters | {"order": degree, "form": _FORM}
    return MethodSpec(
        f"stwsvm-{name}",
        f"smooth twin SVM, {summary}",
        "machines.twin.SmoothTwinSVC",
        parameters,
        presets={"smoothing": name},
    )


_SOLVERS = [
    MethodSpec(
        "smo",
        "C-SVC by sequential minimal optimisation",
        "machines.classifiers.SVC",
        {"C": Parameter(_HARD, 1.0, "the penalty on errors; .inf is the hard margin")}
        | _SMO
        | _CLASSES,
    ),
    MethodSpec(
        "nu-svc",
        "ν-SVC",
        "machines.classifiers.NuSVC",
        _NU | _SMO | _MULTICLASS,
    ),
    MethodSpec(
        "svr",
        "ε-insensitive regression",
        "machines.regressors.SVR",
        _C | {"epsilon": Parameter(NOT_NEGATIVE, 0.1, "the tube's half-width")} | _SMO,
        REGRESSION,
    ),
    MethodSpec(
        "nu-svr",
        "ν-regression",
        "machines.regressors.NuSVR",
        _C | _NU | _SMO,
        REGRESSION,
    ),
    MethodSpec(
        "one-class",
        "one-class SVM, trained on the data set's `normal` class",
        "machines.one_class.OneClassSVM",
        _NU | _SMO,
    ),
    MethodSpec(
        "twsvm",
        "twin SVM, solved in the dual",
        "machines.twin.TwinSVC",
        _DUAL,
    ),
    MethodSpec("lstsvm", "least-squares twin SVM", "machines.twin.LeastSquaresTwinSVC", _TWIN),
    _smooth("chebyshev", "minimax polynomial", order=2),
    _smooth("bernstein", "Bernstein polynomial", order=5),
    _smooth("sigmoid", "integral of the sigmoid"),
    _smooth("spline", "cubic spline"),
    _smooth("exact", "squared hinge with no smoothing"),
    MethodSpec("majority", "always the commonest class: the baseline", None),
]

ADD_BACK = {
    "add_back": Parameter(FLAG, False, "put back rows inside the margin (smo only)", tunable=False)
}
_SPACE = {key: replace(found, kernels=("poly", "sigmoid")) for key, found in _KERNEL.items()} | {
    "kernel": Parameter(one_of(*KERNELS), "rbf", "poly and sigmoid change the distances"),
    "degree": _KERNEL["degree"],
}
_THRESHOLD = Parameter(FRACTION, 0.5, "drop a row if a smaller share of its neighbours agrees")
_REDUCERS = [
    MethodSpec("none", "keep every row", None, task=None),
    MethodSpec(
        "nn",
        "drop rows whose nearest neighbour is of another class",
        "reducers.editing.NNReducer",
        _SPACE | ADD_BACK,
    ),
    MethodSpec(
        "knn",
        "drop rows that their neighbours outvote",
        "reducers.editing.KNNReducer",
        {"k": Parameter(whole(1), 5, "neighbours"), "threshold": _THRESHOLD} | _SPACE | ADD_BACK,
    ),
    MethodSpec(
        "bp",
        "prune as knn does, and keep the boundary points",
        "reducers.boundary.BoundaryReducer",
        {
            "k": Parameter(whole(1), 3, "neighbours"),
            "threshold": _THRESHOLD,
            "own_quantile": Parameter(SHARE, 0.95, "cut on the distance to a row's own class"),
            "other_quantile": Parameter(SHARE, 0.7, "cut on the distance to other classes"),
            "theta1": Parameter(NOT_NEGATIVE, None, "a distance, in place of own_quantile"),
            "theta2": Parameter(NOT_NEGATIVE, None, "a distance, in place of other_quantile"),
            "prune": Parameter(one_of("first", "last"), "first", "last is the paper's order"),
        }
        | _SPACE
        | ADD_BACK,
    ),
    MethodSpec(
        "random",
        "a stratified random subset: the control",
        "reducers.chance.RandomReducer",
        {
            "share": Parameter(SHARE, None, "the share of rows to keep"),
            "like": Parameter(values.TEXT, None, "keep as many as this reducer", tunable=False),
        }
        | ADD_BACK,
    ),
    MethodSpec(
        "margin",
        "grow a random subset by the rows nearest the machine's boundary",
        "reducers.margin.MarginReducer",
        {
            "share": Parameter(SHARE, 0.25, "the share of rows to keep"),
            "rounds": Parameter(whole(1), 6, "refits while it grows"),
        }
        | ADD_BACK,
    ),
]

SOLVERS = {spec.name: spec for spec in _SOLVERS}
REDUCERS = {spec.name: spec for spec in _REDUCERS}
METHODS = SOLVERS | REDUCERS

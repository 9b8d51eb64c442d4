"""One fit, and its predictions, against scikit-learn and scikit-learn-intelex."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from typing import Any

import numpy as np
import sklearn.svm
from sklearn.metrics import accuracy_score, euclidean_distances, r2_score

import svmlab
from benchmarks import sets
from benchmarks.checks import certify
from benchmarks.harness import OURS, Case, Row, Suite, race, shape
from benchmarks.sets import Pair, overlapping, scaled
from svmlab.arrays import Array

PREDICTED_ROWS = 5000
SCORE_GAP = 0.01

# Numba keeps the host's instruction sets unless its feature list is emptied too.
WITHOUT_AVX512 = {
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "",
    "OPENBLAS_CORETYPE": "Haswell",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
}


def _exponential(gamma: float, X: Array, Z: Array) -> Array:
    distances = euclidean_distances(X, Z)
    distances *= -gamma
    return np.exp(distances, out=distances)


def _entrants(machine: str, settings: dict, X: Any, intelex: bool) -> dict[str, tuple[Any, Any]]:
    """Each contestant's unfitted estimator, and the rows in its precision."""
    theirs = {**settings, "cache_size": 2000}
    if settings.get("kernel") == "exponential":
        theirs["kernel"] = partial(_exponential, settings["gamma"])
    entrants = {
        OURS: (getattr(svmlab, machine)(**settings), X),
        "scikit-learn": (getattr(sklearn.svm, machine)(**theirs), X),
    }
    if intelex and find_spec("sklearnex"):
        import sklearnex.svm

        for precision in ("float32", "float64"):
            model = getattr(sklearnex.svm, machine)(**theirs)
            entrants[f"intelex ({precision})"] = model, X.astype(precision)
    return entrants


def _agreement(machine: str, y: Array, predicted: dict[str, Array]) -> tuple[str, bool]:
    if machine == "OneClassSVM":
        y = np.ones(len(y))  # which makes the score the share of inliers
    score = r2_score if machine.endswith("SVR") else accuracy_score
    ours, theirs = (score(y, predicted[name]) for name in (OURS, "scikit-learn"))
    return f"score {ours:.4f} against {theirs:.4f}", abs(ours - theirs) <= SCORE_GAP


def _measure(data: Callable[[], Pair], machine: str, tags: str, settings: dict) -> Iterator[Row]:
    X, y = data()
    if "gamma" not in settings:
        settings = {**settings, "gamma": 1 / (X.shape[1] * X.var())}
    entrants = _entrants(machine, settings, X, "no-intelex" not in tags)
    fits = {name: partial(model.fit, rows, y) for name, (model, rows) in entrants.items()}
    fitted = race(fits.pop(OURS), fits)

    asked = np.random.default_rng(0).permutation(len(y))
    asked = asked[: PREDICTED_ROWS if "predict" in tags else 1000]
    calls = {name: partial(model.predict, rows[asked]) for name, (model, rows) in entrants.items()}
    agreement, agrees = _agreement(machine, y[asked], {n: calls[n]() for n in list(calls)[:2]})
    violation, certified = certify(fitted.answers[OURS], X, y)
    figures = {"peak GB": fitted.peak_gb} if "memory" in tags else {}
    yield Row(f"{violation}; {agreement}", certified and agrees, shape(X), fitted.seconds, figures)
    if "predict" in tags:
        seconds = race(calls.pop(OURS), calls).seconds
        yield Row(agreement, agrees, shape(X[asked]), seconds, part="predict")


def fit(
    name: str, data: Callable[[], Pair], tags: str, machine: str = "SVC", **settings: Any
) -> Case:
    """A case of one fit. Tags `predict`, `memory` and `no-intelex` also choose what is run."""
    if machine == "SVC":
        settings.setdefault("C", 10)
    run = partial(_measure, data, machine, tags, settings)
    return Case(name, run, tags, fresh="memory" in tags)


def _duplicated() -> Pair:
    X, y = scaled("phoneme", 1000)
    return np.tile(X, (10, 1)), np.tile(y, 10)


def _imbalanced() -> Pair:
    X, y = scaled("magic")
    kept = (y == 0) | (np.arange(len(y)) % 25 == 0)
    return X[kept], y[kept]


def _real(name: str, tags: str, **settings: Any) -> Case:
    settings.setdefault("C", 1 if name == "synthetic" else 10)
    return fit(name, partial(scaled, name), tags, **settings)


_magic = partial(scaled, "magic", 10_000)
_phoneme = partial(scaled, "phoneme")
_casp = partial(scaled, "casp", 10_000)
_friedman = partial(sets.regression, 10_000)
_letter = partial(scaled, "letter", 10_000)
_ONE_CLASS = "OneClassSVM no-intelex"

_FIT = [
    *(_real(name, "six large predict") for name in sets.SIX),
    _real("letter-26", "large predict"),
    _real("shuttle-7", "large predict"),
    fit("adult", partial(scaled, "adult", 15_000), "large predict"),
    *(
        replace(_real(name, "large unseen predict"), name=f"{name} (not tuned on)")
        for name in sets.NOT_TUNED_ON
    ),
]
_WIDE = [
    fit("magic, poly", _magic, "large predict", kernel="poly", coef0=1, C=1),
    fit("magic, sigmoid", _magic, "large predict", kernel="sigmoid", gamma=0.01, coef0=-1),
    fit("phoneme, exponential", _phoneme, "large predict no-intelex", kernel="exponential"),
    fit("magic, C = 0.01", _magic, "large", C=0.01),
    fit("phoneme, C = 1,000", _phoneme, "large", C=1000),
    fit("spambase, unscaled", partial(sets.sample, "spambase"), "large"),
    fit("phoneme, 1,000 rows ten times each", _duplicated, "large"),
    fit("magic, 2% minority", _imbalanced, "large"),
    fit("1,000 columns", partial(overlapping, 5000, 1000), "large", C=1),
    fit("sparse text", partial(sets.text_like, 5000, 5000), "large predict", C=1, gamma=1),
]
_SMALL = [
    fit(f"{name}, {rows:,} rows", partial(scaled, name, rows), "small")
    for name in ("banana", "spambase", "satimage")
    for rows in (200, 500, 1000)
]
_LINEAR = [
    fit(f"{name}, C = {C}", data, "linear", kernel="linear", C=C)
    for name, data, C in [
        ("adult", partial(scaled, "adult"), 0.1),
        ("shuttle", partial(scaled, "shuttle"), 1),
        ("overlapping", partial(overlapping, 30_000, 20), 1),
    ]
]
_FAMILY = [
    fit("NuSVC, magic", _magic, "NuSVC", "NuSVC", nu=0.35),
    fit("NuSVC, letter", _letter, "NuSVC", "NuSVC", nu=0.2),
    fit("SVR, casp", _casp, "SVR", "SVR"),
    fit("SVR, Friedman", _friedman, "SVR", "SVR"),
    fit("NuSVR, casp", _casp, "NuSVR", "NuSVR"),
    fit("NuSVR, Friedman", _friedman, "NuSVR", "NuSVR"),
    fit("OneClassSVM, magic", _magic, _ONE_CLASS, "OneClassSVM"),
    fit("OneClassSVM, letter", partial(scaled, "letter"), _ONE_CLASS, "OneClassSVM", nu=0.1),
]
_SPARSE = fit("text", partial(sets.text_like, 20_000, 50_000), "sparse memory", C=1, gamma=1)
_HASWELL = [
    replace(_real(name, "haswell no-intelex"), environment=WITHOUT_AVX512)
    for name in ("banana", "spambase", "phoneme", "letter")
]

SUITES = {
    "fit": Suite(
        "One RBF fit",
        "Standardised columns, γ = 1/(columns × variance) and C = 10 (synthetic: 1). `letter` "
        "is A–M against N–Z. No setting of the solver was chosen on the last sets.",
        _FIT,
    ),
    "wide": Suite(
        "Other kernels and awkward data",
        "C = 10, but 1 for poly, 1,000 columns and sparse text. scikit-learn gets the "
        "exponential kernel as a callable.",
        _WIDE,
    ),
    "small": Suite("Small fits", "RBF, C = 10.", _SMALL),
    "linear": Suite("Linear kernel", "C is small enough for scikit-learn to finish.", _LINEAR),
    "family": Suite(
        "ν-SVC, regression and one-class",
        "RBF. C = 1 and ε = 0.1; ν = 0.5, but 0.35 and 0.2 for `NuSVC` and 0.1 for one-class "
        "on letter. intelex has no one-class machine.",
        _FAMILY,
    ),
    "sparse": Suite("A large sparse set", "30 words a row; RBF, C = γ = 1.", [_SPARSE]),
    "haswell": Suite(
        "Without AVX-512", "Numba, NumPy and OpenBLAS are all held to AVX2.", _HASWELL
    ),
}

"""Small real experiments, run once. Between them they need every kind of figure."""

import numpy as np
import pandas as pd
import pytest
import yaml

import svmlab
from svmlab.report import canvas
from svmlab.store.results import load

FIXED = {"C": 1, "gamma": 1}
CLASSES = ["$5 to $10 <b>", "_hidden", "a class with a name that goes on and on and on"]
CONFIGS = {
    "reduced": {
        "dataset": ["banana", {"name": "heart", "solver": {"kernel": "linear"}}],
        "reducer": ["none", "nn", "bp"],
        "solver": {"name": "smo", "C": [1, 10, 100], "gamma": [0.1, 1]},
        "split": {"method": "holdout", "train": 120, "repeats": 2},
    },
    "twin": {
        "dataset": "gaussian",
        "solver": [
            {"name": "smo", "kernel": "linear", "C": 1},
            {"name": "stwsvm-chebyshev", "kernel": "linear", "C": 1},
        ],
        "split": {"method": "holdout", "repeats": 1},
        "metric": ["accuracy", "vc_bound"],
    },
    "simplex": {
        "dataset": "fish-toxicity",
        "solver": {"name": "svr", "kernel": ["linear", "rbf"]},
        "tune": {"search": "simplex", "folds": 2, "budget": 12},
        "split": {"method": "holdout", "train": 60, "repeats": 2},
    },
    "sizes": {
        "dataset": "wdbc",
        "solver": {"name": "smo", **FIXED},
        "split": {"method": "holdout", "train": 50, "repeats": 2},
        "vary": {"split.train": [50, 100, 400]},
        "metric": ["fit_s"],
    },
    "surface": {
        "dataset": "iris",
        "solver": {"name": "smo", **FIXED},
        "split": {"method": "holdout", "repeats": 1},
        "vary": {"solver.C": [0.01, 10], "solver.gamma": ["scale", 0.001, 30]},
        "metric": ["accuracy"],
    },
    "awkward": {
        "dataset": {"path": "awkward.csv", "label": r"../<script>$\bad{$</script> " + "WIDE " * 20},
        "solver": [
            {"name": "smo", **FIXED, "label": "_<i>one</i> $x^2$ " + "and so on " * 10},
            {"name": "nu-svc", "nu": 0.99, "gamma": 1, "label": "infeasible"},
            "majority",
        ],
        "split": {"method": "holdout", "repeats": 1},
        "metric": ["accuracy"],
    },
}


@pytest.fixture(scope="session")
def experiment(tmp_path_factory):
    """A function from the name of a config above to its results."""
    root = tmp_path_factory.mktemp("figures")
    codes = np.repeat([0, 1, 2], [60, 30, 10])
    x = np.random.default_rng(0).normal(size=(2, 100)) + 3 * codes
    table = {r"price in $ per $\frac": 1e6 * x[0], "_y": x[1], "class": np.take(CLASSES, codes)}
    pd.DataFrame(table).to_csv(root / "awkward.csv", index=False)

    def results(name):
        if not (root / name).exists():
            (root / f"{name}.yaml").write_text(yaml.safe_dump(CONFIGS[name], sort_keys=False))
            svmlab.run(root / f"{name}.yaml", out=root / name, jobs=1)
        return load(root / name)

    return results


@pytest.fixture(autouse=True)
def _style():
    with canvas.style():
        yield

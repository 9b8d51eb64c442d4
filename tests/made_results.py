"""Result folders with scores of the test's choosing, written by the real store."""

from itertools import product

from svmlab.store.results import load, planned
from svmlab.store.writer import Writer

DATASET = {
    **{"rows": 100, "columns": 2, "classes": ["a", "b"], "sizes": [60, 40], "positive": "b"},
    **{"n_train": 60, "n_test": 40, "split": "holdout", "folds": None, "repeats": 3},
}
RECORD = {
    **{"status": "ok", "n_train": 60, "n_kept": 60, "n_test": 40, "accuracy": 0.5, "params": {}},
    **{"reduce_s": 0.0, "tune_s": 0.0, "fit_s": 1.0, "predict_s": 0.0},
}


def make_results(
    folder,
    score,
    datasets=("iris",),
    reducers=("none",),
    solvers=("smo",),
    *,
    splits=3,
    permutations=0,
    vary=None,
    untuned=(),
):
    """`score(cell)` gives a planned record's own columns, or None to leave it missing."""
    vary = vary or {}
    variants = [dict(zip(vary, values, strict=True)) for values in product(*vary.values())]
    plan = [
        {"series": f"s{index}", "dataset": dataset, "reducer": reducer, "solver": solver}
        | {"vary": variant, "splits": splits, "permutations": permutations}
        for index, (variant, dataset, solver, reducer) in enumerate(
            product(variants, datasets, solvers, reducers)
        )
    ]
    manifest = {
        "name": folder.name,
        "config": {"task": "classification", "metric": ["accuracy"], "vary": vary},
        "datasets": dict.fromkeys(datasets, DATASET),
        "reducers": {label: {"name": label, "tuned": False} for label in reducers},
        "solvers": {label: {"name": label, "tuned": label not in untuned} for label in solvers},
        "plan": plan,
    }
    scored = [(cell, score(cell)) for cell in planned(plan)]
    with Writer(folder) as writer:
        writer.begin(manifest)
        writer.add([RECORD | cell | own for cell, own in scored if own is not None], [])
    return load(folder)

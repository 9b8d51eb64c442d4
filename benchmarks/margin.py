"""The accuracy that `margin` and a random subset lose, by the protocol in docs/reducers.md.

`python -m benchmarks.margin [SET ...]` prints the table.
"""

import sys

import numpy as np
import pandas as pd
from sklearn.model_selection import StratifiedKFold
from sklearn.preprocessing import StandardScaler

from benchmarks import sets
from svmlab import SVC, MarginReducer, RandomReducer
from svmlab.arrays import Array

DEVELOPMENT = ("magic", "phoneme", "spambase", "letter-26", "texture")
HELD_OUT = ("satimage", "penbased", "optdigits", "page-blocks", "adult")
SHARE = 0.25


def fold_scores(X: Array, y: Array, train: Array, test: Array, seed: int) -> dict[str, float]:
    """The unreduced machine's accuracy and support, and each reducer's loss, in percent."""
    X = StandardScaler().fit(X[train]).transform(X)
    machine = SVC(C=10, gamma=1 / (X.shape[1] * X[train].var()))

    def accuracy(rows: Array) -> float:
        return 100 * machine.fit(X[rows], y[rows]).score(X[test], y[test])

    whole = accuracy(train)
    scores = {"support": 100 * len(machine.support_) / len(train), "accuracy": whole}
    for name, reducer in {
        "random": RandomReducer(SHARE, random_state=seed),
        "margin": MarginReducer(SHARE, estimator=machine, random_state=seed),
    }.items():
        scores[name] = whole - accuracy(train[reducer.fit(X[train], y[train]).sample_indices_])
    return scores


def set_scores(name: str) -> dict[str, float]:
    """Means over the folds, and the standard error of margin's loss."""
    X, y = sets.load(name)
    splits = StratifiedKFold(5, shuffle=True, random_state=0).split(X, y)
    folds = pd.DataFrame(fold_scores(X, y, *split, seed) for seed, split in enumerate(splits))
    return {"rows": len(y), "classes": len(np.unique(y)), **folds.mean(), "±": folds.margin.sem()}


def main(names: list[str]) -> None:
    table = pd.DataFrame.from_dict({name: set_scores(name) for name in names}, orient="index")
    print(table.round(2).to_markdown(), end="\n\n")
    for title, group in {"Development": DEVELOPMENT, "Held out": HELD_OUT, "All": names}.items():
        if set(group) <= set(names):
            random, margin = table.loc[list(group), ["random", "margin"]].mean()
            verdict = "met" if margin <= random / 3 else "missed"
            print(f"{title}: margin loses {margin:.2f}, random {random:.2f}; a third: {verdict}")
    missed = table.index[(table.support < 30) & (table.margin > 0.5)]
    print("Over 0.5 point with under 30% support vectors:", ", ".join(missed) or "none")


if __name__ == "__main__":
    main(sys.argv[1:] or [*DEVELOPMENT, *HELD_OUT])

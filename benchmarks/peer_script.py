"""A tuned experiment as a scikit-learn user would write it, with a split on each core.

Reads the data, splits and grid from the npz file named, and prints the test accuracies.
"""

import sys

import numpy as np
from joblib import Parallel, delayed
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC


def accuracy(X: np.ndarray, y: np.ndarray, test: np.ndarray, grid: dict) -> float:
    X = StandardScaler().fit(X[~test]).transform(X)
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    search = GridSearchCV(SVC(cache_size=2000), grid, cv=folds).fit(X[~test], y[~test])
    return search.score(X[test], y[test])


if __name__ == "__main__":
    stored = np.load(sys.argv[1])
    tasks = [
        delayed(accuracy)(
            stored[f"{name}.X"],
            stored[f"{name}.y"],
            test,
            {key: stored[f"{name}.{key}"] for key in ("C", "gamma")},
        )
        for name in stored["names"]
        for test in stored[f"{name}.tests"]
    ]
    print(*Parallel(n_jobs=-1)(tasks))

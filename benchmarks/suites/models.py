"""`svmlab train` and `svmlab predict`, against scikit-learn scripts that do the same."""

import io
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import Row, Suite, race, shape
from benchmarks.sets import sample
from benchmarks.suites.commands import SVMLAB, call, in_folder

PEER = "scikit-learn script"
TRAIN = """
import sys, joblib, pandas
from sklearn import model_selection, pipeline, preprocessing, svm
X = pandas.read_csv(sys.argv[1])
y = X.pop("target")
svc = svm.SVC(C=10, gamma=0.1, cache_size=2000)
model = pipeline.make_pipeline(preprocessing.StandardScaler(), svc)
folds = model_selection.StratifiedKFold(10, shuffle=True, random_state=0)
print(model_selection.cross_val_score(model, X, y, cv=folds, n_jobs=-1).mean())
joblib.dump(model.fit(X, y), sys.argv[2])
"""
PREDICT = """
import sys, joblib, pandas
predicted = joblib.load(sys.argv[1]).predict(pandas.read_csv(sys.argv[2]))
pandas.DataFrame({"prediction": predicted}).to_csv(sys.stdout, index=False)
"""


def _train_and_predict(folder: Path) -> Iterator[Row]:
    known, new, model, pickled = (folder / name for name in ("a.csv", "b.csv", "model", "pickled"))
    (X, y), (X_new, _) = sample("magic", 10_000), sample("magic")
    pd.DataFrame(X).add_prefix("x").assign(target=y).to_csv(known, index=False)
    pd.DataFrame(X_new).add_prefix("x").to_csv(new, index=False)

    settings = "--set", "solver.C=10", "--set", "solver.gamma=0.1"
    trained = race(
        partial(call, SVMLAB, "train", known, "-o", model, *settings),
        {PEER: partial(call, sys.executable, "-c", TRAIN, known, pickled)},
    )
    predicted = race(
        partial(call, SVMLAB, "predict", model, new),
        {PEER: partial(call, sys.executable, "-c", PREDICT, pickled, new)},
    )
    ours, theirs = (
        pd.read_csv(io.StringIO(text)).prediction for text in predicted.answers.values()
    )
    same = np.mean(ours == theirs)
    verdict = f"{same:.2%} of predictions equal", bool(same >= 0.999)
    yield Row(*verdict, shape(X), trained.seconds, part="`train`")
    yield Row(*verdict, shape(X_new), predicted.seconds, part="`predict`")


SUITES = {
    "models": Suite(
        "Training and predicting from the command line",
        "CSV files, start-up included; C = 10, γ = 0.1. Training includes a 10-fold score. "
        "`svmlab predict` also works out `in_domain`, which the script does not.",
        [in_folder("magic", _train_and_predict)],
    )
}

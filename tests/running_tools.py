"""Shared by the tests of runs: a user's module, and ways to watch and compare runs."""

import sys
import time
from pathlib import Path

from pandas.testing import assert_frame_equal

COMMAND = [sys.executable, "-c", "from svmlab.cli import main; main()"]
FIXED = {"name": "smo", "C": 1, "gamma": 0.1}

MODULE = '''
import os, time
from pathlib import Path

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.neighbors import NearestCentroid


class Moody(NearestCentroid):
    """Sleeps, raises or dies for as long as the file `flag` exists."""

    def __init__(self, mood="", flag=""):
        super().__init__()
        self.mood, self.flag = mood, flag

    def fit(self, X, y):
        print("chatter")
        while Path(self.flag).is_file():
            Path(f"{self.flag}.{os.getpid()}").touch()
            if self.mood == "raise":
                raise RuntimeError("not today")
            if self.mood == "die":
                os._exit(9)
            time.sleep(0.02)
        return super().fit(X, y)


class EveryNth(BaseEstimator):
    def __init__(self, n=2):
        self.n = n

    def fit_resample(self, X, y):
        return X[:: self.n], y[:: self.n]
'''


def moody(mood, folder):
    """The entry of a solver that misbehaves until `folder/flag` is deleted."""
    (folder / "moods.py").write_text(MODULE)
    (folder / "flag").touch()
    return {"estimator": "moods.Moody", "params": {"mood": mood, "flag": str(folder / "flag")}}


def moody_processes(folder):
    return [int(path.suffix[1:]) for path in Path(folder).glob("flag.*")]


def wait_for(condition):
    deadline = time.monotonic() + 180  # long enough for a first compilation
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)


def assert_same_scores(first, second):
    scores = [name for name in first if not name.endswith("_s") and name != "timed"]
    assert_frame_equal(first[scores], second[scores], check_exact=True)

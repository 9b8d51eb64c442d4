import json
import sys
from pathlib import Path

import pytest
from running_tools import FIXED, MODULE, assert_same_scores

import svmlab
from svmlab.store.results import load

TWICE = {"repeats": 2}
CONSTANT = """
import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from answers import ANSWER

class Constant(ClassifierMixin, BaseEstimator):
    def fit(self, X, y):
        return self

    def predict(self, X):
        return np.full(len(X), ANSWER)
"""


def test_another_librarys_class_is_tuned_like_a_built_in_one():
    lists = {"C": [0.1, 10], "gamma": [0.01, 0.1]}
    theirs = {"estimator": "sklearn.svm.SVC", "params": {"tol": 1e-8}, "candidates": lists}
    keys = {"dataset": "heart", "reducer": ["none", "bp"], "split": TWICE}
    records = svmlab.run(keys | {"solver": [theirs, {"name": "smo", "tol": 1e-8, **lists}]})
    peer, own = (records.query("solver == @label") for label in ("svc", "smo"))
    assert list(map(json.loads, peer["params"])) == list(map(json.loads, own["params"]))
    assert peer["accuracy"].tolist() == own["accuracy"].tolist()


def test_a_users_reducer_with_its_control_and_add_back(config):
    Path("moods.py").write_text(MODULE)
    entry = {"estimator": "moods.EveryNth", "params": {"n": 5}}
    reducers = [entry | {"label": "fifth"}, {"name": "random", "like": "fifth"}]
    reducers += [entry | {"add_back": True}, "none"]
    solver = FIXED | {"tol": 1e-8}
    records = svmlab.run(config(dataset="heart", reducer=reducers, solver=solver, split=TWICE))
    assert records["n_kept"].tolist()[:4] == [34] * 4
    assert records["auc"].tolist()[4:6] == records["auc"].tolist()[6:]


def test_a_regressor_makes_the_task_regression():
    records = svmlab.run(
        {"dataset": "concrete", "solver": {"estimator": "sklearn.linear_model.Ridge"}}
    )
    assert 0.55 < records["r2"].mean() < 0.65


def test_candidates_reach_inside_a_class():
    Path("bagged.py").write_text(
        "from sklearn.ensemble import BaggingClassifier\n"
        "from sklearn.tree import DecisionTreeClassifier\n"
        "class Bagged(BaggingClassifier):\n"
        "    def __init__(self, estimator=None, random_state=None):\n"
        "        tree = estimator or DecisionTreeClassifier()\n"
        "        super().__init__(tree, n_estimators=2, random_state=random_state)\n"
    )
    solver = {"estimator": "bagged.Bagged", "candidates": {"estimator__max_depth": [1, 3]}}
    config = {"dataset": "iris", "solver": solver, "split": {"train": 0.7, "repeats": 1}}
    assert json.loads(svmlab.run(config, jobs=1)["params"][0]) == {"estimator__max_depth": 3}


def test_a_random_class_is_seeded():
    keys = {"dataset": "heart", "solver": {"estimator": "sklearn.tree.ExtraTreeClassifier"}}
    assert_same_scores(svmlab.run(keys, "a", jobs=1), svmlab.run(keys, "b", jobs=2))


def test_two_configs_each_use_the_modules_beside_them(cli):
    for answer, name in enumerate("ab"):
        (folder := Path(name)).mkdir()
        (folder / "constant.py").write_text(CONSTANT)
        (folder / "answers.py").write_text(f"ANSWER = {answer}")
        (folder / f"{name}.yaml").write_text(
            "dataset: heart\nsolver: {estimator: constant.Constant}"
        )
    assert cli("run", "a/a.yaml", "b/b.yaml", "--jobs", "1").code == 0
    found = [load(f"results/{name}").records["sensitivity"].mean() for name in "ab"]
    assert found == [0, 1]


def test_editing_a_module_that_the_class_imports_runs_it_again(cli, config):
    Path("constant.py").write_text(CONSTANT)
    path = config(dataset="heart", solver=[{"estimator": "constant.Constant"}, FIXED], split=TWICE)
    for answer, accuracy, said in ((0, 0.56, "ran 4"), (0, 0.56, "ran 0"), (1, 0.44, "ran 2")):
        Path("answers.py").write_text(f"ANSWER = {answer}")
        assert said in cli("run", path).err
        assert load("results/e").records["accuracy"][0] == pytest.approx(accuracy, abs=0.011)
    del sys.modules["constant"]
    assert cli("table", "results").code == 0 and "constant" not in sys.modules


@pytest.mark.parametrize(
    ("role", "entry", "message"),
    [
        ("solver", {"estimator": "absent.Tree"}, "Put absent.py beside the config"),
        ("solver", {"estimator": "broken.Tree"}, "SyntaxError"),
        ("solver", {"estimator": "moods.Mody"}, "Did you mean 'Moody'"),
        ("solver", {"estimator": "os.getcwd"}, "has no class getcwd"),
        ("solver", {"estimator": "pathlib.Path"}, "is no solver"),
        ("solver", {"estimator": "moods.Moody", "params": {"mod": 1}}, "Did you mean 'mood'"),
        ("solver", {"estimator": "sklearn.svm.SVC", "params": {"C": -1}}, "refuses its settings"),
        ("reducer", {"estimator": "moods.Moody"}, "needs fit_resample"),
    ],
)
def test_a_class_is_checked_before_any_fit(cli, config, role, entry, message):
    Path("moods.py").write_text(MODULE)
    Path("broken.py").write_text("class Tree(")
    done = cli("run", config(dataset="heart", **{role: entry}))
    assert done.code == 2 and f"e.yaml, line 2: {role}: " in done.err and message in done.err


def test_the_manuals_example(cli):
    page = (Path(__file__).parents[2] / "docs" / "own-method.md").read_text()
    module, settings = (block.partition("\n")[2] for block in page.split("```")[1::2])
    Path("mine.py").write_text(module)
    Path("mine.yaml").write_text(settings)
    done = cli("run", "mine.yaml")
    assert done.code == 0 and "Vote" in done.out
    means = load("results/mine").records.groupby("solver")["accuracy"].mean()
    assert means["Vote"] > means["majority"] + 0.1

import subprocess
import sys
from pathlib import Path

import pytest
from running_tools import FIXED, assert_same_scores

import svmlab
from svmlab.data.bundled import CATALOGUE
from svmlab.spec.catalogue import METHODS, REDUCERS, SOLVERS
from svmlab.store.results import load


def test_init_then_run_prints_tables_and_saves_records(cli):
    assert cli("init").code == 0
    assert cli("init").code == 2  # it never overwrites
    done = cli("run", "config.yaml", "--set", "split.repeats=2", "--set", "solver.C=1")
    assert done.code == 0
    assert "BP-SVM" in done.out and "positive class" in done.err and "saved in" not in done.out
    results = load("results/config")
    assert results.records["status"].tolist() == ["ok"] * 8
    assert results.records["n_train"].tolist() == [400] * 4 + [170] * 4
    assert "gamma" in results.solvers["smo"]["ranges"] and results.environment["numba"]


def test_a_dry_run_shows_candidates_and_writes_nothing(cli, config):
    solver = {"name": "smo", "C": [1, 7], "gamma": 0.5}
    done = cli("run", config(dataset="heart", solver=solver), "--dry-run")
    assert "10 still to run" in done.out and "C from 1" in done.out and "gamma = 0.5" in done.out
    assert not Path("results").exists()


def test_listings(cli):
    datasets, methods = cli("datasets").out, cli("methods").out
    assert all(name in datasets for name in CATALOGUE) and all(name in methods for name in METHODS)
    assert "own_quantile" in cli("methods", "BP").out
    assert "Did you mean 'smo'" in cli("methods", "sm0").err


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"dataset": ["heart", "bananna"]}, "e.yaml, line 3: unknown data set 'bananna'"),
        ({"dataset": ["heart", "absent.csv"]}, "absent.csv"),
        ({"dataset": ["banana", "heart"], "split": {"train": 400}}, "heart cannot be split"),
        ({"dataset": {"name": "heart", "positive": "ill"}}, "has no class 'ill'"),
        ({"dataset": {"name": "iris", "positive": "setosa"}}, "3 classes"),
        ({"dataset": "heart", "solver": FIXED | {"class_weight": {"x": 2}}}, "has no class 'x'"),
        ({"dataset": "concrete"}, "svr"),
        ({"dataset": "heart", "permute": 10**6}, "the limit for a plan is 1,000,000"),
    ],
)
def test_bad_input_stops_a_run_before_its_first_fit(cli, config, keys, message):
    done = cli("run", config(**keys))
    assert done.code == 2 and message in done.err
    assert not done.out and not Path("results").exists()


def test_several_configs_need_a_folder_each(cli, config):
    path = config(dataset="heart", solver="majority")
    Path("f.yaml").write_text(Path(path).read_text())
    assert cli("run", path, path).code == cli("run", path, "f.yaml", "--out", "x").code == 2
    assert cli("run", path, "f.yaml").code == 0
    assert sorted(folder.name for folder in Path("results").iterdir()) == ["e", "f"]


def test_an_impossible_fit_fails_alone(cli, config):
    done = cli(
        "run", config(dataset="titanic", solver=[{"name": "nu-svc", "nu": 0.9, "gamma": 1}, FIXED])
    )
    assert done.code == 1 and done.err.count("Failed: titanic / none / nu-svc") == 1
    assert load("results/e").records["status"].tolist() == ["failed"] * 10 + ["ok"] * 10


def test_every_classifier_runs_behind_every_reducer():
    solvers = [name for name, spec in SOLVERS.items() if spec.task == "classification"]
    solvers.remove("one-class")
    reducers = [{"name": "random", "like": "bp"} if name == "random" else name for name in REDUCERS]
    keys = {"dataset": "gaussian", "reducer": reducers, "solver": solvers}
    sets = ["solver.C=1", "solver.nu=0.3", "solver.gamma=1", "split={train: 120, repeats: 1}"]
    records = svmlab.run(keys, set=sets)
    assert set(records["status"]) == {"ok"}
    assert records.query("solver != 'majority'")["accuracy"].min() > 0.8


def test_scores_do_not_depend_on_jobs_or_timing():
    keys = {
        "dataset": ["thyroid", "iris"],
        "reducer": ["none", "bp", {"name": "random", "like": "bp"}],
        "solver": ["smo", {"name": "lstsvm", "gamma": 0.2}],
        "split": {"method": "holdout", "repeats": 2},
        "noise": 0.1,
    }
    alone = svmlab.run(keys, "one", jobs=1)
    assert_same_scores(alone, svmlab.run(keys, "two", jobs=2))
    timed = svmlab.run(keys, "two", jobs=2, timing=True)
    assert_same_scores(alone, timed)
    assert timed["timed"].all() and not alone["timed"].any()


def test_help_errors_tables_and_a_finished_run_load_no_compiler(cli, config):
    cli("run", path := config(dataset="heart", solver=FIXED))
    Path("bad.yaml").write_text("dataset: heart\nsolver: smoo")
    commands = [["--help"], ["methods"], ["run", "bad.yaml"], ["run", path], ["table", "results"]]
    script = (
        f"import sys; from svmlab.cli import invoke; codes = [invoke(c) for c in {commands}]\n"
        "print(codes, sys.modules.keys() & {'numba', 'sklearn'})"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout.splitlines()[-1] == "[0, 0, 2, 0, 0] set()"

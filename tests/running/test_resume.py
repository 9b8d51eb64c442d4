"""Runs that are repeated, changed, stopped or killed lose nothing."""

import multiprocessing
import os
import resource
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from running_tools import COMMAND, FIXED, assert_same_scores, moody, moody_processes, wait_for

import svmlab
from svmlab.cli import invoke
from svmlab.store import writer
from svmlab.store.results import load

FOLDER = Path("results/e")
THREE = {"repeats": 3}


def lines():
    path = FOLDER / "records.jsonl"
    return set(path.read_text().splitlines()) if path.exists() else set()


def test_only_what_is_new_is_run(cli, config):
    keys = {"dataset": "heart", "solver": [FIXED, "majority"], "split": THREE}
    assert "ran 6 and reused 0" in cli("run", config(**keys)).err
    first = lines()
    keys["solver"] = ["MAJORITY", FIXED | {"label": "renamed", "tol": 0.001}]
    assert "ran 0 and reused 6" in cli("run", config(**keys)).err
    assert load(FOLDER).records["solver"].unique().tolist() == ["majority", "renamed"]
    keys |= {"reducer": ["nn", "none"], "split": {"repeats": 4}}
    done = cli("run", config(**keys))
    assert "ran 10 and reused 6" in done.err and "supersedes" not in done.err
    assert first < lines()


def test_superseded_records_are_kept_but_not_shown_until_fresh(cli, config):
    path = config(dataset="heart", solver=FIXED, split=THREE)
    cli("run", path)
    assert "supersedes 3 earlier records" in cli("run", path, "--set", "solver.C=2").err
    assert len(lines()) == 6 and load(FOLDER).records["params"].str.contains('"C": 2').sum() == 3
    assert "ran 0 and reused 3" in cli("run", path).err
    assert "ran 3 and reused 0" in cli("run", path, "--fresh").err and len(lines()) == 3


def test_one_edited_value_runs_that_set_again(cli, config):
    rows = "x,y\n" + "".join(f"{row / 7:.2f},{row % 2}\n" for row in range(20))
    Path("a.csv").write_text(rows)
    path = config(dataset=["a.csv", "heart"], solver=FIXED, split={"folds": 2})
    cli("run", path)
    Path("a.csv").write_text(rows.replace(",", ";"))
    assert "ran 0 and reused 4" in cli("run", path).err
    Path("a.csv").write_text(rows.replace("0.14", "0.15"))
    assert "ran 2 and reused 2" in cli("run", path).err


def test_one_class_at_its_default_is_not_mistaken_for_one_that_is_tuned():
    solver = [{"name": "one-class", "nu": 0.5, "gamma": "scale"}, "one-class"]
    keys = {"dataset": {"name": "heart", "normal": -1}, "solver": solver, "split": {"repeats": 1}}
    assert svmlab.run(keys)["key"].nunique() == 1
    assert (svmlab.run(keys | {"tune": {"folds": 2}})["tune_s"] > 0).tolist() == [False, True]


def test_other_code_runs_everything_again(cli, config, monkeypatch):
    cli("run", path := config(dataset="heart", solver=FIXED, split=THREE))
    monkeypatch.setattr("svmlab.experiment.plan.code_version", lambda: "later")
    assert "ran 3 and reused 0" in cli("run", path).err


@pytest.mark.parametrize(
    ("mood", "more", "message"),
    [
        ("raise", {}, "RuntimeError: not today (moods.py, line"),
        ("die", {}, "worker died twice (exit code 9)"),
        ("sleep", {"timeout": 1}, "timeout of 1 s"),
    ],
)
def test_a_bad_fit_fails_alone_and_is_tried_again(cli, config, tmp_path, mood, more, message):
    solver = [moody(mood, tmp_path), FIXED]
    path = config(dataset="heart", solver=solver, split={"repeats": 2}, **more)
    done = cli("run", path, "--jobs", "2")
    assert done.code == 1 and message in done.err
    assert load(FOLDER).records["status"].tolist() == ["failed"] * 2 + ["ok"] * 2
    Path("flag").unlink()
    done = cli("run", path, "--jobs", "1")
    assert done.code == 0 and "ran 2 and reused 2" in done.err and "chatter" not in done.out


@pytest.fixture
def stalling(config, tmp_path):
    """A config whose run saves some records, then waits until the file `flag` is deleted."""
    solver = [FIXED | {"C": [1, 10]}, moody("sleep", tmp_path)]
    yield config(dataset="heart", solver=solver, split={"repeats": 2})
    (tmp_path / "flag").unlink(missing_ok=True)


def assert_resumes(cli, path):
    saved = lines()
    Path("flag").unlink(missing_ok=True)
    done = cli("run", path)
    assert done.code == 0 and "reused 0" not in done.err
    assert {line for line in saved if line.endswith("}")} < lines()
    results = load(FOLDER)
    assert all(results.details(key)["predictions"] for key in results.records["key"])
    assert_same_scores(results.records, svmlab.run(path, "undisturbed"))


def gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_ctrl_c(cli, stalling):
    arguments = [*COMMAND, "run", stalling, "--jobs", "2"]
    run = subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True, start_new_session=True)
    wait_for(lambda: len(moody_processes(".")) == 2 and lines())
    for process in [psutil.Process(run.pid), *psutil.Process(run.pid).children()]:
        assert not process.net_connections("inet")
    os.killpg(run.pid, signal.SIGINT)
    messages = run.communicate()[1]
    assert run.returncode == 130 and "again to go on" in messages and "Traceback" not in messages
    assert all(map(gone, moody_processes(".")))
    assert_resumes(cli, stalling)


def forked(arguments, prepare=lambda: None):
    run = multiprocessing.get_context("fork").Process(
        target=lambda: prepare() or sys.exit(invoke(arguments))
    )
    run.start()
    return run


def test_a_second_run_is_refused_and_kill_9_leaves_no_worker(cli, stalling, monkeypatch):
    run = forked(["run", stalling, "--jobs", "2"])
    wait_for(lambda: len(moody_processes(".")) == 2 and lines())
    with monkeypatch.context() as patch:
        patch.setattr(writer, "LOCK_WAIT_S", 0)
        second = cli("run", stalling, "--fresh")
    assert second.code == 2 and "another run is writing" in second.err
    run.kill()
    run.join()
    wait_for(lambda: all(map(gone, moody_processes("."))))
    assert_resumes(cli, stalling)


def test_a_full_disk(cli, config):
    path = config(dataset="heart", solver=FIXED, split={"repeats": 40})
    limit = resource.RLIMIT_FSIZE, (12_000, 12_000)  # writes past it are cut short, then fail
    run = forked(["run", path, "--jobs", "1"], lambda: resource.setrlimit(*limit))
    run.join()
    assert run.exitcode == 2 and 0 < len(lines()) < 40
    assert_resumes(cli, path)

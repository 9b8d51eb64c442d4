import json

import numpy as np
import pytest

from svmlab.errors import InputError
from svmlab.store import writer as writing
from svmlab.store.details import pack
from svmlab.store.results import export, find_experiments, load
from svmlab.store.writer import Writer, saved_records

LABELS = {"dataset": "d", "reducer": "none", "solver": "smo"}
PLAN = [{"series": "s", **LABELS, "vary": {"noise": 0.1}, "splits": 3, "permutations": 0}]
MANIFEST = {
    "name": "e",
    "config": {"task": "classification", "vary": {"noise": [0.1]}},
    **{part: {} for part in ("datasets", "reducers", "solvers")},
    "plan": PLAN,
}


def record(split, **more):
    return {"key": f"s.0.{split}", "status": "ok", "accuracy": 1 / 3, "params": {"C": 1.0}} | more


def write(folder, *records, details=()):
    with Writer(folder) as writer:
        writer.begin(MANIFEST)
        writer.add(records, details)
    return writer


def test_records_follow_the_plan_and_show_what_is_missing(tmp_path):
    write(tmp_path, record(2, auc=np.nan, solver="an old label"), record(0), record(7))
    records = load(tmp_path).records
    assert records["status"].tolist() == ["ok", "missing", "ok"]
    assert records["accuracy"][2] == 1 / 3 and np.isnan(records["auc"][2])
    assert set(records["solver"]) == {"smo"} and set(records["noise"]) == {0.1}
    assert records["params"].tolist() == ['{"C": 1.0}', "", '{"C": 1.0}']


def test_files_are_standard_json(tmp_path):
    write(tmp_path, record(0, auc=np.nan, params={"C": np.inf}, n_kept=np.int64(3)))
    found = json.loads((tmp_path / "records.jsonl").read_text(), parse_constant=pytest.fail)
    assert (found["format"], found["auc"], found["params"]) == (1, None, {"C": "inf"})


def test_a_file_cut_at_any_byte_loses_only_its_last_record(tmp_path):
    writer = write(tmp_path, record(0), record(1))
    path = tmp_path / "records.jsonl"
    whole = path.read_bytes()
    for end in range(whole.index(b"\n"), len(whole) - 1):
        path.write_bytes(whole[:end])
        assert list(saved_records(tmp_path)) == ["s.0.0"]
        writer.add([record(2)], [])
        assert list(saved_records(tmp_path)) == ["s.0.0", "s.0.2"]


def test_tidying_sorts_and_drops_only_outdated_failures(tmp_path):
    failed = {"status": "failed"}
    records = record(9), record(1, **failed), record(1), record(0), record(0, **failed)
    write(tmp_path, *records, record(2, **failed)).tidy(PLAN)
    lines = [json.loads(line) for line in (tmp_path / "records.jsonl").read_text().splitlines()]
    found = [(line["key"][-1], line["status"]) for line in lines]
    assert found == [("0", "ok"), ("1", "ok"), ("2", "failed"), ("9", "ok")]


def test_details_give_predictions_by_id(tmp_path):
    held_out = {
        "dataset": "x",
        "tested": np.array([True, False, True]),
        "predicted": np.array([1, 1]),
    }
    ids, classes = np.array(["007", "b", "c"]), np.array(["no", "yes"])
    writer = write(tmp_path, record(0), details=[pack("s.0.0", {"held_out": held_out})])
    writer.add_datasets({"x": {"ids": ids, "classes": classes, "truth": np.array([0, 0, 1])}})
    results = load(tmp_path)
    found = {key: list(value) for key, value in results.details("s.0.0")["predictions"].items()}
    assert found == {
        "row": [1, 3],
        "id": ["007", "c"],
        "truth": ["no", "yes"],
        "predicted": ["yes"] * 2,
    }
    assert results.details("s.0.1") == {}


def test_one_writer_at_a_time(tmp_path, monkeypatch):
    monkeypatch.setattr(writing, "LOCK_WAIT_S", 0)
    with Writer(tmp_path), pytest.raises(InputError, match="another run"):
        write(tmp_path, record(0))
    assert not saved_records(tmp_path)


def test_a_compact_copy_is_readable_but_never_reused(tmp_path):
    write(tmp_path / "full", record(0, fit_s=1 / 3), record(9))
    export(load(tmp_path / "full"), tmp_path / "copies" / "e")
    assert find_experiments(tmp_path) == [tmp_path / "copies" / "e", tmp_path / "full"]
    copy = load(tmp_path / "copies" / "e")
    assert list(copy.stored) == ["s.0.0"] and copy.records["accuracy"][0] == 1 / 3
    assert copy.records["fit_s"][0] == 0.333
    assert not saved_records(copy.folder)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("experiment.json", '{"format": 2}', "Upgrade"),
        ("records.jsonl", '{"format": 2, "key": "s.0.0"}', "Upgrade"),
        ("experiment.json", '{"format": 1, "name"', "damaged"),
        ("experiment.json", "[]", "damaged"),
    ],
)
def test_later_formats_and_damage_are_named(tmp_path, name, content, message):
    write(tmp_path, record(0))
    (tmp_path / name).write_text(content)
    with pytest.raises(InputError, match=message):
        _ = load(tmp_path).records


def test_a_folder_without_results(tmp_path):
    with pytest.raises(InputError, match="holds no results"):
        find_experiments(tmp_path)

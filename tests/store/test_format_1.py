"""`format-1/` is a results folder of the first release. It is never to be written again."""

import io
import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

from svmlab.cli import invoke
from svmlab.store.results import load

FOLDER = Path(__file__).with_name("format-1")


def test_its_records_are_listed_as_they_were_written(capsys):
    assert invoke(["table", str(FOLDER), "--raw", "--format", "csv"]) == 0
    listed = pd.read_csv(io.StringIO(capsys.readouterr().out))
    written = pd.read_json(FOLDER / "records.jsonl", lines=True, precise_float=True)
    same = ["key", "dataset", "reducer", "solver", "split", "status", "n_kept", "accuracy", "fit_s"]
    pd.testing.assert_frame_equal(listed[same], written[same], check_dtype=False)
    assert listed["noise"].tolist() == ([0.0] * 4 + [0.2] * 4) * 2
    assert [json.loads(text) for text in listed["params"]] == written["params"].tolist()


def test_its_details_agree_with_its_scores():
    results = load(FOLDER)
    for record in results.records.itertuples():
        details = results.details(record.key)
        held_out = details["predictions"]
        assert (held_out["predicted"] == held_out["truth"]).mean() == pytest.approx(record.accuracy)
        assert len(details["trace"]) == 2
        assert ("picture" in details) == (record.dataset == "gaussian" and record.split == 0)
        assert str(held_out["id"][0]).startswith("00") == (record.dataset == "shells")


def test_it_gives_tables_and_a_report(tmp_path, capsys):
    shutil.copytree(FOLDER, tmp_path / "old")
    assert invoke(["table", str(tmp_path)]) == 0
    assert "BP-SVM" in capsys.readouterr().out
    assert invoke(["report", str(tmp_path), "--only", "boundaries"]) == 0
    assert "<img" in (tmp_path / "report.html").read_text(encoding="utf-8")

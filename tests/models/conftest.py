import io
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest

from svmlab.cli import invoke


@pytest.fixture
def shells(tmp_path, monkeypatch):
    """Made-up rows with an id, a gap, a category and three classes, as shells.csv in the cwd."""
    monkeypatch.chdir(tmp_path)
    Path("shells.csv").write_bytes(Path(__file__).with_name("shells.csv").read_bytes())
    return pd.read_csv("shells.csv", dtype={"sample": str})


@pytest.fixture
def cli(capsys, shells):
    def cli(command, code=0):
        found = invoke(command.split())
        out, err = capsys.readouterr()
        assert found == code, err
        result = SimpleNamespace(out=out, err=err)
        if command.startswith("predict") and not code:
            text = {"sample": str}
            result.table = pd.read_csv(io.StringIO(out), dtype=text)
        return result

    return cli

from types import SimpleNamespace

import pytest
import yaml

from svmlab.cli import invoke


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path / "unused")  # so that sys.path is put back


@pytest.fixture
def config(tmp_path):
    """Writes e.yaml, whose results go to results/e."""

    def write(**keys):
        (tmp_path / "e.yaml").write_text(yaml.safe_dump(keys, sort_keys=False))
        return "e.yaml"

    return write


@pytest.fixture
def cli(capsys):
    def call(*arguments):
        capsys.readouterr()
        code = invoke(list(arguments))
        out, err = capsys.readouterr()
        return SimpleNamespace(code=code, out=out, err=err)

    return call

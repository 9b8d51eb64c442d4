"""The manual's examples run, and its links lead somewhere."""

import re
import shutil
from pathlib import Path

import pytest

from svmlab.cli import invoke

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(language):
    return [
        pytest.param(text, id=f"{page.name}-{number}")
        for page in PAGES
        for number, text in enumerate(
            re.findall(rf"(?ms)^```{language}\n(.*?)^```", page.read_text())
        )
    ]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    shutil.copy(ROOT / "config.yaml", tmp_path)
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.parametrize("code", blocks("python"))
def test_python_example_runs(code, folder):
    exec(code, {"__name__": "__main__"})


@pytest.mark.parametrize("config", blocks("yaml"))
def test_config_example_runs(config, folder, capsys):
    (folder / "example.yaml").write_text(config)
    assert invoke(["run", "example.yaml", "--jobs", "1"]) == 0
    assert capsys.readouterr().out.strip()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"(?s)```.*?```|`[^`\n]*`", "", page.read_text())
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", linked.read_text())
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]

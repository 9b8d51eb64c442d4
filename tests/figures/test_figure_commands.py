"""`svmlab plot` and `svmlab report`, as typed."""

import base64
import shutil
from html.parser import HTMLParser

import numpy as np
import pytest

from svmlab.cli import invoke
from svmlab.cli.figures import Kind
from svmlab.report import canvas, figures
from svmlab.report.canvas import Drawing

PNG = b"\x89PNG"


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.texts.append(data)


@pytest.fixture
def copy(experiment, tmp_path):
    return lambda name: shutil.copytree(experiment(name).folder, tmp_path / "results" / name)


def test_plot_writes_png_and_pdf_and_the_same_bytes_twice(copy, capsys):
    folder = copy("simplex")
    command = ["plot", str(folder), "--only", "regression"]
    capsys.readouterr()
    assert invoke(command) == 0
    paths = [folder / "figures" / f"regression-fish-toxicity.{end}" for end in ("png", "pdf")]
    assert capsys.readouterr().out.split() == list(map(str, paths))
    png, pdf = contents = [path.read_bytes() for path in paths]
    assert png.startswith(PNG)
    assert pdf.startswith(b"%PDF")
    assert b"/FontFile2" in pdf
    assert b"/Type3" not in pdf
    assert invoke(command) == 0
    assert [path.read_bytes() for path in paths] == contents


def test_plot_keeps_experiments_apart_and_labels_out_of_paths(copy, tmp_path, caplog):
    copy("awkward"), copy("sizes")
    options = ["--out", str(tmp_path / "out"), "--format", "png", "--dpi", "50"]
    assert invoke(["plot", str(tmp_path / "results"), "--only", "confusion", *options]) == 0
    awkward, sizes = sorted(tmp_path.rglob("*.png"))
    assert sizes == tmp_path / "out" / "sizes" / "confusion-wdbc.png"
    assert awkward.parent == tmp_path / "out" / "awkward"
    assert awkward.name.startswith("confusion-script-bad-script-wide-")
    assert not caplog.messages


def test_labels_that_give_one_file_name_do_not_overwrite_each_other():
    labels = ["a/b", "A B", "a b 2", "数" * 200]
    found = (("vc", Drawing(label, "", canvas.blank(1, 1, layout=None))) for label in labels)
    names = [figure.name for figure in figures.render(found, [])]
    assert names == ["vc-a-b", "vc-a-b-2", "vc-a-b-2-2", "vc-" + "数" * 39]


def test_letters_that_no_font_has_are_reported_once(caplog):
    figure = canvas.blank(1, 1, layout=None)
    figure.text(0, 0, "\U00013000\U00013001")
    figures.render(iter([("vc", Drawing("", "", figure))]), ["png"], 50)
    assert ["no installed font" in message for message in caplog.messages] == [True]


def test_plot_says_when_there_is_nothing_to_draw(copy, capsys):
    folder = copy("sizes")
    assert invoke(["plot", str(folder), "--only", "boundaries"]) == 0
    assert "nothing to draw" in capsys.readouterr().err
    assert not (folder / "figures").exists()


def test_theory_needs_no_results(tmp_path):
    assert invoke(["plot", "--theory", "--out", str(tmp_path), "--format", "pdf"]) == 0
    assert sorted(path.name for path in tmp_path.iterdir()) == ["smoothing.pdf", "vc.pdf"]


def test_the_command_offers_every_kind():
    assert list(Kind) == list(figures.KINDS)


@pytest.mark.parametrize("command", ["plot", "report"])
def test_bad_paths_are_named(copy, tmp_path, capsys, command):
    assert invoke([command, str(tmp_path / "absent")]) == 2
    assert "absent is not a folder of results" in capsys.readouterr().err
    (tmp_path / "file").touch()
    out = str(tmp_path / "file" / "below")
    assert invoke([command, str(copy("sizes")), "--only", "vary", "--out", out]) == 2
    assert f"cannot write {out}" in capsys.readouterr().err


def test_report_is_one_offline_file_in_which_labels_stay_text(copy, experiment, tmp_path):
    copy("awkward"), copy("simplex")
    assert invoke(["report", str(tmp_path / "results")]) == 0
    page = Page(tmp_path / "results" / "report.html")
    assert not {"script", "link", "b", "i"} & {tag for tag, _ in page.tags}
    sources = [found["src"] for _, found in page.tags if "src" in found]
    assert len(sources) == 4
    for source in sources:
        assert base64.b64decode(source.removeprefix("data:image/png;base64,")).startswith(PNG)
    anchors = {f"#{found['id']}" for _, found in page.tags if "id" in found}
    assert {found["href"] for tag, found in page.tags if tag == "a"} <= anchors

    awkward, text = experiment("awkward"), "".join(page.texts)
    assert next(iter(awkward.datasets)) in page.texts
    assert f"{100 * awkward.records.accuracy[0]:.1f}" in page.texts
    assert awkward.records.message[1] in page.texts
    assert "2 ok, 1 failed" in text
    assert "budget: 12" in text
    assert np.__version__ in text


def test_report_tests_against_a_baseline(copy, capsys):
    folder = copy("reduced")
    assert invoke(["report", str(folder), "--only", "ranks", "--baseline", "none"]) == 0
    assert "Win/tie/loss" in Page(folder / "report.html").texts
    assert invoke(["report", str(folder), "--baseline", "nobody"]) == 2
    assert "cannot compare with 'nobody'" in capsys.readouterr().err

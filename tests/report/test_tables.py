import csv
import io
import json
import math
import shutil
import subprocess
import sys

import pandas as pd
import pytest
from made_results import make_results
from typer.testing import CliRunner

from svmlab.cli import app
from svmlab.errors import InputError
from svmlab.report import formats, listings, tables
from svmlab.store.results import export

AWKWARD = ["=1+1", "a_b%", "<b>", "[x](z)|*y*", r"\end{table} & $#^~", "@x--1"]
ACCURACY = {"none": [0.80, 0.82, 0.84], "bp": [0.81, 0.84, 0.90], "nn": [0.50, 0.521, 0.54]}


def by_reducer(cell):
    return {"accuracy": ACCURACY[cell["reducer"]][cell["split"]]}


def shown(table):
    """Row name -> column name -> cell."""
    return {row[0].text: dict(zip(table.header, row, strict=True)) for row in table.rows}


def frame(results, **options):
    return pd.read_csv(io.StringIO(tables.render(results, format="csv", **options)))


@pytest.fixture
def results(tmp_path):
    return make_results(tmp_path / "demo", by_reducer, ["iris", "wine"], ["none", "nn", "bp"])


def test_cells_have_the_papers_headers_percentages_and_a_bold_best(results):
    (table,) = tables.build(results)
    assert table.header == ["Data set", "SVM", "NN-SVM", "BP-SVM"]
    row = shown(table)["iris"]
    assert (row["SVM"].text, row["BP-SVM"].text) == ("82.0 ± 2.0", "85.0 ± 4.6")
    assert [name for name, cell in row.items() if cell.bold] == ["BP-SVM"]
    assert [cell.text for cell in table.rows[-1]] == ["Mean rank", "2.00", "3.00", "1.00"]


def test_the_least_is_best_for_a_cost_and_the_reducer_is_counted(tmp_path):
    times = {"none": {"fit_s": 2.0}, "bp": {"fit_s": 1.0, "reduce_s": 4.0}}
    results = make_results(tmp_path / "a", lambda c: times[c["reducer"]], reducers=list(times))
    fit, train = (shown(table)["iris"] for table in tables.build(results, ["fit_s", "train_s"]))
    assert fit["BP-SVM"].bold and train["SVM"].bold
    assert train["BP-SVM"].text == "5.00 ± 0.00"


def test_a_baseline_adds_the_corrected_test_with_holms_adjustment(results):
    cells = frame(results, baseline="svm").set_index(["dataset", "method"]).loc["iris"]
    t = 3 / math.sqrt(7)  # differences of 1, 2 and 6 points; 40 test rows to 60 training rows
    assert cells.p["BP-SVM"] == pytest.approx(1 - t / math.sqrt(2 + t * t))
    assert cells.p_holm["NN-SVM"] == pytest.approx(2 * cells.p["NN-SVM"])
    scores, differences, ranks = tables.build(results, baseline="none")
    assert shown(scores)["iris"]["NN-SVM"].marks == "-"
    assert [cell.text for cell in scores.rows[-1]] == ["Win/tie/loss", "–", "0/0/2", "0/2/0"]
    assert "against SVM has p < 0.05 by the corrected" in scores.notes[1]
    expected = ["iris", "BP-SVM", "+3.00", "[-8.38, +14.38]", "0.374", "tie"]
    assert [cell.text for cell in differences.rows[1]] == expected
    assert "statistic 4.00, p = 0.135" in ranks.notes[0]  # exp(-2)


def test_a_lower_error_is_a_win(tmp_path):
    def score(cell):
        return {"error": 1 - by_reducer(cell)["accuracy"]}

    results = make_results(tmp_path / "a", score, reducers=["none", "nn"])
    assert frame(results, metrics=["error"], baseline="nn").outcome[0] == "win"


def test_only_scores_of_the_test_part_get_the_correction(tmp_path):
    def score(cell):
        return {"n_kept": 60 - (cell["reducer"] == "bp") * [1, 2, 6][cell["split"]]}

    results = make_results(tmp_path / "a", score, reducers=["none", "bp"])
    t = 3 / math.sqrt(7 / 3)
    p = frame(results, metrics=["n_kept"], baseline="none").p[1]
    assert p == pytest.approx(1 - t / math.sqrt(2 + t * t))
    assert "corrected" not in tables.render(results, ["n_kept"], baseline="none")


def test_a_method_that_failed_everywhere_leaves_the_others_their_ranks(tmp_path):
    def score(cell):
        return (
            {"status": "failed", "accuracy": None} if cell["reducer"] == "knn" else by_reducer(cell)
        )

    results = make_results(tmp_path / "a", score, "wxyz", ["none", "nn", "knn", "bp"])
    means, differences, ranks = tables.build(results, baseline="none")
    assert [cell.text for cell in means.rows[-2][1:]] == ["2.00", "3.00", "–", "1.00"]
    assert [row[0].text for row in ranks.rows] == ["BP-SVM", "SVM", "NN-SVM"]
    assert "12 in all" in ranks.notes[0] and "no score: KNN-SVM" in ranks.notes[1]
    assert "No split has a score" in differences.notes[-1]
    assert list(frame(results, baseline="none").mean_rank.fillna(0)[:4]) == [2, 3, 0, 1]


def test_pairs_are_tested_only_once_friedmans_test_finds_a_difference(results, tmp_path):
    more = make_results(tmp_path / "a", by_reducer, "wxyz", ["none", "nn", "bp"])
    few, many = (tables.build(found, baseline="none")[-1] for found in (results, more))
    assert (few.header[2:], many.header[2:]) == ([], ["p against BP-SVM"])


@pytest.mark.parametrize("format", ["text", "markdown", "latex"])
def test_a_table_says_what_its_cells_are(results, format):
    assert "row" in (note := tables.render(results, format=format).split("Mean rank")[1])
    assert "standard deviation over 3 splits" in note


def test_an_untuned_solver_is_named_even_behind_a_tuned_reducer(tmp_path):
    results = make_results(
        tmp_path / "a", by_reducer, "x", ["none", "bp"], ["smo", "twsvm"], untuned=["twsvm"]
    )
    results.reducers["bp"]["tuned"] = True
    assert tables.build(results)[-1].notes[1:] == [
        "The column “none” is not tuned, unlike the others.",
        "The solver “twsvm” is not tuned, unlike the others.",
    ]


def test_one_split_gets_no_deviation_and_no_p_value(tmp_path):
    results = make_results(tmp_path / "a", by_reducer, reducers=["none", "bp"], splits=1)
    text = tables.render(results, baseline="none")
    assert "±" not in text and "No test applies to one split" in text and "+1.00" in text
    assert frame(results, baseline="none").p.isna().all()


def test_troubled_cells_are_marked_and_incomplete_ones_are_never_best(tmp_path):
    trouble = {
        "failed": {"status": "failed", "accuracy": None},
        "stopped": {"status": "not_converged", "accuracy": 0.1},
        "absent": None,
        "undefined": {"accuracy": None},
        "capped": {"accuracy": 0.4, "notes": "rank capped at 512; raise it"},
    }

    def score(cell):
        return trouble[cell["solver"]] if cell["split"] == 0 else {"accuracy": 0.7}

    results = make_results(tmp_path / "a", score, solvers=list(trouble), untuned=["capped"])
    (table,) = tables.build(results)
    assert [(cell.text[:4], cell.marks, cell.bold) for cell in table.rows[0][1:]] == [
        ("70.0", "F", False),
        ("50.0", "U", False),
        ("70.0", "M", False),
        ("70.0", "N", True),
        ("60.0", "a", False),
    ]
    assert "rank capped at 512; raise it" in table.notes[-2]
    assert table.notes[-1] == "The column “capped” is not tuned, unlike the others."


@pytest.mark.parametrize("format", ["text", "markdown", "csv", "latex", "json"])
def test_a_run_with_no_record_yet_has_tables(tmp_path, format):
    results = make_results(
        tmp_path / "a", lambda _: None, ["x", "y"], ["none", "nn", "bp"], permutations=2
    )
    assert "missing" in tables.render(results, format=format, baseline="bp").lower()


def test_blocks_for_each_solver_fit_the_terminal(tmp_path):
    reducers = ["none", *(f"a rather long label of reducer number {i}" for i in range(9))]
    results = make_results(tmp_path / "a", lambda _: {}, ["x"], reducers, ["smo", "twsvm"])
    assert [table.title[-5:] for table in tables.build(results)] == [", smo", "twsvm"]
    assert max(map(len, tables.render(results, baseline="smo").splitlines())) <= 100
    assert tables.render(results).count("50.0 ± 0.0") == 20


def test_a_label_compares_within_blocks_and_a_method_across_them(tmp_path):
    results = make_results(tmp_path / "a", by_reducer, ["x"], ["none", "bp"], ["smo", "twsvm"])
    assert list(frame(results, baseline="none").baseline) == ["SVM", "SVM", "twsvm", "twsvm"]
    assert list(frame(results, baseline="SMO").baseline) == ["SVM", "BP-SVM"] * 2
    assert set(frame(results, baseline="bp+twsvm").baseline) == {"bp + twsvm"}


def test_vary_gives_a_row_for_each_value_and_ranks_count_a_data_set_once(tmp_path):
    vary = {"noise": [0, 0.1], "solver.gamma": ["scale", 2]}
    results = make_results(tmp_path / "a", by_reducer, ["x", "y"], ["none", "bp"], vary=vary)
    scores, _, ranks = tables.build(results, baseline="none")
    names = [[cell.text for cell in row[:3]] for row in scores.rows[:4]]
    assert names == [["x", noise, gamma] for noise in ("0", "0.1") for gamma in ("scale", "2")]
    assert "over 2 data sets" in ranks.notes[0]


def test_shuffled_labels_stay_out_of_the_means_and_give_a_p_value(tmp_path):
    runs = [0.8, 0.5, 0.9, 0.4, 0.6]
    results = make_results(
        tmp_path / "a", lambda c: {"accuracy": runs[c["permutation"]]}, permutations=4
    )
    scores, shuffles = tables.build(results)
    assert scores.rows[0][1].text == "80.0 ± 0.0"
    assert [cell.text for cell in shuffles.rows[0][2:]] == ["80.0", "60.0 ± 21.6", "4", "0.400"]


def test_json_and_raw_records_hold_fractions(results):
    cell = json.loads(tables.render(results, format="json"))["experiments"][0]["cells"][0]
    assert (cell["method"], cell["n"], cell["mean"]) == ("SVM", 3, pytest.approx(0.82))
    records = json.loads(listings.write(listings.raw([results], []), "", "json"))
    assert [(r["accuracy"], r["auc"]) for r in records[:2]] == [(0.8, None), (0.82, None)]
    narrow = listings.raw([results], ["accuracy"])
    assert "accuracy" in narrow and "auc" not in narrow


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"metrics": ["acuracy"]}, "Did you mean 'accuracy'"),
        ({"metrics": ["rmse"]}, "is for regression"),
        ({"metrics": ["sv_recall"]}, "no record has it"),
        ({"baseline": "bp-sv"}, "Did you mean 'BP-SVM'"),
    ],
)
def test_bad_requests_name_the_remedy(results, options, message):
    with pytest.raises(InputError, match=message):
        tables.render(results, **options)


@pytest.fixture
def awkward(tmp_path):
    def score(cell):
        return {"accuracy": AWKWARD.index(cell["solver"]) / 9 + cell["split"] / 99, "notes": "γ<1"}

    return make_results(
        tmp_path / "a_b", score, [*AWKWARD, "x", "y", "z"], solvers=AWKWARD, untuned=["<b>"]
    )


def test_labels_stay_text_in_csv_and_markdown(awkward):
    rows = list(csv.DictReader(io.StringIO(tables.render(awkward, format="csv"))))
    assert [row["solver"] for row in rows[:6]] == ["'=1+1", *AWKWARD[1:5], "'@x--1"]
    assert formats.to_csv(pd.DataFrame({"=a": ["-1", "+1.5", "-1+2"]})) == "'=a\n-1\n+1.5\n'-1+2\n"
    markdown_it = pytest.importorskip("markdown_it")  # rich depends on it
    parser = markdown_it.MarkdownIt().enable("table")
    tokens = parser.parse(tables.render(awkward, format="markdown"))
    texts = [token.children[0].content for token in tokens if token.children]
    assert set(AWKWARD) <= set(texts)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_compiles_and_fits_the_page(awkward, tmp_path):
    body = formats.write(20 * tables.build(awkward, baseline="<b>"), "latex")
    start = r"\documentclass{article}\usepackage[margin=1in]{geometry}\usepackage{booktabs}"
    (tmp_path / "t.tex").write_text(
        f"{start}\\begin{{document}}\n{body}\n\\end{{document}}", "utf8"
    )
    command = ["pdflatex", "-interaction=nonstopmode", "-no-shell-escape", "t.tex"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert run.returncode == 0, run.stdout
    assert "Overfull" not in run.stdout and "too large" not in run.stdout
    assert r"a\_b\%" in body and r"\textbf{" in body and r"\toprule" in body


def test_the_command_reads_a_tree_and_tells_a_run_from_its_copy(results, tmp_path):
    export(results, tmp_path / "reference" / "demo")
    run = CliRunner().invoke(app, ["table", str(tmp_path), "--raw", "--format", "csv"])
    records = pd.read_csv(io.StringIO(run.stdout))
    assert records.experiment.value_counts().to_dict() == {"demo": 18, "reference/demo": 18}


def test_a_folder_of_many_copies_gets_an_overview_that_ends_with_the_users_run(results, tmp_path):
    for name in ["demo", *"wxyz"]:
        copied = make_results(tmp_path / "old" / name, by_reducer)
        export(copied, tmp_path / "reference" / name)
    shutil.rmtree(tmp_path / "old")
    run = CliRunner().invoke(app, ["table", str(tmp_path)])
    titles = [line for line in run.stdout.splitlines() if ": " in line]
    assert titles == [
        *(f"{name}: Accuracy (%)" for name in "wxyz"),
        *("demo: Data sets", "demo: Accuracy (%)"),
    ]
    assert "5 of 6" in run.stderr and str(tmp_path / "reference" / "demo") in run.stderr


def test_the_command_loads_no_heavy_library_even_if_the_results_name_one(tmp_path):
    results = make_results(tmp_path / "a", by_reducer, solvers=["sklearn.dummy.DummyClassifier"])
    code = (
        "import sys; from svmlab.cli import app; app(sys.argv[1:], standalone_mode=False);"
        "assert not {'numba', 'sklearn', 'scipy', 'matplotlib'} & set(sys.modules)"
    )
    command = [sys.executable, "-c", code, "table", results.folder]
    run = subprocess.run(command, capture_output=True, text=True)
    assert run.returncode == 0 and "82.0 ± 2.0" in run.stdout, run.stderr

"""Each figure shows the saved numbers, is legible, and is drawn only when it has data."""

import json
from itertools import combinations, permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from legibility import drawn_texts, faults
from made_results import make_results
from matplotlib.colors import to_hex
from sklearn.metrics import confusion_matrix

import svmlab
from svmlab.report import canvas, draw_theory, figures
from svmlab.report.draw_ranks import groups
from svmlab.store.results import export, load

EXPECTED = {
    "reduced": "boundaries kept ranks tuning tuning confusion confusion",
    "twin": "boundaries confusion smoothing vc",
    "simplex": "tuning regression",
    "sizes": "vary confusion",
    "surface": "vary confusion",
    "awkward": "boundaries confusion",
}


def first(results, kind):
    return next(figures.KINDS[kind](results)).figure


def texts(figure):
    return [text for text, _ in drawn_texts(canvas.settle(figure))]


def marked(axes, marker):
    lines = [line.get_xydata() for line in axes.lines if line.get_marker() == marker]
    return np.vstack([np.empty((0, 2)), *lines])


@pytest.mark.parametrize("name", EXPECTED)
def test_an_experiment_gets_the_figures_it_has_data_for_and_all_are_legible(experiment, name):
    drawn = list(figures.drawings(experiment(name)))
    assert [kind for kind, _ in drawn] == EXPECTED[name].split()
    for kind, drawing in drawn:
        assert not faults(canvas.settle(drawing.figure)), kind


def test_the_legibility_check_finds_faults():
    figure = canvas.blank(2, 2, layout=None)
    figure.add_subplot()
    figure.text(0.5, 0.5, "one")
    figure.text(0.5, 0.5, "on top of it, and running off the page")
    assert faults(figure).keys() == {"clipped", "overlapping", "empty"}


def test_boundaries_mark_the_kept_rows_and_the_support_vectors(experiment):
    results = experiment("reduced")
    records = results.records.query("dataset == 'banana' and split == 0")
    for axes, record in zip(first(results, "boundaries").axes, records.itertuples(), strict=True):
        assert len(marked(axes, "x")) == record.n_train - record.n_kept
        assert len(axes.lines[-1].get_xydata()) == record.n_support
        assert sum(len(line.get_xydata()) for line in axes.lines[:-1]) == record.n_train


def test_each_twin_plane_passes_through_the_class_whose_colour_it_has(experiment):
    axes = first(experiment("twin"), "boundaries").axes[1]
    centres = {line.get_color(): line.get_xydata().mean(axis=0) for line in axes.lines}
    planes = axes.collections[-2:]
    for plane, own in zip(planes, canvas.COLOURS[1::-1], strict=True):
        assert to_hex(plane.get_edgecolor()[0]) == own.lower()
        path = plane.get_paths()[0].vertices
        gaps = {colour: np.linalg.norm(path - at, axis=1).min() for colour, at in centres.items()}
        assert gaps[own] < 0.25 * max(gaps.values())


def test_kept_plots_each_methods_mean_accuracy_at_its_mean_share(experiment):
    results = experiment("reduced")
    means = results.records.query("dataset == 'heart'").groupby("reducer", sort=False)
    expected = np.column_stack([means.n_kept.mean() / 120, means.accuracy.mean()]) * 100
    axes = first(results, "kept").axes[1]
    np.testing.assert_allclose(np.vstack([marked(axes, marker) for marker in "o^s"]), expected)


def test_the_tuning_surface_holds_the_trace_and_stars_the_choice(experiment):
    results = experiment("reduced")
    record, axes = results.records.iloc[0], first(results, "tuning").axes[0]
    grid, C, gamma = axes.collections[0].get_array(), [1, 10, 100], [0.1, 1]
    for step in results.details(record.key)["trace"]:
        cell = gamma.index(step["settings"]["gamma"]), C.index(step["settings"]["C"])
        assert grid[cell] == pytest.approx(100 * step["score"])
    chosen = json.loads(record.params)
    assert marked(axes, "*").tolist() == [[C.index(chosen["C"]), gamma.index(chosen["gamma"])]]


def test_the_simplex_trace_descends_to_the_starred_error(experiment):
    results = experiment("simplex")
    errors = [step["score"] for step in results.details(results.records.key[0])["trace"]]
    axes = first(results, "tuning").axes[0]
    np.testing.assert_allclose(marked(axes, "None")[:, 1], np.minimum.accumulate(errors))
    assert marked(axes, "*")[0, 1] == pytest.approx(min(errors))


def test_confusion_agrees_with_scikit_learn_on_the_pooled_predictions(experiment):
    results = experiment("reduced")
    keys = results.records.query("dataset == 'banana' and reducer == 'bp'").key
    held = [results.details(key)["predictions"] for key in keys]
    truth, predicted = (np.concatenate([h[name] for h in held]) for name in ("truth", "predicted"))
    classes = results.datasets["banana"]["classes"]
    expected = 100 * confusion_matrix(truth, predicted, labels=classes, normalize="true")
    drawn = first(results, "confusion").axes[2].collections[0].get_array()
    np.testing.assert_allclose(drawn, expected)


def test_the_regression_scatter_has_the_recorded_error_in_the_users_units(experiment):
    results = experiment("simplex")
    truth, predicted = marked(first(results, "regression").axes[0], "o").T
    assert np.mean((truth - predicted) ** 2) == pytest.approx(
        (results.records.rmse**2).mean(), 1e-4
    )
    assert np.isin(truth, svmlab.load_dataset("fish-toxicity")[1]).all()


def test_times_are_drawn_log_log(experiment):
    axes = first(experiment("sizes"), "vary").axes[0]
    assert (axes.get_xscale(), axes.get_yscale()) == ("log", "log")
    assert marked(axes, "o")[:, 0].tolist() == list(axes.get_xticks()) == [50, 100, 400]


@pytest.mark.parametrize(("key", "count"), [("reducer.k", 1), ("split.train", 0)])
def test_kept_joins_points_only_over_a_reducers_keys(tmp_path, key, count):
    results = make_results(tmp_path, lambda _: {}, reducers=["bp"], vary={key: [3, 5]})
    assert len(list(figures.drawings(results, ["kept"]))) == count


def test_one_wild_value_does_not_flatten_a_figure(experiment, monkeypatch):
    results = experiment("simplex")
    grid = [{"C": C, "gamma": gamma} for C in (1, 2, 3) for gamma in (1, 2, 3)]
    errors = [1.0, 1.1, 1.2, 1.3, 1.4, 1.5, 1.6, 1.7, 1000]
    details = {
        "predictions": {"truth": [0, 1, 2], "predicted": [0.1, 1.1, 1000]},
        "trace": [{"settings": s, "score": e} for s, e in zip(grid, errors, strict=True)],
        "score": "rmse",
    }
    monkeypatch.setattr(type(results), "details", lambda *_: details)
    assert marked(first(results, "regression").axes[0], "x").tolist() == [[2, 3]] * 2
    mesh = first(results, "tuning").axes[0].collections[0]
    assert mesh.norm.vmax < 3 and mesh.colorbar.extend == "max"


def test_two_varied_keys_make_a_heat_map(experiment):
    results = experiment("surface")
    drawn = first(results, "vary").axes[0].collections[0].get_array()
    np.testing.assert_allclose(drawn, 100 * results.records.accuracy.to_numpy().reshape(2, 3).T)


def test_labels_stay_text(experiment):
    shown = " ".join(texts(first(experiment("awkward"), "boundaries")))
    for text in (r"../<script>$\bad{$</script>", "_<i>one</i> $x^2$", "$5 to $10 <b>", "_hidden"):
        assert text in shown
    assert "infeasible" not in shown


def test_records_without_details_give_only_the_figures_of_means(experiment, tmp_path):
    export(experiment("reduced"), tmp_path)
    assert [kind for kind, _ in figures.drawings(load(tmp_path))] == ["kept", "ranks"]


def test_many_sets_and_methods_with_gaps_stay_legible(tmp_path):
    sets = [f"a data set with a long name, number {number}" for number in range(14)]
    solvers = [f"a solver with a long name, number {number}" for number in range(4)]
    random = np.random.default_rng(0)

    def score(cell):
        if cell["dataset"] == sets[0] or cell["solver"] == solvers[0]:
            return {"status": "failed", "accuracy": None}
        return {"accuracy": random.random() + solvers.index(cell["solver"]) / 4, "n_kept": 30}

    results = make_results(tmp_path, score, sets, ["none", "nn", "knn", "bp"], solvers, splits=2)
    drawn = [drawing for _, drawing in figures.drawings(results, ["kept", "ranks"])]
    assert [len(drawing.figure.axes) for drawing in drawn] == [12, 1, 1]
    for drawing in drawn:
        assert "left out: 136 in all" in drawing.caption
        assert not faults(canvas.settle(drawing.figure))


@pytest.mark.parametrize("record", [None, {"status": "failed", "accuracy": None}])
@pytest.mark.parametrize("vary", [{"noise": [0, 0.1]}, {"noise": [0, 0.1], "seed": [1, 2]}])
def test_with_no_score_nothing_is_drawn(tmp_path, record, vary):
    results = make_results(tmp_path, lambda _: record, ["a", "b"], ["none", "nn", "bp"], vary=vary)
    assert not list(figures.drawings(results, set(figures.KINDS) - {"vc"}))


def test_no_two_methods_differ_by_colour_alone(tmp_path):
    results = make_results(tmp_path, lambda _: {}, "x", ["none", "bp"], ["smo", "twsvm", "lstsvm"])
    lines = first(results, "kept").axes[0].lines
    assert len({(line.get_marker(), line.get_fillstyle()) for line in lines}) == 6


def test_groups_of_ranks_may_overlap():
    assert groups([1.9, 2.0, 2.9, 3.2], 1.1) == [(0, 2), (2, 3)]


@given(st.lists(st.integers(4, 40), min_size=2, max_size=9), st.integers(0, 20))
def test_two_methods_share_a_bar_exactly_when_within_the_critical_difference(quarters, reach):
    ranks = sorted(quarter / 4 for quarter in quarters)
    runs = groups(ranks, reach / 4)
    for i, j in combinations(range(len(ranks)), 2):
        assert any(a <= i and j <= b for a, b in runs) == (ranks[j] - ranks[i] <= reach / 4)
    assert not any(a <= c and d <= b for (a, b), (c, d) in permutations(runs, 2))


def test_the_smoothing_errors_peak_at_their_known_values():
    lines = draw_theory.smoothing().figure.axes[1].lines[1:]
    peaks = [abs(line.get_ydata()).max() for line in lines]
    assert peaks == pytest.approx([1 / 16, 3 / 16, np.log(2) / 5, 1 / 6, 1 / 16])


def test_the_vc_curve_passes_one_where_it_is_marked():
    figure = draw_theory.vc_confidence().figure
    shares, terms = figure.axes[0].lines[0].get_data()
    assert 0.37 < np.interp(1, terms, shares) < 0.375
    assert "h/n = 0.37" in texts(figure)

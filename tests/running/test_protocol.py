"""What a record says, against scikit-learn and against counts made by hand."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numba import njit
from running_tools import FIXED
from sklearn import metrics, svm
from sklearn.compose import TransformedTargetRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import svmlab
from svmlab.experiment import pipeline, splitting
from svmlab.experiment.plan import make_plan
from svmlab.store.results import load

ONCE = {"method": "holdout", "repeats": 1}


def run(**keys):
    svmlab.run(keys, "out", jobs=1)
    return load("out")


def held_out(results, place=0):
    return results.details(results.records["key"][place])["predictions"]


def masks(results, place=0):
    tested = np.zeros(next(iter(results.datasets.values()))["rows"], bool)
    tested[held_out(results, place)["row"] - 1] = True
    return ~tested, tested


def test_a_record_equals_a_scikit_learn_pipeline_on_the_same_rows():
    solver = FIXED | {"tol": 1e-8, "class_weight": {"abnormal": 3}}
    results = run(dataset="thyroid", solver=solver, split=ONCE)
    (train, test), (X, y) = masks(results), svmlab.load_dataset("thyroid")
    peer = svm.SVC(C=1, gamma=0.1, tol=1e-8, class_weight={"abnormal": 3})
    model = make_pipeline(StandardScaler(), peer).fit(X[train], y[train])
    predicted, record = model.predict(X[test]), results.records.iloc[0]
    assert held_out(results)["predicted"].tolist() == predicted.tolist()
    expected = {
        "n_train": 140,
        "n_test": 75,
        "n_support": len(peer.support_),
        "accuracy": model.score(X[test], y[test]),
        "train_accuracy": model.score(X[train], y[train]),
        "sensitivity": metrics.recall_score(y[test], predicted, pos_label="abnormal"),
        "auc": metrics.roc_auc_score(y[test], model.decision_function(X[test])),
    }
    assert record[list(expected)].to_dict() == pytest.approx(expected)


def test_regression_scales_the_target_and_reports_in_its_units():
    solver = {"name": "svr", "C": 1, "gamma": 0.1, "epsilon": [0.1, 0.5], "tol": 1e-7}
    results = run(dataset="concrete", solver=solver, split=ONCE | {"train": 150})
    (train, test), (X, y) = masks(results), svmlab.load_dataset("concrete")
    record = results.records.iloc[0]
    peer = make_pipeline(StandardScaler(), svm.SVR(tol=1e-7, **json.loads(record["params"])))
    model = TransformedTargetRegressor(peer, transformer=StandardScaler()).fit(X[train], y[train])
    assert held_out(results)["predicted"] == pytest.approx(model.predict(X[test]), abs=1e-3)
    assert record["r2"] == pytest.approx(model.score(X[test], y[test]), abs=1e-5)
    best = min(step["score"] for step in results.details(record["key"])["trace"])
    assert 0.5 < best / record["rmse"] < 2


def test_one_class_learns_the_normal_class_and_is_scored_on_all():
    solver = {"name": "one-class", "nu": 0.1, "gamma": 0.2, "tol": 1e-8}
    results = run(dataset={"name": "iris", "normal": "virginica"}, solver=solver, split=ONCE)
    (train, test), (X, y) = masks(results), svmlab.load_dataset("iris")
    X = StandardScaler().fit(X[train]).transform(X)
    peer = svm.OneClassSVM(nu=0.1, gamma=0.2, tol=1e-8).fit(X[train & (y == "virginica")])
    expected = np.where(peer.predict(X[test]) > 0, "virginica", "not virginica")
    assert held_out(results)["predicted"].tolist() == expected.tolist()


def test_one_class_needs_no_rows_of_another_class():
    X = np.random.default_rng(0).normal(size=(200, 3))
    pd.DataFrame(X, columns=list("abc")).assign(y="ok").to_csv("ok.csv", index=False)
    dataset, settings = {"path": "ok.csv", "normal": "ok"}, {"nu": 0.2, "gamma": 0.3, "tol": 1e-8}
    results = run(dataset=dataset, solver={"name": "one-class", **settings}, split=ONCE)
    train, test = masks(results)
    peer = make_pipeline(StandardScaler(), svm.OneClassSVM(**settings)).fit(X[train])
    expected = np.where(peer.predict(X[test]) > 0, "ok", "not ok")
    assert held_out(results)["predicted"].tolist() == expected.tolist()
    with pytest.raises(ValueError, match="only one class"):
        run(dataset=dataset)


def test_nothing_learned_depends_on_the_test_part():
    (series,) = make_plan({"dataset": "heart", "reducer": "bp"}).series
    problem = series.problem
    ((train, test),) = splitting.parts(problem, series.split, 0, 0)
    features, y = problem.data.features.copy(), problem.y.copy()
    features[test], y[test] = 1e6, 0
    changed = replace(problem, data=replace(problem.data, features=features), y=y)
    first, second = (pipeline.fit_rows(one, series.recipe, train) for one in (problem, changed))
    assert first.fitted.trace == second.fitted.trace
    assert np.array_equal(first.predict(features)[1], second.predict(features)[1])


def test_on_labels_of_pure_noise_every_reducer_is_at_chance():
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(3000, 4)), columns=list("abcd"))
    table.assign(y=random.permutation(3000) % 2).to_csv("noise.csv", index=False)
    reducers = ["none", "nn", "knn", "bp", "margin", {"name": "random", "like": "bp"}]
    solver = {"name": "smo", "C": [1, 100], "gamma": [0.1, 3]}
    split = {"train": 150, "repeats": 2}
    records = run(dataset="noise.csv", reducer=reducers, solver=solver, split=split).records
    assert (records["accuracy"] - 0.5).abs().max() < 4 * 0.5 / np.sqrt(2850)


@pytest.mark.parametrize(
    ("dataset", "split", "records", "n_train"),
    [
        ("heart", {}, 10, 170),
        ("sonar", {}, 10, 187),
        ("sonar", {"method": "holdout"}, 10, 146),
        ("heart", {"test": 100, "repeats": 3}, 3, 170),
        ("heart", {"folds": 3, "repeats": 2}, 6, 180),
        ("heart", {"shuffle": False}, 1, 170),
    ],
)
def test_split_defaults(dataset, split, records, n_train):
    found = run(dataset=dataset, solver="majority", split=split).records
    assert (len(found), found["n_train"][0]) == (records, n_train)


def write_rows(name="rows.csv", rows=60):
    random = np.random.default_rng(rows)
    y = np.arange(rows) // 3 % 2
    patients = [f"p{row // 3}" for row in range(rows)]
    table = pd.DataFrame({"patient": patients, "x": random.normal(y), "y": y})
    table.to_csv(name, index=False)
    return table


def test_groups_and_time_order_hold_in_every_split():
    patients = write_rows()["patient"]
    dataset = {"path": "rows.csv", "group": "patient"}
    results = run(dataset=dataset, solver=FIXED, split={"folds": 4})
    parts = [masks(results, fold) for fold in range(4)]
    assert all(set(patients[train]).isdisjoint(patients[test]) for train, test in parts)
    assert (sum(test for _, test in parts) == 1).all()
    results = run(dataset=dataset, solver=FIXED, split={"folds": 4, "shuffle": False})
    firsts = [held_out(results, fold)["row"].min() for fold in range(4)]
    assert firsts == [13, 25, 37, 49] and results.records["n_train"].tolist() == [12, 24, 36, 48]


def test_a_test_file_is_used_once():
    write_rows(), write_rows("test.csv", 12)
    dataset = {"path": "rows.csv", "ignore": "patient", "test": "test.csv"}
    records = run(dataset=dataset, solver=FIXED).records
    assert records[["n_train", "n_test"]].to_numpy().tolist() == [[60, 12]]


def test_the_test_file_has_no_say_in_the_positive_class():
    Path("a.csv").write_text("x,y\n0.5,u\n1.5,u\n2.5,u\n7.5,v\n8.5,v\n")
    Path("b.csv").write_text("x,y\n0.5,u\n7.5,v\n8.5,v\n9.5,v\n6.5,v\n")
    results = run(dataset={"path": "a.csv", "test": "b.csv"}, solver=FIXED)
    assert results.datasets["a"]["positive"] == "v"


def test_each_series_is_saved_with_its_own_settings():
    dataset = ["heart", {"name": "thyroid", "solver": {"kernel": "linear"}, "scale": "minmax"}]
    plan = run(dataset=dataset, split={"repeats": 1}, vary={"solver.C": [1, 4]}).plan
    assert [series["recipe"]["solver"]["settings"]["C"] for series in plan] == [1, 4, 1, 4]
    assert [list(series["recipe"]["ranges"]) for series in plan[::2]] == [["gamma"], []]
    assert (plan[2]["recipe"]["scale"], plan[2]["split"]["train"]) == ("minmax", 140)


def test_leave_one_out_is_one_pooled_record_and_warns_of_a_lone_class(capsys):
    Path("few.csv").write_text("x,y\n0,a\n1,a\n2,a\n10,b\n11,b\n12,b\n30,c\n")
    solver = {"name": "smo", "kernel": "linear", "C": 10}
    results = run(dataset="few.csv", solver=solver, split="loo")
    assert results.records[["n_train", "n_test", "accuracy"]].to_numpy().tolist() == [[6, 7, 6 / 7]]
    assert "".join(held_out(results)["predicted"]) == "aaabbbb"
    assert "class c has only 1 row" in capsys.readouterr().err


def test_noise_is_alike_for_every_method_and_its_removal_is_counted():
    keys = {"reducer": ["none", "nn"], "solver": FIXED, "split": ONCE, "metric": "sv_recall"}
    results = run(dataset="gaussian", noise=0.2, **keys)
    full, edited = (results.details(key)["picture"] for key in results.records["key"])
    (train, test), (X, y) = masks(results), svmlab.load_dataset("gaussian")
    assert np.allclose(full["points"], X[train]) and np.array_equal(full["codes"], edited["codes"])
    assert held_out(results)["truth"].tolist() == y[test].astype(str).tolist()
    (flipped,) = np.nonzero(full["codes"] != y[train] - 1)
    assert len(flipped) == 0.2 * 280
    removed = 1 - np.isin(flipped, edited["kept"]).mean()
    recall = np.isin(full["support"], edited["kept"]).mean()
    assert results.records["noise_removed"].tolist() == pytest.approx([0, removed])
    assert results.records["sv_recall"].tolist() == pytest.approx([1, recall])


def test_a_picture_holds_the_planes_that_make_its_decisions():
    results = run(dataset="gaussian", solver=FIXED | {"name": "lstsvm"}, split=ONCE)
    picture = results.details(results.records["key"][0])["picture"]
    near, far = np.abs(picture["planes"])
    assert np.allclose(picture["decision"], far - near, atol=1e-5)
    row, column = np.searchsorted(picture["y"], 4), np.searchsorted(picture["x"], 4)
    assert (picture["predicted"][row, column], picture["predicted"][0, 0]) == (1, 0)


def test_vary_gives_the_records_of_separate_runs():
    vary = {"solver.C": [0.01, 1], "split.train": [50, 100]}
    varied = run(dataset="heart", solver=FIXED, split=ONCE, vary=vary).records
    assert varied["n_train"].tolist() == varied["split.train"].tolist() == [50, 100, 50, 100]
    alone = svmlab.run({"dataset": "heart", "solver": FIXED, "split": ONCE | {"train": 100}})
    assert varied[["key", "auc"]].iloc[3].equals(alone[["key", "auc"]].iloc[0])


def test_permuted_labels_score_at_chance():
    records = run(dataset="gaussian", solver=FIXED, split={"folds": 2}, permute=5).records
    means = records.groupby("permutation")["accuracy"].mean()
    assert means[0] > 0.9 and means[1:].between(0.4, 0.6).all() and means.nunique() > 3


def test_a_permutation_keeps_one_label_for_each_patient():
    write_rows()
    (series,) = make_plan({"dataset": {"path": "rows.csv", "group": "patient"}}).series
    y = splitting.permuted(series.problem, 0, 1).y
    assert (y != series.problem.y).any() and not np.ptp(y.reshape(-1, 3), axis=1).any()


def test_capacity_is_added_to_finished_records_when_asked_for():
    Path("two.csv").write_text("x,y\n-3,a\n-1,a\n1,b\n3,b\n")
    keys = {
        "dataset": {"path": "two.csv", "test": "two.csv"},
        "solver": {"name": "smo", "kernel": "linear", "C": 1000},
        "scale": "none",
    }
    assert run(**keys).records["margin"].isna().all()
    record = run(**keys, metric="margin").records.iloc[0]
    assert record["margin"] == pytest.approx(1, abs=0.01)
    assert record["vc_bound"] == pytest.approx(svmlab.vc_bound(2, 4))


def test_a_kernel_that_fails_mercer_is_reported_once(capsys):
    solver = {"name": "smo", "kernel": "sigmoid", "C": 1, "gamma": 1, "coef0": -1}
    records = run(dataset=["heart", "thyroid"], solver=solver, split={"repeats": 2}).records
    assert capsys.readouterr().err.count("Mercer") == 1
    assert records["notes"].str.contains("Mercer").all()


def test_compiling_is_announced_and_its_record_measured_again(monkeypatch, capsys):
    monkeypatch.setattr("svmlab.experiment.worker._Announcer.said", False)
    real, calls = pipeline.fit_method, []
    compiled = njit(lambda: 1)

    def fit_method(X, *rest):
        fitted = real(X, *rest)
        if len(X) == 170:
            calls.append(compiled())
            fitted.fit_s = len(calls)
        return fitted

    monkeypatch.setattr(pipeline, "fit_method", fit_method)
    assert run(dataset="heart", solver=FIXED, split={"repeats": 2}).records["fit_s"].tolist() == [
        2,
        3,
    ]
    assert capsys.readouterr().err.count("Compiling") == 1

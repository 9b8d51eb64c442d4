from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import svm
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import dump_svmlight_file
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import log_loss, pairwise_distances
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import svmlab
from svmlab.arrays import Shifted
from svmlab.data.bundled import CATALOGUE
from svmlab.experiment.domain import Domain
from svmlab.experiment.model import Model
from svmlab.experiment.pipeline import fit_rows
from svmlab.experiment.plan import make_plan
from svmlab.experiment.probability import fit_temperature, logits, probabilities
from svmlab.experiment.train import train
from svmlab.spec.catalogue import SOLVERS

QUICK = "--set solver.C=4 --set solver.gamma=0.25 --set split.folds=3"


def write_sparse(path, seed, rows=60):
    random = np.random.default_rng(seed)
    X = random.normal(1, 1, (rows, 40)) * (random.random((rows, 40)) < 0.1)
    dump_svmlight_file(X, (X[:, :20].sum(1) > X[:, 20:].sum(1)).astype(int), path, zero_based=False)


@pytest.mark.parametrize("storage", ["table", "sparse"])
@pytest.mark.parametrize("kernel", ["rbf", "linear"])
@pytest.mark.parametrize("name", SOLVERS)
def test_a_saved_model_predicts_as_the_one_in_memory(cli, name, kernel, storage):
    spec, dataset = SOLVERS[name], {"path": "shells.csv", "id": "sample"}
    if storage == "sparse":
        write_sparse("rows.svm", 0)
        dataset = {"path": "rows.svm"}
    elif spec.task == "regression":
        dataset["target"] = "length"
    if name == "one-class":
        dataset["normal"] = 1 if storage == "sparse" else "mussel"
    settings = {"kernel": kernel, "C": 1, "nu": 0.3, "epsilon": 0.1}
    settings |= {"gamma": 0.1} if kernel == "rbf" else {}
    solver = {"name": name} | {k: v for k, v in settings.items() if k in spec.parameters}
    config = {"dataset": dataset, "solver": solver, "split": {"folds": 2}}
    train(config).save("model")
    found = cli(f"predict model {dataset['path']}").table["prediction"]

    (series,) = make_plan(config).series
    data = series.problem.data
    expected = fit_rows(series.problem, series.recipe, np.arange(len(data))).predict(data.features)
    if spec.task == "regression":
        np.testing.assert_allclose(found, expected[0], rtol=1e-12)
    else:
        assert found.astype(str).tolist() == [data.classes[code] for code in expected[0]]


def test_regression_agrees_with_scikit_learn_in_the_users_units(cli):
    X, y = svmlab.load_dataset("aquatic-toxicity")
    pd.DataFrame(X).add_prefix("x").assign(y=y * 1000).to_csv("rows.csv", index=False)
    tight = "--set solver.epsilon=0.1 --set solver.tol=1e-7"
    assert "RMSE" in cli(f"train rows.csv -o model --solver svr {QUICK} {tight}").out
    peer = make_pipeline(StandardScaler(), svm.SVR(C=4, gamma=0.25, tol=1e-7))
    expected = peer.fit(X, (y - y.mean()) / y.std()).predict(X) * y.std() + y.mean()
    found = cli("predict model rows.csv").table["prediction"]
    np.testing.assert_allclose(found, expected * 1000, atol=0.5)


def test_the_score_is_that_of_a_run_with_tuning_inside_each_fold(cli):
    Path("one.yaml").write_text(
        "dataset: {path: shells.csv, id: sample}\nreducer: {name: knn, k: [1, 3]}\n"
        "solver: {name: smo, kernel: [linear, rbf], C: [0.01, 1]}\nsplit: {folds: 3}\n"
    )
    printed = cli("train one.yaml -o model --probability").out
    accuracy = svmlab.run("one.yaml", out="results")["accuracy"]
    assert f"{100 * accuracy.mean():.2f} ± {100 * accuracy.std():.2f} %" in printed
    assert Model.load("model").about["scores"]["accuracy"]["mean"] == pytest.approx(accuracy.mean())


def test_noise_scores_at_chance_although_the_model_learns_it_by_heart(cli):
    random = np.random.default_rng(0)
    rows = pd.DataFrame(random.normal(size=(300, 10))).add_prefix("x").assign(y=[0, 1] * 150)
    rows.to_csv("noise.csv", index=False)
    cli("train noise.csv -o model --set solver.C=100 --set solver.gamma=[0.5,1,2]")
    assert cli("predict model noise.csv").table["prediction"].equals(rows["y"])
    assert Model.load("model").about["scores"]["accuracy"]["mean"] == pytest.approx(0.5, abs=0.1)


def test_a_test_file_is_scored_and_not_learned(cli, shells):
    shells[:15].to_csv("test.csv", index=False)
    out = cli(f"train shells.csv -o model --id sample --set dataset.test=test.csv {QUICK}").out
    assert "Trained on 45 rows" in out
    assert "Score on the test file" in out


def test_new_rows_are_matched_by_name_and_strangers_are_marked(cli):
    cli(f"train shells.csv -o model --id sample --probability {QUICK}")
    Path("new.csv").write_text(
        "Colour;extra;weight;sample;length\nred;x;20;00007;3\ngreen;x;;=1+1;7\ngrey;x;900;;5\n"
    )
    result = cli("predict model new.csv")
    table, classes = result.table, ["p_clam", "p_mussel", "p_oyster"]
    assert list(table) == ["sample", "prediction", *classes, "in_domain"]
    assert table["sample"][:2].tolist() == ["00007", "'=1+1"]
    assert table["prediction"][:2].tolist() == ["clam", "oyster"]
    assert table["in_domain"].tolist() == [True, True, False]
    assert table[classes].idxmax(axis=1).tolist() == ("p_" + table["prediction"]).tolist()
    np.testing.assert_allclose(table[classes].sum(axis=1), 1)
    for note in ("range: weight (1 row;", "colour = 'green'", "imputed in: weight", "1 of 3 rows"):
        assert note in result.err
    Path("new.csv").write_text("length,colour\n3,red\n")
    assert "lacks the column 'weight'" in cli("predict model new.csv", 2).err


def test_one_class_learns_from_a_file_of_normal_rows_alone(cli, shells):
    shells[shells["kind"] == "clam"].to_csv("clams.csv", index=False)
    options = "--solver one-class --set dataset.normal=clam --set solver.nu=0.1"
    assert "Trained on 15 rows" in cli(f"train clams.csv -o model --id sample {options}").out
    predicted = cli("predict model shells.csv").table["prediction"]
    assert set(predicted[shells["kind"] == "oyster"]) == {"not clam"}
    assert (predicted[shells["kind"] == "clam"] == "clam").mean() > 0.5


def test_a_libsvm_model_keeps_its_width_and_first_index(cli):
    Path("rows").write_text("1 0:1 2:2\n-1 1:1 2:-2\n" * 3)
    cli(f"train rows -o model {QUICK}")
    Path("new").write_text("0 1:1\n0 2:2\n0 2:9 7:1\n")
    result = cli("predict model new")
    assert result.table["prediction"][:2].tolist() == [-1, 1]
    assert "index 2 (1 row; trained on -2 to 2)" in result.err


@pytest.mark.parametrize("classes", [2, 3])
def test_temperature_scaling_agrees_with_scikit_learn(classes):
    X, y = svmlab.load_dataset("gaussian", rows=3000, means=range(classes), variances=[1] * classes)
    y -= 1
    machine = svm.SVC(break_ties=True).fit(X[:200], y[:200])
    peer = CalibratedClassifierCV(FrozenEstimator(machine), method="temperature").fit(X, y)
    decisions = machine.decision_function(X)
    decisions = np.column_stack([-decisions, decisions]) if classes == 2 else decisions
    found = probabilities(decisions, fit_temperature(decisions, y))
    np.testing.assert_allclose(found, peer.predict_proba(X), atol=2e-3)


def test_probabilities_are_near_the_true_ones():
    clouds = {"name": "gaussian", "rows": 2000, "means": [0, 1], "variances": [1, 1]}
    solver = {"name": "smo", "kernel": "linear", "C": 1}
    model = train({"dataset": clouds, "solver": solver, "split": {"folds": 2}}, probability=True)
    X = np.random.default_rng(1).normal(0.5, 1, (500, 2))
    assert np.abs(model.predict(X)["p_2"] - 1 / (1 + np.exp(1 - X.sum(axis=1)))).mean() < 0.03


def test_many_classes_keep_their_prediction_and_on_average_beat_probabilities_from_votes():
    gains, ties = [], 0
    for name in (name for name, entry in CATALOGUE.items() if entry.classes > 2):
        X, y = svmlab.load_dataset(name)
        X, codes = StandardScaler().fit_transform(X), np.unique(y, return_inverse=True)[1]
        solution = svmlab.SVC(C=10).fit(X[::2], codes[::2]).solution_
        X, codes = X[1::2], codes[1::2]
        votes = solution.decide(X)
        scores = logits(solution, X, votes)
        ours, plain = (probabilities(s, fit_temperature(s, codes)) for s in (scores, votes))
        assert ours.argmax(axis=1).tolist() == solution.predict(X).tolist()
        ties += np.sum(votes.max(axis=1) < codes.max() - 0.5)  # no class won all its pairs
        gains.append(log_loss(codes, plain) - log_loss(codes, ours))
    assert ties > 0
    assert np.mean(gains) > 0


@pytest.mark.parametrize("width", [2, 30])
@pytest.mark.parametrize("stored", [np.array, lambda X: Shifted(sparse.csr_array(X), 0 * X[0] + 1)])
def test_the_domain_equals_brute_force(width, stored):
    random = np.random.default_rng(width)
    X, new = random.normal(size=(300, width)), random.normal(size=(400, width)) * 1.3
    domain = Domain.fit(stored(np.vstack([X, X])), seed=0)
    gaps = np.sort(np.sort(pairwise_distances(X), axis=1)[:, 1])
    assert domain.radius == pytest.approx(gaps[297])
    inside = pairwise_distances(new, X).min(axis=1) <= gaps[297]
    assert 0 < inside.mean() < 1
    assert domain.holds(stored(new)).tolist() == inside.tolist()
    assert domain.holds(stored(X)).all()
    assert not domain.holds(stored(new * 1e200)).any()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--set solver=[smo,twsvm]", "one solver, not 2"),
        ("--set noise=0.1", "`noise` is for `run`"),
        ("--solver svr --target length --probability", "--probability needs"),
        ("--target length", "svr"),
        ("--target knid", "did you mean 'kind'"),
        ("-o shells.csv", "exists and is not a model"),
        ("-o nowhere/model", "not a folder"),
    ],
)
def test_train_refuses_before_fitting(cli, options, message):
    before = Path("shells.csv").read_bytes()
    assert message in cli(f"train shells.csv -o model {options}", 2).err
    assert not Path("model").exists()
    assert Path("shells.csv").read_bytes() == before


def test_an_estimator_is_refused_without_importing_it(cli):
    Path("mine.py").write_text("open('imported', 'w').close()")
    Path("one.yaml").write_text("dataset: iris\nsolver: {estimator: mine.Machine}")
    assert "mine.Machine cannot be saved" in cli("train one.yaml -o model", 2).err
    assert not Path("imported").exists()

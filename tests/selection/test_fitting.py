import json
from itertools import product

import numpy as np
import pytest
from scipy import sparse
from sklearn import svm
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.datasets import make_classification, make_friedman1, make_moons
from sklearn.metrics import accuracy_score, roc_auc_score, root_mean_squared_error
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import scale

from svmlab import KNNReducer, threads
from svmlab.arrays import Shifted
from svmlab.errors import InputError
from svmlab.machines.solution import Solution
from svmlab.selection.fitting import Context, describe, fit_method
from svmlab.selection.search import Trial, ranked
from svmlab.selection.splits import Layout, kfold
from svmlab.spec.catalogue import KERNELS
from svmlab.spec.method import Method, Tune

X, y = make_moons(100, noise=0.3, random_state=0)
X3, y3 = make_classification(120, 4, n_informative=3, n_redundant=0, n_classes=3, random_state=0)
TIGHT = {"tol": 1e-8}
SMALL = Method("smo", TIGHT, {"C": [0.5, 20], "gamma": [0.2, 2]})
NONE = Method("none")


def fit(solver=SMALL, reducer=NONE, data=(X, y), context=None, **tune):
    return fit_method(*data, solver, reducer, Tune(**tune), context or Context())


def foreign(kind, settings=None, **candidates):
    globals()[kind.__name__] = kind
    return Method("estimator", settings or {}, candidates, f"{__name__}.{kind.__name__}")


def held_out(make, data, folds, method="predict", reducer=None):
    """The plain loop that tuning must agree with."""
    X, y = data
    found = np.empty(len(y))
    for train, test in folds:
        part = reducer.fit_resample(X[train], y[train]) if reducer else (X[train], y[train])
        found[test] = getattr(make.fit(*part), method)(X[test])
    return found


def inner_folds(y, **layout):
    return kfold(Layout(len(y), y if y.dtype.kind == "i" else None, **layout), 5, [0, 2])


def scores_of(fitted):
    return [entry["score"] for entry in fitted.trace]


@pytest.mark.parametrize(
    ("name", "metric", "method"),
    [("accuracy", accuracy_score, "predict"), ("auc", roc_auc_score, "decision_function")],
)
def test_the_trace_equals_a_plain_loop_and_the_best_is_refitted(name, metric, method):
    fitted = fit(score=name)
    machines = [svm.SVC(**entry["settings"], **TIGHT) for entry in fitted.trace]
    expected = [metric(y, held_out(svc, (X, y), inner_folds(y), method)) for svc in machines]
    assert scores_of(fitted) == pytest.approx(expected)
    best = machines[np.argmax(expected)].fit(X, y)
    assert fitted.decide(X) == pytest.approx(best.decision_function(X), abs=1e-4)
    assert fitted.params == {"C": best.C, "gamma": best.gamma}


def test_the_reducer_runs_inside_each_fold_and_is_tuned_too():
    fitted = fit(reducer=Method("knn", candidates={"k": [1, 7]}))
    assert len(fitted.trace) == 8
    for entry in fitted.trace:
        settings = dict(entry["settings"])
        reducer = KNNReducer(k=settings.pop("reducer.k"))
        predicted = held_out(svm.SVC(**settings, **TIGHT), (X, y), inner_folds(y), reducer=reducer)
        assert entry["score"] == pytest.approx(np.mean(predicted == y))
    kept = KNNReducer(k=fitted.params["reducer.k"]).fit(X, y).sample_indices_
    assert np.array_equal(fitted.kept, kept)
    assert set(fitted.support) <= set(kept)


def test_groups_stay_whole_in_the_tuning_folds():
    """Every row has a twin and the labels are noise, so only a leak can score well."""
    rng = np.random.default_rng(0)
    data = np.repeat(rng.normal(size=(60, 3)), 2, axis=0), np.repeat(np.arange(60) % 2, 2)
    solver = Method("smo", {"gamma": 50}, {"C": [10, 100]})
    assert min(scores_of(fit(solver, data=data))) > 0.8
    for folds in 5, "loo":
        grouped = fit(solver, data=data, context=Context(groups=np.arange(120) // 2), folds=folds)
        assert max(scores_of(grouped)) < 0.65


@pytest.mark.parametrize("reducer", [NONE, Method("knn")])
def test_leave_one_out_tuning_equals_refitting(reducer):
    data = X[:30], y[:30]
    fitted = fit(reducer=reducer, data=data, folds="loo")
    folds = [(np.delete(np.arange(30), row), [row]) for row in range(30)]
    for entry in fitted.trace:
        svc = svm.SVC(**entry["settings"], **TIGHT)
        predicted = held_out(svc, data, folds, reducer=reducer.name == "knn" and KNNReducer())
        assert entry["score"] == pytest.approx(np.mean(predicted == data[1]))


def test_regression_takes_the_least_error():
    data = make_friedman1(60, 5, random_state=0)
    fitted = fit(Method("svr", TIGHT | {"gamma": 1, "epsilon": 0.1}, {"C": [1, 30]}), data=data)
    machines = [svm.SVR(C=C, gamma=1, **TIGHT) for C in (1, 30)]
    predictions = [held_out(svr, data, inner_folds(data[1])) for svr in machines]
    errors = [root_mean_squared_error(data[1], predicted) for predicted in predictions]
    assert scores_of(fitted) == pytest.approx(errors, abs=1e-4)
    assert fitted.params["C"] == (1, 30)[np.argmin(errors)]


def test_accuracy_and_error_choose_alike():
    assert fit(Method("smo"), score="error").params == fit(Method("smo"), score="accuracy").params


def test_a_nan_never_wins_and_all_nan_is_an_error():
    trials = [Trial({"C": C}, merit) for C, merit in enumerate([np.nan, 0.8, 0.7])]
    assert ranked(trials)[0] is trials[1]
    with pytest.raises(InputError, match="all 1 candidates failed"):
        ranked(trials[:1])


def test_a_degenerate_candidate_wins_only_if_there_is_no_other():
    trials = [Trial({"C": 8}, 0.9, problem="collapsed"), Trial({"C": 1}, 0.6)]
    assert ranked(trials)[0] is trials[1]
    assert ranked(trials[:1])[0] is trials[0]


def test_ties_go_to_the_smaller_penalty_then_the_smaller_gamma():
    apart = X + 20 * y[:, None], y
    fitted = fit(Method("smo", {}, {"gamma": [0.1, 0.01], "C": [100, 1, 10]}), data=apart)
    assert set(scores_of(fitted)) == {1}
    assert fitted.params == {"C": 1, "gamma": 0.01}


def test_infeasible_candidates_are_skipped():
    data = X, (np.arange(100) < 20).astype(int)
    fitted = fit(Method("nu-svc", {"gamma": 5}, {"nu": [0.9, 0.3]}), data=data)
    assert fitted.params["nu"] == 0.3
    assert fitted.trace[0]["score"] is None and "infeasible" in fitted.trace[0]["skipped"]
    with pytest.raises(InputError, match=r"all 2 candidates failed.*infeasible"):
        fit(Method("nu-svc", {"gamma": 5}, {"nu": [0.9, 0.8]}), data=data)
    assert fit(Method("nu-svc"), data=data).params["nu"] < 0.4


def test_the_limit_of_nu_is_that_of_the_reduced_rows():
    data = X[:20], np.isin(np.arange(20), [0, 1, 3, 5]).astype(int)  # 4 of 20, 1 of the even rows
    solver = Method("nu-svc", {"gamma": 50, "nu": 0.4})
    assert fit(solver, data=data).converged
    with pytest.raises(InputError, match=r"at most 0\.2,"):
        fit(solver, reducer=foreign(Every), data=data)


@pytest.mark.parametrize(("rows", "rare"), [(40, 3), (40, 1), (3, 1), (2, 1)])
def test_a_class_with_fewer_rows_than_folds_runs_with_a_note(rows, rare):
    fitted = fit(data=(X[:rows], (np.arange(rows) < rare).astype(int)))
    assert "fewer training rows than the 5 tuning folds" in fitted.notes[0]
    assert np.isfinite(fitted.decide(X)).all()


@pytest.mark.parametrize("present", [(0, 2), (0, 1, 3)])
def test_a_class_absent_from_the_training_part_still_has_a_column(present):
    labels = np.array(present)[y3 % len(present)]
    fitted = fit(data=(X3, labels), context=Context(n_classes=4), score="auc")
    assert fitted.decide(X3).shape == (120, 4)
    assert np.array_equal(fitted.decide(X3).argmax(axis=1), fitted.predict(X3))


@pytest.mark.parametrize(
    ("reducer", "data", "more"),
    [
        (Method("bp", {"add_back": True}), (X, y), {}),
        (Method("random", {"add_back": True, "share": 0.1}), (X, y), {"kernel": "linear"}),
        (Method("nn", {"add_back": True}), (X3, y3), {"class_weight": "balanced"}),
    ],
)
def test_adding_back_ends_at_the_full_svm(reducer, data, more):
    settings = {"C": 3, "gamma": "scale"} | TIGHT | more
    fitted = fit(Method("smo", settings), reducer, data)
    full = svm.SVC(**settings, break_ties=True).fit(*data)
    assert fitted.decide(data[0]) == pytest.approx(full.decision_function(data[0]), abs=1e-4)
    assert set(full.support_) <= set(fitted.kept)
    assert len(fitted.kept) <= len(data[1]) - (data[1] is y)


def test_a_reducer_that_consults_the_machine_is_tuned_with_it():
    fitted = fit(reducer=Method("margin", {"share": 0.5}))
    assert len(fitted.kept) == 50
    assert min(scores_of(fitted)) > 0.7


@pytest.mark.parametrize("search", ["grid", "simplex"])
def test_results_do_not_depend_on_the_thread_count(search):
    def run(count):
        with threads.limit(count):
            solver = Method("smo", candidates={"kernel": ["linear", "rbf"]})
            return fit(solver, Method("bp"), (X3, y3), search=search, budget=12)

    one, two = run(1), run(2)
    assert one.trace == two.trace
    assert np.array_equal(one.decide(X3), two.decide(X3))


@pytest.mark.parametrize(("name", "kernel"), list(product(["smo", "nu-svc", "lstsvm"], KERNELS)))
def test_default_ranges_give_a_good_classifier(name, kernel):
    fresh, truth = make_moons(400, noise=0.3, random_state=1)
    fitted = fit(Method(name, {"kernel": kernel}), data=(X - X.mean(axis=0), y))
    assert np.mean(fitted.predict(fresh - X.mean(axis=0)) == truth) > 0.8
    json.dumps([fitted.params, fitted.ranges, fitted.trace], allow_nan=False)


@pytest.mark.parametrize("kernel", KERNELS)
def test_default_ranges_follow_the_scale_of_the_data(kernel):
    solver = Method("smo", {"kernel": kernel})
    plain, large = fit(solver), fit(solver, data=(X * 1024, y))
    assert np.mean(plain.predict(X) == large.predict(X * 1024)) > 0.98


@pytest.mark.parametrize("name", ["svr", "nu-svr"])
def test_default_ranges_give_a_good_regression(name):
    features, target = map(scale, make_friedman1(300, 5, random_state=0))
    fitted = fit(Method(name), data=(features[:100], target[:100]))
    assert root_mean_squared_error(target[100:], fitted.predict(features[100:])) < 0.3


def test_constant_columns_and_sparse_rows():
    rng = np.random.default_rng(0)
    matrix = sparse.random_array((60, 300), density=0.05, format="csr", rng=rng)
    rows, labels = Shifted(matrix, rng.normal(size=300)), np.arange(60) % 2
    thin, full = (fit(Method("smo", TIGHT), data=(part, labels)) for part in (rows, rows.toarray()))
    assert thin.params == full.params
    assert thin.decide(rows) == pytest.approx(full.decide(rows.toarray()), abs=1e-5)
    assert np.isfinite(fit(Method("smo"), data=(np.ones((60, 2)), labels)).decide(X)).all()


def test_large_data_keeps_to_the_budget():
    data = make_moons(400, noise=0.3, random_state=0)
    fitted = fit(Method("smo"), data=data, rows=50)
    rounds = [entry["rows"] for entry in fitted.trace]
    assert rounds == [50] * (len(rounds) - 6) + [200] * 6
    assert len(fitted.kept) == 400 and "tuned on 50 rows" in fitted.notes[0]


def test_a_subsample_keeps_a_rare_class():
    data = make_moons((392, 8), noise=0.05, random_state=0)
    fitted = fit(Method("smo"), data=data, rows=50, score="balanced_accuracy")
    assert fitted.trace[0]["rows"] == 49 + 8
    assert np.array_equal(fitted.predict(data[0]), data[1])


def test_each_kernel_gets_only_its_own_keys_and_mercer_is_reported_once():
    solver = Method("smo", {"C": 1}, {"kernel": ["linear", "poly", "sigmoid"], "degree": [2, 3]})
    fitted = fit(solver)
    keys = {entry["settings"]["kernel"]: set(entry["settings"]) for entry in fitted.trace}
    assert keys["linear"] == {"kernel"} and keys["poly"] - keys["sigmoid"] == {"degree"}
    assert describe(solver, NONE, Tune()).keys() == fitted.ranges.keys()
    assert fitted.notes == ["the sigmoid kernel fails Mercer's condition on these data"]


@pytest.mark.parametrize("normal", [0, 1])
def test_one_class_trains_on_the_normal_class_and_is_tuned_only_on_request(normal):
    solver, context = Method("one-class", TIGHT), Context(normal=normal)
    fitted = fit(solver, context=context)
    inside = svm.OneClassSVM(**TIGHT).fit(X[y == normal]).decision_function(X)
    assert fitted.decide(X) == pytest.approx(inside if normal else -inside, abs=1e-4)
    assert np.array_equal(fitted.predict(X + 0.01), fitted.decide(X + 0.01) > 0)
    assert not fitted.trace
    tuned = fit(solver, context=context, requested=True)
    assert np.mean(tuned.predict(X) == y) > np.mean(fitted.predict(X) == y)


@pytest.mark.parametrize("sizes", [(3, 9), (9, 3), (3, 5, 4)])
def test_majority_predicts_the_largest_class_also_when_saved(sizes):
    fitted = fit(Method("majority"), data=(X[:12], np.repeat(range(len(sizes)), sizes)))
    assert set(fitted.predict(X)) == {np.argmax(sizes)}
    assert set(Solution.from_arrays(fitted.solution.to_arrays()).predict(X)) == {np.argmax(sizes)}


def test_a_foreign_estimator_is_tuned_on_the_same_folds():
    fitted = fit(foreign(KNeighborsClassifier, n_neighbors=[1, 9, 500]))
    expected = [
        np.mean(held_out(KNeighborsClassifier(k), (X, y), inner_folds(y)) == y) for k in (1, 9)
    ]
    assert scores_of(fitted) == [*expected, None]
    assert fitted.solution is None
    assert np.array_equal(fitted.decide(X) > 0, fitted.predict(X))


class Coin(ClassifierMixin, BaseEstimator):
    def __init__(self, random_state=None):
        self.random_state = random_state

    def fit(self, X, y):
        X[:] = 0
        return self

    def predict(self, X):
        return np.random.default_rng(self.random_state).integers(2, size=len(X))


def test_a_foreign_estimator_gets_the_seed_and_cannot_change_the_data():
    data = X.copy(), y
    tosses = [fit(foreign(Coin), data=data, context=Context(s)).predict(X) for s in (1, 1, 2)]
    assert np.array_equal(*tosses[:2]) and not np.array_equal(*tosses[1:])
    assert np.array_equal(data[0], X)
    assert fit(foreign(Coin)).decide(X) is None


class Constant(ClassifierMixin, BaseEstimator):
    def __init__(self, value=0):
        self.value = value

    def fit(self, X, y):
        return self

    def predict(self, X):
        return np.full(len(X), self.value)


@pytest.mark.parametrize("value", [0.4, -1, 2, "yes", np.nan])
def test_a_foreign_classifier_must_predict_the_codes_that_it_was_fitted_on(value):
    with pytest.raises(InputError, match=f"Constant predicted .?{value}"):
        fit(foreign(Constant, {"value": value})).predict(X)
    assert fit(foreign(Constant, value=[value, 1.0])).params == {"value": 1.0}


class Every:
    def __init__(self, step=2, shift=0):
        self.step, self.shift = step, shift

    def fit_resample(self, X, y):
        return X[:: self.step] + self.shift, y[:: self.step]


def test_a_foreign_reducer_needs_only_fit_resample_but_may_not_invent_rows():
    fitted = fit(reducer=foreign(Every, step=[3, 4]))
    assert fitted.kept.tolist() == list(range(0, 100, fitted.params["reducer.step"]))
    with pytest.raises(InputError, match="Every made new rows"):
        fit(reducer=foreign(Every, {"shift": 1}))

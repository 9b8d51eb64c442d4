import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import svm
from sklearn.base import BaseEstimator, clone
from sklearn.datasets import make_classification, make_friedman1
from sklearn.exceptions import FitFailedWarning
from sklearn.linear_model import Ridge
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV, GroupKFold, LeaveOneOut, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from svmlab import SVC, SVR, GridSearch, LeastSquaresTwinSVC, NuSVC, SimplexSearch
from svmlab.selection.shared_folds import SharedFolds

GRID = {"C": [10, 0.1, 1], "gamma": [0.02, "scale"]}
X, y = make_classification(90, 5, n_informative=3, flip_y=0.15, weights=[0.6], random_state=0)
X3, y3 = make_classification(90, 5, n_informative=3, n_classes=3, random_state=0)


def assert_same_search(ours, theirs, data=(X, y), tolerance=1e-9, **params):
    ours.fit(*data, **params), theirs.fit(*data, **params)
    assert list(ours.cv_results_) == list(theirs.cv_results_)
    for key, expected in theirs.cv_results_.items():
        if key.startswith("param"):
            assert list(map(str, ours.cv_results_[key])) == list(map(str, expected))
        elif key.endswith("score") and not key.startswith("rank"):
            assert ours.cv_results_[key] == pytest.approx(expected, abs=tolerance, nan_ok=True)
    assert (ours.best_params_, ours.n_splits_) == (theirs.best_params_, theirs.n_splits_)
    assert ours.best_score_ == pytest.approx(theirs.best_score_, abs=tolerance)
    assert ours.score(*data) == pytest.approx(theirs.score(*data), abs=tolerance)


def assert_shares_and_agrees(estimator, grid, data=(X, y), params=None, **options):
    search = GridSearch(estimator, grid, **options)
    assert SharedFolds.of(search, *data, params or {})
    assert_same_search(search, GridSearchCV(estimator, grid, **options), data, **params or {})


@pytest.mark.parametrize(
    "scoring", [None, "balanced_accuracy", "f1", "f1_macro", "recall", "roc_auc"]
)
def test_grid_search_equals_scikit_learns_own_stack(scoring):
    ours = GridSearch(SVC(tol=1e-8), GRID, scoring=scoring, cv=5)
    theirs = GridSearchCV(svm.SVC(tol=1e-8), GRID, scoring=scoring, cv=5)
    assert_same_search(ours, theirs)
    if scoring is None:
        assert np.array_equal(*(search.cv_results_["rank_test_score"] for search in (ours, theirs)))


@pytest.mark.parametrize("scoring", [None, "neg_mean_squared_error", "neg_mean_absolute_error"])
def test_regression_grid_equals_scikit_learns_own_stack(scoring):
    grid = {"C": [1, 10], "epsilon": [0.1, 1.0]}
    ours = GridSearch(SVR(tol=1e-8), grid, scoring=scoring, cv=3)
    theirs = GridSearchCV(svm.SVR(tol=1e-8), grid, scoring=scoring, cv=3)
    assert_same_search(ours, theirs, make_friedman1(60, 5, random_state=0), tolerance=1e-4)


def test_text_labels_class_weights_and_a_list_of_grids():
    grids = [{"kernel": ["linear"], "C": [0.1, 1]}, {"class_weight": [None, {"b": 4}, "balanced"]}]
    data = pd.DataFrame(X3, columns=list("vwxyz")), pd.Series(np.array(list("cba"))[y3])
    assert_shares_and_agrees(SVC(tol=1e-8, class_weight={"c": 3}), grids, data)


def test_a_pipeline_is_fitted_inside_each_fold():
    pipeline = make_pipeline(StandardScaler(), SVC(tol=1e-8))
    grid = {"svc__C": [0.1, 10], "svc__gamma": [0.1, 1]}
    assert_shares_and_agrees(pipeline, grid, (X * [1, 100, 1, 0.01, 5], y))
    pipeline.set_params(standardscaler__with_mean=False)
    assert_shares_and_agrees(pipeline, grid, (sparse.coo_array(X), y))


def test_precomputed_kernels_groups_and_twin_machines():
    assert_shares_and_agrees(SVC(kernel="precomputed", tol=1e-8), {"C": [1, 9]}, (rbf_kernel(X), y))
    groups = {"groups": np.arange(90) // 6}
    assert_shares_and_agrees(SVC(tol=1e-8), GRID, params=groups, cv=GroupKFold(3))
    assert_shares_and_agrees(LeastSquaresTwinSVC(), {"C": [0.1, 1], "C2": [None, 2]}, cv=3)


@pytest.mark.filterwarnings("ignore:Recall is ill-defined")
def test_folds_on_which_a_score_is_undefined():
    folds = [(np.arange(20, 90), np.flatnonzero(y[:20] == 0)), (np.arange(70), np.arange(70, 90))]
    assert_shares_and_agrees(SVC(tol=1e-8), {"C": [1, 9]}, cv=folds, scoring="recall")
    assert_shares_and_agrees(SVR(tol=1e-12), {"C": [1, 9]}, cv=folds)


def test_leave_one_out_with_and_without_its_shortcuts():
    assert_shares_and_agrees(SVC(tol=1e-8), GRID, (X[:25], y[:25]), cv=LeaveOneOut())


@pytest.mark.parametrize(
    ("estimator", "grid", "options", "params"),
    [
        (Ridge(), {"alpha": [0.1, 10]}, {}, {}),
        (SVC(), {"C": [1, 9]}, {"scoring": ["accuracy", "f1"], "refit": "f1"}, {}),
        (SVC(), {"C": [1, 9]}, {"return_train_score": True}, {}),
        (SVC(), {"C": [1, 9]}, {}, {"sample_weight": 1 + np.arange(90) % 3}),
    ],
)
def test_everything_else_that_grid_search_cv_takes(estimator, grid, options, params):
    searches = (kind(estimator, grid, cv=3, **options) for kind in (GridSearch, GridSearchCV))
    assert_same_search(*searches, **params)


def test_failed_candidates_score_nan_and_lose():
    with pytest.warns(FitFailedWarning, match="5 of 10 fits failed.*infeasible"):
        search = GridSearch(NuSVC(), {"nu": [0.99, 0.5]}).fit(X, y)
    assert np.isnan(search.cv_results_["mean_test_score"][0])
    assert search.best_params_ == {"nu": 0.5}
    with pytest.raises(ValueError, match="all 5 fits failed"):
        GridSearch(NuSVC(), {"nu": [0.99]}).fit(X, y)
    with pytest.raises(ValueError, match="infeasible"):
        GridSearch(NuSVC(), {"nu": [0.99, 0.5]}, error_score="raise").fit(X, y)
    with pytest.raises(ValueError, match="Invalid parameter 'c'"):
        GridSearch(SVC(), {"c": [1]}).fit(X, y)


def test_a_search_nests_in_cross_validation_and_leaves_its_estimator_alone():
    machine = SVC(tol=1e-8)
    nested = [
        cross_val_score(kind(machine, GRID, cv=3), X, y, cv=3)
        for kind in (GridSearch, GridSearchCV)
    ]
    assert nested[0] == pytest.approx(nested[1])
    GridSearch(machine, GRID, refit=False).fit(X, y)
    assert vars(machine) == vars(SVC(tol=1e-8))


class Steps(BaseEstimator):
    def __init__(self, x=0.5):
        self.x = x

    def fit(self, X, y):
        return self

    def score(self, X, y):
        return -np.floor(abs(self.x - 3))


@pytest.mark.parametrize("ends", [[0.5, 8.0], [0.5, 1000.0], [0.001, 1e6], [2.0**-8, 2.0**6]])
def test_the_simplex_descends_a_step_function(ends):
    search = SimplexSearch(Steps(), {"x": ends}, cv=2).fit(X, y)
    assert search.best_score_ == 0


def test_the_simplex_chooses_a_kernel_within_its_budget_and_bounds():
    points = np.random.default_rng(0).normal(size=(120, 2))
    inside = np.linalg.norm(points, axis=1) < 1.1
    grid = {"kernel": ["linear", "rbf"], "C": [1, 1000], "gamma": [1e-3, 10]}
    search = clone(SimplexSearch(SVC(tol=1e-8), grid, budget=24)).fit(points, inside)
    trace = pd.DataFrame(search.cv_results_["params"])
    assert search.best_params_["kernel"] == "rbf"
    assert trace.kernel.value_counts().max() <= 24
    assert trace.gamma.isna().equals(trace.kernel == "linear")
    assert trace.C.between(1, 1000).all()
    expected = cross_val_score(svm.SVC(tol=1e-8, **search.best_params_), points, inside).mean()
    assert search.best_score_ == pytest.approx(expected)
    assert search.best_score_ == search.cv_results_["mean_test_score"].max() > 0.95


def test_an_indefinite_kernel_is_scored_at_the_local_minimum_that_fit_finds():
    assert_shares_and_agrees(SVC(kernel="sigmoid", gamma=2), {"C": [0.1, 1, 10, 100]}, (X3, y3))


class Cliff(Steps):
    """Better as x grows, until it cannot be fitted."""

    def fit(self, X, y):
        if self.x > 3:
            raise ValueError("too large")
        return self

    def score(self, X, y):
        return self.x


@pytest.mark.filterwarnings("ignore")
def test_the_simplex_goes_on_past_a_point_at_which_every_fold_fails():
    assert 2.5 < SimplexSearch(Cliff(), {"x": [0.5, 8.0]}, cv=2).fit(X, y).best_score_ <= 3
    with pytest.raises(ValueError, match="too large"):
        SimplexSearch(Cliff(), {"x": [4.0, 8.0]}, cv=2).fit(X, y)


def test_the_simplex_takes_a_function_of_several_scores_and_gives_training_scores():
    def scoring(model, X, y):
        return {"right": model.score(X, y), "wrong": 1 - model.score(X, y)}

    options = {"scoring": scoring, "refit": "right", "return_train_score": True, "budget": 4}
    search = SimplexSearch(SVC(), {"C": [0.01, 10]}, **options).fit(X, y)
    assert search.best_score_ == search.cv_results_["mean_test_right"].max()
    assert "mean_train_right" in search.cv_results_


@pytest.mark.parametrize("kind", [GridSearch, SimplexSearch])
def test_verbose_prints_each_candidates_score(kind, capsys):
    search = kind(SVC(), {"C": [1, 9]}, verbose=1).fit(X, y)
    lines = capsys.readouterr().out.splitlines()
    assert len(lines) == len(search.cv_results_["params"])
    assert f"{search.best_params_}: {search.best_score_:.4g}" in lines


@pytest.mark.parametrize("split", [([], [0, 1]), (range(90), [])])
def test_an_empty_side_of_a_split_is_named(split):
    with pytest.raises(ValueError, match="no training rows or no test rows"):
        GridSearch(SVC(), {"C": [1]}, cv=[[np.array(side, int) for side in split]]).fit(X, y)

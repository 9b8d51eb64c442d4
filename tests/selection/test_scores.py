import numpy as np
import pytest
from sklearn import metrics

from svmlab.selection.scores import CLASSIFICATION, REGRESSION, score, score_all


def reference(y, predicted, decisions, positive):
    how = {"average": "macro"} if positive is None else {"pos_label": positive}
    tables = metrics.multilabel_confusion_matrix(y, predicted)
    specificities = tables[:, 0, 0] / tables[:, 0].sum(axis=1)
    members = y if decisions.ndim == 1 else np.eye(decisions.shape[1])[y]
    return {
        "accuracy": metrics.accuracy_score(y, predicted),
        "error": metrics.zero_one_loss(y, predicted),
        "balanced_accuracy": metrics.balanced_accuracy_score(y, predicted),
        "sensitivity": metrics.recall_score(y, predicted, **how),
        "specificity": specificities.mean() if positive is None else specificities[positive],
        "precision": metrics.precision_score(y, predicted, zero_division=0, **how),
        "f1": metrics.f1_score(y, predicted, **how),
        "auc": metrics.roc_auc_score(members, decisions),
        "mcc": metrics.matthews_corrcoef(y, predicted),
    }


@pytest.mark.parametrize(("classes", "positive"), [(2, 0), (2, 1), (4, None)])
def test_class_scores_equal_scikit_learn_for_every_candidate(classes, positive):
    rng = np.random.default_rng(0)
    y = rng.integers(classes, size=60)
    predicted = np.where(rng.random((4, 60)) < 0.5, y, rng.integers(classes, size=(4, 60)))
    predicted[0] = 1
    decisions = rng.normal(size=(4, 60) if classes == 2 else (4, 60, classes)).round(1)
    expected = [reference(y, p, d, positive) for p, d in zip(predicted, decisions, strict=True)]
    for name in CLASSIFICATION:
        found = score(name, y, predicted, decisions, positive)
        assert found == pytest.approx([row[name] for row in expected], abs=1e-12), name
    single = score_all("classification", y, predicted[1], decisions[1], positive)
    assert single == pytest.approx(expected[1])


def test_regression_scores_equal_scikit_learn():
    rng = np.random.default_rng(0)
    y, predicted = rng.normal(size=30), rng.normal(size=(3, 30))
    peers = metrics.root_mean_squared_error, metrics.mean_absolute_error, metrics.r2_score
    for name, peer in zip(REGRESSION, peers, strict=True):
        assert score(name, y, predicted, None, None) == pytest.approx(
            [peer(y, row) for row in predicted]
        )


@pytest.mark.filterwarnings("error")
def test_scores_that_the_rows_cannot_give_are_nan():
    y = np.zeros(4, int)
    scores = score_all("classification", y, y, np.arange(4.0), 1)
    assert {name for name, value in scores.items() if np.isnan(value)} == {"sensitivity", "auc"}
    assert np.isnan(score_all("regression", np.full(3, 0.1), np.zeros(3), None, None)["r2"])

"""Every column of a record that a table can show."""

from dataclasses import dataclass

from svmlab.spec.catalogue import CLASSIFICATION, REGRESSION


@dataclass(frozen=True)
class Metric:
    name: str
    title: str
    task: str | None  # None: either
    higher_is_better: bool
    percent: bool = False
    tunes: bool = True  # whether `tune.score` may name it


def _rate(name: str, title: str, higher_is_better: bool = True, tunes: bool = True) -> Metric:
    return Metric(name, title, CLASSIFICATION, higher_is_better, percent=True, tunes=tunes)


def _cost(name: str, title: str) -> Metric:
    return Metric(name, title, None, higher_is_better=False, tunes=False)


_METRICS = [
    _rate("accuracy", "Accuracy"),
    _rate("train_accuracy", "Training accuracy", tunes=False),
    _rate("error", "Error", higher_is_better=False),
    _rate("balanced_accuracy", "Balanced accuracy"),
    _rate("sensitivity", "Sensitivity"),
    _rate("specificity", "Specificity"),
    _rate("precision", "Precision"),
    _rate("f1", "F1"),
    _rate("auc", "AUC"),
    Metric("mcc", "Matthews correlation", CLASSIFICATION, True),
    Metric("rmse", "RMSE", REGRESSION, False),
    Metric("mae", "MAE", REGRESSION, False),
    Metric("r2", "R²", REGRESSION, True),
    _rate("noise_removed", "Flipped rows removed", tunes=False),
    _rate("sv_recall", "Support vectors kept", tunes=False),
    Metric("vc_bound", "VC bound on the error", CLASSIFICATION, False),
    Metric("margin", "Margin", CLASSIFICATION, True),
    Metric("radius_margin", "Radius-margin estimate", CLASSIFICATION, False),
    _cost("n_train", "Training rows"),
    _cost("n_kept", "Training points kept"),
    Metric("kept_share", "Training points kept", None, False, percent=True, tunes=False),
    _cost("n_test", "Test rows"),
    _cost("n_support", "Support vectors"),
    _cost("reduce_s", "Seconds to reduce"),
    _cost("tune_s", "Seconds to tune"),
    _cost("fit_s", "Seconds to fit"),
    _cost("train_s", "Seconds to reduce and fit"),
    _cost("total_s", "Seconds to reduce, tune and fit"),
    _cost("predict_s", "Seconds to predict"),
]
METRICS = {metric.name: metric for metric in _METRICS}
CAPACITY = ("vc_bound", "margin", "radius_margin")
DEFAULT_METRICS = {CLASSIFICATION: ("accuracy", "n_kept"), REGRESSION: ("rmse", "mae", "r2")}
DEFAULT_SCORE = {CLASSIFICATION: "accuracy", REGRESSION: "rmse"}

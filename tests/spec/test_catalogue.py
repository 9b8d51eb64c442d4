"""The catalogue is held to the estimators that it describes."""

import inspect

import pytest

from svmlab.selection import scores
from svmlab.spec.catalogue import METHODS, SOLVERS
from svmlab.spec.metrics import CAPACITY, METRICS
from svmlab.spec.ranges import default_ranges
from svmlab.store import results

WITH_A_CLASS = [spec for spec in METHODS.values() if spec.target]
PYTHON_ONLY = {"decision_function_shape", "random_state", "estimator", "cache_size"}


@pytest.mark.parametrize("spec", WITH_A_CLASS, ids=lambda spec: spec.name)
def test_parameters_and_defaults_are_the_estimators_own(spec):
    signature = inspect.signature(spec.load()).parameters
    listed = {key: default for key, default in spec.defaults.items() if key != "add_back"}
    for key, default in listed.items():
        if not (key == "order" and signature[key].default is None):  # settled by the smoothing
            assert signature[key].default == default, key
    siblings = {key for o in WITH_A_CLASS if o.target == spec.target for key in o.parameters}
    assert signature.keys() - PYTHON_ONLY - spec.presets.keys() <= siblings


@pytest.mark.parametrize("spec", WITH_A_CLASS, ids=lambda spec: spec.name)
def test_whatever_a_config_accepts_the_estimator_accepts(spec):
    accepted = 0
    for key, parameter in spec.parameters.items():
        for value in (-2, -1, 0, 1e-9, 0.5, 1, 2, 17, float("inf"), True, *parameter.kind.choices):
            try:
                checked = parameter.kind.check(value)
            except ValueError:
                continue
            if key != "add_back":
                spec.load()(**spec.presets, **{key: checked})._validate_params()
                accepted += 1
    assert accepted


@pytest.mark.parametrize("name", SOLVERS)
def test_default_ranges_name_parameters_that_apply(name):
    for kernel in ("linear", "poly", "rbf", "exponential", "sigmoid"):
        assert all(SOLVERS[name].applies(key, [kernel]) for key in default_ranges(name, kernel))


def test_tuning_can_compute_every_score_that_a_config_may_name():
    named = {name for name, metric in METRICS.items() if metric.tunes}
    assert named == {*scores.CLASSIFICATION, *scores.REGRESSION, *CAPACITY}


def test_every_score_is_a_metric_and_a_column_of_the_records():
    for task, names in (
        ("classification", scores.CLASSIFICATION),
        ("regression", scores.REGRESSION),
    ):
        of_task = {name for name, metric in METRICS.items() if metric.task == task}
        assert set(names) <= of_task == set(results._SCORES[task])

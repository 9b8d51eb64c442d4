"""Support vector machines and experiments on them. Names load on first use."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

_HOMES = {
    "SVC": "machines.classifiers",
    "NuSVC": "machines.classifiers",
    "SVR": "machines.regressors",
    "NuSVR": "machines.regressors",
    "OneClassSVM": "machines.one_class",
    "TwinSVC": "machines.twin",
    "SmoothTwinSVC": "machines.twin",
    "LeastSquaresTwinSVC": "machines.twin",
    "NNReducer": "reducers.editing",
    "KNNReducer": "reducers.editing",
    "BoundaryReducer": "reducers.boundary",
    "RandomReducer": "reducers.chance",
    "MarginReducer": "reducers.margin",
    "GridSearch": "selection.estimators",
    "SimplexSearch": "selection.estimators",
    "leave_one_out": "selection.loo",
    "vc_bound": "bounds",
    "load_dataset": "data.bundled",
    "run": "experiment.runner",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'svmlab' has no attribute {name!r}")
    return getattr(import_module(f"svmlab.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]

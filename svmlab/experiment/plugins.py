"""Users' own classes: finding, checking and identifying them. Only a run imports one."""

import hashlib
import importlib
import inspect
import sys
from modulefinder import ModuleFinder
from pathlib import Path
from typing import Any

from svmlab.errors import InputError
from svmlab.spec.catalogue import CLASSIFICATION, REGRESSION
from svmlab.spec.document import suggestion
from svmlab.spec.method import Method

Sources = dict[str, tuple[str, bytes]]  # by module name: the file below the folder, and its text

_imported: Sources = {}


def local_sources(estimator: str, folder: Path) -> Sources:
    """The files beside the config that the class's module is or imports."""
    folder = folder.resolve()
    finder = ModuleFinder([str(folder)], excludes=["svmlab"])
    try:
        finder.import_hook(estimator.rpartition(".")[0])
    except (ImportError, SyntaxError, AttributeError):
        return {}  # an installed package, or a fault that importing will report
    files = {name: getattr(module, "__file__", None) for name, module in finder.modules.items()}
    return {
        name: (Path(file).relative_to(folder).as_posix(), Path(file).read_bytes())
        for name, file in sorted(files.items())
        if file
    }


def install(folder: Path, sources: Sources) -> None:
    """Let modules be imported from the folder, afresh if they were edited since the last time."""
    place = str(folder.resolve())
    sys.path[:] = [place, *(entry for entry in sys.path if entry != place)]
    if any(_imported.get(name, source) != source for name, source in sources.items()):
        for name in _imported:
            sys.modules.pop(name, None)
        _imported.clear()
    if not sources.keys() <= _imported.keys():
        importlib.invalidate_caches()
        for file, _ in sources.values():  # bytecode misses an edit made within the same second
            for stale in (folder / file).parent.glob(f"__pycache__/{Path(file).stem}.*.pyc"):
                stale.unlink(missing_ok=True)
    _imported.update(sources)


def _load(estimator: str) -> Any:
    module, _, name = estimator.rpartition(".")
    try:
        found = importlib.import_module(module)
    except Exception as error:
        lost = isinstance(error, ModuleNotFoundError) and module.startswith(error.name or "")
        remedy = f"Put {module}.py beside the config, or install it." if lost else ""
        cause = f"{type(error).__name__}: {error}"
        raise InputError(f"cannot import {module} ({cause}). {remedy}".strip()) from None
    classes = [key for key, value in vars(found).items() if inspect.isclass(value)]
    if not inspect.isclass(getattr(found, name, None)):
        raise InputError(f"{module} has no class {name}. {suggestion(name, classes)}")
    return getattr(found, name)


def check(method: Method, role: str, folder: Path) -> str | None:
    """Import a user's class and check its settings. Gives a solver's task."""
    from sklearn.base import BaseEstimator, is_classifier, is_regressor

    path = str(method.estimator)
    install(folder, local_sources(path, folder))
    kind = _load(path)
    if role == "reducer" and not hasattr(kind, "fit_resample"):
        raise InputError(f"{path} is no reducer: it needs fit_resample(X, y).")
    if role == "solver" and not (issubclass(kind, BaseEstimator) and hasattr(kind, "predict")):
        raise InputError(f"{path} is no solver: it needs BaseEstimator as a base, and predict.")
    given = method.settings | {key: values[0] for key, values in method.candidates.items()}
    own = (key for key in given if key != "add_back" and "__" not in key)  # step__C is a part's
    settings = {key: given[key] for key in own}
    known = inspect.signature(kind).parameters
    if all(parameter.kind != parameter.VAR_KEYWORD for parameter in known.values()):
        for key in settings.keys() - known.keys():
            raise InputError(f"{path} has no parameter {key!r}. {suggestion(key, known)}")
    try:
        made = kind(**settings)
        if hasattr(made, "_parameter_constraints") and hasattr(made, "_validate_params"):
            made._validate_params()
    except Exception as error:
        raise InputError(f"{path} refuses its settings: {error}") from None
    if role == "reducer":
        return None
    if not (is_classifier(made) or is_regressor(made)):
        raise InputError(f"{path} needs ClassifierMixin or RegressorMixin as its first base.")
    return REGRESSION if is_regressor(made) else CLASSIFICATION


def version(estimator: str, sources: Sources) -> str:
    """A hash of the class's source, its bases' and the local modules that it imports."""
    digest = hashlib.sha256(repr(sources).encode())
    for base in _load(estimator).__mro__:
        package = sys.modules.get(base.__module__.partition(".")[0])
        digest.update(str(getattr(package, "__version__", "")).encode())
        file = getattr(sys.modules.get(base.__module__), "__file__", None)
        digest.update(Path(file).read_bytes() if file and Path(file).is_file() else b"")
    return digest.hexdigest()

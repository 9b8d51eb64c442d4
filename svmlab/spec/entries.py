"""The entries of `solver`, `reducer` and `dataset`: from nodes to checked values."""

import json
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from svmlab.spec import values
from svmlab.spec.catalogue import ADD_BACK, REDUCERS, SOLVERS, MethodSpec, Parameter
from svmlab.spec.document import Node, suggestion
from svmlab.spec.method import Method, Split
from svmlab.spec.values import TEXT, many, one_of, whole

CATALOGUES = {"solver": SOLVERS, "reducer": REDUCERS}
SCALE = one_of("standard", "minmax", "none")
_SIZE = whole(1) | values.number("a share between 0 and 1", gt=0, lt=1)
SPLIT = {
    "method": one_of("holdout", "kfold", "loo"),
    "train": _SIZE,
    "test": _SIZE,
    "folds": whole(2),
    "repeats": whole(1),
    "shuffle": values.FLAG,
}
_SPLIT_KEYS = {"holdout": {"train", "test", "repeats"}, "kfold": {"folds", "repeats"}, "loo": set()}
_COLUMN = whole(-(2**31)) | TEXT
_COLUMN_LISTS = ("ignore", "keep", "categories")
_FILE = dict.fromkeys(["target", "id", "group", *_COLUMN_LISTS], _COLUMN) | {
    "test": TEXT,
    "header": values.FLAG,
    "sheet": TEXT,
}
_GENERATOR = {
    "rows": whole(4),
    "dimensions": whole(1),
    "means": many(values.ANY_NUMBER, "a list of numbers, one for each class"),
    "variances": many(values.POSITIVE, "a list of numbers above 0, one for each class"),
    "seed": whole(0),
}
_ANY_DATASET = ["name", "label", "positive", "normal", "scale", "split", "solver"]


@dataclass(frozen=True)
class DatasetEntry:
    name: str
    path: Path | None  # None for a bundled set
    options: dict[str, Any]  # for the reader or the generator
    positive: str | None
    normal: str | None
    scale: str
    split: Split
    solvers: dict[str, Method]  # by label, with this set's overrides
    node: Node  # where it was written


def expand(node: Node, role: str) -> Node:
    """An entry as a mapping: a bare word is its name, or a data file's path. A solver with no
    name is smo."""
    if isinstance(node.value, dict):
        if role == "solver" and not node.value.keys() & {"name", "estimator", "params"}:
            return node.holding({"name": Node("smo", node.origin, role, "smo"), **node.value})
        return node
    is_file = role == "dataset" and re.search(r"[./\\]", node.text)
    if node.value is None and node.text:
        raise node.error(f"an entry cannot be {node.text}. Write a name, such as none.")
    node.checked(TEXT)
    return node.holding({"path" if is_file else "name": node})


def _spec(entry: Node, role: str) -> MethodSpec:
    if "name" not in entry.value:
        raise entry.error("an entry needs a `name`, or an `estimator` for a class of your own.")
    node = entry.value["name"]
    name = node.checked(TEXT).lower()
    if name not in CATALOGUES[role]:
        hint = suggestion("smo" if name in ("svm", "svc", "c-svc") else name, CATALOGUES[role])
        raise node.error(f"unknown {role} {node.text!r}. {hint}")
    return CATALOGUES[role][name]


def _kernels(entry: Node, spec: MethodSpec) -> list[str | None]:
    if "kernel" in entry.value and "kernel" in spec.parameters:
        return [
            node.checked(spec.parameters["kernel"].kind) for node in entry.value["kernel"].entries()
        ]
    return [spec.defaults.get("kernel")]


def keys_of(entry: Node, role: str) -> list[str]:
    """The keys that apply to an entry."""
    if role == "dataset":
        if "path" in entry.value:
            return [*_ANY_DATASET, "path", *_FILE]
        name = entry.value["name"].text.lower() if "name" in entry.value else ""
        return [*_ANY_DATASET, *(_GENERATOR if name == "gaussian" else [])]
    if "estimator" in entry.value:
        extra = ADD_BACK if role == "reducer" else {}
        return ["estimator", "params", "candidates", "label", *extra]
    spec = _spec(entry, role)
    kernels = _kernels(entry, spec)
    return ["name", "label", *(key for key in spec.parameters if spec.applies(key, kernels))]


def _applicable(entry: Node, role: str, elsewhere: Iterable[str], what: str) -> dict[str, Node]:
    keys = keys_of(entry, role)
    for key, node in entry.value.items():
        if key not in keys and key in elsewhere:
            raise node.error(f"does not apply to {what}, which takes: {', '.join(keys)}.")
    return entry.fields(keys)


def _values(node: Node, parameter: Parameter) -> list[Any]:
    if isinstance(node.value, list) and not parameter.tunable:
        raise node.error("takes one value, not candidates. To compare values, list two entries.")
    found = [
        None if item.value is None and parameter.default is None else item.checked(parameter.kind)
        for item in (node.entries() if isinstance(node.value, list) else [node])
    ]
    return list(dict.fromkeys(found)) if len(found) > 1 else found


def _foreign(entry: Node, role: str) -> Method:
    fields = entry.fields(keys_of(entry, role))
    path = fields["estimator"].checked(TEXT)
    if "." not in path or not all(part.isidentifier() for part in path.split(".")):
        raise fields["estimator"].error(f"must look like module.Class; got {path!r}.")
    params, lists = (fields[k].fields() if k in fields else {} for k in ("params", "candidates"))
    for key in params.keys() & lists.keys():
        raise lists[key].error("is in both `params` and `candidates`. Keep one.")
    settings = {key: node.plain() for key, node in params.items()}
    if "add_back" in fields and fields["add_back"].checked(values.FLAG):
        settings["add_back"] = True
    candidates = {key: [item.plain() for item in node.entries()] for key, node in lists.items()}
    return Method("estimator", settings, candidates, path)


def read_method(entry: Node, role: str) -> Method:
    """A `random` reducer's `like` is still a label, in its settings."""
    if "estimator" in entry.value:
        return _foreign(entry, role)
    spec = _spec(entry, role)
    what = spec.name
    if "kernel" in spec.parameters:
        what += f" with kernel {', '.join(map(str, _kernels(entry, spec))).lower()}"
    elsewhere = {key for other in CATALOGUES[role].values() for key in other.parameters}
    fields = _applicable(entry, role, elsewhere, what)
    found = {k: _values(n, spec.parameters[k]) for k, n in fields.items() if k in spec.parameters}
    method = Method(
        spec.name,
        {key: some[0] for key, some in found.items() if len(some) == 1 and some[0] is not None},
        {key: some for key, some in found.items() if len(some) > 1},
    )
    _check_together(method, entry)
    return method


def _check_together(method: Method, entry: Node) -> None:
    given = method.settings.keys() | method.candidates.keys()
    if method.name == "random" and ("like" in given) == ("share" in given):
        raise entry.error("random needs one of `like` and `share`, as in {name: random, like: bp}.")
    if "quadratic" in method.choices("form") and max(method.choices("order")) > 3:
        raise entry.value["form"].error("quadratic needs `order` 2 or 3.")
    for theta, quantile in (("theta1", "own_quantile"), ("theta2", "other_quantile")):
        if {theta, quantile} <= given:
            raise entry.value[theta].error(f"stands in place of {quantile}. Keep one.")


def read_split(node: Node | None) -> Split:
    if node is None:
        return Split()
    if not isinstance(node.value, dict):
        node = node.holding({"method": node})
    split = Split(**node.read(SPLIT))
    implied = "holdout" if split.train or split.test else "kfold" if split.folds else None
    split = replace(split, method=split.method or implied)
    if split.train and split.test:
        raise node.value["test"].error("the test part is all that `train` leaves. Keep one.")
    for key in ("train", "test", "folds", "repeats"):
        if key in node.value and split.method and key not in _SPLIT_KEYS[split.method]:
            raise node.value[key].error(f"does not apply to {split.method}. Remove it.")
    if not split.shuffle and split.method == "loo":
        raise node.value["shuffle"].error("loo trains on later rows. Use holdout or kfold.")
    if not split.shuffle and (split.repeats or 1) > 1:
        raise node.value["repeats"].error("with shuffle: false all repeats are alike. Remove it.")
    return split


def read_source(entry: Node, folder: Path) -> tuple[str, Path | None, dict[str, Any]]:
    """A data set's name, its file, and the options for reading or generating it."""
    what = "a data file" if "path" in entry.value else "this bundled set"
    fields = _applicable(entry, "dataset", {*_FILE, *_GENERATOR}, what)
    if "path" not in fields and "name" not in fields:
        raise entry.error("an entry needs a `name` (see `svmlab datasets`) or a `path`.")
    kinds = _FILE | _GENERATOR
    options = {
        key: [item.checked(_COLUMN) for item in node.entries()]
        if key in _COLUMN_LISTS
        else node.checked(kinds[key])
        for key, node in fields.items()
        if key in kinds and (node.value != [] or key not in _COLUMN_LISTS)
    }
    if "test" in options:
        options["test"] = folder / Path(fields["test"].text).expanduser()
    if "path" not in fields:
        return fields["name"].checked(TEXT).lower(), None, options
    path = folder / Path(fields["path"].checked(TEXT)).expanduser()
    stem = Path(re.sub(r"\.(gz|bz2|xz|zip)$", "", path.name)).stem
    return fields["name"].checked(TEXT) if "name" in fields else stem, path, options


def spelled(value: Any) -> str:
    """A setting as a label or a table shows it."""
    if isinstance(value, list):
        return f"[{', '.join(map(spelled, value))}]"
    if isinstance(value, dict):
        return f"{{{', '.join(f'{key}: {spelled(item)}' for key, item in value.items())}}}"
    if isinstance(value, float):
        return f"{value:.12g}"
    return value if isinstance(value, str) else json.dumps(value)


def labels(entries: list[Node], names: list[str]) -> list[str]:
    """Each entry's `label`, or its name and the keys that set it apart from its namesakes."""

    def written(entry: Node) -> dict[str, Any]:
        found = entry.plain()
        found |= found.pop("params", {}) | found.pop("candidates", {})
        return {key: spelled(value) for key, value in found.items() if key != "name"}

    unlabelled = {
        i: written(entry) for i, entry in enumerate(entries) if "label" not in entry.value
    }
    sizes = Counter(names[i] for i in unlabelled)
    shared = Counter((names[i], *item) for i, keys in unlabelled.items() for item in keys.items())
    found: dict[str, Node] = {}
    for i, (entry, name) in enumerate(zip(entries, names, strict=True)):
        if i in unlabelled:
            apart = [item for item in unlabelled[i].items() if shared[name, *item] < sizes[name]]
            label = " ".join([name, *(f"{key}={value}" for key, value in apart)])
        else:
            label = entry.value["label"].checked(TEXT)
        if label in found:
            first = found[label].origin
            raise entry.error(f"{label!r} is listed twice (first at {first}). Remove or label one.")
        found[label] = entry
    return list(found)

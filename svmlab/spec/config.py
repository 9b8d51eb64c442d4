"""A config, checked and resolved: one `Variant` for each combination of `vary`."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import Any

from svmlab.errors import InputError
from svmlab.spec import document, values
from svmlab.spec.catalogue import CLASSIFICATION
from svmlab.spec.document import Node, suggestion
from svmlab.spec.entries import SCALE, DatasetEntry, labels, read_method, read_source, read_split
from svmlab.spec.method import Method, Tune
from svmlab.spec.metrics import CAPACITY, DEFAULT_METRICS, METRICS
from svmlab.spec.overrides import ROLES, assignment, entries_of, override, set_in_entries
from svmlab.spec.values import TEXT, one_of, whole

MAX_CELLS = 1_000_000
MAX_VARIANTS = 2_500
MAX_CANDIDATES = 100_000

_SCALARS = {
    "name": (TEXT, "experiment"),
    "seed": (whole(0), 0),
    "scale": (SCALE, "standard"),
    "noise": (values.number("a share from 0 to below 1", ge=0, lt=1), 0.0),
    "permute": (whole(0), 0),
    "timeout": (values.number("a number of seconds above 0", gt=0, le=1e9), None),
}
_KEYS = [*ROLES, *_SCALARS, "split", "tune", "metric", "vary"]
_VARIED = [*ROLES, "seed", "scale", "noise", "split", "tune"]
_TUNE = {
    "search": one_of("grid", "simplex"),
    "folds": whole(2) | one_of("loo"),
    "score": one_of(*(name for name, metric in METRICS.items() if metric.tunes)),
    "budget": whole(1),
    "rows": whole(10),
}

Inspector = Callable[[Method, str, Path], str | None]
"""Given a user's class, its role and the config's folder: checks it, and gives its task."""


@dataclass(frozen=True)
class Variant:
    values: dict[str, Any]  # of the keys of `vary`
    datasets: dict[str, DatasetEntry]  # by label, as are the next two
    reducers: dict[str, Method]
    solvers: dict[str, Method]
    tune: Tune
    seed: int
    noise: float


@dataclass(frozen=True)
class Config:
    name: str
    folder: Path  # paths and users' classes are found from here
    task: str
    metrics: tuple[str, ...]
    permute: int
    timeout: float | None
    vary: dict[str, list[Any]]
    variants: list[Variant]
    written: dict[str, Any]  # the config as the user gave it, after --set


def _scalar(root: Node, key: str) -> Any:
    kind, default = _SCALARS[key]
    node = root.value.get(key)
    if node and isinstance(node.value, list) and key in _VARIED:
        raise node.error(f"takes one value. To compare several, write vary: {{{key}: [...]}}.")
    return node.checked(kind) if node else default


def _tune(node: Node | None) -> Tune:
    if node is None:
        return Tune()
    tune = Tune(**node.read(_TUNE), requested=True)
    if tune.budget and tune.search != "simplex":
        raise node.value["budget"].error("applies only to search: simplex.")
    if tune.score in CAPACITY and "folds" in node.value:
        raise node.value["folds"].error(f"score: {tune.score} uses no folds. Remove it.")
    return tune


def _link(reducers: dict[str, Method], entries: list[Node]) -> dict[str, Method]:
    """Replace the label in each `like` by the reducer that it names."""
    linked = dict(reducers)
    for (label, method), entry in zip(reducers.items(), entries, strict=True):
        if method.name == "random" and "like" in method.settings:
            settings, node = dict(method.settings), entry.value["like"]
            name = settings.pop("like")
            others = {k.lower(): m for k, m in reducers.items() if m.name not in ("random", "none")}
            like = reducers.get(name) or others.get(name.lower())
            if like is None or like not in others.values():
                hint = suggestion(name, others) if others else "List that reducer too."
                raise node.error(f"{name!r} is not a reducer of this config to copy. {hint}")
            if like.settings.get("add_back"):
                raise node.error("cannot copy a reducer with add_back. Use `share`.")
            linked[label] = replace(method, settings=settings, like=like)
    return linked


class _Resolver:
    """Labels come from the config as written, so they are the same in every variant."""

    def __init__(self, root: Node, folder: Path, inspect: Inspector | None) -> None:
        self.folder, self.inspect = folder, inspect
        self.task, self.decider = "", ""
        self.labels = {role: self._labels(entries_of(root, role), role) for role in ROLES}

    def _labels(self, entries: list[Node], role: str) -> list[str]:
        if role == "dataset":
            return labels(entries, [read_source(entry, self.folder)[0] for entry in entries])
        methods = [read_method(entry, role) for entry in entries]
        return labels(entries, [(m.estimator or m.name).split(".")[-1].lower() for m in methods])

    def methods(self, entries: list[Node], role: str) -> dict[str, Method]:
        methods = {}
        for label, entry in zip(self.labels[role], entries, strict=True):
            methods[label] = method = read_method(entry, role)
            if math.prod(map(len, method.candidates.values())) > MAX_CANDIDATES:
                raise entry.error(f"over the limit of {MAX_CANDIDATES:,} candidate settings.")
            task = method.spec.task
            if method.estimator and self.inspect:
                try:
                    task = self.inspect(method, role, self.folder)
                except InputError as error:
                    raise entry.error(str(error)) from None
            if role == "solver" and task and not self.task:
                self.task, self.decider = task, label
            self.require(task, entry, label)
        return methods

    def require(self, task: str | None, node: Node, what: str) -> None:
        if task and self.task and task != self.task:
            clash = f"{what} is for {task}, but {self.decider} makes this {self.task}"
            raise node.error(f"{clash}. Remove it, or give it a config of its own.")

    def dataset(self, entry: Node, root: Node) -> DatasetEntry:
        fields, solvers = entry.value, entries_of(root, "solver")
        own = fields["solver"].fields() if "solver" in fields else {}
        for key in sorted(own, key=lambda key: key != "kernel"):
            solvers = set_in_entries(solvers, "solver", [key], own[key])
        classes = {k: fields[k].checked(TEXT) for k in ("positive", "normal") if k in fields}
        for key in classes:
            self.require(CLASSIFICATION, fields[key], key)
        methods = self.methods(solvers, "solver")
        if "normal" not in classes and any(m.name == "one-class" for m in methods.values()):
            raise entry.error("one-class needs `normal`: the class to train on.")
        return DatasetEntry(
            *read_source(entry, self.folder),
            positive=classes.get("positive"),
            normal=classes.get("normal"),
            scale=fields["scale"].checked(SCALE) if "scale" in fields else _scalar(root, "scale"),
            split=read_split(fields.get("split", root.value.get("split"))),
            solvers=methods,
            node=entry,
        )

    def variant(self, root: Node, settings: Iterable[Node]) -> Variant:
        chosen = {}
        for node in settings:
            root, chosen[node.key] = override(root, node), node.plain()
        root.fields(_KEYS)
        solvers = self.methods(entries_of(root, "solver"), "solver")
        entries = entries_of(root, "reducer")
        reducers = _link(self.methods(entries, "reducer"), entries)
        for entry, reducer in zip(entries, reducers.values(), strict=True):
            _check_pairs(entry, reducer, solvers)
        tune, noise = _tune(root.value.get("tune")), _scalar(root, "noise")
        if tune.score:
            node = root.value["tune"].value["score"]
            self.require(METRICS[tune.score].task, node, tune.score)
            others = [m for m in solvers.values() if m.tuned and m.name not in ("smo", "nu-svc")]
            if tune.score in CAPACITY and others:
                raise node.error(f"{tune.score} can tune only smo and nu-svc.")
        if noise:
            self.require(CLASSIFICATION, root.value["noise"], "flipping labels")
        pairs = zip(self.labels["dataset"], entries_of(root, "dataset"), strict=True)
        datasets = {label: self.dataset(entry, root) for label, entry in pairs}
        return Variant(chosen, datasets, reducers, solvers, tune, _scalar(root, "seed"), noise)

    def metrics(self, node: Node | None) -> tuple[str, ...]:
        if node is None:
            return DEFAULT_METRICS[self.task or CLASSIFICATION]
        names = {item.checked(one_of(*METRICS)): item for item in node.entries()}
        for name, item in names.items():
            self.require(METRICS[name].task, item, name)
        return tuple(names)


def _check_pairs(entry: Node, reducer: Method, solvers: dict[str, Method]) -> None:
    for label, solver in solvers.items():
        if reducer.settings.get("add_back") and solver.name != "smo":
            raise entry.value["add_back"].error(f"works only with smo, not with {label}.")
        if solver.name == "one-class" and reducer.name != "none":
            raise entry.error(f"{label} trains on one class, so it takes no reducer.")


def _axes(root: Node) -> dict[str, list[Node]]:
    axes = {}
    for key, node in (root.value["vary"].fields() if "vary" in root.value else {}).items():
        head, _, rest = key.partition(".")
        if head not in _VARIED:
            raise node.error(f"cannot be varied. {suggestion(head, _VARIED)}")
        if head in ROLES and rest in ("", "name", "label"):
            raise node.error(f"list the entries under `{head}` instead.")
        if key == "split":
            raise node.error("name one of its keys, such as split.train or split.method.")
        axes[key] = [replace(item, key=key) for item in node.entries()]
        if len({repr(item.plain()) for item in axes[key]}) < len(axes[key]):
            raise node.error("has a value twice. Keep one.")
    if (count := math.prod(map(len, axes.values()))) > MAX_VARIANTS:
        raise root.value["vary"].error(f"{count:,} combinations; the limit is {MAX_VARIANTS:,}.")
    return axes


def load_config(
    source: str | Path | Mapping[str, Any],
    sets: Iterable[str] = (),
    inspect: Inspector | None = None,
) -> Config:
    """Read a config from a file or a mapping, and apply each `key=value` of `sets`."""
    if isinstance(source, Mapping):
        root, folder, stem = document.wrap(source, "config"), Path(), "experiment"
    else:
        root, folder, stem = document.read(Path(source)), Path(source).parent, Path(source).stem
    if not isinstance(root.value, dict):
        raise root.error("a config is a mapping, with lines such as `dataset: banana`.")
    root.fields(_KEYS)
    for text in sets:
        root = override(root, assignment(text))
    root.fields(_KEYS)
    name = _scalar(root, "name") if "name" in root.value else stem
    if "name" in root.value and (name.strip(".") == "" or set(name) & set("/\\\0")):
        raise root.value["name"].error(
            "names the results folder, so it cannot be a path. Use --out."
        )

    resolver, axes = _Resolver(root, folder, inspect), _axes(root)
    count = math.prod(map(len, axes.values())) * math.prod(map(len, resolver.labels.values()))
    if count > MAX_CELLS:
        raise root.error(f"at least {count:,} records; the limit for a plan is {MAX_CELLS:,}.")
    variants = [resolver.variant(root, settings) for settings in product(*axes.values())]
    return Config(
        name=name,
        folder=folder,
        task=resolver.task or CLASSIFICATION,
        metrics=resolver.metrics(root.value.get("metric")),
        permute=_scalar(root, "permute"),
        timeout=_scalar(root, "timeout"),
        vary={key: [node.plain() for node in nodes] for key, nodes in axes.items()},
        variants=variants,
        written=root.plain(),
    )

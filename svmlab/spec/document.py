"""YAML as a tree in which every value knows where it was written."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import yaml

from svmlab.errors import InputError
from svmlab.spec.values import TEXT, Kind

MAX_BYTES = 200_000
MAX_VALUES = 50_000  # with every alias written out
MAX_DEPTH = 20


def suggestion(word: str, known: Iterable[str]) -> str:
    """The nearest known word as a question, or else the list of them."""
    names = {name.lower(): name for name in known}
    if near := get_close_matches(word.lower(), names, n=1):
        return f"Did you mean {names[near[0]]!r}?"
    return f"Choose from: {', '.join(names.values())}." if names else "It takes none."


@dataclass(frozen=True)
class Node:
    value: Any  # a scalar, a list of nodes, or a dict of nodes
    origin: str  # such as "config.yaml, line 3"
    key: str = ""  # such as "solver.C"
    text: str = ""  # a scalar as it was spelled

    def error(self, message: str) -> InputError:
        return InputError(": ".join(filter(None, [self.origin, self.key, message])))

    def plain(self) -> Any:
        if isinstance(self.value, dict):
            return {key: node.plain() for key, node in self.value.items()}
        if isinstance(self.value, list):
            return [node.plain() for node in self.value]
        return self.value

    def checked(self, kind: Kind) -> Any:
        """The value, if it is of this kind. Text keeps its spelling: 007 stays 007."""
        value = self.text if kind is TEXT and self.value is not None else self.plain()
        try:
            return kind.check(value)
        except ValueError:
            found = "nothing" if self.value is None else repr(self.plain())[:60]
            near = suggestion(self.text, kind.choices) if self.text else ""
            hint = near if near.startswith("Did") else ""
            if isinstance(self.value, str) and re.fullmatch(_SCALARS["float"][0], self.value):
                hint = "A number takes no quotes."
            raise self.error(f"must be {kind.words}; got {found}. {hint}".strip()) from None

    def entries(self) -> list[Node]:
        """One entry or a list of them, as a list."""
        if self.value is None or self.value == []:
            raise self.error("is empty. Give it a value, or leave it out.")
        return self.value if isinstance(self.value, list) else [self]

    def fields(self, known: Iterable[str] | None = None) -> dict[str, Node]:
        """A mapping's nodes, if it has only known keys."""
        if not isinstance(self.value, dict):
            raise self.error(
                "must be a mapping, such as {key: value}, with a space after the colon."
            )
        for key, node in self.value.items():
            if known is not None and key not in known:
                raise node.error(f"unknown key. {suggestion(key, known)}")
        return dict(self.value)

    def read(self, kinds: Mapping[str, Kind]) -> dict[str, Any]:
        """A mapping's values, each of its key's kind."""
        return {key: node.checked(kinds[key]) for key, node in self.fields(kinds).items()}

    def holding(self, value: Any) -> Node:
        return replace(self, value=value)


def _float(text: str) -> float:
    return float(text.lower().replace(".inf", "inf").replace(".nan", "nan"))


_TAG = "tag:yaml.org,2002:"
_SCALARS: dict[str, tuple[str, Callable[[str], Any]]] = {  # the core schema of YAML 1.2
    "null": (r"~|null|Null|NULL|", lambda text: None),
    "bool": (r"true|True|TRUE|false|False|FALSE", lambda text: text.lower() == "true"),
    "int": (r"[-+]?[0-9]{1,100}", int),
    "float": (
        r"[-+]?((\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?|\.(inf|Inf|INF))|\.(nan|NaN|NAN)",
        _float,
    ),
    "str": (r"[\s\S]*", str),
}


class _Loader(yaml.BaseLoader):
    pass


for _name, (_pattern, _) in _SCALARS.items():
    _Loader.add_implicit_resolver(_TAG + _name, re.compile(rf"(?:{_pattern})\Z"), None)


class _Builder:
    def __init__(self, origin: Callable[[int], str]) -> None:
        self.origin = origin
        self.count = 0

    def build(self, source: yaml.Node, place: Node, depth: int = 0) -> Node:
        self.count += 1
        if self.count > MAX_VALUES:
            raise place.error(f"over the limit of {MAX_VALUES:,} values, with aliases written out.")
        if depth > MAX_DEPTH:
            raise place.error(f"nested beyond the limit of {MAX_DEPTH} levels.")
        tag = source.tag.removeprefix(_TAG)
        if isinstance(source, yaml.MappingNode) and tag == "map":
            return place.holding(self.mapping(source, place, depth + 1))
        if isinstance(source, yaml.SequenceNode) and tag == "seq":
            items = [self.build(one, self.at(one, place.key), depth + 1) for one in source.value]
            return place.holding(items)
        pattern, convert = _SCALARS.get(tag, ("(?!)", str))
        if not (isinstance(source, yaml.ScalarNode) and re.fullmatch(pattern, source.value)):
            raise place.error(f"cannot be read as {tag!r}. Remove the tag, or put it in quotes.")
        return replace(place, value=convert(source.value), text=source.value)

    def at(self, source: yaml.Node, key: str) -> Node:
        return Node(None, self.origin(source.start_mark.line + 1), key)

    def mapping(self, source: yaml.Node, place: Node, depth: int) -> dict[str, Node]:
        fields: dict[str, Node] = {}
        for name, value in source.value:
            if not isinstance(name, yaml.ScalarNode):
                raise self.at(name, place.key).error("a key must be a plain word.")
            key = place.key if name.value == "<<" else f"{place.key}.{name.value}".lstrip(".")
            here = self.at(name, key)
            if name.value in fields:
                raise here.error(f"given twice (first at {fields[name.value].origin}). Keep one.")
            fields[name.value] = self.build(value, here, depth)
        for merged in fields.pop("<<").entries() if "<<" in fields else []:
            fields = merged.fields() | fields
        return fields


def parse(text: str | bytes, origin: Callable[[int], str], key: str = "") -> Node:
    """The tree of one YAML document. `origin` says where a line of that number is."""
    try:
        root = yaml.compose(text, _Loader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        start = f" from line {error.context_mark.line + 1}" if error.context_mark else ""
        cause = f" ({error.context}{start})" if error.context else ""
        hint = " Use spaces, not tabs." if "'\\t'" in str(error.problem) else ""
        if b"\xc2\xa0" in text if isinstance(text, bytes) else "\xa0" in text:
            hint = " The file has no-break spaces: replace them by plain ones."
        raise InputError(f"{origin(line)}: not valid YAML: {error.problem}{cause}.{hint}") from None
    except yaml.YAMLError:
        raise InputError(f"{origin(1)}: this is not UTF-8 text. Save it as UTF-8.") from None
    except RecursionError:
        raise InputError(f"{origin(1)}: nested beyond the limit of {MAX_DEPTH} levels.") from None
    place = Node(None, origin(1), key)
    return _Builder(origin).build(root, place) if root else place


def read(path: Path) -> Node:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. `svmlab init` writes a config.") from None
    if len(content) > MAX_BYTES:
        raise InputError(f"{path}: over the limit of {MAX_BYTES:,} bytes for a config.")
    return parse(content, lambda line: f"{path}, line {line}")


def wrap(value: Any, origin: str, key: str = "") -> Node:
    """The tree of plain Python data."""
    if isinstance(value, Mapping):
        fields = {str(k): wrap(v, origin, f"{key}.{k}".lstrip(".")) for k, v in value.items()}
        return Node(fields, origin, key)
    if isinstance(value, list | tuple | range):
        return Node([wrap(item, origin, key) for item in value], origin, key)
    return Node(str(value) if isinstance(value, Path) else value, origin, key, str(value))

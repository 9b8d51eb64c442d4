"""Setting a dotted key, as `--set`, `vary` and a data set's own `solver` do."""

from collections.abc import Sequence

from svmlab.errors import InputError
from svmlab.spec.document import Node, parse, suggestion
from svmlab.spec.entries import expand, keys_of, read_split

DEFAULT_ENTRIES = {"reducer": "none", "solver": "smo"}
ROLES = ("dataset", "reducer", "solver")


def entries_of(root: Node, role: str) -> list[Node]:
    if role not in root.value and role not in DEFAULT_ENTRIES:
        raise root.error("`dataset` is missing. Add a line such as `dataset: banana`.")
    default = DEFAULT_ENTRIES.get(role, "")
    node = root.value.get(role) or Node(default, root.origin, role, default)
    return [expand(entry, role) for entry in node.entries()]


def _nested(node: Node | None, keys: Sequence[str], value: Node) -> Node:
    if not keys:
        return value
    if node is not None and node.key.endswith("split") and isinstance(node.value, str):
        node = node.holding({"method": node})
    node = node or Node({}, value.origin, value.key.removesuffix("." + ".".join(keys)))
    fields = node.fields()
    if node.key.endswith("split") and keys[0] == "method":
        fields = {key: old for key, old in fields.items() if _suits(key, old, value)}
    if node.key.endswith("split") and keys[0] in ("train", "test"):
        fields = {key: old for key, old in fields.items() if key not in ("train", "test")}
    return node.holding(fields | {keys[0]: _nested(fields.get(keys[0]), keys[1:], value)})


def _suits(key: str, old: Node, method: Node) -> bool:
    """Whether a key of `split` still applies under another method."""
    try:
        read_split(method.holding({key: old, "method": method}))
    except InputError:
        return False
    return True


def set_in_entry(entry: Node, role: str, keys: Sequence[str], value: Node) -> Node | None:
    """The entry with the key set and without keys that then have no effect; None if it has no
    such key. A user's class has the keys that its entry names."""
    if "estimator" in entry.value and len(keys) == 1:
        groups = [name for name in ("params", "candidates") if name in entry.value]
        for name in groups:
            if keys[0] in (fields := entry.value[name].fields()):
                del fields[keys[0]]
                entry = entry.holding(entry.value | {name: entry.value[name].holding(fields)})
                tuned = name == "candidates" and isinstance(value.value, list)
                return _nested(entry, ["candidates" if tuned else "params", *keys], value)
    before = keys_of(entry, role)
    if keys[0] not in before:
        return None
    entry = _nested(entry, keys, value)
    lost = set(before) - set(keys_of(entry, role))
    return entry.holding({key: node for key, node in entry.value.items() if key not in lost})


def set_in_entries(entries: list[Node], role: str, keys: Sequence[str], value: Node) -> list[Node]:
    changed = [set_in_entry(entry, role, keys, value) for entry in entries]
    if not any(changed):
        known = dict.fromkeys(key for entry in entries for key in keys_of(entry, role))
        raise value.error(f"no {role} here has this key. {suggestion(keys[0], known)}")
    return [new or old for new, old in zip(changed, entries, strict=True)]


def _without_own(root: Node, keys: Sequence[str], value: Node) -> Node:
    """The config, with data sets that override this key brought into line."""
    entries = []
    for entry in entries_of(root, "dataset"):
        own = entry.value.get(keys[0])
        if own and keys[0] == "solver" and len(keys) > 1:
            rest = {key: node for key, node in own.fields().items() if key != keys[1]}
            entry = _nested(entry, keys[:1], own.holding(rest))
        elif own and keys[0] in ("split", "scale"):
            entry = _nested(entry, keys, value)
        entries.append(entry)
    return _nested(root, ["dataset"], root.value["dataset"].holding(entries))


def override(root: Node, value: Node) -> Node:
    """The config with `value` at its dotted key, in every entry that has the key."""
    keys = value.key.split(".")
    if keys[0] == "vary":
        keys = keys[:1] + ([".".join(keys[1:])] if keys[1:] else [])
    if "dataset" in root.value:
        root = _without_own(root, keys, value)
    if keys[0] in ROLES and keys[1:]:
        entries = set_in_entries(entries_of(root, keys[0]), keys[0], keys[1:], value)
        return _nested(root, keys[:1], Node(entries, value.origin, keys[0]))
    return _nested(root, keys, value)


def assignment(text: str) -> Node:
    """The value of a `--set key=value`."""
    key, equals, value = text.partition("=")
    if not (equals and key.strip()):
        raise InputError(f"--set {text}: write it as key=value, such as solver.C=1.")
    return parse(value, lambda line: f"--set {text}", key.strip())

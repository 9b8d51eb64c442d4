"""Files of JSON lines that survive being cut off at any byte."""

import gzip
import json
import math
import os
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from svmlab.errors import InputError

FORMAT = 1


def check_format(item: dict[str, Any], path: Path) -> None:
    if item["format"] > FORMAT:
        raise InputError(
            f"{path} has format {item['format']}, and this svmlab reads up to {FORMAT}. Upgrade it."
        )


def plain(value: Any) -> Any:
    """The value as standard JSON holds it: NaN is null, and infinity is text."""
    if isinstance(value, dict):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None if math.isnan(value) else str(value)
    if value is None or isinstance(value, str | int):
        return value
    return plain(value.tolist()) if hasattr(value, "tolist") else str(value)


def dumps(item: dict[str, Any]) -> bytes:
    return json.dumps(plain(item), ensure_ascii=False).encode() + b"\n"


def read_lines(path: Path) -> Iterator[tuple[bytes, dict[str, Any]]]:
    """Each whole line and its object. A damaged line is a record that is missing."""
    if not path.exists():
        return
    try:
        content = path.read_bytes()
        content = gzip.decompress(content) if path.suffix == ".gz" else content
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path} cannot be read: {error}") from None
    for line in content.splitlines():
        try:
            item = json.loads(line)
            whole = isinstance(item["key"], str) and isinstance(item["format"], int)
        except (ValueError, TypeError, KeyError, RecursionError):
            continue
        if whole:
            check_format(item, path)
            yield line + b"\n", item


def append(path: Path, lines: bytes) -> None:
    """Add lines, after ending a line that a crash left unfinished."""
    with path.open("a+b") as file:
        if file.seek(0, os.SEEK_END):
            file.seek(-1, os.SEEK_END)
            lines = lines if file.read(1) == b"\n" else b"\n" + lines
        file.write(lines)


def write_atomically(path: Path, content: bytes) -> None:
    """The file holds either all of the new content or all of the old."""
    draft = path.with_name(f".{path.name}.new")
    try:
        with draft.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        with suppress(OSError):
            draft.unlink()

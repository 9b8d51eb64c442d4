"""Model files: an uncompressed zip of `svmlab-model.json` and one `.npy` file for each array.

The JSON holds `format` and whatever describes the model. Arrays are named `part/name.npy` and
hold numbers or text, so reading runs no code; the zip's checksums reveal damage.
"""

import io
import json
import os
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from svmlab.arrays import Array
from svmlab.errors import InputError
from svmlab.store.lines import dumps, write_atomically

FORMAT = 1
MAX_BYTES = 4 * 2**30
HEADER = "svmlab-model.json"
_NAME_AT = 30  # where a zip file holds the name of its first member

Parts = Mapping[str, Mapping[str, Array]]


def _is_model(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(_NAME_AT + len(HEADER))[_NAME_AT:] == HEADER.encode()


def check_destination(path: Path) -> None:
    """A model may replace an earlier model, and nothing else."""
    if not (path.parent.is_dir() and os.access(path.parent, os.W_OK)):
        raise InputError(f"cannot write {path}: {path.parent} is not a folder open to writing")
    if path.exists() and not (path.is_file() and (not path.stat().st_size or _is_model(path))):
        raise InputError(f"{path} exists and is not a model file; choose another name")


def write_model(path: Path, header: dict[str, Any], parts: Parts) -> None:
    check_destination(path)
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr(zipfile.ZipInfo(HEADER), dumps({"format": FORMAT, **header}))
        for part, arrays in parts.items():
            for name, array in arrays.items():
                with archive.open(f"{part}/{name}.npy", "w", force_zip64=True) as member:
                    np.save(member, array, allow_pickle=False)
    _check_size(path, content.tell())
    try:
        write_atomically(path, content.getvalue())
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None


def _check_size(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(f"{path}: {size:,} bytes is over the limit of {MAX_BYTES:,} for a model")


@contextmanager
def blaming_damage(path: Path) -> Iterator[None]:
    """A context in which anything that goes wrong is the fault of the file."""
    try:
        yield
    except Exception as error:
        cause = f"no {error}" if isinstance(error, KeyError) else str(error)[:200]
        raise InputError(f"{path} is damaged ({cause}); copy or train it again") from None


def read_model(path: Path) -> tuple[dict[str, Any], Parts]:
    try:
        is_model, size = _is_model(path), path.stat().st_size
    except OSError as error:
        raise InputError(f"cannot read the model {path}: {error.strerror}") from None
    if not is_model:
        raise InputError(f"{path} is not a model file from `svmlab train`, or is damaged")
    _check_size(path, size)
    parts: dict[str, dict[str, Array]] = {}
    with blaming_damage(path), zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > size:
            raise ValueError("it would unpack to more than its own size")
        header = json.loads(archive.read(HEADER))
        if header["format"] <= FORMAT:
            for name in archive.namelist()[1:]:
                part, key = name.removesuffix(".npy").split("/")
                array = np.load(io.BytesIO(archive.read(name)), allow_pickle=False)
                parts.setdefault(part, {})[key] = array
            return header, parts
    raise InputError(
        f"{path} has format {header['format']}, and this svmlab reads up to {FORMAT}; upgrade it"
    )

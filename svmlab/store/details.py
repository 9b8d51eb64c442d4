"""What figures and `--predictions` need of each record, packed to a kilobyte or two.

A line is {"key": ..., "data": base64 of zlib of JSON}, in which an array is {"array": base64 of
zlib of its .npy file}. A record's `held_out` has a mask of the `tested` rows, what was `predicted`
for them, and the key of the data set's own line, which holds its `ids`, `classes` and `truth`.
"""

import io
import json
import zlib
from base64 import b64decode, b64encode
from functools import cached_property
from pathlib import Path
from typing import Any

from svmlab.store.lines import dumps, plain


def _squeeze(content: bytes) -> str:
    return b64encode(zlib.compress(content, 4)).decode()


def _expand(text: str) -> bytes:
    return zlib.decompress(b64decode(text))


def _with_packed_arrays(value: Any) -> Any:
    import numpy as np

    if isinstance(value, dict):
        return {key: _with_packed_arrays(item) for key, item in value.items()}
    if isinstance(value, np.ndarray):
        np.save(buffer := io.BytesIO(), value, allow_pickle=False)
        return {"array": _squeeze(buffer.getvalue())}
    return value


def _unpack_array(item: dict[str, Any]) -> Any:
    import numpy as np

    if item.keys() != {"array"}:
        return item
    return np.load(io.BytesIO(_expand(item["array"])), allow_pickle=False)


def pack(key: str, details: dict[str, Any]) -> bytes:
    content = json.dumps(plain(_with_packed_arrays(details))).encode()
    return dumps({"key": key, "data": _squeeze(content)})


class DetailsReader:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.datasets: dict[str, dict[str, Any]] = {}

    @cached_property
    def offsets(self) -> dict[str, int]:
        """Where the last whole line of each key starts."""
        offsets, place = {}, 0
        if self.path.exists():
            with self.path.open("rb") as file:
                for line in file:
                    if line.startswith(b'{"key": "') and line.rstrip().endswith(b'"}'):
                        offsets[line[9 : line.find(b'"', 9)].decode(errors="replace")] = place
                    place += len(line)
        return offsets

    def _unpack(self, key: str) -> dict[str, Any]:
        if key not in self.offsets:
            return {}
        with self.path.open("rb") as file:
            file.seek(self.offsets[key])
            line = file.readline()
        try:
            return json.loads(_expand(json.loads(line)["data"]), object_hook=_unpack_array)
        except (ValueError, KeyError, zlib.error):
            return {}

    def read(self, key: str) -> dict[str, Any]:
        details = self._unpack(key)
        if held_out := details.pop("held_out", None):
            if held_out["dataset"] not in self.datasets:
                self.datasets[held_out["dataset"]] = self._unpack(held_out["dataset"])
            if dataset := self.datasets[held_out["dataset"]]:
                details["predictions"] = _predictions(held_out, dataset)
        return details


def _predictions(held_out: dict[str, Any], dataset: dict[str, Any]) -> dict[str, Any]:
    (rows,) = held_out["tested"].nonzero()
    truth, predicted = dataset["truth"][rows], held_out["predicted"]
    if len(classes := dataset["classes"]):
        truth, predicted = classes[truth], classes[predicted]
    ids = rows + 1 if dataset["ids"] is None else dataset["ids"][rows]
    return {"row": rows + 1, "id": ids, "truth": truth, "predicted": predicted}

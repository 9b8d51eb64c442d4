"""Reading an experiment's folder, which holds (format 1):

- `experiment.json`: the config as resolved, the environment, what was read, and the `plan`. Each
  entry of the plan is a series: one data set × reducer × solver × values of `vary`, with its own
  `data` (a fingerprint), `split`, `noise` and `recipe`. Its records have the keys
  `<series>.<permutation>.<split>`, and permutation 0 has the real labels.
- `records.jsonl`: one JSON object a line. Records whose keys are not in the plan are kept, but
  never shown. A compact copy has `records.jsonl.gz` in its place.
- `details.jsonl`: predictions, search traces and pictures, packed, by key.
"""

from __future__ import annotations

import gzip
import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from svmlab.errors import InputError
from svmlab.store.details import DetailsReader
from svmlab.store.lines import check_format, dumps, read_lines, write_atomically

if TYPE_CHECKING:
    import pandas as pd

MANIFEST, RECORDS, DETAILS = "experiment.json", "records.jsonl", "details.jsonl"
Record = dict[str, Any]

_LABELS = ["experiment", "dataset", "reducer", "solver"]
_COUNTS = ["n_train", "n_kept", "n_test", "n_support"]
_TIMES = ["reduce_s", "tune_s", "fit_s", "predict_s"]
_SCORES = {
    "regression": ["rmse", "mae", "r2"],
    "classification": [
        *("accuracy", "train_accuracy", "error", "balanced_accuracy", "sensitivity"),
        *("specificity", "precision", "f1", "auc", "mcc", "noise_removed", "sv_recall"),
        *("vc_bound", "margin", "radius_margin"),
    ],
}
_TEXTS = ["algorithm", "notes", "message"]


def record_key(series: str, permutation: int, split: int) -> str:
    return f"{series}.{permutation}.{split}"


def planned(plan: Iterable[dict[str, Any]]) -> Iterator[Record]:
    """What is known of each record of a plan before it is run, in the order of the tables."""
    for series in plan:
        labels = {name: series[name] for name in _LABELS[1:]} | series["vary"]
        for permutation in range(series["permutations"] + 1):
            for split in range(series["splits"]):
                key = record_key(series["series"], permutation, split)
                yield {"key": key, **labels, "split": split, "permutation": permutation}


def latest(records: Iterable[Record]) -> dict[str, Record]:
    """The last record of each key, except that a failure never hides a finished record."""
    found: dict[str, Record] = {}
    for record in records:
        earlier = found.get(record["key"], record)
        if record.get("status") != "failed" or earlier.get("status") == "failed":
            found[record["key"]] = record
    return found


def read_manifest(folder: Path) -> dict[str, Any]:
    path = folder / MANIFEST
    try:
        manifest = json.loads(path.read_bytes())
        check_format(manifest, path)
        missing = {"name", "config", "datasets", "solvers", "reducers", "plan"} - manifest.keys()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. `svmlab run` writes results.") from None
    except InputError:
        raise
    except (ValueError, TypeError, KeyError, RecursionError):
        missing = {"format"}
    if missing:
        raise InputError(
            f"{path} is damaged, or is not svmlab's. Move it away and run the config again: "
            "finished records are reused."
        )
    return manifest


@dataclass(frozen=True, eq=False)
class Results:
    """One experiment. `datasets`, `reducers` and `solvers` are by label, in the config's order."""

    folder: Path
    name: str
    config: dict[str, Any]
    environment: dict[str, Any]
    datasets: dict[str, dict[str, Any]]
    reducers: dict[str, dict[str, Any]]
    solvers: dict[str, dict[str, Any]]
    plan: list[dict[str, Any]]

    @property
    def task(self) -> str:
        return self.config["task"]

    @property
    def vary(self) -> list[str]:
        return list(self.config["vary"])

    @cached_property
    def stored(self) -> dict[str, Record]:
        path = self.folder / RECORDS
        path = path if path.exists() else self.folder / f"{RECORDS}.gz"
        return latest(record for _, record in read_lines(path))

    @cached_property
    def records(self) -> pd.DataFrame:
        """A row for each record of the plan; one that has not run has the status `missing`."""
        import pandas as pd

        rows = []
        for cell in planned(self.plan):
            row = {"status": "missing", **self.stored.get(cell["key"], {}), **cell}
            params = json.dumps(row["params"], ensure_ascii=False) if "params" in row else ""
            rows.append(row | {"experiment": self.name, "params": params})
        scores = _SCORES[self.task]
        columns = [*_LABELS, *self.vary, "split", "status", *_COUNTS, "params", *_TIMES, *scores]
        frame = pd.DataFrame(rows, columns=[*columns, "permutation", *_TEXTS, "timed", "key"])
        frame[_TIMES + scores] = frame[_TIMES + scores].astype(float)
        frame[_COUNTS] = frame[_COUNTS].apply(pd.to_numeric)
        frame[_TEXTS] = frame[_TEXTS].astype(object).fillna("").astype(str)
        return frame.assign(timed=frame["timed"].eq(True))

    @cached_property
    def _details(self) -> DetailsReader:
        return DetailsReader(self.folder / DETAILS)

    def details(self, key: str) -> dict[str, Any]:
        """What was saved beside a record; empty for a permutation, a failure or a compact copy.

        `predictions` has the arrays `row` (from 1), `id` (the row, if the data has no ids), `truth`
        and `predicted`. `trace`, `ranges` and `score` describe the search. Split 0 of a set with
        two columns has a `picture`.
        """
        return self._details.read(key)


def load(folder: str | Path) -> Results:
    manifest = read_manifest(Path(folder))
    parts = ("name", "config", "environment", "datasets", "reducers", "solvers", "plan")
    return Results(Path(folder), **{part: manifest.get(part, {}) for part in parts})


def find_experiments(path: str | Path) -> list[Path]:
    """The experiment at `path`, or else all that are below it."""
    path = Path(path)
    if (path / MANIFEST).is_file():
        return [path]
    if found := sorted(manifest.parent for manifest in path.rglob(MANIFEST)):
        return found
    problem = "holds no results" if path.is_dir() else "is not a folder of results"
    raise InputError(f"{path} {problem}. `svmlab run CONFIG` saves them in results/<name>/.")


def export(results: Results, folder: Path) -> None:
    """Write a compact copy: the plan's records with no details. No run reuses it.

    Only times are rounded. Rounded scores would break ties between means, and so change ranks.
    """

    def rounded(name: str, value: Any) -> Any:
        return float(f"{value:.3g}") if name in _TIMES and isinstance(value, float) else value

    keys = dict.fromkeys(cell["key"] for cell in planned(results.plan))
    records = (results.stored[key] for key in keys if key in results.stored)
    lines = [dumps({k: rounded(k, v) for k, v in record.items()}) for record in records]
    folder.mkdir(parents=True, exist_ok=True)
    write_atomically(folder / f"{RECORDS}.gz", gzip.compress(b"".join(lines), mtime=0))
    write_atomically(folder / MANIFEST, (results.folder / MANIFEST).read_bytes())

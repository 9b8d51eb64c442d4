"""Records and held-out predictions, row by row."""

import json
from collections.abc import Sequence

import pandas as pd

from svmlab.errors import InputError
from svmlab.report import formats, scores
from svmlab.report.summary import row_keys
from svmlab.report.table import Table, cells
from svmlab.spec.metrics import METRICS
from svmlab.store.results import Results


def raw(experiments: Sequence[Results], metrics: Sequence[str]) -> pd.DataFrame:
    """Every record of the plans; of the metrics only those named, if any are."""
    wanted = {scores.find_metric(name).name for name in metrics}
    frame = pd.concat(map(scores.planned, experiments), ignore_index=True)
    counts = [name for name in frame if name.startswith("n_")]
    if (frame[counts].fillna(0) % 1 == 0).all(axis=None):  # leave-one-out's are means
        frame[counts] = frame[counts].astype("Int64")
    return frame.drop(columns=[n for n in frame if wanted and n in METRICS and n not in wanted])


def predictions(experiments: Sequence[Results]) -> pd.DataFrame:
    """A row for each time that a row of the data was held out and predicted."""
    frames = []
    for results in experiments:
        labels = ["experiment", *row_keys(results), *scores.METHOD, "split"]
        for record in scores.usable(results).to_dict("records"):
            if found := results.details(record["key"]).get("predictions"):
                columns = {name: found[name] for name in ("id", "truth", "predicted")}
                frames.append(pd.DataFrame({name: record[name] for name in labels} | columns))
    if not frames:
        raise InputError(
            "these results hold no predictions, as compact copies and failed fits do not. "
            "Run the config to get them."
        )
    return pd.concat(frames, ignore_index=True)


def write(frame: pd.DataFrame, title: str, format: str) -> str:
    if format == "csv":
        return formats.to_csv(frame).removesuffix("\n")
    if format == "json":
        return "[" + ",\n ".join(map(json.dumps, formats.plain(frame))) + "]"
    rows = pd.DataFrame(formats.plain(frame), dtype=object).map(_shown)
    labels = [*frame.columns[: frame.columns.get_loc("split") + 1], "permutation"]
    constant = [name for name in ("experiment", "permutation") if len(set(rows.get(name, []))) < 2]
    stubs = [name for name in labels if name not in constant]
    header = stubs + [name for name in rows if name not in [*labels, "key"] and any(rows[name])]
    body = [cells(row) for row in rows[header].itertuples(index=False)]
    return formats.write([Table(title, header, body, stubs=len(stubs))], format)


def _shown(value: object) -> str:
    return "" if value is None else f"{value:.6g}" if isinstance(value, float) else str(value)

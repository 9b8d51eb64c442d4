"""ARFF and KEEL, the formats that declare their columns."""

from __future__ import annotations

import re
from typing import Any

import arff
import numpy as np
import pandas as pd
from scipy import sparse

from svmlab.data.delimited import read_delimited
from svmlab.data.table import Table, unique_names
from svmlab.errors import InputError

MAX_DENSE_CELLS = 50_000_000  # of a sparse ARFF file with categories, which is read as dense
_ATTRIBUTE = r"""(?im)^([ \t]*@attribute\s+(?:'[^'\n]*'|"[^"\n]*"|[^\s{]+))[ \t]*"""


def _split(source: str, text: str) -> tuple[str, str]:
    """The declarations, and what follows `@data`."""
    if not (mark := re.search(r"(?im)^[ \t]*@data\b.*", text)):
        raise InputError(f"{source} has no @data line")
    return text[: mark.start()], text[mark.end() :]


def read_arff(source: str, text: str) -> Table:
    head, body = _split(source, text)
    head = re.sub(_ATTRIBUTE, r"\1 ", head)
    head = re.sub(_ATTRIBUTE + r"(?<=\s)integer\b.*", r"\1 real", head)  # liac-arff would truncate
    head = re.sub(_ATTRIBUTE + r"(?<=\s)date\b.*", r"\1 string", head)
    numbered = enumerate(map(str.strip, body.split("\n")), head.count("\n") + 1)
    starts = {line: row[0] for line, row in numbered if row[:1] not in "%"}
    if not starts:
        raise InputError(f"{source} has a header but no rows")
    attributes = _decode(source, head + "@data\n", arff.DENSE)["attributes"]
    names = unique_names([name for name, _ in attributes])
    kinds = dict(zip(names, (kind for _, kind in attributes), strict=True))
    numeric = [name for name, kind in kinds.items() if kind in ("REAL", "NUMERIC")]
    categories = [name for name, kind in kinds.items() if isinstance(kind, list)]
    table = Table(source, names, lambda text: frame, categories=categories)
    if set(starts.values()) == {"{"} and set(names[:-1]) <= set(numeric):
        rows = _decode(source, f"{head}@data{body}", arff.LOD)["data"]
        omitted = kinds[names[-1]][0] if categories else 0.0
        labels = [row.pop(len(names) - 1, omitted) for row in rows]
        frame = pd.DataFrame({names[-1]: labels}, index=list(starts))
        table.names, table.matrix = names[-1:], _sparse(rows, len(names) - 1)
        if len(bad := np.flatnonzero(~np.isfinite(table.matrix.sum(axis=1)))):
            raise table.error(frame.index[bad[0]], "a sparse row cannot hold a missing value")
        return table
    if "{" in starts.values() and len(starts) * len(names) > MAX_DENSE_CELLS:
        raise InputError(
            f"{source} has over {MAX_DENSE_CELLS:,} cells, the limit for sparse rows with nominal "
            "attributes; declare those numeric"
        )
    rows = _decode(source, f"{head}@data{body}", arff.DENSE)["data"]
    frame = pd.DataFrame(rows, index=list(starts), columns=names, dtype=object)
    frame = frame.astype(dict.fromkeys(numeric, float))
    return table


def _decode(source: str, text: str, form: int) -> Any:
    try:
        return arff.loads(text, return_type=form)
    except arff.ArffException as error:
        cause = error.message.replace("%d", str(error.line))  # str(error) trips over a % in data
        raise InputError(f"{source}: {cause[:200]}") from None
    except (ValueError, IndexError) as error:
        raise InputError(f"{source} is not valid ARFF: {error}") from None


def _sparse(rows: list[dict[int, Any]], width: int) -> Any:
    values = np.array([value for row in rows for value in row.values()], dtype=float)
    indices = np.array([index for row in rows for index in row], dtype=np.int32)
    ends = np.cumsum([0, *map(len, rows)])
    return sparse.csr_array((values, indices, ends), shape=(len(rows), width)).sorted_indices()


def read_keel(source: str, text: str) -> Table:
    head, body = _split(source, text)
    declared = re.findall(r"(?im)^[ \t]*@attribute\s+('[^'\n]*'|[^\s{]+)[ \t]*(\{)?", head)
    names = unique_names([name.strip("'") for name, _ in declared])
    table = read_delimited(source, ("\n" * head.count("\n") + body).encode(), False, ",")
    if len(table.names) != len(names):
        raise InputError(f"{source} declares {len(names)} columns but has {len(table.names)}")
    table.names, table.named = names, True
    table.categories = [name for name, (_, brace) in zip(names, declared, strict=True) if brace]
    inputs, outputs = (_listed(head, keyword) for keyword in ("input", "output"))
    table.target = table.find(outputs[0], "@outputs") if outputs else None
    table.unused = set(names) - set(table.match(inputs).values()) if inputs else ()
    return table


def _listed(head: str, keyword: str) -> list[str]:
    found = re.search(rf"(?im)^[ \t]*@{keyword}s?[ \t]+(\S.*)", head)
    return [name.strip().strip("'") for name in found[1].split(",")] if found else []

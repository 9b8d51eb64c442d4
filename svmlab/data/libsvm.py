"""LIBSVM's sparse text format, read by scikit-learn."""

from __future__ import annotations

import io
import re
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from svmlab.data.table import Table

MAX_INDEX = 5_000_000
_PAIR = re.compile(r"(qid|-?\d+):[^:,;]+").fullmatch


def is_libsvm(head: list[str]) -> bool:
    """Whether most of these lines are a label, or none, and then only index:value pairs."""
    rows = [line.partition("#")[0].split()[:20] for line in head]
    rows = [row for row in rows if len(row) > 1 or _PAIR(row[0])]
    return bool(rows) and 2 * sum(all(map(_PAIR, row[1:])) for row in rows) >= len(rows)


def read_libsvm(source: str, data: bytes) -> Table:
    """Column i of the matrix is index i; `first_index` tells whether column 0 is in use."""
    numbered = enumerate((line.partition(b"#")[0].strip() for line in data.splitlines()), 1)
    rows = {line: text for line, text in numbered if text}
    texts = [b"nan " + text if b":" in text.split(None, 1)[0] else text for text in rows.values()]
    frame = pd.DataFrame(index=list(rows))
    table = Table(source, [], lambda text: frame, target="label")
    try:
        table.matrix, frame["label"] = _parse(texts)
    except ValueError:
        place, cause = _first_fault(texts)
        raise table.error(frame.index[place], cause) from None
    queries = re.findall(rb"qid:(\S+)", b"\n".join(texts)) if b"qid:" in data else []
    if len(queries) == len(texts):
        frame["qid"] = [query.decode() for query in queries]
    table.names = list(frame)
    table.first_index = int(table.matrix.indices.min(initial=1))
    return table


def _parse(texts: list[bytes]) -> tuple[Any, Any]:
    from sklearn.datasets import load_svmlight_file

    too_large = ValueError(f"an index is over the limit of {MAX_INDEX:,}; renumber the columns")
    try:
        matrix, labels = load_svmlight_file(io.BytesIO(b"\n".join(texts)), zero_based=True)
    except OverflowError:
        raise too_large from None
    except ValueError as error:
        if "sorted and unique" in str(error):
            raise ValueError("indices must rise along a line, with none repeated") from None
        raise ValueError(f"expected numbers as `label index:value ...` ({error})") from None
    if matrix.shape[1] > MAX_INDEX + 1:
        raise too_large
    if not np.isfinite(matrix.data).all():
        raise ValueError("a value is missing or infinite, which a sparse file cannot hold")
    return sparse.csr_array(matrix), labels


def _first_fault(texts: list[bytes]) -> tuple[int, str]:
    """The place of the first bad line, which scikit-learn does not tell, and what is wrong."""
    low, high = 0, len(texts)
    while True:
        middle = (low + high + 1) // 2
        try:
            _parse(texts[low:middle])
            low = middle
        except ValueError as error:
            if middle - low == 1:
                return low, str(error)
            high = middle

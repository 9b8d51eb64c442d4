"""From a path to a Table. The content tells the format, since these files' names rarely do."""

from __future__ import annotations

import bz2
import csv
import gzip
import io
import lzma
import re
import warnings
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from svmlab.data.dataset import listing
from svmlab.data.declared import read_arff, read_keel
from svmlab.data.delimited import SAMPLE_ROWS, read_delimited
from svmlab.data.libsvm import is_libsvm, read_libsvm
from svmlab.data.table import Table, Text, open_text
from svmlab.errors import InputError

ALWAYS_UNPACKED = 256 * 2**20  # bytes
MAX_EXPANSION = 200  # beyond that size, as a multiple of the packed size
MAX_SHEET_CELLS = 100_000_000
_WORKBOOK = "xl/workbook.xml"
_ZIP, _OLD_EXCEL = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_COMPRESSED: dict[bytes, Any] = {b"\x1f\x8b": gzip, b"BZh": bz2, b"\xfd7zXZ": lzma}
_DAMAGE = (EOFError, zipfile.BadZipFile, zlib.error, lzma.LZMAError, csv.Error, SyntaxError)


def read_table(path: Path, header: bool | None = None, sheet: str | None = None) -> Table:
    source, data = str(path), _unpack(path)
    archive = data if isinstance(data, bytes) and data.startswith(_ZIP) else None
    if archive and _WORKBOOK in zipfile.ZipFile(io.BytesIO(archive)).namelist():
        return _read_xlsx(source, archive, header, sheet)
    if sheet is not None:
        raise InputError(f"sheet: {source} is not an xlsx workbook")
    if archive:
        return _read_npz(source, archive)
    with open_text(data) as file:
        head = list(islice((line for line in map(str.strip, file) if line[:1] not in "%#"), 20))
        is_declared = bool(head) and head[0].lower().startswith("@relation")
        if not (is_declared or is_libsvm(head)):
            return read_delimited(source, data, header)
        file.seek(0)
        text = file.read()
    if not is_declared:
        return read_libsvm(source, text.encode())
    is_keel = ".dat" in path.name.lower() and ".arff" not in path.name.lower()
    is_keel = is_keel or re.search(r"(?im)^@(input|output)", text) is not None
    return (read_keel if is_keel else read_arff)(source, text)


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """A context that turns the libraries' complaints about a file into InputError."""
    try:
        yield
    except FileNotFoundError:
        raise InputError(f"{path}: no such file") from None
    except UnicodeDecodeError as error:
        near = error.object[max(error.start - 20, 0) : error.end].splitlines()[-1]
        raise InputError(
            f"{path} is not UTF-8 text (near {near.decode(errors='replace')!r}); "
            'save it as UTF-8 ("CSV UTF-8" in Excel) or as xlsx'
        ) from None
    except (OSError, *_DAMAGE) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"{path} cannot be read: {cause}") from None


def _unpack(path: Path) -> Text:
    """The file's bytes, out of gzip, bzip2, xz or a zip of one file. Plain text stays on disk."""
    with path.open("rb") as file:
        data = file.read(8)
        if data.startswith(_OLD_EXCEL):
            raise InputError(f"{path} is an old or locked Excel file; save it as xlsx or CSV")
        if file.seekable() and not data.startswith((_ZIP, *_COMPRESSED)):
            return path
        data += file.read()
    limit = max(ALWAYS_UNPACKED, MAX_EXPANSION * len(data))
    too_large = InputError(
        f"{path} unpacks to over {limit // 2**20:,} MB, the limit for its size; unpack it first"
    )
    for magic, library in _COMPRESSED.items():
        if data.startswith(magic):
            with library.open(io.BytesIO(data)) as stream:
                parts = list(islice(iter(lambda: stream.read(2**20), b""), limit // 2**20 + 1))
            if sum(map(len, parts)) > limit:
                raise too_large
            data = b"".join(parts)
    if not data.startswith(_ZIP):
        return data
    archive = zipfile.ZipFile(io.BytesIO(data))
    if sum(member.file_size for member in archive.infolist()) > limit:
        raise too_large
    if any(member.flag_bits & 1 for member in archive.infolist()):
        raise InputError(f"{path} needs a password; unpack it first")
    names = [name for name in archive.namelist() if not re.search(r"/$|^__MACOSX/", name)]
    if _WORKBOOK in names or all(name.endswith(".npy") for name in names):
        return data
    if len(names) > 1:
        raise InputError(f"{path} holds several files ({listing(names, 4)}); unpack the one to use")
    return archive.read(names[0])


def _read_xlsx(source: str, data: bytes, header: bool | None, sheet: str | None) -> Table:
    """A sheet goes the way of a CSV file, so that both mean the same."""
    import openpyxl

    with warnings.catch_warnings(action="ignore"):  # about styles and extensions
        try:
            book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
            title = _choose_sheet(source, book, sheet)
            rows = list(_sheet_rows(book[title]))
        except InputError:
            raise
        except (KeyError, IndexError, TypeError, ValueError) as error:
            raise InputError(f"{source} is a damaged workbook: {error}") from None
    width = max(map(len, rows), default=0)
    if width * sum(map(bool, rows)) > MAX_SHEET_CELLS:
        raise InputError(f"{source} has over {MAX_SHEET_CELLS:,} cells, the limit; save it as CSV")
    text = io.StringIO()
    csv.writer(text).writerows(row and row + [""] * (width - len(row)) for row in rows)
    table = read_delimited(source, text.getvalue().encode(), header, ",")
    table.unit = "row"
    if sheet is None and len(book.worksheets) > 1:
        table.note(f"read the sheet {title!r} of {listing(book.sheetnames)}; `sheet` picks another")
    return table


def _choose_sheet(source: str, book: Any, wanted: str | None) -> str:
    """The one asked for, or else the first that is not mere notes beside a larger table."""
    titles = [sheet.title for sheet in book.worksheets]
    if wanted is not None:
        for title in titles:
            if title.casefold() == str(wanted).casefold():
                return title
        raise InputError(f"sheet: {source} has no sheet {wanted!r}; it has {listing(titles)}")
    sizes = [sum(map(len, islice(_sheet_rows(book[title]), SAMPLE_ROWS))) for title in titles]
    return titles[int(np.argmax(4 * np.array(sizes) >= max(sizes)))]


def _sheet_rows(sheet: Any) -> Iterator[list[str]]:
    sheet.reset_dimensions()  # many programs write a wrong size
    for cells in sheet.iter_rows():
        row = ["" if cell.value is None else _cell_text(cell) for cell in cells]
        while row and not row[-1]:
            row.pop()
        yield row


def _cell_text(cell: Any) -> str:
    if type(cell.value) is int and set(cell.number_format) == {"0"}:
        return str(cell.value).zfill(len(cell.number_format))  # an id shown as 00123
    return str(cell.value).replace("\n", " ")


def _read_npz(source: str, data: bytes) -> Table:
    """A matrix `X`, and any vectors with a value for each row: `y`, ids, groups."""
    try:
        arrays = dict(np.load(io.BytesIO(data), allow_pickle=False))
    except (ValueError, MemoryError) as error:
        raise InputError(f"{source} must hold plain numbers or text: {error}") from None
    matrices = [name for name, array in arrays.items() if array.ndim == 2 and array.shape[1] > 1]
    matrices = [name for name in arrays if name in ("X", "x", "data")] or matrices
    if len(matrices) != 1 or (X := arrays.pop(matrices[0])).ndim != 2:
        raise InputError(f"{source} needs one matrix X and a vector y; it has {listing([*arrays])}")
    frame = pd.DataFrame(_plain(X), columns=[f"x{at + 1}" for at in range(X.shape[1])])
    others = [name for name, array in arrays.items() if array.shape in ((len(X),), (len(X), 1))]
    target = next((name for name in arrays if name in ("y", "Y", "target", "labels")), None)
    if target and target not in others:
        raise InputError(f"{source}: {target} needs one value for each of the {len(X):,} rows")
    frame = frame.assign(**{name: _plain(arrays[name].ravel()) for name in others})
    frame.index += 1
    return Table(source, list(frame), lambda text: frame, target=target, unused=others, unit="row")


def _plain(array: Any) -> Any:
    return array if array.dtype.kind in "iuf" else array.astype(str).astype(object)

"""From a path to a Table. The content tells the format, since these files' names rarely do."""

from __future__ import annotations

import bz2
import codecs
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
from svmlab.data.table import Table
from svmlab.errors import InputError

ALWAYS_UNPACKED = 256 * 2**20  # bytes
MAX_EXPANSION = 200  # beyond that size, as a multiple of the packed size
MAX_SHEET_CELLS = 100_000_000
LARGE = 2**20
_ZIP, _OLD_EXCEL = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_COMPRESSED: dict[bytes, Any] = {b"\x1f\x8b": gzip, b"BZh": bz2, b"\xfd7zXZ": lzma}
_DAMAGE = (EOFError, zipfile.BadZipFile, zlib.error, lzma.LZMAError, csv.Error, SyntaxError)


def read_table(path: Path, header: bool | None = None, sheet: str | None = None) -> Table:
    source = str(path)
    if sheet is None and _is_large_table(path):
        return read_delimited(source, path, header)
    data = _unpack(path)
    if data.startswith(_ZIP):
        is_excel = "xl/workbook.xml" in zipfile.ZipFile(io.BytesIO(data)).namelist()
        if is_excel:
            return _read_xlsx(source, data, header, sheet)
    if sheet is not None:
        raise InputError(f"sheet: {source} is not an xlsx workbook")
    if data.startswith(_ZIP):
        return _read_npz(source, data)
    if data.startswith(_OLD_EXCEL):
        raise InputError(f"{source} is an old or locked Excel file; save it as xlsx or CSV")
    data = data.removeprefix(codecs.BOM_UTF8)
    if b"\n" not in data:
        data = data.replace(b"\r", b"\n")
    head = _head(data)
    if _is_declared(head):
        is_keel = ".dat" in path.name.lower() and ".arff" not in path.name.lower()
        is_keel = is_keel or re.search(rb"(?im)^@(input|output)", data) is not None
        return (read_keel if is_keel else read_arff)(source, data)
    return read_libsvm(source, data) if is_libsvm(head) else read_delimited(source, data, header)


def _head(data: bytes) -> list[bytes]:
    lines = (line.strip() for line in io.BytesIO(data))
    return list(islice((line for line in lines if line[:1] not in b"%#"), 20))


def _is_declared(head: list[bytes]) -> bool:
    return bool(head) and head[0].lower().startswith(b"@relation")


def _is_large_table(path: Path) -> bool:
    """Whether this is delimited text that is better read in place than from memory."""
    if path.stat().st_size <= LARGE:
        return False
    with path.open("rb") as file:
        start = file.read(LARGE).removeprefix(codecs.BOM_UTF8)
    if start.startswith((_ZIP, _OLD_EXCEL, *_COMPRESSED)) or b"\n" not in start:
        return False
    return not (_is_declared(head := _head(start)) or is_libsvm(head))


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


def _unpack(path: Path) -> bytes:
    """The file's bytes, out of gzip, bzip2, xz or a zip of one file."""
    data = path.read_bytes()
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
    if "xl/workbook.xml" in names or all(name.endswith(".npy") for name in names):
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

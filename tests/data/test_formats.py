"""One table, saved in many ways, reads the same; a broken file is refused with its line."""

import bz2
import gzip
import lzma
import zipfile

import numpy as np
import openpyxl
import pytest

from svmlab.data import formats
from svmlab.data.dataset import is_sparse
from svmlab.data.files import read_dataset
from svmlab.data.layout import layout_of, read_rows
from svmlab.errors import InputError

X = [[1.5, 20, 0.25], [2.25, 17, -3], [0.5, 31, 8], [4, 17, 1.75], [3.5, 9, 0.5]]
Y = ["yes", "no", "no", "yes", "no"]
ROWS = [["width", "count", "tilt", "label"], *([*x, y] for x, y in zip(X, Y, strict=True))]
CSV = "".join(",".join(map(str, row)) + "\n" for row in ROWS)
HEADER, BODY = CSV.split("\n", 1)
ATTRIBUTES = "@attribute width real\n@attribute count integer\n@attribute tilt integer\n"

SAVED = {
    "plain": CSV,
    "semicolons": CSV.replace(",", ";"),
    "decimal comma": CSV.replace(",", ";").replace(".", ","),
    "decimal comma, no header": BODY.replace(",", ";").replace(".", ","),
    "tabs": CSV.replace(",", "\t"),
    "spaces": "  " + CSV.replace(",", "   ").replace("\n", " \n  "),
    "padded": CSV.replace(",", " , "),
    "no header": BODY,
    "numbered header": "0,1,2,3\n" + BODY,
    "wavelengths": "400,402,404,label\n" + BODY,
    "numpy header": ("# " + CSV).replace(",", " "),
    "windows": "\ufeff" + CSV.replace("\n", "\r\n"),
    "doubled returns": CSV.replace("\n", "\r\r\n"),
    "old mac": CSV.replace("\n", "\r"),
    "quoted": "".join(",".join(f'"{cell}"' for cell in row) + "\n" for row in ROWS),
    "title": "Trial 4, spring\n\n" + CSV,
    "padded title": "Trial 4,,,\nRows,5,,\n,,,\n" + CSV,
    "empty rows": CSV.replace("\n", "\n\n  \n,,,\n"),
    "trailing separators": CSV.replace("\n", ",\n"),
    "trailing separators below": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "trailing separator above": HEADER + ",\n" + BODY,
    "row names of R": HEADER + "".join(f"\n{at},{r}" for at, r in enumerate(BODY.split(), 1)),
    "index of pandas": f",{HEADER}" + "".join(f"\n{at},{r}" for at, r in enumerate(BODY.split())),
    "arff": f"% é\n@RELATION r\n{ATTRIBUTES}@attribute label {{yes,no}}\n@DATA\n%\n{BODY}",
    "keel": f"@relation r\n{ATTRIBUTES.replace('real', 'real[0, 4]')}@attribute label{{yes, no}}\n"
    f"@inputs width, count, tilt\n@outputs label\n@data\n{BODY}",
}
SAVED["arff from windows"] = "\ufeff" + SAVED["arff"].replace("\n", "\r\n")
SAVED["windows, no header"] = "\ufeff" + BODY.replace("\n", "\r\n")
SAVED["old mac, with a title"] = SAVED["title"].replace("\n", "\r")


def dense(dataset):
    features = dataset.features
    return (features.toarray() if is_sparse(features) else features).tolist()


def assert_clean(dataset):
    assert (dense(dataset), dataset.y.tolist()) == (X, Y)


@pytest.mark.parametrize("way", SAVED)
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_text_reads_the_same_however_it_was_saved(read, way, pack):
    assert_clean(dataset := read(pack(SAVED[way].encode())))
    assert dataset.fingerprint == read(CSV).fingerprint


@pytest.mark.parametrize("library", [gzip, bz2, lzma])
def test_compressed(read, library):
    assert_clean(read(packed := library.compress(CSV.encode())))
    with pytest.raises(InputError, match="cannot be read"):
        read(packed[:-9])


def test_zip_holds_one_file(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "trial.csv.zip", "w") as archive:
        archive.writestr("trial.csv", CSV)
    assert_clean(read_dataset(path))
    assert read_dataset(path).name == "trial"
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("other.csv", CSV)
    with pytest.raises(InputError, match="several files"):
        read_dataset(path)


def test_unpacking_has_a_limit(read, monkeypatch):
    monkeypatch.setattr(formats, "ALWAYS_UNPACKED", 2**20)
    with pytest.raises(InputError, match="unpacks to over 1 MB"):
        read(bz2.compress(b"1,1\n" * 2**19))


def test_xlsx_with_notes_a_title_a_margin_and_padded_ids(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Measured in spring"])
    sheet = book.create_sheet("Data")
    for row in [[None, "Trial 4"], [], [None, "sample", *ROWS[0]]]:
        sheet.append(row)
    for number, row in enumerate(ROWS[1:], 123):
        sheet.append([None, number, *row])
        sheet.cell(sheet.max_row, 2).number_format = "00000"
    book.save(path := tmp_path / "trial.xlsx")
    assert_clean(dataset := read_dataset(path, id=1))
    assert dataset.ids[0] == "00123"
    assert "'Data'" in dataset.notes[-1]
    with pytest.raises(InputError, match="no sheet 'x'; it has Sheet, Data"):
        read_dataset(path, sheet="x")
    sheet["C5"] = "#DIV/0!"
    book.save(path)
    with pytest.raises(InputError, match="row 5: '#DIV/0!' in the column 'width'"):
        read_dataset(path, sheet="data")


def test_npz_and_never_a_pickle(tmp_path):
    np.savez(path := tmp_path / "trial.npz", y=Y, X=X, batch=[1, 1, 2, 2, 7], weight=X[0] + [1, 1])
    assert_clean(dataset := read_dataset(path, group="batch"))
    assert dataset.groups.tolist() == [0, 0, 1, 1, 2]
    np.savez(path, X=X, y=np.array(Y, dtype=object))
    with pytest.raises(InputError, match="plain numbers or text"):
        read_dataset(path)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        (HEADER, "header but no rows"),
        (CSV.replace("31", "abc"), "line 4: 'abc' in the column 'count'"),
        (BODY.replace("20", "abc"), "line 1: 'abc'"),
        (CSV.replace("31", "inf"), "line 4: 'inf'"),
        (CSV.replace("31", '"1,031"'), "line 4: '1,031'.*thousands"),
        (f"{HEADER}\ncm,,deg,\n{BODY}".replace(",\n", ",text\n"), "line 2: 'cm'.*units"),
        (CSV.replace("31,", ""), "line 4: 3 cells where the table has 4"),
        (CSV.replace("31,", "3,1,"), "line 4: 5 cells"),
        (CSV.replace("20,", "2,0,"), "line 2: 5 cells"),
        (CSV + "Total,94,7.5,\n", "line 7: 'Total' is a summary"),
        (CSV.replace("0.5,31", '"0.5,31'), "line 4"),
        (CSV.replace("yes", "sí").encode("latin-1"), "not UTF-8"),
        (CSV.encode("utf-16"), "not UTF-8"),
        (b"\xd0\xcf\x11\xe0", "save it as xlsx"),
        (b"PK\x03\x04 cut short", "cannot be read"),
        (SAVED["arff"].replace("8,no", "8,50%"), "50% not found.*line 11"),
        ("1 1:1\n\n1 3:1 1:2\n", "train, line 3: indices must rise"),
        ("1 1:1 1:2\n", "train, line 1: indices must rise"),
        ("1 1:1\n2 1:x\n1 1:1\n", "line 2: expected numbers"),
        ("1 1:1\n2 1:nan\n", "line 2: a value is missing"),
        ("1 1:1\n2 2000000000:1\n", "line 2: an index is over the limit of 5,000,000"),
        ("1 1:1\n2 99999999999999999999:1\n", "line 2: an index is over the limit"),
    ],
)
def test_a_broken_file_is_refused_with_the_cause(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_missing_values_far_down_a_wide_table(read):
    rows = [["0.5"] * 300 + [label] for label in "ab" * 110]
    rows[3][0], rows[210][1] = "?", "NA"
    features = read("\n".join(map(",".join, rows))).features
    assert np.argwhere(np.isnan(features)).tolist() == [[3, 0], [210, 1]]


def test_a_stray_word_far_down_is_found(read):
    with pytest.raises(InputError, match="line 902: 'oops'"):
        read("x,y\n" + "0.5,a\n1.5,b\n" * 450 + "oops,a\n")


def test_libsvm_pair_shares_width_and_first_index(read, tmp_path):
    assert dense(read("1 1:1 3:2", "-1 1:1")) == [[1, 0, 2], [1, 0, 0]]
    assert dense(read("1 1:1", "-1 3:5")) == [[1, 0, 0], [0, 0, 5]]
    assert dense(read("1 1:1", "-1 0:5")) == [[0, 1], [5, 0]]
    layout = layout_of(read("1 0:1 2:2\n-1 2:1"))
    (tmp_path / "new").write_text("1 1:7\n2:3 9:4\n")
    rows = read_rows(tmp_path / "new", layout)
    assert rows.features.toarray().tolist() == [[0, 7, 0], [0, 0, 3]]
    assert "past index 2" in rows.notes[0]


def test_libsvm_with_queries_comments_and_empty_rows(read):
    assert dense(read("1 qid:7 1:2 # x\r\n\r\n-1\r\n")) == [[2], [0]]
    dataset = read("+1 qid:7 9:2\n1 qid:7 1:1\n1.0 qid:8 1:1\n-1 qid:9 1:1", group="qid")
    assert (dataset.classes, dataset.groups.tolist()) == (["-1", "1"], [0, 0, 1, 2])
    assert is_sparse(dataset.features)


def test_arff_levels_and_sparse_rows(read):
    head = "@relation r\n@attribute x real\n@attribute c { u, 'v,w' }\n"
    dataset = read(head + "@attribute y {b,a}\n@data\n{0 2}\n{1 'v,w', 2 a}\n?,?,a\n")
    assert dataset.features["c"].cat.categories.tolist() == ["u", "v,w"]
    assert dataset.features["c"].cat.codes.tolist() == [0, 1, -1]
    np.testing.assert_array_equal(dataset.features["x"], [2, 0, np.nan])
    assert dataset.y.tolist() == ["b", "a", "a"]
    dataset = read(head + "@data\n{0 2}\n{1 'v,w'}\n{}\n")
    assert is_sparse(dataset.features)
    assert (dense(dataset), dataset.y.tolist()) == ([[2], [0], [0]], ["u", "v,w", "u"])


def test_keel_declares_its_target_and_categories(read):
    head = "@relation r\n@attribute y {a, b}\n@attribute c {1, 2}\n@attribute x real [0, 9]\n"
    dataset = read(head + "@inputs c, x\n@output y\n@data\na, 1, <null>\nb, 2, 4\n")
    assert (dataset.target, dataset.layout["categories"]) == ("y", ["c"])
    np.testing.assert_array_equal(dataset.features["x"], [np.nan, 4])

import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from svmlab.errors import InputError
from svmlab.experiment.model import Model
from svmlab.store import model as store

FORMAT_1 = Path(__file__).with_name("format-1.svmlab")  # never to be written again


def test_format_1_keeps_opening_and_predicting_the_same(cli):
    Path("model").write_bytes(FORMAT_1.read_bytes())
    expected = pd.read_csv(FORMAT_1.with_suffix(".csv"), dtype={"sample": str})
    pd.testing.assert_frame_equal(cli("predict model shells.csv").table, expected, atol=1e-9)


@pytest.mark.parametrize("name", ["format-1-sparse-svr", "format-1-linear-twin"])
def test_format_1_keeps_sparse_rows_target_units_and_planes(name):
    model = Model.load(FORMAT_1.with_stem(name))
    found = model.predict_file(FORMAT_1.with_name("sparse.libsvm"))[0]
    expected = pd.read_csv(FORMAT_1.with_name(f"{name}.csv"))
    np.testing.assert_allclose(found.astype(float), expected.astype(float), atol=1e-9)


def rewritten(path, name, content, compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile(FORMAT_1) as old, zipfile.ZipFile(path, "w", compression) as new:
        for member in old.namelist():
            if member != name or content is not None:
                new.writestr(member, content if member == name else old.read(member))
    return path


def npy(array):
    np.save(content := io.BytesIO(), array)
    return content.getvalue()


def test_a_cut_or_changed_file_is_refused_or_unharmed(tmp_path):
    content, path = FORMAT_1.read_bytes(), tmp_path / "model"
    shells = FORMAT_1.with_name("shells.csv")
    expected = Model.load(FORMAT_1).predict_file(shells)[0]
    for place in range(0, len(content), 97):
        path.write_bytes(content[:place])
        with pytest.raises(InputError, match="damaged"):
            Model.load(path)
        path.write_bytes(content[:place] + bytes([content[place] ^ 4]) + content[place + 1 :])
        try:
            model = Model.load(path)
        except InputError as error:
            assert "damaged" in str(error)
        else:  # the byte was a date or the like
            pd.testing.assert_frame_equal(model.predict_file(shells)[0], expected)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("solution/coef.npy", None, "no 'coef'"),
        ("solution/coef.npy", npy(np.array([{}], object)), "Object arrays"),
        ("solution/vectors.npy", npy(np.zeros((2, 1))), "do not fit"),
        ("preprocessor/centre.npy", npy(np.zeros(9)), "do not fit"),
        ("domain/reference.npy", npy(np.zeros((5, 1))), "do not fit"),
        (store.HEADER, "[]", "damaged"),
        (store.HEADER, json.dumps({"format": 2}), "has format 2.*upgrade"),
    ],
)
def test_wrong_contents_are_named(tmp_path, name, content, cause):
    with pytest.raises(InputError, match=cause):
        Model.load(rewritten(tmp_path / "model", name, content))


def test_size_is_bounded(tmp_path, monkeypatch):
    packed = rewritten(tmp_path / "model", "solution/coef.npy", bytes(10**6), zipfile.ZIP_DEFLATED)
    with pytest.raises(InputError, match="unpack to more"):
        Model.load(packed)
    monkeypatch.setattr(store, "MAX_BYTES", 1000)
    with pytest.raises(InputError, match="over the limit of 1,000"):
        Model.load(FORMAT_1)


def test_swapped_arguments_are_explained(cli):
    assert "shells.csv is not a model file" in cli("predict shells.csv model", 2).err
    assert "cannot read the model" in cli("predict absent shells.csv", 2).err

"""Files as other people saved them, and the figures published for them."""

import numpy as np
import pytest

import svmlab
from svmlab.data.files import read_dataset
from svmlab.data.preprocess import Preprocessor


@pytest.mark.parametrize(
    ("name", "keys", "shape", "sizes"),
    [
        ("libsvm/svmguide1", {}, (3089, 4), [1089, 2000]),
        ("libsvm/svmguide2", {}, (391, 20), [221, 117, 53]),
        ("arff/heart.statlog.arff", {}, (270, 13), [150, 120]),
        ("arff/breast.cancer.arff", {}, (286, 9), [201, 85]),
        ("arff/hepatitis.arff", {}, (155, 19), [32, 123]),
        ("arff/labor.arff", {}, (57, 16), [20, 37]),
        ("arff/vote.arff", {}, (435, 16), [267, 168]),
        ("arff/autompg.arff", {"task": "regression"}, (398, 7), None),
        ("csv/banknote.csv", {}, (1372, 4), [762, 610]),
        ("csv/ctg.csv", {}, (1831, 21), [176, 1655]),
        ("csv/biodeg.csv", {}, (1055, 41), [699, 356]),
        ("uci/new-thyroid.data", {"target": 1}, (215, 5), [150, 35, 30]),
        ("uci/wpbc.data", {"id": 1, "target": 2}, (198, 33), [151, 47]),
    ],
)
def test_shapes(shared_data, name, keys, shape, sizes):
    dataset = read_dataset(shared_data / name, **keys)
    assert (dataset.features.shape, dataset.notes) == (shape, ())
    assert sizes is None or np.bincount(dataset.codes).tolist() == sizes
    assert np.isfinite(Preprocessor.fit(dataset.features).transform(dataset.features)).all()


def test_row_numbers_cannot_leak_the_class_of_a_sorted_file(shared_data, read):
    header, *rows = (shared_data / "csv/biodeg.csv").read_text().splitlines()
    dataset = read("\n".join([f"n,{header}", *(f"{at},{row}" for at, row in enumerate(rows))]))
    assert dataset.fingerprint == read_dataset(shared_data / "csv/biodeg.csv").fingerprint


def errors_on_test_rows(dataset, scale, C, gamma):
    train, test = np.split(np.arange(len(dataset)), [-dataset.n_test])
    X = dataset.features
    if scale != "none":
        X = Preprocessor.fit(X[train], scale).transform(X)
    model = svmlab.SVC(C=C, gamma=gamma).fit(X[train], dataset.y[train])
    return np.sum(model.predict(X[test]) != dataset.y[test])


@pytest.mark.parametrize(
    ("name", "sizes", "settings", "accuracy"),
    [
        ("svmguide1", (3089, 4000), ("none", 1, 1 / 4), 0.66925),
        ("svmguide1", (3089, 4000), ("minmax", 1, 1 / 4), 0.9615),
        ("svmguide1", (3089, 4000), ("minmax", 2, 2), 0.96875),
        ("a1a", (1605, 30956), ("none", 1, 1 / 123), 0.83573),
    ],
)
def test_libsvm_accuracies(shared_data, name, sizes, settings, accuracy):
    dataset = read_dataset(shared_data / "libsvm" / name, test=shared_data / f"libsvm/{name}.t")
    assert (len(dataset) - dataset.n_test, dataset.n_test) == sizes
    assert abs(errors_on_test_rows(dataset, *settings) - round((1 - accuracy) * sizes[1])) <= 2


@pytest.fixture
def ida(shared_data, read):
    """A split of Rätsch's benchmark, whose labels lie in files of their own."""

    def pasted(name, part, split):
        paths = (f"ida/{name}/{name}_{part}_{kind}_{split}.asc" for kind in ("data", "labels"))
        rows = zip(*((shared_data / path).read_text().splitlines() for path in paths), strict=True)
        return "\n".join(map(" ".join, rows))

    return lambda name, split: read(pasted(name, "train", split), pasted(name, "test", split))


@pytest.mark.parametrize("split", [1, 2, 3])
@pytest.mark.parametrize(
    ("name", "C", "gamma", "n_test", "errors"),
    [
        ("banana", 316.2, 1, 4900, [618, 562, 532]),
        ("breast-cancer", 15.19, 1 / 50, 77, [20, 25, 19]),
        ("heart", 3.162, 1 / 120, 100, [19, 19, 22]),
    ],
)
def test_ida_test_errors(ida, name, C, gamma, n_test, errors, split):
    dataset = ida(name, split)
    assert dataset.n_test == n_test
    assert abs(errors_on_test_rows(dataset, "none", C, gamma) - errors[split - 1]) <= 2


@pytest.mark.parametrize("split", [1, 2, 3])
def test_ida_titanic(ida, split):
    dataset = ida("titanic", split)
    assert (dataset.features.shape, np.bincount(dataset.codes).tolist()) == ((2201, 3), [1490, 711])

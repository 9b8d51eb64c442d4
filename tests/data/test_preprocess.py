import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler

from svmlab.arrays import Shifted
from svmlab.data.preprocess import SCALES, Preprocessor

seeds = st.integers(0, 2**32 - 1)


@given(seeds, st.sampled_from(SCALES), st.sampled_from([0, 0.2]))
def test_numbers_come_out_as_from_scikit_learn(seed, scale, missing):
    random = np.random.default_rng(seed)
    X = random.normal(100, [1e-3, 1, 1e4], (40, 3))
    X[2:][random.random((38, 3)) < missing] = np.nan
    scaler = {"standard": StandardScaler(), "minmax": MinMaxScaler((-1, 1)), "none": None}[scale]
    expected = make_pipeline(SimpleImputer(), scaler).fit(X[:25]).transform(X)
    before = X.copy()
    found = Preprocessor.fit(X[:25], scale).transform(X)
    np.testing.assert_allclose(found, expected, atol=1e-8)
    np.testing.assert_array_equal(X, before)
    assert found.flags.c_contiguous


@given(seeds, st.sampled_from(SCALES))
def test_sparse_rows_stay_sparse_and_mean_the_same(seed, scale):
    random = np.random.default_rng(seed)
    X = random.normal(1, 2, (20, 6)) * (random.random((20, 6)) < [0, 0.1, 0.3, 0.6, 1, 1])
    X[:, 5] = 0.1
    stored = sparse.csr_array(X)
    found = Preprocessor.fit(stored[:12], scale).transform(stored)
    assert isinstance(found, Shifted)
    assert found.matrix.nnz == stored.nnz
    expected = Preprocessor.fit(X[:12], scale).transform(X)
    np.testing.assert_allclose(found.toarray(), expected, atol=1e-9)


@pytest.mark.parametrize("scale", ["standard", "minmax"])
def test_constant_empty_and_extreme_columns_stay_finite(scale):
    X = np.tile([0.1, np.nan, 1e200, 1e-200], (6, 1))
    X[::2, 2:] *= -1
    found = Preprocessor.fit(X, scale).transform(X)
    np.testing.assert_allclose(found, [[0, 0, -1, -1], [0, 0, 1, 1]] * 3)


def test_categories_come_from_the_training_part_alone():
    colours = pd.Categorical(["red", "blue", "red", None, "green", None])
    raw = pd.DataFrame({"colour": colours, "size": [1, 2, 3, np.nan, 100, np.nan]})
    fitted = Preprocessor.fit(raw.iloc[:4], "none")
    expected = [[1, 0, 1], [2, 1, 0], [3, 0, 1], [2, 0, 1], [100, 0, 0], [2, 0, 1]]
    assert fitted.transform(raw).tolist() == expected
    recoded = raw.assign(colour=colours.reorder_categories(["red", "green", "blue"]))
    assert Preprocessor.from_arrays(fitted.to_arrays()).transform(recoded).tolist() == expected

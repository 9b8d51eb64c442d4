import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import make_blobs

from svmlab import KNNReducer, RandomReducer


@given(st.lists(st.sampled_from([0, 1, 2, 7, 100]), max_size=6), st.floats(0.001, 1))
def test_the_size_is_exact_and_every_class_stays(sizes, share):
    y = np.repeat(np.arange(len(sizes) + 1), [*sizes, 5])
    kept = RandomReducer(share, random_state=0).select(np.zeros((len(y), 1)), y)
    assert len(set(kept)) == len(kept) == max(round(share * len(y)), len(set(y)))
    assert set(y[kept]) == set(y)


def test_classes_keep_their_proportions_and_rows_have_equal_chances():
    y = np.tile([0, 0, 0, 1], 10)
    draws = [RandomReducer(0.3, random_state=seed).select(y[:, None], y) for seed in range(400)]
    assert {tuple(np.bincount(y[kept])) for kept in draws} == {(9, 3)}
    assert np.abs(np.bincount(np.concatenate(draws)) / 400 - 0.3).max() < 0.1


def test_like_copies_the_other_reducers_size_but_not_its_rows():
    X, y = make_blobs(200, cluster_std=4, random_state=0)
    edited = KNNReducer().select(X, y)
    control = RandomReducer(like=KNNReducer(), random_state=0).select(X, y)
    assert len(control) == len(edited) < len(y)
    assert set(control) != set(edited)

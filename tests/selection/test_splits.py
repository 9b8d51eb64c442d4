import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from svmlab.errors import InputError
from svmlab.selection.splits import Layout, holdout, kfold, leave_one_out, rare_classes

class_sizes = st.lists(st.integers(1, 40), min_size=2, max_size=5)


def layout_of(sizes, **options):
    y = np.random.default_rng(0).permutation(np.repeat(np.arange(len(sizes)), sizes))
    return Layout(len(y), y, **options)


def assert_partition(split, n):
    assert sorted(np.concatenate(split)) == list(range(n))


@given(class_sizes, st.floats(0, 1), st.integers(0, 99))
def test_holdout_has_the_exact_size_and_trains_on_every_class(sizes, share, seed):
    layout = layout_of([*sizes, 2])
    size = round(len(sizes) + 1 + share * (layout.n - len(sizes) - 2))
    train, test = holdout(layout, size, seed)
    assert len(train) == size
    assert set(layout.classes[train]) == set(layout.classes)
    assert_partition((train, test), layout.n)


def test_holdout_keeps_the_class_shares_and_follows_the_seed():
    layout = layout_of([600, 300, 100])
    train, _ = holdout(layout, 0.25, [0, 1])
    assert np.bincount(layout.classes[train]).tolist() == [150, 75, 25]
    assert np.array_equal(train, holdout(layout, 250, [0, 1])[0])
    assert not np.array_equal(train, holdout(layout, 250, [0, 2])[0])


@given(class_sizes, st.integers(2, 10))
def test_folds_test_each_row_once_and_spread_each_class_evenly(sizes, folds):
    layout = layout_of([*sizes, folds])
    splits = kfold(layout, folds, 0)
    assert_partition([test for _, test in splits], layout.n)
    counts = [np.bincount(layout.classes[test], minlength=len(sizes) + 1) for _, test in splits]
    assert np.ptp(counts, axis=0).max() <= 1
    for split in splits:
        assert_partition(split, layout.n)


@given(st.integers(5, 40), st.integers(0, 99))
def test_groups_stay_on_one_side(n_groups, seed):
    groups = np.random.default_rng(seed).permutation(np.arange(90) % n_groups)
    layout = layout_of([50, 30, 10], groups=groups)
    splits = [holdout(layout, 0.7, seed), *kfold(layout, 5, seed), *leave_one_out(layout)]
    assert len(splits) == 6 + n_groups
    for train, test in splits:
        assert len(train) and len(test)
        assert not set(groups[train]) & set(groups[test])
        assert_partition((train, test), 90)


def test_grouped_splits_are_stratified():
    y = np.repeat([0, 1], [160, 40])
    layout = Layout(200, y, groups=np.arange(200) // 4)
    assert all(np.bincount(y[test]).tolist() == [32, 8] for _, test in kfold(layout, 5, 0))
    assert np.bincount(y[holdout(layout, 0.7, 0)[0]]).tolist() == [112, 28]


def test_ordered_splits_test_only_on_later_rows():
    groups = np.arange(50) // 4
    for layout in Layout(50, ordered=True), Layout(50, groups=groups, ordered=True):
        for train, test in [holdout(layout, 0.7, 0), *kfold(layout, 4, 0)]:
            assert train.max() < test.min()
            assert layout.groups is None or groups[train].max() < groups[test].min()


def test_rare_classes_are_named_with_their_sizes():
    assert rare_classes(layout_of([9, 0, 3, 5]), 5) == {2: 3}


@pytest.mark.parametrize(
    ("split", "message"),
    [
        (lambda: holdout(Layout(10), 10, 0), "10 of 10 rows"),
        (lambda: kfold(Layout(3), 5, 0), "3 rows"),
        (lambda: kfold(Layout(9, groups=np.arange(9) % 3), 5, 0), "3 groups"),
        (lambda: leave_one_out(Layout(9, ordered=True)), "later rows"),
        (lambda: holdout(Layout(9, None, np.arange(9) % 2, True), 5, 0), "every group"),
    ],
)
def test_impossible_splits_are_refused(split, message):
    with pytest.raises(InputError, match=message):
        split()

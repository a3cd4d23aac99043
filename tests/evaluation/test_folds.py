import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from boolmodel import BoolmodelError
from boolmodel.errors import Note
from boolmodel.evaluation.folds import given_test_rows, make_folds

pytestmark = pytest.mark.filterwarnings("ignore::boolmodel.errors.Note")
rows = st.lists(st.tuples(st.integers(0, 2), st.integers(0, 11)), min_size=2, max_size=60)


def in_one_fold(keys, numbers):
    return len(set(zip(keys, numbers, strict=True))) == len(set(keys))


@given(rows, st.integers(2, 12), st.integers(0, 9))
def test_no_group_is_split_and_no_fold_is_empty(pairs, wanted, seed):
    labels, groups = zip(*pairs, (0, 20), strict=True)
    (numbers,) = make_folds(labels, groups=groups, folds=wanted, seed=seed).numbers
    assert in_one_fold(groups, numbers)
    assert set(numbers) == set(range(min(wanted, len(set(groups)))))


@given(rows, st.integers(2, 6))
def test_folds_are_stratified_to_within_one_row(pairs, wanted):
    labels = np.array([label for label, _ in pairs])
    (numbers,) = make_folds(labels, folds=wanted).numbers
    for label in set(labels):
        assert np.ptp(np.bincount(numbers[labels == label], minlength=numbers.max() + 1)) <= 1


def test_copies_join_their_groups():
    groups, copies = np.arange(40) // 2, np.arange(40)
    copies[[10, 30]] = 0
    for seed in range(5):
        folds = make_folds(np.arange(40) % 2, groups=groups, duplicates=copies, folds=5, seed=seed)
        assert in_one_fold(groups, folds.numbers[0])
        assert in_one_fold(copies, folds.numbers[0])
    assert "those that share an image joined, into 18" in folds.method


def test_a_fold_column_is_followed_except_by_copies():
    folds = make_folds(
        list("ababab"), fixed=list("xxyyzz"), duplicates=np.array([0, 1, 2, 3, 4, 0])
    )
    assert folds.numbers.tolist() == [[0, 0, 1, 1, 2, 0]]
    assert "1 repeated images moved" in folds.method


@pytest.mark.parametrize("how", [{"folds": 4}, {"fixed": np.arange(40) // 20}])
def test_a_picture_that_every_group_has_splits_none_and_is_never_learnt_when_tested(how):
    groups, copies = np.arange(40) // 4, np.arange(40) * (np.arange(40) % 4 > 0)
    plan = make_folds(np.arange(40) % 2, groups=groups, duplicates=copies, **how)
    assert in_one_fold(groups, plan.numbers[0])
    assert "no copy of a test image is learnt" in plan.method
    for _, train, test in plan.splits():
        assert not set(copies[train]) & set(copies[test])


def test_the_seed_decides_and_repeats_differ():
    first, again, other = (make_folds([0, 1] * 20, repeats=2, seed=s).numbers for s in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)
    assert not np.array_equal(*first)


def test_leave_one_out_leaves_out_a_group_if_there_are_groups():
    assert len(make_folds([0, 1] * 3, folds="leave-one-out").runs) == 6
    assert len(make_folds([0, 1] * 3, groups=list("xxyyzz"), folds="leave-one-out").runs) == 3


def test_a_test_share_is_taken_of_each_class():
    labels = np.repeat([0, 1], [80, 20])
    [(_, train, test)] = make_folds(labels, test_share=0.3).splits()
    assert (np.bincount(labels[test]).tolist(), len(train)) == ([24, 6], 70)


def test_a_scarce_class_is_named():
    with pytest.warns(Note, match="class 'rare' has only 2 groups"):
        make_folds(["common"] * 5 + ["rare"] * 2, groups=[0, 1, 2, 3, 4, 0, 1], folds=5)


def test_a_given_test_set_shares_nothing_with_training():
    is_test = np.array([False, False, True, True])
    [(_, train, test)] = given_test_rows(is_test, None, np.array([0, 1, 0, 3])).splits()
    assert (train.tolist(), test.tolist()) == ([1], [2, 3])
    folds = given_test_rows(is_test, ["", "", "x", "x"], np.arange(4))
    assert (folds.groups, folds.units.tolist()) == (None, [0, 1, 2, 2])
    with pytest.raises(BoolmodelError, match="'b' is both trained and tested"):
        given_test_rows(is_test, list("abbc"), np.arange(4))


@pytest.mark.parametrize(
    ("how", "message"),
    [
        ({"groups": list("xxxx")}, "one group"),
        ({"groups": ["x", "y", None, "y"]}, "a value for each"),
        ({"groups": list("xy")}, "a value for each"),
        ({"groups": list("xxyy"), "fixed": [0, 1, 1, 1]}, "'x' lies in several folds"),
        ({"fixed": [0, 0, 0, 0]}, "one fold"),
        ({"fixed": [0, 0, 1, 1], "repeats": 2}, "cannot be repeated"),
        ({"folds": 1}, "from 2"),
        ({"folds": 2.0}, "whole number"),
        ({"groups": 3}, "a value for each"),
        ({"folds": "many"}, "leave-one-out"),
        ({"folds": 2, "test_share": 0.5}, "not both"),
    ],
)
def test_impossible_plans_are_refused(how, message):
    with pytest.raises(BoolmodelError, match=message):
        make_folds(list("abab"), **how)


@pytest.mark.parametrize("groups", [None, np.arange(48) // 2])
@pytest.mark.parametrize(
    "how",
    [{"folds": 2, "repeats": 3}, {"folds": 10}, {"folds": "leave-one-out"}, {"test_share": 0.3}],
)
def test_drawn_folds_never_split_a_part_of_the_fold_column(how, groups):
    column = np.arange(48) // 12
    plan = make_folds(np.arange(48) % 2, groups=groups, fixed=column, **how)
    assert plan.runs and plan.groups is not None
    for _, train, test in plan.splits():
        assert not set(column[train]) & set(column[test])

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from boolmodel.errors import BoolmodelError
from boolmodel.tree.c45 import C45
from boolmodel.tree.discretize import DISCRETIZERS, chi_square, chi_square_95, discretize

BANDS = np.concatenate([np.linspace(low, low + 1, 20) for low in (0, 4, 8)])
LABELS = np.repeat(["low", "mid", "high"], 20)


def cuts_of(values, labels, method="mdl"):
    cuts = discretize(np.array(values, float), np.array(labels), np.ones(len(values)), method)
    return cuts.round(6).tolist()


@pytest.mark.parametrize("method", DISCRETIZERS)
def test_three_bands_give_two_cuts_and_one_three_way_test(method):
    assert cuts_of(BANDS, LABELS, method) == [2.5, 6.5]
    assert str(C45(discretizer=method).fit(BANDS[:, None], LABELS)).splitlines()[:3] == [
        "x0 <= 1: low (20.0)",
        "1 < x0 <= 5: mid (20.0)",
        "x0 > 5: high (20.0)",
    ]


def test_mdl_by_hand():
    # a a b b: the gain of 4 bits beats log2(3) + log2(7) - 2 = 2.39.
    assert cuts_of([1, 2, 3, 4], list("aabb")) == [2.5]
    # a b a b: the best gain, 1.25 bits, is far below that.
    assert cuts_of([1, 2, 3, 4], list("abab")) == []


def test_chimerge_by_hand():
    # Two pure intervals of n rows in all have the statistic n, and the 95 % point is near 3.8.
    assert cuts_of([1, 2, 3], list("aab"), "chimerge") == []
    assert cuts_of([1, 2, 3, 4], list("aabb"), "chimerge") == [2.5]


def test_chi_square_is_scipys():
    stats = pytest.importorskip("scipy.stats")
    table = np.array([[3.0, 7, 2], [6, 1, 4]])
    assert chi_square(table[:1], table[1:]) == pytest.approx([stats.chi2_contingency(table)[0]])
    for freedom in range(1, 30):
        assert chi_square_95(freedom) == pytest.approx(stats.chi2.ppf(0.95, freedom), rel=0.025)


@given(
    st.lists(
        st.tuples(st.integers(-20, 20) | st.just(np.nan), st.integers(0, 3), st.integers(0, 3))
    ),
    st.sampled_from(list(DISCRETIZERS)),
)
def test_cuts_rise_leave_no_interval_empty_and_count_weights_as_rows(rows, method):
    values, labels, times = np.array(rows, float).reshape(-1, 3).T
    cuts = discretize(values, labels, times, method)
    values, labels = values.repeat(times.astype(int)), labels.repeat(times.astype(int))
    assert cuts.round(6).tolist() == cuts_of(values, labels, method)
    if len(cuts):
        assert (np.diff(cuts) > 0).all()
        assert len(set(np.searchsorted(cuts, values[~np.isnan(values)]))) == len(cuts) + 1


@pytest.mark.parametrize("method", ["chimerge", "histogram"])
def test_the_penalty_keeps_many_intervals_from_learning_noise(method):
    rng = np.random.default_rng(0)
    X, y = rng.random((200, 5)), rng.integers(2, size=200)
    assert C45(discretizer=method, pruning="none").fit(X, y).n_nodes_ == 1
    assert C45(discretizer=method, pruning="none", threshold_penalty=False).fit(X, y).n_nodes_ > 30


def test_an_unknown_discretizer():
    with pytest.raises(BoolmodelError, match="mdl, chimerge"):
        C45(discretizer="equal").fit([[1], [2]], ["a", "b"])

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from boolmodel.errors import BoolmodelError
from tests.germgrain.estimates import contact_distribution, covariance, miss_probability

seeds = st.integers(0, 2**32)


def frequency(events):
    return pytest.approx(np.mean(events) if events else np.nan, nan_ok=True)


@given(seeds, st.integers(0, 7), st.integers(0, 13))
def test_miss_probability_equals_a_loop_over_positions(seed, height, width):
    rng = np.random.default_rng(seed)
    image, mask = rng.random((14, 12)) < 0.04, rng.random((14, 12)) < 0.98
    places = [
        np.s_[i : i + height + 1, j : j + width + 1]
        for i in range(14 - height)
        for j in range(12 - width)
    ]
    misses = [not image[place].any() for place in places if mask[place].all()]
    assert miss_probability(image, height, width, mask) == frequency(misses)


@given(seeds, st.integers(-10, 10), st.integers(-7, 7))
def test_covariance_equals_a_loop_over_pairs(seed, down, right):
    rng = np.random.default_rng(seed)
    image, mask = rng.random((8, 11)) < 0.6, rng.random((8, 11)) < 0.8
    inside = {(int(i), int(j)) for i, j in np.argwhere(mask)}
    both = [
        image[i, j] and image[i + down, j + right]
        for i, j in inside
        if (i + down, j + right) in inside
    ]
    assert covariance(image, down, right, mask) == frequency(both)


def test_contact_distribution_worked_by_hand():
    # 4 of 5 pixels are vacant, and 2 of 4 pairs.
    assert contact_distribution([[0, 0, 0, 1, 0]], 0, 1) == pytest.approx(1 - 0.5 / 0.8)
    assert np.isnan(contact_distribution([[1, 1]], 0, 1))


@pytest.mark.parametrize(
    ("image", "mask", "message"),
    [
        ([[0, 1, 2]], None, "not binary"),
        ([[0, np.nan, 1]], None, "not binary"),
        (np.zeros((9, 9, 3)), None, "with channels"),
        (np.zeros((2, 2, 2, 2)), None, "2-D"),
        ([["a"]], None, "2-D"),
        ([[0, 1]], [[1]], "mask has shape"),
    ],
)
def test_bad_images_are_refused(image, mask, message):
    with pytest.raises(BoolmodelError, match=message):
        miss_probability(image, 0, 0, mask)

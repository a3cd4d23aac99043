import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from boolmodel.geometry.grey import otsu_threshold


@given(st.lists(st.integers(-300, 300), min_size=2).filter(lambda v: len(set(v)) > 1))
def test_no_cut_leaves_less_variance_within_the_classes(values):
    values = np.array(values)

    def within(t):
        return sum(part.var() * len(part) for part in (values[values <= t], values[values > t]))

    assert within(otsu_threshold(values)) == pytest.approx(min(map(within, np.unique(values)[:-1])))


def test_nothing_is_above_the_threshold_of_a_blank_field():
    assert otsu_threshold(np.full((4, 4), 9, np.uint8)) == 9


def test_empty_levels_below_the_data_only_shift_the_threshold():
    values = np.array([0, 1, 1, 2, 30, 31, 33], np.uint16)
    assert otsu_threshold(values + 60_000) == 60_002


def test_threshold_equals_scikit_image():
    filters = pytest.importorskip("skimage.filters")
    image = np.random.default_rng(0).normal([70, 70, 150], 15, (500, 3)).astype(np.uint8)
    assert otsu_threshold(image) == filters.threshold_otsu(image)

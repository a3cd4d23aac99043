import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from boolmodel.errors import BoolmodelError
from boolmodel.regions.cutting import scaled_regions

LABELS = arrays(
    np.int64,
    array_shapes(min_dims=2, max_dims=2, max_side=9),
    elements=st.sampled_from([0, 0, 1, 2, 300, 2**40]),
)


@given(LABELS, st.integers(0, 3))
def test_each_region_is_its_box_with_a_margin(labels, margin):
    image = np.arange(labels.size * 3).reshape(*labels.shape, 3)
    regions = scaled_regions(image, labels, margin, hide_others=False)
    assert [value for value, _, _ in regions] == sorted(set(labels.ravel()) - {0})
    for value, piece, mask in regions:
        rows, columns = np.nonzero(labels == value)
        box = tuple(slice(max(i.min() - margin, 0), i.max() + 1 + margin) for i in (rows, columns))
        assert np.array_equal(piece, image[box])
        assert np.array_equal(mask, labels[box] == value)


def test_chosen_regions_come_in_the_order_asked_for():
    labels = np.array([[1, 2, 3]])
    regions = scaled_regions(labels * 10, labels, 0, values=[3, 1, 3])
    assert [piece.item() for _, piece, _ in regions] == [30, 10, 30]


def test_a_missing_label_is_refused():
    with pytest.raises(BoolmodelError, match="no region 5"):
        scaled_regions(np.ones((2, 2)), np.ones((2, 2), int), 0, values=[5])

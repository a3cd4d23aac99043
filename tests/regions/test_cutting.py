import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from boolmodel.errors import BoolmodelError
from boolmodel.geometry.components import label
from boolmodel.regions.cutting import field_side, field_zoom, scaled_regions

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


@pytest.mark.parametrize("side", [15, 33, 70])
def test_cells_are_scaled_to_the_size_that_was_learnt(side):
    y, x = np.mgrid[:300, :300] % 100 - 50
    discs = np.hypot(y, x) < 20
    field, labels = discs[..., None] * np.uint8([0, 200, 0]), label(discs)
    cells = scaled_regions(field, labels, 8, field_zoom(field_side(labels), side, (side, side)))
    assert len(cells) == 9
    for _, piece, mask in cells:
        # The cells have a side of 35, which is near enough to 33 to be left alone.
        expected = (discs.sum() / 9) ** 0.5 if side == 33 else side
        assert mask.sum() ** 0.5 == pytest.approx(expected, rel=0.03)
        assert (piece.dtype, piece.shape) == (np.uint8, (*mask.shape, 3))
        assert np.median(piece[mask], axis=0).tolist() == [0, 200, 0]

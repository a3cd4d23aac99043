import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from boolmodel.errors import BoolmodelError
from boolmodel.regions.windows import cut_windows, label_windows, probability_map, window_positions


@given(st.integers(0, 999), st.integers(1, 13), st.integers(1, 5))
def test_windows_and_their_map_equal_the_plain_loops(seed, size, stride):
    rng = np.random.default_rng(seed)
    view, image = rng.random((11, 14)) < 0.97, rng.random((11, 14, 3))
    corners = [(y, x) for y in range(0, 12 - size, stride) for x in range(0, 15 - size, stride)]
    boxes = {(y, x): np.s_[y : y + size, x : x + size] for y, x in corners}
    boxes = {corner: box for corner, box in boxes.items() if view[box].all()}

    positions = window_positions(view, size, stride)
    assert list(map(tuple, positions)) == list(boxes)
    for picture in image, image[..., 0]:
        expected = [picture[box].tolist() for box in boxes.values()]
        assert cut_windows(picture, positions, size).tolist() == expected

    probabilities = rng.dirichlet([1, 1], len(positions))
    total, count = np.zeros((11, 14, 2)), np.zeros((11, 14, 1))
    for box, row in zip(boxes.values(), probabilities, strict=True):
        total[box] += row
        count[box] += 1
    found = probability_map(probabilities, positions, size, view.shape)
    np.testing.assert_allclose(found, total / np.where(count, count, np.nan), atol=1e-12)


def test_a_window_is_marked_from_nine_tenths_and_unmarked_only_at_none():
    mask = np.hstack([np.arange(100).reshape(10, 10) < n for n in (0, 1, 89, 90, 100)])
    positions, marked = label_windows(mask, window_positions(mask | True, 10, 10), 10)
    assert positions[:, 1].tolist() == [0, 30, 40]
    assert marked.tolist() == [False, True, True]


def test_a_stride_of_zero_is_refused():
    with pytest.raises(BoolmodelError, match="stride"):
        window_positions(np.ones((5, 5), bool), 3, 0)

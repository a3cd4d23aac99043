import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from boolmodel.geometry import blocks
from boolmodel.geometry.components import label, measure_objects, union_find
from boolmodel.reference.random_set import contour_length, objects_of
from tests.texture.pictures import masked_images, pixels_of

ROOT2 = 2**0.5


def measured(image, connectivity=8):
    """The (area, contour) of each object, sorted."""
    portions = measure_objects(np.pad(image, 1), connectivity)
    return sorted(
        (area, round(contour, 9))
        for objects in portions
        for area, contour in zip(objects.area.tolist(), objects.contour.tolist(), strict=True)
    )


def spiral(side):
    image = np.zeros((side, side), bool)
    for k in range(0, side // 2 - 1, 2):
        image[k, max(k - 2, 0) : side - k] = image[k : side - k, side - k - 1] = True
        image[side - k - 1, k : side - k] = image[k + 2 : side - k, k] = True
    return image


@pytest.mark.parametrize(
    ("rows", "area", "contour"),
    [
        ([[1]], 1, 0),
        ([[1, 1]], 2, 2),
        (np.ones((3, 3), int), 9, 8),
        (np.eye(3, dtype=int), 3, 4 * ROOT2),
        ([[1, 1], [1, 0]], 3, 2 + ROOT2),
        ([[1, 1, 1], [1, 0, 1], [1, 1, 1]], 8, 8 + 4 * ROOT2),
    ],
)
def test_contours_worked_on_paper(rows, area, contour):
    assert measured(np.array(rows)) == [(area, round(contour, 9))]


def test_four_connected_objects_do_not_reach_over_corners():
    assert measured(np.eye(3, dtype=int), 4) == [(1, 0)] * 3
    assert measured(np.array([[1, 1], [1, 0]]), 4) == [(3, round(2 + ROOT2, 9))]


@given(masked_images(), st.sampled_from([4, 8]))
def test_labels_equal_a_flood_fill(picture, connectivity):
    image = picture[0] % 3
    objects = [o for value in (1, 2) for o in objects_of(pixels_of(image == value), connectivity)]
    expected = np.zeros(image.shape, int)
    for number, pixels in enumerate(sorted(objects, key=min), start=1):
        expected[tuple(np.transpose(list(pixels)))] = number
    assert np.array_equal(label(image, connectivity), expected)


@given(masked_images())
def test_contours_equal_border_following(picture):
    _, binary = picture
    expected = [(len(o), round(contour_length(o), 9)) for o in objects_of(pixels_of(binary))]
    assert measured(binary) == sorted(expected)


@pytest.mark.parametrize("connectivity", [4, 8])
@pytest.mark.parametrize(
    "image",
    [
        spiral(90),
        np.indices((70, 40)).sum(axis=0) % 2 + 1,
        np.random.default_rng(0).integers(0, 3, (95, 50)),
        np.ones((47, 3), int),
    ],
)
def test_strips_change_nothing(image, connectivity, monkeypatch):
    whole = measured(image, connectivity)
    monkeypatch.setattr(blocks, "CACHE_PIXELS", 1)
    monkeypatch.setattr(blocks, "FEWEST_ROWS", 7)
    assert np.allclose(measured(image, connectivity), whole)


def test_a_spiral_is_one_object():
    assert label(spiral(201), 4).max() == 1


def test_objects_equal_opencv():
    cv2 = pytest.importorskip("cv2")
    binary = (np.random.default_rng(1).random((60, 80)) < 0.45).astype(np.uint8)
    count, labels, stats, _ = cv2.connectedComponentsWithStats(binary, connectivity=8)
    lengths = np.zeros(count)
    for border in cv2.findContours(binary, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]:
        lengths[labels[border[0, 0, 1], border[0, 0, 0]]] += cv2.arcLength(border, True)
    expected = sorted(zip(stats[1:, cv2.CC_STAT_AREA], lengths[1:].round(4), strict=True))
    assert np.allclose(measured(binary), expected, atol=1e-3)


@given(st.lists(st.tuples(st.integers(0, 29), st.integers(0, 29)), max_size=40))
def test_union_find_equals_merging_one_link_at_a_time(links):
    lowest = list(range(30))
    for a, b in links:
        old, new = max(lowest[a], lowest[b]), min(lowest[a], lowest[b])
        lowest = [new if root == old else root for root in lowest]
    group, roots = union_find(30, *np.array(links, int).reshape(-1, 2).T)
    assert roots[group].tolist() == lowest

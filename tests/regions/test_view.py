import numpy as np
import pytest

from boolmodel.files.images import read_image
from boolmodel.geometry.morphology import erode
from boolmodel.regions.view import convex_hull, field_of_view
from tests.regions.fields import endoscope_frame, grid


@pytest.mark.parametrize("surround", [0, 11, 25])
@pytest.mark.parametrize(
    "store", [np.asarray, lambda f: f[..., 0] / 255, lambda f: f * np.uint16(257)]
)
def test_the_surround_is_left_out_and_the_lumen_kept(surround, store):
    frame, view = endoscope_frame(surround)
    frame[8:10, 10:40] = 255  # burnt-in text
    found = field_of_view(store(frame))
    assert not found[~view].any()
    assert found[erode(view, 4)].all()


def test_a_lumen_that_reaches_the_rim_is_kept_and_a_blanked_box_is_not():
    frame, _ = endoscope_frame()
    frame[65:85, 30:90] = np.random.default_rng(0).integers(9, 14, (20, 60, 3))
    frame[105:, 120:] = 11
    found = field_of_view(frame)
    assert found[68:82, 38:90].all()
    assert not found[105:, 120:].any()


@pytest.mark.parametrize(
    "image",
    [
        np.random.default_rng(0).integers(80, 255, (60, 60)),
        np.zeros((9, 9)),
        np.ones((1, 1)),
        grid(),
    ],
)
def test_without_a_surround_all_is_in_view(image):
    assert field_of_view(image).all()


def test_pixels_without_a_value_are_not_in_view():
    image = np.ones((20, 20))
    image[5, 5] = np.nan
    assert np.argwhere(~field_of_view(image)).tolist() == [[5, 5]]


def test_the_hull_of_three_corners_is_a_triangle():
    points = np.zeros((12, 12), bool)
    points[[2, 9, 9], [2, 2, 9]] = True
    assert np.array_equal(convex_hull(points), np.pad(np.tri(8, dtype=bool), 2))


def test_real_frames_keep_their_octagon(data):
    for path in (data / "polyps/frames/images").iterdir():
        view = field_of_view(read_image(path))
        assert 0.55 < view.mean() < 0.75
        assert not view[:, :15].any()

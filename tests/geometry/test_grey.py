import numpy as np
import pytest

from boolmodel.geometry.grey import to_grey
from boolmodel.geometry.resampling import gaussian

GREY = np.random.default_rng(0).integers(0, 256, (9, 11), np.uint8)


@pytest.mark.parametrize("lit", [(1, 0, 0), (0, 1, 0), (0, 0, 1), (1, 1, 0), (1, 1, 1)])
def test_channels_that_are_dark_cost_no_grey_levels(lit):
    assert np.array_equal(to_grey(GREY[..., None] * np.uint8(lit)), GREY)


def test_channels_are_weighted_by_their_light():
    image = np.array([[[30, 0, 0], [30, 20, 20]]])  # shares 0.6, 0.2 and 0.2
    assert to_grey(image)[0] == pytest.approx([18, 26])
    assert to_grey(image, np.array([[True, False]]))[0] == pytest.approx([30, 30])


@pytest.mark.parametrize("sigma", [0.5, 1.3, 6])
def test_gaussian_equals_scipy(sigma):
    ndimage = pytest.importorskip("scipy.ndimage")
    expected = ndimage.gaussian_filter(GREY.astype(float), sigma, mode="constant")
    assert np.allclose(gaussian(GREY, sigma), expected)

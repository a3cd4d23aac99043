import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra.numpy import array_shapes, arrays

from boolmodel.geometry.morphology import distance_transform


@given(arrays(bool, array_shapes(min_dims=2, max_dims=2, max_side=17)))
def test_distance_is_the_least_over_all_background_pixels(binary):
    background = np.argwhere(~binary)
    expected = np.empty(binary.shape)
    for pixel in np.ndindex(binary.shape):
        expected[pixel] = np.sqrt(((background - pixel) ** 2).sum(axis=1)).min(initial=np.inf)
    assert np.array_equal(distance_transform(binary), expected)


@pytest.mark.parametrize("shape", [(300, 257), (1, 700), (700, 1), (64, 64), (3, 70_000)])
@pytest.mark.parametrize("background", [0.0, 0.001, 0.3])
def test_distance_equals_scipy(shape, background):
    ndimage = pytest.importorskip("scipy.ndimage")
    binary = np.random.default_rng(0).random(shape) >= background
    binary[-1, -1] = False
    assert np.array_equal(distance_transform(binary), ndimage.distance_transform_edt(binary))


def test_an_image_without_background_is_infinitely_deep():
    assert np.isinf(distance_transform(np.ones((2, 3), bool))).all()

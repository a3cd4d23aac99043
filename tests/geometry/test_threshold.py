import numpy as np
import pytest

from boolmodel import simulate_balls, simulate_discs
from boolmodel.geometry import threshold
from boolmodel.geometry.grey import otsu_threshold
from boolmodel.geometry.minkowski import euler_number
from boolmodel.geometry.threshold import binarize

gaussian_filter = pytest.importorskip("scipy.ndimage").gaussian_filter


def apart(shape):
    """Discs or balls of radius 7 on a grid of 20 pixels, and how many there are."""
    squares = np.sum((np.indices(shape) % 20 - 9.3) ** 2, axis=0)
    return squares <= 49, np.prod(np.array(shape) // 20)


def scanned(binary, blur, deviation, correlation=0):
    noise = gaussian_filter(np.random.default_rng(0).normal(size=binary.shape), correlation)
    return 60 + 120 * gaussian_filter(binary * 1.0, blur) + deviation * noise / noise.std()


@pytest.mark.parametrize("shape", [(200, 200), (60, 60, 60)])
@pytest.mark.parametrize("level", ["otsu", 120])
@pytest.mark.parametrize(
    ("blur", "deviation", "correlation"),
    [(0, 30, 0), (1, 20, 0), (1, 50, 0), (2, 12, 0), (1, 25, 1)],
)
def test_noise_does_not_change_the_count_of_separate_grains(
    shape, level, blur, deviation, correlation
):
    grains, count = apart(shape)
    grey = scanned(grains, blur, deviation, correlation)
    assert euler_number(binarize(grey, None, level, smoothing=0)[0]) != count
    binary, _, sigma = binarize(grey, None, level)
    assert sigma > 0 and abs(euler_number(binary) - count) <= 1


@pytest.mark.parametrize("blur", [0, 0.7, 1, 2])
@pytest.mark.parametrize("radius", [2, 4, 8])
def test_a_clean_image_is_not_smoothed(blur, radius):
    discs = simulate_discs((128, 128), 0.15 / radius**2, radius, 0)
    balls = simulate_balls((40, 40, 40), 0.1 / radius**3, radius, 0)
    for binary in discs, balls:
        grey = scanned(binary, blur, 0).round().astype(np.uint8)
        found, level, sigma = binarize(grey, None, "otsu")
        assert (level, sigma) == (otsu_threshold(grey), 0)
        assert np.array_equal(found, grey > level)


@pytest.mark.parametrize("seed", range(1, 7))
@pytest.mark.parametrize(("blur", "radius"), [(0.5, 2), (0.7, 3)])
def test_narrow_gaps_between_flat_topped_grains_are_not_noise(blur, radius, seed):
    balls = simulate_balls((40, 40, 40), 0.1 / radius**3, radius, seed)
    assert binarize(scanned(balls, blur, 0).round(), None, "otsu")[2] == 0


def test_noise_that_is_clipped_at_black_is_still_noise():
    grains, count = apart((60, 60, 60))
    grey = (scanned(grains, 1, 20) - 60).clip(0).round()
    assert euler_number(binarize(grey, None, "otsu")[0]) == count


def test_the_noise_of_a_wide_stack_is_measured_in_a_sample_of_bounded_size(monkeypatch):
    grey = scanned(apart((20, 400, 200))[0], 1, 20)
    sigma = binarize(grey, None, "otsu")[2]
    monkeypatch.setattr(threshold, "SAMPLE_PIXELS", 100_000)
    assert threshold._sample(grey, None)[0].size <= 200_000
    assert binarize(grey, None, "otsu")[2] == pytest.approx(sigma, abs=0.11)


def test_a_binary_image_keeps_its_specks():
    specks = np.random.default_rng(0).random((100, 100)) < 0.4
    assert np.array_equal(binarize(specks * np.uint8(255), None, "otsu")[0], specks)


def test_pixels_outside_the_mask_have_no_influence():
    grey, mask = scanned(apart((200, 200))[0], 1, 25), np.tri(200, dtype=bool)
    one, other = (binarize(np.where(mask, grey, rest), mask, "otsu") for rest in (np.nan, 1e4))
    assert np.array_equal(one[0][mask], other[0][mask]) and one[1:] == other[1:] and one[2] > 0


def test_smoothing_in_slabs_is_one_gaussian_of_the_same_length_along_each_axis(monkeypatch):
    monkeypatch.setattr(threshold, "SAMPLE_PIXELS", 1000)
    grey = np.random.default_rng(0).normal(size=(40, 20, 20))
    expected = gaussian_filter(grey, (0.5, 1, 1.5), mode="constant") > 0
    assert np.array_equal(binarize(grey, None, 0, 1.5, spacing=(0.6, 0.3, 0.2))[0], expected)

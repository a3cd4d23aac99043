import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from boolmodel.errors import BoolmodelError
from boolmodel.germgrain.model import disc_covariogram
from boolmodel.germgrain.simulate import (
    capsule_runs,
    grey_texture,
    sample_textures,
    simulate_clusters,
    simulate_discs,
    simulate_segments,
)
from tests.germgrain.estimates import covariance
from tests.germgrain.oracles import assert_mean


@given(st.integers(0, 2**32), st.sampled_from([0, 5, 30]), st.sampled_from([None, 0.5, 1]))
def test_runs_hold_the_pixels_within_the_radius_of_the_segment(seed, longest, half_turns):
    rng = np.random.default_rng(seed)
    centres, radius = rng.uniform(-8, 28, (20, 2)), rng.uniform(0, 6, 20)
    length = rng.uniform(0, longest, 20)
    angle = np.pi * (rng.random(20) if half_turns is None else np.full(20, half_turns))
    for one in np.arange(20)[:, None]:
        painted = np.zeros((17, 23), bool)
        runs = capsule_runs((17, 23), centres[one], radius[one], length[one], angle[one])
        for row, start, stop in zip(*runs, strict=True):
            assert start <= stop
            painted[row, start:stop] = True
        y, x = np.indices((17, 23)) - centres[one].reshape(2, 1, 1)
        sin, cos = np.sin(angle[one]), np.cos(angle[one])
        t = np.clip(y * sin + x * cos, -length[one] / 2, length[one] / 2)
        assert np.array_equal(painted, np.hypot(y - t * sin, x - t * cos) <= radius[one])


def cluster_area(radius, members, spread):
    """The mean area of a cluster: the integral of the chance that some member covers a point."""
    step = 0.02
    y, x = np.mgrid[-spread:spread:0.1, -spread:spread:0.1]
    y, x = (axis[np.hypot(y, x) <= spread] for axis in (y, x))
    distances = np.arange(step / 2, radius + spread, step)
    near = np.array([np.mean(np.hypot(y, x - d) <= radius) for d in distances])
    return np.sum((1 - np.exp(-members * near)) * 2 * np.pi * distances * step)


MODELS = {
    "discs": (lambda shape, rng: simulate_discs(shape, 0.008, 5, rng), 25 * np.pi),
    "random radii": (lambda shape, rng: simulate_discs(shape, 0.008, (1, 7), rng), 19 * np.pi),
    "segments": (
        lambda shape, rng: simulate_segments(shape, 0.008, (10, 30), rng, radius=1.5),
        60 + 2.25 * np.pi,
    ),
    "clusters": (
        lambda shape, rng: simulate_clusters(shape, 0.008, 3, rng, members=4, spread=5),
        cluster_area(3, 4, 5),
    ),
}


@pytest.mark.parametrize("name", MODELS)
def test_coverage_is_right(name):
    simulate, area = MODELS[name]
    assert_mean(
        [simulate((500, 700), seed).mean() for seed in range(30)], 1 - np.exp(-0.008 * area)
    )


@pytest.mark.parametrize("name", MODELS)
def test_corners_are_covered_as_often_as_any_pixel(name):
    simulate, area = MODELS[name]
    rng = np.random.default_rng(1)
    corners = [simulate((5, 9), rng)[::4, ::8] for _ in range(1000)]
    assert_mean(corners, 1 - np.exp(-0.008 * area))


def test_random_radii_have_the_covariance_of_their_mean_covariogram():
    shared = disc_covariogram(np.linspace(1, 7, 1000), 6).mean()
    images = [MODELS["random radii"][0]((500, 500), seed) for seed in range(30)]
    assert_mean([covariance(~im, 0, 6) for im in images], np.exp(-0.008 * (38 * np.pi - shared)))


def test_segments_lie_in_all_directions_alike():
    images = [simulate_segments((300, 300), 0.008, 30, seed) for seed in range(30)]
    offsets = [(0, 5), (5, 0), (3, 4), (3, -4)]
    covariances = np.array([[covariance(image, *offset) for offset in offsets] for image in images])
    assert_mean(covariances[:, 1:] - covariances[:, :1], 0)


def test_a_seed_and_its_generator_give_the_same_image():
    image = simulate_discs((40, 60), 0.01, 4, 7)
    assert image.dtype == bool and image.shape == (40, 60)
    assert np.array_equal(image, simulate_discs((40, 60), 0.01, 4, np.random.default_rng(7)))
    assert not np.array_equal(image, simulate_discs((40, 60), 0.01, 4, 8))


def test_extremes():
    assert not simulate_discs((9, 9), 0, 4, 0).any()
    assert not simulate_discs((9, 9), 1, 0, 0).any()
    assert simulate_discs((9, 9), 1e-7, 50_000, 0).all()


def test_memory_does_not_grow_with_the_number_of_grains():
    tracemalloc.start()
    assert simulate_discs((200, 200), 5, 4, 0).all()  # two million runs
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 15e6


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (((9,), 0.1, 2, 0), "shape"),
        (((0, 9), 0.1, 2, 0), "height"),
        (((9, 9.5), 0.1, 2, 0), "width"),
        (((10**5, 10**5), 0.1, 2, 0), "number of pixels"),
        (((9, 9), -1, 2, 0), "intensity"),
        (((9, 9), np.nan, 2, 0), "intensity"),
        (((5000, 5000), 50, 20, 0), "too many"),
        (((9, 9), 0.1, -2, 0), "radius"),
        (((9, 9), 0.1, "2", 0), "radius"),
        (((9, 9), 0.1, (3, 2), 0), "range"),
        (((9, 9), 0.1, (1, 2, 3), 0), "range"),
        (((9, 9), 0.1, 2, -1), "seed"),
    ],
)
def test_bad_requests_are_refused(arguments, message):
    with pytest.raises(BoolmodelError, match=message):
        simulate_discs(*arguments)


def test_grey_textures_have_the_stated_noise_and_are_clipped():
    everywhere = np.ones((200, 200), bool)
    noisy = grey_texture([(everywhere, 60)], 0, background=40, noise=10).ravel().astype(float)
    assert_mean(noisy, 100)
    assert_mean((noisy - 100) ** 2, 100 + 1 / 12)  # Rounding adds a twelfth.
    assert np.all(grey_texture([(everywhere, 200), (everywhere, 200)], 0) == 255)
    with pytest.raises(BoolmodelError, match="same shape"):
        grey_texture([(everywhere, 1), (everywhere[1:], 1)], 0)


def test_sample_textures_repeat_and_do_not_differ_in_brightness():
    images, labels = sample_textures(40, size=32)
    assert np.array_equal(images, sample_textures(40, size=32)[0])
    assert np.unique(labels, return_counts=True)[1].tolist() == [40] * 4
    assert_mean(np.mean(images, axis=(1, 2)).reshape(4, 40).T, 125)

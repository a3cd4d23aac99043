from contextlib import suppress
from dataclasses import astuple

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis.extra.numpy import array_shapes, arrays

from boolmodel.errors import BoolmodelError
from boolmodel.germgrain.fit import fit_boolean_model
from boolmodel.germgrain.simulate import simulate_discs
from tests.germgrain import oracles
from tests.germgrain.oracles import assert_mean, intensity_for, stamp


def fitted(image, mask=None):
    return np.array(astuple(fit_boolean_model(image, mask)))


@pytest.mark.parametrize("coverage", [0.2, 0.7])
@pytest.mark.parametrize("radius", [4, 8, 16])
def test_discs_are_fitted_within_five_per_cent(radius, coverage):
    area = np.pi * radius**2
    truth = intensity_for(coverage, area), area, 2 * np.pi * radius
    fits = [fitted(simulate_discs((1024, 1024), truth[0], radius, seed)) for seed in range(8)]
    assert np.mean(fits, axis=0) == pytest.approx(truth, rel=0.05)


@pytest.mark.parametrize(
    ("covers", "reach", "area", "perimeter"),
    [
        (oracles.random_disc(3, 9), 9, 39 * np.pi, 12 * np.pi),
        (oracles.ellipse(12, 4), 12, 48 * np.pi, 53.46),
        (oracles.rectangle(7, 7), 5, 49, 28),
        (oracles.triangle(14), 9, 49 * np.sqrt(3), 42),
    ],
    ids=["random discs", "ellipses", "squares", "triangles"],
)
def test_any_convex_grain_is_fitted(covers, reach, area, perimeter):
    rng, intensity = np.random.default_rng(0), intensity_for(0.4, area)
    fits = [fitted(stamp(300, intensity, covers, reach, rng)) for _ in range(20)]
    assert_mean(fits, [intensity, area, perimeter])


def test_intensity_and_area_need_no_random_directions():
    rng, bricks = np.random.default_rng(0), oracles.rectangle(12, 4)
    fits = [fitted(stamp(300, 0.01, bricks, 7, rng, turn=False))[:2] for _ in range(20)]
    assert_mean(fits, [0.01, 48])


def test_intensity_and_area_are_right_on_the_coarsest_grid():
    """Here every tenth pixel holds a germ, so the powers of z in the cap equation matter."""
    fits = [fitted(simulate_discs((300, 300), 0.1, 1.5, seed))[:2] for seed in range(20)]
    assert_mean(fits, [0.1, 2.25 * np.pi])


def test_separate_grains_are_simply_counted():
    image = np.zeros((1000, 1000), bool)
    image[100:200, 100:200] = oracles.lattice(100, 25, 8)
    assert fitted(image) == pytest.approx([16e-6, image.sum() / 16, 16 * np.pi], rel=0.03)


def test_only_the_mask_is_looked_at():
    image = simulate_discs((200, 200), 0.01, 4, 0)
    mask = np.zeros_like(image)
    mask[20:150, 50:190] = True
    spoilt = np.where(mask, image, np.random.default_rng(0).integers(9, size=image.shape))
    assert fitted(spoilt, mask) == pytest.approx(fitted(image[20:150, 50:190]))


def test_a_mask_full_of_holes_brings_no_bias():
    mask = ~simulate_discs((400, 400), 0.005, 5, 99)
    fits = [fitted(simulate_discs((400, 400), 0.006, 6, seed), mask) for seed in range(30)]
    assert_mean(fits, [0.006, 36 * np.pi, 12 * np.pi])


def test_flips_turns_and_pixel_types_change_nothing():
    image = simulate_discs((90, 130), 0.01, 4, 0)
    for same in (image.T, image[::-1], np.rot90(image), image * np.uint8(255), image * 1.0):
        assert fitted(same) == pytest.approx(fitted(image))


def test_a_scale_bar_hardly_moves_the_fit():
    image = simulate_discs((512, 512), 0.003, 8, 0)
    marked = image.copy()
    marked[479:491, 98:402] = False
    marked[480:490, 100:400] = True
    assert fitted(marked) == pytest.approx(fitted(image), rel=0.1)


@pytest.mark.parametrize(
    ("image", "message"),
    [
        (np.ones((50, 50), bool), "2,500 of the 2,500"),
        (np.zeros((50, 50), bool), "0 of the 2,500"),
        (np.zeros((0, 5), bool), "0 of the 0"),
        (np.eye(2), "too few grains"),
        ([[0, 1, 0, 0]], "too few grains"),
        (np.tri(50), "too few grains"),
    ],
)
def test_images_without_countable_grains_are_refused(image, message):
    with pytest.raises(BoolmodelError, match=message):
        fit_boolean_model(image)


@settings(max_examples=200)
@given(arrays(bool, array_shapes(min_dims=2, max_dims=2, max_side=9)))
def test_any_image_gives_positive_numbers_or_our_error(image):
    with suppress(BoolmodelError):
        assert np.all((fitted(image) > 0) & np.isfinite(fitted(image)))

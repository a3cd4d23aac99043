"""The fit on what a microscope gives. A spoilt image is compared with its own clean original."""

import numpy as np
import pytest

from boolmodel import BoolmodelError, fit_boolean_model, simulate_discs
from boolmodel.geometry.resampling import gaussian
from tests.germgrain.oracles import balls_at, intensity_for, poisson


def discs(rng, radius, coverage, side=512):
    intensity = intensity_for(coverage, np.pi * radius**2)
    return balls_at(poisson(rng, (side, side), intensity, radius), radius, (side, side))


def flipped(share):
    return lambda rng, image: image ^ (rng.random(image.shape) < share)


def blurred(rng, image):
    return gaussian(image, 1) > gaussian(np.ones(image.shape), 1) / 2


def blotted(rng, image):
    return gaussian(rng.normal(image, 0.8), 1) > 0.5


def ragged(rng, image):
    shifts = gaussian(rng.normal(size=(2, *image.shape)), 1)
    places = np.indices(image.shape) + np.rint(shifts / shifts.std()).astype(int)
    return image[tuple(places.clip(0, len(image) - 1))]


@pytest.mark.parametrize(
    ("spoil", "radius", "coverage"),
    [
        (flipped(0.002), 8, 0.1),
        (flipped(0.002), 16, 0.1),
        (flipped(0.03), 16, 0.1),
        (blotted, 10, 0.3),
        (ragged, 8, 0.5),
        (ragged, 30, 0.15),
        (blurred, 8, 0.5),
    ],
    ids=[
        "specks",
        "specks, large grains",
        "many specks",
        "blots",
        "ragged",
        "ragged and few",
        "blurred",
    ],
)
def test_the_count_withstands_noise(spoil, radius, coverage):
    rng, ratios, raw_ratios = np.random.default_rng(0), [], []
    for _ in range(6):
        clean = discs(rng, radius, coverage)
        spoilt, intensity = spoil(rng, clean), fit_boolean_model(clean).intensity
        fit = fit_boolean_model(spoilt)
        assert fit.scale > 0
        ratios.append(fit.intensity / intensity)
        raw_ratios.append(fit_boolean_model(spoilt, scale=0).intensity / intensity)
    assert abs(np.mean(ratios) - 1) < 0.1 < abs(np.mean(raw_ratios) - 1)


@pytest.mark.parametrize("radius", [1.5, 2, (0.5, 4), (2, 14)])
def test_small_grains_in_a_clean_image_are_kept(radius):
    fit = fit_boolean_model(simulate_discs((400, 400), 0.2 / np.mean(radius) ** 2, radius, 0))
    assert (fit.scale, fit.specks) == (0, 0)


def test_small_grains_among_large_ones_are_no_specks():
    rng = np.random.default_rng(0)
    assert fit_boolean_model(discs(rng, 2, 0.02) | discs(rng, 14, 0.3)).specks == 0


@pytest.mark.parametrize("share", [0.01, 0.2, 0.5, 0.8])
def test_pure_noise_is_refused(share):
    with pytest.raises(BoolmodelError, match="cannot be told from noise"):
        fit_boolean_model(np.random.default_rng(0).random((200, 200)) < share)


def test_grains_hardly_larger_than_the_specks_are_refused():
    rng = np.random.default_rng(0)
    with pytest.raises(BoolmodelError, match="cannot be told from noise"):
        fit_boolean_model(flipped(0.15)(rng, discs(rng, 2, 0.3, 200)))


def test_hidden_pixels_lie_outside_the_window():
    image, hidden = simulate_discs((200, 200), 0.01, 4, 0), np.tri(200, dtype=bool)
    assert fit_boolean_model(np.ma.masked_array(image, hidden)) == fit_boolean_model(image, ~hidden)

"""Whole objects: worked on paper, against the Boolean model, and as plain features."""

import numpy as np
import pytest

from boolmodel import MinkowskiCurves
from boolmodel.geometry.components import label, sparse_components
from boolmodel.texture.descriptor import in_channel
from boolmodel.texture.tables import declarations
from tests.texture.pictures import named

DESCRIPTOR = MinkowskiCurves()
Y, X = np.indices((64, 64))
CELL = np.hypot(Y - 32, X - 32) < 29
GRID = [(y, x) for y in (20, 32, 44) for x in (20, 32, 44)]


def spotted(centres, sigma):
    return 50 + sum(100 * np.exp(-((Y - y) ** 2 + (X - x) ** 2) / 2 / sigma**2) for y, x in centres)


@pytest.mark.parametrize("noise", [0, 5])
def test_one_large_spot_and_many_small_ones(noise):
    grain = np.random.default_rng(0).normal(0, noise, Y.shape)
    one = named(DESCRIPTOR, spotted([(30, 35)], 4) + grain, CELL)
    many = named(DESCRIPTOR, spotted(GRID, 1.5) + grain, CELL)
    assert (one["bright_spots_number"], many["bright_spots_number"]) == (1, 9)
    assert one["dark_spots_number"] == 0  # The halo is no object.
    # A Gaussian spot is 2.35 sigma wide at half its height.
    assert one["bright_spots_width"] == pytest.approx(2.35 * 4, abs=1)
    assert many["bright_spots_width"] == pytest.approx(2.35 * 1.5, abs=1)
    assert min(one["bright_spots_roundness"], many["bright_spots_roundness"]) > 0.9


@pytest.mark.parametrize("cover", [0, 0.1, 0.4, 0.7, 1])
def test_sparse_components_are_those_of_labelling(cover):
    framed = np.pad(np.random.default_rng(0).random((40, 30)) < cover, 1)
    _, first, areas = np.unique(label(framed), return_index=True, return_counts=True)
    assert np.array_equal(sparse_components(framed), [first[1:], areas[1:]])


def test_the_height_of_a_gaussian_spot():
    """Smoothing adds 1.5 to the variance 9, so the peak falls to 100 * 9 / 10.5 over the ground.

    The mean lies 100 * 2 pi 9 / 64^2 = 1.4 above the ground, and h is 2/3 of what is left.
    """
    found = named(DESCRIPTOR, spotted([(32, 32)], 3) / 255)
    assert found["bright_areas_contrast"] == pytest.approx(2 / 3 * (900 / 10.5 - 1.4), rel=0.02)


def test_dark_objects_are_the_bright_ones_of_the_negative():
    image = np.rint(spotted(GRID[:4], 2))
    bright, dark = named(DESCRIPTOR, image, CELL), named(DESCRIPTOR, 255 - image, CELL)
    for name in (name for name in bright if name.startswith("bright_")):
        assert dark[name.replace("bright", "dark")] == pytest.approx(bright[name], rel=1e-3)


def test_stripes_are_not_round_and_noise_has_no_spots():
    assert named(DESCRIPTOR, np.sin(X / 2))["bright_spots_roundness"] == 0
    for image in np.zeros(Y.shape), np.random.default_rng(0).normal(size=Y.shape):
        found = named(DESCRIPTOR, image, CELL)
        assert found["bright_spots_number"] == found["bright_spots_width"] == 0


def test_the_areas_of_a_boolean_model_follow_miles():
    """For discs of radius r and q = exp(-eta), with eta = intensity * pi r^2:

    A = 1 - q, U = 2 eta q / r and N = intensity (1 - eta) q.
    """
    rng, side, radius, intensity = np.random.default_rng(0), 900, 8, 6e-4
    y, x = np.ogrid[:side, :side]
    image = np.zeros((side, side), bool)
    for row, column in rng.uniform(-10, side + 10, (round(intensity * (side + 20) ** 2), 2)):
        image |= (y - row) ** 2 + (x - column) ** 2 < radius**2
    names = [f"bright_areas_{what}" for what in ("cover", "width", "density")]
    (found,) = DESCRIPTOR.transform([image], features=names)
    eta = intensity * np.pi * radius**2
    q = np.exp(-eta)
    # Smoothing joins discs that are under 2 pixels apart, so they count as if 1 pixel larger.
    joined = intensity * np.pi * (radius + 1) ** 2
    density = 1000 * intensity * (1 - joined) * np.exp(-joined)
    expected = 1 - q, 2 * radius * (1 - q) / (eta * q), density
    assert found == pytest.approx(expected, rel=0.06)


def test_the_light_of_a_ring_lies_at_the_edge():
    found = named(DESCRIPTOR, 1.0 * (CELL & (np.hypot(Y - 32, X - 32) > 24)), CELL)
    assert (found["light_at_edge"], found["light_at_centre"]) == (1, 0)


def test_the_picture_shows_the_spots_that_are_counted():
    image = spotted(GRID, 1.5)
    sets = DESCRIPTOR.measured_sets(["bright_spots_number", "detail4_skew"], image, CELL)
    for pixels in sets.values():
        assert all(pixels[centre] for centre in GRID)
        assert image[pixels].min() > 55


def test_plain_features_have_words_and_cost_less():
    features = DESCRIPTOR.features_by_name()
    number, overlap = features["bright_spots_number"], features["detail4_dark_with_lines4"]
    assert (number.more, number.less) == ("more bright spots", "fewer bright spots")
    assert in_channel(number, "DAPI").none == "no bright spots (channel DAPI)"
    assert number.cost < features["shape_area"].cost < overlap.cost
    assert not overlap.plain
    assert not features["spots4_dark_at_outside"].plain
    assert all(f.more != f.less and "|" not in f.more for f in features.values() if f.plain)


def test_a_table_from_before_the_objects_is_recognised():
    names = [f.name for f in DESCRIPTOR.describe_features() if f.family != "objects"]
    assert set(declarations(names)) == set(names)

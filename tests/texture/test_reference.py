"""The fast Minkowski curves equal the plain loops of reference/.

The superseded features have no plain loops. test_minkowski_curves.py pins their values.
"""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from boolmodel import MinkowskiCurves
from boolmodel.geometry.grey import to_grey
from boolmodel.geometry.morphology import fill_holes
from boolmodel.geometry.resampling import blur
from boolmodel.reference.minkowski_curves import (
    interior,
    minkowski_curves,
    outline,
    places,
    whole_objects,
)
from tests.texture.pictures import named, pixels_of, region_of


def cell(rng, shape, centre, radius):
    """A colour image with structure at all scales, and a ragged mask that may touch the frame."""
    noise = [sum(blur(rng.normal(size=shape), s) * s for s in (0.5, 1, 3)) for _ in range(4)]
    image = (120 + 50 * noise[0][..., None] + 20 * np.dstack(noise[1:])).clip(0, 255)
    y, x = np.indices(shape) - np.reshape(centre, (2, 1, 1))
    return image.astype(np.uint8), fill_holes(np.hypot(y, x) + noise[3] < radius)


def check_all_features(image, mask):
    grey = to_grey(image, mask)
    red, green, blue = np.moveaxis(image + grey[mask].max() / 64, 2, 0)
    hues = {"red": red / (red + green), "green": green / (green + blue)}
    region = region_of(grey, mask), {h: region_of(hues[h], mask) for h in hues}
    expected = minkowski_curves(*region) | whole_objects(*region)
    expected |= places(region_of(grey, grey > -1), pixels_of(mask))
    expected |= outline(pixels_of(mask))
    names = MinkowskiCurves().get_feature_names_out()
    found = named(MinkowskiCurves(), image, mask)
    assert {n: found[n] for n in names} == pytest.approx({n: expected[n] for n in names}, abs=1e-9)


@settings(max_examples=4)
@given(st.integers(0, 2**32), st.sampled_from([9, 4, 50]))
def test_the_curves_equal_the_plain_loops(seed, radius):
    rng = np.random.default_rng(seed)
    check_all_features(*cell(rng, rng.integers(17, 27, 2), rng.integers(6, 12, 2), radius))


def test_they_do_where_the_widest_scale_fits():
    image, mask = cell(np.random.default_rng(0), (56, 60), (23, 29), 21)
    # The widest filter reaches 15 pixels, and its interior holds pairs at the longest lag.
    assert mask[23 - 15 : 23 + 16, 29].all()
    assert {(23, 22), (23, 36)} <= interior(pixels_of(mask), 16) < interior(pixels_of(mask), 8)
    check_all_features(image, mask)


def test_the_zones_do_beyond_the_greatest_depth():
    image, _ = cell(np.random.default_rng(1), (70, 74), (0, 0), 1)
    grey, mask = image[..., 0], np.pad(np.ones((68, 68), bool), ((1, 1), (1, 5)))
    expected = places(region_of(grey, grey >= 0), pixels_of(mask))
    (found,) = MinkowskiCurves().transform([grey], [mask], features=expected)
    assert found == pytest.approx(list(expected.values()), abs=1e-9)

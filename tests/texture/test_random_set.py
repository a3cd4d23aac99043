import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from boolmodel import BoolmodelError, RandomSet
from boolmodel.reference.random_set import grey_levels, random_set
from boolmodel.texture.grey_levels import NORMALIZATIONS
from tests.texture.pictures import EXAMPLE, masked_images, named, region_of

RAMP = np.arange(256, dtype=np.uint8).reshape(16, 16)
slicings = given(masked_images(), st.integers(1, 17), st.sampled_from(NORMALIZATIONS))


def test_the_example_worked_on_paper():
    root2 = 2**0.5
    # Slice 0 is a 2x2 block with a foot, slice 2 a row of three with a row of two below its left.
    expected = [
        [5, 5 / 16, 1, 5, 0, 4 + root2, 0],
        [4, 4 / 16, 1, 4, 0, 4, 0],
        [5, 5 / 16, 1, 5, 0, 4 + 2 * root2, 0],
        [2, 2 / 16, 1, 2, 0, 2, 0],
    ]
    assert np.allclose(RandomSet(4).transform([EXAMPLE]).reshape(4, 7), expected)


@pytest.mark.parametrize(
    ("slices", "features", "count"),
    [(6, "standard", 42), (12, "standard", 84), (16, "standard", 112), (12, "basic", 60)],
)
def test_the_papers_numbers_of_features(slices, features, count):
    assert len(RandomSet(slices, features=features).get_feature_names_out()) == count


@slicings
def test_levels_equal_their_formulas(picture, slices, normalize):
    image, mask = picture
    sets = RandomSet(slices, normalize).slice_images(image, mask)
    assert np.array_equal(sets.sum(axis=0), mask), "the slices partition the mask"
    levels = (sets.argmax(axis=0) + 1) * mask
    assert region_of(levels, mask) == grey_levels(region_of(image, mask), slices, normalize)


@slicings
def test_features_equal_the_naive_loop(picture, slices, normalize):
    image, mask = picture
    found = named(RandomSet(slices, normalize, "all"), image, mask)
    expected = random_set(region_of(image, mask), slices, normalize)
    assert found == pytest.approx(expected, abs=1e-8)


@slicings
def test_features_stay_in_their_ranges(picture, slices, normalize):
    table = RandomSet(slices, normalize).transform(*zip(picture, strict=True)).reshape(slices, 7)
    area, density, count, area_mean, _, contour_mean, _ = table.T
    assert (table >= 0).all()
    assert density.sum() == pytest.approx(1)
    assert (count <= area).all()
    assert count * area_mean == pytest.approx(area)
    assert (contour_mean <= 4 * 2**0.5 * area_mean).all()


def test_zero_is_a_grey_level():
    found = named(RandomSet(normalize="none"), np.zeros((3, 3), np.uint8))
    assert (found["area_s0"], found["count_s0"], found["contour_mean_s0"]) == (9, 1, 8)
    assert found["area_s1"] == found["contour_mean_s1"] == 0


@pytest.mark.parametrize(
    ("image", "value_range"),
    [
        (RAMP.astype(np.uint16) * 16, (0, 4095)),
        (RAMP.astype(np.int16) - 128, (-128, 127)),
        (RAMP.astype(np.int64) * 2**40, (0, 2**48 - 1)),
        (RAMP.astype(np.float32) / 255, (0, 1)),
    ],
)
def test_other_types_are_quantised_and_never_cast(image, value_range):
    expected = RandomSet(8, "none").slice_images(RAMP)
    assert np.array_equal(
        RandomSet(8, "none", value_range=value_range).slice_images(image), expected
    )
    for normalize in "stretch", "equalize":
        assert np.array_equal(RandomSet(8, normalize).slice_images(image), expected)
    with pytest.raises(BoolmodelError, match="value_range"):
        RandomSet(8, "none").transform([image])


def test_a_green_photograph_keeps_its_grey_levels():
    descriptor, green = RandomSet(256, "none"), RAMP[..., None] * np.uint8([0, 1, 0])
    assert np.array_equal(descriptor.slice_images(green), descriptor.slice_images(RAMP))


def test_smoothing_joins_crumbs_and_leaves_a_plateau_flat():
    rng = np.random.default_rng(0)
    halves = np.repeat([[0.0, 1.0]], 20, axis=1) + rng.normal(0, 0.3, (40, 40))
    assert named(RandomSet(2), halves)["count_s1"] > 10
    assert named(RandomSet(2, smooth=2), halves)["count_s1"] == 1
    assert named(RandomSet(4, smooth=2), np.full((20, 20), 0.1))["density_s0"] == 1


def test_the_measured_set_is_the_slice():
    assert np.array_equal(RandomSet(4).measured_set("area_std_s2", EXAMPLE), EXAMPLE == 2)

"""The two ways to choose S."""

import numpy as np
import pytest

from boolmodel import BoolmodelError, RandomSet
from boolmodel.papers.slices import SliceChoice, choose_slices, raggedness
from boolmodel.table import Table


def table_of(images, slices):
    descriptor = RandomSet(slices, "none", "basic")
    return Table.numeric(descriptor.transform(images), descriptor.get_feature_names_out())


def test_raggedness_weights_each_object_by_its_area():
    # Full-height bars of 5x1 and 5x3 in one slice, and one of 5x2 in the other.
    image = np.tile(np.uint8([255, 0, 0, 255, 255, 255]), (5, 1))
    contours = np.array([8, 12, 10])
    assert raggedness(table_of([image], 2)) == pytest.approx(contours @ contours / (4 * np.pi * 30))


def test_the_convex_choice_is_the_smallest_that_is_convex_or_else_the_nearest():
    assert SliceChoice({}, {16: 0.1, 8: 1.9, 4: 2.1}).convex == 8
    assert SliceChoice({}, {4: 9.0, 8: 3.0, 16: 5.0}).convex == 8


def test_convexity_finds_the_slices_that_part_a_comb_into_blocks():
    # Dark and a little less dark form one comb at S = 2, and rectangles at S = 4.
    image = np.full((24, 24), 200, np.uint8)
    image[:, ::8] = image[:, 1::8] = image[:, 2::8] = image[:, 3::8] = 0
    image[8:16] = 100
    choice = choose_slices(
        [image] * 2, ["a", "b"], candidates=[2, 4, 8], descriptor=RandomSet(normalize="none")
    )
    assert choice.raggedness[2] > 2 > choice.raggedness[4]
    assert choice.convex == 4


def two_greys(rng, n):
    """Classes that only a cut at 32 tells apart, so S must be a multiple of 8."""
    labels = np.arange(n) % 2
    return [rng.integers(32 * k, 32 * k + 32, (8, 8), np.uint8) for k in labels], labels


def test_validation_finds_the_smallest_s_that_parts_the_classes():
    images, labels = two_greys(np.random.default_rng(0), 40)
    choice = choose_slices(
        images, labels, candidates=[16, 2, 8, 4], descriptor=RandomSet(normalize="none")
    )
    assert choice.validated == 8
    assert choice.accuracy[8] == choice.accuracy[16] == 1 > choice.accuracy[4]


def test_groups_are_kept_apart_in_the_inner_folds():
    # Each group has a grey of its own and the classes alternate, so nothing carries over.
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(8), 15)
    images = [rng.integers(32 * g, 32 * g + 32, (8, 8), np.uint8) for g in groups]
    how = {"candidates": [16], "descriptor": RandomSet(normalize="none")}
    assert choose_slices(images, groups % 2, **how).accuracy[16] > 0.9
    assert choose_slices(images, groups % 2, groups=groups, **how).accuracy[16] < 0.7


@pytest.mark.parametrize(
    ("how", "message"),
    [
        ({"candidates": []}, "no candidate"),
        ({"candidates": [0]}, "slices must be"),
        ({"groups": [1]}, "each of the 4 rows"),
    ],
)
def test_bad_settings_are_refused(how, message):
    with pytest.raises(BoolmodelError, match=message):
        choose_slices(*two_greys(np.random.default_rng(0), 4), **how)

import numpy as np
import pytest

from boolmodel.regions.cells import Segmentation
from boolmodel.report import overlays
from boolmodel.report.overlays import BLUE, CYAN, YELLOW


def coloured(picture, colour):
    return (picture == colour).all(axis=2)


@pytest.mark.parametrize("values", [(False, True), (-5, 9), (0.1, 0.2), (300, 4095)])
def test_any_depth_is_shown_from_black_to_white(values):
    picture = overlays.to_rgb8(np.tile(values, (3, 1)))
    assert picture.dtype == np.uint8
    assert picture[0].tolist() == [[0] * 3, [255] * 3]


def test_eight_bits_stay_and_odd_images_are_still_shown():
    colour = np.arange(12, dtype=np.uint8).reshape(2, 2, 3)
    assert np.array_equal(overlays.to_rgb8(colour), colour)
    assert not overlays.to_rgb8(np.full((2, 2), np.nan)).any()
    speck = np.pad([[0.5]], 20)
    speck[0, 0] = np.inf
    assert np.argwhere(overlays.to_rgb8(speck)[..., 0]).tolist() == [[20, 20]]


def test_outlines_run_inside_each_region_and_leave_the_image_alone():
    labels = np.pad(np.repeat([[1, 2]] * 3, 3, axis=1), 1)
    image = np.zeros((*labels.shape, 3), np.uint8)
    rim = labels > 0
    rim[2, [2, 5]] = False
    assert np.array_equal(coloured(overlays.outline_overlay(image, labels), YELLOW), rim)
    assert not image.any()


def test_cut_cells_and_unmarked_patches_are_blue():
    labels = np.array([[1, 0, 2]])
    picture = overlays.cell_overlay(labels, Segmentation(labels, np.array([True, False])))
    assert picture[0, ::2].tolist() == [list(BLUE), list(YELLOW)]
    boxes = np.array([[0, 0], [0, 3]]), np.array([False, True]), 3
    picture = overlays.patch_overlay(np.zeros((3, 6)), *boxes)
    assert coloured(picture, BLUE)[:, :3].sum() == coloured(picture, YELLOW)[:, 3:].sum() == 8


def test_heat_tints_and_the_unknown_is_dimmed():
    heat = np.array([[np.nan, 0, 0.4, 1]])
    picture = overlays.heat_overlay(np.full((1, 4), 100, np.uint8), heat)
    assert picture[0].tolist() == [[50] * 3, [100] * 3, [78, 134, 134], list(CYAN)]

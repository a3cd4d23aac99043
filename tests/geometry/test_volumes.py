import tracemalloc
from dataclasses import astuple

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from boolmodel import BoolmodelError, minkowski_functionals
from boolmodel.files.images import read_volume
from boolmodel.geometry import blocks
from boolmodel.geometry.lattice import direction_shares
from boolmodel.geometry.minkowski import DIRECTIONS, euler_number
from boolmodel.geometry.morphology import near_squared_distance

# Ohser and Mücklich's weights for the cubic lattice, by the squared length of the direction.
NEAREST_SHARE = {1: 0.0915558, 2: 0.0739613, 3: 0.0703913}

small = arrays(bool, array_shapes(min_dims=2, max_dims=3, max_side=4), fill=st.nothing())


def totals(volume):
    return np.multiply(
        astuple(minkowski_functionals(np.pad(volume, 5))), np.prod(np.add(volume.shape, 9))
    )


def test_one_voxel_worked_by_hand():
    """Lines along a direction of length d lie 1 / d apart in area, and each crosses twice."""
    surface = sum(2 * NEAREST_SHARE[d2] * n * 2 / d2**0.5 for d2, n in ((1, 3), (2, 6), (3, 4)))
    assert totals(np.ones((1, 1, 1), bool)) == pytest.approx([1, surface, np.pi / 2 * surface, 1])


def test_a_ball_has_its_volume_surface_and_curvature():
    r, grid = 15.3, np.indices((33, 33, 33)) - 16.2
    expected = [4 / 3 * np.pi * r**3, 4 * np.pi * r**2, 4 * np.pi * r, 1]
    assert totals(np.sum(grid**2, axis=0) <= r**2) == pytest.approx(expected, rel=0.01)


def test_a_ring_has_a_tunnel_and_a_shell_a_cavity():
    shell = np.pad(np.zeros((1, 1, 1), bool), 1, constant_values=True)
    assert [euler_number(part) for part in (shell, shell[1:2], shell[:2])] == [2, 0, 1]
    assert totals(shell)[3] == pytest.approx(2)


@pytest.mark.parametrize("spacing", [(1, 1, 1), (4, 1, 1), (3, 2, 1), (1, 1.01, 50), (1, 999, 999)])
def test_the_weights_of_the_directions_are_their_shares_of_all_lines(spacing):
    lines, steps = np.random.default_rng(0).normal(size=(400_000, 3)), DIRECTIONS * spacing
    nearest = np.argmax(abs(lines @ steps.T) / np.linalg.norm(steps, axis=1), axis=1)
    shares = direction_shares(steps)
    found = np.bincount(nearest, minlength=13) / len(lines)
    assert np.all(abs(found - shares) < 5 * np.sqrt(shares / len(lines)) + 1e-5)
    assert sum(shares) == pytest.approx(1, abs=1e-6)


@given(small)
def test_the_euler_number_equals_scikit_images(image):
    measure = pytest.importorskip("skimage.measure")
    assert euler_number(image) == measure.euler_number(image, connectivity=image.ndim)


@pytest.mark.parametrize(
    "name", ["heather/coarse.png", "heather/fine.png", "rocks/berea.tif", "rocks/ketton.tif"]
)
def test_the_euler_number_of_real_data_equals_scikit_images(data, name):
    measure = pytest.importorskip("skimage.measure")
    image = np.squeeze(read_volume(data / name)[:64])
    assert euler_number(image) == measure.euler_number(image, connectivity=image.ndim)


def test_slabs_masks_turns_and_types_change_nothing(monkeypatch):
    volume, mask = np.random.default_rng(0).random((9, 10, 11)) < 0.4, np.zeros((9, 10, 11), bool)
    mask[1:7, 2:, :8] = True
    part = volume[1:7, 2:, :8]
    expected = pytest.approx(astuple(minkowski_functionals(part))), euler_number(part)
    monkeypatch.setattr(blocks, "SLAB_PIXELS", 200)
    white = part * np.uint8(255)
    for same in ((volume, mask), (part.T,), (white[::-1],), (white.view(bool),)):
        assert (astuple(minkowski_functionals(*same)), euler_number(*same)) == expected


def test_the_frame_is_no_surface_and_grey_is_refused():
    assert astuple(minkowski_functionals(np.ones((5, 6, 7)))) == (1, 0, 0, 0)
    with pytest.raises(BoolmodelError, match="not binary"):
        minkowski_functionals(np.indices((5, 6, 7))[0])


def test_a_large_volume_takes_little_memory():
    volume = np.broadcast_to(np.eye(400, dtype=np.uint8), (400, 400, 400))
    tracemalloc.start()
    minkowski_functionals(volume)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < volume.size / 10


@given(small, st.integers(0, 4))
def test_near_distances_equal_a_search_of_all_pixels(image, reach):
    points = np.indices(image.shape).reshape(image.ndim, -1).T
    squares = np.sum((points[:, None] - points[~image.ravel()]) ** 2, axis=2)
    expected = squares.min(axis=1, initial=reach**2 + 1)
    assert near_squared_distance(image, reach).ravel().tolist() == expected.tolist()

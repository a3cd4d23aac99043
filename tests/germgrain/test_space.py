"""The Boolean model in three dimensions: balls, Miles' formulas, sections and the fit."""

from dataclasses import astuple
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from boolmodel import BoolmodelError, fit_boolean_model, minkowski_functionals, simulate_balls
from boolmodel.germgrain.goodness import balls_with_means
from boolmodel.germgrain.model import BooleanModel3D
from tests.germgrain.oracles import assert_mean, balls_at, intensity_for, poisson

models = given(st.floats(3, 5), st.floats(0.1, 0.6), st.integers(0, 2**32))
few = settings(max_examples=2)


def balls(radius, coverage):
    return BooleanModel3D.of_balls(intensity_for(coverage, 4 / 3 * np.pi * radius**3), radius)


def test_simulated_balls_hold_the_voxels_within_their_radius():
    """The germs are drawn again from the same seed, and painted one by one."""
    shape, rng = (11, 14, 17), np.random.default_rng(3)
    centres = poisson(rng, np.subtract(shape, 1), 0.004, 3.3)
    assert np.array_equal(simulate_balls(shape, 0.004, 3.3, 3), balls_at(centres, 3.3, shape))
    with pytest.raises(BoolmodelError, match="depth, height, width"):
        simulate_balls((9, 9), 0.004, 3, 0)


@few
@models
def test_volume_and_surface_follow_miles_formulas_and_show_in_sections(radius, coverage, seed):
    model, rng, whole, sections = balls(radius, coverage), np.random.default_rng(seed), [], []
    for _ in range(24):
        volume = simulate_balls((48, 48, 48), model.intensity, radius, rng)
        found = minkowski_functionals(volume)
        planes = [minkowski_functionals(volume.take(k, axis)) for axis in range(3) for k in (9, 38)]
        whole.append([found.volume, found.surface])
        sections.append(np.mean([[p.area, 4 / np.pi * p.boundary] for p in planes], axis=0))
    assert_mean(np.subtract(sections, whole), 0, errors=6)
    # A step of a voxel or so can cross the surface twice, and then sees neither crossing.
    low = model.surface_density * (1 - 1.5 * model.hit_rate / 2 - 1 / (4 * radius**2))
    surface = np.clip(np.mean(whole, axis=0)[1], low, model.surface_density)
    assert_mean(whole, [model.coverage, surface], errors=6)


@few
@models
def test_miles_curvature_and_euler_number_hold_for_balls_without_voxels(radius, coverage, seed):
    """Voxels misjudge the grooves where balls meet, so these two formulas meet true spheres.

    Sweep a plane down through the balls. The Euler number goes up at each exposed top of a ball,
    down at each top of a groove between two, and up at each corner between three that points up.
    """
    model, rng = balls(radius, coverage), np.random.default_rng(seed)
    side = (60 / model.intensity) ** (1 / 3)

    def short_way(steps):  # The cube is wrapped around, and so has no faces.
        return steps - side * np.round(steps / side)

    def measure():
        germs = rng.uniform(0, side, (rng.poisson(60), 3))

        def exposed(points):
            distances = np.linalg.norm(short_way(points[:, None] - germs), axis=2)
            return np.all(distances > radius - 1e-6, axis=1)

        apart = short_way(germs - germs[:, None])
        distance, up = np.linalg.norm(apart, axis=2), np.array([1.0, 0, 0])
        meet = np.triu(distance < 2 * radius, 1)
        tops = exposed(germs + radius * up).sum()

        i, j = np.nonzero(meet)
        axis, half = apart[i, j] / distance[i, j, None], distance[i, j] / 2
        ring, upwards = np.sqrt(radius**2 - half**2), up - axis * axis[:, :1]
        upwards /= np.linalg.norm(upwards, axis=1, keepdims=True)
        seen = exposed(germs[i] + apart[i, j] / 2 + ring[:, None] * upwards)
        grooves = np.sum(seen & (abs(axis[:, 0]) < half / radius))

        i, j, k = np.nonzero(meet[:, :, None] & meet[:, None] & meet[None])
        a, b = apart[i, j], apart[i, k]
        normal = np.cross(a, b)
        size = np.sum(normal**2, axis=1, keepdims=True)
        a2, b2 = (np.sum(step**2, axis=1, keepdims=True) for step in (a, b))
        centre = np.cross(a2 * b - b2 * a, normal) / (2 * size)
        height = (radius**2 - np.sum(centre**2, axis=1, keepdims=True)) / size
        real, corners = height[:, 0] > 0, 0
        for sign in (-1, 1):
            corner = centre[real] + sign * np.sqrt(height[real]) * normal[real]
            normals = np.stack([corner, corner - a[real], corner - b[real]], axis=2)
            points_up = np.all(np.linalg.solve(normals, up) > 0, axis=1)
            corners += np.sum(points_up & exposed(germs[i[real]] + corner))

        # A ball adds 1 / r over its exposed surface; a groove takes off half its angle per length.
        first, second = np.nonzero(meet)
        turn = 2 * np.pi * rng.random((len(first), 1))
        around = np.cos(turn) * upwards + np.sin(turn) * np.cross(axis, upwards)
        seen = exposed(germs[first] + apart[first, second] / 2 + ring[:, None] * around)
        curvature = 4 * np.pi * radius * tops - 2 * np.pi * ring * np.arcsin(half / radius) @ seen
        return np.array([curvature, tops - grooves + corners]) / side**3

    expected = [model.mean_curvature_density, model.euler_density]
    assert_mean([measure() for _ in range(100)], expected, errors=6)


@pytest.mark.parametrize("spoil", [0, 0.002], ids=["clean", "specks"])
def test_the_fit_recovers_a_model_of_balls(spoil):
    model, rng, shape, fits = balls(4, 0.35), np.random.default_rng(0), (96, 96, 96), []
    for _ in range(6):
        volume = balls_at(poisson(rng, shape, model.intensity, 4), 4, shape)
        fits.append(astuple(fit_boolean_model(volume ^ (rng.random(shape) < spoil))))
    assert np.mean(fits, axis=0) == pytest.approx(astuple(model), rel=0.05)


def test_the_fit_of_a_volume_takes_any_convex_grain_and_a_mask():
    """Bricks of 3 x 5 x 8 voxels, all lying one way."""
    rng, fits = np.random.default_rng(0), []
    mask = np.sum((np.indices((64, 64, 64)) - 32) ** 2, axis=0) < 36**2
    for _ in range(12):
        germs, volume = rng.random((66, 68, 71)) < -np.expm1(-0.003), np.zeros(mask.shape, bool)
        for z, y, x in product(range(3), range(5), range(8)):
            volume |= germs[z : z + 64, y : y + 64, x : x + 64]
        fits.append(astuple(fit_boolean_model(volume, mask))[:2])
    assert_mean(fits, [0.003, 120])


@pytest.mark.parametrize("scale", [0, 3, 6])
def test_the_mean_breadth_of_balls_is_their_diameter_at_every_scale(scale):
    """From scale 3 on, the thinner section has a thickness too, which is no part of the breadth."""
    model, rng, shape, breadths = balls(5, 0.2), np.random.default_rng(0), (96, 96, 96), []
    for _ in range(8):
        volume = balls_at(poisson(rng, shape, model.intensity, 5), 5, shape)
        breadths.append(fit_boolean_model(volume, scale=scale).mean_breadth)
    assert np.mean(breadths) == pytest.approx(10, rel=0.08)


def test_balls_on_a_lattice_are_rejected_and_random_ones_lie_in_their_intervals():
    model = balls(3, 0.3)
    test = fit_boolean_model(simulate_balls((48, 48, 48), model.intensity, 3, 0)).assess(19)
    assert not test.rejected and test.low.intensity < model.intensity < test.high.intensity
    grid = np.argwhere(np.ones((5, 5, 5))) * 10 + np.random.default_rng(0).uniform(3, 6, (125, 3))
    assert fit_boolean_model(balls_at(grid, 3, (48, 48, 48))).assess(19).rejected


@given(st.floats(1, 2))
def test_balls_are_found_for_a_mean_volume_and_surface(ratio):
    volume, surface = 36 * np.pi * ratio**0.5, 36 * np.pi
    found = BooleanModel3D.of_balls(1, balls_with_means(volume, surface).radius)
    assert found.mean_volume == pytest.approx(volume)
    assert found.mean_surface == pytest.approx(surface, rel=0.05)

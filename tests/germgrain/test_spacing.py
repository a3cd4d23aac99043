"""Pixels that are not square and voxels that are not cubes, against the closed forms."""

from dataclasses import astuple
from functools import cache

import numpy as np
import pytest

from boolmodel import BoolmodelError, fit_boolean_model, minkowski_functionals
from boolmodel.geometry.lattice import direction_shares
from boolmodel.geometry.minkowski import DIRECTIONS
from boolmodel.geometry.morphology import near_squared_distance
from boolmodel.germgrain import curves
from boolmodel.germgrain.model import (
    BooleanModel,
    BooleanModel3D,
    ball_covariogram,
    disc_covariogram,
)
from boolmodel.germgrain.simulate import capsules, simulate_grains

R = 7
MODELS = {
    2: BooleanModel(0.003, np.pi * R**2, 2 * np.pi * R),
    3: BooleanModel3D.of_balls(0.0003, R),
}
IN_SPACE = [(2, 1, 1), (4, 1, 1), (3, 2, 1)]
SPACINGS = [*IN_SPACE, (1, 2.5), (4, 1)]


@cache
def samples(spacing):
    shape = tuple(int((96 if len(spacing) == 3 else 400) / side) for side in spacing)
    intensity = MODELS[len(spacing)].intensity
    return [
        simulate_grains(shape, intensity, capsules(R), seed, spacing=spacing) for seed in range(12)
    ]


def assert_mean(values, expected, bias=0.0):
    """The mean lies within five standard errors of theory, apart from a stated bias."""
    error = np.std(values, axis=0, ddof=1) / np.sqrt(len(values))
    assert np.all(abs(np.mean(values, axis=0) - expected) <= 5 * error + bias + 1e-12)


def covariance(dimensions, distance):
    covariogram = disc_covariogram if dimensions == 2 else ball_covariogram
    return MODELS[dimensions].covariance(covariogram(R, distance))


@pytest.mark.parametrize("spacing", [*SPACINGS, (1, 1.5, 4)])
def test_a_ball_has_its_functionals_on_any_lattice(spacing):
    r, found = 20, []
    axes = np.meshgrid(*(np.arange(-26, 27, side) for side in spacing), indexing="ij")
    extent = np.prod((np.array(axes[0].shape) - 1) * spacing)
    for centre in np.random.default_rng(0).random((12, len(spacing))) * spacing:
        ball = sum((axis + at) ** 2 for axis, at in zip(axes, centre, strict=True)) <= r**2
        found.append(extent * np.array(astuple(minkowski_functionals(ball, spacing=spacing))))
    if len(spacing) == 2:
        assert np.mean(found, axis=0)[:3] == pytest.approx([np.pi * r**2, 2 * np.pi * r, 1], 0.01)
        assert np.mean(found, axis=0)[3] / extent < 0.02
    else:
        expected = [4 / 3 * np.pi * r**3, 4 * np.pi * r**2, 4 * np.pi * r, 1]
        assert np.mean(found, axis=0) == pytest.approx(expected, rel=0.01)


@pytest.mark.parametrize("spacing", IN_SPACE)
def test_the_surface_is_croftons_sum_over_the_steps_of_the_lattice(spacing):
    """The ends of a step h differ with the chance 2 (p - C(h)), which tends to S h / 2."""
    steps, model = DIRECTIONS * spacing, MODELS[3]
    h = np.linalg.norm(steps, axis=1)
    expected = direction_shares(steps) @ (4 * (model.coverage - covariance(3, h)) / h)
    assert_mean(
        [minkowski_functionals(v, spacing=spacing).surface for v in samples(spacing)], expected
    )
    assert 0.9 < expected / model.surface_density < 1


@pytest.mark.parametrize("spacing", SPACINGS)
def test_the_curves_follow_their_closed_forms_on_any_lattice(spacing):
    model, n, images = MODELS[len(spacing)], len(spacing), samples(spacing)

    def measured(curve, reach, images=images, **more):
        found = [curve(image, reach, pixel_size=spacing, **more) for image in images]
        return found[0].length, [one.value for one in found]

    length, values = measured(curves.radial_covariance, 12)
    assert_mean(values, covariance(n, length))
    length, values = measured(curves.directional_covariance, 12, step=(1,) * n)
    assert length[1] == pytest.approx(np.linalg.norm(spacing))
    assert_mean(values, covariance(n, length))
    length, values = measured(curves.linear_contact, 12)
    assert_mean(values, model.linear_contact(length))
    length, values = measured(curves.chord_lengths, 12, [~image for image in images])
    assert_mean(values, model.linear_contact(length))

    # The nearest covered pixel lies further off than the grain, by less than half the longest step.
    length, values = measured(curves.spherical_contact, 6)
    high, low = (model.spherical_contact((length - by).clip(0)) for by in (0, max(spacing) / 2))
    assert_mean(values, (high + low) / 2, bias=(high - low) / 2)


@pytest.mark.parametrize("spacing", [(3, 2, 1), (1, 2.5)])
def test_balls_and_boxes_keep_their_shape(spacing):
    ndimage = pytest.importorskip("scipy.ndimage")
    image = samples(spacing)[0][:30, :30]
    squares = ndimage.distance_transform_edt(~image, sampling=spacing) ** 2
    assert near_squared_distance(~image, 5, spacing) == pytest.approx(np.minimum(squares, 26))
    grown = curves.parallel_functionals(image, 4, pixel_size=spacing)["euler"]
    frame = np.pad(np.ones_like(image), 1)
    seen = ndimage.distance_transform_edt(frame, sampling=spacing)[(slice(1, -1),) * image.ndim] > 4
    expected = minkowski_functionals(squares < 16.01, seen, spacing=spacing).euler
    assert grown.value[-1] == pytest.approx(expected)

    box = [round(8 / side) for side in spacing]
    boxes = np.lib.stride_tricks.sliding_window_view(image, box).reshape(-1, np.prod(box))
    mass = boxes.sum(axis=1)
    found = curves.lacunarity(image, 8, pixel_size=spacing).value[-1]
    assert found == pytest.approx(np.mean(mass**2) / mass.mean() ** 2)


@pytest.mark.parametrize("spacing", SPACINGS)
def test_the_fit_finds_the_model_on_any_lattice(spacing):
    fits = [fit_boolean_model(image, spacing=spacing) for image in samples(spacing)]
    assert_mean([astuple(fit) for fit in fits], astuple(MODELS[len(spacing)]))


@pytest.mark.parametrize("spacing", [(4, 1, 1), (4, 1)])
def test_intervals_and_test_take_the_unit_of_the_spacing(spacing):
    image, n = samples(spacing)[0], len(spacing)
    pixels, small = (
        fit_boolean_model(image, spacing=np.divide(spacing, by)).assess(19) for by in (1, 1024)
    )
    assert pixels.low.intensity < MODELS[n].intensity < pixels.high.intensity
    assert small.low.intensity == pytest.approx(pixels.low.intensity * 1024**n)
    assert small.p_value == pixels.p_value > 0.05


def test_grains_that_slip_between_the_layers_are_refused():
    volume = simulate_grains((24, 96, 96), 0.001, capsules(4), 0, spacing=(8, 1, 1))
    with pytest.raises(BoolmodelError, match="finer steps"):
        fit_boolean_model(volume, spacing=(8, 1, 1))


@pytest.mark.parametrize("spacing", [(1, 1), (0, 1, 1), (np.nan, 1, 1), "4,1,1", (1e6, 1, 1), None])
def test_a_wrong_spacing_is_refused(spacing):
    with pytest.raises(BoolmodelError, match="spacing"):
        minkowski_functionals(np.ones((5, 5, 5), bool), spacing=spacing)

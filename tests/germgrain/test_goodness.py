import pickle
from contextlib import suppress
from dataclasses import astuple

import numpy as np
import pytest

from boolmodel.errors import BoolmodelError
from boolmodel.germgrain.fit import fit_boolean_model
from boolmodel.germgrain.goodness import envelope_test, grains_with_means
from boolmodel.germgrain.simulate import simulate_clusters, simulate_discs, simulate_grains
from tests.germgrain import oracles
from tests.germgrain.estimates import contact_distribution
from tests.germgrain.oracles import assert_mean, lattice


def assess_fit(image, mask=None, **settings):
    return fit_boolean_model(image, mask).assess(**settings)


def test_envelope_test_keeps_its_level_and_agrees_with_its_band():
    rng, rejections = np.random.default_rng(0), 0
    for _ in range(2000):
        walks = rng.normal(size=(40, 8)).cumsum(axis=1)
        p_value, low, high = envelope_test(walks)
        assert (p_value <= 0.05) == np.any((walks[0] < low) | (walks[0] > high))
        rejections += p_value <= 0.05
    assert abs(rejections - 100) <= 4 * np.sqrt(2000 * 0.05 * 0.95)


def test_true_models_are_accepted_and_lie_in_their_intervals():
    """P-values are uniform, and errors in units of the interval's half-width have spread 1/2.09."""
    rng, truth = np.random.default_rng(0), np.array([0.01, 16 * np.pi, 8 * np.pi])
    tests = [
        assess_fit(simulate_discs((128, 128), 0.01, 4, rng), simulations=19, rng=rng)
        for _ in range(60)
    ]
    assert sum(test.rejected for test in tests) <= 3 + 4 * np.sqrt(60 * 0.05 * 0.95)
    assert_mean([test.p_value for test in tests], 0.525, errors=4)
    low, model, high = (
        np.log([astuple(getattr(test, end)) for test in tests]) for end in ("low", "model", "high")
    )
    assert high - model == pytest.approx(model - low)
    spread = np.sqrt(np.mean((model - np.log(truth)) ** 2, axis=0))
    # A standard deviation from 60 values has a relative error of 1 / sqrt(120).
    assert spread == pytest.approx(np.mean(high - model, axis=0) / 2.09, rel=4 / np.sqrt(120))


@pytest.fixture(scope="module")
def replayed():
    """An assessment, the truth that it simulated, and its images drawn again from the same seed."""
    image = simulate_discs((128, 128), 0.01, 4, 0)
    test, rng = assess_fit(image, simulations=39, rng=5), np.random.default_rng(5)
    intensity, area, perimeter = astuple(test.model)
    grains = grains_with_means(area, perimeter)
    simulated = [simulate_grains(image.shape, intensity, grains, rng) for _ in range(39)]
    return test, [intensity, grains.mean_area, grains.mean_perimeter], [image, *simulated]


def test_an_interval_spans_95_per_cent_of_a_normal_error(replayed):
    test, truth, images = replayed
    fits = [astuple(fit_boolean_model(image, scale=0)) for image in images[1:]]
    spread = np.sqrt(np.mean(np.log(np.divide(fits, truth)) ** 2, axis=0))
    half_widths = np.log(astuple(test.high)) - np.log(astuple(test.model))
    # From the tables: Student's t with 39 degrees of freedom lies within 2.023 in 95 % of cases.
    assert half_widths / spread == pytest.approx([2.023] * 3, abs=0.005)


def test_each_simulation_is_compared_with_its_own_fit(replayed):
    test, _, images = replayed
    curve = test.curves["square"]

    def departure(image):
        steps = [1 - contact_distribution(image, *step) for step in ((0, 1), (1, 0))]
        rate, intensity = -np.mean(np.log(steps)), fit_boolean_model(image, scale=0).intensity
        expected = 1 - np.exp(-2 * rate * curve.size - intensity * curve.size**2)
        return [contact_distribution(image, side, side) for side in curve.size] - expected

    low, high = np.quantile([departure(image) for image in images], [0.1, 0.9], axis=0)
    # The band is one multiple of the spread throughout. Pixels on the frame blur the first sizes.
    multiple = ((curve.high - curve.low) / (high - low))[2:]
    assert multiple == pytest.approx(np.median(multiple), rel=0.1)


@pytest.mark.parametrize(
    "image",
    [
        lattice(200, 16, 5),
        simulate_clusters((200, 200), 0.002, 3, 0, members=8, spread=12),
        ~simulate_discs((200, 200), 0.01, 5, 0),
    ],
    ids=["lattice", "clusters", "holes"],
)
def test_other_patterns_are_rejected(image):
    test = assess_fit(image, simulations=39)
    assert test.rejected and any(curve.leaves_band for curve in test.curves.values())


@pytest.mark.parametrize(
    ("law", "centres"),
    [
        ("repulsion", lambda rng: oracles.hard_core(rng, 384, 0.02, apart=5)),
        ("clustering", lambda rng: oracles.clustered(rng, 384, 0.001, members=6, sigma=6)),
    ],
)
def test_repulsion_and_clustering_are_found_and_named(law, centres):
    rng = np.random.default_rng(0)
    images = [oracles.balls_at(centres(rng), 5, (384, 384)) for _ in range(4)]
    assert sum(assess_fit(image, simulations=19).curves[law].leaves_band for image in images) >= 3


def test_grains_that_share_a_direction_are_not_rejected_for_it():
    """Of 12 true models, more than 3 are rejected only twice in a thousand times."""
    rng = np.random.default_rng(0)
    images = [oracles.stamp(192, 0.006, oracles.ellipse(12, 3), 12, rng, False) for _ in range(12)]
    assert sum(assess_fit(image, simulations=19).rejected for image in images) <= 3


def test_a_fit_carries_its_assessment_and_keeps_its_own_copy_of_the_image():
    image = simulate_discs((96, 96), 0.01, 4, 0)
    fit, test = fit_boolean_model(image), assess_fit(image)
    image[:] = False
    fit = pickle.loads(pickle.dumps(fit))
    assert "assessment" not in vars(fit) and astuple(fit) == astuple(test.model)
    assert (fit.low, fit.high, fit.p_value) == (test.low, test.high, test.p_value)
    assert fit.rejected == test.rejected and fit.assessment is fit.assessment


def test_the_test_sees_only_the_mask_and_repeats_with_its_seed():
    image, mask = simulate_discs((160, 160), 0.01, 4, 0), lattice(160, 160, 70)
    one = assess_fit(image, mask, simulations=19)
    other = assess_fit(np.where(mask, image, lattice(160, 8, 3)), mask, simulations=19)
    assert (one.p_value, one.low, one.high) == (other.p_value, other.low, other.high)
    assert one.low != assess_fit(image, mask, simulations=19, rng=1).low


def test_tiny_images_give_a_p_value_or_our_error():
    rng, p_values = np.random.default_rng(0), []
    for _ in range(30):
        image = simulate_discs(rng.integers(3, 20, 2), rng.uniform(0, 0.08), 1.5, rng)
        with suppress(BoolmodelError):
            p_values.append(assess_fit(image, simulations=19).p_value)
    assert len(p_values) > 5 and all(0 < p_value <= 1 for p_value in p_values)

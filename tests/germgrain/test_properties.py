"""Simulate, measure, and compare with theory, for discs of any radius, coverage and seed.

No tolerance is picked by eye. An image is 6 by 6 tiles, each much larger than a grain and so
nearly independent. The standard error of a measure of the whole is its spread over the tiles,
divided by 6. We allow six standard errors, which chance exceeds about once in a million times.
"""

from dataclasses import astuple, dataclass, replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from boolmodel.geometry.minkowski import minkowski_functionals
from boolmodel.germgrain.fit import fit_boolean_model
from boolmodel.germgrain.model import BooleanModel, disc_covariogram
from boolmodel.germgrain.simulate import grey_texture, simulate_discs
from boolmodel.texture.haralick import Haralick
from boolmodel.texture.random_set import RandomSet
from tests.germgrain.estimates import contact_distribution, covariance, miss_probability
from tests.germgrain.oracles import assert_mean, intensity_for

TILES, SIDE = 6, 1152
ROOT2 = np.sqrt(2)
few = settings(max_examples=10)
seeds = st.integers(0, 2**32)


@dataclass
class Discs:
    radius: float
    coverage: float
    seed: int

    @property
    def model(self):
        area = np.pi * self.radius**2
        return BooleanModel(intensity_for(self.coverage, area), area, 2 * np.pi * self.radius)

    @property
    def on_grid(self):
        """The model as rectangles of pixels see it: a disc bulges a little between two pixels."""
        return replace(self.model, mean_perimeter=np.pi * self.swept(1))

    def swept(self, distance):
        """The area that a disc newly covers when it is moved."""
        return self.model.mean_area - disc_covariogram(self.radius, distance)

    def covariance(self, distance):
        return self.model.covariance(disc_covariogram(self.radius, distance))

    def image(self):
        return simulate_discs((SIDE, SIDE), self.model.intensity, self.radius, self.seed)


discs = st.builds(Discs, st.floats(3, 9), st.floats(0.1, 0.7), seeds)
sparse_discs = st.builds(Discs, st.floats(3, 6), st.floats(0.01, 0.03), seeds)


def assert_agrees(measure, image, expected):
    tiles = [tile for row in np.vsplit(image, TILES) for tile in np.hsplit(row, TILES)]
    standard_error = np.std([measure(tile) for tile in tiles], axis=0, ddof=1) / TILES
    error = np.subtract(measure(image), expected)
    assert np.all(abs(error) <= 6 * standard_error + 1e-12), (error, standard_error)


def named_features(descriptor, image, names):
    values = descriptor.transform([image])[0]
    features = dict(zip(descriptor.get_feature_names_out(), values, strict=True))
    return np.array([features[name] for name in names])


def slice_features(binary, *names):
    return named_features(RandomSet(2, "none", "all"), binary * np.uint8(255), names)


# The estimators against the closed forms


@given(discs, st.integers(0, 8), st.integers(0, 8))
def test_miss_probability_follows_the_fundamental_formula(discs, height, width):
    """Here the variance has a closed bound, that of a coin tossed once per enlarged grain.

    With a = the area of a grain enlarged by the test set, and g <= a its covariogram, two
    places have covariance Q^2 (exp(L g) - 1) <= Q (1 - Q) g / a, whose integral is Q (1 - Q) a.
    """
    q = discs.on_grid.miss_probability(height * width, 2 * (height + width))
    tosses = (SIDE - height) * (SIDE - width) / (-np.log(q) / discs.model.intensity)
    error = miss_probability(discs.image(), height, width) - q
    assert abs(error) <= 5 * np.sqrt(q * (1 - q) / tosses)


@few
@given(discs, st.integers(0, 6), st.integers(1, 6))
def test_contact_distribution(discs, height, width):
    expected = discs.on_grid.contact_distribution(height * width, 2 * (height + width))
    assert_agrees(lambda image: contact_distribution(image, height, width), discs.image(), expected)


@few
@given(discs, st.integers(-8, 8), st.integers(-8, 8))
def test_covariance(discs, down, right):
    expected = discs.covariance(np.hypot(down, right))
    assert_agrees(lambda image: covariance(image, down, right), discs.image(), expected)


def boundary_on_grid(discs):
    """Cauchy-Crofton: pi / 2 times the rate at which steps in four directions change colour."""
    steps = np.array([1, ROOT2])
    return np.pi / 2 * np.mean(2 * (discs.coverage - discs.covariance(steps)) / steps)


def euler_on_grid(discs):
    """Minus the Euler number of the vacant set: its points - its edges + its squares."""
    point, edge, square = discs.on_grid.miss_probability([0, 0, 1], [0, 2, 4])
    return -(point - 2 * edge + square)


@few
@given(discs)
def test_minkowski_functionals(discs):
    def measure(image):
        functionals = minkowski_functionals(image)
        return [functionals.area, functionals.boundary, functionals.euler]

    expected = [discs.model.coverage, boundary_on_grid(discs), euler_on_grid(discs)]
    assert_agrees(measure, discs.image(), expected)


@few
@given(discs)
def test_boundary_and_euler_number_of_discs_without_pixels(discs):
    """Pixels misjudge the cusps where discs meet, so these closed forms meet true circles.

    Walk the visible outline. It turns forwards along each arc and backwards at each cusp, and
    all turns add up to 2 pi times the Euler number. Points of the plane are complex numbers.
    """
    rng, r, model = np.random.default_rng(discs.seed), discs.radius, discs.model
    side = np.sqrt(80 / model.intensity)

    def short_way(z):  # The square is wrapped into a torus, and so has no frame.
        return z - side * np.round(z / side)

    def measure():
        germs = rng.uniform(0, side, (rng.poisson(80), 2)) @ [1, 1j]

        def visible(points):
            return np.all(abs(short_way(points[:, None] - germs)) > r - 1e-9, axis=1)

        arcs = visible(germs + r * np.exp(2j * np.pi * rng.random(len(germs)))).sum()
        apart = short_way(germs - germs[:, None])
        first, second = np.nonzero((abs(apart) > 0) & (abs(apart) < 2 * r))
        apart = apart[first, second]
        half_angle = np.arccos(abs(apart) / (2 * r))
        cusps = germs[first] + r * np.exp(1j * (np.angle(apart) + half_angle))
        turned_back = np.sum((np.pi - 2 * half_angle)[visible(cusps)])
        return np.array([2 * np.pi * r * arcs, arcs - turned_back / (2 * np.pi)]) / side**2

    samples = [measure() for _ in range(100)]
    assert_mean(samples, [model.boundary_density, model.euler_density], errors=6)


@few
@given(discs)
def test_the_fit_recovers_the_model(discs):
    # Following the hit rate back along a straight line overshoots a disc's by 2.1 / (24 r^2).
    overshoot = 2.1 / (24 * discs.radius**2)
    expected = np.multiply(astuple(discs.model), [1, 1, 1 + overshoot])
    assert_agrees(lambda image: astuple(fit_boolean_model(image)), discs.image(), expected)


# The slice descriptor against theory


@few
@given(discs, st.floats(0.1, 0.7))
def test_slice_densities_of_two_overlaid_models(discs, other_coverage):
    other = Discs(4, other_coverage, discs.seed + 1)
    texture = grey_texture([(discs.image(), 64), (other.image(), 128)], 0, background=32, noise=4)
    descriptor = RandomSet(slices=4, normalize="none")
    names = [f"density_s{t}" for t in range(4)]
    expected = np.outer([1 - other.coverage, other.coverage], [1 - discs.coverage, discs.coverage])
    assert_agrees(lambda image: named_features(descriptor, image, names), texture, expected.ravel())


@few
@given(discs)
def test_total_area_and_contour_length_of_a_slice(discs):
    """The chain takes a straight step in a 2x2 window with two neighbours covered, a diagonal
    step in one with three, and two in one with a diagonal pair. Inclusion and exclusion give
    these chances from those of missing 1, 2 (side by side or diagonal), 3 and 4 of its pixels.
    """
    side, diagonal = discs.swept(1), discs.swept(ROOT2)
    added = np.array([0, side, diagonal, side + diagonal / 2 + 1 / 2, 2 * side + 1])
    q1, q2, q2d, q3, q4 = (1 - discs.coverage) * np.exp(-discs.model.intensity * added)
    straight = 4 * (q2 - 2 * q3 + q4)
    three = 4 * (q1 - 2 * q2 - q2d + 3 * q3 - q4)
    crosswise = 2 * (q2d - 2 * q3 + q4)
    inner = (SIDE - 1) ** 2 * (straight + ROOT2 * (three + 2 * crosswise))
    along_frame = 4 * (SIDE - 1) * discs.covariance(1)

    def measure(image):
        area, count, mean_area, mean_contour = slice_features(
            image, "area_s1", "count_s1", "area_mean_s1", "contour_mean_s1"
        )
        return np.array([area, count * mean_area, count * mean_contour]) / image.size

    expected = [discs.coverage, discs.coverage, (inner + along_frame) / SIDE**2]
    assert_agrees(measure, discs.image(), expected)


def chain_length(radius):
    """The chain around a disc is as long as the octagon that encloses its pixels. On average:"""
    return (ROOT2 - 1) * (16 * radius - 1 / radius) - 2 * ROOT2


@few
@given(sparse_discs)
def test_count_area_and_contour_of_sparse_discs(discs):
    """With no holes, the count is the Euler number; the frame adds the objects that it cuts."""
    model = discs.model
    count = euler_on_grid(discs) + 2 * model.boundary_density / (np.pi * SIDE)
    contour = (1 - discs.coverage) * model.intensity * chain_length(discs.radius) / count

    def measure(image):
        features = slice_features(image, "count_s1", "area_mean_s1", "contour_mean_s1")
        return features / [image.size, 1, 1]

    # The chains of cut discs are closed along the covered part of the frame.
    contour += 4 * discs.coverage / SIDE / count
    assert_agrees(measure, discs.image(), [count, discs.coverage / count, contour])


@few
@given(st.floats(5, 7), seeds)
def test_moments_of_separate_discs_of_random_radius(least, seed):
    """The limit of sparseness: each disc has a cell of 32 by 32 pixels to itself."""
    rng, cells = np.random.default_rng(seed), (SIDE // 32, 1, SIDE // 32, 1)
    y = np.arange(32).reshape(32, 1, 1) - rng.uniform(15, 16, cells)
    x = np.arange(32) - rng.uniform(15, 16, cells)
    image = (x**2 + y**2 <= rng.uniform(least, 2 * least, cells) ** 2).reshape(SIDE, SIDE)

    radii = np.linspace(least, 2 * least, 10_000)
    sizes = {"area": np.pi * radii**2, "contour": chain_length(radii)}
    expected = {"irregularity_s1": np.mean(sizes["contour"] ** 2 / (4 * np.pi * sizes["area"]))}
    for name, size in sizes.items():
        standard = (size - size.mean()) / size.std()
        expected |= {
            f"{name}_mean_s1": size.mean(),
            f"{name}_std_s1": size.std(),
            f"{name}_variation_s1": size.std() / size.mean(),
            f"{name}_skewness_s1": np.mean(standard**3),
            f"{name}_kurtosis_s1": np.mean(standard**4) - 3,
        }
    assert_agrees(lambda part: slice_features(part, *expected), image, list(expected.values()))


# Haralick's features against the covariance


def bits(*chances):
    return -sum(chance * np.log2(chance) for chance in chances)


def two_level_haralick(p, c, low, high):
    """All 14 features where grains have level `high` on `low`: coverage p, covariance c."""
    neither, mixed, gap = 1 - 2 * p + c, p - c, high - low
    differ, variance = 2 * mixed, gap**2 * p * (1 - p)
    correlation = (c - p**2) / (p * (1 - p))
    entropy = bits(neither, mixed, mixed, c)
    information = 2 * bits(p, 1 - p) - entropy
    return {
        "angular_second_moment": neither**2 + 2 * mixed**2 + c**2,
        "contrast": gap**2 * differ,
        "correlation": correlation,
        "variance": variance,
        "inverse_difference_moment": 1 - differ + differ / (1 + gap**2),
        "sum_average": 2 * (low + gap * p),
        "sum_variance": 2 * variance * (1 + correlation),
        "sum_entropy": bits(neither, differ, c),
        "entropy": entropy,
        "difference_variance": gap**2 * differ * (1 - differ),
        "difference_entropy": bits(differ, 1 - differ),
        "information_correlation_1": -information / bits(p, 1 - p),
        "information_correlation_2": np.sqrt(1 - np.exp(-2 * information)),
        "maximal_correlation": correlation,
    }


@pytest.mark.parametrize("aggregate", ["directions", "mean-range", "merged"])
@settings(max_examples=8)
@given(discs, st.integers(1, 3), st.integers(1, 3), st.integers(5, 8))
def test_haralick_features_follow_from_the_covariance(aggregate, discs, distance, low, high):
    covariances = discs.covariance(np.array([distance, ROOT2 * distance]))
    straight, diagonal, merged = (
        two_level_haralick(discs.coverage, c, low, high) for c in (*covariances, covariances.mean())
    )
    parts = {
        "directions": {"0deg": straight, "45deg": diagonal, "90deg": straight, "135deg": diagonal},
        "mean-range": {
            "mean": {name: (straight[name] + diagonal[name]) / 2 for name in straight},
            "range": {name: abs(straight[name] - diagonal[name]) for name in straight},
        },
        "merged": {"merged": merged},
    }[aggregate]
    expected = {
        f"{name}_d{distance}_{part}": value
        for part, values in parts.items()
        for name, value in values.items()
    }
    descriptor = Haralick(levels=8, normalize="none", aggregate=aggregate, distances=[distance])
    texture = grey_texture([(discs.image(), 32 * (high - low))], 0, background=32 * low - 16)
    assert_agrees(
        lambda image: named_features(descriptor, image, expected), texture, list(expected.values())
    )

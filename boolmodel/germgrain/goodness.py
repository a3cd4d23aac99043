"""Confidence intervals and a goodness-of-fit test for a Boolean model, by parametric bootstrap.

The fitted model is simulated many times in the same frame and mask, and each simulation is refitted
as the image was. The spread of the refits gives the intervals.

The test is a global envelope test. A fit says nothing of the grains' shape or direction, so it uses
only laws that hold for all convex grains:

    square, segment   the contact distribution of a box has a closed form
    repulsion         the covariance never rises with distance
    clustering        the estimated intensity does not fall as the scale grows

Each law compares an observed curve with an expected one, above the scale of the noise. The model is
rejected if the image's residuals are more extreme than those of nearly all simulations. A volume is
tested on its plane sections, which are Boolean models too.
"""

import math
from bisect import bisect_left
from contextlib import suppress
from dataclasses import asdict, astuple, dataclass
from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike

from boolmodel.core.arrays import Array, Bools, Floats, Ints
from boolmodel.core.parallel import progress
from boolmodel.errors import BoolmodelError, check_number
from boolmodel.germgrain.correlation import autocorrelation, pair_counts, ring_means
from boolmodel.germgrain.estimators import estimate_model, planar_intensity
from boolmodel.germgrain.model import BooleanModel, BooleanModel3D, Model, model_from
from boolmodel.germgrain.noise import scale_to_test
from boolmodel.germgrain.simulate import MAX_PIXELS, STEPS, Grains, Seed, generator, simulate_grains
from boolmodel.germgrain.units import Units
from boolmodel.germgrain.window import AXES, Window

LEVEL = 0.05  # the share of true Boolean models that the test rejects
Z = 1.96  # 95 % of a normal distribution lies within this many standard deviations
SIMULATIONS = 99  # unless another number is asked for
POINTS = 12  # on each contact distribution
RINGS = np.arange(1, 2.9, 0.2)  # the edges of the rings of the covariance, in grain chords


@dataclass(frozen=True, eq=False)
class Envelope:
    """One law under test. The image is rejected if `observed` leaves the band anywhere."""

    size: Array  # the test set's side or length, the lag or the scale, in pixels
    observed: Floats
    expected: Floats  # what the law says for the fitted model
    low: Floats  # minus infinity if only high values break the law
    high: Floats

    @property
    def leaves_band(self) -> bool:
        return bool(np.any((self.observed < self.low) | (self.observed > self.high)))


@dataclass(frozen=True, eq=False)
class Assessment:
    """A fitted model, the ends of a 95 % interval for each parameter, and the test."""

    model: Model
    low: Model
    high: Model
    p_value: float
    curves: dict[str, Envelope]  # for the laws "square", "segment", "repulsion" and "clustering"
    scale: int  # in pixels: the test ignores finer detail

    @property
    def rejected(self) -> bool:
        return self.p_value <= LEVEL


def assess(
    model: Model,
    window: Window,
    spacing: tuple[float, ...],
    scale: int,
    specks: int,
    simulations: int,
    rng: Seed,
) -> Assessment:
    """Intervals and test for a model fitted to `window` at `scale`, after `specks` were removed.

    Each simulation is refitted, so that estimation shrinks its residuals as it does the image's.
    The p-value is the fraction of all images, the given one included, whose residuals are at least
    as extreme. So it is never below 1 / (simulations + 1).
    """
    check_number("simulations", simulations, 19, 9999, whole=True)
    if math.prod(window.shape) > MAX_PIXELS:
        raise BoolmodelError(
            f"over {MAX_PIXELS:,} pixels are too many to simulate; crop the image, "
            "or take the fit alone with --simulations 0"
        )
    rng = generator(rng)
    grains, truth = _grains_to_simulate(model)
    laws, inside, fits = Laws(window, spacing, model, scale, specks), window.inside, []
    observed, expected = laws.curves(window, model)
    rows = [observed - expected]
    for _ in progress(range(simulations), "simulating", simulations):
        simulated, fit = _simulate_and_fit(model.intensity, grains, inside, spacing, scale, rng)
        fits.append(astuple(fit))
        rows.append(np.subtract(*laws.curves(simulated, fit)))

    residuals = np.array(rows)
    law = np.array([name for name, sizes in laws.sizes.items() for _ in sizes])  # of each column
    # The simulations' covariance may fall by a wide margin, which the image need not match.
    rises = law == "repulsion"
    residuals[1:, rises] -= np.median(np.nan_to_num(residuals[1:, rises]), axis=0)
    # Only the contact laws can be broken from below. Clustering has two points to the others'
    # dozen, so each must weigh more to get its share.
    below, above = np.isin(law, ["square", "segment"]), np.where(law == "clustering", 1.3, 1)
    p_value, lowest, highest = envelope_test(np.nan_to_num(residuals), below, above)
    table = np.array([observed, expected, expected + lowest, expected + highest])
    curves = {name: Envelope(size, *table[:, law == name]) for name, size in laws.sizes.items()}
    low, high = _intervals(model, np.array(fits), truth)
    return Assessment(model_from(astuple(model)), low, high, p_value, curves, laws.scale)


def _intervals(model: Model, fits: Floats, truth: Floats) -> tuple[Model, Model]:
    """The ends of the 95 % intervals, from the fits to simulations whose parameters are `truth`."""
    # Errors are relative, so we take logarithms. Measured from the truth, they include any bias.
    errors = np.log(fits / truth)
    student = Z * (1 + (Z**2 + 1) / (4 * len(fits)))  # The spread is itself an estimate.
    factor = np.exp(student * np.sqrt(np.mean(errors**2, axis=0)))
    low, high = (model_from((astuple(model) * factor**sign).tolist()) for sign in (-1, 1))
    return low, high


def envelope_test(
    curves: Floats, below: ArrayLike = 1, above: ArrayLike = 1
) -> tuple[float, Floats, Floats]:
    """Global envelope test of the first row against the others: its p-value and band (low, high).

    A row's score is its maximum deviation from the median row, scaled by each column's interdecile
    range and by its weight for deviations `below` or `above`. A weight of 0 makes a column
    one-sided. One score for the whole curve keeps the level of the test, which pointwise tests
    would not. The first row leaves the band exactly if it is rejected at `LEVEL`.
    """
    lower, middle, upper = np.quantile(curves, [0.1, 0.5, 0.9], axis=0)
    spread = np.maximum(upper - lower, 1e-12)
    distance = (curves - middle) / spread
    scores = np.max(np.maximum(-distance * below, distance * above), axis=1)
    limit = spread * max(np.sort(scores[1:])[-int(LEVEL * len(scores))], 1e-12)
    with np.errstate(divide="ignore"):
        return float(np.mean(scores >= scores[0])), middle - limit / below, middle + limit / above


def _grains_to_simulate(model: Model) -> tuple[Grains, Floats]:
    """The simplest grains that have a model's means, and the exact parameters of their model."""
    if isinstance(model, BooleanModel):
        grains = grains_with_means(model.mean_area, model.mean_perimeter)
        return grains, np.array([model.intensity, grains.mean_area, grains.mean_perimeter])
    balls = balls_with_means(model.mean_volume, model.mean_surface)
    return balls, np.array(astuple(BooleanModel3D.of_balls(model.intensity, balls.radius)))


def _simulate_and_fit(
    intensity: float,
    grains: Grains,
    inside: Bools,
    spacing: tuple[float, ...],
    scale: int,
    rng: np.random.Generator,
) -> tuple[Window, Model]:
    """Simulate until an image can be fitted, since the observed image was one that could be."""
    for _ in range(20):
        image = simulate_grains(inside.shape, intensity, grains, rng, spacing=spacing)
        simulated = Window.packed(inside, inside & ~image)
        with suppress(BoolmodelError):
            return simulated, estimate_model(simulated, scale, spacing)
    raise BoolmodelError("the image shows too few grains to test the fit; use a larger one")


def grains_with_means(area: float, perimeter: float) -> Grains:
    """Some grains with this mean area A and mean perimeter U, to simulate a fitted model.

    One disc has U^2 = 4 pi A. A longer outline calls for longer grains: capsules, for which
    A = U r - pi r^2. A shorter one calls for a mixture of sizes: we take discs whose radius has
    a gamma distribution, with E r = U / (2 pi) and E r^2 = A / pi. Its standard deviation is
    kept within its mean; where that binds, A is still met and U comes out longer.

    >>> grains = grains_with_means(area=np.pi + 20, perimeter=2 * np.pi + 20)
    >>> grains.radius.round(9).tolist(), grains.length.round(9).tolist()
    ([1.0], [10.0])
    """
    excess = perimeter**2 - 4 * np.pi * area
    if excess >= 0:
        radius = (perimeter - excess**0.5) / (2 * np.pi)
        return Grains(np.array([radius]), np.array([excess**0.5 / 2]))
    radii = _gamma_quantiles(min(-excess / perimeter**2, 1))
    return Grains(radii * np.sqrt(area / np.pi / np.mean(radii**2)), np.zeros(STEPS))


def balls_with_means(volume: float, surface: float) -> Grains:
    """Balls with this mean volume V, and as near to this mean surface S as balls can come.

    One ball has 36 pi V^2 / S^3 = 1. Radii that have a gamma distribution, whose variance is v
    times their squared mean, raise that ratio to (1 + 2 v)^2 / (1 + v). We keep v within 0..1.

    >>> balls_with_means(volume=36 * np.pi, surface=36 * np.pi).radius.round(9)[:2].tolist()
    [3.0, 3.0]
    """
    ratio = max(36 * np.pi * volume**2 / surface**3, 1)
    radii = _gamma_quantiles(min((ratio - 4 + np.sqrt(ratio**2 + 8 * ratio)) / 8, 1))
    return Grains(radii * np.cbrt(volume / (4 / 3 * np.pi * np.mean(radii**3))), np.zeros(STEPS))


def _gamma_quantiles(variance: float) -> Floats:
    """Equally likely values of a gamma distribution with mean 1."""
    # Wilson and Hilferty: the cube root of a gamma variable is very nearly normal.
    normal = np.array([NormalDist().inv_cdf((step + 0.5) / STEPS) for step in range(STEPS)])
    return np.asarray(np.maximum(1 - variance / 9 + normal * variance**0.5 / 3, 0) ** 3)


class Laws:
    """The four laws, at `sizes` that suit the grains of a model that was fitted to `window`.

    They hold on any lattice, so they are tested in steps of the grid, whatever its spacing.
    """

    def __init__(
        self, window: Window, spacing: tuple[float, ...], model: Model, fit_scale: int, specks: int
    ) -> None:
        flat = model if isinstance(model, BooleanModel) else model.section
        self.pixel = math.prod(spacing)
        side = self.pixel ** (1 / len(spacing))  # of a square or cube as large as a pixel
        flat = BooleanModel(**Units(2, 1 / side).convert(asdict(flat)))
        chord = math.pi * flat.mean_area / flat.mean_perimeter
        self.every = math.ceil(chord / 2)  # of the sections of a volume
        plane = next(window.planes(self.every))
        self.scale = scale = scale_to_test(plane, fit_scale, specks)
        self.fit_has_counted = isinstance(model, BooleanModel) and scale == fit_scale
        # Pixels much closer than a grain's size are redundant, so the covariance is subsampled.
        stride = max(round(chord / 5), 1)
        self.sample = (slice(None, None, stride),) * len(window.shape)
        self.rings = np.unique(np.round(RINGS * chord / stride))
        self.pairs = pair_counts(window.inside[self.sample], int(self.rings[-1]))
        squares, segments = _test_sets(flat, plane, scale)
        self.sizes: dict[str, Array] = {
            "square": squares,
            "segment": segments,
            "repulsion": stride * self.rings[1:-1],
            "clustering": np.array([scale + 2, 2 * scale + 4]),
        }

    def curves(self, window: Window, fit: Model) -> Floats:
        """Two rows, the observed and the expected curves of an image, with the laws end to end."""
        planes = list(window.planes(self.every))
        intensities = [
            fit.intensity * self.pixel
            if self.fit_has_counted
            else planar_intensity(plane, self.scale).intensity
            for plane in planes
        ]
        squares = np.mean(list(map(self._square_contact, planes, intensities)), axis=0)
        segments = np.mean([self._segment_contact(p, step) for p in planes for step in AXES], 0)
        changes = np.r_[self._covariance_rise(window), self._intensity_fall(planes, intensities)]
        return np.hstack([squares, segments, [changes, np.zeros_like(changes)]])

    def _square_contact(self, plane: Window, intensity: float) -> tuple[Floats, Floats]:
        """The contact distribution of a square of side s, and 1 - exp(-(w1 + w2) s - L s^2).

        The hit rates w1 and w2 are those of steps of one pixel along the rows and down the columns.
        With them the closed form holds exactly on the grid, and for grains that share a direction.
        """
        grown, sides = plane.dilated((self.scale, self.scale)), self.sizes["square"]
        rates = sum(map(grown.hit_rate, AXES))
        return grown.contact((1, 1), sides), -np.expm1(-rates * sides - intensity * sides**2)

    def _segment_contact(self, plane: Window, step: tuple[int, int]) -> tuple[Floats, Floats]:
        """The contact distribution of a segment of length l, and 1 - exp(-w l) for hit rate w."""
        grown, lengths = plane.swept(step, self.scale), self.sizes["segment"]
        return grown.contact(step, lengths), -np.expm1(-grown.hit_rate(step) * lengths)

    def _covariance_rise(self, window: Window) -> Floats:
        """The rise of the correlation from each ring of lags to the next; at most 0 is expected.

        A convex grain overlaps its shifted copy less and less as the shift grows, so the covariance
        of a Boolean model can only fall. Grains that repel leave a dip just beyond their diameter.
        """
        # With -1 for covered and +1 for vacant, the mean product is 4 C(h) plus a constant.
        signs = 2 * window.vacant[self.sample].astype(np.int8) - window.inside[self.sample]
        products, q = autocorrelation(signs, int(self.rings[-1])), window.vacancy
        with np.errstate(invalid="ignore"):
            return np.diff(ring_means(products / self.pairs, self.rings)[1]) / (4 * q * (1 - q))

    def _intensity_fall(self, planes: list[Window], intensities: list[float]) -> Floats:
        """The share of the intensity that is lost at each coarser scale; 0 is expected.

        Grains that cluster show their tops side by side, and a coarser scale merges those.
        """
        scales = self.sizes["clustering"].tolist()
        coarse = [sum(planar_intensity(plane, s).intensity for plane in planes) for s in scales]
        return np.asarray(1 - np.array(coarse) / (sum(intensities) or math.nan))


def _test_sets(model: BooleanModel, plane: Window, scale: int) -> tuple[Ints, Ints]:
    """The sides of squares and the lengths of segments, up to those that hit 19 times in 20.

    None exceeds half the side of the largest square in the mask, so that all can move about.
    """
    sides = range(min(plane.shape[-2:]))
    largest = bisect_left(sides, True, key=lambda s: not plane.dilated((s, s)).bits.any())
    room = (largest - scale) / 2
    if room < 2:
        raise BoolmodelError("the image or mask is too narrow to test the fit; use a wider one")
    # -log(1 - H) is 2 rate s + L s^2 for a square of side s, and rate s for a segment.
    rate, most = model.hit_rate + model.intensity * scale, math.log(20)
    side = (math.sqrt(rate**2 + most * model.intensity) - rate) / model.intensity
    squares, segments = (
        np.unique(np.ceil(np.linspace(0, min(longest, room), POINTS + 1)[1:])).astype(int)
        for longest in (side, most / model.hit_rate)
    )
    return squares, segments

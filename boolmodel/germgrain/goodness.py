"""How sure is a fit, and is the image a Boolean model at all? Both are answered by simulation.

We simulate the fitted model many times, in the same frame and mask, and treat each simulation
just as we treated the image. The spread of their fits gives the uncertainty. And each departs
a little from the laws that its own fit should obey; if the image departs further than nearly all
of them, it is no Boolean model of convex grains.
"""

import math
from contextlib import suppress
from dataclasses import astuple, dataclass

import numpy as np
from numpy.typing import ArrayLike

from boolmodel.core.arrays import Array, Bools, Floats
from boolmodel.core.parallel import progress
from boolmodel.errors import BoolmodelError, check_number
from boolmodel.germgrain.grains import Grains, balls_with_means, grains_with_means
from boolmodel.germgrain.laws import Law, laws_to_test
from boolmodel.germgrain.model import BooleanModel, BooleanModel3D
from boolmodel.germgrain.moments import Model, estimate_model, model_from
from boolmodel.germgrain.noise import fit_above_noise
from boolmodel.germgrain.simulate import MAX_PIXELS, Seed, generator, simulate_grains
from boolmodel.germgrain.window import Window

LEVEL = 0.05  # the share of true Boolean models that the test rejects
Z = 1.96  # 95 % of a normal distribution lies within this many standard deviations
SIMULATIONS = 99  # unless another number is asked for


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
    """A fitted model, the ends of a 95 % interval for each of its numbers, and the test."""

    model: Model
    low: Model
    high: Model
    p_value: float
    curves: dict[str, Envelope]  # for the laws "square", "segment", "repulsion" and "clustering"
    scale: int  # in pixels: the test passes over finer detail

    @property
    def rejected(self) -> bool:
        return self.p_value <= LEVEL


def assess_fit(
    binary: ArrayLike,
    mask: ArrayLike | None = None,
    *,
    simulations: int = SIMULATIONS,
    rng: Seed = 0,
) -> Assessment:
    """Fit a Boolean model to an image or volume, and judge the fit by `simulations` of it.

    The p-value is the share of all images, the given one included, that depart at least as far
    as it does. So it is never below 1 / (simulations + 1).
    """
    model, window, scale, specks = fit_above_noise(Window.of(binary, mask))
    return assess(model, window, scale, specks, simulations, rng)


def assess(
    model: Model, window: Window, scale: int, specks: int, simulations: int, rng: Seed
) -> Assessment:
    """Judge a model that was fitted to `window` at `scale`, after `specks` were dropped."""
    check_number("simulations", simulations, 19, 9999, whole=True)
    if math.prod(window.shape) > MAX_PIXELS:
        raise BoolmodelError(
            f"over {MAX_PIXELS:,} pixels are too many to simulate; crop the image, "
            "or take the fit alone with --simulations 0"
        )
    rng = generator(rng)
    grains, truth = _grains_to_simulate(model)
    laws, specimen_of, test_scale = laws_to_test(window, model, scale, specks)
    specimen = specimen_of(window, model)
    found = {name: law.measure(specimen) for name, law in laws.items()}

    fits, inside = [], window.inside
    departures = {name: [observed - expected] for name, (observed, expected) in found.items()}
    for _ in progress(range(simulations), "simulating", simulations):
        simulated, fit = _simulate_and_fit(model.intensity, grains, inside, scale, rng)
        fits.append(astuple(fit))
        specimen = specimen_of(simulated, fit)
        for name, law in laws.items():
            departures[name].append(np.subtract(*law.measure(specimen)))

    p_value, bands = _test(laws, {name: np.array(rows) for name, rows in departures.items()})
    curves = {
        name: Envelope(laws[name].size, observed, expected, *(expected + bands[name]))
        for name, (observed, expected) in found.items()
    }
    # Errors are relative, so we take logarithms. Measured from the truth, they include any bias.
    errors = np.log(np.array(fits) / truth)
    student = Z * (1 + (Z**2 + 1) / (4 * simulations))  # The spread is itself an estimate.
    factor = np.exp(student * np.sqrt(np.mean(errors**2, axis=0)))
    low, high = (model_from((astuple(model) * factor**sign).tolist()) for sign in (-1, 1))
    return Assessment(model_from(astuple(model)), low, high, p_value, curves, test_scale)


def _test(laws: dict[str, Law], departures: dict[str, Floats]) -> tuple[float, dict[str, Floats]]:
    """Test the curves of all laws at once, end to end. Return the p-value and each law's band."""
    for name, law in laws.items():
        if law.has_margin:
            # The simulations may obey this law by a wide margin, which the image need not match.
            departures[name][1:] -= np.median(np.nan_to_num(departures[name][1:]), axis=0)
    weights = np.vstack([np.tile(law.weights, (len(law.size), 1)) for law in laws.values()])
    p_value, *band = envelope_test(np.nan_to_num(np.hstack(list(departures.values()))), *weights.T)
    ends = np.cumsum([len(law.size) for law in laws.values()])
    return p_value, dict(zip(laws, np.hsplit(np.array(band), ends[:-1]), strict=True))


def envelope_test(
    curves: Floats, below: ArrayLike = 1, above: ArrayLike = 1
) -> tuple[float, Floats, Floats]:
    """Test whether the first row is like the others. Return its p-value and the band (low, high).

    The first row leaves the band if it is rejected at `LEVEL`. A row's score is its greatest
    distance from the median row, in units of each column's spread, and times that column's weight
    for distances `below` or `above`. A weight of 0 makes a column one-sided. One score for the
    whole curve keeps the level, as a test at each point would not. Median and spread come from
    quantiles, so that a wild first row does not move them.
    """
    lower, middle, upper = np.quantile(curves, [0.1, 0.5, 0.9], axis=0)
    spread = np.maximum(upper - lower, 1e-12)
    distance = (curves - middle) / spread
    scores = np.max(np.maximum(-distance * below, distance * above), axis=1)
    limit = spread * max(np.sort(scores[1:])[-int(LEVEL * len(scores))], 1e-12)
    with np.errstate(divide="ignore"):
        return float(np.mean(scores >= scores[0])), middle - limit / below, middle + limit / above


def _grains_to_simulate(model: Model) -> tuple[Grains, Floats]:
    """The simplest grains that have a model's means, and the exact numbers of their own model."""
    if isinstance(model, BooleanModel):
        grains = grains_with_means(model.mean_area, model.mean_perimeter)
        return grains, np.array([model.intensity, grains.mean_area, grains.mean_perimeter])
    balls = balls_with_means(model.mean_volume, model.mean_surface)
    return balls, np.array(astuple(BooleanModel3D.of_balls(model.intensity, balls.radius)))


def _simulate_and_fit(
    intensity: float, grains: Grains, inside: Bools, scale: int, rng: np.random.Generator
) -> tuple[Window, Model]:
    """Simulate until an image can be fitted. The given one could be, so its rivals must be too."""
    for _ in range(20):
        image = simulate_grains(inside.shape, intensity, grains, rng)
        simulated = Window.packed(inside, inside & ~image)
        with suppress(BoolmodelError):
            return simulated, estimate_model(simulated, scale)
    raise BoolmodelError("the image shows too few grains to test the fit; use a larger one")

"""Threshold a grey image or volume of two phases, without turning its noise into objects.

Each pixel that noise carries across the threshold is a new object, hole or tunnel. A few in a
million hardly change the coverage, but they outnumber the real features in the Euler number. So the
noise is measured inside the two phases, and the image is first smoothed by the narrowest Gaussian
that meets two conditions. The threshold lies `MARGIN` standard deviations of noise away from both
phases, which leaves no specks. And an edge rises `STEEPNESS` times as fast as the noise changes,
which keeps a blurred edge from fraying.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from boolmodel.core.arrays import Array, Bools, Floats
from boolmodel.geometry.binary import shifted_pair
from boolmodel.geometry.blocks import slabs
from boolmodel.geometry.grey import otsu_threshold
from boolmodel.geometry.lattice import relative_sides
from boolmodel.geometry.morphology import near_squared_distance
from boolmodel.geometry.resampling import gaussian

MARGIN, STEEPNESS = 6, 4
SIGMAS = (0.0, *(tenths / 10 for tenths in range(4, 31)))  # the choices, in pixels
PILOT_SIGMA = 1.5  # of the smoothing that finds the phases in which the noise is measured
EDGE = 2  # Pixels so near to the other phase show the edge rather than the noise.
LAGS = 4  # Noise is taken to be independent at this distance, in pixels.
FEWEST_PAIRS = 100  # for an estimate of the noise
BLOCK = 32  # the side of a block, in pixels
SAMPLE_PIXELS = 2**21  # A larger image gives its noise from evenly spaced blocks,
OTSU_PIXELS = 2**24  # and its threshold from evenly spaced layers.


def binarize(
    grey: Array,
    mask: Bools | None,
    threshold: float | str,
    smoothing: float | None = None,
    spacing: Sequence[float] | None = None,
) -> tuple[Bools, float, float]:
    """The pixels above a threshold, the threshold, and the sigma of the smoothing before it.

    `threshold` is a grey value or "otsu". The sigma is chosen from the noise, unless `smoothing`
    gives it, and is 0 for a clean image. It counts the shortest sides of a pixel, and is the same
    length along every axis of the `spacing`. Pixels outside the mask have no influence.

    >>> binarize(np.array([[10, 11, 50, 52]]), None, "otsu")
    (array([[False, False,  True,  True]]), 11.0, 0.0)
    """
    sides = np.array(relative_sides(spacing or 1, grey.ndim))
    if smoothing is None:
        smoothing = _least_sigma(_noise_of_phases(grey, mask, threshold, sides), sides)
    if smoothing:
        grey = _smoothed(grey, mask, smoothing / sides)
    level = _level(grey, mask, threshold)
    return np.asarray(grey > level), level, smoothing


def _level(grey: Array, mask: Bools | None, threshold: float | str) -> float:
    if threshold != "otsu":
        return float(threshold)
    layers = slice(None, None, grey.size // OTSU_PIXELS + 1)
    values = grey[layers] if mask is None else grey[layers][mask[layers]]
    return otsu_threshold(values if values.size else grey[mask])


def _smoothed(grey: Array, mask: Bools | None, sigmas: Floats) -> Array:
    """The Gaussian mean of the pixels inside the frame and the mask, worked out slab by slab."""
    result = np.zeros(grey.shape, np.promote_types(grey.dtype, np.float32))
    reach = int(4 * sigmas[0] + 0.5)
    for part in slabs(grey.shape, max(SAMPLE_PIXELS, 4 * reach * grey[0].size)):
        near = slice(max(part.start - reach, 0), part.stop + reach)
        inside = np.ones(grey[near].shape, bool) if mask is None else mask[near]
        sums: Array = np.array([np.where(inside, grey[near], 0), inside])
        for axis, sigma in enumerate(sigmas.tolist(), start=1):
            sums = gaussian(sums, sigma, (axis,))
        total, weight = sums[:, part.start - near.start : part.stop - near.start]
        np.divide(total, weight, out=result[part], where=weight > 0)
    return result


@dataclass(frozen=True, eq=False)
class Noise:
    """The noise within one phase, in grey values."""

    distance: float  # from the phase's median to the threshold
    slope: float  # of the edges between the phases, per pixel
    deviation: float  # the standard deviation of the noise
    correlations: Floats  # (axis, lag), for the lags 0 to LAGS

    def is_harmless(self, sigma: float, sides: Floats) -> bool:
        """Whether the noise that is left after smoothing makes neither specks nor frayed edges.

        Smoothing an image along an axis smooths the covariance of its noise twice.
        """
        variance, nearest = self.deviation**2, []
        for width, rho in zip((sigma / sides).tolist(), self.correlations, strict=True):
            both_ways = np.pad(np.r_[rho[:0:-1], rho], int(4 * width))
            smooth = gaussian(both_ways, width, (0, 0)) if width else both_ways
            at_0, at_1 = smooth[len(smooth) // 2 :][:2]
            variance *= at_0
            nearest.append(at_1 / at_0)
        roughness = np.sqrt(variance * np.max((1 - np.array(nearest)).clip(0) / sides**2))
        return bool(
            MARGIN * np.sqrt(variance) <= self.distance and STEEPNESS * roughness <= self.slope
        )


def _least_sigma(phases: list[Noise], sides: Floats) -> float:
    for sigma in SIGMAS:
        if all(noise.is_harmless(sigma, sides) for noise in phases):
            return sigma
    return SIGMAS[-1]


def _noise_of_phases(
    grey: Array, mask: Bools | None, threshold: float | str, sides: Floats
) -> list[Noise]:
    """The noise of each phase that has any, and is wide enough to show it.

    Two pixels h apart differ with the variance 2 s^2 (1 - rho(h)), for noise of deviation s and
    correlation rho. Differences are blind to uneven lighting, and their median to fine detail.
    Noise that leaves a gap in the histogram at the threshold, wider than s, is left out.
    """
    grey, inside = _sample(grey, mask)
    values, level = grey[inside], _level(grey, inside, threshold)
    gap = values[values > level].min(initial=np.inf) - values[values <= level].max(initial=-np.inf)
    if gap >= np.ptp(values):  # There are only two values, or only one phase.
        return []
    pilot = _smoothed(grey, inside, PILOT_SIGMA / sides)
    level = _level(pilot, inside, threshold)
    slopes = [_edge_step(grey, pilot > level, inside, axis) for axis in range(grey.ndim)] / sides
    found = []
    for sign in 1, -1:
        core = near_squared_distance(inside & (sign * (pilot - level) > 0), EDGE) > EDGE**2
        variogram = np.array([_variogram(grey, core, axis) for axis in range(grey.ndim)])
        variance = np.fmin.reduce(variogram[:, -1])  # Edges add to it, least along the finest axis.
        # Small blurred grains vary too. But their extrema point away from the threshold, whereas
        # noise has as many that point towards it. The square root allows for chance.
        away, towards = (np.sum(_peaks(way * grey) & core) for way in (sign, -sign))
        if variance > gap**2 and towards > away / 2 + np.sqrt(away + towards):
            correlations = np.nan_to_num(1 - variogram / variance, nan=1).clip(0, 1)
            distance = abs(float(np.median(grey[core])) - level)
            found.append(Noise(distance, slopes.max() or np.inf, np.sqrt(variance), correlations))
    return found


def _peaks(values: Array) -> Bools:
    """The pixels that are higher than their neighbours along every axis.

    A tie goes to the first pixel, so that the flat top of a clean grain counts too.
    """
    peaks = np.ones(values.shape, bool)
    for step in np.eye(values.ndim, dtype=int).tolist():
        (first, second), (here, there) = shifted_pair(values, step), shifted_pair(peaks, step)
        here &= first >= second
        there &= second > first
    return peaks


def _pairs(grey: Array, inside: Bools, axis: int, lag: int) -> tuple[Array, Array]:
    """The values of the first and the second pixels of all pairs inside, `lag` apart on an axis."""
    step = [lag * (other == axis) for other in range(grey.ndim)]
    both = np.logical_and(*shifted_pair(inside, step))
    first, second = shifted_pair(grey, step)
    return first[both], second[both]


def _edge_step(grey: Array, bright: Bools, inside: Bools, axis: int) -> float:
    """The mean rise from a pixel of the dark phase to its bright neighbour; 0 if there is none."""
    signs = np.subtract(*_pairs(bright.view(np.int8), inside, axis, 1))
    rises = np.subtract(*_pairs(grey, inside, axis, 1)) * signs
    return float(rises.sum() / max(np.count_nonzero(signs), 1))


def _sample(grey: Array, mask: Bools | None) -> tuple[Floats, Bools]:
    """The grey values and the mask of evenly spaced blocks, of about `SAMPLE_PIXELS` in all."""
    inside = np.broadcast_to(True, grey.shape) if mask is None else mask
    for axis in range(grey.ndim):
        grey, inside = grey.swapaxes(0, axis), inside.swapaxes(0, axis)
        layers = np.flatnonzero([layer.any() for layer in inside])
        every = max(min(len(layers) * grey[0].size // SAMPLE_PIXELS, len(layers) // BLOCK), 1)
        layers = layers[np.arange(len(layers)) // BLOCK % every == every // 2]
        grey, inside = grey[layers].swapaxes(0, axis), inside[layers].swapaxes(0, axis)
    return np.where(inside, grey, 0).astype(float, order="C"), np.ascontiguousarray(inside)


def _variogram(grey: Array, core: Bools, axis: int) -> list[float]:
    """s^2 (1 - rho(h)) for h from 0 to `LAGS` along an axis; NaN where the pairs are too few."""
    values = [0.0]
    for lag in range(1, LAGS + 1):
        first, second = _pairs(grey, core, axis, lag)
        median = np.median(np.abs(first - second)) if len(first) >= FEWEST_PAIRS else np.nan
        # Half of all normal values lie within 0.6745 standard deviations of their mean.
        values.append(float(median / 0.6745) ** 2 / 2)
    return values

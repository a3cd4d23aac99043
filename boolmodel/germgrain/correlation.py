"""The covariance C(h): how often two pixels h apart are both covered, for all h at once.

Counting the covered pairs at every lag h is a correlation of the image with itself, and the fast
Fourier transform turns that into a product. The counts are whole numbers, so rounding makes them
exact. Dividing by the number of pairs that lie inside the window leaves no edge bias.
"""

import math
from collections.abc import Sequence
from functools import reduce

import numpy as np
from numpy.typing import ArrayLike

from boolmodel.core.arrays import Array, Bools, Floats
from boolmodel.errors import check_number
from boolmodel.geometry.binary import split_pixels
from boolmodel.geometry.blocks import slabs


def covariance_map(binary: ArrayLike, reach: int, mask: ArrayLike | None = None) -> Floats:
    """C at all lags of up to `reach` pixels along each axis, for an image or a volume.

    The result has 2 reach + 1 values a side, and lag 0 at its centre. It is NaN at a lag where no
    pair of pixels lies inside `mask`.

    >>> covariance_map([[1, 1, 1, 0, 1]], reach=1)[1].tolist()
    [0.5, 0.8, 0.5]
    """
    covered, vacant = split_pixels(binary, mask)
    check_number("reach", reach, 0, max(covered.shape), whole=True)
    with np.errstate(invalid="ignore"):
        return pair_counts(covered, reach) / pair_counts(covered | vacant, reach)


def pair_counts(image: Bools, reach: int) -> Floats:
    """At each lag from -reach to reach, the number of pairs of true pixels."""
    if not image.all():
        return autocorrelation(image, reach)
    lags = np.arange(-reach, reach + 1)
    along_axes = [np.maximum(side - np.abs(lags), 0.0) for side in image.shape]
    return np.asarray(reduce(np.multiply.outer, along_axes))


def autocorrelation(image: Array, reach: int) -> Floats:
    """At each lag h from -reach to reach, the sum of image[x] image[x + h] of an integer image."""
    lags = np.arange(-reach, reach + 1)
    # The transform wraps around, so each axis needs a margin as wide as the longest lag.
    first, *others = (_fast_length(max(side, reach + 1) + reach) for side in image.shape)
    axes = range(1, image.ndim)
    spectrum = np.empty((len(image), *others[:-1], others[-1] // 2 + 1), complex)
    for part in slabs(image.shape):
        spectrum[part] = np.fft.rfftn(image[part], others, axes)

    # C(-h) = C(h), so along the first axis only the lags from 0 up are worked out.
    columns = spectrum.reshape(len(image), -1)
    mixed = np.empty((reach + 1, columns.shape[1]), complex)
    for part in slabs(columns.T.shape):
        waves = np.fft.fft(np.ascontiguousarray(columns[:, part].T), first)
        mixed[:, part] = np.fft.ihfft(waves.real**2 + waves.imag**2)[:, : reach + 1].T
    half = np.empty((reach + 1, *[len(lags)] * len(others)))
    layers = mixed.reshape(-1, *spectrum.shape[1:])
    for part in slabs(layers.shape):
        counts = np.fft.irfftn(layers[part], others, axes)
        for axis in axes:
            counts = counts.take(lags, axis)
        half[part] = np.rint(counts)
    return np.concatenate([np.flip(half[1:]), half])


def _fast_length(least: int) -> int:
    """The first length from `least` on that has no prime factor above 5."""
    length = least
    while 30 ** length.bit_length() % length:  # Just those divide a high power of 2 * 3 * 5.
        length += 1
    return length


def ring_means(
    values: Floats, edges: ArrayLike, sides: Sequence[float] = (1, 1, 1)
) -> tuple[Floats, Floats]:
    """The mean distance and the mean value of a map over each ring, or shell, about its centre.

    Ring k holds the lags with edges[k] <= distance < edges[k + 1]. NaN values are left out, and a
    ring without any value gives NaN. Neighbouring lags lie `sides` apart along the axes.

    >>> [part.tolist() for part in ring_means(np.array([[1.0, 2, 9, 4, 3]]), [0, 1, 3])]
    [[0.0, 1.5], [9.0, 2.5]]
    """
    squares = [((np.arange(n) - n // 2) * sides[axis]) ** 2 for axis, n in enumerate(values.shape)]
    square, limits = reduce(np.add.outer, squares), np.asarray(edges)
    counted = (square < limits[-1] ** 2) & ~np.isnan(values)
    distance = np.sqrt(square[counted])
    ring = np.searchsorted(limits, distance, side="right")
    lags, distances, totals = (
        np.bincount(ring, weights, len(limits) + 1)[1:-1]
        for weights in (None, distance, values[counted])
    )
    with np.errstate(invalid="ignore"):
        return distances / lags, totals / lags


def along(values: Floats, step: Sequence[int], sides: Sequence[float]) -> tuple[Floats, Floats]:
    """The distances and the values of a map from its centre outwards, in whole steps.

    >>> [part.tolist() for part in along(np.array([[1.0, 2, 9, 4, 3]] * 5), (0, 1), (1, 1))]
    [[0.0, 1.0, 2.0], [9.0, 4.0, 3.0]]
    """
    reach = len(values) // 2
    offsets = np.abs(step) * sides
    counts = np.arange(int(reach / offsets.max()) + 1)
    distances = counts.astype(float) * math.hypot(*offsets)
    return distances, values[tuple(reach + counts * by for by in step)]

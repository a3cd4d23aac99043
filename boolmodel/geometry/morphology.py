"""Mathematical morphology (Serra 1982): filters, the distance transform and the watershed.

The structuring element of `dilate`, `erode` and `opening` is a square of 2 reach + 1 pixels a side,
and they apply to binary and grey images alike. Only its part inside the image counts, so the frame
neither erodes nor dilates an object.
"""

from collections.abc import Callable

import numpy as np

from boolmodel.core.arrays import Array, Bools, Floats, Ints
from boolmodel.geometry.blocks import slabs
from boolmodel.geometry.components import compress_paths, connected_runs

Reach = int | tuple[int, int]  # one number for a square; (vertical, horizontal) for a rectangle

_PIXELS_AT_ONCE = 1 << 16  # Rows are independent; this many pixels stay in the processor's cache.

_FORWARD = ((0, 1), (1, -1), (1, 0), (1, 1))  # with their opposites, the eight neighbours


def dilate(image: Array, reach: Reach) -> Array:
    """The maximum over the square around each pixel: bright objects grow.

    >>> dilate(np.array([[0, 0, 5, 0, 0, 1]]), 1).tolist()
    [[0, 5, 5, 5, 1, 1]]
    """
    return _sweep(np.maximum, image, reach)


def erode(image: Array, reach: Reach) -> Array:
    """The minimum over the square around each pixel: bright objects shrink."""
    return _sweep(np.minimum, image, reach)


def opening(image: Array, reach: Reach) -> Array:
    """Erode, then dilate: removes whatever is bright and too small to hold the square."""
    return dilate(erode(image, reach), reach)


def open_with_disc(binary: Bools, radius: float) -> Bools:
    """The opening with a disc instead of a square: the union of the discs that fit inside."""
    centres = distance_transform(binary) > radius
    return distance_transform(~centres) <= radius


def _sweep(pick: Callable[[Array, Array], Array], image: Array, reach: Reach) -> Array:
    """Apply `pick` down the columns, then along the rows, in log2(reach) steps each."""
    for steps in (reach, reach) if isinstance(reach, int) else reach:
        image = np.pad(image, ((steps, steps), (0, 0)), mode="edge")
        covered, side = 1, 2 * steps + 1
        while covered < side:
            # Two windows of `covered` rows, `shift` apart, make one of covered + shift.
            shift = min(covered, side - covered)
            image = pick(image[:-shift], image[shift:])
            covered += shift
        image = image.T
    return image


def fill_holes(binary: Bools, largest: float = np.inf) -> Bools:
    """Fill the holes of up to `largest` pixels.

    A hole is a 4-connected piece of background that does not reach the frame.

    >>> fill_holes(np.array([[0, 1, 0], [1, 0, 1], [0, 1, 0]], bool)).astype(int).tolist()
    [[0, 1, 0], [1, 1, 1], [0, 1, 0]]
    """
    # A second frame, of gap, joins all the gaps that reach the first.
    gaps = np.zeros((binary.shape[0] + 4, binary.shape[1] + 4), bool)
    gaps[1:-1, 1:-1] = True
    gaps[2:-2, 2:-2] = ~binary
    runs = connected_runs(gaps, connectivity=4)
    is_hole = gaps.ravel()[runs.region_start] & (np.bincount(runs.region, runs.length) <= largest)
    is_hole[1] = False  # Region 0 is the outer frame, and region 1 the inner one.
    if not is_hole.any():
        return binary.copy()
    filled: Bools = np.repeat(is_hole[runs.region], runs.length).reshape(gaps.shape)[2:-2, 2:-2]
    return filled | binary


def distance_transform(binary: Bools) -> Floats:
    """The exact Euclidean distance from each pixel to the nearest False pixel, between centres.

    A squared distance is the sum of a vertical and a horizontal part, so it is found in two passes:

        g[i, k]     the distance from (i, k) to the nearest False pixel of column k
        d[i, j]^2 = min over k of g[i, k]^2 + (j - k)^2

    The frame is not background: pad with False where it should be. An image without any False
    pixel gives infinity.

    >>> (distance_transform(np.array([[0, 1, 1], [1, 1, 1]], bool)) ** 2).round().tolist()
    [[0.0, 1.0, 4.0], [1.0, 2.0, 5.0]]
    """
    binary = np.asarray(binary, bool)
    if binary.all():
        return np.full(binary.shape, np.inf)
    vertical = np.minimum(_distance_upwards(binary), _distance_upwards(binary[::-1])[::-1])
    distance = np.empty(binary.shape)
    for rows in slabs(binary.shape, _PIXELS_AT_ONCE):
        distance[rows] = np.sqrt(_minimise_along_rows(vertical[rows].astype(np.int64) ** 2))
    return distance


def _distance_upwards(binary: Bools) -> Ints:
    """Steps up to a False pixel; where there is none, more than any distance in the image."""
    row = np.arange(len(binary), dtype=np.int32)[:, None]
    last_false = np.maximum.accumulate(np.where(binary, np.int32(-sum(binary.shape)), row), axis=0)
    return np.subtract(row, last_false, out=last_false)


def _minimise_along_rows(squares: Ints) -> Ints:
    """min over k of squares[i, k] + (j - k)^2, for every i and j.

    The best k never moves left as j moves right. So we solve the middle column first, then the
    columns halfway between solved ones, each searching only between its two neighbours' answers.
    A round looks at every k about once, and there are log2(width) rounds.
    """
    height, width = squares.shape
    span = 1 << width.bit_length()  # the spacing of the solved columns; two beyond the frame start
    best = np.full((height, span + 1), width - 1)  # best[:, j + 1] is the answer for column j
    best[:, 0] = 0
    while span > 1:
        span //= 2
        j = np.arange(span - 1, width, 2 * span)
        low, high = best[:, j + 1 - span], best[:, j + 1 + span]
        # All the searches low..high of this round, laid end to end.
        lengths = (high - low + 1).ravel()
        starts = np.cumsum(lengths) - lengths
        k = np.arange(lengths.sum()) + np.repeat(low.ravel() - starts, lengths)
        row = np.repeat(np.arange(height), lengths.reshape(low.shape).sum(axis=1))
        cost = squares.ravel()[row * width + k] + (np.repeat(np.tile(j, height), lengths) - k) ** 2
        # The least of cost * width + k has the least cost, and leaves its k as the remainder.
        least = np.minimum.reduceat(cost * width + k, starts)
        best[:, j + 1] = least.reshape(low.shape) % width
    k = best[:, 1 : width + 1]
    result: Ints = np.take_along_axis(squares, k, axis=1) + (np.arange(width) - k) ** 2
    return result


def near_squared_distance(binary: Bools, reach: int) -> Ints:
    """The squared distance transform of an image or volume, truncated at reach^2 + 1.

    Only `reach` neighbours on either side are tried along each axis, in small integer types. For a
    short reach this is much faster than `distance_transform`.

    >>> near_squared_distance(np.array([[0, 1, 1, 1], [1, 1, 1, 1]], bool), reach=2).tolist()
    [[0, 1, 4, 5], [1, 2, 5, 5]]
    """
    far = reach**2 + 1
    squares: Ints = np.multiply(binary, far, dtype=np.min_scalar_type(2 * far))
    for axis in range(binary.ndim):
        lines = np.moveaxis(squares, axis, 0)
        for part in slabs(lines.swapaxes(0, 1).shape, 4 * _PIXELS_AT_ONCE):
            given = np.ascontiguousarray(lines[:, part])
            least = given.copy()
            for shift in range(1, min(reach + 1, len(given))):
                if shift**2 >= least.max():
                    break
                cost = given + shift**2
                np.minimum(least[shift:], cost[:-shift], out=least[shift:])
                np.minimum(least[:-shift], cost[shift:], out=least[:-shift])
            lines[:, part] = least
    return squares


def watershed(height: Floats, neck: float) -> Ints:
    """The watershed of the inverted `height`: label its hills 1..n. Pixels at or below 0 get 0.

    Each pixel follows the steepest ascent to a local maximum, and the pixels that reach the same
    maximum form a hill. The saddle between two hills is the highest level at which they touch.

    To avoid oversegmentation, a hill is merged into a higher one if their saddle is at least `neck`
    times its own maximum. On a distance transform, an object is thus cut where it narrows to `neck`
    times the width of its smaller part. `neck` is at most 1, which merges only plateaus.

    >>> ridge = np.array([[1.0, 5, 2, 9, 7, 8, 0]])
    >>> watershed(ridge, neck=0.8).tolist()
    [[1, 1, 2, 2, 2, 2, 0]]
    """
    # With a border of zeros, a neighbour is a fixed step away in the flattened image.
    padded = np.pad(height, 1)
    level = padded.ravel()
    steps = [down * padded.shape[1] + right for down, right in _FORWARD]
    land = np.flatnonzero(level > 0)

    uphill = land.copy()
    for step in steps + [-step for step in steps]:
        uphill = np.where(level[land + step] > level[uphill], land + step, uphill)
    peaks = land[uphill == land]
    peaks = peaks[np.argsort(level[peaks], kind="stable")]  # a higher number, a higher peak
    hill = np.zeros(len(level), np.intp)
    hill[peaks] = np.arange(1, len(peaks) + 1)
    summit = np.searchsorted(land, uphill)
    compress_paths(summit, np.arange(len(land)))
    hill[land] = hill[land[summit]]

    # Two hills touch at neighbouring pixels, at the level of the lower pixel.
    starts = [land[(hill[land + step] != hill[land]) & (hill[land + step] > 0)] for step in steps]
    here = np.concatenate(starts)
    there = np.concatenate([start + step for start, step in zip(starts, steps, strict=True)])
    saddles = np.minimum(level[here], level[there])
    merged = _merge(hill[here], hill[there], saddles, neck * np.r_[0, level[peaks]])
    number = np.unique(merged, return_inverse=True)[1]
    labels: Ints = number[hill].reshape(padded.shape)[1:-1, 1:-1]
    return labels


def _merge(one: Ints, other: Ints, saddles: Floats, limit: Floats) -> Ints:
    """The final label of each hill, given where hills touch and each hill's limit for a saddle.

    In each round, a hill joins its neighbour across its highest saddle, if that neighbour is higher
    and the saddle reaches the limit. The rounds end when no hill joins another.
    """
    # Of equal saddles, that to the higher hill comes first, so a plateau merges in one round.
    order = np.lexsort((-np.maximum(one, other), -saddles))
    ends, saddles = np.c_[one, other][order], saddles[order]
    merged: Ints = np.arange(len(limit))
    while True:
        hills, first = np.unique(ends, return_index=True)  # sorted, so the first is the highest
        beyond = ends[first // 2].max(axis=1, initial=0)
        joins = (beyond > hills) & (saddles[first // 2] >= limit[hills])
        if not joins.any():
            return merged
        merged[hills[joins]] = beyond[joins]
        compress_paths(merged, np.arange(len(merged)))
        ends = merged[ends]
        apart = ends[:, 0] != ends[:, 1]
        ends, saddles = ends[apart], saddles[apart]

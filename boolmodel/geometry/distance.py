"""The exact Euclidean distance transform.

A squared distance is a sum of a vertical and a horizontal part, so it is found in two passes:

    g[i, k]     the distance from (i, k) to the nearest False pixel of column k
    d[i, j]^2 = min over k of g[i, k]^2 + (j - k)^2
"""

import numpy as np

from boolmodel.core.arrays import Bools, Floats, Ints

_PIXELS_AT_ONCE = 1 << 16  # Rows are independent; this many pixels stay in the processor's cache.


def distance_transform(binary: Bools) -> Floats:
    """Each pixel's distance to the nearest False pixel, between centres, in pixels.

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
    rows = max(1, _PIXELS_AT_ONCE // binary.shape[1])
    for top in range(0, len(binary), rows):
        squares = vertical[top : top + rows].astype(np.int64) ** 2
        distance[top : top + rows] = np.sqrt(_minimise_along_rows(squares))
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
    """The squared distance to the nearest False pixel where it is at most reach^2; else more.

    This suits an image or a volume. Only `reach` neighbours to either side need to be tried along
    each axis, on small whole numbers, which for a short reach is much the faster way.

    >>> near_squared_distance(np.array([[0, 1, 1, 1], [1, 1, 1, 1]], bool), reach=2).tolist()
    [[0, 1, 4, 5], [1, 2, 5, 5]]
    """
    far = reach**2 + 1
    squares: Ints = np.multiply(binary, far, dtype=np.min_scalar_type(2 * far))
    for axis in range(binary.ndim):
        lines = np.moveaxis(squares, axis, 0)
        width = max(1, 4 * _PIXELS_AT_ONCE // max(lines[:, :1].size, 1))
        for left in range(0, lines.shape[1], width):
            given = np.ascontiguousarray(lines[:, left : left + width])
            least = given.copy()
            for shift in range(1, min(reach + 1, len(given))):
                if shift**2 >= least.max():
                    break
                cost = given + shift**2
                np.minimum(least[shift:], cost[:-shift], out=least[shift:])
                np.minimum(least[:-shift], cost[shift:], out=least[:-shift])
            lines[:, left : left + width] = least
    return squares

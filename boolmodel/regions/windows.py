"""Cut a frame into square windows, label them by a mask, and turn their answers into a map.

A window's *position* is the row and column of its top left pixel.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from boolmodel.core.arrays import Array, Bools, Floats, Ints
from boolmodel.errors import check_number

MAX_SIZE = 10_000
MARKED_SHARE = 0.9


def window_positions(view: Bools, size: int, stride: int) -> Ints:
    """Return the positions (n, 2), at multiples of `stride`, of the windows wholly in `view`.

    >>> window_positions(np.array([[1, 1, 1, 0], [1, 1, 1, 1]], bool), size=2, stride=1).tolist()
    [[0, 0], [0, 1]]
    """
    check_number("size", size, 1, MAX_SIZE, whole=True)
    check_number("stride", stride, 1, MAX_SIZE, whole=True)
    return np.argwhere(_counts(view, size)[::stride, ::stride] == size * size) * stride


def cut_windows(image: Array, positions: Ints, size: int) -> Array:
    """Return a copy of the windows, as (n, size, size), or (n, size, size, 3) in colour."""
    if not len(positions):
        return np.empty((0, size, size, *image.shape[2:]), image.dtype)
    windows: Array = sliding_window_view(image, (size, size), axis=(0, 1))[tuple(positions.T)]
    return np.moveaxis(windows, (-2, -1), (1, 2))


def label_windows(mask: Array, positions: Ints, size: int) -> tuple[Ints, Array]:
    """Return the positions of the windows that have a clear class, and the mask's value in each.

    A window has the value that fills 90 % of it, but 0 only if that fills all of it. Others show
    several textures, and are left out. Negative values belong to no class.
    """
    values, clear = np.zeros(len(positions), mask.dtype), np.zeros(len(positions), bool)
    for value in np.unique(mask[mask >= 0]):
        share = _counts(mask == value, size)[tuple(positions.T)] / size**2
        filled = share >= (MARKED_SHARE if value else 1)
        values[filled], clear[filled] = value, True
    return positions[clear], values[clear]


def probability_map(
    probabilities: Array, positions: Ints, size: int, shape: tuple[int, ...]
) -> Array:
    """Turn the windows' probabilities (n, classes) into a map (h, w, classes).

    Each pixel gets the mean over the windows that hold it, or NaN if it lies in no window.

    >>> positions = np.array([[0, 0], [0, 1]])
    >>> probability_map(np.array([[1.0], [0.0]]), positions, 2, (2, 4))[0].T.tolist()
    [[1.0, 0.5, 0.0, nan]]
    """
    # The windows' edges cut the frame into cells, within each of which nothing changes.
    ys, xs = (
        np.unique(np.r_[0, at, at + size, n]) for at, n in zip(positions.T, shape, strict=False)
    )
    top, bottom = np.searchsorted(ys, [positions[:, 0], positions[:, 0] + size])
    left, right = np.searchsorted(xs, [positions[:, 1], positions[:, 1] + size])
    means = np.empty((len(ys) - 1, len(xs) - 1, probabilities.shape[1]), probabilities.dtype)

    def summed(values: Array) -> Floats:
        """Mark where each window starts and stops; running sums down and across fill it in."""
        marks = np.zeros((len(ys), len(xs)))
        for y, x, sign in (top, left, 1), (top, right, -1), (bottom, left, -1), (bottom, right, 1):
            np.add.at(marks, (y, x), sign * values.astype(float))
        return marks.cumsum(axis=0).cumsum(axis=1)[:-1, :-1]

    counts = summed(np.ones(len(positions)))
    counts[counts == 0] = np.nan
    for k, column in enumerate(probabilities.T):
        # Running sums leave errors of about 1e-15, which would tell equal pixels apart.
        means[..., k] = (summed(column) / counts).round(12).clip(0, 1)
    return means.repeat(np.diff(xs), axis=1).repeat(np.diff(ys), axis=0)


def _counts(binary: Bools, size: int) -> Ints:
    """Count the True pixels in the window at every position, with a summed-area table."""
    table = np.pad(binary, (1, 0)).cumsum(axis=1, dtype=np.int32).cumsum(axis=0, dtype=np.int32)
    strips = table[size:] - table[:-size]
    counts: Ints = strips[:, size:] - strips[:, :-size]
    return counts

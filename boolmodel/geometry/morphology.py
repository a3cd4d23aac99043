"""Mathematical morphology (Serra 1982) with a square, for binary and grey images alike.

The square has 2 reach + 1 pixels a side. Where it sticks out of the frame, only the part inside
counts, so the frame neither eats into an object nor adds to it.
"""

from collections.abc import Callable

import numpy as np

from boolmodel.core.arrays import Array, Bools
from boolmodel.geometry.components import connected_runs
from boolmodel.geometry.distance import distance_transform

Reach = int | tuple[int, int]  # one number for a square; (vertical, horizontal) for a rectangle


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


def on_frame(labels: Array) -> Array:
    """The values that occur in the outermost rows and columns."""
    return np.unique(np.concatenate([labels[0], labels[-1], labels[:, 0], labels[:, -1]]))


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

"""Estimate from a binary image the probabilities that a Boolean model has in closed form.

Each is a frequency: slide a test set over the image, keep the positions where it lies wholly
inside the mask, and count those where the event happens. Nothing is assumed beyond the mask or
the frame, so there is no edge bias. Where the test set fits nowhere, the result is NaN.
Coverage, boundary length and Euler number are in `boolmodel.geometry.minkowski`.

Pixels are points. So a rectangle of `height` by `width` spans one more pixel each way, and the
rectangle 0 by 0 is one pixel.
"""

import math

import numpy as np
from numpy.typing import ArrayLike

from boolmodel.arrays import Bools
from boolmodel.errors import BoolmodelError, check_number
from boolmodel.geometry.pairs import pairs


def miss_probability(
    binary: ArrayLike, height: int, width: int, mask: ArrayLike | None = None
) -> float:
    """Q: how often a rectangle meets no true pixel.

    >>> miss_probability([[0, 0, 0, 1, 0]], height=0, width=1)
    0.5
    """
    check_number("height", height, 0, math.inf, whole=True)
    check_number("width", width, 0, math.inf, whole=True)
    covered, vacant = split_pixels(binary, mask)
    return _frequency(_erode(vacant, height, width), _erode(covered | vacant, height, width))


def contact_distribution(
    binary: ArrayLike, height: int, width: int, mask: ArrayLike | None = None
) -> float:
    """H = 1 - Q(rectangle) / Q(point): how often a rectangle at a false pixel meets a true one.

    Growing squares give the square contact distribution, and `height=0` the linear one.
    """
    q = miss_probability(binary, 0, 0, mask)
    return 1 - miss_probability(binary, height, width, mask) / q if q else math.nan


def covariance(binary: ArrayLike, down: int, right: int, mask: ArrayLike | None = None) -> float:
    """C: how often a pixel and the one `down` and `right` of it are both true.

    >>> covariance([[1, 1, 1, 0, 1]], down=0, right=1)
    0.5
    """
    check_number("down", down, -math.inf, math.inf, whole=True)
    check_number("right", right, -math.inf, math.inf, whole=True)
    covered, vacant = split_pixels(binary, mask)
    both_covered = np.logical_and(*pairs(covered, down, right))
    return _frequency(both_covered, np.logical_and(*pairs(covered | vacant, down, right)))


def split_pixels(binary: ArrayLike, mask: ArrayLike | None) -> tuple[Bools, Bools]:
    """The covered and the vacant pixels. A pixel outside the mask is neither."""
    image = np.asarray(binary)
    if image.ndim != 2 or image.dtype.kind not in "biuf":
        raise BoolmodelError(
            f"a binary image is a 2-D array of numbers, not {image.dtype} of shape {image.shape}"
        )
    inside = np.ones(image.shape, bool) if mask is None else np.asarray(mask, dtype=bool)
    if inside.shape != image.shape:
        raise BoolmodelError(f"the mask has shape {inside.shape}, but the image {image.shape}")
    covered = image.astype(bool, copy=False) & inside
    if image.dtype != bool and not np.all((values := image[covered]) == values[:1]):
        raise BoolmodelError(
            "the image is not binary: it should hold 0 and one other number. "
            "Threshold it first, as in `image > 128`"
        )
    return covered, inside ^ covered


def _erode(image: Bools, height: int, width: int) -> Bools:
    """True at the top left corner of every rectangle that is all true.

    Two rectangles side by side make a longer one, so the length can double at each step.
    """
    for length, (down, right) in ((height, (1, 0)), (width, (0, 1))):
        done = 0
        while done < length:
            step = min(done + 1, length - done)
            image = np.logical_and(*pairs(image, down * step, right * step))
            done += step
    return image


def _frequency(events: Bools, trials: Bools) -> float:
    total = np.count_nonzero(trials)
    return float(np.count_nonzero(events) / total) if total else math.nan

"""Fit a Boolean model to a binary image: how many grains are there, and how large are they?

The grains overlap, so they cannot be counted or measured one by one. But three things can be
seen, and each gives one number (L intensity, A mean area, U mean perimeter):

    how many grains show their top      L
    how many pixels are vacant          L A
    how soon a vacant stretch ends      L U

The grains may have any convex shape and random sizes, if they are at least two pixels wide.
Only U assumes that they lie in all directions alike.
"""

import math

import numpy as np
from numpy.typing import ArrayLike

from boolmodel.arrays import Bools, Floats
from boolmodel.errors import BoolmodelError
from boolmodel.geometry.pairs import pairs
from boolmodel.germgrain.estimate import split_pixels
from boolmodel.germgrain.model import BooleanModel

# What one column of two neighbouring rows can show.
OTHER = 0
CLEAR = 1  # vacant above vacant
TOP = 2  # vacant above covered


def fit_boolean_model(binary: ArrayLike, mask: ArrayLike | None = None) -> BooleanModel:
    """Estimate `intensity`, `mean_area` and `mean_perimeter`, in pixel units.

    True, or non-zero, pixels are the grains. Only pixels inside `mask` are looked at. An image
    that is all true, all false, or too small to show the end of any grain is refused.

    >>> from boolmodel.germgrain.simulate import simulate_discs
    >>> model = fit_boolean_model(simulate_discs((1024, 1024), 0.01, radius=4, rng=0))
    >>> round(model.intensity, 3), round(model.mean_area, -1), round(model.mean_perimeter)
    (0.01, 50.0, 25)
    """
    covered, vacant = split_pixels(binary, mask)
    n_covered, n_vacant = np.count_nonzero(covered), np.count_nonzero(vacant)
    if not (n_covered and n_vacant):
        raise BoolmodelError(
            f"a fit needs both grains and background, but {n_covered:,} of the "
            f"{n_covered + n_vacant:,} pixels looked at are set; check the threshold and the mask"
        )
    intensity = _intensity(covered, vacant)
    outlines = _outline_density(covered, vacant)
    if not (intensity > 0 and outlines > 0):
        raise BoolmodelError(
            "too few grains stand out from the background to count and measure them; "
            "use a larger image or mask, or one that is less densely covered"
        )
    grain_area = math.log((n_covered + n_vacant) / n_vacant)  # L A = -log q
    return BooleanModel(intensity, grain_area / intensity, outlines / intensity)


def _intensity(covered: Bools, vacant: Bools) -> float:
    """L, from the caps seen from above, below, left and right; 0 if there is none.

    A convex grain has just one top row. We see it as a cap, if no other grain is in the way:

        . . . . . .       a cap of length k = 4, in its window of 2 by k + 2 pixels
        . # # # # .

    Compare the number T_k of such caps with the number V_k of windows that are wholly vacant.
    Both need all grains from higher rows to keep out, so that chance cancels in T_k / V_k. What
    is left concerns the grains that begin in the lower row. None begins at a given pixel with
    probability z = exp(-L). After a vacant pixel, k + 1 more are vacant with probability
    z^(k + 1), so a run of length k follows with probability z^(k + 1) T_k / V_k. And a run of
    some length follows with probability 1 - z:

        sum over k of z^(k + 1) T_k / V_k = 1 - z

    This holds on the pixel grid itself, however coarse, and whatever the grains' shape.
    """
    views = [_cap_ratios(np.rot90(covered, turns), np.rot90(vacant, turns)) for turns in range(4)]
    length, ratio = np.concatenate(views, axis=1)
    if not length.size:
        return 0.0
    low, high = 0.0, 1.0
    for _ in range(60):  # Bisection: the left side grows with z, and the right side falls.
        z = (low + high) / 2
        too_high = np.sum(z ** (length + 1) * ratio) / len(views) > 1 - z
        low, high = (low, z) if too_high else (z, high)
    return -math.log(z)


def _cap_ratios(covered: Bools, vacant: Bools) -> Floats:
    """Two rows: each length k that a cap has, and T_k / V_k."""
    columns = vacant[:-1] * (np.uint8(CLEAR) * vacant[1:] + np.uint8(TOP) * covered[1:])
    line = np.pad(columns, ((0, 0), (1, 1)), constant_values=OTHER).ravel()
    starts = np.flatnonzero(line[1:] != line[:-1]) + 1
    kind, length = line[starts[:-1]], np.diff(starts)  # the runs of like columns

    is_cap = (kind[:-2] == CLEAR) & (kind[1:-1] == TOP) & (kind[2:] == CLEAR)
    k, caps = np.unique(length[1:-1][is_cap], return_counts=True)
    n, clear_runs = np.unique(length[kind == CLEAR], return_counts=True)
    windows = np.maximum(n - k[:, None] - 1, 0) @ clear_runs  # n columns hold n - k - 1 windows.
    # A freak, such as the edge of a scale bar, may be longer than every vacant window. This floor
    # keeps any one cap from moving the mean of the four views by more than its sampling error.
    floor = (n @ clear_runs) / (4 * math.sqrt(max(caps.sum(), 1)))
    return np.array([k, caps / np.maximum(windows, floor)], dtype=float)


def _outline_density(covered: Bools, vacant: Bools) -> float:
    """L U, the length of all outlines per area, hidden ones included; NaN if it cannot be told.

    The hit rate of a very short step is L U / pi. But the corner of a grain can slip between
    the two pixels of a step, so the rate falls as steps grow. We measure that fall from 1 to 2
    pixels, and follow it back to length 0 from the mean of straight and diagonal steps.
    """
    straight, diagonal = hit_rate(covered, vacant, 0, 1), hit_rate(covered, vacant, 1, 1)
    fall = straight - hit_rate(covered, vacant, 0, 2)
    mean_step = (1 + math.sqrt(2)) / 2
    return math.pi * ((straight + diagonal) / 2 + fall * mean_step)


def hit_rate(covered: Bools, vacant: Bools, down: int, right: int) -> float:
    """-log P(a step from a vacant pixel ends on a vacant one), per unit of the step's length.

    The mean over this step and the one at a right angle to it; NaN if no such step is seen.
    """
    total = 0.0
    for step in ((down, right), (right, -down)):
        vacant_1, vacant_2 = pairs(vacant, *step)
        covered_1, covered_2 = pairs(covered, *step)
        stays = 2 * np.count_nonzero(vacant_1 & vacant_2)  # A pair is a step forth and one back.
        hits = np.count_nonzero(vacant_1 & covered_2 | covered_1 & vacant_2)
        total += math.log((stays + hits) / stays) if stays else math.nan
    return total / 2 / math.hypot(down, right)

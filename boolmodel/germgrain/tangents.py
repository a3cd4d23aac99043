"""Count grains that overlap, by the tops that they show.

This is the tangent-point estimator of Molchanov and Stoyan, carried over to pixels. A
convex grain has exactly one top, and that top is seen with the same chance as any point is vacant.
So the intensity is the number of exposed tops per vacant area, whatever the grains' shape, size
and direction.

    L       intensity: germs per square pixel, or per voxel
    scale   a top counts only if it is the highest point for so many pixels to either side
"""

import math
from dataclasses import dataclass

import numpy as np

from boolmodel.core.arrays import Floats
from boolmodel.geometry.binary import ahead, unpack
from boolmodel.germgrain.window import Window

# What one column of two neighbouring rows can show. All else is 0.
TOP = 1  # vacant above covered
BOTTOM = 2  # covered above vacant
CLEAR = 3  # vacant above vacant


@dataclass(frozen=True)
class Count:
    """An intensity, and the number of exposed tops on which it rests."""

    intensity: float
    tops: int

    @property
    def exposure(self) -> float:
        """The area in which a top would have been seen, summed over the four views."""
        return self.tops / self.intensity


def count_in_plane(window: Window, scale: int) -> Count:
    """L of an image, or of a stack of sections, from above, below, left and right; 0 if no top.

    On the grid, a top is a cap: a run of covered pixels with vacant ones above and beside it.

        . . . . . .       a cap of length k = 4, in its box of 2 by k + 2 pixels
        . # # # # .

    Compare the number T_k of such caps with the number V_k of boxes that are wholly vacant.
    Both need all grains from higher rows to keep out, so that chance cancels in T_k / V_k. What
    is left concerns the grains that begin in the lower row. None begins at a given pixel with
    probability z = exp(-L). After a vacant pixel, k + 1 more are vacant with probability
    z^(k + 1), so a run of length k follows with probability z^(k + 1) T_k / V_k. And a run of
    some length follows with probability 1 - z:

        sum over k of z^(k + 1) T_k / V_k = 1 - z

    To count at a scale, the grains are first dilated by a flat box, which leaves L as it is. Its
    width merges the bumps of a ragged top. Its height hides the cusps, which blur rounds off.
    """
    views = [_caps(view.dilated((scale // 3, scale))) for view in (window, window.turned)]
    length, caps, ratio = np.concatenate(views, axis=1)
    if not length.size:
        return Count(0.0, 0)
    low, high = 0.0, 1.0
    for _ in range(50):  # Bisection: the left side grows with z, and the right side falls.
        z = (low + high) / 2
        too_high = z ** (length + 1) @ ratio / 4 > 1 - z
        low, high = (low, z) if too_high else (z, high)
    return Count(-math.log(z), int(caps.sum()))


def _caps(window: Window) -> Floats:
    """Three rows: each length k that a cap has, T_k, and T_k / V_k, from above and from below."""
    (inside, vacant), (inside_below, vacant_below) = window.bits, window.ahead((1, 0))
    top, bottom = vacant & inside_below, vacant_below & inside
    changes = (top ^ ahead(top, -1)) | (bottom ^ ahead(bottom, -1))
    starts = np.flatnonzero(unpack(changes, 1, 64 * len(changes)))  # of the runs of like columns
    octet, bit = starts >> 3, starts.astype(np.uint8) & 7
    is_top, is_bottom = (words.view(np.uint8).take(octet) >> bit & 1 for words in (top, bottom))
    kind = TOP * is_top + BOTTOM * is_bottom
    length = np.diff(starts, append=starts[-1:])  # The last run lies outside the window.

    is_clear = kind == CLEAR
    is_cap = is_clear[:-2] & (kind[1:-1] != 0) & is_clear[2:]
    k, caps = np.unique(length[1:-1].compress(is_cap), return_counts=True)
    if not k.size:
        return np.zeros((3, 0))
    clear_runs = np.bincount(length.compress(is_clear))
    (n,) = np.nonzero(clear_runs)
    boxes = np.maximum(n - k[:, None] - 1, 0) @ clear_runs[n]  # n columns hold n - k - 1 boxes.
    # A freak, such as the edge of a scale bar, may be longer than every vacant box. This floor
    # keeps any one cap from moving the mean of the four views by more than its sampling error.
    floor = max(boxes[0] / (4 * math.sqrt(caps.sum() / 2)), 1)
    return np.array([k, caps, caps / np.maximum(boxes, floor)], dtype=float)


def count_in_space(window: Window, scale: int, thickness: int) -> tuple[float, float]:
    """L of a volume, and L b, where b is the grains' mean breadth; both from thick sections.

    Look through a slab of thickness t. It shows a plane Boolean model, to which every grain that
    reaches into the slab gives one profile, so its intensity is L (b + t). Two thicknesses,
    `thickness` apart, give L as the slope of this line and L b as its start. We average over slabs
    across each of the three axes.
    """
    thin = scale // 3
    spacing = (thickness + 1) // 2  # Slabs that overlap by more show the same profiles again.
    few, many = np.mean(
        [
            [
                count_in_plane(stack.dilated((t, 0, 0)).sections(0, spacing), scale).intensity
                for t in (thin, thin + thickness)
            ]
            for stack in window.planes()
        ],
        axis=0,
    ).tolist()
    slope = (many - few) / thickness
    return slope, few - slope * thin

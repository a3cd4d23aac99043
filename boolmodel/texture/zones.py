"""Zones of a region, from its centre to just outside its mask.

Depth is counted by peeling the mask a layer at a time. Taking the 4 and the 8 neighbours in turn
peels in octagons, which is near enough to circles, and works on a whole batch at once.
"""

from typing import NamedTuple

import numpy as np

from boolmodel.core.arrays import Array, Bools
from boolmodel.geometry.blocks import filter_in_strips
from boolmodel.geometry.morphology import fill_holes

REACH = 8
"""How far outside the mask, in pixels, the surroundings go."""

DEEPEST = 32
"""Peeling stops here, so the zones of a larger region are as wide as those of one this deep."""

PINHOLE = 25
"""The largest hole, in pixels, that is passed over."""


class Zone(NamedTuple):
    title: str  # fits "bright spots ..."
    meaning: str  # fits "share of ..."


ZONES = {
    "outside": Zone("further outside", "the ring from 4 px to 8 px outside the region"),
    "fringe": Zone("just outside", "the ring up to 3 px outside the region"),
    "edge": Zone("on the edge", "the region's edge (up to 10 % of its depth)"),
    "rim": Zone("in the rim", "the region's rim (10 to 25 % of its depth)"),
    "middle": Zone("halfway in", "the region's middle ring (25 to 55 % of its depth)"),
    "centre": Zone("near the centre", "the region's centre (beyond 55 % of its depth)"),
}
_FRINGE = 3
_INNER_ENDS = (0.1, 0.25, 0.55)  # where edge, rim and middle end, as shares of the greatest depth


def without_pinholes(mask: Bools) -> Bools:
    """The masks with their small holes filled, since a dead pixel is no edge of the region."""
    return fill_holes(mask.reshape(-1, mask.shape[2]), PINHOLE).reshape(mask.shape)


def zone_numbers(mask: Bools, known: Bools, depth: Array) -> Array:
    """Each pixel's zone, counted from 1 in the order of `ZONES`; 0 if it is in none.

    `depth` is that of the region without its pinholes, which are themselves in no zone.
    """
    solid = depth > 0
    distance = filter_in_strips(lambda part: peel(~part, REACH + 1), REACH + 2, solid)
    deepest = depth.max(axis=(1, 2), keepdims=True)
    zones = np.zeros(mask.shape, np.uint8)
    for reach in REACH, _FRINGE, 0:
        zones += (distance <= reach).view(np.uint8)
    for end in _INNER_ENDS:
        zones += (depth > (end * deepest).astype(np.uint8)).view(np.uint8)
    zones *= (known & (solid == mask)).view(np.uint8)
    return zones


def peel(sets: Bools, most: int) -> Array:
    """Peel up to `most` layers off framed sets, and return each pixel's depth in layers.

    That is 1 on the edge and 0 outside. The frame, whether it is in the sets or not, stays as it
    is.

    >>> peel(np.pad(np.ones((1, 3, 4), bool), ((0, 0), (1, 1), (1, 1))), 9)[0, 2].tolist()
    [0, 1, 2, 2, 1, 0]
    """
    width, frame = sets.shape[2], sets.copy()
    frame[:, 1:-1, 1:-1] = False
    depth, left, frame = np.zeros(sets.size, np.uint8), sets.flatten(), frame.ravel()
    is_framed = frame.any()
    # These views follow `left` as it shrinks.
    above, here, below = left[: -2 * width], left[width:-width], left[2 * width :]
    for layer in range(most):
        depth += left.view(np.uint8)
        upright = above & here
        upright &= below
        beside = upright if layer % 2 else here
        np.logical_and(upright[1:-1], beside[:-2] & beside[2:], out=here[1:-1])
        if is_framed:
            left |= frame
        elif layer % 2 and not np.count_nonzero(left):
            break
    return depth.reshape(sets.shape)

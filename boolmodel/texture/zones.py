"""Zones of a region, from its centre to just outside its mask.

Depth is counted by peeling the mask a layer at a time. Taking the 4 and the 8 neighbours in turn
peels in octagons, which is near enough to circles, and works on a whole batch at once.
"""

import numpy as np

from boolmodel.arrays import Array, Bools
from boolmodel.geometry.morphology import fill_holes

REACH = 8
"""How far outside the mask, in pixels, the surroundings go."""

DEEPEST = 32
"""Peeling stops here, so the zones of a larger region are as wide as those of one this deep."""

PINHOLE = 25
"""The largest hole, in pixels, that is passed over."""

ZONES = {
    "outside": "the ring 4 to 8 px outside the region",
    "fringe": "the ring up to 3 px outside the region",
    "edge": "the region's very edge",
    "rim": "the region's rim",
    "middle": "the ring between the region's rim and centre",
    "centre": "the region's centre",
}
INNER_ZONES = ("edge", "rim", "middle", "centre")
_FRINGE = 3
_INNER_ENDS = (0.1, 0.25, 0.55)  # where edge, rim and middle end, as shares of the greatest depth


def zone_numbers(mask: Bools, known: Bools) -> Array:
    """Each pixel's zone, counted from 1 in the order of `ZONES`; 0 if it is in none."""
    # A dead pixel or a pinhole in the mask is no edge of the region, and is in no zone.
    solid = fill_holes(mask.reshape(-1, mask.shape[2]), PINHOLE).reshape(mask.shape)
    depth, distance = _peel(solid, DEEPEST), _peel(~solid, REACH + 1)
    deepest = depth.max(axis=(1, 2), keepdims=True)
    zones = np.zeros(mask.shape, np.uint8)
    for further_in in distance <= REACH, distance <= _FRINGE, mask:
        zones += further_in
    for end in _INNER_ENDS:
        zones += depth > (end * deepest).astype(np.uint8)
    zones *= known & (solid == mask)
    return zones


def _peel(sets: Bools, most: int) -> Array:
    """How many of `most` layers each pixel of framed sets lasts: 1 on the edge, 0 outside.

    >>> _peel(np.pad(np.ones((1, 3, 4), bool), ((0, 0), (1, 1), (1, 1))), 9)[0, 2].tolist()
    [0, 1, 2, 2, 1, 0]
    """
    depth, left = np.zeros(sets.shape, np.uint8), sets
    for layer in range(most):
        depth += left
        upright = left.copy()
        upright[:, 1:] &= left[:, :-1]
        upright[:, :-1] &= left[:, 1:]
        beside = upright.copy() if layer % 2 else left
        upright[..., 1:] &= beside[..., :-1]
        upright[..., :-1] &= beside[..., 1:]
        left = upright
    return depth

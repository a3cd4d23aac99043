"""Concentric zones of a region, from its centre to just outside its mask, and the sets in them."""

from collections.abc import Callable

import numpy as np

from boolmodel.core.arrays import Array, Bools, Floats, ratio
from boolmodel.geometry.binary import Words, count, pack_where
from boolmodel.geometry.blocks import filter_in_strips
from boolmodel.geometry.morphology import fill_holes
from boolmodel.texture.filters import erosion_depth
from boolmodel.texture.measures import PixelSet, show_sets
from boolmodel.texture.scale_space import MAX_DEPTH, Layer, ScaleSpace, cached

OUTER_ZONES = ("outside", "fringe")
ZONES = (*OUTER_ZONES, "edge", "rim", "middle", "centre")

REACH = 8  # where the surroundings end, in pixels outside the mask
FRINGE = 3  # where the fringe ends
INNER_ENDS = (0.1, 0.25, 0.55)  # where edge, rim and middle end, as shares of the greatest depth
PINHOLE = 25  # the largest hole, in pixels, that does not move the zones


class Surroundings(ScaleSpace):
    """The scale space of the regions together with their outer zones."""

    def box(self) -> tuple[slice, ...]:
        return (slice(None),)

    @cached
    def mask(self) -> Bools:
        return _zones(ScaleSpace(self.batch, self.cache)) > 0


def _without_pinholes(mask: Bools) -> Bools:
    """The masks with their small holes filled, since a dead pixel is no edge of the region."""
    return fill_holes(mask.reshape(-1, mask.shape[2]), PINHOLE).reshape(mask.shape)


def zone_numbers(mask: Bools, known: Bools, depth: Array) -> Array:
    """Each pixel's zone, counted from 1 in the order of `ZONES`; 0 if it is in none.

    `depth` is that of the region without its pinholes, which are themselves in no zone.
    """
    solid = depth > 0
    distance = filter_in_strips(lambda part: erosion_depth(~part, REACH + 1), REACH + 2, solid)
    deepest = depth.max(axis=(1, 2), keepdims=True)
    zones = np.zeros(mask.shape, np.uint8)
    for reach in REACH, FRINGE, 0:
        zones += (distance <= reach).view(np.uint8)
    for end in INNER_ENDS:
        zones += (depth > (end * deepest).astype(np.uint8)).view(np.uint8)
    zones *= (known & (solid == mask)).view(np.uint8)
    return zones


@cached
def _zones(regions: ScaleSpace) -> Array:
    """The zone numbers in the shape of the batch, given the scale space of the regions alone."""
    batch, mask = regions.batch, regions.mask()
    solid = filter_in_strips(_without_pinholes, PINHOLE + 1, mask)
    depth = np.zeros(batch.mask.shape, np.uint8)
    is_solid = np.array_equal(solid, mask)
    depth[regions.box()] = regions.depth() if is_solid else erosion_depth(solid, MAX_DEPTH)
    return zone_numbers(batch.mask, batch.known(), depth)


@cached
def _packed_zones(space: ScaleSpace) -> Words:
    """The zones within the box of a scale space, as (zones, n, words)."""
    numbers = _zones(ScaleSpace(space.batch, space.cache))[space.box()]
    return pack_where(np.equal, numbers, np.arange(len(ZONES))[:, None] + 1)


@cached
def _zone_shares(
    space: ScaleSpace, cut: Callable[..., Words], layer: Layer, levels: tuple[float, ...]
) -> Floats:
    """The share of each zone that the set of each level covers, as (zones, levels, n)."""
    words, zones = cut(space, layer, levels), _packed_zones(space)
    covered, total = np.array([count(words & zone) for zone in zones]), count(zones)[:, None]
    return ratio(np.where(np.array(levels)[:, None] < 0, total - covered, covered), total)


def zone_share(space: ScaleSpace, pixels: PixelSet, zone: str) -> Floats:
    """The share of a zone that a set covers, as (n,); 0 for a zone with no pixel."""
    cut, layer, levels, _ = pixels
    share: Floats = _zone_shares(space, cut, layer, levels)[ZONES.index(zone), pixels.row]
    return share


def show_in_zone(space: ScaleSpace, pixels: PixelSet, zone: str) -> Bools:
    """The part of a set that lies in a zone, in the shape of the batch."""
    in_zone = _zones(ScaleSpace(space.batch, space.cache)) == ZONES.index(zone) + 1
    shown: Bools = show_sets(space, pixels) & in_zone
    return shown

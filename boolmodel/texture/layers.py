"""The pictures that are derived from a batch, each computed when a feature first asks for it.

A *view* is a picture on the grid of `boolmodel.texture.scales`, with the mask that it fills:

    region          the grey values of the region, from its darkest to its brightest
    red, green      the hues R / (R + G) and G / (G + B) of the region
    surroundings    the grey values of the region and of the zones just outside it
    inside          the region alone, but on the grey scale of `surroundings`

A *layer* shows a view's structure of one width w:

    smooth(w)       the view without its detail under w pixels wide
    deviation(w)    smooth(w) less its mean
    band(w)         smooth(w) - smooth(2 w), which shows the spots about w pixels wide
    slope(w)        the length of the gradient of smooth(w), which shows edges
    gap(w)          the difference of the principal curvatures of smooth(w), which shows lines
"""

from typing import NamedTuple

import numpy as np

from boolmodel.core.arrays import Array, Bools, Floats, Ints
from boolmodel.geometry.binary import Words, count, pack, pack_where, unpack
from boolmodel.geometry.blocks import filter_in_strips, strips
from boolmodel.geometry.grey import to_grey
from boolmodel.texture import scales
from boolmodel.texture.exposure import grey_unit
from boolmodel.texture.levels import extremes
from boolmodel.texture.workspace import Workspace, remembered
from boolmodel.texture.zones import DEEPEST, PINHOLE, ZONES, peel, without_pinholes, zone_numbers

HUES = ("red", "green")
SIGNED = ("deviation", "band")  # the kinds of layer that can be below 0

INSETS = {1: 1, 2: 2, 4: 4, 8: 6, 16: 8}
"""For each width, the pixels next to the mask's edge, where a filter is cut short.

They are a larger share of a small image than of a large one, so to measure them would be to measure
the image's size."""


class Layer(NamedTuple):
    """A layer of a view. It is measured on the mask, less `inset` pixels at the edge."""

    view: str
    width: int
    kind: str
    inset: int = 0

    @property
    def order(self) -> tuple[int, int, str, str]:
        """Sorts together the layers that are made from the same pictures."""
        turn = {"inside": 0, "surroundings": 1}.get(self.view, 2)
        return turn, self.width, self.view, self.kind


def interior(kind: str, width: int, view: str = "region") -> Layer:
    """A layer that is measured only where the mask's edge hardly disturbs it."""
    return Layer(view, width, kind, INSETS[width])


@remembered
def box(work: Workspace, view: str) -> tuple[slice, ...]:
    """The part of the batch that a view takes up: all of it, or the masks with a frame."""
    if view == "surroundings":
        return (slice(None),)
    anywhere: Bools = np.asarray(work.batch.mask.any(axis=0))
    rows, columns = np.flatnonzero(anywhere.any(axis=1)), np.flatnonzero(anywhere.any(axis=0))
    return np.s_[:, rows[0] - 1 : rows[-1] + 2, columns[0] - 1 : columns[-1] + 2]


@remembered
def zones(work: Workspace) -> Array:
    """Each pixel's zone, for the whole batch."""
    inside, whole = mask(work, "region"), np.zeros(work.batch.mask.shape, np.uint8)
    solid = filter_in_strips(without_pinholes, PINHOLE + 1, inside)
    is_solid = np.array_equal(solid, inside)
    whole[box(work, "region")] = depth(work) if is_solid else peel(solid, DEEPEST)
    return zone_numbers(work.batch.mask, work.batch.known(), whole)


@remembered
def packed_zones(work: Workspace, view: str) -> Words:
    """The zones within a view's box, as (zones, n, words)."""
    numbers = zones(work)[box(work, view)]
    return pack_where(np.equal, numbers, np.arange(len(ZONES))[:, None] + 1)


def mask(work: Workspace, view: str) -> Bools:
    """The pixels that a view fills."""
    return _near(work) if view == "surroundings" else _inside(work)


@remembered
def _near(work: Workspace) -> Bools:
    return zones(work) > 0


@remembered
def _inside(work: Workspace) -> Bools:
    return np.ascontiguousarray(work.batch.mask[box(work, "region")])


@remembered
def depth(work: Workspace) -> Array:
    """How far each pixel lies inside the region."""
    return peel(mask(work, "region"), DEEPEST)


def domain(work: Workspace, layer: Layer) -> Bools:
    """Where a layer is measured. A thin region gives up no more than half of its depth."""
    return _inner_part(work, layer.inset) if layer.inset else mask(work, layer.view)


@remembered
def _deepest(work: Workspace) -> Array:
    deepest: Array = depth(work).max(axis=(1, 2), keepdims=True)
    return deepest


@remembered
def _inner_part(work: Workspace, inset: int) -> Bools:
    inner: Bools = depth(work) > np.minimum(inset, _deepest(work) // 2)
    return inner


@remembered
def _packed(work: Workspace, has_surroundings: bool, inset: int) -> tuple[Words, Ints]:
    """A domain and its size. Many layers share one."""
    view = "surroundings" if has_surroundings else "region"
    words = pack(domain(work, Layer(view, 1, "smooth", inset)))
    return words, count(words)


def packed_domain(work: Workspace, layer: Layer) -> Words:
    """A layer's domain, as (n, words)."""
    return _packed(work, layer.view == "surroundings", layer.inset)[0]


def pixels(work: Workspace, layer: Layer) -> Ints:
    """The number of pixels on which a layer is measured; at least 1."""
    return _packed(work, layer.view == "surroundings", layer.inset)[1]


@remembered
def grey(work: Workspace, view: str) -> Array:
    """The grey values within a view's box, in the image's own units."""
    values, inside = (whole[box(work, view)] for whole in (work.batch.pixels, work.batch.mask))
    return values if values.ndim == 3 else to_grey(values, inside)


@remembered
def grey_extremes(work: Workspace, view: str) -> tuple[Floats, Floats]:
    """The grey values that become 0 and TOP in a view, each as (n, 1, 1)."""
    view = "surroundings" if view == "inside" else view
    return extremes(grey(work, view), mask(work, view))


def grey_levels(work: Workspace, view: str) -> Floats:
    """The size of one step of a view's grid, in 8-bit grey levels."""
    low, high = grey_extremes(work, view)
    return (high - low).ravel() / scales.TOP / grey_unit(work.batch.pixels.dtype)


@remembered
def _fills_its_images(work: Workspace) -> bool:
    """Whether the regions fill their images, so that the three views of grey are the same."""
    return all(region.mask is True for region in work.batch.regions)


def smooth(work: Workspace, view: str, width: int) -> Array:
    """smooth(w). A grey image has the hues of grey: half of TOP."""
    return _smooth(work, "region" if view not in HUES and _fills_its_images(work) else view, width)


@remembered
def _weights(work: Workspace, has_surroundings: bool) -> scales.Weights:
    """Views with the same mask share these."""
    return {}


@remembered
def _smooth(work: Workspace, view: str, width: int) -> Array:
    inside = mask(work, view)
    if width > 1:
        weights = _weights(work, view == "surroundings")
        return scales.scale_space(smooth(work, view, width // 2), inside, width, weights)
    if view not in HUES:
        low, high = grey_extremes(work, view)
        return scales.on_grid(grey(work, view), inside, low, high)
    colours = work.batch.pixels[box(work, view)]
    if colours.ndim == 3:
        return inside * np.float32(scales.TOP / 2)
    first, brightest = HUES.index(view), grey_extremes(work, "region")[1]
    return scales.hue_on_grid(colours[..., first], colours[..., first + 1], inside, brightest)


@remembered
def values(work: Workspace, layer: Layer) -> Array:
    """A layer, as whole numbers (n, h, w) that are 0 outside its domain."""
    view, width, kind, _ = layer
    picture, where = smooth(work, view, width), domain(work, layer)
    if kind == "band":
        picture = picture - smooth(work, view, 2 * width)
    elif kind == "slope":
        picture = filter_in_strips(scales.slope, 1, picture, mask(work, view))
    elif kind == "gap":
        picture = filter_in_strips(scales.curvature_gap, 2, picture)
    elif kind == "deviation":
        mean = mean_magnitude(work, Layer(view, width, "smooth", layer.inset))
        picture = picture - np.rint(mean).astype(picture.dtype)[:, None, None]
    else:
        picture = picture.copy()
    if layer.inset:
        picture *= where
    return picture


@remembered
def mean_magnitude(work: Workspace, layer: Layer) -> Floats:
    """The mean of |layer|. Whole numbers add up exactly, in whatever order."""
    picture = values(work, layer)
    parts = (picture[:, rows] for rows in strips(picture))
    magnitudes = map(np.abs, parts) if layer.kind in SIGNED else parts
    sums = sum(np.einsum("nyx->n", part, dtype=float) for part in magnitudes)
    means: Floats = sums / pixels(work, layer)
    return means


def in_batch(work: Workspace, layer: Layer, sets: Words) -> Bools:
    """Packed sets (n, words) of a layer, as pictures of the batch's own shape."""
    whole = np.zeros(work.batch.mask.shape, bool)
    place = whole[box(work, layer.view)]
    place[:] = unpack(sets & packed_domain(work, layer), *place.shape[1:])
    return whole

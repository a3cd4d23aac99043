"""The scale space of a batch of regions, whose layers are computed on demand and then cached.

A *channel* is put on the integer grid 0 .. TOP of `boolmodel.texture.filters`:

    grey         the grey values, from the region's darkest to its brightest
    red, green   the hues R / (R + G) and G / (G + B)

A *layer* shows a channel's structure at one width w = 1, 2, 4, ... pixels:

    smooth   f_w, the channel without its detail under w pixels wide
    tone     f_w minus its mean
    detail   the band-pass f_w - f_2w, which shows spots about w pixels wide
    slope    the gradient magnitude of f_w, which shows edges
    lines    the difference of the principal curvatures of f_w, which shows lines
"""

from collections import defaultdict
from collections.abc import Callable, Hashable
from functools import wraps
from typing import Any, NamedTuple, TypeAlias, TypeVar, cast

import numpy as np

from boolmodel.core.arrays import Array, Bools, Floats, Ints
from boolmodel.geometry.binary import Words, count, pack
from boolmodel.geometry.blocks import filter_in_strips, strips
from boolmodel.geometry.grey import to_grey
from boolmodel.texture import filters
from boolmodel.texture.batches import Batch
from boolmodel.texture.grey_levels import extremes, grey_unit

HUES = ("red", "green")

INSETS = {1: 1, 2: 2, 4: 4, 8: 6, 16: 8}
"""For each width, the margin inside the mask's edge where the filter is truncated, in pixels.

This margin is a larger share of a small image than of a large one, so features that included it
would depend on the image's size."""

MAX_DEPTH = 32
"""The distance from the mask's edge is counted up to this many pixels."""

LARGE = 2**24
"""An array of this many bytes may be evicted from the cache, and is recomputed if needed again."""

CAPACITY = {"f": 750 * 2**20, "u": 140 * 2**20, "b": 65 * 2**20}
"""The bytes allowed for large arrays of floats, integers and booleans. At 8000 x 8000 pixels that
is three layers, which is what most steps need at once."""

Key: TypeAlias = tuple[Callable[..., Any], type, tuple[Hashable, ...]]
Function = TypeVar("Function", bound=Callable[..., Any])


class Layer(NamedTuple):
    """Names a layer. Its *domain* is the mask, less `inset` pixels at the edge."""

    width: int
    kind: str
    channel: str = "grey"
    inset: int = 0

    @property
    def is_signed(self) -> bool:
        return self.kind in ("tone", "detail")


def interior(kind: str, width: int, channel: str = "grey") -> Layer:
    """The layer whose domain excludes the pixels that the mask's edge disturbs."""
    return Layer(width, kind, channel, INSETS[width])


class Cache:
    """Results by function and arguments, with a limit on the memory of the large ones."""

    def __init__(self) -> None:
        self.results: dict[Key, Any] = {}
        self.sizes: dict[str, dict[Key, int]] = defaultdict(dict)  # by dtype kind, oldest first
        self.expected: dict[Hashable, tuple[str, int]] = {}  # each function's last large result

    def reserve(self, key: Key) -> None:
        """Make room for a large array by evicting the least recently used of its dtype kind.

        Results of the same function go first, which spares those that the new one is made from.
        """
        kind, size = self.expected[key[0]]
        sizes = self.sizes[kind]
        sizes.pop(key, None)
        finished = [held for held in sizes if held in self.results]
        for old in sorted(finished, key=lambda held: held[0] is not key[0]):
            if sum(sizes.values()) + size > CAPACITY.get(kind, 0):
                del sizes[old], self.results[old]
        sizes[key] = size


def cached(function: Function) -> Function:
    """Cache a function whose first argument is a `ScaleSpace`. Never modify its results."""

    @wraps(function)
    def lookup(space: "ScaleSpace", *arguments: Hashable) -> Any:
        cache, key = space.cache, (function, type(space), arguments)
        result = cache.results.get(key)
        if result is None:
            if function in cache.expected:  # Evict before the new array is allocated.
                cache.reserve(key)
            result = cache.results[key] = function(space, *arguments)
        if space.is_large and getattr(result, "nbytes", 0) >= LARGE:
            cache.expected[function] = result.dtype.kind, result.nbytes
            cache.reserve(key)
        return result

    return cast(Function, lookup)


class ScaleSpace:
    """The layers of the regions in a batch. Only pixels inside the masks take part.

    Images come as (n, h, w): the `box` of the batch that holds the masks and a frame of one pixel.
    A subclass may choose other pixels or another grey range, and can share the `cache`.

    >>> from boolmodel.texture.batches import as_region, stack
    >>> ramp = np.tile(np.arange(0, 50, 10), (3, 1))
    >>> space = ScaleSpace(stack([as_region(ramp, None, 0)]))
    >>> (space.values(Layer(1, "slope"))[0, 2, 1:-1] * space.grey_step()).tolist()
    [0.0, 20.0, 20.0, 20.0, 0.0]
    """

    def __init__(self, batch: Batch, cache: Cache | None = None) -> None:
        self.batch = batch
        self.cache = cache or Cache()
        self.is_large = 8 * batch.mask.size >= LARGE  # whether any array can reach LARGE bytes

    @cached
    def box(self) -> tuple[slice, ...]:
        """The part of the batch that the layers cover."""
        anywhere = np.asarray(self.batch.mask.any(axis=0))
        rows, columns = np.flatnonzero(anywhere.any(axis=1)), np.flatnonzero(anywhere.any(axis=0))
        return np.s_[:, rows[0] - 1 : rows[-1] + 2, columns[0] - 1 : columns[-1] + 2]

    @cached
    def mask(self) -> Bools:
        """The pixels that take part."""
        return np.ascontiguousarray(self.batch.mask[self.box()])

    @cached
    def depth(self) -> Array:
        """Each pixel's distance from the outside of the mask: 1 on its edge."""
        return filters.erosion_depth(self.mask(), MAX_DEPTH)

    @cached
    def _greatest_depth(self) -> Array:
        greatest: Array = self.depth().max(axis=(1, 2), keepdims=True)
        return greatest

    @cached
    def _eroded(self, inset: int) -> Bools:
        inner: Bools = self.depth() > np.minimum(inset, self._greatest_depth() // 2)
        return inner

    def domain(self, inset: int) -> Bools:
        """The mask less `inset` pixels at the edge. A thin region loses at most half its depth."""
        return self._eroded(inset) if inset else self.mask()

    @cached
    def packed_domain(self, inset: int) -> Words:
        """The domain as a bit set, (n, words)."""
        return pack(self.domain(inset))

    @cached
    def domain_size(self, inset: int) -> Ints:
        """The number of pixels in the domain; at least 1."""
        return count(self.packed_domain(inset))

    @cached
    def grey(self) -> Array:
        """The grey values, in the image's own units."""
        pixels = self.batch.pixels[self.box()]
        return pixels if pixels.ndim == 3 else to_grey(pixels, self.batch.mask[self.box()])

    @cached
    def grey_range(self) -> tuple[Floats, Floats]:
        """The grey values that become 0 and TOP, each as (n, 1, 1)."""
        return extremes(self.grey(), self.mask())

    def grey_step(self) -> Floats:
        """One step of the grey channel's grid, in 8-bit grey levels, as (n,)."""
        low, high = self.grey_range()
        return (high - low).ravel() / filters.TOP / grey_unit(self.batch.pixels.dtype)

    @cached
    def _weights(self) -> filters.Weights:
        """The normalising weights of the smoothing, which all channels share."""
        return {}

    @cached
    def smooth(self, width: int, channel: str) -> Array:
        """f_w, which is 0 outside the mask. The hues of a grey image are TOP / 2."""
        mask = self.mask()
        if width > 1:
            finer = self.smooth(width // 2, channel)
            return filters.next_scale(finer, mask, width, self._weights())
        if channel == "grey":
            return filters.on_grid(self.grey(), mask, *self.grey_range())
        colours = self.batch.pixels[self.box()]
        if colours.ndim == 3:
            return mask * np.float32(filters.TOP / 2)
        first, brightest = HUES.index(channel), self.grey_range()[1]
        return filters.hue_on_grid(colours[..., first], colours[..., first + 1], mask, brightest)

    @cached
    def values(self, layer: Layer) -> Array:
        """A layer, as whole numbers that are 0 outside its domain."""
        width, kind, channel, inset = layer
        image = self.smooth(width, channel)
        if kind == "detail":
            image = image - self.smooth(2 * width, channel)
        elif kind == "slope":
            image = filter_in_strips(filters.slope, 1, image, self.mask())
        elif kind == "lines":
            image = filter_in_strips(filters.curvature_difference, 2, image)
        elif kind == "tone":
            mean = self.mean_magnitude(layer._replace(kind="smooth"))
            image = image - np.rint(mean).astype(image.dtype)[:, None, None]
        else:
            image = image.copy()
        if inset or kind in ("lines", "tone"):  # The others are 0 outside the mask already.
            image *= self.domain(inset)
        return image

    @cached
    def mean_magnitude(self, layer: Layer) -> Floats:
        """The mean of |layer| over its domain, (n,). Whole numbers add up exactly in any order."""
        image = self.values(layer)
        parts = (image[:, rows] for rows in strips(image))
        magnitudes = map(np.abs, parts) if layer.is_signed else parts
        sums = sum(np.einsum("nyx->n", part, dtype=float) for part in magnitudes)
        means: Floats = sums / self.domain_size(layer.inset)
        return means

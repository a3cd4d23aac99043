"""What is measured on a scale space: the contrast of its layers, and the geometry of pixel sets.

    x, y   the values of layers; a mean is taken over the layer's domain
    p      the share of its domain that a set covers

Each measurement takes a `ScaleSpace` and gives one number for each region, as (n,). A ratio is 0
where it would divide by 0, as for a flat region. Sets are packed into bits, as (n, words).
"""

from collections.abc import Callable, Iterable
from dataclasses import astuple
from typing import NamedTuple

import numpy as np

from boolmodel.core.arrays import Array, Bools, Floats, Ints, ratio
from boolmodel.geometry.binary import Words, ahead, count, pack, pack_where, pair_starts, unpack
from boolmodel.geometry.blocks import filter_in_strips, strips
from boolmodel.geometry.minkowski import Functionals, set_functionals
from boolmodel.texture import filters
from boolmodel.texture.filters import TOP, offsets
from boolmodel.texture.grey_levels import grey_unit
from boolmodel.texture.scale_space import LARGE, Layer, ScaleSpace, cached

GREY_PERCENTS = (3, 25, 50, 75, 97)
HUE_PERCENTS = (10, 50, 90)
RANK_RADII = {1: 1, 2: 2, 4: 3}  # for each width, the distance of the 8 neighbours
FORMS = ("flank", "peak", "ridge", "saddle", "valley", "pit")

# Contrast and colour


def _rows(image: Array, rows: slice) -> Floats:
    """Some rows of each image, end to end, in a type that holds their products exactly."""
    return image[:, rows].astype(float).reshape(len(image), -1)


@cached
def _mean_squares(space: ScaleSpace, layer: Layer) -> Floats:
    """The means of x^2 and of x |x|, as (2, n)."""
    image = space.values(layer)
    sums = np.zeros((2, len(image)))
    for rows in strips(image):
        x = _rows(image, rows)
        sums[0] += np.vecdot(x, x)
        if layer.is_signed:
            sums[1] += np.vecdot(x, np.abs(x))
    return sums / space.domain_size(layer.inset)


def _rms(space: ScaleSpace, layer: Layer) -> Floats:
    root: Floats = np.sqrt(_mean_squares(space, layer)[0])
    return root


def mean_contrast(space: ScaleSpace, layer: Layer) -> Floats:
    """mean |x|, in 8-bit grey levels."""
    return space.mean_magnitude(layer) * space.grey_step()


def rms_contrast(space: ScaleSpace, layer: Layer) -> Floats:
    """sqrt(mean x^2), in 8-bit grey levels."""
    return _rms(space, layer) * space.grey_step()


def contrast_ratio(space: ScaleSpace, layer: Layer, other: Layer) -> Floats:
    """mean |x| / mean |y|."""
    return ratio(space.mean_magnitude(layer), space.mean_magnitude(other))


def sparsity(space: ScaleSpace, layer: Layer) -> Floats:
    """sqrt(mean x^2) / mean |x|: 1 if all magnitudes are equal, and large if a few stand out."""
    return ratio(_rms(space, layer), space.mean_magnitude(layer))


def skew(space: ScaleSpace, layer: Layer) -> Floats:
    """mean x |x| / mean x^2, from -1 to 1."""
    squares, signed = _mean_squares(space, layer)
    return ratio(signed, squares)


def correlation(space: ScaleSpace, layer: Layer, other: Layer) -> Floats:
    """mean x y / sqrt(mean x^2 mean y^2), for two detail layers, whose means are about 0."""
    x, y = space.values(layer), space.values(other)
    products = sum(np.vecdot(_rows(x, rows), _rows(y, rows)) for rows in strips(x))
    return ratio(products / space.domain_size(layer.inset), _rms(space, layer) * _rms(space, other))


def hue_contrast(space: ScaleSpace, layer: Layer) -> Floats:
    """mean |x| for a layer of a hue, on the hue's scale of -1 to 1."""
    return 2 * space.mean_magnitude(layer) / TOP


def hue_over_grey(space: ScaleSpace, layer: Layer, grey: Layer) -> Floats:
    """A hue's contrast over the relative contrast of grey, which is mean |y| / the mean grey."""
    low, high = (end.ravel() for end in space.grey_range())
    darkest = np.rint(ratio(low, high - low) * TOP)  # in steps of the grid, counted from black
    mean_grey = darkest + space.mean_magnitude(Layer(1, "smooth"))
    return ratio(hue_contrast(space, layer) * mean_grey, space.mean_magnitude(grey))


@cached
def _percentiles(space: ScaleSpace, channel: str) -> Floats:
    if channel == "grey":
        return filters.percentiles(space.grey(), space.mask(), GREY_PERCENTS)
    return filters.percentiles(space.smooth(1, channel), space.mask(), HUE_PERCENTS)


def grey_percentile(space: ScaleSpace, percent: int) -> Floats:
    """A percentile of the region's grey values, in 8-bit grey levels."""
    found: Floats = _percentiles(space, "grey")[GREY_PERCENTS.index(percent)]
    return found / grey_unit(space.batch.pixels.dtype)


def hue_percentile(space: ScaleSpace, layer: Layer, percent: int) -> Floats:
    """A percentile of the layer's hue, from -1 to 1."""
    found: Floats = _percentiles(space, layer.channel)[HUE_PERCENTS.index(percent)]
    return 2 * found / TOP - 1


# Sets of pixels


class PixelSet(NamedTuple):
    """The set that `cut` finds in a layer at one `level`.

    `cut(space, layer, levels)` finds the sets of all levels in one pass, as (levels, n, words).
    For a level below 0 the set lies *under* the threshold, and `cut` gives its complement.
    """

    cut: Callable[[ScaleSpace, Layer, tuple[float, ...]], Words]
    layer: Layer
    levels: tuple[float, ...]
    level: float

    @property
    def row(self) -> int:
        return self.levels.index(self.level)


def sets_of(
    cut: Callable[..., Words], layer: Layer, levels: Iterable[float]
) -> dict[float, PixelSet]:
    """The sets that are cut from a layer together, by level."""
    levels = tuple(levels)
    return {level: PixelSet(cut, layer, levels, level) for level in levels}


def above(image: Array, thresholds: Floats) -> Words:
    """The threshold sets of whole numbers (n, h, w), for thresholds (levels, n)."""
    # A value exactly on a threshold belongs to neither the bright nor the dark set.
    tops = np.where(np.signbit(thresholds), np.ceil(thresholds) - 1, np.floor(thresholds))
    return pack_where(np.greater, image, tops)


@cached
def threshold_sets(space: ScaleSpace, layer: Layer, levels: tuple[float, ...]) -> Words:
    """Threshold a layer at multiples of mean |x|, so that the sets do not depend on contrast."""
    return above(space.values(layer), np.array(levels)[:, None] * space.mean_magnitude(layer))


@cached
def rank_sets(space: ScaleSpace, layer: Layer, levels: tuple[float, ...]) -> Words:
    """Classify the pixels by how many of 8 neighbours are brighter, as in local binary patterns."""
    radius, image = RANK_RADII[layer.width], space.smooth(layer.width, "grey")
    ranks = filter_in_strips(lambda part: filters.brighter_neighbours(part, radius), radius, image)
    # From the very edge a step could clear the frame. So a region that is all edge has no ranks.
    inner = pack(space.depth() > 1)
    sets: Words = pack_where(np.equal, ranks, np.array(levels)[:, None]) & inner
    return sets


def _flags(*tests: Bools) -> Array:
    """Up to 8 tests of each pixel in one byte, so that a large image can be filtered in strips."""
    flags = np.zeros(tests[0].shape, np.uint8)
    for test in reversed(tests):
        flags += flags
        flags += test.view(np.uint8)
    return flags


def _packed_flags(flags: Array, tests: int) -> Words:
    return pack_where(np.bitwise_and, flags, 2 ** np.arange(tests)[:, None])


@cached
def form_sets(space: ScaleSpace, layer: Layer, _levels: tuple[float, ...]) -> Words:
    """Classify the pixels into `FORMS`, by the sum L and difference D of the principal curvatures.

    Where the slope does not prevail, |L| > 2 D is a peak or a pit, D > 2 |L| a saddle, and the rest
    a ridge or a valley. A pixel of a flat area is in no set.
    """

    def tests(image: Array, gap: Array, slope: Array) -> Array:
        total = filters.laplacian(image)
        bend = np.abs(total)
        # Curvature falls faster than slope as an image is smoothed, hence the factor.
        steep = slope > 3 * layer.width / 4 * np.maximum(bend, gap)
        return _flags(total < 0, total > 0, bend > 2 * gap, gap > 2 * bend, steep)

    image = space.smooth(layer.width, "grey")
    derivatives = (space.values(layer._replace(kind=kind)) for kind in ("lines", "slope"))
    flags = filter_in_strips(tests, 1, image, *derivatives)
    down, up, is_round, is_saddle, flank = _packed_flags(flags, 5)
    line = ~(is_round | is_saddle)
    bent = [is_round & down, line & down, is_saddle, line & up, is_round & up]
    return np.array([flank, *(form & ~flank for form in bent)])


@cached
def bits(space: ScaleSpace, pixels: PixelSet) -> Words:
    """The set itself, within its domain."""
    words = pixels.cut(space, pixels.layer, pixels.levels)[pixels.row]
    chosen: Words = ~words if pixels.level < 0 else words
    return chosen & space.packed_domain(pixels.layer.inset)


# The Minkowski functionals


@cached
def functionals(
    space: ScaleSpace, cut: Callable[..., Words], layer: Layer, levels: tuple[float, ...]
) -> Functionals:
    """The Minkowski curves: each functional at each level, as (levels, n)."""
    words, domain = cut(space, layer, levels), space.packed_domain(layer.inset)
    width = space.mask().shape[2]
    if words.nbytes < LARGE:
        return set_functionals(words, domain, width)
    # Counting needs a dozen copies of its sets, so large ones are counted one at a time.
    each = [astuple(set_functionals(one, domain, width)) for one in words]
    return Functionals(*np.stack(each, axis=1))


def area(space: ScaleSpace, pixels: PixelSet) -> Floats:
    """The area fraction, counted in the 2x2 windows of the domain."""
    cut, layer, levels, level = pixels
    fraction: Floats = functionals(space, cut, layer, levels).area[pixels.row]
    return 1 - fraction if level < 0 else fraction


def boundary(space: ScaleSpace, pixels: PixelSet) -> Floats:
    """The boundary length per pixel, which is the same for a set and its complement."""
    cut, layer, levels, _ = pixels
    length: Floats = functionals(space, cut, layer, levels).boundary[pixels.row]
    return length


def euler_number(space: ScaleSpace, pixels: PixelSet) -> Floats:
    """Objects minus holes, per 1,000 pixels. The holes of a complement are the set's objects."""
    cut, layer, levels, level = pixels
    number: Floats = functionals(space, cut, layer, levels).euler[pixels.row]
    return 1000 * (0 - number if level < 0 else number)  # Unlike -number, this is never -0.


@cached
def _shares(
    space: ScaleSpace, cut: Callable[..., Words], layer: Layer, levels: tuple[float, ...]
) -> Floats:
    covered = count(cut(space, layer, levels) & space.packed_domain(layer.inset))
    shares: Floats = covered / space.domain_size(layer.inset)
    return shares


def share(space: ScaleSpace, pixels: PixelSet) -> Floats:
    """p, counted in pixels. `area` counts windows instead."""
    cut, layer, levels, level = pixels
    fraction: Floats = _shares(space, cut, layer, levels)[pixels.row]
    return 1 - fraction if level < 0 else fraction


# Pairs of points, and pairs of sets


@cached
def _pair_starts(space: ScaleSpace, inset: int, lag: int) -> Words:
    """For four directions, the pixels of a domain whose partner `lag` away lies in it too."""
    domain, shape = space.packed_domain(inset), space.mask().shape[1:]
    return np.array([pair_starts(domain, shape, offset) for offset in offsets(lag)])


def _partners(space: ScaleSpace, words: Words, lag: int) -> Words:
    """For four directions, each pixel's bit replaced by that of the pixel `lag` away."""
    width = space.mask().shape[2]
    return np.array([ahead(words, down * width + right) for down, right in offsets(lag)])


def pair_counts(space: ScaleSpace, pixels: PixelSet, lag: int) -> tuple[Ints, Ints]:
    """The pairs `lag` apart in a set, and those in its domain, each as (4 directions, n)."""
    words, is_pair = bits(space, pixels), _pair_starts(space, pixels.layer.inset, lag)
    return count(_partners(space, words, lag) & words & is_pair), count(is_pair)


def covariance(space: ScaleSpace, pixels: PixelSet, lag: int) -> Floats:
    """The set covariance C(d): the probability that two points d apart both lie in the set."""
    both, pairs = pair_counts(space, pixels, lag)
    return ratio(both.sum(axis=0), pairs.sum(axis=0))


def clustering(space: ScaleSpace, pixels: PixelSet, lag: int) -> Floats:
    """The pair correlation C(d) / p^2: 1 by chance, and more for a clustered set."""
    return ratio(covariance(space, pixels, lag), share(space, pixels) ** 2)


def _direction_flags(image: Array, mask: Bools) -> Array:
    """The two direction tests of `parallelism`, and whether each is free of a tie."""
    down, across = filters.gradient(image, mask)
    diagonal = across * down
    across, down = np.abs(across, out=across), np.abs(down, out=down)
    return _flags(across > down, diagonal > 0, across != down, diagonal != 0)


@cached
def _directions(space: ScaleSpace, edges: PixelSet) -> Words:
    """For both direction tests, the pixels that pass, and the edge pixels without a tie."""
    image = space.smooth(edges.layer.width, "grey")
    flags = _packed_flags(filter_in_strips(_direction_flags, 1, image, space.mask()), 4)
    return np.array([flags[:2], flags[2:] & bits(space, edges)])


def parallelism(space: ScaleSpace, edges: PixelSet, lag: int) -> Floats:
    """How far edge pixels `lag` apart agree in direction: 1 parallel, 0 unrelated, -1 crossing.

    Each gradient is tested for |f_x| > |f_y| and for f_x f_y > 0. This is the share of the tests on
    which the two pixels agree, minus the share on which they differ. Ties are left out.
    """
    passed, decided = directions = _directions(space, edges)
    partners = _partners(space, directions, lag)
    pairs = partners[:, 1] & decided & _pair_starts(space, edges.layer.inset, lag)[:, None]
    tests, unlike = (count(s).sum(axis=(0, 1)) for s in (pairs, pairs & (partners[:, 0] ^ passed)))
    return ratio(tests - 2 * unlike, tests)


@cached
def _indicator(space: ScaleSpace, pixels: PixelSet, inset: int) -> tuple[Floats, Floats]:
    """The mean and the standard deviation of a set's indicator function within a domain."""
    mean = count(bits(space, pixels) & space.packed_domain(inset)) / space.domain_size(inset)
    return mean, np.sqrt(mean * (1 - mean))


def overlap(space: ScaleSpace, one: PixelSet, other: PixelSet) -> Floats:
    """The correlation (phi coefficient) of two sets' indicators, in the smaller domain."""
    inset = max(one.layer.inset, other.layer.inset)
    mean_a, std_a = _indicator(space, one, inset)
    mean_b, std_b = _indicator(space, other, inset)
    both = count(bits(space, one) & bits(space, other)) / space.domain_size(inset)
    return ratio(both - mean_a * mean_b, std_a * std_b)


# The pixels behind a measurement, given its arguments, in the shape of the batch


def _in_batch(space: ScaleSpace, words: Words) -> Bools:
    whole = np.zeros(space.batch.mask.shape, bool)
    whole[space.box()] = unpack(words, *space.mask().shape[1:])
    return whole


def show_sets(space: ScaleSpace, *arguments: object) -> Bools:
    """The intersection of the sets that are measured."""
    sets = [bits(space, pixels) for pixels in arguments if isinstance(pixels, PixelSet)]
    return _in_batch(space, np.bitwise_and.reduce(sets))


def show_strong(space: ScaleSpace, layer: Layer, *_: object) -> Bools:
    """Where |x| is above its mean."""
    mean = space.mean_magnitude(layer)[:, None, None]
    return _in_batch(space, pack(abs(space.values(layer)) > mean))

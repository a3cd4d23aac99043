"""The default descriptor, and its table of features.

The papers' slices are thin shells between two grey values, and noise breaks them into fragments.
The set of all pixels *above* a level is more stable, and is what a Boolean model describes. The
image is first decomposed by scale, so that each set shows structure of one size.

    filters, scale_space       exact smoothing and derivatives, and the layers that they give
    measures, zones, outline   what is measured on layers and sets, by zone, and on the mask
    definitions                the names, titles and meanings
    superseded                 the features that only models of format version 1 use

The features are chosen to depend little on the image's size: no range between extreme values, no
magnitude of a noisy estimate, and rare sets only at widths that a small image holds many times.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, lru_cache
from itertools import chain, combinations, pairwise, product
from types import MappingProxyType
from typing import Any

import numpy as np

from boolmodel.core.arrays import Bools, Floats
from boolmodel.texture import definitions, measures, outline, zones
from boolmodel.texture.batches import Batch
from boolmodel.texture.definitions import TEMPLATES, Definition, define, fill, layers_in, phrase_of
from boolmodel.texture.descriptor import Descriptor, Feature
from boolmodel.texture.measures import PixelSet, form_sets, rank_sets, sets_of, threshold_sets
from boolmodel.texture.scale_space import HUES, Cache, Layer, ScaleSpace, interior
from boolmodel.texture.superseded import superseded_definitions

WIDTHS = {"tone": (4,), "detail": (1, 2, 4, 8), "slope": (2, 4, 8, 16), "lines": (2, 4, 8)}
LAYERS = [interior(kind, width) for kind in WIDTHS for width in WIDTHS[kind]]

LAGS = (3, 7, 14)
"""Distances that whole diagonal steps also meet closely: 2.8, 7.1 and 14.1 pixels."""


def _thresholds(layer: Layer, *levels: float) -> dict[float, PixelSet]:
    return sets_of(threshold_sets, layer, levels)


# The sets, by width and then by level. Thresholds are in units of the layer's mean magnitude.
TONES = _thresholds(interior("tone", 4), -1.4, -0.7, 0, 0.7, 1.4)
SPOTS = {w: _thresholds(interior("detail", w), -2, -1, 0, 1, 2) for w in (1, 2, 4)}
SPOTS[8] = _thresholds(interior("detail", 8), -1, 0, 1)
EDGES = {w: _thresholds(interior("slope", w), 0.5, 1, 2) for w in (2, 4)}
EDGES[8] = _thresholds(interior("slope", 8), 1)
LINES = {w: _thresholds(interior("lines", w), 1) for w in (2, 4, 8)}
FORMS = {w: sets_of(form_sets, interior("lines", w), range(6)) for w in (2, 4, 8)}
RANKS = {w: sets_of(rank_sets, interior("smooth", w), range(9)) for w in (1, 2, 4)}
TINTS = {hue: _thresholds(interior("tone", 4, hue), 0) for hue in HUES}
PLACED = {w: _thresholds(Layer(w, "detail"), -2.4, -1.4, -0.6, 0, 0.6, 1.4, 2.8) for w in (4, 8)}


def _feature(
    template: str, family: str, measure: Callable[..., Floats], *arguments: Any, **options: Any
) -> Definition:
    """A feature of layers or of sets, worded by one of `TEMPLATES`."""
    phrase = fill(TEMPLATES[template], layers_in(arguments)[0], *map(phrase_of, arguments))
    is_of_sets = isinstance(arguments[0], PixelSet)
    options.setdefault("show", measures.show_sets if is_of_sets else measures.show_strong)
    return define(phrase, family, measure, *arguments, **options)


def _shape() -> Iterator[Definition]:
    """The shape of the mask."""
    for measure in outline.SHAPE_MEASURES:
        phrase = definitions.shape_phrase(measure.__name__)
        yield define(phrase, "shape", measure, needs="mask", show=outline.show_mask)


def _contrast() -> Iterator[Definition]:
    """The strength of each layer: in grey levels, against other layers, and against its mean."""
    for layer in LAYERS:
        yield _feature("mean", "contrast", measures.mean_contrast, layer, needs="brightness")
        yield _feature("rms", "contrast", measures.rms_contrast, layer, needs="brightness")
    for other, layer in combinations(LAYERS, 2):
        if other.width == layer.width or (other.kind, 2 * other.width) == (layer.kind, layer.width):
            yield _feature("ratio", "contrast", measures.contrast_ratio, layer, other)
    for layer in LAYERS:
        if layer.is_signed:
            yield _feature(f"{layer.kind} skew", "contrast", measures.skew, layer)
        if layer.width <= 2:
            yield _feature("sparsity", "contrast", measures.sparsity, layer)


def _colour() -> Iterator[Definition]:
    """How much each hue varies, and whether its detail follows that of grey."""
    for hue in HUES:
        yield _feature("hue mean", "colour", measures.hue_contrast, interior("tone", 4, hue))
    for width in WIDTHS["detail"]:
        grey, red, green = (interior("detail", width, channel) for channel in ("grey", *HUES))
        for layer in red, green:
            yield _feature("hue mean", "colour", measures.hue_contrast, layer)
            yield _feature("hue over grey", "colour", measures.hue_over_grey, layer, grey)
            yield _feature("hue skew", "colour", measures.skew, layer)
            yield _feature("hue with grey", "colour", measures.correlation, layer, grey)
        yield _feature("red with green", "colour", measures.correlation, red, green)


def _curves() -> Iterator[Definition]:
    """The Minkowski functionals of the threshold sets, and the share of each form of relief."""
    for family, curves in ("tones", [TONES]), ("spots", SPOTS.values()), ("edges", EDGES.values()):
        for pixels in chain.from_iterable(sets.values() for sets in curves):
            yield _feature("area", family, measures.area, pixels)
            yield _feature("boundary", family, measures.boundary, pixels)
            yield _feature("count", family, measures.euler_number, pixels)
    for sets in *LINES.values(), *FORMS.values(), *RANKS.values():
        for pixels in sets.values():
            yield _feature("share", "relief", measures.share, pixels)


def _pairs() -> Iterator[Definition]:
    """Two-point statistics."""
    for pixels, lag in product([SPOTS[2][0], SPOTS[4][0]], LAGS):
        yield _feature("covariance", "patchiness", measures.covariance, pixels, lag)
    for pixels, lag in product([SPOTS[2][-1], SPOTS[2][1], EDGES[2][1]], LAGS):
        yield _feature("clustering", "patchiness", measures.clustering, pixels, lag)
    for edges, lag in product(EDGES.values(), LAGS):
        yield _feature("parallel", "direction", measures.parallelism, edges[1], lag)


def _overlaps() -> Iterator[Definition]:
    """The correlations between sets of different layers."""
    sets = [
        TONES[0],
        *(spots[level] for spots in SPOTS.values() for level in (-1, 1)),
        *(strong[1] for strong in (*EDGES.values(), *LINES.values())),
        *(tints[0] for tints in TINTS.values()),
    ]
    pairs = [(one, other) for one, other in combinations(sets, 2) if one.layer != other.layer]
    for one, other in *pairs, *pairwise(spots[0] for spots in SPOTS.values()):
        yield _feature("overlap", "overlap", measures.overlap, one, other)


def _brightness() -> Iterator[Definition]:
    """Percentiles of the grey values."""
    for percent in measures.GREY_PERCENTS:
        phrase = definitions.grey_percentile_phrase(percent)
        yield define(phrase, "brightness", measures.grey_percentile, percent, needs="brightness")


def _places() -> Iterator[Definition]:
    """Where spots lie, from the region's centre to its surroundings."""
    for spots in PLACED.values():
        for pixels, zone in product(spots.values(), zones.ZONES):
            needs = "surroundings" if zone in zones.OUTER_ZONES else "mask"
            options = {"needs": needs, "show": zones.show_in_zone, "space": zones.Surroundings}
            yield _feature("place", "place", zones.zone_share, pixels, zone, **options)


def _hues() -> Iterator[Definition]:
    """Percentiles of each hue."""
    for hue, percent in product(HUES, measures.HUE_PERCENTS):
        phrase = definitions.hue_percentile_phrase(hue, percent)
        yield define(phrase, "colour", measures.hue_percentile, Layer(1, "smooth", hue), percent)


@cache
def feature_table() -> dict[str, Definition]:
    """The definition of every feature by name: the columns in order, then the superseded ones."""
    families = _shape, _contrast, _colour, _curves, _pairs, _overlaps, _brightness, _places, _hues
    rows = chain(*(family() for family in families), superseded_definitions())
    return {row.feature.name: row for row in rows}


@cache
def _features() -> dict[str, Feature]:
    return {name: row.feature for name, row in feature_table().items()}


@lru_cache(16)
def _plan(names: tuple[str, ...], has_colour: bool) -> list[tuple[int, Definition]]:
    """The features to measure, each with its column. Those of colour stay 0 for a grey image.

    They are sorted by their coarsest layer, so that few layers of a large image are held at once.
    """

    def order(row: Definition) -> tuple[Any, ...]:
        layers = [(layer.width, layer.channel, layer.kind) for layer in layers_in(row.arguments)]
        return bool(layers), row.space is ScaleSpace, row.space.__name__, max(layers, default=())

    rows = enumerate(feature_table()[name] for name in names)
    needed = [(k, row) for k, row in rows if has_colour or "colour" not in row.feature.needs]
    return sorted(needed, key=lambda step: order(step[1]))


def _spaces(batch: Batch, rows: Sequence[Definition]) -> dict[type[ScaleSpace], ScaleSpace]:
    """The scale spaces that these features need. Without masks, they are all the same."""
    shared, is_masked = Cache(), any(region.mask is not True for region in batch.regions)
    kinds = {row.space for row in rows}
    return {kind: (kind if is_masked else ScaleSpace)(batch, shared) for kind in kinds}


class MinkowskiCurves(Descriptor):
    """The shape, the place and the overlap of threshold sets, with contrast, colour and outline.

    It has no settings. The same picture at 8 or 16 bits, flipped or turned a quarter, gives the
    same features. Unlike the other descriptors it looks up to 8 pixels outside the mask. Features
    that are marked `superseded` serve older models, and are measured only when they are named.

    >>> image = np.zeros((48, 58), np.uint8)
    >>> image[14:18, 14:18] = image[29:33, 34:38] = 200
    >>> (row,) = MinkowskiCurves().transform([image], features=["detail4_brightest_count"])
    >>> round(row[0] / 1000 * 39 * 49)  # 4 pixels in from the frame, there are 39 x 49 windows
    2
    """

    def __init__(self) -> None:
        pass

    def describe_features(self) -> list[Feature]:
        return [feature for feature in _features().values() if not feature.superseded]

    def features_by_name(self) -> Mapping[str, Feature]:
        return MappingProxyType(_features())

    def margin(self) -> int:
        return zones.REACH

    def measure(self, batch: Batch, names: Sequence[str]) -> Floats:
        plan = _plan(tuple(names), batch.pixels.ndim == 4)
        spaces = _spaces(batch, [row for _, row in plan])
        table = np.zeros((len(names), len(batch.mask)))
        for column, row in plan:
            table[column] = row.measure(spaces[row.space], *row.arguments)
        return table.T

    def pictures(self, batch: Batch, names: Sequence[str]) -> list[Bools | None]:
        rows = [feature_table()[name] for name in names]
        spaces = _spaces(batch, rows)
        return [row.show(spaces[row.space], *row.arguments) if row.show else None for row in rows]

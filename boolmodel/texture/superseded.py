"""The features that only models of format version 1 use. This file is frozen: change no value.

They are measured up to the very edge of the mask, and several rest on a range between extreme
values, so they depend on the size at which a texture is cut. No learner is offered them.
spec/minkowski.md says what replaces each, and the released models in the tests pin their values.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import product

import numpy as np

from boolmodel.core.arrays import Floats, ratio
from boolmodel.geometry.binary import Words
from boolmodel.texture import measures
from boolmodel.texture.definitions import (
    EXCESSES,
    GRAINS,
    SIZES,
    TEMPLATES,
    Definition,
    Phrase,
    define,
    fill,
    more_than,
    phrase_of,
)
from boolmodel.texture.filters import offsets, percentiles
from boolmodel.texture.grey_levels import extremes
from boolmodel.texture.measures import PixelSet, above, sets_of, show_sets, threshold_sets
from boolmodel.texture.scale_space import HUES, Layer, ScaleSpace, cached
from boolmodel.texture.zones import OUTER_ZONES, ZONES, Surroundings, show_in_zone, zone_share

WIDTHS = (1, 2, 4, 8, 16)
SLOPES = {
    0.3: "all but the faintest",
    0.5: "faint or stronger",
    0.75: "moderate or stronger",
    1: "above-average",
    1.4: "clear",
    2: "strong",
    3: "very strong",
}
ALIGNMENT = Phrase(
    "{0}_alignment", "alignment of {0}", "alignment (0 none, 1 stripes) in {domain} of {0}"
)


class Inside(ScaleSpace):
    """The regions alone, but on the grey range of the regions with their surroundings."""

    def grey_range(self) -> tuple[Floats, Floats]:
        return Surroundings(self.batch, self.cache).grey_range()


@cached
def _smoothed_range(space: ScaleSpace) -> Floats:
    """The grey range with the surroundings, smoothed so that a hot pixel hardly counts."""
    wider = Surroundings(space.batch, space.cache) if isinstance(space, Inside) else space
    low, high = extremes(wider.smooth(4, "grey"), wider.mask())
    return (high - low).ravel()


@cached
def _mark_sets(space: ScaleSpace, layer: Layer, levels: tuple[float, ...]) -> Words:
    thresholds = np.array(levels)[:, None] * _smoothed_range(space)
    return above(space.values(layer), thresholds)


@cached
def _grey_sets(space: ScaleSpace, layer: Layer, levels: tuple[float, ...]) -> Words:
    image = space.smooth(layer.width, "grey")
    low, high = (end.ravel() for end in extremes(image, space.mask()))
    return above(image, low + np.floor(np.array(levels)[:, None] * (high - low)))


def _alignment(space: ScaleSpace, pixels: PixelSet) -> Floats:
    """How far a set's outline keeps to one direction, from 0 to about 1."""
    cut, layer, levels, _ = pixels
    alignment: Floats = measures.functionals(space, cut, layer, levels).anisotropy[pixels.row]
    return alignment


@cached
def _covariances(space: ScaleSpace, pixels: PixelSet, lag: int) -> Floats:
    """The mean and the range of the four directions' own C(d), as (2, n)."""
    # Sorted, so that the sum is the same however the picture is turned.
    chances = np.sort(ratio(*measures.pair_counts(space, pixels, lag)), axis=0)
    return np.array([chances.sum(axis=0) / 4, chances[-1] - chances[0]])


@cached
def _contrasts(space: ScaleSpace, layer: Layer) -> Floats:
    """The mean, the median and the 90th percentile of |x|, in grey levels, as (3, n)."""
    median, peak = percentiles(space.values(layer), space.mask(), (50, 90), signed=False)
    return np.array([space.mean_magnitude(layer), median, peak]) * space.grey_step()


def _row(space: ScaleSpace, table: Callable[..., Floats], row: int, *arguments: object) -> Floats:
    values: Floats = table(space, *arguments)[row]
    return values


def _relative_contrast(space: ScaleSpace, layer: Layer) -> Floats:
    return ratio(space.mean_magnitude(layer), _smoothed_range(space))


def _spots(width: int) -> dict[PixelSet, Phrase]:
    sets = sets_of(threshold_sets, Layer(width, "detail"), (-2.4, -1.4, -0.6, 0, 0.6, 1.4, 2.8))
    return {pixels: phrase_of(pixels) for pixels in sets.values()}


def _edges(width: int) -> dict[PixelSet, Phrase]:
    return {
        pixels: Phrase(
            f"edges{width}_over{round(100 * level)}",
            f"{SLOPES[level]} {GRAINS[width]} edges",
            f"edges about {width} px wide with {more_than(level)}the mean slope",
        )
        for level, pixels in sets_of(threshold_sets, Layer(width, "slope"), SLOPES).items()
    }


def _marks(width: int) -> dict[PixelSet, Phrase]:
    phrases, levels = {}, (-0.12, -0.06, -0.03, 0.03, 0.06, 0.12, 0.18)
    for level, pixels in sets_of(_mark_sets, Layer(width, "detail"), levels).items():
        sign, tone = ("minus", "dark") if level < 0 else ("plus", "bright")
        percent = round(100 * abs(level))
        phrases[pixels] = Phrase(
            f"marks{width}_{sign}{percent}",
            f"{tone} {SIZES[width]} marks of over {percent} % contrast",
            f"spots about {width} px wide that are {tone}er than the pixels around them by over "
            f"{percent} % of the grey range",
        )
    return phrases


def _greys() -> dict[PixelSet, Phrase]:
    sets = sets_of(_grey_sets, Layer(4, "smooth"), [k / 8 for k in range(1, 8)])
    return {
        pixels: Phrase(
            f"grey_over{k}",
            f"parts above {k}/8 of the grey range",
            f"the parts that, lightly smoothed, lie above {k}/8 of the region's grey range",
        )
        for k, pixels in enumerate(sets.values(), 1)
    }


def _curve_features(sets: dict[PixelSet, Phrase], family: str) -> Iterator[Definition]:
    functionals = {
        TEMPLATES["area"]: measures.area,
        TEMPLATES["boundary"]: measures.boundary,
        TEMPLATES["count"]: measures.euler_number,
        ALIGNMENT: _alignment,
    }
    for pixels, (template, measure) in product(sets, functionals.items()):
        phrase = fill(template, pixels.layer, sets[pixels])
        yield define(phrase, family, measure, pixels, show=show_sets, space=Inside)


def _place_features(sets: dict[PixelSet, Phrase], space: type[ScaleSpace]) -> Iterator[Definition]:
    for pixels, zone in product(sets, ZONES):
        if space is Surroundings or zone not in OUTER_ZONES:
            phrase = fill(TEMPLATES["place"], pixels.layer, sets[pixels], phrase_of(zone))
            needs = "surroundings" if zone in OUTER_ZONES else "mask"
            yield define(
                phrase,
                "place",
                zone_share,
                pixels,
                zone,
                needs=needs,
                show=show_in_zone,
                space=space,
            )


def _covariance_features() -> Iterator[Definition]:
    pixels, (name, title, meaning) = list(_spots(4).items())[3]  # the set above 0
    for lag in 2, 4, 8, 16:
        diagonal = f"{np.hypot(*offsets(lag)[2]):.1f} px on the diagonals"
        chance = f"chance that two points {lag} px apart ({diagonal}) both lie in {meaning}"
        mean = Phrase(f"{name}_covariance{lag}", f"{title} {lag} px apart", chance)
        spread = Phrase(
            f"{name}_grain{lag}",
            f"direction of {title} over {lag} px",
            f"range over four directions of the {chance}",
        )
        for row, phrase in enumerate([mean, spread]):
            arguments = _covariances, row, pixels, lag
            yield define(phrase, "patchiness", _row, *arguments, show=show_sets, space=Inside)


def _contrast_features(width: int) -> Iterator[Definition]:
    layer, finer = Layer(width, "detail"), Layer(width // 2, "detail")
    _, title, meaning = phrase_of(layer)
    statistics = {"mean": "mean", "median": "median", "peak": "90th percentile of the"}
    for row, (name, statistic) in enumerate(statistics.items()):
        phrase = Phrase(
            f"absolute_contrast{width}_{name}",
            f"{name} {title}",
            f"{statistic} {meaning}, in grey levels",
        )
        arguments = _contrasts, row, layer
        yield define(phrase, "contrast", _row, *arguments, needs="brightness", space=Inside)
    relative = f"mean {meaning}, as a share of the grey range"
    phrase = Phrase(f"contrast{width}", f"relative {title}", relative)
    yield define(phrase, "contrast", _relative_contrast, layer, space=Inside)
    if width > 1:
        relative = f"mean {meaning}, over that of detail half as wide"
        phrase = Phrase(f"contrast{width}_over_finer", f"{title} against finer", relative)
        yield define(phrase, "contrast", measures.contrast_ratio, layer, finer, space=Inside)


def _features() -> Iterator[Definition]:
    yield from _curve_features(_greys(), "brightness")
    yield from _place_features(_greys(), Inside)
    yield from _covariance_features()
    for width in 4, 8:
        yield from _curve_features(_edges(width), "edges")
        yield from _place_features(_edges(width), Surroundings)
    for sets in *map(_spots, (1, 2, 4, 8)), *map(_marks, (2, 4, 8)):
        yield from _curve_features(sets, "spots")
    for width in WIDTHS:
        yield from _contrast_features(width)
    for hue, width in product(HUES, WIDTHS):
        phrase = Phrase(
            f"colour_{hue}_contrast{width}",
            f"{GRAINS[width]} contrast in {EXCESSES[hue]}",
            f"mean contrast, in {EXCESSES[hue]}, of detail about {width} px wide",
        )
        yield define(phrase, "colour", measures.hue_contrast, Layer(width, "detail", hue))


def superseded_definitions() -> list[Definition]:
    """All the features of this file, marked as superseded."""
    return [row._replace(feature=replace(row.feature, superseded=True)) for row in _features()]

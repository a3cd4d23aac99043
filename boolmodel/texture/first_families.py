"""The families of features that are measured up to the very edge of the mask.

Those that tell where things lie in a cell, and the percentiles of grey and hue, are on offer. The
others are superseded by `boolmodel.texture.families`, since the frame biases them: one texture cut
at two sizes looks like two. They are kept for the models that use them.
"""

from collections.abc import Callable, Iterator

import numpy as np

from boolmodel.core.arrays import Bools, Floats, ratio
from boolmodel.geometry.binary import Words
from boolmodel.texture import curves, layers
from boolmodel.texture.contrast import hue_contrast, magnitude_ratio
from boolmodel.texture.curves import Member, Sets, by_mean_magnitude
from boolmodel.texture.exposure import grey_unit
from boolmodel.texture.layers import HUES, Layer, mean_magnitude
from boolmodel.texture.levels import extremes
from boolmodel.texture.recipes import (
    GRAINS,
    HUE_WORDS,
    SIZES,
    Recipe,
    declare,
    minkowski_curves,
    more_than,
    places,
    show_member,
    spots,
)
from boolmodel.texture.scales import TOP, quantiles
from boolmodel.texture.workspace import Workspace, remembered

WIDTHS = (1, 2, 4, 8, 16)
GREY_PERCENTS = {3: "darkest", 25: "darker", 50: "middling", 75: "brighter", 97: "brightest"}
HUE_PERCENTS = {10: "least", 50: "typical", 90: "greatest"}
SPOTS = {
    "darkest": ("very dark", -2.4),
    "dark": ("dark", -1.4),
    "dim": ("slightly dark", -0.6),
    "half": ("locally brighter", 0),
    "light": ("slightly bright", 0.6),
    "bright": ("bright", 1.4),
    "brightest": ("very bright", 2.8),
}
SLOPES = {
    30: "all but the faintest",
    50: "faint or stronger",
    75: "moderate or stronger",
    100: "above-average",
    140: "clear",
    200: "strong",
    300: "very strong",
}


def _edges(view: str, width: int) -> Sets:
    members = (
        Member(
            f"edges{width}_over{percent}",
            f"{words} {GRAINS[width]} edges",
            f"edges about {width} px wide with {more_than(percent / 100)}the mean slope",
            percent / 100,
        )
        for percent, words in SLOPES.items()
    )
    return Sets(Layer(view, width, "slope"), tuple(members), by_mean_magnitude)


def _marks(width: int) -> Sets:
    members = (
        Member(
            f"marks{width}_{sign}{percent}",
            f"{tone} {SIZES[width]} marks of over {percent} % contrast",
            f"spots about {width} px wide that are {tone}er than the pixels around them by over "
            f"{percent} % of the grey range",
            percent / 100 * (-1 if sign == "minus" else 1),
        )
        for sign, tone, percents in (
            ("minus", "dark", (12, 6, 3)),
            ("plus", "bright", (3, 6, 12, 18)),
        )
        for percent in percents
    )
    return Sets(Layer("inside", width, "band"), tuple(members), _by_grey_range)


def _greys() -> Sets:
    members = (
        Member(
            f"grey_over{k}",
            f"parts above {k}/8 of the grey range",
            f"the parts that, lightly smoothed, lie above {k}/8 of the region's grey range",
            k / 8,
        )
        for k in range(1, 8)
    )
    return Sets(Layer("inside", 4, "smooth"), tuple(members), _by_own_range)


@remembered
def _grey_range(work: Workspace) -> Floats:
    """That of the region with its surroundings, smoothed so that a hot pixel hardly counts."""
    low, high = extremes(layers.smooth(work, "surroundings", 4), layers.mask(work, "surroundings"))
    return (high - low).ravel()


def _by_grey_range(work: Workspace, sets: Sets) -> Words:
    heights = sets.heights * _grey_range(work)
    return curves.above(layers.values(work, sets.layer), heights)


def _by_own_range(work: Workspace, sets: Sets) -> Words:
    picture = layers.smooth(work, sets.layer.view, sets.layer.width)
    low, high = (end.ravel() for end in extremes(picture, layers.domain(work, sets.layer)))
    return curves.above(picture, low + np.floor(sets.heights * (high - low)))


@remembered
def _grey_percentiles(work: Workspace) -> Floats:
    found = quantiles(layers.grey(work, "region"), layers.mask(work, "region"), (*GREY_PERCENTS,))
    return found / grey_unit(work.batch.pixels.dtype)


@remembered
def _hue_percentiles(work: Workspace, hue: str) -> Floats:
    found = quantiles(layers.smooth(work, hue, 1), layers.mask(work, hue), (*HUE_PERCENTS,))
    return 2 * found / TOP - 1


@remembered
def _contrasts(work: Workspace, band: Layer) -> Floats:
    """The mean, the median and the 90th percentile of |band|, in grey levels."""
    median, peak = quantiles(
        layers.values(work, band), layers.domain(work, band), (50, 90), signed=False
    )
    return np.array([mean_magnitude(work, band), median, peak]) * layers.grey_levels(work, "inside")


def _row(work: Workspace, table: Callable[..., Floats], row: int, *arguments: object) -> Floats:
    values: Floats = table(work, *arguments)[row]
    return values


def _share_of_range(work: Workspace, band: Layer) -> Floats:
    return ratio(mean_magnitude(work, band), _grey_range(work))


def _show_covariance(
    work: Workspace, _table: object, _row: int, sets: Sets, k: int, _lag: int
) -> Bools:
    return show_member(work, sets, k)


def _curves(sets: Sets, family: str) -> Iterator[Recipe]:
    return minkowski_curves(
        sets, family, ("area", "boundary", "count", "alignment"), superseded=True
    )


def _covariance_recipes(sets: Sets) -> Iterator[Recipe]:
    k = list(SPOTS).index("half")
    name, title, things, _ = sets.members[k]
    for lag in 2, 4, 8, 16:
        diagonal = f"{np.hypot(*curves.offsets(lag)[2]):.1f} px on the diagonals"
        chance = f"chance that two points {lag} px apart ({diagonal}) both lie in {things}"
        for row, words in enumerate(
            [
                (f"{name}_covariance{lag}", f"{title} {lag} px apart", chance),
                (
                    f"{name}_grain{lag}",
                    f"direction of {title} over {lag} px",
                    f"range over four directions of the {chance}",
                ),
            ]
        ):
            feature = declare(*words, "patchiness", sets.layer, superseded=True)
            arguments = curves.covariances, row, sets, k, lag
            yield Recipe(feature, sets.layer, _row, arguments, _show_covariance)


def _contrast_recipes(width: int) -> Iterator[Recipe]:
    band, finer = Layer("inside", width, "band"), Layer("inside", width // 2, "band")
    title, meaning = f"{GRAINS[width]} contrast", f"contrast of detail about {width} px wide"
    kinds = {"mean": "mean", "median": "median", "peak": "90th percentile of the"}
    for row, (name, kind) in enumerate(kinds.items()):
        feature = declare(
            f"absolute_contrast{width}_{name}",
            f"{name} {title}",
            f"{kind} {meaning}, in grey levels",
            "contrast",
            needs=["brightness"],
            superseded=True,
        )
        yield Recipe(feature, band, _row, (_contrasts, row, band))
    words = f"relative {title}", f"mean {meaning}, as a share of the grey range"
    feature = declare(f"contrast{width}", *words, "contrast", band, superseded=True)
    yield Recipe(feature, band, _share_of_range, (band,))
    if width > 1:
        words = f"{title} against finer", f"mean {meaning}, over that of detail half as wide"
        feature = declare(f"contrast{width}_over_finer", *words, "contrast", finer, superseded=True)
        yield Recipe(feature, band, magnitude_ratio, (band, finer))


def _colour_recipes(hue: str) -> Iterator[Recipe]:
    layer, excess = Layer(hue, 1, "smooth"), HUE_WORDS[hue]
    for row, (percent, words) in enumerate(HUE_PERCENTS.items()):
        meaning = f"excess of {excess} (-1 to 1) at percentile {percent}"
        feature = declare(f"colour_{hue}{percent}", f"{words} {excess}", meaning, "colour", layer)
        yield Recipe(feature, layer, _row, (_hue_percentiles, row, hue))
    for width in WIDTHS:
        band = Layer(hue, width, "band")
        feature = declare(
            f"colour_{hue}_contrast{width}",
            f"{GRAINS[width]} contrast in {excess}",
            f"mean contrast, in {excess}, of detail about {width} px wide",
            "colour",
            band,
            superseded=True,
        )
        yield Recipe(feature, band, hue_contrast, (band,))


def recipes() -> Iterator[Recipe]:
    """All of them, in the order of their columns."""
    first_of_all = Layer("inside", 1, "")  # Sorting needs a copy of the image, so no layer is held.
    for row, (percent, words) in enumerate(GREY_PERCENTS.items()):
        meaning = f"grey level (0 to 255) at percentile {percent}"
        title = f"brightness of the {words} parts"
        feature = declare(
            f"absolute_grey{percent}", title, meaning, "brightness", needs=["brightness"]
        )
        yield Recipe(feature, first_of_all, _row, (_grey_percentiles, row))
    for width in 4, 8:
        yield from places(_edges("surroundings", width), superseded=True)
        yield from places(spots(Layer("surroundings", width, "band"), "spots", SPOTS))
    for width in WIDTHS:
        if width == 4:
            yield from _curves(greys := _greys(), "brightness")
            yield from places(greys, superseded=True)
        if width in (4, 8):
            yield from _curves(_edges("inside", width), "edges")
        if width < 16:
            sets = spots(Layer("inside", width, "band"), "spots", SPOTS)
            yield from _curves(sets, "spots")
        if width == 4:
            yield from _covariance_recipes(sets)
        if width in (2, 4, 8):
            yield from _curves(_marks(width), "spots")
        yield from _contrast_recipes(width)
    for hue in HUES:
        yield from _colour_recipes(hue)

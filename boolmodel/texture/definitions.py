"""How a feature of the default descriptor is defined, and how it is put into words.

Layers, sets and zones each have a `Phrase`. A feature's phrase is one of `TEMPLATES`, filled in
with the phrases of the arguments that its measuring function takes.
"""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from boolmodel.core.arrays import Bools, Floats
from boolmodel.texture.descriptor import Feature
from boolmodel.texture.measures import FORMS, RANK_RADII, PixelSet, form_sets, rank_sets
from boolmodel.texture.scale_space import HUES, Layer, ScaleSpace


class Phrase(NamedTuple):
    """Something in words, as in `Feature`."""

    name: str
    title: str
    meaning: str


class Definition(NamedTuple):
    """`measure(space, *arguments)` is the feature, and `show(space, *arguments)` its pixels."""

    feature: Feature
    measure: Callable[..., Floats]
    arguments: tuple[Any, ...]
    show: Callable[..., Bools] | None
    space: type[ScaleSpace]


def layers_in(arguments: Iterable[object]) -> list[Layer]:
    """The layers that a measurement with these arguments reads."""
    layers = (each.layer if isinstance(each, PixelSet) else each for each in arguments)
    return [layer for layer in layers if isinstance(layer, Layer)]


def define(
    phrase: Phrase,
    family: str,
    measure: Callable[..., Floats],
    *arguments: Any,
    needs: str = "",
    show: Callable[..., Bools] | None = None,
    space: type[ScaleSpace] = ScaleSpace,
) -> Definition:
    """Define a feature. Its confounder, and whether it needs colour, follow from its layers."""
    layers = layers_in(arguments)
    if any(layer.channel in HUES for layer in layers):
        needs = confounder = "colour"
    elif needs == "brightness":
        confounder = "absolute brightness"
    else:
        confounder = "the finest detail" if any(layer.width <= 2 for layer in layers) else ""
    name, title, meaning = phrase
    feature = Feature(name, meaning, family, frozenset([needs] if needs else []), title, confounder)
    return Definition(feature, measure, arguments, show, space)


SIZES = {1: "pixel-sized", 2: "tiny", 4: "small", 8: "large", 16: "very large"}
GRAINS = {1: "finest", 2: "fine", 4: "medium", 8: "coarse", 16: "very coarse"}
EXCESSES = {"red": "red over green", "green": "green over blue"}

# For each kind of layer, the title and the meaning of its magnitude.
LAYERS = {
    "tone": ("uneven brightness", "deviation from the mean grey (without detail under {width} px)"),
    "detail": ("{grain} contrast", "contrast of detail about {width} px wide"),
    "slope": ("strength of {grain} edges", "rise over 2 px of edges about {width} px wide"),
    "lines": (
        "strength of {grain} lines",
        "difference in curvature across and along lines about {width} px wide",
    ),
}
HUE_LAYERS = {
    "tone": Phrase(
        "colour_{hue}_spread",
        "unevenness of {hue}",
        "deviation in the excess of {excess} (without detail under {width} px)",
    ),
    "detail": Phrase(
        "colour_{hue}_detail{width}",
        "{grain} mottling in {hue}",
        "contrast, in the excess of {excess}, of detail about {width} px wide",
    ),
}

# For each level of a set, the end of its name and the adjective in its title.
SPOT_LEVELS: dict[float, tuple[str, str]] = {
    **dict.fromkeys([-2.4, -2], ("darkest", "very dark")),
    **dict.fromkeys([-1.4, -1], ("dark", "dark")),
    -0.6: ("dim", "slightly dark"),
    0: ("half", "locally brighter"),
    0.6: ("light", "slightly bright"),
    **dict.fromkeys([1, 1.4], ("bright", "bright")),
    **dict.fromkeys([2, 2.8], ("brightest", "very bright")),
}
TONE_LEVELS = {
    -1.4: ("darkest", "darkest"),
    -0.7: ("dark", "dark"),
    0: ("half", "brighter"),
    0.7: ("bright", "bright"),
    1.4: ("brightest", "brightest"),
}
EDGE_LEVELS = {0.5: ("faint", "faint or stronger "), 1: ("clear", ""), 2: ("strong", "strong ")}

RANK_TITLES = (
    "summits",
    "near-summits",
    "crests",
    "shoulders",
    "even slopes",
    "footslopes",
    "troughs",
    "near-hollows",
    "hollows",
)
FORM_WORDS = {
    "flank": ("slopes", "slopes more than it bends"),
    "peak": ("peaks", "bends down both ways"),
    "ridge": ("ridges", "bends down one way"),
    "saddle": ("saddles", "bends up one way and down the other"),
    "valley": ("valleys", "bends up one way"),
    "pit": ("pits", "bends up both ways"),
}
ZONE_WORDS = {
    "outside": ("further outside", "the ring from 4 px to 8 px outside the region"),
    "fringe": ("just outside", "the ring up to 3 px outside the region"),
    "edge": ("on the edge", "the region's edge (up to 10 % of its depth)"),
    "rim": ("in the rim", "the region's rim (10 to 25 % of its depth)"),
    "middle": ("halfway in", "the region's middle ring (25 to 55 % of its depth)"),
    "centre": ("near the centre", "the region's centre (beyond 55 % of its depth)"),
}
GREY_PERCENTILE_TITLES = {
    3: "darkest",
    25: "darker",
    50: "middling",
    75: "brighter",
    97: "brightest",
}
HUE_PERCENTILE_TITLES = {10: "least", 50: "typical", 90: "greatest"}
SHAPES = {
    "area": ("size of the region", "area of the region, in pixels"),
    "elongation": ("elongation", "length over width of the ellipse that fits the region"),
    "roundness": ("roundness", "roundness of the region (4 pi area / outline^2; 1 for a disc)"),
    "solidity": ("solidity", "share of its convex hull that the region fills"),
    "raggedness": ("ragged outline", "length of the region's outline over that of its convex hull"),
    "ellipticity": (
        "likeness to an ellipse",
        "area of the region over that of the ellipse that fits it",
    ),
    "waviness": (
        "wavy outline",
        "length of the region's outline over that of the ellipse that fits it",
    ),
}

# {0} and {1} stand for the name, the title or the meaning of the first and the second argument.
TEMPLATES = {
    "mean": Phrase("absolute_{0}", "{0}", "mean {0}, in grey levels"),
    "rms": Phrase(
        "absolute_{0}_rms", "{0}, where it stands out", "root mean square {0}, in grey levels"
    ),
    "ratio": Phrase("{0}_over_{1}", "{0} against {1}", "mean {0}, over the mean {1}"),
    "tone skew": Phrase(
        "{0}_skew",
        "bright rather than dark extremes",
        "balance (-1 all dark, 1 all bright) of the squared {0}",
    ),
    "detail skew": Phrase(
        "{0}_skew",
        "bright rather than dark {size} spots",
        "balance (-1 all dark, 1 all bright) of the squared {0}",
    ),
    "sparsity": Phrase(
        "{0}_sparsity", "{0}, gathered in few places", "root mean square {0}, over its mean"
    ),
    "hue mean": Phrase("{0}", "{0}", "mean {0}"),
    "hue over grey": Phrase(
        "{0}_over_grey",
        "{0} rather than grey",
        "mean {0}, over its contrast in grey as a share of the mean grey",
    ),
    "hue skew": Phrase(
        "{0}_skew",
        "{size} spots that stand out as more {hue}",
        "balance (-1 all less, 1 all more) of the squared {0}",
    ),
    "hue with grey": Phrase(
        "{0}_with_grey",
        "{size} spots that are both bright and {hue}",
        "correlation between brightness and the excess of {excess} in detail about {width} px wide",
    ),
    "red with green": Phrase(
        "{0}_with_green",
        "{size} spots that range from blue to red",
        "correlation between the excesses of red over green and of green over blue in detail "
        "about {width} px wide",
    ),
    "share": Phrase("{0}_share", "cover of {0}", "share of {domain} made up of {0}"),
    "area": Phrase("{0}_area", "cover of {0}", "share of {domain} covered by {0}"),
    "boundary": Phrase(
        "{0}_boundary", "outline of {0}", "length of outline, per pixel of {domain}, of {0}"
    ),
    "count": Phrase(
        "{0}_count", "number of {0}", "number (less holes, per 1,000 pixels of {domain}) of {0}"
    ),
    "covariance": Phrase(
        "{0}_covariance{1}",
        "{0} {1} px apart",
        "chance that two points {1} px apart both lie in {0}",
    ),
    "clustering": Phrase(
        "{0}_clustering{1}",
        "clumping of {0} over {1} px",
        "pair correlation at {1} px (1 by chance, more in clumps) of {0}",
    ),
    "parallel": Phrase(
        "{0}_parallel{1}",
        "parallel {0} {1} px apart",
        "agreement in direction (0 none, 1 parallel), {1} px apart, of {0}",
    ),
    "overlap": Phrase(
        "{0}_with_{1}",
        "overlap of {0} with {1}",
        "correlation between lying in {0}, and lying in {1}",
    ),
    "place": Phrase("{0}_at_{1}", "{0} {1}", "share of {1} covered by {0}"),
}


def fill(template: Phrase, layer: Layer, *parts: Phrase) -> Phrase:
    """Fill a template with some phrases, and with the words for a layer's width and channel."""
    words = {
        "width": layer.width,
        "size": SIZES[layer.width],
        "grain": GRAINS[layer.width],
        "hue": layer.channel,
        "excess": EXCESSES.get(layer.channel),
        "domain": "the region's interior" if layer.inset else "the region",
    }
    fields = zip(template, *parts, strict=True)
    return Phrase(*(text.format(*fillers, **words) for text, *fillers in fields))


def phrase_of(argument: Layer | PixelSet | str | int) -> Phrase:
    """A layer's magnitude, a set, a zone or a lag, in words.

    >>> phrase_of(Layer(4, "detail"))
    Phrase(name='detail4', title='medium contrast', meaning='contrast of detail about 4 px wide')
    """
    if isinstance(argument, PixelSet):
        return _set_phrase(argument)
    if isinstance(argument, Layer) and argument.channel in HUES:
        return fill(HUE_LAYERS[argument.kind], argument)
    if isinstance(argument, Layer):
        return fill(Phrase(argument.kind + "{width}", *LAYERS[argument.kind]), argument)
    if isinstance(argument, str):
        return Phrase(argument, *ZONE_WORDS[argument])
    return Phrase(*[str(argument)] * 3)


def more_than(factor: float) -> str:
    """The words that go before "the mean" to say that it is exceeded by this factor."""
    return "more than " if factor == 1 else f"over {factor:g} times "


def _set_phrase(pixels: PixelSet) -> Phrase:
    """A set in words. Its title is a plural, such as "bright small spots"."""
    cut, (width, kind, channel, inset), _, level = pixels
    size, grain = SIZES[width], GRAINS[width]
    if cut is rank_sets:
        seen = f"that, seen at a width of {width} px, have" if width > 1 else "with"
        neighbours = f"their 8 neighbours about {RANK_RADII[width]} px away"
        meaning = f"pixels {seen} {level} brighter among {neighbours}"
        return Phrase(f"rank{width}_{level}", f"{size} {RANK_TITLES[pixels.row]}", meaning)
    if cut is form_sets:
        title, behaviour = FORM_WORDS[FORMS[pixels.row]]
        meaning = f"places where the grey surface, seen at a width of {width} px, {behaviour}"
        return Phrase(f"form{width}_{FORMS[pixels.row]}", f"{size} {title}", meaning)
    if channel in HUES:
        excess = f"more than the mean excess of {EXCESSES[channel]}"
        meaning = f"the parts that, lightly smoothed, have {excess}"
        return Phrase(f"more_{channel}", f"the more {channel} parts", meaning)
    if kind == "tone":
        name, adjective = TONE_LEVELS[level]
        side = "darker" if level < 0 else "brighter"
        by = f" by {more_than(abs(level))}the mean deviation" if level else ""
        meaning = f"the parts that, lightly smoothed, are {side} than the mean{by}"
        return Phrase(f"tone{width}_{name}", f"the {adjective} parts", meaning)
    if kind == "slope":
        name, adjective = EDGE_LEVELS[level]
        meaning = f"edges about {width} px wide with {more_than(level)}the mean slope"
        return Phrase(f"slope{width}_{name}", f"{adjective}{grain} edges", meaning)
    if kind == "lines":
        meaning = f"lines about {width} px wide, whose two curvatures differ by more than the mean"
        return Phrase(f"lines{width}", f"{grain} lines", meaning)
    name, adjective = SPOT_LEVELS[level]
    strength = f" with {more_than(abs(level))}the mean contrast at that width" if level else ""
    meaning = f"{'dark' if level < 0 else 'bright'} spots about {width} px wide{strength}"
    stem = "detail" if inset else "spots"
    return Phrase(f"{stem}{width}_{name}", f"{adjective} {size} spots", meaning)


def shape_phrase(name: str) -> Phrase:
    return Phrase(f"shape_{name}", *SHAPES[name])


def grey_percentile_phrase(percent: int) -> Phrase:
    title = f"brightness of the {GREY_PERCENTILE_TITLES[percent]} parts"
    return Phrase(
        f"absolute_grey{percent}", title, f"grey level (0 to 255) at percentile {percent}"
    )


def hue_percentile_phrase(hue: str, percent: int) -> Phrase:
    title = f"{HUE_PERCENTILE_TITLES[percent]} {EXCESSES[hue]}"
    meaning = f"excess of {EXCESSES[hue]} (-1 to 1) at percentile {percent}"
    return Phrase(f"colour_{hue}{percent}", title, meaning)

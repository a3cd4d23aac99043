"""The families of features that are measured in a region's interior, the simplest first.

They are chosen so that the frame adds little: no range from a least to a greatest value, no
distance of a noisy estimate from 0, and rare sets only at widths that a small image holds often.
"""

from collections.abc import Callable, Iterator
from itertools import combinations, pairwise
from typing import NamedTuple

from boolmodel.core.arrays import Bools, Floats
from boolmodel.geometry.binary import pack
from boolmodel.texture import contrast, curves, layers, outline
from boolmodel.texture.curves import Sets
from boolmodel.texture.layers import SIGNED, Layer, interior
from boolmodel.texture.recipes import (
    GRAINS,
    HUE_WORDS,
    SIZES,
    Recipe,
    declare,
    minkowski_curves,
    show_member,
)
from boolmodel.texture.sets import (
    CURVATURE,
    EDGES,
    GREYS,
    LINES,
    RANKS,
    SPOTS,
    TINTED,
    parallelism,
    pick,
)
from boolmodel.texture.workspace import Workspace

LAGS = (3, 7, 14)
"""Lengths that whole steps along a diagonal meet closely too: 2.8, 7.1 and 14.1 pixels."""


class Kind(NamedTuple):
    """A kind of layer in words, and the widths at which it is measured."""

    name: str
    title: str  # with a gap for a word such as "fine"
    meaning: str  # of its magnitude, with a gap for the width
    widths: tuple[int, ...]


KINDS = {
    "deviation": Kind(
        "tone",
        "uneven brightness",
        "deviation from the mean grey (without detail under {} px)",
        (4,),
    ),
    "band": Kind("detail", "{} contrast", "contrast of detail about {} px wide", (1, 2, 4, 8)),
    "slope": Kind(
        "slope", "strength of {} edges", "rise over 2 px of edges about {} px wide", (2, 4, 8, 16)
    ),
    "gap": Kind(
        "lines",
        "strength of {} lines",
        "difference in curvature across and along lines about {} px wide",
        (2, 4, 8),
    ),
}
LAYERS = [interior(kind, width) for kind in KINDS for width in KINDS[kind].widths]


def _words(layer: Layer) -> tuple[str, str, str]:
    """The name, the title and the meaning of a layer's magnitude."""
    name, title, meaning, _ = KINDS[layer.kind]
    return f"{name}{layer.width}", title.format(GRAINS[layer.width]), meaning.format(layer.width)


def _show_strong(work: Workspace, layer: Layer, *_: object) -> Bools:
    """Where a layer's magnitude is above its mean."""
    mean = layers.mean_magnitude(work, layer)[:, None, None]
    return layers.in_batch(work, layer, pack(abs(layers.values(work, layer)) > mean))


def _recipe(
    name: str, title: str, meaning: str, measure: Callable[..., Floats], *used: Layer
) -> Recipe:
    """A feature of the strength of some layers."""
    in_grey_levels = measure in (contrast.mean_in_grey_levels, contrast.rms_in_grey_levels)
    family = "contrast" if used[0].view == "region" else "colour"
    feature = declare(name, title, meaning, family, *used, needs=["brightness"] * in_grey_levels)
    return Recipe(feature, used[0], measure, used, _show_strong)


def _contrasts() -> Iterator[Recipe]:
    """How strong each layer is: in grey levels, against other layers, and against its own mean."""
    for layer in LAYERS:
        name, title, meaning = _words(layer)
        meaning += ", in grey levels"
        yield _recipe(
            f"absolute_{name}", title, f"mean {meaning}", contrast.mean_in_grey_levels, layer
        )
        words = (
            f"absolute_{name}_rms",
            f"{title}, where it stands out",
            f"root mean square {meaning}",
        )
        yield _recipe(*words, contrast.rms_in_grey_levels, layer)
    for other, layer in combinations(LAYERS, 2):
        if other.width == layer.width or (other.kind, 2 * other.width) == (layer.kind, layer.width):
            forms = "{}_over_{}", "{} against {}", "mean {}, over the mean {}"
            name, title, meaning = map(str.format, forms, _words(layer), _words(other))
            yield _recipe(name, title, meaning, contrast.magnitude_ratio, layer, other)
    for layer in LAYERS:
        name, title, meaning = _words(layer)
        if layer.kind in SIGNED:
            things = f"{SIZES[layer.width]} spots" if layer.kind == "band" else "extremes"
            balance = f"balance (-1 all dark, 1 all bright) of the squared {meaning}"
            yield _recipe(
                f"{name}_skew", f"bright rather than dark {things}", balance, contrast.skew, layer
            )
        if layer.width <= 2:
            words = (
                f"{name}_sparsity",
                f"{title}, gathered in few places",
                f"root mean square {meaning}, over its mean",
            )
            yield _recipe(*words, contrast.sparsity, layer)


def _colours() -> Iterator[Recipe]:
    """How much each hue varies, and whether its detail follows that of grey."""
    for hue, excess in HUE_WORDS.items():
        meaning = f"mean deviation in the excess of {excess} (without detail under 4 px)"
        words = f"colour_{hue}_spread", f"unevenness of {hue}", meaning
        yield _recipe(*words, contrast.hue_contrast, TINTED[hue].layer)
    for width in KINDS["band"].widths:
        grey, red, green = (interior("band", width, view) for view in ("region", *HUE_WORDS))
        spots, detail = f"{SIZES[width]} spots", f"detail about {width} px wide"
        for band in red, green:
            hue, excess = band.view, HUE_WORDS[band.view]
            name, title = f"colour_{hue}_detail{width}", f"{GRAINS[width]} mottling in {hue}"
            strength = f"contrast, in the excess of {excess}, of {detail}"
            yield _recipe(name, title, f"mean {strength}", contrast.hue_contrast, band)

            meaning = f"mean {strength}, over its contrast in grey as a share of the mean grey"
            words = f"{name}_over_grey", f"{title} rather than grey", meaning
            yield _recipe(*words, contrast.hue_over_grey, band, grey)

            meaning = f"balance (-1 all less, 1 all more) of the squared {strength}"
            words = f"{name}_skew", f"{spots} that stand out as more {hue}", meaning
            yield _recipe(*words, contrast.skew, band)

            meaning = f"correlation between brightness and the excess of {excess} in {detail}"
            words = f"{name}_with_grey", f"{spots} that are both bright and {hue}", meaning
            yield _recipe(*words, contrast.correlation, band, grey)
        meaning = (
            f"correlation between the excesses of red over green and of green over blue in {detail}"
        )
        words = (
            f"colour_red_detail{width}_with_green",
            f"{spots} that range from blue to red",
            meaning,
        )
        yield _recipe(*words, contrast.correlation, red, green)


def _curves() -> Iterator[Recipe]:
    """The Minkowski functionals of every set."""
    for family, layered in ("tones", [GREYS]), ("spots", SPOTS.values()), ("edges", EDGES.values()):
        for sets in layered:
            yield from minkowski_curves(sets, family, ["area", "boundary", "count"])
    for sets in *LINES.values(), *CURVATURE.values(), *RANKS.values():
        yield from minkowski_curves(sets, "relief", ["share"])


def _pairs() -> Iterator[Recipe]:
    """What two points some way apart have in common."""
    by_measure = {
        curves.covariance: (
            ("covariance", "patchiness", "{} {} px apart"),
            "chance that two points {1} px apart both lie in {0}",
            [pick(SPOTS[width], "half") for width in (2, 4)],
        ),
        curves.clustering: (
            ("clustering", "patchiness", "clumping of {} over {} px"),
            "pair correlation at {1} px (1 by chance, more in clumps) of {0}",
            [pick(SPOTS[2], "dark"), pick(SPOTS[2], "bright"), pick(EDGES[2], "clear")],
        ),
        parallelism: (
            ("parallel", "direction", "parallel {} {} px apart"),
            "agreement in direction (0 none, 1 parallel), {1} px apart, of {0}",
            [pick(edges, "clear") for edges in EDGES.values()],
        ),
    }
    for measure, ((suffix, family, title), meaning, chosen) in by_measure.items():
        for sets, k in chosen:
            member = sets.members[k]
            for lag in LAGS:
                feature = declare(
                    f"{member.name}_{suffix}{lag}",
                    title.format(member.title, lag),
                    meaning.format(member.meaning, lag),
                    family,
                    sets.layer,
                )
                yield Recipe(feature, sets.layer, measure, (sets, k, lag), show_member)


def _show_both(work: Workspace, one: tuple[Sets, int], other: tuple[Sets, int]) -> Bools:
    both: Bools = show_member(work, *one) & show_member(work, *other)
    return both


def _overlaps() -> Iterator[Recipe]:
    """Which layers go together."""
    marked = [
        pick(GREYS, "half"),
        *(pick(spots, level) for spots in SPOTS.values() for level in ("dark", "bright")),
        *(pick(edges, "clear") for edges in EDGES.values()),
        *map(pick, [*LINES.values(), *TINTED.values()]),
    ]
    pairs = [(one, other) for one, other in combinations(marked, 2) if one[0] is not other[0]]
    pairs += pairwise(pick(spots, "half") for spots in SPOTS.values())
    for pair in pairs:
        one, other = (sets.members[k] for sets, k in pair)
        used = [sets.layer for sets, _ in pair]
        feature = declare(
            f"{one.name}_with_{other.name}",
            f"overlap of {one.title} with {other.title}",
            f"correlation between lying in {one.meaning}, and lying in {other.meaning}",
            "overlap",
            *used,
        )
        yield Recipe(
            feature, max(used, key=lambda layer: layer.order), curves.overlap, pair, _show_both
        )


def recipes() -> Iterator[Recipe]:
    """All of them, in the order of their columns."""
    for family in outline.recipes, _contrasts, _colours, _curves, _pairs, _overlaps:
        yield from family()

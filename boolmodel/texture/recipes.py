"""A recipe is a declared feature together with the way to measure it and to show it.

Here are the record, the words that the families share, and the recipes that apply to any sets.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from boolmodel.core.arrays import Bools, Floats
from boolmodel.texture import curves, layers
from boolmodel.texture.curves import Member, Sets, by_mean_magnitude
from boolmodel.texture.descriptor import Feature
from boolmodel.texture.layers import HUES, Layer
from boolmodel.texture.workspace import Workspace
from boolmodel.texture.zones import ZONES

SIZES = {1: "pixel-sized", 2: "tiny", 4: "small", 8: "large", 16: "very large"}
GRAINS = {1: "finest", 2: "fine", 4: "medium", 8: "coarse", 16: "very coarse"}
HUE_WORDS = {"red": "red over green", "green": "green over blue"}


class Recipe(NamedTuple):
    """`measure(work, *arguments)` is the feature, and `show(work, *arguments)` its pixels."""

    feature: Feature
    layer: Layer  # the coarsest that it needs; features are measured in the order of their layers
    measure: Callable[..., Floats]
    arguments: tuple[Any, ...]
    show: Callable[..., Bools] | None = None


def declare(
    name: str,
    title: str,
    meaning: str,
    family: str,
    *used: Layer,
    needs: Iterable[str] = (),
    superseded: bool = False,
) -> Feature:
    """A feature of the `used` layers, from which its confounder follows."""
    needed = {*needs, *("colour" for layer in used if layer.view in HUES)}
    if "brightness" in needed:
        confounder = "absolute brightness"
    elif "colour" in needed:
        confounder = "colour"
    else:
        confounder = "the finest detail" if any(layer.width <= 2 for layer in used) else ""
    return Feature(name, meaning, family, frozenset(needed), title, confounder, superseded)


def more_than(factor: float) -> str:
    """The words that go before "the mean" to say that it is exceeded by this factor."""
    return "more than " if factor == 1 else f"over {factor:g} times "


def spots(layer: Layer, name: str, thresholds: Mapping[str, tuple[str, float]]) -> Sets:
    """A band, cut at multiples of its mean magnitude."""
    members = (
        Member(
            f"{name}{layer.width}_{level}",
            f"{words} {SIZES[layer.width]} spots",
            f"{'dark' if height < 0 else 'bright'} spots about {layer.width} px wide"
            + (f" with {more_than(abs(height))}the mean contrast at that width" if height else ""),
            height,
        )
        for level, (words, height) in thresholds.items()
    )
    return Sets(layer, tuple(members), by_mean_magnitude)


def show_member(work: Workspace, sets: Sets, k: int, *_: object) -> Bools:
    return layers.in_batch(work, sets.layer, curves.member(work, sets, k))


def _show_in_zone(work: Workspace, sets: Sets, k: int, zone: int) -> Bools:
    shown: Bools = np.logical_and(show_member(work, sets, k), layers.zones(work) == zone + 1)
    return shown


FUNCTIONALS = {
    "share": ("cover of {}", "share of {where} made up of {}", curves.share),
    "area": ("cover of {}", "share of {where} covered by {}", curves.area),
    "boundary": (
        "outline of {}",
        "length of outline, per pixel of {where}, of {}",
        curves.boundary,
    ),
    "count": (
        "number of {}",
        "number (less holes, per 1,000 pixels of {where}) of {}",
        curves.euler,
    ),
    "alignment": (
        "alignment of {}",
        "alignment (0 none, 1 stripes) in {where} of {}",
        curves.anisotropy,
    ),
}


def where(layer: Layer) -> str:
    """A layer's domain, in words."""
    return "the region's interior" if layer.inset else "the region"


def minkowski_curves(
    sets: Sets, family: str, functionals: Iterable[str], **traits: Any
) -> Iterator[Recipe]:
    """Each functional of each set. `traits` go to `declare`."""
    for k, member in enumerate(sets.members):
        for functional in functionals:
            title, meaning, measure = FUNCTIONALS[functional]
            feature = declare(
                f"{member.name}_{functional}",
                title.format(member.title),
                meaning.format(member.meaning, where=where(sets.layer)),
                family,
                sets.layer,
                **traits,
            )
            yield Recipe(feature, sets.layer, measure, (sets, k), show_member)


def places(sets: Sets, superseded: bool = False) -> Iterator[Recipe]:
    """The share of each zone that each set covers, as far as its view reaches."""
    for k, member in enumerate(sets.members):
        for z, (name, zone) in enumerate(ZONES.items()):
            is_outside = name in ("outside", "fringe")
            if is_outside and sets.layer.view != "surroundings":
                continue
            feature = declare(
                f"{member.name}_at_{name}",
                f"{member.title} {zone.title}",
                f"share of {zone.meaning} covered by {member.meaning}",
                "place",
                sets.layer,
                needs=["surroundings" if is_outside else "mask"],
                superseded=superseded,
            )
            yield Recipe(feature, sets.layer, curves.zone_share, (sets, k, z), _show_in_zone)

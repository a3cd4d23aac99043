"""The pictures of an explanation: captioned tiles of regions, and a value among the classes."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from boolmodel.classifier.explanation import Explanation, Reason, Stage
from boolmodel.classifier.extract import Region
from boolmodel.classifier.profile import Quantiles
from boolmodel.classifier.wording import rounded
from boolmodel.core.arrays import Array, Bools
from boolmodel.report.charts import axis_scale, svg_picture, svg_text, ticks
from boolmodel.report.pictures import Captioned, feature_tile, region_tile, slice_tiles
from boolmodel.texture.descriptor import Combined, Descriptor, PerChannel
from boolmodel.texture.random_set import RandomSet

LARGE, MEDIUM, SMALL = 190, 150, 110  # the sides of tiles, in pixels
ANSWER, OTHER, VALUE = "#0072b2", "#8a8a8a", "#d55e00"
NAMES, AXIS, EDGE, ROW, TOP = 112, 210, 24, 17, 18  # widths and heights, in pixels
LETTERS, MOST_CLASSES = 17, 8
LARGEST = 1e150  # The axis ends here at the latest, so that its length is a number.


def key_to_pictures(why: Explanation) -> list[str]:
    """What the colours mean."""
    if why.region is None:
        return []
    key = ["Yellow marks the pixels that were measured."]
    if why.region.mask is not None:
        key.append("Blue is the edge of the region.")
    return [*key, "Pictures are brightened, unless they are about brightness."]


def region_tiles(why: Explanation) -> list[Captioned]:
    """The region as it is and brightened; of several channels, each one and their overlay."""
    if why.region is None:
        return []
    image, mask = why.region.image, why.region.mask
    if isinstance(why.descriptor, PerChannel):
        planes = enumerate(why.descriptor.channels)
        tiles = [(region_tile(image[..., k], mask, LARGE), f"channel {name}") for k, name in planes]
        return [*tiles, (region_tile(image, mask, LARGE), "in colour")]
    return [
        (region_tile(image, mask, LARGE, brighten=False), "the image"),
        (region_tile(image, mask, LARGE), "brightened"),
    ]


def similar_tiles(why: Explanation) -> list[Captioned]:
    """The most similar training regions, each with its class and its name."""
    # If no feature makes an image unfamiliar, it may be too faint. Brightening would hide that.
    brighten = why.label is not None or bool(why.unlike)
    return [
        (region_tile(region.image, region.mask, MEDIUM, brighten=brighten), f"{label}\n{name}")
        for name, label, region, *_ in why.similar
        if region
    ]


def reason_tiles(reason: Reason, why: Explanation) -> list[Captioned]:
    """What was measured in this region, and the same in a low and a high training example."""

    def tile(region: Region, pixels: Bools | None) -> Array:
        image = region.image
        if isinstance(why.descriptor, PerChannel):
            image = why.descriptor.plane_of(reason.feature, image)
        brighten = "brightness" not in reason.declared.needs
        return feature_tile(image, region.mask, pixels, MEDIUM, brighten=brighten)

    tiles = []
    if why.region:
        caption = f"this one: {rounded(reason.value)}"
        if reason.pixels is None:
            caption += "\nmeasured all over"
        elif not reason.pixels.any():
            caption += "\nnothing to mark"
        tiles.append((tile(why.region, reason.pixels), caption))
    for end, example in zip(("low", "high"), reason.examples, strict=False):
        if example.region:
            caption = f"{end}: {rounded(example.value)}\n{example.label}\n{example.name}"
            tiles.append((tile(example.region, example.pixels), caption))
    return tiles


def strongest_tiles(stage: Stage, why: Explanation, most: int) -> list[Captioned]:
    """The set of the strongest reason in each of the first groups of a sum, with its points."""
    return [(reason_tiles(g.reasons[0], why)[0][0], g.summary) for g in stage.groups[:most]]


def slices(why: Explanation) -> tuple[str, list[Captioned]]:
    """A caption and the tiles of the region cut into grey-level slices, as the papers show it."""
    assert why.region is not None
    image, mask = why.region.image, why.region.mask
    own = _slicer(why.descriptor)
    slicer, planes = own or RandomSet(), {"": image}
    if isinstance(why.descriptor, PerChannel):
        planes = {f"\nchannel {c}": image[..., k] for k, c in enumerate(why.descriptor.channels)}
    about = f"The grey range in {slicer.slices} slices, from dark to bright. " + (
        "The model measures these." if own else "The papers measure these; this model does not."
    )
    return about, [
        (picture, caption + channel)
        for channel, plane in planes.items()
        for picture, caption in slice_tiles(slicer, plane, mask, SMALL)
    ]


def _slicer(descriptor: Descriptor | None) -> RandomSet | None:
    if isinstance(descriptor, PerChannel):
        return _slicer(descriptor.descriptor)
    if isinstance(descriptor, Combined):
        return next(filter(None, map(_slicer, descriptor.descriptors)), None)
    return descriptor if isinstance(descriptor, RandomSet) else None


def strip_plot(
    strips: Mapping[Any, Quantiles], value: float, answer: Any, thresholds: Sequence[float] = ()
) -> str:
    """Where one value lies among the first eight classes, as SVG: a line across a strip for each.

    The class of the `answer` stands out, and thresholds are dashed.

    >>> strips = {"coarse": Quantiles(2, 3, 5), "fine": Quantiles(7, 9, 12)}
    >>> strip_plot(strips, 4, "coarse", [6])[:4]
    '<svg'
    """
    shown = list(strips.items())[:MOST_CLASSES]
    numbers = [value, *thresholds, *(x for _, strip in shown for x in strip)]
    marks = ticks(np.clip(np.array(numbers, float), -LARGEST, LARGEST))
    scale, bottom = axis_scale(marks, NAMES, NAMES + AXIS), TOP + ROW * len(shown) + 4

    def x(number: float) -> float:
        return scale(min(max(number, -LARGEST), LARGEST))

    parts = [f'<path d="M{x(mark)} {TOP}V{bottom}" stroke="#eee"/>' for mark in marks]
    every = 1 + len(marks) * (2 + max(len(f"{mark:g}") for mark in marks)) * 6 // AXIS
    first = marks.index(0) % every if 0 in marks else 0
    parts += [svg_text(x(mark), bottom + 13, f"{mark:g}") for mark in marks[first::every]]
    for row, (name, (low, median, high)) in enumerate(shown):
        y, text = TOP + ROW * row + 11, str(name)
        colour, look = (ANSWER, 'font-weight="bold"') if name == answer else (OTHER, "")
        text = text if len(text) <= LETTERS else f"{text[:9]}…{text[10 - LETTERS :]}"
        parts += [
            svg_text(NAMES - 8, y + 4, text, look, anchor="end"),
            f'<path d="M{x(low)} {y}H{x(high)}" stroke="{colour}" stroke-width="9" opacity=".35"/>',
            f'<circle cx="{x(median)}" cy="{y}" r="3.5" fill="{colour}"/>',
        ]
    parts += [
        f'<path d="M{x(threshold)} {TOP}V{bottom}" stroke="#222" stroke-dasharray="3 3"/>'
        for threshold in thresholds
    ]
    parts.append(f'<path d="M{x(value)} {TOP - 3}V{bottom}" stroke="{VALUE}" stroke-width="2"/>')
    parts.append(svg_text(x(value), TOP - 7, "this one", f'fill="{VALUE}"'))
    look = 'role="img" aria-label="Where this one lies among the classes" font-size="11"'
    return svg_picture(NAMES + AXIS + EDGE, bottom + 18, "", [f"<g {look}>", *parts, "</g>"])

"""The pictures of an explanation, each with its caption, and all of them on one sheet."""

from collections.abc import Sequence

from boolmodel.classifier.cutouts import Cutout
from boolmodel.core.arrays import Array, Bools
from boolmodel.report.account import Explanation, Reason, Stage
from boolmodel.report.pictures import Captioned, feature_tile, region_tile, sheet, slice_tiles
from boolmodel.report.wording import glossary, rounded
from boolmodel.texture.channels import PerChannel, prefix
from boolmodel.texture.descriptor import Combined, Descriptor
from boolmodel.texture.random_set import RandomSet

LARGE, MEDIUM, SMALL = 190, 150, 110  # the sides of tiles, in pixels


def key_to_pictures(why: Explanation) -> list[str]:
    """What the colours mean."""
    if why.region is None:
        return []
    key = ["Yellow marks the pixels that were measured."]
    key += ["Blue is the edge of the region."] * (why.region.mask is not None)
    return [*key, "Pictures are brightened, unless they are about brightness."]


def region_tiles(why: Explanation) -> list[Captioned]:
    """The region as it is and brightened; of several channels, each one and their overlay."""
    if why.region is None:
        return []
    _, image, mask = why.region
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
        (region_tile(*region[1:], MEDIUM, brighten=brighten), f"{label}\n{name}")
        for name, label, region, *_ in why.similar
        if region
    ]


def reason_tiles(reason: Reason, why: Explanation) -> list[Captioned]:
    """What was measured in this region, and the same in a low and a high training example."""

    def tile(region: Cutout, pixels: Bools | None) -> Array:
        image = _measured_plane(region.image, reason.feature, why.descriptor)
        brighten = "brightness" not in reason.declared.needs
        return feature_tile(image, region.mask, pixels, MEDIUM, brighten=brighten)

    tiles = []
    if why.region:
        empty = reason.pixels is not None and not reason.pixels.any()
        remark = "\nmeasured all over" * (reason.pixels is None) + "\nnothing to mark" * empty
        caption = f"this one: {rounded(reason.value or 0.0)}{remark}"
        tiles.append((tile(why.region, reason.pixels), caption))
    for end, example in zip(("low", "high"), reason.examples, strict=False):
        if example.region:
            caption = f"{end}: {rounded(example.value)}\n{example.label}\n{example.name}"
            tiles.append((tile(example.region, example.pixels), caption))
    return tiles


def strongest_tiles(stage: Stage, why: Explanation, most: int) -> list[Captioned]:
    """The set of the strongest reason in each of the first groups of a sum, with its points."""
    return [(reason_tiles(g.reasons[0], why)[0][0], g.summary) for g in stage.groups[:most]]


def _measured_plane(image: Array, feature: str, descriptor: Descriptor | None) -> Array:
    if not isinstance(descriptor, PerChannel):
        return image
    starts = [feature.startswith(prefix(channel)) for channel in descriptor.channels]
    return image[..., starts.index(True)]


def slices(why: Explanation) -> tuple[str, list[Captioned]]:
    """A caption and the tiles of the region cut into grey-level slices, as the papers show it."""
    assert why.region is not None
    _, image, mask = why.region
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


def explanation_sheet(title: str, why: Explanation) -> Array:
    """An explanation of an image as one picture, for a slide: the strongest reasons, no plots."""
    words = [f"In words: {why.description}."] if why.description else []
    blocks: list[str | Sequence[Captioned]] = []
    blocks += "\n".join([title, *why.remarks, why.verdict, *words]), region_tiles(why)
    if similar := similar_tiles(why):
        blocks += "The most similar training examples:", similar
    blocks += [" ".join(key_to_pictures(why))] * bool(why.reasons)
    for reason in why.unlike:
        blocks += str(reason), reason_tiles(reason, why)
    shown = [*why.unlike, *(group.reasons[0] for stage in why.stages for group in stage.groups)]
    for number, stage in enumerate(why.stages, start=1):
        blocks.append(f"{number}. {stage.sentence} {stage.outcome}")
        if stage.is_sum:
            blocks.append(strongest_tiles(stage, why, len(stage.groups)))
        else:
            blocks += "\n".join(stage.details()), reason_tiles(stage.reasons[0], why)
    blocks.append("\n".join(glossary((reason.declared for reason in shown), why.pixel_size)))
    return sheet([*blocks, *slices(why)], width=1200)

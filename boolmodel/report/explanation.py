"""An explanation as one document, from which the text, the page and the sheet are rendered."""

from collections.abc import Iterator
from math import isfinite
from typing import Any

import numpy as np

from boolmodel.classifier.explanation import Explanation, Reason, Stage
from boolmodel.classifier.extract import Region
from boolmodel.classifier.profile import PERCENTS, Quantiles
from boolmodel.classifier.wording import listed, points, points_that_add_up
from boolmodel.core.arrays import Array, Bools
from boolmodel.report import html
from boolmodel.report.charts import STRIPS, strip_plot
from boolmodel.report.document import (
    Fold,
    Gallery,
    Grid,
    Heading,
    Part,
    as_picture,
    as_text,
    percent,
    short_name,
    wrapped,
)
from boolmodel.report.models import glossary
from boolmodel.report.pictures import Captioned, region_tile, slice_tiles
from boolmodel.texture.descriptor import Combined, Descriptor, PerChannel
from boolmodel.texture.random_set import RandomSet

LARGE, MEDIUM, SMALL = 190, 150, 110  # the sides of tiles, in pixels
INDENT = " " * 5  # of the lines of a step
KEY_TO_PICTURES = (
    "Yellow marks the pixels that were measured, and blue the edge of a mask. Pictures are "
    "brightened, unless they are about brightness."
)
KEY_TO_PLOTS = (
    "A plot gives each class a dot at its median in training and, where known, a bar over its "
    "middle 80 %."
)


def explanation_text(why: Explanation) -> str:
    """The answer, its steps, the most similar training examples, and the exact definitions."""
    return as_text(_document(why))


def explanation_html(why: Explanation) -> str:
    """The same with pictures and plots, for a notebook. The details are behind one fold."""
    return html.fragment(_document(why))


def explanation_page(title: str, why: Explanation) -> str:
    """The same as a self-contained HTML page."""
    return html.page(title, {"": _document(why)})


def explanation_sheet(title: str, why: Explanation) -> Array:
    """What the page shows as it opens, as one picture without the tables."""
    return as_picture([title, *_document(why)])


def _document(why: Explanation) -> Iterator[Part]:
    yield from why.remarks
    yield Heading(why.verdict)
    yield from (wrapped(str(comparison)) for comparison in why.comparisons)
    yield Gallery(_overview(why), KEY_TO_PICTURES if why.region else "", instead=[""])
    for reason in why.unlike:
        yield Heading(f"  - {reason}")
        yield _card(reason, why, [*why.probabilities])
    for number, stage in enumerate(why.stages, start=1):
        yield Heading(f"{number:>3}. {stage.sentence}")
        if stage.outcome:
            yield INDENT + stage.outcome
        if stage.is_sum:
            yield _terms(stage)
        elif medians := _medians(stage.reasons[0]):
            yield INDENT + medians
    if why.similar:
        yield from ("", Heading("The most similar training examples:"))
        lines = [f"  {example.label}: {example.name}" for example in why.similar]
        yield Gallery(_similar(why), instead=lines)
    features = (r.declared for r in (*why.mentioned, *why.reasons) if r.meaning)
    definitions = as_text(glossary(features, why.pixel_size)).splitlines()
    if why.reasons or why.region:
        yield Fold("Each measurement in detail", _details(why), instead=definitions)


def _terms(stage: Stage) -> Gallery:
    """A line for each group of a sum, and one for all others. Their points add up as printed."""
    rows = []
    for group in stage.groups:
        reason = group.reasons[0]
        words = "; ".join(filter(None, [reason.statement, _comparison(reason, stage)]))
        rows.append(
            (group.contribution, f"{group}, such as this. {words}" if group.name else words)
        )
    count, rest = stage.rest
    if count:
        rows.append((rest, f"All others ({count:,})"))
    start, amounts = stage.step.baseline or 0.0, np.array([amount for amount, _ in rows])
    printed = points_that_add_up(start, amounts.tolist())
    cells = [(words, number) for (_, words), number in zip(rows, printed, strict=True)]
    shades = np.pad(amounts / (abs(amounts).max(initial=0) or 1), 1)[:, None]
    sum_in_full = [("Start", points(start)), *cells, ("Total", points(stage.total))]
    table = Grid(["measurement", f"points for {stage.classes[0]}"], sum_in_full, (0,), shades)
    return Gallery([table], instead=[f"{INDENT}{number:>5}  {words}" for words, number in cells])


def _details(why: Explanation) -> Iterator[Part]:
    """The plot of each sum, a card for each measurement that is named, and the slices."""
    yield KEY_TO_PLOTS
    for number, stage in enumerate(why.stages, start=1):
        yield from _totals(stage, why, number)
    cards = {reason.feature: (reason, [*why.probabilities]) for reason in why.mentioned}
    for stage in why.stages:
        cards |= {reason.feature: (reason, stage.classes) for reason in stage.reasons}
    for reason, classes in cards.values():
        yield Heading(reason.statement)
        yield _card(reason, why, classes)
    if why.region:
        yield _slices(why, why.region)


def _medians(reason: Reason) -> str:
    """Each class's median in training; empty if none is known."""
    medians = ", ".join(f"{name} {reason.number(x)}" for name, x in reason.typical.items())
    subject = "values" if reason.meaning else reason.feature
    return f"Typical {subject}: {medians}" if medians else ""


def _comparison(reason: Reason, stage: Stage) -> str:
    """The median of the answer's class, beside those of its rivals or else of the runner-up."""
    answer, typical = stage.classes[0], reason.typical
    rivals = [k for k in stage.rivals or stage.classes[1:2] if k in typical]
    if answer not in typical or not rivals:
        return ""
    medians = sorted(typical[k] for k in rivals)
    span = " to ".join(dict.fromkeys(map(reason.number, [medians[0], medians[-1]])))
    return f"typically {reason.number(typical[answer])} in {answer}, {span} in {listed(rivals, 3)}"


def _totals(stage: Stage, why: Explanation, number: int) -> Iterator[Gallery]:
    """Where the total of a sum lies among those of the classes, if these are known."""
    reached = [k for k in stage.classes if k in stage.totals]
    if strips := {k: Quantiles(*np.percentile(stage.totals[k], PERCENTS)) for k in reached}:
        whose = (
            "the training examples that come this far" if why.similar else "each class's medians"
        )
        note = f"The totals in step {number} of {whose}."
        if len(why.stages) == 1 and not stage.outcome and len(stage.classes) > 2:
            note += f" Each is the lead of {why.label} over whichever other class does best."
        yield Gallery([strip_plot(strips, stage.total, why.label, [0])], note)


def _card(reason: Reason, why: Explanation, classes: list[Any]) -> Gallery:
    """The set that was measured, training examples, a plot, and the exact definition."""

    def figures() -> Iterator[Captioned | str]:
        yield from reason_tiles(reason, why)
        strips = {k: reason.quantiles[k] for k in classes if k in reason.quantiles}
        if strips and isinstance(reason.value, float):
            bounds = [reason.condition.above, reason.condition.at_most] if reason.condition else []
            yield strip_plot(strips, reason.value, why.label, [*filter(isfinite, bounds)])

    notes = [f"The {reason.meaning} [{reason.feature}]."] if reason.meaning else []
    for end, example in zip(("Low", "High"), reason.examples, strict=False):
        if not example.region:
            value = reason.number(example.value)
            notes.append(f"{end} is {example.name} ({example.label}), at {value}.")
    return Gallery(figures(), " ".join(notes))


def reason_tiles(reason: Reason, why: Explanation) -> list[Captioned]:
    """What was measured in this region, and the same in a low and a high training example."""

    def tile(region: Region, pixels: Bools | None) -> Array:
        image = region.image
        if isinstance(why.descriptor, PerChannel):
            image = why.descriptor.plane_of(reason.feature, image)
        brighten = "brightness" not in reason.declared.needs
        return region_tile(image, region.mask, MEDIUM, pixels, brighten=brighten)

    tiles = []
    if why.region:
        caption = f"this one: {reason.number(reason.value)}"
        if reason.pixels is None:
            caption += "\nmeasured all over"
        elif not reason.pixels.any():
            caption += "\nnothing to mark"
        tiles.append((tile(why.region, reason.pixels), caption))
    for end, example in zip(("low", "high"), reason.examples, strict=False):
        if example.region:
            value, name = reason.number(example.value), short_name(example.name)
            caption = f"{end}: {value}\n{example.label}\n{name}"
            tiles.append((tile(example.region, example.pixels), caption))
    return tiles


def _overview(why: Explanation) -> Iterator[Captioned | Grid]:
    """The region as it is and brightened, what the sentences name, and the likeliest classes."""
    if why.region:
        image, mask = why.region.image, why.region.mask
        yield region_tile(image, mask, LARGE, brighten=False), "the image"
        for channel, plane in _planes(why, image).items():
            yield region_tile(plane, mask, LARGE), f"brightened{channel}"
        differences = (d for comparison in why.comparisons for d in comparison.differences)
        for difference, reason in zip(differences, why.mentioned, strict=True):
            if reason.pixels is not None:
                yield reason_tiles(reason, why)[0][0], difference.phrase(why.pixel_size)
    if why.label is not None:
        likeliest = sorted(why.probabilities.items(), key=lambda pair: -pair[1])[:STRIPS]
        shades = np.array([[p if k == why.label else -p] for k, p in likeliest])
        yield Grid(["class", "probability"], [(k, percent(p)) for k, p in likeliest], (0,), shades)


def _similar(why: Explanation) -> Iterator[Captioned | Grid]:
    """The most similar training regions or rows, each with its class and its name."""
    if not why.similar[0].region:
        yield Grid(["example", "class"], [(e.name, e.label) for e in why.similar], (0, 1))
    # If no feature makes an image unfamiliar, it may be too faint. Brightening would hide that.
    brighten = why.label is not None or bool(why.unlike)
    for name, label, region, *_ in why.similar:
        if region:
            tile = region_tile(region.image, region.mask, MEDIUM, brighten=brighten)
            yield tile, f"{label}\n{short_name(name)}"


def _slices(why: Explanation, region: Region) -> Gallery:
    """The region cut into grey-level slices, as the papers show it."""
    own = _slicer(why.descriptor)
    slicer = own or RandomSet()
    tiles = (
        (picture, caption + channel)
        for channel, plane in _planes(why, region.image).items()
        for picture, caption in slice_tiles(slicer, plane, region.mask, SMALL)
    )
    use = "The model measures these." if own else "The papers measure these; this model does not."
    return Gallery(tiles, f"The grey range in {slicer.slices} slices, from dark to bright. {use}")


def _planes(why: Explanation, image: Array) -> dict[str, Array]:
    """The image, or each of its channels if they are measured apart, by the end of its caption."""
    if isinstance(why.descriptor, PerChannel):
        return {f"\nchannel {c}": image[..., k] for k, c in enumerate(why.descriptor.channels)}
    return {"": image}


def _slicer(descriptor: Descriptor | None) -> RandomSet | None:
    if isinstance(descriptor, PerChannel):
        return _slicer(descriptor.descriptor)
    if isinstance(descriptor, Combined):
        return next(filter(None, map(_slicer, descriptor.descriptors)), None)
    return descriptor if isinstance(descriptor, RandomSet) else None

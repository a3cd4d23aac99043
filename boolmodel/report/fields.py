"""Whole fields on a page: all at one brightness, with each region outlined and numbered."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence

import numpy as np

from boolmodel.classifier.extract import Extractor
from boolmodel.classifier.profile import Profile
from boolmodel.core.arrays import Array
from boolmodel.core.dataset import Sample
from boolmodel.core.parallel import progress
from boolmodel.core.predictions import NO_CLASS, UNSURE, Predictions
from boolmodel.files.samples import same_files
from boolmodel.geometry.components import bounding_boxes
from boolmodel.report import html
from boolmodel.report.pictures import CLASS_COLOURS, data_url, resize, stretch, tagged_overlay
from boolmodel.texture.batches import visible
from boolmodel.texture.grey_levels import are_comparable, grey_unit, pixel_scale, scales_of_set

FIELD = 1000  # the longest side of a field's picture, in pixels
TAGGED = 24  # A tag would hide a region that is fewer pixels wide there.


def fields_of(
    regions: Sequence[Sample], extractor: Extractor, wanted: Iterable[int]
) -> Iterator[tuple[Array, Array, dict[int, int]]]:
    """Each image behind the `wanted` rows of regions, its label image, and each row's label."""
    rows_of: dict[object, list[int]] = {}
    for row in wanted:
        rows_of.setdefault(same_files(regions[row]), []).append(row)
    for rows in progress(rows_of.values(), "pictures", len(rows_of)):
        image, labels = extractor.whole_image(regions[rows[0]])
        labels = np.ones(image.shape[:2], bool) if labels is None else labels
        values = {row: regions[row].mask_value or 1 for row in rows}
        yield visible(np.ma.filled(image, 0)), labels, values


class Exposure:
    """One white for all images of a pixel type, so that a faint image looks faint.

    It is the type's own, if that is known. Otherwise, as for 12 bits in a 16-bit file, it is twice
    the mean of the brightest region, and at least eight times that of the faintest in training.
    """

    def __init__(self, regions: Iterable[Sample], profile: Profile) -> None:
        # By pixel scale, in 8-bit grey levels.
        self._whites = dict.fromkeys(profile.scales, 8 * profile.least[0]) if profile.least else {}
        for look in filter(None, (region.appearance for region in regions)):
            self._whites[look.scale] = max(self._whites.get(look.scale, 0), 2 * look.brightness)

    def applied(self, image: Array) -> Array:
        """The image in 8 bits."""
        own, white = pixel_scale(image), 255.0
        alike = [scale for scale in self._whites if len(scales_of_set([own, scale])) == 1]
        if alike and not are_comparable(scales_of_set([own, *alike]), ("8 bits",)):
            white = max(self._whites[scale] for scale in alike)
        return stretch(image, 0, 1 if image.dtype == bool else white * grey_unit(image.dtype))


def field_figure(
    name: str,
    picture: Array,
    labels: Array,
    values: dict[int, int],
    regions: Predictions,
    *,
    show_classes: bool,
    linked: Collection[int],
) -> Iterator[html.Markup]:
    """A legend, and the field with a tag on each region: its number, and its class as a letter.

    `values` has the label of each of the field's rows in `regions`. The `linked` rows get a tag
    however small they are, and a link to "#region-ROW" leads to it.
    """
    from PIL import ImageColor

    boxes, (height, width) = bounding_boxes(labels), labels.shape
    winners = {row: int(regions.winners[row]) if show_classes else NO_CLASS for row in values}
    outlines, tags = {}, []
    for row, value in values.items():
        k, (top, left, _, right) = winners[row], boxes[value]
        outlines[value] = ImageColor.getrgb(class_colour(k))[:3], ""
        if row in linked or (right - left) * FIELD >= TAGGED * max(height, width):
            doubt = "?" if regions.review[row] == UNSURE else ""
            text = f"{value}" if k == NO_CLASS else f"{value} {_letter(k)}{doubt}"
            place = f"left: {(left + right) / 2 / width:.2%}; top: {top / height:.2%}"
            look = f"{place}; background: {class_colour(k)}"
            tags.append(html.tag("span", text, id=f"region-{row}", style=look))
    if show_classes:
        legend = []
        for k, count in sorted(Counter(winners.values()).items()):
            meaning = "unfamiliar" if k == NO_CLASS else f"{_letter(k)} {regions.classes[k]}"
            look = f"background: {class_colour(k)}; padding: 0 .5em; border: 1px solid #777"
            legend.append(html.tag("span", f"{meaning}: {count:,}", style=look))
        if unsure := sum(regions.review[row] == UNSURE for row in values):
            legend.append(html.tag("span", f"? of these, unsure: {unsure:,}"))
        yield html.row(*legend)
    else:  # White lines would make faint cells look bright.
        outlines = dict.fromkeys(outlines, ((90, 90, 90), ""))
    drawn = tagged_overlay(resize(picture, FIELD, smooth=True), resize(labels, FIELD), outlines)
    image = html.tag("img", src=data_url(drawn, quality=80), alt=name)
    yield html.tag("div", image, *tags, class_="field")


def _letter(k: int) -> str:
    """The letter of class `k`, for readers who cannot tell the colours apart."""
    return chr(ord("A") + k % 26) + str(k // 26 or "")


def class_colour(k: int) -> str:
    """The colour of class `k`, light enough to show on a dark field and to bear black text."""
    return "#ffffff" if k == NO_CLASS else CLASS_COLOURS[k % len(CLASS_COLOURS)]

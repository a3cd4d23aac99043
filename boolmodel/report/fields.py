"""Regions in the images that they come from, as pictures light enough for a page of thousands."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from boolmodel.classifier.extract import Extractor
from boolmodel.core.arrays import Array, Bools
from boolmodel.core.dataset import Sample
from boolmodel.core.parallel import progress
from boolmodel.files.samples import same_files
from boolmodel.geometry.components import bounding_boxes
from boolmodel.report.pictures import display_range, stretch
from boolmodel.texture.batches import visible
from boolmodel.texture.grey_levels import grey_unit

# Paul Tol's "light" scheme, made for filled cells with black labels and for colour-blind readers.
CLASS_COLOURS = ("#77aadd", "#ee8866", "#eedd88", "#ffaabb", "#44bb99", "#bbcc33", "#99ddff")
SURROUNDINGS = 0.15  # shown on each side of a region, as a share of its size


class Box(NamedTuple):
    """A rectangle of pixels. Its bottom row and right column are not in it."""

    top: int
    left: int
    bottom: int
    right: int

    def crop(self, array: Array) -> Array:
        return array[self.top : self.bottom, self.left : self.right]


class Field(NamedTuple):
    """An image with those of its regions that are to be shown."""

    image: Array
    labels: Array  # a label image; a lone region has the label 1
    values: dict[int, int]  # each region's label, by its row among all regions
    boxes: dict[int, Box]  # a square around each region as far as the image goes, by its row

    def mask(self, row: int) -> Bools:
        """A region's pixels within its box."""
        inside: Bools = self.boxes[row].crop(self.labels) == self.values[row]
        return inside


def fields_of(
    regions: Sequence[Sample], extractor: Extractor, wanted: Iterable[int]
) -> Iterator[Field]:
    """The images behind the `wanted` rows of regions that `extractor` has cut out."""
    rows_of: dict[object, list[int]] = {}
    for row in wanted:
        rows_of.setdefault(same_files(regions[row]), []).append(row)
    for rows in progress(rows_of.values(), "pictures", len(rows_of)):
        image, labels = extractor.whole_image(regions[rows[0]])
        if labels is None:
            labels = np.ones(image.shape[:2], bool)
        values, tight = {row: regions[row].mask_value or 1 for row in rows}, bounding_boxes(labels)
        boxes = {row: _square(Box(*tight[value]), labels.shape) for row, value in values.items()}
        yield Field(visible(np.ma.filled(image, 0)), labels, values, boxes)


def _square(box: Box, shape: tuple[int, ...]) -> Box:
    top, left, bottom, right = box
    side = int(max(bottom - top, right - left) * (1 + 2 * SURROUNDINGS)) + 2
    top, left = (top + bottom - side) // 2, (left + right - side) // 2
    return Box(max(top, 0), max(left, 0), min(top + side, shape[0]), min(left + side, shape[1]))


def black_level(image: Array) -> float:
    """The value to show as black: 0 for 8 bits, else about the lowest, as cameras add an offset."""
    return 0.0 if image.dtype == np.uint8 else display_range(image)[0]


def full_contrast(pixels: Array, black: float) -> tuple[Array, float]:
    """The pixels in 8 bits, with the brightest 0.1 % white, and that range in 8-bit grey levels.

    >>> picture, levels = full_contrast(np.array([[0, 10, 50, 50]], np.uint8), black=0)
    >>> picture.tolist(), levels
    ([[0, 51, 255, 255]], 50.0)
    """
    white = max(display_range(pixels, saturated=0.001)[1], black)
    return stretch(pixels, black, white), (white - black) / grey_unit(pixels.dtype)


def class_colour(k: int) -> str:
    """The colour of class `k`, light enough to show on a dark field and to bear black text."""
    return CLASS_COLOURS[k % len(CLASS_COLOURS)]


def short_name(sample: Sample) -> str:
    """An image's name, which gives away no more of its path than the last folder."""
    return "/".join(sample.name.replace("\\", "/").split("/")[-2:]) or sample.place

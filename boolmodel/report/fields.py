"""Regions in the images that they come from, as pictures light enough for a page of thousands."""

from base64 import b64encode
from collections.abc import Iterable, Iterator, Sequence
from io import BytesIO
from typing import Any, NamedTuple

import numpy as np

from boolmodel.classifier import TextureClassifier
from boolmodel.core.arrays import Array, Bools
from boolmodel.core.dataset import Sample
from boolmodel.core.parallel import progress
from boolmodel.files.samples import load_sample, same_files
from boolmodel.regions.cells import segment
from boolmodel.regions.cutting import bounding_boxes
from boolmodel.texture.channels import visible
from boolmodel.texture.exposure import grey_unit

# Paul Tol's "light" scheme, made for filled cells with black labels and for colour-blind readers.
CLASS_COLOURS = ("#77aadd", "#ee8866", "#eedd88", "#ffaabb", "#44bb99", "#bbcc33", "#99ddff")
SURROUNDINGS = 0.15  # shown on each side of a region, as a share of its size
LOSSLESS_PIXELS = 40 * 40  # A picture this small is seen enlarged, where JPEG's blocks would show.


class Box(NamedTuple):
    """A rectangle of pixels. Its bottom row and right column are not in it."""

    top: int
    left: int
    bottom: int
    right: int

    def of(self, array: Array) -> Array:
        return array[self.top : self.bottom, self.left : self.right]


class Field(NamedTuple):
    """An image with those of its regions that are to be shown."""

    image: Array
    labels: Array  # a label image; a lone region has the label 1
    values: dict[int, int]  # each region's label, by its row among all regions
    boxes: dict[int, Box]  # a square around each region as far as the image goes, by its row

    def mask(self, row: int) -> Bools:
        """A region's pixels within its box."""
        inside: Bools = self.boxes[row].of(self.labels) == self.values[row]
        return inside


def channels_of(classifier: TextureClassifier) -> tuple[Any, ...]:
    """The channels that a classifier reads; just None where it reads all colours."""
    channel = classifier.channel
    return tuple(channel) if isinstance(channel, list | tuple) else (channel,)


def fields_of(
    regions: Sequence[Sample], classifier: TextureClassifier, wanted: Iterable[int]
) -> Iterator[Field]:
    """The images behind the `wanted` rows of regions that `classifier` has measured."""
    channels = channels_of(classifier)
    several = len(channels) > 1
    rows_of: dict[object, list[int]] = {}
    for row in wanted:
        rows_of.setdefault(same_files(regions[row]), []).append(row)
    for rows in progress(rows_of.values(), "pictures", len(rows_of)):
        first = regions[rows[0]]
        whole = first if first.mask is not None else first._replace(mask_value=None)
        image, labels = load_sample(whole, channels if several else channels[0], classifier.page)
        if first.mask_value is None:
            labels = np.ones(image.shape[:2], bool) if labels is None else labels != 0
        elif labels is None:
            labels = segment(image[..., 0] if several else image).labels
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
    finite = image[np.isfinite(image)]
    return 0.0 if image.dtype == np.uint8 or not finite.size else float(np.quantile(finite, 0.005))


def stretched(pixels: Array, black: float) -> tuple[Array, float]:
    """The pixels in 8 bits, with the brightest thousandth white, and the range that this spans.

    The range is in 8-bit grey levels. Pixels that are not finite are black.

    >>> picture, levels = stretched(np.array([[0, 10, 50, 50]], np.uint8), black=0)
    >>> picture.tolist(), levels
    ([[0, 51, 255, 255]], 50.0)
    """
    light = np.where(np.isfinite(pixels), pixels - np.float64(black), 0)
    step = 1 + min(light.shape[:2]) // 400  # A grid of a large image's pixels tells as much.
    white = max(float(np.quantile(light[::step, ::step], 0.999) or light.max()), 0)
    picture = np.rint(light * (255 / (white or 1))).clip(0, 255).astype(np.uint8)
    return picture, white / grey_unit(pixels.dtype)


def data_url(picture: Array, side: int, quality: int = 88) -> str:
    """An 8-bit picture, shrunk to at most `side` pixels, as a data URL for an <img> tag."""
    from PIL import Image

    image, file = Image.fromarray(picture), BytesIO()
    image.thumbnail((side, side), Image.Resampling.LANCZOS)
    kind = "png" if image.width * image.height <= LOSSLESS_PIXELS else "jpeg"
    # Fluorescence often lies in one colour, whose detail JPEG would halve by its subsampling.
    image.save(file, kind, quality=quality, subsampling=0, optimize=kind == "jpeg")
    return f"data:image/{kind};base64,{b64encode(file.getvalue()).decode()}"


def resized(array: Array, side: int) -> Array:
    """The array scaled so that its longest side is `side`. Only 8-bit pictures are interpolated."""
    from PIL import Image

    height, width = (max(1, n * side // max(array.shape[:2])) for n in array.shape[:2])
    if array.dtype == np.uint8:
        return np.array(Image.fromarray(array).resize((width, height)))
    rows = ((np.arange(height) + 0.5) * array.shape[0] / height).astype(int)
    columns = ((np.arange(width) + 0.5) * array.shape[1] / width).astype(int)
    nearest: Array = array[np.ix_(rows, columns)]
    return nearest


def outline_url(labels: Array) -> str:
    """The rims of the regions of a mask or label image, white on transparent, as a data URL."""
    from PIL import Image

    around = np.pad(labels, 1)
    neighbours = around[:-2, 1:-1], around[2:, 1:-1], around[1:-1, :-2], around[1:-1, 2:]
    rim = (labels != 0) & np.any([labels != neighbour for neighbour in neighbours], axis=0)
    file = BytesIO()
    Image.fromarray(rim).save(file, "png", transparency=0)
    return f"data:image/png;base64,{b64encode(file.getvalue()).decode()}"


def class_colour(k: int) -> str:
    """The colour of class `k`, light enough to show on a dark field and to bear black text."""
    return CLASS_COLOURS[k % len(CLASS_COLOURS)]


def short_name(sample: Sample) -> str:
    """An image's name, which gives away no more of its path than the last folder."""
    return "/".join(sample.name.replace("\\", "/").split("/")[-2:]) or sample.place

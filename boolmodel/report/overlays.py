"""Pictures to check by eye: an image with outlines, cell numbers or a heat map laid over it.

All take grey or colour images of any depth, and return a new (h, w, 3) array of 8 bits.
"""

import numpy as np

from boolmodel.arrays import Array, Bools, Floats, Ints
from boolmodel.geometry.morphology import dilate, erode
from boolmodel.regions.cells import Segmentation
from boolmodel.regions.cutting import bounding_boxes

Colour = tuple[int, int, int]
# These differ in lightness too, for readers who confuse red and green.
YELLOW: Colour = (255, 230, 0)
BLUE: Colour = (60, 120, 255)
CYAN: Colour = (0, 255, 255)


def to_rgb8(image: Array, *, brighten: bool = False) -> Array:
    """The image as a screen can show it. Pixels that are not finite are black.

    8-bit values stay as they are. Others are stretched between their 0.5th and 99.5th percentiles,
    all channels alike. `brighten` stretches 8 bits too, and lifts what is dim.

    >>> to_rgb8(np.array([[300, 300, 4095, 4095]], np.uint16))[0, 1:3].tolist()
    [[0, 0, 0], [255, 255, 255]]
    """
    colours = np.atleast_3d(image)
    if brighten or image.dtype != np.uint8:
        colours = colours.astype(float)
        finite = np.isfinite(colours).all(axis=2)
        brightness = colours.max(axis=2)[finite] if finite.any() else np.zeros(1)
        low, high = np.quantile(brightness, [0.005, 0.995])
        if low == high:  # Whatever there is to see is very small.
            low, high = brightness.min(), brightness.max()
        colours[~finite] = low
        colours = np.clip((colours - low) / (high - low or 1), 0, 1)
        colours = np.rint(255 * colours ** (0.6 if brighten else 1))
    return np.broadcast_to(colours, (*image.shape[:2], 3)).astype(np.uint8, order="C")


def outline_overlay(image: Array, labels: Array, colour: Colour = YELLOW) -> Array:
    """The image with the rim of each region coloured in; `labels` is a mask or a label image.

    The rim is one pixel wide, and one more for every 800 pixels of the image's shorter side.
    """
    picture = to_rgb8(image)
    width = 1 + min(labels.shape) // 800
    picture[(labels != 0) & (erode(labels, width) != dilate(labels, width))] = colour
    return picture


def cell_overlay(image: Array, cells: Segmentation) -> Array:
    """A field, brightened, with its cells numbered and outlined: whole in yellow, cut in blue."""
    from PIL import Image, ImageDraw

    cut = np.r_[False, cells.cut_by_border][cells.labels]
    picture = outline_overlay(to_rgb8(image, brighten=True), cells.labels * ~cut)
    canvas = Image.fromarray(outline_overlay(picture, cells.labels * cut, BLUE))
    pen = ImageDraw.Draw(canvas)
    for value, (top, left, bottom, right) in bounding_boxes(cells.labels).items():
        if right - left >= 30:  # A number would hide a smaller cell.
            place = (left + right) // 2 - 3 * len(str(value)), (top + bottom) // 2 - 6
            pen.text(place, str(value), "white", stroke_width=1, stroke_fill="black")
    return np.array(canvas)


def patch_overlay(image: Array, positions: Ints, marked: Bools, size: int) -> Array:
    """A frame with its patches boxed: the marked ones in yellow, the others in blue."""
    picture = to_rgb8(image)
    down, across = np.nonzero(np.pad(np.zeros((size - 2, size - 2)), 1, constant_values=1))
    for corners, colour in (positions[~marked], BLUE), (positions[marked], YELLOW):
        picture[corners[:, :1] + down, corners[:, 1:] + across] = colour
    return picture


def heat_overlay(image: Array, heat: Floats) -> Array:
    """The image tinted cyan in proportion to `heat`, (h, w) from 0 to 1, and outlined above 0.5.

    Where `heat` is NaN nothing is known, and the image is dimmed.
    """
    known = np.isfinite(heat)
    heat = np.where(known, heat, 0)
    opacity = 0.55 * heat[..., None]
    tinted = (1 - opacity) * to_rgb8(image) + opacity * CYAN
    tinted[~known] /= 2
    return outline_overlay(np.rint(tinted).astype(np.uint8), heat > 0.5, CYAN)

"""Pictures to check by eye: an image with outlines, cell numbers or a heat map laid over it.

All take grey or colour images of any depth, and return a new (h, w, 3) array of 8 bits.
"""

from io import BytesIO

import numpy as np

from boolmodel.core.arrays import Array, Bools, Floats, Ints
from boolmodel.geometry.morphology import dilate, erode
from boolmodel.regions.cells import Segmentation
from boolmodel.regions.cutting import bounding_boxes

Colour = tuple[int, int, int]
# These differ in lightness too, for readers who confuse red and green.
YELLOW: Colour = (255, 230, 0)
BLUE: Colour = (60, 120, 255)
CYAN: Colour = (0, 255, 255)
OPACITY = 0.55  # of the tint where a probability is 1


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
    opacity = np.where(known, OPACITY * heat, 0).astype(np.float32)
    kept = np.where(known, 1 - opacity, np.float32(0.5))
    picture = to_rgb8(image)
    for channel, tint in zip(picture.transpose(2, 0, 1), CYAN, strict=True):
        channel[:] = np.rint(kept * channel + opacity * tint)
    return outline_overlay(picture, heat > 0.5, CYAN)


def heat_picture(image: Array, heat: Floats, label: str, truth: Bools | None = None) -> Array:
    """`heat_overlay` with the true region outlined in yellow, and a legend below the frame."""
    picture = heat_overlay(image, heat)
    picture = picture if truth is None else outline_overlay(picture, truth)
    width = max(picture.shape[1], 300)
    padding = (0, 0), (0, width - picture.shape[1]), (0, 0)
    legend = _heat_legend(width, label, with_truth=truth is not None)
    return np.vstack([np.pad(picture, padding, constant_values=255), legend])


def _heat_legend(width: int, label: str, *, with_truth: bool) -> Array:
    """The scale of tints and a key to the outlines. It grows with the picture, to stay legible."""
    from PIL import Image, ImageDraw

    em = max(width // 60, 13)
    canvas = Image.new("RGB", (width, 11 * em // 2), "white")
    pen, ground = ImageDraw.Draw(canvas), np.full((em, 10 * em), 110, np.uint8)

    def write(x: float, y: float, text: str) -> None:
        pen.text((x * em, y * em), text, "#222", font_size=em)

    def paste(x: float, y: float, swatch: Array) -> None:
        canvas.paste(Image.fromarray(swatch), (round(x * em), round((y + 0.15) * em)))

    write(0.5, 0.5, f"Probability of {label}")
    write(0.5, 2.1, "0")
    opacity = np.linspace(0, OPACITY, 10 * em)[:, None]
    paste(1.5, 2.1, np.rint((1 - opacity) * to_rgb8(ground) + opacity * CYAN).astype(np.uint8))
    write(12, 2.1, "1")
    square, whole = ground[:, :em], np.pad(np.ones((em - 2, em - 2), bool), 1)
    keys = [
        ("above 0.5", outline_overlay(square, whole, CYAN)),
        ("no answer", to_rgb8(square // 2)),
    ]
    keys += [("true mask", outline_overlay(square, whole))] * with_truth
    for place, (text, swatch) in enumerate(keys):
        paste(0.5 + 7.5 * place, 3.7, swatch)
        write(2 + 7.5 * place, 3.7, text)
    return np.array(canvas)


def png_bytes(picture: Array) -> bytes:
    """An 8-bit picture as a PNG file, compressed in the quickest way."""
    from PIL import Image

    file = BytesIO()
    Image.fromarray(picture).save(file, "PNG", compress_level=1)
    return file.getvalue()

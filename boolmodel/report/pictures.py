"""Images as pictures for a screen: contrast, size, outlines, tiles of regions, and contact sheets.

An image is grey or colour, of any depth. A picture is an (h, w, 3) array of 8 bits. A tile is a
small picture of a mask's bounding box and its near surroundings.

Pillow is imported only where it is used, so that models and explanations print with NumPy alone.
"""

import textwrap
from base64 import b64encode
from collections.abc import Iterable, Sequence
from io import BytesIO
from typing import NamedTuple, TypeAlias

import numpy as np

from boolmodel.core.arrays import Array, Bools, Ints
from boolmodel.geometry.components import bounding_boxes
from boolmodel.geometry.grey import to_grey
from boolmodel.geometry.morphology import dilate, erode
from boolmodel.regions.cells import Segmentation
from boolmodel.texture.batches import as_region, visible
from boolmodel.texture.random_set import RandomSet
from boolmodel.texture.shape import REACH

Colour: TypeAlias = tuple[int, int, int]
Captioned: TypeAlias = tuple[Array, str]

# These differ in lightness too, for readers who confuse red and green.
YELLOW, BLUE, DARK_BLUE = (255, 230, 0), (60, 120, 255), (40, 60, 110)
LOSSLESS_PIXELS = 40 * 40  # A picture this small is seen enlarged, where JPEG's blocks would show.
GAP, LINE, LETTER = 12, 19, 7.4  # on a sheet, in pixels: between tiles, a line, a generous letter


def display_range(values: Array, saturated: float = 0.005) -> tuple[float, float]:
    """The levels to show as black and white, leaving a fraction `saturated` beyond each.

    Only finite values count. If the two quantiles coincide, the whole range is returned.
    """
    step = 1 + min(values.shape[:2]) // 400  # A grid of a large image's pixels tells as much.
    for sample, tail in (values[::step, ::step], saturated), (values, 0):
        finite = sample[np.isfinite(sample)].astype(float)
        low, high = np.quantile(finite, [tail, 1 - tail]) if finite.size else (0, 0)
        if low < high:
            break
    return float(low), float(high)


def stretch(image: Array, black: float, white: float, gamma: float = 1) -> Array:
    """The image in 8 bits: 255 ((x - black) / (white - black))^gamma, or 0 where x is not finite.

    >>> stretch(np.array([0, 10, 50, 60, np.inf]), black=0, white=50).tolist()
    [0, 51, 255, 255, 0]
    """
    light = np.where(np.isfinite(image), image - np.float64(black), 0)
    fraction = np.clip(light / (white - black if white > black else 1), 0, 1)
    return np.asarray(np.rint(255 * fraction**gamma), np.uint8)


def to_rgb8(image: Array, *, brighten: bool = False) -> Array:
    """A new picture of the image.

    8-bit values stay as they are. Others are stretched over their `display_range`, all channels
    alike. `brighten` stretches 8 bits too, and lifts what is dim by a gamma of 0.6.

    >>> to_rgb8(np.array([[300, 300, 4095, 4095]], np.uint16))[0, 1:3].tolist()
    [[0, 0, 0], [255, 255, 255]]
    """
    colours = np.atleast_3d(image)
    if brighten or image.dtype != np.uint8:
        colours = stretch(colours, *display_range(colours.max(axis=2)), 0.6 if brighten else 1)
    return np.broadcast_to(colours, (*image.shape[:2], 3)).astype(np.uint8, order="C")


def resize(array: Array, side: int, *, smooth: bool = False) -> Array:
    """A picture, mask, label image or float image, scaled so that its longer side is `side`.

    Each pixel takes its nearest neighbour's value, or with `smooth` is interpolated (Lanczos).
    """
    from PIL import Image

    height, width = (max(1, n * side // max(array.shape[:2])) for n in array.shape[:2])
    is_wide_integer = array.dtype.kind in "iu" and array.dtype != np.uint8
    image = Image.fromarray(array.astype(np.int32) if is_wide_integer else array)
    method = Image.Resampling.LANCZOS if smooth else Image.Resampling.NEAREST
    return np.array(image.resize((width, height), method)).astype(array.dtype)


def shrink(picture: Array, side: int) -> Array:
    """The picture, scaled down smoothly if its longer side exceeds `side`."""
    return resize(picture, side, smooth=True) if max(picture.shape[:2]) > side else picture


def png_bytes(picture: Array) -> bytes:
    """A picture as a PNG file. A boolean array becomes white on a transparent ground."""
    from PIL import Image

    file, image = BytesIO(), Image.fromarray(picture)
    if picture.dtype == bool:
        image.save(file, "png", transparency=0)
    else:
        image.save(file, "png", compress_level=1)
    return file.getvalue()


def data_url(picture: Array, quality: int | None = None) -> str:
    """A picture as the source of an <img>: PNG, or JPEG if a `quality` is given and it is large."""
    from PIL import Image

    if quality is None or picture.shape[0] * picture.shape[1] <= LOSSLESS_PIXELS:
        kind, content = "png", png_bytes(picture)
    else:
        file = BytesIO()
        # Fluorescence often lies in one colour, whose detail JPEG would halve by its subsampling.
        Image.fromarray(picture).save(file, "jpeg", quality=quality, subsampling=0, optimize=True)
        kind, content = "jpeg", file.getvalue()
    return f"data:image/{kind};base64,{b64encode(content).decode()}"


def outline(labels: Array) -> Bools:
    """The inner boundary of each region of a mask or label image.

    It is one pixel wide, and one more for every 800 pixels of the image's shorter side.
    """
    width = 1 + min(labels.shape) // 800
    boundary: Bools = (labels != 0) & (erode(labels, width) != dilate(labels, width))
    return boundary


def outline_overlay(image: Array, labels: Array, colour: Colour = YELLOW) -> Array:
    """A picture of the image with the `outline` of each region coloured in."""
    picture = to_rgb8(image)
    picture[outline(labels)] = colour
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


def region_tile(image: Array, mask: Array | None, side: int, *, brighten: bool = True) -> Array:
    """The region, from `side` to twice `side` pixels large, with its mask outlined in blue.

    To brighten, grey is stretched and colour is only scaled, which keeps its hues.
    """
    region = _crop(image, mask)
    if brighten:
        black, white = display_range(np.atleast_3d(region.clipped).max(axis=2))
        picture = stretch(region.clipped, black if region.pixels.ndim == 2 else 0, white)
    else:
        picture = to_rgb8(region.pixels)
    picture = outline_overlay(_enlarge(picture, side), _enlarge(region.mask, side), BLUE)
    return shrink(picture, 2 * side)


def set_tile(image: Array, mask: Array | None, pixels: Bools, side: int) -> Array:
    """The region in grey, with a set of its pixels tinted and outlined in yellow.

    What a masked array hides, such as a neighbouring object, is dimmed and never marked.
    """
    region = _crop(image, mask)
    grey = to_rgb8(to_grey(region.clipped, region.mask).astype(float))
    dimming = np.where(region.hidden, 0.3, 0.8)  # Yellow shows on this.
    grey = (grey * dimming[..., None]).astype(np.uint8)
    picture = outline_overlay(_enlarge(grey, side), _enlarge(region.mask, side), BLUE)
    inside = _enlarge(pixels[region.box] & ~region.hidden, side)
    picture[inside] = 0.65 * picture[inside] + 0.35 * np.array(YELLOW)
    return shrink(outline_overlay(picture, inside), 2 * side)


def feature_tile(
    image: Array, mask: Array | None, pixels: Bools | None, side: int, *, brighten: bool = True
) -> Array:
    """The tile of the `pixels` that a feature measures or, if it marks none, that of the region."""
    if pixels is None:
        return region_tile(image, mask, side, brighten=brighten)
    return set_tile(image, mask, pixels, side)


def slice_tiles(slicer: RandomSet, image: Array, mask: Array | None, side: int) -> list[Captioned]:
    """The papers' figure: the region, then each slice in white on black, with blue outside."""
    region = _crop(image, mask)
    tiles = [(region_tile(image, mask, side), "the image")]
    for number, binary in enumerate(slicer.slice_images(region.pixels, region.mask)):
        picture = to_rgb8(binary * np.uint8(255))
        picture[~region.mask] = DARK_BLUE
        tiles.append((shrink(_enlarge(picture, side), 2 * side), f"slice {number}"))
    return tiles


class _Crop(NamedTuple):
    """A region with its near surroundings."""

    box: tuple[slice, slice]  # where it lies in the image
    pixels: Array
    mask: Bools
    hidden: Bools  # by a masked array, as neighbouring objects are
    clipped: Array  # `pixels`, with no hidden one brighter than the rest, which it would darken


def _crop(image: Array, mask: Array | None) -> _Crop:
    region = as_region(visible(image if mask is None else np.asarray(image)), mask, REACH)
    pixels, inside = region.pixels, np.broadcast_to(region.mask, region.pixels.shape[:2])
    hidden = np.asarray(np.atleast_3d(np.ma.getmaskarray(image))[region.box].any(axis=2))
    brightest = pixels.max() if hidden.all() else pixels[~hidden].max()
    return _Crop(region.box, pixels, inside, hidden, np.minimum(pixels, brightest))


def _enlarge(array: Array, side: int) -> Array:
    """Enlarge to `side` without interpolation, so that every pixel stays a sharp block."""
    return resize(array, max(side, *array.shape[:2]))


def sheet(blocks: Iterable[str | Sequence[Captioned]], width: int = 1000) -> Array:
    """One picture of paragraphs and of rows of captioned tiles, each wrapped to `width`."""
    no_picture = np.empty((0, width - 2 * GAP, 3), np.uint8)
    placed, bottom = [], GAP
    for block in blocks:
        left, top = GAP, bottom
        for picture, caption in [(no_picture, block)] if isinstance(block, str) else block:
            card = _card(picture, caption)
            if left + card.shape[1] + GAP > width:
                left, top = GAP, bottom
            placed.append((card, top, left))
            left, bottom = left + card.shape[1] + GAP, max(bottom, top + len(card) + GAP)
    canvas = np.full((bottom, width, 3), 255, np.uint8)
    for card, top, left in placed:
        canvas[top : top + len(card), left : left + card.shape[1]] = card
    return canvas


def _card(picture: Array, caption: str) -> Array:
    """A picture above its caption, on white."""
    from PIL import Image, ImageDraw

    height, width = len(picture), max(picture.shape[1], min(len(picture), 160), 80)
    caption = caption.replace("µm", "microns")  # Pillow's font has no µ.
    letters = int(width / LETTER)
    lines = [line for text in caption.splitlines() for line in textwrap.wrap(text, letters)]
    card = np.full((height + LINE * len(lines) + 3, width, 3), 255, np.uint8)
    card[:height, : picture.shape[1]] = picture
    canvas = Image.fromarray(card)
    for number, line in enumerate(lines):
        ImageDraw.Draw(canvas).text((0, height + 3 + LINE * number), line, "#222", font_size=14)
    return np.array(canvas)

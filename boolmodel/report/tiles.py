"""Small pictures of a region and of the sets measured in it, and a sheet to lay them out on.

A tile is an (h, w, 3) array of 8 bits. It shows the mask's bounding box and its near surroundings.
"""

import textwrap
from collections.abc import Iterable, Iterator, Sequence
from typing import TypeAlias

import numpy as np

from boolmodel.core.arrays import Array, Bools
from boolmodel.geometry.grey import to_grey
from boolmodel.report.overlays import BLUE, YELLOW, outline_overlay, to_rgb8
from boolmodel.texture.batches import Region, as_region
from boolmodel.texture.channels import visible
from boolmodel.texture.random_set import RandomSet
from boolmodel.texture.zones import REACH

Captioned: TypeAlias = tuple[Array, str]
OUTSIDE = (40, 60, 110)
GAP, LINE, LETTER = 12, 19, 7.4  # on a sheet, in pixels: between tiles, a line, a generous letter


def region_tile(image: Array, mask: Array | None, side: int, *, brighten: bool = True) -> Array:
    """The region about `side` pixels large, with its mask outlined in blue.

    To brighten, grey is stretched and colour is only scaled, which keeps its hues.
    """
    region = _shown(image, mask)
    pixels = _own_range(region, _hidden(image, region)) if brighten else region.pixels
    if brighten and pixels.ndim == 3:
        white = np.quantile(pixels.max(axis=2), 0.995)
        pixels = np.clip(pixels / (white if white > 0 else 1) * 255, 0, 255).astype(np.uint8)
    elif brighten:
        pixels = pixels.astype(float)
    return _shrunk(_outlined(to_rgb8(pixels), region, side), side)


def set_tile(image: Array, mask: Array | None, pixels: Bools, side: int) -> Array:
    """The region in grey, with a set of its pixels tinted and outlined in yellow.

    What a masked array hides, such as a neighbouring object, is dimmed and never marked.
    """
    region = _shown(image, mask)
    hidden = _hidden(image, region)
    grey = to_rgb8(to_grey(_own_range(region, hidden), _inside(region)).astype(float))
    grey = grey * np.where(hidden, 0.3, 0.8)[..., None]  # Yellow shows on this.
    picture = _outlined(grey.astype(np.uint8), region, side)
    inside = _enlarged(pixels[region.box] & ~hidden, side)
    picture[inside] = 0.65 * picture[inside] + 0.35 * np.array(YELLOW)
    return _shrunk(outline_overlay(picture, inside), side)


def feature_tile(
    image: Array, mask: Array | None, pixels: Bools | None, side: int, *, brighten: bool = True
) -> Array:
    """The tile of the `pixels` that a feature measures or, if it marks none, that of the region."""
    if pixels is None:
        return region_tile(image, mask, side, brighten=brighten)
    return set_tile(image, mask, pixels, side)


def slice_tiles(slicer: RandomSet, image: Array, mask: Array | None, side: int) -> list[Captioned]:
    """The papers' figure: the region, then each slice in white on black, with blue outside."""
    region = _shown(image, mask)
    tiles = [(region_tile(image, mask, side), "the image")]
    for number, binary in enumerate(slicer.slice_images(region.pixels, _inside(region))):
        picture = to_rgb8(binary * np.uint8(255))
        picture[~_inside(region)] = OUTSIDE
        tiles.append((_shrunk(_enlarged(picture, side), side), f"slice {number}"))
    return tiles


def _shown(image: Array, mask: Array | None) -> Region:
    """The region and its surroundings. With a mask, hidden pixels such as neighbours show too."""
    return as_region(visible(image if mask is None else np.asarray(image)), mask, REACH)


def _hidden(image: Array, region: Region) -> Bools:
    return np.asarray(np.atleast_3d(np.ma.getmaskarray(image))[region.box].any(axis=2))


def _own_range(region: Region, hidden: Bools) -> Array:
    """The pixels, cut off so that a brighter neighbour does not leave the region in the dark."""
    if hidden.all() or not hidden.any():
        return region.pixels
    return np.minimum(region.pixels, region.pixels[~hidden].max())  # type: ignore[no-any-return]


def _inside(region: Region) -> Bools:
    return np.broadcast_to(region.mask, region.pixels.shape[:2])


def _enlarged(array: Array, side: int) -> Array:
    """Enlarge to `side` without interpolation, so that every pixel stays a sharp block."""
    now = max(array.shape[:2])
    side = max(side, now)
    rows, columns = (np.arange(size * side // now) * now // side for size in array.shape[:2])
    blocks: Array = array[rows[:, None], columns]
    return blocks


def _outlined(picture: Array, region: Region, side: int) -> Array:
    return outline_overlay(_enlarged(picture, side), _enlarged(_inside(region), side), BLUE)


def _shrunk(picture: Array, side: int) -> Array:
    """Shrink a picture to at most twice `side`."""
    from PIL import Image

    tile = Image.fromarray(picture)
    tile.thumbnail((2 * side, 2 * side), Image.Resampling.BOX)
    return np.array(tile)


def sheet(blocks: Iterable[str | Sequence[Captioned]], width: int = 1000) -> Array:
    """One picture of paragraphs and of rows of captioned tiles, each wrapped to `width`."""
    bands = [np.full((GAP, width, 3), 255, np.uint8)]
    for block in blocks:
        if isinstance(block, str):
            cards = [_card(np.empty((0, width - 2 * GAP, 3), np.uint8), block)]
        else:
            cards = [_card(picture, caption) for picture, caption in block]
        for row in _wrapped(cards, width):
            band = np.full((max(len(card) for card in row) + GAP, width, 3), 255, np.uint8)
            left = GAP
            for card in row:
                band[: len(card), left : left + card.shape[1]] = card
                left += card.shape[1] + GAP
            bands.append(band)
    return np.vstack(bands)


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


def _wrapped(cards: list[Array], width: int) -> Iterator[list[Array]]:
    row: list[Array] = []
    for card in cards:
        if row and sum(each.shape[1] + GAP for each in [*row, card]) + GAP > width:
            yield row
            row = []
        row.append(card)
    if row:
        yield row

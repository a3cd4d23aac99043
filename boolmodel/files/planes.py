"""The records into which every image format is decoded, and the size limits of all formats.

A file is a `Stack` of planes. Each plane belongs to one page and one channel, and decodes to a
`Picture`. A plane may hold several channels itself, as that of an RGB photograph does. A file may
also state the `Sides` of its pixels, each in a unit of its own.
"""

from __future__ import annotations

import logging
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib import import_module
from math import prod
from typing import Any, TypeAlias

import numpy as np

from boolmodel.core.arrays import Array, Bools
from boolmodel.errors import BoolmodelError, note

MAX_PIXELS = 150_000_000
MAX_VALUES = 4 * MAX_PIXELS
MAX_CHANNELS = 64

Sides: TypeAlias = dict[str, tuple[float, str]]
"""For some of "X", "Y" and "Z", the length of a voxel and its unit, as a file states them."""

PRINTED_INCH = "inch on paper"  # the unit of a resolution that is not said to be the specimen's
_USUAL_DOTS_PER_INCH = (72, 96, 144, 150, 220, 300, 600)
_MICRONS = {
    name: microns
    for microns, names in {
        1e-6: "pm picometer picometre",
        1e-4: "a å angstrom ångström",
        1e-3: "nm nanometer nanometre",
        1.0: "um \N{GREEK SMALL LETTER MU}m micron micrometer micrometre",
        1e3: "mm millimeter millimetre",
        1e4: "cm centimeter centimetre",
        25_400.0: "in inch inche",
        1e6: "m meter metre",
    }.items()
    for name in names.split()
}


@dataclass(frozen=True, eq=False)
class Picture:
    """One plane of a file, turned upright."""

    pixels: Array  # (height, width, channels), without opacity
    opacity: Array | None = None  # (height, width); 0 is transparent
    orientation: int = 1  # the EXIF turn that has been applied
    palette: Array | None = None  # (entries, 3), if the pixels are only indices of its colours
    lossy: bool = False
    rgb: bool = True  # whether three channels would be red, green and blue
    stored: Array | None = None  # the values in the file, if 0 was white and `pixels` inverts them

    @property
    def colours(self) -> Array:
        """The pixels, looked up in the palette if there is one."""
        return self.pixels if self.palette is None else self.palette[self.pixels[..., 0]]

    @property
    def opaque(self) -> Bools | None:
        """The pixels that are at least half as opaque as the most opaque; None if all are."""
        if self.opacity is None:
            return None
        opaque = np.asarray(self.opacity >= self.opacity.max() / 2)
        return None if opaque.all() else opaque


@dataclass(frozen=True, eq=False)
class Stack:
    """An open file whose pixels have not been read yet."""

    read: Callable[[int], Picture]  # decodes the plane of that number
    pages: Sequence[Sequence[int]]  # for each page, the planes of its channels
    names: Sequence[str] = ()  # of the channels, as far as the file gives them
    page_axes: str = ""  # along which the pages run: Z is depth, T time, I or Q not stated
    volume: Array | None = None  # (depth, height, width), if the file holds just that array
    sides: Callable[[], list[Sides]] = list  # for each series; parsed only when asked for
    data_bar: int = 0  # rows of an electron microscope's caption, which `read` cuts off


def array_stack(array: Array, axes: str) -> Stack:
    """The stack of an array. In `axes`, Y is down, X across, C channels, and the rest pages."""
    if "C" not in axes:
        array, axes = array[..., None], axes + "C"
    array = np.moveaxis(array, [axes.index(axis) for axis in "YXC"], [-3, -2, -1])
    counts = array.shape[:-3]

    def read(plane: int) -> Picture:
        check_size(*array.shape[-3:])
        return Picture(np.array(array[np.unravel_index(plane, counts)] if counts else array))

    pages: Any = np.arange(prod(counts))[:, None]
    across = zip((axis for axis in axes if axis not in "YXC"), counts, strict=True)
    return Stack(read, pages, page_axes="".join(axis for axis, count in across if count > 1))


def voxel_sides(stated: list[Sides], place: str) -> tuple[dict[str, float], str]:
    """The known sides of a voxel in one unit, and that unit; notes on `place` explain omissions.

    The unit is "um" for any known length, "px" if there are only ratios, and else the file's own.

    >>> voxel_sides([{"X": (500, "nm"), "Z": (2, "microns")}], "a.tif")
    ({'X': 0.5, 'Y': 0.5, 'Z': 2.0}, 'um')
    """
    series = [
        {a: _in_microns(*side) for a, side in s.items() if 0 < side[0] < np.inf} for s in stated
    ]
    if not series or "X" not in series[0]:
        return {}, "px"
    width, unit = series[0]["X"]
    doubt = ""
    if any(abs(other.get("X", (0, ""))[0] / width - 1) > 0.01 for other in series):
        doubt = "the series differ in their pixel size, so none is used"
    elif unit == "um" and _is_usual_resolution(25_400 / width):
        # Converters turn a screen's or printer's resolution into a size, such as 352.8 for 72 dpi.
        doubt = f"pixels of {width:.4g} microns are a usual {25_400 / width:.0f} dpi, and no scale"
    elif unit == PRINTED_INCH and 1 / width > 1.01 * max(_USUAL_DOTS_PER_INCH):
        note(
            f"{place}: a resolution of {25_400 * width:.4g} microns a pixel may be a scanner's or "
            "a printer's, and is not used; if it is the specimen's, give it as --pixel-size"
        )
    if doubt:
        note(f"{place}: {doubt}; give --pixel-size if you know it")
        return {}, "px"
    sides = {"X": width, "Y": width}
    for axis, (length, own_unit) in series[0].items():
        if own_unit == unit:
            sides[axis] = length
        else:
            note(f"{place}: {axis} is in {own_unit!r} but X in {unit!r}, so that side is not used")
    if unit not in ("px", PRINTED_INCH):
        return sides, unit
    ratios = {axis: length / width for axis, length in sides.items()}
    return ratios if max(ratios.values()) > 1.01 * min(ratios.values()) else {}, "px"


def _in_microns(length: float, unit: str) -> tuple[float, str]:
    name = unicodedata.normalize("NFKC", unit).strip().lower().removesuffix("s")
    if name in _MICRONS and unit != "ms":
        return float(length) * _MICRONS[name], "um"
    return float(length), "px" if name in ("", "px", "pixel") else unit


def _is_usual_resolution(dots_per_inch: float) -> bool:
    return any(abs(usual / dots_per_inch - 1) < 2e-3 for usual in _USUAL_DOTS_PER_INCH)


def upright(pixels: Array, orientation: int) -> Array:
    """Turn stored pixels as a viewer does for an EXIF orientation from 1 to 8.

    >>> upright(np.array([[1, 2]]), 6).tolist()  # a quarter turn clockwise
    [[1], [2]]
    """
    if orientation in (5, 6, 7, 8):
        pixels = pixels.swapaxes(0, 1)
    if orientation in (2, 3, 6, 7):
        pixels = pixels[:, ::-1]
    if orientation in (3, 4, 7, 8):
        pixels = pixels[::-1]
    return pixels


def is_lookup_table(palette: Array, indices: Array) -> bool:
    """Whether a palette is only a way to display the indices, which are then measured values.

    A lookup table is a ramp of 256 colours. A grey one counts only if it is the plain inverted
    ramp and has an entry to spare, because programs that compress a picture sort its greys too.
    """
    if len(palette) != 256:
        return False
    ramp = palette.astype(int)
    if (ramp == ramp[:, :1]).all():
        return bool((ramp[::-1, 0] == np.arange(256)).all()) and len(np.unique(indices)) < 256
    smooth = np.abs(np.diff(ramp, axis=0)).max() <= 12
    return bool(smooth and np.ptp(ramp, axis=0).max() >= 128 and ramp[0].sum() <= ramp[-1].sum())


def check_size(height: int, width: int, channels: int) -> None:
    """Refuse an image that is empty or beyond the limits."""
    if not height * width * channels:
        raise BoolmodelError("has no pixels: save it again")
    if channels > MAX_CHANNELS:
        raise BoolmodelError(f"has {channels:,} channels; the limit is {MAX_CHANNELS}: save fewer")
    if height * width > MAX_PIXELS or height * width * channels > MAX_VALUES:
        raise BoolmodelError(
            f"has {width:,} x {height:,} pixels; the limit is {MAX_PIXELS:,} pixels in 4 channels: "
            "cut the image into tiles"
        )


def import_extra(module: str, why: str) -> Any:
    """A module of the `microscopy` extra, or an error that says `why` it is needed."""
    # Unless the application sets up logging, the module's warnings stay off the terminal.
    logger = logging.getLogger(module)
    if not logger.handlers:
        logger.addHandler(logging.NullHandler())
    try:
        return import_module(module)
    except ImportError:
        raise BoolmodelError(
            f'{why}; it needs the microscopy extra: run `pip install ".[microscopy]"` '
            "in your clone of boolmodel"
        ) from None

"""TIFF files: their directories, the pixels of each plane, and the axes that metadata declares.

A TIFF file is a chain of directories, each of which describes one plane by the numbered tags of
the TIFF 6.0 specification. Three conventions arrange the planes along axes: ImageJ's lines of
`key=value`, OME's XML, and the JSON in which tifffile stores an array's shape. An axis is a letter:
C for channels, Z for depth, T for time, Y and X for rows and columns.

Pillow reads all tags, and decodes the common kinds of plane. It silently misreads other kinds, so
these go to tifffile, of the `microscopy` extra. Either way, only the file that was named is read,
and the same rules turn stored values into pixels.
"""

from __future__ import annotations

import json
import re
import struct
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property
from itertools import accumulate, groupby, pairwise
from math import prod
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, TypeAlias

import numpy as np

from boolmodel.core.arrays import Array
from boolmodel.errors import BoolmodelError
from boolmodel.files.planes import (
    MAX_VALUES,
    Picture,
    Stack,
    array_stack,
    check_size,
    import_extra,
    is_lookup_table,
    upright,
)

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

TIFF_STARTS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
MAX_PLANES = 1_000_000

Directory: TypeAlias = Any  # Pillow's mapping from a tag to its value

_JPEG = (6, 7)  # the values of the compression tag

# Microns in a unit. The inch is absent: it is how ImageJ carries a printer's resolution along.
_MICRONS = {"pm": 1e-6, "Å": 1e-4, "nm": 1e-3, "mm": 1e3, "cm": 1e4, "m": 1e6} | dict.fromkeys(
    ["micron", "microns", "micrometer", "um", "\N{MICRO SIGN}m", "\N{GREEK SMALL LETTER MU}m"], 1.0
)
_DOTS_PER_INCH = (72, 96, 144, 150, 300, 600)
_UNLISTED = "is a stack that does not list all its pages: save it as OME-TIFF or as .npy"


# Directories


class Tag(IntEnum):
    ROLE = 254  # NewSubfileType: bit 0 marks a thumbnail, and bit 2 a transparency mask
    OLD_ROLE = 255  # SubfileType: 2 marks a thumbnail
    WIDTH = 256
    HEIGHT = 257
    BITS = 258
    COMPRESSION = 259
    PHOTOMETRIC = 262
    DESCRIPTION = 270
    ORIENTATION = 274
    SAMPLES = 277
    X_RESOLUTION = 282
    Y_RESOLUTION = 283
    SOFTWARE = 305
    COLOUR_MAP = 320
    SUBDIRECTORIES = 330
    EXTRA_SAMPLES = 338  # for each: 0 if it is one more channel, 1 or 2 if it is opacity
    SAMPLE_FORMAT = 339
    DEPTH = 32997
    IMAGEJ_SIZES = 50838
    IMAGEJ_BLOCKS = 50839


class Photometric(IntEnum):
    """What a pixel's values mean."""

    ZERO_IS_WHITE = 0
    ZERO_IS_BLACK = 1
    RGB = 2
    PALETTE = 3
    CMYK = 5
    YCBCR = 6


def read_directories(file: IO[bytes]) -> Iterator[Directory]:
    """Follow the chain of directories, reading each only when it is asked for."""
    from PIL.TiffImagePlugin import ImageFileDirectory_v2

    file.seek(0)
    header = file.read(16)
    order = header[:2]
    # Pillow knows a BigTIFF header only by its little-endian spelling.
    header = b"II+\0" + header[4:] if b"+" in header[2:4] else header[:8]
    offset, seen = ImageFileDirectory_v2(header, order).next, set()
    while offset and offset not in seen:
        seen.add(offset)
        if len(seen) > MAX_PLANES:
            raise BoolmodelError(f"has more than the limit of {MAX_PLANES:,} pages: save fewer")
        directory = ImageFileDirectory_v2(header, order)
        file.seek(offset)
        directory.load(file)
        if Tag.WIDTH not in directory or Tag.HEIGHT not in directory:
            raise BoolmodelError("is damaged or cut short: copy or save it again")
        yield directory
        offset = directory.next


def _is_thumbnail(directory: Directory) -> bool:
    """Whether a plane is marked as a smaller copy of another."""
    return bool(directory.get(Tag.ROLE, 0) & 1 or directory.get(Tag.OLD_ROLE) == 2)


def _is_transparency_mask(directory: Directory) -> bool:
    """Whether a plane is marked as the opacity of the one before it."""
    return bool(directory.get(Tag.ROLE, 0) & 4)


def _description(directory: Directory) -> str:
    """The text in which ImageJ, OME and tifffile say what the planes are."""
    text = directory.get(Tag.DESCRIPTION, "")
    # Pillow takes the bytes for Latin-1, where today's programs write UTF-8.
    raw = text if isinstance(text, bytes) else str(text).encode("latin-1", "replace")
    return raw.decode(errors="replace").strip("\0 \n")


# Pages and pixels


def open_tiff(file: IO[bytes]) -> Stack:
    """The pages of a TIFF file, in the order of its series. Thumbnails are skipped."""
    tiff = _Tiff(file)
    directories, first = tiff.directories, tiff.directories[0]
    if _has_axes_across_planes(first):
        return tiff.whole_array()
    planes = [n for n, d in enumerate(directories) if not (_is_thumbnail(d) or tiff.is_mask(n))]
    if not planes and Tag.SUBDIRECTORIES in first:
        raise BoolmodelError("shows only a preview of a raw image: save it as a plain TIFF")
    places = _declared_places(directories, Path(str(getattr(file, "name", ""))).name)
    # A plane that no series declares is a page by itself.
    placed = sorted((places.get(n, Place((n, -1))), n) for n in planes or [0])
    pages = [list(page) for _, page in groupby(placed, lambda pair: pair[0].page)]
    names = dict(enumerate(_channel_names(first)))
    indices = zip(*(place.page for place, _ in placed), strict=False)
    return Stack(
        tiff.read,
        [[plane for _, plane in page] for page in pages],
        [names.get(place.channel, "") for place, _ in pages[0]],
        page_axes=sum(len(set(along_axis)) > 1 for along_axis in indices),
    )


def _has_axes_across_planes(first: Directory) -> bool:
    """Whether tifffile has stored an array in planes that are not its images.

    tifffile goes by the shape alone, and so takes a depth of 3 for red, green and blue.
    """
    shape, axes = _declared_array(first)
    # A program that crops the image may leave the old shape in the description.
    is_stale = prod(shape) % max(first[Tag.HEIGHT] * first[Tag.WIDTH], 1)
    if is_stale or len(axes) != len(shape) or not {"Y", "X"} <= set(axes):
        return False
    usual = {1: "YX[SC]?", 3: "YX[SC]|[SC]YX"}.get(first.get(Tag.SAMPLES, 1), "YX[SC]|SYX")
    size = shape[axes.index("Y")], shape[axes.index("X")]
    return not re.search(f"({usual})$", axes) or size != (first[Tag.HEIGHT], first[Tag.WIDTH])


class _Tiff:
    """An open file. Each decoder is started when a plane first needs it."""

    def __init__(self, file: IO[bytes]) -> None:
        self.file = file
        self.directories = list(read_directories(file))
        self.from_imagej = bool(_imagej_settings(self.directories[0]))
        self.from_tifffile = _is_from_tifffile(self.directories[0])

    @cached_property
    def pillow(self) -> Any:
        from PIL.TiffImagePlugin import TiffImageFile

        self.file.seek(0)
        return TiffImageFile(self.file)

    @cached_property
    def tifffile(self) -> Any:
        why = "is a kind of TIFF that Pillow cannot read in full, or is damaged"
        import_extra("imagecodecs", why)
        self.file.seek(0)
        return import_extra("tifffile", why).TiffFile(self.file)

    def is_mask(self, plane: int) -> bool:
        return 0 < plane < len(self.directories) and _is_transparency_mask(self.directories[plane])

    def whole_array(self) -> Stack:
        shape, axes = _declared_array(self.directories[0])
        if prod(shape) > MAX_VALUES or len(self.tifffile.series) > 1:
            raise BoolmodelError(f"has the axes {axes}: save it with Y and X last")
        array = self.tifffile.asarray().reshape(shape)
        return array_stack(array, axes if "C" in axes else axes.replace("S", "C"))

    def read(self, plane: int) -> Picture:
        """One plane as grey, RGB or channels, with its opacity set apart."""
        tags = self.directories[plane]
        stored, meaning = self._stored(plane)
        kinds = tags.get(Tag.EXTRA_SAMPLES, ())
        extras = enumerate(kinds, start=stored.shape[2] - len(kinds))
        alphas = [sample for sample, kind in extras if kind in (1, 2)]
        opacity = None
        # tifffile marks every sample that it has no other name for as opacity.
        if len(alphas) == 1 and (not self.from_tifffile or _is_outline(stored[..., alphas[0]])):
            opacity, stored = stored[..., alphas[0]], np.delete(stored, alphas[0], axis=2)
        if self.is_mask(plane + 1) and not _is_thumbnail(self.directories[plane + 1]):
            mask = self._stored(plane + 1)[0][..., 0]
            opacity = mask if mask.shape == stored.shape[:2] else opacity
        picture = Picture(
            stored,
            opacity,
            tags.get(Tag.ORIENTATION, 1),
            lossy=tags.get(Tag.COMPRESSION) in _JPEG,
            rgb=meaning not in (Photometric.ZERO_IS_BLACK, Photometric.ZERO_IS_WHITE),
        )
        return self._interpreted(picture, meaning, tags)

    def _stored(self, plane: int) -> tuple[Array, int]:
        """A plane's upright (height, width, samples) as they are stored, and what they mean."""
        tags = self.directories[plane]
        check_size(tags[Tag.HEIGHT], tags[Tag.WIDTH], tags.get(Tag.SAMPLES, 1))
        if tags.get(Tag.DEPTH, 1) > 1:
            raise BoolmodelError("holds a volume in one page: save its planes as pages")
        # Pillow raises errors of every type for the planes that it does not know.
        with suppress(Exception):
            return self._with_pillow(plane)
        page = self.tifffile.pages[plane]
        stored = page.asarray()
        stored = np.moveaxis(stored, 0, -1) if page.axes == "SYX" else np.atleast_3d(stored)
        meaning = tags.get(Tag.PHOTOMETRIC, Photometric.ZERO_IS_BLACK)
        if meaning == Photometric.YCBCR and tags.get(Tag.COMPRESSION) in _JPEG:
            meaning = Photometric.RGB  # The JPEG decoder has converted it.
        return upright(stored, tags.get(Tag.ORIENTATION, 1)), meaning

    def _with_pillow(self, plane: int) -> tuple[Array, int]:
        tags, image = self.directories[plane], self.pillow
        dtype, meaning = _dtype_in_pillow(tags), tags[Tag.PHOTOMETRIC]
        image.seek(plane)
        if tags.get(Tag.SAMPLES, 1) != len(image.getbands()):
            raise NotImplementedError
        if meaning == Photometric.YCBCR:
            return np.array(image.convert("RGB")), Photometric.RGB
        stored = np.atleast_3d(np.array(image, bool if image.mode == "1" else dtype))
        return (~stored if meaning == Photometric.ZERO_IS_WHITE else stored), meaning

    def _interpreted(self, picture: Picture, meaning: int, tags: Directory) -> Picture:
        """Undo a palette, an inversion or CMYK, unless it is only a setting for display."""
        stored = picture.pixels
        unsigned = stored.dtype.kind in "bu"
        # Pillow has spread grey of 2 and 4 bits over the whole byte.
        white = 2 ** max(8, *tags.get(Tag.BITS, (1,))) - 1
        if meaning in (Photometric.ZERO_IS_BLACK, Photometric.RGB) and stored.dtype.kind != "c":
            return picture
        if meaning == Photometric.ZERO_IS_WHITE:
            # ImageJ writes this tag for an inverted display, and tifffile for every boolean array.
            if self.from_imagej or (self.from_tifffile and stored.dtype == bool):
                return picture
            if unsigned:
                seen = ~stored if stored.dtype == bool else white - stored
                return replace(picture, pixels=seen, stored=stored)
        if meaning == Photometric.PALETTE and unsigned:
            if self.from_imagej or stored.itemsize > 1:
                return picture
            indices, palette = stored.astype(np.uint8), _palette(tags[Tag.COLOUR_MAP])
            if is_lookup_table(palette, indices):
                return picture
            return replace(picture, pixels=indices, palette=palette)
        if meaning == Photometric.CMYK and unsigned and stored.shape[2] == 4:
            light = white - stored
            colours = np.rint(light[..., :3] * (light[..., 3:] / white))
            return replace(picture, pixels=colours.astype(stored.dtype))
        raise BoolmodelError("is neither grey, RGB, CMYK nor palette: save it as grey or RGB")


def _dtype_in_pillow(tags: Directory) -> Any:
    """The type of a plane's values; NotImplementedError unless Pillow reads them faithfully."""
    bits, meaning = max(tags.get(Tag.BITS, (1,))), tags[Tag.PHOTOMETRIC]
    kind = " uif"[tags.get(Tag.SAMPLE_FORMAT, (1,))[0]]
    if kind == "u" and bits <= 8 and tags.get(Tag.EXTRA_SAMPLES, ()) in ((), (2,)):
        return np.uint8
    if meaning == Photometric.ZERO_IS_BLACK:
        # Pillow swaps the bytes of compressed big-endian values of the wider types twice.
        safe = tags.prefix == b"II" or tags.get(Tag.COMPRESSION, 1) == 1
        dtype = f"{kind}{bits / 8:g}"
        if dtype == "u2" or (safe and dtype in ("i2", "i4", "f4")):
            return np.dtype(dtype)
    raise NotImplementedError


def _is_outline(sample: Array) -> bool:
    """Whether a sample looks like opacity: most pixels are wholly opaque or wholly transparent."""
    opaque = sample == (np.iinfo(sample.dtype).max if sample.dtype.kind in "ui" else 1)
    return bool(opaque.any() and np.mean(opaque | (sample == 0)) > 0.5)


def _palette(colour_map: Sequence[int]) -> Array:
    """(entries, 3) of 8 bits. TIFF prescribes 16, but some programs write only the lower 8."""
    entries = np.reshape(colour_map, (3, -1)).T
    return np.asarray(entries >> 8 if entries.max() > 255 else entries, np.uint8)


# Axes, channel names and pixel sizes


@dataclass(frozen=True, order=True)
class Place:
    """Where a plane belongs."""

    page: tuple[int, ...]  # its series, or stage position, and its index along each other axis
    channel: int = 0


def _declared_places(directories: Sequence[Directory], file_name: str) -> dict[int, Place]:
    """The place of each plane of this file, by its number; empty if the file declares none."""
    first = directories[0]
    if (ome := _ome(first)) is not None:
        return dict(_ome_places(ome, len(directories), file_name))
    if imagej := _imagej_settings(first):
        return _imagej_places(imagej, len(directories), first.get(Tag.SAMPLES, 1))
    return dict(_tifffile_places(directories))


def _place(series: int, number: int, sizes: Sequence[int], axes: str) -> Place:
    """The place of the plane with this number in an array whose last axis varies fastest."""
    index = dict(enumerate(map(int, np.unravel_index(number, sizes)))) if sizes else {}
    channel = index.pop(axes.find("C"), 0)
    return Place((series, *index.values()), channel)


def _channel_names(first: Directory) -> list[str]:
    """The names that OME or ImageJ gives the channels, perhaps with more names after them."""
    if (ome := _ome(first)) is not None:
        channels = ome.findall("{*}Image[1]/{*}Pixels/{*}Channel")
        return [channel.get("Name", "") for channel in channels]
    labels = _imagej_labels(first) if "channels" in _imagej_settings(first) else []
    # Labels like "c:1/3 z:1/9 - slide.czi" only count the planes.
    return ["" if re.match(r"c:\d+/\d+", label) else label.split("\n")[0] for label in labels]


def pixel_sides(first: Directory) -> list[float]:
    """The width and height of a pixel in microns, for each series; empty if none is declared."""
    sides = []
    if (ome := _ome(first)) is not None:
        for pixels in ome.iterfind("{*}Image/{*}Pixels[@PhysicalSizeX]"):
            for key in "PhysicalSizeX", "PhysicalSizeY":
                unit = pixels.get(key + "Unit", "micron")
                sides.append(float(pixels.get(key, 0)) * _MICRONS.get(unit, 0))
    elif "unit" in (imagej := _imagej_settings(first)):
        units = imagej["unit"], imagej.get("yunit", imagej["unit"])
        for unit, tag in zip(units, (Tag.X_RESOLUTION, Tag.Y_RESOLUTION), strict=True):
            pixels_per_unit = float(first.get(tag, 0))
            sides.append(_MICRONS.get(unit, 0) / pixels_per_unit if pixels_per_unit else 0)
    # Converters turn a screen's or printer's resolution into a size, such as 352.8 for 72 dpi.
    printed = any(abs(side * dpi / 25_400 - 1) < 2e-3 for side in sides for dpi in _DOTS_PER_INCH)
    return [] if printed else [side for side in sides if 0 < side < np.inf]


def layer_spacing(first: Directory) -> float:
    """The distance between the layers of a stack in pixel widths; 1 if none is declared."""
    if (ome := _ome(first)) is None:
        imagej = _imagej_settings(first)
        spacing = abs(float(imagej.get("spacing", 0))) * float(first.get(Tag.X_RESOLUTION, 1))
        x_unit = imagej.get("unit", "")
        z_unit = imagej.get("zunit", x_unit)
    elif (size := ome.find("{*}Image/{*}Pixels[@PhysicalSizeX][@PhysicalSizeZ]")) is not None:
        spacing = float(size.attrib["PhysicalSizeZ"]) / float(size.attrib["PhysicalSizeX"])
        x_unit, z_unit = (size.get(f"PhysicalSize{axis}Unit", "micron") for axis in "XZ")
    else:
        return 1
    if z_unit != x_unit:  # A unit that we do not know makes the spacing 0, which means unknown.
        spacing *= _MICRONS.get(z_unit, 0) / _MICRONS.get(x_unit, np.inf)
    return spacing or 1


# ImageJ


def _imagej_settings(first: Directory) -> dict[str, str]:
    """The lines of an ImageJ description; empty for any other file."""
    text = _description(first)
    if not text.startswith("ImageJ="):
        return {}
    text = re.sub(r"\\u([0-9A-Fa-f]{4})", lambda escape: chr(int(escape[1], 16)), text)
    return dict(re.findall(r"(\w+)=([^\r\n]*)", text))


def _imagej_places(settings: dict[str, str], planes: int, samples: int) -> dict[int, Place]:
    size = {"C": "channels", "Z": "slices", "T": "frames"}
    axes = settings.get("order", "czt").upper()[::-1]
    axes = axes if sorted(axes) == sorted(size) else "TZC"
    sizes = [int(settings.get(size[axis], 1)) for axis in axes]
    if samples > 1 and prod(sizes) > planes:  # Red, green and blue were counted as channels.
        sizes[axes.index("C")] = 1
    if planes == 1 and max(prod(sizes), int(settings.get("images", 1)) // samples) > 1:
        raise BoolmodelError(_UNLISTED)
    if min(sizes) < 1 or planes % prod(sizes):  # Another program has added or removed planes.
        return {}
    return {n: _place(n // prod(sizes), n % prod(sizes), sizes, axes) for n in range(planes)}


def _imagej_labels(first: Directory) -> list[str]:
    """The label of each plane. The first block lists the kind and number of those that follow."""
    blob, sizes = first.get(Tag.IMAGEJ_BLOCKS), first.get(Tag.IMAGEJ_SIZES)
    if not isinstance(blob, bytes) or not isinstance(sizes, tuple):
        return []
    order, encoding = (">", "utf-16-be") if first.prefix == b"MM" else ("<", "utf-16-le")
    header, *blocks = (blob[start:end] for start, end in pairwise([0, *accumulate(sizes)]))
    for kind, count in struct.iter_unpack(order + "II", header[4:]):
        if kind.to_bytes(4, "big") == b"labl":
            return [block.decode(encoding, "replace") for block in blocks[:count]]
        blocks = blocks[count:]
    return []


# OME


def _ome(first: Directory) -> Element | None:
    text = _description(first)
    if not text.endswith("OME>"):
        return None
    from xml.etree import ElementTree

    try:
        return ElementTree.fromstring(text)
    except ElementTree.ParseError:
        return None


def _ome_places(ome: Element, planes: int, file_name: str) -> Iterator[tuple[int, Place]]:
    """Each file of a set describes the whole set, and names the file that holds each plane."""
    for series, pixels in enumerate(ome.iterfind("{*}Image/{*}Pixels")):
        axes = pixels.get("DimensionOrder", "XYCZT")[:1:-1]
        sizes = [int(pixels.get("Size" + axis, 1)) for axis in axes]
        if (channel := pixels.find("{*}Channel")) is not None:
            sizes[axes.index("C")] //= int(channel.get("SamplesPerPixel", 1))
        for run in pixels.iterfind("{*}TiffData"):
            if not _is_here(run.find("{*}UUID"), ome.get("UUID"), file_name):
                continue
            start = 0
            for axis, size in zip(axes, sizes, strict=True):
                start = start * size + int(run.get("First" + axis, 0))
            plane = int(run.get("IFD", 0))
            count = int(run.get("PlaneCount", 1 if "IFD" in run.attrib else planes))
            for k in range(min(count, planes - plane, prod(sizes) - start)):
                yield plane + k, _place(series, start + k, sizes, axes)


def _is_here(holder: Element | None, own_id: str | None, file_name: str) -> bool:
    if holder is None:
        return True
    return holder.text == own_id if own_id else holder.get("FileName") == file_name


# tifffile


def _is_from_tifffile(first: Directory) -> bool:
    """Whether the file is a NumPy array that tifffile has saved."""
    software = first.get(Tag.SOFTWARE)
    return str(software).startswith("tifffile") if software else bool(_declared_array(first)[0])


def _declared_array(directory: Directory) -> tuple[list[int], str]:
    """The shape and axes of the array that starts at this plane. Either may be empty."""
    try:
        array: Any = json.loads(_description(directory))
        return [int(size) for size in array["shape"]], str(array.get("axes", "")).upper()
    except (ValueError, KeyError, TypeError):
        return [], ""


def _tifffile_places(directories: Sequence[Directory]) -> Iterator[tuple[int, Place]]:
    for start, directory in enumerate(directories):
        shape, axes = _declared_array(directory)
        values = directory[Tag.HEIGHT] * directory[Tag.WIDTH] * directory.get(Tag.SAMPLES, 1)
        planes = prod(shape) // max(values, 1) if shape else 0
        if planes > 1 and json.loads(_description(directory)).get("truncated"):
            raise BoolmodelError(_UNLISTED)
        # The leading axes count the planes, and the others lie within one.
        leading = [k for k in range(len(shape)) if prod(shape[:k]) == planes]
        if leading and start + planes <= len(directories):
            sizes = shape[: leading[0]]
            for k in range(planes):
                yield start + k, _place(start, k, sizes, axes[: len(sizes)])

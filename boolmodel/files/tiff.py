"""TIFF files: a plain picture through Pillow, and all others through tifffile.

A TIFF file is a chain of planes, each described by the numbered tags of the TIFF 6.0 specification.
tifffile, of the `microscopy` extra, arranges the planes in series along axes, and decodes the
metadata of ImageJ, OME and the vendors. An axis is a letter: C for channels, Z for depth, T for
time, Y and X for rows and columns, S for the samples of one pixel, and I or Q if it is not stated.
With either library, the same rules turn stored values into pixels.
"""

from __future__ import annotations

import re
import struct
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cache, partial
from itertools import groupby
from math import prod
from types import SimpleNamespace
from typing import IO, Any, TypeAlias

import numpy as np

from boolmodel.core.arrays import Array
from boolmodel.errors import BoolmodelError, note
from boolmodel.files.planes import (
    MAX_VALUES,
    PRINTED_INCH,
    Picture,
    Sides,
    Stack,
    array_stack,
    check_size,
    import_extra,
    is_lookup_table,
    upright,
)

TIFF_STARTS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
MAX_PLANES = 1_000_000

Tags: TypeAlias = Mapping["Tag", Any]


class Tag(IntEnum):
    BITS = 258
    COMPRESSION = 259
    PHOTOMETRIC = 262
    DESCRIPTION = 270
    ORIENTATION = 274
    SAMPLES = 277
    X_RESOLUTION = 282
    Y_RESOLUTION = 283
    RESOLUTION_UNIT = 296
    SOFTWARE = 305
    COLOUR_MAP = 320
    EXTRA_SAMPLES = 338  # for each: 0 if it is one more channel, 1 or 2 if it is opacity
    SAMPLE_FORMAT = 339


class Photometric(IntEnum):
    """What a pixel's values mean."""

    ZERO_IS_WHITE = 0
    ZERO_IS_BLACK = 1
    RGB = 2
    PALETTE = 3
    CMYK = 5
    YCBCR = 6


_JPEG = (6, 7)  # values of the compression tag
_TESCAN, _GATAN_UNIT, _GATAN_SCALE = 50431, 65003, 65009

# A file is no plain picture if it has planes in subdirectories or in depth, the tag of Olympus,
# MetaMorph, Zeiss, FEI, Tescan or Gatan, or a description that states axes or a pixel size.
_NOT_PLAIN = {330, 32997, 33560, 34361, 33628, 34118, 34412, 34680, 34682, _TESCAN, _GATAN_UNIT}
_METADATA = re.compile(r'OME>|<MetaData>|"axes"|"truncated"|\nunit=|\nimages=(?!1\b)')


def open_tiff(file: IO[bytes]) -> Stack:
    """The pages of a TIFF file, in the order of its series. Thumbnails are skipped."""
    from PIL.TiffImagePlugin import TiffImageFile

    with suppress(Exception):  # Pillow raises errors of every type for what it does not know.
        image = TiffImageFile(file)
        tags = {tag: image.tag_v2[tag] for tag in Tag if tag in image.tag_v2}
        has_metadata = _METADATA.search(str(tags.get(Tag.DESCRIPTION)))
        if not (image.is_animated or has_metadata or _NOT_PLAIN.intersection(image.tag_v2)):
            read = partial(_read_plain, image, tags, file)
            return Stack(read, [[0]], sides=lambda: [_resolution(tags)])
    return _open_with_tifffile(file)


# A plain picture


def _read_plain(image: Any, tags: Tags, file: IO[bytes], plane: int) -> Picture:
    check_size(image.height, image.width, 1)
    meaning, stored = tags.get(Tag.PHOTOMETRIC), None
    if dtype := _dtype_in_pillow(image, tags):
        with suppress(Exception):  # Pillow may lack the codec.
            shown = image.convert("RGB") if meaning == Photometric.YCBCR else image
            stored = np.atleast_3d(np.array(shown, dtype))
    if stored is None:
        return _open_with_tifffile(file).read(plane)
    if meaning == Photometric.YCBCR:
        tags = {**tags, Tag.PHOTOMETRIC: Photometric.RGB}
    return _picture(~stored if meaning == Photometric.ZERO_IS_WHITE else stored, tags)


def _dtype_in_pillow(image: Any, tags: Tags) -> str | None:
    """The type of the values, or None if Pillow would misread them, which it does in silence."""
    bits, meaning = max(tags.get(Tag.BITS, (1,))), tags.get(Tag.PHOTOMETRIC)
    kind = " uif"[tags.get(Tag.SAMPLE_FORMAT, (1,))[0]]
    if meaning is None or tags.get(Tag.SAMPLES, 1) != len(image.getbands()):
        return None
    if kind == "u" and bits <= 8 and tags.get(Tag.EXTRA_SAMPLES, ()) in ((), (2,)):
        return "bool" if image.mode == "1" else "u1"
    # Pillow swaps the bytes of compressed big-endian values of the wider types twice.
    safe = image.tag_v2.prefix == b"II" or tags.get(Tag.COMPRESSION, 1) == 1
    dtype = f"{kind}{bits / 8:g}"
    is_faithful = dtype == "u2" or (safe and dtype in ("i2", "i4", "f4"))
    return dtype if is_faithful and meaning == Photometric.ZERO_IS_BLACK else None


# Series and axes


@dataclass(frozen=True)
class _Plane:
    """A plane's place among the pages, and its pixels."""

    series: int  # the number of the first plane of its series
    index: dict[str, int]  # along each axis of the series, in their order
    keyframe: Any  # tifffile's page that has its tags
    decode: Callable[[], Array]

    def page(self) -> tuple[int, ...]:
        return self.series, *(at for axis, at in self.index.items() if axis[0] != "C")


def _open_with_tifffile(file: IO[bytes]) -> Stack:
    why = "is a TIFF with several planes, a microscope's metadata or unusual pixels, or is damaged"
    tifffile = import_extra("tifffile", why)
    file.seek(0)
    # Given a mere stream, tifffile does not open the other files that the metadata may name.
    stream = SimpleNamespace(**{m: getattr(file, m) for m in ("read", "readinto", "seek", "tell")})
    name = str(getattr(file, "name", ""))
    tiff = tifffile.TiffFile(stream, name=name, is_mmstack=False, is_ndtiff=False)
    _check_complete(tiff)
    sides = partial(_stated_sides, tiff)
    declared = [series for series in tiff.series if series.kind not in ("generic", "uniform")]
    for series in declared:
        if not _has_images_as_planes(series):
            if len(declared) > 1 or prod(series.shape) > MAX_VALUES:
                raise BoolmodelError(f"has the axes {series.axes}: save it with Y and X last")
            axes = series.axes if "C" in series.axes else series.axes.replace("S", "C")
            return replace(array_stack(series.asarray(), axes), sides=sides)

    planes = dict(pair for series in declared for pair in _series_planes(tiff, series))
    masks = {}
    for number in sorted(set(range(len(tiff.pages))) - set(planes)):
        page = tiff.pages.get(number)
        if page.is_mask and not page.is_reduced and number:
            masks[number - 1] = page
        elif not page.is_reduced or (len(tiff.pages) == 1 and not page.subifds):
            planes[number] = _Plane(number, {}, page, page.asarray)
    if not planes:
        raise BoolmodelError("shows only a preview of a raw image: save it as a plain TIFF")

    order = sorted(planes, key=lambda n: (planes[n].page(), planes[n].index.get("C", 0)))
    pages = [list(page) for _, page in groupby(order, lambda n: planes[n].page())]
    names = _channel_names(tiff)
    if len(pages[0]) > 1 or planes[order[0]].index.get("C"):  # The file may hold only some.
        names = [dict(enumerate(names)).get(planes[n].index["C"], "") for n in pages[0]]
    bar, tags = _data_bar(tiff), cache(partial(_tags, tiff))
    return Stack(
        lambda n: _read_plane(planes[n], tags(planes[n].keyframe.index), masks.get(n), bar),
        pages,
        names[: max(len(pages[0]), planes[order[0]].keyframe.samplesperpixel)],
        _page_axes(list(planes.values()), "R" if tiff.is_ome or tiff.is_lsm else "I"),
        sides=sides,
        data_bar=bar,
    )


def _check_complete(tiff: Any) -> None:
    """Refuse a file that is cut short, of which tifffile would give the planes that are left."""
    if len(tiff.pages) > MAX_PLANES:
        raise BoolmodelError(f"has more than the limit of {MAX_PLANES:,} pages: save fewer")
    following = 0
    # Of ScanImage's files, tifffile follows only the first links and computes the rest.
    if not tiff.is_scanimage and (link := tiff.pages.next_page_offset):
        tiff.filehandle.seek(link)
        [following] = struct.unpack_from(tiff.tiff.offsetformat, tiff.filehandle.read(8))
    if len(tiff.pages) and tiff.series[0].is_truncated:
        return
    stated = (tiff.imagej_metadata or {}).get("images", 1) if len(tiff.pages) == 1 else 0
    if following or not len(tiff.pages) or stated > tiff.pages.first.samplesperpixel:
        raise BoolmodelError("is damaged or cut short: copy or save it again")


def _squeezed(array: Any) -> list[tuple[str, int]]:
    """The axes of a series or a page with their lengths, without those of length 1."""
    return [(a, n) for a, n in zip(array.axes, array.shape, strict=True) if n > 1 or a in "YX"]


def _has_images_as_planes(series: Any) -> bool:
    """Whether each plane is an image. tifffile's writer takes a depth of 3 for RGB, for one."""
    within = _squeezed(series.keyframe)
    last = [(axis.replace("C", "S"), size) for axis, size in _squeezed(series)[-len(within) :]]
    return last == within and series.keyframe.imagedepth == 1


def _series_planes(tiff: Any, series: Any) -> Iterator[tuple[int, _Plane]]:
    """The planes of a series that this file holds, each with its number in the file."""
    key, first = series.keyframe, series.keyframe.index
    if key.is_reduced or key.is_mask:
        return
    across = _squeezed(series)[: -len(_squeezed(key))]
    axes = [axis if axis == "C" else f"{axis}{k}" for k, (axis, _) in enumerate(across)]
    if prod(size for _, size in across) > MAX_PLANES:
        raise BoolmodelError(f"has more than the limit of {MAX_PLANES:,} pages: save fewer")
    for k, at in enumerate(np.ndindex(*(size for _, size in across))):
        index = dict(zip(axes, at, strict=True))
        if series.is_truncated:  # Only the first plane is listed, as by ImageJ above 4 GB.
            dtype, start = tiff.byteorder + key.dtype.char, series.dataoffset + k * key.nbytes
            decode = partial(tiff.filehandle.read_array, dtype, key.size, start)
            yield first + k, _Plane(first, index, key, decode)
        elif (page := series[k]) is not None:
            yield page.index, _Plane(first, index, key, page.asarray)


def _page_axes(planes: list[_Plane], series_axis: str) -> str:
    """The axes along which the pages differ. The series themselves lie along `series_axis`."""
    axes = series_axis if len({plane.series for plane in planes}) > 1 else ""
    for axis, at in planes[0].index.items():
        if axis != "C" and any(plane.index.get(axis, at) != at for plane in planes):
            axes += axis[0]
    return axes


def _tags(tiff: Any, number: int) -> Tags:
    """A plane's tags, with the first plane's statement of who wrote the file."""
    own, first = tiff.pages.get(number).tags, tiff.pages.first
    tags = {tag: own[tag].value for tag in Tag if tag in own}
    return tags | {Tag.DESCRIPTION: first.description, Tag.SOFTWARE: first.software}


def _read_plane(plane: _Plane, tags: Tags, mask: Any, bar: int) -> Picture:
    key, turn = plane.keyframe, tags.get(Tag.ORIENTATION, 1)
    height, width = key.imagelength, key.imagewidth
    check_size(height, width, key.samplesperpixel)
    if key.imagedepth > 1:
        raise BoolmodelError("holds a volume in one page: save its planes as pages")
    try:
        stored = plane.decode().reshape(key.shape)
    except Exception:
        import_extra("imagecodecs", "is compressed, or damaged")
        raise
    stored = np.moveaxis(stored, 0, -1) if key.axes == "SYX" else np.atleast_3d(stored)
    if key.bitspersample in (2, 4) and key.photometric != Photometric.PALETTE:
        stored = stored * np.uint8(255 // (2**key.bitspersample - 1))
    if key.photometric == Photometric.YCBCR and key.compression in _JPEG:
        tags = {**tags, Tag.PHOTOMETRIC: Photometric.RGB}  # The JPEG decoder has converted it.
    picture = _picture(upright(stored[: height - bar], turn), tags)
    if mask is None or mask.shape != (height, width):
        return picture
    return replace(picture, opacity=upright(mask.asarray()[: height - bar], turn))


# From stored values to pixels


def _picture(stored: Array, tags: Tags) -> Picture:
    """A plane as grey, RGB or channels, with its opacity set apart.

    A palette, an inversion or CMYK is undone, unless it is only a setting for display.
    """
    description = str(tags.get(Tag.DESCRIPTION))
    from_imagej = description.startswith("ImageJ=")
    from_tifffile = str(tags.get(Tag.SOFTWARE) or description).startswith(("tifffile", '{"shape"'))
    meaning = tags.get(Tag.PHOTOMETRIC, Photometric.ZERO_IS_BLACK)

    kinds, opacity = tags.get(Tag.EXTRA_SAMPLES, ()), None
    alphas = [k for k, kind in enumerate(kinds, stored.shape[2] - len(kinds)) if kind in (1, 2)]
    # tifffile marks every sample that it has no other name for as opacity.
    if len(alphas) == 1 and (not from_tifffile or _is_outline(stored[..., alphas[0]])):
        opacity, stored = stored[..., alphas[0]], np.delete(stored, alphas[0], axis=2)
    picture = Picture(
        stored,
        opacity,
        tags.get(Tag.ORIENTATION, 1),
        lossy=tags.get(Tag.COMPRESSION) in _JPEG,
        rgb=meaning not in (Photometric.ZERO_IS_BLACK, Photometric.ZERO_IS_WHITE),
    )
    if meaning in (Photometric.ZERO_IS_BLACK, Photometric.RGB) and stored.dtype.kind != "c":
        return picture

    unsigned = stored.dtype.kind in "bu"
    # Grey of 2 and 4 bits has been spread over the whole byte.
    white = 2 ** max(8, int(np.max(tags.get(Tag.BITS, 1)))) - 1
    if meaning == Photometric.ZERO_IS_WHITE:
        # ImageJ writes this tag for an inverted display, and tifffile for every boolean array.
        if from_imagej or (from_tifffile and stored.dtype == bool):
            return picture
        if unsigned:
            seen = ~stored if stored.dtype == bool else white - stored
            return replace(picture, pixels=seen, stored=stored)
    if meaning == Photometric.PALETTE and unsigned:
        if from_imagej or stored.itemsize > 1:
            return picture
        # TIFF prescribes colours of 16 bits, but some programs write only the lower 8.
        entries = np.reshape(tags[Tag.COLOUR_MAP], (3, -1)).T
        palette = np.asarray(entries >> 8 if entries.max() > 255 else entries, np.uint8)
        if is_lookup_table(palette, stored):
            return picture
        return replace(picture, pixels=stored.astype(np.uint8), palette=palette)
    if meaning == Photometric.CMYK and unsigned and stored.shape[2] == 4:
        light = white - stored
        colours = np.rint(light[..., :3] * (light[..., 3:] / white))
        return replace(picture, pixels=colours.astype(stored.dtype))
    raise BoolmodelError("is neither grey, RGB, CMYK nor palette: save it as grey or RGB")


def _is_outline(sample: Array) -> bool:
    """Whether a sample looks like opacity: most pixels are wholly opaque or wholly transparent."""
    opaque = sample == (np.iinfo(sample.dtype).max if sample.dtype.kind in "ui" else 1)
    return bool(opaque.any() and np.mean(opaque | (sample == 0)) > 0.5)


# What the microscope states


def _ome_pixels(tiff: Any) -> list[Any]:
    """OME's element for each series, whose attributes tifffile does not interpret."""
    from xml.etree import ElementTree

    with suppress(ElementTree.ParseError):
        return ElementTree.fromstring(tiff.ome_metadata).findall("{*}Image/{*}Pixels")
    return []


def _channel_names(tiff: Any) -> list[str]:
    """The names that the file gives its channels, perhaps with more names after them."""
    if tiff.is_ome and (series := _ome_pixels(tiff)):
        return [channel.get("Name", "") for channel in series[0].iterfind("{*}Channel")]
    if tiff.is_lsm:
        return list((tiff.lsm_metadata.get("ChannelColors") or {}).get("ColorNames", []))
    imagej = tiff.imagej_metadata or {}
    labels = imagej.get("Labels", []) if imagej.get("channels", 1) > 1 else []
    # Labels like "c:1/3 z:1/9 - slide.czi" only count the planes.
    return ["" if re.match(r"c:\d+/\d+", label) else label.split("\n")[0] for label in labels]


def _tescan(tiff: Any, key: str) -> float:
    found = re.search(rf"{key}=([\d.eE+-]+)", str(tiff.pages.first.tags.valueof(_TESCAN)))
    return float(found[1]) if found else 0


def _data_bar(tiff: Any) -> int:
    """The number of rows that an electron microscope says it has added below the specimen."""
    height, fei = tiff.pages.first.imagelength, tiff.fei_metadata or {}
    rows = fei.get("PrivateFei", {}).get("DatabarHeight") or _tescan(tiff, "ImageStripSize")
    if scanned := fei.get("Image", {}).get("ResolutionY"):
        rows = height - scanned  # This is 0 if the bar has been cut off already.
    return int(rows) if 0 < rows < height else 0


def _resolution(tags: Tags) -> Sides:
    """The sides that the resolution tags give, which may be those of a screen or a printer."""
    unit = PRINTED_INCH if tags.get(Tag.RESOLUTION_UNIT, 2) in (2, 3) else ""
    length = 1 / 2.54 if tags.get(Tag.RESOLUTION_UNIT) == 3 else 1  # per centimetre
    sides = {}
    for axis, tag in ("X", Tag.X_RESOLUTION), ("Y", Tag.Y_RESOLUTION):
        count, per = value if isinstance(value := tags.get(tag, 0), tuple) else (value, 1)
        sides[axis] = (length * per / float(count) if count else 0, unit)
    return sides


def _stated_sides(tiff: Any) -> list[Sides]:
    """The sides of a voxel, for each series that states its own."""
    if tiff.is_ome and (series := [p for p in _ome_pixels(tiff) if p.get("PhysicalSizeX")]):
        keys = {axis: f"PhysicalSize{axis}" for axis in "XYZ"}
        return [
            {a: (float(p.get(key, 0)), p.get(key + "Unit", "um")) for a, key in keys.items()}
            for p in series
        ]
    return [_vendor_sides(tiff) or _imagej_sides(tiff) or _resolution(_tags(tiff, 0))]


def _imagej_sides(tiff: Any) -> Sides:
    imagej = tiff.imagej_metadata or {}
    if "unit" not in imagej and "spacing" not in imagej:
        return {}
    # ImageJ writes no spacing for a stack whose step is exactly 1 unit.
    step = imagej.get("spacing", 1 if imagej.get("images", 1) > 1 else 0)
    x, y = (1 / per_unit if per_unit else 0 for per_unit in tiff.pages.first.resolution)
    sides = {}
    for axis, length in ("X", x), ("Y", y), ("Z", abs(step)):
        unit = str(imagej.get(f"{axis.lower()}unit", imagej.get("unit", "")))
        sides[axis] = length, re.sub(r"\\u([\dA-Fa-f]{4})", lambda m: chr(int(m[1], 16)), unit)
    return sides


def _vendor_sides(tiff: Any) -> Sides:
    page = tiff.pages.first
    if scan := (tiff.fei_metadata or {}).get("Scan"):
        return {"X": (scan.get("PixelWidth", 0), "m"), "Y": (scan.get("PixelHeight", 0), "m")}
    if size := (tiff.sem_metadata or {}).get("ap_image_pixel_size"):
        return {"X": size[1:]}
    if _TESCAN in page.tags:
        return {axis: (_tescan(tiff, f"PixelSize{axis}"), "m") for axis in "XY"}
    if _GATAN_SCALE in page.tags:
        value = page.tags.valueof
        return {
            a: (value(_GATAN_SCALE + k, 0), value(_GATAN_UNIT + k, "")) for k, a in enumerate("XY")
        }
    if tiff.is_lsm:
        return {axis: (tiff.lsm_metadata[f"VoxelSize{axis}"], "m") for axis in "XYZ"}
    plane = (tiff.metaseries_metadata or {}).get("PlaneInfo", {})
    if plane.get("spatial-calibration-state"):
        unit = plane["spatial-calibration-units"]
        return {axis: (plane[f"spatial-calibration-{axis.lower()}"], unit) for axis in "XY"}
    if tiff.is_sem or tiff.is_sis or tiff.is_fluoview or tiff.is_stk:
        note("a pixel size in this microscope's own metadata is not read; give --pixel-size")
    return {}

"""TIFF files: which planes make up each page, and the values that a plane stands for.

Pillow decodes the common kinds of plane, but misreads others without a word. The tags tell which
these are, and they go to tifffile, of the `microscopy` extra. Either way, only the file that was
named is read, and the same rules turn stored values into pixels.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import groupby
from math import prod
from pathlib import Path
from typing import IO, Any

import numpy as np

from boolmodel.core.arrays import Array
from boolmodel.errors import BoolmodelError
from boolmodel.files import tiff_metadata as metadata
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
from boolmodel.files.tiff_tags import (
    Directory,
    Photometric,
    Tag,
    is_thumbnail,
    is_transparency_mask,
    read_directories,
)

_JPEG = (6, 7)  # the values of the compression tag


def open_tiff(file: IO[bytes]) -> Stack:
    """The pages of a TIFF file, in the order of its series. Thumbnails are no pages."""
    tiff = _Tiff(file)
    directories, first = tiff.directories, tiff.directories[0]
    if _has_axes_across_planes(first):
        return tiff.whole_array()
    planes = [n for n, d in enumerate(directories) if not (is_thumbnail(d) or tiff.is_mask(n))]
    if not planes and Tag.SUBDIRECTORIES in first:
        raise BoolmodelError("shows only a preview of a raw image: save it as a plain TIFF")
    places = metadata.places(directories, Path(str(getattr(file, "name", ""))).name)
    # A plane that no series declares is a page by itself.
    placed = sorted((places.get(n, metadata.Place((n, -1))), n) for n in planes or [0])
    pages = [list(page) for _, page in groupby(placed, lambda pair: pair[0].page)]
    names = dict(enumerate(metadata.channel_names(first)))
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
    shape, axes = metadata.declared_array(first)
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
        self.from_imagej = bool(metadata.imagej_settings(self.directories[0]))
        self.from_tifffile = metadata.is_from_tifffile(self.directories[0])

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
        return 0 < plane < len(self.directories) and is_transparency_mask(self.directories[plane])

    def whole_array(self) -> Stack:
        shape, axes = metadata.declared_array(self.directories[0])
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
        if self.is_mask(plane + 1) and not is_thumbnail(self.directories[plane + 1]):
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
                return replace(picture, pixels=~stored if stored.dtype == bool else white - stored)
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

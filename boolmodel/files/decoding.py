"""From a file's bytes to its pixels, at the depth at which they are stored.

Pillow reads most files, but it cuts 16-bit colour to 8 bits and misreads some kinds of TIFF without
a word. The header tells which files these are; they go to imagecodecs and tifffile, the
`microscopy` extra.
"""

from __future__ import annotations

import logging
import re
import warnings
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from boolmodel.arrays import Array
from boolmodel.errors import BoolmodelError
from boolmodel.files.output import PathLike

MAX_PIXELS = 150_000_000
MAX_VALUES = 4 * MAX_PIXELS
MAX_CHANNELS = 64

_PILLOW_FORMATS = ("PNG", "JPEG", "BMP", "GIF", "PPM", "TIFF", "WEBP")
_TIFF_STARTS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_TOO_LARGE = f"the limit is {MAX_PIXELS:,} pixels in 4 channels: cut the image into tiles"
_PACKED_STACK = "is a stack that does not list all its pages: save the page by itself"

# TIFF's numbers for its tags, and for the meanings of a pixel ("photometric interpretation").
_BITS, _COMPRESSION, _MEANING, _DESCRIPTION, _ORIENTATION = 258, 259, 262, 270, 274
_SAMPLES, _EXTRA_SAMPLES, _SAMPLE_FORMAT = 277, 338, 339
_ZERO_IS_WHITE, _ZERO_IS_BLACK, _RGB, _PALETTE, _CMYK, _YCBCR = 0, 1, 2, 3, 5, 6


@dataclass(frozen=True, eq=False)
class Picture:
    """One page of a file, turned upright."""

    pixels: Array  # (height, width, channels)
    alpha: bool = False  # whether the last channel is opacity
    indices: Array | None = None  # (height, width), where the colours come from a palette
    orientation: int = 1  # the EXIF turn that has been applied
    lossy: bool = False
    channel_taken: bool = False  # whether the page was chosen as that of the channel asked for

    @property
    def colours(self) -> Array:
        """The channels other than opacity."""
        return self.pixels[..., :-1] if self.alpha else self.pixels


def decode(path: PathLike, page: int | None = None, channel: int | None = None) -> Picture:
    """Read one page of a file. `channel` matters only where channels are stored as pages."""
    try:
        with Path(path).open("rb") as file, warnings.catch_warnings():
            # Pillow warns of odd metadata, and of sizes that are within our own limit.
            warnings.filterwarnings("ignore", module="PIL")
            start = file.read(8)
            file.seek(0)
            if start.startswith(b"\x93NUMPY"):
                return _with_numpy(path, page)
            if not start.startswith(_TIFF_STARTS):
                return _with_pillow(file, page, channel)
            try:
                return _with_pillow(file, page, channel)
            except BoolmodelError:
                raise
            except Exception:
                file.seek(0)
                return _with_tifffile(file, page, channel)
    except BoolmodelError as error:
        raise BoolmodelError(f"{path}: {error}") from None
    except FileNotFoundError:
        raise BoolmodelError(f"{path}: no such file; check the path") from None
    except Exception as error:  # On damaged bytes, decoders raise errors of every type.
        reason = getattr(error, "strerror", None) or f"it seems damaged ({error}); save it again"
        raise BoolmodelError(f"{path}: cannot read the image: {reason}") from error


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


def _with_numpy(path: PathLike, page: int | None) -> Picture:
    # Mapped, so that the shape is known before any pixel is read.
    array = np.load(path, mmap_mode="r", allow_pickle=False)
    channels = array.shape[2] if array.ndim == 3 else 1
    # A short first axis suggests a stack, (pages, height, width), of narrow images.
    stack = channels > 4 and channels >= array.shape[0]
    if array.dtype.kind not in "buif" or array.ndim not in (2, 3) or stack:
        raise BoolmodelError(
            f"holds {array.dtype} of shape {array.shape}: "
            "save real numbers of shape (height, width) or (height, width, channels)"
        )
    _choose_page(page, 1)
    _check_size(array.shape[0], array.shape[1], channels)
    return Picture(np.atleast_3d(np.array(array)))


def _with_pillow(file: BinaryIO, page: int | None, channel: int | None) -> Picture:
    from PIL import Image, UnidentifiedImageError

    try:
        image: Any = Image.open(file, formats=_PILLOW_FORMATS)
    except Image.DecompressionBombError:
        raise BoolmodelError(f"is too large; {_TOO_LARGE}") from None
    except UnidentifiedImageError:
        file.seek(0)
        if file.read(4) in _TIFF_STARTS:
            raise
        raise BoolmodelError("is not an image that we can read: save it as PNG or TIFF") from None
    tiff, jpeg = image.format == "TIFF", image.format in ("JPEG", "MPO")
    pages = 1 if jpeg else getattr(image, "n_frames", 1)  # A JPEG's further frames are previews.
    if tiff and _described(image, "\nimages=") > pages:
        raise BoolmodelError(_PACKED_STACK)
    if tiff and channel is not None and 1 < _described(image, '\nchannels=|SizeC="') <= pages:
        raise NotImplementedError  # tifffile knows which pages hold which channel.
    image.seek(_choose_page(page, pages))
    _check_size(image.height, image.width, 1)
    dtype = _tiff_dtype(image) if tiff else np.uint16 if image.mode[0] == "I" else np.uint8
    coding: Any = image.tile[0][3] if image.tile else None
    if image.format == "PPM" and image.mode == "RGB" and coding[-1] in range(256, 2**16):
        raise BoolmodelError("is a PPM file of more than 8 bits: save it as PNG or TIFF")
    lossy = jpeg or "jpeg" in str(image.info.get("compression"))
    orientation = image.getexif().get(_ORIENTATION, 1)
    turn = 1 if tiff else orientation  # Pillow turns a TIFF itself.

    if image.format == "PNG" and coding in ("RGB;16B", "RGBA;16B", "LA;16B"):
        file.seek(0)
        pixels = _extra("imagecodecs", "has 16 bits in several channels").png_decode(file.read())
        return Picture(upright(pixels, turn), pixels.shape[2] != 3, None, orientation)
    indices = upright(np.array(image), turn) if image.mode == "P" else None
    if image.mode == "1":
        image = image.convert("L")
    elif image.mode in ("P", "PA", "CMYK", "YCbCr"):
        image = image.convert("RGBA" if "transparency" in image.info else "RGB")
    pixels = upright(np.atleast_3d(np.array(image, dtype)), turn)
    return Picture(pixels, image.mode in ("LA", "RGBA"), indices, orientation, lossy)


def _described(image: Any, key: str) -> int:
    """A count in the description that ImageJ or OME puts in a TIFF; 1 if there is none."""
    found = re.search(rf"(?:{key})(\d+)", str(image.tag_v2.get(_DESCRIPTION)))
    return int(found[1]) if found else 1


def _tiff_dtype(image: Any) -> Any:
    """The type of a TIFF page's values; NotImplementedError unless Pillow reads them faithfully."""
    tags = image.tag_v2
    bits, meaning = max(tags.get(_BITS, (1,))), tags.get(_MEANING)
    kind = " uif"[tags.get(_SAMPLE_FORMAT, (1,))[0]]
    if tags.get(_SAMPLES, 1) == len(image.getbands()) and meaning in range(_YCBCR + 1):
        if kind == "u" and bits <= 8 and tags.get(_EXTRA_SAMPLES, ()) in ((), (2,)):
            return np.uint8
        if meaning == _ZERO_IS_BLACK and (kind, bits) == ("u", 16):
            return np.uint16
        # Pillow swaps the bytes of compressed big-endian values of these types twice.
        safe = tags.prefix == b"II" or tags.get(_COMPRESSION, 1) == 1
        if meaning == _ZERO_IS_BLACK and safe and (kind, bits) in (("i", 16), ("i", 32), ("f", 32)):
            return np.dtype(f"{kind}{bits // 8}")
    raise NotImplementedError


def _with_tifffile(file: BinaryIO, page: int | None, channel: int | None) -> Picture:
    why = "is a kind of TIFF that Pillow cannot read in full, or is damaged"
    _extra("imagecodecs", why)
    with _extra("tifffile", why).TiffFile(file) as tiff:
        pages, series = tiff.pages, tiff.series[0]
        if series.is_truncated:
            raise BoolmodelError(_PACKED_STACK)
        if channel is not None and len(series) > 1 and re.fullmatch(".*C.*YX", series.axes):
            numbers = np.arange(len(series)).reshape(series.shape[:-2])
            axis = series.axes.index("C")
            check_channel(channel, numbers.shape[axis])
            pages = [series[int(number)] for number in numbers.take(channel, axis).flat]
        chosen = pages[_choose_page(page, len(pages))]
        layout = chosen.keyframe
        _check_size(layout.imagelength, layout.imagewidth, layout.samplesperpixel)
        if layout.axes not in ("YX", "YXS", "SYX"):
            raise BoolmodelError("holds a volume: save its planes as pages")
        stored = chosen.asarray()
        stored = np.moveaxis(stored, 0, -1) if layout.axes == "SYX" else np.atleast_3d(stored)
        orientation = int(layout.tags.valueof(_ORIENTATION, 1))
        stored = upright(stored, orientation)
        return Picture(
            _tiff_colours(stored, layout),
            alpha=layout.extrasamples in ((1,), (2,)) and layout.photometric != _PALETTE,
            indices=stored[..., 0] if layout.photometric == _PALETTE else None,
            orientation=orientation,
            lossy="JPEG" in str(getattr(layout.compression, "name", "")),
            channel_taken=pages is not tiff.pages,
        )


def _tiff_colours(stored: Array, layout: Any) -> Array:
    """Stored TIFF values as grey or RGB in which larger is brighter."""
    meaning, white = layout.photometric, 2**layout.bitspersample - 1
    unsigned = stored.dtype.kind in "bu"
    # The JPEG decoder has already made RGB of YCbCr.
    as_stored = meaning in (_ZERO_IS_BLACK, _RGB) or (meaning, layout.compression) == (_YCBCR, 7)
    if as_stored and stored.dtype.kind != "c":
        return stored
    if meaning == _ZERO_IS_WHITE and unsigned:
        return np.asarray(~stored if stored.dtype == bool else white - stored)
    if meaning == _PALETTE:
        return np.asarray(layout.colormap.T >> 8, np.uint8)[stored[..., 0].astype(np.uint16)]
    if meaning == _CMYK and unsigned and stored.shape[2] == 4:
        light = white - stored
        return np.asarray(np.rint(light[..., :3] * (light[..., 3:] / white)), stored.dtype)
    raise BoolmodelError("is neither grey, RGB, CMYK nor palette: save it as grey or RGB")


def _extra(module: str, why: str) -> Any:
    # Unless the application sets up logging, their remarks on sound files stay off the terminal.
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


def _choose_page(page: int | None, pages: int) -> int:
    if page is None and pages > 1:
        raise BoolmodelError(
            f"has {pages} pages: choose one with --page, from 0 to {pages - 1}; "
            "a mask must have only one"
        )
    if page is not None and page >= pages:
        raise BoolmodelError(f"has no page {page}: it has {pages}, and they count from 0")
    return page or 0


def check_channel(channel: int, channels: int) -> None:
    """Refuse a channel that an image does not have."""
    if channel >= channels:
        raise BoolmodelError(f"has no channel {channel}: it has {channels}, and they count from 0")


def _check_size(height: int, width: int, channels: int) -> None:
    if not height * width * channels:
        raise BoolmodelError("has no pixels: save it again")
    if channels > MAX_CHANNELS:
        raise BoolmodelError(f"has {channels:,} channels; the limit is {MAX_CHANNELS}: save fewer")
    if height * width > MAX_PIXELS or height * width * channels > MAX_VALUES:
        raise BoolmodelError(f"has {width:,} x {height:,} pixels; {_TOO_LARGE}")

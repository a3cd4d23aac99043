"""Images as arrays at the depth at which they are stored: one image, its channels, or a volume."""

import os
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np

from boolmodel.core.arrays import Array
from boolmodel.errors import BoolmodelError, check_number, note
from boolmodel.files.decoding import Source, open_stack, open_tiff_tags
from boolmodel.files.output import PathLike, atomic
from boolmodel.files.planes import MAX_CHANNELS, Picture, Stack, check_size
from boolmodel.files.tiff_metadata import pixel_sides
from boolmodel.files.tiff_tags import MAX_PLANES

IMAGE_SUFFIXES = frozenset(
    {".png", ".tif", ".tiff", ".jpg", ".jpeg", ".bmp", ".gif", ".webp", ".pbm", ".pgm", ".ppm"}
    | {".npy"}
)
COLOURS = ("red", "green", "blue")
MAX_PAGE = MAX_PLANES
MAX_VOXELS = 1024**3


def read_image(
    path: Source, channel: int | str | Sequence[int | str] | None = None, page: int | None = None
) -> Array:
    """The values stored in an image file, upright, neither scaled nor cast.

    `path` is a path or a binary file object. `channel` is an index, "red", "green" or "blue", or a
    name that the file gives; channels and pages count from 0. A file with several pages needs
    `page`, and one whose channels are not grey or RGB needs `channel`. A list of channels gives
    them all, as (height, width, channels).

    The result is (height, width) if grey, also where grey is stored as three equal channels, and
    (height, width, 3) if in colour. If some pixels are transparent, it is a NumPy masked array in
    which these are hidden, so that no descriptor measures them.

    >>> import io
    >>> read_image(io.BytesIO(b"P2 3 1 255  0 7 255 ")).tolist()
    [[0, 7, 255]]
    """
    return read_oriented(path, channel, page)[0]


def read_oriented(
    path: Source, channel: int | str | Sequence[int | str] | None, page: int | None
) -> tuple[Array, int]:
    """What `read_image` gives, and the EXIF orientation by which it was turned."""
    if isinstance(channel, Sequence) and not isinstance(channel, str):
        check_number("the number of channels", len(channel), 1, MAX_CHANNELS)
        planes, turns = zip(*(read_oriented(path, each, page) for each in channel), strict=True)
        return (np.ma.dstack if np.ma.is_masked(planes[0]) else np.dstack)(planes), turns[0]
    channel_index(channel)
    _check_page(page)
    with open_stack(path) as stack:
        pages = stack.pages
        if channel is None and page is not None:  # Then every plane counts as a page.
            pages = [[plane] for plane in sorted(chain(*pages))]
        elif channel is None and len(pages[0]) > 1:
            raise _channel_needed(_names(stack, len(pages[0])))
        image, picture = _read_page(stack, _choose_page(pages, page), channel)
    return _hide_transparent(image, picture), picture.orientation


def read_channels(path: Source, page: int | None = None) -> tuple[list[str], Array]:
    """The names of an image's channels, and their values as (height, width, channels).

    The names are those in the OME or ImageJ metadata; else "red", "green" and "blue" for a colour
    image; else "0", "1" and so on. Each is a `channel` that `read_image` takes. Here a page holds
    all its channels, and transparent pixels are hidden as they are by `read_image`.
    """
    _check_page(page)
    with open_stack(path) as stack:
        first, *others = _choose_page(stack.pages, page)
        picture = stack.read(first)
        colours = picture.colours
        height, width, count = colours.shape
        check_size(height, width, count * (1 + len(others)))
        image = np.dstack([colours, *(stack.read(plane).colours for plane in others)])
        names = _names(stack, image.shape[2], picture.rgb and not others)
    return names, _hide_transparent(_native_order(image), picture)


def read_volume(path: Source, channel: int | str | None = None) -> Array:
    """The pages of a file as one array, (depth, height, width). A single image has depth 1.

    A volume in a .npy file is mapped read-only, so its voxels are read only as they are used.
    Colour, or several channels, need `channel`. Opacity is not read.
    """
    channel_index(channel)
    with open_stack(path) as stack:
        if stack.volume is not None and channel is None:
            _check_voxels(stack.volume.size)
            return stack.volume
        if stack.page_axes > 1:
            raise BoolmodelError("holds several stacks, of times or positions: save one by itself")
        slices = (_read_page(stack, planes, channel)[0] for planes in stack.pages)
        first = next(slices)
        _check_voxels(len(stack.pages) * first.shape[0] * first.shape[1])
        volume = np.empty((len(stack.pages), *first.shape[:2]), first.dtype)
        for depth, image in enumerate(chain([first], slices)):
            if image.ndim == 3:
                raise _channel_needed(COLOURS)
            if (image.shape, image.dtype) != (first.shape, first.dtype):
                raise BoolmodelError(
                    f"page {depth} differs from page 0 in size or type: save the stack by itself"
                )
            volume[depth] = image
    return volume


def read_pixel_size(path: Source) -> float | None:
    """The side of a pixel in microns, as the ImageJ or OME metadata of a TIFF file gives it.

    The result is None for all other files, whose resolution is that of a screen or a printer. It
    is None too, with a note, if the pixels are not square to within 1 %.
    """
    with open_tiff_tags(path) as tags:
        sides = [] if tags is None else pixel_sides(tags)
    if sides and max(sides) > 1.01 * min(sides):
        folder = Path(path if isinstance(path, str | os.PathLike) else "").parent
        note(
            f"images in {folder} have pixels with sides of both {min(sides):.4g} and "
            f"{max(sides):.4g} microns, so their pixel size is taken as unknown"
        )
        return None
    return sides[0] if sides else None


def channel_index(channel: int | str | None) -> int | None:
    """The index of a channel that is given by number or by colour; None for any other name.

    >>> channel_index("Green"), channel_index("2"), channel_index("DAPI"), channel_index("488")
    (1, 2, None, None)
    """
    if not isinstance(channel, str):
        if channel is not None:
            check_number("channel", channel, 0, MAX_CHANNELS - 1, whole=True)
        return channel
    if channel.lower() in COLOURS:
        return COLOURS.index(channel.lower())
    is_number = channel.isdecimal() and len(channel) <= 2 and int(channel) < MAX_CHANNELS
    return int(channel) if is_number else None


def _read_page(
    stack: Stack, planes: Sequence[int], channel: int | str | None
) -> tuple[Array, Picture]:
    """The pixels of a page, or of one `channel` of it, and the plane that they come from."""
    if len(planes) > 1:
        picture = stack.read(planes[_find_channel(channel, _names(stack, len(planes)))])
        return _native_order(squeeze_grey(picture.colours)), picture
    picture = stack.read(planes[0])
    colours = picture.colours
    count = colours.shape[2]
    if channel is None and count in (1, 3):
        return _native_order(squeeze_grey(colours)), picture
    if count == 1 and str(channel).lower() in COLOURS:  # Grey is equal in each colour.
        return _native_order(colours[..., 0]), picture
    if picture.opacity is not None and channel in (count, str(count)):
        return _native_order(picture.opacity), replace(picture, opacity=None)
    index = _find_channel(channel, _names(stack, count, picture.rgb))
    return _native_order(colours[..., index]), picture


def _names(stack: Stack, count: int, rgb: bool = False) -> list[str]:
    """The file's own names if they tell its `count` channels apart; else colours or numbers."""
    names = [name.strip() for name in stack.names]
    usable = all(name and not (name.isdecimal() and channel_index(name)) for name in names)
    if usable and len({name.casefold() for name in names}) == len(names) == count:
        return names
    return list(COLOURS) if rgb and count == 3 else [str(index) for index in range(count)]


def _find_channel(channel: int | str | None, names: Sequence[str]) -> int:
    if channel is None:
        raise _channel_needed(names)
    known = [name.casefold() for name in names]
    if isinstance(channel, str) and channel.casefold() in known:
        return known.index(channel.casefold())
    index = channel_index(channel)
    if index is None or index >= len(names):
        raise BoolmodelError(f"has no channel {channel}: choose one {_choices(names)}")
    return index


def _channel_needed(names: Sequence[str]) -> BoolmodelError:
    return BoolmodelError(
        f"has {len(names)} channels: choose one with --channel, {_choices(names)}"
    )


def _choices(names: Sequence[str]) -> str:
    by_name = "" if names[0] == "0" else f" or by name ({', '.join(names)})"
    return f"from 0 to {len(names) - 1}{by_name}"


def _check_page(page: int | None) -> None:
    if page is not None:
        check_number("page", page, 0, MAX_PAGE, whole=True)


def _choose_page(pages: Sequence[Sequence[int]], page: int | None) -> Sequence[int]:
    count = len(pages)
    if page is None and count > 1:
        raise BoolmodelError(f"has {count} pages: choose one with --page, from 0 to {count - 1}")
    if page is not None and page >= count:
        raise BoolmodelError(f"has no page {page}: it has {count}, and they count from 0")
    return pages[page or 0]


def _check_voxels(voxels: int) -> None:
    if voxels > MAX_VOXELS:
        raise BoolmodelError(f"has {voxels:,} voxels; the limit is {MAX_VOXELS:,}: crop it")


def _native_order(values: Array) -> Array:
    """Contiguous numbers in the machine's byte order. Black and white become 0 and 255."""
    if values.dtype.kind == "b":
        values = values * np.uint8(255)
    return np.ascontiguousarray(values, values.dtype.newbyteorder("="))


def _hide_transparent(image: Array, picture: Picture) -> Array:
    opaque = picture.opaque
    if opaque is None:
        return image
    hidden = ~opaque if image.ndim == 2 else np.repeat(~opaque[..., None], image.shape[2], axis=2)
    return np.ma.masked_array(image, hidden)


def squeeze_grey(colours: Array) -> Array:
    """(height, width, channels) as (height, width) if all channels are equal, else as it is."""
    first = colours[..., 0]
    equal = all(np.array_equal(first, colours[..., c]) for c in range(1, colours.shape[2]))
    return first if equal else colours


def write_image(path: PathLike, array: Array) -> None:
    """Write an array without loss, atomically: any array as .npy, and as .png those that fit.

    PNG takes booleans (written as 0 and 255), grey from 0 to 65,535, and RGB or RGBA up to 255.
    """
    array, suffix = np.asarray(array), Path(path).suffix.lower()
    if suffix == ".npy":
        with atomic(path) as file:
            np.save(file, array, allow_pickle=False)
        return
    if suffix != ".png":
        raise BoolmodelError(f"{path}: images are written as .png or .npy; use one of these")
    from PIL import Image

    if array.dtype == bool:
        array = array * np.uint8(255)
    grey = array.ndim == 2
    shaped = array.size > 0 and (grey or array.shape[2:] in ((3,), (4,)))
    top = 65_535 if grey else 255
    if not shaped or array.dtype.kind not in "ui" or array.min() < 0 or array.max() > top:
        raise BoolmodelError(
            f"{path}: PNG cannot hold these {array.dtype} values of shape {array.shape}; use .npy"
        )
    stored = array.astype(np.uint16 if grey and array.itemsize > 1 else np.uint8)
    with atomic(path) as file:
        Image.fromarray(stored).save(file, "PNG")

"""Images as arrays: (height, width) if grey, (height, width, 3) if in colour, at native depth."""

from pathlib import Path

import numpy as np

from boolmodel.arrays import Array
from boolmodel.errors import BoolmodelError, check_number
from boolmodel.files.decoding import MAX_CHANNELS, check_channel, decode
from boolmodel.files.output import PathLike, atomic

IMAGE_SUFFIXES = frozenset(
    {".png", ".tif", ".tiff", ".jpg", ".jpeg", ".bmp", ".gif", ".webp", ".pbm", ".pgm", ".ppm"}
    | {".npy"}
)
COLOURS = ("red", "green", "blue")
MAX_PAGE = 1_000_000


def read_image(path: PathLike, channel: int | str | None = None, page: int | None = None) -> Array:
    """The values stored in an image file, upright, neither scaled nor cast.

    `channel` is an index or "red", "green" or "blue"; channels and pages count from 0. A file with
    several pages needs `page`, and one whose channels are not grey or RGB needs `channel`.
    Opacity is dropped, and grey that is stored as three equal channels comes back as grey.
    """
    return read_oriented(path, channel, page)[0]


def read_oriented(path: PathLike, channel: int | str | None, page: int | None) -> tuple[Array, int]:
    """What `read_image` gives, and the EXIF orientation by which it was turned."""
    index = channel_index(channel)
    if page is not None:
        check_number("page", page, 0, MAX_PAGE, whole=True)
    picture = decode(path, page, index)
    colours = picture.colours
    count = colours.shape[2]
    try:
        if picture.channel_taken or (count == 1 and not str(channel).isdecimal()):
            image = colours[..., 0]  # The red, green and blue of grey are that grey.
        elif index is not None:
            check_channel(index, picture.pixels.shape[2])
            image = picture.pixels[..., index]
        elif count == 3:
            image = squeeze_grey(colours)
        else:
            raise BoolmodelError(
                f"has {count} channels: choose one with --channel, from 0 to {count - 1}"
            )
    except BoolmodelError as error:
        raise BoolmodelError(f"{path}: {error}") from None
    if image.dtype == bool:
        image = image * np.uint8(255)
    return np.ascontiguousarray(image, image.dtype.newbyteorder("=")), picture.orientation


def channel_index(channel: int | str | None) -> int | None:
    """The index of a channel that is given by number or by colour.

    >>> channel_index("Green"), channel_index("2")
    (1, 2)
    """
    if isinstance(channel, str):
        if channel.lower() in COLOURS:
            return COLOURS.index(channel.lower())
        if not channel.isdecimal():
            raise BoolmodelError(f"channel must be red, green, blue or a number, not {channel!r}")
        channel = int(channel)
    if channel is not None:
        check_number("channel", channel, 0, MAX_CHANNELS - 1, whole=True)
    return channel


def squeeze_grey(colours: Array) -> Array:
    """(height, width, channels) as (height, width) if all channels are equal, else as it is."""
    first = colours[..., 0]
    equal = all(np.array_equal(first, colours[..., c]) for c in range(1, colours.shape[2]))
    return first if equal else colours


def write_image(path: PathLike, array: Array) -> None:
    """Write an array without loss, atomically: any array as .npy, and as .png those that fit.

    PNG takes booleans (written as 0 and 255), grey from 0 to 65,535, and RGB or RGBA up to 255.
    """
    suffix = Path(path).suffix.lower()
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

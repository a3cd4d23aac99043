"""Read a mask file as one binary region, or as the numbered regions of a label image.

Many values in a mask mean one of two things. In a label image, each value fills an object. In a
mask with soft edges, or a photograph on a transparent background, they are *shades* that change
from one pixel to the next. The functions below tell the two apart, and find the background, which
belongs to no region.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from boolmodel.core.arrays import Array, Bools
from boolmodel.errors import BoolmodelError, note
from boolmodel.files.images import Source, open_stack, squeeze_grey
from boolmodel.files.planes import Picture, Stack
from boolmodel.geometry.morphology import dilate, erode, opening

IGNORED = -1  # in `read_phases`, the value of a pixel that is neither object nor background


def read_mask(path: Source) -> Array:
    """The region in a mask file as booleans; for a label image, its integer labels, 0 outside.

    `path` is a path or a binary file object. Soft edges are cut at half brightness, and
    transparent pixels are outside.

    >>> import io
    >>> read_mask(io.BytesIO(b"P2 3 1 255  0 255 255 ")).tolist()
    [[False, True, True]]
    >>> read_mask(io.BytesIO(b"P2 3 1 255  0 1 2 ")).tolist()
    [[0, 1, 2]]
    """
    return read_oriented_mask(path)[0]


def read_oriented_mask(path: Source, *, numbered: bool = False) -> tuple[Array, int]:
    """The result of `read_mask`, and the EXIF orientation that was applied to it.

    `numbered` says that regions will be asked for by value, so even a lone label keeps its own.
    """
    with open_stack(path) as stack:
        picture = _only_plane(stack)
        return _interpret(picture, numbered), picture.orientation


def read_phases(path: Source, *, binary: bool = False) -> tuple[Array, int]:
    """A mask whose values mean the same in every file, and its EXIF orientation.

    A colour is the number 0xRRGGBB, a region with soft edges is 255, and a void rim is `IGNORED`.
    With `binary`, all the regions that `read_mask` finds are 1.
    """
    with open_stack(path) as stack:
        picture = _only_plane(stack)
        values = _regions(picture, numbered=False)
        values = _colour_codes(values) if values.ndim == 3 else values
        phases = values * 255 if values.dtype == bool else values.astype(np.int64)
        rim = _void_rim(phases)
        if binary:
            phases = np.sign(_zero_background(phases, rim))
        return np.where(rim, IGNORED, phases), picture.orientation


def _only_plane(stack: Stack) -> Picture:
    pages, channels = len(stack.pages), len(stack.pages[0])
    if pages > 1 or channels > 1:
        several = f"{channels} channels" if channels > 1 else f"{pages} pages"
        raise BoolmodelError(f"has {several}: save the one that you need as a file by itself")
    return stack.read(stack.pages[0][0])


def interpret_mask(array: Array) -> Array:
    """What `read_mask` would give for a file that holds this array, grey, RGB or RGBA.

    >>> interpret_mask(np.array([[0.0, 0.2, 0.9]])).tolist()
    [[False, False, True]]
    """
    array = np.asarray(np.ma.filled(array, 0) if hasattr(array, "mask") else array)
    if array.dtype == bool and array.ndim == 2:
        return array
    try:
        if array.dtype.kind not in "buif" or array.ndim not in (2, 3) or not array.size:
            raise BoolmodelError(
                f"holds {array.dtype} of shape {array.shape}: give numbers of shape (height, width)"
            )
        pixels = np.atleast_3d(array)
        has_opacity = pixels.shape[2] == 4
        picture = Picture(pixels[..., :3], pixels[..., 3]) if has_opacity else Picture(pixels)
        return _interpret(picture, numbered=False)
    except BoolmodelError as error:
        raise BoolmodelError(f"the mask {error}") from None


def _interpret(picture: Picture, numbered: bool) -> Array:
    mask = _regions(picture, numbered)
    if mask.ndim == 3:  # Black is 0, and the other colours are numbered from 1.
        codes = _colour_codes(mask)
        mask = np.searchsorted(np.union1d(codes, [0]), codes).astype(np.int32)
    if not numbered and mask.dtype != bool:
        if not _is_one_region(mask):
            mask = _zero_background(mask, _void_rim(mask))
        mask = mask != 0 if _is_one_region(mask) else mask
    return np.ascontiguousarray(mask, mask.dtype.newbyteorder("="))


def _regions(picture: Picture, numbered: bool) -> Array:
    """Booleans for a region that has shades; otherwise the labels, or their colours on black."""
    colours, opaque = picture.colours, picture.opaque
    if colours.shape[2] not in (1, 3):
        raise BoolmodelError(f"has {colours.shape[2]} channels: save the mask as a file by itself")
    values = squeeze_grey(colours)
    if picture.stored is not None and _is_inverted_for_display(picture.stored[..., 0], values):
        values = picture.stored[..., 0]
    plain = values.ndim == 2 and values.dtype.kind in "bu" and picture.palette is None
    if plain and opaque is None and _is_one_region(values):
        return values  # Most masks end here.
    if opaque is not None:
        values = values.copy()
        values[~opaque] = 0
    if values.dtype.kind == "f":
        values = np.nan_to_num(values, posinf=0, neginf=0)
    if values.dtype.kind in "if" and values.min() < 0:
        raise BoolmodelError("has negative values: a mask is 0 outside and positive inside")
    if values.dtype.kind == "f":
        if (values % 1).any() or values.max() > 2**31:
            return _brighter_half(_brightness(values)) if opaque is None else opaque
        values = values.astype(np.int64)
    if values.ndim == 3 and opaque is None and picture.palette is None:
        values = _on_black(values)

    brightness = _brightness(values)
    shaded = not numbered and (opaque is not None or _is_bright(brightness))
    shaded = shaded and _is_shaded(brightness)
    if not shaded and (labels := _palette_labels(picture, brightness)) is not None:
        return labels
    if opaque is not None and (shaded or not brightness.any()):
        return opaque
    if shaded or picture.lossy:
        region = _brighter_half(brightness)
        return region * brightness.max() if numbered else region
    return values


def _brightness(values: Array) -> Array:
    """The largest channel, so that a pure blue region is as bright as a white one."""
    if values.ndim == 2:
        return values
    return np.asarray(np.maximum(np.maximum(values[..., 0], values[..., 1]), values[..., 2]))


def _brighter_half(brightness: Array) -> Bools:
    return np.asarray((brightness >= brightness.max() / 2) & (brightness > 0))


def _is_one_region(values: Array) -> bool:
    return bool(np.count_nonzero(values) <= np.count_nonzero(values == values.max()))


# Labels or shades


def _is_bright(brightness: Array) -> bool:
    """Whether the top value is a quarter of white or more, as that of a drawn region is."""
    top = int(brightness.max())
    white = 255 if brightness.itemsize == 1 or top == 255 else 65_535
    return white / 4 <= top <= white


def _is_shaded(brightness: Array) -> bool:
    """Whether most pixels, or most values, between 0 and the top are shades and not labels.

    A pixel is a shade unless it lies in a flat 2 x 2 block or touches no other value but 0. Tiny
    objects that touch look like shades, but are numbered 1, 2, 3 and so on with one piece each.
    """
    if _is_one_region(brightness):
        return False
    padded = np.pad(brightness, 1)
    corner = padded[:-1, :-1]
    flat = (corner == padded[1:, :-1]) & (corner == padded[:-1, 1:]) & (corner == padded[1:, 1:])
    in_block = flat[:-1, :-1] | flat[1:, :-1] | flat[:-1, 1:] | flat[1:, 1:]
    left, right, above, below = padded[1:-1, :-2], padded[1:-1, 2:], padded[:-2], padded[2:]
    top = brightness.max()
    alone = brightness > top // 64  # Fainter specks are what JPEG leaves on the background.
    for neighbour in left, right, above[:, 1:-1], below[:, 1:-1]:
        alone &= (neighbour == 0) | (neighbour == brightness)

    between = (brightness > 0) & (brightness < top)
    every, solid = brightness[between], brightness[between & (in_block | alone)]
    distinct = len(np.unique(every))
    if 2 * len(solid) >= len(every) and 2 * len(np.unique(solid)) >= distinct:
        return False
    # In reading order, a piece starts where no earlier neighbour has its value.
    starts = between
    for neighbour in left, above[:, :-2], above[:, 1:-1], above[:, 2:]:
        starts = starts & (neighbour != brightness)
    are_numbered = distinct >= 0.95 * (int(top) - 1) and np.count_nonzero(starts) < 1.5 * distinct
    return not are_numbered


def _is_inverted_for_display(stored: Array, shown: Array) -> bool:
    """Whether a file in which 0 is white holds labels, and not a picture in black and white."""
    return bool(shown.all()) or not (_is_one_region(stored) or _is_shaded(stored))


# The background


def _four_sides(values: Array) -> list[Array]:
    return [values[0], values[-1], values[:, 0], values[:, -1]]


def _palette_labels(picture: Picture, brightness: Array) -> Array | None:
    """A palette's indices as labels, if index 0 is the background; otherwise None.

    The background is black, or transparent, unless classes are painted in colour on white paper.
    """
    palette, indices, opaque = picture.palette, picture.pixels[..., 0], picture.opaque
    if palette is None:
        return None
    labels = indices if opaque is None else indices * opaque
    black = indices[brightness == 0]
    if black.size == 0 or black.min() == 0:
        return labels if opaque is None or labels.any() else None
    painted = (palette[0] == 255).all() and (palette != palette[:, :1]).any()
    paper, ink = (np.concatenate(_four_sides(values)) == 0 for values in (indices, brightness))
    return labels if painted and opaque is None and paper.sum() > ink.sum() else None


def _void_rim(labels: Array) -> Bools:
    """The pixels of 255 or 65,535, if that value means "ignore", as in Pascal VOC.

    It does if the other labels start low, as class numbers do, and a line of that value, under 9
    pixels wide, runs along most of their outline. An object of that value does not wrap the rest.
    """
    top, none = int(labels.max()), np.zeros(labels.shape, bool)
    if top not in (255, 65_535) or not ((labels > 0) & (labels < 64)).any():
        return none
    void = np.asarray(labels == top)
    objects = (labels > labels.min()) & ~void
    outline = objects & (dilate(labels, 1) != erode(labels, 1))
    line = void & ~opening(void, 4)
    if 2 * np.count_nonzero(outline & dilate(line, 1)) <= np.count_nonzero(outline):
        return none
    note(f"in a mask, a rim of {top} around the objects is taken to mean 'ignore'")
    return void


def _zero_background(labels: Array, rim: Bools) -> Array:
    """Labels with 0 for the background, which some programs number from 1 like the objects.

    The background touches all four sides. If none of many labels does, they tile the image.
    """
    if not labels.all() or _is_one_region(labels):
        return np.asarray(labels * ~rim)
    around = set.intersection(*(set(side.tolist()) for side in _four_sides(labels)))
    if around == {labels.min()}:
        return np.asarray(labels * (~rim & (labels != labels.min())))
    if around or len(np.unique(labels)) == 2:
        raise BoolmodelError(
            "has several values but no 0, so it does not show which is the ground: "
            "save it with 0 outside the regions"
        )
    return np.asarray(labels * ~rim)


def _on_black(colours: Array) -> Array:
    """The negative of colours painted on white paper; colours on black stay as they are."""
    on_white = _brightness(colours).min() > 0 and (colours == 255).all(axis=2).any()
    return 255 - colours if on_white and colours.max() == 255 else colours


def _colour_codes(colours: Array) -> Array:
    """One number for each colour, rising with red, then green, then blue."""
    if colours.max() >= 2**16:
        raise BoolmodelError("has colours of more than 16 bits: save the labels as grey")
    base = 2**8 if colours.max() < 2**8 else 2**16
    return np.asarray(colours.astype(np.int64) @ [base * base, base, 1])


# Image or mask


def could_be_masks(files: Sequence[Path]) -> bool:
    """Whether a few of these files are all flat. A bad one is reported when it is measured."""
    for file in files[:: len(files) // 5 + 1]:
        with suppress(BoolmodelError):
            if not _is_flat(_first_plane(file)):
                return False
    return True


def are_masks_of(pairs: Sequence[tuple[Path, Path | None]]) -> bool:
    """Whether, in a few of these pairs of files, the first is a mask and the second its image.

    All masks must be flat, and some image must not be, so binary textures do not mask each other.
    """
    if not could_be_masks([mask_file for mask_file, _ in pairs]):
        return False
    for mask_file, image_file in pairs[:: len(pairs) // 5 + 1]:
        with suppress(BoolmodelError):
            mask = _first_plane(mask_file)
            if mask.min() < mask.max() and not (image_file and could_be_masks([image_file])):
                return True
    return False


def _first_plane(path: Path) -> Array:
    with open_stack(path) as stack:
        return stack.read(stack.pages[0][0]).colours


def _is_flat(pixels: Array) -> bool:
    """Whether an image consists of areas of one value, apart from soft edges and JPEG's ringing."""
    values = np.atleast_3d(pixels).max(axis=2)
    low, high = values <= values.max() / 8, values >= values.max() / 8 * 7
    if low.any() and 3 * np.count_nonzero(~low & ~high) < np.count_nonzero(high):
        values = values > values.max() / 2
    changing = max(_changing_share(values), _changing_share(values.T))
    # A few spots of texture on a black ground change little too, but they change throughout.
    return changing < 0.15 and (changing < np.mean(values != 0) / 2 or len(np.unique(values)) < 16)


def check_not_swapped(image: Array, mask_as_stored: Callable[[], Array]) -> None:
    """Refuse an image that is flat nearly everywhere, if its mask is busy and has many values.

    Any picture can be cut into some mask, so nothing else would show that the two were mixed up.
    """
    if _changing_share(image) >= 0.2:
        return
    mask = np.asarray(mask_as_stored())
    if _changing_share(mask) > 0.3 and len(np.unique(mask)) > 8:
        raise BoolmodelError("the image looks like a mask, and the mask like an image: swap them")


def _changing_share(pixels: Array) -> float:
    """The share of the values that differ from their left neighbour, in every fourth row."""
    rows = np.asarray(pixels)[::4]
    return np.count_nonzero(rows[:, 1:] != rows[:, :-1]) / rows.size

"""Masks: the region that a person sees in the file, or the regions of a label image.

Many values in a mask mean one of two things. In a label image each value fills a patch. In a mask
with soft edges, the values between background and full brightness lie in thin lines.
"""

import numpy as np

from boolmodel.arrays import Array, Bools
from boolmodel.errors import BoolmodelError
from boolmodel.files.decoding import Picture, decode
from boolmodel.files.images import squeeze_grey
from boolmodel.files.output import PathLike


def read_mask(path: PathLike) -> Array:
    """A boolean array for one region; for a label image, its integer labels, with 0 outside."""
    return read_oriented_mask(path)[0]


def read_oriented_mask(path: PathLike, *, numbered: bool = False) -> tuple[Array, int]:
    """What `read_mask` gives, and the EXIF orientation by which it was turned.

    `numbered` says that regions will be asked for by value, so even a lone label keeps its own.
    """
    picture = decode(path)
    try:
        mask = _regions(picture, numbered)
    except BoolmodelError as error:
        raise BoolmodelError(f"{path}: {error}") from None
    if not numbered and mask.dtype != bool and _is_one_region(mask):
        mask = mask != 0
    return np.ascontiguousarray(mask, mask.dtype.newbyteorder("=")), picture.orientation


def _regions(picture: Picture, numbered: bool) -> Array:
    if picture.colours.shape[2] not in (1, 3):
        raise BoolmodelError("has channels other than grey or RGB: save the mask by itself")
    values = squeeze_grey(picture.colours)
    if values.dtype.kind == "f":
        values = np.nan_to_num(values, posinf=0, neginf=0)
    if values.dtype.kind in "if" and values.min() < 0:
        raise BoolmodelError("has negative values: a mask is 0 outside and positive inside")
    if values.dtype.kind == "f":
        if (values % 1).any() or values.max() > 2**31:
            return _brighter_half(_brightness(values))
        values = values.astype(np.int64)

    opacity = picture.pixels[..., -1]
    cut_out = picture.alpha and opacity.min() < opacity.max()
    if cut_out:
        opaque = _brighter_half(opacity)
        values = values.copy()
        values[~opaque] = 0
    elif values.ndim == 3 and picture.indices is None:
        values = _on_black(values)
    brightness = _brightness(values)
    if picture.indices is not None and _indices_are_labels(picture.indices, brightness):
        return picture.indices
    if cut_out and (not brightness.any() or _has_soft_edges(brightness)):
        return opaque
    if picture.lossy or (not numbered and _has_soft_edges(brightness)):
        region = _brighter_half(brightness)
        return region * brightness.max() if numbered else region
    return values if values.ndim == 2 else _number_colours(values)


def _brightness(values: Array) -> Array:
    """The largest channel, so that a pure blue region is as bright as a white one."""
    if values.ndim == 2:
        return values
    return np.asarray(np.maximum(np.maximum(values[..., 0], values[..., 1]), values[..., 2]))


def _brighter_half(brightness: Array) -> Bools:
    return np.asarray((brightness >= brightness.max() / 2) & (brightness > 0))


def _is_one_region(values: Array) -> bool:
    return bool(np.count_nonzero(values) <= np.count_nonzero(values == values.max()))


def _has_soft_edges(brightness: Array) -> bool:
    """Whether most pixels, or most values, between 0 and the top lie in no flat 2x2 block.

    The top must be a visible grey, a quarter of 8-bit or 16-bit white or more: labels 1, 2 and 3
    are labels however thin they are.
    """
    top = int(brightness.max())
    if _is_one_region(brightness) or not (64 <= top <= 255 or 16_384 <= top <= 65_535):
        return False
    corner = brightness[:-1, :-1]
    flat = (corner == brightness[1:, :-1]) & (corner == brightness[:-1, 1:])
    flat = np.pad(flat & (corner == brightness[1:, 1:]), 1)
    in_patch = flat[:-1, :-1] | flat[1:, :-1] | flat[:-1, 1:] | flat[1:, 1:]
    between = (brightness > 0) & (brightness < top)
    every, solid = brightness[between], brightness[between & in_patch]
    return 2 * len(solid) < len(every) or 2 * len(np.unique(solid)) < len(np.unique(every))


def _indices_are_labels(indices: Array, brightness: Array) -> bool:
    """False for a palette that only compresses a picture: soft edges, or black not at index 0."""
    black = indices[brightness == 0]
    return (black.size == 0 or black.min() == 0) and not _has_soft_edges(brightness)


def _on_black(colours: Array) -> Array:
    """The negative of colours painted on white paper; colours on black stay as they are."""
    on_white = _brightness(colours).min() > 0 and (colours == 255).all(axis=2).any()
    return 255 - colours if on_white and colours.max() == 255 else colours


def _number_colours(colours: Array) -> Array:
    """Black is 0, and the other colours are numbered from 1, by red, then green, then blue."""
    base = int(colours.max()) + 1
    if base > 2**16:
        raise BoolmodelError("has colours of more than 16 bits: save the labels as grey")
    codes = (colours[..., 0].astype(np.int64) * base + colours[..., 1]) * base + colours[..., 2]
    return np.asarray(np.searchsorted(np.union1d(codes, [0]), codes), np.int32)

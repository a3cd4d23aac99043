"""Read a binary image or volume, either stored as such or thresholded from grey values."""

from pathlib import Path

import numpy as np

from boolmodel.core.arrays import Array, Bools
from boolmodel.errors import BoolmodelError, note
from boolmodel.files.images import (
    open_stack,
    open_tiff_tags,
    read_image,
    read_pixel_size,
    read_volume,
)
from boolmodel.files.masks import interpret_mask, read_mask
from boolmodel.files.tiff import layer_spacing
from boolmodel.geometry.binary import has_two_values
from boolmodel.geometry.grey import otsu_threshold, to_grey

OTSU_PIXELS = 2**24  # A larger volume gives its threshold from evenly spaced layers.


def read_binary(
    path: Path,
    mask_path: Path | None = None,
    *,
    threshold: float | str | None = None,
    invert: bool = False,
    channel: str | None = None,
    page: int | None = None,
) -> tuple[Array, Bools | None, float | None]:
    """An image or volume whose grains are not 0, its mask if any, and the threshold if any.

    A file of several pages is a volume, unless `page` picks one. `threshold` is a grey value or
    "otsu", and the grains lie above it; with `invert` they are the rest. Pixels that are NaN
    lie outside the mask. So do transparent ones, unless they are the only background there is.
    """
    is_volume = page is None and _is_volume(path, channel)
    pixels = read_volume(path, channel) if is_volume else read_image(path, channel, page)
    shape = pixels.shape if is_volume else pixels.shape[:2]
    mask = _read_window(mask_path, path, shape, page) if mask_path else None
    grey = pixels if is_volume else to_grey(np.ma.filled(pixels, 0))
    if np.ma.is_masked(pixels):
        shown = ~np.atleast_3d(np.ma.getmaskarray(pixels))[..., 0]
        if shown.any() and grey[shown].min() < grey[shown].max():
            mask = _within(mask, shown)
    if grey.dtype.kind == "f" and not (is_finite := np.isfinite(grey)).all():
        mask = _within(mask, is_finite)
    if mask is not None and not mask.any():
        raise BoolmodelError(f"{path}: the mask leaves no pixel to look at; check --mask")

    level = None
    if threshold is not None:
        level = _otsu(grey, mask) if threshold == "otsu" else float(threshold)
        binary = np.asarray(grey > level)
    elif is_volume:
        binary = _two_valued(pixels, mask, path)
    else:
        as_saved = channel is None and page is None
        binary = _black_and_white(
            read_mask(path) if as_saved else interpret_mask(pixels), pixels, path
        )
    return binary == 0 if invert else binary, mask, level


def _is_volume(path: Path, channel: str | None = None) -> bool:
    with open_stack(path) as stack:
        return len(stack.pages) > 1 or (stack.volume is not None and channel is None)


def _within(mask: Bools | None, other: Bools) -> Bools:
    return other if mask is None else mask & other


def _read_window(path: Path, image: Path, shape: tuple[int, ...], page: int | None) -> Bools:
    """The mask for an image of this shape. A 2-D mask serves for every layer of a volume."""
    if not _is_volume(path):
        mask = read_mask(path)
    else:
        mask = read_volume(path) if page is None else read_image(path, page=page)
    if mask.shape not in (shape, shape[-2:]):
        raise BoolmodelError(
            f"the mask {path} has shape {mask.shape}, but {image} has {shape}; "
            "give a mask of the same size"
        )
    return np.broadcast_to(np.asarray(mask) != 0, shape)


def _otsu(grey: Array, mask: Bools | None) -> float:
    layers = slice(None, None, grey.size // OTSU_PIXELS + 1)
    values = grey[layers] if mask is None else grey[layers][mask[layers]]
    return otsu_threshold(values if values.size else grey[mask])


def _two_valued(volume: Array, mask: Bools | None, path: Path) -> Array:
    """Check that a volume holds 0 and one other value. It is not copied, as it may be huge."""
    if not has_two_values(volume, mask):
        raise _not_binary(path)
    return volume


def _black_and_white(binary: Array, pixels: Array, path: Path) -> Bools:
    """Check that an image is black and white, though it may have soft edges or JPEG noise."""
    brightness = np.atleast_3d(np.nan_to_num(np.ma.filled(pixels, 0))).max(axis=2)
    white = float(brightness.max())
    is_grey = (brightness > white / 4) & (brightness < white * 3 / 4)
    if binary.dtype != bool or is_grey.mean() > 0.2:
        raise _not_binary(path)
    if np.any((brightness > 0) & (brightness < white)):
        note(f"{path} has grey pixels; those over half as bright as the brightest count as white")
    return binary


def _not_binary(path: Path) -> BoolmodelError:
    return BoolmodelError(
        f"{path} is not black and white; give --threshold with a grey value, or --threshold otsu"
    )


def read_cube_size(path: Path, dimensions: int) -> float | None:
    """The side in microns of a square pixel or a cubic voxel, if the file gives it.

    A volume whose layers lie further apart or closer than its pixels is refused, since its
    surface and curvature would come out wrong.
    """
    with open_tiff_tags(path) as tags:
        ratio = layer_spacing(tags) if dimensions == 3 and tags is not None else 1
    if abs(ratio - 1) > 0.01:
        raise BoolmodelError(
            f"{path}: its layers are {ratio:.3g} pixels apart, but voxels must be cubes. Resample "
            "the stack, or take one layer with --page; if they are cubes, give --pixel-size"
        )
    return read_pixel_size(path)

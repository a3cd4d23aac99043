"""Read a binary image or volume, stored as such, thresholded, or one phase of a label image."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from boolmodel.core.arrays import Array, Bools
from boolmodel.errors import BoolmodelError, note
from boolmodel.files.images import (
    open_stack,
    read_image,
    read_volume,
    slice_files,
    without_data_bar,
)
from boolmodel.files.masks import interpret_mask, read_mask
from boolmodel.files.planes import voxel_sides
from boolmodel.geometry.binary import has_two_values
from boolmodel.geometry.grey import to_grey
from boolmodel.geometry.threshold import binarize


@dataclass(frozen=True, eq=False)
class BinaryImage:
    """An image or a volume of two phases, with what is known of its scale."""

    binary: Array  # The grains are not 0.
    mask: Bools | None
    threshold: float | None
    smoothing: float  # the sigma before the threshold, in shortest sides of a pixel
    spacing: tuple[float, ...] | None  # (y, x) or (z, y, x)
    unit: str  # of the spacing: "um", "px" if only ratios are known, or the file's own


def read_binary(
    path: Path,
    mask_path: Path | None = None,
    *,
    phase: int | None = None,
    threshold: float | str | None = None,
    smoothing: float | None = None,
    invert: bool = False,
    channel: str | None = None,
    page: int | None = None,
    spacing: float | Sequence[float] | None = None,
) -> BinaryImage:
    """Read an image, or as a volume a folder of slices or a file of several pages.

    `page` picks one page of a file. `threshold` is a grey value or "otsu", and the grains lie above
    it; with `invert` they are the rest. Pixels that are NaN lie outside the mask. So do transparent
    ones, unless they are the only background there is. `spacing`, one length in microns or one for
    each axis, replaces what the file states. With `phase`, the grains are the pixels of that value.
    """
    if path.is_dir() and page is not None:
        raise BoolmodelError(f"{path} is a folder; in place of --page, give the slice's own file")
    header = slice_files(path)[0] if path.is_dir() else path
    is_volume = page is None and _is_volume(path, channel)
    pixels = read_volume(path, channel) if is_volume else read_image(path, channel, page)
    shape = pixels.shape if is_volume else pixels.shape[:2]
    steps, unit = _spacing(header, len(shape), spacing)
    mask = _read_window(mask_path, header, shape, page) if mask_path else None
    grey = pixels if is_volume else to_grey(np.ma.filled(pixels, 0))
    if np.ma.is_masked(pixels):
        shown = ~np.atleast_3d(np.ma.getmaskarray(pixels))[..., 0]
        if shown.any() and grey[shown].min() < grey[shown].max():
            mask = _within(mask, shown)
    if grey.dtype.kind == "f" and not (is_finite := np.isfinite(grey)).all():
        mask = _within(mask, is_finite)
    if mask is not None and not mask.any():
        raise BoolmodelError(f"{path}: the mask leaves no pixel to look at; check --mask")

    level, sigma = None, 0.0
    binary: Array
    if phase is not None:
        binary = (pixels if is_volume else _label_values(path, pixels, channel, page)) == phase
        if not binary.any():
            note(f"{path} has no pixel of the value {phase}; check --phase")
    elif threshold is not None:
        binary, level, sigma = binarize(grey, mask, threshold, smoothing, steps)
    elif is_volume:
        binary = _two_valued(pixels, mask, path)
    else:
        as_saved = channel is None and page is None
        try:
            regions = read_mask(path) if as_saved else interpret_mask(pixels)
        except BoolmodelError:  # The file was read above, so its values are at fault.
            raise _not_binary(path) from None
        binary = _black_and_white(regions, pixels, path)
    return BinaryImage(binary == 0 if invert else binary, mask, level, sigma, steps, unit)


def _label_values(path: Path, pixels: Array, channel: str | None, page: int | None) -> Array:
    """The values of a label image. They are those in the file, whatever colours show them."""
    if channel is None and page is None:
        with open_stack(path) as stack:
            picture = stack.read(stack.pages[0][0])
        if picture.lossy:
            raise BoolmodelError(f"{path} is compressed like a JPEG, which alters labels; use PNG")
        if picture.stored is not None:
            return picture.stored[..., 0]
        if picture.palette is not None:
            return picture.pixels[..., 0]
    if pixels.ndim == 3:
        raise BoolmodelError(f"{path} is in colour; --phase needs a label image, as `map` writes")
    return np.asarray(pixels)


def _spacing(
    path: Path, dimensions: int, given: float | Sequence[float] | None
) -> tuple[tuple[float, ...] | None, str]:
    """The step along each axis, as given or else as the file states it, and its unit."""
    if given is not None:
        if np.size(given) not in (1, dimensions):
            raise BoolmodelError(
                f"{path} has {dimensions} axes; give 1 or {dimensions} pixel sizes"
            )
        return tuple(np.broadcast_to(given, dimensions).astype(float).tolist()), "um"
    with open_stack(path) as stack:
        sides, unit = voxel_sides(stack.sides(), str(path))
        is_turned = bool(sides) and stack.read(stack.pages[0][0]).orientation > 4
    if not sides:
        return None, unit
    if dimensions == 3 and "Z" not in sides:
        note(
            f"{path} does not state the distance between slices, which is taken to be the width "
            "of a pixel; if it is not, give --pixel-size for each axis"
        )
    axes = "ZXY" if is_turned else "ZYX"
    return tuple(sides.get(axis, sides["X"]) for axis in axes[-dimensions:]), unit


def _is_volume(path: Path, channel: str | None = None) -> bool:
    if path.is_dir():
        return True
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
    mask = without_data_bar(mask, image)
    if mask.shape not in (shape, shape[-2:]):
        raise BoolmodelError(
            f"the mask {path} has shape {mask.shape}, but {image} has {shape}; "
            "give a mask of the same size"
        )
    return np.broadcast_to(np.asarray(mask) != 0, shape)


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
    shades = brightness[(brightness > 0) & (brightness < white)]
    if shades.size:
        if shades.max() < white / 4:  # Soft edges have bright shades too, so these are labels.
            raise _not_binary(path)
        note(f"{path} has grey pixels; those over half as bright as the brightest count as white")
    return binary


def _not_binary(path: Path) -> BoolmodelError:
    return BoolmodelError(
        f"{path} is not black and white; give --threshold with a grey value, or --threshold otsu; "
        "for a label image, give --phase with the value of one class"
    )

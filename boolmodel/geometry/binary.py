"""Binary images and volumes: check them, and cut them into slabs. A voxel is a pixel too."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from boolmodel.core.arrays import Array, Bools
from boolmodel.errors import BoolmodelError

SLAB_PIXELS = 2**19
"""So many pixels, with the arrays derived from them, stay in a processor's cache."""


def checked(binary: ArrayLike, mask: ArrayLike | None) -> tuple[Array, Array | None]:
    """Return an image or volume and its mask as arrays, uncopied; refuse one that is not binary.

    Inside the mask, a binary array holds 0 and at most one other number. The hidden pixels of a
    NumPy masked array lie outside the mask.
    """
    image = np.asarray(binary)
    if image.ndim not in (2, 3) or image.dtype.kind not in "biuf":
        raise BoolmodelError(
            "a binary image is a 2-D array of numbers and a volume a 3-D one, "
            f"not {image.dtype} of shape {image.shape}"
        )
    if image.ndim == 3 and image.shape[2] <= 4 < min(image.shape[:2]):
        raise BoolmodelError(
            f"an array of shape {image.shape} looks like an image with channels, not a volume. "
            "Give one channel as a 2-D array, as in `image[..., 0]`; if it is a thin volume, "
            "put its short axis first"
        )
    inside = None if mask is None else np.asarray(mask)
    if inside is not None and inside.shape != image.shape:
        raise BoolmodelError(f"the mask has shape {inside.shape}, but the image {image.shape}")
    if isinstance(binary, np.ma.MaskedArray):
        shown = ~np.ma.getmaskarray(binary)
        inside = shown if inside is None else np.logical_and(inside, shown)
    if image.dtype != bool and not has_two_values(image, inside):
        raise BoolmodelError(
            "the image is not binary: it should hold 0 and one other number. "
            "Threshold it first, as in `image > 128`"
        )
    return image, inside


def has_two_values(image: Array, inside: Array | None) -> bool:
    """Whether the pixels inside hold at most one number other than 0."""
    other = 0
    for part in slabs(image.shape):
        values = image[part] if inside is None else image[part][inside[part] != 0]
        if count := np.count_nonzero(values):
            other = other or values.max() or values.min()
            if np.count_nonzero(values == other) != count:
                return False
    return True


def is_set(pixels: Array) -> Bools:
    """Where the pixels are not 0, as bytes of 0 and 1. Pillow's booleans store True as 255."""
    return np.asarray((pixels.view(np.uint8) if pixels.dtype == bool else pixels) != 0)


def split_pixels(binary: ArrayLike, mask: ArrayLike | None) -> tuple[Bools, Bools]:
    """The covered and the vacant pixels. A pixel outside the mask is neither."""
    image, inside = checked(binary, mask)
    covered = is_set(image)
    if inside is None:
        return covered, ~covered
    covered &= inside != 0
    return covered, (inside != 0) ^ covered


def slabs(shape: Sequence[int]) -> list[slice]:
    """Cache-sized ranges of the first axis."""
    step = max(SLAB_PIXELS // max(int(np.prod(shape[1:])), 1), 1)
    return [slice(top, top + step) for top in range(0, shape[0], step)]


def shifted_pair(image: Array, step: Sequence[int]) -> tuple[Array, Array]:
    """Two views: the first and the second pixels of all pairs `step` apart along the last axes."""

    def view(sign: int) -> Array:
        cuts = (slice(max(sign * by, 0), min(sign * by, 0) or None) for by in step)
        return image[(..., *cuts)]

    return view(-1), view(+1)

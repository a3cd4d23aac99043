"""The 2x2 window, from which connectivity, contour length and the Euler number are all read.

Its corners are named

    a b
    c d

Everything here works on a *framed* image, one with a border of zeros. Its rows can then be laid end
to end: a window that wraps from one row to the next holds only border, and so counts for nothing.
For the same reason a stack of framed images can be treated as one tall image.
"""

from collections.abc import Callable

import numpy as np

from boolmodel.core.arrays import Array

CACHE_PIXELS = 2**18
"""So many pixels, with the arrays derived from them, stay in a processor's cache."""

FEWEST_ROWS = 64
"""A thinner strip would be mostly seam."""


def corners(framed: Array) -> tuple[Array, Array, Array, Array]:
    """The corners a, b, c, d of all windows, as flat views. Window k has pixel k as its corner a.

    >>> [corner.tolist() for corner in corners(np.array([[1, 2], [3, 4]]))]
    [[1], [2], [3], [4]]
    """
    width = framed.shape[-1]
    pixels = framed.ravel()
    return pixels[: -width - 1], pixels[1:-width], pixels[width:-1], pixels[width + 1 :]


def strips(image: Array, overlap: int = 0) -> list[slice]:
    """Cache-sized ranges of the rows (the last axis but one), each sharing `overlap` with the next.

    With an overlap of 1, every window lies in exactly one strip. A stack of small images that fits
    the cache is a single strip, so only an image that is large by itself is ever cut.
    """
    height = image.shape[-2]
    if image.size <= CACHE_PIXELS:
        return [slice(0, height)]
    step = max(CACHE_PIXELS * height // image.size, FEWEST_ROWS)
    return [slice(top, top + step + overlap) for top in range(0, max(height - overlap, 1), step)]


def filter_in_strips(apply: Callable[..., Array], reach: int, *stacks: Array) -> Array:
    """`apply(*stacks)`, for a filter that looks `reach` rows up and down, with little memory."""
    parts = strips(stacks[0])
    if len(parts) == 1:
        return apply(*stacks)
    result = None
    for rows in parts:
        near = slice(max(rows.start - reach, 0), rows.stop + reach)
        part = apply(*(images[:, near] for images in stacks))
        result = np.empty(stacks[0].shape[:3], part.dtype) if result is None else result
        result[:, rows] = part[:, rows.start - near.start : rows.stop - near.start]
    assert result is not None
    return result

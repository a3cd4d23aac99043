"""The cells of a field, at the size of those that a model has learnt from.

Texture features are in pixels, so a model knows its patterns at one magnification only.
"""

from math import ceil

import numpy as np

from boolmodel.arrays import Array, Bools, Floats
from boolmodel.geometry.resampling import blur, enlarge
from boolmodel.regions.cells import segment
from boolmodel.regions.cutting import cut_regions

SAME_SIZE = 1.25
"""Cells vary by as much as this factor, so a smaller difference is not put down to the optics."""


def field_cells(image: Array, margin: int, side: float) -> list[tuple[int, Array, Bools]]:
    """The whole cells of a field as `cut_regions` gives them, scaled to a median area of side^2."""
    cells = segment(image)
    if not cells.whole_cells:
        return []
    zoom = side / float(np.median(np.bincount(cells.labels.ravel())[cells.whole_cells])) ** 0.5
    # An image with room for hardly more than one cell is a cut-out, and smaller things are parts.
    if cells.labels.size < (3 * side) ** 2 and (len(cells.whole_cells) > 1 or zoom > 2):
        return []
    # One cell alone says too little about the magnification.
    if len(cells.whole_cells) == 1 or 1 / SAME_SIZE < zoom < SAME_SIZE:
        return cut_regions(image, cells.labels, margin, cells.whole_cells)
    scaled = []
    for value, piece, mask in cut_regions(
        image, cells.labels, ceil(margin / zoom), cells.whole_cells
    ):
        channels = [zoomed(channel, zoom) for channel in np.atleast_3d(piece).transpose(2, 0, 1)]
        pixels = np.dstack(channels) if piece.ndim == 3 else channels[0]
        if piece.dtype.kind != "f":
            pixels = np.rint(pixels).astype(piece.dtype)
        share = zoomed(mask, zoom)
        scaled.append((value, pixels, share >= share.max() / 2))
    return scaled


def zoomed(image: Array, zoom: float) -> Floats:
    """Scale by linear interpolation. To shrink, first blur away what the new pixels cannot hold.

    >>> zoomed(np.array([[0, 4]]), 2).tolist()
    [[0.0, 1.0, 3.0, 4.0], [0.0, 1.0, 3.0, 4.0]]
    """
    # A pixel is about a Gaussian of sigma 1/2, and variances add.
    values = blur(image, 0.5 * (zoom**-2 - 1) ** 0.5) if zoom < 1 else image.astype(float)
    shape = tuple(max(round(zoom * size), 1) for size in image.shape)
    return enlarge(values, zoom, shape)

"""Regions at the size of those that a model has learnt from.

Texture features are in pixels, so a model knows its patterns at one magnification only.
"""

from collections.abc import Callable, Iterable, Sequence
from math import ceil
from typing import TypeVar, cast

import numpy as np

from boolmodel.core.arrays import Array, Bools, Floats, Ints
from boolmodel.geometry.morphology import on_frame
from boolmodel.geometry.resampling import blur, enlarge
from boolmodel.regions.cells import segment
from boolmodel.regions.cutting import widened_boxes

Mask = TypeVar("Mask", bound=Array | None)

SAME_SIZE = 1.25
"""Cells vary by as much as this factor, so a smaller difference is not put down to the optics."""

FEWEST_CELLS = 3
"""A field with fewer cells says too little about the magnification."""


def whole_cells(image: Array, side: float) -> tuple[Ints | None, list[int] | None]:
    """Segment a field, and return its label image and the labels of its whole cells.

    Both are None for an image less than three cells of this `side` wide. It is taken for a cut-out
    of one cell, which shows too little ground for the cell to be outlined as in training.
    """
    if image.shape[0] * image.shape[1] < (3 * side) ** 2:
        return None, None
    cells = segment(image)
    return cells.labels, cells.whole_cells


def field_side(labels: Array) -> float | None:
    """The root of the median area of the cells that do not touch the frame; None if there are few.

    >>> field_side(np.pad(np.kron([[1, 0, 2, 0, 3]], np.ones((10, 10), int)), 1))
    10.0
    """
    values, areas = np.unique(labels[labels != 0], return_counts=True)
    areas = areas[~np.isin(values, on_frame(labels))]
    return float(np.median(areas)) ** 0.5 if len(areas) >= FEWEST_CELLS else None


def field_zoom(own: float, side: float, usual: Sequence[float]) -> float:
    """The factor that brings a field's cells from their `own` side to the `side` of training.

    It is 1 within the `usual` range of sides, and where the two differ by no more than cells vary.

    >>> field_zoom(10, 20, (15, 25)), field_zoom(10, 20, (9, 25))
    (2.0, 1.0)
    """
    is_usual = min(usual[0], side / SAME_SIZE) <= own <= max(usual[1], side * SAME_SIZE)
    return 1.0 if is_usual else side / own


def field_cells(image: Array, margin: int, side: float) -> list[tuple[int, Array, Bools]]:
    """The whole cells of a field, found and scaled as a model of format version 1 expects them."""
    cells = segment(image)
    if not cells.whole_cells:
        return []
    zoom = side / float(np.median(np.bincount(cells.labels.ravel())[cells.whole_cells])) ** 0.5
    # An image with room for hardly more than one cell is a cut-out, and smaller things are parts.
    if cells.labels.size < (3 * side) ** 2 and (len(cells.whole_cells) > 1 or zoom > 2):
        return []
    if len(cells.whole_cells) == 1 or 1 / SAME_SIZE < zoom < SAME_SIZE:
        zoom = 1
    wider = ceil(margin / zoom)
    cut = scaled_regions(image, cells.labels, wider, values=cells.whole_cells, hide_others=False)
    return [(k, *scaled(piece, mask, zoom, _blurred_and_zoomed)) for k, piece, mask in cut]


def scaled_regions(
    image: Array,
    labels: Array,
    margin: int,
    zoom: float = 1,
    values: Iterable[int] | None = None,
    *,
    hide_others: bool = True,
) -> list[tuple[int, Array, Bools]]:
    """Return (label, piece of the image, mask) for every region, or for those in `values`.

    A piece is the region's bounding box, scaled by `zoom`, with `margin` pixels more on each side
    as far as the image goes. With `hide_others`, other objects in it are hidden in a masked array.
    """
    regions = []
    for value, box in widened_boxes(labels, ceil(margin / zoom), values):
        piece, mask = image[box], labels[box] == value
        if hide_others and margin and (others := (labels[box] != 0) & ~mask).any():
            piece = _hiding(piece, others)
        regions.append((value, *scaled(piece, mask, zoom)))
    return regions


def scaled(
    image: Array, mask: Mask, zoom: float, method: Callable[[Array, float], Floats] | None = None
) -> tuple[Array, Mask]:
    """An image of any type and number of channels, and its mask, scaled by `zoom`."""
    if zoom == 1:
        return image, mask
    method = method or zoomed
    planes = np.atleast_3d(np.asarray(image)).transpose(2, 0, 1)
    finite = np.isfinite(planes)
    channels = [method(plane, zoom) for plane in np.where(finite, planes, 0)]
    pixels = np.dstack(channels) if image.ndim == 3 else channels[0]
    if image.dtype.kind != "f":
        pixels = np.rint(pixels).astype(image.dtype)
    if mask is not None:
        share = method(mask, zoom)
        mask = cast(Mask, share >= share.max() / 2)
    unknown = ~finite.all(axis=0) | np.atleast_3d(np.ma.getmaskarray(image)).any(axis=2)
    if unknown.any():
        hidden = (zoomed(unknown, zoom) >= 0.5) | (zoomed(~finite.all(axis=0), zoom) > 0)
        pixels = _hiding(pixels, hidden)
    return pixels, mask


def _hiding(image: Array, pixels: Bools) -> Array:
    """The image as a masked array, in which these (h, w) pixels are hidden too, in all channels."""
    hidden = np.broadcast_to(pixels.T, image.T.shape).T
    return np.ma.masked_array(image, hidden | np.ma.getmask(image))


def zoomed(image: Array, zoom: float) -> Floats:
    """Enlarge by linear interpolation, or shrink as larger pixels would: by the mean over each.

    >>> zoomed(np.array([[0, 4]]), 2).tolist()
    [[0.0, 1.0, 3.0, 4.0], [0.0, 1.0, 3.0, 4.0]]
    >>> zoomed(np.array([[0, 3, 6]]), 2 / 3).tolist()
    [[1.0, 5.0]]
    """
    values = image.astype(float)
    if zoom > 1:
        return enlarge(values, zoom, _scaled_shape(image, zoom))
    for size in _scaled_shape(image, zoom):
        # The running sum is exact between the old pixels' edges too, as it rises linearly there.
        edges = np.linspace(0, len(values), size + 1)
        whole = np.minimum(edges.astype(int), len(values) - 1)
        running = np.cumsum(values, axis=0)[whole] - (whole + 1 - edges)[:, None] * values[whole]
        values = (np.diff(running, axis=0) * (size / len(values))).T
    return values


def _blurred_and_zoomed(image: Array, zoom: float) -> Floats:
    """Scale as in format version 1. A pixel is about a Gaussian of sigma 1/2, and variances add."""
    values = blur(image, 0.5 * (zoom**-2 - 1) ** 0.5) if zoom < 1 else image.astype(float)
    return enlarge(values, zoom, _scaled_shape(image, zoom))


def _scaled_shape(image: Array, zoom: float) -> tuple[int, ...]:
    return tuple(max(round(zoom * size), 1) for size in image.shape)

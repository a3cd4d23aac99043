"""Colour to grey, and histogram equalisation."""

import numpy as np

from boolmodel.arrays import Array, Bools, Floats
from boolmodel.geometry.windows import strips


def to_grey(image: Array, mask: Bools | None = None) -> Array:
    """The mean of the channels of an (h, w, 3) image, each weighted by its share of the light.

    Fixed luma weights would squeeze a green fluorescence photograph into 59 % of the grey range and
    a blue one into 11 %. Here either keeps its values, as does grey stored as colour. The shares
    are those inside `mask`. A grey image is returned as it is.

    >>> to_grey(np.array([[[0, 255, 0], [0, 7, 0]]], np.uint8)).tolist()
    [[255.0, 7.0]]
    """
    if image.ndim == 2:
        return image
    inside = True if mask is None else mask
    light = np.array([np.abs(image[..., k]).sum(dtype=float, where=inside) for k in range(3)])
    shares = light / light.sum() if light.any() else np.full(3, 1 / 3)
    grey = np.empty(image.shape[:2])
    for rows in strips(grey):
        red, green, blue = np.moveaxis(image[rows], -1, 0).astype(float)
        # Written round green, so that equal channels give their value with no rounding error.
        grey[rows] = green + shares[0] * (red - green) + shares[2] * (blue - green)
    return grey


def equalize(values: Array) -> Floats:
    """Histogram equalisation: each value becomes the share of the values at or below it.

    >>> equalize(np.array([7, 7, 9, 200])).tolist()
    [0.5, 0.5, 0.75, 1.0]
    """
    _, which, counts = np.unique(values, return_inverse=True, return_counts=True)
    shares: Floats = np.cumsum(counts) / values.size
    return shares[which].reshape(values.shape)

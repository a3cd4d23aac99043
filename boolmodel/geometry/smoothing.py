"""Smoothing over the last two axes, with zeros beyond the frame.

To smooth inside a mask, divide the smoothed masked image by the smoothed mask.
"""

import numpy as np

from boolmodel.core.arrays import Array, Floats


def gaussian(images: Array, sigma: float) -> Floats:
    """Convolve with exp(-r^2 / (2 sigma^2)), cut off at 4 sigma and scaled to sum to 1."""
    reach = int(4 * sigma + 0.5)
    weights = np.exp(-0.5 * (np.arange(reach + 1) / sigma) ** 2)
    weights /= 2 * weights.sum() - weights[0]
    smooth = np.asarray(images, float)
    for axis in -2, -1:
        rough = np.moveaxis(smooth, axis, 0)
        total = weights[0] * rough
        for shift in range(1, min(reach + 1, len(rough))):
            weighted = weights[shift] * rough
            total[shift:] += weighted[:-shift]
            total[:-shift] += weighted[shift:]
        smooth = np.moveaxis(total, 0, axis)
    return smooth

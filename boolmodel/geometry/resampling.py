"""Make an image coarser or finer, and blur it without darkening its rim."""

import numpy as np

from boolmodel.core.arrays import Array, Floats
from boolmodel.geometry.smoothing import gaussian


def shrink(image: Array, factor: int) -> Floats:
    """The mean of each block of factor x factor pixels. Blocks at the far edges may be smaller.

    >>> shrink(np.array([[0, 2, 7], [4, 6, 9]]), 2).tolist()
    [[3.0, 8.0]]
    """
    for _ in range(2):
        starts = np.arange(0, image.shape[1], factor)
        sizes = np.diff(starts, append=image.shape[1])
        image = (np.add.reduceat(image, starts, axis=1, dtype=float) / sizes).T
    return image


def enlarge(image: Floats, factor: float, shape: tuple[int, ...]) -> Floats:
    """Enlarge an image by `factor`, to `shape`, by linear interpolation between pixel centres.

    >>> enlarge(np.array([[0.0, 4.0]]), 2, (1, 4)).tolist()
    [[0.0, 1.0, 3.0, 4.0]]
    """
    for size in shape:
        place = np.clip((np.arange(size) + 0.5) / factor - 0.5, 0, len(image) - 1)
        before = place.astype(int)
        rise = np.diff(image, axis=0, append=image[-1:])
        image = (image[before] + (place - before)[:, None] * rise[before]).T
    return image


def blur(image: Array, sigma: float) -> Floats:
    """Gaussian smoothing of an image that is taken to go on, mirrored, beyond its frame."""
    rim = int(4 * sigma) + 1
    return gaussian(np.pad(image, rim, mode="symmetric"), sigma)[rim:-rim, rim:-rim]

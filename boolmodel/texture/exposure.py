"""What a pixel value says about brightness, which depends on the type that holds it."""

import numpy as np

from boolmodel.arrays import Array

STANDARD = "standard"


def grey_unit(dtype: np.dtype[np.generic]) -> float:
    """The value that counts as one 8-bit grey level: white is 65,535 at 16 bits and 1.0 in floats.

    Other whole numbers have no white, and are taken as they are.
    """
    return 257 if dtype.str[1:] == "u2" else 1 / 255 if dtype.kind == "f" else 1


def pixel_scale(image: Array) -> str:
    """A name that two images share if `grey_unit` makes their brightness comparable.

    >>> pixel_scale(np.array([[0.5]])), pixel_scale(np.array([[128.0]]))
    ('standard', 'floats beyond 0..1')
    """
    if image.dtype.kind == "f":
        # Filters overshoot a little, so 0..1 is read with some slack.
        known = image[np.isfinite(image)]
        return "floats beyond 0..1" if ((known < -0.5) | (known > 2)).any() else STANDARD
    has_white = image.dtype.str[1:] == "u2" or (image.min() >= 0 and image.max() <= 255)
    return STANDARD if has_white else "integers beyond 0..255"

"""What a pixel value says about brightness, which depends on the type that holds it.

Brightness can be compared among 8 bits, 16 bits, floats up to 1 and other integers up to 255, since
their white is known. Other pixels compare only with their own kind.
"""

from collections.abc import Iterable

import numpy as np

from boolmodel.core.arrays import Array

FLOATS, LARGE_FLOATS = "floats from 0 to 1", "floats beyond 0 to 1"
INTEGERS, LARGE_INTEGERS = "integers from 0 to 255", "integers beyond 0 to 255"
# Cameras of 10 to 15 bits save their values unscaled in 16, and so look like dark pictures.
DEEP, MID_DEEP, LOW_DEEP = "16 bits", "16 bits below 32768", "16 bits below 4096"

_UNKNOWN_WHITE = {LARGE_FLOATS, LARGE_INTEGERS, MID_DEEP, LOW_DEEP}
# For each scale, those that a dark image on that scale would be taken for.
_DARK_FORMS = {
    LARGE_FLOATS: {FLOATS},
    LARGE_INTEGERS: {INTEGERS},
    DEEP: {MID_DEEP, LOW_DEEP},
    MID_DEEP: {LOW_DEEP},
}


def grey_unit(dtype: np.dtype[np.generic]) -> float:
    """The value that counts as one 8-bit grey level."""
    return 257 if dtype.str[1:] == "u2" else 1 / 255 if dtype.kind == "f" else 1


def pixel_scale(image: Array) -> str:
    """Name the *scale* of an image's values: their type and range, as far as this image shows.

    >>> pixel_scale(np.array([[0.5]])), pixel_scale(np.array([[128.0]]))
    ('floats from 0 to 1', 'floats beyond 0 to 1')
    """
    image = np.asarray(image)
    if image.dtype.str[1:] in ("b1", "u1"):
        return "8 bits"
    if image.dtype.str[1:] == "u2":
        if (top := image.max()) < 4096:
            return LOW_DEEP
        # Multiples of 257 or 256 were made from 8 bits, so their white is known however dark.
        some = image[:: len(image) // 16 + 1]
        return DEEP if top >= 2**15 or not ((some % 257).any() and (some % 256).any()) else MID_DEEP
    if image.dtype.kind == "f":
        # Filters overshoot a little, so 0 to 1 is read with some slack.
        beyond = (((image < -0.5) | (image > 2)) & np.isfinite(image)).any()
        return LARGE_FLOATS if beyond else FLOATS
    return LARGE_INTEGERS if image.min() < 0 or image.max() > 255 else INTEGERS


def scales_of_set(scales: Iterable[str]) -> tuple[str, ...]:
    """The scales of a set of images. A dark image is on the scale of the bright ones of its kind.

    >>> scales_of_set([FLOATS, LARGE_FLOATS, "8 bits"])
    ('8 bits', 'floats beyond 0 to 1')
    """
    found = set(scales)
    return tuple(sorted(found.difference(*(_DARK_FORMS.get(scale, ()) for scale in found))))


def are_comparable(known: tuple[str, ...], new: tuple[str, ...] = ()) -> bool:
    """Whether brightness means the same within a set of images, and in some `new` ones."""
    together = scales_of_set(known + new)
    brighter = known == (MID_DEEP,) and together == (DEEP,)  # The camera may well be the same.
    alike = len(together) == 1 and together == known
    return _UNKNOWN_WHITE.isdisjoint(together) or alike or brighter

"""What a pixel value says about brightness, which depends on the type that holds it.

Brightness can be compared among 8 bits, 16 bits, floats up to 1 and other integers up to 255, since
their white is known. Other pixels compare only with their own kind.
"""

from collections.abc import Iterable

import numpy as np

from boolmodel.arrays import Array

FLOATS, LARGE_FLOATS = "floats from 0 to 1", "floats beyond 0 to 1"
INTEGERS, LARGE_INTEGERS = "integers from 0 to 255", "integers beyond 0 to 255"
DEEP, LOW_DEEP = "16 bits", "16 bits below 4096"  # The latter is most often a 12-bit camera's.

_UNKNOWN_WHITE = {LARGE_FLOATS, LARGE_INTEGERS, LOW_DEEP}
_DARK_FORM = {LARGE_FLOATS: FLOATS, LARGE_INTEGERS: INTEGERS, DEEP: LOW_DEEP}


def grey_unit(dtype: np.dtype[np.generic]) -> float:
    """The value that counts as one 8-bit grey level."""
    return 257 if dtype.str[1:] == "u2" else 1 / 255 if dtype.kind == "f" else 1


def pixel_scale(image: Array) -> str:
    """The kind of an image's numbers, as far as this one image shows it.

    >>> pixel_scale(np.array([[0.5]])), pixel_scale(np.array([[128.0]]))
    ('floats from 0 to 1', 'floats beyond 0 to 1')
    """
    if image.dtype.str[1:] in ("b1", "u1"):
        return "8 bits"
    if image.dtype.str[1:] == "u2":
        return LOW_DEEP if image.max() < 4096 else DEEP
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
    return tuple(sorted(found - {_DARK_FORM.get(scale) for scale in found}))


def are_comparable(known: tuple[str, ...], new: tuple[str, ...] = ()) -> bool:
    """Whether brightness means the same within a set of images, and in some `new` ones."""
    together = scales_of_set(known + new)
    return _UNKNOWN_WHITE.isdisjoint(together) or (len(together) == 1 and together == known)

"""Physical units. Everything is measured in pixels, and converted here by its power of length."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from boolmodel.core.arrays import Floats
from boolmodel.errors import check_number

_POWERS = {
    "boundary": -1,
    "surface": -1,
    "mean_curvature": -2,
    "mean_perimeter": 1,
    "mean_breadth": 1,
    "mean_covered_chord": 1,
    "mean_vacant_chord": 1,
    "mean_area": 2,
    "mean_surface": 2,
    "mean_volume": 3,
}


def _length_power(name: str, dimensions: int) -> int:
    """The power of length in the unit of a functional, or of a number of a Boolean model."""
    return -dimensions if name in ("intensity", "euler") else _POWERS.get(name, 0)


def check_pixel_size(pixel_size: float, name: str = "pixel_size") -> None:
    """Refuse a size that is not positive, or so extreme that it must be a mistake."""
    check_number(name, pixel_size, 1e-12, 1e12)


def lengths_in_units(pixels: ArrayLike, pixel_size: float) -> Floats:
    """Convert lengths from pixels to the unit of `pixel_size`."""
    check_pixel_size(pixel_size)
    return np.asarray(np.multiply(pixels, pixel_size, dtype=float))


def in_units(numbers: Mapping[str, float], pixel_size: float, dimensions: int) -> dict[str, float]:
    """Convert named quantities from pixel units to the unit of `pixel_size`.

    >>> in_units({"intensity": 0.01, "mean_area": 50}, pixel_size=0.5, dimensions=2)
    {'intensity': 0.04, 'mean_area': 12.5}
    """
    check_pixel_size(pixel_size)
    return {
        name: float(number * float(pixel_size) ** _length_power(name, dimensions))
        for name, number in numbers.items()
    }


def unit_of(name: str, unit: str, dimensions: int) -> str:
    """The unit of a named quantity, as plain text; empty for a pure number.

    >>> unit_of("intensity", "px", 2), unit_of("mean_perimeter", "um", 2)
    ('per px^2', 'um')
    """
    power = _length_power(name, dimensions)
    if not power:
        return ""
    return ("per " if power < 0 else "") + unit + (f"^{abs(power)}" if abs(power) > 1 else "")

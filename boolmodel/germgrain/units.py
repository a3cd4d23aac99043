"""Physical units. Everything is measured in pixels, and converted here by its power of length."""

from collections.abc import Mapping
from dataclasses import dataclass

from boolmodel.geometry.lattice import Spacing, checked_spacing, relative_sides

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


@dataclass(frozen=True)
class Units:
    """The size of a pixel or voxel, in the unit of length that has this `name`.

    If its sides differ, then pixel units are those of the shortest.

    >>> units = Units(dimensions=2, spacing=0.5, name="um")
    >>> units.convert({"intensity": 0.01, "mean_area": 50}), units.of("intensity")
    ({'intensity': 0.04, 'mean_area': 12.5}, 'per um^2')
    """

    dimensions: int
    spacing: Spacing = 1.0
    name: str = "px"

    @property
    def pixel_size(self) -> float:
        """The shortest side of a pixel."""
        return min(checked_spacing(self.spacing, self.dimensions, "pixel_size"))

    @property
    def sides(self) -> tuple[float, ...]:
        """The side along each axis, in pixel units."""
        return relative_sides(self.spacing, self.dimensions, "pixel_size")

    def _power(self, quantity: str) -> int:
        return -self.dimensions if quantity in ("intensity", "euler") else _POWERS.get(quantity, 0)

    def convert(self, numbers: Mapping[str, float]) -> dict[str, float]:
        """Convert functionals, or the parameters of a Boolean model, from pixel units."""
        size = self.pixel_size
        return {name: float(number * size ** self._power(name)) for name, number in numbers.items()}

    def of(self, quantity: str) -> str:
        """The unit of a named quantity, as plain text; empty for a pure number."""
        power = self._power(quantity)
        unit = {0: "", 1: self.name}.get(abs(power), f"{self.name}^{abs(power)}")
        return f"per {unit}" if power < 0 else unit

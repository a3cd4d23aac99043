"""All that is measured in one binary image or volume: its numbers and its curves."""

import math
from dataclasses import asdict, dataclass, field

import numpy as np

from boolmodel.core.arrays import Array, Floats
from boolmodel.core.parallel import progress
from boolmodel.geometry.binary import slabs
from boolmodel.geometry.minkowski import euler_number, minkowski_functionals
from boolmodel.germgrain import curves
from boolmodel.germgrain.correlation import along, covariance_map, ring_means
from boolmodel.germgrain.curves import Curve
from boolmodel.germgrain.units import in_units

# Rows count downwards, so a rising diagonal takes a step back in y.
DIRECTIONS: dict[int, dict[str, tuple[int, ...]]] = {
    2: {"x": (0, 1), "y": (1, 0), "rising": (-1, 1), "falling": (1, 1)},
    3: {"x": (0, 0, 1), "y": (0, 1, 0), "z": (1, 0, 0)},
}


@dataclass(frozen=True, eq=False)
class Summary:
    """The measures of one image or volume, with lengths in `unit`."""

    shape: tuple[int, ...]
    pixel_size: float
    unit: str
    numbers: dict[str, float]
    curves: dict[str, Curve] = field(default_factory=dict)
    covariances: Floats | None = None  # the map of the covariance over the lags within a layer


def coverage(binary: Array, mask: Array | None) -> float:
    """The share of the pixels inside the mask that are not 0."""
    covered = total = 0
    for part in slabs(binary.shape):
        pixels = binary[part] if mask is None else binary[part][mask[part] != 0]
        covered, total = covered + int(np.count_nonzero(pixels)), total + pixels.size
    return covered / total


def measure_numbers(binary: Array, mask: Array | None, pixel_size: float) -> dict[str, float]:
    """Coverage, the densities of the other functionals, the Euler number and the mean chords.

    A line crosses the boundary P times per unit length, where P is 2 / pi times the boundary
    density, or half the surface density. Covered chords then have the mean length 2 p / P.
    """
    p = coverage(binary, mask)
    densities = asdict(minkowski_functionals(binary, mask))
    del densities["area" if binary.ndim == 2 else "volume"]
    crossings = (
        densities["boundary"] * 2 / math.pi if binary.ndim == 2 else densities["surface"] / 2
    )
    chords = {
        "mean_covered_chord": 2 * p / (crossings or math.nan),
        "mean_vacant_chord": 2 * (1 - p) / (crossings or math.nan),
    }
    numbers = in_units({"coverage": p, **densities, **chords}, pixel_size, binary.ndim)
    return numbers | {"euler_number": euler_number(binary, mask)}


def default_reach(shape: tuple[int, ...], numbers: dict[str, float], pixel_size: float) -> int:
    """Two periods of covered and vacant chord, in pixels, but at most a quarter of the image."""
    period = (numbers["mean_covered_chord"] + numbers["mean_vacant_chord"]) / pixel_size
    return max(int(np.fmin(2 * period, sorted(shape)[-2] / 4)), 1)


def measure_curves(
    binary: Array, reach: int, mask: Array | None, pixel_size: float
) -> tuple[dict[str, Curve], Floats]:
    """Every curve by its name, and the map of the covariance within the layers.

    A ball reaches to all sides, so its radius runs to a quarter of `reach` only.
    """
    covariances = covariance_map(binary, reach, mask)
    distance, radial = ring_means(covariances, np.arange(reach + 2) - 0.5)
    found = {
        "covariance": Curve(distance * pixel_size, radial),
        "pair_correlation": Curve(distance * pixel_size, radial / (radial[0] ** 2 or math.nan)),
    }
    for name, step in DIRECTIONS[binary.ndim].items():
        distance, values = along(covariances, step)
        found[f"covariance_{name}"] = Curve(distance * pixel_size, values)

    radius = math.ceil(reach / 4)
    jobs = [
        ("linear_contact", curves.linear_contact, binary, reach),
        ("spherical_contact", curves.spherical_contact, binary, radius),
        ("covered_chords", curves.chord_lengths, binary, reach),
        ("vacant_chords", curves.chord_lengths, binary == 0, reach),
        ("lacunarity", curves.lacunarity, binary, reach),
    ]
    for name, measure, image, longest in progress(jobs, "curves", len(jobs)):
        found[name] = measure(image, longest, mask, pixel_size)
    for name, curve in curves.parallel_functionals(binary, radius, mask, pixel_size).items():
        found[f"dilated_{name}"] = curve
    return found, covariances if binary.ndim == 2 else covariances[reach].copy()

"""The grains of a Boolean model, and their mean sizes.

Every grain here is a capsule: all points within `radius` of a segment of some `length`.
Length 0 makes it a disc, a small radius makes it a fibre. It is convex, and it lies in a
uniformly random direction. In a volume, a capsule of length 0 is a ball.
Lengths are in pixels.
"""

from dataclasses import dataclass
from statistics import NormalDist
from typing import TypeAlias

import numpy as np

from boolmodel.core.arrays import Floats
from boolmodel.errors import BoolmodelError, check_number

Size: TypeAlias = float | tuple[float, float]
"""A fixed length, or the range (low, high) of a uniformly random one."""

MAX_SIZE = 100_000
STEPS = 64  # A random size takes this many equally likely values.


@dataclass(frozen=True, eq=False)
class Grains:
    """A catalogue of equally likely capsules, which can stand for any distribution of sizes.

    >>> grains = Grains(radius=np.array([1.0, 3.0]), length=np.zeros(2))
    >>> round(grains.mean_area / np.pi, 9), round(grains.mean_perimeter / np.pi, 9)
    (5.0, 4.0)
    """

    radius: Floats
    length: Floats

    @property
    def mean_area(self) -> float:
        """A = E[pi r^2 + 2 r l]: two half discs and a rectangle."""
        return float(np.mean(np.pi * self.radius**2 + 2 * self.radius * self.length))

    @property
    def mean_perimeter(self) -> float:
        """U = E[2 pi r + 2 l]."""
        return float(np.mean(2 * np.pi * self.radius + 2 * self.length))

    @property
    def reach(self) -> float:
        """How far from its germ, which is its centre, any grain can extend."""
        return float(np.max(self.radius + self.length / 2))


def capsules(radius: Size, length: Size = 0.0) -> Grains:
    """Grains whose radius and length are each fixed or uniformly random, independently."""
    radii, lengths = np.meshgrid(_values("radius", radius), _values("length", length))
    return Grains(radii.ravel(), lengths.ravel())


def grains_with_means(area: float, perimeter: float) -> Grains:
    """Some grains with this mean area A and mean perimeter U, to simulate a fitted model.

    One disc has U^2 = 4 pi A. A longer outline calls for longer grains: capsules, for which
    A = U r - pi r^2. A shorter one calls for a mixture of sizes: we take discs whose radius has
    a gamma distribution, with E r = U / (2 pi) and E r^2 = A / pi. Its standard deviation is
    kept within its mean; where that binds, A is still met and U comes out longer.

    >>> grains = grains_with_means(area=np.pi + 20, perimeter=2 * np.pi + 20)
    >>> grains.radius.round(9).tolist(), grains.length.round(9).tolist()
    ([1.0], [10.0])
    """
    excess = perimeter**2 - 4 * np.pi * area
    if excess >= 0:
        radius = (perimeter - excess**0.5) / (2 * np.pi)
        return Grains(np.array([radius]), np.array([excess**0.5 / 2]))
    radii = _gamma_catalogue(min(-excess / perimeter**2, 1))
    return Grains(radii * np.sqrt(area / np.pi / np.mean(radii**2)), np.zeros(STEPS))


def balls_with_means(volume: float, surface: float) -> Grains:
    """Balls with this mean volume V, and as near to this mean surface S as balls can come.

    One ball has 36 pi V^2 / S^3 = 1. Radii that have a gamma distribution, whose variance is v
    times their squared mean, raise that ratio to (1 + 2 v)^2 / (1 + v). We keep v within 0..1.

    >>> balls_with_means(volume=36 * np.pi, surface=36 * np.pi).radius.round(9)[:2].tolist()
    [3.0, 3.0]
    """
    ratio = max(36 * np.pi * volume**2 / surface**3, 1)
    radii = _gamma_catalogue(min((ratio - 4 + np.sqrt(ratio**2 + 8 * ratio)) / 8, 1))
    return Grains(radii * np.cbrt(volume / (4 / 3 * np.pi * np.mean(radii**3))), np.zeros(STEPS))


def _gamma_catalogue(variance: float) -> Floats:
    """Equally likely values of a gamma distribution with mean 1."""
    # Wilson and Hilferty: the cube root of a gamma variable is very nearly normal.
    normal = np.array([NormalDist().inv_cdf((step + 0.5) / STEPS) for step in range(STEPS)])
    return np.asarray(np.maximum(1 - variance / 9 + normal * variance**0.5 / 3, 0) ** 3)


def _values(name: str, size: Size) -> Floats:
    """The one value of a fixed size, or the midpoints of equal steps through a range."""
    ends = np.ravel(np.array(size, dtype=object)).tolist()
    for end in ends:
        check_number(name, end, 0, MAX_SIZE)
    if len(ends) == 1:
        return np.array(ends, dtype=float)
    if len(ends) != 2 or ends[0] > ends[1]:
        raise BoolmodelError(f"{name} must be one number or a range (low, high), not {size!r}")
    low, high = map(float, ends)
    return low + (high - low) * (np.arange(STEPS, dtype=np.float64) + 0.5) / STEPS

"""The closed forms of a Boolean model with convex grains in uniformly random directions.

    L       intensity: germs per square pixel
    A, U    mean area and mean perimeter of a grain
    p, q    coverage, the chance that a point is covered, and q = 1 - p

All follow from one fact. The number of grains that hit a test set B is Poisson, and its mean
is L times the area in which a germ would have to lie. So B is missed with probability
exp(-L * that area).
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from boolmodel.arrays import Floats


@dataclass(frozen=True)
class BooleanModel:
    """The three numbers that fix the closed forms, in pixel units.

    >>> discs = BooleanModel(intensity=0.01, mean_area=np.pi * 4**2, mean_perimeter=2 * np.pi * 4)
    >>> round(discs.coverage, 4), round(discs.boundary_density, 4), round(discs.euler_density, 4)
    (0.3951, 0.152, 0.003)
    """

    intensity: float
    mean_area: float
    mean_perimeter: float

    @property
    def coverage(self) -> float:
        """p = 1 - exp(-L A)."""
        return 1 - math.exp(-self.intensity * self.mean_area)

    @property
    def boundary_density(self) -> float:
        """Boundary length per area, q L U: the part of all outlines that no other grain covers."""
        return (1 - self.coverage) * self.intensity * self.mean_perimeter

    @property
    def euler_density(self) -> float:
        """Objects minus holes per area, q (L - (L U)^2 / (4 pi))."""
        outlines = self.intensity * self.mean_perimeter
        return (1 - self.coverage) * (self.intensity - outlines**2 / (4 * math.pi))

    def miss_probability(self, area: ArrayLike, perimeter: ArrayLike) -> Floats:
        """The chance that no grain hits a convex test set B of this area and perimeter.

        Q(B) = exp(-L (A + U U_B / (2 pi) + A_B)), by Steiner's formula. A segment has area 0,
        and its perimeter is twice its length.
        """
        mixed = self.mean_perimeter * np.asarray(perimeter) / (2 * np.pi)
        return np.asarray(np.exp(-self.intensity * (self.mean_area + mixed + np.asarray(area))))

    def contact_distribution(self, area: ArrayLike, perimeter: ArrayLike) -> Floats:
        """H(B) = 1 - Q(B) / q: the chance that B, put at an uncovered point, hits a grain.

        Discs of growing radius give the distribution of the distance to the nearest grain.
        """
        return 1 - self.miss_probability(area, perimeter) / (1 - self.coverage)

    def covariance(self, covariogram: ArrayLike) -> Floats:
        """C(h) = 2 p - 1 + q^2 exp(L g(h)): the chance that two points h apart are both covered.

        The covariogram g(h) is the mean area that a grain shares with its copy shifted by h. It
        depends on the grains' shape, not only on A and U. C falls from p at h = 0 to p^2.
        """
        p = self.coverage
        both_missed = (1 - p) ** 2 * np.exp(self.intensity * np.asarray(covariogram))
        return np.asarray(2 * p - 1 + both_missed)


def disc_covariogram(radius: ArrayLike, distance: ArrayLike) -> Floats:
    """The area of the lens shared by two discs whose centres are `distance` apart.

    g(h) = 2 r^2 (arccos c - c sqrt(1 - c^2)) with c = h / (2 r), and 0 from h = 2 r on.
    For random radii, take the mean over them.

    >>> disc_covariogram(1, [0, 1, 2]).round(4).tolist()
    [3.1416, 1.2284, 0.0]
    """
    r = np.asarray(radius, dtype=float)
    c = np.minimum(np.asarray(distance) / (2 * r), 1)
    return np.asarray(2 * r**2 * (np.arccos(c) - c * np.sqrt(1 - c**2)))

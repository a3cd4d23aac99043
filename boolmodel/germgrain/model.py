"""The closed forms of a Boolean model with convex grains in uniformly random directions.

    L       intensity: germs per square pixel
    A, U    mean area and mean perimeter of a grain in the plane
    V, S, b mean volume, surface and breadth of a grain in space
    p, q    coverage, the chance that a point is covered, and q = 1 - p

All follow from one fact. The number of grains that hit a test set B is Poisson, and its mean
is L times the area in which a germ would have to lie. So B is missed with probability
exp(-L * that area).
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from boolmodel.core.arrays import Floats


class ClosedForms(ABC):
    """The formulas of a Boolean model that are the same in the plane and in space."""

    intensity: float

    @property
    @abstractmethod
    def coverage(self) -> float:
        """p, the chance that a point is covered."""

    @property
    @abstractmethod
    def hit_rate(self) -> float:
        """w, the number of grains that a line enters per unit length, hidden ones included."""

    @abstractmethod
    def dilated(self, radius: float) -> "ClosedForms":
        """The model whose grains have grown by `radius` on all sides. It is Boolean again."""

    def spherical_contact(self, radius: ArrayLike) -> Floats:
        """The chance that a vacant point has a grain within `radius`: 1 - q(dilated) / q."""
        vacancy = np.vectorize(lambda r: 1 - self.dilated(r).coverage, otypes=[float])(radius)
        return np.asarray(1 - vacancy / (1 - self.coverage))

    def linear_contact(self, length: ArrayLike) -> Floats:
        """1 - exp(-w l): the chance that a segment from a vacant point hits a grain.

        A line has no memory of the last grain that it left. So this is also the distribution of
        the lengths of the vacant chords, whose mean is 1 / w.
        """
        return np.asarray(-np.expm1(-self.hit_rate * np.asarray(length)))

    @property
    def mean_covered_chord(self) -> float:
        """p / (q w), since covered and vacant chords alternate along a line."""
        return self.coverage / ((1 - self.coverage) * self.hit_rate)

    def covariance(self, covariogram: ArrayLike) -> Floats:
        """C(h) = 2 p - 1 + q^2 exp(L g(h)): the chance that two points h apart are both covered.

        The covariogram g(h) is the mean area or volume that a grain shares with its copy shifted
        by h. It depends on the grains' shape. C falls from p at h = 0 to p^2.
        """
        p = self.coverage
        both_missed = (1 - p) ** 2 * np.exp(self.intensity * np.asarray(covariogram))
        return np.asarray(2 * p - 1 + both_missed)

    def pair_correlation(self, covariogram: ArrayLike) -> Floats:
        """C(h) / p^2, which is 1 for points so far apart that they are independent."""
        return self.covariance(covariogram) / self.coverage**2

    def lacunarity(self, covariogram: ArrayLike) -> float:
        """The mean of C / p^2 over all pairs of pixels of a box, given g for each pair."""
        return float(np.mean(self.pair_correlation(covariogram)))


@dataclass(frozen=True)
class BooleanModel(ClosedForms):
    """The three parameters that determine the closed forms, in pixel units.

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

    @property
    def hit_rate(self) -> float:
        """w = L U / pi, since U / pi is the mean width of a convex grain."""
        return self.intensity * self.mean_perimeter / math.pi

    def dilated(self, radius: float) -> "BooleanModel":
        """By Steiner's formula, A grows to A + U r + pi r^2, and U to U + 2 pi r."""
        area = self.mean_area + self.mean_perimeter * radius + math.pi * radius**2
        return BooleanModel(self.intensity, area, self.mean_perimeter + 2 * math.pi * radius)


@dataclass(frozen=True)
class BooleanModel3D(ClosedForms):
    """The four parameters that determine the closed forms in space, in voxel units.

    A grain's breadth is its extent in one direction, averaged over all directions. The densities
    are Miles' formulas, in which M = 2 pi b is a grain's integral of mean curvature.

    >>> balls = BooleanModel3D.of_balls(intensity=0.002, radius=4)
    >>> round(balls.coverage, 4), round(balls.surface_density, 4)
    (0.415, 0.2352)
    """

    intensity: float
    mean_volume: float
    mean_surface: float
    mean_breadth: float

    @staticmethod
    def of_balls(intensity: float, radius: ArrayLike) -> "BooleanModel3D":
        """The model of balls of one radius, or of several equally likely ones."""
        r, r2, r3 = (float(np.mean(np.power(radius, power))) for power in (1, 2, 3))
        return BooleanModel3D(intensity, 4 / 3 * math.pi * r3, 4 * math.pi * r2, 2 * r)

    @property
    def coverage(self) -> float:
        """p = 1 - exp(-L V)."""
        return 1 - math.exp(-self.intensity * self.mean_volume)

    @property
    def surface_density(self) -> float:
        """Surface per volume, q L S."""
        return (1 - self.coverage) * self.intensity * self.mean_surface

    @property
    def mean_curvature_density(self) -> float:
        """The integral of mean curvature per volume, q (L M - pi^2 (L S)^2 / 32)."""
        return 2 * math.pi * self.section.euler_density

    @property
    def euler_density(self) -> float:
        """Objects - tunnels + cavities per volume, q (L - L M L S / (4 pi) + pi (L S)^3 / 384)."""
        surfaces = self.intensity * self.mean_surface
        curvatures = self.intensity * 2 * math.pi * self.mean_breadth
        overlaps = curvatures * surfaces / (4 * math.pi) - math.pi * surfaces**3 / 384
        return (1 - self.coverage) * (self.intensity - overlaps)

    @property
    def section(self) -> BooleanModel:
        """What a plane shows: L b profiles per area, of area V / b and perimeter pi S / (4 b)."""
        b = self.mean_breadth
        perimeter = math.pi * self.mean_surface / (4 * b)
        return BooleanModel(self.intensity * b, self.mean_volume / b, perimeter)

    @property
    def hit_rate(self) -> float:
        """w = L S / 4, since S / 4 is the mean area of a convex grain's shadow."""
        return self.intensity * self.mean_surface / 4

    def dilated(self, radius: float) -> "BooleanModel3D":
        """By Steiner's formula, V grows to V + S r + M r^2 + 4 pi r^3 / 3; S is its derivative."""
        r, curvature = radius, 2 * math.pi * self.mean_breadth
        ball = 4 / 3 * math.pi * r**3
        volume = self.mean_volume + self.mean_surface * r + curvature * r**2 + ball
        surface = self.mean_surface + 2 * curvature * r + 4 * math.pi * r**2
        return BooleanModel3D(self.intensity, volume, surface, self.mean_breadth + 2 * r)


Model: TypeAlias = BooleanModel | BooleanModel3D


def model_from(numbers: Sequence[float]) -> Model:
    """The planar model with these three parameters, or the spatial one with these four."""
    return BooleanModel(*numbers) if len(numbers) == 3 else BooleanModel3D(*numbers)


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


def ball_covariogram(radius: ArrayLike, distance: ArrayLike) -> Floats:
    """The volume shared by two balls whose centres are `distance` apart.

    g(h) = 4 pi r^3 / 3 (1 - 3 c / 2 + c^3 / 2) with c = h / (2 r), and 0 from h = 2 r on.

    >>> ball_covariogram(1, [0, 1, 2]).round(4).tolist()
    [4.1888, 1.309, 0.0]
    """
    r = np.asarray(radius, dtype=float)
    c = np.minimum(np.asarray(distance) / (2 * r), 1)
    return np.asarray(4 / 3 * np.pi * r**3 * (1 - 1.5 * c + c**3 / 2))

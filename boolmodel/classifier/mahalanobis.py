"""The Mahalanobis distance of points from the nearest of some classes, and outliers by it.

    z      a point: a row of numbers
    m_k    the mean of z in class k
    S      the covariance of z within the classes, shrunk towards its diagonal
    W      the whitening, an upper triangular matrix with W W' = S^-1

The distance is the least of sqrt((z - m_k)' S^-1 (z - m_k)) = |(z - m_k) W|.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from boolmodel.core.arrays import Bools, Floats, Ints
from boolmodel.core.records import Numbers, read, require

SHRINKAGE = 0.1

TRIMMED, OUTLYING = 0.15, 4.0
"""Outliers may be up to this share of the points, and lie this many times as far as the rest."""


@dataclass(frozen=True, eq=False)
class Gaussians:
    """A normal distribution for each class, all with the same covariance.

    >>> fitted = Gaussians.fit(np.array([[1.0], [3], [11], [13]]), np.array([0, 0, 1, 1]))
    >>> fitted.distances(np.array([[6.0], [12]])).tolist()
    [4.0, 0.0]
    """

    means: Floats  # (classes, variables)
    whitening: Floats  # (variables, variables)

    @classmethod
    def fit(cls, z: Floats, classes: Ints, least: Floats | float = 0.0) -> Gaussians:
        """Fit the classes that occur, in order. No standard deviation is taken as below `least`.

        The fewer the points, the more S is shrunk.
        """
        present, index = np.unique(classes, return_inverse=True)
        means = np.array([z[index == k].mean(axis=0) for k in range(len(present))])
        residuals = z - means[index]
        covariance = residuals.T @ residuals / len(z)
        floor = np.maximum(least, 1e-3 * (1 + np.abs(means).max(axis=0)))
        shrunk = (1 - max(SHRINKAGE, z.shape[1] / sum(z.shape))) * covariance
        np.fill_diagonal(shrunk, np.maximum(covariance.diagonal(), floor**2))
        return cls(means, np.linalg.inv(np.linalg.cholesky(shrunk)).T)

    def residuals(self, z: Floats, classes: Ints | None = None) -> Floats:
        """(z - m_k) W for each point, where k is its given class, or else the nearest."""
        points, centres = z @ self.whitening, self.means @ self.whitening
        if classes is None:
            classes = ((centres**2).sum(axis=1) - 2 * points @ centres.T).argmin(axis=1)
        residuals: Floats = points - centres[classes]
        return residuals

    def distances(self, z: Floats) -> Floats:
        """The distance of each point from its nearest class."""
        distances: Floats = np.linalg.norm(self.residuals(z), axis=1)
        return distances

    def to_record(self) -> dict[str, Any]:
        return {"means": self.means.tolist(), "whitening": self.whitening.tolist()}

    @classmethod
    def from_record(cls, record: Any, variables: int, classes: int | None = None) -> Gaussians:
        parts = read(
            record,
            means=Numbers((classes, variables), -1e100, 1e100),
            whitening=Numbers((variables, variables), -1e100, 1e100),
        )
        require(len(parts["means"]), "'means' is empty")
        return cls(**parts)


def held_out_distances(
    z: Floats, classes: Ints, folds: Ints, least: Floats, fitted: Bools | bool = True
) -> Floats:
    """Each point's distance from `Gaussians` of the `fitted` points in the other folds.

    It is 0 if those lack its class, since it is then no new specimen of a known class.
    """
    distances = np.zeros(len(z))
    for fold in np.unique(folds):
        train = (folds != fold) & fitted
        if (test := (folds == fold) & np.isin(classes, classes[train])).any():
            distances[test] = Gaussians.fit(z[train], classes[train], least).distances(z[test])
    return distances


def outliers(z: Floats, classes: Ints) -> Bools:
    """Which points lie far from all others. Classes are numbered from 0, and none loses half.

    Several outliers would mask each other, by inflating S. So S is fitted without the points that
    are farthest from the median of their class.
    """
    medians = np.array([np.median(z[classes == k], axis=0) for k in range(classes.max() + 1)])
    spread = z.std(axis=0)
    rough = np.linalg.norm((z - medians[classes]) / np.where(spread > 0, spread, 1), axis=1)
    core = rough <= np.quantile(rough, 1 - TRIMMED, method="higher")
    # A variable that is nearly always the same must not make an outlier by itself.
    distances = held_out_distances(z, classes, np.arange(len(z)) % 5, spread / 4, core)
    far = ~core & (distances > OUTLYING * max(np.quantile(distances, 1 - TRIMMED), 1))
    are_few = 2 * np.bincount(classes, far) < np.bincount(classes)
    return np.asarray(far & are_few[classes])

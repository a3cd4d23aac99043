"""Novelty detection: whether a region is like those that a model has learnt from.

    z      some features of the region, as signed square roots, which shorten their long tails
    m_k    the mean of z in class k
    S      the covariance of z within the classes, shrunk towards its diagonal

The distance of a region is the least Mahalanobis distance sqrt((z - m_k)' S^-1 (z - m_k)) to any
class. Its limit is set by the distances of training groups that are held out in turn, since those
show how far a new specimen of a known class may lie.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from boolmodel.core.arrays import Floats, Ints
from boolmodel.core.predictions import Cause, Doubt
from boolmodel.core.records import Numbers, Texts, read, require
from boolmodel.evaluation.folds import deal, units_per_class
from boolmodel.table import Table
from boolmodel.texture.descriptor import Feature

N_FEATURES = 32
SLOW_FAMILIES = ("edges", "relief", "patchiness", "direction", "overlap")
"""Every prediction measures the detector's features. These would add time and little safety."""

SHRINKAGE = 0.1
QUANTILE, ALLOWANCE = 0.99, 1.2
"""The limit is this quantile of the held-out distances, times the allowance."""


@dataclass(frozen=True, eq=False)
class NoveltyDetector:
    """A Gaussian for each class over a few features, and how far from all of them is too far."""

    features: list[str]
    means: Floats  # (classes, features)
    whitening: Floats  # (features, features): W, with W W' = S^-1
    ranges: Floats  # (2, features): the lowest and the highest value in training
    limit: float

    @classmethod
    def fit(cls, table: Table, classes: Ints, folds: Ints) -> NoveltyDetector:
        """Learn from the training rows. `folds` numbers the parts that are held out in turn."""
        z, held_out = _signed_roots(table.values), np.zeros(len(table))
        for fold in np.unique(folds) if folds.any() else ():
            test = folds == fold
            # A class that the other folds lack is no new specimen of a known class.
            known = test & np.isin(classes, classes[~test])
            held_out[known] = _distances(z[known], *_gaussians(z[~test], classes[~test], z))
        means, whitening = _gaussians(z, classes, z)
        distances = np.maximum(held_out, _distances(z, means, whitening))
        limit = ALLOWANCE * float(np.quantile(distances, QUANTILE, method="higher"))
        ranges = np.array([table.values.min(axis=0), table.values.max(axis=0)])
        return cls(table.names, means, whitening, ranges, max(limit, 1.0))

    def novelty(self, values: Floats) -> Floats:
        """Each row's distance divided by the limit. A row is unfamiliar if this is above 1."""
        return _distances(_signed_roots(values), self.means, self.whitening) / self.limit

    def most_unlike(self, row: Floats) -> list[int]:
        """The three features that add most to one row's distance from its nearest class."""
        offsets = _signed_roots(row) - self.means
        offset = offsets[np.linalg.norm(offsets @ self.whitening, axis=1).argmin()]
        parts = offset * (self.whitening @ (offset @ self.whitening))
        return [int(column) for column in np.argsort(-parts)[:3]]

    def doubt(self, row: Floats, declared: Mapping[str, Feature]) -> Doubt:
        """Name the features that make a row novel, each beside its range in training."""
        facts = []
        for column in self.most_unlike(row):
            title, (low, high) = declared[self.features[column]].title, self.ranges[:, column]
            facts.append(f"{title} is {row[column]:.3g} (in training {low:.3g} to {high:.3g})")
        text = f"its texture is unlike the training images: {'; '.join(facts)}"
        return Doubt(Cause.TEXTURE, text)

    def to_record(self) -> dict[str, Any]:
        arrays = {name: getattr(self, name).tolist() for name in ("means", "whitening", "ranges")}
        return {"features": self.features, **arrays, "limit": [self.limit]}

    @classmethod
    def from_record(cls, record: Any) -> NoveltyDetector:
        parts = read(
            record,
            features=Texts("p"),
            means=Numbers((None, "p"), -1e100, 1e100),
            whitening=Numbers(("p", "p"), -1e100, 1e100),
            ranges=Numbers((2, "p"), nulls=True),
            limit=Numbers((1,), 1, 1e100),
        )
        require(len(parts["means"]), "'means' is empty")
        [limit] = parts.pop("limit").tolist()
        return cls(**parts, limit=limit)


def novelty_features(table: Table, needs: set[str]) -> list[str]:
    """The features used for novelty detection, evenly spaced through those of the table.

    Slow families are excluded. So are the features that depend on how a mask was drawn, and those
    of exposure or colour unless the learner `needs` these too.
    """
    allowed = needs - {"mask"}
    names = [
        a.name
        for a in table.attributes
        if a.feature.family not in SLOW_FAMILIES and a.feature.needs <= allowed
    ] or table.names
    return [names[k] for k in np.unique(np.linspace(0, len(names) - 1, N_FEATURES).astype(int))]


def held_out_folds(classes: Ints, groups: Ints) -> Ints:
    """Up to five folds that keep groups whole; or of single rows, if no class has two groups."""
    if units_per_class(classes, groups).max() < 2:
        groups = np.arange(len(classes))
    return deal(classes, groups, np.ones(min(5, groups.max() + 1)), np.random.default_rng(0))


def _signed_roots(values: Floats) -> Floats:
    """sign(x) sqrt(|x|) of each value x, or 0 if it is missing."""
    roots: Floats = np.nan_to_num(np.sign(values) * np.sqrt(np.abs(values)))
    return roots


def _gaussians(z: Floats, classes: Ints, all_z: Floats) -> tuple[Floats, Floats]:
    """The class means and the whitening W. The fewer the rows, the more S is shrunk."""
    present, index = np.unique(classes, return_inverse=True)
    means = np.array([z[index == k].mean(axis=0) for k in range(len(present))])
    residuals = z - means[index]
    covariance = residuals.T @ residuals / len(z)
    # A feature that never varied within a class may still move by a little.
    floor = np.maximum(0.05 * all_z.std(axis=0), 1e-3 * (1 + np.abs(means).max(axis=0))) ** 2
    weight = max(SHRINKAGE, z.shape[1] / (z.shape[1] + len(z)))
    shrunk = (1 - weight) * covariance
    np.fill_diagonal(shrunk, np.maximum(covariance.diagonal(), floor))
    return means, np.linalg.inv(np.linalg.cholesky(shrunk)).T


def _distances(z: Floats, means: Floats, whitening: Floats) -> Floats:
    points, centres = z @ whitening, means @ whitening
    squares = (centres**2).sum(axis=1) - 2 * points @ centres.T
    distances: Floats = np.sqrt(np.maximum((points**2).sum(axis=1) + squares.min(axis=1), 0))
    return distances

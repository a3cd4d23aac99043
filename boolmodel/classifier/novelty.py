"""Novelty detection: whether a region is like those that a model has learnt from.

A region is a point, whose variables are the signed square roots of some of its features. It is
unfamiliar if its Mahalanobis distance from every class exceeds a limit. The limit is set by
training groups that are held out in turn, since those show how far a new specimen may lie.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from boolmodel.classifier.mahalanobis import Gaussians, held_out_distances
from boolmodel.core.arrays import Floats, Ints
from boolmodel.core.dataset import Dataset
from boolmodel.core.predictions import Cause, Doubt
from boolmodel.core.records import Numbers, Texts, read
from boolmodel.evaluation.folds import deal, units_per_class
from boolmodel.table import Table
from boolmodel.texture.descriptor import Feature

N_FEATURES = 32
SLOW_FAMILIES = ("edges", "relief", "patchiness", "direction", "overlap")
"""Every prediction measures the detector's features. These would add time and little safety."""

QUANTILE, ALLOWANCE = 0.99, 1.2
"""The limit is this quantile of the held-out distances, times the allowance."""

LEAST_SPREAD = 0.05
"""A variable that never varied within a class may move by this share of its overall deviation."""


@dataclass(frozen=True, eq=False)
class NoveltyDetector:
    """A Gaussian for each class, and how far from all of them is too far."""

    features: list[str]
    gaussians: Gaussians
    ranges: Floats  # (2, features): the lowest and the highest value in training
    limit: float

    @classmethod
    def fit(
        cls, regions: Dataset, features: list[str], classes: Ints, folds: Ints
    ) -> NoveltyDetector:
        """Learn from regions and their spoilt copies. The `folds` are held out in turn."""
        z, values = points(regions.features, features), regions.features.named(features).values
        if copies := regions.augmented:
            rows = np.concatenate([np.arange(len(z)), copies.origins])
            z = np.vstack([z, points(copies.table, features)])
            classes, folds = classes[rows], folds[rows]
        least = LEAST_SPREAD * z.std(axis=0)
        gaussians = Gaussians.fit(z, classes, least)
        distances = np.maximum(held_out_distances(z, classes, folds, least), gaussians.distances(z))
        limit = ALLOWANCE * float(np.quantile(distances, QUANTILE, method="higher"))
        ranges = np.array([values.min(axis=0), values.max(axis=0)])
        return cls(features, gaussians, ranges, max(limit, 1.0))

    def distances(self, table: Table) -> Floats:
        """Each row's distance divided by the limit. It is unfamiliar if this is above 1."""
        # The last digits of a matrix product depend on the other rows.
        return np.round(self.gaussians.distances(points(table, self.features)) / self.limit, 4)

    def most_unlike(self, row: Floats) -> list[int]:
        """The three features that add most to the distance of a row of their values."""
        whitening = self.gaussians.whitening
        [residual] = self.gaussians.residuals(_signed_roots(row)[None])
        parts = np.linalg.solve(whitening.T, residual) * (whitening @ residual)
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
        own = {"features": self.features, "ranges": self.ranges.tolist(), "limit": [self.limit]}
        return own | self.gaussians.to_record()

    @classmethod
    def from_record(cls, record: Any) -> NoveltyDetector:
        features, ranges, [limit] = read(
            record,
            features=Texts("p"),
            ranges=Numbers((2, "p"), nulls=True),
            limit=Numbers((1,), 1, 1e100),
        ).values()
        return cls(features, Gaussians.from_record(record, len(features)), ranges, float(limit))


def points(table: Table, features: Sequence[str]) -> Floats:
    """The rows of a table as points: the signed roots of these features."""
    return _signed_roots(table.named(features).values)


def _signed_roots(values: Floats) -> Floats:
    """sign(x) sqrt(|x|) of each value x, which shortens long tails; 0 if it is missing."""
    roots: Floats = np.nan_to_num(np.sign(values) * np.sqrt(np.abs(values)))
    return roots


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

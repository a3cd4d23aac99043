"""The most accurate learner: a discriminant, a kernel regression and a forest add their points."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from boolmodel.core.arrays import Floats, ratio
from boolmodel.core.learner import ClassWeight, WeightedRows, check_seed
from boolmodel.core.records import field, numbers, require
from boolmodel.linear.clouds import LARGE_BLOCK, SHRINKAGE, Clouds, thinned
from boolmodel.linear.discriminant import Discriminant
from boolmodel.linear.kernel import MAX_ROWS, Bumps
from boolmodel.linear.scores import blocks
from boolmodel.table import Table
from boolmodel.tree.ensembles import Bagging
from boolmodel.tree.learner import TreeLearner
from boolmodel.tree.rules import contributions

# The most points that a member gives for a sure answer.
LINEAR_POINTS, KERNEL_POINTS, FOREST_POINTS = 4, 3, 6
SCARCE = 0.45  # From this scarcity on (six rows for each variable), the forest is left out.
TREES = 50
MAX_LEAVES = 4_000  # roughly, in one tree of the forest
MAX_COUNTS = 120_000  # roughly, the leaves of one tree times the classes


class Committee(Discriminant):
    """Adds the points of three members, each of which sees what the others miss.

    A discriminant makes the most of many weak measurements and few rows. Kernel regression follows
    curved boundaries. A forest finds thresholds and interactions, but needs many rows for each
    variable, and is left out where they are few. Time and size are bounded however long the table.

    Args:
        shrinkage, class_weight: as for `Discriminant`.
        random_state: seeds the kernel's centres and the forest.

    >>> corners = [[0, 0], [1, 1], [0, 1], [1, 0]] * 5
    >>> Committee().fit(corners, ["same", "same", "unlike", "unlike"] * 5).predict([[1, 0]]).item()
    'unlike'
    """

    HEADING = "The linear part of a committee. Its other members add points that `explain` shows."

    bumps_: Bumps
    forest_: TreeLearner | None
    forest_points_: float  # for a unanimous vote

    def __init__(
        self,
        *,
        shrinkage: float = SHRINKAGE,
        class_weight: ClassWeight = "balanced",
        random_state: int | None = 0,
    ) -> None:
        super().__init__(shrinkage=shrinkage, class_weight=class_weight)
        self.random_state = random_state

    def check_settings(self) -> None:
        super().check_settings()
        check_seed(self.random_state)

    def _learn(self, rows: WeightedRows, clouds: Clouds) -> None:
        super()._learn(rows, clouds)
        rng, scarce = np.random.default_rng(self.random_state), min(clouds.scarcity / SCARCE, 1)
        some, weights = thinned(np.arange(len(clouds.z)), clouds.weights, MAX_ROWS, rng)

        # A sure answer of the discriminant is one with its usual lead over the next class.
        points = clouds.points(self.weights_, self.intercepts_)[some][:, clouds.shares > 0]
        lead = np.average(np.ptp(np.sort(points)[:, -2:], axis=1), weights=weights)
        scale = max(LINEAR_POINTS * scarce**2 / max(float(lead), 1), 1e-9)
        self.weights_, self.intercepts_ = scale * self.weights_, scale * self.intercepts_

        self.forest_, self.forest_points_ = None, FOREST_POINTS * (1 - scarce)
        if self.forest_points_:
            leaves = min(MAX_LEAVES, MAX_COUNTS // clouds.n_classes)
            forest = Bagging(
                trees=TREES,
                thresholds="best",
                min_cases=max(len(some) // leaves, 1),
                random_state=self.random_state,
            )
            table = rows.table if len(some) == len(rows.table) else rows.table.rows(some)
            classes = range(clouds.n_classes)
            self.forest_ = forest.fit(table, rows.labels[some], weights, classes=classes)

        bumps = Bumps.fit(clouds, self._relevance(clouds), rng)
        self.bumps_ = replace(bumps, heights=KERNEL_POINTS * bumps.heights)

    def _relevance(self, clouds: Clouds) -> Floats:
        """Each variable's correlation ratio with the class, and its importance in the forest."""
        alone = np.sqrt(ratio(clouds.between, clouds.between + clouds.variances))
        relevance: Floats = alone + 0.1 * alone.sum() / max(len(alone), 1) + 0.01
        if self.forest_:  # It also finds variables that matter only together.
            importances = self.forest_.feature_importances_[self.scores_.columns] ** 2
            relevance = relevance + ratio(importances, importances.max(initial=0))
        return relevance

    def _points(self, values: Floats) -> Floats:
        z = self.scores_(values)
        points = z @ self.weights_ + self.intercepts_
        for rows in blocks(len(z), len(self.bumps_.centres), LARGE_BLOCK):
            points[rows] += self.bumps_.points(z[rows])
        if self.forest_:
            votes = self.forest_.predict_proba(Table(values, self.attributes_))
            points += self.forest_points_ * votes
        return points

    def _contributions(self, values: Floats) -> tuple[Floats, Floats]:
        baseline, parts = super()._contributions(values)
        medians, curved = self.bumps_.contributions(self.scores_(values[None])[0])
        np.add.at(parts, self.scores_.columns, curved)
        if self.forest_:
            prior, votes = contributions(self.forest_, Table(values[None], self.attributes_))
            medians = medians + self.forest_points_ * prior
            parts = parts + self.forest_points_ * votes
        return baseline + medians, parts

    @property
    def feature_importances_(self) -> Floats:
        """The mean of the members' own shares."""
        members = [super().feature_importances_, self._shares(self.bumps_.scales)]
        total = np.sum(members + ([self.forest_.feature_importances_] if self.forest_ else []), 0)
        return ratio(total, total.sum())

    def to_record(self) -> dict[str, Any]:
        record = super().to_record() | self.bumps_.to_record()
        if self.forest_:
            record |= {"forest": self.forest_.to_record(), "forest_points": [self.forest_points_]}
        return record

    @classmethod
    def from_record(cls, record: Any) -> Committee:
        model = super().from_record(record)
        assert isinstance(model, Committee)
        model.bumps_ = Bumps.from_record(record, len(model.scores_), len(model.classes_))
        model.forest_, model.forest_points_ = None, 0
        if "forest" in record or "forest_points" in record:
            forest = Bagging.from_record(field(record, "forest", dict))
            alike = forest.attributes_ == model.attributes_
            as_many_classes = len(forest.classes_) == len(model.classes_)
            require(alike and as_many_classes, "'forest' is of another table")
            model.forest_ = forest
            model.forest_points_ = numbers(record, "forest_points", float, 0, 1e9, 1).item()
        return model

"""Kernel ridge regression: a sum of bumps, each centred on one training row.

With d_i a row's squared distance from centre i, the points of class k are sum_i a_ik exp(-d_i).
The heights a are fitted to many rows, but only a sample of them are centres (Nystrom's method), so
the model does not grow with the table.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from boolmodel.core.arrays import Floats, ratio
from boolmodel.core.parallel import progress
from boolmodel.core.records import field, numbers, require
from boolmodel.linear.clouds import LARGE_BLOCK, Clouds, thinned
from boolmodel.linear.scores import blocks, finite_matrix

MAX_CENTRES = 1_500
MAX_NUMBERS = 400_000  # in all centres together
MAX_ROWS = 20_000
RIDGE = 0.15
SPREAD = 0.4  # the mean d of the training rows from their common mean


@dataclass(frozen=True, eq=False)
class Bumps:
    """A fitted kernel regression, whose bumps are Gaussian radial basis functions."""

    centres: Floats  # (centres, variables) scores
    scales: Floats  # the factor of each variable's squared difference
    heights: Floats  # (centres, classes)

    @classmethod
    def fit(cls, clouds: Clouds, relevance: Floats, rng: np.random.Generator) -> Bumps:
        """Fit the heights by least squares, to 1 for each row's class and 0 for the others.

        Each class's share is taken off its target, so that far from all centres the points are 0.
        The scales are in proportion to the `relevance` of the variables.
        """
        z, everyone = clouds.z, np.arange(len(clouds.z))
        scales = ratio(SPREAD * relevance, relevance @ (clouds.between + clouds.variances))

        most = min(MAX_CENTRES, MAX_NUMBERS // max(z.shape[1], clouds.n_classes) + 1)
        centres = z[thinned(everyone, clouds.weights, most, rng)[0]].astype(float).round(2)
        bumps = cls(np.unique(centres, axis=0), scales, np.zeros(0))
        rows, weights = thinned(everyone, clouds.weights, MAX_ROWS, rng)
        normal = RIDGE * bumps.closeness(bumps.centres) + 1e-6 * np.eye(len(bumps.centres))
        moments = np.zeros((len(normal), clouds.n_classes))
        parts = blocks(len(rows), len(normal), 2 * LARGE_BLOCK)
        for part in progress(parts, "blocks of rows", len(parts)):
            root = np.sqrt(weights[part, None])
            closeness = root * bumps.closeness(z[rows[part]])
            is_class = clouds.labels[rows[part], None] == np.arange(clouds.n_classes)
            normal += closeness.T @ closeness
            moments += closeness.T @ (root * (is_class - clouds.shares))
        return cls(bumps.centres, scales, np.linalg.solve(normal, moments).astype(float))

    @cached_property
    def _from_medians(self) -> Floats:
        """d_i for a row whose scores are all 0."""
        return self.centres**2 @ self.scales

    def closeness(self, z: Floats) -> Floats:
        """exp(-d), as (rows, centres)."""
        scaled = z * self.scales
        exponents = 2 * scaled @ self.centres.T
        exponents -= self._from_medians
        exponents -= (scaled * z).sum(axis=1, keepdims=True)
        closeness: Floats = np.exp(np.minimum(exponents, 0, out=exponents), out=exponents)
        return closeness

    def points(self, z: Floats) -> Floats:
        """The (rows, classes) points of (rows, variables) scores."""
        return self.closeness(z) @ self.heights

    def contributions(self, z: Floats) -> tuple[Floats, Floats]:
        """The points of a row of medians, and (variables, classes) parts that lead to those of `z`.

        The change in each d_i is a sum over the variables, and the change in its bump is shared
        among them in the same proportions.
        """
        before, after = self.closeness(np.array([0 * z, z]))
        changes = self.scales * z * (z - 2 * self.centres)
        moved = changes.sum(axis=1)
        slopes = np.where(abs(moved) > 1e-8, ratio(after - before, moved), -before)
        return before @ self.heights, changes.T @ (slopes[:, None] * self.heights)

    def to_record(self) -> dict[str, Any]:
        return {name: getattr(self, name).tolist() for name in self.__dataclass_fields__}

    @classmethod
    def from_record(cls, record: Any, n_variables: int, n_classes: int) -> Bumps:
        count = len(field(record, "centres", list))
        require(count, "'centres' is empty")
        return cls(
            finite_matrix(record, "centres", (count, n_variables), 10),
            numbers(record, "scales", float, 0, 1e30, n_variables),
            finite_matrix(record, "heights", (count, n_classes)),
        )

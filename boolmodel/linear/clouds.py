"""Fisher's linear discriminant, with a shrunken covariance.

Each class k is taken to be a normal cloud around its mean m_k, and all have the covariance C. With
p_k the class's share of the weight, the probabilities of a row z are in proportion to exp(points):

    points_k = z . w_k + b_k        w_k = C^-1 m_k        b_k = log p_k - m_k . w_k / 2

Hundreds of variables make the measured covariance S too uncertain to invert, so it is shrunk
towards its diagonal: C = (1 - s) S + s diag(S).
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from boolmodel.core.arrays import Array, Floats, Ints, ratio
from boolmodel.linear.scores import blocks

SHRINKAGE = 0.25
ROWS_PER_VARIABLE = 5
LEAST_VARIANCE = 0.01  # keeps the weight finite of a variable that is constant within each class
LARGE_BLOCK = 2**19  # numbers; enough for a matrix product to run at full speed


@dataclass(frozen=True, eq=False)
class Clouds:
    """The weights, means and common covariance of the classes, from (rows, variables) scores."""

    z: Floats
    labels: Ints
    weights: Floats
    n_classes: int

    @cached_property
    def shares(self) -> Floats:
        """p_k, which is 0 for a class with no rows."""
        return ratio(np.bincount(self.labels, self.weights, self.n_classes), self.weights.sum())

    @cached_property
    def means(self) -> Floats:
        """m_k, as (classes, variables); 0 for a class with no rows."""
        sums = np.zeros((self.n_classes, self.z.shape[1]))
        for rows in blocks(len(self.z), self.z.shape[1], LARGE_BLOCK):
            member = self.labels[rows] == np.arange(self.n_classes)[:, None]
            sums += (member * self.weights[rows]) @ self.z[rows]
        return ratio(sums, self.shares[:, None] * self.weights.sum())

    @property
    def scarcity(self) -> float:
        """How scarce rows are: v / (v + n / 5), for v variables and n rows.

        It is near 1 if variables outnumber the rows, 1/2 at five rows each, and near 0 at many.
        """
        return float(self.z.shape[1] / (self.z.shape[1] + self.weights.sum() / ROWS_PER_VARIABLE))

    def deviations(self, rows: slice = slice(None)) -> Floats:
        """D: each row less its class's mean, scaled so that S = D^T D."""
        scale = np.sqrt(self.weights[rows] / self.weights.sum())
        deviations: Floats = (self.z[rows] - self.means[self.labels[rows]]) * scale[:, None]
        return deviations

    @cached_property
    def covariance(self) -> Floats:
        """S, as (variables, variables)."""
        total = np.zeros((self.z.shape[1],) * 2)
        for rows in blocks(len(self.z), self.z.shape[1], LARGE_BLOCK):
            deviations = self.deviations(rows)
            total += deviations.T @ deviations
        return total

    @cached_property
    def variances(self) -> Floats:
        """The diagonal of S."""
        parts = map(self.deviations, blocks(len(self.z), self.z.shape[1], LARGE_BLOCK))
        variances: Floats = np.sum([(part**2).sum(axis=0) for part in parts], axis=0)
        return variances

    @cached_property
    def between(self) -> Floats:
        """Each variable's variance between the class means."""
        return self.shares @ (self.means - self.shares @ self.means) ** 2

    def points(self, weights: Floats, intercepts: Floats) -> Floats:
        """The (rows, classes) points that a discriminant gives these rows."""
        parts = blocks(len(self.z), self.z.shape[1], LARGE_BLOCK)
        return np.concatenate([self.z[rows] @ weights for rows in parts]) + intercepts

    def discriminant(self, shrinkage: float, used: Array | None = None) -> tuple[Floats, Floats]:
        """The weights w as (variables, classes), and b. Variables that are not `used` weigh 0."""
        used = np.arange(self.z.shape[1]) if used is None else used
        centre = self.shares @ self.means[:, used]
        means = np.where(self.shares > 0, (self.means[:, used] - centre).T, 0)
        weights = np.zeros((self.z.shape[1], self.n_classes))
        weights[used] = self._solve(means, shrinkage, used)
        log_shares = np.log(self.shares, where=self.shares > 0, out=self.shares - np.inf)
        return weights, log_shares - ((means / 2 + centre[:, None]) * weights[used]).sum(axis=0)

    def _solve(self, means: Floats, shrinkage: float, used: Array) -> Floats:
        """C^-1 means. With few rows, Woodbury's identity gives it from a (rows, rows) system."""
        solution: Floats
        if 2 * len(self.z) > self.z.shape[1]:
            measured = self.covariance.take(used, 0).take(used, 1)
            ridge = shrinkage * np.maximum(measured.diagonal(), LEAST_VARIANCE)
            measured *= 1 - shrinkage
            measured[np.diag_indices(len(used))] += ridge
            solution = np.linalg.solve(measured, means).astype(float, copy=False)
        else:
            d = self.deviations()[:, used]
            ridge = shrinkage * np.maximum(self.variances[used], LEAST_VARIANCE)
            scaled = (1 - shrinkage) * d / ridge
            correction = np.linalg.solve(np.eye(len(d)) + scaled @ d.T, scaled @ means)
            solution = (means - d.T @ correction) / ridge[:, None]
        return solution


def thinned(
    rows: Ints, weights: Floats, most: int, rng: np.random.Generator
) -> tuple[Ints, Floats]:
    """Draw about `most` of the rows by weight, and reweight them to stand for all the rows."""
    if len(rows) <= most:
        return rows, weights[rows]
    chances = np.minimum(weights[rows] * (most / weights[rows].sum()), 1)
    drawn = rng.random(len(rows)) < chances
    kept = weights[rows[drawn]] / chances[drawn]
    return rows[drawn], kept / kept.mean()

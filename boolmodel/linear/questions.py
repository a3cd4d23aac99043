"""The question to ask at one node of a tree: a threshold on one variable, or a short sum.

A sum is made in four steps.

1. Variables that tell all the node's classes apart join those that were measured on the way here.
2. The classes are split into two sides. A few partitions are tried, along the discriminant axes.
3. Variables that help with that partition join too.
4. Logistic regression weights them, and drops those that add little.

The sum then competes with C4.5's best threshold. Gains and losses are in nats, summed over rows.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from math import log

import numpy as np

from boolmodel.core.arrays import Bools, Floats, Ints
from boolmodel.linear.clouds import Clouds
from boolmodel.linear.regression import (
    JITTER,
    backward_elimination,
    forward_selection,
    log_loss,
    logistic_regression,
    sigmoid,
)
from boolmodel.table import Table
from boolmodel.tree.encoding import Training
from boolmodel.tree.entropy import information
from boolmodel.tree.frontier import Frontier
from boolmodel.tree.splits import NO_TEST, threshold_tests

MAX_TERMS = 16  # variables in one sum
SHARED, OWN = 0.6, 0.12  # Of the variables that a path may still take, steps 1 and 3 take these.
MAJOR = 0.3  # A class is major at a node if it has this share of the weight of the heaviest.
AXES = GAPS = 2  # A partition is tried at so many gaps along so many axes.
SOFTNESS = 0.3  # the share of the advice's usual lead that counts as one point
RIDGE = 0.003  # per row
PRICE = 0.2  # the least loss that a term must save


@dataclass(frozen=True, eq=False)
class Question:
    """A question asks whether `start` + sum of (slope z + bend |z|), its *points*, is above 0.

    The sum is over the normal scores z of some variables. A bend lets a variable weigh differently
    below and above its median.
    """

    variables: Ints
    start: float
    slopes: Floats
    bends: Floats

    def terms(self, z: Floats) -> Floats:
        """The points of each of the `variables`, from their scores."""
        return z * self.slopes + abs(z) * self.bends

    def points(self, z: Floats, rows: Ints) -> Floats:
        """The points of some rows of the (rows, all variables) scores."""
        points: Floats = self.start + self.terms(z[rows[:, None], self.variables]).sum(axis=1)
        return points

    @property
    def size(self) -> int:
        """How many slopes and bends it has."""
        return int(np.count_nonzero([self.slopes, self.bends]))

    @property
    def is_threshold(self) -> bool:
        """Whether it only asks if one variable is above some value."""
        return len(self.variables) == 1 and abs(self.slopes[0]) > abs(self.bends[0])

    @property
    def bound(self) -> float:
        """The score at which the points of a threshold are 0."""
        side = np.sign(-self.start * self.slopes[0])
        return float(-self.start / (self.slopes[0] + side * self.bends[0]))


@dataclass(frozen=True, eq=False)
class NodeRows:
    """The training rows that reach a node.

    `advice` is the (classes, rows) points of a discriminant over all variables. A sum learns from a
    mixture of that discriminant's answers, with the share `trust`, and of the labels. This is
    called distillation. Labels are noisy, and a choice among hundreds of variables would otherwise
    follow that noise.
    """

    z: Floats
    labels: Ints
    weights: Floats
    advice: Floats
    trust: float

    @cached_property
    def totals(self) -> Floats:
        """The weight of each class."""
        return np.bincount(self.labels, self.weights, len(self.advice)).astype(float)

    @cached_property
    def major(self) -> Ints:
        """The classes that decide a partition: the two heaviest, and those not far below them."""
        least = min(MAJOR * self.totals.max(), np.sort(self.totals)[-2])
        return np.flatnonzero(self.totals >= least)

    def best_question(self, measured: list[int], budget: int) -> tuple[Question, float]:
        """The better of a sum and a threshold, and what it gains beyond its cost.

        The variables that were `measured` on the way here may grow to `budget`. Between two classes
        this is likely to be the last question, so it may take all that are left.
        """
        spare = budget - len(measured)
        shared, own = min(spare, 1), max(spare - 1, 0)
        if len(self.major) > 2:
            shared, own = round(SHARED * spare), round(OWN * spare)
        indicators = 1.0 * (self.labels[:, None] == np.flatnonzero(self.totals))
        pool = forward_selection(self.z, indicators, self.weights, measured, shared)
        sides = list(self._partitions(pool))
        side = min(sides, key=lambda side: self._difficulty(side, pool)) if sides[1:] else sides[0]
        targets = self._targets(side)
        pool = self._widened(pool, targets, own)
        best = max([*self._threshold(pool), self._sum(pool, targets)], key=self._gain_ratio)

        # As in a description length, each number and each choice of a variable has its cost.
        new = len(set(best.variables.tolist()) - set(measured))
        cost = best.size + new * log(self.z.shape[1]) / 2 + log(self.weights.sum())
        return best, self._gain(best)[0] - cost

    def _partitions(self, pool: list[int]) -> Iterator[Bools]:
        """Ways to put the classes on two sides, at the widest gaps along each discriminant axis."""
        clouds = Clouds(self.z[:, pool], self.labels, self.weights, len(self.totals))
        spread = np.linalg.cholesky(clouds.covariance + JITTER * np.eye(len(pool)))
        means = np.linalg.solve(spread, clouds.means.T).T  # Now each cloud is round.
        major = means[self.major]
        nearest = ((major**2).sum(axis=1) - 2 * means @ major.T).argmin(axis=1)
        nearest[self.major] = np.arange(len(major))
        axes = np.linalg.svd(major - major.mean(axis=0), full_matrices=False).U.T
        below = np.arange(1, len(major))
        seen = set()
        for places in axes[: min(AXES, len(below))]:
            order = np.argsort(places)
            widths = np.diff(places[order]) * np.sqrt(below * below[::-1])
            for gap in np.argsort(-widths)[:GAPS]:
                side = np.argsort(order) > gap
                side = side ^ side[0]
                if side.tobytes() not in seen:
                    seen.add(side.tobytes())
                    yield side[nearest]

    def _targets(self, side: Bools) -> Floats:
        """For each row, the probability of the yes side that the sum should give."""
        yes, no = (self.advice[part].max(axis=0) for part in (side, ~side))
        scale = SOFTNESS * float(self.weights @ abs(yes - no) / self.weights.sum()) + 1e-9
        return self.trust * sigmoid((yes - no) / scale) + (1 - self.trust) * side[self.labels]

    def _regression(self, columns: Floats, targets: Floats) -> tuple[Floats, Floats]:
        """The weights of a constant and some columns, and their Hessian."""
        ridge = RIDGE * self.weights.sum() * np.append(0.001, np.ones(columns.shape[1]))
        terms = np.column_stack([np.ones(len(columns)), columns])
        return logistic_regression(terms, targets, self.weights, ridge)

    def _linear_points(self, pool: list[int], targets: Floats) -> Floats:
        """The points of a sum without bends."""
        z = self.z[:, pool]
        b, _ = self._regression(z, targets)
        points: Floats = b[0] + z @ b[1:]
        return points

    def _difficulty(self, side: Bools, pool: list[int]) -> float:
        """The share of the uncertainty about the side that a sum leaves."""
        points = self._linear_points(pool, self._targets(side))
        loss = log_loss(points, side[self.labels].astype(float), self.weights)
        return loss / float(information(np.bincount(side, self.totals)))

    def _widened(self, pool: list[int], targets: Floats, more: int) -> list[int]:
        """Add `more` variables to the pool. As in Newton's method, doubtful rows count most."""
        if more < 1 or len(pool) == self.z.shape[1]:
            return pool
        points = self._linear_points(pool, targets)
        p = sigmoid(points)
        curvature = np.maximum(p * (1 - p), 0.01)
        response = points + (targets - p) / curvature
        return forward_selection(self.z, response[:, None], self.weights * curvature, pool, more)

    def _sum(self, pool: list[int], targets: Floats) -> Question:
        columns = np.hstack([self.z[:, pool], abs(self.z[:, pool])])
        kept = backward_elimination(*self._regression(columns, targets), 2 * pool, PRICE, MAX_TERMS)
        b, numbers = self._regression(columns[:, kept], targets)[0], np.zeros(columns.shape[1])
        start, *numbers[kept] = b.round(2).tolist()  # What the scorecard prints is the model.
        slopes, bends = numbers.reshape(2, -1)
        sizes = abs(slopes) + abs(bends)
        order = np.argsort(-sizes, kind="stable")[: max(np.count_nonzero(sizes), 1)]
        return Question(np.array(pool)[order], start, slopes[order], bends[order])

    def _threshold(self, pool: list[int]) -> Iterator[Question]:
        """C4.5's best test, if it has one. Its slope says how quickly the classes change there."""
        pool = sorted(pool)
        table = Table.numeric(self.z[:, pool], map(str, pool))
        data = Training(table, self.labels, len(self.totals), self.weights)
        rows = np.argsort(self.labels, kind="stable")
        frontier = Frontier(data, rows, np.zeros_like(rows), self.weights[rows])
        tests = threshold_tests(frontier, np.arange(len(pool))[:, None], 1, penalty=False)
        best = int(tests.gain.argmax())
        if tests.gain[best, 0] > NO_TEST:
            bound = float(tests.bound[best, 0])
            beyond = table.values[:, [best]] - bound
            above = self._totals_of(beyond[:, 0] > 0)
            side = above * self.totals.sum() > self.totals * above.sum()
            fit = logistic_regression(beyond, 1.0 * side[self.labels], self.weights, np.ones(1))
            slope = max(float(fit[0][0]), 0.1)
            yield Question(np.array([pool[best]]), -slope * bound, np.array([slope]), np.zeros(1))

    def _totals_of(self, rows: Bools) -> Floats:
        return np.bincount(self.labels, self.weights * rows, len(self.totals)).astype(float)

    def _gain(self, question: Question) -> tuple[float, float]:
        """The information gain of a question and its split info, in nats summed over the rows."""
        yes = self._totals_of(question.points(self.z, np.arange(len(self.z))) > 0)
        sides = np.array([yes, self.totals - yes])
        gain = information(self.totals) - information(sides).sum()
        return log(2) * float(gain), log(2) * float(information(sides.sum(axis=1)))

    def _gain_ratio(self, question: Question) -> float:
        """C4.5's criterion, with what chance would gain taken off.

        A threshold is the best of many. A sum has many numbers, but they fit the labels' noise only
        as far as they learn from the labels, and not from advice.
        """
        gain, split_info = self._gain(question)
        chance = question.size * (1 - self.trust) ** 2
        if question.is_threshold:
            chance += log(self.z.shape[1])
        return float(gain - chance - log(self.weights.sum())) / max(split_info, 1)

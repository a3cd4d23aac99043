"""The default learner, `SumTree`: an oblique decision tree, one row and one variable at a time.

A row is a list of numbers, with NaN for a missing one, and classes count from 0. Left out here are
nominal columns, which become columns of 0 and 1, and the sampling of nodes with over 4,000 rows.

    z       a row's normal scores, one for each of the p variables
    n       the total weight of some rows
    side    for each class, whether it belongs on the yes side of a split

Gains, losses and costs are in nats, summed over the rows. spec/sums.md explains the method.
Where two thresholds or terms are exactly as good, as happens at small nodes, rounding decides
between them, and `SumTree` may take the other.

>>> model = fit([[1], [2], [3], [7], [8], [9]], [0, 0, 0, 1, 1, 1])
>>> [predict(model, [x]).round(2).tolist() for x in (1, 9)]
[[0.85, 0.15], [0.19, 0.81]]
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from math import isnan, log, sqrt, tanh
from statistics import NormalDist
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Row: TypeAlias = Sequence[float]
Knots: TypeAlias = list[tuple[float, float]]  # values and their normal scores
EPSILON = 1e-6  # Gains and shares that differ by less are equal.
JITTER = 0.03  # added to the variance of every score in selection and partitioning


class Case(NamedTuple):
    z: Array
    label: int
    weight: float


class Split(NamedTuple):
    start: float
    terms: dict[int, tuple[float, float]]  # each variable's slope and bend

    def points(self, z: Array) -> float:
        """start + sum of (slope z + bend |z|). A row goes to the yes side if this is above 0."""
        return self.start + sum(a * z[j] + b * abs(z[j]) for j, (a, b) in self.terms.items())


@dataclass
class Node:
    cases: list[Case]
    totals: Array  # the weight of each class
    measured: list[int]  # the variables of its ancestors
    split: Split | None = None
    children: list[Node] = field(default_factory=list)  # no, then yes


class Teacher(NamedTuple):
    """A linear discriminant over all variables, from whose answers the sums partly learn."""

    slopes: Array  # (classes, variables)
    starts: Array
    share: float  # p / (p + n / 5), the scarcity of rows


class Model(NamedTuple):
    knots: dict[int, Knots]  # for each column that varies
    root: Node


def fit(rows: Sequence[Row], labels: Sequence[int], weights: Row = (), budget: int = 20) -> Model:
    """Score the columns, give all classes the same weight, and grow the tree.

    `weights` are at least 1. A path may use `budget` distinct variables.
    """
    weights, knots = list(weights) or [1.0] * len(rows), {}
    for j in range(len(rows[0])):
        known = [(row[j], w) for row, w in zip(rows, weights, strict=True) if not isnan(row[j])]
        if len({x for x, _ in known}) > 1:
            knots[j] = normal_knots(known)
    totals = np.bincount(labels, weights)
    cases = [
        Case(normal_scores(knots, row), k, w * totals.mean() / totals[k])
        for row, k, w in zip(rows, labels, weights, strict=True)
    ]
    return Model(knots, collapse(grow(cases, len(totals), budget)))


def predict(model: Model, row: Row) -> Array:
    """The class probabilities. Each branch not taken gets sigmoid(-|points|) of what is left."""
    z, node, left = normal_scores(model.knots, row), model.root, 1.0
    p = np.zeros(len(node.totals))
    while node.split:
        points = node.split.points(z)
        other, node = node.children if points > 0 else node.children[::-1]
        p += left * sigmoid(-abs(points)) * other.totals / other.totals.sum()
        left *= sigmoid(abs(points))
    p += left * node.totals / node.totals.sum()
    answer = majority(node)
    p[answer] = max(p[answer], 1.01 * np.delete(p, answer).max(initial=0))
    return np.array(p / p.sum())


# Normal scores and the discriminant


def normal_knots(column: list[tuple[float, float]]) -> Knots:
    """Nine quantiles of weighted values, each with Phi^-1 of its mid-rank, to three decimals."""
    values, weights = zip(*sorted(column), strict=True)
    n, running, knots = sum(weights), list(accumulate(weights)), []
    for share in [0, *(NormalDist().cdf(0.7 * step) for step in range(-3, 4)), 1]:
        enough = share * n * (1 - 1e-12)
        knot = next(x for x, below in zip(values, running, strict=True) if below >= enough)
        rank = sum(w if x < knot else w / 2 for x, w in column if x <= knot) / n
        knots.append((knot, round(NormalDist().inv_cdf(min(max(rank, 0.001), 0.999)), 3)))
    return knots


def normal_scores(knots: dict[int, Knots], row: Row) -> Array:
    """Linear interpolation between the knots; constant beyond them, and 0 for a missing value."""
    z = []
    for j, pairs in knots.items():
        values, scores = np.array(pairs).T
        z.append(0.0 if isnan(row[j]) else np.interp(row[j], values, scores))
    return np.array(z)


def class_totals(cases: Sequence[Case], n_classes: int) -> Array:
    return np.array([sum(c.weight for c in cases if c.label == k) for k in range(n_classes)], float)


def moments(cases: Sequence[Case], n_classes: int) -> tuple[Array, Array]:
    """The mean of each class (0 if it has no rows), and the pooled covariance within classes."""
    totals, means = class_totals(cases, n_classes), np.zeros((n_classes, len(cases[0].z)))
    for z, k, w in cases:
        means[k] += w * z / totals[k]
    within = sum(w * np.outer(z - means[k], z - means[k]) for z, k, w in cases) / totals.sum()
    return means, within


def discriminant(cases: Sequence[Case], n_classes: int) -> Teacher:
    """w_k = C^-1 m_k and b_k = ln p_k - m_k . w_k / 2, with C = 0.75 S + 0.25 diag(S)."""
    totals, (means, within) = class_totals(cases, n_classes), moments(cases, n_classes)
    shrunk = 0.75 * within + 0.25 * np.diag(np.maximum(within.diagonal(), 0.01))
    slopes = [np.linalg.solve(shrunk, mean) for mean in means]
    starts = [log(totals[k] / totals.sum()) - means[k] @ slopes[k] / 2 for k in range(n_classes)]
    p = len(within)
    return Teacher(np.array(slopes), np.array(starts), p / (p + totals.sum() / 5))


# Growing


def grow(cases: list[Case], n_classes: int, budget: int) -> Node:
    """Split the leaf with the highest net gain, again and again.

    A leaf that holds more than half of each of two classes comes first, whatever it gains.
    """
    teacher, root = discriminant(cases, n_classes), Node(cases, class_totals(cases, n_classes), [])
    max_leaves = max(2 * n_classes, min(int(root.totals.sum() / 3 / len(cases[0].z)), 400))
    queue: list[tuple[bool, float, Node, Split]] = []
    new_leaves = [root]
    for _ in range(max_leaves - 1):
        for leaf in new_leaves:
            n = leaf.totals.sum()
            needed = sum(leaf.totals > root.totals / 2) > 1
            if needed or n - leaf.totals.max() > max(0.3 * teacher.share * n, 2):
                split = best_split(leaf, teacher, budget)
                net_gain = gain(leaf, split) - cost(leaf, split)
                if needed or net_gain > EPSILON:
                    queue.append((needed, net_gain, leaf, split))
        if not queue:
            break
        *_, node, split = queue.pop(max(range(len(queue)), key=lambda i: queue[i][:2]))
        parts, new_leaves = branches(node, split), []
        if all(parts):
            measured = node.measured + [j for j in split.terms if j not in node.measured]
            new_leaves = [Node(part, class_totals(part, n_classes), measured) for part in parts]
            node.split, node.children = split, new_leaves
    return root


def collapse(node: Node) -> Node:
    """From the leaves up, remove each split whose two leaves have the same class."""
    if node.split:
        no, yes = map(collapse, node.children)
        if not no.split and not yes.split and majority(no) == majority(yes):
            node.split, node.children = None, []
    return node


def majority(node: Node) -> int:
    shares = node.totals / node.totals.sum()
    return next(k for k, share in enumerate(shares) if share >= shares.max() - EPSILON)


def branches(node: Node, split: Split) -> tuple[list[Case], list[Case]]:
    """The cases on the no side, and those on the yes side."""
    no = [case for case in node.cases if split.points(case.z) <= 0]
    return no, [case for case in node.cases if split.points(case.z) > 0]


def information(counts: Row | Array) -> float:
    """The entropy of some counts times their total: the sum of c ln(n / c)."""
    return float(sum(c * log(sum(counts) / c) for c in counts if c > 0))


def gain(node: Node, split: Split) -> float:
    parts = [class_totals(part, len(node.totals)) for part in branches(node, split)]
    return information(node.totals) - sum(map(information, parts))


def size(split: Split) -> int:
    """The number of slopes and bends that are not 0."""
    return sum(int(a != 0) + int(b != 0) for a, b in split.terms.values())


def cost(node: Node, split: Split) -> float:
    """1 for each coefficient, ln(p) / 2 for each variable that is new on the path, and ln n."""
    new = sum(j not in node.measured for j in split.terms)
    return size(split) + new * log(len(node.cases[0].z)) / 2 + log(node.totals.sum())


def gain_ratio(node: Node, split: Split, teacher: Teacher) -> float:
    """(gain - gain by chance - ln n) / split info. A threshold gains ln p more by chance."""
    chance = size(split) * (1 - teacher.share) ** 2
    if [abs(slope) > abs(bend) for slope, bend in split.terms.values()] == [True]:
        chance += log(len(node.cases[0].z))
    split_info = information([sum(c.weight for c in part) for part in branches(node, split)])
    return (gain(node, split) - chance - log(node.totals.sum())) / max(split_info, 1)


# The split at one node


def best_split(node: Node, teacher: Teacher, budget: int) -> Split:
    """Select variables, partition the classes, select more, and fit a sum; or take a threshold."""
    cases, totals, weights = node.cases, node.totals, [case.weight for case in node.cases]
    least = min(0.3 * totals.max(), sorted(totals)[-2])
    major = [k for k, total in enumerate(totals) if total >= least]
    spare = budget - len(node.measured)
    if len(major) > 2:
        for_all_classes, for_the_sides = round(0.6 * spare), round(0.12 * spare)
    else:
        for_all_classes, for_the_sides = min(spare, 1), max(spare - 1, 0)

    indicators = [[float(case.label == k) for k in np.flatnonzero(totals)] for case in cases]
    pool = forward_selection(cases, indicators, weights, node.measured, for_all_classes)

    def relative_loss(side: list[bool]) -> float:
        points = linear_points(cases, pool, soft_targets(cases, side, teacher))
        margins = [x if side[case.label] else -x for case, x in zip(cases, points, strict=True)]
        loss = np.dot(weights, np.logaddexp(0, np.negative(margins)))
        return float(loss) / information([totals[side].sum(), totals.sum() - totals[side].sum()])

    side = min(partitions(node, pool, major), key=relative_loss)
    targets = soft_targets(cases, side, teacher)

    # More variables are chosen to predict the working response of the next Newton step.
    responses, working_weights = [], []
    for x, target, w in zip(linear_points(cases, pool, targets), targets, weights, strict=True):
        curvature = max(sigmoid(x) * sigmoid(-x), 0.01)
        responses.append([x + (target - sigmoid(x)) / curvature])
        working_weights.append(w * curvature)
    pool = forward_selection(cases, responses, working_weights, pool, for_the_sides)

    candidates = [*best_threshold(node, pool), sparse_sum(cases, pool, targets)]
    return max(candidates, key=lambda split: gain_ratio(node, split, teacher))


def forward_selection(
    cases: Sequence[Case], targets: Sequence[Row], weights: Row, chosen: list[int], more: int
) -> list[int]:
    """Add variables one by one, each the one that lowers Wilks' lambda by the largest share.

    Lambda is the determinant of the targets' covariance after regression on the chosen variables.
    A later variable must be up to 2 % better than an earlier one.
    """
    p, k = len(cases[0].z), len(targets[0])
    table = np.column_stack([[case.z for case in cases], targets])
    covariance = np.cov(table.T, aweights=weights, bias=True) + np.diag([JITTER] * p + [1e-3] * k)

    def wilks(variables: list[int]) -> float:
        both = [*variables, *range(p, p + k)]
        joint, alone = (np.linalg.det(covariance[v][:, v]) for v in (both, variables))
        return float(joint / alone)

    def merit(j: int) -> float:
        return (1 - wilks([*chosen, j]) / wilks(chosen)) * (1 - 0.02 * j / max(p - 1, 1))

    for _ in range(min(more, p - len(chosen))):
        chosen = [*chosen, max((j for j in range(p) if j not in chosen), key=merit)]
    return chosen


def partitions(node: Node, pool: list[int], major: list[int]) -> Iterator[list[bool]]:
    """Cut the major classes at the two widest gaps along each of two discriminant axes.

    A gap with i classes on one side and j on the other counts sqrt(i j) times. A minor class joins
    the major one with the nearest mean, by Mahalanobis distance. The first major class is a no.
    """
    means, within = moments([c._replace(z=c.z[pool]) for c in node.cases], len(node.totals))
    precision = np.linalg.inv(within + JITTER * np.eye(len(pool)))
    nearest = []
    for k, mean in enumerate(means):
        distances = [(mean - means[m]) @ precision @ (mean - means[m]) for m in major]
        nearest.append(major.index(k) if k in major else int(np.argmin(distances)))
    centred = means[major] - means[major].mean(axis=0)
    _, axes = np.linalg.eigh(centred @ precision @ centred.T)  # the most important one last
    for places in axes.T[::-1][: min(2, len(major) - 1, len(pool))]:
        gaps = []
        for i, (low, high) in enumerate(pairwise(sorted(places)), 1):
            gaps.append(((high - low) * sqrt(i * (len(major) - i)), low))
        for _, low in sorted(gaps, reverse=True)[:2]:
            yield [bool((places[m] > low) != (places[0] > low)) for m in nearest]


def soft_targets(cases: Sequence[Case], side: list[bool], teacher: Teacher) -> list[float]:
    """Each row's probability of yes: a mixture of the teacher's answer and the row's label."""
    margins = []
    for case in cases:
        points = teacher.slopes @ case.z + teacher.starts
        margins.append(points[side].max() - points[np.logical_not(side)].max())
    scale = 0.3 * np.average(np.abs(margins), weights=[case.weight for case in cases]) + 1e-9
    return [
        teacher.share * sigmoid(margin / scale) + (1 - teacher.share) * side[case.label]
        for case, margin in zip(cases, margins, strict=True)
    ]


def sigmoid(x: float) -> float:
    """1 / (1 + exp(-x)), in a form that cannot overflow."""
    return (1 + tanh(x / 2)) / 2


def newton(cases: Sequence[Case], xs: Array, targets: Row, ridge: Row) -> tuple[Array, Array]:
    """Four Newton steps from b = 0 on log-loss + sum(ridge b^2) / 2; and the last Hessian."""
    b = np.zeros(len(ridge))
    for _ in range(4):
        gradient, hessian = np.multiply(ridge, b), np.diag(ridge)
        for case, x, target in zip(cases, xs, targets, strict=True):
            p = sigmoid(x @ b)
            gradient += case.weight * (p - target) * x
            hessian += case.weight * p * (1 - p) * np.outer(x, x)
        b -= np.linalg.solve(hessian, gradient)
    return b, hessian


def logistic_regression(cases: Sequence[Case], xs: Array, targets: Row) -> tuple[Array, Array]:
    """A constant and a coefficient for each column of `xs`, with a ridge of 0.003 n."""
    ridge = 0.003 * sum(case.weight for case in cases)
    with_constant = np.array([[1, *x] for x in xs])
    return newton(cases, with_constant, targets, [ridge / 1000] + [ridge] * xs.shape[1])


def linear_points(cases: Sequence[Case], pool: list[int], targets: Row) -> list[float]:
    """Each row's log-odds by a logistic regression on the variables of the pool."""
    xs = np.array([case.z[pool] for case in cases])
    b, _ = logistic_regression(cases, xs, targets)
    return [b[0] + x @ b[1:] for x in xs]


def sparse_sum(cases: Sequence[Case], pool: list[int], targets: Row) -> Split:
    """Regress on z and |z|, drop the weakest terms, refit, and round to two decimals.

    A term must lower the loss by 0.2, in the quadratic approximation at the full fit, and at most
    16 variables may remain.
    """
    xs = np.array([[*case.z[pool], *abs(case.z[pool])] for case in cases])
    full, hessian = logistic_regression(cases, xs, targets)

    def loss_with_only(terms: list[int]) -> float:
        free, b = [0, *(1 + t for t in terms)], np.zeros(len(full))
        b[free] = np.linalg.solve(hessian[free][:, free], (hessian @ full)[free])
        return float((b - full) @ hessian @ (b - full) / 2)

    kept = list(range(2 * len(pool)))
    while len(kept) > 1:
        loss, weakest = min((loss_with_only([t for t in kept if t != u]), u) for u in kept)
        if loss - loss_with_only(kept) > 0.2 and len({t % len(pool) for t in kept}) <= 16:
            break
        kept.remove(weakest)

    start, *coefficients = logistic_regression(cases, xs[:, kept], targets)[0].round(2).tolist()
    b = dict(zip(kept, coefficients, strict=True))
    terms = {j: (b.get(t, 0.0), b.get(t + len(pool), 0.0)) for t, j in enumerate(pool)}
    return Split(start, {j: pair for j, pair in terms.items() if any(pair)} or {pool[0]: (0, 0)})


def best_threshold(node: Node, pool: list[int]) -> Iterator[Split]:
    """The threshold with the highest gain that leaves a weight of 1 on each side, if any gains.

    Its slope is that of a logistic regression through the threshold, and at least 0.1. There a
    class counts as yes if more of it lies above the threshold than of the node as a whole.
    """
    cases, totals, n = node.cases, node.totals, node.totals.sum()
    most, best = 0.0, None
    for j in sorted(pool):
        for low, high in pairwise(sorted({case.z[j] for case in cases})):
            above = class_totals([case for case in cases if case.z[j] > low], len(totals))
            gained = information(totals) - information(above) - information(totals - above)
            if min(above.sum(), n - above.sum()) > 1 - EPSILON and gained > most + EPSILON * n:
                most, best = gained, (j, (low + high) / 2, above)
    if best:
        j, bound, above = best
        targets = [float(above[c.label] / totals[c.label] > above.sum() / n) for c in cases]
        [slope], _ = newton(cases, np.array([[c.z[j] - bound] for c in cases]), targets, [1.0])
        slope = max(slope, 0.1)
        yield Split(-slope * bound, {j: (slope, 0.0)})

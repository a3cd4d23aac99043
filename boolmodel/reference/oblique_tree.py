"""The default learner, `SumTree`: an oblique decision tree, with each step as its plain formula.

It starts from the normal scores of linear/scores.py, and classes count from 0. The sampling of
rows in long tables is left out.

    z        (rows, p): the normal scores of the p variables
    y, w     each row's class and weight; n is the total weight
    side     for each class, whether it belongs on the yes side of a split

Gains, losses and costs are in nats, summed over the rows. spec/sums.md explains the method.
Where two thresholds or terms are exactly as good, rounding decides, and `SumTree` may differ.

>>> z = np.array([[-1.383], [-0.674], [-0.21], [0.497], [0.674], [1.383]])
>>> predict(fit(z, np.array([0, 0, 0, 1, 1, 1]), np.ones(6)), z[0]).round(2).tolist()
[0.85, 0.15]
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from math import log, log2, sqrt
from typing import Any, NamedTuple, TypeAlias

import numpy as np

Array: TypeAlias = np.ndarray[Any, Any]
EPSILON = 1e-6  # Gains and shares that differ by less are equal.
JITTER = 0.03  # added to the variance of every score in selection and partitioning


class Split(NamedTuple):
    start: float
    terms: dict[int, tuple[float, float]]  # each variable's slope and bend

    def points(self, z: Array) -> Any:
        """start + sum of (slope z + bend |z|). A row goes to the yes side if this is above 0."""
        return self.start + sum(a * z.T[j] + b * abs(z.T[j]) for j, (a, b) in self.terms.items())

    def is_threshold(self) -> bool:
        return [abs(slope) > abs(bend) for slope, bend in self.terms.values()] == [True]


@dataclass
class Node:
    z: Array
    y: Array
    w: Array
    teacher: Array  # (rows, classes): the points of a discriminant over all variables
    measured: list[int]  # the variables of its ancestors
    costs: Array  # how hard each variable is to check, from 0 to 1
    split: Split | None = None
    children: list[Node] = field(default_factory=list)  # no, then yes

    def totals(self, rows: Array | bool = True) -> Array:
        """The weight of each class, among all its rows or some."""
        return np.bincount(self.y, self.w * rows, self.teacher.shape[1])

    def majority(self) -> int:
        return int(np.argmax(self.totals() >= self.totals().max() - EPSILON * self.w.sum()))


def fit(
    z: Array, y: Array, w: Array, budget: int | None = None, costs: Array | None = None
) -> Node | list[Split]:
    """A tree, or a scorecard with a sum for each class: the one that misclassifies less weight.

    Each variable used counts as half a row, and each split by a sum as one. All classes get the
    same weight, and weights are at least 1. An answer may use `budget` variables.
    """
    totals, n, p = np.bincount(y, w), w.sum(), z.shape[1]
    k, w, scarcity = len(totals), w * totals.mean() / totals[y], p / (p + n / 5)
    root = Node(
        z, y, w, discriminant(z, y, w, k), [], np.zeros(p) if costs is None else costs - costs.min()
    )
    leaves = min(max(2 * k, int(n / 3 / p)), 400) if k <= 400 else 1
    tree = grow(root, scarcity, leaves, budget or 20)
    if k < 3:
        return tree
    sums = scorecard(root, scarcity, budget or 20 + round(10 * log2(max(k / 25, 1))))

    def errors(model: Node | list[Split]) -> float:
        return float(w @ (y != [predict(model, row).argmax() for row in z]))

    splits = splits_of(tree)
    used = {j for split in splits for j in split.terms}
    cost = errors(tree) + len(used) / 2 + sum(not split.is_threshold() for split in splits)
    return sums if errors(sums) + len(sums[0].terms) / 2 < cost - EPSILON else tree


def splits_of(node: Node) -> list[Split]:
    below = [split for child in node.children for split in splits_of(child)]
    return [node.split, *below] if node.split else []


def grow(root: Node, scarcity: float, leaves: int, budget: int) -> Node:
    """Split the leaf of the highest net gain repeatedly. A path may use `budget` variables.

    A leaf that holds more than half of each of two classes comes first, whatever it gains.
    """
    queue: list[tuple[bool, float, Node, Split]] = []
    new_leaves = [root]
    for _ in range(leaves - 1):
        for leaf in new_leaves:
            needed = sum(leaf.totals() > root.totals() / 2) > 1
            if needed or leaf.w.sum() - leaf.totals().max() > max(0.3 * scarcity * leaf.w.sum(), 2):
                split, net_gain = best_split(leaf, scarcity, budget)
                if needed or net_gain > EPSILON:
                    queue.append((needed, net_gain, leaf, split))
        if not queue:
            break
        *_, node, split = queue.pop(max(range(len(queue)), key=lambda i: queue[i][:2]))
        yes = split.points(node.z) > 0
        if yes.any() and not yes.all():
            node.split = split
            measured = node.measured + [j for j in split.terms if j not in node.measured]
            for r in ~yes, yes:
                child = Node(node.z[r], node.y[r], node.w[r], node.teacher[r], measured, node.costs)
                node.children.append(child)
        new_leaves = node.children
    return collapse(root)


def collapse(node: Node) -> Node:
    """From the leaves up, remove each split whose two leaves have the same class."""
    if node.split:
        no, yes = map(collapse, node.children)
        if not no.split and not yes.split and no.majority() == yes.majority():
            node.split, node.children = None, []
    return node


def scorecard(root: Node, scarcity: float, budget: int) -> list[Split]:
    """A sum for each class, over the same variables, with its numbers rounded to two decimals.

    Up to 25 classes, it is a multinomial regression on z and |z|. With more, it is the discriminant
    of those variables, shrunk by their own scarcity.
    """
    z, y, w, k = root.z, root.y, root.w, len(root.totals())
    codes = np.eye(k) if k <= z.shape[1] else moments(z, y, w, k)[0]  # the same span, if shorter
    pool = forward_selection(z, codes[y], w, [], budget, root.costs)
    m, x = len(pool), z[:, pool]
    if k > 25:
        means, within = moments(x, y, w, k)
        centre, s = means.mean(axis=0), m / (m + w.sum() / 5)
        shrunk = (1 - s) * within + s * np.diag(np.maximum(within.diagonal(), 0.01))
        slopes = np.linalg.solve(shrunk, (means - centre).T)
        starts = -log(k) - ((means + centre).T / 2 * slopes).sum(axis=0)
        b = np.vstack([starts, slopes, np.zeros((m, k))])
    else:
        second, first = np.sort(root.teacher)[:, -2:].T
        scale = 0.3 * np.average(first - second, weights=w) + 1e-9
        targets = scarcity * softmax(root.teacher / scale) + (1 - scarcity) * np.eye(k)[y]
        b = multinomial_regression(np.column_stack([np.ones(len(x)), x, abs(x)]), targets, w)
    return [
        Split(start, {j: (rest[t], rest[m + t]) for t, j in enumerate(pool)})
        for start, *rest in b.round(2).T.tolist()
    ]


def multinomial_regression(x: Array, targets: Array, w: Array) -> Array:
    """30 steps with momentum on log-loss + sum(b^2) / 2, with X^T W X / 2 for the Hessian."""
    ridge = np.diag([0.001] + [1] * (x.shape[1] - 1))
    b = ahead = np.zeros((x.shape[1], targets.shape[1]))
    for step in range(30):
        gradient = x.T * w @ (softmax(x @ ahead) - targets) + ridge @ ahead
        previous, b = b, ahead - np.linalg.solve(x.T * w @ x / 2 + ridge, gradient)
        ahead = b + step / (step + 3) * (b - previous)
    return b


def softmax(points: Array) -> Array:
    """Probabilities in proportion to exp(points), along the last axis."""
    return np.array(np.exp(points - np.logaddexp.reduce(points, axis=-1, keepdims=True)))


def predict(node: Node | list[Split], z: Array) -> Array:
    """One row's probabilities. Each branch not taken gets sigmoid(-|points|) of what is left."""
    if isinstance(node, list):
        return softmax(np.array([own.points(z) for own in node]))
    p, left = np.zeros(len(node.totals())), 1.0
    while node.split:
        points = node.split.points(z)
        other, node = node.children if points > 0 else node.children[::-1]
        p += left * sigmoid(-abs(points)) * other.totals() / other.w.sum()
        left *= sigmoid(abs(points))
    p += left * node.totals() / node.w.sum()
    answer = node.majority()
    p[answer] = max(p[answer], 1.01 * np.delete(p, answer).max(initial=0))
    return np.array(p / p.sum())


def moments(z: Array, y: Array, w: Array, n_classes: int) -> tuple[Array, Array]:
    """The mean of each class (0 if it has no rows), and the pooled covariance within classes."""
    means = np.zeros((n_classes, z.shape[1]))
    for k in set(y):
        means[k] = np.average(z[y == k], axis=0, weights=w[y == k])
    return means, (z - means[y]).T * w @ (z - means[y]) / w.sum()


def discriminant(z: Array, y: Array, w: Array, n_classes: int) -> Array:
    """(z - m_k / 2) C^-1 m_k + ln p_k for each row and class, with C = 0.75 S + 0.25 diag(S)."""
    means, within = moments(z, y, w, n_classes)
    shrunk = 0.75 * within + 0.25 * np.diag(np.maximum(within.diagonal(), 0.01))
    points = np.column_stack([(z - m / 2) @ np.linalg.solve(shrunk, m) for m in means])
    return np.array(points + np.log(np.bincount(y, w) / w.sum()))


def best_split(node: Node, scarcity: float, budget: int) -> tuple[Split, float]:
    """Select variables, partition the classes, select more, and fit a sum; or take a threshold.

    The gain that is returned is net of a cost: 1 for each coefficient, ln(p) / 2 for each variable
    that is new on the path, and ln n.
    """
    z, y, w, totals = node.z, node.y, node.w, node.totals()
    n, p, spare = w.sum(), z.shape[1], budget - len(node.measured)
    major = np.flatnonzero(totals >= min(0.3 * totals.max(), sorted(totals)[-2])).tolist()
    for_all_classes, for_the_sides = min(spare, 1), max(spare - 1, 0)
    if len(major) > 2:
        for_all_classes, for_the_sides = round(0.6 * spare), round(0.12 * spare)
    pool = forward_selection(
        z, y[:, None] == np.unique(y), w, node.measured, for_all_classes, node.costs
    )

    def linear_points(side: Array) -> Array:
        b, _ = logistic_regression(z[:, pool], soft_targets(node, side, scarcity), w)
        return np.array(b[0] + z[:, pool] @ b[1:])

    def relative_loss(side: Array) -> float:
        loss = w @ np.logaddexp(0, np.where(side[y], -1, 1) * linear_points(side))
        return float(loss / information(np.bincount(side, totals)))

    side = min(partitions(node, pool, major), key=relative_loss)
    # More variables are chosen to predict the working response of the next Newton step.
    targets, x = soft_targets(node, side, scarcity), linear_points(side)
    curvature = np.maximum(sigmoid(x) * sigmoid(-x), 0.01)
    response = x + (targets - sigmoid(x)) / curvature
    pool = forward_selection(z, response[:, None], w * curvature, pool, for_the_sides, node.costs)

    def gain_ratio(split: Split) -> float:
        """(gain - gain by chance - ln n) / split info. A threshold gains ln p more by chance."""
        yes = split.points(z) > 0
        chance = np.count_nonzero([*split.terms.values()]) * (1 - scarcity) ** 2
        if split.is_threshold():
            chance += log(p)
        return float((gain(node, yes) - chance - log(n)) / max(information(np.bincount(yes, w)), 1))

    split = max([*best_threshold(node, pool), sparse_sum(node, pool, targets)], key=gain_ratio)
    new = len(set(split.terms) - set(node.measured))
    cost = np.count_nonzero([*split.terms.values()]) + new * log(p) / 2 + log(n)
    return split, float(gain(node, split.points(z) > 0) - cost)


def information(counts: Array) -> float:
    """The entropy of some counts times their total: the sum of c ln(n / c)."""
    return float(sum(c * log(sum(counts) / c) for c in counts if c > 0))


def gain(node: Node, yes: Array) -> float:
    before, *after = (information(node.totals(rows)) for rows in (yes | ~yes, yes, ~yes))
    return before - sum(after)


def forward_selection(
    z: Array, targets: Array, w: Array, pool: list[int], more: int, costs: Array
) -> list[int]:
    """Add variables one by one, each the one that lowers Wilks' lambda by the largest share.

    Lambda is the determinant of the targets' covariance after regression on the chosen variables.
    A later variable must be up to 2 % better than an earlier one, and a costly one much better.
    """
    p, k = z.shape[1], targets.shape[1]
    covariance = np.cov(z.T, targets.T, aweights=w, bias=True) + np.diag([JITTER] * p + [1e-3] * k)

    def wilks(variables: list[int]) -> float:
        both = [*variables, *range(p, p + k)]
        joint, alone = (np.linalg.det(covariance[v][:, v]) for v in (both, variables))
        return float(joint / alone)

    def merit(j: int) -> float:
        preference = (1 - 0.02 * j / max(p - 1, 1)) * np.exp(-0.6 * costs[j])
        return float((1 - wilks([*pool, j]) / wilks(pool)) * preference)

    for _ in range(min(more, p - len(pool))):
        pool = [*pool, max((j for j in range(p) if j not in pool), key=merit)]
    return pool


def partitions(node: Node, pool: list[int], major: list[int]) -> Iterator[Array]:
    """Cut the major classes at the two widest gaps along each of two discriminant axes.

    A gap with i classes on one side and j on the other counts sqrt(i j) times. A minor class joins
    the major one with the nearest mean, by Mahalanobis distance. The first major class is a no.
    """
    means, within = moments(node.z[:, pool], node.y, node.w, len(node.totals()))
    precision = np.linalg.inv(within + JITTER * np.eye(len(pool)))
    nearest = np.array([np.argmin([d @ precision @ d for d in m - means[major]]) for m in means])
    nearest[major] = range(len(major))
    centred = means[major] - means[major].mean(axis=0)
    _, axes = np.linalg.eigh(centred @ precision @ centred.T)  # the most important one last
    for places in axes.T[::-1][: min(2, len(major) - 1, len(pool))]:
        gaps = []
        for i, (low, high) in enumerate(pairwise(sorted(places)), 1):
            gaps.append(((high - low) * sqrt(i * (len(major) - i)), low))
        for _, low in sorted(gaps, reverse=True)[:2]:
            yield (places[nearest] > low) != (places[0] > low)


def soft_targets(node: Node, side: Array, scarcity: float) -> Array:
    """Each row's probability of yes: a mixture of the teacher's answer and the row's label."""
    margins = node.teacher[:, side].max(axis=1) - node.teacher[:, ~side].max(axis=1)
    scale = 0.3 * np.average(abs(margins), weights=node.w) + 1e-9
    return np.array(scarcity * sigmoid(margins / scale) + (1 - scarcity) * side[node.y])


def sigmoid(x: Any) -> Any:
    """1 / (1 + exp(-x)), in a form that cannot overflow."""
    return (1 + np.tanh(x / 2)) / 2


def newton(x: Array, targets: Array, w: Array, ridge: Array) -> tuple[Array, Array]:
    """Four Newton steps from b = 0 on log-loss + sum(ridge b^2) / 2; and the last Hessian."""
    b = np.zeros(len(ridge))
    for _ in range(4):
        p = sigmoid(x @ b)
        gradient = x.T @ (w * (p - targets)) + ridge * b
        hessian = x.T * (w * p * (1 - p)) @ x + np.diag(ridge)
        b -= np.linalg.solve(hessian, gradient)
    return b, hessian


def logistic_regression(x: Array, targets: Array, w: Array, costs: Any = 0) -> tuple[Array, Array]:
    """A constant and a coefficient for each column, with a ridge of (0.003 + 0.06 cost^2) n."""
    ridge = w.sum() * np.append(0.003 * 0.001, np.full(x.shape[1], 0.003) + 0.06 * costs**2)
    return newton(np.column_stack([np.ones(len(x)), x]), targets, w, ridge)


def sparse_sum(node: Node, pool: list[int], targets: Array) -> Split:
    """Regress on z and |z|, drop the weakest terms, refit, and round to two decimals.

    A term must lower the loss by 0.2, in the quadratic approximation at the full fit, and at most
    16 variables may remain.
    """
    x = np.hstack([node.z[:, pool], abs(node.z[:, pool])])
    costs = node.costs[pool + pool]
    full, hessian = logistic_regression(x, targets, node.w, costs)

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

    refitted, _ = logistic_regression(x[:, kept], targets, node.w, costs[kept])
    start, *coefficients = refitted.round(2).tolist()
    b = dict(zip(kept, coefficients, strict=True))
    terms = {j: (b.get(t, 0.0), b.get(t + len(pool), 0.0)) for t, j in enumerate(pool)}
    return Split(start, {j: pair for j, pair in terms.items() if any(pair)} or {pool[0]: (0, 0)})


def best_threshold(node: Node, pool: list[int]) -> Iterator[Split]:
    """The threshold with the highest gain that leaves a weight of 1 on each side, if any gains.

    Its slope is that of a logistic regression through the threshold, and at least 0.1. There a
    class counts as yes if more of it lies above the threshold than of the node as a whole.
    """
    z, w, most, best = node.z, node.w, 0.0, None
    for j in sorted(pool):
        for low, high in pairwise(np.unique(z[:, j])):
            yes = z[:, j] > low
            if min(w @ yes, w @ ~yes) > 1 - EPSILON and gain(node, yes) > most + EPSILON * w.sum():
                most, best = gain(node, yes), (j, (low + high) / 2, yes)
    if best:
        j, bound, yes = best
        targets = node.totals(yes)[node.y] / node.totals()[node.y] > w @ yes / w.sum()
        slope = max(newton(z[:, [j]] - bound, targets, w, np.ones(1))[0].item(), 0.1)
        yield Split(-slope * bound, {j: (slope, 0.0)})

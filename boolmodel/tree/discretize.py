"""Four ways to cut a numeric attribute into intervals that follow the classes.

A discretizer is a function of `positions`, the distinct values in rising order scaled to 0..1,
and `counts`, their (values, classes) weights. It returns the indices of the values that begin a
new interval. `discretize` does the rest.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from boolmodel.core.arrays import EPSILON, Array, Floats, Ints, first_best
from boolmodel.tree.gain import between, information, tally


def discretize(values: Floats, labels: Array, weights: Floats, method: str) -> Floats:
    """The rising cut points, each midway between two values. NaN values are left out.

    >>> discretize(np.arange(30.0), np.arange(30) // 10, np.ones(30), "mdl").round(6).tolist()
    [9.5, 19.5]
    """
    known = ~np.isnan(values) & (weights > 0)
    distinct, index = np.unique(values[known], return_inverse=True)
    names, classes = np.unique(labels[known], return_inverse=True)
    if len(distinct) < 2 or len(names) < 2:
        return np.zeros(0)
    counts = tally(index, classes, weights[known], (len(distinct), len(names)))
    scaled = distinct / abs(distinct).max()  # so that the range cannot overflow
    starts = DISCRETIZERS[method]((scaled - scaled[0]) / (scaled[-1] - scaled[0]), counts)
    return between(distinct[starts - 1], distinct[starts], 0.5)


def mdl(positions: Floats, counts: Floats) -> Ints:
    """Fayyad and Irani: cut where entropy falls most, while the cut pays for its description.

    For weight n, with entropies H, H1, H2 and k, k1, k2 classes in the whole and its two parts,
    a cut must gain more than log2(n - 1) + log2(3^k - 2) - k H + k1 H1 + k2 H2 bits in all.
    """
    starts, pending = [], [(0, len(counts))]
    while pending:
        low, high = pending.pop()
        running = np.cumsum(counts[low:high], axis=0)
        whole, left = running[-1], running[:-1]
        if not len(left) or whole.sum() < 2:
            continue
        gains = information(whole) - information(left) - information(whole - left)
        best = int(first_best(gains))
        parts = np.array([whole, left[best], whole - left[best]])
        k = np.count_nonzero(parts > EPSILON, axis=1)
        spent = k * information(parts) / np.maximum(parts.sum(axis=1), EPSILON)
        subsets = k[0] * np.log2(3) + np.log2(1 - 2 * 3.0 ** -k[0])  # log2(3^k - 2), no overflow
        cost = np.log2(whole.sum() - 1) + subsets - spent[0] + spent[1] + spent[2]
        if gains[best] > max(cost, EPSILON):
            starts.append(low + best + 1)
            pending += [(low, starts[-1]), (starts[-1], high)]
    return np.array(sorted(starts), int)


def chimerge(positions: Floats, counts: Floats) -> Ints:
    """Kerber: merge the two most alike neighbours until all differ at the 5 % level of chi-square.

    Merging starts from the runs of one class, joined if need be into 32 of about equal weight,
    and ends with at most 8 intervals.
    """
    weight = counts.sum(axis=1)
    only_class = np.where(counts.max(axis=1) == weight, counts.argmax(axis=1), np.nan)
    starts = np.append(0, _changes(only_class))  # NaN, a value of mixed class, equals nothing
    if len(starts) > 32:
        share = (np.cumsum(weight) - weight)[starts] / weight.sum()
        starts = starts[np.append(0, _changes(np.floor(32 * share + EPSILON)))]
    critical = chi_square_95(counts.shape[1] - 1)
    while len(starts) > 1:
        intervals = np.add.reduceat(counts, starts)
        statistic = chi_square(intervals[:-1], intervals[1:])
        alike = first_best(-statistic)
        if statistic[alike] > critical and len(starts) <= 8:
            break
        starts = starts[starts != starts[alike + 1]]
    return starts[1:]


def chi_square(a: Floats, b: Floats) -> Floats:
    """Pearson's statistic for each pair of rows of class counts.

    With totals A and B it is the sum over classes of (a B - b A)^2 / (A B (a + b)).

    >>> chi_square(np.array([[4.0, 0]]), np.array([[0, 4.0]])).tolist()
    [8.0]
    """
    total_a, total_b = a.sum(axis=1, keepdims=True), b.sum(axis=1, keepdims=True)
    terms = (a * total_b - b * total_a) ** 2 / np.maximum(total_a * total_b * (a + b), 1e-300)
    result: Floats = terms.sum(axis=1)
    return result


def chi_square_95(freedom: int) -> float:
    """The 95 % point of chi-square by Wilson and Hilferty's cube, which is within 2.5 %."""
    variance = 2 / (9 * freedom)
    return float(freedom * (1 - variance + 1.644854 * variance**0.5) ** 3)


def histogram(positions: Floats, counts: Floats) -> Ints:
    """Cut where the histogram of one class rises above that of another.

    There are 1 + log2(n) bins of equal width (Sturges' rule); empty ones are skipped.
    """
    n_bins = int(np.log2(max(counts.sum(), 2)) + EPSILON) + 1
    bins = np.minimum(np.floor(positions * n_bins + EPSILON), n_bins - 1)
    starts = np.append(0, _changes(bins))
    return starts[_changes(first_best(np.add.reduceat(counts, starts)))]


def lvq(positions: Floats, counts: Floats) -> Ints:
    """Learning vector quantisation: cut midway between the classes' prototypes.

    A prototype starts at its class's mean. In each of ten rounds, the values nearest to it pull
    it if they are of its class and push it if not (Kohonen's LVQ1, in batches), ever more weakly.
    """
    weight = counts.sum(axis=1)
    prototypes = positions @ counts / counts.sum(axis=0)

    def nearest() -> Ints:
        return first_best(-abs(positions[:, None] - prototypes))

    for rate in np.linspace(0.3, 0.03, 10):
        winner = nearest()
        own = counts[np.arange(len(counts)), winner]
        pull = (own - (weight - own)) * (positions - prototypes[winner])
        won = np.bincount(winner, weight, len(prototypes))
        prototypes += rate * np.bincount(winner, pull, len(prototypes)) / np.maximum(won, EPSILON)
    return _changes(nearest())


def _changes(sequence: Floats | Ints) -> Ints:
    """The indices of the elements that differ from the one before."""
    return np.flatnonzero(sequence[1:] != sequence[:-1]) + 1


DISCRETIZERS: dict[str, Callable[[Floats, Floats], Ints]] = {
    "mdl": mdl,
    "chimerge": chimerge,
    "histogram": histogram,
    "lvq": lvq,
}

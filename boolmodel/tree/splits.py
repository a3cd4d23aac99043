"""The best test that each attribute offers at each node, and what it is worth.

With T from `entropy`, W the weight at a node, and counts over the rows whose value is known:

    gain       = (T(known rows) - sum over branches of T(branch)) / W
    split info = T(branch weights, unknown weight) / W

All nodes of one depth are scored together. `columns[j, i]` is the j-th attribute tried at node i,
and every array here is (attributes tried, nodes) or (attributes tried, cases).
"""

from __future__ import annotations

from math import comb, log2
from typing import NamedTuple

import numpy as np

from boolmodel.core.arrays import EPSILON, Array, Floats, Ints
from boolmodel.tree.cuts import counted_cuts, sorted_cuts
from boolmodel.tree.discretize import gaps_to_cut
from boolmodel.tree.entropy import information, phi, two_way_information
from boolmodel.tree.frontier import Frontier, Segments
from boolmodel.tree.structure import tally

NO_TEST = -np.inf


class Tests(NamedTuple):
    """The test of each attribute at each node. `bound` is its first child's, as in `Tree`."""

    gain: Floats  # in bits per row; NO_TEST where no test is valid
    split_info: Floats
    bound: Floats


def threshold_tests(frontier: Frontier, columns: Ints, min_cases: float, penalty: bool) -> Tests:
    """For numeric attributes: the test "<= t" with the highest gain, t midway between neighbours.

    With `penalty`, choosing among C thresholds costs log2(C) / W, and each side must hold a tenth
    of the known weight per class, though never more than 25 (Quinlan 1996).
    """
    data, ranks = frontier.data, frontier.look_up(frontier.data.ranks, columns)
    cuts = counted_cuts(frontier, ranks) if frontier.few_values else sorted_cuts(frontier, ranks)
    by_node, bits, left, known, in_gap, ranks = cuts

    least = np.maximum(np.minimum(0.1 * known / data.n_classes, 25) * penalty, min_cases) - EPSILON
    allowed = in_gap & ((left > by_node.spread(least)) & (left < by_node.spread(known - least)))
    np.putmask(bits, ~allowed, NO_TEST)
    tried = np.arange(len(columns))[:, None]
    best = by_node.first_best(bits, EPSILON * frontier.weight)

    cost = np.log2(np.maximum(by_node.sum(allowed), 1)) if penalty else 0
    gain = (bits[tried, best] - cost) / frontier.weight
    left = np.broadcast_to(left, bits.shape)[tried, best]
    gaps = np.append(np.flatnonzero(in_gap), 0)
    following = gaps[gaps[:-1].searchsorted(best + tried * bits.shape[1], "right")]
    low, high = (data.value_of(columns, r) for r in (ranks[tried, best], ranks.flat[following]))
    return Tests(
        np.where(gain >= EPSILON, gain, NO_TEST),
        frontier.split_info(phi(left) + phi(known - left), known),
        between(low, high, 0.5),
    )


def between(low: Floats, high: Floats, fraction: Floats | float) -> Floats:
    """The threshold that lies this fraction of the way from `low` to `high`.

    It is pushed up by a billionth of the gap, so that a value exactly there is below it on
    whatever scale it was rounded. It stays below `high` even if the two are adjacent floats.
    """
    fraction = fraction * (1 + 2e-9)
    threshold = low * (1 - fraction) + high * fraction
    return np.where((low <= threshold) & (threshold < high), threshold, low)


def random_threshold_tests(
    frontier: Frontier, columns: Ints, min_cases: float, rng: np.random.Generator
) -> Tests:
    """For numeric attributes: "<= t" with t drawn evenly over the range at the node."""
    by_node, by_class = frontier.by_node, frontier.by_node_and_class
    values = frontier.look_up(frontier.data.by_column, columns)
    low, high = (end.reduceat(values, by_node.starts, axis=1) for end in (np.fmin, np.fmax))
    bound = between(low, high, rng.random(columns.shape))

    class_left = by_class.sum((values <= by_node.spread(bound)) * frontier.weights)
    class_known = by_class.sum(
        ~np.isnan(values) * frontier.weights if frontier.data.has_missing else frontier.weights
    )
    per_node = Segments(frontier.nodes[by_class.starts])
    left, known = per_node.sum(class_left), per_node.sum(class_known)
    class_terms = per_node.sum(two_way_information(class_left, class_known))
    gain = (two_way_information(left, known) - class_terms) / frontier.weight
    valid = np.minimum(left, known - left) > min_cases - EPSILON
    split_info = frontier.split_info(phi(left) + phi(known - left), known)
    return Tests(np.where(valid, gain, NO_TEST), split_info, bound)


def _branch_counts(frontier: Frontier, branch: Floats) -> tuple[Ints, Ints, Floats, Floats]:
    """Class counts of the branches that occur, given each case's branch (NaN for none).

    Returns, per branch, its test (a flat index into (tried, nodes)), its number and its counts;
    then each test's counts over all its branches.
    """
    tried, case = np.nonzero(~np.isnan(branch))
    test = tried * len(frontier.weight) + frontier.nodes[case]
    number = branch[tried, case].astype(int)
    width = number.max(initial=0) + 1
    keys, index = np.unique(test * width + number, return_inverse=True)
    classes, weights = frontier.classes[case], frontier.weights[case]
    n_classes = frontier.data.n_classes
    counts = tally(index, classes, weights, (len(keys), n_classes))
    known = tally(test, classes, weights, (len(branch) * len(frontier.weight), n_classes))
    return keys // width, keys % width, counts, known


def many_way_tests(frontier: Frontier, branch: Floats, min_cases: float) -> Tests:
    """The test that sends each case to its `branch`; valid if two branches get `min_cases`."""
    test, _, counts, known = _branch_counts(frontier, branch)
    shape = len(branch), len(frontier.weight)

    def per_test(per_branch: Array) -> Array:
        return np.bincount(test, per_branch, len(known)).reshape(shape)

    sizes = counts.sum(axis=1)
    gain = (information(known).reshape(shape) - per_test(information(counts))) / frontier.weight
    valid = per_test(sizes > min_cases - EPSILON) >= 2
    return Tests(
        np.where(valid, np.maximum(gain, 0), NO_TEST),
        frontier.split_info(per_test(phi(sizes)), per_test(sizes)),
        np.full(shape, np.inf),
    )


def one_value_tests(frontier: Frontier, values: Floats, min_cases: float, by_ratio: bool) -> Tests:
    """For nominal attributes: the best test of one value against all the others."""
    test, value, counts, known = _branch_counts(frontier, values)
    result = np.full((3, len(known)), NO_TEST)
    if len(test):
        weight, rest = frontier.weight[test % len(frontier.weight)], known[test] - counts
        gain = (information(known[test]) - information(counts) - information(rest)) / weight
        inside, outside = counts.sum(axis=1), rest.sum(axis=1)
        sides = np.stack([inside, outside, weight - inside - outside], axis=1)
        split_info = np.maximum(information(sides) / weight, EPSILON)
        gain = np.where(np.minimum(inside, outside) > min_cases - EPSILON, gain.clip(0), NO_TEST)
        scores = gain / split_info if by_ratio else gain
        [best] = Segments(test).first_best(scores[None], EPSILON)
        result[:, test[best]] = gain[best], split_info[best], value[best]
    return Tests(*result.reshape(3, len(values), -1))


def interval_cuts(frontier: Frontier, node: int, column: int, discretizer: str) -> Floats:
    """Where the discretizer cuts a numeric attribute, given only the cases at one node."""
    cases = slice(frontier.by_node.starts[node], frontier.by_node.ends[node])
    values = frontier.data.by_column[column, frontier.rows[cases]]
    return between(
        *gaps_to_cut(values, frontier.classes[cases], frontier.weights[cases], discretizer), 0.5
    )


def interval_tests(
    frontier: Frontier, columns: Ints, min_cases: float, penalty: bool, discretizer: str
) -> Tests:
    """For numeric attributes: a branch for each interval that the discretizer makes.

    With `penalty`, placing k cuts in C gaps costs log2(C choose k) / W. That is the threshold
    penalty when k = 1, and it offsets the gain that more intervals win by chance.
    """
    values = frontier.look_up(frontier.data.by_column, columns)
    branch, cost = np.full(values.shape, np.nan), np.zeros(columns.shape)
    for tried, node in np.argwhere(~frontier.data.nominal[columns]):
        cuts = interval_cuts(frontier, node, columns[tried, node], discretizer)
        if len(cuts):
            cases = np.arange(frontier.by_node.starts[node], frontier.by_node.ends[node])
            cases = cases[~np.isnan(values[tried, cases])]
            branch[tried, cases] = np.searchsorted(cuts, values[tried, cases])
            cost[tried, node] = log2(comb(len(np.unique(values[tried, cases])) - 1, len(cuts)))
    tests = many_way_tests(frontier, branch, min_cases)
    gain = tests.gain - penalty * cost / frontier.weight
    return tests._replace(gain=np.where(gain >= EPSILON, gain, NO_TEST))

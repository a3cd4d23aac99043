"""The gain of every threshold of some numeric attributes, by sorting or by counting.

Gain is the mutual information of side and class, so it can be read the other way round. With T from
`entropy` and W the weight at a node:

    W gain = T(left, right) - sum over classes of T(class's left, class's right)
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from boolmodel.core.arrays import Array, Bools, Floats, Ints
from boolmodel.tree.entropy import phi
from boolmodel.tree.frontier import Frontier, Segments, changes, sides


class Cuts(NamedTuple):
    """The places at which each attribute could be cut, in rising order within each node."""

    by_node: Segments
    bits: Floats  # W gain
    left: Floats  # the weight up to the place
    known: Floats  # (attributes tried, nodes)
    in_gap: Bools  # whether a value ends at the place
    ranks: Ints  # of that value


def sorted_cuts(frontier: Frontier, ranks: Ints) -> Cuts:
    """A cut after each case, once the cases of each node are sorted by value.

    As t passes a case, only the term of that case's class changes. A running sum of those changes
    gives the gain of every t, at a cost that does not grow with the number of classes.
    """
    by_node, (order, ranks) = frontier.by_node, frontier.sorted_within_nodes(ranks)
    by_class = np.argsort(frontier.classes.take(order), kind="stable")
    by_class += np.arange(0, order.size, order.shape[1])[:, None]  # places in the flat array
    if frontier.evenly_weighted:  # The order cannot matter.
        (left, known, side_term), class_changes = frontier.even_terms
    else:
        weights = frontier.weights.take(order) * (ranks != frontier.data.missing_rank)
        left, known, side_term = sides(weights, by_node)
        class_changes = changes(weights.take(by_class), frontier.by_class_and_node)

    bits = np.empty(ranks.shape)
    bits.reshape(-1)[by_class] = class_changes
    np.subtract(side_term, bits.cumsum(axis=1, out=bits), out=bits)
    in_gap = np.empty(ranks.shape, bool)
    np.not_equal(ranks[:, :-1], ranks[:, 1:], out=in_gap[:, :-1])
    in_gap[:, by_node.ends - 1] = True
    return Cuts(by_node, bits, left, known, in_gap, ranks)


def counted_cuts(frontier: Frontier, ranks: Ints) -> Cuts:
    """A cut after each distinct value, from a histogram for each class at each node."""
    by_class, width = frontier.by_node_and_class, frontier.data.missing_rank + 1
    pairs, even = len(by_class.starts), frontier.evenly_weighted  # of a node and a class
    cells = ranks * np.intp(pairs)
    cells += by_class.spread(np.arange(pairs))
    histograms = [np.bincount(c, None if even else frontier.weights, width * pairs) for c in cells]
    class_left = np.array(histograms).reshape(len(ranks), width, pairs)
    class_left[:, -1] = 0  # the missing values
    for rank in range(1, width):  # This is several times as fast as cumsum.
        class_left[:, rank] += class_left[:, rank - 1]
    phi_of, unit = (frontier.phi_of_cases.take, frontier.weights[0]) if even else (phi, 1.0)

    def two_sided(left: Array) -> Floats:
        """T(left, right) after each rank."""
        terms: Floats = phi_of(left[:, -1:]) - phi_of(left)
        return terms - phi_of(left[:, -1:] - left)

    per_node = Segments(frontier.nodes[by_class.starts])
    left = per_node.sum(class_left)
    bits = two_sided(left) - per_node.sum(two_sided(class_left))
    parts: list[Array] = [bits, unit * left, np.diff(left, axis=1, prepend=0) > 0]
    gains, below, in_gap = (x.transpose(0, 2, 1).reshape(len(ranks), -1) for x in parts)
    nodes, values = np.divmod(np.arange(gains.shape[1]), width)
    ranks = np.broadcast_to(values, gains.shape)
    return Cuts(Segments(nodes), gains, below, unit * left[:, -1], in_gap, ranks)

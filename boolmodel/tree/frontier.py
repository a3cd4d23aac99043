"""The cases at all nodes of one depth, laid out so that NumPy can score them together."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from boolmodel.core.arrays import Array, Floats, Ints
from boolmodel.tree.encoding import Training
from boolmodel.tree.entropy import phi


class Segments:
    """The *runs* of equal keys in a sorted array, and sums over them along the last axis."""

    def __init__(self, keys: Ints) -> None:
        edges = np.flatnonzero(np.concatenate([[True], keys[1:] != keys[:-1], [True]]))
        self.starts, self.ends, self.sizes = edges[:-1], edges[1:], edges[1:] - edges[:-1]

    def sum(self, array: Array) -> Array:
        return np.add.reduceat(array, self.starts, axis=-1)

    def spread(self, per_run: Array) -> Array:
        """Give each element its run's value."""
        return np.repeat(per_run, self.sizes, axis=-1)

    def running_sum(self, array: Floats) -> Floats:
        """The sum from the start of each element's run up to and including the element."""
        total = np.cumsum(array, axis=-1)
        return total - self.spread(total[..., self.starts] - array[..., self.starts])

    def first_best(self, scores: Floats, tolerance: Floats | float) -> Ints:
        """Per run, the position of the first score within `tolerance` of the highest."""
        enough = np.maximum.reduceat(scores, self.starts, axis=-1) - tolerance
        good = np.flatnonzero(scores >= self.spread(enough))
        starts = self.starts + np.arange(0, scores.size, scores.shape[-1])[:, None]
        return good[np.searchsorted(good, starts)] % scores.shape[-1]  # type: ignore[no-any-return]


@dataclass(frozen=True, eq=False)
class Frontier:
    """The cases at the nodes to be split, sorted by node, then class. Nodes count from 0 here."""

    data: Training
    rows: Ints
    nodes: Ints
    weights: Floats

    @cached_property
    def classes(self) -> Ints:
        return self.data.classes[self.rows].astype(np.min_scalar_type(self.data.n_classes))

    @cached_property
    def by_node(self) -> Segments:
        return Segments(self.nodes)

    @cached_property
    def by_node_and_class(self) -> Segments:
        return Segments(self.nodes * self.data.n_classes + self.classes)

    @cached_property
    def by_class_and_node(self) -> Segments:
        """The runs that the cases would form if they were sorted by class first."""
        return Segments(np.sort(self.classes.astype(int) * len(self.weight) + self.nodes))

    @cached_property
    def weight(self) -> Floats:
        """W at each node."""
        return self.by_node.sum(self.weights)

    @cached_property
    def evenly_weighted(self) -> bool:
        """Whether all cases have the same weight, and none has a missing value."""
        return not self.data.has_missing and self.weights.min() == self.weights.max()

    @cached_property
    def even_terms(self) -> tuple[tuple[Floats, Floats, Floats], Floats]:
        """With even weights, the terms of the gain that are the same for every attribute."""
        weights = self.weights[None]
        return sides(weights, self.by_node), changes(weights, self.by_class_and_node)

    @cached_property
    def phi_of_cases(self) -> Floats:
        """With even weights, phi of the weight of 0, 1, 2 ... cases."""
        return phi(self.weights[0] * np.arange(self.by_node.sizes.max() + 1))

    @cached_property
    def few_values(self) -> bool:
        """Whether it is quicker to count each value of an attribute than to sort the cases."""
        width = self.data.missing_rank
        return width <= 256 and width * len(self.by_node_and_class.starts) < 4 * len(self.rows)

    @cached_property
    def _key_parts(self) -> tuple[Ints, Ints, Ints, Ints]:
        """For each case, the parts of its sort key: first + (rank << shift) + place.

        `first` is the lowest key of the case's node, `place` is its index within that node, and
        `shift` is the bits that a place takes. The fourth array is where the node's cases start.
        """
        by_node = self.by_node
        bits = np.frexp(by_node.sizes - 1)[1].astype(int)
        spans = (self.data.missing_rank + 1) << bits
        kind = np.uint32 if spans.sum() < 2**32 else np.int64
        first, shift = (by_node.spread(x.astype(kind)) for x in (spans.cumsum() - spans, bits))
        starts = by_node.spread(by_node.starts)
        return first, shift, (np.arange(len(starts)) - starts).astype(kind), starts

    def sorted_within_nodes(self, ranks: Ints) -> tuple[Ints, Ints]:
        """The order of the cases by node and rank, and their ranks in that order.

        Node, rank and place are packed into one whole number, since NumPy sorts numbers several
        times as fast as it finds their order.
        """
        first, shift, place, starts = self._key_parts
        keys = (ranks.astype(first.dtype) << shift) + (first + place)
        keys.sort()
        keys -= first
        ranks = keys >> shift
        return keys - (ranks << shift) + starts, ranks

    def look_up(self, by_column: Array, columns: Ints) -> Array:
        """Each case's entries in a (columns, rows) array, for the attributes tried at its node."""
        if (columns == columns[:, :1]).all():
            return np.array([by_column[column].take(self.rows) for column in columns[:, 0]])
        return by_column.take(self.by_node.spread(columns * by_column.shape[1]) + self.rows)

    def split_info(self, phi_of_branches: Floats, known: Floats) -> Floats:
        """The split info at each node, from the sum of phi(branch weight) and the known weight."""
        return (phi(self.weight) - phi_of_branches - phi(self.weight - known)) / self.weight


def changes(weights: Floats, runs: Segments) -> Floats:
    """By how much T(left, right) of its run changes as the cut passes each case."""
    return np.diff(sides(weights, runs)[2], prepend=0)  # each run ends at T(all, none) = 0


def sides(weights: Floats, runs: Segments) -> tuple[Floats, Floats, Floats]:
    """For a cut after each case: the weight on its left, its run's weight, and T(left, right)."""
    left, whole = runs.running_sum(weights), runs.sum(weights)
    return left, whole, runs.spread(phi(whole)) - phi(left) - phi(runs.spread(whole) - left)

"""Symmetric co-occurrence matrices, for a whole batch at once.

    L         the number of grey levels, which count from 1
    p(i, j)   the probability that a pixel has level i and its neighbour, on either side, level j

A 33x33 patch has a thousand pairs, and its matrix at 256 levels has 65,536 cells. So a matrix is
kept as the list of its occupied cells with i <= j, and all else is derived from that list.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from boolmodel.arrays import Array, Floats, Ints
from boolmodel.geometry.pairs import pairs
from boolmodel.geometry.windows import strips


@dataclass(frozen=True, eq=False)
class Cooccurrence:
    """The occupied cells of n matrices, in order of matrix, i and j."""

    n: int
    levels: int
    matrix: Ints
    i: Ints
    j: Ints
    count: Floats  # the pairs that show the levels i and j, in either order

    @cached_property
    def pairs(self) -> Floats:
        """The number of pairs in each matrix, as (n,)."""
        return self.add_up(self.count)

    @cached_property
    def share(self) -> Floats:
        """Per cell, its share of the pairs: p(i, j) + p(j, i), or p(i, i) on the diagonal."""
        return self.count / self.pairs[self.matrix]

    @cached_property
    def p(self) -> Floats:
        """Per cell, p(i, j)."""
        return np.where(self.i == self.j, self.share, self.share / 2)

    @cached_property
    def marginal(self) -> Floats:
        """p_x(i), as (n, L + 1). By symmetry it is p_y too."""
        return (self._histogram(self.i, self.levels) + self._histogram(self.j, self.levels)) / 2

    @cached_property
    def sums(self) -> Floats:
        """p_x+y(k), the probability that i + j = k, as (n, 2 L + 1)."""
        return self._histogram(self.i + self.j, 2 * self.levels)

    @cached_property
    def differences(self) -> Floats:
        """p_x-y(k), the probability that |i - j| = k, as (n, L)."""
        return self._histogram(self.j - self.i, self.levels - 1)

    def add_up(self, terms: Floats) -> Floats:
        """Each matrix's sum of `terms`, one per cell."""
        sums = np.zeros(self.n)
        first = np.searchsorted(self.matrix, np.arange(self.n + 1))
        occupied = first[:-1] < first[1:]
        sums[occupied] = np.add.reduceat(terms, first[:-1][occupied])
        return sums

    def _histogram(self, values: Ints, highest: int) -> Floats:
        bins = self.matrix * (highest + 1) + values
        counts = np.bincount(bins, self.count, self.n * (highest + 1)).reshape(self.n, -1)
        shares: Floats = counts / np.maximum(self.pairs, 1)[:, None]
        return shares


def count_pairs(quantized: Array, levels: int, offsets: Sequence[tuple[int, int]]) -> Cooccurrence:
    """One matrix per image of an (n, h, w) stack of levels, from its pairs at all `offsets`.

    A pair is coded as one number, lower * (L + 1) + higher. Outside the mask the level is 0, so a
    pair that leaves the mask has the lower level 0, and is dropped.

    >>> image = np.array([[0, 0, 1, 1], [0, 0, 1, 1], [0, 2, 2, 2], [2, 2, 3, 3]])
    >>> cells = count_pairs(image[None] + 1, 4, [(0, 1)])
    >>> cells.i.tolist(), cells.j.tolist(), cells.count.tolist()
    ([1, 1, 1, 2, 3, 3, 4], [1, 2, 3, 2, 3, 4, 4], [2.0, 2.0, 1.0, 2.0, 3.0, 1.0, 1.0])
    """
    n, base = len(quantized), levels + 1
    codes = (
        np.minimum(one[:, rows], other[:, rows]).astype(np.int32).reshape(n, -1) * base
        + np.maximum(one[:, rows], other[:, rows]).reshape(n, -1)
        for one, other in (pairs(quantized, *offset) for offset in offsets)
        for rows in strips(quantized)
    )
    first_code = np.arange(n)[:, None] * base**2
    if quantized[0].size * len(offsets) > base**2 / 2:
        # Many pairs for the size of the matrix: count into all of its cells.
        dense = np.zeros(n * base**2, np.int64)
        for portion in codes:
            np.add.at(dense, (portion + first_code).ravel(), 1)
        cell = np.flatnonzero(dense > 0)
        count = dense[cell]
    else:
        # Few pairs: sort them, and the length of each run of equal codes is a cell's count.
        in_order = (np.sort(np.hstack(list(codes)), axis=1) + first_code).ravel()
        first = np.flatnonzero(np.diff(in_order, prepend=-1) > 0)
        cell, count = in_order[first], np.diff(first, append=len(in_order))
    row, matrix = cell // base, cell // base**2
    i, j = row - matrix * base, cell - row * base
    inside = np.flatnonzero(i > 0)
    return Cooccurrence(
        n, levels, matrix[inside], i[inside], j[inside], count[inside].astype(float)
    )

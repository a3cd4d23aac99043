"""Symmetric co-occurrence matrices, for a whole batch at once.

    L         the number of grey levels, which count from 1
    p(i, j)   the probability that a pixel has level i and its neighbour, on either side, level j

A 33x33 patch has a thousand pairs, and its matrix at 256 levels has 65,536 cells. So a matrix is
kept as the list of its occupied cells with i <= j, and all else is derived from that list.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from boolmodel.core.arrays import Array, Bools, Floats, Ints, ratio
from boolmodel.geometry.blocks import CACHE_PIXELS

_LOGARITHMS = np.log2(np.maximum(np.arange(2.0**16), 1))


def _bits(counts: Floats) -> Floats:
    """log2 of each count. That of 0 will be multiplied by 0, so any finite number serves."""
    if counts.max(initial=0) < len(_LOGARITHMS):  # To look them up takes a third of the time.
        bits: Floats = _LOGARITHMS.take(counts.astype(np.intp))
    else:
        bits = np.log2(np.maximum(counts, 1))
    return bits


def _entropy(total: Floats, weighted_bits: Floats) -> Floats:
    """-sum p log2 p for p = c / N, from N and the sum of c log2 c."""
    return ratio(total * _bits(total) - weighted_bits, total)


@dataclass(frozen=True, eq=False)
class Histogram:
    """n distributions of a whole number k. Each statistic comes as (n,), and is 0 if empty."""

    counts: Floats  # (n, K): how often each k = 0 .. K - 1 occurs
    total: Floats  # (n,)

    @cached_property
    def _moments(self) -> list[Floats]:
        """The means of k and k^2. The sums are of whole numbers, and so exact."""
        k = np.arange(self.counts.shape[1], dtype=float)
        return list(ratio(np.array([k, k * k]) @ self.counts.T, self.total))

    @property
    def mean(self) -> Floats:
        return self._moments[0]

    @property
    def mean_square(self) -> Floats:
        return self._moments[1]

    @cached_property
    def variance(self) -> Floats:
        return np.maximum(self.mean_square - self.mean**2, 0)

    @cached_property
    def entropy(self) -> Floats:
        """In bits."""
        return _entropy(self.total, np.einsum("nk,nk->n", self.counts, _bits(self.counts)))


@dataclass(frozen=True, eq=False)
class Cooccurrence:
    """The occupied cells of n matrices, in order of matrix, j - i and i."""

    n: int
    levels: int
    matrix: Ints
    i: Ints
    j: Ints
    count: Floats  # the pairs that show the levels i and j, in either order

    @cached_property
    def pairs(self) -> Floats:
        """The number of pairs in each matrix, as (n,). The matrix counts each twice."""
        return self.add_up(self.count)

    @cached_property
    def entry(self) -> Floats:
        """Per cell, the matrix's entry 2 * pairs * p(i, j). On the diagonal both orders meet."""
        entries: Floats = self.count + self.count * (self.i == self.j)
        return entries

    @cached_property
    def entropy(self) -> Floats:
        """The entropy of p(i, j), in bits. A cell's one or two entries sum to twice its count."""
        return _entropy(2 * self.pairs, 2 * self.add_up(self.count * _bits(self.entry)))

    @cached_property
    def marginal(self) -> Histogram:
        """p_x, the distribution of i. By symmetry it is p_y too."""
        counts = self._tally(self.i, self.levels)
        counts += self._tally(self.j, self.levels)
        return Histogram(counts, 2 * self.pairs)

    @cached_property
    def sums(self) -> Histogram:
        """p_x+y, the distribution of i + j."""
        return Histogram(self._tally(self.i + self.j, 2 * self.levels), self.pairs)

    @cached_property
    def differences(self) -> Histogram:
        """p_x-y, the distribution of |i - j|."""
        return Histogram(self._tally(self.j - self.i, self.levels - 1), self.pairs)

    @cached_property
    def _first_cells(self) -> tuple[Bools, Ints]:
        """Which matrices have any cells, and where those of each begin."""
        first = np.searchsorted(self.matrix, np.arange(self.n + 1))
        occupied = first[:-1] < first[1:]
        return occupied, first[:-1][occupied]

    def add_up(self, terms: Floats) -> Floats:
        """Each matrix's sum of `terms`, one per cell."""
        sums, (occupied, first) = np.zeros(self.n), self._first_cells
        sums[occupied] = np.add.reduceat(terms, first)
        return sums

    def _tally(self, values: Ints, highest: int) -> Floats:
        """Each matrix's histogram of `values`, one per cell, as (n, highest + 1)."""
        bins = self.matrix * (highest + 1)
        bins += values
        counts = np.bincount(bins, self.count, self.n * (highest + 1))
        return counts.reshape(self.n, -1).astype(float, copy=False)


def count_pairs(quantized: Array, levels: int, offsets: Sequence[tuple[int, int]]) -> Cooccurrence:
    """One matrix per image of an (n, h, w) stack of levels, from its pairs at all `offsets`.

    A pair of levels i <= j is coded as one number, (j - i) L + i. Neighbours seldom differ by much,
    so most images have only small codes, and a short table can count them. Outside the mask the
    level is 0, and a pair that leaves the mask gets the code 0, which is dropped.

    >>> image = np.array([[0, 0, 1, 1], [0, 0, 1, 1], [0, 2, 2, 2], [2, 2, 3, 3]])
    >>> cells = count_pairs(image[None] + 1, 4, [(0, 1)])
    >>> cells.i.tolist(), cells.j.tolist(), cells.count.tolist()
    ([1, 2, 3, 4, 1, 3, 1], [1, 2, 3, 4, 2, 4, 3], [2.0, 2.0, 3.0, 1.0, 2.0, 1.0, 1.0])
    """
    n, levels = len(quantized), int(levels)
    portions, highest = _codes(quantized, levels, offsets), levels**2
    if quantized.size <= CACHE_PIXELS:  # All codes fit in memory, so the highest can be looked up.
        portions = [*portions]
        highest = max((int(codes.max()) for codes in portions), default=0)
    most_pairs = quantized[0].size * len(offsets)
    if 4 * most_pairs > highest:
        table = np.zeros((n, highest + 1), np.min_scalar_type(most_pairs))
        matrix, code, count = _count_densely(portions, table)
    else:
        matrix, code, count = _count_by_sorting(portions, n)
    difference = (code - 1) // levels
    i = code - difference * levels
    return Cooccurrence(n, levels, matrix, i, i + difference, count.astype(float))


def _codes(quantized: Array, levels: int, offsets: Sequence[tuple[int, int]]) -> Iterable[Array]:
    """The codes of all pairs, in portions of shape (n, pairs)."""
    n, height, width = quantized.shape
    offsets = [(down, right) for down, right in offsets if abs(right) < width]
    # With zeros between the rows, a partner is a fixed step away in the flattened image.
    width_with_gap = width + max((abs(right) for _, right in offsets), default=0)
    padded = np.zeros((n, height, width_with_gap), quantized.dtype)
    padded[..., :width] = quantized
    flat, code_type = padded.reshape(n, -1), np.min_scalar_type(levels * (levels - 1) + 1)
    for down, right in offsets:
        step = abs(down * width_with_gap + right)
        for start in range(0, flat.shape[1] - step, CACHE_PIXELS):
            portion = np.s_[:, start : start + CACHE_PIXELS]
            one, other = flat[:, :-step][portion], flat[:, step:][portion]
            i = np.minimum(one, other).astype(code_type, copy=False)
            codes = np.maximum(one, other).astype(code_type, copy=False)
            codes -= i
            codes *= levels
            codes += i
            codes *= (i > 0).view(np.uint8)
            yield codes


def _count_densely(portions: Iterable[Array], table: Array) -> tuple[Ints, Ints, Ints]:
    """For many pairs: count into a table of zeros, (n, codes), and list its occupied cells."""
    one = table.dtype.type(1)
    for portion in portions:
        # To pick out the pairs in the masks pays only where many are not.
        is_sparse = np.count_nonzero(portion) < 0.75 * portion.size
        for row, codes in zip(table, portion, strict=True):
            np.add.at(row, (codes[codes > 0] if is_sparse else codes).astype(np.intp), one)
    table[:, 0] = 0
    cells = np.flatnonzero(table > 0)
    matrix = cells // table.shape[1]
    return matrix, cells - matrix * table.shape[1], table.take(cells)


def _count_by_sorting(portions: Iterable[Array], n: int) -> tuple[Ints, Ints, Ints]:
    """For few pairs: once they are sorted, the length of a run of equal codes is a cell's count."""
    # NumPy sorts 32 bits far faster than 16.
    codes = np.concatenate([np.zeros((n, 1), np.int32), *portions], axis=1, dtype=np.int32)
    codes.sort(axis=1)
    # Each row begins with a run of zeros, which is no cell but ends the last one of the row before.
    flat = codes.ravel()
    bounds = np.flatnonzero(flat[1:] != flat[:-1]) + 1
    code, count = flat.take(bounds), np.diff(bounds, append=len(flat))
    cells = np.flatnonzero(code > 0)
    return bounds.take(cells) // codes.shape[1], code.take(cells).astype(np.intp), count.take(cells)

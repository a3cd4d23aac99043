"""Haralick's fourteen features of a co-occurrence matrix (Haralick, Shanmugam and Dinstein 1973).

    L         the number of grey levels, which count from 1
    p(i, j)   the probability that a pixel has level i and its neighbour, on either side, level j

A 33x33 patch has a thousand pairs, and its matrix at 256 levels has 65,536 cells. So a matrix is
kept as the list of its occupied cells with i <= j, and all else is derived from that list.
Entropies are in bits, as in the IBSI standard. Each formula gives one value per matrix of a batch.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import product
from typing import TypeAlias

import numpy as np

from boolmodel.core.arrays import Array, Floats, Ints, ratio
from boolmodel.errors import BoolmodelError, check_choice, check_number
from boolmodel.geometry.blocks import CACHE_PIXELS
from boolmodel.texture.batches import Batch
from boolmodel.texture.descriptor import Descriptor, Feature
from boolmodel.texture.grey_levels import check_grey_settings, needs_of, quantize

MAX_LEVELS = 4096
MAX_DISTANCE = 10_000
MAX_DISTANCES = 100

OFFSETS = {0: (0, 1), 45: (-1, 1), 90: (-1, 0), 135: (-1, -1)}
"""Haralick's angles as (rows down, columns right), at distance 1."""


# The matrices


def _bits(counts: Floats) -> Floats:
    """log2 of each count. That of 0 will be multiplied by 0, so any finite number serves."""
    bits: Floats = np.maximum(counts, 1)
    return np.log2(bits, out=bits)


def _entropy(total: Floats, weighted_bits: Floats) -> Floats:
    """-sum p log2 p for p = c / N, from N and the sum of c log2 c."""
    return ratio(total * _bits(total) - weighted_bits, total)


@dataclass(frozen=True, eq=False)
class Histogram:
    """n distributions of a whole number k. Each statistic comes as (n,), and is 0 if empty."""

    counts: Floats  # (n, K): how often each k = 0 .. K - 1 occurs
    total: Floats  # (n,)

    def moment(self, power: int) -> Floats:
        """The mean of k^power. The sum is of whole numbers, and so exact."""
        k = np.arange(self.counts.shape[1], dtype=float)
        return ratio(self.counts @ k**power, self.total)

    @cached_property
    def variance(self) -> Floats:
        return np.maximum(self.moment(2) - self.moment(1) ** 2, 0)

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

    def add_up(self, terms: Floats) -> Floats:
        """Each matrix's sum of `terms`, one per cell."""
        sums, first = np.zeros(self.n), np.searchsorted(self.matrix, np.arange(self.n + 1))
        occupied = first[:-1] < first[1:]
        sums[occupied] = np.add.reduceat(terms, first[:-1][occupied])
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
        for row, codes in zip(table, portion, strict=True):
            np.add.at(row, codes.astype(np.intp), one)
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


# The formulas


def angular_second_moment(m: Cooccurrence) -> Floats:
    """f1 = sum p(i, j)^2. From 1 / L^2 to 1, which a flat region has."""
    return ratio(m.add_up(m.count * m.entry), 2 * m.pairs**2)


def contrast(m: Cooccurrence) -> Floats:
    """f2 = sum k^2 p_x-y(k), in levels squared."""
    return m.differences.moment(2)


def correlation(m: Cooccurrence) -> Floats:
    """f3 = cov(i, j) / f4, from -1 to 1; 1 if flat. It follows from f2 = 2 f4 - 2 cov(i, j)."""
    return np.maximum(1 - ratio(contrast(m), 2 * variance(m)), -1)


def variance(m: Cooccurrence) -> Floats:
    """f4 = sum (i - mean)^2 p_x(i), in levels squared."""
    return m.marginal.variance


def inverse_difference_moment(m: Cooccurrence) -> Floats:
    """f5 = sum p_x-y(k) / (1 + k^2). Up to 1, which a flat region has."""
    weights = 1 / (1 + np.arange(m.levels) ** 2)
    return ratio(np.einsum("nk,k->n", m.differences.counts, weights), m.pairs)


def sum_average(m: Cooccurrence) -> Floats:
    """f6 = sum k p_x+y(k), from 2 to 2 L. mahotas counts levels from 0, and gives 2 less."""
    return m.sums.moment(1)


def sum_variance(m: Cooccurrence) -> Floats:
    """f7 = sum (k - f6)^2 p_x+y(k), in levels squared."""
    return m.sums.variance


def sum_entropy(m: Cooccurrence) -> Floats:
    """f8, the entropy of p_x+y."""
    return m.sums.entropy


def entropy(m: Cooccurrence) -> Floats:
    """f9 = -sum p(i, j) log2 p(i, j), from 0 to 2 log2 L."""
    return m.entropy


def difference_variance(m: Cooccurrence) -> Floats:
    """f10, the variance of |i - j|. By default mahotas gives that of the numbers p_x-y(k)."""
    return m.differences.variance


def difference_entropy(m: Cooccurrence) -> Floats:
    """f11, the entropy of p_x-y."""
    return m.differences.entropy


def _mutual_information(m: Cooccurrence) -> Floats:
    """Haralick's HXY1 and HXY2 both equal 2 HX, HX the entropy of p_x. This is 2 HX - f9."""
    information = 2 * m.marginal.entropy - entropy(m)
    # The square root in f13 would blow a rounding error of 1e-16 up to 1e-8.
    return np.where(information > 1e-12, information, 0)


def information_correlation_1(m: Cooccurrence) -> Floats:
    """f12 = (f9 - HXY1) / HX, from -1 to 0; 0 if flat."""
    return 0 - ratio(_mutual_information(m), m.marginal.entropy)


def information_correlation_2(m: Cooccurrence) -> Floats:
    """f13 = sqrt(1 - exp(-2 (HXY2 - f9))), from 0 to 1; 0 if flat."""
    dependence: Floats = np.sqrt(1 - np.exp(-2 * _mutual_information(m)))
    return dependence


def maximal_correlation(m: Cooccurrence) -> Floats:
    """f14, the second singular value of p(i, j) / sqrt(p_x(i) p_x(j)), from 0 to 1; 1 if flat.

    Empty levels are dropped. The f14 of mahotas is another quantity.
    """
    row_sums = m.marginal.counts
    occupied = row_sums > 0
    sizes, place = occupied.sum(axis=1), occupied.cumsum(axis=1) - 1
    i, j = place[m.matrix, m.i], place[m.matrix, m.j]
    scaled = m.entry / np.sqrt(row_sums[m.matrix, m.i] * row_sums[m.matrix, m.j])
    second = np.ones(m.n)
    for size in np.unique(sizes[sizes > 1]):
        alike = sizes == size
        cells = alike[m.matrix]
        triangles = np.zeros((alike.sum(), size, size))
        triangles[(alike.cumsum() - 1)[m.matrix[cells]], i[cells], j[cells]] = scaled[cells]
        # A symmetric matrix's singular values are the magnitudes of its eigenvalues.
        second[alike] = np.sort(np.abs(np.linalg.eigvalsh(triangles, UPLO="U")))[:, -2]
    return np.minimum(second, 1)


Formula: TypeAlias = Callable[[Cooccurrence], Floats]

FORMULAS: dict[Formula, tuple[str, str]] = {
    angular_second_moment: ("uniformity", "angular second moment of the grey levels"),
    contrast: ("local contrast", "mean squared difference between the grey levels"),
    correlation: ("correlation of neighbours", "correlation between the grey levels"),
    variance: ("spread of grey", "variance of the grey levels"),
    inverse_difference_moment: (
        "local homogeneity",
        "local homogeneity (inverse difference moment) of the grey levels",
    ),
    sum_average: ("average grey", "mean of the sum of the grey levels"),
    sum_variance: ("spread of local grey", "variance of the sum of the grey levels"),
    sum_entropy: ("variety of local grey", "entropy of the sum of the grey levels"),
    entropy: ("disorder", "joint entropy of the grey levels"),
    difference_variance: (
        "spread of local contrast",
        "variance of the absolute difference between the grey levels",
    ),
    difference_entropy: (
        "variety of local contrast",
        "entropy of the absolute difference between the grey levels",
    ),
    information_correlation_1: (
        "independence of neighbours",
        "first information measure of correlation (0 none, -1 full) between the grey levels",
    ),
    information_correlation_2: (
        "dependence of neighbours",
        "second information measure of correlation (0 none, 1 full) between the grey levels",
    ),
    maximal_correlation: (
        "best correlation of neighbours",
        "highest correlation, under any recoding, between the grey levels",
    ),
}
"""Each formula's title and meaning."""

AGGREGATES = {
    "mean-range": {"mean": "mean of four directions", "range": "range over four directions"},
    "merged": {"merged": "all directions pooled"},
    "directions": {f"{angle}deg": f"at {angle} degrees" for angle in OFFSETS},
}


@cache
def _feature(formula: Formula, distance: int, part: str, how: str, normalize: str) -> Feature:
    quantity, meaning = FORMULAS[formula]
    return Feature(
        f"{formula.__name__}_d{distance}_{part}",
        f"{meaning} of pixels {distance} px apart ({how})",
        family="co-occurrence",
        needs=needs_of(normalize),
        title=f"{quantity} at {distance} px" + ("" if part in ("mean", "merged") else f", {how}"),
        quantity=quantity,
    )


class Haralick(Descriptor):
    """Co-occurrence features, named `<formula>_d<distance>_<mean, range, merged or angle>`.

    A pair counts only if both of its pixels are in the mask. A direction with no pair is left out
    of mean and range; a matrix with no pair gives 0 for every feature.

    Args:
        levels: L, from 1 to 4,096.
        normalize: "none", "stretch" or "equalize"; see `boolmodel.texture.grey_levels`.
        aggregate: "mean-range" over the four directions (the papers' COO-1), "merged" into one
            matrix (COO-2), or all four "directions".
        max_correlation: whether to give f14, which is slow and which the papers leave out.
        distances: in pixels; a diagonal at distance d is d rows and d columns.
        smooth: the sigma, in pixels, of a Gaussian applied first; 0 for none.
        value_range: black and white, for "none" on pixels that are not 8-bit.

    >>> image = np.array([[0, 0, 1, 1], [0, 0, 1, 1], [0, 2, 2, 2], [2, 2, 3, 3]])
    >>> descriptor = Haralick(levels=4, aggregate="directions")
    >>> descriptor.get_feature_names_out()[1], float(descriptor.transform([image])[0, 1].round(6))
    ('contrast_d1_0deg', 0.583333)
    """

    def __init__(
        self,
        levels: int = 32,
        normalize: str = "stretch",
        aggregate: str = "mean-range",
        max_correlation: bool = True,
        distances: Sequence[int] = (1,),
        smooth: float = 0.0,
        value_range: Sequence[float] | None = None,
    ) -> None:
        self.levels = levels
        self.normalize = normalize
        self.aggregate = aggregate
        self.max_correlation = max_correlation
        self.distances = distances
        self.smooth = smooth
        self.value_range = value_range

    def describe_features(self) -> list[Feature]:
        check_number("levels", self.levels, 1, MAX_LEVELS, whole=True)
        check_choice("aggregate", self.aggregate, AGGREGATES)
        check_choice("max_correlation", self.max_correlation, (True, False))
        check_grey_settings(self.normalize, self.value_range, self.smooth)
        if not isinstance(self.distances, Sequence) and np.ndim(self.distances) != 1:
            raise BoolmodelError(f"distances must be a list such as [1, 2], not {self.distances!r}")
        check_number("the number of distances", len(self.distances), 1, MAX_DISTANCES)
        for distance in self.distances:
            check_number("each distance", distance, 1, MAX_DISTANCE, whole=True)
        if len(set(self.distances)) < len(self.distances):
            raise BoolmodelError(f"distances must differ, unlike {list(self.distances)}")
        formulas = [f for f in FORMULAS if self.max_correlation or f is not maximal_correlation]
        columns = product(map(int, self.distances), AGGREGATES[self.aggregate].items(), formulas)
        return [_feature(f, distance, *part, self.normalize) for distance, part, f in columns]

    def measure(self, batch: Batch, names: Sequence[str]) -> Floats:
        quantized = quantize(batch, int(self.levels), self.normalize, self.value_range, self.smooth)
        wanted, parts = set(names), AGGREGATES[self.aggregate]
        values: dict[str, Floats] = {}
        for distance in map(int, self.distances):
            own = {f: [f"{f.__name__}_d{distance}_{part}" for part in parts] for f in FORMULAS}
            if formulas := [f for f in FORMULAS if wanted.intersection(own[f])]:
                found = self._at_distance(quantized[:, 1:-1, 1:-1], distance, formulas)
                for formula, rows in zip(formulas, found, strict=True):
                    values.update(zip(own[formula], rows, strict=True))
        return np.array([values[name] for name in names]).T

    def _at_distance(self, quantized: Array, distance: int, formulas: list[Formula]) -> Floats:
        """The values as (formulas, parts of the aggregate, n)."""
        offsets = [(down * distance, right * distance) for down, right in OFFSETS.values()]
        pools = [offsets] if self.aggregate == "merged" else [[offset] for offset in offsets]
        values = np.empty((len(formulas), len(pools), len(quantized)))
        has_pairs = np.empty(values.shape[1:], bool)
        for k, pool in enumerate(pools):
            m = count_pairs(quantized, int(self.levels), pool)
            has_pairs[k] = m.pairs > 0
            values[:, k] = [formula(m) for formula in formulas]
        values[:, ~has_pairs] = 0
        if self.aggregate != "mean-range":
            return values
        mean = ratio(values.sum(axis=1), has_pairs.sum(axis=0))
        spread = np.ptp(np.where(has_pairs, values, mean[:, None]), axis=1)
        return np.stack([mean, spread], axis=1)

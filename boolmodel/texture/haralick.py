"""Haralick's fourteen features of a co-occurrence matrix (Haralick, Shanmugam and Dinstein 1973).

Levels count from 1 and entropies are in bits, as in the IBSI standard. The symbols are those of
`boolmodel.texture.cooccurrence`. Each function gives one value per matrix.
"""

from collections.abc import Callable, Sequence
from functools import cache
from itertools import product
from typing import TypeAlias

import numpy as np

from boolmodel.core.arrays import Array, Floats, ratio
from boolmodel.errors import BoolmodelError, check_choice, check_number
from boolmodel.texture.batches import Batch
from boolmodel.texture.cooccurrence import Cooccurrence, count_pairs
from boolmodel.texture.descriptor import Descriptor, Feature
from boolmodel.texture.grey_levels import check_grey_settings, needs_of, quantize

MAX_LEVELS = 4096
MAX_DISTANCE = 10_000
MAX_DISTANCES = 100

OFFSETS = {0: (0, 1), 45: (-1, 1), 90: (-1, 0), 135: (-1, -1)}
"""Haralick's angles as (rows down, columns right), at distance 1."""


def angular_second_moment(m: Cooccurrence) -> Floats:
    """f1 = sum p(i, j)^2. From 1 / L^2 to 1, which a flat region has."""
    return ratio(m.add_up(m.count * m.entry), 2 * m.pairs**2)


def contrast(m: Cooccurrence) -> Floats:
    """f2 = sum k^2 p_x-y(k), in levels squared."""
    return m.differences.mean_square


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
    return m.sums.mean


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
def _declare(
    distances: tuple[int, ...], aggregate: str, max_correlation: bool, normalize: str
) -> tuple[list[Feature], dict[str, tuple[int, int, Formula]]]:
    """The features, and by name the distance, the part of the aggregate and the formula of each."""
    features, columns = [], {}
    formulas = [f for f in FORMULAS if max_correlation or f is not maximal_correlation]
    parts = enumerate(AGGREGATES[aggregate].items())
    for distance, (k, (part, how)), formula in product(distances, parts, formulas):
        title, meaning = FORMULAS[formula]
        features.append(
            Feature(
                f"{formula.__name__}_d{distance}_{part}",
                f"{meaning} of pixels {distance} px apart ({how})",
                family="co-occurrence",
                needs=needs_of(normalize),
                title=f"{title} at {distance} px"
                + ("" if part in ("mean", "merged") else f", {how}"),
                quantity=title,
            )
        )
        columns[features[-1].name] = distance, k, formula
    return features, columns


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
        return list(self._declared()[0])

    def _declared(self) -> tuple[list[Feature], dict[str, tuple[int, int, Formula]]]:
        distances = tuple(map(int, self.distances))
        return _declare(distances, self.aggregate, bool(self.max_correlation), self.normalize)

    def histogram_size(self) -> int:
        return 4 * int(self.levels)

    def measure(self, batch: Batch, names: Sequence[str]) -> Floats:
        quantized = quantize(batch, int(self.levels), self.normalize, self.value_range, self.smooth)
        columns = self._declared()[1]
        wanted = [columns[name] for name in names]
        values: dict[tuple[int, Formula], Floats] = {}
        for distance in {distance for distance, _, _ in wanted}:
            formulas = list({formula for d, _, formula in wanted if d == distance})
            found = self._at_distance(quantized[:, 1:-1, 1:-1], distance, formulas)
            values |= {(distance, f): parts for f, parts in zip(formulas, found, strict=True)}
        return np.array([values[distance, f][part] for distance, part, f in wanted]).T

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

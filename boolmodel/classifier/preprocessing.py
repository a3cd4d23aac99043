"""The papers' two steps before the learner: feature pre-selection, and the treatment of outliers.

Features that rise and fall together tell a tree the same thing. So the features are clustered by
single linkage, the tree of clusters is cut at some height, and one feature of each cluster is kept.

By the box-plot rule of Tukey (1977), the *fences* stand 1.5 interquartile ranges below the lower
quartile and above the upper one. A value beyond a fence is an outlier.
"""

from dataclasses import dataclass

import numpy as np

from boolmodel.core.arrays import Floats, Ints
from boolmodel.errors import BoolmodelError
from boolmodel.geometry.components import union_find
from boolmodel.table import Table
from boolmodel.tree.gain import information

MAX_FEATURES = 10_000
TREATMENTS = ("clip", "missing")


@dataclass(frozen=True, eq=False)
class Dendrogram:
    """A tree of clusters, given as its merges from the lowest to the highest.

    Merge k joins the cluster of feature `first[k]` with that of feature `second[k]`, at the
    distance `heights[k]`.
    """

    first: Ints
    second: Ints
    heights: Floats

    def clusters(self, percent: float) -> Ints:
        """Cut at `percent` of the highest merge, and return the cluster of each feature."""
        low = self.heights <= percent / 100 * self.heights.max(initial=0)
        return union_find(len(self.heights) + 1, self.first[low], self.second[low])[0]


def standardized(values: Floats) -> Floats:
    """Scale each column to mean 0 and variance 1. Missing values and constant columns become 0."""
    known = ~np.isnan(values)
    mean = values.sum(axis=0, where=known) / np.maximum(known.sum(axis=0), 1)
    centred = np.where(known, values - mean, 0)
    spread = centred.std(axis=0)
    return centred / np.where(spread > 1e-12 * np.abs(mean), spread, np.inf)


def single_linkage(values: Floats) -> Dendrogram:
    """Cluster the columns by Euclidean distance.

    Single linkage merges along the edges of the minimum spanning tree, shortest first. Prim's
    algorithm grows that tree by always taking in the column that is nearest to it.

    >>> single_linkage(np.array([[0.0, 5.0, 1.0]])).heights.tolist()
    [1.0, 4.0]
    """
    count = values.shape[1]
    if count > MAX_FEATURES:
        raise BoolmodelError(f"pre-selection takes up to {MAX_FEATURES:,} features, not {count:,}")
    products = values.T @ values
    squares = products.diagonal()
    outside = np.ones(count, bool)
    gap, nearest = np.full(count, np.inf), np.zeros(count, int)
    newest = 0
    for _ in range(count - 1):
        outside[newest] = False
        distance = np.sqrt(np.maximum(squares + squares[newest] - 2 * products[newest], 0))
        closer = outside & (distance < gap)
        gap[closer], nearest[closer] = distance[closer], newest
        newest = int(np.where(outside, gap, np.inf).argmin())
    rising = 1 + np.argsort(gap[1:], kind="stable")
    return Dendrogram(nearest[rising], rising, gap[rising])


def best_gain(column: Floats, classes: Ints) -> float:
    """Return the information gain of the best threshold on a column, in bits per row."""
    order = np.argsort(column)[: np.count_nonzero(~np.isnan(column))]
    cuts = np.flatnonzero(np.diff(column[order]))
    if not len(cuts):
        return 0.0
    below = np.cumsum(classes[order, None] == np.arange(classes.max() + 1), axis=0, dtype=float)
    remaining = information(below[cuts]) + information(below[-1] - below[cuts])
    return float(information(below[-1]) - remaining.min()) / len(column)


def preselect(table: Table, classes: Ints, percent: float) -> list[int]:
    """Return the indices of the columns to keep, when the dendrogram is cut at `percent`.

    Of each cluster of numeric columns, the one with the highest information gain is kept. All
    nominal columns are kept.
    """
    numeric = np.array([attribute.values is None for attribute in table.attributes])
    kept = np.flatnonzero(~numeric).tolist()
    if numeric.any():
        columns = np.flatnonzero(numeric)
        clusters = single_linkage(standardized(table.values[:, columns])).clusters(percent)
        for cluster in range(clusters.max() + 1):
            members = columns[clusters == cluster].tolist()
            kept.append(max(members, key=lambda c: best_gain(table.values[:, c], classes)))
    return sorted(kept)


def box_plot_fences(table: Table) -> Floats:
    """Return the lower and the upper fence of each column, as an array (2, columns).

    A nominal column gets infinite fences. So does a column whose quartiles are equal, because in a
    count that is mostly 0, every other value would be an outlier.

    >>> box_plot_fences(Table.numeric(np.array([[1.0, 2, 3, 4, 50]]).T, ["x"])).tolist()
    [[-1.0], [7.0]]
    """
    fences = np.full((2, len(table.attributes)), [[-np.inf], [np.inf]])
    for column, attribute in enumerate(table.attributes):
        known = table.values[~np.isnan(table.values[:, column]), column]
        if attribute.values is None and len(known):
            lower, upper = np.percentile(known, [25, 75])
            if lower < upper:
                fences[:, column] = lower - 1.5 * (upper - lower), upper + 1.5 * (upper - lower)
    return fences


def fenced(table: Table, fences: Floats, treatment: str) -> Table:
    """Return the table with each outlier moved to its fence ("clip") or made "missing"."""
    clipped = table.values.clip(*fences)
    if treatment == "missing":
        clipped[clipped != table.values] = np.nan
    return Table(clipped, table.attributes)

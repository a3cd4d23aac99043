"""Order regions so that similar ones stand together, which lets many be labelled at once.

This is seriation by divisive clustering: 2-means cuts the rows in two, again and again, and the
order is that of the leaves of the resulting tree.
"""

import numpy as np

from boolmodel.core.arrays import Bools, Floats, Ints

COMPONENTS = 32  # principal components in which likeness is judged
ROUNDS = 8  # of 2-means, which starts near its answer


def likeness_order(features: Floats) -> Ints:
    """The indices of the rows of a (rows, features) table, with like rows next to each other.

    Only the ranks within each column count, so units and outliers do not matter.

    >>> likeness_order(np.array([[0.0], [9.0], [1.0], [8.0]])).tolist()
    [0, 2, 3, 1]
    """
    points = _principal_components(_ranks(features))
    order: list[int] = []
    waiting = [np.arange(len(points))]
    while waiting:
        rows = waiting.pop()
        side = _two_means(points[rows])
        if side.all() or not side.any():  # one row, or equal ones
            order += rows.tolist()
            continue
        # The half that comes first is nearer to what stands before, and farther from what follows.
        halves = [rows[side], rows[~side]]
        centres = np.array([points[half].mean(axis=0) for half in halves])
        cost = np.linalg.norm(centres - points[order[-1] if order else 0], axis=1)
        if waiting:
            cost -= np.linalg.norm(centres - points[waiting[-1]].mean(axis=0), axis=1)
        waiting += halves[::-1] if cost[0] <= cost[1] else halves
    return np.array(order, int)


def _ranks(features: Floats) -> Floats:
    """Each value's rank in its column, less the mean rank. Equal values get their average rank."""
    ranks = np.empty(features.shape)
    for k, column in enumerate(features.T):
        rising = np.sort(column)
        ranks[:, k] = rising.searchsorted(column) + rising.searchsorted(column, "right")
    centred: Floats = (ranks - len(features)) / 2
    return centred


def _principal_components(centred: Floats) -> Floats:
    """Project the rows on their main axes, and divide each by the root of its standard deviation.

    That goes halfway to whitening, so that many features that say the same do not drown the rest.
    """
    variances, axes = np.linalg.eigh(centred.T @ centred)
    kept = np.flatnonzero(variances > 1e-9 * variances.max(initial=0))[-COMPONENTS:]
    points: Floats = centred @ (axes[:, kept] / variances[kept] ** 0.25)
    return points


def _two_means(points: Floats) -> Bools:
    """Which of two clusters each point is in. The first cut is across the longest axis."""
    if not np.ptp(points, axis=0).any():
        return np.zeros(len(points), bool)
    centred = points - points.mean(axis=0)
    side: Bools = centred @ np.linalg.eigh(centred.T @ centred)[1][:, -1] > 0
    for _ in range(ROUNDS):
        if side.all() or not side.any():
            break
        one, other = centred[side].mean(axis=0), centred[~side].mean(axis=0)
        before, side = side, (centred - (one + other) / 2) @ (one - other) > 0
        if np.array_equal(side, before):
            break
    return side

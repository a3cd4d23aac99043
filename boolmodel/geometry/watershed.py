"""The watershed, upside down: divide a landscape into its hills.

Every pixel climbs to its highest neighbour until it stands on a peak; the pixels that reach one
peak are a hill. The *pass* between two hills is the highest level at which one can step from one
to the other. Rough ground has many petty peaks, so hills joined by a high pass are merged.
"""

import numpy as np

from boolmodel.core.arrays import Floats, Ints

_FORWARD = ((0, 1), (1, -1), (1, 0), (1, 1))  # with their opposites, the eight neighbours


def watershed(height: Floats, neck: float) -> Ints:
    """Number the hills of `height` 1..n. Pixels at or below 0 are the plain, and get 0.

    A hill stands alone if every pass on the way to a higher peak is below `neck` times its own
    peak. On a distance transform, that cuts an object where it narrows to `neck` times the width
    of its smaller part. `neck` is at most 1, which keeps every peak, a level one as one hill.

    >>> ridge = np.array([[1.0, 5, 2, 9, 7, 8, 0]])
    >>> watershed(ridge, neck=0.8).tolist()
    [[1, 1, 2, 2, 2, 2, 0]]
    """
    # With a rim of plain around it, a neighbour is a fixed step away in the flattened image.
    padded = np.pad(height, 1)
    level = padded.ravel()
    steps = [down * padded.shape[1] + right for down, right in _FORWARD]
    land = np.flatnonzero(level > 0)

    uphill = land.copy()
    for step in steps + [-step for step in steps]:
        uphill = np.where(level[land + step] > level[uphill], land + step, uphill)
    peaks = land[uphill == land]
    peaks = peaks[np.argsort(level[peaks], kind="stable")]  # a higher number, a higher peak
    hill = np.zeros(len(level), np.intp)
    hill[peaks] = np.arange(1, len(peaks) + 1)
    hill[land] = hill[land[_follow(np.searchsorted(land, uphill))]]

    # Two neighbouring pixels on different hills are a crossing, at the level of the lower.
    starts = [land[(hill[land + step] != hill[land]) & (hill[land + step] > 0)] for step in steps]
    here = np.concatenate(starts)
    there = np.concatenate([start + step for start, step in zip(starts, steps, strict=True)])
    passes = np.minimum(level[here], level[there])
    merged = _merge(hill[here], hill[there], passes, neck * np.r_[0, level[peaks]])
    number = np.unique(merged, return_inverse=True)[1]
    labels: Ints = number[hill].reshape(padded.shape)[1:-1, 1:-1]
    return labels


def _merge(one: Ints, other: Ints, passes: Floats, limit: Floats) -> Ints:
    """The hill that each hill ends up in, given all crossings and each hill's limit for a pass.

    In a round, every hill looks at its highest pass, and joins the hill beyond if that is the
    higher one and the pass reaches the limit. Rounds go on until nothing moves.
    """
    # Of equal passes, that to the higher hill comes first, so level ground merges in one round.
    order = np.lexsort((-np.maximum(one, other), -passes))
    ends, passes = np.c_[one, other][order], passes[order]
    merged: Ints = np.arange(len(limit))
    while True:
        hills, first = np.unique(ends, return_index=True)  # sorted, so the first is the highest
        beyond = ends[first // 2].max(axis=1, initial=0)
        joins = (beyond > hills) & (passes[first // 2] >= limit[hills])
        if not joins.any():
            return merged
        merged[hills[joins]] = beyond[joins]
        merged = _follow(merged)
        ends = merged[ends]
        apart = ends[:, 0] != ends[:, 1]
        ends, passes = ends[apart], passes[apart]


def _follow(pointer: Ints) -> Ints:
    """Where each chain of pointers ends. Each round doubles the length of the jumps."""
    while not np.array_equal(further := pointer[pointer], pointer):
        pointer = further
    return pointer

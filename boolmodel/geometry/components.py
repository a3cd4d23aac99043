"""Connected components, by union-find over runs.

A *run* is a stretch of equal pixels in one row. An *object* is a connected region of one non-zero
value. Since equality is all that is asked of the values, one pass labels the objects of every slice
of a sliced image, and of every image in a stack.
"""

from dataclasses import dataclass

import numpy as np

from boolmodel.core.arrays import Array, Bools, Ints
from boolmodel.geometry.windows import corners


@dataclass(frozen=True, eq=False)
class LabelledRuns:
    """The runs of a framed image in reading order, those of value 0 included.

    Regions, too, are numbered in reading order, so that the frame is region 0. Other runs of zeros
    are left as regions by themselves.
    """

    start: Ints  # per run: the flat index of its first pixel
    length: Ints  # per run
    region: Ints  # per run: the region that it belongs to
    region_start: Ints  # per region: the flat index of its first pixel

    def totals(self, values: Array) -> Ints:
        """Each run's sum of `values`, which hold a small whole number for each pixel."""
        running = np.cumsum(values, dtype=np.int32)
        return np.diff(running[self.start + self.length - 1], prepend=np.int32(0))

    def region_at(self, pixels: Ints) -> Ints:
        """The regions of some pixels, given by their flat indices."""
        return self.region[np.searchsorted(self.start, pixels, side="right") - 1]


def union_find(count: int, first: Ints, second: Ints) -> tuple[Ints, Ints]:
    """Group `count` items, given that item `first[k]` is linked with item `second[k]`.

    Returns each item's group and each group's lowest item. All links are worked at once. In a round
    every root hooks on to the lowest root that it is linked with. A root that neither hooks nor is
    hooked on to has a lower neighbour next time, so two rounds at least halve the unfinished roots.

    >>> [part.tolist() for part in union_find(5, np.array([1, 4]), np.array([4, 2]))]
    [[0, 1, 1, 2, 1], [0, 1, 3]]
    """
    items = np.arange(count)
    parent = items.copy()
    while len(first):
        hooked = np.maximum(first, second)
        np.minimum.at(parent, hooked, np.minimum(first, second))
        _jump_to_roots(parent, hooked)
        first, second = parent.take(first), parent.take(second)
        apart = np.flatnonzero(first != second)
        first, second = first.take(apart), second.take(apart)
    _jump_to_roots(parent, items)
    roots = np.flatnonzero(parent == items)
    group = np.empty_like(parent)
    group[roots] = np.arange(len(roots))
    return group.take(parent), roots


def _jump_to_roots(parent: Ints, items: Ints) -> None:
    """Point `items` straight at their roots. Each jump to the grandparent halves the way there."""
    above = parent.take(items)
    while len(items):
        higher = parent.take(above)
        parent[items] = higher
        moving = higher != above
        if np.count_nonzero(moving) * 2 < len(items):  # Most have arrived, and need no more jumps.
            rest = np.flatnonzero(moving)
            items, higher = items.take(rest), higher.take(rest)
        above = higher


def _runs_at(pixels: Ints, start: Ints, begins: Bools) -> Ints:
    """The runs of some pixels: by searching if they are few, and else from a map of all."""
    if len(pixels) * 16 < start[-1]:
        return np.searchsorted(start, pixels, side="right") - 1
    return np.subtract(np.cumsum(begins, dtype=np.int32).take(pixels), 1, dtype=np.intp)


def connected_runs(framed: Array, connectivity: int) -> LabelledRuns:
    """Find the runs of a framed image and join those that touch, by 4 or 8 neighbours."""
    width = framed.shape[-1]
    pixels = framed.ravel()
    begins = np.concatenate([[True], pixels[1:] != pixels[:-1]])
    start = np.flatnonzero(begins)
    length = np.diff(start, append=pixels.size)

    a, b, c, d = corners(framed)
    # Two runs that lie one above the other need one link only: where the later of them begins.
    down = np.flatnonzero((b == d) & (b != 0) & ((a != b) | (c != d)))
    upper, lower = [down + 1], [down + width + 1]
    if connectivity == 8:
        # A diagonal adds something only where both rows change value between its ends.
        both_change = (a != b) & (c != d)
        falling = np.flatnonzero(both_change & (a == d) & (a != 0))
        rising = np.flatnonzero(both_change & (b == c) & (b != 0))
        upper += [falling, rising + 1]
        lower += [falling + width + 1, rising + width]
    first, second = _runs_at(np.concatenate(upper + lower), start, begins).reshape(2, -1)
    region, first_run = union_find(len(start), first, second)
    return LabelledRuns(start, length, region, start[first_run])


def label(image: Array, connectivity: int = 8) -> Ints:
    """Number the objects of an image 1..n in reading order; 0 stays 0.

    >>> label(np.array([[1, 0, 2], [0, 1, 2]])).tolist()
    [[1, 0, 2], [0, 1, 2]]
    >>> label(np.array([[1, 0, 2], [0, 1, 2]]), connectivity=4).tolist()
    [[1, 0, 2], [0, 3, 2]]
    """
    framed = np.pad(image, 1)
    runs = connected_runs(framed, connectivity)
    is_object = framed.ravel()[runs.region_start] != 0
    number = np.cumsum(is_object, dtype=np.int32) * is_object
    labels: Ints = np.repeat(number[runs.region], runs.length).reshape(framed.shape)
    return labels[1:-1, 1:-1]

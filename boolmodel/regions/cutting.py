"""The boxes in which the regions of a label image are cut out of a picture."""

from collections.abc import Iterable

import numpy as np

from boolmodel.core.arrays import Array
from boolmodel.errors import BoolmodelError


def bounding_boxes(labels: Array) -> dict[int, tuple[int, int, int, int]]:
    """Return the box around each non-zero label, in rising order of the labels.

    A box is (top, left, bottom, right). As in a slice, the bottom and right are just outside it.

    >>> bounding_boxes(np.array([[0, 7, 7], [2, 0, 7]]))
    {2: (1, 0, 2, 1), 7: (0, 1, 2, 3)}
    """
    # Only the first and the last pixel of a horizontal run can widen a box.
    flat, width = np.ravel(labels), labels.shape[1]
    begins = np.r_[True, flat[1:] != flat[:-1]]
    begins[::width] = True
    starts = np.flatnonzero(begins)
    ends, found = np.r_[starts[1:], flat.size], flat[starts].astype(np.int64)
    runs = np.flatnonzero(found)
    if not len(runs):
        return {}
    runs = runs[np.argsort(found[runs], kind="stable")]
    values, each = np.unique(found[runs], return_index=True)
    first = np.minimum.reduceat(np.column_stack(np.divmod(starts[runs], width)), each)
    last = np.maximum.reduceat(np.column_stack(np.divmod(ends[runs] - 1, width)), each)
    return dict(zip(values.tolist(), map(tuple, np.c_[first, last + 1].tolist()), strict=True))


def widened_boxes(
    labels: Array, margin: int, values: Iterable[int] | None = None
) -> list[tuple[int, tuple[slice, slice]]]:
    """Return each region's label, and its bounding box with `margin` pixels more on each side."""
    boxes, wide = bounding_boxes(labels), []
    for value in boxes if values is None else values:
        if value not in boxes:
            raise BoolmodelError(f"the mask has no region {value}; name a label that it holds")
        top, left, bottom, right = boxes[value]
        box = np.s_[max(top - margin, 0) : bottom + margin, max(left - margin, 0) : right + margin]
        wide.append((value, box))
    return wide

"""The lattice of pixel centres, whose spacing may differ from one axis to the next.

A *spacing* is the distance between neighbouring pixels along each axis, in the order of the array's
axes: (y, x) or (z, y, x). The *sides* are the same in units of the shortest, so (4, 1, 1) is a
stack whose layers lie four pixels apart. Lengths "in pixels" count that shortest side.
"""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from boolmodel.core.arrays import Floats
from boolmodel.errors import BoolmodelError, check_number

Spacing: TypeAlias = float | Sequence[float]
"""One length for square pixels or cubic voxels, or one for each axis."""

MOST_ELONGATED = 1000  # times as long as wide


def checked_spacing(spacing: Spacing, dimensions: int, name: str = "spacing") -> tuple[float, ...]:
    """A length for each axis. One that is not positive, or so extreme as to be a slip, is refused.

    >>> checked_spacing(0.5, 2), checked_spacing([4, 1, 1], 3)
    ((0.5, 0.5), (4.0, 1.0, 1.0))
    """
    lengths = np.ravel(np.array(spacing, dtype=object)).tolist()
    if len(lengths) not in (1, dimensions):
        axes = ",".join("ZYX"[-dimensions:])
        raise BoolmodelError(f"{name} must be one length, or one for each of {axes}: not {spacing}")
    for length in lengths:
        check_number(name, length, 1e-12, 1e12)
    if max(lengths) > MOST_ELONGATED * min(lengths):
        raise BoolmodelError(f"{name} {spacing} is too uneven; give all its lengths in one unit")
    return tuple(np.broadcast_to(np.array(lengths, float), dimensions).tolist())


def relative_sides(spacing: Spacing, dimensions: int, name: str = "spacing") -> tuple[float, ...]:
    """The sides of a pixel over its shortest, rounded so that a whole ratio is exactly whole.

    >>> relative_sides((0.3, 0.1, 0.1), 3)
    (3.0, 1.0, 1.0)
    """
    lengths = checked_spacing(spacing, dimensions, name)
    return tuple(round(length / min(lengths), 9) for length in lengths)


def direction_shares(directions: Floats) -> Floats:
    """The share of all lines in space that lie nearest to each of some directions, to 7 decimals.

    It is the area of the direction's Voronoi cell on the unit sphere, over that of a hemisphere.

    >>> direction_shares(np.eye(3)).tolist()
    [0.3333333, 0.3333333, 0.3333333]
    """
    units = directions / np.linalg.norm(directions, axis=1, keepdims=True)
    points = np.concatenate([units, -units])
    areas = [_cell_area(point, np.delete(points, k, axis=0)) for k, point in enumerate(units)]
    return np.array([round(area / (2 * np.pi), 7) for area in areas])


def _cell_area(centre: Floats, others: Floats) -> float:
    """The area of the part of the unit sphere that is nearer to `centre` than to the `others`."""
    # The cell lies on the inner side of a great circle for each other point. Its corners are those
    # crossings of two circles that lie outside none.
    normals = centre - others
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    crossings = np.cross(normals[:, None], normals).reshape(-1, 3)
    lengths = np.linalg.norm(crossings, axis=1)
    crossings = crossings[lengths > 1e-12] / lengths[lengths > 1e-12, None]
    corners = crossings[(crossings @ normals.T > -1e-10).all(axis=1)]

    sideways = np.cross(centre, corners[0])
    a = corners[np.argsort(np.arctan2(corners @ sideways, corners @ np.cross(sideways, centre)))]
    b = np.roll(a, -1, axis=0)
    # The triangles (centre, a, b) fill the cell. Van Oosterom and Strackee (1983) give their areas.
    halves = np.arctan2(np.cross(a, b) @ centre, 1 + (a + b) @ centre + np.sum(a * b, axis=1))
    return float(2 * halves.sum())

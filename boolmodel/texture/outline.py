"""The shape of the region itself, from its mask alone.

    A    its area, in pixels
    U    the length of its outline, holes included, by the Cauchy-Crofton formula

All sums are of whole numbers, so flips and quarter turns change no bit.
"""

import numpy as np

from boolmodel.core.arrays import Array, Bools, Floats, ratio
from boolmodel.geometry.binary import ahead, count
from boolmodel.geometry.blocks import strips
from boolmodel.texture.scale_space import ScaleSpace, cached

_QUADRANT = [(1, 0), (3, 1), (2, 1), (3, 2), (1, 1), (2, 3), (1, 2), (1, 3)]
NORMALS = np.array(_QUADRANT + [(-b, a) for a, b in _QUADRANT])
NORMALS = np.vstack([NORMALS, -NORMALS])
"""32 directions, once round. Each two neighbours span a parallelogram of area 1, so lines across
them that pass through pixel centres also meet in a pixel centre."""


def area(space: ScaleSpace) -> Floats:
    """A, the number of pixels in the region."""
    return space.domain_size(0).astype(float)


@cached
def perimeter(space: ScaleSpace) -> Floats:
    """U: pi / 2 times the crossings of the outline per unit length of line, times the area."""
    mask, width = space.packed_domain(0), space.mask().shape[2]
    steps = 1, width, width + 1, width - 1
    across, down, falling, rising = (count(mask ^ ahead(mask, step)) for step in steps)
    length: Floats = np.pi / 8 * ((across + down) + (falling + rising) / 2**0.5)
    return length


@cached
def variances(space: ScaleSpace) -> Floats:
    """The variances of the region along its long and its short axis, as (2, n)."""
    mask = space.mask()
    powers = [np.arange(size)[:, None] ** np.arange(3) for size in mask.shape[1:]]
    by_row = np.hstack([mask[:, rows] @ powers[1].astype(float) for rows in strips(mask)])
    # Python's whole numbers cannot overflow, so the mean is removed with no rounding error.
    m = (powers[0].T @ by_row.astype(np.int64)).astype(object).transpose(1, 2, 0)
    n = m[0, 0]
    yy, xx, xy = (
        n * m[2, 0] - m[1, 0] ** 2,
        n * m[0, 2] - m[0, 1] ** 2,
        n * m[1, 1] - m[1, 0] * m[0, 1],
    )
    total, gap = (yy + xx).astype(float), np.sqrt(((yy - xx) ** 2 + 4 * xy**2).astype(float))
    # A pixel is a unit square, which has a variance of its own.
    both: Floats = np.array([total + gap, total - gap]) / (2 * area(space) ** 2) + 1 / 12
    return both


@cached
def hull(space: ScaleSpace) -> Floats:
    """The pixels in the tightest polygon with sides across `NORMALS`, and its perimeter: (2, n)."""
    mask = space.mask()
    first, last = mask.argmax(axis=2), mask.shape[2] - 1 - mask[..., ::-1].argmax(axis=2)
    down, right = NORMALS.T[..., None, None]
    reach = down * np.arange(mask.shape[1]) + right * np.where(right > 0, last, first)
    support: Array = reach.max(axis=2, where=mask.any(axis=2), initial=-(2**40)).T
    # A side's length, in steps from one pixel centre to the next, follows from its neighbours.
    before, after = np.roll(NORMALS, 1, axis=0), np.roll(NORMALS, -1, axis=0)
    turn = before[:, 0] * after[:, 1] - before[:, 1] * after[:, 0]
    sides = np.roll(support, 1, axis=1) + np.roll(support, -1, axis=1) - turn * support
    pixels = ((support + 1) * sides).sum(axis=1) / 2 + 1  # Pick's theorem
    length = np.sort(sides * np.sqrt((NORMALS**2).sum(axis=1)), axis=1).cumsum(axis=1)[:, -1]
    return np.array([pixels, length + np.pi])  # The outline runs half a pixel further out.


def roundness(space: ScaleSpace) -> Floats:
    """4 pi A / U^2."""
    return ratio(4 * np.pi * area(space), perimeter(space) ** 2)


def elongation(space: ScaleSpace) -> Floats:
    """The ratio of the axes of the ellipse that has the region's variances."""
    return np.sqrt(ratio(*variances(space)))


def solidity(space: ScaleSpace) -> Floats:
    """A over the area of the hull."""
    return ratio(area(space), hull(space)[0])


def raggedness(space: ScaleSpace) -> Floats:
    """U over the perimeter of the hull."""
    return ratio(perimeter(space), hull(space)[1])


def ellipticity(space: ScaleSpace) -> Floats:
    """A over the area of the ellipse that has the region's variances."""
    return ratio(area(space), 4 * np.pi * np.sqrt(variances(space).prod(axis=0)))


def waviness(space: ScaleSpace) -> Floats:
    """U over 2 pi times the root mean square of that ellipse's half axes: about its perimeter."""
    return ratio(perimeter(space), 2 * np.pi * np.sqrt(2 * variances(space).sum(axis=0)))


SHAPE_MEASURES = area, elongation, roundness, solidity, raggedness, ellipticity, waviness


def show_mask(space: ScaleSpace) -> Bools:
    """The pixels that all of these measure."""
    return space.batch.mask

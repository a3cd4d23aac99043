"""The Minkowski functionals of a set in the plane: area, boundary length and Euler number.

All three are additive, so each is a sum over 2x2 windows of a number that depends only on what the
window shows. With the corners named

    a b
    c d

each functional is therefore a count of windows, such as those in which a and b differ.

Only windows wholly inside the mask are counted, so the edge of the mask is never boundary.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from boolmodel.core.arrays import Array, Bools, Floats, ratio
from boolmodel.geometry.binary import checked
from boolmodel.geometry.bitsets import Words, ahead, count, pack
from boolmodel.geometry.volumes import volume_functionals

# What a window adds to each sum. The columns are the windows that hold one pixel or three; three;
# four; a row; a column; a diagonal; and those in which a and d differ.
_WEIGHTS = np.array(
    [
        [1, 2, 4, 2, 2, 2, 0],  # pixels
        # Walking round a set turns once per object and once backwards per hole. A window with one
        # pixel is a quarter turn, one with three a quarter turn back, and a diagonal is two such.
        [1, -2, 0, 0, 0, -2, 0],  # quarter turns
        [1, 0, 0, 0, 2, 2, 0],  # crossings of the boundary by lines across,
        [1, 0, 0, 2, 0, 2, 0],  # by lines down,
        [0, 0, 0, 0, 0, 0, 1],  # by falling diagonals,
        [1, 0, 0, 2, 2, 0, -1],  # and by rising ones
    ],
    float,
)


@dataclass(frozen=True, eq=False)
class Functionals:
    """Densities, per unit area of the mask. All are 0 where the mask holds no window."""

    area: Floats  # 0..1
    boundary: Floats  # pixel widths per pixel
    euler: Floats  # objects minus holes per pixel; objects 8-connected
    anisotropy: Floats  # 0 if the boundary runs in all directions alike, about 1 for stripes


def set_functionals(sets: Words, mask: Words, width: int) -> Functionals:
    """The functionals of packed sets (..., words), in a framed mask whose rows have this width.

    Boundary length comes from the Cauchy-Crofton formula: it is pi / 2 times the mean number of
    crossings per unit length of a test line, here in four directions. In direction theta, that rate
    is about mean + amplitude * cos(2 (theta - theta0)); the anisotropy is amplitude / mean.
    """
    inside = mask & ahead(mask, 1)
    inside &= ahead(inside, width)
    lower = ahead(sets, width)
    a, b, c, d = (corner & inside for corner in (sets, ahead(sets, 1), lower, ahead(lower, 1)))
    top, bottom, left = a ^ b, c ^ d, a ^ c
    odd, both = top ^ bottom, top & bottom
    full_top, full_bottom = a & b, c & d
    diagonal = both & left
    kinds = (
        odd,
        odd & (full_top | full_bottom),
        full_top & full_bottom,
        left & ~(top | bottom),
        both ^ diagonal,
        diagonal,
        a ^ d,
    )
    tallies = count(np.array(kinds))
    sums = (_WEIGHTS @ tallies.reshape(len(kinds), -1)).reshape(-1, *tallies.shape[1:])
    pixels, quarter_turns, *crossings = sums / np.maximum(count(inside), 1)

    # A window holds two unit lengths of line across, two down, and sqrt(2) along each diagonal.
    across, down, falling, rising = map(np.divide, crossings, (2, 2, 2**0.5, 2**0.5))
    mean_rate = ((across + down) + (falling + rising)) / 4
    amplitude = np.hypot(across - down, falling - rising) / 2
    anisotropy = ratio(amplitude, mean_rate)
    return Functionals(pixels / 4, np.pi / 2 * mean_rate, quarter_turns / 4, anisotropy)


def threshold_functionals(ranks: Array, masks: Bools, levels: int) -> Functionals:
    """The functionals of the sets {rank >= t}, t = 1 .. levels - 1, each as (n, levels - 1).

    `ranks` is (n, h, w), of values 0 .. levels - 1.
    """
    ranks, masks = (np.pad(images, ((0, 0), (1, 1), (1, 1))) for images in (ranks, masks))
    sets = np.stack([pack(ranks >= t) for t in range(1, levels)], axis=1)
    return set_functionals(sets, pack(masks)[:, None], ranks.shape[2])


def minkowski_functionals(binary: ArrayLike, mask: ArrayLike | None = None) -> Any:
    """The Minkowski functionals of a binary image or volume, as densities in pixel units.

    The set is where `binary` is not 0, and only windows wholly inside `mask` are counted. An image
    gives `area`, `boundary`, `euler` and `anisotropy`, per unit area. A volume gives `volume`,
    `surface`, `mean_curvature` and `euler`, per unit volume. For totals, pad with background and
    multiply by the number of windows, which is one less than the number of pixels along each axis.

    >>> ring = np.pad(np.pad([[0]], 1, constant_values=1), 1)
    >>> float(minkowski_functionals(ring).euler), float(minkowski_functionals(ring).area)
    (0.0, 0.5)
    >>> cube = minkowski_functionals(np.pad(np.ones((3, 3, 3), bool), 1))
    >>> cube.volume * 4**3, cube.euler * 4**3
    (27.0, 1.0)
    """
    image = np.asanyarray(binary)
    image, inside = checked(image != 0 if image.ndim == 2 else image, mask)
    if image.ndim == 3:
        return volume_functionals(image, inside)
    inside = np.ones(image.shape, bool) if inside is None else inside != 0
    one = threshold_functionals(image[None], inside[None], 2)
    return Functionals(one.area[0, 0], one.boundary[0, 0], one.euler[0, 0], one.anisotropy[0, 0])

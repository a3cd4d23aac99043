"""The Minkowski functionals of a set in the plane: area, boundary length and Euler number.

All three are additive, so each is a sum over 2x2 windows of a number that depends only on what the
window shows. Count once how often each pattern occurs, and every functional is a weighted sum of
the counts. That holds for a grey image too: one count of its patterns gives the functionals of all
its threshold sets {f >= t}.

Only windows wholly inside the mask are counted, so the edge of the mask is never boundary.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from boolmodel.arrays import Array, Bools, Floats, ratio
from boolmodel.geometry.windows import strips


@dataclass(frozen=True, eq=False)
class Functionals:
    """Densities, per unit area of the mask. All are 0 where the mask holds no window."""

    area: Floats  # 0..1
    boundary: Floats  # pixel widths per pixel
    euler: Floats  # objects minus holes per pixel; objects 8-connected
    anisotropy: Floats  # 0 if the boundary runs in all directions alike, about 1 for stripes


@cache
def _pattern_weights(levels: int) -> Floats:
    """What each pattern adds to six sums, for each threshold: (levels^4, 6 * (levels - 1)).

    The weights are whole numbers, so the sums are exact, in whatever order they are added.
    """
    patterns = np.indices([levels] * 4).reshape(4, -1, 1)
    a, b, c, d = (patterns >= np.arange(1, levels)).astype(int)
    pixels = a + b + c + d
    # Walking round a set turns once per object and once backwards per hole. A window with one pixel
    # is a quarter turn, one with three a quarter turn back, and a diagonal pair is two such.
    quarter_turns = 1 * (pixels == 1) - (pixels == 3) - 2 * ((pixels == 2) & (a == d))
    crossings = [(a ^ b) + (c ^ d), (a ^ c) + (b ^ d), a ^ d, b ^ c]
    return np.hstack([pixels, quarter_turns, *crossings]).astype(float)


def threshold_functionals(ranks: Array, masks: Bools, levels: int) -> Functionals:
    """The functionals of the sets {rank >= t}, t = 1 .. levels - 1, each as (n, levels - 1).

    `ranks` is (n, h, w), of values 0 .. levels - 1. There are levels^4 patterns, so this suits a
    handful of levels; 15 is the most.

    Boundary length comes from the Cauchy-Crofton formula: it is pi / 2 times the mean number of
    crossings per unit length of a test line, here in four directions. In direction theta, that rate
    is about mean + amplitude * cos(2 (theta - theta0)); the anisotropy is amplitude / mean.
    """
    n, patterns = len(ranks), levels**4
    counts = np.zeros((n, patterns + 1))
    first_bin = np.arange(n)[:, None, None] * (patterns + 1)
    for rows in strips(ranks, overlap=1):
        rank, mask = ranks[:, rows].astype(np.uint16), masks[:, rows]
        pair, pair_inside = rank[..., :-1] * levels + rank[..., 1:], mask[..., :-1] & mask[..., 1:]
        # The corners are the four digits of a pattern's number. Bin 0 takes the windows left out.
        pattern = pair[:, :-1] * levels**2 + pair[:, 1:] + 1
        pattern *= pair_inside[:, :-1] & pair_inside[:, 1:]
        counts += np.bincount((first_bin + pattern).ravel(), minlength=counts.size).reshape(n, -1)
    windows = np.maximum(counts[:, 1:].sum(axis=1, keepdims=True), 1)
    means = counts[:, 1:] @ _pattern_weights(levels) / windows
    pixels, quarter_turns, across, down, falling, rising = np.split(means, 6, axis=1)

    # A window holds two unit lengths of line across, two down, and sqrt(2) along each diagonal.
    across, down, falling, rising = across / 2, down / 2, falling / 2**0.5, rising / 2**0.5
    mean_rate = ((across + down) + (falling + rising)) / 4
    amplitude = np.hypot(across - down, falling - rising) / 2
    anisotropy = ratio(amplitude, mean_rate)
    return Functionals(pixels / 4, np.pi / 2 * mean_rate, quarter_turns / 4, anisotropy)


def minkowski_functionals(binary: Array, mask: Bools | None = None) -> Functionals:
    """The functionals of one binary image, as single numbers.

    >>> ring = np.pad(np.pad([[0]], 1, constant_values=1), 1)
    >>> float(minkowski_functionals(ring).euler), float(minkowski_functionals(ring).area)
    (0.0, 0.5)
    """
    inside = np.ones(binary.shape, bool) if mask is None else mask
    one = threshold_functionals(binary[None] != 0, inside[None], 2)
    return Functionals(one.area[0, 0], one.boundary[0, 0], one.euler[0, 0], one.anisotropy[0, 0])

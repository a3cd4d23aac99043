"""Smoothing, derivatives and distances, in exact integer arithmetic.

A threshold set changes when a rounding error moves one pixel across the threshold, and ordinary
smoothing rounds differently once a picture is turned. So pictures are first put on a grid of whole
numbers, 0 .. TOP, and every step ends on that grid again. The sums in between stay below 2^24,
which float32 holds exactly. Flips, quarter turns and bit depth then change nothing at all.

Every function takes stacks (n, h, w) that are 0 outside their masks, the frame included.
"""

import math
from itertools import pairwise
from typing import Literal, TypeAlias

import numpy as np

from boolmodel.core.arrays import Array, Bools, Floats
from boolmodel.geometry.blocks import filter_in_strips, strips

TOP = 2**19

PASSES = {2: (1,), 4: (1, 1), 8: (2, 2), 16: (4, 4), 32: (8, 8)}
"""The passes that lead from the width w / 2 to the width w, by the spacing of their taps.

A pass of [1 2 1] / 4 with its taps s apart adds s^2 / 2 to the variance. So these lead to Gaussians
of about sigma = 0.7, 1.2, 2.3, 4.6 and 9.2 pixels (the "a trous" scheme)."""

Weights: TypeAlias = dict[int, Array]
"""For each spacing of the taps, the sum of those that fall inside a mask."""


def on_grid(values: Array, mask: Bools, low: Floats, high: Floats) -> Array:
    """Map `low` .. `high` to 0 .. TOP inside the mask, with 0 outside."""
    span = np.where(high > low, high - low, np.inf)
    grid = np.empty(mask.shape, np.float32)
    for rows in strips(grid):
        scaled = values[:, rows] - low
        scaled /= span
        scaled *= TOP
        grid[:, rows] = np.rint(scaled.clip(0, TOP, out=scaled), out=scaled)
    grid *= mask
    return grid


def hue_on_grid(one: Array, other: Array, mask: Bools, brightest: Floats) -> Array:
    """One channel's share of two, on the grid.

    A little white light is added to both, or the noise of black pixels would be the most vivid
    colour.
    """
    white = np.where(brightest > 0, brightest / 64, 1)
    grid = np.empty(mask.shape, np.float32)
    for rows in strips(grid):
        first, second = (np.maximum(channel[:, rows], 0) + white for channel in (one, other))
        second += first
        first *= TOP
        first /= second
        grid[:, rows] = np.rint(first, out=first)
    grid *= mask
    return grid


def next_scale(grid: Array, mask: Bools, width: int, weights: Weights | None = None) -> Array:
    """The next level of the scale space: f_width, given f_(width / 2).

    Only pixels inside the mask take part. Calls with the same mask save time if they are given the
    same dictionary of `weights`, at first empty.
    """
    steps = PASSES[width]
    if weights is not None and len(strips(grid)) == 1:
        return _smoothed(steps, weights, grid, mask)
    return filter_in_strips(lambda *parts: _smoothed(steps, {}, *parts), sum(steps), grid, mask)


def _smoothed(steps: tuple[int, ...], weights: Weights, grid: Array, mask: Bools) -> Array:
    """Passes of equal step. Each gives a pixel the weighted mean of its neighbours in the mask."""
    # With `step` zeros between the rows and between the images, all can be worked as one long row.
    # The frames give two of those zeros.
    step, (n, height, width) = steps[0], grid.shape
    gap = max(step - 2, 0)
    shape, pictures = (n, height + gap, width + gap), np.s_[:, :height, :width]
    down = step * (width + gap)
    reach = down + step

    def laid_out(images: Array) -> Array:
        row = np.zeros(reach + math.prod(shape) + reach, images.dtype)
        row[reach:-reach].reshape(shape)[pictures] = images
        return row

    def one_two_one(row: Array) -> Array:
        """[1 2 1] is [1 1] twice. The row loses `reach` at either end."""
        for apart in down, down, step, step:
            row = row[:-apart] + row[apart:]
        return row

    if step not in weights:
        inside = laid_out(mask.view(np.uint8))
        weight, inside = one_two_one(inside), inside[reach:-reach]
        with np.errstate(divide="ignore"):  # An infinite weight leaves 0 outside the mask.
            weights[step] = np.divide(weight + (1 - inside), inside, dtype=np.float32)
    row = laid_out(grid)
    smooth = row[reach:-reach]
    for _ in steps:
        np.rint(np.divide(one_two_one(row), weights[step], out=smooth), out=smooth)
    return np.ascontiguousarray(smooth.reshape(shape)[pictures])


def _either_side(images: Array, down: int, right: int, combine: np.ufunc) -> Array:
    """Combine each pixel's two neighbours in one direction. The frame gets any value."""
    flat, step = images.ravel(), down * images.shape[2] + right
    result = np.empty_like(flat)
    result[:step] = result[-step:] = 0
    combine(flat[2 * step :], flat[: -2 * step], out=result[step:-step])
    return result.reshape(images.shape)


def gradient(grid: Array, mask: Bools) -> list[Array]:
    """The differences down and across, over two pixels. One that leaves the mask is 0."""
    parts = []
    for direction in (1, 0), (0, 1):
        parts.append(_either_side(grid, *direction, np.subtract))
        parts[-1] *= _either_side(mask, *direction, np.logical_and) & mask
    return parts


def _length(one: Array, other: Array) -> Array:
    """The length of a vector, on the grid. Both arguments are overwritten."""
    one *= one
    one += np.square(other, out=other)
    length: Array = np.rint(np.sqrt(one, out=one), out=one)
    return length


def slope(grid: Array, mask: Bools) -> Array:
    """The length of the gradient, which is large on edges."""
    return _length(*gradient(grid, mask))


def laplacian(grid: Array) -> Array:
    """f_xx + f_yy, the sum of the principal curvatures: below 0 on a peak, above 0 in a pit."""
    total = _either_side(grid, 1, 0, np.add)
    total += _either_side(grid, 0, 1, np.add)
    total -= 4 * grid
    return total


def curvature_difference(grid: Array) -> Array:
    """sqrt((f_xx - f_yy)^2 + (2 f_xy)^2), the difference of the principal curvatures.

    It is large on a line, which bends one way only, and 0 at the centre of a round spot.
    """
    straight = _either_side(grid, 0, 1, np.add)
    straight -= _either_side(grid, 1, 0, np.add)
    diagonal = _either_side(grid, 1, 1, np.add)
    diagonal -= _either_side(grid, 1, -1, np.add)
    diagonal /= 2
    return _length(straight, diagonal)


def offsets(lag: int) -> list[tuple[int, int]]:
    """The whole steps (down, right) in four directions that are nearest to `lag` pixels long.

    >>> offsets(7)
    [(0, 7), (7, 0), (5, 5), (5, -5)]
    """
    step = round(lag / 2**0.5)
    return [(0, lag), (lag, 0), (step, step), (step, -step)]


def brighter_neighbours(grid: Array, radius: int) -> Array:
    """How many of each pixel's 8 neighbours, about `radius` pixels away, are brighter than it."""
    flat, brighter = grid.ravel(), np.zeros(grid.size, np.uint8)
    for down, right in offsets(radius):
        step = down * grid.shape[2] + right
        brighter[:-step] += (flat[step:] > flat[:-step]).view(np.uint8)
        brighter[step:] += (flat[:-step] > flat[step:]).view(np.uint8)
    return brighter.reshape(grid.shape)


def erosion_depth(sets: Bools, most: int) -> Array:
    """The number of erosions, up to `most`, that remove each pixel: 1 on the edge, 0 outside.

    Eroding by 4 and by 8 neighbours in turn gives the octagonal distance, which is close to the
    Euclidean one. The frame, whether it is in the sets or not, stays as it is.

    >>> erosion_depth(np.pad(np.ones((3, 4), bool), 1)[None], 9)[0, 2].tolist()
    [0, 1, 2, 2, 1, 0]
    """
    width, frame = sets.shape[2], sets.copy()
    frame[:, 1:-1, 1:-1] = False
    depth, left, frame = np.zeros(sets.size, np.uint8), sets.flatten(), frame.ravel()
    is_framed = frame.any()
    # These views follow `left` as it shrinks.
    above, here, below = left[: -2 * width], left[width:-width], left[2 * width :]
    for step in range(most):
        depth += left.view(np.uint8)
        upright = above & here
        upright &= below
        beside = upright if step % 2 else here
        np.logical_and(upright[1:-1], beside[:-2] & beside[2:], out=here[1:-1])
        if is_framed:
            left |= frame
        elif step % 2 and not np.count_nonzero(left):
            break
    return depth.reshape(sets.shape)


def percentiles(
    values: Array, mask: Bools, percents: tuple[int, ...], signed: bool = True
) -> Floats:
    """The values with these percentages of the masked pixels below them, as (percents, n).

    If not `signed`, they are those of the magnitudes.
    """
    sizes = np.array([np.count_nonzero(inside) for inside in mask])
    ends, pixels = sizes.cumsum(), values[mask]
    if not signed:
        np.abs(pixels, out=pixels)
    # For small whole numbers, NumPy's stable sort counts instead of comparing.
    kind: Literal["stable"] | None = "stable" if pixels.itemsize <= 2 else None
    for start, end in pairwise([0, *ends.tolist()]):
        pixels[start:end].sort(kind=kind)
    found: Floats = pixels[ends - sizes + np.outer(percents, sizes) // 100].astype(float)
    return found

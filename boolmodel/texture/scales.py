"""A scale space whose arithmetic is exact.

A threshold set changes when a rounding error moves one pixel across the threshold, and ordinary
smoothing rounds differently once a picture is turned. So pictures are first put on a grid of whole
numbers, 0 .. TOP, and every smoothing step ends on that grid again. The sums in between stay below
2^24, which float32 holds exactly. Flips, quarter turns and bit depth then change nothing at all.
"""

from collections.abc import Iterator

import numpy as np

from boolmodel.arrays import Array, Bools, Floats
from boolmodel.geometry.windows import strips, strips_with_halo

TOP = 2**19

# One pass of [1 2 1] / 4 with its taps `step` apart adds step^2 / 2 to the variance. These passes
# lead to Gaussians of about sigma = 0.7, 1.2, 2.3, 4.6 and 9.2 pixels (the "a trous" scheme).
PASSES = ((1,), (1, 1), (2, 2), (4, 4), (8, 8))


def on_grid(values: Array, mask: Bools, low: Floats, high: Floats) -> Array:
    """Map `low` .. `high` to 0 .. TOP inside the mask, with 0 outside."""
    span = np.where(high > low, high - low, np.inf)
    grid = np.empty(mask.shape, np.float32)
    for rows in strips(grid):
        grid[:, rows] = np.rint((values[:, rows] - low) / span * TOP).clip(0, TOP) * mask[:, rows]
    return grid


def scale_space(grid: Array, mask: Bools) -> Iterator[tuple[Array, Array]]:
    """Yield the picture with a smoother version, then that with a still smoother one, and so on.

    Only pixels inside the mask take part. Two arrays serve in turn, `grid` being the first. So the
    finer of a pair lasts only until the next, and the caller may overwrite it.
    """
    finer, coarser = grid, np.empty_like(grid)
    for steps in PASSES:
        for rows, near, own in strips_with_halo(finer, sum(steps)):
            coarser[:, rows] = _smoothed(finer[:, near], mask[:, near], steps)[:, own]
        yield finer, coarser
        finer, coarser = coarser, finer


def _smoothed(grid: Array, mask: Bools, steps: tuple[int, ...]) -> Array:
    """Passes of equal step. Each gives a pixel the weighted mean of its neighbours in the mask."""
    weight = np.maximum(_one_two_one(mask.view(np.uint8), steps[0]), 1)
    for step in steps:
        grid = _one_two_one(grid, step)
        grid /= weight
        np.rint(grid, out=grid)
        grid *= mask
    return grid


def _one_two_one(images: Array, step: int) -> Array:
    """Sums with the weights [1 2 1] down and across, taking zeros beyond the frame."""
    down = images + images
    down[:, step:] += images[:, :-step]
    down[:, :-step] += images[:, step:]
    both: Array = down + down
    both[..., step:] += down[..., :-step]
    both[..., :-step] += down[..., step:]
    return both


def slope(grid: Array, mask: Bools) -> Array:
    """The steepness, in grid units per two pixels. A difference that leaves the mask is 0."""
    steepness = np.zeros_like(grid)
    for rows in strips(grid, overlap=2):
        f, inside = grid[:, rows], mask[:, rows]
        down = (f[:, 2:] - f[:, :-2]) * (inside[:, 2:] & inside[:, :-2])
        across = (f[..., 2:] - f[..., :-2]) * (inside[..., 2:] & inside[..., :-2])
        squares = down[..., 1:-1] ** 2 + across[:, 1:-1] ** 2
        steepness[:, rows][:, 1:-1, 1:-1] = np.rint(np.sqrt(squares))
    steepness *= mask
    return steepness


def mean_magnitude(grid: Array, mask: Bools) -> Floats:
    """The mean of |grid| over each mask, outside which it is 0. Whole numbers add up exactly."""
    sums = sum(np.abs(grid[:, rows]).sum(axis=(1, 2), dtype=float) for rows in strips(grid))
    means: Floats = sums / np.array([np.count_nonzero(inside) for inside in mask])
    return means


def quantiles(values: Array, mask: Bools, percents: tuple[int, ...]) -> Floats:
    """The values with these percentages of the masked pixels below them, as (n, percents)."""
    found = np.empty((len(values), len(percents)))
    for image, inside, row in zip(values, mask, found, strict=True):
        in_order = image[inside]
        in_order.sort()
        row[:] = in_order[[percent * len(in_order) // 100 for percent in percents]]
    return found

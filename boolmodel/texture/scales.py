"""A scale space whose arithmetic is exact.

A threshold set changes when a rounding error moves one pixel across the threshold, and ordinary
smoothing rounds differently once a picture is turned. So pictures are first put on a grid of whole
numbers, 0 .. TOP, and every smoothing step ends on that grid again. The sums in between stay below
2^24, which float32 holds exactly. Flips, quarter turns and bit depth then change nothing at all.
"""

from collections.abc import Iterator

import numpy as np

from boolmodel.arrays import Array, Bools, Floats
from boolmodel.geometry.windows import strips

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


def scale_space(grid: Array, mask: Bools) -> Iterator[Array]:
    """Yield the picture, then ever smoother versions. Only pixels inside the mask take part."""
    yield grid
    for steps in PASSES:
        weight = _one_two_one(mask.view(np.uint8), steps[0])
        weight[~mask] = 1
        for step in steps:
            grid = _one_two_one(grid, step)
            grid /= weight
            np.rint(grid, out=grid)
            grid *= mask
        yield grid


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


def mean_inside(grid: Array, mask: Bools) -> Floats:
    """Each image's mean over its mask, outside which it is 0. Whole numbers add up exactly."""
    means: Floats = grid.sum(axis=(1, 2), dtype=float) / mask.sum(axis=(1, 2))
    return means


def quantiles(values: Array, mask: Bools, percents: tuple[int, ...]) -> Floats:
    """The values with these percentages of the masked pixels below them, as (n, percents)."""
    found = np.empty((len(values), len(percents)))
    for image, inside, row in zip(values, mask, found, strict=True):
        in_order = image[inside]
        in_order.sort()
        row[:] = in_order[[percent * len(in_order) // 100 for percent in percents]]
    return found

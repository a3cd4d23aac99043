"""The observation window of a binary image or volume, and estimation by minus sampling.

Each estimate is a frequency. Slide a test set over the image, keep the positions where it lies
wholly inside the window, and count those where it meets no grain. Nothing is assumed beyond the
frame or the mask, so there is no edge bias.

Pixels are points, so a box of sides (h, w) spans h + 1 by w + 1 pixels. Steps and boxes refer to
the last axes: a step (down, right) lies within each layer of a volume or of a stack of sections.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from operator import mul

import numpy as np
from numpy.typing import ArrayLike

from boolmodel.core.arrays import Array, Bools, Floats, Ints
from boolmodel.geometry.binary import Words, ahead, count, pack, split_pixels, unpack

AXES = (0, 1), (1, 0)  # the steps along a row and down a column
MARGIN = 2  # Pixels outside the window end each row, so that a short step never enters the next.


@dataclass(frozen=True, eq=False)
class Window:
    """The observed pixels, and those among them that no grain covers, as two bit sets."""

    shape: tuple[int, ...]
    bits: Words  # two sets: inside and vacant

    @staticmethod
    def of(binary: ArrayLike, mask: ArrayLike | None = None) -> "Window":
        """The window of a user's image or volume, whose grains are not 0."""
        covered, vacant = split_pixels(binary, mask)
        return Window.packed(covered | vacant, vacant)

    @staticmethod
    def packed(inside: Bools, vacant: Bools) -> "Window":
        """The window of two boolean arrays; `vacant` must lie within `inside`."""
        framed = np.zeros((2, *np.add(inside.shape, MARGIN)), bool)
        image = tuple(map(slice, inside.shape))
        framed[0][image], framed[1][image] = inside, vacant
        return Window(inside.shape, pack(framed.reshape(2, 1, -1)))

    def _unpacked(self, words: Words) -> Bools:
        framed = np.add(self.shape, MARGIN)
        return unpack(words, 1, int(framed.prod())).reshape(framed)[tuple(map(slice, self.shape))]

    @property
    def inside(self) -> Bools:
        return self._unpacked(self.bits[0])

    @property
    def vacant(self) -> Bools:
        return self._unpacked(self.bits[1])

    @property
    def covered(self) -> Bools:
        return self._unpacked(self.bits[0] ^ self.bits[1])

    @property
    def vacancy(self) -> float:
        """q, the share of the window that is vacant; NaN if the window is empty."""
        inside, vacant = count(self.bits).tolist()
        return float(vacant / inside) if inside else math.nan

    def ahead(self, step: Sequence[int]) -> Words:
        """Both sets, shifted so that each pixel holds the values one `step` further on."""
        strides = accumulate((side + MARGIN for side in reversed(self.shape)), mul, initial=1)
        offset = sum(int(by) * stride for by, stride in zip(step[::-1], strides, strict=False))
        return ahead(self.bits, offset)

    def swept(self, step: Sequence[int], steps: int, done: int = 0) -> "Window":
        """The grains dilated by a segment of so many `steps`, of which `done` are made already.

        Two segments end to end make a longer one, so the length can double each time.
        """
        window = self
        while done < steps:
            more = min(done + 1, steps - done)
            window = Window(self.shape, window.bits & window.ahead([more * by for by in step]))
            done += more
        return window

    def dilated(self, sides: Sequence[int], done: Sequence[int] = (0, 0, 0)) -> "Window":
        """The grains dilated by a box, of whose `sides` the part `done` is made already.

        The vacancy of the result estimates Q, the probability that the box misses the grains. A
        dilated Boolean model is a Boolean model of larger grains, with the same intensity.
        """
        window = self
        for axis, side in enumerate(sides):
            step = [int(other == axis) for other in range(len(sides))]
            window = window.swept(step, side, done[axis])
        return window

    def contact(self, box: Sequence[int], factors: Ints) -> Floats:
        """The contact distribution 1 - Q / q of a box, at rising multiples of its size.

        Q is the chance that the box misses the grains, and q the chance that a point does.
        """
        window, done, missed = self, [0] * len(box), []
        for factor in factors.tolist():
            sides = [factor * side for side in box]
            window, done = window.dilated(sides, done), sides
            missed.append(window.vacancy)
        return np.asarray(1 - np.array(missed) / (self.vacancy or math.nan))

    def hit_rate(self, step: Sequence[int]) -> float:
        """-log P(a short step from a vacant pixel ends on a vacant one), per unit of its length.

        It is NaN if no such step is seen.
        """
        (inside, vacant), (next_inside, next_vacant) = self.bits, self.ahead(step)
        # Each pair of pixels is a step forth and a step back.
        steps = count(vacant & next_inside) + count(inside & next_vacant)
        stays = 2 * count(vacant & next_vacant)
        return math.log(steps / stays) / math.hypot(*step) if stays else math.nan

    @cached_property
    def transposed(self) -> "Window":
        """The window with its rows and columns swapped."""
        return Window.packed(self.inside.mT, self.vacant.mT)

    def sections(self, axis: int, spacing: int = 1) -> "Window":
        """A stack of the plane sections of a volume that lie across `axis`, `spacing` apart."""
        sets = self.inside, self.vacant
        return Window.packed(*(np.moveaxis(pixels, axis, 0)[::spacing] for pixels in sets))

    def planes(self, spacing: int = 1) -> Iterator["Window"]:
        """An image itself, or a volume's three stacks of sections, one across each axis."""
        if len(self.shape) == 2:
            return iter([self])
        return (self.sections(axis, spacing) for axis in range(3))


def run_positions(runs: Array, lengths: Array) -> Array:
    """For each length k, in how many places k pixels and one more at either end fit into a run.

    `runs[n]` is the number of runs of n pixels, each of which offers n - k - 1 places.

    >>> run_positions(np.bincount([3, 5]), np.array([1, 2])).tolist()
    [4, 2]
    """
    (n,) = np.nonzero(runs)
    return np.asarray(np.maximum(n - lengths[:, None] - 1, 0) @ runs[n])

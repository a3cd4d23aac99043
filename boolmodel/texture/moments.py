"""The moments of a quantity, such as object area, in many groups at once.

m_k is the k-th central moment with divisor n. An empty group gives 0 throughout, and a group with
no spread gives 0 for everything that would divide by the spread.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from boolmodel.core.arrays import Array, Floats, Ints, ratio


@dataclass(frozen=True, eq=False)
class Distribution:
    """Values and the group of each, in matching portions. Results have one entry per group."""

    values: list[Array]
    groups: list[Ints]  # flat indices into `shape`
    shape: tuple[int, int]

    def add_up(self, terms: Iterable[Array | None]) -> Floats:
        """Each group's sum of `terms`, given in portions like the values; None counts 1 each."""
        sums = np.zeros(self.shape)
        for group, term in zip(self.groups, terms, strict=True):
            sums += np.bincount(group, term, sums.size).reshape(self.shape)
        return sums

    def central_moment(self, k: int) -> Floats:
        """m_k, the mean of (x - mean)^k."""
        portions = zip(self.values, self.groups, strict=True)
        return ratio(self.add_up((x - self.mean.take(g)) ** k for x, g in portions), self.count)

    @cached_property
    def count(self) -> Floats:
        return self.add_up(None for _ in self.groups)

    @cached_property
    def total(self) -> Floats:
        return self.add_up(self.values)

    @cached_property
    def mean(self) -> Floats:
        return ratio(self.total, self.count)

    @cached_property
    def std(self) -> Floats:
        """sqrt(m_2). Equal values with an inexact mean must still have no spread."""
        std = np.sqrt(self.central_moment(2))
        return np.where(std > 1e-9 * self.mean, std, 0)

    @property
    def variation(self) -> Floats:
        """The coefficient of variation, std / mean."""
        return ratio(self.std, self.mean)

    @property
    def skewness(self) -> Floats:
        """m_3 / std^3."""
        return ratio(self.central_moment(3), self.std**3)

    @property
    def kurtosis(self) -> Floats:
        """The excess m_4 / std^4 - 3, which is 0 for a normal distribution."""
        return ratio(self.central_moment(4) - 3 * self.std**4, self.std**4)

"""Otsu's threshold (IEEE Trans. SMC 9, 1979): the cut that sets two classes furthest apart."""

import numpy as np

from boolmodel.arrays import Array


def otsu_threshold(values: Array) -> float:
    """The t that maximises n0 n1 (m0 - m1)^2, the between-class variance but for a factor.

    n0 and m0 are the count and mean of the values at or below t; n1 and m1 of those above. Every
    value that occurs is tried, so there are no bins to choose. The lowest of equal cuts is taken.
    If all values are equal, that value is returned and nothing lies above it.

    >>> otsu_threshold(np.array([10, 11, 12, 50, 52]))
    12.0
    """
    levels, counts = np.unique(values, return_counts=True)
    if len(levels) == 1:
        return float(levels[0])
    n = np.cumsum(counts, dtype=float)
    total = np.cumsum(counts * (levels.astype(float) - float(levels[0])))
    n0, n1 = n[:-1], n[-1] - n[:-1]
    m0, m1 = total[:-1] / n0, (total[-1] - total[:-1]) / n1
    return float(levels[np.argmax(n0 * n1 * (m0 - m1) ** 2)])

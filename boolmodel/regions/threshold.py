"""The threshold of Otsu (1979), which best separates the dark pixels from the bright ones."""

import numpy as np

from boolmodel.core.arrays import Array


def otsu_threshold(values: Array) -> float:
    """Return the threshold t that maximises the variance between the dark and the bright class.

    That variance is proportional to n0 n1 (m0 - m1)^2, where n0 and m0 are the count and the mean
    of the values at or below t, and n1 and m1 those of the values above it. Every value that occurs
    is tried, so there are no bins to choose. Of equally good thresholds, the lowest is returned.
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

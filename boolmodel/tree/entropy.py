"""Entropy of class counts, in bits.

A count is a sum of row weights, so it need not be whole. For counts c with total W and entropy H,

    phi(x) = x log2 x            T(c) = phi(W) - sum of phi(c_i) = W H

T, the information, adds up over the branches of a test without any weighting.
"""

import numpy as np

from boolmodel.core.arrays import Array, Floats
from boolmodel.core.arrays import first_best as first_best


def phi(x: Array) -> Floats:
    """x log2 x, and its limit 0 at 0."""
    result: Floats = np.log2(np.maximum(x, 1e-15))
    result *= x
    return result


def information(counts: Array) -> Floats:
    """T over the last axis: the bits needed to name the class of every row; 0 for no rows.

    >>> information(np.array([[4, 4], [8, 0]])).tolist()
    [8.0, 0.0]
    """
    result: Floats = phi(counts.sum(axis=-1)) - phi(counts).sum(axis=-1)
    return result


def two_way_information(part: Floats, whole: Floats) -> Floats:
    """T of the two counts `part` and `whole - part`, element by element."""
    return phi(whole) - phi(part) - phi(whole - part)

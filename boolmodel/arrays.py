"""Short names for the array types in signatures, whose shapes docstrings give; and one helper."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Bools: TypeAlias = NDArray[np.bool_]
Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.integer[Any]]


def ratio(top: Array, bottom: Array) -> Floats:
    """top / bottom, or 0 where bottom is 0."""
    quotient = np.zeros(np.broadcast(top, bottom).shape)
    np.divide(top, bottom, out=quotient, where=bottom != 0)
    return quotient

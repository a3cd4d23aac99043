"""Find scale bars that are burnt into a picture.

A drawn edge lies between the same two rows of pixels along its whole length. No cell has such an
edge: it is blurred by the optics, and it curves.
"""

import numpy as np

from boolmodel.core.arrays import Bools, Floats
from boolmodel.geometry.morphology import dilate, erode

_SHORTEST = 64  # pixels. The edge of a cell stays in one row that long only if its radius is 500.
_LETTERING = 24  # pixels above and below an edge, for the bar's body and its caption


def find_scale_bars(grey: Floats, noise: float) -> Bools:
    """Return a mask of the pixels on and around long, exactly horizontal or vertical edges.

    `noise` is the standard deviation of the pixel noise, in the units of `grey`.
    """
    bars: Bools = _around_horizontal_edges(grey, noise) | _around_horizontal_edges(grey.T, noise).T
    return bars


def _around_horizontal_edges(grey: Floats, noise: float) -> Bools:
    """Find long runs where grey jumps between two rows, and widen them to cover a caption."""
    step = np.abs(np.diff(grey, axis=0, append=grey[-1:]))
    beside = np.pad(step, ((2, 2), (0, 0)), constant_values=np.inf)
    # A thin line has a second edge close by, so it is enough that one side is calm.
    abrupt = step > 3 * np.minimum(beside[:-4], beside[4:]) + 5 * noise
    abrupt[:, [0, -1]] = False  # An edge must be long enough within the frame.
    middles = erode(abrupt, (0, _SHORTEST // 2))
    return dilate(middles, (_LETTERING, _SHORTEST // 2 + 4))

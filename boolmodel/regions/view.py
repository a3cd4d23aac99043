"""The field of view of an endoscope frame: the area inside the dark, uniform surround.

Brightness alone cannot separate the surround from the dark lumen, but the view is convex.
"""

import numpy as np

from boolmodel.core.arrays import Array, Bools
from boolmodel.geometry.components import label, on_frame
from boolmodel.geometry.morphology import erode, opening

_DIRECTIONS = 64


def field_of_view(image: Array) -> Bools:
    """Return a mask (h, w) of the pixels in view, for a grey or colour frame.

    The surround's colour is read from the corners, and the view is the convex hull of what differs
    from it. If the frame has no surround, every pixel with a finite value is in view.

    >>> frame = np.pad(np.full((60, 80), 200), 10)
    >>> frame[30:50, 40:60] = 0  # the lumen
    >>> field_of_view(frame)[40, [5, 20, 50]].tolist()
    [False, True, True]
    """
    # (channels, h, w), since NumPy reduces along a short last axis slowly.
    planes = np.atleast_3d(np.ma.filled(image.astype(np.float32), np.nan))
    colours = np.ascontiguousarray(np.moveaxis(planes, 2, 0))
    finite = np.asarray(np.isfinite(colours).all(axis=0))
    np.copyto(colours, 0, where=~finite)
    colours -= min(colours.min(), 0)
    white = np.quantile(colours.max(axis=0), 0.99)
    # A little way in from the corners, since video often has a line of another shade at its edge.
    inset = min(finite.shape) // 50
    corners = colours[:, [inset, -1 - inset]][..., [inset, -1 - inset]].reshape(-1, 4).T
    surround = np.median(corners, axis=0)
    agreeing = np.abs(corners - surround).max(axis=1) <= white / 25
    if surround.max() > white / 4 or agreeing.sum() < 3:
        return finite

    difference = np.abs(colours - surround[:, None, None]).max(axis=0)
    pieces = label(opening(difference > white / 25, inset))  # Opening removes burnt-in text.
    area = np.bincount(pieces.ravel())
    area[0] = 0
    if area.max() < pieces.size / 10:  # small bright things on a dark ground, not a view
        return finite
    view = convex_hull((area >= area.max() / 4)[pieces])
    # A box blanked out of the view joins the surround and, unlike the lumen, has its very colour.
    blank = label(opening(difference == 0, inset))
    view &= ~np.isin(blank, on_frame(blank)) | (blank == 0)
    inside: Bools = erode(view, 2) & finite  # The rim is blurred with the surround.
    return inside


def convex_hull(binary: Bools) -> Bools:
    """Return the convex hull of the True pixels as a mask, approximated by a polygon of 64 sides.

    The sides face evenly spaced directions (c, s) = (cos a, sin a). A pixel (x, y) is inside if,
    for each direction, c x + s y is no larger than the largest such value of any True pixel.
    """
    rows = np.flatnonzero(binary.any(axis=1))
    height, width = binary.shape
    y = np.r_[rows, rows]
    x = np.r_[binary[rows].argmax(axis=1), width - 1 - binary[rows, ::-1].argmax(axis=1)]
    angle = np.linspace(0, 2 * np.pi, _DIRECTIONS, endpoint=False)[:, None]
    c, s = np.cos(angle), np.sin(angle)
    support = (c * x + s * y).max(axis=1, keepdims=True) + 1e-6
    # In each row, a side bounds x from above if c > 0 and from below if c < 0. In floating point c
    # is tiny rather than 0 for the level sides, whose bound then admits a row whole or not at all.
    bound = (support - s * np.arange(height)) / c
    left, right = bound[c[:, 0] < 0].max(axis=0), bound[c[:, 0] > 0].min(axis=0)
    hull: Bools = (left[:, None] <= np.arange(width)) & (np.arange(width) <= right[:, None])
    return hull

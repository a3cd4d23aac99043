"""Drawn fields and frames whose truth is known."""

import numpy as np

from boolmodel.geometry.resampling import blur


def discs(shape, centres, radius):
    y, x = np.indices(shape)
    truth = np.zeros(shape, int)
    for value, (row, column) in enumerate(centres, start=1):
        truth[np.hypot(y - row, x - column) < radius] = value
    return truth


def grid(radius=14):
    """Twelve discs, 3.5 radii apart and a little out of line."""
    centres = [(2 + 3.5 * i + 0.3 * (j % 2), 2 + 3.5 * j) for i in range(3) for j in range(4)]
    return discs((11 * radius, 15 * radius), radius * np.array(centres), radius)


def photograph(light, noise=2.0, seed=0):
    """`light` as a camera gives it: blurred, on a ground of 20, with noise."""
    return blur(light, 1) + np.random.default_rng(seed).normal(20, noise, light.shape)


def endoscope_frame(surround=11):
    """A colour frame and its round view, with a lumen in the middle as dark as the surround."""
    view = discs((150, 190), [(75, 100)], 70) > 0
    frame = np.random.default_rng(0).integers(90, 200, (150, 190, 3)).astype(np.uint8)
    frame[~view] = surround
    frame[55:95, 80:120] = surround
    return frame, view

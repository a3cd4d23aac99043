"""Heat maps: a frame tinted by the probability of a class."""

import numpy as np

from boolmodel.core.arrays import Array, Bools, Floats
from boolmodel.maps.sliding import ClassMap, class_map
from boolmodel.report.pictures import outline_overlay, sheet, to_rgb8

__all__ = ["ClassMap", "class_map", "heat_overlay", "heat_picture"]

CYAN = (0, 255, 255)
OPACITY = 0.55  # of the tint where a probability is 1


def heat_overlay(image: Array, heat: Floats) -> Array:
    """The image tinted cyan in proportion to `heat`, (h, w) from 0 to 1, and outlined above 0.5.

    Where `heat` is NaN nothing is known, and the image is dimmed.
    """
    known = np.isfinite(heat)
    opacity = np.where(known, OPACITY * heat, 0).astype(np.float32)
    kept = np.where(known, 1 - opacity, np.float32(0.5))
    picture = to_rgb8(image)
    for channel, tint in zip(picture.transpose(2, 0, 1), CYAN, strict=True):
        channel[:] = np.rint(kept * channel + opacity * tint)
    return outline_overlay(picture, heat > 0.5, CYAN)


def heat_picture(image: Array, heat: Floats, label: str, truth: Bools | None = None) -> Array:
    """`heat_overlay` with the true region outlined in yellow, and a legend below the frame."""
    picture, ground = heat_overlay(image, heat), np.full((16, 76), 110, np.uint8)
    levels = {"0": 0, "0.5": 0.5, "1": 1, "no answer": np.nan}
    keys = [(heat_overlay(ground, np.full(ground.shape, x)), text) for text, x in levels.items()]
    box = np.pad(np.ones((14, 74), bool), 1)
    keys.append((outline_overlay(ground, box, CYAN), "above 0.5"))
    if truth is not None:
        picture = outline_overlay(picture, truth)
        keys.append((outline_overlay(ground, box), "true mask"))
    width = max(picture.shape[1], 300)
    zoom = max(width // 600, 1)  # The legend grows with the picture, to stay legible.
    legend = sheet([f"Probability of {label}", keys], -(-width // zoom))
    legend = legend.repeat(zoom, axis=0).repeat(zoom, axis=1)[:, :width]
    padding = (0, 0), (0, width - picture.shape[1]), (0, 0)
    return np.vstack([np.pad(picture, padding, constant_values=255), legend])

"""Pictures of maps: a frame tinted by the probability of a class, or by each pixel's class."""

import colorsys
import re
from collections.abc import Sequence

import numpy as np

from boolmodel.core.arrays import Array, Bools, Floats
from boolmodel.maps.fractions import Area
from boolmodel.maps.pixels import PixelClassifier, PixelMap
from boolmodel.maps.sliding import ClassMap, class_map
from boolmodel.report.pictures import Captioned, outline_overlay, sheet, to_rgb8
from boolmodel.texture.batches import visible

__all__ = ["ClassMap", "class_map", "heat_overlay", "heat_picture", "phase_picture"]

CYAN = (0, 255, 255)
OPACITY = 0.55  # of the tint where a probability is 1
# Okabe and Ito's colours, which colour-blind readers can tell apart.
TINTS = "#e69f00", "#56b4e9", "#009e73", "#f0e442", "#0072b2", "#d55e00", "#cc79a7"
MAX_SIDE = 2000  # of a picture of phases, in pixels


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
    return _with_legend(picture, f"Probability of {label}", keys)


def phase_picture(
    image: Array, found: PixelMap, model: PixelClassifier, areas: Sequence[Area]
) -> Array:
    """The image in grey, tinted by class and hatched where unfamiliar, with a legend of `areas`.

    Of a large image only every n-th row and column is shown.
    """
    step = -(-max(found.labels.shape) // MAX_SIDE)
    labels, colours = found.labels[::step, ::step], _colours(model.colours_)
    grey = to_rgb8(visible(np.ma.filled(image[::step, ::step], 0))).mean(axis=2, keepdims=True)
    tints = colours[model.classes_.searchsorted(labels)]
    picture = np.where(labels[..., None] > 0, (1 - OPACITY) * grey + OPACITY * tints, 0)
    ground = np.full((16, 110, 3), 128)
    swatches = [(1 - OPACITY) * ground + OPACITY * colour for colour in colours]
    swatches.append(_hatched(ground, np.ones(ground.shape[:2], bool)))
    keys = []
    for swatch, area in zip(swatches, areas, strict=True):
        name = area.name if area.value is None else f"{area.value}: {area.name}"
        name = area.name if area.name == str(area.value) else name
        keys.append((swatch.astype(np.uint8), f"{name}\n{area.fraction:.1%}"))
    picture = _hatched(picture, found.unfamiliar[::step, ::step]).astype(np.uint8)
    return _with_legend(picture, "Area fractions", keys)


def _colours(painted: Sequence[str]) -> Array:
    """(classes, 3) colours: the painted one, or else one that differs from those before it."""
    colours: list[Sequence[float]] = []
    for k, code in enumerate(painted):
        code = code if re.fullmatch("#[0-9a-fA-F]{6}", code) else ""
        if code or k < len(TINTS):
            colours.append(list(bytes.fromhex((code or TINTS[k])[1:])))
        else:  # Steps of the golden ratio spread any number of hues.
            colours.append(colorsys.hsv_to_rgb(0.618 * k % 1, 1, 130 + 125 * (k % 2)))
    return np.array(colours, float)


def _hatched(picture: Array, where: Bools) -> Array:
    """The picture with black and white diagonal lines, of which one shows on any ground."""
    stripe = (np.add.outer(*map(np.arange, where.shape)) % 8)[..., None]
    return np.where(where[..., None] & (stripe < 4), 255 * (stripe < 2), picture)


def _with_legend(picture: Array, title: str, keys: Sequence[Captioned]) -> Array:
    width = max(picture.shape[1], 300)
    zoom = max(width // 600, 1)  # The legend grows with the picture, to stay legible.
    legend = sheet([title, keys], -(-width // zoom))
    legend = legend.repeat(zoom, axis=0).repeat(zoom, axis=1)[:, :width]
    padding = (0, 0), (0, width - picture.shape[1]), (0, 0)
    return np.vstack([np.pad(picture, padding, constant_values=255), legend])

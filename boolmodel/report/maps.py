"""Heat maps: a frame tinted by the probability of a class."""

import numpy as np

from boolmodel.core.arrays import Array, Bools, Floats
from boolmodel.maps.sliding import ClassMap, class_map
from boolmodel.report.pictures import outline_overlay, to_rgb8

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
    picture = heat_overlay(image, heat)
    picture = picture if truth is None else outline_overlay(picture, truth)
    width = max(picture.shape[1], 300)
    padding = (0, 0), (0, width - picture.shape[1]), (0, 0)
    legend = _heat_legend(width, label, with_truth=truth is not None)
    return np.vstack([np.pad(picture, padding, constant_values=255), legend])


def _heat_legend(width: int, label: str, *, with_truth: bool) -> Array:
    """The scale of tints and a key to the outlines. It grows with the picture, to stay legible."""
    from PIL import Image, ImageDraw

    em = max(width // 60, 13)
    canvas = Image.new("RGB", (width, 11 * em // 2), "white")
    pen, ground = ImageDraw.Draw(canvas), np.full((em, 10 * em), 110, np.uint8)

    def write(x: float, y: float, text: str) -> None:
        pen.text((x * em, y * em), text, "#222", font_size=em)

    def paste(x: float, y: float, swatch: Array) -> None:
        canvas.paste(Image.fromarray(swatch), (round(x * em), round((y + 0.15) * em)))

    write(0.5, 0.5, f"Probability of {label}")
    write(0.5, 2.1, "0")
    opacity = np.linspace(0, OPACITY, 10 * em)[:, None]
    paste(1.5, 2.1, np.rint((1 - opacity) * to_rgb8(ground) + opacity * CYAN).astype(np.uint8))
    write(12, 2.1, "1")
    square, whole = ground[:, :em], np.pad(np.ones((em - 2, em - 2), bool), 1)
    keys = [
        ("above 0.5", outline_overlay(square, whole, CYAN)),
        ("no answer", to_rgb8(square // 2)),
    ]
    if with_truth:
        keys.append(("true mask", outline_overlay(square, whole)))
    for place, (text, swatch) in enumerate(keys):
        paste(0.5 + 7.5 * place, 3.7, swatch)
        write(2 + 7.5 * place, 3.7, text)
    return np.array(canvas)

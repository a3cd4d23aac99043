"""The picture at the top of the README: a new texture on its way through the default tree."""

import textwrap
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from boolmodel import TextureClassifier, explain, sample_textures
from boolmodel.report.pictures import region_tile
from drawings import save_png

INK, GREY, BLUE, CARD = "#222", "#666", "#0072b2", "#f1f4f7"
WIDTH, HEIGHT = 1000, 500
CARD_LEFT, CARD_RIGHT, CARD_HEIGHT, CARD_GAP = 300, 984, 172, 32
SHOWN = 2  # terms of each sum


def paste(canvas, tile, left, top):
    canvas.paste(Image.fromarray(tile), (left, top))


def arrow(pen, start, end):
    start, end = np.array(start), np.array(end)
    along = (end - start) / np.hypot(*(end - start))
    base, across = end - 12 * along, 7 * along[::-1]
    pen.line([tuple(start), tuple(base)], GREY, 3)
    pen.polygon([tuple(end), tuple(base + across), tuple(base - across)], GREY)


def question(canvas, stage, image, top):
    """A card for one sum: the terms that speak most for the answer, their sets, and the total."""
    pen, bottom = ImageDraw.Draw(canvas), top + CARD_HEIGHT
    pen.rounded_rectangle([CARD_LEFT, top, CARD_RIGHT, bottom], 10, CARD)
    # A set that is nearly empty, or covers half of the image, shows little at this size.
    drawable = [r for r in stage.reasons if r.pixels is not None and 0.05 < r.pixels.mean() < 0.4]
    reasons = sorted(drawable, key=lambda reason: -reason.contribution)[:SHOWN]
    for number, reason in enumerate(reasons):
        left = CARD_LEFT + 12 + 276 * number
        paste(canvas, region_tile(image, None, 128, reason.pixels), left, top + 10)
        pen.text((left + 138, top + 10), f"{reason.contribution:+.1f}", BLUE, font_size=24)
        pen.text((left + 138, top + 42), textwrap.fill(reason.title, 16), INK, font_size=15)
    rest = round(stage.total, 1) - sum(round(reason.contribution, 1) for reason in reasons)
    left = CARD_LEFT + 12 + 276 * SHOWN
    pen.text((left, top + 10), f"{rest:+.1f}", BLUE, font_size=24)
    pen.text((left, top + 42), "the rest of\nthe sum", INK, font_size=15)
    outcome = f"The total of {stage.total:+.1f} rules out {' and '.join(stage.step.ruled_out)}."
    pen.text((CARD_LEFT + 12, top + 145), outcome, INK, font_size=17)
    arrow(pen, (CARD_LEFT + 76, bottom + 4), (CARD_LEFT + 76, bottom + CARD_GAP - 4))


def draw(folder: Path) -> None:
    images, labels = sample_textures(per_class=40)
    image = sample_textures(per_class=1, rng=1)[0][1]
    why = explain(TextureClassifier().fit(images, labels), image)
    canvas = Image.new("RGB", (WIDTH, HEIGHT), "white")
    pen = ImageDraw.Draw(canvas)

    pen.text((16, 10), "Learn from examples", INK, font_size=20)
    for number, (example, label) in enumerate(zip(images[::40], labels[::40], strict=True)):
        left, top = 16 + 120 * (number % 2), 44 + 122 * (number // 2)
        paste(canvas, region_tile(example, None, 96), left, top)
        pen.text((left, top + 98), label, GREY, font_size=15)
    pen.text((16, 306), "Give it a new image", INK, font_size=20)
    paste(canvas, region_tile(image, None, 128), 16, 340)
    pen.line([(156, 404), (272, 404)], GREY, 3)
    pen.line([(272, 405), (272, 117)], GREY, 3)
    arrow(pen, (271, 118), (CARD_LEFT - 4, 118))

    title = "Each question adds up points, from sets of pixels that you can see"
    pen.text((CARD_LEFT, 10), title, INK, font_size=20)
    for number, stage in enumerate(why.stages):
        question(canvas, stage, image, 44 + (CARD_HEIGHT + CARD_GAP) * number)
    answer = f"{why.label}, with a confidence of {100 * why.confidence:.1f} %"
    pen.text((CARD_LEFT + 12, 456), answer, BLUE, font_size=26)
    save_png(folder / "overview.png", np.array(canvas))

"""The figure of spec/how-to/phases.md: from a few strokes to a map of phases."""

from pathlib import Path

import numpy as np

from boolmodel import PixelClassifier, simulate_discs
from boolmodel.geometry.morphology import erode
from boolmodel.geometry.resampling import blur
from boolmodel.maps.fractions import areas
from boolmodel.report.maps import phase_picture
from boolmodel.report.pictures import sheet, to_rgb8
from drawings import save_png

SHAPE = 400, 400
NAMES, COLOURS = {1: "matrix", 2: "grains"}, {1: "#56b4e9", 2: "#e69f00"}


def specimen(rng):
    """Rough grains in a smooth matrix that is just as bright, and where the grains lie."""
    grains = simulate_discs(SHAPE, 0.00018, 28, rng)
    fine, coarse = (blur(rng.normal(size=SHAPE), sigma) for sigma in (0.7, 2))
    texture = np.where(grains, fine / fine.std(), coarse / coarse.std())
    return np.uint8(np.clip(128 + 20 * texture + rng.normal(0, 3, SHAPE), 0, 255)), grains


def draw(folder: Path) -> None:
    rng = np.random.default_rng(0)
    image, grains = specimen(rng)
    y, x = np.indices(SHAPE)
    lines = (y + 15 * np.sin(x / 40) + 60) % 110 < 4
    strokes = lines * (1 * erode(~grains, 4) + 2 * erode(grains, 4))
    model = PixelClassifier().fit([image], [strokes], names=NAMES, colours=COLOURS)
    painted = to_rgb8(image)
    for value, colour in COLOURS.items():
        painted[strokes == value] = list(bytes.fromhex(colour[1:]))

    new, _ = specimen(rng)
    new[300:330, 270:380] = 255  # a scale bar
    found = model.classify(new)
    overlay = phase_picture(new, found, model, areas(model, found))
    tiles = [
        (painted, "strokes on one image"),
        (overlay, "the overlay of another, with a scale bar"),
    ]
    save_png(folder / "phases.png", sheet([tiles], 840))

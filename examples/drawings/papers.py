"""The figure of spec/papers.md: five shapes and their raggedness."""

from pathlib import Path

import numpy as np

from boolmodel import RandomSet, simulate_discs
from boolmodel.geometry.components import label
from boolmodel.report.pictures import sheet, to_rgb8
from drawings import save_png


def raggedness(shape):
    """u^2 / (4 pi A) of one object, as the papers' descriptor measures it."""
    names = ["area_mean_s1", "contour_mean_s1"]
    slicer = RandomSet(slices=2, normalize="none")
    [(area, contour)] = slicer.transform([shape * np.uint8(255)], features=names)
    return contour**2 / (4 * np.pi * area)


def draw(folder: Path) -> None:
    y, x = np.mgrid[-90:90, -90:90]
    radius = np.hypot(y, x)
    clumps = label(np.pad(simulate_discs((160, 160), 0.007, 6, rng=1), 10))
    shapes = {
        "a disc": radius < 60,
        "a square": np.maximum(abs(y), abs(x)) < 55,
        "a 4:1 rectangle": np.maximum(4 * abs(y), abs(x)) < 80,
        "a ring": (radius > 30) & (radius < 60),
        "a clump of discs": clumps == 1 + np.bincount(clumps.ravel())[1:].argmax(),
    }
    tiles = [(to_rgb8(shape), f"{name}: {raggedness(shape):.1f}") for name, shape in shapes.items()]
    save_png(folder / "raggedness.png", sheet([tiles], 972))

"""Simulated textures beside spoilt copies of them."""

from pathlib import Path

import numpy as np

from boolmodel import sample_textures
from boolmodel.classifier.augmentation import spoilt
from boolmodel.report.pictures import sheet
from drawings import save_png


def tile(image):
    return np.dstack([image.repeat(2, axis=0).repeat(2, axis=1)] * 3)


def draw(folder: Path) -> None:
    rng, rows = np.random.default_rng(1), []
    for image in sample_textures(1)[0][1::2]:
        copies = [(tile(spoilt(image, rng)), "copy") for _ in range(5)]
        rows.append([(tile(image), "original"), *copies])
    save_png(folder / "copies.png", sheet(rows, 880))

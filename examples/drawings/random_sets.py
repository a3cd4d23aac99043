"""Simulated random sets, and the sets that the descriptors cut from a grey image."""

from pathlib import Path

import numpy as np

from boolmodel import RandomSet
from boolmodel.geometry.resampling import blur
from boolmodel.germgrain.simulate import (
    grey_texture,
    simulate_clusters,
    simulate_discs,
    simulate_segments,
)
from boolmodel.report.pictures import sheet, slice_tiles, to_rgb8
from drawings import save_png


def two_kinds_of_grain(side):
    """Small bright discs and large dark ones, a little blurred and noisy."""
    rng = np.random.default_rng(3)
    bright = simulate_discs((side, side), 0.005, (1.5, 3), rng)
    dark = simulate_discs((side, side), 0.001, (5, 8), rng)
    sharp = grey_texture([(bright, 100), (dark, -70)], rng, background=110, noise=10)
    return blur(sharp, 1)


def slices():
    """The papers' figure, for S = 7."""
    return sheet([slice_tiles(RandomSet(slices=7), two_kinds_of_grain(96), None, 192)], 828)


def boolean_models():
    """The kinds of model that can be simulated."""
    rng, shape = np.random.default_rng(0), (192, 192)
    models = {
        "discs of one radius": simulate_discs(shape, 0.003, 6, rng),
        "discs of random radius": simulate_discs(shape, 0.003, (1, 10), rng),
        "segments": simulate_segments(shape, 0.003, (10, 40), rng),
        "clusters of discs": simulate_clusters(shape, 0.0005, 2.5, rng, members=14, spread=12),
        "two models in grey": two_kinds_of_grain(192),
    }
    return sheet([[(to_rgb8(image), name) for name, image in models.items()]], 1032)


def draw(folder: Path) -> None:
    save_png(folder / "slices.png", slices())
    save_png(folder / "boolean-models.png", boolean_models())

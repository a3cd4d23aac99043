"""The figures of spec/regions.md: a field on its way to cells, and a frame to patches."""

from pathlib import Path

import numpy as np

from boolmodel import segment, simulate_discs
from boolmodel.geometry.grey import otsu_threshold
from boolmodel.geometry.morphology import distance_transform, opening, watershed
from boolmodel.geometry.resampling import blur
from boolmodel.regions.view import field_of_view
from boolmodel.regions.windows import label_windows, window_positions
from boolmodel.report.pictures import cell_overlay, outline_overlay, patch_overlay, sheet, to_rgb8
from drawings import save_png

SIDE = 180
CELL_COLOURS = np.uint8([(0, 0, 0), (86, 180, 233), (230, 159, 0), (0, 158, 115), (204, 121, 167)])


def discs(shape, circles):
    """The union of discs, each given as its row, column and radius."""
    y, x = np.indices(shape)
    return np.any([np.hypot(y - row, x - column) < r for row, column, r in circles], axis=0)


def tools():
    """Four cells, two of which touch, and specks of dirt, through the four tools in turn."""
    rng, shape = np.random.default_rng(1), (SIDE, SIDE)
    cells = discs(shape, [(45, 45, 27), (50, 135, 24), (122, 66, 30), (130, 116, 26)])
    specks = simulate_discs(shape, 0.001, (1.5, 3), rng)
    field = blur(100.0 * (cells | specks), 1) + rng.normal(30, 9, shape)
    bright = field > otsu_threshold(field)
    opened = opening(bright, 3)
    depth = blur(distance_transform(opened), 2) * opened
    return [
        (to_rgb8(field), "a field"),
        (to_rgb8(bright), "above Otsu's threshold"),
        (to_rgb8(opened), "after an opening"),
        (to_rgb8(depth), "the distance transform"),
        (CELL_COLOURS[watershed(depth, 0.85)], "its watershed"),
    ]


def uneven_field():
    """Dim, bright and touching cells under uneven light: Otsu alone, and the default."""
    rng, shape = np.random.default_rng(2), (240, 308)
    dim = [(45, 50, 21), (120, 40, 19), (195, 70, 22), (205, 200, 20), (110, 302, 21)]
    bright = [(60, 150, 22), (85, 182, 21), (145, 125, 20), (45, 255, 20), (180, 262, 21)]
    light = 45.0 * discs(shape, dim) + 90.0 * discs(shape, bright)
    field = blur(light, 1) + np.linspace(10, 110, shape[1]) + rng.normal(0, 5, shape)
    return [
        (to_rgb8(field), "a field under uneven light"),
        (to_rgb8(field > otsu_threshold(field)), "Otsu's threshold alone"),
        (cell_overlay(field, segment(field)), "the default: whole cells yellow, cut cells blue"),
    ]


def frame_and_patches():
    """A round view with a dark lumen, and a patch of coarser texture for a polyp."""
    rng, shape = np.random.default_rng(0), (240, 308)
    view, polyp = discs(shape, [(120, 154, 140)]), discs(shape, [(130, 208, 62)])
    lumen = blur(1.0 * discs(shape, [(85, 85, 34)]), 6)
    fine, coarse = (simulate_discs(shape, 0.13 / r**2, r, rng) for r in (1.5, 3.5))
    light = blur(0.7 + 0.2 * np.where(polyp, coarse, fine), 0.8) * (1 - lumen) * view
    frame = np.uint8(12 + light[..., None] * (240, 150, 130))
    found = field_of_view(frame)
    positions, marked = label_windows(polyp, window_positions(found, 24, 24), 24)
    return [
        (frame, "a frame, with a dark lumen"),
        (outline_overlay(frame, found), "its field of view"),
        (patch_overlay(frame, positions, marked, 24), "patches: polyp yellow, normal blue"),
    ]


def draw(folder: Path) -> None:
    save_png(folder / "regions-tools.png", sheet([tools()], 972))
    save_png(folder / "regions-cells.png", sheet([uneven_field()], 972))
    save_png(folder / "regions-patches.png", sheet([frame_and_patches()], 972))

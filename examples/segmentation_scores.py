"""Score both ways of finding cells against nuclei that people outlined.

    python examples/segmentation_scores.py

Reads $BOOLMODEL_DATA/nuclei: images/ and labels/ hold files of the same names, and the part of a
name before the first dash is its set. Without that data, simulated fields stand in.
"""

import os
import time
from pathlib import Path

import numpy as np

from boolmodel.files.images import read_image
from boolmodel.geometry.resampling import blur
from boolmodel.regions.cells import segment, segment_as_paper


def count_matches(found, truth):
    """The pairs of objects with intersection over union above 1/2, then the objects on each side.

    No object can be in two such pairs, so there is no assignment to solve.
    """
    overlap = np.zeros((int(found.max()) + 1, int(truth.max()) + 1))
    np.add.at(overlap, (found, truth), 1)
    found_area, true_area = overlap.sum(axis=1), overlap.sum(axis=0)
    union = found_area[:, None] + true_area - overlap
    pairs = (2 * overlap > union)[1:, 1:].sum()
    return np.array([pairs, np.count_nonzero(found_area[1:]), np.count_nonzero(true_area[1:])])


def real_fields(folder):
    sets = {}
    for path in sorted((folder / "images").glob("*.png")):
        field = read_image(path), read_image(folder / "labels" / path.name)
        sets.setdefault(path.name.split("-")[0], []).append(field)
    return sets


def simulated_field(rng):
    """Discs of uneven brightness on a jittered grid, under a lamp that fades to one side."""
    y, x = np.mgrid[:420, :420]
    truth = np.zeros(y.shape, int)
    for value, cell in enumerate(np.ndindex(7, 7), start=1):
        centre = 30 + 60 * np.array(cell) + rng.uniform(-14, 14, 2)
        truth[np.hypot(y - centre[0], x - centre[1]) < rng.uniform(15, 21)] = value
    brightness = np.r_[0, rng.uniform(40, 100, truth.max())]
    return blur(brightness[truth], 1.5) + x / 10 + rng.normal(0, 3, y.shape), truth


def main():
    if data := os.environ.get("BOOLMODEL_DATA"):
        sets = real_fields(Path(data) / "nuclei")
    else:
        sets = {"simulated": [simulated_field(np.random.default_rng(seed)) for seed in range(3)]}
    print(f"{'set':10} {'recipe':11} {'F1':>5} {'matched':>8} {'found':>6} {'true':>5} seconds")
    for name, fields in sets.items():
        for recipe, find_cells in ("default", segment), ("hep2-paper", segment_as_paper):
            start = time.process_time()
            results = [(find_cells(image).labels, truth) for image, truth in fields]
            seconds = (time.process_time() - start) / len(fields)
            matched, found, true = sum(count_matches(*pair) for pair in results)
            f1 = 2 * matched / (found + true)
            print(f"{name:10} {recipe:11} {f1:5.3f} {matched:8} {found:6} {true:5} {seconds:7.2f}")


if __name__ == "__main__":
    main()

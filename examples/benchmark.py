"""Our speed beside that of compiled peers: same process, same inputs, one thread each.

    python examples/benchmark.py [DATA] [--quick]

Results are first checked to agree. Each line then gives the peer's time over ours, from the best of
several turns each. The inputs are simulated unless DATA, the folder of real data, is given. The
peers come with the `dev` extra.
"""

import argparse
import csv
import time
from functools import partial
from pathlib import Path

import cv2
import mahotas
import numpy as np
from skimage.feature import local_binary_pattern
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_limits

import boolmodel as bm
from boolmodel.files.inputs import read_input
from boolmodel.geometry.grey import to_grey
from boolmodel.geometry.smoothing import gaussian

SLICES = 12


def opencv_slices(images, masks):
    """The seven features of each slice, from OpenCV's components and contours."""
    table = np.zeros((len(images), SLICES, 7))
    for row, image, mask in zip(table, images, masks or [None] * len(images), strict=True):
        levels = image.astype(np.uint16) * SLICES // 256
        if mask is not None:
            levels[~mask] = SLICES
        for t in range(SLICES):
            binary = (levels == t).view(np.uint8)
            count, labels, stats, _ = cv2.connectedComponentsWithStats(binary, connectivity=8)
            if count > 1:
                lengths = np.zeros(count)
                for border in cv2.findContours(binary, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]:
                    lengths[labels[border[0, 0, 1], border[0, 0, 0]]] += cv2.arcLength(border, True)
                a, u = stats[1:, cv2.CC_STAT_AREA], lengths[1:]
                row[t] = a.sum(), 0, count - 1, a.mean(), a.std(), u.mean(), u.std()
        row[:, 1] = row[:, 0] / row[:, 0].sum()
    return table.reshape(len(images), -1)


def mahotas_coo1(images):
    how = {"return_mean_ptp": True, "use_x_minus_y_variance": True}
    table = np.array([mahotas.features.haralick(image, **how) for image in images])
    table[:, 5] += 2  # Its levels count from 0.
    return table


def lbp_histograms(images, masks):
    """Uniform local binary patterns at radii 1, 2 and 3."""
    return [
        np.bincount(local_binary_pattern(image, 8 * r, r, "uniform")[mask].astype(int))
        for image, mask in zip(images, masks, strict=True)
        for r in (1, 2, 3)
    ]


def simulated(share):
    """Smooth noise of the real inputs' sizes, and two tables. `share` of as many, to be quick."""
    rng = np.random.default_rng(0)

    def picture(height, width):
        smooth = gaussian(rng.normal(size=(height, width)), 3)
        return (128 + 250 * smooth + rng.normal(0, 2, smooth.shape)).clip(0, 255).astype(np.uint8)

    def table(rows, columns, classes):
        y = rng.integers(0, classes, int(rows * share))
        return rng.normal(size=(len(y), columns)) + rng.normal(size=(classes, columns))[y], y

    cells = [picture(*rng.integers(55, 90, 2)) for _ in range(int(2563 * share))]
    grids = (np.meshgrid(*(np.linspace(-1, 1, n) for n in c.shape), indexing="ij") for c in cells)
    return {
        "patches": [picture(33, 33) for _ in range(int(344 * share))],
        "200x200": [picture(200, 200) for _ in range(int(40 * share))],
        "field": [picture(int(966 * share), 1296)],
        "cells": cells,
        "masks": [np.hypot(*grid) < 0.7 for grid in grids],
        "wide": table(2500, 200, 6),
        "letter": table(20_000, 16, 26),
    }


def real(data):
    def listed(manifest, column):
        with (data / manifest).open() as file:
            return [row[column] for row in csv.DictReader(file)]

    def pictures(manifest, step=1):
        names = listed(manifest, "image")[::step]
        return [grey((data / manifest).parent / name) for name in names]

    def grey(path):
        return np.rint(to_grey(bm.read_image(path))).astype(np.uint8)

    cells = pictures("hep2/cells.csv")
    masks = [bm.read_mask(data / "hep2" / name) for name in listed("hep2/cells.csv", "mask")]
    letter = read_input(data / "uci/letter.arff")
    features = bm.MinkowskiCurves().transform(cells, masks)
    return {
        "patches": pictures("polyps/patches.csv", 8)[:344],
        "200x200": [p for p in pictures("kth-tips/textures.csv", 20) if p.shape == (200, 200)],
        "field": [grey(data / "hep2-fields/speckled.png")],
        "cells": cells,
        "masks": masks,
        "wide": (features[:, :400:2].copy(), np.array(listed("hep2/cells.csv", "label"))),
        "letter": (letter.table.values, np.array(letter.labels)),
    }


def race(work, peer_name, ours, peer, agree, turns):
    """Check that the results agree, then time the two in turn."""
    if not agree(ours(), peer()):
        raise SystemExit(f"{work}: the results differ")
    best = [np.inf, np.inf]
    for _ in range(turns):
        for side, contestant in enumerate([ours, peer]):
            # The first call after the other's turn finds the caches cold.
            for _ in range(2):
                start = time.perf_counter()
                contestant()
                best[side] = min(best[side], time.perf_counter() - start)
    print(f"{work:38} {peer_name:27} {1000 * best[0]:9.1f} {1000 * best[1]:9.1f}", end="")
    print(f" {best[1] / best[0]:7.2f}", flush=True)


def race_descriptors(inputs, run):
    def close(ours, theirs):
        return np.allclose(ours, theirs, rtol=1e-4, atol=1e-4)

    slices, coo1 = bm.RandomSet(SLICES, "none"), bm.Haralick(256, "none", max_correlation=False)
    for name in "patches", "200x200", "field", "cells":
        both = inputs[name], inputs["masks"] if name == "cells" else None
        ours, peer = partial(slices.transform, *both), partial(opencv_slices, *both)
        run(f"random set, {name}", "OpenCV", ours, peer, close)
    for name in "patches", "200x200", "field":
        ours, peer = partial(coo1.transform, inputs[name]), partial(mahotas_coo1, inputs[name])
        run(f"Haralick COO-1, {name}", "mahotas", ours, peer, close)
    both = inputs["cells"], inputs["masks"]
    ours, peer = partial(bm.MinkowskiCurves().transform, *both), partial(lbp_histograms, *both)
    # These are different features, so all that can agree is that every cell was measured.
    run("Minkowski curves, cells", "LBP, 3 radii", ours, peer, lambda a, b: 3 * len(a) == len(b))


def race_learners(inputs, run):
    tree = DecisionTreeClassifier(criterion="entropy", random_state=0)
    forest = {"n_estimators": 100, "criterion": "entropy", "random_state": 0}
    for work, table, ours, peer in [
        ("C45", "wide", bm.C45(), tree),
        ("C45", "letter", bm.C45(), tree),
        ("Bagging", "wide", bm.Bagging(trees=100), RandomForestClassifier(**forest)),
        ("Bagging", "wide", bm.Bagging(trees=100), ExtraTreesClassifier(**forest)),
    ]:
        X, y = inputs[table]
        # Two learners agree if, trained on half of the rows, they do about as well on the rest.
        scores = [model.fit(X[::2], y[::2]).score(X[1::2], y[1::2]) for model in (ours, peer)]
        alike = abs(scores[0] - scores[1]) < 0.02 + 3 * (1 / len(y)) ** 0.5
        for step, arguments in ("fit", (X, y)), ("predict", (X,)):
            calls = (partial(getattr(model, step), *arguments) for model in (ours, peer))
            name = f"{work} {step}, {len(y):,} x {X.shape[1]}"
            run(name, type(peer).__name__, *calls, lambda *_, alike=alike: alike)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", nargs="?", type=Path, help="the folder of real data")
    parser.add_argument("--quick", action="store_true", help="small inputs and one turn")
    args = parser.parse_args()
    cv2.setNumThreads(1)
    with threadpool_limits(1):
        inputs = real(args.data) if args.data else simulated(0.05 if args.quick else 1)
        run = partial(race, turns=1 if args.quick else 3)
        print(f"{'work':38} {'peer':27} {'ours, ms':>9} {'peer, ms':>9} {'ratio':>7}")
        race_descriptors(inputs, run)
        race_learners(inputs, run)


if __name__ == "__main__":
    main()

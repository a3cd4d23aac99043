"""The figures of spec/evaluation.md and spec/how-to/heat-maps.md: a leak, curves and a map."""

from pathlib import Path

import numpy as np
from PIL import Image

import boolmodel as bm
from boolmodel.germgrain.simulate import grey_texture
from boolmodel.report.charts import WIDTH, Panel, Series, line_chart, svg_picture
from boolmodel.report.evaluation import calibration_chart, coverage_chart, roc_chart
from boolmodel.report.maps import class_map, heat_picture


def draw(folder: Path) -> None:
    (folder / "leak.svg").write_text(leak(), "utf-8")
    (folder / "scores.svg").write_text(curves(), "utf-8")
    Image.fromarray(heat_map()).quantize(128).save(folder / "heat-map.png", optimize=True)


def leak() -> str:
    """Each of 60 patients has a value of their own, and a class that has nothing to do with it."""
    rng, counts = np.random.default_rng(0), [1, 2, 3, 5, 8, 12]
    found = np.zeros((2, len(counts), 8))
    for column, trial in np.ndindex(found.shape[1:]):
        patients = np.repeat(np.arange(60), counts[column])
        X = rng.normal(size=(60, 1))[patients] + rng.normal(0, 0.001, (len(patients), 1))
        tree = bm.C45(criterion="gain", pruning="none", min_cases=1)
        for row, groups in enumerate([None, patients]):
            result = bm.cross_validate(tree, X, patients % 2, groups=groups, folds=5)
            found[row, column, trial] = 100 * result.mean_class_accuracy
    names = "rows dealt at random", "patients kept whole"
    series = [Series(name, counts, y) for name, y in zip(names, found.mean(axis=2), strict=True)]
    axes = "rows for each patient", "mean class accuracy (%)"
    return line_chart([Panel("Labels that cannot be learnt", *axes, series)])


def curves() -> str:
    """The three charts of a report, for textures cut so small that they are often mistaken."""
    images, labels = bm.sample_textures(per_class=150, size=20)
    result = bm.cross_validate(bm.TextureClassifier(), images, labels, folds=5)
    charts = (chart(result) for chart in (roc_chart, calibration_chart, coverage_chart))
    parts = [f'<g transform="translate({k * WIDTH} 0)">{svg}</g>' for k, svg in enumerate(charts)]
    return svg_picture(3 * WIDTH, 390, "", parts)


def heat_map() -> np.ndarray:
    """A patch of fine grains among coarse ones."""
    rng = np.random.default_rng(0)

    def texture(shape: tuple[int, int], radius: float) -> np.ndarray:
        discs = bm.simulate_discs(shape, 0.4 / (np.pi * radius**2), radius, rng)
        return grey_texture([(discs, 80)], rng, background=70, noise=5)

    patches = [texture((24, 24), radius) for radius in [4] * 150 + [1.5] * 150]
    model = bm.TextureClassifier().fit(patches, ["coarse"] * 150 + ["fine"] * 150)
    y, x = np.mgrid[:220, :340]
    truth = np.hypot((y - 115) / 60, (x - 200) / 85) < 1
    frame = np.where(truth, texture(truth.shape, 1.5), texture(truth.shape, 4))
    frame = np.pad(frame, 12)
    return heat_picture(
        frame, class_map(model, frame).by_pixel()[..., 1], "fine", np.pad(truth, 12)
    )

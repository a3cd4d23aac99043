"""The figure of spec/answers.md: what is familiar, in two measurements."""

from pathlib import Path

import numpy as np

import boolmodel as bm
from boolmodel.classifier.novelty import NoveltyDetector
from boolmodel.core.dataset import Dataset
from boolmodel.report.charts import Panel, Series, line_chart
from boolmodel.table import Table

NAMES = ["variance_d1_mean", "contrast_d1_mean"]


def draw(folder: Path) -> None:
    images, labels = bm.sample_textures(per_class=20)
    descriptor = bm.Haralick(normalize="none")
    values = descriptor.transform(images, features=NAMES)
    names, classes = np.unique(labels, return_inverse=True)
    regions = Dataset((), Table.numeric(values, NAMES))
    found = NoveltyDetector.fit(regions, NAMES, classes, np.arange(len(labels)) % 5)

    angles = np.linspace(0, 2 * np.pi, 60)
    ring = (
        found.limit
        * np.c_[np.cos(angles), np.sin(angles)]
        @ np.linalg.inv(found.gaussians.whitening)
    )
    series = []
    for k, name in enumerate(names):
        series += [Series(name, *point[:, None]) for point in np.sqrt(values[classes == k])]
        series.append(Series(name, *(found.gaussians.means[k] + ring).T))
    strangers = [
        np.zeros((64, 64)),
        np.random.default_rng(0).normal(128, 14, (64, 64)),
        np.tile(np.linspace(50, 200, 64), (64, 1)),
    ]
    roots = np.sqrt(descriptor.transform(np.uint8(strangers), features=NAMES))
    series += [Series("black, noise and a ramp", *point[:, None]) for point in roots]
    panel = Panel(
        "Inside a ring is familiar", "root of the variance", "root of the contrast", series
    )
    (folder / "familiarity.svg").write_text(line_chart([panel]), encoding="utf-8")

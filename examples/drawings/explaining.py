"""The figures of spec/explaining.md: one measurement in three images, and among the classes."""

from pathlib import Path

import boolmodel as bm
from boolmodel.files.images import write_image
from boolmodel.report.charts import strip_plot
from boolmodel.report.explanation import reason_tiles
from boolmodel.report.pictures import sheet


def draw(folder: Path) -> None:
    images, labels = bm.sample_textures(per_class=20)
    classifier = bm.TextureClassifier(bm.RandomSet(slices=2, smooth=1), bm.C45()).fit(
        images, labels
    )
    new, _ = bm.sample_textures(per_class=1, rng=1)
    why = bm.explain(classifier, new[0], training=(images, labels))
    stage = why.stages[0]
    [reason] = stage.reasons
    picture = sheet([f"{stage.sentence} {stage.outcome}", reason_tiles(reason, why)], width=500)
    write_image(folder / "explaining-examples.png", picture)
    threshold = min(reason.condition.above, reason.condition.at_most, key=abs)
    strips = {name: reason.quantiles[name] for name in stage.classes}
    plot = strip_plot(strips, reason.value, why.label, [threshold])
    (folder / "explaining-classes.svg").write_text(plot, encoding="utf-8")

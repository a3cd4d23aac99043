"""The figure of the chapter on the Boolean model that shows the count at each scale."""

from pathlib import Path

import numpy as np

from boolmodel import fit_boolean_model, simulate_discs
from boolmodel.files.output import write_text
from boolmodel.geometry.resampling import gaussian
from boolmodel.report.charts import Panel, Series, line_chart


def draw(folder: Path) -> None:
    rng, intensity, scales = np.random.default_rng(0), 0.0035, [0, 2, 4, 6, 8]
    clean = simulate_discs((768, 768), intensity, 8, rng)
    shifts = gaussian(rng.normal(size=(2, *clean.shape)), 1)
    places = np.indices(clean.shape) + np.rint(0.6 * shifts / shifts.std()).astype(int)
    images = {
        "clean": clean,
        "ragged edges": clean[tuple(places.clip(0, len(clean) - 1))],
        "blur of 2 px": gaussian(clean, 2) > 0.5,
    }
    lines = [
        Series(
            name, scales, [fit_boolean_model(image, scale=s).intensity / intensity for s in scales]
        )
        for name, image in images.items()
    ]
    panel = Panel("Discs of radius 8", "scale (px)", "fitted / true intensity", lines)
    write_text(folder / "count-by-scale.svg", line_chart([panel]))

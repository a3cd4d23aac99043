"""The figure of the chapter on curves and volumes: measured curves beside their closed forms."""

from pathlib import Path

from boolmodel import simulate_balls
from boolmodel.files.output import write_text
from boolmodel.germgrain import curves
from boolmodel.germgrain.model import BooleanModel3D, ball_covariogram
from boolmodel.report.charts import Panel, Series, line_chart


def draw(folder: Path) -> None:
    volume = simulate_balls((128, 128, 128), 0.0006, 6, rng=0)
    model = BooleanModel3D.of_balls(0.0006, 6)
    panels = []
    for title, curve, closed_form in [
        (
            "Covariance",
            curves.radial_covariance(volume, 18),
            lambda r: model.covariance(ball_covariogram(6, r)),
        ),
        ("Linear contact", curves.linear_contact(volume, 40), model.linear_contact),
        ("Vacant chords", curves.chord_lengths(~volume, 40), model.linear_contact),
        ("Spherical contact", curves.spherical_contact(volume, 8), model.spherical_contact),
    ]:
        theory = Series("closed form", curve.length, closed_form(curve.length))
        panels.append(Panel(title, "length (px)", "chance", [Series("measured", *curve), theory]))
    write_text(folder / "ball-curves.svg", line_chart(panels, "Balls of radius 6"))

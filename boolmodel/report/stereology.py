"""The results of `measure` and `fit`, as text, as charts and as a page."""

from collections.abc import Mapping
from dataclasses import asdict

import numpy as np

from boolmodel.core.arrays import Array, Floats
from boolmodel.geometry.binary import is_set
from boolmodel.germgrain.curves import Summary
from boolmodel.germgrain.fit import ImageFit, VolumeFit
from boolmodel.germgrain.goodness import LEVEL, Assessment, Envelope
from boolmodel.germgrain.model import Model
from boolmodel.germgrain.units import Units
from boolmodel.report import html
from boolmodel.report.charts import Panel, Series, line_chart
from boolmodel.report.pictures import resize

PICTURE = 320  # the side of a picture, in pixels

# For each curve: its title, what its length is, and what its value is.
CURVES = {
    "covariance": ("Covariance", "distance", "chance that both points are covered"),
    "pair_correlation": ("Pair correlation", "distance", "covariance / coverage²"),
    "lacunarity": ("Lacunarity", "side of the box", "mean square mass / squared mean"),
    "spherical_contact": ("Spherical contact", "radius", "chance of hitting a grain"),
    "linear_contact": ("Linear contact", "length", "chance of hitting a grain"),
    "covered_chords": ("Covered chords", "length", "share that are no longer"),
    "vacant_chords": ("Vacant chords", "length", "share that are no longer"),
}
FUNCTIONALS = {
    "area": "Area fraction",
    "volume": "Volume fraction",
    "boundary": "Boundary density",
    "surface": "Surface density",
    "mean_curvature": "Mean curvature density",
    "euler": "Euler density",
}
# For each curve of the goodness-of-fit test: its title, what its size is, and what its value is.
LAWS = {
    "square": ("Contact of a square", "side of the square", "chance of hitting a grain"),
    "segment": ("Contact of a segment", "length of the segment", "chance of hitting a grain"),
    "repulsion": ("Repulsion", "distance", "rise of the correlation"),
    "clustering": ("Clustering", "scale", "share of the tops that merge"),
}
FAULTS = {
    "square": "the gaps are not as chance would leave them",
    "segment": "the gaps are not as chance would leave them",
    "repulsion": "the grains keep apart",
    "clustering": "the grains cluster, or are not convex",
}


def short(number: float) -> str:
    """Four significant digits, without an exponent. A count keeps all its digits."""
    if isinstance(number, int):
        return str(number)
    return np.format_float_positional(number, precision=4, fractional=False, trim="-")


def headline(summary: Summary) -> str:
    """The chief functionals of an image or volume, in one line."""
    numbers, border = summary.numbers, "boundary" if len(summary.shape) == 2 else "surface"
    return (
        f"{numbers['coverage']:.1%} covered, {border} {short(numbers[border])} "
        f"{summary.units.of(border)}, Euler number {numbers['euler_number']}"
        f"{uneven_spacing(summary.units)}"
    )


def uneven_spacing(units: Units) -> str:
    """A clause that gives the sides of a pixel if they differ; otherwise nothing."""
    if max(units.sides) == 1:
        return ""
    sides = " x ".join(short(side * units.pixel_size) for side in units.sides)
    return f", with {'pixels' if units.dimensions == 2 else 'voxels'} of {sides} {units.name}"


def thumbnail(binary: Array, mask: Array | None, units: Units) -> Array:
    """An image or middle layer in its true proportions: white grains, and blue outside the mask."""
    layer = () if binary.ndim == 2 else len(binary) // 2
    kinds = is_set(binary[layer]).astype(np.uint8)
    if mask is not None:
        kinds[mask[layer] == 0] = 2
    colours = np.array([(0, 0, 0), (255, 255, 255), (86, 140, 190)], np.uint8)
    extent = np.multiply(kinds.shape, units.sides[-2:])
    shape = np.maximum(extent * PICTURE // extent.max(), 1)
    for axis, size in enumerate(shape):
        centres = (np.arange(size) + 0.5) * kinds.shape[axis] / size
        kinds = kinds.take(centres.astype(int), axis)
    return np.asarray(colours[kinds])


def _covariance_picture(covariances: Floats) -> Array:
    """Orange where two pixels are alike more often than by chance, and blue where less often."""
    p = covariances[len(covariances) // 2, len(covariances) // 2]
    correlation = np.nan_to_num(resize(covariances, PICTURE) - p**2) / (p * (1 - p) or 1)
    strength = np.sqrt(np.abs(correlation).clip(0, 1))[..., None]
    colour = np.where(correlation[..., None] > 0, (213, 94, 0), (0, 114, 178))
    return np.asarray(255 + strength * (colour - 255), np.uint8)


def measure_report(summaries: Mapping[str, Summary], pictures: Mapping[str, Array]) -> str:
    """An HTML page with the numbers, a picture and the curves of each image or volume."""
    sections = {name: _section(summary, pictures[name]) for name, summary in summaries.items()}
    return html.page("Functionals and curves", sections)


def _section(summary: Summary, picture: Array) -> list[object]:
    units = summary.units
    rows = [
        (name.replace("_", " "), short(number), units.of(name))
        for name, number in summary.numbers.items()
    ]
    shown = "the image" if units.dimensions == 2 else "the middle layer"
    shape = " x ".join(map(str, summary.shape))
    parts = [html.figure(picture, f"{shown}, of {shape} pixels{uneven_spacing(units)}")]
    if summary.covariances is not None:
        reach = short(len(summary.covariances) // 2 * units.pixel_size)
        caption = f"covariance up to {reach} {units.name} each way: orange above chance, blue below"
        parts.append(html.figure(_covariance_picture(summary.covariances), caption))
    top = html.row(*parts, html.table(["measure", "value", "unit"], rows, words=(0, 2)))
    return [top, html.chart(curve_chart(summary))] if summary.curves else [top]


def curve_chart(summary: Summary) -> str:
    """All curves of one image or volume, as SVG."""
    curves, unit = summary.curves, summary.units.name
    panels = [
        Panel(title, f"{length} ({unit})", value, [Series("measured", *curves[name])])
        for name, (title, length, value) in CURVES.items()
    ]
    directions = [
        Series(f"direction: {name.removeprefix('covariance_')}", *curve)
        for name, curve in curves.items()
        if name.startswith("covariance_")
    ]
    panels.insert(1, Panel("Covariance by direction", f"distance ({unit})", "", directions))
    for name, title in FUNCTIONALS.items():
        if curve := curves.get(f"dilated_{name}"):
            radius = f"radius of erosion (-) or dilation (+) ({unit})"
            panels.append(
                Panel(title, radius, summary.units.of(name), [Series("measured", *curve)])
            )
    return line_chart(panels)


def verdict(test: Assessment) -> str:
    """The outcome of the test in one line."""
    outcome = "rejected" if test.rejected else "not rejected"
    return f"Boolean model of convex grains: {outcome} at {LEVEL:.0%} (p = {test.p_value:.2g})"


def parameters_text(model: Model, units: Units, test: Assessment | None = None) -> str:
    """A line for each parameter of a model, with its interval if there is a `test`."""
    ends = [units.convert(asdict(end)) for end in (test.low, test.high)] if test else []
    lines = []
    for name, number in units.convert(asdict(model)).items():
        unit = ("germs " if name == "intensity" else "") + units.of(name)
        span = "95 % interval " + " to ".join(short(end[name]) for end in ends) if ends else ""
        lines.append(f"  {name.replace('_', ' '):<15} {short(number):>9} {unit:<15} {span}")
    return "\n".join(map(str.rstrip, lines))


def fit_text(fit: ImageFit | VolumeFit, units: Units, test: Assessment | None, runs: int) -> str:
    """The parameters, what was taken for noise, and the outcome of a test of so many `runs`."""
    dropped = f"; specks of up to {fit.specks} px were dropped" if fit.specks else ""
    meaning = "finer detail is taken for noise" if fit.scale else "every pixel counts"
    lines = [parameters_text(fit, units, test)]
    lines.append(f"Estimated at a scale of {fit.scale} px: {meaning}{dropped}.")
    if test and test.scale < fit.scale:
        lines.append(f"The test is stricter, and looks at detail from {test.scale} px up.")
    if test:
        lines.append(f"{verdict(test)}, from {runs} simulations")
    if test and test.rejected:
        faults = [FAULTS[law] for law, curve in test.curves.items() if curve.leaves_band]
        lines += [
            f"It fails because {'; '.join(dict.fromkeys(faults))}.",
            "The numbers then describe the texture, but do not count or measure real grains.",
        ]
    return "\n".join(lines)


def fit_chart(test: Assessment, name: str) -> str:
    """The curves of the test as SVG: the contact curves, their residuals, and the other laws."""
    contacts, residuals, one_sided = [], [], []
    for law, curve in test.curves.items():
        title, size, value = LAWS[law]
        panel = Panel(title, f"{size} (px)", value, _envelope_series(curve, 0))
        if np.isinf(curve.low).any():
            one_sided.append(panel)
        else:
            contacts.append(panel)
            series = _envelope_series(curve, curve.expected)
            residuals.append(Panel("The same, less the model", f"{size} (px)", "departure", series))
    return line_chart(contacts + residuals + one_sided, f"{name}. {verdict(test)}")


def _envelope_series(curve: Envelope, baseline: Floats | float) -> list[Series]:
    """The expected curve with its band, and the observed curve, each minus the `baseline`."""
    # A band that is open below is drawn down to the lowest value in sight.
    low = np.where(np.isinf(curve.low), np.nanmin([*curve.observed, *-curve.high]), curve.low)
    model = f"fitted model, and the band that holds {1 - LEVEL:.0%} of its images"
    band = low - baseline, curve.high - baseline
    return [
        Series(model, curve.size, curve.expected - baseline, band),
        Series("image", curve.size, curve.observed - baseline),
    ]

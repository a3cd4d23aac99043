"""What a study found: as tables, as plots, as one page of both, and as plain numbers."""

from typing import Any, NamedTuple

import numpy as np

from boolmodel.classifier.preprocessing import single_linkage, standardized
from boolmodel.core.arrays import Floats
from boolmodel.papers.experiments import CUTS, Experiment, Point, random_set
from boolmodel.papers.slices import ABOUT_CONVEX, raggedness
from boolmodel.papers.study import MEASURES, Condition, Findings
from boolmodel.report import html
from boolmodel.report.charts import Panel, Series, bar_chart, dendrogram_chart, line_chart, spread
from boolmodel.report.document import aligned


class Section(NamedTuple):
    """One table with its plot."""

    name: str
    title: str
    header: list[list[str]]  # its lines; none if there is no table
    rows: list[list[str]]
    chart: str  # SVG; empty if there is none


def sections(found: Findings) -> list[Section]:
    """A section for each experiment, then those on raggedness, run time and the dendrogram."""
    parts = [_experiment(found, experiment) for experiment in found.study.experiments]
    ragged = [[f"S = {s}", f"{value:.2f}"] for s, value in _raggedness(found).items()]
    title = f"The shape of the objects in all rows: about convex up to {ABOUT_CONVEX:g}"
    parts.append(Section("raggedness", title, [["", "raggedness"]], ragged, ""))
    if found.seconds:
        parts.append(_run_time(found))
    if trial := found.study.clustered:
        table = trial.features(found.tables)
        title = f"The dendrogram of all rows' features ({trial.descriptor})"
        dendrogram = single_linkage(standardized(table.values))
        chart = dendrogram_chart(dendrogram, table.names, CUTS, title)
        parts.append(Section("dendrogram", title, [], [], chart))
    return parts


def study_text(found: Findings) -> str:
    """The remarks and every table."""
    tables = [f"{s.title}\n{aligned(s.header + s.rows)}" for s in sections(found) if s.rows]
    return "\n\n".join(["\n".join([found.study.title, *found.remarks]), *tables])


def study_page(found: Findings) -> str:
    """Every plot and table in one self-contained HTML page."""
    body: dict[str, list[object]] = {"": [" ".join(found.remarks)]}
    for part in sections(found):
        body[part.title] = [html.chart(part.chart)]
        if part.rows:
            columns = zip(*part.header, strict=True)
            header = [html.joined(html.tag("div", word) for word in words) for words in columns]
            body[part.title].append(html.table(header, part.rows))
    return html.page(found.study.title, body)


def study_summary(found: Findings) -> dict[str, Any]:
    """All results as plain data, with errors as fractions."""
    results = [
        {
            "experiment": experiment.name,
            "curve": curve,
            "x": x,
            "sample": sample,
            "folds": folding,
            "measure": experiment.measure,
            "mean": float(values.mean()),
            "by_repeat": values.tolist(),
        }
        for experiment in found.study.experiments
        for curve, method, x in experiment.points
        for (sample, folding), values in zip(
            found.outcomes, found.values(method, experiment.measure), strict=True
        )
    ]
    return {
        "study": found.study.name,
        "remarks": found.remarks,
        "descriptors": {name: repr(each) for name, each in found.study.descriptors.items()},
        "results": results,
        "raggedness": _raggedness(found),
        "seconds_per_image": found.seconds,
    }


def _experiment(found: Findings, experiment: Experiment) -> Section:
    """A row for each point and a column for each condition. Errors stand beside the baseline's."""
    (axis, factor), points = MEASURES[experiment.measure], list(experiment.points)
    if experiment.measure in ("error", "class_error"):
        points.append(Point("always the majority", "majority"))
    values = factor * np.array([found.values(p.method, experiment.measure) for p in points])
    conditions = list(found.outcomes)
    header = [
        ["rows", *(c.sample for c in conditions)],
        ["folds", *(c.folding for c in conditions)],
    ]
    rows = [
        [curve if x is None else f"{curve}, {experiment.x_title} = {x:g}", *map(_cell, own)]
        for (curve, _, x), own in zip(points, values, strict=True)
    ]
    if experiment.x_title:
        panels = _panels(points, values, conditions, experiment.x_title, axis)
        chart = line_chart(panels, experiment.title)
    else:
        bars: dict[str, dict[str, Floats]] = {}
        for k, (sample, folding) in enumerate(conditions):
            bars.setdefault(f"{sample} rows", {})[f"{folding} folds"] = values[:, k]
        chart = bar_chart([point.curve for point in points], bars, axis, experiment.title)
    return Section(experiment.name, f"{experiment.title}: {axis}", header, rows, chart)


def _cell(repeats: Floats) -> str:
    return f"{repeats.mean():.1f}" + (f" ({spread(repeats):.1f})" if len(repeats) > 1 else "")


def _panels(
    points: list[Point], values: Floats, conditions: list[Condition], x_title: str, y_title: str
) -> list[Panel]:
    """A panel for each condition, of means in bands of one standard deviation.

    `values` is (points, conditions, repeats). A point with no x is drawn across the whole plot.
    """
    xs = [point.x for point in points if point.x is not None]
    curves: dict[str, dict[float, int]] = {}  # the index of the point at each x
    for index, (curve, _, x) in enumerate(points):
        places = [min(xs), max(xs)] if x is None else [x]
        curves.setdefault(curve, {}).update(dict.fromkeys(places, index))
    mean, deviation = values.mean(axis=2), spread(values)
    low, high = np.maximum(mean - deviation, 0), mean + deviation
    # This series is not drawn, but gives every panel the same y axis.
    scale = Series(points[0].curve, [np.nan, np.nan], [low.min(), high.max()])
    panels = []
    for k, (sample, folding) in enumerate(conditions):
        series = []
        for curve, indices in curves.items():
            own = list(indices.values()), k
            series.append(Series(curve, list(indices), mean[own], (low[own], high[own])))
        panels.append(Panel(f"{sample} rows, {folding} folds", x_title, y_title, [*series, scale]))
    return panels


def _raggedness(found: Findings) -> dict[int, float]:
    return {s: raggedness(found.tables[random_set(s)]) for s in found.study.candidates}


def _run_time(found: Findings) -> Section:
    header, usual = (
        ["", "features", "ms per image", "against S = 12"],
        found.seconds[random_set(12)],
    )
    rows = [
        [name, str(len(found.tables[name].names)), f"{1000 * time:.3f}", f"{time / usual:.1f}"]
        for name, time in found.seconds.items()
    ]
    title, times = "The run time of the descriptors", np.array(list(found.seconds.values()))
    chart = bar_chart(list(found.seconds), {"": {"": 1000 * times[:, None]}}, "ms per image", title)
    return Section("time", title, [header], rows, chart)

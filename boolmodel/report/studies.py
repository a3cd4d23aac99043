"""What a study found: as tables, as plots, as one page of both, and as plain numbers."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from boolmodel.arrays import Floats
from boolmodel.evaluation.conditions import Condition
from boolmodel.evaluation.papers import CUTS, source_name
from boolmodel.evaluation.selection import single_linkage, standardized
from boolmodel.evaluation.slices import ABOUT_CONVEX, raggedness
from boolmodel.evaluation.study import Experiment, Findings, Point
from boolmodel.report import html
from boolmodel.report.diagrams import bar_chart, dendrogram_chart, spread
from boolmodel.report.plots import Panel, Series, line_chart
from boolmodel.report.text import aligned

# Each field of `Outcome` in words, and the factor that gives it in those units.
MEASURES = {
    "error": ("error rate, %", 100),
    "class_error": ("mean class error, %", 100),
    "offered": ("features kept", 1),
    "used": ("features used", 1),
    "depth": ("tests on the longest path", 1),
    "slices": ("mean S", 1),
}


@dataclass(frozen=True)
class Section:
    name: str
    title: str
    header: list[list[str]]  # its lines; none if there is no table
    rows: list[list[str]]
    chart: str  # SVG; empty if there is none


def sections(found: Findings) -> list[Section]:
    """One for each experiment, and for each thing that is measured without learning."""
    study = found.study
    header = [
        ["rows", *(condition.sample for condition in found.conditions)],
        ["folds", *(condition.folding for condition in found.conditions)],
    ]
    parts = []
    for e in study.experiments:
        title = f"{e.title}: {MEASURES[e.measure][0]}"
        parts.append(Section(e.name, title, header, _rows(found, e), _chart(found, e)))
    ragged = [[f"S = {s}", f"{value:.2f}"] for s, value in _raggedness(found).items()]
    title = f"The shape of the objects in all rows: about convex up to {ABOUT_CONVEX:g}"
    parts.append(Section("raggedness", title, [["", "raggedness"]], ragged, ""))
    if found.seconds:
        parts.append(_run_time(found))
    if study.clustered:
        table = study.clustered.features(found.tables[study.clustered.source])
        title = f"The dendrogram of all rows' features ({source_name(study.clustered.source)})"
        chart = dendrogram_chart(
            single_linkage(standardized(table.values)), table.names, CUTS, title
        )
        parts.append(Section("dendrogram", title, [], [], chart))
    return parts


def study_text(found: Findings) -> str:
    tables = [f"{s.title}\n{aligned(s.header + s.rows)}" for s in sections(found) if s.rows]
    return "\n\n".join(["\n".join([found.study.title, *found.remarks]), *tables])


def study_page(found: Findings) -> str:
    """Every plot and table in one self-contained HTML page."""
    body: dict[str, list[object]] = {"": [" ".join(found.remarks)]}
    for part in sections(found):
        body[part.title] = [html.tag("div", html.Markup(part.chart), class_="wide")]
        if part.rows:
            header = [", ".join(words) for words in zip(*part.header, strict=True)]
            body[part.title].append(html.table(header, part.rows))
    return html.page(found.study.title, body)


def study_summary(found: Findings) -> dict[str, Any]:
    """All results as plain data, with errors as fractions."""
    return {
        "study": found.study.name,
        "remarks": found.remarks,
        "descriptors": {source_name(s): repr(d) for s, d in found.study.descriptors.items()},
        "results": list(_records(found)),
        "raggedness": _raggedness(found),
        "seconds_per_image": {source_name(s): time for s, time in found.seconds.items()},
    }


def _records(found: Findings) -> Iterator[dict[str, Any]]:
    for experiment in found.study.experiments:
        for point in experiment.points:
            for condition in found.conditions:
                values = getattr(found.outcomes[point.trial, condition], experiment.measure)
                yield {
                    "experiment": experiment.name,
                    "curve": point.curve,
                    "x": point.x,
                    "sample": condition.sample,
                    "folds": condition.folding,
                    "measure": experiment.measure,
                    "mean": float(values.mean()),
                    "by_repeat": values.tolist(),
                }


def _values(found: Findings, experiment: Experiment, point: Point, condition: Condition) -> Floats:
    values: Floats = getattr(found.outcomes[point.trial, condition], experiment.measure)
    return MEASURES[experiment.measure][1] * values


def _rows(found: Findings, experiment: Experiment) -> list[list[str]]:
    rows = []
    for point in experiment.points:
        where = "" if point.x is None else f", {experiment.x_title} = {point.x:g}"
        cells = (_cell(_values(found, experiment, point, c)) for c in found.conditions)
        rows.append([point.curve + where, *cells])
    if experiment.measure in found.conditions[0].majority:
        errors = (f"{100 * c.majority[experiment.measure]:.1f}" for c in found.conditions)
        rows.append(["always the majority", *errors])
    return rows


def _cell(values: Floats) -> str:
    return f"{values.mean():.1f}" + (f" ({spread(values):.1f})" if len(values) > 1 else "")


def _chart(found: Findings, experiment: Experiment) -> str:
    axis, points = MEASURES[experiment.measure][0], experiment.points
    values = {
        condition: np.array([_values(found, experiment, point, condition) for point in points])
        for condition in found.conditions
    }
    if not experiment.x_title:
        bars: dict[str, dict[str, Floats]] = {}
        for c in found.conditions:
            bars.setdefault(f"{c.sample} rows", {})[f"{c.folding} folds"] = values[c]
        return bar_chart([point.curve for point in points], bars, axis, experiment.title)
    panels = [
        Panel(
            f"{c.sample} rows, {c.folding} folds", experiment.x_title, axis, _curves(experiment, v)
        )
        for c, v in values.items()
    ]
    return line_chart(panels, experiment.title)


def _curves(experiment: Experiment, values: Floats) -> list[Series]:
    """Means, in bands of one standard deviation. A point with no x is drawn across the plot."""
    xs = [point.x for point in experiment.points if point.x is not None]
    curves: dict[str, list[tuple[float, Floats]]] = {}
    for point, row in zip(experiment.points, values, strict=True):
        places = [min(xs), max(xs)] if point.x is None else [point.x]
        curves.setdefault(point.curve, []).extend((x, row) for x in places)
    series = []
    for name, pairs in curves.items():
        x, rows = map(np.array, zip(*pairs, strict=True))
        mean, sd = rows.mean(axis=1), spread(rows)
        series.append(Series(name, x, mean, (np.maximum(mean - sd, 0), mean + sd)))
    return series


def _raggedness(found: Findings) -> dict[int, float]:
    return {s: raggedness(table) for s, table in found.tables.items() if isinstance(s, int)}


def _run_time(found: Findings) -> Section:
    names, seconds = list(map(source_name, found.seconds)), np.array(list(found.seconds.values()))
    header, rows = ["", "features", "ms per image", "against S = 12"], []
    for name, (source, time) in zip(names, found.seconds.items(), strict=True):
        features = str(len(found.tables[source].names))
        rows.append([name, features, f"{1000 * time:.3f}", f"{time / found.seconds[12]:.1f}"])
    title = "The run time of the descriptors"
    chart = bar_chart(names, {"": {"": 1000 * seconds[:, None]}}, "ms per image", title)
    return Section("time", title, [header], rows, chart)

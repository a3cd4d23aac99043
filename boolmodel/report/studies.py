"""What a study found: as tables, as plots, as one page of both, and as plain numbers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from boolmodel.classifier.selection import single_linkage, standardized
from boolmodel.core.arrays import Floats
from boolmodel.papers.conditions import Condition
from boolmodel.papers.experiments import CUTS, source_name
from boolmodel.papers.slices import ABOUT_CONVEX, raggedness
from boolmodel.papers.study import Experiment, Findings
from boolmodel.report import html
from boolmodel.report.charts import Panel, Series, bar_chart, dendrogram_chart, line_chart, spread
from boolmodel.report.tables import aligned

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


class _Line(NamedTuple):
    curve: str
    x: float | None
    values: Floats  # (conditions, repeats)


def sections(found: Findings) -> list[Section]:
    """A section for each experiment, then those on raggedness, run time and the dendrogram."""
    study = found.study
    header = [
        ["rows", *(condition.sample for condition in found.conditions)],
        ["folds", *(condition.folding for condition in found.conditions)],
    ]
    parts = []
    for e in study.experiments:
        title = f"{e.title}: {MEASURES[e.measure][0]}"
        lines, draw = _lines(found, e), _curves if e.x_title else _bars
        rows = [_row(line, e.x_title) for line in lines]
        parts.append(Section(e.name, title, header, rows, draw(e, lines, found.conditions)))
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
            columns = zip(*part.header, strict=True)
            header = [html.joined(html.tag("div", word) for word in words) for words in columns]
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


def _lines(found: Findings, experiment: Experiment) -> list[_Line]:
    """A line for each point, in the units shown. Errors get one more: always the majority class."""
    measure, conditions = experiment.measure, found.conditions
    factor, lines = MEASURES[measure][1], []
    for point in experiment.points:
        values = [getattr(found.outcomes[point.trial, c], measure) for c in conditions]
        lines.append(_Line(point.curve, point.x, factor * np.array(values)))
    if measure in conditions[0].majority:
        values = [[c.majority[measure]] * len(c.repeats) for c in conditions]
        lines.append(_Line("always the majority", None, factor * np.array(values)))
    return lines


def _row(line: _Line, x_title: str) -> list[str]:
    cells = [f"{v.mean():.1f}" + (f" ({spread(v):.1f})" if len(v) > 1 else "") for v in line.values]
    return [line.curve + ("" if line.x is None else f", {x_title} = {line.x:g}"), *cells]


def _bars(experiment: Experiment, lines: list[_Line], conditions: Sequence[Condition]) -> str:
    panels: dict[str, dict[str, Floats]] = {}
    for k, c in enumerate(conditions):
        values = np.array([line.values[k] for line in lines])
        panels.setdefault(f"{c.sample} rows", {})[f"{c.folding} folds"] = values
    names = [line.curve for line in lines]
    return bar_chart(names, panels, MEASURES[experiment.measure][0], experiment.title)


def _curves(experiment: Experiment, lines: list[_Line], conditions: Sequence[Condition]) -> str:
    """Means, in bands of one standard deviation. A line with no x is drawn across the plot."""
    xs = [line.x for line in lines if line.x is not None]
    curves: dict[str, list[tuple[float, Floats]]] = {}
    for line in lines:
        places = [min(xs), max(xs)] if line.x is None else [line.x]
        curves.setdefault(line.curve, []).extend((x, line.values) for x in places)
    series: list[list[Series]] = [[] for _ in conditions]
    reach = []
    for name, pairs in curves.items():
        x, values = map(np.array, zip(*pairs, strict=True))
        mean, sd = values.mean(axis=2).T, spread(values).T
        low, high = np.maximum(mean - sd, 0), mean + sd
        reach += [low.min(), high.max()]
        for k, own in enumerate(series):
            own.append(Series(name, x, mean[k], (low[k], high[k])))
    # Points with no x are not drawn, but they stretch the y axis of every panel alike.
    scale = Series(lines[0].curve, [np.nan] * len(reach), reach)
    axes = experiment.x_title, MEASURES[experiment.measure][0]
    panels = [
        Panel(f"{c.sample} rows, {c.folding} folds", *axes, [*own, scale])
        for c, own in zip(conditions, series, strict=True)
    ]
    return line_chart(panels, experiment.title)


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

"""One chart as SVG text: panels of lines. Bars, strips and dendrograms are lines in named rows.

The SVG has no ids, styles or scripts, so any number of charts can share a page.
"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import cycle, groupby
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from boolmodel.classifier.preprocessing import Dendrogram
from boolmodel.classifier.profile import Quantiles
from boolmodel.core.arrays import Floats
from boolmodel.tree.views import markup

# Okabe and Ito's colours, which colour-blind readers can tell apart; dashes help in grey print.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
DASHES = ("none", "7 3", "2 3", "9 3 2 3")
WIDTH, LEFT, RIGHT, TOP, BOTTOM = 400, 72, 380, 34, 240  # of a panel, and its plotting area's edges
LINE = 22  # the height of the title, of a legend row, and of a named row
LETTER = 7  # a generous mean letter width
STRIPS, LARGEST = 8, 1e150  # Their axis ends here at the latest, so that its length is a number.


class Pen(NamedTuple):
    """How a line is drawn."""

    colour: str
    dashes: str = "none"
    width: float = 1.8


@dataclass(frozen=True, eq=False)
class Series:
    """A line through the points (x, y), with a shaded `band` (low, high) if given.

    A NaN leaves a gap, and a lone point is a dot. Without a `pen`, series of the same name look
    the same in all panels. One without a name is not in the legend.
    """

    name: str
    x: ArrayLike
    y: ArrayLike
    band: tuple[ArrayLike, ArrayLike] | None = None
    pen: Pen | None = None


@dataclass(frozen=True)
class Panel:
    """One pair of axes. With `diagonal`, both run from 0 to 100, and y = x is drawn in grey.

    With `rows`, the y axis lists these names, and y counts them downwards from 0.
    """

    title: str
    x_title: str
    y_title: str
    series: Sequence[Series]
    diagonal: bool = False
    rows: Sequence[str] = ()


def svg_picture(width: int, height: int, title: str, parts: Sequence[str]) -> str:
    """An SVG document of the parts, on white, and wide enough for the title above them."""
    width = max(width, (LETTER + 2) * len(title))
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
            f'viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="12">',
            f'<rect width="{width}" height="{height}" fill="white"/>',
            svg_text(width / 2, LINE, title, 'font-size="14" font-weight="bold"'),
            *parts,
            "</svg>\n",
        ]
    )


def svg_text(x: float, y: float, text: str, look: str = "", anchor: str = "middle") -> str:
    """A line of text, escaped. `look` holds further SVG attributes."""
    return f'<text x="{x:g}" y="{y:g}" text-anchor="{anchor}" {look}>{markup(text)}</text>'


def ticks(values: Floats, steps: int = 8) -> list[float]:
    """Round numbers, 1, 2 or 5 times a power of ten apart, that span the finite values.

    They are at least 1 / `steps` of that range apart.

    >>> ticks(np.array([3.0, 47.0]))
    [0.0, 10.0, 20.0, 30.0, 40.0, 50.0]
    """
    finite = values[np.isfinite(values)]
    low, high = (float(finite.min()), float(finite.max())) if finite.size else (0.0, 1.0)
    if math.isclose(low, high, rel_tol=1e-5):
        low, high = low - (abs(low) or 1) / 2, high + (abs(high) or 1) / 2
    least = (high - low) / steps
    power = 10.0 ** math.floor(math.log10(least))
    step = next(factor * power for factor in (1, 2, 5, 10) if factor * power >= least)
    first, last = math.floor(round(low / step, 6)), math.ceil(round(high / step, 6))
    return [number * step for number in range(first, last + 1)]


def _scale(marks: list[float], start: int, end: int) -> Callable[[float], float]:
    """The linear map from values to positions that puts the outer ticks at `start` and `end`."""
    low, high = marks[0], marks[-1]
    return lambda value: round(float(start + (end - start) * (value - low) / (high - low)), 1)


def line_chart(panels: Sequence[Panel], title: str = "", columns: int = 2) -> str:
    """The panels side by side, `columns` to a row, above one legend for them all.

    >>> errors = Series("tree", x=[2, 4, 8], y=[31.0, 22.5, 18.0])
    >>> line_chart([Panel("Cells", "slices", "error (%)", [errors])])[:4]
    '<svg'
    """
    series = [each for panel in panels for each in panel.series]
    pens = dict(
        zip(
            dict.fromkeys(s.name for s in series),
            map(Pen, cycle(COLOURS), cycle(DASHES)),
            strict=False,
        )
    )
    pens |= {s.name: s.pen for s in series if s.pen}
    rows = max(len(panel.rows) for panel in panels)
    bottom = TOP + LINE * rows if rows else BOTTOM
    margin = max([0, *(LETTER * len(name) + 16 - LEFT for p in panels for name in p.rows)])
    across, down, top = WIDTH + margin, bottom + 50, LINE + 8 if title else 0
    longest = max(len(text) for text in (title, *pens))
    width = max(across * min(columns, len(panels)), LETTER * longest + 2 * LEFT)

    parts = []
    for number, panel in enumerate(panels):
        row, column = divmod(number, columns)
        shift = f"translate({margin + column * across} {top + row * down})"
        parts += [f'<g transform="{shift}">', *_panel(panel, pens, bottom), "</g>"]

    x, y = LEFT, top + down * math.ceil(len(panels) / columns)
    for name in filter(None, pens):
        entry = 56 + LETTER * len(name)
        if x + entry > width:
            x, y = LEFT, y + LINE
        parts.append(_line(f"{x},{y} {x + 30},{y}", pens[name]))
        parts.append(svg_text(x + 36, y + 4, name, anchor="start"))
        x += entry
    return svg_picture(width, y + LINE // 2, title, parts)


def _panel(panel: Panel, pens: dict[str, Pen], bottom: int) -> Iterator[str]:
    # One table per series, with the rows x and y, then the band's low and high if there is one.
    tables = [np.array([s.x, s.y, *(s.band or ())], dtype=float) for s in panel.series]
    x_ticks = ticks(np.concatenate([[], *(table[0] for table in tables)]), 6 if panel.rows else 8)
    y_ticks = ticks(np.concatenate([[], *(table[1:].ravel() for table in tables)]))
    if panel.diagonal:
        x_ticks = y_ticks = ticks(np.array([0.0, 100.0]))
        yield f'<path d="M{LEFT} {bottom}L{RIGHT} {TOP}" stroke="#aaa"/>'
    to_x = _scale(x_ticks, LEFT, RIGHT)
    to_y = _scale([len(panel.rows) - 0.5, -0.5] if panel.rows else y_ticks, bottom, TOP)

    def points(xs: Floats, ys: Floats) -> str:
        return " ".join(f"{to_x(x)},{to_y(y)}" for x, y in zip(xs, ys, strict=True))

    for tick in x_ticks:
        yield f'<path d="M{to_x(tick)} {TOP}V{bottom}" stroke="#e4e4e4"/>'
        yield svg_text(to_x(tick), bottom + 17, f"{tick:g}")
    for place, text in enumerate(panel.rows) if panel.rows else ((y, f"{y:g}") for y in y_ticks):
        yield f'<path d="M{LEFT} {to_y(place)}H{RIGHT}" stroke="#e4e4e4"/>'
        yield svg_text(LEFT - 6, to_y(place) + 4, text, anchor="end")
    yield f'<path d="M{LEFT} {TOP}V{bottom}H{RIGHT}" stroke="#444" fill="none"/>'
    yield svg_text((LEFT + RIGHT) / 2, TOP - 12, panel.title, 'font-size="13" font-weight="bold"')
    yield svg_text((LEFT + RIGHT) / 2, bottom + 34, panel.x_title)
    yield svg_text(-(TOP + bottom) / 2, 16, panel.y_title, 'transform="rotate(-90)"')

    for series, table in zip(panel.series, tables, strict=True):
        pen = series.pen or pens[series.name]
        for x, low, high in _finite_runs(table[[0, 2, 3]]) if series.band else ():
            outline = f"{points(x, low)} {points(x[::-1], high[::-1])}"
            yield f'<polygon points="{outline}" fill="{pen.colour}" fill-opacity="0.18"/>'
        for x, y in _finite_runs(table[:2]):
            yield _line(points(x, y), pen)
            for a, b in zip(x, y, strict=True) if len(x) <= (1 if series.pen else 20) else ():
                yield f'<circle cx="{to_x(a)}" cy="{to_y(b)}" r="3" fill="{pen.colour}"/>'


def _finite_runs(table: Floats) -> Iterator[Floats]:
    """The table cut into pieces at the columns that are not finite."""
    for finite, columns in groupby(table.T, key=lambda column: bool(np.isfinite(column).all())):
        if finite:
            yield np.transpose(list(columns))


def _line(points: str, pen: Pen) -> str:
    look = f'stroke="{pen.colour}" stroke-width="{pen.width:g}" stroke-dasharray="{pen.dashes}"'
    return f'<polyline points="{points}" fill="none" {look}/>'


def _rules(name: str, places: Sequence[float], rows: int, pen: Pen) -> Series:
    """Vertical lines across all rows."""
    return Series(name, np.repeat(places, 3), [-0.5, rows - 0.5, np.nan] * len(places), pen=pen)


def strip_plot(
    strips: Mapping[Any, Quantiles], value: float, answer: Any, thresholds: Sequence[float] = ()
) -> str:
    """Where one value lies among the first eight classes. That of the `answer` stands out.

    Each class has a dot at its median and a bar between its outer quantiles. Thresholds are dashed.

    >>> strip_plot({"coarse": Quantiles(2, 3, 5), "fine": Quantiles(7, 9, 12)}, 4, "coarse")[:4]
    '<svg'
    """
    names, series = list(strips)[:STRIPS], []
    for row, name in enumerate(names):
        low, median, high = np.clip(strips[name], -LARGEST, LARGEST)
        dark, light = (COLOURS[0], "#a6cee4") if name == answer else ("#777", "#d0d0d0")
        series.append(Series("", [low, high], [row, row], pen=Pen(light, width=10)))
        series.append(Series("", [median], [row], pen=Pen(dark)))
    own, *limits = np.clip([value, *thresholds], -LARGEST, LARGEST)
    series.append(_rules("this one", [own], len(names), Pen(COLOURS[1])))
    series += [_rules("threshold", [x], len(names), Pen("#222", "3 3", 1)) for x in limits]
    return line_chart([Panel("", "", "", series, rows=[f"{name!s:.20}" for name in names])])


def leaf_order(dendrogram: Dendrogram) -> list[int]:
    """The features in an order in which every cluster lies together, so that no lines cross."""
    cluster_of = {leaf: [leaf] for leaf in range(len(dendrogram.heights) + 1)}
    for first, second in zip(dendrogram.first.tolist(), dendrogram.second.tolist(), strict=True):
        merged = cluster_of[first] + cluster_of[second]
        cluster_of.update(dict.fromkeys(merged, merged))
    return cluster_of[0]


def dendrogram_chart(
    dendrogram: Dendrogram, names: Sequence[str], cuts: Sequence[float], title: str
) -> str:
    """The features down the left, and their merges at per cent of the top one, with cuts dashed."""
    order, series = leaf_order(dendrogram), []
    # Each leaf knows the tip of the cluster that it is in so far, as (x, y).
    tips = np.column_stack([np.zeros(len(names)), np.argsort(order)])
    percents = 100 * dendrogram.heights / (dendrogram.heights.max(initial=0) or 1)
    for first, second, x in zip(dendrogram.first, dendrogram.second, percents, strict=True):
        (x1, y1), (x2, y2) = tips[[first, second]]
        series.append(Series("", [x1, x, x, x2], [y1, y1, y2, y2], pen=Pen(COLOURS[0], width=1)))
        tips[(tips[:, 1] == y1) | (tips[:, 1] == y2)] = x, (y1 + y2) / 2
    series.append(_rules("cuts", cuts, len(names), Pen(COLOURS[1], "4 3", 1)))
    axis, rows = "distance, % of the last merge", [names[leaf] for leaf in order]
    return line_chart([Panel("", axis, "", series, rows=rows)], title)


def bar_chart(
    names: Sequence[str], panels: Mapping[str, Mapping[str, Floats]], axis: str, title: str
) -> str:
    """A row of bars for each name, in panels side by side that share one scale.

    A panel maps each kind of bar to its (names, repeats) values. A bar is their mean, and its
    whisker one standard deviation to either side.
    """
    reach = np.max([v.mean(axis=1) + spread(v) for bars in panels.values() for v in bars.values()])
    drawn = []
    for heading, bars in panels.items():
        series = [Series("", [0, reach or 1], [np.nan, np.nan])]  # not drawn, but sets the scale
        height = 0.8 / len(bars)
        for k, (kind, values) in enumerate(bars.items()):
            ys = np.arange(len(names)) + height * (k + 0.5) - 0.4
            for y, mean, sd in zip(ys, values.mean(axis=1), spread(values), strict=True):
                series.append(
                    Series(kind, [0, mean], [y, y], pen=Pen(COLOURS[k], width=LINE * height))
                )
                series.append(
                    Series("", [max(mean - sd, 0), mean + sd], [y, y], pen=Pen("#222", width=1))
                )
        drawn.append(Panel(heading, axis, "", series, rows=names))
    return line_chart(drawn, title)


def spread(values: Floats) -> Floats:
    """The standard deviation along the last axis, with divisor n - 1; 0 for a single value."""
    deviations: Floats = values.std(axis=-1, ddof=min(values.shape[-1] - 1, 1))
    return deviations

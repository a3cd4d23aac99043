"""Charts as SVG text: lines against two axes, and named rows (bars, strips, dendrograms) on one.

The SVG has no ids, styles or scripts, so any number of charts can share a page.
"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import cycle, groupby
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from boolmodel.classifier.preprocessing import Dendrogram
from boolmodel.classifier.profile import Quantiles
from boolmodel.core.arrays import Floats
from boolmodel.tree.views import markup

# Okabe and Ito's colours, which colour-blind readers can tell apart; dashes help in grey print.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
BLUES, GREYS = (COLOURS[0], "#a6cee4"), ("#8a8a8a", "#d6d6d6")  # each dark and light
DASHES = ("none", "7 3", "2 3", "9 3 2 3")
WIDTH, HEIGHT = 400, 290  # of one panel
LEFT, RIGHT, TOP, BOTTOM = 72, 380, 34, 240  # the edges of its plotting area
LINE = 22  # the height of the title, and of a legend row
LETTER = 7  # a generous mean letter width
LEAF, BAR, STRIP = 14, 12, 17  # the height of a dendrogram's leaf, of a bar, and of a strip
STRIPS, LARGEST = 8, 1e150  # Their axis ends here at the latest, so that its length is a number.
PANEL, GAP = 220, 40  # the width of a panel of bars, and of the space after it


@dataclass(frozen=True, eq=False)
class Series:
    """A line through the points (x, y), with a shaded `band` (low, high) if given.

    A NaN leaves a gap. Series of the same name look the same in all panels. One without a name is
    not in the legend.
    """

    name: str
    x: ArrayLike
    y: ArrayLike
    band: tuple[ArrayLike, ArrayLike] | None = None


@dataclass(frozen=True)
class Panel:
    """One pair of axes. With `diagonal`, both run from 0 to 100, and y = x is drawn in grey."""

    title: str
    x_title: str
    y_title: str
    series: Sequence[Series]
    diagonal: bool = False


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


def axis_scale(marks: list[float], start: int, end: int) -> Callable[[float], float]:
    """The linear map from values to positions that puts the outer ticks at `start` and `end`."""
    low, high = marks[0], marks[-1]
    return lambda value: round(float(start + (end - start) * (value - low) / (high - low)), 1)


def x_axis(
    marks: list[float], left: int, right: int, top: int, bottom: int, title: str = ""
) -> Iterator[str]:
    """A vertical grid line at each tick, with the numbers and the axis's title below."""
    to_x = axis_scale(marks, left, right)
    for mark in marks:
        yield f'<path d="M{to_x(mark)} {top}V{bottom}" stroke="#e4e4e4"/>'
        yield svg_text(to_x(mark), bottom + 17, f"{mark:g}")
    yield svg_text((left + right) / 2, bottom + 36, title)


def line_chart(panels: Sequence[Panel], title: str = "", columns: int = 2) -> str:
    """The panels side by side, `columns` to a row, above one legend for them all.

    >>> errors = Series("tree", x=[2, 4, 8], y=[31.0, 22.5, 18.0])
    >>> line_chart([Panel("Cells", "slices", "error (%)", [errors])])[:4]
    '<svg'
    """
    names = dict.fromkeys(series.name for panel in panels for series in panel.series)
    pens = dict(zip(names, zip(cycle(COLOURS), cycle(DASHES)), strict=False))
    longest = max((len(text) for text in (title, *names)), default=0)
    width = max(WIDTH * min(columns, len(panels)), LETTER * longest + 2 * LEFT)
    top = LINE + 8 if title else 0

    parts = []
    for number, panel in enumerate(panels):
        row, column = divmod(number, columns)
        shift = f"translate({column * WIDTH} {top + row * HEIGHT})"
        parts += [f'<g transform="{shift}">', *_panel(panel, pens), "</g>"]

    x, y = LEFT, top + HEIGHT * math.ceil(len(panels) / columns) + LINE // 2
    for name, pen in pens.items():
        if not name:
            continue
        entry = 56 + LETTER * len(name)
        if x + entry > width:
            x, y = LEFT, y + LINE
        parts += [
            _line(f"{x},{y} {x + 30},{y}", *pen),
            svg_text(x + 36, y + 4, name, anchor="start"),
        ]
        x += entry

    return svg_picture(width, y + LINE, title, parts)


def _panel(panel: Panel, pens: dict[str, tuple[str, str]]) -> Iterator[str]:
    # One table per series, with the rows x and y, then the band's low and high if there is one.
    tables = [np.array([s.x, s.y, *(s.band or ())], dtype=float) for s in panel.series]
    x_ticks = ticks(np.concatenate([[], *(table[0] for table in tables)]))
    y_ticks = ticks(np.concatenate([[], *(table[1:].ravel() for table in tables)]))
    if panel.diagonal:
        x_ticks = y_ticks = ticks(np.array([0.0, 100.0]))
        yield f'<path d="M{LEFT} {BOTTOM}L{RIGHT} {TOP}" stroke="#aaa"/>'
    to_x, to_y = axis_scale(x_ticks, LEFT, RIGHT), axis_scale(y_ticks, BOTTOM, TOP)

    def points(xs: Floats, ys: Floats) -> str:
        return " ".join(f"{to_x(x)},{to_y(y)}" for x, y in zip(xs, ys, strict=True))

    yield from x_axis(x_ticks, LEFT, RIGHT, TOP, BOTTOM, panel.x_title)
    for tick in y_ticks:
        yield f'<path d="M{LEFT} {to_y(tick)}H{RIGHT}" stroke="#e4e4e4"/>'
        yield svg_text(LEFT - 6, to_y(tick) + 4, f"{tick:g}", anchor="end")
    yield f'<path d="M{LEFT} {TOP}V{BOTTOM}H{RIGHT}" stroke="#444" fill="none"/>'
    yield svg_text((LEFT + RIGHT) / 2, TOP - 12, panel.title, 'font-size="13" font-weight="bold"')
    yield svg_text(-(TOP + BOTTOM) / 2, 16, panel.y_title, 'transform="rotate(-90)"')

    for series, table in zip(panel.series, tables, strict=True):
        colour, dashes = pens[series.name]
        for x, low, high in _finite_runs(table[[0, 2, 3]]) if series.band else ():
            outline = f"{points(x, low)} {points(x[::-1], high[::-1])}"
            yield f'<polygon points="{outline}" fill="{colour}" fill-opacity="0.18"/>'
        for x, y in _finite_runs(table[:2]):
            yield _line(points(x, y), colour, dashes)
            for dot_x, dot_y in zip(x, y, strict=True) if len(x) <= 20 else ():
                yield f'<circle cx="{to_x(dot_x)}" cy="{to_y(dot_y)}" r="2.5" fill="{colour}"/>'


def _finite_runs(table: Floats) -> Iterator[Floats]:
    """The table cut into pieces at the columns that are not finite."""
    for finite, columns in groupby(table.T, key=lambda column: bool(np.isfinite(column).all())):
        if finite:
            yield np.transpose(list(columns))


def _line(points: str, colour: str, dashes: str) -> str:
    pen = f'stroke="{colour}" stroke-width="1.8" stroke-dasharray="{dashes}"'
    return f'<polyline points="{points}" fill="none" {pen}/>'


def _row_names(names: Sequence[object], top: int, height: int) -> tuple[int, int, list[str]]:
    """The left and the bottom edge of an area with a row for each name, and the names beside it."""
    left = LETTER * max(len(str(name)) for name in names) + 16
    texts = [
        svg_text(left - 8, top + height * (k + 0.5) + 4, str(name), anchor="end")
        for k, name in enumerate(names)
    ]
    return left, top + height * len(names), texts


def _rule(x: float, top: int, bottom: int, label: str, colour: str, dashes: str = "4 3") -> str:
    """A vertical line across the rows, with a label above it."""
    line = f'<path d="M{x} {top - 4}V{bottom}" stroke="{colour}" stroke-dasharray="{dashes}"/>'
    return line + svg_text(x, top - 8, label, f'font-size="10" fill="{colour}"')


def strip_plot(
    strips: Mapping[Any, Quantiles], value: float, thresholds: Sequence[float] = (), axis: str = ""
) -> str:
    """Where one value lies among the first eight classes, the first of which stands out.

    Each class has a dot at its median and a bar between its outer quantiles. Thresholds are dashed.

    >>> strip_plot({"coarse": Quantiles(2, 3, 5), "fine": Quantiles(7, 9, 12)}, 4, [6])[:4]
    '<svg'
    """
    names = [f"{name!s:.20}" for name in strips][:STRIPS]
    quantiles = np.clip(list(strips.values())[:STRIPS], -LARGEST, LARGEST)
    own, *limits = np.clip([value, *thresholds], -LARGEST, LARGEST)
    marks = ticks(np.append(quantiles, [own, *limits]), steps=4)
    left, bottom, parts = _row_names(names, LINE, STRIP)
    to_x = axis_scale(marks, left, left + PANEL)
    parts += x_axis(marks, left, left + PANEL, LINE, bottom, axis)
    for k, (low, median, high) in enumerate(quantiles):
        y, (dark, light) = LINE + STRIP * (k + 0.5), GREYS if k else BLUES
        parts.append(_stroke(to_x(low), to_x(high), y, light, 9))
        parts.append(f'<circle cx="{to_x(median)}" cy="{y}" r="3.5" fill="{dark}"/>')
    parts += [_rule(to_x(limit), LINE, bottom, "", "#222") for limit in limits]
    parts.append(_rule(to_x(own), LINE, bottom, "this one", COLOURS[1], dashes="none"))
    return svg_picture(left + PANEL + GAP, bottom + 2 * LINE, "", parts)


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
    order, top = leaf_order(dendrogram), 3 * LINE
    left, bottom, parts = _row_names([names[leaf] for leaf in order], top, LEAF)
    marks, right = ticks(np.array([0, 100]), steps=10), left + 640
    to_x = axis_scale(marks, left, right)
    parts += x_axis(marks, left, right, top, bottom, "distance, % of the last merge; cuts dashed")
    parts += [_rule(to_x(cut), top, bottom, f"{cut:g}", COLOURS[1]) for cut in cuts]

    # Each leaf knows the tip of the cluster that it is in so far, as (x, y).
    tips = np.column_stack([np.full(len(names), left), top + LEAF * (np.argsort(order) + 0.5)])
    percents = 100 * dendrogram.heights / (dendrogram.heights.max(initial=0) or 1)
    for first, second, percent in zip(dendrogram.first, dendrogram.second, percents, strict=True):
        (x1, y1), (x2, y2), x = *tips[[first, second]], to_x(percent)
        bracket = f"M{x1:g} {y1:g}H{x:g}V{y2:g}H{x2:g}"
        parts.append(f'<path d="{bracket}" fill="none" stroke="{COLOURS[0]}"/>')
        tips[(tips[:, 1] == y1) | (tips[:, 1] == y2)] = x, (y1 + y2) / 2
    return svg_picture(right + GAP, bottom + 2 * LINE, title, parts)


def bar_chart(
    names: Sequence[str], panels: Mapping[str, Mapping[str, Floats]], axis: str, title: str
) -> str:
    """A row of bars for each name, in panels side by side that share one scale.

    A panel maps each kind of bar to its (names, repeats) values. A bar is their mean, and its
    whisker one standard deviation to either side.
    """
    kinds = list(next(iter(panels.values())))
    top, row = 3 * LINE, BAR * (len(kinds) + 1)
    left, bottom, parts = _row_names(names, top, row)
    reach = [v.mean(axis=1) + spread(v) for bars in panels.values() for v in bars.values()]
    marks = ticks(np.append(reach, [0, np.max(reach) or 1]))

    for number, (heading, bars) in enumerate(panels.items()):
        start = left + number * (PANEL + GAP)
        to_x = axis_scale(marks, start, start + PANEL)
        parts += x_axis(marks, start, start + PANEL, top, bottom, axis)
        parts.append(svg_text(start + PANEL / 2, top - 8, heading, 'font-weight="bold"'))
        for kind, values in enumerate(bars.values()):
            for k, (mean, sd) in enumerate(zip(values.mean(axis=1), spread(values), strict=True)):
                y = top + row * k + BAR * (kind + 1)
                parts.append(_stroke(start, to_x(mean), y, COLOURS[kind], BAR - 1))
                parts.append(_stroke(to_x(max(mean - sd, 0)), to_x(mean + sd), y, "#222", 1))
    for kind, name in enumerate(kinds):
        x, y = left + 130 * kind, bottom + 36 + LINE
        parts += [_stroke(x, x + 18, y, COLOURS[kind], BAR)] if name else []
        parts.append(svg_text(x + 24, y + 4, name, anchor="start"))
    return svg_picture(left + len(panels) * (PANEL + GAP), bottom + 36 + 2 * LINE, title, parts)


def spread(values: Floats) -> Floats:
    """The standard deviation along the last axis, with divisor n - 1; 0 for a single value."""
    deviations: Floats = values.std(axis=-1, ddof=min(values.shape[-1] - 1, 1))
    return deviations


def _stroke(start: float, end: float, y: float, colour: str, width: int) -> str:
    return f'<path d="M{start:g} {y:g}H{end:g}" stroke="{colour}" stroke-width="{width}"/>'

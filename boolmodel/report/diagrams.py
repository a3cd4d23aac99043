"""Dendrograms and bar charts as SVG text, in the manner of `boolmodel.report.plots`."""

from collections.abc import Mapping, Sequence

import numpy as np

from boolmodel.classifier.selection import Dendrogram
from boolmodel.core.arrays import Floats
from boolmodel.report.plots import COLOURS, LETTER, LINE, axis_scale, svg_picture, svg_text, ticks

LEAF, BAR = 14, 12  # the height of a dendrogram's leaf, and of a bar
PANEL, GAP = 220, 40  # the width of a panel of bars, and of the space after it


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
    left, top = LETTER * max(map(len, names)) + 16, 3 * LINE
    right, bottom = left + 640, top + LEAF * len(names)
    to_x = axis_scale([0, 100], left, right)
    parts = _grid(list(range(0, 101, 10)), left, right, top, bottom)
    parts.append(svg_text((left + right) / 2, bottom + 36, "distance, % of the last merge"))
    for cut in cuts:
        pen = f'stroke="{COLOURS[1]}" stroke-dasharray="4 3"'
        parts.append(f'<path d="M{to_x(cut)} {top - 4}V{bottom}" {pen}/>')
        parts.append(
            svg_text(to_x(cut), top - 8, f"{cut:g}", f'font-size="10" fill="{COLOURS[1]}"')
        )
    parts.append(svg_text(left - 6, top - 8, "cuts", f'fill="{COLOURS[1]}"', anchor="end"))

    # Each leaf knows the tip of the cluster that it is in so far, as (x, y).
    tips = np.full((len(names), 2), float(left))
    for place, leaf in enumerate(leaf_order(dendrogram)):
        tips[leaf, 1] = y = top + LEAF * (place + 0.5)
        parts.append(svg_text(left - 6, y + 4, names[leaf], anchor="end"))
    percents = 100 * dendrogram.heights / (dendrogram.heights.max(initial=0) or 1)
    for first, second, percent in zip(dendrogram.first, dendrogram.second, percents, strict=True):
        (x1, y1), (x2, y2), x = *tips[[first, second]], to_x(percent)
        bracket = f"M{x1:g} {y1:g}H{x:g}V{y2:g}H{x2:g}"
        parts.append(f'<path d="{bracket}" fill="none" stroke="{COLOURS[0]}"/>')
        tips[(tips[:, 1] == y1) | (tips[:, 1] == y2)] = x, (y1 + y2) / 2
    return _svg(right + GAP, bottom + 2 * LINE, title, parts)


def bar_chart(
    names: Sequence[str], panels: Mapping[str, Mapping[str, Floats]], axis: str, title: str
) -> str:
    """A row of bars for each name, in panels side by side that share one scale.

    A panel maps each kind of bar to its (names, repeats) values. A bar is their mean, and its
    whisker one standard deviation to either side.
    """
    kinds = list(next(iter(panels.values())))
    row = BAR * (len(kinds) + 1)
    left, top = LETTER * max(map(len, names)) + 16, 3 * LINE
    bottom = top + row * len(names)
    reach = [v.mean(axis=1) + spread(v) for bars in panels.values() for v in bars.values()]
    marks = ticks(np.append(reach, [0, np.max(reach) or 1]))

    parts = [
        svg_text(left - 8, top + row * (k + 0.5) + 4, n, anchor="end") for k, n in enumerate(names)
    ]
    for number, (heading, bars) in enumerate(panels.items()):
        start = left + number * (PANEL + GAP)
        to_x = axis_scale(marks, start, start + PANEL)
        parts += _grid(marks, start, start + PANEL, top, bottom)
        parts.append(svg_text(start + PANEL / 2, top - 8, heading, 'font-weight="bold"'))
        parts.append(svg_text(start + PANEL / 2, bottom + 36, axis))
        for kind, values in enumerate(bars.values()):
            for k, (mean, sd) in enumerate(zip(values.mean(axis=1), spread(values), strict=True)):
                y = top + row * k + BAR * (kind + 1)
                parts.append(_stroke(start, to_x(mean), y, COLOURS[kind], BAR - 1))
                parts.append(_stroke(to_x(max(mean - sd, 0)), to_x(mean + sd), y, "#222", 1))
    for kind, name in enumerate(kinds):
        x, y = left + 130 * kind, bottom + 36 + LINE
        parts += [_stroke(x, x + 18, y, COLOURS[kind], BAR)] if name else []
        parts.append(svg_text(x + 24, y + 4, name, anchor="start"))
    return _svg(left + len(panels) * (PANEL + GAP), bottom + 36 + 2 * LINE, title, parts)


def spread(values: Floats) -> Floats:
    """The standard deviation along the last axis, with divisor n - 1; 0 for a single value."""
    deviations: Floats = values.std(axis=-1, ddof=min(values.shape[-1] - 1, 1))
    return deviations


def _grid(marks: list[float], left: int, right: int, top: int, bottom: int) -> list[str]:
    to_x = axis_scale(marks, left, right)
    lines = [f'<path d="M{to_x(mark)} {top}V{bottom}" stroke="#e4e4e4"/>' for mark in marks]
    return lines + [svg_text(to_x(mark), bottom + 17, f"{mark:g}") for mark in marks]


def _stroke(start: float, end: float, y: float, colour: str, width: int) -> str:
    return f'<path d="M{start:g} {y:g}H{end:g}" stroke="{colour}" stroke-width="{width}"/>'


def _svg(width: int, height: int, title: str, parts: list[str]) -> str:
    return svg_picture(max(width, (LETTER + 2) * len(title)), height, title, parts)

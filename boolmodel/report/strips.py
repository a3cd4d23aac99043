"""Where one value lies among the classes: a strip for each class, and a line across them all."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from boolmodel.classifier.spread import Quantiles
from boolmodel.report.charts import axis_scale, svg_text, ticks

ANSWER, OTHER, VALUE = "#0072b2", "#8a8a8a", "#d55e00"
NAMES, AXIS, EDGE, ROW, TOP = 112, 210, 24, 17, 18  # widths and heights, in pixels
LETTERS, MOST_CLASSES = 17, 8
LARGEST = 1e150  # The axis ends here at the latest, so that its length is a number.


def strip_plot(
    strips: Mapping[Any, Quantiles], value: float, answer: Any, thresholds: Sequence[float] = ()
) -> str:
    """An SVG picture of the first eight classes. The `answer` stands out; thresholds are dashed.

    >>> strips = {"coarse": Quantiles(2, 3, 5), "fine": Quantiles(7, 9, 12)}
    >>> strip_plot(strips, 4, "coarse", [6])[:4]
    '<svg'
    """
    shown = list(strips.items())[:MOST_CLASSES]
    numbers = [value, *thresholds, *(x for _, strip in shown for x in strip)]
    marks = ticks(np.clip(np.array(numbers, float), -LARGEST, LARGEST))
    scale, bottom = axis_scale(marks, NAMES, NAMES + AXIS), TOP + ROW * len(shown) + 4

    def x(number: float) -> float:
        return scale(min(max(number, -LARGEST), LARGEST))

    parts = [f'<path d="M{x(mark)} {TOP}V{bottom}" stroke="#eee"/>' for mark in marks]
    every = 1 + len(marks) * (2 + max(len(f"{mark:g}") for mark in marks)) * 6 // AXIS
    first = marks.index(0) % every if 0 in marks else 0
    parts += [svg_text(x(mark), bottom + 13, f"{mark:g}") for mark in marks[first::every]]
    for row, (name, (low, median, high)) in enumerate(shown):
        y, text = TOP + ROW * row + 11, str(name)
        colour, look = (ANSWER, 'font-weight="bold"') if name == answer else (OTHER, "")
        text = text if len(text) <= LETTERS else f"{text[:9]}…{text[10 - LETTERS :]}"
        parts += [
            svg_text(NAMES - 8, y + 4, text, look, anchor="end"),
            f'<path d="M{x(low)} {y}H{x(high)}" stroke="{colour}" stroke-width="9" opacity=".35"/>',
            f'<circle cx="{x(median)}" cy="{y}" r="3.5" fill="{colour}"/>',
        ]
    parts += [
        f'<path d="M{x(threshold)} {TOP}V{bottom}" stroke="#222" stroke-dasharray="3 3"/>'
        for threshold in thresholds
    ]
    parts.append(f'<path d="M{x(value)} {TOP - 3}V{bottom}" stroke="{VALUE}" stroke-width="2"/>')
    parts.append(svg_text(x(value), TOP - 7, "this one", f'fill="{VALUE}"'))
    width, height = NAMES + AXIS + EDGE, bottom + 18
    ground = f'<rect width="{width}" height="{height}" fill="#fff"/>'
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" role="img" '
        f'aria-label="Where this one lies among the classes" font-family="sans-serif" '
        f'font-size="11" fill="#222">{ground}{"".join(parts)}</svg>'
    )

"""The parts of a document, which is described once and shown as text, as a picture or as HTML.

A document is a sequence of parts, in which a string is a paragraph. Indents and empty strings lay
out the text, and a page ignores them. `html.page` and `html.fragment` render the same parts.
"""

from __future__ import annotations

import textwrap
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from math import isnan
from typing import TypeAlias

from boolmodel.core.arrays import Array, Floats
from boolmodel.files.replacing import SHEET_WIDTH
from boolmodel.report.pictures import Captioned, sheet

WIDTH = 100  # of a line of text


class Heading(str):
    """A line that stands out on a page."""


@dataclass(frozen=True)
class Grid:
    """A table to show. The columns numbered in `words` hold text, and the others numbers."""

    header: Sequence[object]
    rows: Sequence[Sequence[object]]
    words: Sequence[int] = (0,)
    shades: Floats | None = None  # from -1 (bad) to 1 (good), for the cells after the first column


@dataclass(frozen=True)
class Gallery:
    """Captioned pictures, SVG charts and tables side by side, above a note on how to read them.

    Text has the lines `instead`, so `figures` that come from a generator are then never drawn.
    """

    figures: Iterable[Captioned | str | Grid]
    note: str = ""
    instead: Sequence[str] = ()


@dataclass(frozen=True)
class Fold:
    """A line that opens on a click to show further parts. Text has them, or the lines `instead`."""

    summary: str
    parts: Iterable[Part]
    is_open: bool = False
    bar: float | None = None  # the length of a bar before the line, from -1 (bad) to 1 (good)
    instead: Sequence[str] | None = None


Part: TypeAlias = str | Grid | Gallery | Fold


def percent(share: float) -> str:
    """A share in per cent, with one decimal.

    >>> percent(0.1234), percent(float("nan"))
    ('12.3 %', '-')
    """
    return "-" if isnan(share) else f"{100 * share:.1f} %"


def decimal(number: float) -> str:
    """A number with three decimals.

    >>> decimal(0.98765), decimal(float("nan"))
    ('0.988', '-')
    """
    return "-" if isnan(number) else f"{number:.3f}"


def wrapped(paragraph: str, indent: str = "") -> str:
    """The paragraph in lines, the later ones indented. None breaks before a per cent sign."""
    text = paragraph.replace(" %", "\0%")
    lines = textwrap.fill(text, WIDTH, subsequent_indent=indent, break_on_hyphens=False)
    return lines.replace("\0", " ")


def aligned(rows: Sequence[Sequence[object]], words: Sequence[int] = (0,)) -> str:
    """A table with the columns numbered in `words` set to the left, and the others to the right."""
    cells = [[str(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    formats = [f"{'<' if k in words else '>'}{width or ''}" for k, width in enumerate(widths)]
    return "\n".join("  ".join(map(format, row, formats)).rstrip() for row in cells)


def short_name(name: str) -> str:
    """An image's name, which gives away no more of its path than the last folder.

    >>> short_name("/home/ann/cells/1.png, region 2")
    'cells/1.png, region 2'
    """
    return "/".join(name.replace("\\", "/").split("/")[-2:])


def as_text(parts: Iterable[Part]) -> str:
    """Each paragraph on a line of its own, and each table between empty lines."""
    return "\n".join(_lines(parts)).replace("\n\n\n", "\n\n").rstrip()


def _lines(parts: Iterable[Part]) -> Iterator[str]:
    for part in parts:
        match part:
            case str():
                yield part
            case Grid(header, rows, words) if rows:
                yield f"\n{aligned([header, *rows], words)}\n"
            case Fold(instead=None):
                yield from _lines([part.summary, *part.parts])
            case Gallery() | Fold():
                yield from part.instead or ()


def as_picture(parts: Iterable[Part], width: int = SHEET_WIDTH) -> Array:
    """What a page shows before any click, as one picture without the charts and tables."""
    blocks: list[str | list[Captioned]] = []
    # Successive lines are set as one paragraph, and a heading stands apart.
    for is_text, run in groupby(_blocks(parts), key=lambda block: type(block) is str):
        alike = list(run)
        blocks += ["\n".join(map(str, alike))] if is_text else alike
    return sheet(blocks, width)


def _blocks(parts: Iterable[Part]) -> Iterator[str | list[Captioned]]:
    for part in parts:
        match part:
            case str() if part:
                yield part
            case Gallery():
                if pictures := [figure for figure in part.figures if isinstance(figure, tuple)]:
                    yield pictures
                    yield from _blocks([part.note])
                else:
                    yield from _blocks(part.instead)
            case Fold(is_open=True):
                yield from _blocks([part.summary, *part.parts])

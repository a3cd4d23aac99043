"""Numbers and tables as plain text. `html.table` renders the same tables for a page."""

from collections.abc import Iterable, Sequence
from math import isnan
from typing import NamedTuple, TypeAlias

from boolmodel.core.arrays import Floats


class Grid(NamedTuple):
    """A table to show. The columns numbered in `words` hold text, and the others numbers."""

    header: Sequence[object]
    rows: Sequence[Sequence[object]]
    words: Sequence[int] = (0,)
    shades: Floats | None = None  # from -1 (bad) to 1 (good), for the cells after the first column


Part: TypeAlias = str | Grid  # of a report: a paragraph or a table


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


def aligned(rows: Sequence[Sequence[object]], words: Sequence[int] = (0,)) -> str:
    """A table with the columns numbered in `words` set to the left, and the others to the right."""
    cells = [[str(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    formats = [f"{'<' if k in words else '>'}{width or ''}" for k, width in enumerate(widths)]
    return "\n".join("  ".join(map(format, row, formats)).rstrip() for row in cells)


def as_text(parts: Iterable[Part]) -> str:
    """Sentences on lines of their own, and each table between empty lines."""
    blocks = (
        f"\n{aligned([part.header, *part.rows], part.words)}\n" if isinstance(part, Grid) else part
        for part in parts
        if not isinstance(part, Grid) or part.rows
    )
    return "\n".join(blocks).replace("\n\n\n", "\n\n")

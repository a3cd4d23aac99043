"""Workbooks from Excel and LibreOffice, read by python-calamine of the `excel` extra.

Each cell becomes the text that a CSV file would hold, so both follow the same rules from there on.
"""

from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from boolmodel.errors import BoolmodelError, note
from boolmodel.files.sheets import HEAD_ROWS, Row, Sheet, count_title_rows, read_csv, sheet_of
from boolmodel.files.text import plain

WORKBOOK_SUFFIXES = frozenset({".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"})

Cells = list[list[Any]]  # a worksheet from A1 on, as numbers, text, dates and errors


def read_sheet(path: Path, encoding: str = "utf-8") -> Sheet:
    """Open a workbook or a CSV file, as its suffix says."""
    suffix = path.suffix.lower()
    if suffix == ".numbers":
        raise BoolmodelError(f"{path} is in Apple's own format: export it as Excel or CSV")
    return read_workbook(path) if suffix in WORKBOOK_SUFFIXES else read_csv(path, encoding)


def read_workbook(path: Path) -> Sheet:
    """Open the worksheet that holds a manifest or a feature table."""
    worksheets = _visible_worksheets(path)
    if len(worksheets) > 1:
        name = _choose(path, worksheets)
        note(f"{path}: the sheet {name!r} is read; to read another, hide this one")
        worksheets = {name: worksheets[name]}
    cells = next(iter(worksheets.values()), [])
    return sheet_of(path, partial(_rows, cells))


def _visible_worksheets(path: Path) -> dict[str, Cells]:
    """By name, the worksheets that are neither hidden nor empty."""
    try:
        import python_calamine as calamine
    except ImportError:
        raise BoolmodelError(
            f"{path} is a workbook, which needs Python 3.11 and the excel extra: run "
            '`pip install ".[excel]"` in your clone of boolmodel, or save the sheet as CSV in UTF-8'
        ) from None
    shown = calamine.SheetTypeEnum.WorkSheet, calamine.SheetVisibleEnum.Visible
    lists_merged = path.suffix.lower() != ".ods"  # calamine knows only Excel's merged cells.
    worksheets = {}
    try:
        with path.open("rb") as file:
            book = calamine.CalamineWorkbook.from_filelike(file)
        for name in (s.name for s in book.sheets_metadata if (s.typ, s.visible) == shown):
            worksheet = book.get_sheet_by_name(name, load_merged_cells=lists_merged)
            cells = worksheet.to_python(skip_empty_area=False, preserve_errors=True)
            if lists_merged:
                _fill_merged(cells, worksheet.merged_cell_ranges)
            if any(_rows(cells)):
                worksheets[name] = cells
    except OSError as error:
        raise BoolmodelError(f"cannot read {path}: {error.strerror or error}") from None
    except calamine.CalamineError as error:
        raise BoolmodelError(
            f"cannot read the workbook {path} ({error}): save its table as CSV in UTF-8"
        ) from None
    return worksheets


def _fill_merged(cells: Cells, ranges: list[tuple[tuple[int, int], tuple[int, int]]]) -> None:
    """A cell merged over several rows, such as a patient's name, holds for each of them."""
    for (top, left), (bottom, right) in ranges:
        for row in cells[top + 1 : bottom + 1] if left == right else ():
            row[left : left + 1] = cells[top][left : left + 1]


def _choose(path: Path, worksheets: dict[str, Cells]) -> str:
    """The one worksheet that looks like the data, where the others are notes or summaries.

    The data has a column `image`, `label` or `class`; failing that, it has several columns. Any
    worksheet that has most of the same columns, such as a test set, makes the choice unclear.
    """
    headers = {name: _header(cells) for name, cells in worksheets.items()}
    tables = [header for header in headers.values() if header & {"image", "label", "class"}]
    tables = tables or [header for header in headers.values() if len(header) > 1]
    rivals = [
        name
        for name, header in headers.items()
        if any(2 * len(header & table) >= len(table) for table in tables)
    ]
    if len(rivals) != 1:
        listed = ", ".join(map(repr, (rivals or list(worksheets))[:10]))
        raise BoolmodelError(
            f"{path} has several sheets that may hold the data ({listed}): "
            "hide all but one, or save that one as CSV in UTF-8"
        )
    return rivals[0]


def _header(cells: Cells) -> set[str]:
    head = [row for _, row in islice(_rows(cells), HEAD_ROWS)]
    return set(map(plain, head[count_title_rows(head)])) - {""}


def _rows(cells: Cells) -> Iterator[Row]:
    """The rows that are not blank, as text."""
    for number, row in enumerate(cells, start=1):
        texts = [_text(cell) for cell in row]
        if any(map(str.strip, texts)):
            yield number, texts


def _text(cell: Any) -> str:
    """Numbers keep every digit, whatever their display format, and dates read as in ISO 8601."""
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")  # The class 1 is not called 1.0.
    if isinstance(cell, bool):
        return str(cell).upper()
    return str(getattr(cell, "value", cell))  # An error has a value such as #DIV/0!.

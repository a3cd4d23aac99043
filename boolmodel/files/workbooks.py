"""Workbooks from Excel and LibreOffice, read by python-calamine of the `excel` extra.

Each cell becomes the text that a CSV file would hold, so both follow the same rules from there on.
"""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from boolmodel.errors import BoolmodelError, note
from boolmodel.files.sheets import HEAD_ROWS, Row, Sheet, count_title_rows, read_csv, sheet_of
from boolmodel.files.signatures import WORKBOOK, file_format
from boolmodel.files.text import UNSAVED, plain

Cells = list[list[Any]]  # a worksheet from A1 on, as numbers, text, dates and errors

MAX_UNPACKED = 4_000_000_000  # bytes

# calamine takes a formula without a result for an empty cell, and an error in ODS at times for 0.
_XLSX_FORMULA = rb'<c\b((?: r="\w+")?)(?![^<>]* t="str")[^<>]*><f\b[^<>]*>(?:[^<]*</f>)?(?:%b)?</c>'
_ODS_FORMULA = re.compile(
    rb"<table:table-cell( [^<>]*table:formula=[^<>]*?)"
    rb"(?:/>|>\s*(?:<text:p>(#[^<]+[!?]|Err:\d+)</text:p>\s*)?</table:table-cell>)"
)


def read_sheet(path: Path, encoding: str = "utf-8") -> Sheet:
    """Open a workbook or a CSV file, as its content says: ImageJ calls its text files .xls."""
    return read_workbook(path) if file_format(path) is WORKBOOK else read_csv(path, encoding)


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
    worksheets = {}
    try:
        is_xls = not zipfile.is_zipfile(path)
        content, is_ods = (path.read_bytes(), False) if is_xls else _with_errors_as_text(path)
        book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(content))
        for name in (s.name for s in book.sheets_metadata if (s.typ, s.visible) == shown):
            worksheet = book.get_sheet_by_name(name, load_merged_cells=not is_ods)
            cells = worksheet.to_python(False, preserve_errors=True, empty_as_none=True)
            if is_xls:  # There, a formula without a result is saved as empty text.
                cells = [[UNSAVED if cell == "" else cell for cell in row] for row in cells]
            if not is_ods:  # calamine knows only Excel's merged cells.
                _fill_merged(cells, worksheet.merged_cell_ranges)
            if any(_rows(cells)):
                worksheets[name] = cells
    except OSError as error:
        raise BoolmodelError(f"cannot read {path}: {error.strerror or error}") from None
    except (
        calamine.CalamineError,
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        RuntimeError,
    ) as error:
        raise BoolmodelError(
            f"cannot read the workbook {path} ({error}): save its table as CSV in UTF-8"
        ) from None
    return worksheets


def _with_errors_as_text(path: Path) -> tuple[bytes, bool]:
    """A zipped workbook whose formulas without a value hold an error, and whether it is ODS."""
    copy, unsaved = io.BytesIO(), UNSAVED.encode()
    with zipfile.ZipFile(path) as source, zipfile.ZipFile(copy, "w") as target:
        if sum(member.file_size for member in source.infolist()) > MAX_UNPACKED:
            raise BoolmodelError(f"{path} unpacks to more than the limit of {MAX_UNPACKED:,} bytes")
        names = dict.fromkeys(source.namelist())
        # XlsxWriter, which pandas uses, saves 0 for each result and asks for a recalculation.
        settings = source.read("xl/workbook.xml") if "xl/workbook.xml" in names else b""
        nothing = rb"<v ?/>|<v>0?</v>" if b'fullCalcOnLoad="1"' in settings else rb"<v ?/>|<v></v>"
        for name in names:
            part = source.read(name)
            if name == "content.xml":
                part = _ODS_FORMULA.sub(_ods_error, part)
            elif b"<f" in part:
                part = re.sub(
                    _XLSX_FORMULA % nothing, rb'<c\1 t="str"><v>%b</v></c>' % unsaved, part
                )
            target.writestr(name, part)
    return copy.getvalue(), "content.xml" in names


def _ods_error(formula: re.Match[bytes]) -> bytes:
    """An ODS formula that shows an error or nothing, as a cell of text unless it has a value."""
    attributes, error = formula.groups()
    if not error and b"value-type" in attributes:
        return formula[0]
    repeats = b"".join(re.findall(rb' table:number-columns-repeated="\d+"', attributes))
    cell = b'<table:table-cell%b office:value-type="string"><text:p>%b</text:p></table:table-cell>'
    return cell % (repeats, error or UNSAVED.encode())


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
    return "" if cell is None else str(getattr(cell, "value", cell))  # An error has a value.

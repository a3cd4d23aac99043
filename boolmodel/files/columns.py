"""From the text cells of a sheet to typed columns, a block of rows at a time."""

import math
import sys
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

import numpy as np

from boolmodel.core.arrays import Floats, Ints
from boolmodel.core.parallel import progress
from boolmodel.errors import BoolmodelError
from boolmodel.files.sheets import Sheet
from boolmodel.files.spelling import decimal_mark, is_ambiguous, looks_numeric, parse_number

MAX_CELLS = 500_000_000
BLOCK_CELLS = 50_000
MAX_BAD_CELLS = 10_000  # After so many, no more are looked for.
NOT_A_NUMBER = math.inf  # marks a cell of text, since no table may hold infinity itself


@dataclass(frozen=True, eq=False)
class Scan:
    """What one pass over a sheet found."""

    rows: list[int]  # the number of each row in the file
    numbers: Floats  # (rows, columns read as numbers); NaN if missing, NOT_A_NUMBER if text
    numerals: Ints  # for each of these columns, how many cells look like numbers
    texts: dict[int, list[str]]  # the cells of the columns read as text


def scan(sheet: Sheet, numeric: Sequence[int], text: Sequence[int], problems: list[str]) -> Scan:
    """Read some columns as numbers and some as text. Ragged rows are added to `problems`."""
    if sheet.count_rows and (size := sheet.count_rows() * len(sheet.names)) > MAX_CELLS:
        raise BoolmodelError(
            f"{sheet.path} has {size:,} cells, more than the limit of {MAX_CELLS:,} cells: "
            "keep fewer rows or columns"
        )
    rows: list[int] = []
    numbers = bytearray()  # grows in place, where joining blocks would hold the table twice
    numerals = np.zeros(len(numeric), np.int64)
    texts: dict[int, list[str]] = {column: [] for column in text}
    stream, mark = sheet.rows(problems), _decimal_mark_of(sheet, numeric)
    height = 1 + BLOCK_CELLS // len(sheet.names)
    for block in progress(iter(lambda: list(islice(stream, height)), []), f"rows, by {height:,}:"):
        columns = list(zip(*(cells for _, cells in block), strict=True))
        rows += (number for number, _ in block)
        values = np.empty((len(block), len(numeric)))
        for i, column in enumerate(numeric):
            values[:, i], misspelt = _parse(columns[column], mark)
            numerals[i] += misspelt
        numerals += np.isfinite(values).sum(axis=0)
        numbers += values.tobytes()
        for column in text:
            texts[column] += map(sys.intern, columns[column])
    return Scan(rows, np.frombuffer(numbers).reshape(len(rows), len(numeric)), numerals, texts)


def _decimal_mark_of(sheet: Sheet, numeric: Sequence[int]) -> str:
    """The file's decimal mark; "" if it may be either."""
    if sheet.kinds is not None or not numeric:
        return "."
    mark = decimal_mark(cells[column] for _, cells in sheet.rows([]) for column in numeric)
    # Spreadsheets write semicolons in just those countries where 1.234 may be above a thousand.
    return mark or ("" if sheet.separator == ";" else ".")


def _parse(cells: Sequence[str], mark: str) -> tuple[list[float], int]:
    """The cells as numbers, and how many could not be read although they look like numbers."""
    joined = "".join(cells)
    # Python's own reading is fast, but it takes 1_0 for 10 and knows only the decimal point.
    if "_" not in joined and (mark == "." or "." not in joined):
        pointed = [cell.replace(",", ".") for cell in cells] if mark == "," else cells
        with suppress(ValueError):
            return [float(cell or "nan") for cell in pointed], 0
    known, misspelt = {}, 0
    for cell, count in Counter(cells).items():
        number = parse_number(cell, mark)
        known[cell] = NOT_A_NUMBER if number is None else number
        misspelt += count * (number is None and looks_numeric(cell))
    return [known[cell] for cell in cells], misspelt


def bad_numbers(sheet: Sheet, cells: dict[int, list[int]]) -> list[str]:
    """A message for each of the `cells`, given as {row: columns}, on why it is not a number."""
    problems = []
    for number, row in sheet.rows([]) if cells else ():
        for column in cells.get(number, ()):
            cell = row[column].strip()
            if is_ambiguous(cell):
                fault = "may have a decimal mark or a thousands separator; save the table with "
                fault += "commas between cells, decimal points and no thousands separators"
            elif looks_numeric(cell):
                fault = (
                    "is not a plain number; write no unit, and one decimal mark in the whole file"
                )
            else:
                fault = "is not a finite number like the rest; correct it or leave the cell empty"
            problems.append(f"{sheet.place(number, sheet.names[column])}: {cell[:80]!r} {fault}")
    return problems

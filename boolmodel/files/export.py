"""Write a feature table as CSV or ARFF."""

from collections.abc import Callable, Iterable
from concurrent.futures import Executor
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from boolmodel.core.dataset import Dataset
from boolmodel.core.parallel import parallel_map
from boolmodel.errors import BoolmodelError
from boolmodel.files.arff import arff_header, arff_line
from boolmodel.files.output import PathLike, csv_line, write_lines
from boolmodel.files.sheets import RESERVED, Kind
from boolmodel.files.spelling import plain
from boolmodel.files.tables import SETTINGS

BLOCK_CELLS = 20_000
SAMPLE_FIELDS = {"image": "name", "mask_value": "mask_value", "group": "group", "fold": "fold"}
"""The columns before the features, and the field of a sample that each holds."""


def check_table_name(path: PathLike) -> None:
    """Refuse a suffix that promises another format."""
    if Path(path).suffix.lower() in (".xlsx", ".xls", ".ods", ".tsv", ".json"):
        raise BoolmodelError(f"{path}: tables are written as .csv or .arff; use one of these")


def write_table(path: PathLike, dataset: Dataset, executor: Executor | None = None) -> None:
    """Write a measured dataset: as ARFF if the path ends in .arff, and otherwise as CSV.

    Formatting the numbers is slow even beside measuring them, so an `executor` shares that work.
    """
    check_table_name(path)
    table = dataset.features
    if clash := set(map(plain, table.names)) & set(RESERVED):
        raise BoolmodelError(f"a feature may not be called {min(clash)!r}: rename it")
    carried = [
        c for c, field in SAMPLE_FIELDS.items() if any(getattr(s, field) for s in dataset.samples)
    ]
    settings = [dataset.measured_with] * bool(dataset.measured_with)
    names = [*carried, *[SETTINGS for _ in settings], *table.names]
    kinds: list[Kind] = ["text" for _ in carried + settings]
    kinds += ("numeric" if a.values is None else a.values for a in table.attributes)
    if dataset.classes:
        names.append("label")
        kinds.append(tuple(map(str, dataset.classes)))

    is_arff = Path(path).suffix.lower() == ".arff"
    header = arff_header(names, kinds) if is_arff else [csv_line(names)]
    step = max(BLOCK_CELLS // len(names), 1)
    blocks = (dataset.rows(range(len(table))[k : k + step]) for k in range(0, len(table), step))
    fields = [SAMPLE_FIELDS[name] for name in carried], ["label"] * bool(dataset.classes)
    work = partial(_text, arff_line if is_arff else csv_line, *fields)
    write_lines(path, chain(header, parallel_map(executor, work, blocks)))


def _text(
    line: Callable[[Iterable[Any]], str], before: list[str], after: list[str], block: Dataset
) -> str:
    """The lines of some rows, with these fields of their samples before and after the features."""
    table, lines = block.features, []
    nominal = [(i, a.values) for i, a in enumerate(table.attributes) if a.values is not None]
    for sample, cells in zip(block.samples, table.values.tolist(), strict=True):
        for i, words in nominal:
            cells[i] = None if np.isnan(cells[i]) else words[int(cells[i])]
        first, last = ([getattr(sample, field) for field in side] for side in (before, after))
        lines.append(line([*first, *filter(None, [block.measured_with]), *cells, *last]))
    return "\n".join(lines)

"""Read and write feature tables, as CSV or ARFF: the class column, the features and their types."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Executor
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np

from boolmodel.core.arrays import Floats
from boolmodel.core.columns import identifiers, quoted_names
from boolmodel.core.dataset import Dataset, Sample, Settings
from boolmodel.core.parallel import parallel_map
from boolmodel.errors import BoolmodelError, NoLabels, note, raise_all
from boolmodel.files.arff import arff_header, arff_line
from boolmodel.files.output import PathLike, csv_line, write_lines
from boolmodel.files.sheets import (
    CARRIED,
    MAX_BAD_CELLS,
    RESERVED,
    Kind,
    Scan,
    Sheet,
    bad_numbers,
    scan,
)
from boolmodel.files.text import looks_numeric, parse_number, plain, value_key
from boolmodel.table import Attribute, Table

SETTINGS = "measured_with"
"""The column in which `features` states the descriptors' settings, unless all are defaults."""

CELLS_PER_TASK = 20_000
SAMPLE_FIELDS = {"image": "name", "mask_value": "mask_value", "group": "group", "fold": "fold"}
"""The columns before the features, and the field of a sample that each holds."""


# Reading


def read_table(
    sheet: Sheet, *, labelled: bool = True, like: Sequence[Attribute] | None = None
) -> Dataset:
    """A sheet as a dataset. With `like`, its features are those attributes of a model."""
    names = sheet.names
    matched = [] if like is None else _match(sheet, like)
    target = _class_column(sheet, labelled, matched)
    carried = [c for c, name in enumerate(names) if name in (*CARRIED, SETTINGS)]
    spare = sorted(set(range(len(names))) - {target, *carried, *matched})
    if like is not None and (unused := [names[c] for c in spare if names[c]]):
        note(f"{sheet.path}: left out, as the model does not use them: {quoted_names(unused)}")
    features = spare if like is None else matched

    problems: list[str] = []
    found = scan(sheet, features, carried + ([] if target is None else [target]), problems)
    if not found.rows:
        raise_all(problems or [f"{sheet.path} has no rows below its header"])
    table = _type_columns(sheet, features, found, like, problems)
    kept = {}
    for column in carried:
        name, cells = names[column], found.texts[column]
        splits = name in ("group", "fold")
        cells = sheet.categories(name, cells) if splits else [sheet.text(cell) for cell in cells]
        if any(cells):
            kept[name] = cells
            problems += sheet.gaps(name, found.rows, cells) if splits and labelled else []
    labels, classes = _classes(sheet, target, found, labelled, problems)
    if len(settings := set(kept.get(SETTINGS, [""]))) > 1:
        problems.append(f"{sheet.path}: its rows differ in {SETTINGS!r}; measure them all alike")
    raise_all(problems)
    blank = [""] * len(table)
    known = (kept.get(name, blank) for name in ("image", "mask_value", "group", "fold"))
    samples = tuple(
        Sample(
            None,
            None,
            int(k) if k.isdecimal() else None,
            label,
            group or None,
            fold or None,
            name,
            origin=row,
        )
        for row, (label, name, k, group, fold) in enumerate(zip(labels, *known, strict=True))
    )
    table = _without_ids(sheet, table) if like is None else table
    return Dataset(samples, table, classes, str(sheet.path), Settings.from_file(settings.pop()))


def _match(sheet: Sheet, like: Sequence[Attribute]) -> list[int]:
    """The column of each of a model's attributes, by name: exact, or else in another case."""
    exact = {name: c for c, name in enumerate(sheet.names)}
    wanted = {attribute.name for attribute in like}
    loose = {plain(name): c for name, c in exact.items() if name not in wanted}
    if lacking := [a.name for a in like if a.name not in exact and plain(a.name) not in loose]:
        raise BoolmodelError(
            f"{sheet.path} lacks columns that the model was trained on: {quoted_names(lacking)}; "
            "add them, correct their names, or run `features` again "
            "(with --superseded for a model of format version 1)"
        )
    return [exact[a.name] if a.name in exact else loose[plain(a.name)] for a in like]


def _class_column(sheet: Sheet, labelled: bool, features: Sequence[int]) -> int | None:
    """The column `label`, else the last one that is neither reserved nor a model's feature."""
    if "label" in sheet.names:
        return sheet.names.index("label")
    free = [c for c, name in enumerate(sheet.names) if name not in (*CARRIED, SETTINGS)]
    if free and free[-1] not in features and (labelled or features):
        # ARFF puts the class last by convention; in a CSV file, it may be chance.
        *others, last = (plain(sheet.names[c]) for c in free)
        if labelled and last != "class" and (sheet.kinds is None or "class" in others):
            note(
                f"{sheet.path}: the last column, {sheet.names[free[-1]]!r}, is taken as the class; "
                "to learn another, name it with --target"
            )
        return free[-1]
    if labelled:
        raise NoLabels(f"{sheet.path} has no class column: add one called 'label'")
    return None


def _type_columns(
    sheet: Sheet,
    features: Sequence[int],
    found: Scan,
    like: Sequence[Attribute] | None,
    problems: list[str],
) -> Table:
    """Give each feature its type: the model's, else the declared one, else that of most cells."""
    values = found.numbers
    unread = np.isinf(values)
    if like is not None:
        nominal = [attribute.values is not None for attribute in like]
    elif sheet.kinds is not None:
        nominal = [sheet.kinds[column] != "numeric" for column in features]
    else:
        filled = unread.sum(axis=0) + np.isfinite(values).sum(axis=0)
        nominal = (2 * found.numerals < filled).tolist()

    unread[:, np.flatnonzero(nominal)] = False
    bad: dict[int, list[int]] = {}
    cells = ((r, i) for r in np.flatnonzero(unread.any(axis=1)) for i in np.flatnonzero(unread[r]))
    for row, feature in islice(cells, MAX_BAD_CELLS):
        bad.setdefault(found.rows[int(row)], []).append(features[int(feature)])
    problems += bad_numbers(sheet, bad)

    # Words were not kept in the first pass, since most tables have none.
    wordy = [column for column, is_nominal in zip(features, nominal, strict=True) if is_nominal]
    texts = scan(sheet, [], wordy, []).texts if wordy else {}
    attributes = list(like or (Attribute(sheet.names[column]) for column in features))
    for i, column in enumerate(features):
        if nominal[i]:
            words, own = _nominal(sheet, column, found.rows, texts[column], problems)
            if like is None:
                attributes[i] = Attribute(sheet.names[column], own)
            values[:, i] = _codes(sheet, attributes[i], words)
    return Table(values, tuple(attributes))


def _nominal(
    sheet: Sheet, column: int, rows: Sequence[int], cells: Sequence[str], problems: list[str]
) -> tuple[list[str], tuple[str, ...]]:
    """A column's words ("" if missing), and its possible values: as declared, or sorted."""
    name = sheet.names[column]
    words = sheet.categories(name, cells)
    declared = sheet.kinds[column] if sheet.kinds else None
    if not isinstance(declared, tuple):
        return words, tuple(sorted(set(words) - {""}))
    allowed = {"", *declared}
    problems += (
        f"{sheet.place(row, name)}: {word[:80]!r} is not declared; correct it or declare it"
        for row, word in zip(rows, words, strict=True)
        if word not in allowed
    )
    return [word if word in allowed else "" for word in words], declared


def _codes(sheet: Sheet, attribute: Attribute, words: Sequence[str]) -> Floats:
    """Each word's index among the attribute's values; NaN if missing or not among them."""
    exact: dict[str, float] = {value: i for i, value in enumerate(attribute.values or ())}
    loose = {value_key(value): i for value, i in exact.items()}
    codes = {word: exact.get(word, loose.get(value_key(word), np.nan)) for word in set(words)}
    if unseen := sorted(word for word, code in codes.items() if word and np.isnan(code)):
        note(
            f"{sheet.path}, column {attribute.name!r}: not seen in training, "
            f"and so treated as missing: {quoted_names(unseen)}"
        )
    return np.array([codes[word] for word in words])


def _classes(
    sheet: Sheet, target: int | None, found: Scan, labelled: bool, problems: list[str]
) -> tuple[list[str | None], tuple[str, ...]]:
    if target is None:
        return [None] * len(found.rows), ()
    name = sheet.names[target]
    words, classes = _nominal(sheet, target, found.rows, found.texts[target], problems)
    if labelled and name != "label" and not (sheet.kinds and sheet.kinds[target] == classes):
        numbered = 2 * sum(map(looks_numeric, sheet.names)) > len(sheet.names)
        if name in classes or (numbered and plain(name) != "class"):
            raise BoolmodelError(
                f"{sheet.path} has no header that fits its rows: give each column a name in the "
                "first row, and call the class column 'label'"
            )
        numbers = [parse_number(word.replace(",", "."), ".") for word in classes]
        measured = None not in numbers and any(number and number % 1 for number in numbers)
        if len(classes) > (5 if measured else max(10, len(words) / 2)):
            raise NoLabels(
                f"{sheet.path} has no class column: the last one, {name!r}, holds {len(classes)} "
                f"values in {len(words)} rows; call the class column 'label'"
            )
    if labelled and len(classes) > max(10, 0.9 * len(words)):
        raise BoolmodelError(
            f"{sheet.path}: the column {name!r} gives nearly every row a class of its own; "
            "if it holds names, rename it, and call the class column 'label'"
        )
    return [word or None for word in words], classes


def _without_ids(sheet: Sheet, table: Table) -> Table:
    """Leave out, with a note, the columns of identifiers and free text."""
    kinds, kept = dict(zip(sheet.names, sheet.kinds or (), strict=False)), []
    for c, name in enumerate(table.names):
        if kinds.get(name) == "text":
            note(f"{sheet.path}: column {name!r} is left out, as it holds free text or dates")
        elif name or not np.isnan(table.values[:, c]).all():
            kept.append(c)
    table = table.columns(kept)
    ids = identifiers(table, place=f"{sheet.path}: ")
    table = table.columns(c for c in range(len(kept)) if c not in ids)
    if not table.attributes:
        raise BoolmodelError(
            f"{sheet.path} has no feature columns; if it lists images, call their column 'image'"
        )
    return table


# Writing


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
    settings = [dataset.measured_with] if dataset.measured_with else []
    names = [*carried, *[SETTINGS for _ in settings], *table.names]
    kinds: list[Kind] = ["text" for _ in carried + settings]
    kinds += ("numeric" if a.values is None else a.values for a in table.attributes)
    if dataset.classes:
        names.append("label")
        kinds.append(tuple(map(str, dataset.classes)))

    is_arff = Path(path).suffix.lower() == ".arff"
    header = arff_header(names, kinds) if is_arff else [csv_line(names)]
    step = max(CELLS_PER_TASK // len(names), 1)
    blocks = (dataset.rows(range(len(table))[k : k + step]) for k in range(0, len(table), step))
    fields = [SAMPLE_FIELDS[name] for name in carried], ["label"] if dataset.classes else []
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

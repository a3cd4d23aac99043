"""Read a sheet as a feature table or a manifest, and write feature tables as CSV or ARFF."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from boolmodel.core.arrays import Floats
from boolmodel.core.columns import (
    identifiers,
    is_continuous,
    matches_class,
    names_class,
    quoted_names,
)
from boolmodel.core.dataset import Dataset, Sample, Settings
from boolmodel.core.parallel import parallel_map
from boolmodel.errors import BoolmodelError, NoLabels, note, raise_all
from boolmodel.files.arff import arff_header, arff_line
from boolmodel.files.manifests import manifest_samples
from boolmodel.files.output import PathLike, csv_line, write_lines
from boolmodel.files.roles import SETTINGS, Layout, Roles, assign_roles
from boolmodel.files.sheets import RESERVED, Kind, Problems, Scan, Sheet, scan, why_no_number
from boolmodel.files.text import MISSING, looks_numeric, parse_number, plain, value_key
from boolmodel.table import Attribute, Table
from boolmodel.texture.tables import declarations

CELLS_PER_TASK = 20_000
SAMPLE_FIELDS = {"image": "name", "mask_value": "mask_value", "group": "group", "fold": "fold"}
"""The columns before the features, and the field of a sample that each holds."""


# Reading


def read_table(
    sheet: Sheet, roles: Roles, like: Sequence[Attribute] | None, *, labelled: bool
) -> Dataset:
    """A sheet as a dataset. With `like`, its features are those attributes of a model.

    A bad row is an error, unless the rows are to be predicted: then its sample has a `problem`.
    """
    layout = assign_roles(sheet, roles, like, labelled=labelled)
    problems: Problems = {}
    found = scan(sheet, layout.features or [], sorted(set(layout.roles.values())), problems)
    if not found.rows:
        raise BoolmodelError(f"{sheet.path} has no rows below its header")
    features = layout.features
    table = None if features is None else _type_columns(sheet, features, found, like, problems)
    cells: dict[str, list[str]] = {}
    classes: tuple[str, ...] = ()
    for role, column in layout.roles.items():
        name, texts = sheet.names[column], found.texts[column]
        if role == "label":
            cells[role], classes = _nominal(sheet, column, found.rows, texts, problems)
            if labelled:
                _check_classes(sheet, layout, classes, len(texts))
        elif role in ("group", "fold"):
            cells[role] = sheet.categories(name, texts)
            # A row without one could be tested on a model that learnt from its patient.
            if labelled and any(cells[role]):
                sheet.require(name, found.rows, cells[role], problems)
        else:
            missing = MISSING if table is None else ()
            cells[role] = ["" if plain(cell) in missing else sheet.text(cell) for cell in texts]

    if table is None:
        samples = manifest_samples(sheet, found.rows, cells, problems, labelled)
    else:
        samples = _table_samples(cells, len(table))
    if labelled or (like is None and table is not None):
        raise_all([problems[row] for row in sorted(problems)])
    for k in np.flatnonzero(np.isin(found.rows, list(problems))):
        samples[k] = samples[k]._replace(problem=problems[found.rows[k]])
    if table is None:
        return Dataset(tuple(samples), place=str(sheet.path), readings=(layout.reading,))

    stated = zip(cells.get(SETTINGS, ()), samples, strict=False)
    settings = {cell for cell, sample in stated if not sample.problem} or {""}
    if len(settings) > 1:
        raise BoolmodelError(
            f"{sheet.path}: its rows differ in {SETTINGS!r}; measure them all alike"
        )
    reading = layout.reading
    if like is None:
        table, left_out = _learnable(sheet, table, [sample.label for sample in samples])
        reading = replace(reading, left_out=reading.left_out + left_out)
    measured_with = Settings.from_file(settings.pop())
    return Dataset(tuple(samples), table, classes, str(sheet.path), measured_with, (reading,))


def _table_samples(cells: dict[str, list[str]], n_rows: int) -> list[Sample]:
    """A sample for each row of a feature table, from the `cells` of each role."""
    columns = (cells.get(role, [""] * n_rows) for role in ("label", *SAMPLE_FIELDS))
    samples = []
    for row, (label, name, k, group, fold) in enumerate(zip(*columns, strict=True)):
        known = int(k) if k.isdecimal() else None, label or None, group or None, fold or None
        samples.append(Sample(None, None, *known, name, origin=row))
    return samples


def _type_columns(
    sheet: Sheet,
    features: Sequence[int],
    found: Scan,
    like: Sequence[Attribute] | None,
    problems: Problems,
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
    for k, (row, cells) in enumerate(sheet.rows({}) if unread.any() else ()):
        if unread[k].any():
            column = features[unread[k].argmax()]
            place, cell = sheet.place(row, sheet.names[column]), cells[column].strip()
            problems.setdefault(row, f"{place}: {cell[:80]!r} {why_no_number(cell)}")
    values[unread] = np.nan

    # Words were not kept in the first pass, since most tables have none.
    wordy = [column for column, is_nominal in zip(features, nominal, strict=True) if is_nominal]
    texts = scan(sheet, [], wordy, {}).texts if wordy else {}
    attributes = list(like or (Attribute(sheet.names[column]) for column in features))
    for i, column in enumerate(features):
        if nominal[i]:
            words, own = _nominal(sheet, column, found.rows, texts[column], problems)
            if like is None:
                attributes[i] = Attribute(sheet.names[column], own)
            values[:, i] = _codes(sheet, attributes[i], words)
    return Table(values, tuple(attributes))


def _nominal(
    sheet: Sheet, column: int, rows: Sequence[int], cells: Sequence[str], problems: Problems
) -> tuple[list[str], tuple[str, ...]]:
    """A column's words ("" if missing), and its possible values: as declared, or sorted."""
    name = sheet.names[column]
    words = sheet.categories(name, cells)
    declared = sheet.kinds[column] if sheet.kinds else None
    if not isinstance(declared, tuple):
        return words, tuple(sorted(set(words) - {""}))
    allowed = {"", *declared}
    for row, word in zip(rows, words, strict=True):
        if word not in allowed:
            fault = f"{word[:80]!r} is not declared; correct it or declare it"
            problems.setdefault(row, f"{sheet.place(row, name)}: {fault}")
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


def _check_classes(sheet: Sheet, layout: Layout, classes: Sequence[str], n_rows: int) -> None:
    """Refuse a class column that holds measurements or names, or whose header is a row of data."""
    column = layout.roles["label"]
    name = sheet.names[column]
    numbers = [parse_number(word.replace(",", "."), ".") for word in classes]
    if layout.class_by_position and not (sheet.kinds and sheet.kinds[column] == classes):
        numbered = 2 * sum(map(looks_numeric, sheet.names)) > len(sheet.names)
        if name in classes or (numbered and plain(name) != "class"):
            raise BoolmodelError(
                f"{sheet.path} has no header that fits its rows: give each column a name in the "
                "first row, and call the class column 'label'"
            )
        measured = None not in numbers and any(number and number % 1 for number in numbers)
        if len(classes) > (5 if measured else max(10, n_rows / 2)):
            raise NoLabels(
                f"{sheet.path} has no class column: the last one, {name!r}, holds {len(classes)} "
                f"values in {n_rows} rows; name the class column with --target"
            )
    if is_continuous(numbers, n_rows):
        raise BoolmodelError(
            f"{sheet.path}: the column {name!r} holds continuous measurements, not classes; "
            "group them first, or name the class column with --target"
        )
    if layout.features is not None and len(classes) > max(10, 0.9 * n_rows):
        raise BoolmodelError(
            f"{sheet.path}: the column {name!r} gives nearly every row a class of its own; "
            "name the class column with --target"
        )


def _learnable(
    sheet: Sheet, table: Table, labels: Sequence[str | None]
) -> tuple[Table, tuple[tuple[str, str], ...]]:
    """The table without free text, ids and copies of the class; and what went, with the reason."""
    kinds = dict(zip(sheet.names, sheet.kinds or (), strict=False))
    texts = [name for name in table.names if kinds.get(name) == "text"]
    filled = (~np.isnan(table.values)).sum(axis=0)
    table = table.columns(
        c for c, n in enumerate(table.names) if n not in texts and (n or filled[c])
    )
    ids = identifiers(table)
    rest = [c for c in range(len(table.names)) if c not in ids]
    if not rest:
        raise BoolmodelError(
            f"{sheet.path} has no feature columns; if it lists images, call their column 'image'"
        )
    declared = {*kinds, *declarations(table.names)}
    copies = []
    for c in rest:
        attribute, values = table.attributes[c], table.values[:, c]
        if attribute.name in declared:
            continue
        if names_class(attribute, values, labels):
            copies.append(c)
        elif matches_class(values, labels):
            note(
                f"{sheet.path}: the feature {attribute.name!r} matches the classes one to one; "
                "if it is only a code for them, leave it out with --ignore"
            )
    if copies == rest:  # Then nothing else was measured, and these are the features.
        copies = []
    reasons = {
        "free text or dates": texts,
        "an id or bookkeeping": [table.names[c] for c in ids],
        "a copy of the class": [table.names[c] for c in copies],
    }
    left_out = tuple((quoted_names(names), why) for why, names in reasons.items() if names)
    return table.columns(c for c in rest if c not in copies), left_out


# Writing


def write_table(path: PathLike, dataset: Dataset, executor: Executor | None = None) -> None:
    """Write a measured dataset: as ARFF if the path ends in .arff, and otherwise as CSV.

    Formatting the numbers is slow even beside measuring them, so an `executor` shares that work.
    """
    if Path(path).suffix.lower() in (".xlsx", ".xls", ".ods", ".tsv", ".json"):
        raise BoolmodelError(f"{path}: tables are written as .csv or .arff; use one of these")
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

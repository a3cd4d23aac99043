"""Assign the roles of class and group to a sheet's columns, from options or from their names.

Each function gives the sheet back with its columns renamed, so that the readers after it need to
know only the reserved names.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from boolmodel.core.columns import choose_group, is_called_source, may_be_source, quoted_names
from boolmodel.errors import BoolmodelError, note, raise_all
from boolmodel.files.sheets import HEAD_ROWS, RESERVED, Row, Sheet, scan
from boolmodel.files.text import parse_number, plain

_CLASS_NAMES = ("class", "target", "category", "phenotype", "diagnosis")


@dataclass(frozen=True)
class Roles:
    """The columns that the user names explicitly."""

    target: str | None = None
    group: str | None = None
    ignore: Sequence[str] = ()


def with_roles(sheet: Sheet, roles: Roles) -> Sheet:
    """Rename the target to `label` and the group to `group`, and drop the ignored columns."""
    names: list[str | None] = list(sheet.names)
    for name in (
        n for each in roles.ignore for n in ([each] if each in names else each.split(","))
    ):
        names[_find(sheet, "--ignore", name)] = None
    given = {"label": ("--target", roles.target), "group": ("--group", roles.group)}
    columns = {role: _find(sheet, *named) for role, named in given.items() if named[1] is not None}
    if len(set(columns.values())) < len(columns) or any(names[c] is None for c in columns.values()):
        raise BoolmodelError("--target, --group and --ignore must name different columns")
    # Another column that has the reserved name already is no feature either.
    names = [None if name in columns else name for name in names]
    picked = [(c, name) for c, name in enumerate(names) if name is not None]
    picked = [(c, name) for c, name in picked if c not in columns.values() or name == "image"]
    return _rearranged(sheet, picked + [(c, role) for role, c in columns.items()])


def check_one_class_column(sheet: Sheet) -> None:
    """Refuse a table in which `label` may only number the objects, as in scikit-image's tables."""
    if "label" not in sheet.names:
        return
    head = [cells[sheet.names.index("label")] for _, cells in islice(sheet.rows([]), HEAD_ROWS)]
    numbered = all(parse_number(cell, ".") is not None for cell in head)
    for name in sheet.names:
        if plain(name) in (_CLASS_NAMES if numbered else _CLASS_NAMES[:1]):
            raise BoolmodelError(
                f"{sheet.path}: either 'label' or {name!r} may be the class; choose one with "
                "--target, and leave the other out with --ignore unless it is a feature"
            )


def with_source_as_group(sheet: Sheet, features: Collection[str], *, labelled: bool) -> Sheet:
    """Rename the column that names the patient, slide, well or image, if any, to `group`."""
    names = [name for name in sheet.names if name not in (*RESERVED, *features)]
    if labelled and not {"label", "class", "image"} & set(map(plain, sheet.names)):
        names = names[:-1]  # The last column is the class, whatever it is called.
    if not (names := [name for name in names if may_be_source(name)]):
        return sheet
    columns = [c for c, name in enumerate(sheet.names) if name in (*names, "group")]
    sources = {}
    for c, cells in scan(sheet, [], columns, []).texts.items():
        numbers = (parse_number(cell.replace(",", "."), ".") for cell in set(cells))
        if not any(number is not None and number % 1 > 0 for number in numbers):
            sources[sheet.names[c]] = sheet.categories(sheet.names[c], cells)
    try:
        group = choose_group(sources, f"{sheet.path}: ")
    except BoolmodelError as error:
        if labelled:
            raise
        note(str(error))  # No answer for a single row depends on it.
        return sheet
    if group is None and not labelled and "group" not in sheet.names:
        group = next(filter(is_called_source, sources), None)  # Even one patient gets a vote.
    if group in (None, "group"):
        return sheet
    renamed = {"group": "group id", group: "group"}  # As an id, the former is not learnt either.
    return replace(sheet, names=[renamed.get(name, name) for name in sheet.names])


def _find(sheet: Sheet, option: str, name: str | None) -> int:
    alike = [c for c, other in enumerate(sheet.names) if plain(other) == plain(str(name))]
    alike = [c for c in alike if sheet.names[c] == name] or alike
    if len(alike) != 1:
        raise BoolmodelError(
            f"{option}: {sheet.path} has no column {name!r}; it has {quoted_names(sheet.names)}"
        )
    return alike[0]


def _rearranged(sheet: Sheet, picked: list[tuple[int, str]]) -> Sheet:
    """The sheet with only the `picked` columns, each given as (index, new name)."""
    if picked == list(enumerate(sheet.names)):
        return sheet
    columns = [c for c, _ in picked]

    def records() -> Iterator[Row]:
        problems: list[str] = []
        yield from ((number, [cells[c] for c in columns]) for number, cells in sheet.rows(problems))
        raise_all(problems)

    kinds = sheet.kinds and [sheet.kinds[c] for c in columns]
    return replace(sheet, names=[name for _, name in picked], records=records, kinds=kinds)

"""Give each column of a sheet its role: class, group, file, feature, or none.

The user's options decide first, then the reserved names, then the rules of `core.columns`.
"""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TypeAlias

import numpy as np

from boolmodel.core import columns as rules
from boolmodel.core.columns import quoted_names
from boolmodel.core.dataset import Reading
from boolmodel.errors import BoolmodelError, NoLabels, note
from boolmodel.files.images import is_image
from boolmodel.files.manifests import COLUMNS, locator
from boolmodel.files.sheets import HEAD_ROWS, RESERVED, Problems, Sheet, scan
from boolmodel.files.text import MISSING, looks_numeric, parse_number, plain
from boolmodel.table import Attribute
from boolmodel.texture.tables import declarations

SETTINGS = "measured_with"
"""The column in which `features` states the descriptors' settings, unless all are defaults."""

CLASS_NAMES = ("class", "classification", "target", "category", "phenotype", "diagnosis")

Head: TypeAlias = dict[str, list[str]]  # the first cells of each column, by its name


@dataclass(frozen=True)
class Roles:
    """The columns that the user names explicitly."""

    target: str | None = None
    group: str | None = None
    ignore: Sequence[str] = ()


@dataclass(frozen=True)
class Layout:
    """What the columns of a sheet are, by their indices."""

    roles: dict[str, int]  # such as "label", "group" and "image"
    features: list[int] | None  # None in a manifest
    class_by_position: bool
    reading: Reading


def assign_roles(
    sheet: Sheet, stated: Roles, like: Sequence[Attribute] | None, *, labelled: bool
) -> Layout:
    """The layout of a sheet. With `like`, its features are those attributes of a model."""
    roles, ignored = _stated_columns(sheet, stated)
    names = {c: name for c, name in enumerate(sheet.names) if c not in ignored}
    for c, name in names.items():
        if name in RESERVED and (name == "image" or c not in roles.values()):
            roles.setdefault(name, c)
    free = {c: n for c, n in names.items() if n not in RESERVED and c not in roles.values()}
    assumed = []
    if stated.group is None and (source := _source(sheet, roles, free, like, labelled)) is not None:
        roles["group"] = source
        assumed.append(rules.group_remark(free.pop(source)))

    rows = [cells for _, cells in islice(sheet.rows({}), HEAD_ROWS)]
    head = {name: [sheet.text(row[c]) for row in rows] for c, name in names.items()}
    is_manifest = "image" in roles and _lists_images(sheet, head, free, like)
    for c, name in list(free.items()):
        role = _manifest_role(name) if is_manifest else name
        if role in (COLUMNS if is_manifest else [SETTINGS]) and roles.setdefault(role, c) == c:
            del free[c]
    features = [] if is_manifest else list(free) if like is None else _match(sheet, free, like)

    last = max(free, default=None)
    by_position = not is_manifest and "label" not in roles
    if last is not None and by_position and (labelled if like is None else last not in features):
        roles["label"] = last
        features = [c for c in features if c != last]
    if labelled and "label" not in roles:
        raise NoLabels(
            f"{sheet.path} has no class column: call it 'label', or name it with --target "
            f"(the columns are {quoted_names(sheet.names)})"
        )
    sources = {role: f"the column {sheet.names[c]!r}" for role, c in roles.items()}
    if labelled and stated.target is None:
        name = names[roles["label"]]
        others = {other: head[other] for other in free.values() if other not in (name, "")}
        _check_no_rival(sheet, name, head[name], others, is_manifest)
        # ARFF puts the class last by convention; in a CSV file, it may be chance.
        by_convention = sheet.kinds is not None and "class" not in map(plain, others)
        if by_position:
            sources["label"] = f"the last column, {name!r}"
        if by_position and plain(name) != "class" and not by_convention:
            sources["label"] += " (--target names another)"
            assumed.append(f"the last column, {name!r}, is taken as the class; see --target")

    used = {*roles.values(), *features}
    unused = [name for c, name in names.items() if name and c not in used]
    left_out = []
    if unused and (labelled or not is_manifest):
        why = "another column has that role" if like is None else "the model does not use them"
        left_out.append((quoted_names(unused), "this is a list of images" if is_manifest else why))
    if "image" in roles and not is_manifest and like is None and not declarations(sheet.names):
        left_out.append(("the images", "its numbers make this a table of features"))
    class_and_group = sources.get("label", ""), sources.get("group", "")
    reading = Reading(str(sheet.path), *class_and_group, tuple(left_out), tuple(assumed))
    return Layout(roles, None if is_manifest else features, by_position, reading)


def _stated_columns(sheet: Sheet, stated: Roles) -> tuple[dict[str, int], set[int]]:
    """The columns that the options make the class and the group, and those that they leave out."""

    def find(option: str, name: str) -> int:
        alike = [c for c, other in enumerate(sheet.names) if plain(other) == plain(str(name))]
        alike = [c for c in alike if sheet.names[c] == name] or alike
        if len(alike) != 1:
            raise BoolmodelError(
                f"{option}: {sheet.path} has no column {name!r}; it has {quoted_names(sheet.names)}"
            )
        return alike[0]

    lists = ([each] if each in sheet.names else each.split(",") for each in stated.ignore)
    ignored = {find("--ignore", name) for names in lists for name in names}
    given = ("label", "--target", stated.target), ("group", "--group", stated.group)
    roles = {role: find(option, name) for role, option, name in given if name is not None}
    if len(set(roles.values()) - ignored) < len(roles):
        raise BoolmodelError("--target, --group and --ignore must name different columns")
    return roles, ignored


def _source(
    sheet: Sheet,
    roles: dict[str, int],
    free: dict[int, str],
    like: Sequence[Attribute] | None,
    labelled: bool,
) -> int | None:
    """The free column that names each row's patient, slide or well, if it is to be the group."""
    learnt = {attribute.name for attribute in like or () if attribute.values != ()}
    columns = [c for c, name in free.items() if name not in learnt]
    if labelled and not {"label", "class", "image"} & {*roles, *map(plain, free.values())}:
        columns = columns[:-1]  # The last column is the class, whatever it is called.
    if not (columns := [c for c in columns if rules.may_be_source(free[c])]):
        return None
    columns += [roles["group"]] if "group" in roles else []
    sources = {}
    problems: Problems = {}
    found = scan(sheet, [], columns, problems)
    for c, texts in found.texts.items():
        cells = [cell for row, cell in zip(found.rows, texts, strict=True) if row not in problems]
        numbers = (parse_number(cell.replace(",", "."), ".") for cell in set(cells))
        if not any(number is not None and number % 1 > 0 for number in numbers):
            sources[sheet.names[c]] = sheet.categories(sheet.names[c], cells)
    try:
        group = rules.coarsest_source(sources, f"{sheet.path}: ")
    except BoolmodelError as error:
        if labelled:
            raise
        note(str(error))  # No answer for a single row depends on it.
        return None
    if group is None and not labelled and "group" not in roles:
        group = next(filter(rules.is_called_source, sources), None)  # One patient gets a vote too.
    return None if group is None or group == "group" else sheet.names.index(group)


def _lists_images(
    sheet: Sheet, head: Head, free: dict[int, str], like: Sequence[Attribute] | None
) -> bool:
    """Whether a sheet with a column `image` is a manifest, and not a table of features."""
    if sheet.kinds is not None or "predicted" in head:  # `predict` writes answers, not features.
        return sheet.kinds is None
    if like is not None:
        names = set(map(plain, head))
        return 2 * sum(plain(a.name) in names for a in like) <= len(like) and not declarations(head)
    extra = [name for name in free.values() if not (name in COLUMNS or rules.is_called_id(name))]
    numbers = [cells for name in extra if (cells := list(filter(looks_numeric, head[name])))]
    locate = locator(sheet.path.parent)
    paths = (locate("", image) for image in head["image"])
    if not numbers or any(map(os.path.isfile, paths)):
        as_we_write = len(numbers) == len(extra) >= 5 and "label" not in list(head)[:-1]
        return len(numbers) < 20 and not as_we_write
    # A manifest away from its images should fail, not be learnt from by its ages and counts.
    whole = all(cell.isdecimal() for cells in numbers for cell in cells)
    return whole and len(numbers) < 5 and _names_an_image(head["image"][0])


def _names_an_image(cell: str) -> bool:
    """Whether this is an image file's name, perhaps with the ":slice" that ImageJ adds."""
    return any(is_image(Path(part)) for part in cell.split(":"))


def _manifest_role(name: str) -> str:
    role = re.sub(r"^pixel[ _-]?size([\W_]*([uμ]m|microns?)\W*)?$", "pixel_size", plain(name))
    return "label" if role == "class" else role


def _match(sheet: Sheet, free: dict[int, str], like: Sequence[Attribute]) -> list[int]:
    """The column of each of a model's attributes, by name: exact, or else in another case."""
    exact = {name: c for c, name in enumerate(sheet.names) if c in free or name in RESERVED}
    wanted = {attribute.name for attribute in like}
    loose = {plain(name): c for name, c in exact.items() if name not in wanted}
    if lacking := [a.name for a in like if a.name not in exact and plain(a.name) not in loose]:
        raise BoolmodelError(
            f"{sheet.path} lacks columns that the model was trained on: {quoted_names(lacking)}; "
            "add them, correct their names, or run `features` again "
            "(with --superseded for a model of format version 1)"
        )
    return [exact[a.name] if a.name in exact else loose[plain(a.name)] for a in like]


def _check_no_rival(
    sheet: Sheet, name: str, labels: list[str], others: Head, is_manifest: bool
) -> None:
    """Refuse to take the column `name` for the class if another reading is as plausible.

    scikit-image's `label` numbers the objects, ImageJ's `Label` is the image's title, and QuPath
    writes the class before its measurements.
    """
    labels = [label for label in labels if plain(label) not in MISSING]
    n_classes, numeric = len(set(labels)), all(map(looks_numeric, labels))
    called_so = [other for other in others if plain(other) in CLASS_NAMES]
    coarser = [other for other, cells in others.items() if 1 < len(set(cells)) < n_classes]
    rivals = called_so or [other for other in coarser if not any(map(looks_numeric, others[other]))]
    many = numeric and n_classes > 10
    from_imagej = "label" in sheet.names[:2] and not {"Area", "Mean", "IntDen"}.isdisjoint(others)
    doubtful: object
    if name != "label":
        doubtful = numeric and called_so and sheet.kinds is None and plain(name) not in CLASS_NAMES
    elif n_classes > 1 and all(map(_names_an_image, labels)):
        doubtful = True
    elif _counts(labels):
        doubtful = rivals or (many and not is_manifest)
    elif is_manifest:
        doubtful = False
    elif from_imagej or (many and "area" in others):
        doubtful = rivals
    else:
        doubtful = "class" in map(plain, called_so) or (numeric and called_so)
    if doubtful:
        rival = repr((rivals or coarser)[0]) if rivals or coarser else "another column"
        raise BoolmodelError(
            f"{sheet.path}: either {name!r} or {rival} may be the class; choose one with --target. "
            "Give a column that names the image to --group, and one that is no feature to --ignore"
        )


def _counts(labels: list[str]) -> bool:
    """Whether these are four or more whole numbers from 1, which mostly go in steps of one."""
    numbers = [int(label) if label.isdecimal() and len(label) < 10 else 0 for label in labels]
    if len(set(numbers)) < 4 or min(numbers) < 1:
        return False
    return bool(np.mean(abs(np.diff(numbers)) == 1) >= 0.75)

"""Manifests: CSV files that list images, with their masks, classes, groups and folds."""

import os
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache, lru_cache
from itertools import islice
from pathlib import Path

from boolmodel.core.columns import is_called_id, quoted_names
from boolmodel.core.dataset import PIXEL_SIZES, Sample
from boolmodel.errors import NoLabels, note, raise_all
from boolmodel.files.images import IMAGE_SUFFIXES
from boolmodel.files.sheets import HEAD_ROWS, Sheet, scan
from boolmodel.files.text import MISSING, looks_numeric, parse_number, plain
from boolmodel.table import Attribute
from boolmodel.texture.tables import declarations

COLUMNS = (
    "image",
    "mask",
    "mask_value",
    "group",
    "fold",
    "label",
    "pixel_size",
    "base_folder",
    "skipped",
)


def is_manifest(sheet: Sheet, like: Sequence[Attribute] | None) -> bool:
    """Tell a manifest from a feature table, which may have an `image` column too.

    Where both readings are possible, a note says which one is taken and how to get the other.
    """
    if "image" not in sheet.names:
        return False
    if "predicted" in sheet.names:  # `predict` wrote it, and its numbers are answers.
        return True
    if like is not None:
        names = set(map(plain, sheet.names))
        has_most = 2 * sum(plain(a.name) in names for a in like) > len(like)
        return not (has_most or declarations(sheet.names))
    head = [cells for _, cells in islice(sheet.rows([]), HEAD_ROWS)]
    extra = [c for c, name in enumerate(sheet.names) if not (name in COLUMNS or is_called_id(name))]
    numbers = {sheet.names[c]: [row[c] for row in head if looks_numeric(row[c])] for c in extra}
    numeric = [name for name, cells in numbers.items() if cells]
    if not numeric:
        return True
    locate = _locator(sheet.path.parent)
    images = [locate("", sheet.text(row[sheet.names.index("image")])) for row in head]
    if any(map(os.path.isfile, images)):
        as_we_write = len(numeric) == len(extra) >= 5 and "label" not in sheet.names[:-1]
        if as_we_write and len(numeric) >= 20:
            return False
        manifest = not as_we_write and len(numeric) < 20
    elif len(numeric) >= 10:
        return False
    else:
        # A manifest away from its images should fail, not be learnt from by its ages and counts.
        whole = all(cell.strip().isdecimal() for cells in numbers.values() for cell in cells)
        manifest = whole and len(numeric) < 5 and images[0].suffix.lower() in IMAGE_SUFFIXES
    listed = ", ".join(map(repr, numeric[:3])) + (", ..." if len(numeric) > 3 else "")
    if manifest:
        note(
            f"{sheet.path} is read as a list of images, and its numbers ({listed}) are not used; "
            "to learn from them instead, remove the column 'image'"
        )
    else:
        note(
            f"{sheet.path} is read as a table of features ({listed}), and no image is opened; "
            "to learn from the images instead, remove those columns"
        )
    return manifest


def read_manifest(sheet: Sheet, *, labelled: bool = True) -> list[Sample]:
    """A sample for each row. Whether its files can be read shows only when they are loaded."""
    names = [
        re.sub(r"^pixel[ _-]?size([\W_]*([uμ]m|microns?)\W*)?$", "pixel_size", plain(n))
        for n in sheet.names
    ]
    names = names if "label" in names else ["label" if name == "class" else name for name in names]
    if labelled and "label" not in names:
        raise NoLabels(
            f"{sheet.path} has no class column: call it 'label', or name it with --target "
            f"(the columns are {quoted_names(sheet.names)})"
        )
    if "mask" not in names and (meant := [n for n in sheet.names if plain(n).startswith("mask")]):
        note(f"{sheet.path}: column {meant[0]!r} is not used, unless you call it 'mask'")
    problems: list[str] = []
    found = scan(sheet, [], [c for c, name in enumerate(names) if name in COLUMNS], problems)
    if not found.rows:
        raise_all(problems or [f"{sheet.path} has no rows below its header"])
    column = {name: [""] * len(found.rows) for name in COLUMNS}
    for c, cells in found.texts.items():
        name = names[c]
        if name in ("label", "group", "fold"):
            column[name] = sheet.categories(name, cells)
        else:
            column[name] = ["" if plain(cell) in MISSING else sheet.text(cell) for cell in cells]
        # A row without its group or fold could be tested on a model that learnt from its patient.
        if name == "image" or (labelled and name in ("group", "fold") and any(column[name])):
            problems += sheet.gaps(name, found.rows, column[name])
    if any(column["mask"]) and not all(column["mask"]):
        first = sheet.place(found.rows[column["mask"].index("")])
        note(f"{first}: no mask, so the whole image is used, here and in every such row")

    locate = _locator(sheet.path.parent)
    samples = []
    for row, *fields in zip(found.rows, *column.values(), strict=True):
        image, mask, value, group, fold, label, size, base, skipped = fields
        whole = re.fullmatch(r"0*([1-9][0-9]{0,17})([.,]0{1,2})?", value)
        if value and not (whole and mask):
            problems.append(
                f"{sheet.place(row, 'mask_value')}: {value!r} must be a whole number from 1, "
                "with a label image in the column 'mask'"
            )
        microns = parse_number(size.replace(",", "."), ".") if size else None
        if size and not PIXEL_SIZES[0] <= (microns or 0) <= PIXEL_SIZES[1]:
            problems.append(f"{sheet.place(row, 'pixel_size')}: {size!r} is no number of microns")
        files = locate(base, image), locate(base, mask) if mask else None
        known = int(whole[1]) if whole else None, label or None, group or None, fold or None
        samples.append(Sample(*files, *known, image, sheet.place(row), microns, skipped == "yes"))
    raise_all(problems)
    return samples


def _locator(folder: Path) -> Callable[[str, str], Path]:
    """A function from a base folder and a path in a manifest to the file.

    Windows and macOS ignore letter case, and macOS also ignores how an accent is encoded. The file
    is found as they would find it.
    """

    @cache
    def entries(parent: Path) -> dict[str, str | None]:
        """A folder's names by their plain form; None where two have the same."""
        names: dict[str, str | None] = {}
        with suppress(OSError):
            for path in parent.iterdir():
                names[plain(path.name)] = None if plain(path.name) in names else path.name
        return names

    @lru_cache(maxsize=1000)
    def find(path: Path) -> Path:
        # A path of a hundred parts is no real one, and would recurse too deep.
        if os.path.lexists(path) or not path.name or len(path.parts) > 100:
            return path
        parent = find(path.parent)
        return parent / (entries(parent).get(plain(path.name)) or path.name)

    return lambda *parts: find(folder.joinpath(*(part.replace("\\", "/") for part in parts)))


def manifest_rows(regions: Sequence[Sample]) -> tuple[list[str], list[list[str]]]:
    """The header and rows of a manifest of the regions, without `label` and `skipped`.

    Paths are absolute, since the browser chooses the manifest's folder. A group or a fold is needed
    in every row or in none. So an image without a group is its own, and partial folds are dropped.
    """
    real = cache(Path.resolve)

    def absolute(file: Path | None) -> str | None:
        return None if file is None else (real(file.parent) / file.name).as_posix()

    columns: dict[str, list[object]] = {
        "image": [absolute(region.image) for region in regions],
        "mask": [absolute(region.mask) for region in regions],
        "mask_value": [region.mask_value for region in regions],
    }
    if any(region.group is not None for region in regions):
        columns["group"] = [r.name if r.group is None else r.group for r in regions]
    if all(region.fold is not None for region in regions):
        columns["fold"] = [region.fold for region in regions]
    if any(region.pixel_size for region in regions):
        columns["pixel_size"] = [region.pixel_size for region in regions]
    rows = zip(*columns.values(), strict=True)
    return list(columns), [["" if cell is None else str(cell) for cell in row] for row in rows]

"""The INPUT of a command, whichever form it takes."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from boolmodel.core.dataset import PIXEL_SIZES, Dataset, Sample
from boolmodel.errors import BoolmodelError, NoLabels, check_number, note
from boolmodel.files.arff import read_arff
from boolmodel.files.folders import mask_beside, read_folder
from boolmodel.files.images import IMAGE_SUFFIXES
from boolmodel.files.joining import merged
from boolmodel.files.manifests import is_manifest, read_manifest
from boolmodel.files.output import PathLike
from boolmodel.files.roles import Roles, check_one_class_column, with_roles, with_source_as_group
from boolmodel.files.staging import RECORD
from boolmodel.files.tables import read_table
from boolmodel.files.workbooks import read_sheet
from boolmodel.table import Attribute


def read_dataset(
    *paths: PathLike,
    target: str | None = None,
    group: str | None = None,
    ignore: Sequence[str] = (),
    pixel_size: float | None = None,
    encoding: str = "utf-8",
) -> Dataset:
    """What a command makes of its INPUT: class folders, an image, a manifest or a feature table.

    Estimators and `cross_validate` take the result in place of images and labels. Rows have
    classes if the input gives them. No image is opened until it is measured.

    Args:
        paths: one input or several. Of the labels of one region, the last input's counts.
        target, group, ignore: the column of the class, that of the patient, and those to leave out.
        pixel_size: in microns, for all images.
        encoding: of a CSV or ARFF file.
    """
    roles = Roles(target, group, (ignore,) if isinstance(ignore, str) else tuple(ignore))
    read = partial(read_input, encoding=encoding, roles=roles, pixel_size=pixel_size)
    if len(paths) != 1:
        return read_inputs(paths, read)
    try:
        return read(paths[0])
    except NoLabels:
        return read(paths[0], labelled=False).unlabelled()


def read_inputs(paths: Sequence[PathLike], read: Callable[..., Dataset]) -> Dataset:
    """Several inputs as one. `read` is `read_input` with its options."""
    if not paths:
        raise BoolmodelError("name a folder, a manifest or a feature table")
    first = read(paths[0])
    like = None if first.table is None else first.table.attributes
    return merged([first, *(read(path, like=like) for path in paths[1:])])


def read_input(
    path: PathLike,
    *,
    labelled: bool = True,
    encoding: str = "utf-8",
    like: tuple[Attribute, ...] | None = None,
    roles: Roles | None = None,
    pixel_size: float | None = None,
) -> Dataset:
    """Read an input to learn from it or, unless `labelled`, to predict it.

    `like` gives a model's attributes: a table's columns are then matched by name, typed as the
    model has them, and put in its order.
    """
    path, roles = Path(path), roles or Roles()
    suffix = path.suffix.lower()
    if path.is_dir() and (path / RECORD).exists():
        # The folders that `segment` and `patches` write, such as "overlays", are no classes.
        for manifest in filter(Path.exists, [path / "cells.csv", path / "patches.csv"]):
            note(f"{path} is read through its manifest, {manifest.name}")
            path, suffix = manifest, ".csv"
            break
    check_exists(path)
    if (path.is_dir() or suffix in IMAGE_SUFFIXES) and roles != Roles():
        raise BoolmodelError(f"{path} has no columns; --target, --group and --ignore need a table")
    if path.is_dir():
        samples = read_folder(path, labelled=labelled)
    elif not path.is_file():
        raise BoolmodelError(f"{path} is a pipe or a device: save its contents to a file first")
    elif suffix in IMAGE_SUFFIXES:
        if labelled:
            raise NoLabels(
                f"{path} is one image with no class: give a folder of class folders, "
                "a manifest or a feature table"
            )
        samples = [Sample(path, mask_beside(path), name=str(path), place=str(path))]
    else:
        sheet = read_arff(path, encoding) if suffix == ".arff" else read_sheet(path, encoding)
        sheet = with_roles(sheet, roles)
        if roles.group is None:
            learnt = {attribute.name for attribute in like or () if attribute.values != ()}
            sheet = with_source_as_group(sheet, learnt, labelled=labelled)
        if suffix == ".arff" or not is_manifest(sheet, like):
            if labelled and roles.target is None:
                check_one_class_column(sheet)
            return read_table(sheet, labelled=labelled, like=like)
        samples = read_manifest(sheet, labelled=labelled)
    if pixel_size is not None:
        check_number("pixel_size", pixel_size, *PIXEL_SIZES)
        samples = [sample._replace(pixel_size=pixel_size) for sample in samples]
    return Dataset(tuple(samples), place=str(path))


def check_exists(path: Path) -> None:
    if not path.exists():
        raise BoolmodelError(f"{path}: no such file or folder; check the path")

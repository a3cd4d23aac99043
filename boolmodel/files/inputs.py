"""Read a dataset from one or more inputs: class folders, images, manifests or feature tables."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path

import numpy as np

from boolmodel.core.dataset import PIXEL_SIZES, Dataset, Sample
from boolmodel.core.frames import as_table
from boolmodel.errors import BoolmodelError, NoLabels, check_number, note
from boolmodel.files.arff import read_arff
from boolmodel.files.folders import mask_beside, read_folder
from boolmodel.files.images import is_image
from boolmodel.files.masks import read_oriented_mask
from boolmodel.files.output import RECORD, PathLike
from boolmodel.files.roles import Roles
from boolmodel.files.tables import read_table
from boolmodel.files.text import one_spelling, value_key
from boolmodel.files.workbooks import read_sheet
from boolmodel.geometry.components import bounding_boxes
from boolmodel.table import Attribute, Table

Boxes = dict[int, tuple[int, int, int, int]]


def read_dataset(
    *paths: PathLike,
    target: str | None = None,
    group: str | None = None,
    ignore: Sequence[str] = (),
    pixel_size: float | None = None,
    encoding: str = "utf-8",
) -> Dataset:
    """Read what a command takes as INPUT: class folders, an image, a manifest or a feature table.

    Estimators and `cross_validate` take the result in place of images and labels. Rows have
    classes if the input gives them. Images are opened only to tell masks from them.

    Args:
        paths: one input or several. Of the labels of one region, the newest counts if the
            inputs say when they were set, and otherwise the last input's.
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
    notes: bool = True,
) -> Dataset:
    """Read an input to learn from it or, unless `labelled`, to predict it.

    `like` gives a model's attributes: a table's columns are then matched by name, typed as the
    model has them, and put in its order. Without `notes`, what was assumed or left out is only
    recorded, for the dataset's `summary`.
    """
    path, roles = Path(path), roles or Roles()
    suffix = path.suffix.lower()
    if path.is_dir() and (path / RECORD).exists():
        # The folders that `segment` and `patches` write, such as "overlays", are not classes.
        for manifest in filter(Path.exists, [path / "cells.csv", path / "patches.csv"]):
            note(f"{path} is read through its manifest, {manifest.name}")
            path, suffix = manifest, ".csv"
            break
    check_exists(path)
    if (path.is_dir() or is_image(path)) and roles != Roles():
        raise BoolmodelError(f"{path} has no columns; --target, --group and --ignore need a table")
    if path.is_dir():
        dataset = read_folder(path, labelled=labelled)
    elif not path.is_file():
        raise BoolmodelError(f"{path} is a pipe or a device: save its contents to a file first")
    elif is_image(path):
        if labelled:
            raise NoLabels(
                f"{path} is one image with no class: give a folder of class folders, "
                "a manifest or a feature table"
            )
        sample = Sample(path, mask_beside(path), name=str(path), place=str(path))
        dataset = Dataset((sample,), place=str(path))
    else:
        sheet = read_arff(path, encoding) if suffix == ".arff" else read_sheet(path, encoding)
        dataset = read_table(sheet, roles, like, labelled=labelled)
    if pixel_size is not None and dataset.table is None:
        check_number("pixel_size", pixel_size, *PIXEL_SIZES)
        dataset = dataset.having(pixel_size=[pixel_size] * len(dataset))
    for reading in dataset.readings if notes else ():
        reading.note()
    return dataset


def check_exists(path: Path) -> None:
    """Refuse a path that leads nowhere."""
    if not path.exists():
        raise BoolmodelError(f"{path}: no such file or folder; check the path")


# Several inputs as one dataset


def stacked(datasets: Sequence[Dataset]) -> Dataset:
    """All rows, one input after another. Tables are matched to the first by column names."""
    first = datasets[0]
    if len({dataset.table is None for dataset in datasets}) > 1:
        raise BoolmodelError("give images in all inputs, or tables in all")
    if len({dataset.settings for dataset in datasets}) > 1:
        raise BoolmodelError("these tables were measured with different settings; make them alike")
    table = first.table
    if table is not None:
        values = [as_table(dataset, table.attributes).values for dataset in datasets]
        table = Table(np.vstack(values), table.attributes)
    samples = tuple(sample for each in datasets for sample in each)
    readings = tuple(reading for each in datasets for reading in each.readings)
    joined = replace(first, samples=samples, table=table, readings=readings)
    # Each file has one spelling of a class or a group already, but two files may differ.
    for field in "label", "group":
        cells = [getattr(sample, field) for sample in joined]
        if all(isinstance(cell, str | None) for cell in cells):
            usual = one_spelling([cell or "" for cell in cells], f"the inputs' column {field!r}")
            joined = joined.having(**{field: [cell or None for cell in usual]})
    return joined


def merged(datasets: Sequence[Dataset]) -> Dataset:
    """The rows of all inputs. A region that several have is taken from the one that decides it."""
    if len(datasets) == 1:
        return datasets[0]
    boxes_of = lru_cache(1)(_boxes)  # The rows of one field follow each other.
    images = Counter(image for each in datasets for image in {_image(sample) for sample in each})
    inputs = []  # for each, its regions as (row, sample, key); the key is None if no other has it
    for dataset in datasets:
        regions: list[tuple[int, Sample, Hashable]] = []
        for row, sample in enumerate(dataset):
            shared = images[_image(sample)] > 1
            found = _regions(sample, boxes_of) if shared else [(sample, None)]
            regions += [(row, *region) for region in found]
        inputs.append(regions)

    source: dict[Hashable, int] = {}
    decision: dict[Hashable, Sample] = {}
    for k, regions in enumerate(inputs):
        for _, sample, key in regions:
            if key is not None and (key not in decision or _overrules(sample, decision[key])):
                source[key], decision[key] = k, sample

    parts, overruled = [], set()
    for k, (dataset, regions) in enumerate(zip(datasets, inputs, strict=True)):
        kept = []
        for row, sample, key in regions:
            if source.get(key, k) == k:
                kept.append((row, sample))
            elif sample.label and value_key(sample.label) != value_key(decision[key].label or ""):
                overruled.add(key)
        part = dataset.rows(row for row, _ in kept)
        parts.append(replace(part, samples=tuple(sample for _, sample in kept)))
    if overruled:
        withdrawn = sum(decision[key].label is None for key in overruled)
        changed = len(overruled) - withdrawn
        note(f"the inputs disagree: labels replaced {changed:,}, withdrawn {withdrawn:,}")

    joined = stacked(parts)
    if joined.groups is None and (joined.folds is None or None not in joined.folds):
        return joined
    # Some inputs lack what keeps related rows together. A row then takes the group that another
    # input gave its image; failing that, its fold or its image must stand in.
    everything = (sample for dataset in datasets for sample in dataset)
    known = {
        _image(s): s.group or (s.fold and f"fold {s.fold}") for s in everything if s.group or s.fold
    }
    groups = (
        s.group or (known.get(image, image) if (image := _image(s)) else s.fold or s.name or k)
        for k, s in enumerate(joined)
    )
    return joined.having(group=map(str, groups), fold=[None] * len(joined))


def _overrules(later: Sample, earlier: Sample) -> bool:
    """Whether a later input's row counts, rather than an earlier one for the same region.

    A row decides if it has a label, is skipped, or was cleared, which leaves only a time. Of two
    that do, the newer counts if both inputs give times, and otherwise the later.
    """
    decides = [s.label is not None or s.skipped or bool(s.labelled_at) for s in (later, earlier)]
    if not all(decides):
        return decides[0]
    if later.labelled_at is None or earlier.labelled_at is None:
        return True
    return later.labelled_at >= earlier.labelled_at


def _image(sample: Sample) -> Hashable:
    """A sample's image file; None for a row of a table, where a name identifies no file."""
    return sample.image.resolve() if isinstance(sample.image, Path) else None


def _regions(
    sample: Sample, boxes_of: Callable[[Path, bool], Boxes]
) -> Iterator[tuple[Sample, Hashable]]:
    """Each region of a sample, with a key that is the same in any copy of its mask."""
    if sample.mask is None:
        yield sample, _image(sample)
        return
    boxes = boxes_of(sample.mask, sample.mask_value is not None)
    for value in boxes if sample.mask_value is None else [sample.mask_value]:
        region = sample if len(boxes) == 1 else sample._replace(mask_value=value)
        yield region, (_image(sample), boxes.get(value, value))


def _boxes(mask: Path, numbered: bool) -> Boxes:
    return bounding_boxes(read_oriented_mask(mask, numbered=numbered)[0])

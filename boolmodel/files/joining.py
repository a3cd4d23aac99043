"""Several inputs as one dataset, in which a later label replaces an earlier one."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from boolmodel.core.dataset import Dataset, Sample
from boolmodel.core.frames import as_table
from boolmodel.errors import BoolmodelError, note
from boolmodel.files.masks import read_oriented_mask
from boolmodel.files.spelling import one_spelling
from boolmodel.regions.cutting import bounding_boxes
from boolmodel.table import Table

Boxes = dict[int, tuple[int, int, int, int]]


def stacked(datasets: Sequence[Dataset]) -> Dataset:
    """All rows, one input after another. Tables are matched to the first by column names."""
    first = datasets[0]
    if len({dataset.table is None for dataset in datasets}) > 1:
        raise BoolmodelError("give images in all inputs, or tables in all")
    if len({dataset.measured_with for dataset in datasets}) > 1:
        raise BoolmodelError("these tables were measured with different settings; make them alike")
    table = first.table
    if table is not None:
        values = [as_table(dataset, table.attributes).values for dataset in datasets]
        table = Table(np.vstack(values), table.attributes)
    joined = replace(first, samples=tuple(s for each in datasets for s in each), table=table)
    # Each file has one spelling of a class or a group already, but two files may differ.
    for field in "label", "group":
        cells = [getattr(sample, field) for sample in joined]
        if all(isinstance(cell, str | None) for cell in cells):
            usual = one_spelling([cell or "" for cell in cells], f"the inputs' column {field!r}")
            joined = joined.having(**{field: [cell or None for cell in usual]})
    return joined


def merged(datasets: Sequence[Dataset]) -> Dataset:
    """The rows of all inputs. Of the labels of one region, the last input's counts."""
    if len(datasets) == 1:
        return datasets[0]
    boxes_of = lru_cache(1)(_boxes)  # The rows of one field follow each other.
    images = Counter(image for each in datasets for image in {_image(sample) for sample in each})
    parts, later, replaced = [], set[Hashable](), 0
    for dataset in reversed(datasets):
        rows = []
        for row, sample in enumerate(dataset):
            shared = images[_image(sample)] > 1
            rows += [
                (row, *found)
                for found in (_regions(sample, boxes_of) if shared else [(sample, None)])
            ]
        kept = [(row, sample) for row, sample, key in rows if key not in later]
        replaced += sum(sample.label is not None and key in later for _, sample, key in rows)
        decided = (key for _, sample, key in rows if sample.label is not None or sample.skipped)
        later |= set(decided) - {None}
        part = dataset.rows(row for row, _ in kept)
        parts.append(replace(part, samples=tuple(sample for _, sample in kept)))
    if replaced:
        note(f"{replaced:,} labels are replaced by those of a later input")
    joined = stacked(parts[::-1])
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
        yield region, (_image(sample), boxes.get(value))


def _boxes(mask: Path, numbered: bool) -> Boxes:
    return bounding_boxes(read_oriented_mask(mask, numbered=numbered)[0])

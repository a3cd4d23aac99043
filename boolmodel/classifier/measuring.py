"""Measure a row of features for each region of a dataset, with few images in memory at once."""

import array
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from boolmodel.classifier.cutouts import Cutout, Reader
from boolmodel.core.arrays import Floats
from boolmodel.core.dataset import Dataset, Sample
from boolmodel.core.parallel import parallel_map, progress
from boolmodel.errors import BoolmodelError
from boolmodel.files.images import read_pixel_size
from boolmodel.files.samples import same_files
from boolmodel.table import Attribute, Table
from boolmodel.texture.descriptor import Feature

PORTION_ROWS = 256, 1024
"""The least and the most samples in a task. Large tasks are quicker; small ones share better."""

PORTION_PIXELS = 2**22


def measure(
    dataset: Dataset, reader: Reader, features: Sequence[Feature], executor: Executor | None = None
) -> tuple[Dataset, dict[int, str]]:
    """Return the regions with their `features`, and the fault of each bad sample by its index.

    Regions keep the order of their samples. A dataset that has its table is returned as it is.
    """
    if dataset.table is not None:
        return dataset, {}
    size = int(np.clip(len(dataset) // (64 if executor else 4), *PORTION_ROWS))
    portions = list(_portions((s._replace(origin=k) for k, s in enumerate(dataset.samples)), size))
    # Unlike a list of blocks that are joined in the end, this never holds the table twice.
    values = array.array("d")
    regions: list[Sample] = []
    problems: dict[int, str] = {}
    work = partial(_measure_portion, reader, [feature.name for feature in features])
    results = parallel_map(executor, work, portions)
    for found, rows, faults in progress(results, f"images, by {size}:", len(portions)):
        regions += found
        values.frombytes(rows.tobytes())
        problems |= faults
    attributes = tuple(Attribute(feature.name, feature=feature) for feature in features)
    table = Table(np.frombuffer(values).reshape(len(regions), len(features)), attributes)
    order = np.argsort([region.origin for region in regions], kind="stable")
    if (np.diff(order) < 0).any():
        for column in table.values.T:
            column[:] = column[order]
    # Workers send no arrays back, so each region gets its image and mask from its sample again.
    samples = tuple(
        dataset.samples[r.origin]._replace(
            mask_value=r.mask_value, origin=r.origin, appearance=r.appearance
        )
        for r in map(regions.__getitem__, order)
    )
    return replace(dataset, samples=samples, table=table), dict(sorted(problems.items()))


def with_pixel_sizes(dataset: Dataset, wanted: object = True) -> Dataset:
    """The dataset with the pixel sizes that its files state, if they are `wanted`."""

    @lru_cache(1)
    def stated(path: Path) -> float | None:
        with suppress(BoolmodelError):  # A bad file is reported when its pixels are read.
            return read_pixel_size(path)
        return None

    def is_tiff(image: object) -> bool:
        return isinstance(image, Path) and image.suffix.lower() in (".tif", ".tiff")

    if not (wanted and any(is_tiff(sample.image) for sample in dataset)):
        return dataset
    sizes = (s.pixel_size or (stated(s.image) if is_tiff(s.image) else None) for s in dataset)
    return dataset.having(pixel_size=sizes)


def _portions(samples: Iterable[Sample], size: int) -> Iterator[list[Sample]]:
    """Split the samples into tasks. The cells of a field stay together, so it is read once."""
    fields: dict[object, list[Sample]] = {}
    for sample in samples:
        key = sample.origin if sample.mask_value is None else same_files(sample)
        fields.setdefault(key, []).append(sample)
    portion: list[Sample] = []
    for cells in fields.values():
        if len(portion) >= size:
            yield portion
            portion = []
        portion += cells
    yield portion


def _measure_portion(
    reader: Reader, features: Sequence[str], samples: list[Sample]
) -> tuple[list[Sample], Floats, dict[int, str]]:
    regions: list[Sample] = []
    blocks = [np.empty((0, len(features)))]
    problems: dict[int, str] = {}

    def add(cutouts: list[Cutout]) -> None:
        found, images, masks = zip(*cutouts, strict=True)
        try:
            blocks.append(reader.descriptor.transform(images, masks, features=features))
            regions.extend(region._replace(image=None, mask=None) for region in found)
        except BoolmodelError as error:
            if len(cutouts) == 1:
                fault = str(error).removeprefix("image 0: ")
                problems[found[0].origin] = f"{found[0].place}: {fault}"
                return
            for cutout in cutouts:  # One at a time shows which are at fault.
                add([cutout])

    # Regions are measured together, which is faster. But a cutout is a view that keeps its whole
    # image in memory, so they wait only until those images have PORTION_PIXELS between them.
    waiting: list[Cutout] = []
    held: dict[int, int] = {}
    for cutout in reader.cutouts(samples, problems):
        waiting.append(cutout)
        whole: Any = np.asarray(cutout.image)
        whole = whole if whole.base is None else whole.base
        if id(whole) not in held:
            held[id(whole)] = np.size(whole)
            if sum(held.values()) > PORTION_PIXELS:
                add(waiting)
                waiting, held = [], {id(whole): 0}
    if waiting:
        add(waiting)
    return regions, np.concatenate(blocks), problems

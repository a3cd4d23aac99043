"""Fields of cells as files: tell them from patches, segment them, and save their label images."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np

from boolmodel.core.arrays import Array
from boolmodel.core.dataset import FoundCells, Sample
from boolmodel.core.parallel import progress
from boolmodel.errors import BoolmodelError, note, raise_all
from boolmodel.files.fields import lossless_suffix
from boolmodel.files.images import write_image
from boolmodel.files.output import staged
from boolmodel.files.samples import load_samples
from boolmodel.geometry.grey import to_grey
from boolmodel.regions.cells import Segmentation, segment

# Hidden, since a command that is given the folder around it must not take its files for fields.
LABEL_IMAGES = ".boolmodel-cells"
PROBES = 7  # how many images are looked at to tell fields from patches
LARGEST_PATCH, LARGEST_LABELLED_PATCH = 128, 256  # pixels a side
CONTRAST = 1.5  # of cells above the ground, in interquartile ranges of the ground


def are_fields(samples: Sequence[Sample], channel: int | str | None, page: int | None) -> bool:
    """Whether most of a few images, taken evenly, show several bright cells on an even ground.

    If not, they are patches or cut-outs, and each is one region.
    """
    probes = samples[:: len(samples) // PROBES + 1]
    votes = [
        _is_field(loaded[0], LARGEST_PATCH if sample.label is None else LARGEST_LABELLED_PATCH)
        for sample, loaded in zip(probes, load_samples(probes, channel, page), strict=True)
        if not isinstance(loaded, BoolmodelError)
    ]
    return 2 * sum(votes) >= max(len(votes), 1)


def _is_field(image: Array, largest_patch: int) -> bool:
    if max(image.shape[:2]) <= largest_patch or not np.isfinite(image).any():
        return False
    cells, grey = segment(image), to_grey(image)
    if len(cells.whole_cells) < 2:
        return False
    low, ground, high = np.nanquantile(grey[cells.labels == 0].astype(float), [0.25, 0.5, 0.75])
    return bool(np.nanmedian(grey[cells.labels > 0]) - ground > CONTRAST * (high - low))


def segmented(
    fields: Sequence[Sample],
    channel: int | str | None,
    page: int | None,
    find_cells: Callable[[Array], Segmentation] = segment,
) -> Iterator[tuple[Array, Segmentation, Array]]:
    """Yield each field's image, its cells, and their label image in the type in which it is saved.

    After a bad field the others are only read, so that one error can list all the bad ones.
    """
    problems = []
    loading = progress(load_samples(fields, channel, page), "fields", len(fields))
    for field, loaded in zip(fields, loading, strict=True):
        if isinstance(loaded, BoolmodelError):
            problems.append(str(loaded))
        elif not np.isfinite(loaded[0]).any():
            problems.append(f"{field.place} has no finite pixel: check how it was saved")
        elif not problems:
            cells = find_cells(loaded[0])
            yield loaded[0], cells, FoundCells.pack(cells.labels).labels()
    raise_all(problems)


def with_saved_cells(regions: Sequence[Sample], folder: Path) -> tuple[Sample, ...]:
    """Save the label images of the cells that were found, and give each cell its file as a mask.

    A file is named by a hash of its pixels, so no later run can change what a manifest means, and
    equal cells get equal names.
    """
    fields = dict.fromkeys((region.image, region.cells) for region in regions if region.cells)
    if not fields:
        return tuple(regions)
    masks = {}
    with staged(folder, [image for image, _ in fields]) as stage:
        for image, cells in fields:
            labels = cells.labels()
            digest = hashlib.sha256(repr(labels.shape).encode() + labels.tobytes()).hexdigest()
            name = f"{image.stem[:50]}-{digest[:12]}{lossless_suffix(labels)}"
            if name not in stage.names:
                write_image(stage.path(name), labels)
            masks[image] = folder / name
    return tuple(r._replace(mask=masks[r.image]) if r.cells else r for r in regions)


# TEMPORARY
def with_cells(
    samples: Sequence[Sample], folder: Path, channel: int | str | None, page: int | None
) -> Iterator[Sample]:
    """Yield the samples, but replace each one that has no mask by a sample for each whole cell.

    The label images go into `folder` after the last sample. Each is named by a hash of its pixels,
    so no later run can change what a manifest means, and equal cells get equal names.
    """
    fields = [sample for sample in samples if sample.mask is None]
    found = segmented(fields, channel, page)
    with staged(folder, [sample.image for sample in fields]) as stage:
        for sample in samples:
            if sample.mask is not None:
                yield sample
                continue
            _, cells, labels = next(found)
            digest = hashlib.sha256(repr(labels.shape).encode() + labels.tobytes()).hexdigest()
            name = f"{sample.image.stem[:50]}-{digest[:12]}{lossless_suffix(labels)}"
            if not cells.whole_cells:
                note(f"{sample.place}: no whole cell was found")
            elif name not in stage.names:
                write_image(stage.path(name), labels)
            for value in cells.whole_cells:
                yield sample._replace(mask=folder / name, mask_value=value)
        if not stage.names and len(fields) == len(samples):
            raise BoolmodelError(
                "no whole cell was found in any image; give masks, or --no-segment"
            )

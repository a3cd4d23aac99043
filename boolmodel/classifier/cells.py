"""Fields of cells as files: tell them from patches, segment them, and save their label images."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from boolmodel.core.arrays import Array
from boolmodel.core.dataset import Sample
from boolmodel.files.fields import lossless_suffix
from boolmodel.files.images import write_image
from boolmodel.files.output import staged
from boolmodel.geometry.grey import to_grey
from boolmodel.regions.cells import segment

# Hidden, since a command that is given the folder around it must not take its files for fields.
LABEL_IMAGES = ".boolmodel-cells"
CONTRAST = 1.5  # of cells above the ground, in interquartile ranges of the ground


def shows_cells(image: Array) -> bool:
    """Whether an image has two or more whole cells that stand out from an even, dark ground."""
    if not np.isfinite(image).any():
        return False
    cells, grey = segment(image), to_grey(image)
    if len(cells.whole_cells) < 2:
        return False
    low, ground, high = np.nanquantile(grey[cells.labels == 0].astype(float), [0.25, 0.5, 0.75])
    return bool(np.nanmedian(grey[cells.labels > 0]) - ground > CONTRAST * (high - low))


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

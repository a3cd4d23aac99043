"""A map of phases at the image's own size, and the area fraction of each phase."""

from collections.abc import Iterator
from concurrent.futures import Executor
from fractions import Fraction
from typing import BinaryIO, NamedTuple

import numpy as np

from boolmodel.classifier.extract import MAX_ZOOMED_PIXELS, SAME_PIXEL_SIZE
from boolmodel.core.arrays import Array
from boolmodel.errors import BoolmodelError, note
from boolmodel.maps.local_features import TILE, tiles
from boolmodel.maps.pixels import PixelClassifier, PixelMap
from boolmodel.regions.cutting import scaled


class Area(NamedTuple):
    """The familiar pixels of one class, or with no `value` the unfamiliar pixels of all classes."""

    value: int | None
    name: str
    pixels: int
    fraction: float  # of all pixels that have a class; NaN if none has
    area_um2: float | None
    label_fraction: float | None  # in the label image, where unfamiliar pixels have a class too


def phase_map(
    model: PixelClassifier,
    image: Array,
    pixel_size: float | None = None,
    executor: Executor | None = None,
    probabilities: BinaryIO | None = None,
) -> PixelMap:
    """Classify an image at the model's pixel size, and give the answer at the image's own.

    `pixel_size` is in microns. `probabilities` is a file that gets them tile by tile, as a .npy
    array of (h, w, classes), since those of a large image would not fit into memory.
    """
    shape = image.shape[:2]
    zoom = pixel_size / model.pixel_size_ if pixel_size and model.pixel_size_ else 1
    if not 1 / SAME_PIXEL_SIZE < zoom < SAME_PIXEL_SIZE:
        if zoom * min(shape) < 1 or zoom**2 * image.size > max(MAX_ZOOMED_PIXELS, image.size):
            raise BoolmodelError(f"it would have to be scaled by {zoom:.3g}; check its pixel size")
        note(
            f"images with pixels of {pixel_size:g} microns are scaled to the model's "
            f"{model.pixel_size_:g}"
        )
        image = np.ma.vstack(list(_scaled_bands(image, zoom)))
    # For each row and column of the answer, the one of the scaled image that holds its centre.
    nearest = [(2 * np.arange(n) + 1) * image.shape[k] // (2 * n) for k, n in enumerate(shape)]
    whole = PixelMap(np.empty(shape, model.classes_.dtype), np.empty(shape, bool), None)
    if probabilities:
        header = {"descr": "<f4", "fortran_order": False, "shape": (*shape, len(model.classes_))}
        np.lib.format.write_array_header_1_0(probabilities, header)
        start, pixel_bytes = probabilities.tell(), 4 * len(model.classes_)
    parts = model.classify_tiles(image, probabilities=bool(probabilities), executor=executor)
    for (down, across), part in parts:
        top, bottom = nearest[0].searchsorted([down.start, down.stop]).tolist()
        left, right = nearest[1].searchsorted([across.start, across.stop]).tolist()
        rows, columns = nearest[0][top:bottom] - down.start, nearest[1][left:right] - across.start
        whole.labels[top:bottom, left:right] = part.labels[rows][:, columns]
        whole.unfamiliar[top:bottom, left:right] = part.unfamiliar[rows][:, columns]
        if probabilities and part.probabilities is not None:
            for y, row in enumerate(rows, top):
                probabilities.seek(start + (y * shape[1] + left) * pixel_bytes)
                probabilities.write(part.probabilities[row, columns].astype("<f4").tobytes())
    return whole


def _scaled_bands(image: Array, zoom: float) -> Iterator[Array]:
    """The scaled image from top to bottom. Shrinking goes by bands, which bounds its memory."""
    ratio = Fraction(zoom).limit_denominator(TILE)  # A band must give a whole number of rows.
    height = TILE - TILE % ratio.denominator if zoom < 1 else len(image)
    for top in range(0, len(image), height):
        yield scaled(image[top : top + height], None, float(ratio))[0]


def areas(model: PixelClassifier, found: PixelMap, pixel_size: float | None = None) -> list[Area]:
    """The area of each class, and last that of the unfamiliar pixels. The fractions add up to 1."""
    counts = np.zeros((len(model.classes_), 2), int)
    for tile in tiles(found.labels.shape):
        labels, unfamiliar = found.labels[tile.inner], found.unfamiliar[tile.inner]
        cells = 2 * model.classes_.searchsorted(labels) + unfamiliar
        counts += np.bincount(cells[labels > 0], minlength=counts.size).reshape(-1, 2)
    total = int(counts.sum()) or np.nan

    def area(value: int | None, name: str, pixels: int, share: float | None) -> Area:
        microns = pixels * pixel_size**2 if pixel_size else None
        return Area(value, name, pixels, pixels / total, microns, share)

    classes = zip(model.classes_.tolist(), model.names_, counts.tolist(), strict=True)
    rows = [area(value, name, pair[0], sum(pair) / total) for value, name, pair in classes]
    return [*rows, area(None, "unfamiliar", int(counts[:, 1].sum()), None)]

"""The annotated pixels that a pixel classifier learns from, with their local features."""

from collections import Counter
from collections.abc import Iterator, Sequence
from math import ceil, log2
from typing import Any, NamedTuple

import numpy as np

from boolmodel.classifier.augmentation import spoilt
from boolmodel.core.arrays import Array, Ints
from boolmodel.core.learner import MAX_CLASSES
from boolmodel.core.parallel import progress
from boolmodel.errors import BoolmodelError
from boolmodel.maps.local_features import (
    PIXEL_LAYERS,
    WINDOWS,
    as_rows,
    channels_of,
    columns_of,
    local_features,
    tiles,
)

LEAST_POINTS, MOST_POINTS = 16_000, 100_000
COPIES = 2  # of each tile, spoilt and turned. Together they give half of the points.
BORDER_SHARE, BORDER_REACH = 0.6, 40
"""This share of the points is put at a made-up border, up to so many pixels away."""

BESIDE_SHARE, OWN_LAYERS = 0.1, ("smooth1", "smooth2", "detail1")
"""This share of the points is put beside a made-up thin object, and keeps only these layers."""


class Points(NamedTuple):
    """A sample of the annotated pixels."""

    features: Array  # (points, features)
    classes: Ints  # indices of the annotations' values


def checked_annotation(annotation: Any, shape: tuple[int, ...], place: str) -> Ints:
    """An annotation as whole numbers from 0, if it is one of an image of this shape."""
    values = np.ma.filled(np.asanyarray(annotation), 0)
    if values.shape != shape[:2]:
        raise BoolmodelError(
            f"{place}: the annotation has the shape {values.shape}, but the image {shape[:2]}; "
            "give a label image of the same size"
        )
    is_whole = values.dtype.kind in "biu" or (values.dtype.kind == "f" and (values % 1 == 0).all())
    if not is_whole or values.min() < 0:
        raise BoolmodelError(
            f"{place}: an annotation holds whole numbers, with 0 for pixels that have no class"
        )
    return values if values.dtype.kind in "iu" else values.astype(np.int32)


def class_sizes(annotations: Iterator[Ints]) -> dict[int, int]:
    """The number of annotated pixels of each value, in rising order. There must be two values."""
    sizes: Counter[int] = Counter()
    for annotation in annotations:
        for tile in tiles(annotation.shape):
            values, counts = np.unique(annotation[tile.inner], return_counts=True)
            sizes.update(dict(zip(values.tolist(), counts.tolist(), strict=True)))
    del sizes[0]
    if not sizes:
        raise BoolmodelError("the annotations are empty; paint some pixels of each class")
    if len(sizes) == 1:
        raise BoolmodelError(
            f"the annotations have only one class, {min(sizes)}; 0 means 'not annotated', so paint "
            "the background too, with a value or colour of its own"
        )
    if len(sizes) > min(MAX_CLASSES, 255):
        raise BoolmodelError(
            f"the annotations have {len(sizes):,} values; give each class one value, up to 255"
        )
    return dict(sorted(sizes.items()))


def sample_points(
    pairs: Sequence[tuple[Array, Ints, float]], sizes: dict[int, int], rng: np.random.Generator
) -> Points:
    """Draw points from (image, annotation, white) triples, and measure them.

    A class gets points in proportion to the square root of its size. That is half way between the
    shares that give the best pixel accuracy and those that give the best mean class accuracy.
    """
    counts = np.array(list(sizes.values()))
    wanted = np.clip(counts.sum(), LEAST_POINTS, MOST_POINTS) * counts**0.5 / (counts**0.5).sum()
    parts, classes = [], []
    for image, annotation, white in progress(pairs, "images", len(pairs)):
        for pixels, values, share in _versions(image, annotation, white, rng):
            levels = local_features(*channels_of(pixels, white))
            for k, value in enumerate(sizes):
                rows, columns = np.nonzero(values == value)
                if len(rows):
                    count = int(np.ceil(share * wanted[k] * len(rows) / counts[k]))
                    drawn = rng.integers(len(rows), size=count)
                    parts.append(levels.at(rows[drawn], columns[drawn]))
                    classes += [k] * count
    by_level = [np.concatenate(level) for level in zip(*parts, strict=True)]
    mixed = _near_borders(by_level, rng)
    _put_beside_thin_objects(mixed, by_level, rng)
    return Points(as_rows(mixed), np.array(classes))


def _versions(
    image: Array, annotation: Ints, white: float, rng: np.random.Generator
) -> Iterator[tuple[Array, Ints, float]]:
    """Each annotated tile and copies of it, as the pixels, their classes and a share of points."""
    # Floats may be in any unit, but the noise of the copies is a share of 1.
    unit = 2.0 ** ceil(log2(white)) if image.dtype.kind == "f" else 1
    for tile in tiles(annotation.shape):
        if not annotation[tile.inner].any():
            continue
        pixels, values = image[tile.outer], np.zeros_like(annotation[tile.outer])
        values[tile.kept] = annotation[tile.inner]
        yield pixels, values, 1 / 2
        # A hot pixel must not set the strength of the noise.
        tamed = (pixels.clip(-2 * white, 2 * white) / unit).astype(pixels.dtype)
        for _ in range(COPIES):
            copy = unit * spoilt(tamed, rng, is_stack=pixels.shape[2:] not in ((), (3,)))
            turns, order = int(rng.integers(4)), np.s_[:: rng.choice([1, -1])]
            yield np.rot90(copy, turns)[order], np.rot90(values, turns)[order], 1 / 2 / COPIES


def _near_borders(levels: list[Array], rng: np.random.Generator) -> list[Array]:
    """Mix the windows of some points with those of others, as if a straight border lay near.

    Strokes are drawn well inside each texture, so they never show what a border looks like. But a
    window's mean there is just the mixture of the two textures' means. A point at the distance d
    gets the share Phi(-d / s) of the other texture, for a window of standard deviation s.
    """
    count = len(levels[0])
    others, distances = rng.permutation(count), BORDER_REACH * rng.random(count) ** 1.5
    distances[rng.random(count) >= BORDER_SHARE] = np.inf
    mixed = [levels[0].copy()]
    for means, window in zip(levels[1:], WINDOWS[1:], strict=True):
        share = (1 - np.tanh(1.7 * distances / window)) / 2  # within 0.02 of Phi(-d / s)
        mixed.append(means + share.astype(np.float32)[:, None] * (means[others] - means))
    return mixed


def _put_beside_thin_objects(
    mixed: list[Array], levels: list[Array], rng: np.random.Generator
) -> None:
    """Give some points of `mixed` up to all of another point's features, except the sharpest.

    A pixel beside a crack has the crack's windows, edges and coarse layers, and differs only in its
    own brightness. Strokes seldom come so near, so cracks would come out several times too wide.
    """
    count, n_sharp = levels[0].shape
    rows = np.flatnonzero(rng.random(count) < BESIDE_SHARE)
    others, share = rng.integers(count, size=len(rows)), rng.random((len(rows), 1), np.float32)
    for changed, level in zip(mixed, levels, strict=True):
        changed[rows] = level[rows] + share * (level[others] - level[rows])
    own = columns_of(OWN_LAYERS, 0, n_sharp // len(PIXEL_LAYERS))
    mixed[0][:, own] = levels[0][:, own]

"""Read the image and the mask of each sample, and check that they belong together."""

from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from boolmodel.core.arrays import Array
from boolmodel.core.dataset import Sample
from boolmodel.errors import BoolmodelError, note
from boolmodel.files.images import channel_index, read_oriented
from boolmodel.files.masks import check_not_swapped, interpret_mask, read_oriented_mask
from boolmodel.files.planes import upright
from boolmodel.texture.batches import as_region

Channels: TypeAlias = int | str | tuple[int | str, ...] | None
"""One channel, or several that are read as (h, w, channels), or None for grey or colour."""


def load_samples(
    samples: Iterable[Sample], channel: Channels = None, page: int | None = None
) -> Iterator[tuple[Array, Array | None] | BoolmodelError]:
    """For each sample in turn, its image and whole mask, or the error that says what is wrong.

    Errors are yielded, not raised, so that the caller can report all bad rows at once. Consecutive
    samples of the same files share one pair of arrays. Where a sample has a `mask_value`, its
    region is `mask == mask_value`.
    """
    for each in channel if isinstance(channel, tuple) else [channel]:
        channel_index(each)  # A wrong setting is one mistake, not one for each row.
    tell_once = cache(note)
    for _, alike in groupby(samples, same_files):
        run = list(alike)
        mask_path, numbered = run[0].mask, run[0].mask_value is not None
        try:
            if isinstance(run[0].image, Path):
                pair = _read_pair(run[0].image, mask_path, numbered, channel, page, tell_once)
            else:
                pair = _checked_arrays(run[0].image, run[0].mask, channel)
        except BoolmodelError as error:
            yield from (_error_at(sample, str(error)) for sample in run)
            continue
        mask = pair[1]
        present = set(np.unique(mask[mask != 0]).tolist()) if numbered and mask is not None else ()
        for sample in run:
            if sample.mask_value is None or sample.mask_value in present:
                yield pair
            else:
                missing = f"has no region of value {sample.mask_value}; correct mask_value"
                yield _error_at(sample, f"{mask_path} {missing}")


def load_sample(sample: Sample, channel: Channels, page: int | None) -> tuple[Array, Array | None]:
    """One sample's image and whole mask. An error is raised at once."""
    [loaded] = load_samples([sample], channel, page)
    if isinstance(loaded, BoolmodelError):
        raise loaded
    return loaded


def same_files(sample: Sample) -> tuple[object, ...]:
    """A key that is equal for samples that have the same image and mask, read in the same way."""
    parts = (part if isinstance(part, Path) else id(part) for part in (sample.image, sample.mask))
    return *parts, sample.mask_value is not None


def _checked_arrays(image: Any, mask: Any, channel: Channels) -> tuple[Array, Array | None]:
    """Arrays that were given in place of files. A mask means what it would mean in a file."""
    image, several = np.asanyarray(image), isinstance(channel, tuple)
    indices = [
        channel_index(each) for each in (channel if isinstance(channel, tuple) else [channel])
    ]
    # An array may hold all channels, as the file does, or just those that were read from it.
    if image.ndim == 3 and all(k is not None and k < image.shape[2] for k in indices):
        image = image[..., np.array(indices) if several else indices[0]]
    plane = image[..., 0] if image.ndim == 3 and (several or image.shape[2] == 1) else image
    is_image = plane.dtype.kind in "buif" and plane.ndim > 1 and plane.shape[2:] in ((), (3,))
    if not (is_image and plane.size) or (mask is not None and np.shape(mask) != plane.shape[:2]):
        as_region(plane, mask, 0)  # says what is wrong
    if mask is not None:
        check_not_swapped(plane, lambda: mask)
        mask = interpret_mask(np.asarray(mask))
    return image if several else plane, mask


def _error_at(sample: Sample, problem: str) -> BoolmodelError:
    said = problem.startswith(sample.place)
    return BoolmodelError(problem if said else f"{sample.place}: {problem}")


def _read_pair(
    image_path: Path,
    mask_path: Path | None,
    numbered: bool,
    channel: Channels,
    page: int | None,
    tell: Callable[[str], None],
) -> tuple[Array, Array | None]:
    image, image_turn = read_oriented(image_path, channel, page)
    if mask_path is None:
        return image, None
    mask, mask_turn = read_oriented_mask(mask_path, numbered=numbered)
    check_not_swapped(image, lambda: read_oriented(mask_path, None, None)[0])
    size = image.shape[:2]
    if image_turn in range(2, 9) and mask_turn == 1:
        # Such a mask was drawn on the upright image, unless its size shows otherwise.
        turned = upright(mask, image_turn)
        if mask.shape != size and turned.shape == size:
            mask = np.ascontiguousarray(turned)
        elif turned.shape == size:
            tell(
                f"images in {image_path.parent} have an EXIF orientation and their masks have "
                "none; each mask is laid on its image as a viewer shows it"
            )
    if mask.shape != size:
        raise BoolmodelError(
            f"the mask {mask_path} is {mask.shape[1]} x {mask.shape[0]} pixels but the image "
            f"{image_path} is {size[1]} x {size[0]}; give a mask of the image's size"
        )
    if not mask.any():
        raise BoolmodelError(f"the mask {mask_path} is empty; mark a region or leave the image out")
    return image, mask

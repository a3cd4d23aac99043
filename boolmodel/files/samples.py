"""A sample names an image, its mask and what is known of it; `load_samples` reads the files."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import groupby
from pathlib import Path

import numpy as np

from boolmodel.arrays import Array
from boolmodel.errors import BoolmodelError, note
from boolmodel.files.decoding import upright
from boolmodel.files.images import channel_index, read_oriented
from boolmodel.files.masks import read_oriented_mask


@dataclass(frozen=True, slots=True)
class Sample:
    """One row of a manifest, or one image of a folder."""

    image: Path
    mask: Path | None = None
    mask_value: int | None = None  # picks one label of a label image
    label: str | None = None
    group: str | None = None
    fold: str | None = None
    name: str = ""  # the image as the user wrote it
    place: str = ""  # for messages, like "cells.csv, row 3"


def load_samples(
    samples: Iterable[Sample], channel: int | str | None = None, page: int | None = None
) -> Iterator[tuple[Array, Array | None] | BoolmodelError]:
    """For each sample in turn, its image and whole mask, or the error that says what is wrong.

    Errors are yielded, not raised, so that the caller can report all bad rows at once. Consecutive
    samples of the same files share their arrays. Where a sample has a `mask_value`, its region is
    `mask == mask_value`.
    """
    channel_index(channel)  # A wrong setting is one mistake, not one for each row.
    tell_once = cache(note)
    for (image_path, mask_path, numbered), run in groupby(samples, _files):
        try:
            image, mask = _read_pair(image_path, mask_path, numbered, channel, page, tell_once)
        except BoolmodelError as error:
            yield from (_placed(sample, str(error)) for sample in run)
            continue
        present = set(np.unique(mask[mask != 0]).tolist()) if numbered and mask is not None else ()
        for sample in run:
            if sample.mask_value is None or sample.mask_value in present:
                yield image, mask
            else:
                missing = f"has no region of value {sample.mask_value}; correct mask_value"
                yield _placed(sample, f"{mask_path} {missing}")


def _files(sample: Sample) -> tuple[Path, Path | None, bool]:
    return sample.image, sample.mask, sample.mask_value is not None


def _placed(sample: Sample, problem: str) -> BoolmodelError:
    said = problem.startswith(sample.place)
    return BoolmodelError(problem if said else f"{sample.place}: {problem}")


def _read_pair(
    image_path: Path,
    mask_path: Path | None,
    numbered: bool,
    channel: int | str | None,
    page: int | None,
    tell: Callable[[str], None],
) -> tuple[Array, Array | None]:
    image, image_turn = read_oriented(image_path, channel, page)
    if mask_path is None:
        return image, None
    mask, mask_turn = read_oriented_mask(mask_path, numbered=numbered)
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

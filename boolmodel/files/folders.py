"""Folders of images: which files are images, which are their masks, and which class each has."""

import glob
import os
import re
import unicodedata
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from boolmodel.core.dataset import Sample
from boolmodel.errors import BoolmodelError, NoLabels, note, raise_all
from boolmodel.files.images import IMAGE_SUFFIXES
from boolmodel.files.output import PathLike
from boolmodel.files.text import one_spelling, plain

MAX_DEPTH = 20
_MASK_AFFIX = r"[_. -](cp_)?masks?$|^masks?[_. -]"
# Cellpose leaves these beside an image and its masks.
_BY_PRODUCT_ENDING = r"_(seg|flows|dp|outlines|cp_outlines|cp_output|cp_flows)$"
_HIDDEN = r"\.(?!\d)"  # but ".5 uM" is a dose
_MASK_FOLDERS = ("masks", "mask", "labels")
_SYSTEM_FOLDERS = ("__macosx", "__pycache__", "@eadir", "$recycle.bin")
_UNREAD_SUFFIXES = (".czi", ".nd2", ".lif", ".lsm", ".oib", ".dcm", ".heic", ".jp2", ".avif")


class _Found(NamedTuple):
    image: Path
    mask: Path | None
    inside: tuple[str, ...]  # the names of the folders that hold it, "images" aside
    among_masks: bool  # whether a mask lies beside it, or its folder has a folder of masks


def list_images(folder: PathLike) -> list[Path]:
    """The image files directly in a folder, by name, without hidden files or the images' masks."""
    return list(_pair_up(_listing(Path(folder))[0]))


def mask_beside(image: Path) -> Path | None:
    """The one mask that is named after an image in its own folder, if there is one."""
    alike = [path for path in image.parent.glob(f"*{glob.escape(image.stem)}*") if path.is_file()]
    masks = _pair_up([p for p in alike if p.suffix.lower() in IMAGE_SUFFIXES]).get(image, [])
    return masks[0] if len(masks) == 1 else None


def read_folder(folder: PathLike, *, labelled: bool = True) -> list[Sample]:
    """A sample for each image in or below a folder. Its class is the subfolder that holds it."""
    folder = Path(folder)
    found = list(_walk(folder, None, ()))
    if not found:
        suffixes = " ".join(sorted(IMAGE_SUFFIXES))
        raise BoolmodelError(f"{folder} holds no images: we look for {suffixes}")
    if labelled:
        found = _in_class_folders(folder, found)
    if any(entry.among_masks for entry in found):
        remedy = "has no mask, though there are masks; add one of its name, or write a manifest"
        raise_all([f"{entry.image} {remedy}" for entry in found if entry.mask is None])
    labels = one_spelling(
        [entry.inside[-1] if entry.inside else "" for entry in found], str(folder)
    )
    return [
        Sample(
            image,
            mask,
            label=label or None,
            name=image.relative_to(folder).as_posix(),
            place=str(image),
        )
        for (image, mask, *_), label in zip(found, labels, strict=True)
    ]


def _in_class_folders(folder: Path, found: list[_Found]) -> list[_Found]:
    if deep := next((entry.image for entry in found if len(entry.inside) > 1), None):
        raise NoLabels(
            f"{deep.parent} is a folder within a class folder, so its class is unclear: name "
            "the folder that holds the class folders, or write a manifest with a 'group' column"
        )
    loose = [entry.image for entry in found if not entry.inside]
    if len(loose) == len(found):
        raise NoLabels(
            f"{folder} has no class folders: put each class's images in a folder of its name, "
            "or write a manifest with the columns 'image' and 'label'"
        )
    if loose:
        note(f"images in no class folder are left out: {len(loose)}, such as {loose[0]}")
    return [entry for entry in found if entry.inside]


def _walk(
    folder: Path, masks: Path | None, inside: tuple[str, ...], depth: int = 0
) -> Iterator[_Found]:
    """The images in and below a folder.

    `masks` is the folder whose contents mirror those of `folder`, if there is one.
    """
    if depth > MAX_DEPTH:
        raise BoolmodelError(f"{folder} is over {MAX_DEPTH} folders deep: is a link circular?")
    files, folders = _listing(folder)
    images, own_masks = _images_and_masks(files, folders)
    if own_masks:
        folders.remove(own_masks)
        masks = own_masks
    mask_files, mask_folders = _listing(masks) if masks else ([], [])
    mask_of: dict[str, list[Path]] = {}
    for path in mask_files:
        mask_of.setdefault(masked_stem(path), []).append(path)
    for image, beside in _pair_up(files).items():
        candidates = beside + mask_of.get(plain(image.stem), [])
        candidates = [path for path in candidates if path.name == image.name] or candidates
        if len(candidates) > 1:
            raise BoolmodelError(f"{candidates[0]} and {candidates[1]} both mask {image}: keep one")
        yield _Found(image, candidates[0] if candidates else None, inside, bool(masks or beside))
    if images and (own_masks or (len(folders) == 1 and not masks)):
        # Other folders beside "images" and "masks", such as overlays, are not input.
        yield from _walk(images, own_masks, inside, depth + 1)
        return
    mirrors = {plain(path.name): path for path in mask_folders}
    for path in folders:
        yield from _walk(path, mirrors.get(plain(path.name)), (*inside, path.name), depth + 1)


def _images_and_masks(files: list[Path], folders: list[Path]) -> tuple[Path | None, Path | None]:
    """The subfolders for images and for masks, where there are such."""
    named = {plain(path.name): path for path in folders}
    images = named.get("images") or named.get("image")
    masks = next((named[name] for name in _MASK_FOLDERS if name in named), None)
    if masks is None or {"images", "masks"} <= named.keys():
        return images, masks
    # A folder called "mask" may be a class, unless its files are named after the images.
    stems = {plain(path.stem) for path in chain(files, *(_listing(images) if images else ()))}
    mirrored = any(masked_stem(path) in stems for path in chain(*_listing(masks)))
    return images, masks if mirrored else None


def masked_stem(mask: Path) -> str:
    """The stem of the image that a mask belongs to, in its plain form."""
    return re.sub(_MASK_AFFIX, "", plain(mask.stem))


def _listing(folder: Path) -> tuple[list[Path], list[Path]]:
    """A folder's image files and its subfolders, in the same order on every system."""
    try:
        with os.scandir(folder) as entries:
            shown = [entry for entry in entries if not re.match(_HIDDEN, entry.name)]
        shown.sort(key=lambda entry: (unicodedata.normalize("NFC", entry.name), entry.name))
        files = [folder / entry.name for entry in shown if not entry.is_dir()]
        folders = [folder / entry.name for entry in shown if entry.is_dir()]
    except OSError as error:
        raise BoolmodelError(f"cannot list {folder}: {error.strerror}") from None
    if unread := [path for path in files if path.suffix.lower() in _UNREAD_SUFFIXES]:
        note(f"{unread[0]} is left out, with all files of its kind: save them as TIFF or PNG")
    return (
        [path for path in files if path.suffix.lower() in IMAGE_SUFFIXES],
        [path for path in folders if plain(path.name) not in _SYSTEM_FOLDERS],
    )


def _pair_up(files: list[Path]) -> dict[Path, list[Path]]:
    """Each image with the masks beside it: x_mask.png is a mask only where there is an image x."""
    stems = {path: plain(path.stem) for path in files}
    present = set(stems.values())
    masks: dict[str, list[Path]] = {}
    images = []
    for path, stem in stems.items():
        owner = re.sub(f"{_MASK_AFFIX}|{_BY_PRODUCT_ENDING}", "", stem)
        if owner == stem or owner not in present:
            images.append(path)
        elif re.search(_MASK_AFFIX, stem):
            masks.setdefault(owner, []).append(path)
    return {path: masks.get(stems[path], []) for path in images}

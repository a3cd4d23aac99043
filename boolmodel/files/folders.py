"""Folders of images: which files are images, which are their masks, and which class each has.

A mask is named after its image. Whether a file so named is a mask, and not one more image, is
told by a word such as "mask" or "gt" in its name, or else by its pixels.
"""

import glob
import os
import re
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from boolmodel.core.dataset import Dataset, Reading, Sample
from boolmodel.errors import BoolmodelError, NoLabels, raise_all
from boolmodel.files.images import is_image
from boolmodel.files.masks import are_masks_of
from boolmodel.files.output import PathLike, written_before
from boolmodel.files.signatures import file_format
from boolmodel.files.text import one_spelling, plain

MAX_DEPTH = 20
_MASK_WORD = (
    r"(cp_)?masks?|labels?|gts?|(ground[_ -]?)?truths?|seg(s|mentations?)?|ann(o|ot|otation)?s?"
)
_IMAGE_WORD = r"images?|imgs?"
_SPLIT_WORDS = r"train(ing)?", r"test(ing)?", r"val(id|idation)?|dev|eval"
# Cellpose leaves these beside an image and its masks.
_BY_PRODUCT = r"(.*?)_(seg\.npy|(cp_)?(flows|dp|outlines|output)\.\w+)"
_HIDDEN = r"\.(?!\d)"  # but ".5 uM" is a dose
_SYSTEM_NAMES = ("__macosx", "__pycache__", "@eadir", "$recycle.bin", "thumbs.db")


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
    masks = _pair_up([path for path in alike if is_image(path)]).get(image, [])
    return masks[0] if len(masks) == 1 else None


def masks_in(folder: Path, images: Sequence[Path]) -> list[list[Path]]:
    """Each image's masks in a folder of masks: the files of its name, perhaps with a word added."""
    by_stem = {plain(image.stem): image for image in images}
    homes = {
        home for home in {image.parent for image in images} if home.resolve() == folder.resolve()
    }
    own_names = {image.name for image in images if image.parent in homes}
    named: dict[str, list[Path]] = {}
    for path in _listing(folder)[0]:
        for stem, affix in _cuts(path):
            if stem not in by_stem or path.name in own_names:
                continue
            if not affix or _are_masks(affix, [(path, by_stem[stem])]):
                named.setdefault(stem, []).append(path)
                break
    return [named.get(plain(image.stem), []) for image in images]


def read_folder(folder: PathLike, *, labelled: bool = True) -> Dataset:
    """A sample for each image in or below a folder. Its class is the subfolder that holds it."""
    folder, passed_over = Path(folder), list[Path]()
    found = list(_walk(folder, None, (), passed_over))
    if not found:
        raise BoolmodelError(f"{folder} holds no images, such as PNG, TIFF or JPEG files")
    names = [entry.inside[-1] if entry.inside else "" for entry in found]
    if not_classes := _not_classes(found):
        if labelled:
            raise NoLabels(
                f"{folder}: the folders {', '.join(not_classes)} are not classes; put each class's "
                "images in a folder of its name, or write a manifest with the columns 'image' and "
                "'label', and perhaps 'mask' or 'fold'"
            )
        names = [""] * len(found)
    loose = _outside_class_folders(folder, found) if labelled else []
    rows = zip(found, one_spelling(names, str(folder)), strict=True)
    kept = [(entry, label) for entry, label in rows if label or not labelled]
    if any(entry.among_masks for entry, _ in kept):
        like = next((f" like {entry.mask.name}" for entry, _ in kept if entry.mask), "")
        remedy = f"has no mask, though there are masks{like}; add one, or write a manifest"
        raise_all([f"{entry.image} {remedy}" for entry, _ in kept if entry.mask is None])
    samples = tuple(
        Sample(
            image,
            mask,
            label=label or None,
            name=image.relative_to(folder).as_posix(),
            place=str(image),
        )
        for (image, mask, *_), label in kept
    )
    reading = _reading(folder, samples, loose, passed_over)
    return Dataset(samples, place=str(folder), readings=(reading,))


def _reading(
    folder: Path, samples: Sequence[Sample], loose: list[Path], others: list[Path]
) -> Reading:
    """The record of the files that are not samples. Only the unexpected ones make a note."""

    def some(paths: list[Path]) -> str:
        first = paths[0].relative_to(folder).as_posix()
        return f"{len(paths):,} files, such as {first}" if paths[1:] else first

    left_out = [(some(loose), "they are in no class folder")] if loose else []
    counts, masks = [], [sample.mask for sample in samples if sample.mask]
    if masks and _has_word(_MASK_WORD, str(masks[0].relative_to(folder))):
        counts.append(f"masks: {some(masks)}")
    elif masks:
        left_out.append((some(masks), "they serve as the masks of the images"))
    by_type: dict[str, list[Path]] = {}
    for path in others:
        by_type.setdefault(path.suffix.lower(), []).append(path)
    stems = {sample.image.stem for sample in samples}
    for paths in by_type.values():
        first = paths[0]
        if first.is_file() and not is_image(first) and (kind := file_format(first)):
            left_out.append((some(paths), f"each is {kind.name} ({kind.remedy})"))
        elif is_image(first) or first.parent == folder or first.stem in stems:
            counts.append(f"passed over: {some(paths)}")
        else:
            left_out.append((some(paths), "they are not images"))
    return Reading(
        str(folder), "the names of the folders", left_out=tuple(left_out), counts=tuple(counts)
    )


# Classes


def _not_classes(found: list[_Found]) -> list[str]:
    """The would-be classes, if they are the splits of a download, or its images and masks.

    One such name among others proves nothing: "test" may stand beside "control", and "mask" beside
    "no mask".
    """
    first = {entry.inside[-1]: entry.image for entry in reversed(found) if entry.inside}
    splits = sum(any(_has_word(word, name) for name in first) for word in _SPLIT_WORDS)
    any_word = "|".join([*_SPLIT_WORDS, _IMAGE_WORD, _MASK_WORD])
    masks = [image for name, image in first.items() if _has_word(_MASK_WORD, name)]
    if (
        splits > 1
        or all(_is_word(any_word, name) for name in first)
        or any(are_masks_of([(image, None)]) for image in masks if len(masks) < len(first))
    ):
        return sorted(first)
    return []


def _outside_class_folders(folder: Path, found: list[_Found]) -> list[Path]:
    """The images that have no class. Layouts in which the classes are unclear are refused."""
    if deep := next((entry.image for entry in found if len(entry.inside) > 1), None):
        raise NoLabels(
            f"{deep.parent} is a folder within a class folder, so its class is unclear: name "
            "the folder that holds the class folders, or write a manifest with a 'group' column"
        )
    loose = [entry.image for entry in found if not entry.inside]
    if len(loose) == len(found):
        masks = f", only masks such as {found[0].mask}" if found[0].mask else ""
        raise NoLabels(
            f"{folder} has no class folders{masks}: put each class's images in a folder of its "
            "name, or write a manifest with the columns 'image' and 'label'"
        )
    return loose


# Folders


def _walk(
    folder: Path,
    masks: Path | None,
    inside: tuple[str, ...],
    passed_over: list[Path],
    depth: int = 0,
) -> Iterator[_Found]:
    """The images in and below a folder. Its other files are added to `passed_over`.

    `masks` is the folder whose contents mirror those of `folder`, if there is one.
    """
    if depth > MAX_DEPTH:
        raise BoolmodelError(f"{folder} is over {MAX_DEPTH} folders deep: is a link circular?")
    files, folders, others = _listing(folder)
    results = {name.split("/")[0] for name, _ in written_before(folder)}  # of our own commands
    folders = [path for path in folders if path.name not in results]
    beside = _pair_up(files)
    passed_over += [*others, *sorted(set(files).difference(beside, *beside.values()))]
    images, own_masks = _images_and_masks(files, folders)
    if own_masks:
        folders.remove(own_masks)
        masks = own_masks
    mirrored = masks_in(masks, list(beside)) if masks else [[]] * len(beside)
    for (image, near), far in zip(beside.items(), mirrored, strict=True):
        yield _Found(image, only_mask(image, near + far), inside, bool(masks or near))
    if images and (own_masks or (len(folders) == 1 and not masks)):
        # Other folders beside "images" and "masks", such as overlays, are not input.
        passed_over += [file for path in folders if path != images for file in _listing(path)[0]]
        yield from _walk(images, own_masks, inside, passed_over, depth + 1)
        return
    mirrors = {plain(path.name): path for path in (_listing(masks)[1] if masks else [])}
    for path in folders:
        mirror = mirrors.get(plain(path.name))
        yield from _walk(path, mirror, (*inside, path.name), passed_over, depth + 1)


def _images_and_masks(files: list[Path], folders: list[Path]) -> tuple[Path | None, Path | None]:
    """The subfolders for images and for masks, where there are such."""
    named = {plain(path.name): path for path in folders}
    images = next((path for path in folders if _is_word(_IMAGE_WORD, path.name)), None)
    if {"images", "masks"} <= named.keys():
        return named["images"], named["masks"]
    # A folder called "mask" may be a class, unless its files are named after the images.
    if masks := [path for path in folders if _is_word(_MASK_WORD, path.name)]:
        stems = {plain(f.stem) for f in chain(files, *(_listing(images)[:2] if images else ()))}
        masks = [
            path
            for path in masks
            if any(stem in stems for f in chain(*_listing(path)[:2]) for stem, _ in _cuts(f))
        ]
    masks = [path for path in masks if _is_word("masks?", path.name)] or masks
    if len(masks) > 1:
        raise BoolmodelError(
            f"{masks[0]} and {masks[1]} both hold masks: name the folder of the images, or write "
            "a manifest with the columns 'image' and 'mask'"
        )
    if not masks and len(folders) == 2:
        # Class folders may number their files alike, so under other names the pixels must tell.
        for one, other in folders, folders[::-1]:
            theirs = {plain(path.stem): path for path in _listing(one)[0]}
            ours = _listing(other)[0]
            pairs = [(f, theirs[stem]) for f in ours for stem, _ in _cuts(f) if stem in theirs]
            if len(pairs) >= len(ours) and are_masks_of(pairs):
                return one, other
    return images, masks[0] if masks else None


def _listing(folder: Path) -> tuple[list[Path], list[Path], list[Path]]:
    """A folder's image files, subfolders and other files, in the same order on every system."""
    try:
        with os.scandir(folder) as entries:
            shown = [entry for entry in entries if not re.match(_HIDDEN, entry.name)]
        shown = [entry for entry in shown if plain(entry.name) not in _SYSTEM_NAMES]
        shown.sort(key=lambda entry: (unicodedata.normalize("NFC", entry.name), entry.name))
        files = [folder / entry.name for entry in shown if not entry.is_dir()]
        folders = [folder / entry.name for entry in shown if entry.is_dir()]
    except OSError as error:
        raise BoolmodelError(f"cannot list {folder}: {error.strerror}") from None
    others = {path for path in files if not is_image(path)}
    return [path for path in files if path not in others], folders, sorted(others)


# Names


def _is_word(words: str, name: str) -> bool:
    return bool(re.fullmatch(words, plain(name)))


def _has_word(words: str, name: str) -> bool:
    return bool(re.search(rf"(?<![a-z])({words})(?![a-z])", plain(name)))


def _cuts(path: Path) -> list[tuple[str, str]]:
    """The ways to read a file's stem as another stem and an affix, the longest stem first.

    >>> _cuts(Path("a1_gt.png"))
    [('a1_gt', ''), ('a1', 'gt'), ('gt', 'a1')]
    """
    stem = plain(path.stem)
    cuts = [(stem, "")]
    for gap in re.finditer(r"[_. -]+|(?<=\d)(?=[a-z])", stem):
        before, after = stem[: gap.start()], stem[gap.end() :]
        cuts += [(before, after), (after, before)]
    return sorted(cuts, key=lambda cut: -len(cut[0]))


def only_mask(image: Path, masks: list[Path]) -> Path | None:
    """The mask that has the very name of the image, or else the only one. Several are an error."""
    masks = [path for path in masks if path.name == image.name] or masks
    if len(masks) > 1:
        raise BoolmodelError(f"{masks[0]} and {masks[1]} both mask {image}: keep one")
    return masks[0] if masks else None


def _are_masks(affix: str, pairs: list[tuple[Path, Path]]) -> bool:
    """Whether files that add this affix to their images' names are masks. x_1.png is never one."""
    return _is_word(_MASK_WORD, affix) or (not affix.isdigit() and are_masks_of(pairs))


def _pair_up(files: list[Path]) -> dict[Path, list[Path]]:
    """Each image with the masks beside it. Files that are named alike are judged together."""
    by_stem: dict[str, list[Path]] = {}
    by_part: dict[str, list[Path]] = {}
    for path in files:
        by_stem.setdefault(plain(path.stem), []).append(path)
        for stem, _ in _cuts(path):
            by_part.setdefault(stem, []).append(path)
    alike: dict[tuple[str, str], list[tuple[Path, Path]]] = {}
    by_products = set()
    for path in files:
        if (made := re.fullmatch(_BY_PRODUCT, plain(path.name))) and made[1] in by_stem:
            by_products.add(path)
            continue
        for stem, affix in _cuts(path):
            images = by_stem.get(stem, [])
            if not images and _is_word(_MASK_WORD, affix) and len(by_part[stem]) == 2:
                images, affix = by_part[stem], ""  # x_raw and x_gt: the pixels must tell
            if pairs := [(path, image) for image in images if image != path]:
                alike.setdefault((affix, path.suffix.lower()), []).extend(pairs)
                if stem != plain(path.stem) and not affix.isdigit():
                    break
    masks_of: dict[Path, list[Path]] = {}
    for (affix, _), pairs in alike.items():
        for mask, image in pairs if _are_masks(affix, pairs) else []:
            masks_of.setdefault(image, []).append(mask)
    not_images = by_products.union(*masks_of.values())
    return {path: masks_of.get(path, []) for path in files if path not in not_images}

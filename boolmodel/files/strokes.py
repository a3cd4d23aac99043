"""What one annotation file holds, and which of the painted colours are classes."""

from collections import Counter
from collections.abc import Collection, Iterable
from typing import NamedTuple

import numpy as np

from boolmodel.core.arrays import Ints
from boolmodel.errors import BoolmodelError
from boolmodel.files.planes import Stack

CLEAR, BLACK, WHITE = -1, 0x000000, 0xFFFFFF
SAME_COLOUR = 8  # levels of each channel by which rounding may move a colour
FRINGE = 40  # levels by which resampling may move it at a stroke's edge
LEAST_PIXELS, LEAST_SOLID, COMMONER = 10, 0.2, 3
MOST_CLASSES = 255


class Layer(NamedTuple):
    """An annotation file's pixels."""

    codes: Ints  # label values, or colours as 0xRRGGBB and `CLEAR`
    kind: str  # "values"; "strokes" on transparency; opaque "colours"; or "grey" stored as RGB
    orientation: int


def read_layer(stack: Stack) -> Layer:
    """A label image by its values or palette indices, and any other picture by its colours."""
    picture = stack.read(stack.pages[0][0])
    pixels, opaque = picture.pixels, picture.opaque
    if len(stack.pages) > 1 or len(stack.pages[0]) > 1 or pixels.shape[2] not in (1, 3):
        raise BoolmodelError("has several pages or channels; save one label image by itself")
    if picture.lossy:
        raise BoolmodelError("is compressed like a JPEG, which alters values; save it as PNG")
    if picture.opacity is not None and not picture.opacity.any():
        opaque = np.zeros(pixels.shape[:2], bool)
    if pixels.shape[2] == 1 and (opaque is None or pixels.dtype != np.uint8):
        values = (pixels if picture.stored is None else picture.stored).reshape(pixels.shape[:2])
        values = values if opaque is None else values * opaque
        if not (0 <= values.min() <= values.max() < 2**31 - 1) or (values % 1).any():
            raise BoolmodelError("must hold whole numbers, with 0 for pixels that have no class")
        return Layer(values.astype(np.int32), "values", picture.orientation)
    colours = picture.colours
    if colours.dtype.kind != "u" or colours.itemsize > 2:
        raise BoolmodelError("has colours of neither 8 nor 16 bits; save it as PNG")
    colours = (colours >> 8 * (colours.itemsize - 1)).astype(np.int32)
    codes = (colours * np.array([0x10000, 0x100, 1], np.int32)).sum(axis=2, dtype=np.int32)
    if opaque is not None:
        return Layer(np.where(opaque, codes, CLEAR), "strokes", picture.orientation)
    is_grey = (colours == colours[..., :1]).all()
    return Layer(codes, "grey" if is_grey else "colours", picture.orientation)


def levels(codes: Iterable[int]) -> Ints:
    """The red, green and blue of each colour.

    >>> levels([0xFF8001]).tolist()
    [[255, 128, 1]]
    """
    return np.asarray(np.array(list(codes), int)[:, None] >> np.array([16, 8, 0]) & 255)


def nearest(code: int, others: Collection[int], within: int = SAME_COLOUR) -> int | None:
    """The closest of the other colours, unless one of its channels differs by more."""
    gaps = abs(levels(others) - levels([code]))
    if not others or gaps[k := int((gaps**2).sum(axis=1).argmin())].max() > within:
        return None
    return list(others)[k]


def class_colours(layers: Iterable[Ints], paper: int | None) -> dict[int, int]:
    """For each colour that marks a class, that class's commonest colour.

    A pixel is solid if it touches no other colour. A colour with few solid pixels is left out if
    it is rare, close to a class, or a blend: of two far commoner colours, or of any colour and
    the opaque background, `paper`. So is a blend that other strokes enclose, where two cross.
    """
    counts: Counter[int] = Counter()
    solid: Counter[int] = Counter()
    exposed: Counter[int] = Counter()  # pixels at the open side of a stroke
    for codes in layers:
        framed, painted = np.pad(codes, 1, mode="edge"), codes != CLEAR
        # Without transparency, or where most is painted, it is no sign to be enclosed.
        alone, is_open = painted.copy(), painted & (paper is not None or painted.mean() > 1 / 2)
        for beside in framed[:-2, 1:-1], framed[2:, 1:-1], framed[1:-1, :-2], framed[1:-1, 2:]:
            alone &= (beside == codes) | (beside == CLEAR)
            is_open |= painted & (beside == CLEAR)
        for total, where in (counts, painted), (solid, alone), (exposed, is_open):
            found, numbers = np.unique(codes[where], return_counts=True)
            total.update(dict(zip(found.tolist(), numbers.tolist(), strict=True)))
    common = [code for code, count in counts.most_common(100) if count >= LEAST_PIXELS]
    classes: dict[int, int] = {}
    mains: list[int] = []
    for code, count in counts.most_common():
        if (same := nearest(code, mains)) is not None:
            classes[code] = same
            continue
        if paper is not None and code != paper and nearest(code, [paper]) is not None:
            continue
        parents = [other for other in common if counts[other] >= COMMONER * count]
        is_class = solid[code] >= LEAST_SOLID * count and 4 * exposed[code] >= count - solid[code]
        if not is_class or count < LEAST_PIXELS:
            is_class = (
                (is_class or count >= LEAST_PIXELS)
                and nearest(code, mains, FRINGE) is None
                and not _is_blend(code, parents, parents, 1.25)
                and not (paper is not None and _is_blend(code, [paper], common, 1.03))
            )
        if is_class:
            classes[code] = code
            mains.append(code)
            if len(mains) > MOST_CLASSES:
                break
    return classes


def _is_blend(code: int, these: list[int], those: list[int], bend: float) -> bool:
    """Whether a colour lies between one of `these` and one of `those`.

    Programs that mix in linear light take a curved path, up to `bend` times the straight one.
    """
    offsets = (levels(ends) - levels([code]) for ends in (these, those))
    first, second = (each[abs(each).max(axis=1) > SAME_COLOUR] for each in offsets)
    first, second = first[:, None], second[None]
    inside = (np.minimum(first, second) <= 1) & (np.maximum(first, second) >= -1)
    detour = np.linalg.norm(first, axis=2) + np.linalg.norm(second, axis=2)
    is_direct = detour < bend * np.linalg.norm(first - second, axis=2)
    return bool((inside.all(axis=2) & is_direct).any())

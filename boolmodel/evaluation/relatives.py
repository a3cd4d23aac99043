"""Which rows belong together. A *numbering* gives each row a number, which related rows share."""

from collections.abc import Hashable, Iterable
from hashlib import sha1
from typing import Any

import numpy as np

from boolmodel.core.arrays import Floats, Ints
from boolmodel.errors import BoolmodelError
from boolmodel.geometry.blocks import strips
from boolmodel.geometry.components import union_find


def numbered(keys: Iterable[Hashable]) -> Ints:
    """Number the distinct keys from 0, in order of appearance.

    >>> numbered("abca").tolist()
    [0, 1, 2, 0]
    """
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], int)


def per_row(name: str, values: Any, rows: int) -> Ints:
    """Number a user's column, such as the groups, which must have a value in each row."""
    column = np.array(values, object)
    wanted = f"{name} must give a value for each of the {rows:,} rows"
    if column.shape != (rows,):
        raise BoolmodelError(f"{wanted}, as a list")
    for row, value in enumerate(column):
        if value is None or str(value) in ("", "nan", "<NA>"):
            raise BoolmodelError(f"{wanted}, and row {row + 1} has none")
    return numbered(column)


def first_alike(numbering: Ints) -> Ints:
    """For each row, the first row with its number."""
    _, first, which = np.unique(numbering, return_index=True, return_inverse=True)
    return first[which]


def members(numbering: Ints, count: int = 0) -> list[Ints]:
    """The rows that have each number from 0, for `count` numbers at least."""
    sizes = np.bincount(numbering, minlength=count)
    return np.split(np.argsort(numbering, kind="stable"), np.cumsum(sizes)[:-1])


def linked(*numberings: Ints) -> Ints:
    """Number the sets of rows that are connected, by sharing a number in any of the numberings.

    >>> linked(np.array([0, 0, 1, 2]), np.array([5, 6, 6, 7])).tolist()
    [0, 0, 0, 1]
    """
    rows = np.arange(len(numberings[0]))
    firsts = [first_alike(numbering) for numbering in numberings]
    return union_find(len(rows), np.tile(rows, len(firsts)), np.concatenate(firsts))[0]


def digest(image: Any) -> bytes:
    """A hash of an image that is the same at any bit depth: of its values over the largest one."""
    pixels = np.atleast_3d(image)
    pixels = np.nan_to_num(pixels, posinf=0, neginf=0) if pixels.dtype.kind == "f" else pixels
    low, high = float(pixels.min()), float(pixels.max())
    if low == high:  # A flat picture has nothing but its value.
        return sha1(repr((pixels.shape, high)).encode(), usedforsecurity=False).digest()
    hashed = sha1(repr(pixels.shape).encode(), usedforsecurity=False)
    for rows in strips(pixels[..., 0]):
        # The thousandth lifts whole numbers clear of the rounding errors of another depth.
        shares = pixels[rows].astype(float) * (255 / max(high, -low)) + 0.001
        hashed.update(shares.astype(np.int16).tobytes())
    return hashed.digest()


def equal_rows(values: Floats) -> Ints:
    """A number for each distinct row. This finds the copies of an image by their features."""
    return numbered(sha1(row.tobytes(), usedforsecurity=False).digest() for row in values)

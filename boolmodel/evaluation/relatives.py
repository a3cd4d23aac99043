"""Which rows belong together, kept as *numberings*: related rows share a number."""

from collections.abc import Hashable, Iterable
from hashlib import sha1
from typing import Any

import numpy as np

from boolmodel.arrays import Floats, Ints
from boolmodel.errors import BoolmodelError
from boolmodel.geometry.components import union_find
from boolmodel.geometry.windows import strips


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


def linked(*numberings: Ints) -> Ints:
    """Number the sets of rows that hang together by sharing a number in any of the numberings.

    >>> linked(np.array([0, 0, 1, 2]), np.array([5, 6, 6, 7])).tolist()
    [0, 0, 0, 1]
    """
    rows = np.arange(len(numberings[0]))
    firsts = [first_alike(numbering) for numbering in numberings]
    return union_find(len(rows), np.tile(rows, len(firsts)), np.concatenate(firsts))[0]


def digest(image: Any) -> bytes:
    """A fingerprint that a picture keeps at any bit depth: its values as shares of the top one."""
    pixels = np.atleast_3d(image)
    pixels = np.nan_to_num(pixels, posinf=0, neginf=0) if pixels.dtype.kind == "f" else pixels
    low, high = float(pixels.min()), float(pixels.max())
    if low == high:  # A flat picture has nothing but its value.
        return sha1(repr((pixels.shape, high)).encode(), usedforsecurity=False).digest()
    fingerprint = sha1(repr(pixels.shape).encode(), usedforsecurity=False)
    for rows in strips(pixels[..., 0]):
        # The thousandth lifts whole numbers clear of the rounding errors of another depth.
        shares = pixels[rows].astype(float) * (255 / max(high, -low)) + 0.001
        fingerprint.update(shares.astype(np.int16).tobytes())
    return fingerprint.digest()


def equal_rows(values: Floats) -> Ints:
    """A number for each distinct row. This finds the copies of an image by their features."""
    return numbered(sha1(row.tobytes(), usedforsecurity=False).digest() for row in values)

"""Read the plain data of a model file, and name the key at which it is damaged."""

from sys import float_info
from typing import Any

import numpy as np

from boolmodel.core.arrays import Array, Floats
from boolmodel.errors import BoolmodelError


def require(holds: object, fault: str) -> None:
    """Unless `holds` is true, report the model file as damaged by this `fault`."""
    if not holds:
        raise BoolmodelError(f"the model is damaged: {fault}; train it again")


def field(record: Any, name: str, kind: type) -> Any:
    """The entry `name`, which must be of this type."""
    found = isinstance(record, dict) and isinstance(record.get(name), kind)
    require(found, f"{name!r} is missing or is not a {kind.__name__}")
    return record[name]


def texts(record: Any, name: str) -> list[str]:
    """A list of strings."""
    entries: list[str] = field(record, name, list)
    require(all(isinstance(entry, str) for entry in entries), f"{name!r} must hold text")
    return entries


def numbers(
    record: Any, name: str, kind: type, low: float, high: float, length: int | None = None
) -> Array:
    """A list of numbers from `low` to `high` as an array. Whole numbers will do for floats."""
    entries = field(record, name, list)
    sound = all(type(number) in (int, kind) and low <= number <= high for number in entries)
    require(sound, f"{name!r} must hold {kind.__name__}s from {low:g} to {high:g}")
    require(length in (None, len(entries)), f"{name!r} must have {length} entries")
    return np.array(entries, kind)


def matrix(record: Any, name: str, shape: tuple[int, int]) -> Floats:
    """A list of rows of finite numbers, in which null stands for NaN."""
    rows = field(record, name, list)
    sound = len(rows) == shape[0] and all(
        type(row) is list
        and len(row) == shape[1]
        and all(x is None or (type(x) in (int, float) and abs(x) <= float_info.max) for x in row)
        for row in rows
    )
    require(sound, f"{name!r} must be {shape[0]} rows of {shape[1]} numbers")
    return np.array(rows, float).reshape(shape)


def with_nulls(values: Floats) -> Any:
    """An array as lists, with None for NaN and infinity, which JSON lacks."""
    return np.where(np.isfinite(values), values, np.array(None)).tolist()

"""Check the JSON data of a model file against a schema, and name the key at which it is damaged.

A schema gives each key a *rule*: a Python type such as `str` or `dict`, `Texts`, or `Numbers`. The
length of a list is a number, None for any, or a name, which must stand for one length throughout.

>>> record = {"names": ["a", "b"], "means": [[1, 2.5]]}
>>> read(record, names=Texts("p"), means=Numbers((None, "p")))
{'names': ['a', 'b'], 'means': array([[1. , 2.5]])}
"""

from dataclasses import dataclass
from sys import float_info
from typing import Any, TypeAlias

import numpy as np

from boolmodel.core.arrays import Array, Floats
from boolmodel.errors import BoolmodelError

Length: TypeAlias = int | str | None


@dataclass(frozen=True)
class Texts:
    """A list of strings."""

    length: Length = None


@dataclass(frozen=True)
class Numbers:
    """Nested lists of numbers from `low` to `high`, which are read as an array of this `shape`.

    The shape () is a single number. Whole numbers will do for floats, but booleans will not.
    """

    shape: tuple[Length, ...]
    low: float = -float_info.max
    high: float = float_info.max
    dtype: type = float
    nulls: bool = False  # whether null is allowed, and read as NaN


Rule: TypeAlias = type | Texts | Numbers


def read(record: Any, /, **schema: Rule) -> dict[str, Any]:
    """The entries that the schema names, each checked by its rule. Other entries are ignored."""
    lengths: dict[str, int] = {}
    return {key: _entry(record, key, rule, lengths) for key, rule in schema.items()}


def field(record: Any, key: str, rule: Rule) -> Any:
    """One entry, checked by its rule."""
    return _entry(record, key, rule, {})


def require(holds: object, fault: str) -> None:
    """Report the model file as damaged unless `holds` is true. `fault` should name the key."""
    if not holds:
        raise BoolmodelError(f"the model is damaged: {fault}; train it again")


def with_nulls(values: Floats) -> Any:
    """An array as lists, with None for NaN and infinity, which JSON lacks."""
    return np.where(np.isfinite(values), values, np.array(None)).tolist()


def _entry(record: Any, key: str, rule: Rule, lengths: dict[str, int]) -> Any:
    require(isinstance(record, dict) and key in record, f"{key!r} is missing")
    value = record[key]
    if isinstance(rule, type):
        require(isinstance(value, rule), f"{key!r} is not a {rule.__name__}")
        return value
    if isinstance(rule, Texts):
        items, _ = _flatten(value, key, (rule.length,), lengths)
        require(all(isinstance(item, str) for item in items), f"{key!r} must hold text")
        return items
    items, shape = _flatten(value, key, rule.shape, lengths)
    types, low, high = (int, rule.dtype), rule.low, rule.high
    valid = all(low <= x <= high if type(x) in types else x is None and rule.nulls for x in items)
    require(valid, f"{key!r} must hold {rule.dtype.__name__}s from {low:g} to {high:g}")
    array = np.array(items, rule.dtype).reshape(shape)
    return array if shape else array.item()


def _flatten(
    value: Any, key: str, shape: tuple[Length, ...], lengths: dict[str, int]
) -> tuple[list[Any], list[int]]:
    """The innermost items of nested lists, and their shape. Named lengths go into `lengths`."""
    items, found = [value], []
    for length in shape:
        require(all(type(item) is list for item in items), f"{key!r} must be a list at each level")
        first = len(items[0]) if items else 0
        if isinstance(length, str):
            length = lengths.setdefault(length, first)
        found.append(first if length is None else int(length))
        even = all(len(item) == found[-1] for item in items)
        require(even, f"{key!r} must have {' by '.join(map(str, found))} entries")
        items = [inner for item in items for inner in item]
    return items, found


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

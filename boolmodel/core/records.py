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
    array: Array = np.array(items, rule.dtype).reshape(shape)
    return array if shape else array.item()


def _flatten(
    value: Any, key: str, shape: tuple[Length, ...], lengths: dict[str, int]
) -> tuple[list[Any], list[int]]:
    """The innermost items of nested lists, and their shape. Named lengths go into `lengths`."""
    items = [value]
    found: list[int] = []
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

"""Sharing rows out into folds, so that no test row has a relative among the training rows.

A *unit* is a set of rows that must stay together: a group (patient, slide, frame), joined with any
other group that holds a copy of one of its images. A row with neither is a unit by itself.
"""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from boolmodel.arrays import Array, Floats, Ints
from boolmodel.errors import BoolmodelError, check_number, note, raise_all
from boolmodel.geometry.components import union_find

DEFAULT_FOLDS = 10
MAX_REPEATS = 1000
LEAVE_ONE_OUT = "leave-one-out"
NEVER_TESTED = -1


@dataclass(frozen=True, eq=False)
class Folds:
    """Which rows are tested when."""

    numbers: Ints  # (repeats, rows): each row's fold, or NEVER_TESTED
    units: Ints  # (rows,): rows that are not independent of each other share a number
    groups: Ints | None  # (rows,): what a validation inside a training fold must keep apart
    method: str  # a sentence on how the folds were made

    def splits(self) -> Iterator[tuple[int, Ints, Ints]]:
        """The repeat, the training rows and the test rows of each run."""
        for repeat, numbers in enumerate(self.numbers):
            for fold in np.unique(numbers[numbers != NEVER_TESTED]):
                yield repeat, np.flatnonzero(numbers != fold), np.flatnonzero(numbers == fold)

    def __len__(self) -> int:
        return sum(len(set(numbers.tolist()) - {NEVER_TESTED}) for numbers in self.numbers)


def numbered(keys: Iterable[Hashable]) -> Ints:
    """Number the distinct keys from 0, in order of appearance.

    >>> numbered("abca").tolist()
    [0, 1, 2, 0]
    """
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], int)


def equal_rows(values: Floats) -> Ints:
    """A number for each distinct row. This finds the copies of an image by their features."""
    return numbered(hash(row.tobytes()) for row in values)


def linked(*numberings: Ints) -> Ints:
    """Number the sets of rows that hang together by sharing a number in any of the numberings."""
    rows = np.arange(len(numberings[0]))
    firsts = [_first_alike(numbering) for numbering in numberings]
    return union_find(len(rows), np.tile(rows, len(firsts)), np.concatenate(firsts))[0]


def _first_alike(numbering: Ints) -> Ints:
    """For each row, the first row with its number."""
    _, first, which = np.unique(numbering, return_index=True, return_inverse=True)
    return first[which]


def deal(classes: Ints, units: Ints, shares: Floats, rng: np.random.Generator) -> Ints:
    """Give each unit to a fold, so that each fold gets about its share of every class.

    Units go largest first, in random order among equals. Each goes to the fold that is least full
    of the classes that it holds, and among those to the one least full of all. An empty fold comes
    first on both counts, so none stays empty.
    """
    holdings = np.zeros((units.max() + 1, classes.max() + 1))
    np.add.at(holdings, (units, classes), 1)
    sizes = holdings.sum(axis=1)
    holdings /= np.maximum(holdings.sum(axis=0), 1)
    filled, rows = np.zeros((len(shares), holdings.shape[1])), np.zeros(len(shares))
    fold_of = np.empty(len(holdings), int)
    for unit in np.lexsort((rng.random(len(sizes)), -sizes)):
        fullness = np.round(filled @ holdings[unit] / shares, 12)
        fold_of[unit] = fold = np.lexsort((rows / shares, fullness))[0]
        filled[fold] += holdings[unit]
        rows[fold] += sizes[unit]
    return fold_of[units]


def make_folds(
    labels: Sequence[Any] | Array,
    *,
    groups: Sequence[Any] | Array | None = None,
    copies: Ints | None = None,
    folds: int | str | Sequence[Any] | Array | None = None,
    test_share: float | None = None,
    repeats: int = 1,
    seed: int = 0,
) -> Folds:
    """Plan an evaluation. Rows with the same number in `copies` show the same image.

    `folds` is a number of stratified folds, "leave-one-out", or each row's fold. `test_share`
    asks instead for one split into training and test rows.

    >>> make_folds(list("ababab"), groups=list("xxyyzz"), folds=3).method
    '3 stratified folds, with each of the 3 groups kept whole (seed 0)'
    """
    check_number("repeats", repeats, 1, MAX_REPEATS, whole=True)
    check_number("seed", seed, 0, 2**32, whole=True)
    if folds is not None and test_share is not None:
        raise BoolmodelError("ask for folds or for a test share, not both")
    classes, alone = numbered(labels), np.arange(len(labels))
    group = None if groups is None else per_row("groups", groups, len(labels))
    copies = alone if copies is None else copies
    if not (folds is None or isinstance(folds, int | str | np.integer)):
        return _fixed(per_row("folds", folds, len(labels)), classes, groups, copies, repeats)

    units = linked(copies, alone if group is None else group)
    count, what = int(units.max()) + 1, "rows" if group is None else "groups"
    if count < 2:
        raise BoolmodelError("all rows are of one group or one image, so none can be held out")
    whole = "" if group is None else f", with each of the {group.max() + 1:,} groups kept whole"
    if repeated := len(copies) - len(np.unique(copies)):
        whole += f", and {repeated:,} repeated images kept with their originals"
    if isinstance(folds, str):
        if folds != LEAVE_ONE_OUT or repeats > 1:
            raise BoolmodelError(f"folds must be a number, or {LEAVE_ONE_OUT!r} with no repeats")
        _note_scarce_classes(labels, units, 2, what)
        return Folds(units[None], units, group, f"leave-one-out, {count:,} folds{whole}")

    if test_share is None:
        wanted = DEFAULT_FOLDS if folds is None else int(folds)
        check_number("folds", wanted, 2, 10**9, whole=True)
        if folds is not None and wanted > count:
            note(f"there are only {count} independent {what}, so there are {count} folds")
        shares = np.ones(min(wanted, count))
        method = f"{len(shares)} stratified folds"
    else:
        check_number("test_share", test_share, 0.01, 0.99)
        shares = np.array([1 - test_share, test_share])
        method = f"train and test, about {100 * test_share:g} % of each class held out"
    _note_scarce_classes(labels, units, len(shares), what)
    rng = np.random.default_rng(seed)
    numbers = np.array([deal(classes, units, shares, rng) for _ in range(repeats)])
    method += whole + (f", {repeats} times over" if repeats > 1 else "") + f" (seed {seed})"
    return Folds(numbers if test_share is None else numbers + NEVER_TESTED, units, group, method)


def given_test_rows(is_test: Array, groups: Sequence[Any] | None, copies: Ints) -> Folds:
    """Train on some rows and test on the others. A test image seen in training is not tested."""
    group = None if groups is None else numbered(groups)
    if groups is not None and group is not None:
        shared = np.flatnonzero(is_test & np.isin(group, group[~is_test]))
        if len(shared):
            raise BoolmodelError(
                f"the group {groups[shared[0]]!r} is both trained and tested on; "
                "keep each group on one side, or rename it if they are different groups"
            )
    tested = is_test & ~np.isin(copies, copies[~is_test])
    if not tested.any():
        raise BoolmodelError("every test image is a training image too; give new ones")
    method = f"trained on {np.count_nonzero(~tested):,} rows and tested on {tested.sum():,} others"
    if seen := np.count_nonzero(is_test & ~tested):
        method += f"; {seen:,} test images that repeat training images went to the training side"
    units = copies if group is None else linked(copies, group)
    return Folds(np.where(tested, 0, NEVER_TESTED)[None], units, group, method)


def _fixed(
    given: Ints, classes: Ints, groups: Sequence[Any] | Array | None, copies: Ints, repeats: int
) -> Folds:
    """The user's own folds, except that a repeated image follows its original."""
    if repeats > 1:
        raise BoolmodelError("fixed folds cannot be repeated; give a number of folds to draw anew")
    numbers = given[_first_alike(copies)]
    if len(np.unique(numbers)) < 2:
        raise BoolmodelError("all rows are in one fold; give two or more, or no fold column")
    method = f"{len(np.unique(numbers))} folds, as the fold column fixes them"
    if moved := np.count_nonzero(numbers != given):
        method += f", with {moved:,} repeated images moved to the fold of their originals"
    if groups is None:
        # Folds are fixed to keep something apart, so a class's rows in one fold may be related.
        return Folds(numbers[None], numbered(zip(numbers, classes, strict=True)), numbers, method)
    group = numbered(groups)
    strays = np.flatnonzero(given != given[_first_alike(group)]).tolist()
    split = sorted({str(groups[row]) for row in strays})
    raise_all([f"the group {name!r} lies in several folds; give its rows one" for name in split])
    return Folds(numbers[None], group, group, method)


def per_row(name: str, values: Iterable[Any], rows: int) -> Ints:
    """Number a column such as the groups, which must have a value in each row."""
    column = list(values)
    if len(column) != rows or any(x is None or str(x) in ("", "nan", "<NA>") for x in column):
        raise BoolmodelError(f"{name} must give a value for each of the {rows:,} rows")
    return numbered(column)


def _note_scarce_classes(labels: Sequence[Any] | Array, units: Ints, folds: int, what: str) -> None:
    spread: dict[Any, set[int]] = {}
    for label, unit in zip(labels, units.tolist(), strict=True):
        spread.setdefault(str(label), set()).add(unit)
    for label, found in spread.items():
        if len(found) == 1:
            note(f"class {label!r} has only one of the {what}, so it is never learnt when tested")
        elif len(found) < folds:
            note(f"class {label!r} has only {len(found)} {what}, so some folds do not test it")

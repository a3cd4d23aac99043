"""Groups of dependent rows, and cross-validation folds that keep them whole.

Rows depend on each other if they are of one *group* (a patient, slide or frame), or if they are
*duplicates*, which show the same picture. A *unit* is a set of rows that is assigned to a fold as a
whole. Each such partition of the rows is an integer array, in which rows that belong together have
the same number.
"""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from hashlib import sha1
from numbers import Real
from typing import Any, TypeAlias

import numpy as np

from boolmodel.core.arrays import Array, Bools, Floats, Ints
from boolmodel.errors import BoolmodelError, check_number, note, raise_all
from boolmodel.geometry.components import union_find

DEFAULT_FOLDS = 10
MAX_REPEATS = 1000
LEAVE_ONE_OUT = "leave-one-out"
NEVER_TESTED = -1

Column: TypeAlias = Sequence[Any] | Array


def numbered(keys: Iterable[Hashable]) -> Ints:
    """Number the distinct keys from 0, in order of appearance.

    >>> numbered("abca").tolist()
    [0, 1, 2, 0]
    """
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], int)


def equal_rows(values: Floats) -> Ints:
    """A number for each row of a matrix, shared by rows that are equal bit for bit."""
    return numbered(sha1(row.tobytes(), usedforsecurity=False).digest() for row in values)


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


def first_in_group(partition: Ints) -> Ints:
    """For each row, the index of the first row that has the same number."""
    _, first, which = np.unique(partition, return_index=True, return_inverse=True)
    return first[which]


def members(partition: Ints, count: int = 0) -> list[Ints]:
    """The row indices of group 0, group 1 and so on, for at least `count` groups."""
    sizes = np.bincount(partition, minlength=count)
    return np.split(np.argsort(partition, kind="stable"), np.cumsum(sizes)[:-1])


def merge_groups(*partitions: Ints) -> Ints:
    """Merge groups that overlap: rows are connected if they share a number in any partition.

    >>> merge_groups(np.array([0, 0, 1, 2]), np.array([5, 6, 6, 7])).tolist()
    [0, 0, 0, 1]
    """
    rows = np.arange(len(partitions[0]))
    firsts = [first_in_group(partition) for partition in partitions]
    return union_find(len(rows), np.tile(rows, len(firsts)), np.concatenate(firsts))[0]


def joined_groups(groups: Ints, duplicates: Ints) -> Ints:
    """Join the groups that share an image, which are most likely one patient under two names.

    But images that would merge half the groups or more, such as a black one, say nothing of them.
    """
    units = merge_groups(duplicates, groups)
    return units if 2 * (units.max() + 1) > groups.max() + 1 else groups


def units_per_class(classes: Ints, units: Ints) -> Ints:
    """In how many units each class occurs."""
    span = int(units.max()) + 1
    return np.bincount(np.unique(classes * span + units) // span)


@dataclass(frozen=True, eq=False)
class Folds:
    """The plan of an evaluation: which rows are tested in which fold of which repeat."""

    numbers: Ints  # (repeats, rows): each row's fold, or NEVER_TESTED
    copies: Ints  # (rows,): rows that show the same picture share a number
    units: Ints  # (rows,): rows that are not independent of each other share a number
    groups: Ints | None  # (rows,): what a validation inside a training fold must keep apart
    plan: str  # in words

    @property
    def runs(self) -> list[tuple[int, int]]:
        """The repeat and the fold of each run."""
        return [
            (repeat, fold)
            for repeat, numbers in enumerate(self.numbers)
            for fold in np.unique(numbers[numbers != NEVER_TESTED]).tolist()
        ]

    def split(self, repeat: int, fold: int) -> tuple[Ints, Ints]:
        """The training and the test rows of a run. No copy of a test row is trained on."""
        tested = self.numbers[repeat] == fold
        train = np.flatnonzero(~np.isin(self.copies, self.copies[tested]))
        if not len(train):
            raise BoolmodelError("every training image is a test image too; test on new ones")
        return train, np.flatnonzero(tested)

    def splits(self) -> Iterator[tuple[int, Ints, Ints]]:
        """The repeat, the training rows and the test rows of each run."""
        return ((repeat, *self.split(repeat, fold)) for repeat, fold in self.runs)

    @property
    def method(self) -> str:
        """A sentence on how the folds were made."""
        originals = first_in_group(self.copies)
        parted = np.count_nonzero((self.numbers != self.numbers[:, originals]).any(axis=0))
        if not parted:
            return self.plan
        return (
            f"{self.plan}; {parted:,} images repeat another, and no copy of a test image is learnt"
        )


def deal(classes: Ints, units: Ints, shares: Floats, rng: np.random.Generator) -> Ints:
    """Assign units to stratified folds, whose relative sizes are `shares`. Return each row's fold.

    The assignment is greedy: the largest unit first, in random order among equals. Each unit goes
    to the fold that holds the least of its classes, relative to the fold's share. A tie goes to the
    fold with the fewest rows. An empty fold is first by both criteria, so none stays empty.
    """
    class_sizes, sizes = np.bincount(classes), np.bincount(units)
    classes_in = [classes[rows] for rows in members(units)]
    filled, rows = np.zeros((len(shares), len(class_sizes))), np.zeros(len(shares))
    fold_of = np.empty(len(sizes), int)
    for unit in np.lexsort((rng.random(len(sizes)), -sizes)):
        holding = np.bincount(classes_in[unit], minlength=len(class_sizes)) / class_sizes.clip(1)
        fullness = np.round(filled @ holding / shares, 12)  # so that rounding settles no tie
        fold_of[unit] = fold = np.lexsort((rows / shares, fullness))[0]
        filled[fold] += holding
        rows[fold] += sizes[unit]
    return fold_of[units]


def check_plan(folds: Any, test_share: float | None, repeats: int, seed: int) -> None:
    """Validate those arguments of `make_folds` that do not depend on the data."""
    check_number("repeats", repeats, 1, MAX_REPEATS, whole=True)
    check_number("seed", seed, 0, 2**32, whole=True)
    if folds is not None and test_share is not None:
        raise BoolmodelError("ask for folds or for a test share, not both")
    if test_share is not None:
        check_number("test_share", test_share, 0.01, 0.99)
    if isinstance(folds, Real):
        check_number("folds", folds, 2, 10**9, whole=True)
    if isinstance(folds, str) and (folds != LEAVE_ONE_OUT or repeats > 1):
        raise BoolmodelError(f"folds must be a number, or {LEAVE_ONE_OUT!r} with no repeats")


def make_folds(
    labels: Column,
    *,
    groups: Column | None = None,
    duplicates: Ints | None = None,
    fixed: Column | None = None,
    folds: int | str | None = None,
    test_share: float | None = None,
    repeats: int = 1,
    seed: int = 0,
) -> Folds:
    """Plan an evaluation. Rows with the same number in `duplicates` show the same image.

    `folds` is a number of stratified folds, or "leave-one-out". `test_share` asks instead for one
    split into training and test rows. `fixed` gives each row's fold, and is the plan if neither is
    asked for. Otherwise the folds that are drawn may join the fixed ones, but never split them.

    >>> make_folds(list("ababab"), groups=list("xxyyzz"), folds=3).method
    '3 stratified folds, with each of the 3 groups kept whole (seed 0)'
    """
    check_plan(folds, test_share, repeats, seed)
    classes = numbered(labels)
    group = None if groups is None else per_row("groups", groups, len(labels))
    duplicates = np.arange(len(labels)) if duplicates is None else duplicates
    if fixed is None:
        units, kept_whole = _units(group, duplicates)
        parts, what = units, "rows" if group is None else "groups"
    else:
        own = _fixed(per_row("folds", fixed, len(labels)), classes, groups, duplicates)
        if folds is None and test_share is None:
            if repeats > 1:
                raise BoolmodelError("fixed folds cannot be repeated; give a number of folds")
            return own
        # The fold column may separate larger units than the groups, such as clinics.
        parts, units, group = numbered(own.numbers[0]), own.units, own.groups
        what = "parts by the fold column"
        kept_whole = f", with each of the {parts.max() + 1:,} {what} kept whole"
    count = int(parts.max()) + 1
    if isinstance(folds, str):
        _note_scarce_classes(labels, parts, 2, what)
        return Folds(parts[None], duplicates, units, group, f"{folds}, {count:,} folds{kept_whole}")

    if folds is None:
        # A fold that tests only some classes leaves those short in training, and so scores too low.
        folds = min(DEFAULT_FOLDS, max(int(units_per_class(classes, parts).max()), 2))
    shares = _shares(folds, test_share, count, what)
    _note_scarce_classes(labels, parts, len(shares), what)
    if fixed is not None and test_share is None and len(shares) == count and repeats > 1:
        note("every repeat would have the folds of the fold column, so there is only one")
        repeats = 1
    rng = np.random.default_rng(seed)
    numbers = np.array([deal(classes, parts, shares, rng) for _ in range(repeats)])
    plan = f"{len(shares)} stratified folds"
    if test_share is not None:
        plan = f"train and test, stratified, {100 * numbers.mean():.0f} % of the rows held out"
        numbers = np.where(numbers == 1, 0, NEVER_TESTED)
    plan += kept_whole + (f", {repeats} times over" if repeats > 1 else "") + f" (seed {seed})"
    return Folds(numbers, duplicates, units, group, plan)


def _units(group: Ints | None, duplicates: Ints) -> tuple[Ints, str]:
    """Each row's unit, and a clause for the plan that says what the units are."""
    if group is None:
        units = merge_groups(duplicates)
        repeated = len(units) - units.max() - 1
        words = f", with {repeated:,} repeated images kept with their originals" if repeated else ""
    else:
        units, count = joined_groups(group, duplicates), group.max() + 1
        words = f", with each of the {count:,} groups kept whole"
        if units.max() + 1 < count:
            words += f" and those that share an image joined, into {units.max() + 1:,}"
    if not units.any():
        raise BoolmodelError("all rows are of one group or one image, so none can be held out")
    return units, words


def _shares(folds: int, test_share: float | None, units: int, what: str) -> Floats:
    """The relative sizes of the folds; for a single split, of training and test."""
    if test_share is not None:
        return np.array([1 - test_share, test_share])
    if folds > units:
        note(f"there are only {units} independent {what}, so there are {units} folds")
    return np.ones(min(folds, units))


def _fixed(given: Ints, classes: Ints, groups: Column | None, duplicates: Ints) -> Folds:
    """The user's own folds. Without groups, a duplicate moves to the fold of its original."""
    numbers = given[first_in_group(duplicates)] if groups is None else given
    if (numbers == numbers[0]).all():
        raise BoolmodelError("all images are in one fold; give two or more, or no fold column")
    plan = f"{len(np.unique(numbers))} folds, as the fold column fixes them"
    if groups is None:
        if moved := np.count_nonzero(numbers != given):
            plan += f", with {moved:,} repeated images moved to the fold of their originals"
        # Folds are fixed to keep something apart, so a class's rows in one fold may be related.
        blocks = numbered(zip(numbers, classes, strict=True))
        return Folds(numbers[None], duplicates, blocks, numbers, plan)
    group = numbered(groups)
    split = sorted(set(map(str, np.array(groups, object)[given != given[first_in_group(group)]])))
    raise_all([f"the group {name!r} lies in several folds; give its rows one" for name in split])
    return Folds(numbers[None], duplicates, group, group, plan)


def given_test_rows(is_test: Bools, groups: Sequence[Any] | None, duplicates: Ints) -> Folds:
    """Plan one split into training and test rows. A row without a group is a group by itself."""
    names = np.array(["" if g is None else str(g) for g in groups or [None] * len(is_test)], object)
    if shared := set(names[is_test]) & set(names[~is_test]) - {""}:
        raise BoolmodelError(
            f"the group {min(shared)!r} is both trained and tested on; "
            "keep each group on one side, or rename it if they are different groups"
        )
    group = numbered(name or row for row, name in enumerate(names))
    plan = f"trained on {np.count_nonzero(~is_test):,} rows and tested on {is_test.sum():,} others"
    numbers, units = np.where(is_test, 0, NEVER_TESTED)[None], merge_groups(duplicates, group)
    return Folds(numbers, duplicates, units, group if all(names[~is_test]) else None, plan)


def _note_scarce_classes(labels: Column, units: Ints, folds: int, what: str) -> None:
    pairs = dict.fromkeys(zip(map(str, labels), units.tolist(), strict=True))
    for label, found in Counter(label for label, _ in pairs).items():
        if found == 1:
            note(f"class {label!r} has only one of the {what}, so it is never learnt when tested")
        elif found < folds:
            note(f"class {label!r} has only {found} {what}, so some folds do not test it")

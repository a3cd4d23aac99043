"""What the default learners choose for themselves, by validation inside the training rows.

Groups are kept apart here as they are outside, since the question is what carries over to a new
patient or slide.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np

from boolmodel.core.arrays import Array, Bools, Floats, Ints, first_best
from boolmodel.core.dataset import Augmented, Dataset
from boolmodel.core.estimator import clone
from boolmodel.core.learner import Learner
from boolmodel.core.parallel import progress
from boolmodel.evaluation.calibration import (
    LOWEST_CEILING,
    Calibrator,
    best_calibrator,
    confidence_ceiling,
)
from boolmodel.evaluation.confounders import accidental, baseline_tree, fact_tables, tells_the_class
from boolmodel.evaluation.duplicates import repeated_rows, same_image
from boolmodel.evaluation.folds import deal, joined_groups, merge_groups, numbered, units_per_class
from boolmodel.evaluation.scores import Scores, beats_guessing, standard_error
from boolmodel.linear.discriminant import SHRINKAGE, ClassStatistics, ScoreLearner
from boolmodel.linear.scores import NormalScores
from boolmodel.table import Table
from boolmodel.texture.descriptor import CONFOUNDERS
from boolmodel.tree.c45 import C45

INNER_FOLDS = 3
INNER_ROWS = 6_000
FEW_GROUPS = 5

STRENGTHS = 1.0, 0.4, 0.15
USUAL_COST, MAX_COST = 0.02, 0.05
"""Copies may cost this much accuracy, plus half the error without them, up to the maximum."""


@dataclass(frozen=True, eq=False)
class InnerFolds:
    """Folds of the training rows. They are dealt only if something asks for them."""

    table: Table
    classes: Ints
    groups: Ints | None
    seed: int | None
    regions: Dataset | None = None  # what the rows were measured from, if that is known

    @cached_property
    def grouped(self) -> bool:
        """Whether folds go by group, which needs two classes that each occur in several groups."""
        if self.groups is None:
            return False
        return bool(np.count_nonzero(units_per_class(self.classes, self.groups) > 1) > 1)

    @cached_property
    def units(self) -> Ints:
        """The groups, if folds go by them, and else the rows. Duplicates are of one unit."""
        equal = repeated_rows(self.table.values)
        pictures = same_image(self.regions) if self.regions else equal
        if self.groups is not None and self.grouped:
            return joined_groups(numbered(self.groups), merge_groups(equal, pictures))
        if self.regions:  # The cells of a field are no duplicates, and there may be only one field.
            pictures = numbered(zip(pictures, (r.mask_value for r in self.regions), strict=True))
        return merge_groups(equal, pictures)

    @cached_property
    def blocks(self) -> Ints:
        """The rows of one class in one unit, which count as one observation."""
        return numbered(zip(self.units, self.classes, strict=True))

    @cached_property
    def numbers(self) -> Ints:
        shares = np.ones(min(INNER_FOLDS, self.units.max() + 1))
        return deal(self.classes, self.units, shares, np.random.default_rng(self.seed))

    def test_rows(self) -> Iterator[Bools]:
        """The rows of each fold in turn; nothing if there is only one."""
        count = int(self.numbers.max()) + 1
        for fold in progress(range(count), "inner folds", count) if count > 1 else ():
            yield self.numbers == fold

    def probabilities(
        self, learner: Learner, table: Table, copies: Augmented | None = None
    ) -> Floats:
        """(rows, classes), as learnt from the other folds and their copies; 0 if there are none."""
        found = np.zeros((len(table), self.classes.max() + 1))
        for test in self.test_rows():
            rows = np.flatnonzero(~test)
            own = copies and copies.of_rows(rows)
            fitted = fit_with_copies(clone(learner), table.rows(rows), self.classes[rows], own)
            found[np.ix_(test, fitted.classes_)] = fitted.predict_proba(table.rows(test))
        return found

    def calibrator(self, held_out: Floats, frequencies: Floats, balanced: bool) -> Calibrator:
        """The calibrator for a learner that gave these probabilities, once it learns all rows.

        It will know G units of each class, where a fold knew only g < G. A new unit strays from the
        mean of g others with a variance in proportion to 1 + 1/g, and log-odds go with the inverse
        of the variance. The scatter of the rows within a unit does not shrink, so the temperature
        of the folds is lowered by only the square root of (1 + 1/G) / (1 + 1/g).

        The classes occur at these `frequencies`, which a `balanced` learner does not know.
        A class that lies in one fold was not learnt when it was tested, so its rows do not count.
        Unless the others clearly beat guessing, no answer is to be sure.
        """
        learnt = units_per_class(self.classes, self.numbers) > 1
        priors = frequencies if balanced else np.sign(frequencies) / np.count_nonzero(frequencies)
        unproven = max(LOWEST_CEILING, float(frequencies.max()))  # what mere guessing supports
        if not learnt.any():
            return Calibrator(1.0, priors, unproven)
        rows, n_units = learnt[self.classes], units_per_class(self.classes, self.units)
        truth = self.classes[rows]
        held_out = np.pad(held_out[rows], ((0, 0), (0, len(priors) - len(learnt))))
        right, n_classes = first_best(held_out) == truth, len(np.flatnonzero(priors))
        proven = beats_guessing(truth, right, self.blocks[rows], n_classes)
        ceiling = confidence_ceiling(n_units) if proven else unproven
        # These undo a balanced sample, and are otherwise about 1.
        weights = frequencies[truth] * len(self.classes) / np.bincount(truth)[truth]
        found = best_calibrator(held_out, truth, priors, ceiling, weights)
        whole = float(n_units[learnt].mean())
        part = whole * (1 - 1 / (int(self.numbers.max()) + 1))
        return replace(
            found, temperature=found.temperature * ((1 + 1 / whole) / (1 + 1 / part)) ** 0.5
        )

    @cached_property
    def confounders(self) -> dict[str, Floats]:
        """The accidents of camera or file that tell the class, and their probabilities."""
        regions, found = self.regions.samples if self.regions else (), {}
        suspects = accidental(regions)
        for fact, table in fact_tables(regions).items():
            if fact in suspects and (table.values != table.values[0]).any():
                shares = self.probabilities(baseline_tree(self.classes), table)
                if tells_the_class(self.classes, first_best(shares) == self.classes, self.blocks):
                    found[fact] = shares
        return found

    def beats_guessing(self, held_out: Floats) -> bool:
        """Whether these probabilities show any real difference between the classes."""
        right = first_best(held_out) == self.classes
        return beats_guessing(self.classes, right, self.blocks, len(np.unique(self.classes)))

    def accuracy(self, predicted: Ints) -> float:
        """The mean class accuracy of some predictions."""
        return Scores.count(self.classes, predicted, self.classes.max() + 1).mean_class_accuracy

    def standard_error(self, right: Array) -> float:
        """The standard error of the accuracy, or of a gain in it, from each row's part in it."""
        return standard_error(self.classes, right, self.blocks)

    def score(self, learner: Learner, table: Table) -> float:
        """The mean class accuracy of a learner."""
        return self.accuracy(first_best(self.probabilities(learner, table)))


def inner_sample(n_rows: int, seed: int | None) -> Ints:
    """The rows for inner validation: all, or a random few thousand of a long table."""
    if n_rows <= INNER_ROWS:
        return np.arange(n_rows)
    return np.sort(np.random.default_rng(seed).choice(n_rows, INNER_ROWS, replace=False))


def fit_with_copies(
    learner: Learner, table: Table, labels: Array, copies: Augmented | None, **how: Any
) -> Learner:
    """Fit a learner to some rows and to their spoilt copies, if there are any.

    The copies of a class together weigh as much as its rows, but none weighs more than one row.
    """
    if copies is None:
        return learner.fit(table, labels, **how)
    assert isinstance(learner, ScoreLearner)
    classes = numbered(labels.tolist())
    theirs = classes[copies.origins]
    weights = np.minimum(np.bincount(classes)[theirs] / np.bincount(theirs)[theirs], 1)
    return learner.fit(
        Table(np.vstack([table.values, copies.table.values]), table.attributes),
        np.append(labels, labels[copies.origins]),
        np.append(np.ones(len(table)), weights),
        copies=len(copies.origins),
        **how,
    )


def weakened(copies: Augmented | None, table: Table, strength: float) -> Augmented | None:
    """The copies, moved to only this share of their distance from their originals."""
    if copies is None or strength in (0, 1):
        return copies if strength else None
    originals = table.values[copies.origins]
    values = originals + strength * (copies.table.values - originals)
    return Augmented(Table(values, table.attributes), copies.origins)


def harmless_strength(
    inner: InnerFolds, learner: Learner, table: Table, copies: Augmented | None
) -> tuple[float, Floats]:
    """The greatest of `STRENGTHS` at which copies erase no real difference between the classes.

    They erase one if they cost more on the held-out originals than they usually do, as when
    the classes differ only in brightness. Also return the held-out probabilities at that strength.

    A confounder is no real difference. So each learner is judged as if it were told the
    confounders, and loses nothing by copies that hide them.
    """

    def accuracy(probabilities: Floats) -> float:
        for told in inner.confounders.values():
            probabilities = (probabilities + 1e-3) * told
        return inner.accuracy(first_best(probabilities))

    plain = inner.probabilities(learner, table)
    before = accuracy(plain)
    tolerance = min(USUAL_COST + (1 - before) / 2, MAX_COST)
    for strength in STRENGTHS if copies else ():
        found = inner.probabilities(learner, table, weakened(copies, table, strength))
        if before - accuracy(found) <= tolerance:
            return strength, found
    return 0.0, plain


def misleading_families(inner: InnerFolds) -> list[str]:
    """The confounding families of features that do not help on groups that were not learnt from.

    A family stays only if the accuracy that it adds exceeds the standard error of that gain. With
    few groups the error is itself a rough guess, so the gain must exceed twice the error. Families
    are tried one after another, with the discriminant as the judge. Without groups nothing can be
    tested, and none is left out.
    """
    members = {family: _members(inner.table, [family]) for family in CONFOUNDERS if inner.grouped}
    first = inner.table.values[0]
    members = {f: c for f, c in members.items() if (inner.table.values[:, c] != first[c]).any()}
    if not members:
        return []
    predicted = _predictions_without(members, inner)
    errors = 2 if inner.units.max() + 1 < FEW_GROUPS else 1
    dropped: tuple[str, ...] = ()
    for family in members:
        if len(_members(inner.table, [*dropped, family])) == len(inner.table.attributes):
            continue
        before, after = predicted[dropped], predicted[(*dropped, family)]
        gain = 1.0 * (before == inner.classes) - (after == inner.classes)
        if inner.accuracy(before) - inner.accuracy(after) <= errors * inner.standard_error(gain):
            dropped += (family,)
    return list(dropped)


def _predictions_without(
    members: dict[str, list[int]], inner: InnerFolds
) -> dict[tuple[str, ...], Ints]:
    """The discriminant's answers with each choice of families left out.

    Within a fold all choices share one covariance, so each costs only a linear solve.
    """
    choices = [c for size in range(len(members) + 1) for c in combinations(members, size)]
    predicted = {choice: np.zeros_like(inner.classes) for choice in choices}
    scores = NormalScores.fit(inner.table, np.ones(len(inner.table)))  # They see no label.
    z = scores(inner.table.values, np.float32)
    for test in inner.test_rows():
        labels = inner.classes[~test]
        sizes = np.bincount(labels)
        clouds = ClassStatistics(z[~test], labels, 1 / sizes[labels], len(sizes))
        unseen = z[test].astype(float)
        for choice in choices:
            gone = np.isin(scores.columns, [c for family in choice for c in members[family]])
            weights, intercepts = clouds.discriminant(SHRINKAGE, np.flatnonzero(~gone))
            predicted[choice][test] = first_best(unseen @ weights + intercepts)
    return predicted


def _members(table: Table, families: Collection[str]) -> list[int]:
    """The columns of these families. A user's own column, such as colour_code, is in none."""
    features = enumerate(attribute.feature for attribute in table.attributes)
    return [column for column, feature in features if feature and feature.confounder in families]


def without(table: Table, families: Collection[str]) -> Table:
    """The table less these families of features."""
    dropped = set(_members(table, families))
    return table.columns(c for c in range(len(table.names)) if c not in dropped)


def best_tree(table: Table, inner: InnerFolds, standard: C45) -> C45:
    """The C4.5 with the largest leaves that validates within one standard error of the best.

    That is the rule of CART (Breiman and others 1984). The rows of one group are much alike, so a
    small leaf is often one patient, and a small tree is easier to read. Besides standard C4.5,
    leaves of 8, 32, 128 ... rows are tried, as long as each class could fill five. They go with
    plain gain, because the gain ratio favours lopsided tests, which only just fill a leaf.
    """
    candidates, size = [standard], 8
    while 5 * size * len(np.unique(inner.classes)) <= len(table):
        candidates.append(clone(standard).set_params(criterion="gain", min_cases=size))
        size *= 4
    if len(candidates) == 1:
        return standard
    predictions = [first_best(inner.probabilities(tree, table)) for tree in candidates]
    best = max(predictions, key=inner.accuracy)
    enough = inner.accuracy(best) - inner.standard_error(best == inner.classes)
    good = [c for c, p in zip(candidates, predictions, strict=True) if inner.accuracy(p) >= enough]
    return good[-1]

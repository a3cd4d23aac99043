"""What the default learners choose for themselves, by validation inside the training rows.

Groups are kept apart here as they are outside, since the question is what carries over to a new
patient or slide.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from boolmodel.arrays import Ints
from boolmodel.estimator import clone
from boolmodel.evaluation.folds import deal, equal_rows, linked
from boolmodel.evaluation.scores import Scores
from boolmodel.texture.minkowski_curves import DOUBTFUL
from boolmodel.tree.c45 import C45
from boolmodel.tree.ensembles import Bagging
from boolmodel.tree.table import Table

INNER_FOLDS = 3
JUDGE_TREES = 50
TOLERANCE = 0.01
"""A doubtful family of features stays only if the mean class accuracy falls by more without it."""


@dataclass(frozen=True, eq=False)
class InnerFolds:
    """Folds of the training rows."""

    classes: Ints
    numbers: Ints
    grouped: bool  # whether they keep groups apart

    @classmethod
    def make(cls, table: Table, classes: Ints, groups: Ints | None, seed: int) -> "InnerFolds":
        """Groups serve if at least two classes can be learnt in one group and tested in another."""
        units = copies = equal_rows(table.values)
        if groups is not None:
            pairs = np.unique([classes, groups], axis=1)
            if np.count_nonzero(np.bincount(pairs[0]) > 1) > 1:
                units = linked(groups)
        shares = np.ones(min(INNER_FOLDS, units.max() + 1))
        numbers = deal(classes, units, shares, np.random.default_rng(seed))
        return cls(classes, numbers, grouped=units is not copies)

    def score(self, learner: C45 | Bagging, table: Table) -> float:
        """The mean class accuracy of a learner; 0 if no row can be held out."""
        if not self.numbers.any():
            return 0.0
        predicted = np.empty_like(self.classes)
        for fold in np.unique(self.numbers):
            test = self.numbers == fold
            fitted = clone(learner).fit(table.rows(~test), self.classes[~test])
            predicted[test] = fitted.predict(table.rows(test))
        return Scores.count(self.classes, predicted, self.classes.max() + 1).mean_class_accuracy


def misleading_families(table: Table, inner: InnerFolds, seed: int) -> list[str]:
    """The doubtful families of features that do not help on groups that were not learnt from.

    They are tried one after another, with a small forest as the judge, since the score of one tree
    is too noisy. With no groups there is no telling, and none is found.
    """
    judge = Bagging(trees=JUDGE_TREES, min_cases=4, class_weight="balanced", random_state=seed)
    dropped: list[str] = []
    best = None
    for family in DOUBTFUL if inner.grouped else ():
        members = table.values[:, _members(table, [family])]
        if members.shape[1] < len(without(table, dropped).names) and (members != members[0]).any():
            best = inner.score(judge, table) if best is None else best
            score = inner.score(judge, without(table, [*dropped, family]))
            if score >= best - TOLERANCE:
                dropped.append(family)
                best = max(best, score)
    return dropped


def _members(table: Table, families: Iterable[str]) -> list[int]:
    patterns = [DOUBTFUL[family] for family in families]
    return [c for c, name in enumerate(table.names) if any(re.fullmatch(p, name) for p in patterns)]


def without(table: Table, families: Iterable[str]) -> Table:
    """The table less these families of features."""
    dropped = set(_members(table, families))
    return table.columns(c for c in range(len(table.names)) if c not in dropped)


def best_tree(table: Table, inner: InnerFolds, standard: C45) -> C45:
    """Standard C4.5, or else a tree with larger leaves, if that validates better.

    The rows of one group are much alike, so a small leaf is often one patient. Larger leaves are
    tried as long as each class could fill five. They go with plain gain: the gain ratio favours
    lopsided tests, which only just fill a leaf.
    """
    candidates, size = [standard], 8
    while 5 * size * (inner.classes.max() + 1) <= len(table):
        candidates.append(clone(standard).set_params(criterion="gain", min_cases=size))
        size *= 4
    if len(candidates) == 1:
        return standard
    return max(candidates, key=lambda candidate: inner.score(candidate, table))

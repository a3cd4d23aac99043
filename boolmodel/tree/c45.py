"""Quinlan's C4.5: grow a tree by gain ratio, then prune it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from boolmodel.core.arrays import Array, Bools, Ints, first_best
from boolmodel.core.learner import ClassWeight
from boolmodel.errors import BoolmodelError, check_choice, check_number
from boolmodel.tree.discretize import DISCRETIZERS
from boolmodel.tree.encoding import Training
from boolmodel.tree.growing import Growth, grow, lower_thresholds
from boolmodel.tree.learner import TreeLearner
from boolmodel.tree.pruning import collapse, prune_pessimistic, prune_reduced_error
from boolmodel.tree.structure import Tree
from boolmodel.tree.views import tree_text


class C45(TreeLearner):
    """One decision tree, for numeric and nominal attributes with missing values.

    The defaults are standard C4.5. ID3 is `C45(criterion="gain", pruning="none", min_cases=1)`.

    criterion          "gain-ratio", or plain information "gain"
    pruning            "pessimistic", "reduced-error" (on a held-out third of the rows) or "none"
    confidence         of pessimistic pruning, up to 0.5; less prunes more
    min_cases          the weight that at least two branches of a test must get
    raising            whether pessimistic pruning may put a subtree in its parent's place
    nominal            "n-ary", a branch per value, or "binary", one value against the others
    discretizer        None for one threshold per numeric test; "mdl", "chimerge", "histogram" or
                       "lvq" for a branch per interval, found anew at each node
    threshold_penalty  whether a numeric test pays for the choice of its thresholds
    class_weight       None, "balanced", or a dict from class to factor
    max_depth          the most tests on a path, or None
    random_state       seeds the held-out third; nothing else is random

    >>> tree = C45().fit([[1], [2], [3], [7], [8], [9]], ["dim"] * 3 + ["bright"] * 3)
    >>> str(tree).splitlines()[:2]
    ['x0 <= 3: dim (3.0)', 'x0 > 3: bright (3.0)']
    >>> tree.predict_proba([[8], [None]]).tolist()
    [[1.0, 0.0], [0.5, 0.5]]
    """

    def __init__(
        self,
        *,
        criterion: str = "gain-ratio",
        pruning: str = "pessimistic",
        confidence: float = 0.25,
        min_cases: float = 2,
        raising: bool = True,
        nominal: str = "n-ary",
        discretizer: str | None = None,
        threshold_penalty: bool = True,
        class_weight: ClassWeight = None,
        max_depth: int | None = None,
        random_state: int | None = 0,
    ) -> None:
        self.criterion = criterion
        self.pruning = pruning
        self.confidence = confidence
        self.min_cases = min_cases
        self.raising = raising
        self.nominal = nominal
        self.discretizer = discretizer
        self.threshold_penalty = threshold_penalty
        self.class_weight = class_weight
        self.max_depth = max_depth
        self.random_state = random_state

    def fit(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        *,
        classes: Sequence[Any] | None = None,
        holdout: Any = None,
    ) -> C45:
        """Learn from a Table, array or DataFrame `X` and the labels `y`.

        A row of `sample_weight` 2 counts as two. `classes` declares the classes and their order,
        which settles ties. `holdout` is a mask of the rows kept back for reduced-error pruning.
        """
        table, names, labels, weights, kept = self.weighted_rows(X, y, sample_weight, classes)
        data = Training(table, labels, len(names), weights)
        rng = np.random.default_rng(self.random_state)
        growth = Growth(
            by_ratio=self.criterion == "gain-ratio",
            min_cases=self.min_cases,
            threshold_penalty=self.threshold_penalty,
            binary_nominal=self.nominal == "binary",
            max_depth=self.max_depth,
            discretizer=self.discretizer,
        )
        if self.pruning == "reduced-error":
            held = _third(data.classes, rng) if holdout is None else _checked(holdout, kept)
            tree = grow(data, data.weights * ~held, growth, rng)
            lower_thresholds(tree, data)
            tree = prune_reduced_error(tree, data, data.weights * held)
        elif holdout is not None:
            raise BoolmodelError('holdout is only used with pruning="reduced-error"')
        else:
            tree = collapse(grow(data, data.weights, growth, rng))
            lower_thresholds(tree, data)
            if self.pruning == "pessimistic":
                tree = prune_pessimistic(tree, data, self.confidence, self.raising)
        self.classes_, self.attributes_ = names, data.table.attributes
        self.members_, self.votes_ = [tree], np.ones(1)
        return self

    def predict(self, X: Any) -> Array:
        """Each row's most probable class; the first of equals."""
        values = self.encode(X)
        rows = np.arange(len(values))
        leaves = self.tree_.leaves_reached(rows, np.zeros_like(rows), values)
        if leaves is None:
            return self.classes_[first_best(self.tree_.predict_proba(values))]
        return self.classes_[self.tree_.label[leaves]]

    def check_settings(self) -> None:
        super().check_settings()
        check_choice("criterion", self.criterion, ("gain-ratio", "gain"))
        check_choice("pruning", self.pruning, ("pessimistic", "reduced-error", "none"))
        check_number("confidence", self.confidence, 1e-9, 0.5)
        check_choice("raising", self.raising, (True, False))
        check_choice("nominal", self.nominal, ("n-ary", "binary"))
        check_choice("discretizer", self.discretizer, (None, *DISCRETIZERS))
        check_choice("threshold_penalty", self.threshold_penalty, (True, False))

    @property
    def tree_(self) -> Tree:
        return self.members_[0]

    def __str__(self) -> str:
        """The fitted tree in J48's layout."""
        return tree_text(self) if hasattr(self, "members_") else repr(self)


def _third(classes: Ints, rng: np.random.Generator) -> Bools:
    """A random third of each class, but never its only row."""
    order = np.lexsort((rng.random(len(classes)), classes))
    place_in_class = np.arange(len(order)) - np.searchsorted(classes[order], classes[order])
    held = np.zeros(len(classes), bool)
    held[order[place_in_class % 3 == 1]] = True
    return held


def _checked(holdout: Any, kept: Bools) -> Bools:
    """The user's mask, for the rows that are learnt from."""
    held: Bools = np.asarray(holdout)
    if held.dtype != bool or held.shape != kept.shape or len(set(held[kept].tolist())) < 2:
        raise BoolmodelError(f"holdout must be {len(kept):,} booleans, some true and some false")
    return held[kept]

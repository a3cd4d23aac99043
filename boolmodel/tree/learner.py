"""What a single tree and an ensemble have in common: both are trees with votes."""

from __future__ import annotations

from collections.abc import Mapping
from copy import copy
from typing import Any

import numpy as np

from boolmodel.core.arrays import Floats
from boolmodel.core.learner import MAX_WEIGHT, Learner, check_seed
from boolmodel.core.reasons import Step, Term
from boolmodel.errors import check_choice, check_number
from boolmodel.table import Table
from boolmodel.tree.records import learner_from_record, learner_to_record
from boolmodel.tree.rules import contributions, decision_path, rules_text
from boolmodel.tree.source import tree_python
from boolmodel.tree.structure import LEAF, Cases, Tree
from boolmodel.tree.views import titled, tree_dot, tree_svg, tree_text

VIEWS = {"text": tree_text, "rules": rules_text, "dot": tree_dot, "svg": tree_svg}


class TreeLearner(Learner):
    """A classifier whose probabilities are the mean of its trees', weighted by their votes.

    After `fit`, `members_` are the trees and `votes_` their weights, which sum to 1.
    """

    min_cases: float
    max_depth: int | None
    random_state: int | None

    members_: list[Tree]
    votes_: Floats

    def predict_proba(self, X: Any) -> Floats:
        """(rows, classes) probabilities. A Table's or DataFrame's columns are matched by name."""
        values = self.encode(X)
        probabilities = np.zeros((len(values), len(self.classes_)))
        for tree, vote in zip(self.members_, self.votes_, strict=True):
            probabilities += vote * tree.predict_proba(values)
        return probabilities

    @property
    def size_(self) -> dict[str, int]:
        counts = len(self.members_), self.n_nodes_, self.n_leaves_, self.depth_
        return dict(zip(("trees", "nodes", "leaves", "depth"), counts, strict=True))

    @property
    def n_nodes_(self) -> int:
        """Inner nodes and leaves, over all trees."""
        return sum(len(tree) for tree in self.members_)

    @property
    def n_leaves_(self) -> int:
        """Leaves, over all trees."""
        return sum(tree.leaves for tree in self.members_)

    @property
    def depth_(self) -> int:
        """The number of tests on the longest path of any tree."""
        return max(tree.depth for tree in self.members_)

    @property
    def attributes_used_(self) -> list[str]:
        """The names of the attributes that some node tests, in column order."""
        tested = np.unique(np.concatenate([tree.attribute for tree in self.members_]))
        return [self.attributes_[column].name for column in tested[tested != LEAF]]

    @property
    def feature_importances_(self) -> Floats:
        """Each attribute's share of the information gained by all tests, or zeros for no tests."""
        bits: Floats = self.votes_ @ np.array([tree.importances() for tree in self.members_])
        return bits / bits.sum() if bits.any() else bits

    def check_settings(self) -> None:
        super().check_settings()
        check_number("min_cases", self.min_cases, 0.001, MAX_WEIGHT)
        check_seed(self.random_state)
        if self.max_depth is not None:
            check_number("max_depth", self.max_depth, 0, 10**9, whole=True)

    def reasons(self, values: Floats, answer: int) -> list[Step]:
        """For one tree, each test on the path. For several, what each attribute added to the vote.

        Contributions are percentage points of the answer's probability.
        """
        row = Table(values[None], self.attributes_)
        prior, parts = (100 * shares[..., answer] for shares in contributions(self, row))
        if len(self.members_) > 1:
            terms = tuple(Term(c, float(parts[c])) for c in np.flatnonzero(parts).tolist())
            meaning = f"the vote of {len(self.members_):,} trees for {self.classes_[answer]}, in %"
            return [Step(terms, (), float(prior), meaning)]
        steps, tree = [], self.members_[0]
        for test in decision_path(self, row):
            lost = tree.answers(tree.parent[test.node]) - tree.answers(test.node) - {answer}
            term = Term(test.column, float(parts[test.column]), test.condition)
            steps.append(Step((term,), tuple(self.classes_[sorted(lost)].tolist())))
        return steps

    def measurements_per_answer(self, X: Any) -> float:
        values = self.encode(X)
        tested, start = np.zeros(values.shape, bool), Cases.at_root(np.ones(len(values)))
        for tree in self.members_:
            for cases in tree.descend(start, values, training=False):
                cases = cases[tree.branches[cases.nodes] > 0]
                tested[cases.rows, tree.attribute[cases.nodes]] = True
        return float(tested.sum(axis=1).mean())

    def view(self, format: str, member: int = 0, titles: Mapping[str, str] | None = None) -> str:
        self.check_fitted()
        check_choice("format", format, [*VIEWS, "python"])
        if format == "python":
            return tree_python(self, member, titles)
        renamed = copy(self)
        renamed.attributes_ = titled(self.attributes_, titles)
        return VIEWS[format](renamed, member)

    def to_record(self) -> dict[str, Any]:
        return learner_to_record(self)

    @classmethod
    def from_record(cls, record: Any) -> TreeLearner:
        return learner_from_record(record)

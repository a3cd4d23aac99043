"""A tree in words: its rules, the path that decided a sample, and what each attribute added."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import inf, isinf, isnan
from typing import TYPE_CHECKING, Any

import numpy as np

from boolmodel.core.arrays import Floats
from boolmodel.core.reasons import Condition, number_text
from boolmodel.errors import BoolmodelError, check_number
from boolmodel.table import Attribute
from boolmodel.tree.structure import Cases, Tree

if TYPE_CHECKING:
    from boolmodel.tree.learner import TreeLearner


@dataclass(frozen=True)
class Rule:
    """One leaf. `cover` is its training weight, `accuracy` the share of it in the class `label`.

    A leaf that no training row reached has its parent's label, and no accuracy.
    """

    conditions: tuple[Condition, ...]
    label: Any
    cover: float
    accuracy: float | None

    def __str__(self) -> str:
        premise = "\nand  ".join(map(str, self.conditions))
        accuracy = "" if self.accuracy is None else f", accuracy {100 * self.accuracy:.1f} %"
        conclusion = f"{self.label}  (cover {round(self.cover, 2):.10g}{accuracy})"
        return f"if   {premise}\nthen {conclusion}" if premise else f"always {conclusion}"


@dataclass(frozen=True)
class PathTest:
    """One test on a sample's path: the `column` tested, its `value`, and the branch taken.

    A missing value is None. The sample then takes every branch and the path follows the heaviest;
    `share` is the part of the sample that has come this far.
    """

    attribute: str
    column: int
    value: float | str | None
    condition: Condition
    share: float
    node: int  # where the branch leads

    def __str__(self) -> str:
        if self.value is None:
            return f"{self.condition} (it is missing; {self.share:.0%} of the sample goes this way)"
        value = self.value if isinstance(self.value, str) else number_text(self.value)
        return f"{self.condition} (it is {value})"


def member_tree(learner: TreeLearner, member: int) -> Tree:
    """One of a fitted learner's trees, counted from 0."""
    learner.check_fitted()
    check_number("member", member, 0, len(learner.members_) - 1, whole=True)
    return learner.members_[member]


def condition(tree: Tree, attributes: Sequence[Attribute], node: int) -> Condition:
    """What leads from its parent to `node`."""
    parent = tree.parent[node]
    attribute, first = attributes[tree.attribute[parent]], tree.first[parent]
    if attribute.values is None:
        above = -inf if node == first else float(tree.bound[node - 1])
        return Condition(attribute.name, above, float(tree.bound[node]))
    if isinf(tree.bound[first]):
        return Condition(attribute.name, equals=attribute.values[node - first])
    value = attribute.values[int(tree.bound[first])]
    if node == first:
        return Condition(attribute.name, equals=value)
    return Condition(attribute.name, none_of=(value,))


def walk(tree: Tree) -> Iterator[tuple[int, int]]:
    """Each node with its depth, in reading order: a node, then its subtrees one after another."""
    pending = [(0, 0)]
    while pending:
        node, depth = pending.pop()
        yield node, depth
        first = int(tree.first[node])
        pending += [(first + i, depth + 1) for i in reversed(range(tree.branches[node]))]


def rules(learner: TreeLearner, member: int = 0) -> list[Rule]:
    """A rule for each leaf, in reading order. A row with no missing value meets exactly one."""
    tree, labels = member_tree(learner, member), learner.classes_.tolist()
    found = []
    premises: list[dict[str, Condition]] = [{}]  # the merged conditions at each depth of the path
    for node, depth in walk(tree):
        if depth:
            new, earlier = condition(tree, learner.attributes_, node), premises[depth - 1]
            premises[depth:] = [
                earlier
                | {new.attribute: earlier.get(new.attribute, Condition(new.attribute)) & new}
            ]
        if not tree.branches[node]:
            cover, label = float(tree.weight[node]), tree.label[node]
            accuracy = float(tree.probabilities[node, label]) if cover else None
            found.append(Rule(tuple(premises[depth].values()), labels[label], cover, accuracy))
    return found


def rules_text(learner: TreeLearner, member: int = 0) -> str:
    """The rules as text, those that cover most first."""
    ordered = sorted(rules(learner, member), key=lambda rule: -rule.cover)
    return "\n\n".join(map(str, ordered))


def decision_path(learner: TreeLearner, X: Any, row: int = 0, member: int = 0) -> list[PathTest]:
    """The tests that one row of `X` meets on its way from the root to a leaf."""
    tree, values = member_tree(learner, member), _one_row(learner, X, row)
    steps, case = [], Cases.at_root(np.ones(1))
    while tree.branches[case.nodes[0]]:
        column = int(tree.attribute[case.nodes[0]])
        case = tree.step(case, values, training=False)
        case = case[np.argmax(case.weights, keepdims=True)]
        attribute, number = learner.attributes_[column], float(values[0, column])
        value = (
            None if isnan(number) else attribute.values[int(number)] if attribute.values else number
        )
        node, share = int(case.nodes[0]), float(case.weights[0])
        taken = condition(tree, learner.attributes_, node)
        steps.append(PathTest(attribute.name, column, value, taken, share, node))
    return steps


def contributions(learner: TreeLearner, X: Any, row: int = 0) -> tuple[Floats, Floats]:
    """Split one row's class probabilities into a prior and a part for each attribute.

    Each step from a node to a child changes the class proportions, and the change is put down to
    the attribute tested. Returns the prior (classes) and the parts (attributes, classes); the
    prior plus the sum of the parts is `predict_proba`.
    """
    values = _one_row(learner, X, row)
    prior = np.zeros(len(learner.classes_))
    parts = np.zeros((len(learner.attributes_), len(prior)))
    for tree, vote in zip(learner.members_, learner.votes_, strict=True):
        visits = Cases.joined(list(tree.descend(Cases.at_root(np.ones(1)), values, training=False)))
        visits = visits[visits.nodes > 0]
        parents = tree.parent[visits.nodes]
        changes = tree.probabilities[visits.nodes] - tree.probabilities[parents]
        np.add.at(parts, tree.attribute[parents], vote * visits.weights[:, None] * changes)
        prior += vote * tree.probabilities[0]
    return prior, parts


def _one_row(learner: TreeLearner, X: Any, row: int) -> Floats:
    values = learner.encode(X)
    if not len(values):
        raise BoolmodelError("X has no row to explain")
    check_number("row", row, 0, len(values) - 1, whole=True)
    return values[row : row + 1]

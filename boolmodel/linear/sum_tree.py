"""A decision tree whose questions are single thresholds or short weighted sums."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from boolmodel.core.arrays import Floats, Ints
from boolmodel.core.learner import ClassWeight, WeightedRows, check_seed
from boolmodel.core.reasons import Step, Term
from boolmodel.core.records import field, numbers, require
from boolmodel.errors import check_choice, check_number
from boolmodel.linear import tree_views
from boolmodel.linear.clouds import Clouds
from boolmodel.linear.growing import Node, grow
from boolmodel.linear.learner import ScoreLearner
from boolmodel.linear.questions import Question
from boolmodel.linear.regression import sigmoid
from boolmodel.linear.scores import NormalScores
from boolmodel.tree.entropy import information

MAX_LEAVES = 400
ROWS_PER_LEAF = 3  # for each variable of the table


class SumTree(ScoreLearner):
    """The readable default: a small tree, each of whose answers rests on a few measurements.

    The class is that of the leaf which a row reaches. The probabilities also weigh how narrowly it
    passed each question on the way, and depend on nothing else.

    Args:
        measurements: the most variables that the questions on one path may use.
        max_leaves: None allows two leaves for each class, or, in a long and narrow table, one for
            every three rows per variable, up to 400. A leaf is added only where it pays.
        class_weight: "balanced" for the same weight in each class, None, or a dict of factors.
        random_state: seeds the sample from which a question is chosen if rows are very many.

    >>> tree = SumTree().fit([[1], [2], [3], [7], [8], [9]], ["dim"] * 3 + ["bright"] * 3)
    >>> tree.predict([[2.5], [20]]).tolist(), tree.size_["leaves"]
    (['dim', 'bright'], 2)
    """

    root_: Node

    def __init__(
        self,
        *,
        measurements: int = 20,
        max_leaves: int | None = None,
        class_weight: ClassWeight = "balanced",
        random_state: int | None = 0,
    ) -> None:
        self.measurements = measurements
        self.max_leaves = max_leaves
        self.class_weight = class_weight
        self.random_state = random_state

    def check_settings(self) -> None:
        super().check_settings()
        check_number("measurements", self.measurements, 1, 200, whole=True)
        check_seed(self.random_state)
        if self.max_leaves is not None:
            check_number("max_leaves", self.max_leaves, 1, 10_000, whole=True)

    def _learn(self, rows: WeightedRows, clouds: Clouds) -> None:
        supported = int(rows.weights.sum() / ROWS_PER_LEAF / max(len(self.scores_), 1))
        usual = max(2 * int(np.count_nonzero(clouds.shares)), min(supported, MAX_LEAVES))
        self.root_ = grow(clouds, self.max_leaves or usual, self.measurements, self.random_state)
        used = np.array(sorted({v for _, q in self._questions() for v in q.variables}), int)
        self.scores_ = self.scores_[used]
        for node, question in self._questions():
            node.question = replace(question, variables=used.searchsorted(question.variables))

    def _questions(self) -> Iterator[tuple[Node, Question]]:
        return ((node, node.question) for node, _ in self.root_.walk() if node.question)

    def _descend(self, z: Floats) -> Iterator[tuple[Node, Ints, Floats]]:
        """Each node that some rows reach, those rows, and their points there (none at a leaf)."""
        pending = [(self.root_, np.arange(len(z)))]
        while pending:
            node, rows = pending.pop()
            points = node.question.points(z, rows) if node.question else np.zeros(0)
            yield node, rows, points
            for child, goes in zip(node.children, (points <= 0, points > 0), strict=False):
                if goes.any():
                    pending.append((child, rows[goes]))

    def predict_proba(self, X: Any) -> Floats:
        """(rows, classes) probabilities, which are the lower the more narrowly a row passed.

        At each question, the branch not taken gets the share sigmoid(-|points|) of what is left.
        That share is spread like the training weight in that branch, and the rest like the leaf's.
        The leaf's class is then raised, if need be, to just above all others.
        """
        values = self.encode(X)
        probabilities, left = np.zeros((len(values), len(self.classes_))), np.ones(len(values))
        for node, rows, points in self._descend(self.scores_(values)):
            if node.children:
                lost = left[rows] * sigmoid(-abs(points))
                no, yes = (child.proportions for child in node.children)
                probabilities[rows] += lost[:, None] * np.where(points[:, None] > 0, no, yes)
                left[rows] -= lost
            else:
                mix = probabilities[rows] + left[rows, None] * node.proportions
                own, mix[:, node.label] = mix[:, node.label].copy(), 0
                mix[:, node.label] = np.maximum(own, 1.01 * mix.max(axis=1, initial=0))
                probabilities[rows] = mix / mix.sum(axis=1, keepdims=True)
        return probabilities

    def reasons(self, values: Floats, answer: int) -> list[Step]:
        """A step for each question on the path. Its points speak for the branch taken."""
        z, steps = self.scores_(values[None]), []
        for node, _, points in self._descend(z):
            if question := node.question:
                yes = bool(points[0] > 0)
                sign, taken, other = 2 * yes - 1, node.children[yes], node.children[not yes]
                parts = sign * question.terms(z[0, question.variables])
                columns = self.scores_.columns[question.variables]
                distinct = dict.fromkeys(columns.tolist())
                terms = tuple(Term(c, float(parts[columns == c].sum())) for c in distinct)
                ruled_out = tuple(self.classes_[sorted(node.answers - taken.answers)].tolist())
                if question.is_threshold:
                    condition = tree_views.condition(self, question, yes)
                    term = replace(terms[0], contribution=abs(points.item()), condition=condition)
                    steps.append(Step((term,), ruled_out))
                else:
                    ahead, behind = (tree_views.answers(self, child) for child in (taken, other))
                    meaning = f"the lead of {ahead} over {behind}, in points"
                    steps.append(Step(terms, ruled_out, sign * question.start, meaning))
        return steps

    def measurements_per_answer(self, X: Any) -> float:
        values = self.encode(X)
        asked = np.zeros(values.shape, bool)
        for node, rows, _ in self._descend(self.scores_(values)):
            if node.question:
                asked[rows[:, None], self.scores_.columns[node.question.variables]] = True
        return float(asked.sum(axis=1).mean())

    @property
    def feature_importances_(self) -> Floats:
        """The information that each question gains, shared among its terms by their size."""
        bits = np.zeros(len(self.scores_))
        for node, question in self._questions():
            before, *after = information(np.array([x.totals for x in [node, *node.children]]))
            sizes = abs(question.slopes) + abs(question.bends) + 1e-9
            bits[question.variables] += max(before - sum(after), 0) * sizes / sizes.sum()
        return self._shares(bits)

    @property
    def size_(self) -> dict[str, int]:
        depths = [len(path) for _, path in self.root_.walk()]
        leaves = (len(depths) + 1) // 2
        return {"trees": 1, "nodes": len(depths), "leaves": leaves, "depth": max(depths)}

    def view(self, format: str, member: int = 0, titles: Mapping[str, str] | None = None) -> str:
        self.check_fitted()
        check_choice("format", format, tree_views.VIEWS)
        check_number("member", member, 0, 0, whole=True)
        return tree_views.VIEWS[format](self, titles)

    def to_record(self) -> dict[str, Any]:
        record = self.record_header() | self.scores_.to_record()
        return record | {"nodes": [_node_to_record(node) for node, _ in self.root_.walk()]}

    @classmethod
    def from_record(cls, record: Any) -> SumTree:
        model = cls.from_record_header(record)
        model.scores_ = NormalScores.from_record(record, model.attributes_)
        subtrees: list[Node] = []  # Read backwards, each question follows its two subtrees.
        for entry in reversed(field(record, "nodes", list)):
            if isinstance(entry, dict) and "variables" in entry:
                require(len(subtrees) > 1, "'nodes' do not make a tree")
                question = _question_from_record(entry, len(model.scores_))
                subtrees.append(Node.joining(question, subtrees.pop(), subtrees.pop()))
            else:
                counts = numbers(entry, "counts", int, 0, 2**40, len(model.classes_))
                totals = numbers(entry, "totals", float, 0, 1e100, len(model.classes_))
                require(counts.any() and totals.any(), "a leaf has no training rows")
                subtrees.append(Node(counts, totals))
        require(len(subtrees) == 1, "'nodes' do not make a tree")
        model.root_ = subtrees[0]
        return model


def _node_to_record(node: Node) -> dict[str, Any]:
    if not (question := node.question):
        return {"counts": node.counts.tolist(), "totals": node.totals.tolist()}
    parts = {name: getattr(question, name).tolist() for name in ("variables", "slopes", "bends")}
    return parts | {"start": [question.start]}


def _question_from_record(entry: Any, n_variables: int) -> Question:
    variables = numbers(entry, "variables", int, 0, n_variables - 1)
    require(0 < len(set(variables)) == len(variables), "'variables' must be distinct")
    slopes, bends = (
        numbers(entry, x, float, -1e9, 1e9, len(variables)) for x in ("slopes", "bends")
    )
    return Question(variables, numbers(entry, "start", float, -1e9, 1e9, 1).item(), slopes, bends)

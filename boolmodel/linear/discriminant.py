"""The linear discriminant: a weighted sum of all normal scores for each class."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from boolmodel.core.arrays import Floats, first_best
from boolmodel.core.learner import ClassWeight, WeightedRows
from boolmodel.core.reasons import Step, Term
from boolmodel.core.records import numbers, require
from boolmodel.errors import check_choice, check_number
from boolmodel.linear.cards import VIEWS, Card
from boolmodel.linear.clouds import SHRINKAGE, Clouds
from boolmodel.linear.learner import ScoreLearner
from boolmodel.linear.scores import NormalScores, finite_matrix

TERMS_SHOWN = 10
KEY = (
    "Each number is multiplied by the measurement's normal score: 0 at the median of the",
    "training examples, +1 if 84 % of them are lower, -1 if 16 % are, and 0 if it is missing.",
)


class Discriminant(ScoreLearner):
    """Gives each class a weighted sum of all normal scores, and answers with the highest.

    Args:
        shrinkage: s, up to 1. At 1 the variables are taken to be independent within a class.
        class_weight: "balanced" for the same weight in each class, None, or a dict of factors.

    After `fit`, `weights_` is (variables, classes) and `intercepts_` has one entry for each class.

    >>> model = Discriminant().fit([[1], [2], [3], [7], [8], [9]], ["dim"] * 3 + ["bright"] * 3)
    >>> model.predict([[2.5], [20]]).tolist()
    ['dim', 'bright']
    """

    HEADING = "The class with the most points wins."

    weights_: Floats
    intercepts_: Floats

    def __init__(
        self, *, shrinkage: float = SHRINKAGE, class_weight: ClassWeight = "balanced"
    ) -> None:
        self.shrinkage = shrinkage
        self.class_weight = class_weight

    def check_settings(self) -> None:
        super().check_settings()
        check_number("shrinkage", self.shrinkage, 0.001, 1)

    def _learn(self, rows: WeightedRows, clouds: Clouds) -> None:
        self.weights_, self.intercepts_ = clouds.discriminant(self.shrinkage)

    def predict_proba(self, X: Any) -> Floats:
        return softmax(self._points(self.encode(X)))

    def _points(self, values: Floats) -> Floats:
        """The (rows, classes) points of some encoded rows."""
        return self.scores_(values) @ self.weights_ + self.intercepts_

    def _contributions(self, values: Floats) -> tuple[Floats, Floats]:
        """One row's points, as a baseline for each class and (attributes, classes) parts."""
        parts = np.zeros((len(values), len(self.classes_)))
        np.add.at(parts, self.scores_.columns, self.scores_(values[None]).T * self.weights_)
        return self.intercepts_, parts

    def reasons(self, values: Floats, answer: int) -> list[Step]:
        """One sum: the points by which each attribute puts the answer ahead of its best rival."""
        baseline, parts = self._contributions(values)
        rival = runner_up(baseline + parts.sum(axis=0), answer)
        leads = (parts[:, answer] - parts[:, rival]).tolist()
        terms = tuple(Term(c, leads[c]) for c in np.unique(self.scores_.columns).tolist())
        meaning = f"the lead of {self.classes_[answer]} over {self.classes_[rival]}, in points"
        return [Step(terms, (), float(baseline[answer] - baseline[rival]), meaning)]

    @property
    def feature_importances_(self) -> Floats:
        """Each attribute's share of the weights, by their size."""
        return self._shares(abs(self.weights_).sum(axis=1))

    def view(self, format: str, member: int = 0, titles: Mapping[str, str] | None = None) -> str:
        """A scorecard for each class, with its largest weights."""
        self.check_fitted()
        check_choice("format", format, VIEWS)
        check_number("member", member, 0, 0, whole=True)
        names = self.variable_names(titles)
        cards = [Card(self.HEADING)]
        for k in np.flatnonzero(np.isfinite(self.intercepts_)).tolist():
            largest = np.argsort(-abs(self.weights_[:, k]), kind="stable")[:TERMS_SHOWN]
            terms = tuple((names[v], (float(self.weights_[v, k]),)) for v in largest)
            rest = f", and {len(names) - len(terms):,} smaller terms" * (len(names) > len(terms))
            heading = f"{self.classes_[k]}: start at {self.intercepts_[k]:+.2f}{rest}"
            cards.append(Card(heading, terms, parent=0, colour=k))
        return VIEWS[format](cards, KEY)

    def to_record(self) -> dict[str, Any]:
        record = self.record_header() | self.scores_.to_record()
        learnt = np.isfinite(self.intercepts_)
        return record | {
            "learnt": np.flatnonzero(learnt).tolist(),
            "weights": self.weights_.tolist(),
            "intercepts": self.intercepts_[learnt].tolist(),
        }

    @classmethod
    def from_record(cls, record: Any) -> Discriminant:
        model = cls.from_record_header(record)
        model.scores_ = NormalScores.from_record(record, model.attributes_)
        n_classes = len(model.classes_)
        learnt = numbers(record, "learnt", int, 0, n_classes - 1)
        require(len(learnt), "'learnt' must name a class")
        model.weights_ = finite_matrix(record, "weights", (len(model.scores_), n_classes))
        model.intercepts_ = np.full(n_classes, -np.inf)
        model.intercepts_[learnt] = numbers(record, "intercepts", float, -1e100, 1e100, len(learnt))
        return model


def softmax(points: Floats) -> Floats:
    """Probabilities in proportion to exp(points), along the last axis.

    >>> softmax(np.array([np.log(3), 0, -np.inf])).round(2).tolist()
    [0.75, 0.25, 0.0]
    """
    odds = np.exp(points - points.max(axis=-1, keepdims=True))
    probabilities: Floats = odds / odds.sum(axis=-1, keepdims=True)
    return probabilities


def runner_up(points: Floats, answer: int) -> int:
    """The class other than `answer` with the most points; `answer` if no other was learnt."""
    others = np.where(np.arange(len(points)) == answer, -np.inf, points)
    return int(first_best(others)) if np.isfinite(others).any() else answer

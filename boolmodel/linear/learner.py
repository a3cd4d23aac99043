"""What the learners of this folder share: they learn from normal scores."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

import numpy as np

from boolmodel.core.arrays import Floats, ratio
from boolmodel.core.learner import Learner, WeightedRows
from boolmodel.linear.clouds import Clouds
from boolmodel.linear.scores import NormalScores
from boolmodel.tree.views import titled

S = TypeVar("S", bound="ScoreLearner")


class ScoreLearner(Learner):
    """A learner whose `scores_` turn a row into the normal scores of the variables that it uses."""

    scores_: NormalScores

    def fit(
        self: S,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        *,
        classes: Sequence[Any] | None = None,
    ) -> S:
        """Learn from a Table, array or DataFrame `X` and the labels `y`.

        A row of weight 2 counts as two rows. `classes` declares the classes and their order.
        """
        rows = self.weighted_rows(X, y, sample_weight, classes)
        # A score ranks a value among the rows as they were given, whatever their classes weigh.
        given = np.ones(len(rows.kept)) if sample_weight is None else np.asarray(sample_weight)
        self.scores_ = NormalScores.fit(rows.table, given[rows.kept].astype(float))
        z = self.scores_(rows.table.values, np.float32)  # half the memory of the table
        self._learn(rows, Clouds(z, rows.labels, rows.weights, len(rows.classes)))
        self.classes_, self.attributes_ = rows.classes, rows.table.attributes
        return self

    def _learn(self, rows: WeightedRows, clouds: Clouds) -> None:
        raise NotImplementedError

    @property
    def attributes_used_(self) -> list[str]:
        return [self.attributes_[column].name for column in np.unique(self.scores_.columns)]

    def variable_names(self, titles: Mapping[str, str] | None) -> list[str]:
        """Each variable in words, such as "area" or "outlook = sunny"."""
        attributes, names = titled(self.attributes_, titles), []
        for column, code in zip(self.scores_.columns, self.scores_.codes, strict=True):
            name, values = attributes[column].name, attributes[column].values
            names.append(f"{name} = {values[code]}" if values else name)
        return names

    def _shares(self, amounts: Floats) -> Floats:
        """Sum amounts that are given by variable into each attribute's share of their total."""
        totals = np.bincount(self.scores_.columns, amounts, len(self.attributes_))
        return ratio(totals, totals.sum())

    def __str__(self) -> str:
        return self.view("text") if hasattr(self, "classes_") else repr(self)

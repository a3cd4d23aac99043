"""Let any scikit-learn classifier serve as a learner, to be fitted and scored."""

from __future__ import annotations

import inspect
from copy import deepcopy
from typing import Any

import numpy as np

from boolmodel.core.arrays import Floats
from boolmodel.core.learner import ClassWeight, Learner


class Guest(Learner):
    """Wraps a classifier, which sees a nominal value as its index and a missing one as NaN."""

    def __init__(self, classifier: Any, class_weight: ClassWeight = None) -> None:
        self.classifier = classifier
        self.class_weight = class_weight

    def fit(
        self, X: Any, y: Any = None, sample_weight: Any = None, *, classes: Any = None
    ) -> Guest:
        rows = self.weighted_rows(X, y, sample_weight, classes)
        self.fitted_ = deepcopy(self.classifier)
        weights = {} if (rows.weights == 1).all() else {"sample_weight": rows.weights}
        labels = rows.classes[rows.labels]
        self.fitted_.fit(rows.table.values, labels, **accepted(self.fitted_.fit, **weights))
        self.classes_, self.attributes_ = rows.classes, rows.table.attributes
        return self

    def predict_proba(self, X: Any) -> Floats:
        """A classifier without probabilities is taken to be sure of its answer."""
        values = self.encode(X)
        if not hasattr(self.fitted_, "predict_proba"):
            return np.asarray(self.fitted_.predict(values)[:, None] == self.classes_, float)
        known = np.asarray(self.fitted_.classes_)[:, None] == self.classes_
        return np.asarray(self.fitted_.predict_proba(values) @ known, float)

    def __repr__(self) -> str:
        return repr(self.classifier)


def accepted(function: Any, **offers: Any) -> dict[str, Any]:
    """Those of some keyword arguments that a function takes."""
    return {k: v for k, v in offers.items() if k in inspect.signature(function).parameters}

"""Any scikit-learn classifier as a learner, which answers just as it does by itself."""

from __future__ import annotations

import inspect
import sys
from contextlib import nullcontext
from importlib import import_module
from typing import Any

import numpy as np

from boolmodel.core.arrays import Array, Floats
from boolmodel.core.estimator import clone
from boolmodel.core.frames import decoded
from boolmodel.core.learner import ClassWeight, Learner, Responses
from boolmodel.errors import note


class ScikitLearner(Learner):
    """Fits a clone of `classifier`. Class weights among its own settings override `class_weight`.

    It gets an array without the id columns, in which nominal values are their indices. If it holds
    a `ColumnTransformer`, it gets a pandas frame instead, with nominal values as text. Ids are then
    0, so that every column keeps its name and position.
    """

    def __init__(self, classifier: Any, class_weight: ClassWeight = None) -> None:
        self.classifier = classifier
        self.class_weight = class_weight

    def fit(
        self, X: Any, y: Any = None, sample_weight: Any = None, *, classes: Any = None
    ) -> ScikitLearner:
        rows = self.weighted_rows(X, y, sample_weight, classes)
        self.classes_, self.attributes_ = rows.classes, rows.table.attributes
        self.fitted_ = clone(self.classifier)
        for name in self._nested("decision_function_shape"):  # "ovo" would score pairs of classes.
            self.fitted_.set_params(**{name: "ovr"})
        weights = {}
        if not np.allclose(rows.weights, 1) and not any(self._nested("class_weight").values()):
            if argument := _weight_argument(self.fitted_):
                weights[argument] = rows.weights
            else:
                note(
                    f"{type(self.classifier).__name__} cannot be given weights, so the classes are "
                    "not balanced; set its own class_weight, or use balance='sample'"
                )
        # With metadata routing, a pipeline would refuse weights that its step has not requested.
        sklearn = sys.modules.get("sklearn") if weights else None
        with sklearn.config_context(enable_metadata_routing=False) if sklearn else nullcontext():
            self.fitted_.fit(self._input(rows.table), rows.classes[rows.labels], **weights)
        return self

    def predict(self, X: Any) -> Array:
        """The classifier's own answers, which need not be its most probable classes."""
        answers = np.reshape(self.fitted_.predict(self._input(X)), (-1, 1))
        return np.asarray(self.classes_[np.argmax(answers == self.classes_, axis=1)])

    def predict_proba(self, X: Any) -> Floats:
        """NaN throughout, if the classifier has no probabilities."""
        if not hasattr(self.fitted_, "predict_proba"):
            return np.full((len(self.encode(X)), len(self.classes_)), np.nan)
        return self._by_class(self.fitted_.predict_proba(self._input(X)), absent=0)

    def responses(self, X: Any) -> Responses:
        """The scores are those that scikit-learn's "roc_auc" and "roc_auc_ovr" take.

        Two classes are ranked by `decision_function`, and more by `predict_proba`. If one of these
        is lacking, the other serves, and if both are, the answers themselves.
        """
        chosen = self.predict(X)[:, None] == self.classes_
        probabilities = self.predict_proba(X)
        has_probabilities = hasattr(self.fitted_, "predict_proba")
        scores = probabilities if has_probabilities else chosen.astype(float)
        by_margin = len(self.classes_) == 2 or not has_probabilities
        if by_margin and hasattr(self.fitted_, "decision_function"):
            margins = np.reshape(self.fitted_.decision_function(self._input(X)), (len(chosen), -1))
            if margins.shape[1] < len(self.fitted_.classes_):  # Of two, only the second has one.
                margins = np.hstack([-margins, margins])
            scores = self._by_class(margins, absent=-np.inf)
        return Responses(chosen.argmax(axis=1), probabilities, scores)

    def _by_class(self, columns: Floats, absent: float) -> Floats:
        """Its columns in the order of `classes_`, with `absent` for a class that it never saw."""
        result = np.full((len(columns), len(self.classes_)), absent, float)
        result[:, [self.classes_.tolist().index(k) for k in self.fitted_.classes_]] = columns
        return result

    def _nested(self, name: str) -> dict[str, Any]:
        """The classifier's settings of this name, at any depth."""
        settings = self.classifier.get_params() if hasattr(self.classifier, "get_params") else {}
        return {key: value for key, value in settings.items() if key.split("__")[-1] == name}

    def _input(self, X: Any) -> Any:
        values = self.encode(X)
        if not self._nested("transformers"):
            return values[:, [attribute.values != () for attribute in self.attributes_]]
        columns = {}
        for attribute, codes in zip(self.attributes_, values.T, strict=True):
            if attribute.values == ():
                columns[attribute.name] = np.zeros(len(values))
            elif attribute.values in (None, ("False", "True")):
                columns[attribute.name] = codes
            else:
                columns[attribute.name] = decoded(codes, attribute, missing=np.nan)
        return import_module("pandas").DataFrame(columns)

    def __repr__(self) -> str:
        return repr(self.classifier)


def _weight_argument(classifier: Any) -> str | None:
    """The argument of `fit` by which weights reach the final classifier, if there is one."""
    if "sample_weight" in inspect.signature(classifier.fit).parameters:
        return "sample_weight"
    if hasattr(classifier, "steps"):  # a pipeline
        name, last = classifier.steps[-1]
        argument = _weight_argument(last) if hasattr(last, "fit") else None
        return argument and f"{name}__{argument}"
    grid = getattr(classifier, "param_grid", getattr(classifier, "param_distributions", None))
    if grid is None:
        return None
    # A search may swap the steps of its pipeline, and every candidate must take the weights.
    arguments = {_weight_argument(classifier.estimator)}
    for part in [grid] if isinstance(grid, dict) else grid:
        for name, values in part.items():
            swaps = [v for v in values if hasattr(v, "fit")] if isinstance(values, list) else []
            candidates = (clone(classifier.estimator).set_params(**{name: v}) for v in swaps)
            arguments.update(map(_weight_argument, candidates))
    return arguments.pop() if len(arguments) == 1 else None

"""All that is learnt from a feature table, in one estimator, so that no step sees test rows."""

from collections.abc import Sequence
from concurrent.futures import Executor
from typing import Any

import numpy as np

from boolmodel.classifier.guests import Guest, accepted
from boolmodel.classifier.outliers import TREATMENTS, box_plot_fences, fenced
from boolmodel.classifier.selection import preselect
from boolmodel.classifier.tuning import (
    InnerFolds,
    best_tree,
    inner_sample,
    misleading_families,
    without,
)
from boolmodel.core import registry
from boolmodel.core.arrays import Array, Floats, Ints, to_python
from boolmodel.core.dataset import Dataset
from boolmodel.core.estimator import Classifier, clone
from boolmodel.core.frames import as_table, given_names, groups_in
from boolmodel.core.learner import Learner, accuracy, check_seed, encode_labels, labels_of
from boolmodel.core.records import field, matrix, require, texts, with_nulls
from boolmodel.errors import check_choice, check_number
from boolmodel.evaluation.calibration import tempered
from boolmodel.evaluation.folds import per_row
from boolmodel.linear.committee import Committee
from boolmodel.linear.discriminant import Discriminant
from boolmodel.linear.sum_tree import SumTree
from boolmodel.table import Attribute, Table
from boolmodel.texture.tables import offered
from boolmodel.tree.c45 import C45

BALANCES = ("weights", "sample", "none")
NAMED: dict[str, type[Learner]] = {
    "tree": SumTree,
    "linear": Discriminant,
    "ensemble": Committee,
    "tuned-c45": C45,
}


class TableClassifier(Classifier):
    """A learner together with the steps that come before it.

    Args:
        learner: "tree" (a `SumTree`), "linear" (a `Discriminant`), "ensemble" (a `Committee`) or
            "tuned-c45" (a `C45` whose least leaf is chosen on inner folds). Their probabilities
            are calibrated on inner folds. Or a learner with settings of your own, or any
            scikit-learn classifier, whose probabilities are left as they are.
        balance: give each class the same total "weights"; learn from a "sample" with as many rows
            of each class as the smallest has, as the polyps paper does; or "none".
        screen: whether to leave out those families of `MinkowskiCurves` features, such as absolute
            brightness, that do not carry over from one group to another.
        preselect: where to cut the dendrogram of the features, in per cent; None keeps all.
        outliers: "clip" them or make them "missing", by the box-plot rule; None leaves them.
        random_state: seeds all of these, and the named learners.

    After `fit`, `learner_` is the fitted learner and `left_out_` names the families screened out.
    `typical_` is each class's median of each of the learner's attributes; NaN if nominal.
    `temperature_` calibrates the learner's probabilities; 1 leaves them as they are.
    """

    columns_: list[str]
    learner_: Learner
    left_out_: list[str]
    measured_with_: str | None = None  # as the training table stated it; None in format version 1
    fences_: Floats | None
    typical_: Floats
    temperature_: float = 1.0

    def __init__(
        self,
        learner: Any = "tree",
        *,
        balance: str = "weights",
        screen: bool = True,
        preselect: float | None = None,
        outliers: str | None = None,
        random_state: int | None = 0,
    ) -> None:
        self.learner = learner
        self.balance = balance
        self.screen = screen
        self.preselect = preselect
        self.outliers = outliers
        self.random_state = random_state

    @classmethod
    def around(cls, learner: Learner) -> "TableClassifier":
        """A fitted learner with no steps before it."""
        learner.check_fitted()
        model = cls(clone(learner), balance="none", screen=False)
        model.learner_, model.left_out_, model.fences_ = learner, [], None
        model.columns_ = [attribute.name for attribute in learner.attributes_]
        model.typical_ = np.full((len(learner.classes_), len(model.columns_)), np.nan)
        return model

    def check_settings(self) -> None:
        """Refuse settings that make no sense."""
        if isinstance(self.learner, Learner):
            self.learner.check_settings()
        elif not (hasattr(self.learner, "fit") and hasattr(self.learner, "predict")):
            check_choice("learner", self.learner, NAMED)
        check_choice("balance", self.balance, BALANCES)
        check_choice("screen", self.screen, (True, False))
        check_choice("outliers", self.outliers, (None, *TREATMENTS))
        check_seed(self.random_state)
        if self.preselect is not None:
            check_number("preselect", self.preselect, 0, 100)

    def fit(
        self,
        X: Any,
        y: Any = None,
        groups: Any = None,
        *,
        classes: Sequence[Any] | None = None,
        executor: Executor | None = None,
    ) -> "TableClassifier":
        """Learn from a table `X` and the labels `y`. `groups` gives each row's patient or slide.

        `classes` declares the classes and their order. `executor` goes to a learner that takes one.
        """
        self.check_settings()
        table = as_table(X)
        if isinstance(X, Dataset) and y is None:
            y, classes = X.labels, classes or X.classes
            groups = X.groups or X.folds if groups is None else groups
        groups = groups_in(X) if groups is None else groups
        names, index = encode_labels(y, len(table), classes)
        rows = np.flatnonzero(index >= 0)
        if self.balance == "sample":
            rows = rows[balanced_sample(index[rows], np.random.default_rng(self.random_state))]
        group = None if groups is None else per_row("groups", groups, len(table))[rows]
        table, index = table if len(rows) == len(table) else table.rows(rows), index[rows]

        self.columns_, self.measured_with_ = table.names, getattr(X, "measured_with", "")
        table = offered(table)
        some = inner_sample(len(table), self.random_state)
        inner_groups = None if group is None else group[some]
        inner = InnerFolds(table.rows(some), index[some], inner_groups, self.random_state)
        self.left_out_ = misleading_families(inner) if self.screen else []
        table = without(table, self.left_out_)
        if self.preselect is not None:
            table = table.columns(preselect(table, index, self.preselect))
        self.typical_ = _medians(table, index, len(names))
        self.fences_ = box_plot_fences(table) if self.outliers else None
        table = self.fenced(table)

        learner, self.temperature_ = self._unfitted(), 1.0
        if isinstance(self.learner, str):
            sample = self.fenced(inner.table.named(table.names))
            if isinstance(learner, C45):
                learner = best_tree(sample, inner, learner)
            self.temperature_ = inner.temperature(learner, sample)
            del sample
        del inner  # It holds a copy of some rows.
        sharing = accepted(learner.fit, executor=executor)
        self.learner_ = learner.fit(table, names[index], classes=names.tolist(), **sharing)
        return self

    def _unfitted(self) -> Learner:
        weights = "balanced" if self.balance == "weights" else None
        if isinstance(self.learner, Learner):
            return clone(self.learner).set_params(class_weight=self.learner.class_weight or weights)
        if not isinstance(self.learner, str):
            return Guest(self.learner, weights)
        kind = NAMED[self.learner]
        return kind(**accepted(kind, class_weight=weights, random_state=self.random_state))

    def fenced(self, table: Table) -> Table:
        """A table of the learner's columns, with its outliers treated."""
        return table if self.fences_ is None else fenced(table, self.fences_, str(self.outliers))

    def selected(self, X: Any) -> Table:
        """The learner's own columns of `X`, found by name.

        A `Table` needs only the columns that the learner uses.
        """
        self.check_fitted()
        learner = self.learner_
        if isinstance(X, Table) and X.attributes == learner.attributes_:
            return X
        if isinstance(X, Table) and set(X.names).issuperset(learner.attributes_used_):
            column = {attribute.name: c for c, attribute in enumerate(learner.attributes_)}
            used = [column[name] for name in X.names if name in column]
            values = np.full((len(X), len(column)), np.nan)
            if wanted := tuple(learner.attributes_[c] for c in used):
                values[:, used] = as_table(X.named(a.name for a in wanted), wanted).values
            return Table(values, learner.attributes_)
        table = as_table(X, self.attributes_)
        return table.named(attribute.name for attribute in learner.attributes_)

    @property
    def attributes_(self) -> tuple[Attribute, ...]:
        """The columns of the training table, those left out (always numeric) included."""
        kept = {attribute.name: attribute for attribute in self.learner_.attributes_}
        return tuple(kept.get(name, Attribute(name)) for name in self.columns_)

    def predict_proba(self, X: Any) -> Floats:
        """(rows, classes) probabilities, in the order of `classes_`."""
        table = self.fenced(self.selected(X))
        return tempered(self.learner_.predict_proba(table), self.temperature_)

    def predict(self, X: Any) -> Array:
        """Each row's most probable class."""
        table = self.fenced(self.selected(X))
        return self.learner_.predict(table)

    def score(self, X: Any, y: Any = None) -> float:
        """The share of the rows predicted rightly."""
        return accuracy(self.predict(X), labels_of(X, y))

    @property
    def classes_(self) -> Array:
        return self.learner_.classes_

    @property
    def n_features_in_(self) -> int:
        return len(self.columns_)

    @property
    def feature_names_in_(self) -> Array:
        return given_names(self.columns_)

    def to_record(self) -> dict[str, Any]:
        self.check_fitted()
        learner = self.learner_.to_record()
        steps = {name: to_python(value) for name, value in self.get_params(deep=False).items()}
        return {
            "kind": "table-classifier",
            "steps": steps | {"learner": self.learner if isinstance(self.learner, str) else None},
            "columns": self.columns_,
            "left_out": self.left_out_,
            "measured_with": self.measured_with_,
            "fences": None if self.fences_ is None else with_nulls(self.fences_),
            "typical": with_nulls(self.typical_),
            "temperature": self.temperature_,
            "learner": learner,
        }

    @classmethod
    def from_record(cls, record: Any) -> "TableClassifier":
        saved = field(record, "learner", dict)
        learner = registry.find(field(saved, "kind", str), Learner).from_record(saved)
        steps = field(record, "steps", dict)
        model = cls().set_params(**steps | {"learner": steps.get("learner") or clone(learner)})
        model.check_settings()
        model.learner_, model.left_out_ = learner, texts(record, "left_out")
        model.columns_, names = texts(record, "columns"), [a.name for a in learner.attributes_]
        kept = set(names)
        require(
            [c for c in model.columns_ if c in kept] == names, "'columns' are not its learner's"
        )
        model.typical_ = matrix(record, "typical", (len(learner.classes_), len(names)))
        if record.get("measured_with") is not None:
            model.measured_with_ = field(record, "measured_with", str)
        model.temperature_ = record.get("temperature", 1.0)  # Format version 1 has none.
        check_number("the model's 'temperature'", model.temperature_, 0.05, 100)
        model.fences_ = None
        if model.outliers:
            fences = matrix(record, "fences", (2, len(names)))
            nominal = [attribute.values is not None for attribute in learner.attributes_]
            require(np.isnan(fences[:, nominal]).all(), "'fences' bound a nominal column")
            model.fences_ = np.where(np.isnan(fences), [[-np.inf], [np.inf]], fences)
        return model


def as_table_classifier(learner: Any) -> TableClassifier:
    """An unfitted `TableClassifier`. A learner with settings of its own keeps its class weights."""
    if isinstance(learner, TableClassifier):
        return clone(learner)
    return TableClassifier(learner, balance="weights" if isinstance(learner, str) else "none")


def balanced_sample(classes: Ints, rng: np.random.Generator) -> Ints:
    """As many random rows of each class as the smallest class has."""
    present, sizes = np.unique(classes, return_counts=True)
    draws = [rng.choice(np.flatnonzero(classes == k), sizes.min(), replace=False) for k in present]
    return np.sort(np.concatenate(draws))


def _medians(table: Table, classes: Ints, n_classes: int) -> Floats:
    """(classes, attributes) medians of the known values, the lower of two middle ones."""
    medians = np.full((n_classes, len(table.attributes)), np.nan)
    for k in np.unique(classes):
        in_order = table.values[classes == k]
        in_order.sort(axis=0)  # NaN sorts last
        middle = (np.count_nonzero(~np.isnan(in_order), axis=0) - 1) // 2
        medians[k] = in_order[middle, np.arange(len(middle))]
    medians[:, [attribute.values is not None for attribute in table.attributes]] = np.nan
    return medians

"""Cross-validation of a learner on a feature table."""

from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np

from boolmodel.classifier.table import TableClassifier
from boolmodel.core.arrays import Array, Floats, Ints
from boolmodel.core.dataset import Dataset
from boolmodel.core.estimator import clone
from boolmodel.core.learner import encode_labels
from boolmodel.core.parallel import parallel_map, progress
from boolmodel.errors import BoolmodelError
from boolmodel.evaluation.folds import Folds
from boolmodel.evaluation.results import Evaluation, Run
from boolmodel.table import Table

MOST_TASKS = 32
"""The table travels with each task, so many runs are shared out in no more tasks than this."""


def check_labels(y: Any, rows: int, classes: Sequence[Any] | None = None) -> tuple[Array, Ints]:
    """The classes and each row's index in them. Every row needs one, and there must be two."""
    names, truth = encode_labels(y, rows, classes)
    if (truth < 0).any():
        raise BoolmodelError(f"row {np.argmax(truth < 0) + 1} has no label; give it one or drop it")
    if (truth == truth[0]).all():
        only = names.tolist()[truth[0]]
        raise BoolmodelError(f"there is only one class, {only!r}; give examples of two or more")
    return names, truth


def validate(
    model: TableClassifier, dataset: Dataset, folds: Folds, *, executor: Executor | None = None
) -> Evaluation:
    """Fit a fresh copy of `model` on each training fold, and predict the rows held out."""
    names, truth = check_labels(dataset.labels, len(dataset), dataset.classes)
    job, plan = _CrossValidation(clone(model), dataset.features, names, truth, folds), folds.runs
    probabilities = np.full((*folds.numbers.shape, len(names)), np.nan)
    runs = []
    results = progress(job.results(plan, executor), "folds", len(plan))
    for (found, run), (repeat, fold) in zip(results, plan, strict=True):
        probabilities[repeat, folds.numbers[repeat] == fold] = found
        runs.append(run)
    return Evaluation(dataset, names, truth, probabilities, folds, runs)


def run_of(model: TableClassifier, test: Table) -> Run:
    """Note a fitted model's size and features, and how many of those its answers to `test` need."""
    learner = model.learner_
    rows = model.fenced(model.selected(test))
    measurements = learner.measurements_per_answer(rows) if len(rows) else 0.0
    return Run(learner.size_, learner.attributes_used_, model.left_out_, len(test), measurements)


@dataclass(frozen=True)
class _CrossValidation:
    """All that a worker needs to do any of the runs."""

    model: TableClassifier
    table: Table
    names: Array
    truth: Ints
    folds: Folds

    def results(
        self, plan: list[tuple[int, int]], executor: Executor | None
    ) -> Iterator[tuple[Floats, Run]]:
        """The test rows' probabilities and the `Run` of each fold, in order.

        If the number of runs is odd, this process does one while the workers do the rest. Otherwise
        two workers that share three folds would leave one of them idle at the end.
        """
        if executor is None or len(plan) == 1:
            return (self.run(which, executor) for which in plan)
        own, others = plan[: len(plan) % 2], plan[len(plan) % 2 :]
        parts = np.array_split(others, min(len(others), MOST_TASKS))
        outcomes = parallel_map(executor, self.run_all, [part.tolist() for part in parts])
        return chain(map(self.run, own), chain.from_iterable(outcomes))

    def run_all(self, plan: list[tuple[int, int]]) -> list[tuple[Floats, Run]]:
        return [self.run(which) for which in plan]

    def run(self, which: tuple[int, int], executor: Executor | None = None) -> tuple[Floats, Run]:
        train, test = self.folds.split(*which)
        groups = None if self.folds.groups is None else self.folds.groups[train]
        labels, classes = self.names[self.truth[train]], self.names.tolist()
        fitted = clone(self.model)
        fitted.fit(self.table.rows(train), labels, groups, classes=classes, executor=executor)
        held_out = self.table.rows(test)
        return fitted.predict_proba(held_out), run_of(fitted, held_out)

"""Run a study: cross-validate every trial under every condition, several times over.

    trial        one way to learn a tree: which features, and which steps before it
    experiment   some trials whose results are shown together
    condition    which rows are drawn, and whether the folds are random or keep groups apart

Within a repeat, all trials meet the same rows and folds. The two papers' studies are listed in
`boolmodel.papers.experiments`.
"""

import re
import time
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from boolmodel.classifier.table import TableClassifier
from boolmodel.core.arrays import Array, Floats, Ints
from boolmodel.core.estimator import clone
from boolmodel.core.parallel import parallel_map, progress
from boolmodel.evaluation.scores import Scores
from boolmodel.papers.conditions import Condition, Draw
from boolmodel.papers.presets import PAPER_TREE
from boolmodel.papers.slices import compare_slices
from boolmodel.table import Table
from boolmodel.texture.descriptor import Descriptor

Source: TypeAlias = int | str
"""The key of a descriptor and its table: S for a random set, or a name such as "COO-1"."""

RULES = ("validated", "convex")  # the choices of S that a `SliceChoice` offers
TIMINGS = 5


@dataclass(frozen=True)
class Trial:
    """One way to learn the papers' tree: which features it gets, and which steps come before it.

    `preselect` and `balance` are the settings of `TableClassifier`.
    """

    source: Source  # or one of RULES, which chooses S in each training fold
    columns: str = ".*"  # a pattern for the names of the features to learn from
    preselect: float | None = None
    balance: str = "none"

    def features(self, table: Table) -> Table:
        """Return the columns of `table` that this trial learns from."""
        names = enumerate(table.names)
        return table.columns(c for c, name in names if re.fullmatch(self.columns, name))


@dataclass(frozen=True)
class Point:
    """Where a trial's result is shown: at position `x` on the curve named `curve`.

    Without an `x`, it is drawn as a horizontal line, or as a bar in a bar chart.
    """

    curve: str
    trial: Trial
    x: float | None = None


@dataclass(frozen=True)
class Experiment:
    """Some trials whose results are shown together, in one table and one plot."""

    name: str
    title: str
    points: Sequence[Point]
    measure: str = "error"  # a field of `Outcome`
    x_title: str = ""  # none for a bar chart


@dataclass(frozen=True)
class Study:
    """The experiments of one paper, with the descriptors and sample sizes that they need."""

    name: str
    title: str
    descriptors: Mapping[Source, Descriptor]
    draws: Sequence[Draw]
    experiments: Sequence[Experiment]
    clustered: Trial | None = None  # whose features are drawn as a dendrogram
    timed: bool = False  # whether the descriptors' run times are compared

    @property
    def trials(self) -> list[Trial]:
        """The distinct trials, so that one that several experiments show is run only once."""
        return list(dict.fromkeys(p.trial for e in self.experiments for p in e.points))


@dataclass(frozen=True, eq=False)
class Outcome:
    """The results of one trial under one condition. Each field has a value for each repeat.

    The errors are counted over all folds together, and the other fields are means over the folds.
    """

    error: Floats
    class_error: Floats  # 1 - the mean class accuracy
    offered: Floats  # the features that reach the tree
    used: Floats  # those that it tests
    depth: Floats
    slices: Floats  # S; NaN for other descriptors


@dataclass(frozen=True, eq=False)
class Findings:
    """All that a study found, ready to be reported."""

    study: Study
    tables: Mapping[Source, Table]
    conditions: Sequence[Condition]
    outcomes: Mapping[tuple[Trial, Condition], Outcome]
    seconds: Mapping[Source, float]  # per image; empty unless the study is timed
    remarks: Sequence[str]  # on the rows and the folds


@dataclass(frozen=True, eq=False)
class _Split:
    train: Ints
    test: Ints
    groups: Ints | None  # of the training rows
    seed: int


def run_trials(
    trials: Sequence[Trial],
    tables: Mapping[Source, Table],
    classes: Ints,
    conditions: Sequence[Condition],
    *,
    executor: Executor | None = None,
) -> dict[tuple[Trial, Condition], Outcome]:
    """Cross-validate each trial under each condition."""
    plan = [(condition, *split) for condition in conditions for split in _splits(condition)]
    work = partial(_run_split, trials, tables, classes)
    results = parallel_map(executor, work, [split for _, _, split in plan])
    runs: dict[tuple[Trial, Condition], dict[int, list[Any]]] = {}
    for result, (condition, repeat, _) in zip(
        progress(results, "folds", len(plan)), plan, strict=True
    ):
        for trial, run in zip(trials, result, strict=True):
            runs.setdefault((trial, condition), {}).setdefault(repeat, []).append(run)
    return {
        key: Outcome(*np.transpose([_pooled(folds) for folds in repeats.values()]))
        for key, repeats in runs.items()
    }


def _splits(condition: Condition) -> Iterator[tuple[int, _Split]]:
    for number, (rows, folds, seed) in enumerate(condition.repeats):
        for _, train, test in folds.splits():
            groups = None if folds.groups is None else folds.units[train]
            yield number, _Split(rows[train], rows[test], groups, seed)


def _run_split(
    trials: Sequence[Trial], tables: Mapping[Source, Table], classes: Ints, split: _Split
) -> list[tuple[Ints, list[float]]]:
    """Train and test on one split. Return each trial's confusion matrix, and its tree's sizes."""
    tree = clone(PAPER_TREE).set_params(random_state=split.seed)
    training = {source: table.rows(split.train) for source, table in tables.items()}
    labels = classes[split.train]
    choices, runs = {}, []
    for trial in trials:
        source = trial.source
        if source in RULES:
            if trial.columns not in choices:
                rivals = {s: trial.features(t) for s, t in training.items() if isinstance(s, int)}
                choices[trial.columns] = compare_slices(
                    rivals, labels, split.groups, tree, split.seed
                )
            source = getattr(choices[trial.columns], str(source))
        model = TableClassifier(
            tree,
            balance=trial.balance,
            screen=False,
            preselect=trial.preselect,
            random_state=split.seed,
        ).fit(trial.features(training[source]), labels)
        predicted = model.predict(tables[source].rows(split.test))
        scores = Scores.count(classes[split.test], predicted, classes.max() + 1)
        fitted, slices = model.learner_, source if isinstance(source, int) else np.nan
        sizes = [fitted.n_features_in_, len(fitted.attributes_used_), fitted.size_["depth"], slices]
        runs.append((scores.confusion, sizes))
    return runs


def _pooled(folds: list[tuple[Ints, list[float]]]) -> list[float]:
    """Combine the folds of one repeat into a value for each field of `Outcome`."""
    confusions, sizes = zip(*folds, strict=True)
    scores = Scores(np.sum(confusions, axis=0))
    return [scores.error_rate, 1 - scores.mean_class_accuracy, *np.mean(sizes, axis=0)]


def run_times(
    descriptors: Mapping[Source, Descriptor], regions: Sequence[tuple[Array, Array | None]]
) -> dict[Source, float]:
    """Return each descriptor's time in seconds per image, for images that are already in memory.

    The descriptors take turns, so that a busy machine slows all alike, and the best turn counts.
    """
    images, masks = zip(*regions, strict=True)
    seconds = dict.fromkeys(descriptors, np.inf)
    for _ in range(TIMINGS):
        for source, descriptor in descriptors.items():
            start = time.perf_counter()
            descriptor.transform(images, masks)
            seconds[source] = min(seconds[source], (time.perf_counter() - start) / len(images))
    return seconds

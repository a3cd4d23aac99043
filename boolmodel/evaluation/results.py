"""The outcome of an evaluation: every test row's probabilities, and the scores that follow."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from boolmodel.core import registry
from boolmodel.core.arrays import Array, Bools, Floats, Ints
from boolmodel.core.dataset import Dataset
from boolmodel.core.learner import Responses
from boolmodel.evaluation.calibration import Calibration
from boolmodel.evaluation.confounders import (
    FACTS,
    accidental,
    baseline_tree,
    fact_tables,
    tells_the_class,
)
from boolmodel.evaluation.folds import NEVER_TESTED, Folds, members, numbered
from boolmodel.evaluation.scores import (
    Coverage,
    Roc,
    Scores,
    accuracy_interval,
    jackknife_variance,
    wilson_interval,
)

SPECIFICITY = 0.9

SHARED_TRAINING = 2
"""By this factor cross-validation can inflate a score's variance. A chance likeness of two units
counts twice, since each is tested on a model that learnt from the other."""


@dataclass(frozen=True, eq=False)
class Run:
    """What was learnt in one training fold."""

    size: dict[str, int]  # see `Learner.size_`
    features: list[str]  # those that the learner uses
    left_out: list[str]  # the families of features screened out
    tested: int  # the number of test rows
    measurements: float  # the mean number of features that one of their answers depends on


class Answers(NamedTuple):
    """All the answers that are scored. With repeats, a row of the dataset has several."""

    repeats: Ints
    rows: Ints
    truth: Ints
    probabilities: Floats  # (answers, classes)
    predicted: Ints

    @property
    def right(self) -> Bools:
        return np.asarray(self.predicted == self.truth)

    @property
    def confidence(self) -> Floats:
        """The probability of the predicted class; NaN if the classifier gives none."""
        return self.probabilities[np.arange(len(self.rows)), self.predicted]


class Estimate(NamedTuple):
    """A score with its 95 % interval. All three are NaN if the test rows cannot tell it."""

    value: float
    low: float
    high: float


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """What `cross_validate` and `evaluate` give. Scores are pooled over all folds and repeats.

    Each row is scored by its predicted class, even if a model would withhold that answer.
    """

    dataset: Dataset  # the rows that were scored; after a cross-validation, with their features
    classes: Array  # in the order of the probabilities
    truth: Ints  # (rows,): indices into `classes`
    probabilities: Floats  # (repeats, rows, classes); NaN if not tested, or if there are none
    folds: Folds  # which rows were tested when
    runs: list[Run]  # one for each model that was fitted
    specificity: float = SPECIFICITY  # at which the sensitivities are given
    review: tuple[str, ...] | None = None  # only for a saved model: how it marks each row
    own: Responses | None = None  # by repeat, if they need not follow from the probabilities

    @cached_property
    def _responses(self) -> Responses:
        return self.own or Responses.of(self.probabilities)

    @cached_property
    def predicted(self) -> Ints:
        """(repeats, rows): the index of the predicted class, or NEVER_TESTED."""
        return np.where(self.folds.numbers == NEVER_TESTED, NEVER_TESTED, self._responses.best)

    @cached_property
    def answers(self) -> Answers:
        """All the answers that are scored, in flat arrays."""
        repeats, rows = tested = np.nonzero(self.predicted != NEVER_TESTED)
        found = self.probabilities[tested], self.predicted[tested]
        return Answers(repeats, rows, self.truth[rows], *found)

    @property
    def training_rows(self) -> Dataset:
        """What a final model may learn from: all rows, unless the user gave a test set."""
        has_test = self.dataset.samples[-1].is_test
        return self.dataset.rows(self.folds.split(0, 0)[0]) if has_test else self.dataset

    @cached_property
    def by_repeat(self) -> list[Scores]:
        """The scores of each repeat."""
        tested = self.predicted != NEVER_TESTED
        return [
            Scores.count(self.truth[rows], predicted[rows], len(self.classes))
            for predicted, rows in zip(self.predicted, tested, strict=True)
        ]

    @property
    def scores(self) -> Scores:
        """The confusion matrix over all repeats, with each class's recall and precision."""
        return Scores(np.sum([scores.confusion for scores in self.by_repeat], axis=0))

    @cached_property
    def _baseline_answers(self) -> dict[str, Ints]:
        """For each fact about the images, what its baseline says in place of each of `answers`."""
        found = {}
        for fact, table in fact_tables(self.dataset.samples if self.review is None else ()).items():
            predicted = self.predicted.copy()
            for repeat, train, test in self.folds.splits():
                tree = baseline_tree(self.truth[train]).fit(table.rows(train), self.truth[train])
                predicted[repeat, test] = tree.predict(table.rows(test))
            found[fact] = predicted[self.answers.repeats, self.answers.rows]
        return found

    @property
    def baselines(self) -> dict[str, Scores]:
        """The scores of always naming the "majority", and of using only one fact about the images.

        After a cross-validation on images, those are "size" and "brightness", and also "shape",
        "file format" and "bit depth" if they vary.
        """
        return {"majority": self.scores.majority} | {
            fact: Scores.count(self.answers.truth, predicted, len(self.classes))
            for fact, predicted in self._baseline_answers.items()
        }

    @cached_property
    def confounders(self) -> list[str]:
        """The accidents of camera or file, such as "file format", by which the classes differ."""
        suspects = accidental(self.dataset.samples)
        return [
            fact
            for fact, predicted in self._baseline_answers.items()
            if fact in suspects and tells_the_class(*self._by_row(predicted))
        ]

    def _by_row(self, predicted: Ints) -> tuple[Ints, Floats, Ints]:
        """Each tested row's class, the share of its answers that are right, and its unit."""
        rows, which = np.unique(self.answers.rows, return_inverse=True)
        right = np.bincount(which, predicted == self.answers.truth) / np.bincount(which)
        return self.truth[rows], right, self.folds.units[rows]

    @property
    def _inflation(self) -> int:
        return SHARED_TRAINING if self.folds.numbers.max() > 0 else 1  # 1 for a single split

    @property
    def error_rate(self) -> float:
        """The share of the answers that are wrong."""
        return self.scores.error_rate

    @property
    def mean_class_accuracy(self) -> float:
        """The mean over the tested classes of the share of their rows that were found."""
        return self.scores.mean_class_accuracy

    @cached_property
    def interval(self) -> tuple[float, float]:
        """The 95 % interval of the mean class accuracy. Repeats add no row, so do not narrow it."""
        return accuracy_interval(*self._by_row(self.answers.predicted), self._inflation)

    def rocs(self, kept: Bools | slice = slice(None)) -> list[Roc]:
        """The ROC curve of each class against the rest, from all answers or those `kept`."""
        repeats, rows = self.answers.repeats[kept], self.answers.rows[kept]
        truth, columns = self.truth[rows], self._responses.scores[repeats, rows].T
        return [Roc.of(truth == k, scores) for k, scores in enumerate(columns)]

    @property
    def auc(self) -> float:
        """The mean of the classes' areas under the ROC curve; NaN if one class was tested."""
        return _mean_of_known([roc.auc for roc in self.rocs()])

    @property
    def calibration(self) -> Calibration:
        """Accuracy against confidence; its `error` is the expected calibration error.

        That is NaN for a classifier without probabilities.
        """
        return Calibration.of(self.answers.right, self.answers.confidence)

    @property
    def coverage(self) -> Coverage:
        """The error rate against the share answered, the surest first."""
        return Coverage.of(self.answers.right, self.answers.confidence)

    @property
    def measurements_per_answer(self) -> float:
        """The mean number of features that an answer depends on."""
        means, rows = zip(*((run.measurements, run.tested) for run in self.runs), strict=True)
        return float(np.average(means, weights=rows))

    @cached_property
    def estimates(self) -> dict[tuple[str, int | None], Estimate]:
        """Scores with their 95 % intervals, which take groups rather than rows as independent.

        The keys are ("error_rate", None), ("auc", None), and for the class with index k, ("auc", k)
        and ("sensitivity", k).
        """
        wrong, tested = ~self.answers.right, np.unique(self.answers.rows)

        def statistics(kept: Bools) -> Floats:
            rocs = self.rocs(kept)
            areas = [roc.auc for roc in rocs]
            found = [roc.at_specificity(self.specificity)[0] for roc in rocs]
            return np.array([_mean_of_known(wrong[kept]), _mean_of_known(areas), *areas, *found])

        keys: list[tuple[str, int | None]] = [("error_rate", None), ("auc", None)]
        keys += [(name, k) for name in ("auc", "sensitivity") for k in range(len(self.classes))]
        values = statistics(np.ones(len(wrong), bool)).tolist()
        variances = jackknife_variance(statistics, self.folds.units[self.answers.rows]).tolist()
        estimates = dict.fromkeys(keys, Estimate(np.nan, np.nan, np.nan))
        for (name, k), value, variance in zip(keys, values, variances, strict=True):
            rows = tested if k is None else tested[self.truth[tested] == k]
            if not np.isnan(value):
                truth, units = self.truth[rows], self.folds.units[rows]
                ends = wilson_interval(value, variance, truth, units, self._inflation)
                estimates[name, k] = Estimate(value, *ends)
        return estimates

    @cached_property
    def by_group(self) -> dict[str, dict[str, Any]]:
        """The number of rows and the error rate of each tested group, or else of each fixed fold.

        `label` is the class that most of its rows have, and `predicted` the one that most get.
        """
        column = self.dataset.groups or self.dataset.folds or [None] * len(self.truth)
        names = [column[row] for row in self.answers.rows]
        classes, right, groups = self.classes.tolist(), self.answers.right, {}
        for own in members(numbered(names)):
            if names[own[0]] is not None:
                groups[str(names[own[0]])] = {
                    "rows": len(np.unique(self.answers.rows[own])),
                    "error_rate": float(np.mean(~right[own])),
                    "label": classes[np.bincount(self.answers.truth[own]).argmax()],
                    "predicted": classes[np.bincount(self.answers.predicted[own]).argmax()],
                }
        return groups

    def columns(self) -> dict[str, list[Any]]:
        """Every answer that was scored: the table of `--predictions`, for `pandas.DataFrame`."""
        repeats, rows, truth, probabilities, predicted = self.answers
        samples = [self.dataset.samples[row] for row in rows]
        run_of = {pair: number for number, pair in enumerate(self.folds.runs, start=1)}
        tested_in = zip(repeats.tolist(), self.folds.numbers[repeats, rows].tolist(), strict=True)
        optional: dict[str, list[Any]] = {
            "image": [sample.name or None for sample in samples],
            "row": [None if sample.name else sample.origin + 1 for sample in samples],
            "mask_value": [sample.mask_value for sample in samples],
            "group": [sample.group for sample in samples],
            "fold": [sample.fold for sample in samples],
            "repeat": (repeats + 1).tolist() if repeats.any() else [],
            "run": [run_of[pair] for pair in tested_in] if len(run_of) > 1 else [],
        }
        columns = {name: c for name, c in optional.items() if any(x is not None for x in c)}
        columns["label"] = self.classes[truth].tolist()
        columns["predicted"] = self.classes[predicted].tolist()
        columns["confidence"] = self.answers.confidence.tolist()
        if self.review is not None:
            columns["review"] = list(self.review)
        shares = zip(self.classes, probabilities.T.tolist(), strict=True)
        return columns | {f"p_{name}": column for name, column in shares}

    def summary(self) -> dict[str, Any]:
        """All results as plain data, with None for NaN. Tree sizes are means over the folds."""
        scores, estimates, runs = self.scores, self.estimates, self.runs
        indices, baselines = range(len(self.classes)), self.baselines

        def per_class(values: Any) -> dict[str, Any]:
            return {str(name): _plain(x) for name, x in zip(self.classes, values, strict=True)}

        return {
            "rows": len(self.truth),
            "classes": self.classes.tolist(),
            "folds": self.folds.method,
            "runs": len(runs),
            "error_rate": self.error_rate,
            "error_rate_interval": _plain(estimates["error_rate", None][1:]),
            "mean_class_accuracy": self.mean_class_accuracy,
            "mean_class_accuracy_interval": list(self.interval),
            "mean_class_accuracy_by_repeat": [s.mean_class_accuracy for s in self.by_repeat],
            **{
                f"{name.replace(' ', '_')}_{score}": getattr(baselines.get(name), score, None)
                for name in ("majority", *FACTS)
                for score in ("error_rate", "mean_class_accuracy")
            },
            "confounders": self.confounders,
            "auc": _plain(estimates["auc", None].value),
            "auc_interval": _plain(estimates["auc", None][1:]),
            "calibration_error": _plain(self.calibration.error),
            "measurements_per_answer": self.measurements_per_answer,
            "recall": per_class(scores.recall),
            "precision": per_class(scores.precision),
            "confusion_matrix": scores.confusion.tolist(),
            "class_auc": per_class(estimates["auc", k].value for k in indices),
            "class_auc_interval": per_class(estimates["auc", k][1:] for k in indices),
            "specificity": self.specificity,
            "sensitivity": per_class(estimates["sensitivity", k].value for k in indices),
            "sensitivity_interval": per_class(estimates["sensitivity", k][1:] for k in indices),
            "by_group": self.by_group,
            **{mark: self.review.count(mark) for mark in ("unsure", "unfamiliar") if self.review},
            **{
                part: float(np.mean([run.size.get(part, 0) for run in runs]))
                for part in ("nodes", "leaves", "depth")
            },
            "features_used": float(np.mean([len(run.features) for run in runs])),
            "runs_using": dict(Counter(f for run in runs for f in run.features).most_common()),
            "runs_leaving_out": dict(Counter(f for run in runs for f in run.left_out)),
        }

    def __repr__(self) -> str:
        accuracy, low, high = 100 * np.array([self.mean_class_accuracy, *self.interval])
        return (
            f"<Evaluation of {len(self.truth):,} rows: mean class accuracy {accuracy:.1f} % "
            f"({low:.1f} to {high:.1f}), error rate {100 * self.error_rate:.1f} %>"
        )

    def _repr_html_(self) -> str:
        return registry.render("evaluation", self)


def _mean_of_known(values: Any) -> float:
    known = np.asarray(values)[~np.isnan(values)]
    return float(known.mean()) if len(known) else np.nan


def _plain(numbers: Any) -> Any:
    """A number or a pair of them as JSON can hold it."""
    return None if np.isnan(numbers).any() else np.asarray(numbers).tolist()

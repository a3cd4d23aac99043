"""Scores that need the probabilities: the ROC curve, calibration, and error against coverage."""

from dataclasses import dataclass

import numpy as np

from boolmodel.core.arrays import Array, Bools, Floats, Ints

CALIBRATION_BINS = 10


@dataclass(frozen=True, eq=False)
class Roc:
    """The receiver operating characteristic: sensitivity and specificity at each threshold.

    A row is called positive if its score is at least the threshold. The first threshold is
    infinite, and the others are the distinct scores, falling.

    >>> roc = Roc.of(np.array([True, False, True, False]), np.array([0.9, 0.6, 0.6, 0.2]))
    >>> roc.sensitivity.tolist(), roc.specificity.tolist(), roc.auc
    ([0.0, 0.5, 1.0, 1.0], [1.0, 1.0, 0.5, 0.0], 0.875)
    """

    thresholds: Floats
    sensitivity: Floats  # the share of the positive rows that are called positive
    specificity: Floats  # the share of the negative rows that are not

    @classmethod
    def of(cls, positive: Bools, scores: Array) -> "Roc":
        """The curve of some rows. It is all NaN unless there are positive and negative ones."""
        if positive.all() or not positive.any():
            return cls(*np.full((3, 2), np.nan))
        thresholds = np.r_[np.inf, np.unique(scores)[::-1]]
        missed = np.sort(scores[positive]).searchsorted(thresholds) / positive.sum()
        spared = np.sort(scores[~positive]).searchsorted(thresholds) / (~positive).sum()
        return cls(thresholds, np.asarray(1 - missed), np.asarray(spared))

    @property
    def auc(self) -> float:
        """The area under the curve: the chance that a positive row outscores a negative one.

        A tie counts as half.
        """
        return float(np.trapezoid(self.sensitivity, 1 - self.specificity))

    def at_specificity(self, least: float) -> tuple[float, float]:
        """The best sensitivity with at least this specificity, and its highest threshold."""
        best = np.argmax(np.where(self.specificity >= least - 1e-12, self.sensitivity, -1))
        return float(self.sensitivity[best]), float(self.thresholds[best])


@dataclass(frozen=True, eq=False)
class Calibration:
    """Answers sorted by their confidence into ten equal bins, of which the empty ones are dropped.

    >>> bins = Calibration.of(np.array([True, False, True, True]), np.array([0.6, 0.6, 1.0, 1.0]))
    >>> bins.accuracy.tolist(), round(bins.error, 3)
    ([0.5, 1.0], 0.05)
    """

    rows: Ints
    confidence: Floats  # the mean in each bin
    accuracy: Floats

    @classmethod
    def of(cls, right: Bools, confidence: Floats) -> "Calibration":
        """Bin b, from 0, holds the confidences above b / 10 and up to (b + 1) / 10."""
        bins = np.searchsorted(np.arange(1, CALIBRATION_BINS) / CALIBRATION_BINS, confidence)
        _, bins, rows = np.unique(bins, return_inverse=True, return_counts=True)
        return cls(rows, np.bincount(bins, confidence) / rows, np.bincount(bins, right) / rows)

    @property
    def error(self) -> float:
        """The expected calibration error: the mean over rows of |accuracy - confidence|."""
        return float(np.average(abs(self.accuracy - self.confidence), weights=self.rows))


@dataclass(frozen=True, eq=False)
class Coverage:
    """The share answered and its error rate, if only answers of some least confidence are given.

    >>> curve = Coverage.of(np.array([True, True, False, True]), np.array([0.9, 0.8, 0.6, 0.6]))
    >>> curve.answered.tolist(), curve.error_rate.tolist(), curve.at_confidence(0.7)
    ([0.25, 0.5, 1.0], [0.0, 0.0, 0.25], (0.5, 0.0))
    """

    thresholds: Floats  # the distinct confidences, falling
    answered: Floats  # as a share of all rows
    error_rate: Floats  # among those

    @classmethod
    def of(cls, right: Bools, confidence: Floats) -> "Coverage":
        negated, step = np.unique(-confidence, return_inverse=True)
        answered, wrong = np.bincount(step).cumsum(), np.bincount(step, ~right).cumsum()
        return cls(-negated, answered / len(right), wrong / answered)

    def at_confidence(self, least: float) -> tuple[float, float]:
        """The share answered and its error rate, which is NaN if no answer is so sure."""
        last = np.count_nonzero(self.thresholds >= least) - 1
        if last < 0:
            return 0.0, np.nan
        return float(self.answered[last]), float(self.error_rate[last])


def dice(found: Bools, truth: Bools) -> float:
    """Twice the overlap of two sets over the sum of their sizes; 1 if both are empty.

    >>> dice(np.array([True, True, True, False]), np.array([False, False, True, False]))
    0.5
    """
    sizes = np.count_nonzero(found) + np.count_nonzero(truth)
    return float(2 * np.count_nonzero(found & truth) / sizes) if sizes else 1.0

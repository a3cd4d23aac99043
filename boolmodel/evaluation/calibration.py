"""Calibration: whether answers given with 80 % confidence are right 80 % of the time.

`Calibration` measures it, and temperature scaling (Guo, Pleiss, Sun and Weinberger 2017) improves
it. Every probability is raised to the power 1 / T, and each row is scaled to sum to 1 again. A
temperature T above 1 lowers the confidence, and no T changes the order of the classes.
"""

from dataclasses import dataclass

import numpy as np

from boolmodel.core.arrays import Bools, Floats, Ints, first_best

CALIBRATION_BINS = 10
TEMPERATURES = 2 ** (np.arange(-24, 49) / 8)  # from 1/8 to 64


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


def tempered(probabilities: Floats, temperature: float) -> Floats:
    """The (rows, classes) probabilities at a temperature.

    >>> tempered(np.array([[0.9, 0.1]]), 2).round(2).tolist()
    [[0.75, 0.25]]
    """
    if temperature == 1:
        return probabilities
    odds = probabilities ** (1 / temperature)
    result: Floats = odds / odds.sum(axis=1, keepdims=True)
    return result


def best_temperature(probabilities: Floats, truth: Ints) -> float:
    """The T that minimises the log-loss of held-out confidences, as predictions of being right.

    As in Platt's method, the targets are smoothed by one more right and one more wrong answer, so
    that a few answers with no mistake do not imply certainty. A tie goes to the T nearest to 1.
    """
    right = (len(truth) * (first_best(probabilities) == truth) + 1) / (len(truth) + 2)

    def log_loss(temperature: float) -> float:
        confidence = tempered(probabilities, temperature).max(axis=1).clip(1e-9, 1 - 1e-9)
        return float(-(right * np.log(confidence) + (1 - right) * np.log1p(-confidence)).sum())

    nearest_to_1_first = sorted(TEMPERATURES.tolist(), key=lambda t: max(t, 1 / t))
    return float(min(nearest_to_1_first, key=log_loss))

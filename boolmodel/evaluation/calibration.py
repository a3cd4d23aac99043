"""Temperature scaling (Guo, Pleiss, Sun and Weinberger 2017): a confidence means what it says.

Every probability is raised to the power 1 / T, and each row is scaled to sum to 1 again. A
temperature T above 1 makes answers less sure, and none changes the order of the classes.
"""

import numpy as np

from boolmodel.core.arrays import Floats, Ints, first_best

TEMPERATURES = 2 ** (np.arange(-24, 49) / 8)  # from 1/8 to 64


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
    """The T at which the confidence of held-out answers best foretells whether they are right.

    The measure is the log-loss. As in Platt's method, one more right and one more wrong answer are
    spread over the rows, so that a few answers with no mistake do not prove certainty.
    """
    right = (len(truth) * (first_best(probabilities) == truth) + 1) / (len(truth) + 2)

    def log_loss(temperature: float) -> float:
        confidence = tempered(probabilities, temperature).max(axis=1).clip(1e-9, 1 - 1e-9)
        return float(-(right * np.log(confidence) + (1 - right) * np.log1p(-confidence)).sum())

    nearest_to_1_first = sorted(TEMPERATURES.tolist(), key=lambda t: max(t, 1 / t))
    return float(min(nearest_to_1_first, key=log_loss))

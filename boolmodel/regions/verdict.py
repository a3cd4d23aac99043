"""One answer for a picture of many regions, such as a field's pattern from its cells."""

from dataclasses import dataclass

import numpy as np

from boolmodel.core.arrays import Floats, Ints, first_best


@dataclass(frozen=True, eq=False)
class Verdict:
    """The index of the winning class, the confidence in it, and the votes for each class."""

    winner: int
    confidence: float
    votes: Ints


def vote(probabilities: Floats) -> Verdict:
    """Each region, a row of `probabilities`, votes for its most probable class.

    The higher sum of probabilities breaks a tie. The confidence is the winner's share of the votes;
    with a single region, it is that region's own probability.

    >>> verdict = vote(np.array([[0.6, 0.4], [0.6, 0.4], [0.0, 1.0], [0.9, 0.1]]))
    >>> verdict.winner, verdict.confidence, verdict.votes.tolist()
    (0, 0.75, [3, 1])
    """
    votes = np.bincount(first_best(probabilities), minlength=probabilities.shape[1])
    winner = int(first_best(np.where(votes == votes.max(), probabilities.sum(axis=0), -1)))
    shares = probabilities[0] if len(probabilities) == 1 else votes / len(probabilities)
    return Verdict(winner, float(shares[winner]), votes)

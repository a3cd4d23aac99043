"""The *call* of a field or a group: its one answer, on which its regions vote."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from boolmodel.core.arrays import Ints
from boolmodel.core.dataset import Dataset, Sample
from boolmodel.core.predictions import NO_CLASS, UNFAMILIAR, UNSURE, Predictions
from boolmodel.errors import note
from boolmodel.evaluation.folds import members, numbered
from boolmodel.regions.verdict import vote

MIXED_SHARE, MIXED_VOTES = 0.25, 3
"""A second class is reported if it has at least this share, and this number, of the sure votes."""


def calls(dataset: Dataset, regions: Predictions, problems: dict[int, str]) -> Predictions:
    """The call of each row of `dataset`, with the answers by region and by group attached.

    `problems` holds the fault of each row, by its index, that could not be measured in full.
    """
    origins = np.array([region.origin for region in regions.samples], int)
    for row in problems.keys() & set(origins.tolist()):  # Its other regions can still vote.
        note(f"{problems[row]}; that region has no vote")
    problems = {row: fault for row, fault in problems.items() if row not in origins}
    if dataset.table is not None:
        answers, origins = regions, np.arange(len(dataset))
    elif np.array_equal(origins, np.arange(len(dataset))):
        answers = replace(regions, samples=dataset.samples, regions=regions)
    else:
        answers = _voted(regions, origins, dataset.samples)
        causes = tuple(problems.get(row, cause) for row, cause in enumerate(answers.causes))
        answers = replace(answers, causes=causes, unreadable=tuple(problems), regions=regions)
        if len(origins) + len(problems) == len(dataset) == len({*origins, *problems}):
            answers = replace(answers, counts=None, votes=None)  # No row had several regions.
    if dataset.groups is None:
        return answers
    # A row without a group is a group by itself, under its own name.
    keys = [
        (s.group, None) if s.group is not None else (s.name or None, k)
        for k, s in enumerate(dataset)
    ]
    names = tuple(Sample(group=name) for name, _ in dict.fromkeys(keys))
    return replace(answers, groups=_voted(regions, numbered(keys)[origins], names))


def _voted(regions: Predictions, owners: Ints, samples: Sequence[Sample]) -> Predictions:
    """Let the regions vote, each for the sample whose index it has in `owners`.

    An unfamiliar region has no vote, and a sample gets no class if half of its regions or more are
    such. A call is unsure if it has no majority, or if under a third of its votes are sure.
    """
    shape = len(samples), len(regions.classes)
    winners, shares = np.full(shape[0], NO_CLASS), np.full(shape, np.nan)
    votes, counts = np.zeros(shape, int), np.bincount(owners, minlength=shape[0])
    is_sure = np.array([not mark for mark in regions.review], bool)
    marks, mixed = [], []
    for row, own in enumerate(members(owners, len(samples))):
        voters = own[regions.winners[own] != NO_CLASS]
        sure = np.bincount(regions.winners[own[is_sure[own]]], minlength=shape[1])
        if len(voters):
            verdict = vote(regions.probabilities[voters])
            votes[row], shares[row] = verdict.votes, verdict.votes / len(voters)
        if len(own) == 1:
            winners[row], shares[row] = regions.winners[own[0]], regions.probabilities[own[0]]
            marks.append((regions.review[own[0]], regions.causes[own[0]]))
        elif not len(own):
            marks.append((UNFAMILIAR, "no whole cell was found; give a mask"))
        elif 2 * len(voters) <= len(own):
            unlike = f"{len(own) - len(voters):,} of its {len(own):,} regions"
            marks.append((UNFAMILIAR, f"{unlike} are unlike the training images"))
        else:
            winners[row] = verdict.winner
            if 2 * verdict.votes[verdict.winner] <= len(voters):
                marks.append((UNSURE, "no class has most of the votes"))
            elif 3 * sure[verdict.winner] < verdict.votes[verdict.winner]:
                marks.append((UNSURE, "most votes for its class are unsure"))
            else:
                marks.append(("", ""))
        strong = (sure >= max(MIXED_SHARE * sure.sum(), MIXED_VOTES)) & (winners[row] != NO_CLASS)
        strong[winners[row]] = False
        mixed.append(tuple(regions.classes[strong].tolist()))
    review, causes = zip(*marks, strict=True)
    answers = Predictions(regions.classes, tuple(samples), winners, shares, review, causes)
    return replace(answers, counts=counts, votes=votes, mixed=tuple(mixed))

"""The third step: from a table of features to answers, each with its doubt if there is one.

A region gets its predicted class. A field or a patient gets the majority vote of its regions.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Protocol

import numpy as np

from boolmodel.core.arrays import Array, Floats, Ints, first_best
from boolmodel.core.dataset import Dataset, Sample
from boolmodel.core.learner import Responses
from boolmodel.core.predictions import NO_CLASS, UNFAMILIAR, UNSURE, Cause, Doubt, Predictions
from boolmodel.errors import check_number, note
from boolmodel.evaluation.folds import members, numbered
from boolmodel.files.samples import same_files
from boolmodel.files.text import value_key

MIN_CONFIDENCE = 0.75
"""An answer whose probability is lower is marked as unsure."""

MIXED_SHARE, MIXED_VOTES = 0.25, 3
"""A second class is reported if it has this share and number of the sure votes, in any field."""

SHARED_CAUSES = Cause.CHANGED, Cause.RESCALED
"""These mark a whole field or batch, so they pass from its confident regions to their call."""

BLOCK_ROWS = 4096


class TableModel(Protocol):
    """A fitted classifier of feature tables."""

    @property
    def classes_(self) -> Array: ...

    def responses(self, X: Any) -> Responses: ...


def predict(
    model: TableModel,
    regions: Dataset,
    doubts: Sequence[Doubt | None],
    min_confidence: float | None = None,
) -> Predictions:
    """The answer for each measured region. One that comes with a doubt gets no class."""
    least = MIN_CONFIDENCE if min_confidence is None else min_confidence
    check_number("min_confidence", least, 0, 1)
    table = regions.features
    starts = range(0, max(len(table), 1), BLOCK_ROWS)
    blocks = [model.responses(table.rows(slice(k, k + BLOCK_ROWS))) for k in starts]
    best = np.concatenate([block.best for block in blocks])
    probabilities = np.concatenate([block.probabilities for block in blocks]).clip(0, 1)

    marks = list(doubts)
    for row, region in enumerate(regions):
        if region.problem:  # a row of a table that could not be read
            marks[row] = Doubt(Cause.UNREADABLE, region.problem)
            best[row], probabilities[row] = NO_CLASS, np.nan
    withheld = np.array([doubt is not None for doubt in marks], bool)
    winners = np.where(withheld, NO_CLASS, best)
    unsure = Doubt(Cause.LOW_CONFIDENCE, f"its confidence is below {100 * least:g} %")
    for k in np.flatnonzero(~withheld & (probabilities[np.arange(len(best)), best] < least)):
        marks[k] = unsure
    found = best, winners, probabilities, tuple(marks)
    return Predictions(model.classes_, regions.samples, *found, table)


def vote(probabilities: Floats, best: Ints | None = None) -> tuple[int, Ints]:
    """The winning class and the votes for each, if every row votes for its `best` class.

    That is by default its most probable one. The higher sum of probabilities breaks a tie.

    >>> winner, votes = vote(np.array([[0.6, 0.4], [0.6, 0.4], [0.0, 1.0], [0.1, 0.9]]))
    >>> winner, votes.tolist()
    (1, [2, 2])
    """
    best = first_best(probabilities) if best is None else best
    votes = np.bincount(best, minlength=probabilities.shape[1])
    winner = first_best(np.where(votes == votes.max(), np.nansum(probabilities, axis=0), -1))
    return int(winner), votes


def without_class_folders(dataset: Dataset, classes: Array) -> Dataset:
    """The dataset without groups that were taken from folders, if those sort it by class."""
    if not any(reading.groups_are_folders for reading in dataset.readings):
        return dataset
    folders = {value_key(name) for s in dataset for name in (s.group, s.label) if name}
    if folders.isdisjoint(value_key(str(name)) for name in classes):
        return dataset
    note("the folders are not taken as groups after all, since some are named as classes")
    return dataset.having(group=[None] * len(dataset))


def answers_by_row(dataset: Dataset, regions: Predictions, faults: dict[int, str]) -> Predictions:
    """The answer for each row of `dataset`, with those for its regions and groups attached.

    `faults` tells, by its index, what was wrong with each row that could not be measured in full.
    """
    rows, origins = np.arange(len(dataset)), _origins(regions)
    for row in faults.keys() & set(origins.tolist()):  # Its other regions can still vote.
        note(f"{faults[row]}; that region has no vote")
    faults = {row: fault for row, fault in faults.items() if row not in origins}
    if dataset.table is not None:
        answers, origins = regions, rows
    elif np.array_equal(origins, rows):
        answers = replace(regions, samples=dataset.samples, regions=regions)
    else:
        answers = _elections(regions, origins, dataset.samples)
        doubts = list(answers.doubts)
        for row, fault in faults.items():
            doubts[row] = Doubt(Cause.UNREADABLE, fault)
        answers = replace(answers, doubts=tuple(doubts), regions=regions)
        if len(origins) + len(faults) == len(dataset) == len({*origins, *faults}):
            answers = replace(answers, counts=None, votes=None)  # No row had several regions.
    if dataset.groups is None:
        return answers
    # A row without a group is a group by itself, under its own name.
    keys = [
        (s.group, None) if s.group is not None else (s.name or None, k)
        for k, s in enumerate(dataset)
    ]
    names = tuple(Sample(group=name) for name, _ in dict.fromkeys(keys))
    groups = _elections(regions, numbered(keys)[origins], names)
    unreadable = Doubt(Cause.UNREADABLE, "none of its files can be used")
    of_groups = (
        unreadable if all(row in faults for row in own.tolist()) else doubt
        for own, doubt in zip(members(numbered(keys)), groups.doubts, strict=True)
    )
    return replace(answers, groups=replace(groups, doubts=tuple(of_groups)))


def field_numbers(regions: Sequence[Sample]) -> Ints:
    """A number for each region, which the regions of one label image share."""
    return numbered(
        row if region.mask_value is None or region.image is None else same_files(region)
        for row, region in enumerate(regions)
    )


def _origins(regions: Predictions) -> Ints:
    return np.array([region.origin for region in regions.samples], int)


def _elections(regions: Predictions, owners: Ints, samples: Sequence[Sample]) -> Predictions:
    """Let each familiar region vote for the sample whose index it has in `owners`."""
    shape = len(samples), len(regions.classes)
    winners, shares = np.full(shape[0], NO_CLASS), np.full(shape, np.nan)
    best = winners.copy()
    votes, counts = np.zeros(shape, int), np.bincount(owners, minlength=shape[0])
    is_sure = np.array([not d or d.cause in SHARED_CAUSES for d in regions.doubts], bool)
    fields, distances = field_numbers(regions.samples), np.full(shape[0], np.nan)
    is_familiar = regions.winners != NO_CLASS
    in_called_field = (2 * np.bincount(fields, is_familiar) > np.bincount(fields))[fields]
    doubts, mixed = [], []
    for row, own in enumerate(members(owners, len(samples))):
        voters = own[is_familiar[own]]
        if in_called_field[voters].any():  # A field that has no call must not sway its group's.
            voters = voters[in_called_field[voters]]
        winner, votes[row] = vote(regions.probabilities[voters], regions.winners[voters])
        confident = voters[is_sure[voters]]
        sure = np.bincount(regions.winners[confident], minlength=shape[1])
        if regions.distances is not None and len(own):
            distances[row] = np.quantile(regions.distances[own], 0.5, method="lower")
        if len(own) == 1:
            doubt, shares[row] = regions.doubts[own[0]], regions.probabilities[own[0]]
            best[row] = regions.best[own[0]]
        else:
            doubt = why_no_call([regions.doubts[k] for k in own])
            doubt = doubt or _doubt_of_vote(len(voters), votes[row, winner], sure[winner])
            shared = [mark for k in confident if (mark := regions.doubts[k])]
            if doubt is None and 2 * len(shared) >= len(confident):
                doubt = shared[0]
            shares[row] = votes[row] / len(voters) if len(voters) else np.nan
            best[row] = winner if len(voters) else NO_CLASS
        rivals = np.zeros(shape[1], bool)
        if doubt is None or doubt.cause.mark == UNSURE:
            winners[row] = winner
            for part in [confident, *(confident[k] for k in members(numbered(fields[confident])))]:
                tally = np.bincount(regions.winners[part], minlength=shape[1])
                rivals |= tally >= max(MIXED_SHARE * len(part), MIXED_VOTES)
            rivals[winner] = False
        doubts.append(doubt)
        mixed.append(tuple(regions.classes[rivals].tolist()))
    answers = Predictions(regions.classes, tuple(samples), best, winners, shares, tuple(doubts))
    if regions.distances is not None:
        answers = replace(answers, distances=distances)
    return replace(answers, counts=counts, votes=votes, mixed=tuple(mixed))


def why_no_call(doubts: Sequence[Doubt | None]) -> Doubt | None:
    """Given the doubt of each region, why they get no call together; None if they get one."""
    if not doubts:
        return Doubt(Cause.NO_CELLS, "no whole cell was found; give a mask")
    causes = [doubt.cause for doubt in doubts if doubt and doubt.cause.mark == UNFAMILIAR]
    if 2 * len(causes) < len(doubts):
        return None
    regions = f"of its {len(doubts):,} regions"
    if 2 * (faint := causes.count(Cause.FAINT)) > len(causes):
        return Doubt(Cause.FAINT, f"{faint:,} {regions} are fainter than the training images")
    text = f"{len(causes):,} {regions} are unlike the training images"
    return Doubt(Cause.UNFAMILIAR_REGIONS, text)


def _doubt_of_vote(voters: int, for_winner: int, sure: int) -> Doubt | None:
    """Judge a vote, in which `sure` of the votes for the winner are unmarked."""
    if 2 * for_winner <= voters:
        return Doubt(Cause.NO_MAJORITY, "no class has most of the votes")
    if 3 * sure < for_winner:
        return Doubt(Cause.UNSURE_VOTES, "most votes for its class are unsure")
    return None

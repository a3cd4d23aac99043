"""What an explanation rests on: the region chosen, its measurements, and how other rows fare."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from boolmodel.classifier.answering import note_segmenting_and_scaling, unfamiliarity_in_words
from boolmodel.classifier.calls import calls
from boolmodel.classifier.cutouts import Cutout
from boolmodel.classifier.measuring import with_pixel_sizes
from boolmodel.classifier.model import TextureClassifier
from boolmodel.classifier.precedents import Precedents
from boolmodel.classifier.table import TableClassifier
from boolmodel.core.dataset import Dataset
from boolmodel.core.predictions import NO_CLASS, UNFAMILIAR, Predictions
from boolmodel.core.reasons import Step
from boolmodel.errors import BoolmodelError, check_choice, raise_all
from boolmodel.table import Table

ROWS, ROWS_PER_CLASS = 300, 20
"""The spread of a sum is taken from so many training rows, and at least so many of a class."""


@dataclass(frozen=True, eq=False)
class Subject:
    """The one region, or row of a table, that is explained."""

    call: Predictions  # for the whole image, with the answers for all its regions
    index: int  # among those regions
    row: Table  # its measurements
    cutout: Cutout | None = None  # its pixels; None for a row of a table


def choose_subject(
    classifier: TextureClassifier,
    dataset: Dataset,
    mask_value: int | None,
    segment: bool | None,
    min_confidence: float | None,
) -> Subject:
    """Classify a dataset of one row as `classify` does, and keep what is needed to say why."""
    if dataset.table is not None:
        call = classifier.classify(dataset, min_confidence=min_confidence)
        return Subject(call, 0, dataset.table)
    reader = classifier.reader(segment=segment)
    dataset = with_pixel_sizes(dataset.having(origin=[0]), reader.pixel_size)
    place = dataset.samples[0].place
    problems: dict[int, str] = {}
    cutouts = list(reader.cutouts(dataset.samples, problems))
    raise_all(list(problems.values()))
    if not cutouts:
        raise BoolmodelError(f"{place}: no whole cell was found; give a mask")
    samples, images, masks = zip(*cutouts, strict=True)
    try:
        regions = Dataset(samples, classifier.features(images, masks, classifier.needed_))
    except BoolmodelError as error:
        raise BoolmodelError(f"{place}: {str(error).removeprefix('image 0: ')}") from None
    note_segmenting_and_scaling(regions, classifier.image_profile())
    call = calls(dataset, classifier.answer(regions, min_confidence), {})
    index = _chosen_region(call, mask_value)
    return Subject(call, index, regions.features.rows(slice(index, index + 1)), cutouts[index])


def _chosen_region(call: Predictions, mask_value: int | None) -> int:
    """The region asked for, or else the one that best stands for the call."""
    regions, winner = call.by_region, call.winners[0]
    if mask_value is not None:
        values = [region.mask_value for region in regions.samples]
        if None in values:
            raise BoolmodelError("--mask-value chooses a region of a label image; give a --mask")
        check_choice("--mask-value, as a whole region of this image,", mask_value, values)
        return values.index(mask_value)
    if winner == NO_CLASS:
        return regions.review.index(UNFAMILIAR)
    return int(np.argmax(regions.probabilities[:, winner] * (regions.winners == winner)))


def total(step: Step) -> float:
    """The value of a step's sum: its baseline plus the contributions of all its terms."""
    return (step.baseline or 0.0) + sum(term.contribution for term in step.terms)


def unlike_features(
    classifier: TextureClassifier, row: Table, cause: str
) -> dict[str, tuple[float, float]]:
    """The features that are the `cause` of withholding a class, with their ranges in training."""
    familiarity = classifier.image_profile().familiarity
    if familiarity is None:
        return {}
    values = row.named(familiarity.features).values[0]
    if cause != unfamiliarity_in_words(familiarity, values, classifier.declared):
        return {}  # It is its size, say, or its brightness.
    ranges = familiarity.ranges.T.tolist()
    return {familiarity.features[k]: tuple(ranges[k]) for k in familiarity.most_unlike(values)}


def totals_by_class(
    model: TableClassifier, steps: Sequence[Step], answer: int, precedents: Precedents | None
) -> list[dict[Any, list[float]]]:
    """For each of the `steps` to an answer, the values that its sum has for rows of each class.

    The rows are those of training or, without them, one row of medians for each class. A row counts
    only as long as it follows the same path, and at the sum where it leaves the path its total is
    below 0. An ensemble of trees gets no totals, since it is too slow to ask again for each row.
    """
    totals: list[dict[Any, list[float]]] = [{} for _ in steps]
    learner = model.learner_
    trees = learner.size_.get("trees", 0)
    if trees > 1 or all(step.baseline is None for step in steps):
        return totals
    for name, table in _rows_by_class(model, precedents).items():
        for row in model.fenced(model.selected(table)).values:
            for step, own, found in zip(steps, learner.reasons(row, answer), totals, strict=False):
                departs = trees == 1 and _branch(own) != _branch(step)
                if step.baseline is not None:
                    found.setdefault(name, []).append(-total(own) if departs else total(own))
                if departs:
                    break
    return totals


def _rows_by_class(model: TableClassifier, precedents: Precedents | None) -> dict[Any, Table]:
    if precedents:
        count = ROWS * model.learner_.size_.get("depth", 1)  # Few rows reach a deep question.
        return precedents.by_class(max(count // len(model.classes_), ROWS_PER_CLASS))
    medians, attributes = model.typical_, model.learner_.attributes_
    rows = zip(model.classes_.tolist(), medians[:, None], strict=True)
    return {name: Table(row, attributes) for name, row in rows if not np.isnan(row).all()}


def _branch(step: Step) -> Step:
    """The part of a step that is the same for all rows that go the same way."""
    terms = (replace(term, contribution=0) for term in step.terms if term.condition)
    return replace(step, terms=tuple(terms))

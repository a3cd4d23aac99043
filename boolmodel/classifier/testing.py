"""Score a fitted model on new data."""

from collections import Counter
from concurrent.futures import Executor
from dataclasses import replace
from difflib import get_close_matches
from typing import Any

import numpy as np

from boolmodel.classifier.calls import calls
from boolmodel.classifier.examples import as_dataset, without_unlabelled
from boolmodel.classifier.model import TextureClassifier
from boolmodel.classifier.runs import run_of
from boolmodel.classifier.table import TableClassifier
from boolmodel.core.arrays import Floats, first_best
from boolmodel.core.dataset import Dataset
from boolmodel.core.learner import Learner, encode_labels
from boolmodel.core.predictions import Predictions
from boolmodel.errors import BoolmodelError, check_number, note, raise_all
from boolmodel.evaluation.folds import Folds, numbered
from boolmodel.evaluation.results import SPECIFICITY, Evaluation
from boolmodel.files.text import value_key
from boolmodel.texture.batches import Images

NO_ANSWER = "(no cell found)"


def evaluate(
    model: TextureClassifier | TableClassifier | Learner,
    X: Any,
    y: Any = None,
    masks: Images | None = None,
    *,
    groups: Any = None,
    specificity: float = SPECIFICITY,
    segment: bool | None = None,
    min_confidence: float | None = None,
    executor: Executor | None = None,
) -> Evaluation:
    """Score a fitted model on rows that it has not learnt from.

    Every row counts with its most probable class, so withholding an answer cannot raise a score.
    The result's `review` says which rows `classify` would withhold or mark as unsure.

    Args:
        model: as `fit` or `load` gives it.
        X: a dataset; or images for a model of images, and else a table.
        y, masks, groups: each row's class, mask and patient, unless the dataset holds them.
        specificity: at which each class's sensitivity is given.
        segment, min_confidence, executor: as for `TextureClassifier.classify`.

    >>> from boolmodel import C45
    >>> tree = C45().fit([[1], [2], [3], [7], [8], [9]], list("aaabbb"))
    >>> evaluate(tree, [[0], [1], [2], [9]], list("aabb")).mean_class_accuracy
    0.75
    """
    check_number("specificity", specificity, 0, 1)
    steps = TableClassifier.around(model) if isinstance(model, Learner) else model
    classifier = TextureClassifier.around(steps)
    dataset = _labelled(X, y, masks, groups, images=classifier.profile_ is not None)
    known = classifier.classes_.tolist()
    labels = _spelt_as(known, dataset)
    if segment is None and not isinstance(X, Dataset):
        segment = False  # As in `predict`, arrays are never searched for cells unasked.
    regions, problems = classifier.regions_of(dataset, segment, executor)
    raise_all(list(problems.values()))
    answers = calls(dataset, classifier.answer(regions, min_confidence, executor), problems)

    # A class that the model lacks has a probability of 0, and a row without any answer is wrong.
    shares = _probabilities(answers)
    lost = np.isnan(shares).any(axis=1)
    classes = list(dict.fromkeys([*known, *labels])) + [NO_ANSWER] * bool(lost.any())
    probabilities = np.pad(np.nan_to_num(shares), ((0, 0), (0, len(classes) - len(known))))
    probabilities[lost, -1] = 1
    truth = numbered([*classes, *labels])[len(classes) :]

    dataset = regions if answers.votes is None else dataset
    rows = np.arange(len(dataset))
    blocks = dataset.folds and zip(dataset.folds, labels, strict=True)
    units = numbered(dataset.groups or blocks or rows)
    plan = f"none; a fitted model is tested on {len(rows):,} rows"
    folds = Folds(np.zeros((1, len(rows)), int), rows, units, None, plan)
    run = replace(run_of(classifier.model_, regions.features), tested=len(rows))
    found = np.array(classes), truth, probabilities[None]
    return Evaluation(dataset, *found, folds, [run], specificity, answers.review)


def _labelled(X: Any, y: Any, masks: Any, groups: Any, *, images: bool) -> Dataset:
    """The rows that have a class. Unlike in training, one class is enough."""
    dataset = as_dataset(X, None, masks, groups, images=images)
    if y is not None:
        classes, index = encode_labels(y, len(dataset), None)
        dataset = dataset.having(label=np.array([*classes.tolist(), None], object)[index])
    if all(label is None for label in dataset.labels):
        raise BoolmodelError(f"{dataset.place} has no labelled row; give classes, or use predict")
    return without_unlabelled(dataset)


def _spelt_as(classes: list[Any], dataset: Dataset) -> list[Any]:
    """Each row's label as the model spells it. A label that the model lacks stays as it is."""
    by_key = {value_key(str(name)): name for name in classes}
    counts, listed = Counter(dataset.labels), ", ".join(map(str, classes))
    spelt = {x: x if x in classes else by_key.get(value_key(str(x))) for x in counts}
    if all(name is None for name in spelt.values()):
        raise BoolmodelError(
            f"{dataset.place} has the classes {', '.join(map(str, counts)):.200}, and the model "
            f"knows only {listed}; rename them, or name the column of classes with --target"
        )
    absent = [key for key, name in by_key.items() if name not in spelt.values()]
    for label in [label for label, name in spelt.items() if name is None]:
        key = value_key(str(label))
        # "type 1" and "type 7" are close in spelling, yet surely different classes.
        rivals = [other for other in absent if _digits(other) == _digits(key)]
        for close in get_close_matches(key, rivals, n=1, cutoff=0.8):
            raise BoolmodelError(
                f"{dataset.place} has the class {label!r}, and the model has {by_key[close]!r}; "
                "spell it as the model does, or give it a clearly different name"
            )
        note(f"the model has no class {label!r}, so its {counts[label]:,} rows count as mistakes")
        spelt[label] = label
    return [spelt[label] for label in dataset.labels]


def _digits(text: str) -> list[str]:
    return [letter for letter in text if letter.isdigit()]


def _probabilities(answers: Predictions) -> Floats:
    """Each row's probabilities. For a field they are shares of all votes, unfamiliar ones too."""
    if answers.votes is None:
        return answers.probabilities
    regions = answers.by_region
    origins = np.array([region.origin for region in regions.samples], int)
    votes, sums = np.zeros((2, *answers.probabilities.shape))
    np.add.at(votes, (origins, first_best(regions.probabilities)), 1)
    np.add.at(sums, origins, regions.probabilities)
    counts = votes.sum(axis=1, keepdims=True)
    means = sums / np.where(counts > 0, counts, np.nan)
    # The mean probability counts as one more vote, which settles a tie as `vote` does.
    return np.asarray(np.where(counts > 1, (votes + means) / (counts + 1), means))

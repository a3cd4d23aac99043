"""The pictures of an evaluation's report: each class's samples, mistakes and typical features."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from boolmodel.classifier import TextureClassifier
from boolmodel.classifier.wording import capitalised, features_of, rounded
from boolmodel.core.arrays import Array, Ints
from boolmodel.evaluation.folds import NEVER_TESTED
from boolmodel.evaluation.results import Evaluation
from boolmodel.files.samples import load_sample
from boolmodel.report import html
from boolmodel.report.pictures import feature_tile, region_tile
from boolmodel.report.tables import percent

SIDE = 136  # of a tile, in pixels
SAMPLES, MISTAKES = 7, 7  # of each class


def samples(classifier: TextureClassifier, result: Evaluation) -> Iterator[object]:
    """Some images of each class."""
    brighten = _may_brighten(classifier)
    tile = partial(_tile, classifier, result, brighten)
    masked = any(sample.mask is not None for sample in result.dataset)
    yield (
        "Evenly spaced through each class."
        + " Each is brightened by itself." * brighten
        + " A mask is outlined in blue." * masked
    )
    for label, members in _classes(result):
        places = np.linspace(0, len(members) - 1, min(SAMPLES, len(members))).astype(int)
        yield html.tag("h3", f"{label}: {len(members):,} images")
        yield html.row(*(html.figure(tile(row), _name(result, row)) for row in members[places]))


def worst_mistakes(result: Evaluation, rows: Ints) -> list[tuple[int, Any, float]]:
    """Those of `rows` that were surest of a wrong class: the row, that class and its confidence."""
    predicted = result.predicted[:, rows]
    wrong = (predicted != result.truth[rows]) & (predicted != NEVER_TESTED)
    sureness = np.where(wrong, result.probabilities[:, rows].max(axis=2), 0)
    repeat, worst = sureness.argmax(axis=0), sureness.max(axis=0)
    order = np.argsort(-worst, kind="stable")[: min(np.count_nonzero(worst), MISTAKES)]
    return [(int(rows[i]), result.classes[predicted[repeat[i], i]], float(worst[i])) for i in order]


def mistakes(classifier: TextureClassifier, result: Evaluation) -> Iterator[object]:
    """The worst mistakes of each class, as pictures or, for a table, as a list."""
    found = [(label, worst_mistakes(result, members)) for label, members in _classes(result)]
    found = [(label, worst) for label, worst in found if worst]
    if not found:
        yield "There were none."
        return
    yield "Of each class, the test rows that were surest of another. Check their labels first."
    if result.dataset.samples[0].image is None:
        rows = [
            [_name(result, row), label, answer, percent(confidence)]
            for label, worst in found
            for row, answer, confidence in worst
        ]
        yield html.table(["", "true class", "taken for", "confidence"], rows, words=(0, 1, 2))
        return
    tile = partial(_tile, classifier, result, _may_brighten(classifier))
    for label, worst in found:
        figures = [
            html.figure(tile(row), f"{answer}, {percent(confidence)}", _name(result, row))
            for row, answer, confidence in worst
        ]
        yield html.tag("h3", f"{label}, taken for")
        yield html.row(*figures)


def feature_by_class(
    classifier: TextureClassifier, result: Evaluation, name: str
) -> Iterator[object]:
    """What a feature measures, in the image of each class that has the median value."""
    values, figures = result.dataset.features.named([name]).values[:, 0], []
    feature = features_of(classifier)[name]
    for label, members in _classes(result):
        row = members[np.argsort(values[members], kind="stable")[(len(members) - 1) // 2]]
        _, image, mask = classifier.reader().cutout(result.dataset.samples[row])
        pixels = classifier.descriptor_.measured_set(name, image, mask)
        tile = feature_tile(image, mask, pixels, SIDE, brighten="brightness" not in feature.needs)
        figures.append(html.figure(tile, label, rounded(values[row])))
    yield html.tag("h3", capitalised(feature.title))
    shown = "" if pixels is None else " Yellow is the set measured."
    yield f"The {feature.meaning}, in each class's median example.{shown}"
    yield html.row(*figures)


def _classes(result: Evaluation) -> Iterator[tuple[object, Ints]]:
    """Each class that occurs, with its rows."""
    return ((result.classes[k], np.flatnonzero(result.truth == k)) for k in np.unique(result.truth))


def _may_brighten(classifier: TextureClassifier) -> bool:
    """Whether tiles may be brightened: not if the most important feature is about brightness."""
    learner = classifier.model_.learner_
    foremost = learner.attributes_[int(learner.feature_importances_.argmax())].name
    return "brightness" not in classifier.declared[foremost].needs


def _name(result: Evaluation, row: int) -> str:
    """How the user can find a row. It gives away no more of a path than the last folder."""
    sample = result.dataset.samples[row]
    if sample.image is None:
        return f"{'test ' * sample.is_test}row {sample.origin + 1}"
    name = "/".join(sample.image.parts[-2:]) if isinstance(sample.image, Path) else sample.place
    return name + ("" if sample.mask_value is None else f", region {sample.mask_value}")


def _tile(classifier: TextureClassifier, result: Evaluation, brighten: bool, row: int) -> Array:
    sample, reader = result.dataset.samples[row], classifier.reader()
    if sample.appearance or sample.mask_value:
        _, image, mask = reader.cutout(sample)
    else:  # The row is a whole field, whose regions have voted.
        image, labels = load_sample(sample, reader.channel, reader.page)
        mask = None if labels is None else labels != 0
    return region_tile(image, mask, SIDE, brighten=brighten)

"""Why a model gave its answer: `explain` for an image, and `explain_row` for a row of a table."""

from dataclasses import replace
from statistics import median
from typing import Any

import numpy as np

from boolmodel.classifier import TextureClassifier
from boolmodel.classifier.cutouts import Cutout
from boolmodel.classifier.evidence import examples_at, gather
from boolmodel.classifier.examples import as_dataset
from boolmodel.classifier.precedents import Precedents
from boolmodel.classifier.reasons import Subject, choose_subject, totals_by_class, unlike_features
from boolmodel.classifier.table import TableClassifier
from boolmodel.core.arrays import Array, first_best
from boolmodel.core.dataset import Dataset
from boolmodel.core.predictions import NO_CLASS, UNFAMILIAR
from boolmodel.core.reasons import Term
from boolmodel.errors import BoolmodelError, check_number
from boolmodel.report.account import Explanation, Group, Reason, Stage
from boolmodel.report.grouping import grouped
from boolmodel.report.wording import features_of
from boolmodel.table import Table
from boolmodel.texture.channels import PerChannel
from boolmodel.texture.descriptor import Feature
from boolmodel.texture.words import describe_texture
from boolmodel.tree.learner import TreeLearner

__all__ = ["Explanation", "Reason", "explain", "explain_row"]

SIMILAR = 6  # training examples


def explain(
    classifier: TextureClassifier,
    image: Array | Dataset,
    mask: Array | None = None,
    *,
    training: Dataset | tuple[Any, ...] | Precedents | None = None,
    mask_value: int | None = None,
    segment: bool | None = None,
    min_confidence: float | None = None,
) -> Explanation:
    """Why `classifier.classify([image], [mask])` answers as it does.

    Args:
        classifier: a fitted model.
        image: an array, or a dataset of one row.
        mask: the region, or a label image.
        training: what the model learnt from, as a dataset or as the arguments of `fit` in a tuple.
            It adds real examples. To explain many images, give `classifier.measure(dataset)`,
            which is not measured again.
        mask_value: which of several regions to explain; by default the surest of those that voted
            for the image's class.
        segment, min_confidence: as for `classify`.

    Returns:
        An explanation, which prints as text and displays itself in a notebook. Each of its
        `reasons` has a `feature`, `title`, `meaning`, `value`, `condition`, `typical` and `pixels`.

    >>> from boolmodel import sample_textures
    >>> images, labels = sample_textures(per_class=10)
    >>> explain(TextureClassifier().fit(images, labels), images[0]).label
    'coarse-dense'
    """
    if not isinstance(classifier, TextureClassifier):
        raise BoolmodelError("explain needs a fitted TextureClassifier; for a table, explain_row")
    if not isinstance(image, Dataset):
        image, segment = as_dataset([image], masks=[mask]), bool(segment)
    elif mask is not None:
        raise BoolmodelError("a mask goes with an array; a dataset has its own")
    check_number("the number of rows to explain", len(image), 1, 1)
    subject = choose_subject(classifier, image, mask_value, segment, min_confidence)
    precedents = _precedents(classifier, training, images=True)
    regions, row, region = subject.call.by_region, subject.row, subject.cutout
    why = replace(
        _answer(classifier, row, region, precedents),
        review=regions.review[subject.index],
        cause=regions.causes[subject.index],
        remarks=_remarks(subject, mask_value),
    )
    if why.review != UNFAMILIAR:
        return _with_stages(why, classifier, row, precedents)
    ranges, features = unlike_features(classifier, row, why.cause), features_of(classifier)
    unlike = (
        Reason(**vars(evidence), declared=features[name], seen=ranges[name])
        for name, evidence in gather(classifier, [*ranges], row, region, precedents).items()
    )
    return replace(why, label=None, unlike=tuple(unlike))


def explain_row(
    model: TextureClassifier | TableClassifier,
    X: Any,
    row: int = 0,
    *,
    training: Dataset | tuple[Any, ...] | None = None,
) -> Explanation:
    """Why the model answers as it does for one row, counted from 0, of a feature table.

    `training` is a dataset or the pair (X, y) that the model learnt from, and adds similar rows,
    which are numbered from 1.
    """
    classifier = TextureClassifier.around(model)
    table = classifier.model_.selected(X)
    check_number("row", row, 0, len(table) - 1, whole=True)
    precedents = _precedents(classifier, training, images=False)
    table = table.rows(slice(row, row + 1))
    why = _answer(classifier, table, None, precedents)
    return _with_stages(why, classifier, table, precedents)


def _precedents(classifier: TextureClassifier, training: Any, *, images: bool) -> Precedents | None:
    if training is None or isinstance(training, Precedents):
        return training
    if isinstance(training, tuple) and 2 <= len(training) <= 4:
        training = as_dataset(*training, images=images)
    if not isinstance(training, Dataset):
        raise BoolmodelError(
            "training must be what read_dataset gives, or a tuple such as (images, labels, masks)"
        )
    return Precedents.of(classifier, training)


def _remarks(subject: Subject, mask_value: int | None) -> tuple[str, ...]:
    """Which region is explained, and why that one."""
    call, regions = subject.call, subject.call.by_region
    region = f"Region {regions.samples[subject.index].mask_value}"
    if mask_value is not None:
        return (f"{region}:",)
    if len(regions) == 1:
        return ()
    if call.winners[0] == NO_CLASS:
        return f"The image gets no class: {call.causes[0]}.", f"{region} is one of them:"
    votes = np.count_nonzero(regions.winners == call.winners[0])
    doubt = f" That is {call.review[0]}: {call.causes[0]}." * bool(call.review[0])
    return (
        f"The image is {call.predicted[0]}, by {votes:,} votes of its {len(regions):,} regions."
        + doubt,
        f"{region} is the surest of these (--mask-value chooses another):",
    )


def _answer(
    classifier: TextureClassifier, row: Table, region: Cutout | None, precedents: Precedents | None
) -> Explanation:
    """An explanation with its class, probabilities and similar examples, but no reasons yet."""
    model, classes = classifier.model_, classifier.classes_.tolist()
    probabilities = model.predict_proba(row)[0].clip(0, 1)
    shares = dict(zip(classes, probabilities.tolist(), strict=True))
    size = classifier.profile_.pixel_size if classifier.profile_ else None
    why = Explanation(classes[int(first_best(probabilities))], shares, pixel_size=size)
    if precedents:
        known = {*row.names} & {*precedents.table.names}
        compared = row.named(name for name in classifier.needed_ if name in known)
        rows = precedents.most_similar(compared, SIMILAR)
        why = replace(why, similar=tuple(examples_at(precedents, rows).values()))
    if region is None:
        return why
    descriptor = classifier.descriptor_
    words = None if isinstance(descriptor, PerChannel) else describe_texture(*region[1:])
    return replace(why, region=region, descriptor=descriptor, description=words)


def _with_stages(
    why: Explanation, classifier: TextureClassifier, row: Table, precedents: Precedents | None
) -> Explanation:
    """Add the learner's steps to the answer, each with its strongest terms as reasons."""
    model, declared = classifier.model_, features_of(classifier)
    row = model.selected(row)
    features = [declared.get(name) or Feature(name, "") for name in row.names]
    answer = [*why.probabilities].index(why.label)
    values = model.fenced(row).values[0]
    steps = model.learner_.reasons(values, answer)
    kinds = [grouped(step, features) for step in steps]
    names = [row.names[t.column] for some in kinds for kind in some for t in kind.strongest]
    evidence = gather(classifier, names, row, why.region, precedents)

    def takes_all_branches(term: Term) -> bool:
        is_missing = term.condition is not None and bool(np.isnan(values[term.column]))
        return is_missing and isinstance(model.learner_, TreeLearner)

    def reason(term: Term) -> Reason:
        return Reason(
            **vars(evidence[row.names[term.column]]),
            declared=features[term.column],
            condition=term.condition,
            contribution=term.contribution,
            takes_all_branches=takes_all_branches(term),
        )

    stages, left = [], sorted(why.probabilities, key=lambda k: -why.probabilities[k])
    totals = totals_by_class(model, steps, answer, precedents)
    is_divided = False  # Once a row has taken several branches, one path rules out nothing.
    for found, some, others in zip(steps, kinds, totals, strict=True):
        is_divided = is_divided or any(map(takes_all_branches, found.terms))
        step = replace(found, ruled_out=()) if is_divided else found
        groups = (Group(*kind[:3], tuple(map(reason, kind.strongest))) for kind in some)
        rivals = [*step.ruled_out]
        if not rivals and len(steps) > 1:  # The classes it speaks against remain on both sides.
            rivals = [k for k in left if k in others and k != why.label and median(others[k]) < 0]
        classes = sorted(left, key=lambda k: (k != why.label, k not in rivals))
        stages.append(Stage(step, tuple(groups), classes, rivals, others))
        left = [k for k in left if k not in step.ruled_out]
    return replace(why, stages=tuple(stages))

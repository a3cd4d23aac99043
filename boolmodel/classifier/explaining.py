"""Build the `Explanation` of an answer: `explain` for an image, `explain_row` for a row of a table.

The learner gives its steps, whose terms are columns and points. Here the terms are grouped, and the
strongest become reasons, each with its value, its pixels and its range in training.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from math import isnan
from statistics import median
from typing import Any

import numpy as np

from boolmodel.classifier.arguments import as_dataset
from boolmodel.classifier.exemplars import Exemplars, as_exemplars
from boolmodel.classifier.explanation import Explanation, Group, Reason, Stage, points_of, total_of
from boolmodel.classifier.extract import Region
from boolmodel.classifier.model import TextureClassifier
from boolmodel.classifier.predict import predict
from boolmodel.classifier.profile import Spread
from boolmodel.classifier.summary import Comparison, compare, number_beside, runners_up
from boolmodel.classifier.table import TableClassifier
from boolmodel.classifier.wording import features_of
from boolmodel.core.arrays import Array, Floats
from boolmodel.core.dataset import Dataset, Sample
from boolmodel.core.predictions import NO_CLASS, UNFAMILIAR, Cause, Predictions
from boolmodel.core.reasons import Step, Term
from boolmodel.errors import BoolmodelError, check_choice, check_number
from boolmodel.table import Table
from boolmodel.texture.descriptor import Feature
from boolmodel.tree.c45 import TreeLearner

LONGEST_UNGROUPED = 24  # terms of a sum
MOST_GROUPS, COVERAGE, REASONS_PER_GROUP = 6, 0.9, 2
FAMILY_TITLES = {  # for the families whose names do not speak for themselves
    "objects": "whole bright and dark objects",
    "contrast": "strength of contrast",
    "tones": "bright and dark parts",
    "spots": "bright and dark spots",
    "relief": "lines, peaks and valleys",
    "overlap": "which structures lie together",
    "place": "where the spots and edges lie",
    "shape": "shape of the region",
}


def explain(
    classifier: TextureClassifier,
    image: Array | Dataset,
    mask: Array | None = None,
    *,
    against: Any = None,
    training: Dataset | tuple[Any, ...] | Exemplars | None = None,
    mask_value: int | None = None,
    segment: bool | None = None,
    min_confidence: float | None = None,
) -> Explanation:
    """Why `classifier.classify([image], [mask])` answers as it does.

    Args:
        classifier: a fitted model.
        image: an array, or a dataset of one row.
        mask: the region, or a label image.
        against: the class that the opening sentence compares it with; by default the runner-up.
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
    call = classifier.classify(
        image, segment=segment, min_confidence=min_confidence, keep_pixels=True
    )
    if call.unreadable:
        raise BoolmodelError(call.causes[0])
    if call.rows_with(Cause.NO_CELLS):
        raise BoolmodelError(f"{image[0].place}: {call.causes[0]}")
    index = _chosen_region(call, mask_value)
    exemplars = as_exemplars(classifier, training, images=True)
    why = _explanation(classifier, call.by_region, index, exemplars, against)
    return replace(why, remarks=_remarks(call, index, mask_value))


def explain_row(
    model: TextureClassifier | TableClassifier,
    X: Any,
    row: int = 0,
    *,
    against: Any = None,
    training: Dataset | tuple[Any, ...] | None = None,
) -> Explanation:
    """Why the model answers as it does for one row, counted from 0, of a feature table.

    `training` is a dataset or the pair (X, y) that the model learnt from, and adds similar rows,
    which are numbered from 1. `against` is as for `explain`.
    """
    classifier = TextureClassifier.around(model)
    table = classifier.model_.selected(X)
    check_number("row", row, 0, len(table) - 1, whole=True)
    chosen = Dataset((Sample(),), table.rows(slice(row, row + 1)))
    answers = predict(classifier.model_, chosen, [None], min_confidence=0)
    exemplars = as_exemplars(classifier, training, images=False)
    return _explanation(classifier, answers, 0, exemplars, against)


def _chosen_region(call: Predictions, mask_value: int | None) -> int:
    """The index of the region asked for, or else of the one that best stands for the image."""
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


def _remarks(call: Predictions, index: int, mask_value: int | None) -> tuple[str, ...]:
    """Which region is explained, and why that one."""
    regions = call.by_region
    region = f"Region {regions.samples[index].mask_value}"
    if mask_value is not None:
        return (f"{region}:",)
    if len(regions) == 1:
        return ()
    if call.winners[0] == NO_CLASS:
        return f"The image gets no class: {call.causes[0]}.", f"{region} is one of them:"
    votes = np.count_nonzero(regions.winners == call.winners[0])
    vote = f"The image is {call.predicted[0]}, by {votes:,} votes of its {len(regions):,} regions."
    doubt = f" That is {call.review[0]}: {call.causes[0]}." if call.review[0] else ""
    return vote + doubt, f"{region} is the surest of these (--mask-value chooses another):"


def _explanation(
    classifier: TextureClassifier,
    answers: Predictions,
    index: int,
    exemplars: Exemplars | None,
    against: Any,
) -> Explanation:
    """Explain one of the `answers`, which are those for measured regions or for rows of a table."""
    assert answers.table is not None
    sample, row = answers.samples[index], answers.table.rows(slice(index, index + 1))
    profile, probabilities = classifier.profile_, answers.probabilities[index].tolist()
    region = classifier.extractor().region(sample) if profile and sample.appearance else None
    if against is not None:
        check_choice("--against", str(against), [str(k) for k in classifier.classes_.tolist()])
    why = Explanation(
        answers.predicted[index],
        dict(zip(answers.classes.tolist(), probabilities, strict=True)),
        similar=exemplars.most_similar(row) if exemplars else (),
        review=answers.review[index],
        cause=answers.causes[index],
        region=region,
        descriptor=classifier.descriptor_ if region else None,
        pixel_size=profile.pixel_size if profile else None,
    )
    if why.label is not None:
        why = replace(why, stages=_stages(why, classifier, row, exemplars))
        comparisons = _comparisons(why, classifier, row, against)
        names = [d.feature.name for comparison in comparisons for d in comparison.differences]
        mentioned = tuple(_reasons(classifier, names, row, region, exemplars).values())
        return replace(why, comparisons=comparisons, mentioned=mentioned)
    if index in answers.rows_with(Cause.TEXTURE):
        return replace(why, unlike=_unlike(classifier, row, region, exemplars))
    return why  # It is unfamiliar by its size, say, which no feature shows.


def _comparisons(
    why: Explanation, classifier: TextureClassifier, row: Table, against: Any
) -> tuple[Comparison, ...]:
    """The comparison with the class named, or else with the runner-up and then with all others."""
    model, names = classifier.model_, [str(name) for name in why.probabilities]
    values, answer = _with_counts(classifier, row, why.region), names.index(str(why.label))
    if against is not None:
        if str(against) == names[answer]:
            raise BoolmodelError(f"the answer is {against}; give --against another class")
        return (compare(classifier, values, answer, [names.index(str(against))]),)
    others = runners_up(model.learner_, values, answer)
    if not others:
        return ()
    points = defaultdict[str, float](float)
    for term in (term for stage in why.stages for term in stage.step.terms):
        points[model.learner_.attributes_[term.column].name] += term.contribution
    # No sentence may cite what the steps below it count against the answer.
    opposed = {name for name, total in points.items() if total < 0}
    first = compare(classifier, values, answer, others[:1], opposed)
    cited = {difference.feature.name for difference in first.differences}
    said = {difference.words for difference in first.differences}
    cited |= {name for name, feature in features_of(classifier).items() if feature.none in said}
    second = compare(classifier, values, answer, others, opposed | cited, visible_only=True)
    return (first, second) if others[1:] and second.differences else (first,)


def _with_counts(classifier: TextureClassifier, row: Table, region: Region | None) -> Floats:
    """The learner's values, with the number of objects beside each size that it uses."""
    model = classifier.model_
    table = model.fenced(model.selected(row))
    values: Floats = table.values[0].copy()
    if region and region.mask is not None:
        declared, used = classifier.declared, model.learner_.attributes_used_
        unused = {number_beside(declared[name]) for name in used}.difference(used)
        if names := [name for name in table.names if name in unused]:
            [counts] = classifier.descriptor_.transform(
                [region.image], [region.mask], features=names
            )
            values[[table.names.index(name) for name in names]] = counts
    return values


def _unlike(
    classifier: TextureClassifier, row: Table, region: Region | None, exemplars: Exemplars | None
) -> tuple[Reason, ...]:
    """The features that make a texture unfamiliar, each with its range in training."""
    novelty = classifier.image_profile().novelty
    assert novelty is not None
    columns = novelty.most_unlike(row.named(novelty.features).values[0])
    ranges = {novelty.features[c]: tuple(novelty.ranges[:, c].tolist()) for c in columns}
    reasons = _reasons(classifier, list(ranges), row, region, exemplars)
    return tuple(replace(reasons[name], seen=seen) for name, seen in ranges.items())


def _stages(
    why: Explanation, classifier: TextureClassifier, row: Table, exemplars: Exemplars | None
) -> tuple[Stage, ...]:
    """The learner's steps towards the answer, each with its strongest terms as reasons."""
    model, declared = classifier.model_, features_of(classifier)
    row = model.selected(row)
    values, answer = model.fenced(row).values[0], list(why.probabilities).index(why.label)
    steps = model.learner_.reasons(values, answer)
    features = [declared.get(name) or Feature(name, "") for name in row.names]
    groupings = [group_terms(step.terms, features) for step in steps]
    shown = [t for groups in groupings for _, terms in groups for t in terms[:REASONS_PER_GROUP]]
    names = [row.names[term.column] for term in shown]
    reasons = _reasons(classifier, names, row, why.region, exemplars)

    def reason(term: Term) -> Reason:
        is_missing = term.condition is not None and isnan(values[term.column])
        return replace(
            reasons[row.names[term.column]],
            condition=term.condition,
            contribution=term.contribution,
            takes_all_branches=is_missing and isinstance(model.learner_, TreeLearner),
        )

    stages, left = [], sorted(why.probabilities, key=lambda k: -why.probabilities[k])
    all_totals = totals_by_class(model, steps, answer, exemplars)
    is_divided = False  # Once a row has taken several branches, one path rules out nothing.
    for step, grouping, totals in zip(steps, groupings, all_totals, strict=True):
        groups = tuple(
            Group(name, len(terms), points_of(terms), tuple(map(reason, terms[:REASONS_PER_GROUP])))
            for name, terms in grouping
        )
        is_divided = is_divided or any(group.reasons[0].takes_all_branches for group in groups)
        ruled_out = () if is_divided else step.ruled_out
        rivals = list(ruled_out)
        if not rivals and len(steps) > 1:  # The classes it speaks against remain on both sides.
            rivals = [k for k in left if k in totals and k != why.label and median(totals[k]) < 0]
        classes = sorted(left, key=lambda k: (k != why.label, k not in rivals))
        stages.append(Stage(replace(step, ruled_out=ruled_out), groups, classes, rivals, totals))
        left = [k for k in left if k not in ruled_out]
    return tuple(stages)


def _reasons(
    classifier: TextureClassifier,
    names: list[str],
    row: Table,
    region: Region | None,
    exemplars: Exemplars | None,
) -> dict[str, Reason]:
    """A reason for each named feature, as yet without its part in the answer."""
    model, declared, classes = classifier.model_, features_of(classifier), classifier.classes_
    names, used = list(dict.fromkeys(names)), model.fenced(model.selected(row))
    spread = classifier.profile_.spread if classifier.profile_ else None
    if spread is None and exemplars:
        spread = Spread.of(exemplars.table.named(names), exemplars.regions.labels, classes.tolist())
    elif spread is None:  # Models of tables, and of format version 1, keep only the medians.
        spread = Spread(used.names, np.stack([model.typical_] * 3))
    sets = classifier.descriptor_.measured_sets(names, region.image, region.mask) if region else {}
    return {
        name: Reason(
            declared.get(name) or Feature(name, ""),
            _value(row, name),
            _value(used if name in used.names else row, name),
            spread.of_feature(name, classes.tolist()) if name in spread.features else {},
            sets.get(name),
            exemplars.low_and_high(name) if exemplars else (),
            pixel_size=classifier.profile_.pixel_size if classifier.profile_ else None,
        )
        for name in names
    }


def _value(row: Table, name: str) -> float | str | None:
    column = row.named([name])
    number, nominal = float(column.values.item()), column.attributes[0].values
    if isnan(number):
        return None
    return nominal[int(number)] if nominal else number


def group_terms(terms: Sequence[Term], features: Sequence[Feature]) -> list[tuple[str, list[Term]]]:
    """The name and the terms of each group to show, the largest group and strongest term first.

    In a long sum many similar features each add a little, so they are grouped by family or, if all
    are of one family, by quantity. Groups are taken until their points, for or against, make up
    90 % of those of all groups, but no more than six. `features` declares the learner's columns.
    """
    has_families = len({features[term.column].family for term in terms}) > 1
    members: dict[str | int, list[Term]] = {}
    for term in terms:
        feature = features[term.column]
        family = FAMILY_TITLES.get(feature.family, feature.family)
        name = family if has_families else feature.quantity
        key = name if name and len(terms) > LONGEST_UNGROUPED else term.column
        members.setdefault(key, []).append(term)
    groups = []
    for key, own in sorted(members.items(), key=lambda pair: -abs(points_of(pair[1]))):
        added = points_of(own)
        strongest_first = sorted(own, key=lambda term: -term.contribution * added)
        groups.append((str(key) if len(own) > 1 else "", strongest_first))
    sizes = [abs(points_of(own)) for _, own in groups]
    enough = (n for n in range(1, MOST_GROUPS) if sum(sizes[:n]) >= COVERAGE * sum(sizes))
    count = next(enough, MOST_GROUPS)
    return groups if len(groups) == count + 1 else groups[:count]  # "All others" are two or more.


def totals_by_class(
    model: TableClassifier, steps: Sequence[Step], answer: int, exemplars: Exemplars | None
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
    if exemplars:
        tables = exemplars.sample_by_class()
    else:
        medians = zip(model.classes_.tolist(), model.typical_[:, None], strict=True)
        tables = {k: Table(x, learner.attributes_) for k, x in medians if not np.isnan(x).all()}
    for name, table in tables.items():
        for row in model.fenced(model.selected(table)).values:
            for step, own, found in zip(steps, learner.reasons(row, answer), totals, strict=False):
                departs = own.branch != step.branch
                if step.baseline is not None:
                    found.setdefault(name, []).append(-total_of(own) if departs else total_of(own))
                if departs:
                    break
    return totals

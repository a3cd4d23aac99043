"""What sets a row, or a typical member of a class, apart from other classes in a model's eyes.

The *lead* of the answer a over some rivals R is a difference of log-probabilities:

    L(x) = log p_a(x) - mean over k in R of log p_k(x)

A feature is a *difference* if the lead falls both when its value is withheld and when it is
replaced by the rivals' median. In a scorecard, the first fall is just the feature's points. So
one rule serves every learner.
"""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from boolmodel.classifier.model import TextureClassifier
from boolmodel.classifier.wording import features_of, in_units, listed
from boolmodel.core.arrays import EPSILON, Floats, percentiles
from boolmodel.core.learner import Learner
from boolmodel.table import Table
from boolmodel.texture.descriptor import Feature

MOST_NAMED = 3  # differences in a sentence
MOST_TRIED = 200  # features; each costs two predictions
OBSCURE = 0.02  # The fall of a feature counts for this, to the power of its `cost` ...
REPEATED = 0.5  # ... and this much less once its family has been named, unless its cost is 0.
MIDST = 0.25  # times the range of the rivals' medians, on either side of the middle one
SLIGHT = 0.1  # A fall below this share of the largest is not worth a mention.
VISIBLE = 0.1  # The eye misses a difference below this share of the larger value.


class Difference(NamedTuple):
    """A feature that speaks for the answer, with its value and the rivals' median."""

    feature: Feature
    value: float | str
    typical: float  # NaN if the feature is nominal
    counts: tuple[float, float] | None = None  # beside a size of objects, their number in both

    @property
    def words(self) -> str:
        """A phrase that fits "It has ...".

        >>> Difference(Feature("age", ""), 71, 50).words
        'higher age'
        """
        title = self.feature.title or self.feature.name
        if isinstance(self.value, str):
            return f"{title} = {self.value}"
        if self.value == 0 and self.feature.none:
            return self.feature.none
        if self.value > self.typical:
            return self.feature.more or f"higher {title}"
        return self.feature.less or f"lower {title}"

    def phrase(self, pixel_size: float | None) -> str:
        """The `words` and both numbers, with as many digits as tell them apart.

        >>> size = Feature("spots_width", "", more="larger spots", unit="px")
        >>> Difference(size, 9.6, 4, counts=(1, 10)).phrase(None)
        'larger spots (1 of 9.6 px against 10 of 4 px)'
        """
        if isinstance(self.value, str):
            return self.words
        texts = (
            [in_units(x, self.feature.unit, pixel_size, digits) for x in (self.value, self.typical)]
            for digits in range(2, 18)
        )
        own, other = next(pair for pair in texts if pair[0] != pair[1])
        if self.counts is None:
            return f"{self.words} ({own.partition(' ')[0]} against {other})"
        of = "of up to" if self.feature.name.endswith("_largest") else "of"
        own, other = (
            f"{count:g} {of} {size}" if count else "0"
            for count, size in zip(self.counts, (own, other), strict=True)
        )
        return f"{self.words} ({own} against {other})"


@dataclass(frozen=True)
class Comparison:
    """The differences from some classes, the weightiest first."""

    rivals: tuple[Any, ...]
    differences: tuple[Difference, ...]
    pixel_size: float | None = None  # in microns

    @property
    def phrases(self) -> str:
        return listed([difference.phrase(self.pixel_size) for difference in self.differences])

    def __str__(self) -> str:
        rivals = self.rivals[0] if len(self.rivals) == 1 else "the other classes"
        if not self.differences:
            return f"No single measurement sets it apart from {rivals}."
        return f"Compared with {rivals}, it has {self.phrases}."


def compare(
    classifier: TextureClassifier,
    values: Floats,
    answer: int,
    rivals: Sequence[int],
    left_out: Collection[str] = (),
    *,
    visible_only: bool = False,
) -> Comparison:
    """How a row of the learner's `values` differs from the `rivals`.

    Classes are given by their numbers. The features named in `left_out` are not used.
    A difference too small to see is named only if no other speaks, and never with `visible_only`.
    """
    learner, declared = classifier.model_.learner_, features_of(classifier)
    features = [declared.get(a.name) or Feature(a.name, "") for a in learner.attributes_]
    medians = classifier.model_.typical_[list(rivals)]
    typical = _medians(medians)
    priority = np.array([OBSCURE**feature.cost for feature in features])
    importances = priority * learner.feature_importances_
    tried = np.argsort(-importances, kind="stable")[: min(MOST_TRIED, (importances > 0).sum())]

    def falls(substitutes: Floats) -> Floats:
        rows = np.tile(values, (1 + len(tried), 1))
        rows[1 + np.arange(len(tried)), tried] = substitutes[tried]
        leads = _leads(learner, rows, answer, rivals)
        return np.asarray(leads[0] - leads[1:])

    # A missing value may take the same branch of a threshold, which speaks all the same.
    steps = learner.reasons(values, answer)
    tested = [term.column for step in steps for term in step.terms if term.condition]
    withheld, replaced = falls(np.full(len(values), np.nan)), falls(typical)
    speaks = (withheld > EPSILON) | np.isin(tried, tested)
    speaks &= (replaced > EPSILON) & ~np.isnan(values[tried])
    if len(rivals) > 1:  # A value in their midst sets nothing apart.
        span = np.fmax.reduce(medians) - np.fmin.reduce(medians)
        speaks &= ~(abs(values - typical) < MIDST * span)[tried]
    weights = speaks * (withheld.clip(0) + replaced) * priority[tried]
    allowed = np.array([features[c].name not in left_out for c in tried], dtype=bool)
    if declared:  # A table's column may have any zero, as a temperature has, so no ratio tells.
        visible = (abs(values - typical) >= VISIBLE * np.maximum(abs(values), abs(typical)))[tried]
        if visible_only or (weights * visible > _least(weights * visible))[allowed].any():
            weights *= visible
    least = _least(weights)
    weights *= allowed
    counts = {
        f.name: (float(x), float(y))
        for f, x, y in zip(features, values, typical, strict=True)
        if f.family == "objects" and not np.isnan(x + y)
    }
    found: dict[str, Difference] = {}  # by their words, which several features may share
    while len(found) < MOST_NAMED and weights.max(initial=0) > least:
        best = weights.argmax()
        column, nominal = tried[best], learner.attributes_[tried[best]].values
        value = nominal[int(values[column])] if nominal else float(values[column])
        numbers = counts.get(number_beside(features[column]))
        difference = Difference(features[column], value, float(typical[column]), numbers)
        if nominal or not np.isnan(difference.typical):
            found.setdefault(difference.words, difference)
        weights[best] = 0
        if (family := difference.feature.family) and difference.feature.cost:
            weights[[features[c].family == family for c in tried]] *= REPEATED
    return Comparison(
        tuple(classifier.classes_[list(rivals)].tolist()),
        tuple(found.values()),
        classifier.profile_.pixel_size if classifier.profile_ else None,
    )


def compare_classes(classifier: TextureClassifier, most: int) -> Mapping[Any, Comparison]:
    """How the medians of each of the first `most` classes differ from those of the others.

    A class that lies in their midst is compared with its runner-up alone.
    """
    typical, comparisons = classifier.model_.typical_, {}
    for k in np.flatnonzero(~np.isnan(typical).all(axis=1))[:most].tolist():
        if others := runners_up(classifier.model_.learner_, typical[k], k):
            found = compare(classifier, typical[k], k, others, visible_only=True)
            if not found.differences:
                found = compare(classifier, typical[k], k, others[:1])
            comparisons[classifier.classes_.tolist()[k]] = found
    return comparisons


def runners_up(learner: Learner, values: Floats, answer: int) -> list[int]:
    """The other classes, the likeliest first. Calibration, which may reorder them, is left out."""
    [probabilities] = learner.predict_proba(Table(values[None], learner.attributes_))
    return [int(k) for k in np.argsort(-probabilities, kind="stable") if k != answer]


def number_beside(feature: Feature) -> str:
    """The name of the feature that counts the whole objects whose size this is; else empty."""
    found = re.fullmatch(r"(.*)_(width|largest)", feature.name)
    return f"{found[1]}_number" if found and feature.family == "objects" else ""


def _least(weights: Floats) -> float:
    """The weight that a difference must exceed to be named."""
    return max(SLIGHT * float(weights.max(initial=0)), EPSILON)


def _medians(values: Floats) -> Floats:
    """The median of the known values in each column; NaN, without a warning, if it has none."""
    lower, upper = percentiles(values, [50])[0], -percentiles(-values, [50])[0]
    return np.asarray(lower / 2 + upper / 2)


def _leads(learner: Learner, rows: Floats, answer: int, rivals: Sequence[int]) -> Floats:
    probabilities = learner.predict_proba(Table(rows, learner.attributes_))
    logs = np.log(np.maximum(probabilities, np.finfo(float).tiny))  # A tree's may be 0.
    return np.asarray(logs[:, answer] - logs[:, list(rivals)].mean(axis=1))

"""Numbers, lists and features, in the words that all explanations use."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate, pairwise
from math import isinf

import numpy as np

from boolmodel.classifier.model import TextureClassifier
from boolmodel.core.learner import Learner
from boolmodel.core.reasons import Condition
from boolmodel.texture.descriptor import Feature

LENGTH_POWERS = {"px": 1, "px²": 2, "per 1,000 px²": -2}


def features_of(classifier: TextureClassifier) -> dict[str, Feature]:
    """A model's features by name, with lengths in microns if it knows its pixel size.

    A model of a table has none, since nothing is known of its columns but their names.
    """
    if classifier.profile_ is None:
        return {}
    convert = partial(in_microns, pixel_size=classifier.profile_.pixel_size)
    return {
        name: replace(
            f,
            title=convert(f.title),
            meaning=convert(f.meaning),
            more=convert(f.more),
            less=convert(f.less),
            none=convert(f.none),
        )
        for name, f in classifier.declared.items()
    }


def titles_of(classifier: TextureClassifier) -> dict[str, str]:
    """The titles of the features that a model uses, by name."""
    features, used = features_of(classifier), classifier.model_.learner_.attributes_used_
    return {name: features[name].title for name in used if name in features}


def in_microns(text: str, pixel_size: float | None) -> str:
    """The text with its lengths converted. A count of pixels stays as it is.

    >>> in_microns("number (per 1,000 pixels) of spots about 4 px wide", 0.325)
    'number (per 1,000 pixels) of spots about 1.3 µm wide'
    """
    if not pixel_size:
        return text
    length = r"(\d+(?:\.\d+)?) px\b"
    return re.sub(length, lambda found: f"{rounded(float(found[1]) * pixel_size)} µm", text)


def in_units(
    value: float | str | None, unit: str, pixel_size: float | None, digits: int = 3
) -> str:
    """A value of a feature with its unit: a share in per cent, and pixels in microns if known.

    >>> in_units(0.125, "%", None), in_units(8, "px", None), in_units(8, "px²", 0.5)
    ('12.5 %', '8 px', '2 µm²')
    """
    if value is None or isinstance(value, str) or not unit:
        return rounded(value, digits)
    factor = 100 if unit == "%" else 1.0
    if pixel_size and unit in LENGTH_POWERS:
        factor, unit = pixel_size ** LENGTH_POWERS[unit], unit.replace("px", "µm")
    return f"{rounded(value * factor, digits)} {unit}"


def importances(learner: Learner) -> dict[str, float]:
    """The importance of each feature by name, the largest first, without those of 0."""
    shares = learner.feature_importances_
    order = np.argsort(-shares, kind="stable")[: np.count_nonzero(shares)]
    return {learner.attributes_[column].name: float(shares[column]) for column in order}


def listed(things: Sequence[object], most: int = 8) -> str:
    """Some things as part of a sentence.

    >>> listed(["a"]), listed("abc"), listed("abcde", most=3)
    ('a', 'a, b and c', 'a, b and 3 others')
    """
    words = [str(thing) for thing in things]
    if len(words) > most:
        words[most - 1 :] = [f"{len(words) - most + 1} others"]
    return " and ".join([", ".join(words[:-1]), words[-1]]) if words[1:] else "".join(words)


def capitalised(text: str) -> str:
    """The text with a capital first letter, and the others as they were."""
    return text[:1].upper() + text[1:]


def points(number: float) -> str:
    """A number with a sign and one decimal. A rounding error never shows as -0.0."""
    return f"{round(number, 1) + 0.0:+.1f}"


def points_that_add_up(start: float, amounts: Sequence[float]) -> list[str]:
    """The amounts as `points` that lead exactly from the rounded start to the rounded total.

    Each is the step between two rounded running totals, so it is off by 0.1 at most.

    >>> points_that_add_up(0, [0.14, 0.14, 0.14])
    ['+0.1', '+0.2', '+0.1']
    """
    totals = [round(total, 1) for total in accumulate(amounts, initial=start)]
    return [points(after - before) for before, after in pairwise(totals)]


def rounded(value: float | str | None, digits: int = 3) -> str:
    """A number to so many significant digits, but with all of those before the point.

    >>> rounded(0.012345), rounded(12345.6), rounded(-0.0), rounded("red"), rounded(None)
    ('0.0123', '12346', '0', 'red', 'missing')
    """
    if value is None:
        return "missing"
    if isinstance(value, str):
        return value
    whole = len(f"{abs(value):.0f}") if abs(value) < 1e15 else 0
    return f"{value + 0.0:.{max(digits, whole)}g}"  # adding zero turns -0 into 0


def digits_to_tell_apart(numbers: list[float]) -> int:
    """The fewest digits, from 3, at which no sentence says that 0.3 is more than 0.3.

    >>> digits_to_tell_apart([0.30001, 0.3, 7.0])
    5
    """
    return next(d for d in range(3, 18) if len({rounded(x, d) for x in numbers}) == len({*numbers}))


def in_words(test: Condition, number: Callable[[float], str]) -> str:
    """What a condition asks of a value.

    >>> in_words(Condition("area", above=2.5, at_most=7), rounded)
    'more than 2.5 and at most 7'
    """
    if test.equals is not None:
        return test.equals
    if test.none_of:
        return f"not {' or '.join(test.none_of)}"
    ends = {"more than": test.above, "at most": test.at_most}
    return " and ".join(f"{words} {number(x)}" for words, x in ends.items() if not isinf(x))

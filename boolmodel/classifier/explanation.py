"""The record of why a model gave one answer. `explain` builds it, and report/ lays it out.

An `Explanation` has a `Stage` for each step of the learner. A stage has `Group`s of `Reason`s, and
a reason is about one feature. Each part can state itself in a sentence.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from math import nan
from typing import Any, NamedTuple

from boolmodel.classifier.extract import Region
from boolmodel.classifier.profile import Quantiles
from boolmodel.classifier.summary import Comparison
from boolmodel.classifier.wording import (
    capitalised,
    digits_to_tell_apart,
    in_units,
    in_words,
    listed,
    points,
)
from boolmodel.core import registry
from boolmodel.core.arrays import Bools
from boolmodel.core.reasons import Condition, Step, Term
from boolmodel.texture.descriptor import Descriptor, Feature


class Example(NamedTuple):
    """A training example. If it illustrates a feature, it has its value and the pixels measured."""

    name: str
    label: Any
    region: Region | None  # None for a row of a table
    value: float = nan
    pixels: Bools | None = None


@dataclass(frozen=True, eq=False)
class Reason:
    """A test on the path through a tree, a term of a sum, or what makes an image unfamiliar."""

    declared: Feature  # for a column of a table, only its name
    value: float | str | None  # as measured; None if missing
    used: float | str | None  # as the learner saw it, which differs for an outlier
    quantiles: dict[Any, Quantiles]  # of each class in training; empty if nominal
    pixels: Bools | None = None  # the set measured, in the image's shape, if the feature has one
    examples: tuple[Example, ...] = ()  # a low and a high one, given the training data
    condition: Condition | None = None  # the branch taken, if the feature was tested alone
    contribution: float = 0.0  # in points; a positive one speaks for the answer
    takes_all_branches: bool = False  # as a missing value does in a C4.5 tree
    seen: tuple[float, float] | None = None  # the range in training, if the image is unfamiliar
    pixel_size: float | None = None  # in microns

    @property
    def feature(self) -> str:
        """Its name."""
        return self.declared.name

    @property
    def title(self) -> str:
        return self.declared.title or self.feature

    @property
    def meaning(self) -> str:
        """The exact definition; empty for a column of a table."""
        return self.declared.meaning

    @property
    def typical(self) -> dict[Any, float]:
        """Each class's median in training."""
        return {name: quantiles.median for name, quantiles in self.quantiles.items()}

    def number(self, value: float | str | None, digits: int = 3) -> str:
        """A value of this feature, with its unit."""
        return in_units(value, self.declared.unit, self.pixel_size, digits)

    @property
    def fact(self) -> str:
        """The value, and how it stands to the threshold or to the range in training."""
        test = self.condition or Condition(self.feature)
        numbers = [x for x in (self.value, self.used) if isinstance(x, float)]
        digits = digits_to_tell_apart([*numbers, test.above, test.at_most, *(self.seen or ())])
        number = partial(self.number, digits=digits)
        fact = number(self.value)
        if self.used != self.value:
            fact += f", an outlier that counts as {number(self.used)}"
        if self.seen and numbers:
            (low, high), x = self.seen, numbers[0]
            seen = f"({number(low)} to {number(high)})"
            if low <= x <= high:
                return f"{fact}, within the range in training {seen}, but odd beside the others"
            return f"{fact}, {'lower' if x < low else 'higher'} than in any training image {seen}"
        if self.condition is None:
            return fact
        branch = in_words(test, number)
        if self.takes_all_branches:
            return f"{fact}, so all branches count; the heaviest is: {branch}"
        if self.used is None:
            return f"{fact}, which counts as {branch}"
        return fact if test.equals is not None else f"{fact}, which is {branch}"

    @property
    def statement(self) -> str:
        """The feature and its `fact`."""
        if self.meaning:
            return f"{capitalised(self.title)}: {self.fact}"
        return f"{self.feature} is {self.fact}"

    def __str__(self) -> str:
        if self.condition or self.seen:
            return f"{self.statement}."
        return f"{self.statement} ({points(self.contribution)} points)."


@dataclass(frozen=True, eq=False)
class Group:
    """The terms of a sum that are of one kind, and the strongest of them as reasons."""

    name: str  # empty for a term that stands alone
    size: int
    contribution: float
    reasons: tuple[Reason, ...]

    @property
    def summary(self) -> str:
        """The points, and the strongest reason."""
        family = f"{self}, such as this. " if self.name else ""
        return f"{points(self.contribution)} points. {family}{self.reasons[0].statement}."

    def __str__(self) -> str:
        return f"{capitalised(self.name)} ({self.size:,} measurements)"


@dataclass(frozen=True, eq=False)
class Stage:
    """One step of the learner, with the groups of its terms that are shown."""

    step: Step
    groups: tuple[Group, ...]
    classes: list[Any]  # those not ruled out before it: the answer first, then the likeliest
    rivals: list[Any]  # those that a step of a tree rules out, or else speaks against
    totals: dict[Any, list[float]]  # what the sum is for other rows of each class

    @property
    def reasons(self) -> list[Reason]:
        return [reason for group in self.groups for reason in group.reasons]

    @property
    def is_sum(self) -> bool:
        return self.step.baseline is not None

    @property
    def total(self) -> float:
        return total_of(self.step)

    @property
    def rest(self) -> tuple[int, float]:
        """How many terms are in no group that is shown, and what they add."""
        count = len(self.step.terms) - sum(group.size for group in self.groups)
        return count, points_of(self.step.terms) - sum(group.contribution for group in self.groups)

    @property
    def sentence(self) -> str:
        """The test, or where the sum starts and ends."""
        if self.step.baseline is None:
            return str(self.reasons[0])
        count, start, end = len(self.step.terms), points(self.step.baseline), points(self.total)
        terms = "1 measurement" if count == 1 else f"{count:,} measurements"
        meaning = "" if self.rivals else f" The total is {self.step.meaning}."
        return f"A sum of {terms} starts at {start} and ends at {end}.{meaning}"

    @property
    def effect(self) -> str:
        """What a step of a tree does, such as "rules out a and b"."""
        if self.step.ruled_out:
            return f"rules out {listed(self.rivals)}"
        against = f"speaks against {listed(self.rivals)}, but " if self.rivals else ""
        return f"{against}rules out no class yet"

    @property
    def outcome(self) -> str:
        """The `effect` as a sentence; empty if there is none."""
        subject = "A total above 0" if self.is_sum else "This"
        return f"{subject} {self.effect}." if self.rivals else ""


@dataclass(frozen=True, eq=False, repr=False)
class Explanation:
    """A prediction and the steps towards it. `print` gives the text, and a notebook the pictures.

    An unfamiliar image has the `label` None and no stages. Its reasons are what is `unlike`.
    """

    label: Any
    probabilities: dict[Any, float]
    stages: tuple[Stage, ...] = ()
    unlike: tuple[Reason, ...] = ()
    similar: tuple[Example, ...] = ()  # the nearest training examples, given the training data
    review: str = ""  # as in `Predictions`
    cause: str = ""
    remarks: tuple[str, ...] = ()  # on which region of the image this is
    region: Region | None = None  # None for a row of a table, as is the next
    descriptor: Descriptor | None = None
    pixel_size: float | None = None  # in microns
    comparisons: tuple[Comparison, ...] = ()  # with one rival class, and then with all others
    mentioned: tuple[Reason, ...] = ()  # one for each difference in the comparisons

    @property
    def description(self) -> str:
        """What the region has more or less of than other classes, in a sentence or two."""
        return " ".join(map(str, self.comparisons))

    @property
    def reasons(self) -> tuple[Reason, ...]:
        """Those of all stages, from the root down."""
        return (*self.unlike, *(reason for stage in self.stages for reason in stage.reasons))

    @property
    def confidence(self) -> float:
        return self.probabilities.get(self.label, nan)

    @property
    def verdict(self) -> str:
        if self.label is None:
            cause = "its texture is unlike the training images" if self.unlike else self.cause
            stop = "" if cause.endswith("?") else "."
            return f"No class, as the image is unfamiliar: {cause}{stop}"
        doubt = f", {self.review}" if self.review else ""
        return f"Class: {self.label} (confidence {100 * self.confidence:.1f} %{doubt})"

    def __repr__(self) -> str:
        return f"<Explanation. {self.verdict}>"

    def __str__(self) -> str:
        return registry.render("explanation text", self)

    def _repr_html_(self) -> str:
        return registry.render("explanation", self)


def points_of(terms: Iterable[Term]) -> float:
    """What some terms add to their sum."""
    return sum(term.contribution for term in terms)


def total_of(step: Step) -> float:
    """The value of a step's sum: its baseline plus the points of all its terms."""
    return (step.baseline or 0.0) + points_of(step.terms)

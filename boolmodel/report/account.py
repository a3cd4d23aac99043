"""The records that make up the explanation of one answer, and the sentences that they print.

An `Explanation` has a `Stage` for each step of the learner. A stage has `Group`s of `Reason`s, and
a reason is about one feature.
"""

from dataclasses import dataclass
from math import nan
from typing import Any

from boolmodel.classifier.cutouts import Cutout
from boolmodel.classifier.evidence import Evidence, Example
from boolmodel.classifier.reasons import total
from boolmodel.core import registry
from boolmodel.core.reasons import Condition, Step
from boolmodel.report.wording import (
    capitalised,
    digits_to_tell_apart,
    glossary,
    in_words,
    listed,
    points,
    rounded,
)
from boolmodel.texture.descriptor import Descriptor, Feature
from boolmodel.texture.words import Description


@dataclass(frozen=True, eq=False)
class Reason(Evidence):
    """A test on the path through a tree, a term of a sum, or what makes an image unfamiliar."""

    declared: Feature  # for a column of a table, only its name
    condition: Condition | None = None  # the branch taken, if the feature was tested alone
    contribution: float = 0.0  # in points; a positive one speaks for the answer
    takes_all_branches: bool = False  # as a missing value does in a C4.5 tree
    seen: tuple[float, float] | None = None  # the range in training, if the image is unfamiliar

    @property
    def title(self) -> str:
        return self.declared.title or self.feature

    @property
    def meaning(self) -> str:
        """The exact definition; empty for a column of a table."""
        return self.declared.meaning

    @property
    def fact(self) -> str:
        """The value, and how it stands to the threshold or to the range in training."""
        test = self.condition or Condition(self.feature)
        numbers = [x for x in (self.value, self.used) if isinstance(x, float)]
        digits = digits_to_tell_apart([*numbers, test.above, test.at_most, *(self.seen or ())])
        fact = "missing" if self.value is None else rounded(self.value, digits)
        if self.used != self.value:
            taken = "missing" if self.used is None else rounded(self.used, digits)
            fact += f", an outlier that counts as {taken}"
        if self.seen and numbers:
            (low, high), x = self.seen, numbers[0]
            seen = f"({rounded(low, digits)} to {rounded(high, digits)})"
            if low <= x <= high:
                return f"{fact}, within the range in training {seen}, but odd beside the others"
            return f"{fact}, {'lower' if x < low else 'higher'} than in any training image {seen}"
        if self.condition is None:
            return fact
        branch = in_words(test, digits)
        if self.used is None and not self.takes_all_branches:
            return f"{fact}, which counts as {branch}"
        if self.used is None:
            return f"{fact}, so all branches count; the heaviest is: {branch}"
        return fact if test.equals is not None else f"{fact}, which is {branch}"

    @property
    def statement(self) -> str:
        """The feature and its `fact`."""
        if self.meaning:
            return f"{capitalised(self.title)}: {self.fact}"
        return f"{self.feature} is {self.fact}"

    def __str__(self) -> str:
        is_term = self.condition is None and self.seen is None
        return self.statement + f" ({points(self.contribution)} points)" * is_term + "."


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
        family = f"{self}, such as this. " * bool(self.name)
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
        return total(self.step)

    @property
    def sentence(self) -> str:
        """The test, or where the sum starts and ends."""
        if self.step.baseline is None:
            return str(self.reasons[0])
        count, start, end = len(self.step.terms), points(self.step.baseline), points(self.total)
        terms = f"{count:,} measurement{'s' * (count != 1)}"
        meaning = f" The total is {self.step.meaning}." * (not self.rivals)
        return f"A sum of {terms} starts at {start} and ends at {end}.{meaning}"

    @property
    def effect(self) -> str:
        """What a step of a tree does, such as "rules out a and b"."""
        if self.step.ruled_out:
            return f"rules out {listed(self.rivals)}"
        against = f"speaks against {listed(self.rivals)}, but " * bool(self.rivals)
        return f"{against}rules out no class yet"

    @property
    def outcome(self) -> str:
        """The `effect` as a sentence; empty if there is none."""
        subject = "A total above 0" if self.is_sum else "This"
        return f"{subject} {self.effect}." * bool(self.rivals)

    def comparison(self, reason: Reason) -> str:
        """The median of the answer's class, beside those of its rivals or else of the runner-up."""
        answer, typical = self.classes[0], reason.typical
        rivals = [k for k in self.rivals or self.classes[1:2] if k in typical]
        if answer not in typical or not rivals:
            return ""
        medians = sorted(typical[k] for k in rivals)
        span = " to ".join(dict.fromkeys([rounded(medians[0]), rounded(medians[-1])]))
        return f"typically {rounded(typical[answer])} in {answer}, {span} in {listed(rivals, 3)}"

    @property
    def rest(self) -> tuple[int, float]:
        """How many terms are in no group that is shown, and what they add."""
        shown = sum(group.contribution for group in self.groups)
        added = sum(term.contribution for term in self.step.terms)
        return len(self.step.terms) - sum(group.size for group in self.groups), added - shown

    def details(self) -> list[str]:
        """The lines below the sentence: each class's median for a test, and the terms of a sum."""
        if not self.is_sum:
            [reason] = self.reasons
            medians = ", ".join(f"{k} {rounded(x)}" for k, x in reason.typical.items())
            subject = "values" if reason.meaning else reason.feature
            return [f"Typical {subject}: {medians}"] if medians else []
        lines = []
        for group in self.groups:
            indent = " " * 7 * bool(group.name)
            lines += [f"{points(group.contribution):>5}  {group}, such as"] * bool(group.name)
            for reason in group.reasons:
                words = [reason.statement, self.comparison(reason)]
                amount = points(reason.contribution)
                lines.append(f"{indent}{amount:>5}  {'; '.join(filter(None, words))}")
        count, added = self.rest
        return lines + [f"{points(added):>5}  All others ({count:,})"] * bool(count)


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
    region: Cutout | None = None  # None for a row of a table, as are the next two
    descriptor: Descriptor | None = None
    description: Description | None = None
    pixel_size: float | None = None  # in microns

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
            return f"No class, as the image is unfamiliar: {cause}."
        doubt = f", {self.review}" * bool(self.review)
        return f"Class: {self.label} (confidence {100 * self.confidence:.1f} %{doubt})"

    def __str__(self) -> str:
        words = [f"In words: {self.description}."] if self.description else []
        lines = [*self.remarks, self.verdict, *words, ""]
        lines += [f"  - {reason}" for reason in self.unlike]
        for number, stage in enumerate(self.stages, start=1):
            lines.append(f"{number:>3}. {stage.sentence}")
            lines += [f"     {line}" for line in (stage.outcome, *stage.details()) if line]
        if self.similar:
            lines += ["", "The most similar training examples:"]
            lines += [f"  {example.label}: {example.name}" for example in self.similar]
        declared = (reason.declared for reason in self.reasons if reason.meaning)
        return "\n".join([*lines, *glossary(declared, self.pixel_size)]).rstrip()

    def __repr__(self) -> str:
        return f"<Explanation. {self.verdict}>"

    def _repr_html_(self) -> str:
        return registry.render("explanation", self)

"""The form in which every learner gives its reasons for one answer: steps, made of terms."""

from __future__ import annotations

from dataclasses import dataclass, replace
from math import inf, isinf
from typing import Any


@dataclass(frozen=True)
class Term:
    """What one attribute, the learner's `column`, did for the answer."""

    column: int
    contribution: float  # in the points of its step; a positive one speaks for the answer
    condition: Condition | None = None  # the branch taken, if the attribute was tested alone


@dataclass(frozen=True)
class Step:
    """One stage of a decision: a test of a single attribute, or a sum of points.

    In a sum, `baseline` and the contributions add up to the total, which `meaning` explains.
    """

    terms: tuple[Term, ...]
    ruled_out: tuple[Any, ...] = ()  # the classes that could be the answer until this step
    baseline: float | None = None  # None for a test
    meaning: str = ""  # fits "The total is ...", such as "the probability of Golgi in per cent"
    branch: int | None = None  # in a single tree, the child that the row goes to, counted from 0


@dataclass(frozen=True)
class Condition:
    """Numeric: `above` < value <= `at_most`. Nominal: it `equals` a value, or is `none_of` some.

    >>> str(Condition("area", above=2.5) & Condition("area", at_most=7))
    '2.5 < area <= 7'
    """

    attribute: str
    above: float = -inf
    at_most: float = inf
    equals: str | None = None
    none_of: tuple[str, ...] = ()

    def holds(self, value: Any) -> bool:
        """Whether a known value, a number or a nominal value's name, meets the condition."""
        if self.equals is not None:
            return bool(value == self.equals)
        return (
            value not in self.none_of if self.none_of else bool(self.above < value <= self.at_most)
        )

    def __and__(self, later: Condition) -> Condition:
        """Both conditions on one attribute, as one."""
        equals = self.equals if later.equals is None else later.equals
        return replace(
            self,
            above=max(self.above, later.above),
            at_most=min(self.at_most, later.at_most),
            equals=equals,
            none_of=self.none_of + later.none_of if equals is None else (),
        )

    def __str__(self) -> str:
        if self.equals is not None:
            return f"{self.attribute} = {self.equals}"
        if len(self.none_of) > 1:
            return f"{self.attribute} not in {{{', '.join(self.none_of)}}}"
        if self.none_of:
            return f"{self.attribute} != {self.none_of[0]}"
        if isinf(self.at_most):
            return f"{self.attribute} > {number_text(self.above)}"
        lower = "" if isinf(self.above) else f"{number_text(self.above)} < "
        return f"{lower}{self.attribute} <= {number_text(self.at_most)}"


def number_text(number: float) -> str:
    """Six decimals, as J48 prints; six significant digits where those would hide or pad it.

    >>> [number_text(x) for x in (75.0, 0.1234567, 1.5e-9, 0.0)]
    ['75', '0.123457', '1.5e-09', '0']
    """
    if 1e-3 <= abs(number) < 1e15:
        return f"{number:.6f}".rstrip("0").rstrip(".")
    return f"{number + 0.0:.6g}"  # adding zero turns -0 into 0

"""Group the terms of a sum, so that a few lines account for most of it.

Hundreds of similar features each add a little. No single one is a reason, but their family is.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from boolmodel.core.reasons import Step, Term
from boolmodel.texture.descriptor import Feature

SHORT = 12  # A sum of up to so many terms is given term by term.
COVERED, MOST_GROUPS = 0.9, 6
PER_GROUP = 2
FAMILY_TITLES = {
    "contrast": "strength of contrast",
    "tones": "bright and dark parts",
    "spots": "bright and dark spots",
    "relief": "lines, peaks and valleys",
    "overlap": "which structures lie together",
    "place": "where the spots and edges lie",
    "shape": "shape of the region",
}
"""The families whose names do not speak for themselves."""


class TermGroup(NamedTuple):
    """The terms of one family of features. A term that stands alone has no `name`."""

    name: str
    size: int
    contribution: float
    strongest: list[Term]  # those that pull hardest in the direction of the whole


def grouped(step: Step, features: Sequence[Feature]) -> list[TermGroup]:
    """The groups to show, the largest first. `features` declares the learner's columns.

    Groups are taken until their sizes in points, for or against, make up 90 % of those of all,
    but no more than six.
    """
    is_long = len(step.terms) > SHORT
    has_families = len({features[term.column].family for term in step.terms}) > 1
    members: dict[str | int, list[Term]] = {}
    for term in step.terms:
        name = _group_name(features[term.column], has_families) if is_long else ""
        members.setdefault(name or term.column, []).append(term)
    groups = [_term_group(str(name), terms) for name, terms in members.items()]
    groups.sort(key=lambda group: -abs(group.contribution))
    sizes = [abs(group.contribution) for group in groups]
    enough = (n for n in range(1, MOST_GROUPS) if sum(sizes[:n]) >= COVERED * sum(sizes))
    count = next(enough, MOST_GROUPS)
    return groups if len(groups) == count + 1 else groups[:count]  # "All others" are two or more.


def _group_name(feature: Feature, has_families: bool) -> str:
    """The family or, if all are of one, the title without its slice or its distance."""
    if has_families:
        return FAMILY_TITLES.get(feature.family, feature.family)
    return re.split(" in | at ", feature.title)[0]


def _term_group(name: str, terms: list[Term]) -> TermGroup:
    added = sum(term.contribution for term in terms)
    strongest = sorted(terms, key=lambda term: -term.contribution * added)[:PER_GROUP]
    return TermGroup(name if terms[1:] else "", len(terms), added, strongest)

"""A tree of sums to read: as scorecards, as rules and as Python source."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from boolmodel.core.reasons import Condition
from boolmodel.linear.cards import Card, cards_dot, cards_svg, cards_text
from boolmodel.linear.growing import Node
from boolmodel.linear.questions import Question
from boolmodel.linear.scores import NUMERIC
from boolmodel.tree.rules import Rule
from boolmodel.tree.source import IS_MISSING, comment
from boolmodel.tree.views import printable, titled

if TYPE_CHECKING:
    from boolmodel.linear.sum_tree import SumTree

Titles: TypeAlias = Mapping[str, str] | None
CLASSES_NAMED = 5
KEY = (
    "A measurement gives 0 points at the median of the training examples, or if it is missing.",
    "It gives the 'low' points at their 16th percentile, the 'high' points at their 84th,",
    "and others in proportion to its normal score. For a yes or no, low is no and high is yes.",
)
SCORE_SOURCE = '''\
def score(measurements, variable):
    """The normal score: 0 at the median of the training examples, or if the value is missing."""
    name, nominal, knots, scores = VARIABLES[variable]
    x = measurements[name]
    if is_missing(x) or (nominal and x not in nominal[1]):
        return 0.0
    x = max(x == nominal[0] if nominal else x, knots[0])
    for low, high, start, end in zip(knots, knots[1:], scores, scores[1:]):
        if x < high:
            return start + (x - low) / (high - low) * (end - start)
    return scores[-1]


def term(measurements, variable, slope, bend):
    z = score(measurements, variable)
    return slope * z + bend * abs(z)'''


def condition(tree: SumTree, question: Question, yes: bool, titles: Titles = None) -> Condition:
    """What a threshold question asks for one of its branches, in the attribute's own units."""
    variable = tree.scores_[question.variables]
    attribute = titled(tree.attributes_, titles)[variable.columns.item()]
    above = yes == (question.slopes[0] > 0)
    if attribute.values:
        value = attribute.values[variable.codes.item()]
        return (
            Condition(attribute.name, equals=value)
            if above
            else Condition(attribute.name, none_of=(value,))
        )
    bound = float(np.interp(question.bound, variable.scores[0], variable.knots[0]))
    return Condition(attribute.name, bound) if above else Condition(attribute.name, at_most=bound)


def answers(tree: SumTree, node: Node) -> str:
    """The classes that can be the answer below a node, such as "a, b or c"."""
    names = [str(name) for name in tree.classes_[sorted(node.answers)]]
    if len(names) > CLASSES_NAMED:
        names[CLASSES_NAMED - 1 :] = [f"{len(names) - CLASSES_NAMED + 1} others"]
    return " or ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def _sum_names(tree: SumTree) -> dict[Node, str]:
    sums = [n for n, _ in tree.root_.walk() if n.question and not n.question.is_threshold]
    return {node: f"sum {number}" for number, node in enumerate(sums, 1)}


def _scorecard(tree: SumTree, node: Node, question: Question, name: str, names: list[str]) -> Card:
    """The points of each variable at a low and at a high value."""
    used = tree.scores_[question.variables]
    ends = np.where(used.codes == NUMERIC, [[-1], [1]], used.scores[:, [0, -1]].T)
    pairs = zip(question.variables, question.terms(ends).T.tolist(), strict=True)
    no, yes = (answers(tree, child) for child in node.children)
    notes = f"yes: {yes}", f"no:  {no}", f"Start at {question.start:+.2f}, and add:"
    terms = tuple((names[variable], tuple(points)) for variable, points in pairs)
    return Card(f"Is {name} above 0?", terms, (*notes, "   low   high"))


def _cards(tree: SumTree, titles: Titles) -> list[Card]:
    names, sums = tree.variable_names(titles), _sum_names(tree)
    cards: list[Card] = []
    places: dict[Node, int] = {}
    for node, path in tree.root_.walk():
        if not (question := node.question):
            size = int(node.counts.sum())
            tally = f"{size:,} example{'s' * (size > 1)}, {size - node.counts[node.label]:,} wrong"
            card = Card(f"{tree.classes_[node.label]} ({tally})", colour=node.label)
        elif question.is_threshold:
            card = Card(f"Is {condition(tree, question, True, titles)}?")
        else:
            card = _scorecard(tree, node, question, sums[node], names)
        if path:
            branch = ("no", "yes")[path[-1].children.index(node)]
            card = replace(card, parent=places[path[-1]], branch=branch)
        places[node] = len(cards)
        cards.append(card)
    return cards


def rules_text(tree: SumTree, titles: Titles) -> str:
    """A rule for each leaf, those that cover most first; then the sums that they refer to."""
    sums, rules = _sum_names(tree), []
    for leaf, path in (visit for visit in tree.root_.walk() if not visit[0].children):
        premises: dict[str, Condition] = {}
        for node, child in zip(path, (*path, leaf)[1:], strict=True):
            yes = child is node.children[1]
            if node.question and node not in sums:
                new = condition(tree, node.question, yes, titles)
            else:
                new = Condition(sums[node], 0) if yes else Condition(sums[node], at_most=0)
            premises[new.attribute] = premises.get(new.attribute, Condition(new.attribute)) & new
        cover, label = int(leaf.counts.sum()), printable(str(tree.classes_[leaf.label]))
        rules.append(Rule(tuple(premises.values()), label, cover, leaf.counts[leaf.label] / cover))
    texts = [str(rule) for rule in sorted(rules, key=lambda rule: -rule.cover)]
    cards = [replace(card, parent=None, branch="") for card in _cards(tree, titles) if card.terms]
    return "\n\n".join([*texts, cards_text(cards, KEY)]).rstrip()


def python_source(tree: SumTree, titles: Titles) -> str:
    """A module with a function for each question. Users' text is only in strings and comments."""
    scores, names = tree.scores_, tree.variable_names(titles)
    questions = [(node, node.question) for node, _ in tree.root_.walk() if node.question]
    calls = {node: f"question{k}(measurements)" for k, (node, _) in enumerate(questions, 1)}

    def outcome(node: Node) -> str:
        return calls.get(node) or repr(tree.classes_[node.label].item())

    parts = [
        '"""A tree of sums. Call classify with a dict of measurements by name."""\n\nimport math',
        f"def classify(measurements):\n    return {outcome(tree.root_)}",
    ]
    for node, question in questions:
        lines = [f"def {calls[node]}:", f"points = {question.start!r}"]
        for v, slope, bend in zip(question.variables, question.slopes, question.bends, strict=True):
            lines.append(f"points += term(measurements, {v}, {slope}, {bend}){comment(names[v])}")
        no, yes = map(outcome, node.children)
        parts.append("\n    ".join([*lines, f"return {yes} if points > 0 else {no}"]))
    lines = ["VARIABLES = [  # name; if nominal, its value and all values; knots; their scores"]
    for v, (column, code) in enumerate(zip(scores.columns, scores.codes, strict=True)):
        attribute = tree.attributes_[column]
        nominal = (attribute.values[code], attribute.values) if attribute.values else None
        entry = attribute.name, nominal, scores.knots[v].tolist(), scores.scores[v].tolist()
        lines.append(f"{entry!r},")
    return "\n\n\n".join([*parts, SCORE_SOURCE, IS_MISSING, "\n    ".join(lines) + "\n]"])


VIEWS: dict[str, Callable[[SumTree, Titles], str]] = {
    "text": lambda tree, titles: cards_text(_cards(tree, titles), KEY),
    "rules": rules_text,
    "dot": lambda tree, titles: cards_dot(_cards(tree, titles), KEY),
    "svg": lambda tree, titles: cards_svg(_cards(tree, titles), KEY),
    "python": python_source,
}

"""An oblique tree for people to read: as a diagram of scorecards, and as Python source."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from boolmodel.core.arrays import Array
from boolmodel.core.reasons import Condition
from boolmodel.linear.scores import NUMERIC, NormalScores
from boolmodel.linear.splits import Node, Split
from boolmodel.table import Attribute
from boolmodel.tree.views import (
    IS_MISSING,
    Diagram,
    Rule,
    Scorecard,
    Titles,
    comment,
    printable,
    titled,
)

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


def threshold_condition(
    split: Split, yes: bool, scores: NormalScores, attributes: Sequence[Attribute]
) -> Condition:
    """The condition on one branch of a threshold, in the attribute's own units."""
    variable = scores[split.variables]
    attribute = attributes[variable.columns.item()]
    name, above = attribute.name, yes == (split.slopes[0] > 0)
    if attribute.values:
        value = attribute.values[variable.codes.item()]
        return Condition(name, equals=value) if above else Condition(name, none_of=(value,))
    bound = float(np.interp(split.bound, variable.scores[0], variable.knots[0]))
    return Condition(name, above=bound) if above else Condition(name, at_most=bound)


def class_names(node: Node, classes: Array) -> str:
    """The classes that can be the answer below a node, such as "a, b or c"."""
    names = [str(name) for name in classes[sorted(node.answers)]]
    if len(names) > CLASSES_NAMED:
        names[CLASSES_NAMED - 1 :] = [f"{len(names) - CLASSES_NAMED + 1} others"]
    return " or ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def diagram(
    root: Node,
    scores: NormalScores,
    attributes: tuple[Attribute, ...],
    classes: Array,
    titles: Titles,
) -> Diagram:
    """A scorecard for each node. The sums are numbered in preorder, and rules refer to them so."""
    attributes = titled(attributes, titles)
    names, n_sums = scores.names(attributes), 0
    cards: list[Scorecard] = []
    edges: dict[Node, tuple[int, str, Condition]] = {}  # from each node's parent
    for number, (node, _) in enumerate(root.walk()):
        if split := node.split:
            if split.is_threshold:
                no, yes = (threshold_condition(split, x, scores, attributes) for x in (False, True))
                card = Scorecard(number=number, heading=f"Is {yes}?")
            else:
                n_sums += 1
                name = f"sum {n_sums}"
                no, yes = Condition(name, at_most=0), Condition(name, above=0)
                notes, terms = _notes(node, split, classes), _terms(split, scores, names)
                heading = f"Is {name} above 0?"
                card = Scorecard(number=number, heading=heading, notes=notes, terms=terms)
            edges[node.children[0]] = number, "no", no
            edges[node.children[1]] = number, "yes", yes
        else:
            card = _leaf_card(number, node, str(classes[node.label]))
        if node in edges:
            parent, branch, condition = edges[node]
            card = replace(card, parent=parent, branch=branch, condition=condition)
        cards.append(card)
    return Diagram("Scorecards", cards, KEY)


def _leaf_card(number: int, leaf: Node, name: str) -> Scorecard:
    size, right = int(leaf.counts.sum()), int(leaf.counts[leaf.label])
    heading = f"{name} ({size:,} {'examples' if size > 1 else 'example'}, {size - right:,} wrong)"
    rule = Rule((), printable(name), size, right / size)
    return Scorecard(number=number, heading=heading, label=leaf.label, conclusion=rule)


def _notes(node: Node, split: Split, classes: Array) -> tuple[str, ...]:
    no, yes = (class_names(child, classes) for child in node.children)
    return f"yes: {yes}", f"no:  {no}", f"Start at {split.start:+.2f}, and add:", "   low   high"


def _terms(
    split: Split, scores: NormalScores, names: list[str]
) -> tuple[tuple[str, tuple[float, ...]], ...]:
    """Each variable's name, and its points at z = -1 and +1, or at no and yes if it is nominal."""
    used = scores[split.variables]
    ends = np.where(used.codes == NUMERIC, [[-1], [1]], used.scores[:, [0, -1]].T)
    pairs = zip(split.variables, split.terms(ends).T.tolist(), strict=True)
    return tuple((names[variable], tuple(points)) for variable, points in pairs)


def oblique_source(
    root: Node,
    scores: NormalScores,
    attributes: tuple[Attribute, ...],
    classes: Array,
    titles: Titles,
) -> str:
    """A module with a function for each split. Users' text is only in strings and comments."""
    names = scores.names(titled(attributes, titles))
    splits = [(node, node.split) for node, _ in root.walk() if node.split]
    calls = {node: f"question{k}(measurements)" for k, (node, _) in enumerate(splits, 1)}

    def outcome(node: Node) -> str:
        return calls.get(node) or repr(classes[node.label].item())

    parts = [
        '"""A tree of sums. Call classify with a dict of measurements by name."""\n\nimport math',
        f"def classify(measurements):\n    return {outcome(root)}",
    ]
    for node, split in splits:
        lines = [f"def {calls[node]}:", f"points = {split.start!r}"]
        for v, slope, bend in zip(split.variables, split.slopes, split.bends, strict=True):
            lines.append(f"points += term(measurements, {v}, {slope}, {bend}){comment(names[v])}")
        no, yes = map(outcome, node.children)
        parts.append("\n    ".join([*lines, f"return {yes} if points > 0 else {no}"]))
    lines = ["VARIABLES = [  # name; if nominal, its value and all values; knots; their scores"]
    for v, (column, code) in enumerate(zip(scores.columns, scores.codes, strict=True)):
        attribute = attributes[column]
        nominal = (attribute.values[code], attribute.values) if attribute.values else None
        entry = attribute.name, nominal, scores.knots[v].tolist(), scores.scores[v].tolist()
        lines.append(f"{entry!r},")
    return "\n\n\n".join([*parts, SCORE_SOURCE, IS_MISSING, "\n    ".join(lines) + "\n]"])

"""An oblique tree for people to read, as a diagram with a scorecard for each sum."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from boolmodel.core.arrays import Array
from boolmodel.core.reasons import Condition
from boolmodel.linear.multiclass import Scorecard
from boolmodel.linear.scores import NUMERIC, NormalScores
from boolmodel.linear.splits import Node, Split
from boolmodel.table import Attribute
from boolmodel.tree.views import Card, Diagram, Titles, term_lines, titled

CLASSES_NAMED = 5
KEY = (
    "A measurement gives 0 points at the median of the training examples, or if it is missing.",
    "It gives the 'low' points at their 16th percentile, the 'high' points at their 84th,",
    "and others in proportion to its normal score. For a yes or no, low is no and high is yes.",
)
TERM = '''\
def term(measurements, variable, slope, bend):
    """The points of the normal score z, which is 0 at the training examples' median."""
    name, nominal, knots, scores = VARIABLES[variable]
    x, z = measurements[name], scores[0]
    if is_missing(x) or (nominal and x not in nominal[1]):
        return 0.0
    x = x == nominal[0] if nominal else x
    for low, high, start, end in zip(knots, knots[1:], scores, scores[1:]):
        if x >= low:
            z = start + (x - low) / (high - low) * (end - start) if x < high else end
    return slope * z + bend * abs(z)


VARIABLES = [  # name; if nominal, its value and all values; knots; their scores'''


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


def oblique_diagram(
    root: Node,
    scores: NormalScores,
    attributes: tuple[Attribute, ...],
    classes: Array,
    titles: Titles,
) -> Diagram:
    """A card for each node. The sums are numbered in preorder, and rules refer to them so."""
    shown = titled(attributes, titles)
    names, n_sums, cards = scores.names(shown), 0, []
    begun = {root: Card(depth=0)}  # what each card gets from its parent
    for node, depth in root.walk():
        card = replace(begun[node], shares=node.proportions.tolist())
        if not (split := node.split):
            size, right = int(node.counts.sum()), int(node.counts[node.label])
            heading = _leaf_heading(classes[node.label], size, right)
            cards.append(replace(card, heading=heading, label=node.label, cover=size, right=right))
            continue
        if split.is_threshold:
            no, yes = (threshold_condition(split, x, scores, shown) for x in (False, True))
            card = replace(card, heading=f"Is {yes}?")
        else:
            n_sums += 1
            name = f"sum {n_sums}"
            no, yes = Condition(name, at_most=0), Condition(name, above=0)
            against, favoured = (class_names(child, classes) for child in node.children)
            lines = f"yes: {favoured}", f"no:  {against}", *_scorecard(split, scores, names)
            card = replace(card, heading=f"Is {name} above 0?", lines=lines)
        code = [f"x = {split.start!r}"]
        for v, slope, bend in zip(split.variables, split.slopes, split.bends, strict=True):
            code.append(f"x += term(measurements, {v}, {slope}, {bend})  # {names[v]}")
        cards.append(replace(card, code=code))
        begun[node.children[0]] = Card(depth=depth + 1, branch="no", condition=no, test="x <= 0")
        begun[node.children[1]] = Card(depth=depth + 1, branch="yes", condition=yes)
    return Diagram(cards, classes.tolist(), KEY if n_sums else (), _definitions(scores, attributes))


def scorecard_diagram(
    card: Scorecard,
    scores: NormalScores,
    attributes: tuple[Attribute, ...],
    classes: Array,
    titles: Titles,
) -> Diagram:
    """One question, and a leaf for each class with that class's sum, its largest terms first."""
    names = scores.names(titled(attributes, titles))
    code = [f"points = {card.starts.tolist()}"]
    for v, name in enumerate(names):
        code += (
            f"weights = zip({card.slopes[v].tolist()}, {card.bends[v].tolist()})  # {name}",
            f"points = [p + term(measurements, {v}, *w) for p, w in zip(points, weights)]",
        )
    code.append("x = next(k for k, p in enumerate(points) if p >= max(points) - 1e-9)")
    shares = np.bincount(card.classes, card.cover) / max(card.cover.sum(), 1)
    heading = "Which class has the most points?"
    cards = [Card(depth=0, heading=heading, shares=shares.tolist(), code=code)]
    for k, label in enumerate(card.classes.tolist()):
        slopes, bends = card.slopes[:, k], card.bends[:, k]
        order = np.argsort(-abs(slopes) - abs(bends), kind="stable")
        own = Split(order, float(card.starts[k]), slopes[order], bends[order])
        size, right = int(card.cover[k]), int(card.right[k])
        leaf = Card(
            depth=1,
            condition=Condition("the class with the most points", equals=str(classes[label])),
            heading=_leaf_heading(classes[label], size, right),
            lines=_scorecard(own, scores, names),
            shares=[int(other == label) for other in range(len(classes))],
            label=label,
            cover=size,
            right=right,
            test=f"x == {k}",
        )
        cards.append(leaf)
    return Diagram(cards, classes.tolist(), KEY, _definitions(scores, attributes))


def _leaf_heading(name: object, size: int, right: int) -> str:
    return f"{name} ({size:,} {'example' if size == 1 else 'examples'}, {size - right:,} wrong)"


def _scorecard(split: Split, scores: NormalScores, names: list[str]) -> list[str]:
    """Each variable's points at z = -1 and +1, or at no and yes if it is nominal."""
    used = scores[split.variables]
    ends = np.where(used.codes == NUMERIC, [[-1], [1]], used.scores[:, [0, -1]].T)
    terms = term_lines(split.terms(ends).T, [names[v] for v in split.variables])
    return [f"Start at {split.start:+.2f}, and add:", "   low   high", *terms]


def _definitions(scores: NormalScores, attributes: Sequence[Attribute]) -> str:
    """The Python source of `term`, with the knots of the normal scores."""
    lines = [TERM]
    for v, (column, code) in enumerate(zip(scores.columns, scores.codes, strict=True)):
        name, values = attributes[column].name, attributes[column].values
        nominal = (values[code], values) if values else None
        lines.append(f"    {(name, nominal, scores.knots[v].tolist(), scores.scores[v].tolist())},")
    return "\n".join([*lines, "]"])

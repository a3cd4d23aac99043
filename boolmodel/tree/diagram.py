"""A C4.5 tree for people to read: as a diagram for the renderers, and in J48's layout."""

from dataclasses import replace
from math import floor
from typing import Any

from boolmodel.core.arrays import EPSILON
from boolmodel.table import Attribute
from boolmodel.tree.structure import Tree
from boolmodel.tree.views import Card, Diagram, Titles, printable, titled

MIX = '''\
def mix(measurements, *branches):
    """A missing value takes every branch, in proportion to the training weight there."""
    whole = sum(weight for weight, _ in branches)
    parts = [(weight, node(measurements)) for weight, node in branches]
    return {k: sum(w * shares.get(k, 0) for w, shares in parts) / whole for k in CLASSES}'''


def tree_diagram(
    tree: Tree, attributes: tuple[Attribute, ...], classes: list[Any], titles: Titles = None
) -> Diagram:
    """A card for each node. Its branch states the whole test, so inner nodes need no heading."""
    shown, depths = titled(attributes, titles), dict(tree.walk())
    place = {node: index for index, node in enumerate(depths)}
    cards = []
    for node, depth in depths.items():
        card = Card(depth=depth, heading="" if node else "all rows")
        if node:
            test = tree.condition(node, shown)
            source = f"x <= {test.at_most!r}" if test.equals is None else f"x == {test.equals!r}"
            card = replace(card, branch=str(test), condition=test, test=source)
        if children := range(tree.first[node], tree.first[node] + tree.branches[node]):
            column = tree.attribute[node]
            name, values = attributes[column].name, attributes[column].values
            branches = ", ".join(f"({tree.weight[k]}, node{place[k]})" for k in children)
            code = (
                f"x = measurements[{name!r}]  # {shown[column].name}",
                "if is_missing(x):" if values is None else f"if x not in {values!r}:",
                f"    return mix(measurements, {branches})",
            )
            card = replace(card, code=code)
        else:
            label = int(tree.label[node])
            cover, right = float(tree.weight[node]), float(tree.counts[node, label])
            heading = f"{classes[label]} ({_j48_counts(cover, cover - right)})"
            card = replace(card, heading=heading, label=label, cover=cover, right=right)
        cards.append(replace(card, shares=tree.probabilities[node].tolist()))
    return Diagram(cards, classes, definitions=MIX)


def _j48_counts(weight: float, errors: float) -> str:
    """Such as "5.0/1.0" for a leaf of weight 5, of which 1 is misclassified."""
    numbers = (weight, errors) if errors > EPSILON else (weight,)
    return "/".join(str(floor(100 * number + 0.5) / 100) for number in numbers)


def j48_text(diagram: Diagram) -> str:
    """J48's layout, in which the root has a line only if it is a leaf."""
    root, *others = diagram.cards
    lines = ["|   " * (card.depth - 1) + card.title for card in others] or [f": {root.heading}"]
    leaves = sum(card.label is not None for card in diagram.cards)
    sizes = f"Number of Leaves  : \t{leaves}\n\nSize of the tree : \t{len(diagram.cards)}"
    return "\n".join([*map(printable, lines), "", sizes])

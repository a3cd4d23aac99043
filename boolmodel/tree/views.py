"""A tree to look at: as text, as Graphviz DOT and as SVG. `member` picks one of an ensemble's."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from html import escape
from math import floor, inf
from typing import TYPE_CHECKING
from unicodedata import east_asian_width

from boolmodel.core.arrays import EPSILON
from boolmodel.table import Attribute
from boolmodel.tree.rules import condition, member_tree, walk
from boolmodel.tree.structure import Tree

if TYPE_CHECKING:
    from boolmodel.tree.learner import TreeLearner

# Okabe and Ito's colours, which colour-blind readers can tell apart, then four of Paul Tol's.
COLOURS = (
    *("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442", "#555555"),
    *("#332288", "#999933", "#882255", "#44aa99"),
)
# The drawing's measures, in pixels. A letter of a 13 px monospaced font is about 7.8 px wide.
ROW, INDENT, LETTER, BAR, MARGIN = 22, 22, 7.9, 56, 12


def titled(
    attributes: tuple[Attribute, ...], titles: Mapping[str, str] | None
) -> tuple[Attribute, ...]:
    """The attributes under their titles. Where two would be alike, each gets its name as well."""
    if not titles:
        return attributes
    texts = [titles.get(attribute.name) or attribute.name for attribute in attributes]
    times = Counter(texts)
    return tuple(
        Attribute(text if times[text] == 1 else f"{text} ({a.name})", a.values)
        for a, text in zip(attributes, texts, strict=True)
    )


def tree_text(learner: TreeLearner, member: int = 0) -> str:
    """J48's layout: a line per branch; a leaf adds its class and (training weight/errors)."""
    tree = member_tree(learner, member)
    lines = []
    for node, depth in walk(tree):
        test = str(condition(tree, learner.attributes_, node)) if depth else ""
        answer = "" if tree.branches[node] else f": {_leaf_text(learner, tree, node)}"
        if test or answer:
            lines.append(printable("|   " * (depth - 1) + test + answer))
    sizes = ["", f"Number of Leaves  : \t{tree.leaves}", "", f"Size of the tree : \t{len(tree)}"]
    return "\n".join(lines + sizes)


def tree_dot(learner: TreeLearner, member: int = 0) -> str:
    """Source for Graphviz, laid out from left to right: `dot -Tpdf tree.dot -o tree.pdf`."""
    tree = member_tree(learner, member)
    lines = []
    for node, depth in walk(tree):
        if tree.branches[node]:
            name = learner.attributes_[tree.attribute[node]].name
            lines.append(f"  {node} [label={quoted(name)}];")
        else:
            style = f'style="rounded,filled", fillcolor="{colour(tree.label[node])}55"'
            lines.append(f"  {node} [label={quoted(_leaf_text(learner, tree, node))}, {style}];")
        if depth:
            test = condition(tree, learner.attributes_, node)
            interval = -inf < test.above < test.at_most < inf
            label = str(replace(test, attribute="x" if interval else "")).strip()
            lines.append(f"  {tree.parent[node]} -> {node} [label={quoted(label)}];")
    return dot_document(lines)


def dot_document(lines: list[str]) -> str:
    fonts = '  node [shape=box, fontname="Helvetica"];', '  edge [fontname="Helvetica"];'
    return "\n".join(["digraph tree {", "  rankdir=LR;", *fonts, *lines, "}"])


def tree_svg(learner: TreeLearner, member: int = 0) -> str:
    """An indented drawing, a row per node, that can be saved or put straight into HTML.

    A bar shows each node's mix of classes. The picture grows downwards with the leaves, not
    sideways, so long names stay readable. It has no ids, styles or scripts to clash with a page.
    """
    tree = member_tree(learner, member)
    shapes, right, middle = [], 0.0, {}
    for row, (node, depth) in enumerate(walk(tree)):
        x, y = MARGIN + INDENT * depth, MARGIN + ROW * row + ROW // 2
        middle[node] = y
        if depth:
            elbow = f"M{x - INDENT + 8} {middle[tree.parent[node]] + 6}V{y}H{x}"
            shapes.append(f'<path d="{elbow}" fill="none" stroke="#999"/>')
        shapes += _bar(tree, node, x, y)
        test = str(condition(tree, learner.attributes_, node)) if depth else "all rows"
        answer = "" if tree.branches[node] else f" \u2192 {_leaf_text(learner, tree, node)}"
        bold = f'<tspan font-weight="bold">{markup(answer)}</tspan>' if answer else ""
        shapes.append(f'<text x="{x + BAR + 8}" y="{y + 4}">{markup(test)}{bold}</text>')
        right = max(right, x + BAR + 8 + text_width(test + answer))

    x, y = MARGIN, MARGIN + ROW * (len(tree) + 1)
    for index, label in enumerate(map(str, learner.classes_)):  # the key, wrapped like text
        width = 18 + round(text_width(label))
        if x > MARGIN and x + width > right:
            x, y = MARGIN, y + ROW
        shapes.append(f'<rect x="{x}" y="{y - 6}" width="12" height="12" fill="{colour(index)}"/>')
        shapes.append(f'<text x="{x + 18}" y="{y + 4}">{markup(label)}</text>')
        right, x = max(right, x + width), x + width + 18

    title = f"A decision tree with {tree.leaves} leaves"
    return svg_document(shapes, round(right) + MARGIN, y + ROW, title)


def svg_document(shapes: list[str], width: int, height: int, title: str) -> str:
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" font-family="Menlo, Consolas, monospace" font-size="13" '
        f'fill="#222" role="img" aria-label="{title}">'
    )
    return "\n".join([opening, '<rect width="100%" height="100%" fill="#fff"/>', *shapes, "</svg>"])


def _bar(tree: Tree, node: int, x: float, y: int) -> list[str]:
    """The node's class proportions side by side; grey if no training row came there."""
    pieces = [(1.0, "#e4e4e4")]
    if tree.weight[node]:
        pieces = [(p, colour(i)) for i, p in enumerate(tree.probabilities[node].tolist()) if p]
    shapes = []
    for share, fill in pieces:
        size = f'width="{share * BAR:.1f}" height="12"'
        shapes.append(f'<rect x="{x:.1f}" y="{y - 6}" {size} fill="{fill}"/>')
        x += share * BAR
    return shapes


def _leaf_text(learner: TreeLearner, tree: Tree, node: int) -> str:
    """Such as "yes (5.0/1.0)": the class, the weight at the node, and how much of it is wrong."""
    label, weight = tree.label[node], tree.weight[node]
    errors = weight - tree.counts[node, label]
    numbers = (weight, errors) if errors > EPSILON else (weight,)
    rounded = (str(floor(100 * number + 0.5) / 100) for number in numbers)
    return f"{learner.classes_[label]} ({'/'.join(rounded)})"


def colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


def text_width(text: str) -> float:
    return LETTER * sum(2 if east_asian_width(letter) in "WF" else 1 for letter in text)


def printable(text: str) -> str:
    """Line breaks and control characters, which would break any of the formats, as spaces."""
    return text if text.isprintable() else "".join(c if c.isprintable() else " " for c in text)


def markup(text: str) -> str:
    """Text that stays text inside an SVG element."""
    return escape(printable(text))


def quoted(text: str) -> str:
    """A DOT string. Graphviz reads backslash codes and HTML entities even between quotes."""
    escaped = printable(text).replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")
    return f'"{escaped}"'

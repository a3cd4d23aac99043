"""Any tree as text, rules, Graphviz DOT, SVG or Python source.

A learner describes itself as a `Diagram`, with a `Card` for each node, and each renderer is a
function of that diagram. Users' text is always escaped; in Python source it stands only in strings
and comments.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from html import escape
from typing import Any, TypeAlias
from unicodedata import east_asian_width

from boolmodel.core.arrays import EPSILON, Floats
from boolmodel.core.reasons import Condition
from boolmodel.table import Attribute

Titles: TypeAlias = Mapping[str, str] | None

# Okabe and Ito's colours, which colour-blind readers can tell apart, then four of Paul Tol's.
COLOURS = (
    *("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442", "#555555"),
    *("#332288", "#999933", "#882255", "#44aa99"),
)
# The drawing's measures, in pixels. A letter of a 13 px monospaced font is about 7.8 px wide.
ROW, INDENT, LETTER, BAR = 22, 22, 7.9, 56


@dataclass(frozen=True, kw_only=True)
class Card:
    """One node, as every renderer needs it."""

    depth: int
    branch: str = ""  # the label of the edge from the parent
    condition: Condition | None = None  # what that edge means in a rule
    heading: str = ""  # the question, or at a leaf the class and its counts
    lines: Sequence[str] = ()  # the scorecard of a weighted sum
    shares: Sequence[float] = ()  # the class proportions
    label: int | None = None  # the class of a leaf
    cover: float = 0  # a leaf's training weight
    right: float = 0  # the part of that in the class `label`
    code: Sequence[str] = ()  # Python that finds the `x` of an inner node from `measurements`
    test: str = ""  # Python: whether the parent's `x` leads here, if to no earlier sibling

    @property
    def title(self) -> str:
        return ": ".join(filter(None, [self.branch, self.heading]))


@dataclass(frozen=True)
class Diagram:
    """The cards of a tree in preorder."""

    cards: Sequence[Card]
    classes: list[Any]
    key: Sequence[str] = ()  # lines that explain the scorecards' points
    definitions: str = ""  # Python that the cards' `code` needs

    def children(self) -> list[list[int]]:
        """For each card, the indices of its children."""
        children: list[list[int]] = [[] for _ in self.cards]
        latest = {0: 0}  # the last card seen at each depth
        for index, card in enumerate(self.cards[1:], 1):
            children[latest[card.depth - 1]].append(index)
            latest[card.depth] = index
        return children


def as_text(diagram: Diagram) -> str:
    """Each card, indented below its parent."""
    lines: list[str] = []
    for card in diagram.cards:
        own = [card.title, *(f"  {line}" for line in card.lines)]
        lines += ("|   " * card.depth + printable(line) for line in own)
    return "\n".join([*lines, "", *diagram.key]).rstrip()


def rules(diagram: Diagram) -> list[tuple[list[Condition], Card]]:
    """Each leaf, after the conditions on its path. Those on one attribute are merged."""
    found = []
    premises: dict[int, dict[str, Condition]] = {-1: {}}  # of the last card at each depth
    for card in diagram.cards:
        merged = premises[card.depth] = dict(premises[card.depth - 1])
        if new := card.condition:
            merged[new.attribute] = merged.get(new.attribute, Condition(new.attribute)) & new
        if card.label is not None:
            found.append((list(merged.values()), card))
    return found


def as_rules(diagram: Diagram) -> str:
    """The rules, those that cover most first; then the sums that they refer to."""
    parts = []
    for conditions, leaf in sorted(rules(diagram), key=lambda rule: -rule[1].cover):
        assert leaf.label is not None
        premise = "\nand  ".join(printable(str(condition)) for condition in conditions)
        name = printable(str(diagram.classes[leaf.label]))
        accuracy = f", accuracy {100 * (leaf.right / leaf.cover):.1f} %" if leaf.cover else ""
        conclusion = f"{name}  (cover {round(leaf.cover, 2):.10g}{accuracy})"
        parts.append(f"if   {premise}\nthen {conclusion}" if premise else f"always {conclusion}")
    if sums := [replace(card, depth=0, branch="") for card in diagram.cards if card.lines]:
        parts.append(as_text(replace(diagram, cards=sums)))
    return "\n\n".join(parts)


def as_dot(diagram: Diagram) -> str:
    """Source for Graphviz, laid out from left to right: `dot -Tpdf tree.dot -o tree.pdf`."""
    lines = ["rankdir=LR", 'node [shape=box, fontname="Courier"]', 'edge [fontname="Courier"]']
    for index, (card, children) in enumerate(zip(diagram.cards, diagram.children(), strict=True)):
        style = f"label={dot_label(card.heading, *card.lines)}" if card.heading else "shape=point"
        if card.label is not None:
            style += f', style="rounded,filled", fillcolor="{colour(card.label)}55"'
        lines.append(f"{index} [{style}]")
        lines += (f"{index} -> {k} [label={dot_label(diagram.cards[k].branch)}]" for k in children)
    lines.append(f"label={dot_label(*diagram.key)}")
    return "\n".join(["digraph tree {", *(f"  {line};" for line in lines), "}"])


def as_svg(diagram: Diagram) -> str:
    """An indented drawing with each node's mix of classes, to be saved or put straight into HTML.

    The picture grows downwards with the leaves, not sideways, so long names stay readable. It has
    no ids, styles or scripts to clash with a page.
    """
    rows: list[tuple[int, Sequence[float], str, bool]] = []  # depth, bar, text, whether bold
    shapes, latest = [], {}  # the row of the last card at each depth
    for card in diagram.cards:
        y = latest[card.depth] = ROW * (len(rows) + 1)
        if card.depth:
            x = INDENT * card.depth
            elbow = f"M{x + 6} {latest[card.depth - 1] + 6}V{y}H{x + INDENT}"
            shapes.append(f'<path d="{elbow}" fill="none" stroke="#999"/>')
        rows.append((card.depth, card.shares, card.title, card.label is not None))
        rows += ((card.depth, (), line, False) for line in card.lines)
    rows += ((0, (), line, False) for line in ["", *diagram.key])
    rows += ((0, [0] * k + [1], str(name), False) for k, name in enumerate(diagram.classes))

    width, height = 0, ROW * (len(rows) + 1)
    for row, (depth, shares, text, bold) in enumerate(rows, 1):
        x, y, weight = INDENT * (depth + 1), ROW * row, "bold" if bold else "normal"
        shapes += _bar(shares, x, y)
        style = f'x="{x + BAR + 8}" y="{y + 4}" font-weight="{weight}" xml:space="preserve"'
        shapes.append(f"<text {style}>{markup(text)}</text>")
        letters = sum(2 if east_asian_width(letter) in "WF" else 1 for letter in text)
        width = max(width, x + BAR + round(LETTER * letters) + INDENT)
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" font-family="Menlo, Consolas, monospace" font-size="13" '
        'fill="#222" role="img" aria-label="The model as a tree">'
    )
    return "\n".join([opening, '<rect width="100%" height="100%" fill="#fff"/>', *shapes, "</svg>"])


def _bar(shares: Sequence[float], x: float, y: int) -> list[str]:
    """A rectangle for each class that has a share, side by side."""
    pieces = []
    for k, share in enumerate(shares):
        if share:
            size = f'width="{share * BAR:.1f}" height="12"'
            pieces.append(f'<rect x="{x:.1f}" y="{y - 6}" {size} fill="{colour(k)}"/>')
            x += share * BAR
    return pieces


PYTHON = f'''\
"""A decision tree. Call classify with a dict of measurements by name."""

import math


def classify(measurements):
    shares = node0(measurements)
    return next(k for k in CLASSES if shares.get(k, 0) >= max(shares.values()) - {EPSILON})


def is_missing(x):
    return x is None or (not isinstance(x, str) and math.isnan(x))'''


def as_python(diagram: Diagram) -> str:
    """A module with a function for each node, which returns the class proportions at the leaf."""
    parts = [PYTHON, f"CLASSES = {diagram.classes!r}"]
    for index, (card, children) in enumerate(zip(diagram.cards, diagram.children(), strict=True)):
        lines = [f"def node{index}(measurements):", *card.code]
        for k in children[:-1]:
            lines += f"if {diagram.cards[k].test}:", f"    return node{k}(measurements)"
        if children:
            lines.append(f"return node{children[-1]}(measurements)")
        else:
            shares = zip(diagram.classes, card.shares, strict=True)
            lines.append(f"return {dict(pair for pair in shares if pair[1])!r}")
        parts.append("\n    ".join(map(printable, lines)))
    return "\n\n\n".join([*parts, diagram.definitions])


RENDERERS = {"text": as_text, "rules": as_rules, "dot": as_dot, "svg": as_svg, "python": as_python}


def titled(attributes: tuple[Attribute, ...], titles: Titles) -> tuple[Attribute, ...]:
    """The attributes under their titles. Where two would be alike, each gets its name as well."""
    texts = [(titles or {}).get(attribute.name) or attribute.name for attribute in attributes]
    times = Counter(texts)
    return tuple(
        Attribute(text if times[text] == 1 else f"{text} ({a.name})", a.values)
        for a, text in zip(attributes, texts, strict=True)
    )


def term_lines(points: Floats, names: Sequence[str]) -> list[str]:
    """A line of a scorecard for each row of `points`, with more decimals if all are small."""
    style = "+7.4f" if (abs(points) < 0.1).all() else "+6.2f"
    numbers = (" ".join(f"{x + 0.0:{style}}" for x in row) for row in points)
    return [f"{row}  {name}" for row, name in zip(numbers, names, strict=True)]


def colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


def printable(text: str) -> str:
    """Line breaks and control characters, which would break any of the formats, as spaces."""
    return text if text.isprintable() else "".join(c if c.isprintable() else " " for c in text)


def markup(text: str) -> str:
    """Text that stays text inside an SVG element."""
    return escape(printable(text))


def dot_label(*lines: str) -> str:
    """Left-aligned lines. Graphviz reads backslash codes and HTML entities even between quotes."""
    escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})
    return '"' + "".join(printable(line).translate(escapes) + "\\l" for line in lines) + '"'

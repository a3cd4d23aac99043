"""Any tree as text, rules, Graphviz DOT, SVG or Python source.

A learner describes itself as a `Diagram`, with a card for each node: a `BranchCard` in C4.5, and a
`Scorecard` in an oblique tree or a discriminant. The renderers lay the cards out and join them.
Users' text is always escaped; in Python source it stands only in strings and comments.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from html import escape
from math import floor, inf
from typing import Any, TypeAlias
from unicodedata import east_asian_width

from boolmodel.core.arrays import EPSILON
from boolmodel.core.reasons import Condition
from boolmodel.table import Attribute
from boolmodel.tree.structure import Tree

Titles: TypeAlias = Mapping[str, str] | None

# Okabe and Ito's colours, which colour-blind readers can tell apart, then four of Paul Tol's.
COLOURS = (
    *("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442", "#555555"),
    *("#332288", "#999933", "#882255", "#44aa99"),
)
# The drawing's measures, in pixels. A letter of a 13 px monospaced font is about 7.8 px wide.
ROW, INDENT, LETTER, BAR, MARGIN = 22, 22, 7.9, 56, 12


@dataclass(frozen=True)
class Rule:
    """One leaf. `cover` is its training weight, `accuracy` the share of it in the class `label`.

    A leaf that no training row reached has its parent's label, and no accuracy.
    """

    conditions: tuple[Condition, ...]
    label: Any
    cover: float
    accuracy: float | None

    def __str__(self) -> str:
        premise = "\nand  ".join(map(str, self.conditions))
        accuracy = "" if self.accuracy is None else f", accuracy {100 * self.accuracy:.1f} %"
        conclusion = f"{self.label}  (cover {round(self.cover, 2):.10g}{accuracy})"
        return f"if   {premise}\nthen {conclusion}" if premise else f"always {conclusion}"


@dataclass(frozen=True, kw_only=True)
class Card:
    """One node, as every renderer needs it."""

    number: int
    parent: int | None = None  # the number of the card above
    heading: str  # the test, or at a leaf the class and its counts
    branch: str = ""  # the label of the edge from the parent
    condition: Condition | None = None  # what that edge means in a rule
    label: int | None = None  # the class whose colour the card has
    conclusion: Rule | None = None  # at a leaf, its rule without the conditions


@dataclass(frozen=True, kw_only=True)
class BranchCard(Card):
    """A node of C4.5: one line with the condition that leads to it, and at a leaf the class."""

    shares: Sequence[float]  # the class proportions; empty if no training row came
    STEM = 8  # pixels from the card's left edge to the line that joins its children

    def text(self, depth: int) -> list[str]:
        """J48's layout, in which the root has a line only if it is a leaf."""
        line = str(self.condition or "") + (f": {self.heading}" if self.conclusion else "")
        return ["|   " * (depth - 1) + line] if line else []

    def dot_label(self) -> str:
        return quoted(self.heading)

    def draw(self, canvas: Canvas, x: int) -> None:
        """A bar of the class proportions, grey if there are none, and the line of text."""
        pieces = [(share, colour(k)) for k, share in enumerate(self.shares) if share]
        left = float(x)
        for share, fill in pieces or [(1.0, "#e4e4e4")]:
            canvas.rectangle(f"{left:.1f}", -6, f"{share * BAR:.1f}", 12, fill)
            left += share * BAR
        answer = f" \u2192 {self.heading}" if self.conclusion else ""
        canvas.write(x + BAR + 8, str(self.condition or "all rows"), bold=answer)
        canvas.y += ROW


@dataclass(frozen=True, kw_only=True)
class Scorecard(Card):
    """A heading, some notes, and the terms of a weighted sum, if the node has one."""

    notes: tuple[str, ...] = ()
    terms: tuple[tuple[str, tuple[float, ...]], ...] = ()  # each one's name and points
    STEM = 6

    @property
    def title(self) -> str:
        return f"{self.branch}: {self.heading}" if self.branch else self.heading

    @property
    def lines(self) -> list[str]:
        """The notes, then a line for each term."""
        small = all(abs(x) < 0.1 for _, points in self.terms for x in points)
        style = "+7.4f" if small else "+6.2f"
        rows = (" ".join(f"{x + 0.0:{style}}" for x in xs) + f"  {name}" for name, xs in self.terms)
        return [*self.notes, *rows]

    def text(self, depth: int) -> list[str]:
        return ["|   " * depth + line for line in [self.title, *(f"  {x}" for x in self.lines)]]

    def dot_label(self) -> str:
        font = ', fontname="Courier"' if self.terms and self.label is None else ""
        return _left_aligned([self.heading, *self.lines]) + font

    def draw(self, canvas: Canvas, x: int) -> None:
        """The title, and a row for each line, where bars to the left or right show the points."""
        canvas.rectangle(x, -6, 12, 12, "#bbb" if self.label is None else colour(self.label))
        canvas.write(x + 18, self.title, ' font-weight="bold"')
        canvas.y += ROW
        points = [() for _ in self.notes] + [amounts for _, amounts in self.terms]
        largest = max((abs(amount) for amounts in points for amount in amounts), default=0) or 1
        for line, amounts in zip(self.lines, points, strict=True):
            for amount, top, fill in zip(amounts[::-1], (0, -5), ("#333", "#bbb"), strict=False):
                length = BAR / 2 * amount / largest
                left = x + 18 + BAR / 2 + min(length, 0)
                canvas.rectangle(f"{left:.1f}", top, f"{abs(length):.1f}", 5, fill)
            canvas.write(x + 26 + BAR, line, ' xml:space="preserve"')
            canvas.y += ROW


@dataclass(frozen=True)
class Diagram:
    """The cards of a tree in preorder, and what is printed below them."""

    title: str
    cards: Sequence[BranchCard | Scorecard]
    key: Sequence[str] | None = None  # lines that explain the scorecards' points
    legend: Sequence[Any] = ()  # the classes, if a drawing must name their colours
    summary: Sequence[str] = ()  # the last lines of the text

    def with_depths(self) -> Iterator[tuple[BranchCard | Scorecard, int]]:
        depths: dict[int | None, int] = {None: -1}
        for card in self.cards:
            depths[card.number] = depths[card.parent] + 1
            yield card, depths[card.number]

    @property
    def sums(self) -> list[Scorecard]:
        """The cards that have terms. Without any, the key is not printed."""
        return [card for card in self.cards if isinstance(card, Scorecard) and card.terms]

    @property
    def key_lines(self) -> Sequence[str]:
        return self.key if self.key and self.sums else ()


def tree_diagram(tree: Tree, attributes: Sequence[Attribute], classes: list[Any]) -> Diagram:
    """The diagram of a C4.5 tree."""
    cards = [_branch_card(tree, node, attributes, classes) for node in tree.walk()]
    sizes = f"Number of Leaves  : \t{tree.leaves}", "", f"Size of the tree : \t{len(tree)}"
    title = f"A decision tree with {tree.leaves} leaves"
    return Diagram(title, cards, legend=classes, summary=sizes)


def _branch_card(
    tree: Tree, node: int, attributes: Sequence[Attribute], classes: list[Any]
) -> BranchCard:
    weight, label = float(tree.weight[node]), int(tree.label[node])
    shares = tree.probabilities[node].tolist() if weight else []
    if tree.branches[node]:
        card = BranchCard(number=node, heading=attributes[tree.attribute[node]].name, shares=shares)
    else:  # J48 prints "yes (5.0/1.0)" for a leaf of weight 5, of which 1 is misclassified.
        errors = weight - tree.counts[node, label]
        numbers = (weight, errors) if errors > EPSILON else (weight,)
        counts = "/".join(str(floor(100 * number + 0.5) / 100) for number in numbers)
        heading = f"{classes[label]} ({counts})"
        rule = Rule((), classes[label], weight, shares[label] if weight else None)
        card = BranchCard(number=node, heading=heading, shares=shares, label=label, conclusion=rule)
    if not node:
        return card
    test = tree.condition(node, attributes)
    interval = -inf < test.above < test.at_most < inf
    branch = str(replace(test, attribute="x" if interval else "")).strip()
    return replace(card, parent=int(tree.parent[node]), branch=branch, condition=test)


def as_text(diagram: Diagram) -> str:
    """Each card, indented below its parent."""
    lines = [printable(line) for card, depth in diagram.with_depths() for line in card.text(depth)]
    return "\n".join([*lines, "", *diagram.key_lines, *diagram.summary]).rstrip()


def rules(diagram: Diagram) -> list[Rule]:
    """A rule for each leaf, in preorder. The conditions on one attribute are merged."""
    found = []
    premises: dict[int | None, dict[str, Condition]] = {None: {}}
    for card in diagram.cards:
        merged = premises[card.number] = dict(premises[card.parent])
        if new := card.condition:
            merged[new.attribute] = merged.get(new.attribute, Condition(new.attribute)) & new
        if card.conclusion:
            found.append(replace(card.conclusion, conditions=tuple(merged.values())))
    return found


def as_rules(diagram: Diagram) -> str:
    """The rules, those that cover most first; then the sums that they refer to."""
    parts = [str(rule) for rule in sorted(rules(diagram), key=lambda rule: -rule.cover)]
    if sums := [replace(card, parent=None, branch="") for card in diagram.sums]:
        parts.append(as_text(replace(diagram, cards=sums)))
    return "\n\n".join(parts)


def as_dot(diagram: Diagram) -> str:
    """Source for Graphviz, laid out from left to right: `dot -Tpdf tree.dot -o tree.pdf`."""
    lines = ["rankdir=LR", 'node [shape=box, fontname="Helvetica"]', 'edge [fontname="Helvetica"]']
    for card in diagram.cards:
        style = ""
        if card.label is not None:
            style = f', style="rounded,filled", fillcolor="{colour(card.label)}55"'
        lines.append(f"{card.number} [label={card.dot_label()}{style}]")
        if card.parent is not None:
            lines.append(f"{card.parent} -> {card.number} [label={quoted(card.branch)}]")
    if diagram.key:
        lines.append(f"label={_left_aligned(diagram.key_lines)}")
    return "\n".join(["digraph tree {", *(f"  {line};" for line in lines), "}"])


@dataclass
class Canvas:
    """SVG shapes, drawn row by row. `y` is the middle of the current row."""

    shapes: list[str] = field(default_factory=list)
    y: int = MARGIN + ROW // 2
    right: float = 0  # the end of the longest row

    def rectangle(self, x: int | str, top: int, width: int | str, height: int, fill: str) -> None:
        size = f'width="{width}" height="{height}"'
        self.shapes.append(f'<rect x="{x}" y="{self.y + top}" {size} fill="{fill}"/>')

    def write(self, x: int, text: str, style: str = "", bold: str = "") -> None:
        """Some text, which may end in a `bold` part."""
        end = f'<tspan font-weight="bold">{markup(bold)}</tspan>' if bold else ""
        self.shapes.append(f'<text x="{x}" y="{self.y + 4}"{style}>{markup(text)}{end}</text>')
        self.right = max(self.right, x + text_width(text + bold))


def as_svg(diagram: Diagram) -> str:
    """An indented drawing, which can be saved or put straight into HTML.

    The picture grows downwards with the leaves, not sideways, so long names stay readable. It has
    no ids, styles or scripts to clash with a page.
    """
    canvas, middles = Canvas(), {}
    for card, depth in diagram.with_depths():
        x, middles[card.number] = MARGIN + INDENT * depth, canvas.y
        if card.parent is not None:
            elbow = f"M{x - INDENT + card.STEM} {middles[card.parent] + 6}V{canvas.y}H{x}"
            canvas.shapes.append(f'<path d="{elbow}" fill="none" stroke="#999"/>')
        card.draw(canvas, x)
    canvas.y += ROW // 2
    for line in diagram.key_lines:
        canvas.write(MARGIN, line, ' fill="#666"')
        canvas.y += ROW
    if diagram.legend:
        _draw_legend(canvas, diagram.legend)
    width, height = round(canvas.right) + MARGIN, canvas.y
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" font-family="Menlo, Consolas, monospace" font-size="13" '
        f'fill="#222" role="img" aria-label="{diagram.title}">'
    )
    background = '<rect width="100%" height="100%" fill="#fff"/>'
    return "\n".join([opening, background, *canvas.shapes, "</svg>"])


def _draw_legend(canvas: Canvas, classes: Sequence[Any]) -> None:
    """Each class beside its colour, wrapped like text."""
    x = MARGIN
    for index, name in enumerate(map(str, classes)):
        width = 18 + round(text_width(name))
        if x > MARGIN and x + width > canvas.right:
            x, canvas.y = MARGIN, canvas.y + ROW
        right = max(canvas.right, x + width)
        canvas.rectangle(x, -6, 12, 12, colour(index))
        canvas.write(x + 18, name)
        canvas.right, x = right, x + width + 18
    canvas.y += ROW


RENDERERS = {"text": as_text, "rules": as_rules, "dot": as_dot, "svg": as_svg}
TREE_FORMATS = (*RENDERERS, "python")

IS_MISSING = """\
def is_missing(x):
    return x is None or (not isinstance(x, str) and math.isnan(x))"""

MIX = '''\
def mix(*branches):
    """A missing value takes every branch, in proportion to the training weight there."""
    whole = sum(weight for weight, _ in branches)
    return {k: sum(w * shares.get(k, 0) for w, shares in branches) / whole for k in CLASSES}'''

CLASSIFY = f"""\
def classify(measurements):
    shares = probabilities(measurements)
    return next(k for k in CLASSES if shares.get(k, 0) >= max(shares.values()) - {EPSILON})"""


def tree_source(
    tree: Tree, attributes: Sequence[Attribute], classes: list[Any], titles: Titles
) -> str:
    """A Python module with a function for each test, which returns the class proportions."""

    def outcome(node: int) -> str:
        if tree.branches[node]:
            return f"node{node}(measurements)" if node else "probabilities(measurements)"
        shares = zip(classes, tree.probabilities[node].tolist(), strict=True)
        return repr({name: share for name, share in shares if share})

    parts = [
        '"""A decision tree. Call classify with a dict of measurements by name."""',
        f"import math\n\nCLASSES = {classes!r}",
        CLASSIFY,
    ]
    if len(tree) == 1:
        parts.append(f"def probabilities(measurements):\n    return {outcome(0)}")
    for node in (node for node in tree.walk() if tree.branches[node]):
        attribute = attributes[tree.attribute[node]]
        children = range(tree.first[node], tree.first[node] + tree.branches[node])
        title = (titles or {}).get(attribute.name, "")
        unknown = "is_missing(x)" if attribute.values is None else f"x not in {attribute.values!r}"
        branches = ", ".join(f"({tree.weight[child]}, {outcome(child)})" for child in children)
        lines = [f"def {outcome(node)}:", f"x = measurements[{attribute.name!r}]{comment(title)}"]
        lines += [f"if {unknown}:", f"    return mix({branches})"]
        for child in children[:-1]:
            test = tree.condition(child, attributes)
            holds = f"x <= {test.at_most!r}" if test.equals is None else f"x == {test.equals!r}"
            lines += [f"if {holds}:", f"    return {outcome(child)}"]
        parts.append("\n    ".join([*lines, f"return {outcome(children[-1])}"]))
    return "\n\n\n".join([*parts, IS_MISSING, MIX])


def comment(text: str) -> str:
    """A comment for the end of a line, or nothing."""
    return f"  # {printable(text)}" if text else ""


def titled(attributes: tuple[Attribute, ...], titles: Titles) -> tuple[Attribute, ...]:
    """The attributes under their titles. Where two would be alike, each gets its name as well."""
    if not titles:
        return attributes
    texts = [titles.get(attribute.name) or attribute.name for attribute in attributes]
    times = Counter(texts)
    return tuple(
        Attribute(text if times[text] == 1 else f"{text} ({a.name})", a.values)
        for a, text in zip(attributes, texts, strict=True)
    )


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


def _left_aligned(lines: Sequence[str]) -> str:
    return '"' + "".join(quoted(line)[1:-1] + "\\l" for line in lines) + '"'

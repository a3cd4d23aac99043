"""A tree as Python source that needs no package. Users' text is only in strings and comments."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from boolmodel.core.arrays import EPSILON
from boolmodel.tree.rules import condition, member_tree, walk
from boolmodel.tree.views import printable

if TYPE_CHECKING:
    from boolmodel.tree.learner import TreeLearner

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


def tree_python(learner: TreeLearner, member: int, titles: Mapping[str, str] | None = None) -> str:
    """A module with a function for each test, which returns the class proportions."""
    tree, classes = member_tree(learner, member), learner.classes_.tolist()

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
    for node in (node for node, _ in walk(tree) if tree.branches[node]):
        attribute = learner.attributes_[tree.attribute[node]]
        children = range(tree.first[node], tree.first[node] + tree.branches[node])
        title = (titles or {}).get(attribute.name, "")
        unknown = "is_missing(x)" if attribute.values is None else f"x not in {attribute.values!r}"
        branches = ", ".join(f"({tree.weight[child]}, {outcome(child)})" for child in children)
        lines = [f"def {outcome(node)}:", f"x = measurements[{attribute.name!r}]{comment(title)}"]
        lines += [f"if {unknown}:", f"    return mix({branches})"]
        for child in children[:-1]:
            test = condition(tree, learner.attributes_, child)
            holds = f"x <= {test.at_most!r}" if test.equals is None else f"x == {test.equals!r}"
            lines += [f"if {holds}:", f"    return {outcome(child)}"]
        parts.append("\n    ".join([*lines, f"return {outcome(children[-1])}"]))
    return "\n\n\n".join([*parts, IS_MISSING, MIX])


def comment(text: str) -> str:
    """A comment for the end of a line, or nothing."""
    return f"  # {printable(text)}" if text else ""

"""Growing a tree of sums, best question first."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from heapq import heappop, heappush
from itertools import count

import numpy as np

from boolmodel.core.arrays import EPSILON, Floats, Ints, first_best
from boolmodel.core.parallel import progress
from boolmodel.linear.clouds import SHRINKAGE, Clouds, thinned
from boolmodel.linear.questions import NodeRows, Question

STRAYS = 0.3  # This times the scarcity of rows is the share of a leaf that may be of other classes.
MAX_ROWS = 4_000  # A question is chosen from a sample of about so many rows at most.


@dataclass(eq=False)
class Node:
    """A leaf, or a question with its `no` and `yes` child, in that order."""

    counts: Ints  # the training rows of each class
    totals: Floats  # their weight
    question: Question | None = None
    children: list[Node] = field(default_factory=list)

    @classmethod
    def joining(cls, question: Question, no: Node, yes: Node) -> Node:
        return cls(no.counts + yes.counts, no.totals + yes.totals, question, [no, yes])

    @cached_property
    def proportions(self) -> Floats:
        proportions: Floats = self.totals / self.totals.sum()
        return proportions

    @cached_property
    def label(self) -> int:
        return int(first_best(self.proportions))

    def walk(self) -> Iterator[tuple[Node, tuple[Node, ...]]]:
        """This node and those below it in reading order, each with the nodes on the way to it."""
        pending: list[tuple[Node, tuple[Node, ...]]] = [(self, ())]
        while pending:
            node, path = pending.pop()
            yield node, path
            pending += [(child, (*path, node)) for child in reversed(node.children)]

    @property
    def answers(self) -> set[int]:
        """The classes of the leaves at or below it."""
        return {node.label for node, _ in self.walk() if not node.children}


def grow(clouds: Clouds, max_leaves: int, budget: int, seed: int | None) -> Node:
    """Grow a tree in which no path uses more than `budget` variables.

    A question must gain more than it costs. But one is always asked at a node that holds more than
    half of each of two classes, since one of them could otherwise never be the answer.
    """
    z, labels, weights, n_classes = clouds.z, clouds.labels, clouds.weights, clouds.n_classes
    slopes, starts = clouds.discriminant(SHRINKAGE)
    whole = np.bincount(labels, weights, n_classes)
    waiting: list[tuple[tuple[bool, float, int], Node, Question, Ints, list[int]]] = []
    ticket, rng = count(), np.random.default_rng(seed)

    def leaf(rows: Ints, measured: list[int], last: bool = False) -> Node:
        """A new leaf. Unless it is nearly pure, its best question joins those that are waiting."""
        counts, totals = (np.bincount(labels[rows], w, n_classes) for w in (None, weights[rows]))
        node, needed = Node(counts, totals.astype(float)), np.count_nonzero(totals > whole / 2) > 1
        mixed = totals.sum() - totals.max() > max(STRAYS * clouds.scarcity * totals.sum(), 2)
        if last or not z.shape[1] or not (needed or mixed):
            return node
        some, their_weights = thinned(rows, weights, MAX_ROWS, rng)
        if np.ptp(labels[some]):
            scores = z[some].astype(float)
            advice = np.maximum(slopes.T @ scores.T + starts[:, None], -1e6)
            here = NodeRows(scores, labels[some], their_weights, advice, clouds.scarcity)
            question, worth = here.best_question(measured, budget)
            if needed or worth > EPSILON:
                priority = not needed, -worth, next(ticket)
                heappush(waiting, (priority, node, question, rows, measured))
        return node

    root = leaf(np.arange(len(z)), [])
    for leaves in progress(range(2, max_leaves + 1), "leaves", max_leaves - 1):
        if not waiting:
            break
        _, node, question, rows, measured = heappop(waiting)
        yes = question.points(z, rows) > 0
        if yes.any() and not yes.all():
            measured = list(dict.fromkeys(measured + question.variables.tolist()))
            node.question = question
            node.children = [leaf(rows[s], measured, leaves == max_leaves) for s in (~yes, yes)]
    return _collapsed(root)


def _collapsed(root: Node) -> Node:
    """The tree without the questions that change no answer."""
    done: list[Node] = []
    for node, _ in reversed(list(root.walk())):
        if node.question:
            node = Node.joining(node.question, done.pop(), done.pop())
            no, yes = node.children
            if not (no.children or yes.children) and no.label == yes.label:
                node = Node(node.counts, node.totals)
        done.append(node)
    return done[0]

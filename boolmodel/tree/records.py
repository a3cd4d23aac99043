"""A fitted learner as plain JSON data, and back. spec/tree.md describes the format.

A tree is stored level by level with each node's number of branches, and no links. Which nodes are
whose children follows from those numbers, so a record cannot describe a cycle.
"""

from __future__ import annotations

from sys import float_info
from typing import TYPE_CHECKING, Any

import numpy as np

from boolmodel.core.arrays import Bools, Floats, Ints
from boolmodel.core.records import field, numbers, require
from boolmodel.errors import BoolmodelError
from boolmodel.tree.structure import LEAF, Tree, tally

if TYPE_CHECKING:
    from boolmodel.tree.learner import TreeLearner

MAX_COUNTS = 200_000_000  # nodes times classes, over all trees: 1.6 GB once loaded


def learner_to_record(learner: TreeLearner) -> dict[str, Any]:
    """The settings and the trees, as dicts, lists, text, finite numbers, booleans and None."""
    record = learner.record_header()
    _check_size(learner.n_nodes_, len(learner.classes_))
    trees = [_tree_to_record(tree) for tree in learner.members_]
    return record | {"votes": learner.votes_.tolist(), "trees": trees}


def _tree_to_record(tree: Tree) -> dict[str, Any]:
    leaves = tree.counts[tree.branches == 0]
    present = leaves > 0
    bounds = tree.bound[_bounded(tree)].tolist()
    return {
        "branches": tree.branches.tolist(),
        "attributes": tree.attribute[tree.branches > 0].tolist(),
        "bounds": [None if bound == np.inf else bound for bound in bounds],
        "leaf_sizes": present.sum(axis=1).tolist(),
        "leaf_classes": np.nonzero(present)[1].tolist(),
        "leaf_weights": [int(w) if w.is_integer() else w for w in leaves[present].tolist()],
    }


def _bounded(tree: Tree) -> Ints:
    """The nodes whose bound is stored: a nominal test's first child, all but a numeric's last."""
    nodes = np.arange(1, len(tree))
    parents = tree.parent[nodes]
    place = nodes - tree.first[parents]
    nominal = tree.nominal[tree.attribute[parents]]
    return nodes[np.where(nominal, place == 0, place < tree.branches[parents] - 1)]


def learner_from_record(record: Any) -> TreeLearner:
    """The learner that `learner_to_record` described. Anything else is refused."""
    from boolmodel.tree.learner import TreeLearner

    learner = TreeLearner.from_record_header(record)
    trees, votes = field(record, "trees", list), numbers(record, "votes", float, 0, 1)
    most = learner.get_params().get("trees", 1)
    require(len(votes) == len(trees) <= most, f"it needs a vote for each of at most {most:,} trees")
    require(abs(votes.sum() - 1) < 1e-9, "the votes must sum to 1")
    n_classes = len(learner.classes_)
    _check_size(sum(len(field(tree, "branches", list)) for tree in trees), n_classes)

    nominal = np.array([a.values is not None for a in learner.attributes_])
    n_values = np.array([len(a.values or ()) for a in learner.attributes_])
    learner.members_ = [_tree_from_record(tree, nominal, n_values, n_classes) for tree in trees]
    learner.votes_ = votes
    return learner


def _tree_from_record(record: Any, nominal: Bools, n_values: Ints, n_classes: int) -> Tree:
    size = len(record["branches"])
    branches = numbers(record, "branches", int, 0, size)
    first, inner = 1 + np.cumsum(branches) - branches, np.flatnonzero(branches)
    connected = branches.sum() == size - 1 and (first[inner] > inner).all()
    require(connected and 1 not in branches, "the numbers of branches do not make a tree")

    attribute = np.full(size, LEAF)
    attribute[inner] = numbers(record, "attributes", int, 0, len(nominal) - 1, len(inner))
    counts = np.zeros((size, n_classes))
    counts[branches == 0] = _leaf_counts(record, size - len(inner), n_classes)
    tree = Tree(attribute, first, branches, np.full(size, np.inf), counts, nominal)
    _read_bounds(record, tree, n_values)

    tree = tree.compacted()
    require((tree.weight[tree.parent] > 0).all(), "a test has no training weight")
    return tree


def _leaf_counts(record: Any, n_leaves: int, n_classes: int) -> Floats:
    sizes = numbers(record, "leaf_sizes", int, 0, n_classes, n_leaves)
    classes = numbers(record, "leaf_classes", int, 0, n_classes - 1, sizes.sum())
    weights = numbers(record, "leaf_weights", float, 0, 1e100, sizes.sum())
    return tally(np.repeat(np.arange(n_leaves), sizes), classes, weights, (n_leaves, n_classes))


def _read_bounds(record: Any, tree: Tree, n_values: Ints) -> None:
    """Fill in the tree's bounds, and check that each test fits its attribute."""
    nodes, stored = _bounded(tree), field(record, "bounds", list)
    given = np.array([bound is not None for bound in stored], bool)
    require(len(stored) == len(nodes), f"'bounds' must have {len(nodes):,} entries")
    finite = {"bounds": [bound for bound in stored if bound is not None]}
    tree.bound[nodes[given]] = numbers(finite, "bounds", float, -float_info.max, float_info.max)

    bound, parents = tree.bound[nodes], tree.parent[nodes]
    branches, columns = tree.branches[parents], tree.attribute[parents]
    one_value = (
        (branches == 2) & (bound >= 0) & (bound < n_values[columns]) & (bound == np.floor(bound))
    )
    nominal_fits = np.where(given, one_value, branches == n_values[columns])
    rising = bound < tree.bound[nodes + 1]
    fits = np.where(tree.nominal[columns], nominal_fits, rising)
    require(fits.all(), "a test does not fit its attribute")


def _check_size(n_nodes: int, n_classes: int) -> None:
    if n_nodes * n_classes > MAX_COUNTS:
        raise BoolmodelError(
            f"{n_nodes:,} nodes times {n_classes:,} classes is past a model's limit of "
            f"{MAX_COUNTS:,}; train fewer or smaller trees"
        )

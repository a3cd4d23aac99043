"""SumTree against the plain formulas of reference/oblique_tree.py."""

from math import log
from statistics import NormalDist
from unittest.mock import Mock

import numpy as np
import pytest

from boolmodel import SumTree
from boolmodel.linear.splits import SplitSearch
from boolmodel.reference import oblique_tree as reference
from boolmodel.table import Attribute, Table


def gaussians(seed, rows, columns, n_classes, distance):
    """Skewed columns with gaps, and classes of unequal size that each have two centres."""
    rng = np.random.default_rng(seed)
    centres = rng.choice(2 * n_classes, rows, p=rng.dirichlet([8] * 2 * n_classes))
    means = distance * rng.normal(size=(2 * n_classes, columns))
    X = np.exp((means[centres] + rng.normal(size=(rows, columns))) / 3)
    X[rng.random(X.shape) < 0.03] = np.nan
    return X, centres % n_classes


def normal_scores(training, weights, values):
    """Interpolate between nine weighted quantiles, each with Phi^-1 of its mid-rank."""
    order = np.argsort(training)[: np.count_nonzero(~np.isnan(training))]
    x, w, normal = training[order], weights[order] / weights[order].sum(), NormalDist()
    shares = [0, *(normal.cdf(0.7 * step) for step in range(-3, 4)), 1]
    knots = [x[np.argmax(w.cumsum() >= share * (1 - 1e-12))] for share in shares]
    ranks = np.clip([w @ (x < knot) + w @ (x == knot) / 2 for knot in knots], 0.001, 0.999)
    return np.nan_to_num(np.interp(values, knots, [round(normal.inv_cdf(f), 3) for f in ranks]))


def preorder(node):
    return [node, *(below for child in node.children for below in preorder(child))]


def compare(X, y, weights, budget, costs=None):
    """Both learn from all but the last 20 rows, and must agree on every node and every row."""
    training = X[:-20]
    if costs is not None:
        attributes = (Attribute(f"x{c}", feature=Mock(cost=cost)) for c, cost in enumerate(costs))
        training = Table(training, tuple(attributes))
    tree = SumTree(measurements=budget).fit(training, y[:-20], weights)
    z = np.column_stack([normal_scores(column[:-20], weights, column) for column in X.T])
    root = reference.fit(z[:-20], y[:-20], weights, budget, costs)
    expected = np.array([reference.predict(root, row) for row in z])
    assert tree.predict_proba(X) == pytest.approx(expected, abs=1e-4)
    assert isinstance(root, list) == bool(tree.scorecard_)
    if tree.scorecard_:
        assert tree.scores_.columns.tolist() == list(root[0].terms)
        return tree
    for (node, _), expected in zip(tree.root_.walk(), preorder(root), strict=True):
        assert node.totals == pytest.approx(expected.totals())
        if split := node.split:
            columns = tree.scores_.columns[split.variables].tolist()
            assert sorted(columns) == sorted(expected.split.terms)
            numbers = [split.start, *np.column_stack([split.slopes, split.bends]).flat]
            terms = [x for column in columns for x in expected.split.terms[column]]
            # SumTree keeps the training scores in single precision.
            assert numbers == pytest.approx([expected.split.start, *terms], abs=1e-4)
    return tree


# Rounding decides exact ties, so these are tables whose trees do not depend on the order of rows.
@pytest.mark.parametrize("seed", [1, 5, 8])
@pytest.mark.parametrize(
    ("rows", "columns", "n_classes", "distance", "budget"),
    [(170, 3, 2, 1.5, 20), (170, 12, 5, 1, 8), (200, 10, 3, 1, 20), (50, 70, 3, 0.7, 5)],
    ids=["narrow", "five classes", "overlapping", "wide"],
)
def test_the_tree_equals_the_reference(seed, rows, columns, n_classes, distance, budget):
    weights = 1 + seed % 3 * np.random.default_rng(seed).random(rows - 20)
    compare(*gaussians(seed, rows, columns, n_classes, distance), weights, budget)


@pytest.mark.parametrize(("n_classes", "columns"), [(6, 14), (12, 8), (26, 28)])
def test_the_scorecard_equals_the_reference(n_classes, columns):
    rng, y = np.random.default_rng(0), np.arange(6 * n_classes + 20) % n_classes
    X = rng.normal(size=(n_classes, columns))[y] + rng.normal(size=(len(y), columns))
    assert compare(X, y, np.ones(len(y) - 20), 6).scorecard_


def test_a_sum_keeps_16_of_many_useful_variables_as_in_the_reference():
    y = np.arange(220) % 2
    X = np.random.default_rng(0).normal(size=(220, 24)) + 0.4 * y[:, None]
    compare(X, y, np.ones(200), 20)
    assert len(SumTree().fit(X[:200], y[:200]).root_.split.variables) == 16


def test_gain_and_cost_are_both_in_nats():
    # Parting 10 rows from 10 gains 20 ln 2. It costs 1 for the slope, ln(2) / 2 for the choice of
    # one variable from two, and ln 20.
    labels = np.arange(20) % 2
    z = np.column_stack([2.0 * labels - 1, np.zeros(20)])
    split, net_gain = SplitSearch(z, labels, np.ones(20), np.zeros((2, 20)), 0).best_split([], 1)
    assert split.is_threshold
    assert net_gain == pytest.approx(20 * log(2) - 1 - log(2) / 2 - log(20))


@pytest.mark.parametrize("n_classes", [2, 5])
def test_costs_act_as_in_the_reference(n_classes):
    X, y = gaussians(1, 170, 12, n_classes, 1)
    free, dear, mixed = (
        compare(X, y, np.ones(150), 6, costs)
        for costs in (np.zeros(12), np.ones(12), np.tile([1, 0.25, 0], 4))
    )
    assert dear.to_record() == free.to_record()
    assert mixed.feature_importances_[::3].sum() < free.feature_importances_[::3].sum()

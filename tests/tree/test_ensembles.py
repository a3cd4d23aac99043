from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from boolmodel.errors import BoolmodelError
from boolmodel.table import Table
from boolmodel.tree.c45 import C45, TreeLearner
from boolmodel.tree.ensembles import Bagging, Boosting, draw_rows, samme_vote
from tests.tree.tables import problems, random_problem

KINDS = pytest.mark.parametrize("kind", [Bagging, Boosting])
THRESHOLDS = pytest.mark.parametrize("thresholds", ["best", "random"])


def oblique(seed, rows):
    X = np.random.default_rng(seed).normal(size=(rows, 9))
    return X, X[:, :6].sum(axis=1) > 0


@KINDS
@THRESHOLDS
def test_an_ensemble_beats_one_tree(kind, thresholds):
    train, test = oblique(0, 300), oblique(1, 2000)
    ensemble = kind(trees=40, thresholds=thresholds).fit(*train)
    assert ensemble.score(*test) > C45().fit(*train).score(*test) + 0.08
    assert ensemble.votes_.sum() == pytest.approx(1)
    assert set(np.argsort(ensemble.feature_importances_)[:3]) == {6, 7, 8}


@KINDS
def test_the_seed_fixes_the_result_with_any_executor(kind):
    table, labels = random_problem(0, rows=40)
    expected = TreeLearner.to_record(kind(trees=30).fit(table, labels))
    with ThreadPoolExecutor(2) as threads:
        assert (
            TreeLearner.to_record(kind(trees=30).fit(table, labels, executor=threads)) == expected
        )
    other = TreeLearner.to_record(kind(trees=30, random_state=1).fit(table, labels))
    assert other["trees"] != expected["trees"]


def test_spawned_processes_grow_the_same_trees():
    train = oblique(0, 40)
    with ProcessPoolExecutor(1, get_context("spawn")) as processes:
        remote = Bagging(trees=3).fit(*train, executor=processes)
    assert TreeLearner.to_record(remote) == TreeLearner.to_record(Bagging(trees=3).fit(*train))


@THRESHOLDS
@given(problem=problems(), factor=st.sampled_from([1e-9, 1 / 3, 1e12]))
def test_rescaling_changes_no_prediction(thresholds, problem, factor):
    table, labels = problem
    scaled = Table(table.values * [factor, 1, factor, 1, factor], table.attributes)
    a, b = (
        Bagging(trees=1, thresholds=thresholds).fit(t, labels).predict_proba(t)
        for t in (table, scaled)
    )
    assert a == pytest.approx(b)


def test_the_best_threshold_lies_mid_gap():
    X, y = [[0.0]] * 20 + [[10.0]] * 20, [0] * 20 + [1] * 20
    assert Bagging(trees=3, thresholds="best").fit(X, y).predict([[4.9], [5.1]]).tolist() == [0, 1]


def test_random_thresholds_are_uniform():
    X, y = [[0.0]] * 20 + [[10.0]] * 20, [0] * 20 + [1] * 20
    forest = Bagging(trees=400, thresholds="random").fit(X, y)
    # A share of 400 trees has a standard deviation of at most 0.025.
    assert forest.predict_proba([[2], [5], [9]])[:, 1] == pytest.approx([0.2, 0.5, 0.9], abs=0.1)


def test_constant_attributes_do_not_end_a_branch():
    X, y = np.zeros((40, 100)), np.arange(40) % 2
    X[:, 57] = y
    assert all(len(tree) == 3 for tree in Bagging(trees=10).fit(X, y).members_)


def test_balanced_weights_keep_a_rare_class_from_being_outvoted():
    rng = np.random.default_rng(0)
    y = np.arange(2000) % 10 == 0
    X = rng.normal(size=(2000, 4)) + 0.8 * y[:, None]  # the best rule finds 79 % of each class
    recalls = [
        Bagging(trees=50, class_weight=weight)
        .fit(X[:1000], y[:1000])
        .predict(X[1000:][y[1000:]])
        .mean()
        for weight in (None, "balanced")
    ]
    assert recalls[0] < 0.4 < 0.6 < recalls[1]


def test_a_draw_follows_the_weights():
    rng = np.random.default_rng(0)
    assert sorted(draw_rows(np.ones(10), rng)) == [0] * 2 + [1] * 8
    mean = np.mean([draw_rows(np.array([4.0] * 5 + [1.0] * 20), rng) for _ in range(1600)], axis=0)
    assert mean == pytest.approx([0.8] * 5 + [0.2] * 20, abs=0.04)  # four standard errors
    assert draw_rows(np.array([1000.0] + [1.0] * 99), rng).sum() == 25


def test_boosted_stumps_learn_what_bagged_stumps_cannot():
    X = np.linspace(0, 4, 400, endpoint=False)[:, None]
    y = X[:, 0].astype(int) % 2
    stumps = {"trees": 60, "max_depth": 1, "thresholds": "best"}
    assert Boosting(**stumps).fit(X, y).score(X, y) > 0.95
    assert Bagging(**stumps).fit(X, y).score(X, y) < 0.8


def test_samme_vote():
    assert samme_vote(0.2, 1, 100) == pytest.approx(np.log(4))
    assert samme_vote(0, 1, 100) == pytest.approx(np.log(199))
    assert samme_vote(0.9, 2, 100) == pytest.approx(0, abs=1e-5)


@KINDS
def test_nothing_to_learn(kind):
    assert kind(trees=5).fit([[1]], ["a"]).predict([[2]]).tolist() == ["a"]
    assert kind(trees=5).fit([[1]] * 4, list("abab")).n_nodes_ == 5


@pytest.mark.parametrize(
    "setting", [{"trees": 0}, {"thresholds": "all"}, {"attributes_per_node": 0.5}]
)
def test_a_bad_setting_is_named(setting):
    with pytest.raises(BoolmodelError, match=next(iter(setting))):
        Bagging(**setting).fit(*oblique(0, 10))

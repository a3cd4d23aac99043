import numpy as np
import pytest
from hypothesis import given, settings

from boolmodel import C45, SumTree
from boolmodel.linear.discriminant import subsample
from boolmodel.table import Table
from tests.tree.tables import named_rows, problems, random_problem, run_source

RECORD = {
    "kind": "sum-tree",
    "settings": {},
    "classes": ["a", "b", "c"],
    "attributes": [{"name": "x"}, {"name": "y"}],
    "columns": [0, 1],
    "codes": [-1, -1],
    "knots": [[10 * k for k in range(9)]] * 2,
    "scores": [[k - 4 for k in range(9)]] * 2,
    "nodes": [
        {"variables": [0, 1], "slopes": [1, 2], "bends": [0, 0.5], "start": [-1]},
        {"counts": [9, 1, 0], "totals": [9, 1, 0]},
        {"variables": [0], "slopes": [2], "bends": [0], "start": [-1]},
        {"counts": [0, 10, 0], "totals": [0, 10, 0]},
        {"counts": [0, 0, 10], "totals": [0, 0, 10]},
    ],
}


def gaussians(rows, columns, n_classes, distance, seed=0):
    rng = np.random.default_rng(seed)
    means = distance * rng.normal(size=(n_classes, columns))
    labels = np.arange(rows) % n_classes
    return means[labels] + rng.normal(size=(rows, columns)), labels


def test_an_answer_by_hand():
    # x = 60 and y = 30 score 2 and -1, so the sum is -1 + 2 + (-2 + 0.5) = -0.5: no.
    tree, lost = SumTree.from_record(RECORD), 1 / (1 + np.exp(0.5))
    expected = (1 - lost) * np.array([0.9, 0.1, 0]) + lost * np.array([0, 0.5, 0.5])
    assert tree.predict_proba([[60, 30]])[0] == pytest.approx(expected)
    [step] = tree.reasons(np.array([60.0, 30]), 0)
    assert (step.baseline, [term.contribution for term in step.terms]) == (1, [-2, 1.5])
    assert step.ruled_out == ("b", "c")
    assert step.branch == 0
    first, step = tree.reasons(np.array([60.0, 50]), 2)
    assert (first.branch, step.branch) == (1, 1)
    assert (str(step.terms[0].condition), step.ruled_out) == ("x > 45", ("b",))


def test_the_scorecard_and_rules_by_hand():
    tree = SumTree.from_record(RECORD)
    assert tree.view("text", titles={"y": "height"}).split("\n\n")[0].splitlines() == [
        "Is sum 1 above 0?",
        "  yes: b or c",
        "  no:  a",
        "  Start at -1.00, and add:",
        "     low   high",
        "   -1.00  +1.00  x",
        "   -1.50  +2.50  height",
        "|   no: a (10 examples, 1 wrong)",
        "|   yes: Is x > 45?",
        "|   |   no: b (10 examples, 0 wrong)",
        "|   |   yes: c (10 examples, 0 wrong)",
    ]
    assert "if   sum 1 > 0\nand  x <= 45\nthen b  (cover 10," in tree.view("rules")


@settings(max_examples=15)
@given(problems())
def test_the_python_source_and_the_reasons_give_the_models_answer(problem):
    tree, (unseen, _) = SumTree(max_leaves=20).fit(*problem), random_problem(1, rows=25)
    classify = run_source(tree.view("python"))["classify"]
    assert [classify(row) for row in named_rows(unseen)] == tree.predict(unseen).tolist()
    for values, answer in zip(unseen.values, tree.predict_proba(unseen).argmax(1), strict=True):
        steps = tree.reasons(values, answer)
        gone = {label for step in steps for label in step.ruled_out}
        assert tree.root_.answers - {tree.classes_.tolist().index(x) for x in gone} == {answer}
        assert all((s.baseline or 0) + sum(t.contribution for t in s.terms) > -1e-9 for s in steps)


def test_an_answer_rests_only_on_the_measurements_in_its_reasons():
    X, y = gaussians(400, 60, 8, 0.6)
    tree = SumTree(max_leaves=16).fit(X, y)
    probabilities, others, counts = tree.predict_proba(X[:40]), X[40:80].copy(), []
    for row, values in enumerate(X[:40]):
        steps = tree.reasons(values, probabilities[row].argmax())
        columns = list({term.column for step in steps for term in step.terms})
        others[row, columns] = values[columns]
        counts.append(len(columns))
    assert np.array_equal(tree.predict_proba(others), probabilities)
    assert tree.measurements_per_answer(X[:40]) == np.mean(counts)
    assert max(counts) <= 20 and min(counts) < len(tree.attributes_used_)
    assert tree.root_.answers == set(range(8)) and tree.size_["leaves"] <= 16


def test_a_sum_beats_one_feature_at_a_time():
    # Each of 9 features moves by 1, so the best error is Phi(-3 / 2) = 6.7 %; of one, 31 %.
    rng = np.random.default_rng(0)
    y = np.arange(4000) % 2
    X = rng.normal(size=(4000, 40)) + y[:, None] * (np.arange(40) < 9)
    assert SumTree().fit(X[:400], y[:400]).score(X[400:], y[400:]) > 0.9
    assert C45().fit(X[:400], y[:400]).score(X[400:], y[400:]) < 0.85


@pytest.mark.parametrize("columns", [3, 200])
def test_one_threshold_is_asked_where_it_is_enough(columns):
    X = np.random.default_rng(0).integers(100, size=(400, columns))
    assert SumTree().fit(X, X[:, 2] > 30).view("text").startswith("Is x2 > 30.5")


def test_a_class_that_is_two_things_gets_two_leaves():
    rng = np.random.default_rng(0)
    place = rng.integers(4, size=600)
    tree = SumTree().fit(place[:, None] + rng.normal(0, 0.1, (600, 2)), place % 2)
    assert tree.predict(np.arange(4).repeat(2).reshape(4, 2)).tolist() == [0, 1, 0, 1]


def test_counts_are_examples_and_not_weights():
    X = np.arange(50.0)[:, None]
    assert "(45 examples, 0 wrong)" in str(SumTree().fit(X, X[:, 0] < 5))


def test_users_names_are_only_strings_and_comments_in_the_source():
    names = ['a"]\nraise SystemExit #', "'''\\", "class"]
    X, y = gaussians(90, 3, 3, 1.5)
    table = Table.numeric(X, names)
    for learner in SumTree(), C45():
        learner.fit(table, np.array(names)[y])
        source = learner.view("python", titles=dict.fromkeys(names, "x\rraise SystemExit"))
        classify = run_source(source)["classify"]
        assert [classify(row) for row in named_rows(table)] == learner.predict(table).tolist()


def test_a_subsample_keeps_the_mix_of_the_classes():
    rare = np.arange(20_000) < 200
    rows, weights = subsample(np.arange(20_000), 1 + 98.0 * rare, 2000, np.random.default_rng(0))
    assert np.count_nonzero(rare[rows]) == 200 and len(rows) < 2000
    assert np.average(rare[rows], weights=weights) == pytest.approx(0.5, abs=3 * 0.25 / 1000**0.5)

import json
import re
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from boolmodel import SumTree, TableClassifier, explain_row
from boolmodel.errors import BoolmodelError
from boolmodel.linear.multiclass import multinomial_regression
from boolmodel.table import Attribute, Table
from tests.linear.test_sum_tree import RECORD, gaussians
from tests.tree.damage import damaged
from tests.tree.tables import named_rows, run_source

CARD = RECORD | {
    "nodes": [{"counts": [9, 11, 10], "totals": [9, 11, 10]}],
    "scorecard": {
        "classes": [0, 1, 2],
        "starts": [0, 1, -1],
        "slopes": [[1, 0, -1], [0, 2, -2]],
        "bends": [[0, 0, 0], [0.5, 0, 0]],
        "cover": [10, 10, 10],
        "right": [9, 10, 10],
    },
}


def test_an_answer_by_hand():
    # x = 60 and y = 30 score 2 and -1, so a has 2 + 0.5, b has 1 - 2, and c has -1 - 2 + 2.
    model, odds = SumTree.from_record(CARD), np.exp([2.5, -1, -1])
    assert model.predict_proba([[60, 30]])[0] == pytest.approx(odds / odds.sum())
    [step] = model.reasons(np.array([60.0, 30]), 0)
    assert (step.baseline, [term.contribution for term in step.terms]) == (-1, [2, 2.5])
    assert step.meaning == "the lead of a over b, in points"
    assert model.feature_importances_ == pytest.approx([2 / 6.5, 4.5 / 6.5])
    assert model.measurements_per_answer([[60, 30]]) == 2


def test_the_views_by_hand():
    model = SumTree.from_record(CARD)
    assert model.view("text", titles={"y": "height"}).splitlines()[:6] == [
        "Which class has the most points?",
        "|   a (10 examples, 1 wrong)",
        "|     Start at +0.00, and add:",
        "|        low   high",
        "|      -1.00  +1.00  x",
        "|      +0.50  +0.50  height",
    ]
    assert "the most points = a\nthen a  (cover 10, accuracy 90.0 %)" in model.view("rules")
    assert "0 -> 3" in model.view("dot")
    assert "Start at -1.00" in "".join(ElementTree.fromstring(model.view("svg")).itertext())


@pytest.mark.parametrize("n_classes", [8, 40])
def test_source_file_and_reasons_give_the_models_answer(n_classes):
    X, y = gaussians(20 * n_classes, 30, n_classes, 0.7)
    X[:, 0], X[::7, 1:4] = y % 3, np.nan
    numeric = (Attribute(f"x{k}\n#") for k in range(29))
    table = Table(X, (Attribute("kind", ("p", "q", "r")), *numeric))
    model = SumTree().fit(table, y + 1, classes=range(n_classes + 2))
    assert model.scorecard_ and "kind" in model.attributes_used_
    some = table.rows(slice(40))
    probabilities, classify = (
        model.predict_proba(some),
        run_source(model.view("python"))["classify"],
    )
    assert [classify(row) for row in named_rows(some)] == model.predict(some).tolist()
    assert not probabilities[:, [0, -1]].any()
    loaded = SumTree.from_record(json.loads(json.dumps(model.to_record())))
    assert np.array_equal(loaded.predict_proba(some), probabilities)
    assert loaded.view("text") == model.view("text")
    for values, own in zip(some.values, probabilities, strict=True):
        [step], (second, first) = model.reasons(values, own.argmax()), np.sort(own)[-2:]
        total = step.baseline + sum(term.contribution for term in step.terms)
        assert total == pytest.approx(np.log(first / second))
    assert model.scorecard_.right.sum() == np.count_nonzero(model.predict(table) == y + 1)


@settings(max_examples=80)
@given(st.data())
def test_a_damaged_scorecard_is_refused_or_works(data):
    try:
        model = SumTree.from_record(damaged([json.dumps(CARD)], data))
    except BoolmodelError:
        return
    values = np.zeros(len(model.attributes_))
    [probabilities] = model.predict_proba(Table(values[None], model.attributes_))
    assert probabilities.sum() == pytest.approx(1)
    model.reasons(values, int(probabilities.argmax()))
    assert all(model.view(format) for format in ("text", "rules", "dot", "svg", "python"))


@pytest.mark.parametrize(
    ("n_classes", "rows", "columns", "budget"),
    [(30, 8, 80, 23), (100, 4, 50, 40), (500, 5, 70, 63)],
)
def test_many_classes_are_told_apart_by_few_measurements(n_classes, rows, columns, budget):
    X, y = gaussians(2 * rows * n_classes, columns, n_classes, 1)
    half = len(y) // 2
    model = SumTree().fit(X[:half], y[:half])
    assert model.score(X[half:], y[half:]) > 0.85
    assert len(model.attributes_used_) == budget


def test_classes_of_several_clusters_stay_a_tree():
    rng = np.random.default_rng(0)
    place = rng.integers(6, size=900)
    model = SumTree().fit(place[:, None] + rng.normal(0, 0.1, (900, 2)), place % 3)
    assert model.scorecard_ is None
    assert model.predict(np.arange(6).repeat(2).reshape(6, 2)).tolist() == [0, 1, 2, 0, 1, 2]


def test_an_explanation_names_the_runner_up():
    X, y = gaussians(300, 40, 10, 1)
    model = TableClassifier().fit(X, y)
    why = explain_row(model, X, 3)
    second, first = np.argsort(model.predict_proba(X)[3])[-2:]
    assert model.learner_.scorecard_ and f"the lead of {first} over {second}" in str(why)


def test_multinomial_regression_is_scikit_learns(monkeypatch):
    peer = pytest.importorskip("sklearn.linear_model").LogisticRegression(tol=1e-8, max_iter=1000)
    monkeypatch.setattr("boolmodel.linear.multiclass.GRADIENT_STEPS", 300)
    X, y = gaussians(200, 3, 4, 0.8)
    weights = 1.0 + np.arange(200) % 3
    b, peer = multinomial_regression(X, np.eye(4)[y], weights), peer.fit(X, y, weights)
    assert b == pytest.approx(np.vstack([peer.intercept_, peer.coef_.T]), abs=2e-3)


@pytest.mark.parametrize("max_leaves", [None, 12])
def test_copies_are_not_counted_as_examples(max_leaves):
    X, y = gaussians(240, 30, 12, 1)
    model = SumTree(max_leaves=max_leaves).fit(X, y, copies=180)
    assert bool(model.scorecard_) == (max_leaves is None)
    counts = np.array(re.findall(r"(\d+) examples?, (\d+) wrong", str(model)), int)
    assert counts.sum(axis=0).tolist() == [60, np.count_nonzero(model.predict(X[:60]) != y[:60])]

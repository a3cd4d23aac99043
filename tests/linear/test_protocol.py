"""What holds for every learner of this folder."""

import json
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from boolmodel import TableClassifier
from boolmodel.core.estimator import clone
from boolmodel.core.learner import Learner
from boolmodel.core.registry import find
from boolmodel.errors import BoolmodelError
from boolmodel.linear.committee import Committee
from boolmodel.linear.discriminant import Discriminant
from boolmodel.linear.sum_tree import SumTree
from boolmodel.table import Table
from boolmodel.tree.ensembles import Bagging
from tests.tree.damage import damaged
from tests.tree.tables import problems, random_problem

LEARNERS = [Discriminant(), SumTree(), Committee()]
FORMATS = "text", "rules", "dot", "svg"
ODD = '<b>&"x\\N&lt;'
each_learner = pytest.mark.parametrize("learner", LEARNERS, ids=repr)


@pytest.fixture(autouse=True)
def small_forest(monkeypatch):
    monkeypatch.setattr("boolmodel.linear.committee.TREES", 3)


def saved(learner):
    return json.dumps(learner.to_record(), allow_nan=False)


@each_learner
@settings(max_examples=6)
@given(problem=problems())
def test_save_and_load_change_nothing(learner, problem):
    table, labels = problem
    text = saved(learner.fit(table, labels, classes=[0, 1, 2, 3]))
    loaded = find(json.loads(text)["kind"], Learner).from_record(json.loads(text))
    assert saved(loaded) == text
    assert loaded.predict_proba(table).tobytes() == learner.predict_proba(table).tobytes()
    assert not loaded.predict_proba(table)[:, 3].any()


@each_learner
def test_a_damaged_record_is_refused_or_works(learner):
    sound = [saved(learner.fit(*random_problem(1, rows=20)))]

    @settings(max_examples=80)
    @given(st.data())
    def check(data):
        try:
            loaded = type(learner).from_record(damaged(sound, data))
        except BoolmodelError:
            return
        row = [0 if attribute.values != () else np.nan for attribute in loaded.attributes_]
        table = Table(np.array([row, [np.nan] * len(row)]), loaded.attributes_)
        assert loaded.predict_proba(table).sum(axis=1) == pytest.approx(1)
        assert np.isfinite(loaded.feature_importances_).all()
        loaded.reasons(table.values[0], int(loaded.predict_proba(table)[0].argmax()))
        assert all(loaded.view(format) for format in FORMATS)

    check()


@each_learner
@pytest.mark.parametrize("key", ["columns", "codes", "knots", "scores"])
def test_damage_is_named(learner, key):
    record = learner.fit(*random_problem(1, missing=0)).to_record()
    record[key][0] = None
    with pytest.raises(BoolmodelError, match=f"damaged: '{key}'"):
        type(learner).from_record(record)


@pytest.mark.parametrize("learner", [Discriminant(), Committee()], ids=repr)
@settings(max_examples=6)
@given(problem=problems())
def test_contributions_add_up_to_the_log_odds(learner, problem):
    table, labels = problem
    learner.fit(table, labels)
    for values, probabilities in zip(table.values[:5], learner.predict_proba(table), strict=False):
        [step] = learner.reasons(values, int(probabilities.argmax()))
        second, first = np.sort(probabilities)[-2:]
        total = step.baseline + sum(term.contribution for term in step.terms)
        assert total == pytest.approx(np.log(first / second))


@each_learner
def test_only_the_attributes_used_matter(learner):
    table, labels = random_problem(2)
    table.values[:, 4] = 1
    before = learner.fit(table, labels).predict_proba(table)
    unused = [name not in learner.attributes_used_ for name in table.names]
    assert unused[4] and not learner.feature_importances_[unused].any()
    assert learner.feature_importances_.sum() == pytest.approx(1)
    blanked = Table(np.where(unused, np.nan, table.values), table.attributes)
    assert np.array_equal(learner.predict_proba(blanked), before)


@pytest.mark.parametrize("learner", [*LEARNERS, Bagging(trees=3, max_depth=2)], ids=repr)
def test_it_tells_which_attributes_a_view_names(learner):
    names = [f"<{k}>" for k in range(40)]
    table = Table.numeric(np.random.default_rng(0).normal(size=(60, 40)), names)
    member = learner.fit(table, np.arange(60) % 3).size_.get("trees", 1) - 1
    for format in "text", "rules":
        text = learner.view(format, member)
        assert learner.attributes_shown(member) == [name for name in names if name in text]


@each_learner
def test_with_nothing_to_go_by_it_answers_the_prior(learner):
    model = clone(learner).set_params(class_weight=None).fit(np.ones((4, 2)), list("abbb"))
    assert model.predict([[1, 5]]).tolist() == ["b"]
    assert model.attributes_used_ == []
    assert type(model).from_record(json.loads(saved(model))).view("text") == model.view("text")


@each_learner
def test_names_and_titles_stay_text(learner):
    table = Table.numeric(np.arange(20.0)[:, None], ["x"])
    learner.fit(table, [ODD] * 10 + ["two\nlines\x01"] * 10)
    drawn = ElementTree.fromstring(learner.view("svg", titles={"x": f"[{ODD}]"}))
    assert f"[{ODD}]" in "".join(drawn.itertext())
    assert all("\x01" not in learner.view(format) for format in FORMATS)


@pytest.mark.parametrize("name", ["tree", "linear", "ensemble"])
@pytest.mark.parametrize(
    ("X", "y"),
    [
        ([[1.0], [2.0]], "ab"),
        ([[1.0], [2.0], [3.0]], "aaa"),
        ([[k, None] for k in (1.0, 2.0, 4.0, 8.0, 9.0)], "abcde"),
        ([["p"], ["q"], ["r"]] * 2, "abcabc"),
        ([[-1.7e308], [0.0], [1.7e308]] * 3, "abc" * 3),
        ([[0.0]] * 200 + [[1e-300]], "a" * 200 + "b"),
    ],
    ids=["two rows", "one class", "a row a class", "nominal", "huge", "one rare row"],
)
def test_the_smallest_and_oddest_tables_are_learnt(name, X, y):
    model = TableClassifier(name).fit(X, list(y))
    loaded = TableClassifier.from_record(json.loads(saved(model)))
    assert loaded.predict(X).tolist() == list(y)
    assert loaded.predict_proba(X).sum(axis=1) == pytest.approx(1)

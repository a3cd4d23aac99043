import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from boolmodel.core.reasons import Condition
from boolmodel.errors import BoolmodelError
from boolmodel.tree import views
from boolmodel.tree.c45 import C45, contributions
from boolmodel.tree.diagram import tree_diagram
from boolmodel.tree.ensembles import Bagging, Boosting
from tests.tree.tables import PLAY, WEATHER, problems

LEARNERS = st.sampled_from(
    [
        C45(pruning="none"),
        C45(pruning="none", nominal="binary"),
        C45(discretizer="histogram", threshold_penalty=False),
        Bagging(trees=1),
    ]
)


def rules(learner):
    classes = learner.classes_.tolist()
    return views.rules(tree_diagram(learner.members_[0], learner.attributes_, classes))


def path(learner, values):
    return [step.terms[0].condition for step in learner.reasons(values, 0)]


def test_the_textbook_rules():
    tree = C45().fit(WEATHER, PLAY)
    sunny = Condition("outlook", equals="sunny")
    conditions, leaf = rules(tree)[0]
    assert conditions == [sunny, Condition("humidity", at_most=75)]
    assert (tree.classes_[leaf.label], leaf.cover, leaf.right) == ("yes", 2, 2)
    assert tree.view("rules").split("\n\n")[:2] == [
        "if   outlook = overcast\nthen yes  (cover 4, accuracy 100.0 %)",
        "if   outlook = sunny\nand  humidity > 75\nthen no  (cover 3, accuracy 100.0 %)",
    ]
    assert (
        C45(max_depth=0).fit(WEATHER, PLAY).view("rules")
        == "always yes  (cover 14, accuracy 64.3 %)"
    )


def test_conditions_on_one_attribute_are_merged():
    tree = C45().fit(np.arange(30)[:, None], np.repeat(list("aba"), 10))
    assert [str(c) for conditions, _ in rules(tree) for c in conditions] == [
        "x0 <= 9",
        "9 < x0 <= 19",
        "x0 > 19",
    ]
    neither = Condition("c", none_of=("p",)) & Condition("c", none_of=("q",))
    assert str(neither) == "c not in {p, q}"
    assert str(neither & Condition("c", equals="r")) == "c = r"


@given(problems(missing=[0]), LEARNERS)
def test_rules_and_paths_predict_as_the_tree_does(problem, learner):
    table, labels = problem
    found, predicted = rules(learner.fit(table, labels)), learner.predict(table)
    for row in range(0, len(labels), 5):
        cells = zip(table.attributes, table.values[row], strict=True)
        sample = {a.name: a.values[int(x)] if a.values else x for a, x in cells}
        [(premise, leaf)] = [r for r in found if all(c.holds(sample[c.attribute]) for c in r[0])]
        assert learner.classes_[leaf.label] == predicted[row]
        taken = path(learner, table.values[row])
        assert all(condition.holds(sample[condition.attribute]) for condition in taken)
        assert {c.attribute for c in taken} == {c.attribute for c in premise}


def test_the_path_follows_most_of_a_missing_value():
    # Three of the five sunny days are humid.
    tree = C45().fit(WEATHER, PLAY)
    [values] = tree.encode([["sunny", 70, None, "no"]])
    assert [*map(str, path(tree, values))] == ["outlook = sunny", "humidity > 75"]
    assert [step.branch for step in tree.reasons(values, 0)] == [0, 1]


def test_contributions_by_hand():
    # The share of "yes" goes from 9/14 to 2/5 with outlook, and on to 0 with humidity.
    prior, parts = contributions(C45().fit(WEATHER, PLAY), WEATHER.values[0])
    assert prior[1] == pytest.approx(9 / 14)
    assert parts[:, 1] == pytest.approx([2 / 5 - 9 / 14, 0, -2 / 5, 0])


@given(problems(), LEARNERS | st.just(Boosting(trees=3)))
def test_contributions_add_up_to_the_probabilities(problem, learner):
    table, labels = problem
    prior, parts = contributions(learner.fit(table, labels), table.values[3])
    assert prior + parts.sum(axis=0) == pytest.approx(learner.predict_proba(table)[3])


def test_a_member_that_is_not_there():
    with pytest.raises(BoolmodelError, match="member"):
        C45().fit(WEATHER, PLAY).view("rules", member=1)

import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from boolmodel.errors import BoolmodelError
from boolmodel.table import Table
from boolmodel.tree import c45
from boolmodel.tree.c45 import C45, TreeLearner, contributions
from boolmodel.tree.ensembles import Bagging, Boosting
from tests.tree.damage import damaged
from tests.tree.tables import PLAY, WEATHER, problems, random_problem

LEARNERS = [
    C45(class_weight={0: 2.5, 1: np.int64(1), 2: 1}),
    C45(nominal="binary", pruning="reduced-error"),
    C45(discretizer="lvq", threshold_penalty=False, class_weight="balanced"),
    Bagging(trees=np.int64(2), max_depth=3),
    Boosting(trees=2, max_depth=3),
]

# Saved models must stay readable, so this text never changes.
FIRST_FORMAT = """{"kind": "c45", "settings": {"min_cases": 2}, "classes": ["no", "yes"],
"attributes": [{"name": "outlook", "values": ["sunny", "overcast", "rainy"]},
  {"name": "temperature", "values": null}, {"name": "humidity", "values": null},
  {"name": "windy", "values": ["yes", "no"]}],
"votes": [1.0],
"trees": [{"branches": [3, 2, 0, 2, 0, 0, 0, 0], "attributes": [0, 2, 3],
  "bounds": [null, 75.0, null], "leaf_sizes": [1, 1, 1, 1, 1],
  "leaf_classes": [1, 1, 0, 0, 1], "leaf_weights": [4, 2, 3, 2, 3]}]}"""


def saved(learner):
    return json.dumps(TreeLearner.to_record(learner), allow_nan=False)


def test_the_first_format_is_still_read():
    assert saved(TreeLearner.from_record(json.loads(FIRST_FORMAT))) == saved(
        C45().fit(WEATHER, PLAY)
    )


@given(problems(), st.sampled_from(LEARNERS))
def test_save_and_load_change_nothing(problem, learner):
    table, labels = problem
    loaded = TreeLearner.from_record(json.loads(saved(learner.fit(table, labels))))
    assert type(loaded) is type(learner)
    assert loaded.get_params() == learner.get_params()
    assert saved(loaded) == saved(learner)
    assert loaded.view("text") == learner.view("text")
    assert loaded.predict_proba(table).tobytes() == learner.predict_proba(table).tobytes()


@pytest.mark.parametrize("labels", [[1, 2], ["1", "2"], [1.0, 2.0], [False, True]])
def test_labels_keep_their_type_and_a_threshold_its_side(labels):
    X = np.repeat([[0.1 + 0.2], [0.7]], 3, axis=0)
    loaded = TreeLearner.from_record(json.loads(saved(C45().fit(X, np.repeat(labels, 3)))))
    assert repr(loaded.predict([X[0], np.nextafter(X[0], 1)]).tolist()) == repr(labels)


@pytest.mark.parametrize(
    ("old", "new", "fault"),
    [
        ("[3, 2, 0, 2, 0,", "[0, 2, 3, 2, 0,", "do not make a tree"),
        ("[3, 2, 0, 2, 0,", "[3, 2, 0, 3, 0,", "do not make a tree"),
        ("[0, 2, 3]", "[0, 2, 4]", "'attributes' must hold ints from 0 to 3"),
        ("[0, 2, 3]", "[0, 2, 0]", "does not fit"),
        ("75.0", "null", "does not fit"),
        ("75.0", "NaN", "'bounds' must hold floats"),
        ("75.0, null", "75.0, 2", "does not fit"),
        ("[4, 2, 3, 2, 3]", "[4, 0, 0, 2, 3]", "no training weight"),
        ("[1.0]", "[0.5]", "sum to 1"),
        ("min_cases", "colour", "unknown entry"),
    ],
)
def test_damage_is_named(old, new, fault):
    with pytest.raises(BoolmodelError, match=fault):
        TreeLearner.from_record(json.loads(FIRST_FORMAT.replace(old, new)))


def test_a_model_past_the_limit_is_neither_saved_nor_loaded(monkeypatch):
    monkeypatch.setattr(c45, "MAX_COUNTS", 15)
    with pytest.raises(BoolmodelError, match="8 nodes times 2 classes"):
        TreeLearner.from_record(json.loads(FIRST_FORMAT))
    with pytest.raises(BoolmodelError, match="8 nodes times 2 classes"):
        saved(C45().fit(WEATHER, PLAY))


@pytest.fixture(scope="module")
def sound_records():
    return [FIRST_FORMAT] + [saved(each.fit(*random_problem(1, rows=30))) for each in LEARNERS]


@settings(max_examples=600)
@given(st.data())
def test_a_damaged_record_is_refused_or_works(sound_records, data):
    try:
        learner = TreeLearner.from_record(damaged(sound_records, data))
    except BoolmodelError:
        return
    row = [0 if attribute.values != () else np.nan for attribute in learner.attributes_]
    table = Table(np.array([row, [np.nan] * len(row)]), learner.attributes_)
    assert learner.predict_proba(table).sum(axis=1) == pytest.approx(1)
    assert np.isfinite(learner.feature_importances_).all()
    assert np.isfinite(contributions(learner, table.values[1])[1]).all()
    assert all(str(step.terms) for step in learner.reasons(table.values[1], 0))
    assert saved(learner) and all(map(learner.view, ("text", "dot", "svg", "rules")))

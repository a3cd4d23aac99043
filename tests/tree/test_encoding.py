import numpy as np
import pytest

from boolmodel.core.frames import as_table
from boolmodel.errors import BoolmodelError, Note
from boolmodel.table import Table
from boolmodel.tree.c45 import C45
from tests.tree.tables import DAYS, OUTLOOKS, PLAY, WEATHER


@pytest.fixture
def frame():
    pd = pytest.importorskip("pandas")
    frame = pd.DataFrame([day[:4] for day in DAYS], columns=WEATHER.names)
    return frame.astype(
        {"outlook": pd.CategoricalDtype(OUTLOOKS), "temperature": float, "humidity": float}
    )


def test_a_dataframe_keeps_names_and_categories(frame):
    assert as_table(frame).attributes[:3] == WEATHER.attributes[:3]
    assert C45().fit(frame, PLAY).predict(WEATHER).tolist() == PLAY


def test_every_kind_of_pandas_gap_is_missing():
    pd = pytest.importorskip("pandas")
    frame = pd.DataFrame(
        {
            "int": pd.array([1, None, 3], "Int64"),
            "bool": pd.array([False, None, True], "boolean"),
            "text": pd.array(["a", None, "b"], "string"),
            "category": pd.Categorical([5, None, 7]),
            "object": [1.0, "?", "3"],
        }
    )
    table = as_table(frame)
    assert [a.values for a in table.attributes] == [
        None,
        ("False", "True"),
        ("a", "b"),
        ("5", "7"),
        None,
    ]
    assert np.isnan(table.values[1]).all()
    assert table.values[2].tolist() == [3, 1, 1, 1, 3]


def test_columns_and_values_are_matched_by_name(frame):
    tree = C45().fit(WEATHER, PLAY)
    shuffled = frame[WEATHER.names[::-1]].assign(remark="none")
    shuffled["outlook"] = shuffled["outlook"].cat.reorder_categories(OUTLOOKS[::-1])
    assert tree.predict(shuffled).tolist() == PLAY
    assert tree.predict(WEATHER.columns([3, 1, 0, 2])).tolist() == PLAY
    with pytest.raises(BoolmodelError, match=r"(?s)'outlook' is missing.*'windy' is missing"):
        tree.predict(WEATHER.columns([1, 2]))


@pytest.mark.parametrize("dtype", [str, object])
def test_arrays_of_text_are_typed_by_column(dtype):
    X = np.array([day[:4] for day in DAYS], dtype)
    assert [a.values is None for a in as_table(X).attributes] == [False, True, True, False]
    assert C45().fit(X, PLAY).predict(X).tolist() == PLAY
    assert C45().fit(WEATHER, PLAY).predict(X).tolist() == PLAY


@pytest.mark.parametrize("labels", [[10, 2], ["10", "2"], [0.5, 1.5], [True, False]])
def test_labels_keep_their_type(labels):
    X = [[0]] * 3 + [[1]] * 3
    predicted = C45().fit(X, np.repeat(labels, 3)).predict([[0], [1]]).tolist()
    assert repr(predicted) == repr(labels)


def test_declared_classes_set_the_order_and_settle_ties():
    tree = C45().fit([[0], [0]], ["a", "b"], classes=["c", "b", "a"])
    assert tree.predict_proba([[0]]).tolist() == [[0, 0.5, 0.5]]
    assert tree.predict([[0]]).tolist() == ["b"]


def test_unlabelled_rows_are_left_out_with_a_note():
    with pytest.warns(Note, match="2 of 14 rows have no label"):
        tree = C45().fit(WEATHER, [None, np.nan, *PLAY[2:]])
    assert tree.tree_.weight[0] == 12


def test_no_rows_get_no_predictions():
    assert C45().fit(WEATHER, PLAY).predict_proba(WEATHER.rows(np.zeros(0, int))).shape == (0, 2)


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        ([[1], [2], ["3,5"]], "aab", r"row 3, column 'x0': '3,5' is not a number"),
        ([[1, 2], [2, np.inf]], "ab", "row 2, column 'x1': the value is infinite"),
        ([[1, 2], [3]], "ab", "rows of one length"),
        ([1, 2], "ab", "Reshape"),
        ([[1], [2]], "abc", "2 rows but y has shape"),
        ([[1], [2]], ["a", 1], "all text or all finite numbers"),
        ([[1], [2]], [[1, 2], [3]], "not a list"),
        ([[1], [2]], [None, None], "no labelled row"),
        (np.zeros((40, 1)), np.linspace(0, 1, 40), "continuous"),
        (Table.numeric(np.eye(2), "aa"), "ab", "two columns are named 'a'"),
    ],
)
def test_bad_input_is_named(X, y, message):
    with pytest.raises(BoolmodelError, match=message):
        C45().fit(X, list(y))

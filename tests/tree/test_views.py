import shutil
import subprocess
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from boolmodel.table import Table
from boolmodel.tree.c45 import C45
from tests.tree.tables import PLAY, WEATHER, named_rows, problems, random_problem, run_source

ODD = '<b>&"x\\N&lt;'


def texts(svg):
    return ["".join(e.itertext()) for e in ElementTree.fromstring(svg).findall(".//{*}text")]


@pytest.fixture
def odd_tree():
    table = Table.numeric(np.arange(6.0)[:, None], [ODD])
    return C45().fit(table, [ODD] * 3 + ["two\nlines\x01"] * 3)


def test_a_tiny_threshold_is_not_printed_as_zero():
    tree = C45().fit(np.arange(6)[:, None] * 1.25e-9, list("aaabbb"))
    assert tree.view("text").startswith("x0 <= 2.5e-09: a (3.0)\nx0 > 2.5e-09: b (3.0)\n")


def test_a_single_leaf():
    tree = C45(max_depth=0).fit(WEATHER, PLAY)
    assert (
        tree.view("text") == ": yes (14.0/5.0)\n\nNumber of Leaves  : \t1\n\nSize of the tree : \t1"
    )
    assert texts(tree.view("svg")) == ["yes (14.0/5.0)", "", "no", "yes"]


def test_names_stay_text_in_svg(odd_tree):
    assert texts(odd_tree.view("svg"))[1:3] == [
        f"{ODD} <= 2: {ODD} (3.0)",
        f"{ODD} > 2: two lines  (3.0)",
    ]


@pytest.mark.skipif(not shutil.which("dot"), reason="needs Graphviz")
def test_names_stay_text_in_graphviz(odd_tree):
    drawn = subprocess.run(
        ["dot", "-Tsvg"], input=odd_tree.view("dot").encode(), capture_output=True, check=True
    )
    assert {f"{ODD} (3.0)", f"{ODD} <= 2", f"{ODD} > 2"} <= set(texts(drawn.stdout))


def test_dot_has_an_edge_for_each_branch():
    dot = C45().fit(WEATHER, PLAY).view("dot")
    assert dot.count(" -> ") == 7
    assert '0 -> 4 [label="outlook = overcast\\l"];' in dot


@given(problems(), st.sampled_from([{}, {"nominal": "binary"}, {"discretizer": "histogram"}]))
def test_the_python_source_gives_the_models_answers(problem, settings):
    tree, (unseen, _) = C45(**settings).fit(*problem), random_problem(1, rows=20)
    program, rows = run_source(tree.view("python")), named_rows(unseen)
    shares = [[program["node0"](row).get(k, 0) for k in tree.classes_] for row in rows]
    assert np.array(shares) == pytest.approx(tree.predict_proba(unseen))
    assert [program["classify"](row) for row in rows] == tree.predict(unseen).tolist()


def test_titles_stand_for_names_and_stay_distinct():
    tree = C45().fit(WEATHER, PLAY)
    titles = {"outlook": "the sky", "humidity": "the air", "windy": "the air"}
    assert tree.view("text", titles=titles).splitlines()[:2] == [
        "the sky = sunny",
        "|   the air (humidity) <= 75: yes (2.0)",
    ]
    assert tree.view("text").startswith("outlook")


def test_measurements_per_answer_by_hand():
    # The four overcast days need one test, and the other ten need two.
    assert C45().fit(WEATHER, PLAY).measurements_per_answer(WEATHER) == 24 / 14

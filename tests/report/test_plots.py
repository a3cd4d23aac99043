from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from boolmodel.report.plots import BOTTOM, LEFT, RIGHT, TOP, Panel, Series, line_chart, ticks


def drawn(*series):
    return ElementTree.fromstring(line_chart([Panel("title", "x", "y", series)]))


@given(st.lists(st.integers(-(10**6), 10**6), min_size=1, max_size=4), st.integers(-12, 12))
def test_a_few_distinct_ticks_span_the_values(digits, exponent):
    values = np.array(digits) * 10.0**exponent
    marks = ticks(values)
    slack = 1e-5 * (marks[1] - marks[0])
    assert marks[0] - slack <= values.min() and values.max() <= marks[-1] + slack
    assert 3 <= len(marks) <= 10


def test_points_and_bands_lie_where_the_axes_say():
    panel = drawn(Series("a", [0, 8], [2, 4], band=([0, 0], [8, 8]))).find("{*}g")
    line, band = (
        np.array([point.split(",") for point in panel.find(tag).get("points").split()], float)
        for tag in ("{*}polyline", "{*}polygon")
    )
    height = BOTTOM - TOP
    assert line.tolist() == [[LEFT, BOTTOM - height / 4], [RIGHT, BOTTOM - height / 2]]
    assert band.tolist() == [[LEFT, BOTTOM], [RIGHT, BOTTOM], [RIGHT, TOP], [LEFT, TOP]]


@pytest.mark.parametrize(
    ("y", "lines"), [([1, 2, np.nan, 3, 4], 2), ([np.nan] * 3, 0), ([5], 1), ([], 0)]
)
def test_missing_values_leave_gaps(y, lines):
    chart = drawn(Series("a", range(len(y)), y))
    assert len(chart.findall("{*}g/{*}polyline")) == lines
    assert b"nan" not in ElementTree.tostring(chart)


def test_text_stays_text():
    name = '<b>&"x</svg>'
    svg = line_chart([Panel(name, name, name, [Series(name, [1], [1])])], name + "\x00")
    assert [text.strip() for text in ElementTree.fromstring(svg).itertext()].count(name) == 5


def test_a_name_keeps_its_colour_in_all_panels_and_is_listed_once():
    a, b = Series("a", [1, 2], [1, 2]), Series("b", [1, 2], [2, 1])
    chart = ElementTree.fromstring(line_chart([Panel("", "", "", s) for s in ([a, b], [b], [a])]))
    colours = [line.get("stroke") for line in chart.findall("{*}g/{*}polyline")]
    assert colours[0] == colours[3] != colours[1] == colours[2]
    assert len(chart.findall("{*}polyline")) == 2
    assert len({panel.get("transform") for panel in chart.findall("{*}g")}) == 3

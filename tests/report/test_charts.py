"""Dendrograms, bar charts and line charts."""

import re
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from boolmodel.classifier.preprocessing import single_linkage
from boolmodel.classifier.profile import Quantiles
from boolmodel.report.charts import (
    BOTTOM,
    COLOURS,
    LEFT,
    RIGHT,
    TOP,
    Panel,
    Series,
    bar_chart,
    dendrogram_chart,
    leaf_order,
    line_chart,
    strip_plot,
    ticks,
)

NAME = '<b>&"x'


def texts(svg):
    return [node.text for node in ElementTree.fromstring(svg).findall(".//{*}text")]


def paths(svg, colour):
    """The numbers of each line drawn in a colour."""
    found = ElementTree.fromstring(svg).findall(f".//{{*}}polyline[@stroke='{colour}']")
    return [[float(x) for x in re.findall(r"[\d.]+", path.get("points"))] for path in found]


def test_every_cluster_lies_together_at_every_cut():
    dendrogram = single_linkage(np.random.default_rng(0).random((2, 30)))
    order = leaf_order(dendrogram)
    assert sorted(order) == list(range(30))
    for percent in range(0, 101, 5):
        clusters = dendrogram.clusters(percent)
        assert np.count_nonzero(np.diff(clusters[order])) == clusters.max()


def test_a_merge_is_drawn_at_its_height_from_the_middle_of_its_clusters():
    svg = dendrogram_chart(single_linkage(np.array([[0.0, 5, 1]])), [NAME, "b", "c"], [25], NAME)
    (left, y1, low, _, _, y2, _, _), top = paths(svg, COLOURS[0])
    assert (low - left) / (top[2] - left) == pytest.approx(1 / 4)
    assert [low, (y1 + y2) / 2] in (top[:2], top[-2:])
    assert paths(svg, COLOURS[1])[0][0] == low
    assert texts(svg).count(NAME) == 2


def test_bars_are_means_on_one_scale_with_a_standard_deviation_to_either_side():
    panels = {"one": {NAME: np.array([[1.0, 2, 3]])}, "two": {NAME: np.array([[4.0, 4, 4]])}}
    svg = bar_chart([NAME], panels, "axis", "title")
    short, long = (end - start for start, _, end, _ in paths(svg, COLOURS[0])[:2])
    whiskers = [end - start for start, _, end, _ in paths(svg, "#222")]
    assert [long, *whiskers] == pytest.approx([2 * short, short, 0])
    assert texts(svg).count(NAME) == 3  # in each panel, and in the legend


def test_nothing_but_zeros_can_be_drawn():
    bars = bar_chart(["a"], {"": {"": np.zeros((1, 1))}}, "axis", "title")
    tree = dendrogram_chart(single_linkage(np.zeros((2, 2))), ["a", "b"], [], "title")
    assert [end - start for start, _, end, _ in paths(bars, COLOURS[0])] == [0]
    assert [x - left for left, _, x, *_ in paths(tree, COLOURS[0])] == [0]


def test_a_strip_spans_its_quantiles_and_the_value_crosses_it():
    svg = strip_plot({NAME: Quantiles(0, 1, 3), "b": Quantiles(4, 5, 6)}, 2, "b", [3])
    [(start, _, end, _)], [(low, _, high, _)] = paths(svg, "#d0d0d0"), paths(svg, "#a6cee4")
    value, threshold = paths(svg, COLOURS[1])[0][0], paths(svg, "#222")[0][0]
    places = (np.array([start, value, end, threshold, low, high]) - LEFT) / (RIGHT - LEFT)
    assert 6 * places == pytest.approx([0, 2, 3, 3, 4, 6], abs=0.01)
    assert NAME in texts(svg)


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

"""Dendrograms and bar charts."""

import re
from xml.etree import ElementTree

import numpy as np
import pytest

from boolmodel.classifier.selection import single_linkage
from boolmodel.report.diagrams import bar_chart, dendrogram_chart, leaf_order
from boolmodel.report.plots import COLOURS

NAME = '<b>&"x'


def texts(svg):
    return [node.text for node in ElementTree.fromstring(svg).findall(".//{*}text")]


def paths(svg, colour):
    """The numbers of each path drawn in a colour."""
    found = ElementTree.fromstring(svg).findall(f".//{{*}}path[@stroke='{colour}']")
    return [[float(x) for x in re.findall(r"[\d.]+", path.get("d"))] for path in found]


def test_every_cluster_lies_together_at_every_cut():
    dendrogram = single_linkage(np.random.default_rng(0).random((2, 30)))
    order = leaf_order(dendrogram)
    assert sorted(order) == list(range(30))
    for percent in range(0, 101, 5):
        clusters = dendrogram.clusters(percent)
        assert np.count_nonzero(np.diff(clusters[order])) == clusters.max()


def test_a_merge_is_drawn_at_its_height_from_the_middle_of_its_clusters():
    svg = dendrogram_chart(single_linkage(np.array([[0.0, 5, 1]])), [NAME, "b", "c"], [25], NAME)
    (left, y1, low, y2, _), top = paths(svg, COLOURS[0])
    assert (low - left) / (top[2] - left) == pytest.approx(1 / 4)
    assert [low, (y1 + y2) / 2] in (top[:2], top[:2:-1])
    assert paths(svg, COLOURS[1])[0][0] == low
    assert texts(svg).count(NAME) == 2


def test_bars_are_means_on_one_scale_with_a_standard_deviation_to_either_side():
    panels = {"one": {NAME: np.array([[1.0, 2, 3]])}, "two": {NAME: np.array([[4.0, 4, 4]])}}
    svg = bar_chart([NAME], panels, "axis", "title")
    short, long = (end - start for start, _, end in paths(svg, COLOURS[0])[:2])
    whiskers = [end - start for start, _, end in paths(svg, "#222")]
    assert [long, *whiskers] == pytest.approx([2 * short, short, 0])
    assert texts(svg).count(NAME) == 2


def test_nothing_but_zeros_can_be_drawn():
    bars = bar_chart(["a"], {"": {"": np.zeros((1, 1))}}, "axis", "title")
    tree = dendrogram_chart(single_linkage(np.zeros((2, 2))), ["a", "b"], [], "title")
    assert [end - start for start, _, end in paths(bars, COLOURS[0])] == [0]
    assert [x - left for left, _, x, _, _ in paths(tree, COLOURS[0])] == [0]

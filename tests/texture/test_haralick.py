import csv
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from boolmodel import Haralick
from boolmodel.geometry.pairs import OFFSETS
from boolmodel.texture.cooccurrence import count_pairs
from tests.texture.oracles import (
    EXAMPLE,
    cooccurrence_matrix,
    haralick_features,
    level_image,
    masked_images,
)

IBSI_NAMES = {
    "Angular second moment": 0,
    "Contrast": 1,
    "Correlation": 2,
    "Joint variance": 3,
    "Inverse difference moment": 4,
    "Sum average": 5,
    "Sum variance": 6,
    "Sum entropy": 7,
    "Joint entropy": 8,
    "Difference variance": 9,
    "Difference entropy": 10,
    "Information correlation 1": 11,
    "Information correlation 2": 12,
}


def test_the_example_worked_on_paper():
    expected = [0.145833, 0.583333, 0.719533, 1.039931, 0.808333, 4.583333, 3.576389]
    expected += [2.459148, 3.022055, 0.409722, 1.188722, -0.427479, 0.898115, 0.864842]
    found = Haralick(4, aggregate="directions").transform([EXAMPLE])[0, :14]
    assert found == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(("angle", "pairs"), [(45, [(2, 3)]), (135, [(1, 4)])])
def test_diagonals_are_haralicks(angle, pairs):
    cells = count_pairs(np.array([[[1, 2], [3, 4]]]), 4, [OFFSETS[angle]])
    assert list(zip(cells.i, cells.j, strict=True)) == pairs


# Two levels are counted densely, and thirty by sorting.
@given(masked_images(), st.sampled_from([1, 2, 5, 30]), st.integers(1, 3))
def test_features_equal_the_naive_loop(picture, levels, distance):
    image, mask = picture
    levelled = level_image(image, mask, levels, "stretch")
    offsets = [(down * distance, right * distance) for down, right in OFFSETS.values()]
    matrices = [cooccurrence_matrix(levelled, levels, [offset]) for offset in offsets]
    directions = np.array([haralick_features(matrix) for matrix in matrices])
    with_pairs = (
        directions[[matrix.any() for matrix in matrices]] if np.any(matrices) else directions
    )
    for aggregate, expected in {
        "directions": directions.ravel(),
        "merged": haralick_features(sum(matrices)),
        "mean-range": [*with_pairs.mean(axis=0), *np.ptp(with_pairs, axis=0)],
    }.items():
        descriptor = Haralick(levels, aggregate=aggregate, distances=[distance])
        assert descriptor.transform([image], [mask])[0] == pytest.approx(expected, abs=1e-6)


@given(masked_images())
def test_features_stay_in_their_ranges(picture):
    table = Haralick(16, aggregate="directions").transform(*zip(picture, strict=True))
    low = [0, 0, -1, 0, 0, 0, 0, 0, 0, 0, 0, -1, 0, 0]
    high = [1, 225, 1, 56.25, 1, 32, 225, 5, 8, 56.25, 4, 0, 1, 1]
    for row in table.reshape(4, 14):
        assert (row >= np.array(low) - 1e-12).all()
        assert (row <= np.array(high) + 1e-12).all()
        assert row[13] >= abs(row[2]) - 1e-9, "no recoding is worse than none"


def test_degenerate_regions_have_documented_values():
    flat, single = Haralick(aggregate="merged").transform([np.ones((5, 5)), np.ones((1, 1))])
    assert flat.tolist() == [1, 0, 1, 0, 1, 2, 0, 0, 0, 0, 0, 0, 0, 1]
    assert not single.any()


def test_the_papers_numbers_of_features():
    assert len(Haralick(max_correlation=False).get_feature_names_out()) == 26
    assert len(Haralick(aggregate="merged", max_correlation=False).get_feature_names_out()) == 13


def test_features_equal_mahotas():
    mahotas = pytest.importorskip("mahotas")
    image = np.random.default_rng(0).integers(0, 256, (30, 45)).cumsum(axis=1) // 30
    image = image.clip(0, 255).astype(np.uint8)
    theirs = mahotas.features.haralick(image, use_x_minus_y_variance=True)
    theirs[:, 5] += 2
    ours = Haralick(256, "none", "directions", max_correlation=False).transform([image])
    assert np.allclose(ours.reshape(4, 13), theirs[[0, 3, 2, 1]])


@pytest.mark.parametrize(
    ("aggregation", "aggregate"), [("2D, averaged", "mean-range"), ("2D, slice-merged", "merged")]
)
def test_features_equal_the_ibsi_consensus(data, aggregation, aggregate):
    phantom = json.loads((data / "ibsi/phantom.json").read_text())
    descriptor = Haralick(9, "none", aggregate, value_range=(1, 9))
    found = descriptor.transform(np.array(phantom["image"]), phantom["mask"]).mean(axis=0)
    with (data / "ibsi/glcm_reference.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["aggregation"] == aggregation]
    reference = {row["feature"]: float(row["value"]) for row in rows}
    for name, column in IBSI_NAMES.items():
        assert float(f"{found[column]:.3g}") == reference[name], name

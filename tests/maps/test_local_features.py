"""Local features against closed forms, values worked by hand, and their own plain formulas."""

import numpy as np
import pytest

from boolmodel import simulate_discs
from boolmodel.germgrain.model import BooleanModel
from boolmodel.maps import local_features as lf
from boolmodel.maps.network import SHARP_UNITS, UNITS, Network


def rows_at_every_pixel(levels):
    rows, columns = np.indices(levels.pixels.shape[1:]).reshape(2, -1)
    return lf.as_rows(levels.at(rows, columns))


def euler_density_on_the_lattice(intensity, radius):
    """The mean of (n_1 - n_3) / 4, by inclusion and exclusion over the corners that are vacant.

    A few close points are vacant if the discs miss their convex hull, very nearly. The value in
    the continuum has pi in place of 3.66 in the term of the holes, which a test this exact notices.
    """
    discs = BooleanModel(intensity, np.pi * radius**2, 2 * np.pi * radius)
    point, side, diagonal = discs.miss_probability(0, np.array([0, 2, 2 * 2**0.5]))
    return 2 * side + diagonal - point - 2 * discs.miss_probability(1 / 2, 2 + 2**0.5)


def test_local_densities_follow_the_boolean_model():
    """Each half of a mosaic has its own model's densities, to four standard errors."""
    rng, halves, found = np.random.default_rng(0), [(0.002, 8), (0.0015, 14)], []
    for _ in range(24):
        mosaic = np.hstack([simulate_discs((257, 321), *half, rng) for half in halves])[:, :-1]
        densities = np.array(lf.minkowski_densities(mosaic))
        widest = lf.window_means(densities.reshape(3, 64, 4, 160, 4).mean(axis=(2, 4)))[-1]
        found.append([widest[..., :15].mean(axis=(1, 2)), widest[..., -15:].mean(axis=(1, 2))])
    models = [BooleanModel(rate, np.pi * r**2, 2 * np.pi * r) for rate, r in halves]
    theory = np.array([[m.coverage, m.boundary_density, 0] for m in models])
    theory[:, 2] = [euler_density_on_the_lattice(*half) for half in halves]
    tolerance = 4 * np.std(found, axis=0, ddof=1) / len(found) ** 0.5
    assert (np.abs(np.mean(found, axis=0) - theory) < tolerance).all()
    assert (np.abs(theory[0] - theory[1]) > tolerance.sum(axis=0)).all()


def test_the_densities_of_a_ring_add_up():
    ring = np.pad(np.pad([[False]], 1, constant_values=True), 1)
    area, boundary, euler = (density.sum() for density in lf.minkowski_densities(ring))
    assert (area, euler) == (8, 0)
    # Rows and columns cross its outline 16 times in all, and the diagonals 24 times.
    assert boundary == pytest.approx(np.pi / 8 * (16 + 24 / 2**0.5))


def test_stripes_worked_by_hand():
    """Columns of 100, 100, 140, 140: pixels two apart always differ by 40, and rows never."""
    levels = lf.local_features(np.tile([100.0, 100, 140, 140], (1, 32, 80)))
    means = dict(zip(lf.WINDOW_LAYERS, levels.windows[2][:, 1, 10], strict=True))
    expected = {"mean": 120, "slope1_across": 40, "bend1_across": 40, "slope1_down": 0}
    expected |= {"detail1": 10, "bright1": 50, "area1": 0.5, "count1": 0}
    assert {name: means[name] for name in expected} == pytest.approx(expected, abs=0.02)
    titles = {feature.name: feature.title for feature in lf.describe_local_features(["grey"])}
    assert titles["grey_slope1_across_in8"] == "strength of finest vertical edges within 8 px"


def test_the_windows_have_the_stated_widths():
    spike = np.zeros((1, 128, 128), np.float32)
    spike[0, 64, 64] = 1
    for level, means in enumerate(lf.window_means(spike), start=1):
        weights, places = means[0].sum(axis=0), lf.CELLS[level] * np.arange(means.shape[2])
        width = 2 * np.cov(places, aweights=weights, ddof=0) ** 0.5
        assert 0.7 * lf.WINDOWS[level] < width <= lf.WINDOWS[level]


def test_a_gap_is_no_edge():
    known = np.ones((64, 64), bool)
    known[20:41, 23:50], known[5, 5] = False, False
    image = np.full((1, 64, 64), 200, np.float32)
    whole, holed = lf.local_features(image), lf.local_features(image * known, known)
    difference = rows_at_every_pixel(holed) - rows_at_every_pixel(whole)
    assert np.abs(difference[known.ravel()]).max() < 0.05


@pytest.mark.parametrize("planes", [1, 2, 3, 5])
def test_columns_are_where_their_names_say(planes):
    channels = lf.channel_names(planes)
    features = lf.describe_local_features(channels)
    assert len({f.name for f in features}) == len({f.title for f in features}) == len(features)
    for level, window in enumerate(lf.WINDOWS):
        names = [features[k].name for k in lf.columns_of(["detail4"], level, planes)]
        assert names == [f"{channel}_detail4_in{window}" for channel in channels]


def test_the_network_on_coarse_grids_equals_its_formula():
    rng = np.random.default_rng(0)
    levels = lf.local_features(100 + 80.0 * simulate_discs((96, 128), 0.02, 3, rng)[None])
    x = rows_at_every_pixel(levels)
    hidden = rng.normal(size=(x.shape[1], UNITS)) / x.shape[1] ** 0.5 / x.std(axis=0)[:, None]
    hidden[: len(lf.PIXEL_LAYERS), SHARP_UNITS:] = 0
    biases, output = -x.mean(axis=0) @ hidden, rng.normal(0, 0.2, (UNITS, 3))
    odds = np.exp(np.maximum(x @ hidden + biases, 0) @ output + [0, 1, -1])
    plain = (odds / odds.sum(axis=1, keepdims=True)).T
    fast = Network(hidden, biases, output, np.array([0, 1, -1])).probabilities(levels)
    # The two interpolate before and after the logarithm and the hinge, so they differ a little.
    assert np.abs(fast.reshape(3, -1) - plain).mean() < 0.15 * plain.std(axis=1).mean()

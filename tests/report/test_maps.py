"""A map is the model's answer for each window, put back in its place."""

from concurrent.futures import ThreadPoolExecutor
from copy import copy
from dataclasses import replace

import numpy as np
import pytest

from boolmodel import BoolmodelError, RandomSet, TextureClassifier
from boolmodel.classifier.appearance import appearance, brightness_and_structure
from boolmodel.errors import Note
from boolmodel.files.images import read_image, write_image
from boolmodel.germgrain.simulate import grey_texture, simulate_discs
from boolmodel.maps import sliding
from boolmodel.regions.windows import window_positions
from boolmodel.report import maps
from boolmodel.report.maps import CYAN
from boolmodel.report.pictures import YELLOW


def texture(shape, radius, rng):
    discs = simulate_discs(shape, 0.4 / (np.pi * radius**2), radius, rng)
    return grey_texture([(discs, 100)], rng, background=100, noise=5)


@pytest.fixture(scope="module")
def classifier():
    rng = np.random.default_rng(0)
    images = [texture((24, 24), radius, rng) for radius in [4] * 30 + [1.2] * 30]
    return TextureClassifier(RandomSet(slices=2)).fit(images, ["coarse"] * 30 + ["fine"] * 30)


@pytest.fixture(scope="module")
def frame():
    rng = np.random.default_rng(1)
    return np.pad(np.hstack([texture((96, 96), radius, rng) for radius in (4, 1.2)]), 20)


def test_two_textures_are_found_and_the_surround_is_left_out(classifier, frame):
    found = maps.class_map(classifier, frame)
    fine = found.by_pixel()[..., 1]
    assert found.size == 24
    assert np.nanmean(fine[:, :100]) < 0.1 and np.nanmean(fine[:, 132:]) > 0.9
    assert np.isnan(fine[frame == 0]).all()


def test_each_window_gets_what_predict_gives_it(classifier, frame, monkeypatch):
    monkeypatch.setattr(sliding, "PORTION_WINDOWS", 7)
    found = maps.class_map(classifier, frame, stride=15)
    windows = [frame[top : top + 24, left : left + 24] for top, left in found.positions]
    answers = classifier.classify(windows)
    known = answers.winners >= 0
    assert found.review == answers.review and np.isnan(found.probabilities[~known]).all()
    assert np.array_equal(found.probabilities[known], answers.probabilities[known])


@pytest.mark.parametrize(("size", "stride"), [(1, 1), (4, 3), (3, 9), (12, 1)])
def test_a_pixel_has_the_mean_of_its_answered_windows(size, stride):
    positions = window_positions(np.ones((23, 17), bool), size, stride)
    shares = np.random.default_rng(0).random((len(positions), 2))
    shares[::3] = np.nan
    layers = np.full((len(positions), 23, 17, 2), np.nan)
    for layer, (top, left), share in zip(layers, positions, shares, strict=True):
        layer[top : top + size, left : left + size] = share
    expected = np.ma.masked_invalid(layers).mean(axis=0).filled(np.nan)
    found = maps.ClassMap(positions, shares, size, (23, 17)).by_pixel()
    np.testing.assert_allclose(found, expected, atol=1e-6)


def test_dice_and_auc_worked_on_paper():
    """Windows of one pixel. The fifth pixel is unfamiliar, and the last two are in no window."""
    shares = np.array([[0.9], [0.6], [0.4], [0.1], [np.nan]])
    found = maps.ClassMap(np.c_[np.zeros(5, int), np.arange(5)], shares, 1, (1, 7))
    truth = np.array([[1, 0, 1, 0, 0, 1, 0]], bool)
    # True pixels have 0.9, 0.4 and 0, and the others 0.6, 0.1 and 0: 3 + 2 + 1/2 of 9 pairs.
    assert found.scores(truth, 0) == pytest.approx((2 * 1 / (2 + 3), 5.5 / 9))


def test_a_texture_that_was_never_learnt_gets_no_class(classifier, frame):
    striped = frame.copy()
    striped[20:116, 140:212] = np.arange(72) % 2 * 200 + 30
    found = maps.class_map(classifier, striped)
    assert np.isnan(found.by_pixel()[20:116, 170:200]).all()
    assert np.isfinite(found.by_pixel()[40:100, 40:100]).all()


def test_windows_look_as_they_would_one_by_one():
    windows = np.random.default_rng(0).integers(0, 60_000, (5, 9, 9, 3), np.uint16)
    windows[0] = 7
    looks = [appearance(window, None, "") for window in windows]
    expected = [(look.brightness, look.structure) for look in looks]
    np.testing.assert_allclose(
        np.transpose(brightness_and_structure(windows, np.ones(windows.shape[1:3], bool))), expected
    )


def test_workers_change_nothing(classifier, frame, monkeypatch):
    monkeypatch.setattr(sliding, "PORTION_WINDOWS", 40)
    with ThreadPoolExecutor(2) as pool:
        shared = maps.class_map(classifier, frame, stride=12, executor=pool)
    alone = maps.class_map(classifier, frame, stride=12)
    np.testing.assert_array_equal(shared.probabilities, alone.probabilities)


def test_a_frame_of_finer_pixels_is_scaled_to_the_models(classifier, frame):
    model = copy(classifier)
    model.profile_ = replace(model.profile_, pixel_size=1.0)
    with pytest.warns(Note, match="0.5 microns"):
        found = maps.class_map(model, frame.repeat(2, axis=0).repeat(2, axis=1), pixel_size=0.5)
    fine = found.by_pixel()[..., 1]
    assert found.size == 48 and np.nanmean(fine[:, :200]) < 0.2 < 0.8 < np.nanmean(fine[:, 264:])


def test_the_command_scores_against_true_masks(classifier, frame, run, tmp_path):
    truth = np.zeros(frame.shape, bool)
    truth[20:116, 116:212] = True
    classifier.save(tmp_path / "m.json")
    for name, mask in ("a.png", truth), ("b.png", truth & False):
        write_image(tmp_path / "frames" / name, frame)
        write_image(tmp_path / "masks" / name, mask)
    words = "map", tmp_path / "m.json", tmp_path / "frames", "--masks", tmp_path / "masks"
    assert "--class" in run(*words, "-o", tmp_path / "out")[2]
    assert run(*words, "--class", "fine", "-o", tmp_path / "out")[0] == 0
    _, a, b = (line.split(",") for line in (tmp_path / "out/scores.csv").read_text().split())
    marked = np.load(tmp_path / "out/a-probabilities.npy")[..., 1] > 0.5
    assert float(a[1]) == pytest.approx(2 * (marked & truth).sum() / (marked.sum() + truth.sum()))
    assert float(a[1]) > 0.8 and float(a[2]) > 0.8 and b == ["b.png", "0.0", ""]
    legend = read_image(tmp_path / "out/a-1-fine.png")[len(frame) :]
    assert all((legend == colour).all(axis=2).any() for colour in (CYAN, YELLOW))


def test_other_sizes_get_a_note_or_a_refusal(classifier, frame):
    with pytest.warns(Note, match="about 24 px"):
        maps.class_map(classifier, frame, size=60)
    with pytest.raises(BoolmodelError, match="no window of 24 x 24"):
        maps.class_map(classifier, frame[30:40, 30:40])


def test_the_manuals_import_of_class_map_works():
    assert maps.class_map is sliding.class_map

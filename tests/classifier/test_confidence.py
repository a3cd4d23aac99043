"""Confidence is the chance of being right, intervals hold, and confounders are named."""

import warnings

import numpy as np
import pytest
from PIL import Image

import boolmodel as bm
from boolmodel.errors import Note
from boolmodel.evaluation.calibration import Calibrator
from boolmodel.report.scores import evaluation_text

every_learner = pytest.mark.parametrize("learner", ["tree", "linear", "ensemble"])


def noise(rng, *shape):
    return rng.integers(40, 200, shape, np.uint8)


def share_sure(model, X):
    return np.mean(model.predict_proba(X).max(axis=1) >= 0.75)


def test_the_calibrator_worked_on_paper():
    """Odds of 16 become 4 at T = 2, and 16 again by the priors. A tenth is spread evenly."""
    found = Calibrator(2, np.array([0.8, 0.2, 0]), 0.95)(np.array([[16, 1, 0]]) / 17)
    assert found[0] == pytest.approx([0.9 * 16 / 17 + 0.05, 0.9 / 17 + 0.05, 0])


def test_the_best_class_stays_best():
    rng = np.random.default_rng(0)
    claimed = rng.dirichlet([0.3] * 5, 2000)
    found = Calibrator(3, rng.dirichlet([0.5] * 5), 0.7)(claimed)
    assert np.array_equal(found.argmax(axis=1), claimed.argmax(axis=1))
    assert found.sum(axis=1) == pytest.approx(1) and found.max() <= 0.7


@pytest.mark.parametrize("balance", ["weights", "sample", "none"])
def test_confidence_is_at_the_training_frequencies(balance):
    rng, y = np.random.default_rng(0), (np.arange(6000) % 20 == 0).astype(int)
    X, new = rng.normal(size=(2, 6000, 4)) + y[:, None]
    model = bm.TableClassifier("linear", balance=balance).fit(X, y)
    found = bm.TableClassifier.from_record(model.to_record()).predict_proba(new)
    assert np.array_equal(found.argmax(axis=1), model.predict(new))
    for k in 0, 1:
        sure = found[:, k] >= 0.75
        assert np.mean(y[sure] == k) == pytest.approx(found[sure, k].mean(), abs=0.12)
    assert balance == "none" or model.predict(new)[y == 1].mean() > 0.75  # 0.84 at best


@every_learner
@pytest.mark.parametrize(("units", "rows"), [(2, 1), (4, 1), (4, 20)])
def test_two_units_a_class_give_no_sure_answer(learner, units, rows):
    rng, groups = np.random.default_rng(0), np.arange(units).repeat(rows)
    X = rng.normal(size=(len(groups), 5)) + 9 * (groups % 2)[:, None]
    model = bm.TableClassifier(learner).fit(X, groups % 2, groups)
    assert share_sure(model, X) == 0


@every_learner
def test_a_class_of_one_group_leaves_the_others_sure(learner):
    rng, groups = np.random.default_rng(0), np.arange(9).repeat(10)
    y = groups // 4
    X, new = rng.normal(size=(2, 90, 3)) + 6 * np.eye(3)[y]
    assert share_sure(bm.TableClassifier(learner).fit(X, y, groups), new[y < 2]) > 0.9


def test_sure_answers_of_a_weak_rare_class_are_right():
    y, right = (np.arange(10_000) % 50 == 0).astype(int), []
    for seed in range(4):
        X, new = np.random.default_rng(seed).normal(size=(2, 10_000, 8)) + 0.7 * y[:, None]
        model = bm.TableClassifier("ensemble").fit(X[:2000], y[:2000])
        right += y[model.predict_proba(new)[:, 1] >= 0.75].tolist()
    assert right.count(0) <= 2 + len(right) / 4


def test_rows_that_are_equal_by_chance_are_separate_cases():
    X = np.tile([[0.0], [1.0]], (40, 1))
    assert share_sure(bm.TableClassifier().fit(X, X[:, 0] > 0), X) == 1


def test_near_copies_do_not_make_chance_labels_sure():
    rng = np.random.default_rng(0)
    pictures = [noise(rng, 33, 33) for _ in range(24)]
    images = [p[y : y + 32, x : x + 32] for p in pictures for y in (0, 1) for x in (0, 1)]
    labels = np.arange(96) // 4 % 2
    classifier = bm.TextureClassifier(learner="linear", augment=False)
    assert bm.cross_validate(classifier, images, labels, folds=3).answers.confidence.max() < 0.75
    assert share_sure(classifier.fit(images, labels), images) == 0


@pytest.mark.parametrize(("units", "rows"), [(8, 30), (24, 6)])
def test_intervals_hold_chance(units, rows):
    rng, groups, trials, held = np.random.default_rng(0), np.arange(units).repeat(rows), 60, 0
    for _ in range(trials):
        X = rng.normal(size=(len(groups), 100))
        low, high = bm.cross_validate(bm.Discriminant(), X, groups % 2, groups=groups).interval
        held += low <= 0.5 <= high
    assert held / trials > 0.95 - 2 * (0.95 * 0.05 / trials) ** 0.5


@pytest.mark.parametrize("fact", ["size", "shape", "file format", "bit depth", None])
def test_an_accident_of_the_files_is_named(tmp_path, fact):
    """It sets one class of three apart. With no fact, all classes have both formats."""
    rng = np.random.default_rng(0)
    for k in range(48):
        odd = fact if k % 3 == 0 else ""
        image = noise(rng, *{"size": (24, 24), "shape": (32, 8)}.get(odd, (16, 16)))
        image = image * np.uint16(257) if odd == "bit depth" else image
        ending = "bmp" if odd == "file format" or (fact is None and k % 2) else "png"
        (tmp_path / "abc"[k % 3]).mkdir(exist_ok=True)
        Image.fromarray(image).save(tmp_path / "abc"[k % 3] / f"{k}.{ending}")
    dataset, classifier = bm.read_dataset(tmp_path), bm.TextureClassifier(bm.Haralick(), "linear")
    expected = {None: [], "shape": ["size", "shape"]}.get(fact, [fact])
    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always")
        classifier.fit(dataset)
    assert sum("in place of their texture" in str(w.message) for w in said) == len(expected)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", Note)
        result = bm.cross_validate(classifier, dataset, folds=3)
    assert result.summary()["confounders"] == expected
    for name in expected:
        assert f"Beware: the classes differ in the {name}" in evaluation_text(result)

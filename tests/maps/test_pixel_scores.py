"""What is held out, and how it is counted. A classifier that only thresholds shows both."""

import numpy as np
import pytest

from boolmodel.errors import BoolmodelError, Note
from boolmodel.maps.pixels import PixelClassifier, PixelMap
from boolmodel.maps.scores import GAP, PixelScores, _cell_folds, _cell_splits, cross_validate_pixels


@pytest.fixture
def learnt(monkeypatch):
    """The images and annotations of each fit."""
    fits = []

    def fit(self, images, annotations):
        fits.append((images, annotations))
        self.classes_ = np.unique(annotations)[1:]
        return self

    monkeypatch.setattr(PixelClassifier, "fit", fit)
    monkeypatch.setattr(
        PixelClassifier, "classify", lambda _, image, **__: PixelMap(1 + (image > 99), None, None)
    )
    return fits


def score(images, annotations, **how):
    return cross_validate_pixels(PixelClassifier(), images, annotations, **how)


def series(count):
    return [np.array([[k, 200, 200, 200]]) for k in range(count)], [[[1, 1, 2, 0]]] * count


def test_scores_on_paper():
    found = PixelScores(list("abc"), np.array([[3, 1, 0], [0, 3, 1], [0, 0, 0]]), "").summary()
    assert found["classes"] == {
        "a": {"pixels": 4, "iou": 3 / 4, "accuracy": 3 / 4},
        "b": {"pixels": 4, "iou": 3 / 5, "accuracy": 3 / 4},
        "c": {"pixels": 0, "iou": None, "accuracy": None},
    }
    assert (found["mean_iou"], found["mean_accuracy"]) == pytest.approx((0.675, 0.75))


@pytest.mark.parametrize(
    ("how", "runs"),
    [({}, 5), ({"folds": 2}, 2), ({"folds": "leave-one-out"}, 7), ({"fixed": list("aabbbcc")}, 3)],
)
def test_each_image_is_tested_once(learnt, how, runs):
    assert score(*series(7), **how).confusion.tolist() == [[7, 7], [0, 7]]
    assert len(learnt) == runs
    assert sum(len(images) for images, _ in learnt) == 7 * (runs - 1)


def test_groups_and_copies_stay_together(learnt):
    images, annotations = series(5)
    images[4] = images[2].copy()
    score(images, annotations, groups=list("aabcd"))
    kept = sorted([image[0, 0] for image in images] for images, _ in learnt)
    assert kept == [[0, 1, 2, 2], [0, 1, 3], [2, 3, 2]]
    with pytest.raises(BoolmodelError, match="both learnt from and tested on"):
        score(images, annotations, tested=[False] * 4 + [True])
    with pytest.raises(BoolmodelError, match="one group"):
        score(images, annotations, groups=["a"] * 5)


def test_a_class_of_one_image_is_noted(learnt):
    with pytest.warns(Note, match="class pore is tested where it was not learnt"):
        score(series(2)[0], [[[1, 2, 3, 0]], [[1, 2, 0, 0]]], names={3: "pore"})


@pytest.mark.parametrize("is_full", [False, True])
def test_no_tested_pixel_is_near_a_learnt_one(learnt, is_full):
    annotation = np.zeros((250, 300), int)
    if is_full:
        annotation[:] = 1 + np.arange(300) // 20 % 2
    for k, row in enumerate([10, 15, 17, 80, 140, 200, 230]):
        annotation[row, 20:200] = 1 + k % 2
    found = score([np.zeros(annotation.shape)], [annotation])
    assert ("blocks" if is_full else "5 sets of whole strokes") in found.method
    assert found.confusion.sum() == np.count_nonzero(annotation)

    numbers, gap, _ = _cell_folds(annotation, np.array([1, 2]), ["1", "2"], None, 0)
    reach = GAP * (1 + is_full)
    for [(_, training)], [(_, test)] in _cell_splits(None, annotation, numbers, gap):
        assert training.any()
        for row, column in np.argwhere(test):
            near = training[max(row - reach, 0) : row + reach + 1]
            assert not near[:, max(column - reach, 0) : column + reach + 1].any()


def test_one_stroke_of_a_class_cannot_be_scored(learnt):
    annotation = np.zeros((200, 100), int)
    annotation[10], annotation[80], annotation[150] = 1, 1, 2
    with pytest.raises(BoolmodelError, match="class 2 is annotated in one place only"):
        score([annotation], [annotation])

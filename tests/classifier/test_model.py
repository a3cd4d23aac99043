import multiprocessing
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest

from boolmodel import (
    C45,
    Bagging,
    BoolmodelError,
    RandomSet,
    TextureClassifier,
    cross_validate,
    sample_textures,
)
from boolmodel.errors import Note
from boolmodel.evaluation.duplicates import digest

IMAGES, LABELS = sample_textures(20)


@pytest.mark.parametrize(("learner", "least"), [("tree", 0.75), ("ensemble", 0.9)])
def test_new_textures_are_recognised(learner, least):
    classifier = TextureClassifier(learner=learner).fit(IMAGES, LABELS)
    assert classifier.score(*sample_textures(15, rng=1)) >= least


def test_copies_of_an_image_share_a_fold():
    rng = np.random.default_rng(0)
    noise, labels = rng.integers(0, 256, (40, 12, 12), np.uint8), np.arange(40) % 2
    result = cross_validate(TextureClassifier(RandomSet(), C45()), [*noise] * 4, [*labels] * 4)
    assert (result.folds.numbers.reshape(4, 40) == result.folds.numbers[0, :40]).all()
    assert result.interval[0] < 0.5


def test_brightness_on_another_scale_is_refused():
    images = [np.full((8, 8), grey, np.uint8) for grey in (10, 20, 30, 200, 210, 220)]
    classifier = TextureClassifier().fit(images, list("dddbbb"))
    for alike in images[0] / 255, images[1].astype(np.uint16) * 257, images[0].astype(int):
        assert classifier.predict([alike]).tolist() == ["d"]
    for unlike in images[3].astype(float), images[3].astype(np.uint16) * 16:
        with pytest.raises(BoolmodelError, match="another scale"):
            classifier.predict([unlike])


def test_misuse_is_explained(tmp_path):
    for misuse, message in [
        (lambda: TextureClassifier().predict(IMAGES), "not fitted"),
        (lambda: TextureClassifier().save(tmp_path / "m.json"), "not fitted"),
        (lambda: TextureClassifier().fit(IMAGES, LABELS[1:]), "one label a row"),
        (lambda: TextureClassifier().fit(IMAGES[:2], ["a", "a"]), "only one class"),
        (lambda: TextureClassifier("haralick").fit(IMAGES, LABELS), "such as RandomSet"),
        (lambda: TextureClassifier(learner="svm").fit(IMAGES, LABELS), "must be one of tree"),
    ]:
        with pytest.raises(BoolmodelError, match=message):
            misuse()


def test_it_works_in_a_grid_search():
    selection = pytest.importorskip("sklearn.model_selection")
    grid = {"descriptor__slices": [1, 4], "learner__min_cases": [2, 4]}
    search = selection.GridSearchCV(TextureClassifier(RandomSet(), C45()), grid, cv=2)
    assert search.fit(IMAGES, LABELS).best_params_["descriptor__slices"] == 4


def results_with(executor):
    classifier = TextureClassifier(learner=Bagging(trees=30))
    return (
        classifier.fit(IMAGES, LABELS, executor=executor).predict_proba(IMAGES).tolist(),
        cross_validate(classifier, IMAGES, LABELS, folds=3, executor=executor).summary(),
    )


def test_spawned_processes_give_the_same_results():
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        assert results_with(pool) == results_with(None)


def test_a_dask_cluster_gives_the_same_results():
    distributed = pytest.importorskip("distributed")
    local = {"n_workers": 2, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.Client(**local) as client:
        assert results_with(client.get_executor()) == results_with(None)


def test_regions_of_one_picture_share_a_fold():
    masks = [np.roll(np.tri(64, dtype=bool), k) for k in range(3)]
    images, labels = (np.repeat(column[::4], 3, axis=0) for column in (IMAGES, LABELS))
    result = cross_validate(TextureClassifier(RandomSet()), images, labels, masks * 20, folds=4)
    assert (np.ptp(result.folds.numbers.reshape(20, 3), axis=1) == 0).all()


def test_a_dark_image_is_on_the_scale_of_its_set():
    images = [np.full((8, 8), grey, float) for grey in (0.5, 20, 30, 200, 210, 220)]
    classifier = TextureClassifier().fit(images, list("dddbbb"))
    assert classifier.predict(images[:1]).tolist() == ["d"]
    with pytest.raises(BoolmodelError, match="another scale"):
        classifier.predict([images[3].astype(np.uint8)])


def test_brightness_is_not_learnt_from_mixed_scales():
    noise = np.random.default_rng(0).integers(0, 200, (60, 8, 8), np.uint8)
    images, labels = [*noise[:30], *noise[30:].astype(float)], np.arange(60) // 30
    with pytest.warns(Note, match="different scales"):
        result = cross_validate(TextureClassifier(), images, labels, folds=3)
    assert result.interval[0] < 0.5


def test_a_picture_is_the_same_at_any_depth():
    for image in IMAGES[:20]:
        deep = image.astype(np.uint16)
        depths = image, deep, deep * 16, deep * 257, image / 255, np.float32(image) / 255
        assert len(set(map(digest, depths))) == 1
    others = [*IMAGES, IMAGES[0] // 2 + 1, np.zeros((3, 3)), np.ones((3, 3)), np.ones((1, 9))]
    assert len(set(map(digest, others))) == len(others)

"""Spoilt copies make a model hold for other cameras, and erase no real difference."""

import io
import warnings

import numpy as np
import pytest
from PIL import Image

import boolmodel as bm
from boolmodel.classifier import augmentation
from boolmodel.classifier.arguments import as_dataset, with_test
from boolmodel.classifier.augmentation import compressed, spoilt
from boolmodel.core.dataset import Augmented
from boolmodel.geometry.resampling import blur
from boolmodel.table import Table

pytestmark = pytest.mark.filterwarnings("ignore::boolmodel.errors.Note")

IMAGES, LABELS = bm.sample_textures(10, size=32)
GREY = IMAGES[0]


def clouds(rng, sigma=2.0, mean=120, contrast=25, noise=0.0):
    field = blur(rng.normal(size=(32, 32)), sigma)
    grey = np.add.outer(contrast * field / field.std() + rng.normal(0, noise, field.shape), mean)
    return grey.round().clip(0, 255).astype(np.uint8)


def two_classes(first, second, n=30, seed=0):
    rng = np.random.default_rng(seed)
    return [clouds(rng, **how) for how in (first, second) * n], ["a", "b"] * n


@pytest.mark.parametrize("learner", ["tree", "linear", "ensemble"])
def test_a_model_holds_for_a_noisier_camera(learner):
    training = two_classes({"sigma": 1.5}, {"sigma": 3})
    noisy = two_classes({"sigma": 1.5, "noise": 4}, {"sigma": 3, "noise": 4}, seed=1)
    with_copies, without = (
        bm.TextureClassifier(learner=learner, augment=augment).fit(*training).score(*noisy)
        for augment in (True, False)
    )
    assert with_copies >= 0.9 and without < with_copies - 0.1


@pytest.mark.parametrize("learner", ["tree", "linear", "ensemble"])
@pytest.mark.parametrize(
    "other", [{"mean": 132}, {"mean": (126, 120, 114)}, {"noise": 2.5}], ids=str
)
def test_a_real_difference_in_what_copies_change_is_still_learnt(learner, other):
    usual = {"mean": (120, 120, 122)} if np.ndim(other.get("mean")) else {}
    training, new = (two_classes(usual, other, seed=seed) for seed in (0, 1))
    with_copies, without = (
        bm.TextureClassifier(learner=learner, augment=augment).fit(*training).score(*new)
        for augment in (True, False)
    )
    assert with_copies >= without - 0.05


def test_copies_stay_with_their_originals():
    """With chance labels, a copy among the training rows would give a test row's label away."""
    images, labels = two_classes({}, {})
    result = bm.cross_validate(bm.TextureClassifier(learner="linear"), images, labels, folds=3)
    assert len(result.dataset.augmented.origins) > len(result.truth) == len(images)
    assert result.mean_class_accuracy < 0.5 + 3 * 0.5 / len(images) ** 0.5


def test_test_images_have_no_say_in_the_copies(monkeypatch):
    monkeypatch.setattr(augmentation, "MAX_PIXELS", 60 * GREY.size)
    small, large = (
        bm.TextureClassifier(bm.Haralick())
        .training_set(with_test(as_dataset(IMAGES, LABELS), as_dataset([image] * 2, ["a", "b"])))
        .augmented
        for image in (GREY, np.tile(GREY, (4, 4)))
    )
    assert len(small.origins) == 60 and np.array_equal(small.table.values, large.table.values)


def test_a_descriptor_that_fails_on_a_copy_learns_from_the_originals():
    class Blocks(bm.Descriptor):
        def describe_features(self):
            return [bm.Feature("blocks", "spread of the means of 16 blocks")]

        def measure_one(self, image, mask):
            return [image.reshape(4, 8, 4, 8).mean(axis=(1, 3)).std()]

    with pytest.warns(UserWarning, match="no spoilt copies.*reshape"):
        model = bm.TextureClassifier(Blocks()).fit(IMAGES, LABELS)
    plain = bm.TextureClassifier(Blocks(), augment=False).fit(IMAGES, LABELS)
    assert np.array_equal(model.predict_proba(IMAGES), plain.predict_proba(IMAGES))


def test_chance_labels_are_not_said_to_differ_by_camera():
    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always")
        for seed in range(8):
            bm.TextureClassifier(learner="linear").fit(*two_classes({}, {}, n=6, seed=seed))
    assert sum("another camera" in str(w.message) for w in said) <= 1


def test_a_choice_of_rows_takes_their_copies_along():
    copies = Augmented(Table.numeric(np.array([[0.0], [1], [1], [3]]), "x"), np.array([0, 1, 1, 3]))
    chosen = copies.of_rows(np.array([3, 4, 1]))
    assert (chosen.table.values.ravel().tolist(), chosen.origins.tolist()) == ([1, 1, 3], [2, 2, 0])


def test_their_number_is_bounded_and_a_small_class_gets_its_share(monkeypatch):
    monkeypatch.setattr(augmentation, "MAX_COPIES", 8)
    monkeypatch.setattr(augmentation, "MIN_COPIES", 0)
    examples = bm.TextureClassifier().training_set(as_dataset(IMAGES, ["a"] * 37 + ["b"] * 3))
    assert np.bincount(examples.augmented.origins >= 37).tolist() == [5, 3]


@pytest.mark.parametrize(
    "how", [{"augment": False}, {"learner": bm.C45()}, {"learner": "tuned-c45"}]
)
def test_none_are_made_if_switched_off_or_for_c45(how):
    assert bm.TextureClassifier(**how).training_set(as_dataset(IMAGES, LABELS)).augmented is None


@pytest.mark.parametrize("seed", range(6))
def test_a_copy_does_not_depend_on_how_the_image_is_stored(seed):
    def copy(image):
        return spoilt(image, np.random.default_rng(seed))

    assert np.array_equal(copy(np.dstack([GREY] * 3)), np.dstack([copy(GREY)] * 3))
    assert np.array_equal(
        copy(GREY[..., None] * np.uint8([0, 1, 0])), copy(GREY)[..., None] * [0, 1, 0]
    )
    for factor, image in (257, GREY * np.uint16(257)), (1 / 255, GREY / 255):
        assert copy(image).dtype == image.dtype
        assert abs(copy(image) / factor - copy(GREY)).max() <= 0.51


def test_hidden_pixels_stay_hidden_and_do_not_bleed():
    hidden = np.eye(32, dtype=bool)
    first, second = (
        spoilt(np.ma.masked_array(np.where(hidden, value, GREY), hidden), np.random.default_rng(0))
        for value in (0, 255)
    )
    assert np.array_equal(first.mask, hidden) and np.array_equal(first[~hidden], second[~hidden])


@pytest.mark.parametrize("quality", [60, 90])
def test_compression_agrees_with_pillows_jpeg(quality):
    file = io.BytesIO()
    Image.fromarray(GREY).save(file, "jpeg", quality=quality)
    theirs, ours = np.array(Image.open(file), float), compressed(GREY[None] * 1.0, quality)[0]
    assert abs(ours - theirs).mean() < 0.5 * abs(GREY - theirs).mean()

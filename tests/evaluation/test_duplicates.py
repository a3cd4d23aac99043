"""Copies are found whatever was done to them, and images that are merely alike are left apart."""

from io import BytesIO

import numpy as np
import pytest
from PIL import Image

from boolmodel import C45, RandomSet, TextureClassifier, cross_validate, sample_textures
from boolmodel.errors import Note
from boolmodel.evaluation import duplicates as search
from boolmodel.evaluation.duplicates import fingerprint

IMAGES = sample_textures(per_class=5, size=72)[0]


def sets_of(images):
    return search.near_duplicates([fingerprint(image) for image in images]).tolist()


def jpeg(image, quality):
    file = BytesIO()
    Image.fromarray(image).save(file, "JPEG", quality=quality)
    return np.array(Image.open(file))


CHANGES = {
    "jpeg": lambda a: jpeg(a, 60),
    "shifted": lambda a: np.roll(a, (3, -4), axis=(0, 1)),
    "cropped": lambda a: a[4:-4, 5:],
    "halved": lambda a: np.array(Image.fromarray(a).reduce(2)),
    "enlarged": lambda a: np.array(Image.fromarray(a).resize((200, 200))),
    "re-exposed": lambda a: 900 * (a / 255) ** 0.7 + 40,
    "16 bits": lambda a: a * np.uint16(257),
    "tinted": lambda a: np.dstack([a // 3, a, a // 2]),
    "flipped": np.fliplr,
    "turned, cropped and jpeg": lambda a: jpeg(np.rot90(a[2:, :-3]), 85),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_changed_copy_is_found_and_nothing_else(change):
    assert sets_of([*IMAGES, *map(CHANGES[change], IMAGES)]) == [*range(20)] * 2


@pytest.mark.parametrize("turns", range(4))
@pytest.mark.parametrize("crop", [np.s_[:, :], np.s_[8:-8, :], np.s_[:, 12:-12]])
def test_an_oblong_copy_is_found_when_cropped_on_one_axis_and_turned(crop, turns):
    # The views are square, so only the shapes tell which axis was cropped, and by how much.
    originals = np.random.default_rng(0).random((6, 20, 32)).repeat(4, axis=1).repeat(4, axis=2)
    for original in originals:
        copy = fingerprint(np.rot90(original[crop], turns))
        prints = np.frombuffer(b"".join([copy, *map(fingerprint, originals)]), search.FINGERPRINT)
        found = [search.is_duplicate(other, prints[0], stands_out=False) for other in prints[1:]]
        assert found == [np.array_equal(other, original) for other in originals]


def test_many_copies_of_one_picture_make_one_set():
    crops = [np.rot90(a[k : k + 66, 6 - k : 72 - k], k) for a in IMAGES[:5] for k in range(7)]
    assert sets_of(crops) == np.repeat(range(5), 7).tolist()


def test_images_that_only_share_a_shape_stay_apart():
    rng, (y, x) = np.random.default_rng(0), np.mgrid[-24:24, -24:24]
    shapes = [np.hypot(y, x) < 16, np.exp(-(y**2 + x**2) / 6), np.sin(x / 1.5), x > 5, 0 * x]
    images = [100 * shape + rng.normal(0, 4, x.shape) for shape in shapes for _ in range(15)]
    images += [np.full(x.shape, level) for level in range(5)] + [*rng.random((20, 4, 4))]
    assert sets_of(images) == list(range(len(images)))


def test_the_work_grows_no_faster_than_the_images(monkeypatch):
    monkeypatch.setattr(search, "BLOCK", 64)
    compared, neighbours = [], search._neighbours

    def counting(signatures, seekers, block, sets):
        compared.append(len(seekers) * len(block))
        return neighbours(signatures, seekers, block, sets)

    monkeypatch.setattr(search, "_neighbours", counting)
    images = np.random.default_rng(0).integers(0, 256, (500, 32, 32), np.uint8)
    sets = sets_of([*images, *(jpeg(image, 90) for image in images[:12])])
    assert sets == [*range(500), *range(12)]
    assert sum(compared) < 10 * 64 * len(sets)  # Three signatures in three deals, and a few more.


def test_near_copies_share_a_fold():
    images, labels = [*IMAGES, *(jpeg(a[2:, 1:], 80) for a in IMAGES)], [0, 1] * 20
    result = cross_validate(TextureClassifier(RandomSet(slices=2), C45()), images, labels, folds=4)
    assert np.array_equal(*result.folds.numbers.reshape(2, 20))


def test_a_pattern_that_makes_a_class_is_not_one_case():
    images = [IMAGES[k % 2][k // 6 :, k // 2 % 3 :][:64, :64] for k in range(24)]
    with pytest.warns(Note, match="look like one picture"):
        result = cross_validate(
            TextureClassifier(RandomSet(slices=2), C45()), images, [0, 1] * 12, folds=4
        )
    assert len(result.runs) == 4

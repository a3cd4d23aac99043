"""A mask is the region that a person sees; a label image keeps its labels."""

import numpy as np
import pytest
from PIL import Image, ImageFilter

from boolmodel.errors import BoolmodelError
from boolmodel.files.images import write_image
from boolmodel.files.masks import read_mask

Y, X = np.mgrid[:48, :64]
DISC = np.hypot(Y - 22, X - 30) < 14
WHITE = DISC * np.uint8(255)
LABELS = (DISC * (1 + (X > 30))).astype(np.uint8)


@pytest.fixture
def saved(tmp_path):
    def save_and_read(image, name="mask.png", **options):
        image = Image.fromarray(image) if isinstance(image, np.ndarray) else image
        image.save(tmp_path / name, **options)
        return read_mask(tmp_path / name)

    return save_and_read


def assert_disc(mask, slack=0):
    assert mask.dtype == bool
    assert np.count_nonzero(mask != DISC) <= slack


def soft(radius):
    return np.array(Image.fromarray(WHITE).filter(ImageFilter.GaussianBlur(radius)))


def painted(colour, opacity, paper=0):
    weight = opacity[..., None] / 255
    return np.rint(weight * colour + (1 - weight) * paper).astype(np.uint8)


@pytest.mark.parametrize("value", [True, np.uint8(1), np.uint8(255), np.uint16(300), np.float32(1)])
def test_two_values_are_one_region(saved, value):
    assert_disc(saved(DISC * value, "mask.tif"))


@pytest.mark.parametrize("quality", [30, 75, 95])
@pytest.mark.parametrize("mode", ["L", "RGB"])
def test_jpeg_ringing_is_no_region(saved, tmp_path, quality, mode):
    assert_disc(saved(Image.fromarray(WHITE).convert(mode), "a.jpg", quality=quality), slack=2)
    with Image.open(tmp_path / "a.jpg") as lossy:
        assert_disc(saved(lossy, "saved-again.png"), slack=2)


@pytest.mark.parametrize("radius", [0.5, 1, 3])
def test_soft_edges_are_cut_at_half_brightness(saved, radius):
    grey = soft(radius)
    for image in [
        grey,
        grey * np.uint16(257),
        painted([255, 255, 255], grey),
        painted([0, 0, 255], grey),
        painted([255, 0, 0], grey, paper=255),
        np.dstack([np.zeros_like(grey), grey]),
        Image.fromarray(grey).quantize(32),
    ]:
        assert_disc(saved(image), slack=10 + 15 * radius)
    assert_disc(saved(grey / np.float32(255), "chances.tif"), slack=10 + 15 * radius)


def test_a_dark_surround_with_specks_is_background(saved):
    grey = np.where(DISC, 255, np.where(X < 10, 11, 0)).astype(np.uint8)
    grey[0, 20:26] = [8, 9, 12, 13, 40, 90]
    assert_disc(saved(grey))


def test_transparent_pixels_are_background(saved):
    photograph = np.random.default_rng(0).integers(0, 256, (48, 64, 3), np.uint8)
    for colours in [photograph, photograph * 0, photograph * 0 + 255]:
        assert_disc(saved(np.dstack([colours, WHITE])))
    assert_disc(saved(np.dstack([WHITE, WHITE * 0 + 255])))
    labels = saved(np.dstack([np.where(DISC, LABELS, 9).astype(np.uint8), WHITE]))
    np.testing.assert_array_equal(labels, LABELS)


@pytest.mark.parametrize(
    "palette",
    [[0, 0, 0, 128, 0, 0], [0, 0, 0, 128, 0, 0, 0, 128, 0], [68, 1, 84, 9, 9, 9, 255, 255, 255]],
)
@pytest.mark.parametrize("name", ["mask.png", "mask.tif"])
def test_a_palette_mask_gives_its_indices(saved, palette, name):
    image = Image.fromarray(LABELS)
    image.putpalette([*palette, 0, 0, 0])
    np.testing.assert_array_equal(saved(image, name), LABELS)


def test_a_palette_that_starts_with_white_gives_what_is_seen(saved):
    image = Image.fromarray((~DISC).astype(np.uint8))
    image.putpalette([255, 255, 255, 0, 0, 0])
    assert_disc(saved(image))


@pytest.mark.parametrize(
    ("dtype", "step"), [(np.uint8, 1), (np.uint16, 257), (np.int32, 1000), (np.float32, 2)]
)
def test_many_small_touching_labels_stay_labels(saved, dtype, step):
    labels = np.kron(np.arange(256).reshape(16, 16) * step, np.ones((2, 2))).astype(dtype)
    mask = saved(labels, "labels.tif")
    assert mask.dtype.kind in "ui"
    np.testing.assert_array_equal(mask, labels)


def test_few_labels_stay_labels(saved):
    for labels in [np.array([[0, 1, 2]], np.uint8), np.array([0, 128, 255], np.uint8)[LABELS]]:
        np.testing.assert_array_equal(saved(labels), labels)
        np.testing.assert_array_equal(saved(np.dstack([labels] * 3)), labels)


def test_colour_coded_labels_are_numbered(saved):
    colours = np.array([[0, 0, 0], [0, 128, 0], [255, 0, 0]], np.uint8)
    np.testing.assert_array_equal(saved(colours[LABELS]), LABELS)


def test_arrays_as_masks(tmp_path):
    for array in [DISC, np.where(DISC, 1, np.nan)]:
        write_image(tmp_path / "a.npy", array)
        assert_disc(read_mask(tmp_path / "a.npy"))
    write_image(tmp_path / "a.npy", DISC - 1)
    with pytest.raises(BoolmodelError, match=r"a\.npy: has negative values"):
        read_mask(tmp_path / "a.npy")


@pytest.mark.parametrize("folder", ["polyps/frames/masks", "polyps/kvasir-frames/masks"])
def test_real_masks(data, folder):
    for path in (data / folder).iterdir():
        with Image.open(path) as image:
            np.testing.assert_array_equal(read_mask(path), np.array(image.convert("L")) > 127)


def test_real_label_images(data):
    for path in (data / "nuclei/labels").iterdir():
        with Image.open(path) as image:
            np.testing.assert_array_equal(read_mask(path), np.array(image))

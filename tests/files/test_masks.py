"""A mask is the region that a person sees; a label image keeps its labels."""

import io

import numpy as np
import pytest
from PIL import Image, ImageFilter

from boolmodel.errors import BoolmodelError, Note
from boolmodel.files.images import write_image
from boolmodel.files.masks import interpret_mask, read_mask, read_oriented_mask, read_phases

Y, X = np.mgrid[:48, :64]
DISC = np.hypot(Y - 22, X - 30) < 14
WHITE = DISC * np.uint8(255)
LABELS = (DISC * (1 + (X > 30))).astype(np.uint8)


@pytest.fixture
def saved(tmp_path):
    def save_and_read(image, name="mask.png", **options):
        image = Image.fromarray(image) if isinstance(image, np.ndarray) else image
        image.save(tmp_path / name, **options)
        mask = read_mask(tmp_path / name)
        np.testing.assert_array_equal(interpret_mask(mask), mask, strict=True)
        return mask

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


@pytest.mark.parametrize("quality", [30, 75, 95, 100])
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


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_labels_stay_labels_however_small(saved, dtype):
    numbers = np.random.default_rng(0).permutation(255).reshape(15, 17) + 1
    apart = [np.kron(numbers, np.pad(dot, 1)) for dot in ([[1]], [[0, 1, 0], [1, 1, 1]])]
    touching = [np.pad(np.kron(numbers, dot), 1) for dot in ([[1]], [[1, 1, 1]])]
    sifted = [labels * (labels % 3 == 0) for labels in apart]
    for labels in [*apart, *touching, *sifted]:
        np.testing.assert_array_equal(saved(labels.astype(dtype)), labels)


@pytest.mark.parametrize("radius", [2, 5, 9])
@pytest.mark.parametrize("blur", [0.5, 1, 2])
def test_a_small_soft_disc_is_no_label_image(radius, blur):
    disc = (np.hypot(Y - 22.3, X - 30.6) < radius) * np.uint8(255)
    grey = np.array(Image.fromarray(disc).filter(ImageFilter.GaussianBlur(blur)))
    np.testing.assert_array_equal(interpret_mask(grey), grey >= grey.max() / 2, strict=True)


def test_the_ground_may_be_numbered_1(saved, tmp_path):
    assert_disc(saved(DISC + np.uint8(1)))
    assert read_oriented_mask(tmp_path / "mask.png", numbered=True)[0][0, 0] == 1
    np.testing.assert_array_equal(saved(LABELS + 1), np.where(DISC, LABELS + 1, 0))
    tiles = (1 + Y // 16 * 4 + X // 16).astype(np.uint8)
    np.testing.assert_array_equal(saved(tiles), tiles)
    assert saved(WHITE * 0 + 1).all()
    for unclear in np.uint8(2) - DISC, np.uint8(1) + (X > 30):
        with pytest.raises(BoolmodelError, match="which is the ground"):
            saved(unclear)


def test_a_class_painted_black_on_white_is_a_label(saved):
    image = Image.fromarray(LABELS)
    image.putpalette([255, 255, 255, 200, 0, 0, 0, 0, 0])
    np.testing.assert_array_equal(saved(image), LABELS)
    # The same palette, where a program has merely put the black ground last.
    image = Image.fromarray(2 - LABELS)
    image.putpalette([255, 255, 255, 200, 0, 0, 0, 0, 0])
    np.testing.assert_array_equal(saved(image), LABELS)


def test_an_inverted_lookup_table_does_not_invert_the_region(saved):
    image = Image.fromarray(WHITE)
    image.putpalette(np.repeat(np.arange(255, -1, -1, dtype=np.uint8), 3).tobytes())
    assert_disc(saved(image))


@pytest.mark.parametrize("top", [4, 50, 255])
def test_a_cut_out_is_one_region_however_dim(saved, top):
    photograph = np.random.default_rng(0).integers(1, top, DISC.shape, np.uint8)
    assert_disc(saved(np.dstack([photograph, WHITE])))
    keyed = np.where(DISC, photograph, 255).astype(np.uint8)
    assert_disc(saved(keyed, transparency=255))
    if not Image.__version__.startswith("10."):  # Older ones cannot write this file.
        assert_disc(saved(keyed.astype(np.uint16) * 100, transparency=25_500))
    assert_disc(saved(np.dstack([keyed] * 3), transparency=(255, 255, 255)))
    for name in "mask.png", "mask.gif":
        assert_disc(saved(Image.fromarray(keyed).convert("P"), name, transparency=255))


def test_transparent_entries_of_a_palette_are_outside(saved):
    image = Image.fromarray(LABELS)
    image.putpalette([0, 0, 0, 200, 0, 0, 0, 0, 0])
    np.testing.assert_array_equal(saved(image, transparency=bytes([0, 255, 200])), LABELS)
    np.testing.assert_array_equal(saved(image, transparency=2), LABELS == 1)
    np.testing.assert_array_equal(saved(image, transparency=bytes([255, 0, 0])), ~DISC)
    assert_disc(saved(Image.fromarray(~DISC), transparency=1))


def test_a_mask_is_never_told_to_choose_a_page():
    pytest.importorskip("tifffile")
    first = Image.fromarray(WHITE)
    first.save(file := io.BytesIO(), "TIFF", save_all=True, append_images=[first])
    with pytest.raises(BoolmodelError, match="has 2 pages: save the one that you need"):
        read_mask(file)


def test_an_array_means_what_its_file_would(saved):
    for array in WHITE, LABELS, LABELS + 1, soft(1), painted([0, 0, 255], soft(1)):
        np.testing.assert_array_equal(interpret_mask(array), saved(array), strict=True)
    assert_disc(interpret_mask(np.ma.masked_array(np.ones(DISC.shape), ~DISC)))
    for wrong in [1, 0], [["a"]], [[-1, 0]]:
        with pytest.raises(BoolmodelError, match="the mask h"):
            interpret_mask(wrong)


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


@pytest.mark.parametrize("void", [np.uint8(255), np.uint16(255), np.uint16(65_535), "palette"])
def test_a_void_rim_is_neither_object_nor_ground(saved, tmp_path, void):
    rim = ~DISC & (np.hypot(Y - 22, X - 30) < 19)
    image = Image.fromarray(LABELS + rim * (np.uint8(255) if void == "palette" else void))
    if void == "palette":
        image.putpalette([0, 0, 0, 128, 0, 0, 0, 128, 0, *[9] * 756, 224, 224, 192])
    with pytest.warns(Note, match="ignore"):
        np.testing.assert_array_equal(saved(image), LABELS)
    with pytest.warns(Note, match="ignore"):
        phases, _ = read_phases(tmp_path / "mask.png")
    np.testing.assert_array_equal(phases, LABELS.astype(int) - rim)


def test_an_object_of_255_stays_one(saved):
    radius = np.hypot(Y - 22, X - 30)
    beside = np.where(X > 30, WHITE, LABELS)
    matrix = np.select([radius < 5, radius < 21], [1, 255])
    cytoplasm = np.select([radius < 9, radius < 13], [128, 255])
    for labels in beside, matrix, cytoplasm, LABELS + 255 * (X == 2):
        np.testing.assert_array_equal(saved(labels.astype(np.uint8)), labels)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_labels_with_an_inverted_display_keep_their_values(tmp_path, dtype):
    tifffile = pytest.importorskip("tifffile")
    for labels in LABELS, np.where(X > 30, WHITE, LABELS), DISC:
        tifffile.imwrite(tmp_path / "m.tif", labels.astype(dtype), photometric="miniswhite")
        np.testing.assert_array_equal(read_mask(tmp_path / "m.tif"), labels)

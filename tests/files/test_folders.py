"""Folders as people keep them give the expected samples, in a stable order."""

import numpy as np
import pytest
from PIL import Image

from boolmodel.errors import BoolmodelError, Note
from boolmodel.files.folders import list_images, read_folder
from boolmodel.files.inputs import read_input

pytestmark = pytest.mark.filterwarnings("error::boolmodel.errors.Note")


@pytest.fixture
def samples(tmp_path):
    def read(*names, labelled=True):
        for name in names:
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).touch()
        return [
            (
                sample.name,
                sample.label,
                sample.mask and sample.mask.relative_to(tmp_path).as_posix(),
            )
            for sample in read_input(tmp_path, labelled=labelled)
        ]

    return read


def test_class_folders_among_clutter(samples):
    clutter = ["b/Thumbs.db", "b/.DS_Store", "b/._x.png", "__MACOSX/b/x.png", ".git/x.png", "a.txt"]
    assert samples("b/x 2.PNG", "b/x 1.Jpeg", "e\u0301 a/y.TIF", *clutter) == [
        ("b/x 1.Jpeg", "b", None),
        ("b/x 2.PNG", "b", None),
        ("e\u0301 a/y.TIF", "\xe9 a", None),
    ]


@pytest.mark.parametrize(
    ("image", "mask"),
    [
        ("a/x.png", "a/x_mask.png"),
        ("a/x.jpg", "a/X-Mask.PNG"),
        ("a/x.tif", "a/x_cp_masks.png"),
        ("a/\xe9.png", "a/e\u0301_mask.png"),
        ("a/x.jpg", "a/masks/x.png"),
        ("a/images/x.png", "a/masks/x_mask.png"),
        ("Images/a/x.png", "Masks/a/x.png"),
        ("images/a/x.png", "labels/a/x.tif"),
    ],
)
def test_masks_are_paired_with_their_images(samples, image, mask):
    assert samples(image, mask) == [(image, "a", mask)]


def test_a_flat_folder_has_no_classes(samples, tmp_path):
    names = ["x.tif", "x_cp_masks.png", "x_seg.npy", "x_flows.tif", "face_mask.png"]
    with pytest.raises(BoolmodelError, match="no class folders"):
        samples(*names)
    assert list_images(tmp_path) == [tmp_path / "face_mask.png", tmp_path / "x.tif"]


def test_a_pair_of_folders_without_classes(samples):
    found = samples("images/x.png", "masks/x.png", "overlays/x.png", labelled=False)
    assert found == [("images/x.png", None, "masks/x.png")]


def test_classes_may_be_called_mask_or_image(samples):
    found = samples("mask/x.png", "image/y.png", "no mask/z.png")
    assert [label for _, label, _ in found] == ["image", "mask", "no mask"]


def test_a_stray_image_does_not_turn_a_class_into_masks(samples):
    with pytest.warns(Note, match=r"overview\.png"):
        found = samples("mask/x.png", "no mask/z.png", "overview.png")
    assert [label for _, label, _ in found] == ["mask", "no mask"]


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["notes.txt"], "holds no images"),
        (["train/a/x.png", "test/a/y.png"], "folder within a class folder"),
        (["a/x.png", "a/x_mask.png", "a/y.png", "b/z.png"], r"(?s)y\.png has no mask.*z\.png"),
        (["a/x.png", "a/x_mask.png", "a/x_cp_masks.png"], "keep one"),
        (["a/images/x.png", "a/masks/other.png"], r"x\.png has no mask"),
    ],
)
def test_unclear_folders_are_refused(samples, names, message):
    with pytest.raises(BoolmodelError, match=message):
        samples(*names)


def test_files_that_we_cannot_read_are_mentioned(samples):
    with pytest.warns(Note, match=r"y\.czi"):
        assert samples("a/x.png", "a/y.czi") == [("a/x.png", "a", None)]


def test_one_image(tmp_path):
    (tmp_path / "x.PNG").touch()
    [sample] = read_input(tmp_path / "x.PNG", labelled=False)
    assert (sample.image, sample.label) == (tmp_path / "x.PNG", None)
    with pytest.raises(BoolmodelError, match="one image with no class"):
        read_input(tmp_path / "x.PNG")
    with pytest.raises(BoolmodelError, match="no such file or folder"):
        read_input(tmp_path / "absent")


# Folders in which the pixels matter

Y, X = np.mgrid[:48, :48]
DISC = (np.hypot(Y - 22, X - 25) < 14) * np.uint8(255)
NOISE = np.random.default_rng(0).integers(0, 256, DISC.shape, np.uint8)
SPOTS = NOISE * (np.hypot(Y - 9, X - 9) < 7)


def saved(folder, files):
    for name, pixels in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(folder / name)
    return folder


@pytest.mark.parametrize(
    ("image", "mask"),
    [
        *(("x1.png", f"x1{end}") for end in ["_gt.png", "_seg.png", "-Label.jpg", "gt.png"]),
        ("x.png", "truth_x.png"),
        ("Images/x.png", "Ground Truth/x_lesion.png"),
    ],
)
def test_a_mask_under_another_word_is_no_sample(tmp_path, image, mask):
    found = read_folder(saved(tmp_path / "a", {image: NOISE, mask: DISC}).parent)
    assert [(s.name, s.label, s.mask) for s in found] == [
        (f"a/{image}", "a", tmp_path / "a" / mask)
    ]
    assert mask in found.summary()


@pytest.mark.parametrize(
    "files",
    [
        {"a/x.png": NOISE, "a/x-Lesion.jpg": DISC},
        {"a/x.png": NOISE, "a/drawn by me x.png": DISC},
        {"a/x.jpg": NOISE, "a/x.png": DISC},
        {"a/bottle.png": NOISE, "a/bottle_label.png": NOISE.T},
        {"a/x.png": NOISE, "b/x.png": NOISE, "b/x_label.png": NOISE.T},
        {"a/x.png": NOISE, "b/y.png": NOISE, "all masks/x.png": DISC},
    ],
)
def test_where_name_and_pixels_disagree_no_image_is_lost(tmp_path, files):
    with pytest.raises(BoolmodelError, match=r"may be the mask of .* write a manifest"):
        read_folder(saved(tmp_path, files))
    with pytest.warns(Note, match="read as an image"):
        assert {s.name for s in read_folder(tmp_path, labelled=False)} == set(files)


@pytest.mark.parametrize(
    "files",
    [
        {"noise/1.png": NOISE, "discs/1.png": DISC},
        {"a/x_raw.png": NOISE, "a/x_gt.png": DISC},
    ],
)
def test_a_flat_texture_keeps_its_class_with_a_note(tmp_path, files):
    with pytest.warns(Note, match="may be the mask"):
        found = read_folder(saved(tmp_path, files))
    assert {s.name: s.label for s in found} == {name: name.split("/")[0] for name in files}


@pytest.mark.parametrize(
    "files",
    [
        {"a/x.png": NOISE, "a/x_1.png": DISC, "a/x_flip.png": NOISE[::-1], "a/x_dapi.png": SPOTS},
        {"a/x.png": DISC, "a/x_flip.png": DISC[::-1]},
        {"a/x.png": NOISE, "a/x_fine.png": NOISE > 127},
        {"a/1.png": NOISE, "b/1.png": NOISE.T},
        {"a/1.png": DISC, "b/1.png": DISC.T},
        {"rough/1.png": NOISE, "smooth/1.png": NOISE * 0 + 9},
        {"control/1.png": NOISE, "test/1.png": NOISE.T},
        {"label_0/1.png": DISC, "label_1/1.png": DISC.T},
        {"mask/1.png": NOISE, "no_mask/1.png": NOISE.T},
    ],
)
def test_images_that_are_named_alike_are_all_samples(tmp_path, files):
    found = read_folder(saved(tmp_path, files))
    assert {s.name: s.label for s in found} == {name: name.split("/")[0] for name in files}


@pytest.mark.parametrize(
    "files",
    [
        {"Train/x.png": NOISE, "TEST/y.png": NOISE},
        {"train2017/x.png": NOISE, "val2017/y.png": NOISE, "extra/z.png": NOISE},
        {"training/x.png": NOISE},
        {"images/x.png": NOISE, "annotations/x.png": DISC},
        {"images/x.png": NOISE, "gt/y.png": DISC},
    ],
)
def test_splits_and_masks_are_no_classes(tmp_path, files):
    with pytest.raises(BoolmodelError, match="write a manifest"):
        read_folder(saved(tmp_path, files))
    assert read_folder(tmp_path, labelled=False).classes == ()


def test_other_files_are_counted(samples, tmp_path):
    samples("a/x.png", "a/x.xml", "a/y.xml")
    assert "passed over: 2 files, such as a/x.xml" in read_folder(tmp_path).summary()


def test_the_outermost_of_nested_folders_are_groups_when_predicting(tmp_path):
    saved(tmp_path, {"P1/40x/a.png": NOISE, "P2/40x/a.png": NOISE, "b.png": NOISE})
    with pytest.warns(Note, match="the groups are the names of the outermost folders"):
        found = read_input(tmp_path, labelled=False)
    assert found.groups == [None, "P1", "P2"]


@pytest.mark.parametrize(
    "folders", [("a", "b"), ("day/P1", "day/P2"), ("train/a", "test/a"), ("test/a", "extra/a")]
)
def test_classes_a_lone_folder_and_splits_are_no_groups(tmp_path, folders):
    saved(tmp_path, {f"{folder}/x.png": NOISE for folder in folders})
    assert read_folder(tmp_path, labelled=False).groups is None

"""Loading samples: one item for each, errors with their place, masks aligned with their images."""

import pickle

import numpy as np
import pytest
from PIL import Image

from boolmodel.core.dataset import Sample
from boolmodel.errors import BoolmodelError
from boolmodel.files.fields import masks_for, read_fields
from boolmodel.files.images import write_image
from boolmodel.files.inputs import read_input
from boolmodel.files.samples import load_sample, load_samples


@pytest.fixture
def written(tmp_path):
    def write(name, values):
        write_image(tmp_path / name, np.array(values))
        return tmp_path / name

    return write


def test_each_bad_row_gives_its_own_error(tmp_path, written):
    image = written("a.png", [[1, 2, 3]])
    (tmp_path / "text.png").write_text("no image")
    cases = {
        "no such file": (tmp_path / "absent.png",),
        "not an image": (tmp_path / "text.png",),
        "is 2 x 1 pixels but the image": (image, written("small.png", [[1, 1]])),
        "is empty": (image, written("empty.png", [[0, 0, 0]])),
        "no region of value 3": (image, written("labels.png", [[0, 1, 2]]), 3),
    }
    samples = [Sample(*files, place=f"m.csv, row {n}") for n, files in enumerate(cases.values())]
    *errors, good = load_samples([*samples, Sample(image)])
    for sample, message, error in zip(samples, cases, errors, strict=True):
        assert isinstance(error, BoolmodelError)
        assert str(error).startswith(sample.place) and message in str(error)
    assert good[0].tolist() == [[1, 2, 3]] and good[1] is None


def test_rows_of_one_field_share_its_arrays(written):
    image, labels = written("a.png", [[5, 6, 7]]), written("labels.png", [[0, 1, 300]])
    first, second = load_samples([Sample(image, labels, 1), Sample(image, labels, 300)])
    assert first[0] is second[0] and first[1] is second[1]
    assert first[1].tolist() == [[0, 1, 300]]


@pytest.mark.parametrize("value", [1, 7, 255])
def test_a_lone_label_can_be_asked_for_by_its_value(written, value):
    [(_, mask)] = load_samples(
        [Sample(written("a.png", [[5, 6]]), written("m.png", [[0, value]]), value)]
    )
    assert (mask == value).tolist() == [[False, True]]


def test_samples_are_small_and_can_be_sent_to_a_worker(tmp_path):
    sample = Sample(tmp_path, label="a")
    assert not hasattr(sample, "__dict__")
    assert pickle.loads(pickle.dumps(sample)) == sample


@pytest.mark.filterwarnings("ignore::boolmodel.errors.Note")
@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("mask_is", ["tagged too", "drawn upright", "drawn as stored"])
def test_image_and_mask_are_aligned(tmp_path, orientation, mask_is, recwarn):
    stored = np.zeros((32, 48), np.uint8)
    stored[:8, :24] = 255
    exif = Image.Exif()
    exif[274] = orientation
    sample = Sample(tmp_path / "a.jpg", tmp_path / "mask.png")
    Image.fromarray(stored).save(sample.image, exif=exif)
    [(upright, _)] = load_samples([Sample(sample.image)])
    drawn = upright > 127 if mask_is == "drawn upright" else stored
    Image.fromarray(drawn).save(sample.mask, **({"exif": exif} if mask_is == "tagged too" else {}))

    [(image, mask)] = load_samples([sample])
    # A flip keeps the size, so nothing in the files tells how an untagged mask was drawn.
    in_doubt = mask_is != "tagged too" and orientation in (2, 3, 4)
    assert any("as a viewer shows it" in str(note.message) for note in recwarn) == in_doubt
    assert np.array_equal(mask, image > 127) != (in_doubt and mask_is == "drawn as stored")


def test_an_image_and_its_mask_are_not_taken_the_wrong_way_round(written):
    photograph = np.random.default_rng(0).integers(60, 200, (40, 40), np.uint8)
    outline = np.pad(np.full((20, 20), 255, np.uint8), 10)
    for image, mask in (
        (photograph, outline),
        (written("a.png", photograph), written("b.png", outline)),
    ):
        right, binary = load_samples([Sample(image, mask), Sample(mask, mask)])
        assert right[1].sum() == binary[1].sum() == 400
        with pytest.raises(BoolmodelError, match="swap them"):
            load_sample(Sample(mask, image), None, None)


def test_an_error_names_the_place_and_the_file_once_each(tmp_path):
    path = tmp_path / "absent.png"
    places = [str(path), "cells.csv, row 2", str(tmp_path)]
    errors = load_samples(Sample(path, place=place) for place in places)
    problem = f"{path}: no such file; check the path"
    assert list(map(str, errors)) == [problem, *(f"{place}: {problem}" for place in places[1:])]


def test_a_bad_row_of_a_manifest_costs_only_itself(tmp_path, written):
    image, manifest = written("a.png", [[1, 2]]), tmp_path / "m.csv"
    manifest.write_text("image,pixel_size\na.png,wide\na.png,2\n")
    bad, good = load_samples(read_input(manifest, labelled=False))
    assert "row 2" in str(bad) and good[0].tolist() == [[1, 2]]
    skipped = []
    fields = read_fields([manifest, tmp_path / "absent"], tmp_path / "out", "utf-8", skipped)
    assert [field.image for field in fields] == [image]
    assert len(skipped) == 2 and "row 2" in skipped[0] and "absent" in skipped[1]
    with pytest.raises(BoolmodelError, match="row 2"):
        read_fields([manifest], tmp_path / "out", "utf-8")
    with pytest.raises(BoolmodelError, match="absent"):
        read_fields([tmp_path / "absent"], tmp_path / "out", "utf-8", [])


def test_a_frame_without_one_mask_costs_only_itself(tmp_path, written):
    frames = [written(f"{name}.png", [[1, 2]]) for name in "abc"]
    mask, *_ = (written(f"{name}.png", [[0, 1]]) for name in ("a_mask", "c_mask", "c_gt"))
    skipped = []
    assert masks_for(frames, tmp_path, skipped) == [mask, None, None]
    assert len(skipped) == 2 and "has no mask" in skipped[0] and "keep one" in skipped[1]
    with pytest.raises(BoolmodelError, match=r"b\.png has no mask"):
        masks_for(frames, tmp_path)

"""Each kind of input gives the same through the commands and through Python."""

import csv
import io
import json

import numpy as np
import pytest

import boolmodel as bm
from boolmodel.files.images import write_image
from boolmodel.files.output import csv_line, write_csv

pytestmark = pytest.mark.filterwarnings("ignore::boolmodel.errors.Note")

IMAGES, LABELS = bm.sample_textures(6, size=32)
GROUPS = [f"p{k % 3}" for k in range(len(IMAGES))]
DISC = np.hypot(*(np.mgrid[:32, :32] - 16)) < 13
TWO_OBJECTS = np.kron(np.array([[1, 2]], np.uint8), np.pad(np.ones((28, 12), np.uint8), 2))
HARALICK = "--descriptor", "haralick"


def manifest(folder, mask=None):
    """The images as files. Returns the manifest, and the same as arguments of `fit`."""
    for k, image in enumerate(IMAGES):
        write_image(folder / f"{k}.png", image)
    if mask is not None:
        write_image(folder / "mask.png", mask)
    masks = ["" if mask is None else "mask.png"] * len(IMAGES)
    rows = zip([f"{k}.png" for k in range(len(IMAGES))], masks, LABELS, GROUPS, strict=True)
    write_csv(folder / "set.csv", ["image", "mask", "label", "group"], rows)
    return folder / "set.csv", (IMAGES, LABELS, [mask] * len(IMAGES)), GROUPS


def class_folders(folder):
    order = np.argsort(LABELS, kind="stable")
    for k in order:
        write_image(folder / "set" / LABELS[k] / f"{k:02}.png", IMAGES[k])
    return folder / "set", ([IMAGES[k] for k in order], [LABELS[k] for k in order], None), None


INPUTS = {
    "class folders": class_folders,
    "manifest": manifest,
    "masks": lambda folder: manifest(folder, DISC),
    "label images": lambda folder: manifest(folder, TWO_OBJECTS),
}


def check_same(run, path, options, datasets, folder):
    """Evaluate, train and predict by command, and by Python from each form of the input."""
    scores = json.loads(run("evaluate", path, *options, "--folds", 3, "--json")[1])
    run("train", path, *options, "-o", folder / "command.json")
    answers = list(csv.DictReader(io.StringIO(run("predict", folder / "command.json", path)[1])))
    for estimator, arguments, groups in datasets:
        result = bm.cross_validate(estimator, *arguments, groups=groups, folds=3)
        assert result.summary().items() <= scores.items()
        bm.save(estimator.fit(*arguments, groups=groups), folder / "python.json")
        assert (folder / "python.json").read_text() == (folder / "command.json").read_text()
        predicted = estimator.predict(arguments[0], *arguments[2:])
        pairs = zip(predicted.tolist(), answers, strict=True)
        others = [row for label, row in pairs if row["predicted"] != label]
        # One of the narrow objects shows no grain, and so is an outlier.
        assert [row["review"] for row in others] in ([], ["unfamiliar"])
    return scores


@pytest.mark.parametrize("kind", INPUTS)
def test_images(kind, run, tmp_path):
    path, arrays, groups = INPUTS[kind](tmp_path)
    classifier = bm.TextureClassifier(bm.Haralick())
    forms = [(classifier, [bm.read_dataset(path)], None), (classifier, arrays, groups)]
    scores = check_same(run, path, HARALICK, forms, tmp_path)
    assert scores["rows"] == len(IMAGES) * (2 if kind == "label images" else 1)

    columns = classifier.classify(bm.read_dataset(path)).columns()
    lines = [csv_line(columns), *map(csv_line, zip(*columns.values(), strict=True))]
    assert run("predict", tmp_path / "python.json", path)[1].splitlines() == lines


@pytest.mark.parametrize("name", ["table.csv", "table.arff"])
def test_feature_tables(name, run, tmp_path):
    run("features", manifest(tmp_path, DISC)[0], *HARALICK, "-o", tmp_path / name)
    dataset = bm.read_dataset(tmp_path / name)
    forms = [(kind(), [dataset], None) for kind in (bm.TextureClassifier, bm.TableClassifier)]
    check_same(run, tmp_path / name, (), forms, tmp_path)


def test_a_file_and_a_data_frame_have_the_same_ids(tmp_path):
    pandas = pytest.importorskip("pandas")
    rng, labels = np.random.default_rng(0), np.repeat(["a", "b"], 20)
    serial = np.sort(rng.choice(1000, 40, replace=False))  # It gives the class away.
    frame = pandas.DataFrame({"serial": serial, "slide": rng.random(40) + 0.8 * (labels == "b")})
    frame.assign(label=labels).to_csv(tmp_path / "t.csv", index=False)
    from_file, from_frame = (
        bm.C45().fit(bm.read_dataset(tmp_path / "t.csv")),
        bm.C45().fit(frame, labels),
    )
    assert str(from_file) == str(from_frame)
    assert from_file.attributes_used_ == ["slide"]


def test_an_input_without_classes_can_be_read_and_classified(tmp_path):
    write_image(tmp_path / "flat" / "a.png", IMAGES[0])
    dataset = bm.read_dataset(tmp_path / "flat")
    assert bm.TextureClassifier().fit(IMAGES, LABELS).predict(dataset).tolist() == LABELS[:1]
    with pytest.raises(bm.BoolmodelError, match="no labelled row"):
        bm.TextureClassifier().fit(dataset)

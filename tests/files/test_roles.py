"""Which column is the class and which the group, and several inputs as one."""

import numpy as np
import pytest

import boolmodel as bm
from boolmodel.errors import Note
from boolmodel.files.images import write_image
from boolmodel.files.output import write_csv

pytestmark = pytest.mark.filterwarnings("ignore::boolmodel.errors.Note")

ROWS = np.arange(24)
X, LABELS = (ROWS * 7 % 5 + 0.5).tolist(), ["ab"[k // 12] for k in ROWS]


@pytest.fixture(autouse=True)
def inside(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read(columns, **roles):
    write_csv("t.csv", columns, zip(*columns.values(), strict=True))
    return bm.read_dataset("t.csv", **roles)


@pytest.mark.parametrize(
    "name",
    [
        "patient",
        "Patient ID",
        "subject_no",
        "Slide",
        "well",
        "Metadata_Well",
        "ImageNumber",
        "sample_id",
    ],
)
def test_a_column_that_names_a_source_is_the_group(name):
    dataset = read({name: ROWS // 4, "x": X, "label": LABELS})
    assert (dataset.groups, dataset.table.names) == ([str(k // 4) for k in ROWS], ["x"])


def test_a_data_frame_has_the_same_groups():
    frame = pytest.importorskip("pandas").DataFrame(
        {"slide": ROWS // 2, "patient": ROWS // 4, "x": X}
    )
    assert "each of the 6 groups" in bm.cross_validate(bm.C45(), frame, LABELS).folds.method


def test_the_coarsest_source_is_the_group_and_crossed_ones_are_refused():
    columns = {"ImageNumber": ROWS // 2, "patient": ROWS // 6, "x": X, "label": LABELS}
    assert len(set(read(columns).groups)) == 4
    with pytest.raises(bm.BoolmodelError, match=r"'well' and 'ImageNumber'.*--group"):
        read(columns | {"well": ROWS % 2})
    assert len(set(read(columns | {"well": ROWS % 2}, group="Well").groups)) == 2


def test_bookkeeping_is_never_learnt():
    books = (
        "ObjectNumber Metadata_Plate Parent_Nuclei Location_Center_X AreaShape_Center_Y centroid-0"
    )
    columns = dict.fromkeys(books.split(), X) | {"AreaShape_Area": X, "label": LABELS}
    assert read(columns).table.names == ["AreaShape_Area"]


def test_columns_can_be_named_outright():
    columns = {"label": ROWS % 6, "kind": LABELS, "batch": ROWS // 4, "x": X, "age": X}
    dataset = read(columns, target="kind", group="batch", ignore=["AGE"])
    assert (dataset.labels, dataset.table.names, len(set(dataset.groups))) == (LABELS, ["x"], 6)
    with pytest.raises(bm.BoolmodelError, match=r"--ignore.*no column 'y'"):
        read(columns, ignore=["y"])


@pytest.mark.parametrize("other", ["class", "Phenotype"])
def test_two_columns_that_may_be_the_class_are_refused_by_name(other):
    with pytest.raises(bm.BoolmodelError, match=f"'label' or '{other}'.*--target"):
        read({"label": ROWS % 6, "x": X, other: LABELS})


def test_a_later_label_replaces_an_earlier_one_for_the_same_region():
    labels = np.kron(np.array([[1, 2, 3]], np.uint8), np.pad(np.ones((4, 4), np.uint8), 1))
    for name in "a.png", "b.png", "labels.png":
        write_image(name, labels)
    write_image("elsewhere/renumbered.png", labels * 10)
    first = [("a.png", "labels.png", "x", "p"), ("b.png", "labels.png", "y", "q")]
    write_csv("first.csv", ["image", "mask", "label", "group"], first)
    second = [("../a.png", "renumbered.png", 20, "Y"), ("../a.png", "renumbered.png", 30, None)]
    write_csv("elsewhere/second.csv", ["image", "mask", "mask_value", "label"], second)
    dataset = bm.read_dataset("first.csv", "elsewhere/second.csv")
    assert [(s.image.name, s.mask_value, s.label, s.group) for s in dataset if s.label] == [
        ("a.png", 1, "x", "p"),
        ("a.png", 3, "x", "p"),
        ("b.png", None, "y", "q"),
        ("a.png", 20, "y", "p"),
    ]


def labels_file(name, *rows, header="image,label,skipped,labelled_at"):
    write_csv(name, header.split(","), [row.split(",") for row in rows])
    return name


def test_the_newer_label_counts_where_both_inputs_give_times():
    one, two = "2025-01-01T10:00:00.000Z", "2025-01-01T09:30:00-01:00"
    old = labels_file("old.csv", *(f"{k}.png,x,,{one}" for k in "abcd"), "e.png,x,,", "f.png,,,")
    rows = f"a.png,y,,{two}", f"b.png,,,{two}", "c.png,,,", f"d.png,x,,{one}", f"e.png,y,,{one}"
    new = labels_file("new.csv", *rows, "f.png,,,")
    for files in (old, new), (new, old), (old, new, old):
        with pytest.warns(Note, match="labels replaced 2, withdrawn 1"):
            dataset = bm.read_dataset(*files)
        assert [s.label for s in sorted(dataset)] == ["y", None, "x", "x", "y", None]
    untimed = labels_file("untimed.csv", "a.png,z", header="image,label")
    for files, label in ((new, untimed), "z"), ((untimed, new), "y"):
        assert min(bm.read_dataset(*files)).label == label
    with pytest.raises(bm.BoolmodelError, match=r"row 2.*'noon' is no time"):
        bm.read_dataset(labels_file("bad.csv", "a.png,x,,noon"))


def test_skipped_is_read_in_the_usual_spellings():
    words = ["yes", "Yes", "TRUE", "1", "1.0", "x", "WAHR", "no", "FALSE", "0", "", "perhaps"]
    file = labels_file("a.csv", *(f"{k}.png,,{word}," for k, word in enumerate(words)))
    with pytest.warns(Note, match="'skipped': 'perhaps' is read as no"):
        assert [s.skipped for s in bm.read_dataset(file)] == [True] * 7 + [False] * 5


def test_unlabelled_rows_are_passed_over_and_counted(run):
    read({"x": X, "label": [None, None, *LABELS[2:]]})
    code, _, err = run("train", "t.csv", "-o", "m.json")
    assert code == 0 and "2 rows have no class" in err


@pytest.mark.parametrize(
    "name", ["lesion_id", "id", "case", "mouse", "FileName_DNA", "Metadata_Plate"]
)
def test_an_id_that_repeats_is_the_group_unless_a_source_is_named(name):
    columns = {name: [f"s{k % 6}" for k in ROWS], "x": X, "label": LABELS}
    assert len(set(read(columns).groups)) == 6
    assert len(set(read(columns | {"patient": ROWS // 6}).groups)) == 4


def test_a_column_called_group_does_not_part_a_patient():
    columns = {"group": ROWS // 3, "patient": ROWS // 6, "x": X, "label": LABELS}
    assert (len(set(read(columns).groups)), read(columns).table.names) == (4, ["x"])
    with pytest.raises(bm.BoolmodelError, match="'group' and 'patient'"):
        read(columns | {"group": ROWS % 2})
    assert read({"x": X, "Group": LABELS}, target="group").groups is None


def test_measurements_and_classes_may_have_names_like_bookkeeping():
    columns = {"parent_age": X, "url_length": X, "spectral_centroid_1": X, "animal": LABELS}
    assert (read(columns).table.names, read(columns).labels) == (list(columns)[:3], LABELS)


def test_tables_are_stacked_though_their_images_have_the_same_names():
    read({"image": [f"{k}.png" for k in ROWS], "x": X, "label": LABELS})
    assert len(bm.read_dataset("t.csv", "t.csv")) == 48


def test_frames_are_matched_by_any_names_and_need_no_ids():
    frame = pytest.importorskip("pandas").DataFrame
    for a, b in (5, 7), ("x1", "x0"):
        model = bm.C45().fit(frame({a: ROWS + 0.5, b: X}), LABELS)
        assert model.score(frame({b: X, a: ROWS + 0.5}), LABELS) == 1
    model = bm.TableClassifier().fit(frame({"patient": ROWS // 4, "x": ROWS + 0.5}), LABELS)
    assert model.score(frame({"x": ROWS + 0.5}), LABELS) == 1


KINDS = np.tile(["round", "flat"], 20)
NOISE = np.random.default_rng(0).normal(size=40).round(3)
OBJECTS, FIELDS = np.tile(np.arange(1, 11), 4), np.repeat(list("abcd"), 10)


@pytest.mark.parametrize(
    ("columns", "target"),
    [
        ({"Label": [f"{f}.tif:3" for f in FIELDS], "x": NOISE, "shape": KINDS}, "shape"),
        ({"Label": FIELDS, "Area": NOISE, "shape": KINDS}, "shape"),
        ({"label": OBJECTS, "area": NOISE, "shape": KINDS}, "shape"),
        ({"label": OBJECTS[::-1], "area": NOISE, "cell_type": KINDS}, "cell_type"),
        ({"label": np.arange(40) * 7 % 20 + 1, "area": NOISE, "shape": KINDS}, "shape"),
        ({"Classification": KINDS, "x": NOISE, "Num spots": OBJECTS % 3}, "Classification"),
        ({"image": FIELDS, "label": OBJECTS, "shape": KINDS}, "shape"),
    ],
)
def test_another_programs_label_is_not_taken_for_the_class(columns, target):
    with pytest.raises(bm.BoolmodelError, match="may be the class; choose one with --target"):
        read(columns)
    assert read(columns, target=target).labels == list(KINDS)


@pytest.mark.parametrize("name", ["colour", "tissue_type"])
def test_numbered_classes_may_stand_beside_text(name):
    labels = np.repeat([1, 2, 3, 4, 5], 8)
    dataset = read({"label": labels, "x": NOISE, name: KINDS})
    assert (dataset.classes, dataset.table.names) == (tuple("12345"), ["x", name])


@pytest.mark.parametrize(
    "copy",
    [
        KINDS,
        ["Cell", "Cell", *KINDS[2:]],
        [f"data/{kind}/{field}.png" for kind, field in zip(KINDS, FIELDS, strict=True)],
    ],
)
def test_a_copy_of_the_class_is_left_out(copy):
    with pytest.warns(Note, match="a copy of the class: 'Name'"):
        assert read({"Name": copy, "x": NOISE, "label": KINDS}).table.names == ["x"]


@pytest.mark.parametrize(
    ("good", "labels"),
    [(np.tile([2, 4], 20), KINDS), (np.tile(["red", "blue"], 20), KINDS), (KINDS, [0, 1] * 20)],
)
def test_a_feature_that_matches_the_classes_is_learnt_with_a_note(good, labels):
    with pytest.warns(Note, match="'good' matches the classes one to one.*--ignore"):
        assert read({"good": good, "x": NOISE, "label": labels}).table.names == ["good", "x"]


@pytest.mark.parametrize(
    "good",
    [
        np.tile([0, 10], 20) + NOISE,
        np.tile([0, 10], 20) + OBJECTS,
        [1, *np.tile([0, 1], 20)[1:]],
        ["flat", *KINDS[1:]],
        np.tile(["red", "blue"], 20),
        np.tile(list("pqrs"), 10),
    ],
)
def test_a_column_that_only_predicts_the_class_is_a_feature(good):
    assert read({"good": good, "x": NOISE, "label": KINDS}).table.names == ["good", "x"]


@pytest.mark.parametrize("other", ["image", "x"])
def test_measurements_are_not_classes(other):
    with pytest.raises(bm.BoolmodelError, match="'label' holds continuous measurements"):
        read({other: FIELDS, "label": [*NOISE[:21], *NOISE[:19]]})


def test_the_summary_says_what_was_read():
    columns = {"id": range(40), "slide": FIELDS, "Name": KINDS, "x": NOISE, "class": KINDS}
    assert read(columns).summary().split("\n  ") == [
        "Read 40 rows of 1 feature from t.csv",
        "2 classes, from the last column, 'class': flat (20), round (20)",
        "4 groups, from the column 'slide'",
        "left out, as an id or bookkeeping: 'id'",
        "left out, as a copy of the class: 'Name'",
    ]

"""Manifests as spreadsheets save them, and telling them from feature tables."""

import pytest

from boolmodel.errors import BoolmodelError, Note
from boolmodel.files.inputs import read_input
from boolmodel.table import Attribute

pytestmark = pytest.mark.filterwarnings("ignore::boolmodel.errors.Note")

CLEAN = "image,mask,label,group\nin/a.png,in/m.png,Polyp,1\nin/\xe9.png,in/m.png,n\xf8rmal,2\n"
SAVED = {
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "byte-order mark": "\ufeff" + CLEAN,
    "windows lines": CLEAN.replace("\n", "\r\n"),
    "old mac lines": CLEAN.replace("\n", "\r"),
    "header case": CLEAN.replace("image,mask,label", "Image, MASK ,Label"),
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n,,,\n"),
    "title": "Cells, March, by day, all\n\n" + CLEAN,
    "padded title": "Cells,,,\n" + CLEAN,
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "empty columns": CLEAN.replace("\n", ",,\n"),
    "first column empty": "".join("," + line for line in CLEAN.splitlines(keepends=True)),
    "backslashes": CLEAN.replace("/", "\\"),
    "spaces": CLEAN.replace(",", " , "),
    "quotes": CLEAN.replace("Polyp", '"Polyp"'),
    "path case": CLEAN.replace("in/a.png", "IN/A.PNG"),
    "decomposed accent": CLEAN.replace("\xe9", "e\u0301"),
    "header again": CLEAN + "image,mask,label,group\n",
    "notes": CLEAN.replace("group", "group,notes")
    .replace("1\n", "1,a; b\n")
    .replace("2\n", "2,\n"),
}


@pytest.fixture
def read(tmp_path):
    (tmp_path / "in").mkdir()
    for name in ["a.png", "m.png", "\xe9.png"]:
        (tmp_path / "in" / name).touch()

    def write_and_read(text, saved_as="utf-8", **options):
        (tmp_path / "m.csv").write_bytes(text.encode(saved_as))
        return read_input(tmp_path / "m.csv", **options)

    return write_and_read


def test_a_clean_manifest(read, tmp_path):
    first, second = read(CLEAN)
    assert (first.image, first.mask) == (tmp_path / "in/a.png", tmp_path / "in/m.png")
    assert (first.label, first.group, first.fold, first.name) == ("Polyp", "1", None, "in/a.png")
    assert second.place == f"{tmp_path / 'm.csv'}, row 3"


@pytest.mark.parametrize("how", SAVED)
def test_every_way_of_saving_gives_the_same_samples(read, how):
    for found, clean in zip(read(SAVED[how]), read(CLEAN), strict=True):
        assert found.image.samefile(clean.image)
        assert found._replace(image=clean.image, name=clean.name, place=clean.place) == clean


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_another_encoding_must_be_named(read, encoding):
    with pytest.raises(BoolmodelError, match=r"not UTF-8 text.*--encoding"):
        read(CLEAN, encoding)
    assert read(CLEAN, encoding, encoding=encoding).samples == read(CLEAN).samples
    with pytest.raises(BoolmodelError, match="unknown encoding"):
        read(CLEAN, encoding="ansi-ish")


def test_labels_and_groups_have_one_spelling(read):
    with pytest.warns(Note, match="'POLYP' is read as 'polyp'"):
        samples = read(
            "image,label,group,fold\na,POLYP,p1,1\nb,polyp ,P1,1.0\nc, polyp,p1 ,1\n"
            "d,Polyp.,\uff50\uff11,1\n"
        )
    assert {(s.label, s.group, s.fold) for s in samples} == {("polyp", "p1", "1")}


def test_all_bad_rows_are_named_at_once(read):
    text = "image,label,group,fold\na,x,1,1\n\nb,,1,1\nc,x,NA,1\nd,x,1,\n,x,1,1\ne,x\nf,x,1,1,1\n"
    with pytest.raises(BoolmodelError, match="5 problems") as caught:
        read(text)
    for row, column in [(5, "group"), (6, "fold"), (7, "image")]:
        assert f"row {row}, column '{column}'" in str(caught.value)
    assert "row 8: 2 cells" in str(caught.value) and "row 9: 5 cells" in str(caught.value)


def test_labels_are_needed_only_to_learn(read):
    assert [s.name for s in read("image\na b.png\nc;d.png\n", labelled=False)][1] == "c;d.png"
    assert [s.label for s in read("image,label\na,\nb,x\n", labelled=False)] == [None, "x"]
    with pytest.raises(BoolmodelError, match="no class column"):
        read("image,kind\nin/a.png,x\n")


def test_mask_value(read):
    assert read("image,mask,Mask value,label\na,m,300.0,x\n").samples[0].mask_value == 300
    for cells in ["m,0", "m,1.5", "m,one", ",1"]:
        with pytest.raises(BoolmodelError, match="row 2, column 'mask_value'"):
            read(f"image,mask,mask_value,label\na,{cells},x\n")


def test_a_column_of_patients_is_the_group(read):
    with pytest.warns(Note, match="'Patient ID' is the group"):
        assert read("image,label,Patient ID\na,x,1\nb,x,1\nc,y,2\n").groups == ["1", "1", "2"]


@pytest.mark.parametrize(
    ("text", "manifest"),
    [
        ("image,label,age\nin/a.png,x,61\n", True),
        ("image,age,label\nmoved/a.png,61,x\n", True),
        ("image,label,age,weight\nmoved/a.png,x,61,70\n", True),
        ("image,label,a,b,c,d,e\nin/a.png,x,1,2,3,4,5\n", True),
        ("image,a,b,c,d,e,label\nin/a.png,1,2,3,4,5,x\n", False),
        ("image,a,b,label\nelsewhere/a.png,0.1,0.2,x\n", False),
        ("image,a,label\n17,0.1,x\n", False),
    ],
)
def test_the_choice_between_manifest_and_table_is_never_silent(read, text, manifest):
    with pytest.warns(Note, match="list of images" if manifest else "table of features"):
        assert (read(text).table is None) == manifest


def test_a_model_settles_the_choice(read):
    text = "image,age\nin/a.png,61\n"
    assert read(text, labelled=False, like=(Attribute("age"),)).table
    assert read(text, labelled=False, like=(Attribute("contrast"),)).table is None


def test_the_real_manifests(data):
    for name, count in [("hep2/cells.csv", 2563), ("polyps/patches.csv", 2771)]:
        samples = read_input(data / name)
        assert len(samples) == count and all(s.image.exists() and s.fold for s in samples)


def test_in_predicting_a_bad_row_costs_only_itself(read):
    rows = ["a,m,1", ",m,1", "b,m,one", "c", "d,m,2"]
    samples = read("\n".join(["image,mask,mask_value", *rows, "e,m,1"]), labelled=False)
    assert [bool(s.problem) for s in samples] == [False, True, True, True, False, False]
    assert all(f"row {row}" in samples[row - 2].problem for row in (3, 4, 5))


def test_a_lost_mask_value_does_not_label_all_regions(read):
    text = "image,mask,mask_value,label\na,m,1,x\n"
    with pytest.raises(BoolmodelError, match="row 3, column 'mask_value': no value"):
        read(text + "a,m,,y\n")
    with pytest.warns(Note, match="row 3: no mask_value"):
        assert len(read(text + "b,n,,y\n")) == 2

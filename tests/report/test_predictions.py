"""The report of `predict`."""

import re
from base64 import b64decode
from io import BytesIO

import numpy as np
import pytest
from PIL import Image

from boolmodel import TableClassifier, TextureClassifier, read_dataset, segment
from boolmodel.core.predictions import Cause
from boolmodel.files.images import write_image
from boolmodel.report.fields import class_colour
from boolmodel.report.names import short_names
from boolmodel.report.predictions import predictions_page
from tests.cli.slides import slide
from tests.report.pages import NASTY, Page


@pytest.fixture(scope="module")
def model():
    images = [slide([pattern], k)[0] for k, pattern in enumerate(["smooth", "spotted"] * 3)]
    masks = [segment(image).labels for image in images]
    return TextureClassifier().fit(images, [NASTY, "spotted"] * 3, masks)


def check_links(page):
    """Every link leads to exactly one place on the page."""
    ids, links = re.findall(r' id="([^"]*)"', page), re.findall(r'href="#([^"]*)"', page)
    assert links and all(ids.count(link) == 1 for link in links)


def field_pictures(page):
    """The picture of each field, in grey, by its name."""
    found = re.findall(r'class="field"><img src="[^,]*,([^"]*)" alt="([^"]*)"', page)
    return {name: np.array(Image.open(BytesIO(b64decode(x))).convert("L")) for x, name in found}


def test_the_report_gives_each_groups_call_and_what_to_review(run, model, tmp_path):
    model.save(tmp_path / "model.json")
    for name, patterns in ("a", ["smooth"]), ("b", ["spotted", "spotted", "smooth"]):
        write_image(tmp_path / f"{name}.png", slide(patterns, seed=7)[0])
    image, cells = slide(["smooth"])
    write_image(tmp_path / "c.png", np.where(np.indices(image.shape)[1] % 4 < 2, image, cells))
    write_image(tmp_path / "cells.png", cells)
    rows = f"{tmp_path / 'a.png'},,P1\nb.png,,P2\nc.png,cells.png,P3\ngone.png,,P3\n"
    (tmp_path / "in.csv").write_text("image,mask,group\n" + rows)
    report = tmp_path / "report.html"
    code, _, _ = run("predict", tmp_path / "model.json", tmp_path / "in.csv", "--report", report)
    page = Page(report)
    assert code == 2
    assert f"P1\n{NASTY}\n" in page.text
    assert f"P2\nspotted\n, mixed with {NASTY}" in page.text
    assert "P3\nno call\nunfamiliar" in page.text
    assert "12 of its 12 regions are unlike" in page.text
    assert "gone.png\nno call\ncannot be read" in page.text
    assert "Unfamiliar: 12" in page.text
    assert "3 of 4 fields need a person" in page.text and "2 of 3 groups need" in page.text
    assert str(tmp_path) not in page.text
    assert not {"i", "script", "link"} & set(page.tags)
    assert all(address.startswith(("data:image/", "#")) for address in page.addresses)
    check_links(report.read_text("utf-8"))


def test_each_cell_bears_its_number_and_the_colour_and_letter_of_its_class(model):
    image = slide(["smooth", "spotted"], seed=7)[0]
    cells, answers = segment(image).labels, model.classify([image])
    tag = r'left: ([\d.]+)%; top: ([\d.]+)%; background: (#\w+)">(\d+) ?([AB]?)'
    tags = re.findall(tag, predictions_page("", model, answers))
    assert len(tags) == 12 and {"A", "B"} <= {letter for *_, letter in tags}
    for (left, top, colour, number, letter), k in zip(tags, answers.by_region.winners, strict=True):
        y, x = np.array([float(top), float(left)]) / 100 * cells.shape
        assert cells[round(y) + 4, round(x)] == int(number)
        assert (colour, letter) == (class_colour(k), ["A", "B", ""][k])


def test_folders_of_patients_with_a_faint_an_empty_and_an_unreadable_field(run, model, tmp_path):
    model.save(tmp_path / "model.json")
    image, lab = slide(["spotted"], seed=7)[0], tmp_path / "lab"
    for patient, field in ("P1", image), ("P2", image // 4), ("P3", image * 0), ("P4", image):
        write_image(lab / patient / "40x/f.png", field)
    (lab / "P4/40x/f.png").write_text("no picture")
    _, _, err = run("predict", tmp_path / "model.json", lab, "--report", tmp_path / "r.html")
    source, text = (tmp_path / "r.html").read_text("utf-8"), Page(tmp_path / "r.html").text
    assert "the groups are the names of the outermost folders, such as P1" in err
    assert "3 of 4 fields need a person\nP2/40x/f.png\n, \nP3/40x/f.png\n, \nP4/40x/f.png" in text
    for name in "P2", "P2/40x/f.png":
        assert f"{name}\nno call\ntoo faint; may be negative" in text
    assert "P3\nno call\nunfamiliar: no whole cell" in text
    assert "P4\nno call\ncannot be read" in text
    assert "P2/40x/f.png, region" not in text and str(tmp_path) not in source
    check_links(source)
    medians = {name[:2]: np.median(x) for name, x in field_pictures(source).items()}
    ground = np.median(image)
    assert medians == pytest.approx({"P1": ground, "P2": ground // 4, "P3": 0}, abs=1.5)


def test_a_faint_field_shows_no_class_even_if_some_of_its_cells_have_one(model):
    image, cells = slide(["spotted"], seed=7)
    faint = np.where(np.isin(cells, [1, 2, 3, 4]), image, image // 3)
    answers = model.classify([faint], [cells])
    assert answers.votes.sum() > 0 and answers.rows_with(Cause.FAINT) == (0,)
    page = predictions_page("", model, answers)
    assert "1 of 1 field needs a person" in page and "spotted" not in page


def test_fields_whose_white_is_unknown_share_one(model):
    image = slide(["spotted"], seed=7)[0].astype(np.uint16) * 12
    page = predictions_page("", model, model.classify([image, image // 4]))
    faint, bright = sorted(np.median(x) for x in field_pictures(page).values())
    assert bright > 15 and faint == pytest.approx(bright / 4, abs=1.5)


def test_scaling_is_told(model):
    usual, large = slide(["smooth"], seed=7)[0], slide(["smooth"], seed=7, radius=32)[0]
    assert "scaled" not in predictions_page("", model, model.classify([usual]))
    page = predictions_page("", model, model.classify([usual, large]))
    for share in "12 of 24", "12 of 12":  # at the top, and at the field
        factor = re.search(rf"{share} regions were scaled by ([\d.]+)", page)[1]
        assert float(factor) == pytest.approx(0.5, abs=0.03)


def test_listed_regions_are_counted_and_shown_in_their_field(run, model, tmp_path):
    write_image(tmp_path / "a.png", slide(["smooth", "spotted"], seed=7)[0])
    run("segment", tmp_path / "a.png", "-o", tmp_path / "cells")
    answers = model.classify(read_dataset(tmp_path / "cells"), min_confidence=1)
    page = predictions_page("", model, answers)
    assert f"{sum(map(bool, answers.review))} of 12 regions need a person" in page
    assert list(field_pictures(page)) == ["a.png"]
    check_links(page)


@pytest.mark.parametrize(
    ("paths", "names"),
    [
        (["/ann/cells/1.png", "/ann/cells/1.png"], ["1.png"]),
        (["C:\\P1\\x\\1.png", "C:\\P2\\x\\1.png"], ["P1/x/1.png", "P2/x/1.png"]),
        (["a/1.png", "/ann/b/a/1.png", "/ann/2.png"], ["a/1.png", "b/a/1.png", "2.png"]),
    ],
)
def test_a_name_is_the_shortest_that_tells_a_file_apart(paths, names):
    assert list(short_names(paths).values()) == names


def test_an_image_that_is_its_own_group_does_not_give_away_its_path(run, model, tmp_path):
    write_image(tmp_path / "a.png", slide(["smooth"], seed=7)[0])
    (tmp_path / "in.csv").write_text(f"image,group\n{tmp_path / 'a.png'},\ngone.png,P1\n")
    page = predictions_page("", model, model.classify(read_dataset(tmp_path / "in.csv")))
    assert ">a.png</span>" in page and str(tmp_path) not in page


def test_a_table_gets_a_report_without_pictures(tmp_path):
    (tmp_path / "t.csv").write_text("x,label\n" + "1.5,a\n2.5,b\n" * 10)
    table = read_dataset(tmp_path / "t.csv")
    model = TextureClassifier.around(TableClassifier().fit(table))
    page = predictions_page("t", model, model.classify(table))
    assert "row 20" in page
    assert "<img" not in page


def test_the_report_is_drawn_from_kept_pixels_without_the_files(model, tmp_path):
    write_image(tmp_path / "a.png", slide(["smooth", "spotted"], seed=7)[0])
    (tmp_path / "in.csv").write_text("image,label\na.png,spotted\n")
    fields = read_dataset(tmp_path / "in.csv")
    from_files = predictions_page("", model, model.classify(fields))
    answers = model.classify(fields, keep_pixels=True)
    (tmp_path / "a.png").unlink()
    assert "The fields" in from_files
    assert predictions_page("", model, answers) == from_files

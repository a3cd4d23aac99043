"""The report of `predict`."""

import re
from base64 import b64decode
from io import BytesIO

import numpy as np
import pytest
from PIL import Image, ImageColor

from boolmodel import TableClassifier, TextureClassifier, read_dataset, segment
from boolmodel.files.images import write_image
from boolmodel.report.predictions import class_colour, predictions_page
from tests.cli.slides import slide
from tests.report.pages import NASTY, Page


@pytest.fixture(scope="module")
def model():
    images = [slide([pattern], k)[0] for k, pattern in enumerate(["smooth", "spotted"] * 3)]
    masks = [segment(image).labels for image in images]
    return TextureClassifier().fit(images, [NASTY, "spotted"] * 3, masks)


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
    assert "no vote 12" in page.text
    assert "cannot be used: gone.png" in page.text
    assert "unfamiliar: 12" in page.text
    assert str(tmp_path) not in page.text
    assert not {"i", "script", "link"} & set(page.tags)
    assert all(address.startswith("data:image/") for address in page.addresses)


def test_each_cell_has_the_colour_of_its_class(model):
    image = slide(["smooth", "spotted"], seed=7)[0]
    cells = segment(image).labels
    answers = model.classify([image])
    source = re.findall(r'base64,([^"]*)', predictions_page("", model, answers))[-1]
    picture = np.array(Image.open(BytesIO(b64decode(source))).resize(image.shape[::-1]))
    colours = np.array([ImageColor.getrgb(class_colour(k)) for k in (0, 1, -1)], float)
    colours[-1] = 255  # for no class
    colours /= np.linalg.norm(colours, axis=1, keepdims=True)
    seen = [(colours @ picture[cells == k].mean(axis=0)).argmax() for k in range(1, 13)]
    assert seen == (answers.by_region.winners % 3).tolist()
    assert {0, 1} <= set(seen)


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

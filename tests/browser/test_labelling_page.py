"""The labelling page, used as a person uses it, and its files given to the commands."""

import shlex
import shutil
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from boolmodel import load, read_dataset
from boolmodel.cli.main import main
from boolmodel.files.images import write_image
from boolmodel.files.output import csv_line
from tests.cli.slides import PATTERNS, slide, write_slides

NAMES = ["NA", "=1+1", "-1", "'=x", '</script><i>&"x', "a,b;c", "größe", "$title", "?", "@a"]


def command(*words):
    assert main([str(word) for word in words]) == 0


@pytest.fixture(scope="module")
def page(browser, tmp_path_factory):
    """The page for 36 cells, twelve of each pattern."""
    folder = tmp_path_factory.mktemp("a lab's, folder")
    fields = write_slides(folder / "fields")
    command("label", fields, "--classes", *PATTERNS, "-o", folder / "label.html")
    return folder / "label.html"


def press(tab, keys):
    for key in keys.split():
        tab.keyboard.press(key)


def counts(tab):
    """Those of the classes, of the skipped, and of the regions with no label."""
    return [int(text) for text in tab.locator("nav output").all_inner_texts()]


def save(tab, folder):
    with tab.expect_download() as download:
        press(tab, "Control+s")
    download.value.save_as(folder / download.value.suggested_filename)
    return folder / download.value.suggested_filename


def label_by_image(tab):
    tab.select_option("#arrange", "image")
    press(tab, "a 1 a 2 a 3")


def test_clicks_and_keys_assign_and_undo_takes_back(visit, page):
    tab = visit(page)
    tiles = tab.locator(".tile")
    tiles.nth(1).click()
    tiles.nth(5).click(modifiers=["Shift"])
    tiles.nth(3).click(modifiers=["Control"])
    press(tab, "2 s Shift+ArrowRight")
    tab.get_by_role("button", name="spotted").click()
    two, three = "2 speckled", "3 spotted"
    captions = ["", two, two, "", two, two, "skipped", three, three, ""]
    assert tab.locator(".caption").all_inner_texts()[:10] == captions
    assert counts(tab) == [0, 4, 2, 1, 29]
    press(tab, "Control+z Control+z Control+z")
    assert counts(tab) == [0, 0, 0, 0, 36]
    press(tab, "Control+y")
    tab.select_option("#filter", label=two)
    assert tiles.count() == 4
    press(tab, "0 Enter 7")
    assert (tiles.count(), counts(tab)) == (3, [0, 3, 0, 0, 33])


def test_like_cells_stand_together(visit, page):
    names = visit(page).locator(".tile").evaluate_all("all => all.map(tile => tile.title)")
    images = np.array([name.partition(",")[0] for name in names])
    assert (len(images), np.count_nonzero(images[1:] != images[:-1])) == (36, 2)


def test_a_cell_can_be_picked_in_its_field_and_brightened(visit, page):
    tab = visit(page)
    tab.select_option("#arrange", "image")
    press(tab, "f")
    field, (height, width) = tab.locator("#field").bounding_box(), slide(PATTERNS)[1].shape
    # The second cell of the top row lies lower than the first and third, so it is numbered third.
    tab.mouse.click(
        field["x"] + field["width"] * 88 / width, field["y"] + field["height"] * 37 / height
    )
    assert "smooth.png, region 3" in tab.inner_text("#facts")
    look = "image => parseFloat(getComputedStyle(image).filter.slice('brightness('.length))"
    before = tab.locator(".tile .pixels").first.evaluate(look)
    press(tab, "+ + + +")
    assert tab.locator(".tile .pixels").first.evaluate(look) == pytest.approx(2 * before)


def test_work_survives_a_reload_and_leaving_asks_until_it_is_saved(visit, page, tmp_path):
    tab, other, asked = visit(page), visit(page), []
    tab.on("dialog", lambda dialog: (asked.append(dialog.type), dialog.accept()))
    tab.locator(".tile").first.click()
    press(tab, "1 s n x Enter 4")
    tab.reload()
    assert (asked, counts(tab)) == (["beforeunload"], [1, 0, 0, 1, 1, 33])
    other.locator("#unlabelled", has_text="33").wait_for()
    tab.locator(".tile").first.click()
    save(tab, tmp_path)
    tab.reload()
    assert (asked, counts(tab)) == (["beforeunload"], [1, 0, 0, 1, 1, 33])


def test_any_name_stays_text_and_comes_back_from_the_file(visit, page, tmp_path):
    tab = visit(page)
    for number, name in enumerate([*NAMES, "Smooth"], start=4):
        tab.fill("#new", name)
        press(tab, "Enter " + " ".join(str(number)) * (name in NAMES))
    press(tab, "s")
    expected = [0, 0, 0, *[1] * len(NAMES), 1, 25]
    assert (counts(tab), tab.locator("i").count()) == (expected, 0)
    file = save(tab, tmp_path)
    assert Counter(read_dataset(file).labels) == Counter({None: 26, **dict.fromkeys(NAMES, 1)})
    assert all(f",{csv_line([name])},\n" in file.read_text("utf-8") for name in NAMES)

    press(tab, "Control+a 0")
    tab.set_input_files("#file", file)
    tab.get_by_text("Took 11 labels").wait_for()
    assert counts(tab) == expected
    command("label", file, "-o", tmp_path / "again.html")
    again = visit(tmp_path / "again.html")
    assert counts(again) == expected[3:]
    assert again.locator("#filter option").all_inner_texts()[3:] == [
        f"{key} {name}" for key, name in enumerate(NAMES, start=1)
    ]


def test_a_file_is_reopened_after_a_spreadsheet_and_a_foreign_one_is_not(visit, page, tmp_path):
    tab = visit(page)
    saved = read_dataset(save(tab, tmp_path))  # Full paths, as in a file of version 0.2.0.
    rows = [[s.image.resolve(), s.mask.resolve(), s.mask_value, "Spotted"] for s in saved]
    lines = [";".join(map(str, row)) for row in [["Image", "mask", "mask_value", "label"], *rows]]
    for text, answer in ("", "no region"), ("\r\n".join(lines[:6]), "Took 5"), ("a,b\n1,2", "no r"):
        (tmp_path / "other.csv").write_bytes(text.encode())
        tab.set_input_files("#file", tmp_path / "other.csv")
        tab.locator("#status", has_text=answer).wait_for()
    assert counts(tab) == [0, 0, 5, 0, 31]


def test_from_fields_to_a_corrected_model(visit, page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tab = visit(page)
    label_by_image(tab)
    first = save(tab, tmp_path)
    rows = read_dataset(first)
    assert all(s.label == s.image.stem and s.group == s.image.name for s in rows)
    command(*shlex.split(tab.inner_text("#status code"))[1:])

    image, cells = slide(["smooth", "spotted"], seed=9)
    stripes = np.where(np.indices(image.shape)[1] % 4 < 2, 60, 250).astype(np.uint8)
    write_image("new.png", np.where(cells == 7, stripes, image))
    command("label", "new.png", "--model", "model.json", "-o", "second.html")
    answers = load("model.json").classify(read_dataset("new.png")).by_region
    guessed = [answers.predicted.count(name) for name in PATTERNS]
    tab = visit(tmp_path / "second.html")
    assert counts(tab) == [0, 0, 0, 0, 12]
    assert set(read_dataset(save(tab, tmp_path / "none")).labels) == {None}
    flags = tab.locator(".tile").evaluate_all("all => all.map(t => !!t.children[1].innerText)")
    assert flags == sorted(map(bool, answers.review), reverse=True)
    assert "unfamiliar" in tab.inner_text("#facts")

    press(tab, "Control+a Enter")
    assert counts(tab) == [*guessed, 0, 12 - sum(guessed)]
    press(tab, "Home n o d d Enter 4 End 2 Control+a Enter")
    second = save(tab, tmp_path / "second")
    assert {"odd", "speckled"} <= set(read_dataset(second).labels)
    command("train", first, second, "-o", "model2.json")
    assert load(Path("model2.json")).classes_.tolist() == ["odd", *PATTERNS]


def test_saved_labels_work_from_the_downloads_and_move_with_the_project(visit, tmp_path):
    project, moved = tmp_path / "project", tmp_path / "archive" / "renamed"
    command(
        "label",
        write_slides(project / "fields"),
        "--classes",
        *PATTERNS,
        "-o",
        project / "pages/label.html",
    )
    tab = visit(project / "pages/label.html")
    label_by_image(tab)
    download = save(tab, tmp_path / "Downloads")
    command("train", download, "-o", tmp_path / "before.json")

    shutil.copy(download, project / "labels.csv")
    shutil.move(project, moved)
    command("train", moved / "labels.csv", "-o", tmp_path / "after.json")
    assert (tmp_path / "after.json").read_text() == (tmp_path / "before.json").read_text()

    command("label", moved / "fields", "--classes", *PATTERNS, "-o", moved / "pages/label.html")
    tab = visit(moved / "pages/label.html")
    tab.set_input_files("#file", moved / "labels.csv")
    tab.get_by_text("Took 36 labels").wait_for()
    assert counts(tab) == [12, 12, 12, 0, 0]


def test_only_the_regions_in_sight_are_drawn(visit, tmp_path):
    write_image(tmp_path / "a.png", np.random.default_rng(0).integers(256, size=(120, 160)))
    write_image(tmp_path / "a_mask.png", np.kron(np.arange(1, 301).reshape(15, 20), [[1] * 8] * 8))
    command("label", tmp_path, "--classes", "a", "-o", tmp_path / "label.html")
    tab = visit(tmp_path / "label.html")
    press(tab, "ArrowRight Shift+End 1")
    assert counts(tab) == [299, 0, 1]
    assert tab.locator(".tile").count() < 100
    assert 0 < tab.locator(".tile.current").bounding_box()["y"] < 768

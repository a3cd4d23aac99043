"""The labelling page, used as a person uses it, and its files given to the commands."""

import hashlib
import json
import shlex
import shutil
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from boolmodel import load, read_dataset
from boolmodel.cli.main import main
from boolmodel.files.images import read_image, write_image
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


def reopen(tab, file, answer):
    tab.set_input_files("#file", file)
    tab.locator("#status", has_text=answer).wait_for()


def classes(tab):
    return [text for text in tab.locator("#filter option").all_inner_texts() if text[1] == " "]


def rename(tab, index, name):
    tab.once("dialog", lambda dialog: dialog.accept(name))
    tab.get_by_role("button", name="Rename").nth(index).click()


def captions(tab):
    """Each region's caption, in order of the images' names."""
    tab.select_option("#arrange", "likeness")
    tiles = tab.locator(".tile").evaluate_all(
        "all => all.map(t => [t.title, t.lastChild.innerText])"
    )
    return [caption for _, caption in sorted(tiles)]


def patches_page(folder, **seeds):
    """A page for patches of noise, with a seed for each name."""
    for name, seed in seeds.items():
        noise = np.random.default_rng(seed).integers(256, size=(24, 24), dtype=np.uint8)
        write_image(folder / "patches" / f"{name}.png", noise)
    command("label", folder / "patches", "--classes", "x", "y", "-o", folder / "label.html")
    return folder / "label.html"


def label_patches(tab, **keys):
    for name, key in keys.items():
        tab.get_by_title(f"{name}.png").click()
        press(tab, key)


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
    for key, name in zip([*"456789bcde", ""], [*NAMES, "Smooth"], strict=True):
        tab.fill("#new", name)
        press(tab, f"Enter {key}")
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
        f"{key} {name}" for key, name in zip("123456789B", NAMES, strict=True)
    ]


def test_a_file_is_reopened_after_a_spreadsheet_and_a_foreign_one_is_not(visit, page, tmp_path):
    tab = visit(page)
    saved = read_dataset(save(tab, tmp_path))  # Full paths, as in a file of version 0.2.0.
    rows = [[s.image.resolve(), s.mask.resolve(), s.mask_value, "Spotted"] for s in saved]
    lines = [";".join(map(str, row)) for row in [["Image", "mask", "mask_value", "label"], *rows]]
    for text, answer in ("", "no region"), ("\r\n".join(lines[:6]), "Took 5"), ("a,b\n1,2", "no r"):
        (tmp_path / "other.csv").write_bytes(text.encode())
        reopen(tab, tmp_path / "other.csv", answer)
    for encoding in "cp1252", "utf-16":
        (tmp_path / "other.csv").write_text("\n".join(lines).replace("Spotted", "größe"), encoding)
        reopen(tab, tmp_path / "other.csv", "cannot be read as UTF-8")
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
    press(tab, "Home Enter Enter Enter")  # It goes on where there is nothing to confirm.
    assert "current" in tab.locator(".tile").nth(3).get_attribute("class")
    rename(tab, 0, "even")  # The guesses follow.
    press(tab, "Control+a 0 Control+a Enter")
    assert (counts(tab)[:3], classes(tab)[0]) == (guessed, "1 even")
    press(tab, "Control+z Control+z Control+z")
    press(tab, "Home n o d d Enter 4 End 2 Control+a Enter")
    second = save(tab, tmp_path / "second")
    assert {"odd", "speckled"} <= set(read_dataset(second).labels)
    monkeypatch.chdir(second.parent)
    before = Path(shutil.copy(tmp_path / "model.json", ".")).read_bytes()
    command(*shlex.split(tab.inner_text("#status code"))[1:])
    assert (Path("model.json").read_bytes(), len(list(Path().glob("*.json")))) == (before, 2)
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


def test_the_menus_obey_the_keys(visit, page):
    tab = visit(page)
    tab.focus("#filter")
    press(tab, "ArrowDown Tab ArrowDown Tab")
    assert (tab.input_value("#filter"), tab.input_value("#arrange")) == ("unlabelled", "image")
    assert tab.evaluate("document.activeElement.id") == "brightness"
    press(tab, "Escape a 1")
    assert counts(tab) == [12, 0, 0, 0, 24]


def test_one_press_or_one_double_click_labels_one_region(visit, page):
    tab = visit(page)
    for name in "abcdefghi":
        press(tab, f"n {name} Enter")
    press(tab, "1 1 1 2 d")
    tab.get_by_role("button", name="spotted").dblclick()
    tab.locator("#skip").dblclick()
    assert counts(tab) == [3, 1, 1, *[0] * 8, 1, 1, 29]


def test_a_class_is_renamed_merged_and_removed(visit, page, tmp_path):
    tab = visit(page)
    press(tab, "1 2 2 3 3 3")
    rename(tab, 0, "Smooth")
    rename(tab, 1, "SPOTTED")
    assert (classes(tab), counts(tab)) == (["1 Smooth", "2 spotted"], [1, 5, 0, 30])
    assert Counter(read_dataset(save(tab, tmp_path)).labels) == {
        "Smooth": 1,
        "spotted": 5,
        None: 30,
    }
    rename(tab, 0, "")
    other = visit(page)
    assert (classes(other), counts(other)) == (["1 spotted"], [5, 0, 31])
    press(tab, "Control+z Control+z Control+z")
    assert classes(tab) == ["1 smooth", "2 speckled", "3 spotted"]
    assert counts(tab) == [1, 2, 3, 0, 30]


def test_a_reload_keeps_the_view_and_the_way_back_to_the_saved_state(visit, page, tmp_path):
    def view():
        menus = tab.input_value("#filter"), tab.input_value("#arrange"), tab.is_checked("#alone")
        return menus, tab.inner_text("#facts"), tab.locator(".tile.current").bounding_box()

    tab = visit(page)
    tab.on("dialog", lambda dialog: dialog.accept())
    press(tab, "1 1")
    save(tab, tmp_path)
    press(tab, "Control+a 2")
    tab.select_option("#filter", label="2 speckled")
    tab.select_option("#arrange", "image")
    tab.check("#alone")
    press(tab, "End ArrowLeft")
    before = view()
    tab.reload()
    assert view() == before
    tab.click("#revert")
    assert (counts(tab), tab.inner_text("#saved")) == ([2, 0, 0, 0, 34], "Nothing is unsaved.")
    tab.get_by_role("button", name="Revert to the input").click()
    assert counts(tab) == counts(visit(page)) == [0, 0, 0, 0, 36]
    press(tab, "Control+z Control+z")
    assert counts(tab) == [0, 36, 0, 0, 0]


def test_work_follows_the_pixels_and_names_tell_equal_ones_apart(visit, tmp_path):
    tab = visit(patches_page(tmp_path / "first", a=0, b=0, c=0, d=1, e=2))
    label_patches(tab, a="1", b="2", d="1", e="2")
    # Another folder, where one picture is new, one has a new name and one is replaced.
    second = patches_page(tmp_path / "second", a=0, b=0, c=0, d=3, f=2, g=4)
    expected = ["1 x", "2 y", "", "", "2 y", ""]
    other = visit(second)
    assert captions(other) == expected
    other.close()
    file = save(tab, tmp_path)
    tab.evaluate("localStorage.clear()")
    other = visit(second)
    assert captions(other) == [""] * 6
    reopen(other, file, "Took 3 labels")
    assert captions(other) == expected


def test_the_newer_decision_counts_in_either_order(visit, tmp_path):
    tab = visit(patches_page(tmp_path, a=0, b=1, c=2, d=3, e=4))
    label_patches(tab, a="1", b="1", c="1", d="1", e="2")
    old = save(tab, tmp_path / "old")
    label_patches(tab, a="0", b="2", c="s")
    middle = save(tab, tmp_path / "middle")
    press(tab, "Control+z")  # The file holds the skip, so to undo it is a newer decision.
    new = save(tab, tmp_path / "new")
    tab.evaluate("localStorage.clear()")
    command("label", new, "-o", tmp_path / "again.html")
    again = save(visit(tmp_path / "again.html"), tmp_path / "again")
    for files in (old, middle, new), (new, middle, old), (again, old), (middle, again, old):
        labels = {s.image.stem: s.label for s in read_dataset(*files)}
        assert labels == {"a": None, "b": "y", "c": "x", "d": "x", "e": "y"}


def test_a_label_corrected_in_a_spreadsheet_counts_over_what_the_browser_kept(visit, tmp_path):
    tab = visit(patches_page(tmp_path, a=0, b=1, c=2))
    label_patches(tab, a="1", b="1", c="1")
    file = save(tab, tmp_path)
    label_patches(tab, c="s")
    file.write_bytes(file.read_bytes().replace(b",x,", b",y,", 1).replace(b",x,", b",,", 1))
    command("label", file, "--classes", "x", "y", "-o", tmp_path / "again.html")
    assert captions(visit(tmp_path / "again.html")) == ["2 y", "", "skipped"]


def test_unsaved_work_of_release_0_2_is_offered_and_left_in_place(visit, tmp_path):
    page = patches_page(tmp_path, a=0, b=1)
    rows = [[(tmp_path / f"patches/{name}.png").resolve().as_posix(), "", ""] for name in "ab"]
    digest = hashlib.sha256(json.dumps([(row, None, False) for row in rows]).encode()).hexdigest()
    item, work = f"boolmodel-label-{digest}", '{"classes":["y"],"marks":[0,-2],"saved":[-1,-1]}'
    visit(page).evaluate("([item, work]) => localStorage.setItem(item, work)", [item, work])
    tab = visit(page)
    assert captions(tab) == ["", ""]
    tab.get_by_role("button", name="Take it up").click()
    assert captions(tab) == ["2 y", "skipped"]
    assert tab.evaluate("item => localStorage.getItem(item)", item) == work


def test_a_full_browser_drops_saved_work_only_and_says_when_it_keeps_nothing(visit, tmp_path):
    first = patches_page(tmp_path / "first", a=0, b=1)
    tab = visit(first)
    label_patches(tab, a="1")
    save(tab, tmp_path)
    label_patches(tab, b="2")
    tab.close()
    tab = visit(patches_page(tmp_path / "other", a=2, b=3))
    press(tab, "n z Enter")
    tab.evaluate(
        """() => { for (let size = 2 ** 23; size >= 1; size /= 2) try {
             localStorage.setItem("filler", (localStorage.filler ?? "") + "x".repeat(size));
           } catch {} }"""
    )
    press(tab, "1")
    assert "kept in this browser" in tab.inner_text("#saved")
    press(tab, "1")
    assert "cannot keep it" in tab.inner_text("#saved")
    assert captions(visit(first)) == ["", "2 y"]


def test_a_file_without_hashes_finds_cells_that_were_numbered_otherwise(visit, tmp_path):
    image, _ = slide(["smooth"], seed=1)
    write_image(tmp_path / "fields" / "a.png", image)
    words = "label", tmp_path / "fields", "--segment", "-o", tmp_path / "label.html"
    command(*words)
    (outlines,) = (tmp_path / ".boolmodel-cells").glob("a-*.png")
    labels = read_image(outlines)
    older = np.where(labels > 0, labels + 1, 0).astype(labels.dtype)
    older[:2, :2] = 1  # a scrap, which is no cell now
    write_image(outlines.with_name("a-0123456789ab.png"), older)
    rows = [f"fields/a.png,.boolmodel-cells/a-0123456789ab.png,{k},x\n" for k in (1, 3)]
    (tmp_path / "old.csv").write_text("image,mask,mask_value,label\n" + "".join(rows))
    command(*words)
    tab = visit(tmp_path / "label.html")
    reopen(tab, tmp_path / "old.csv", "also has 1 region")
    assert [s.mask_value for s in read_dataset(save(tab, tmp_path)) if s.label] == [2]

"""`explain` and `map`, beside `predict`."""

import csv
import re
from pathlib import Path

import numpy as np
import pytest

from boolmodel import C45, TextureClassifier, read_image, sample_textures
from boolmodel.cli.main import main
from boolmodel.files.images import write_image
from boolmodel.files.output import write_csv
from tests.report.pages import NASTY, Page, write_textures


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Textures, models learnt from them, and a field of nine cells with its label image."""
    folder = tmp_path_factory.mktemp("pictures")
    for name, options in ("masked", []), ("whole", ["--channel", "green"]):
        manifest = write_textures(folder, masked=name == "masked")
        (folder / f"{name}.csv").write_bytes(manifest.read_bytes())
        main(["train", str(manifest), "-o", str(folder / f"{name}.json"), *options])
    main(["features", str(manifest), "--channel", "green", "-o", str(folder / "table.csv")])
    main(["train", str(folder / "table.csv"), "-o", str(folder / "table.json")])
    images, _ = sample_textures(per_class=3, size=48, rng=5)
    disc = np.hypot(*(np.mgrid[:48, :48] - 24)) < 14
    labels = np.kron(np.arange(1, 10, dtype=np.uint8).reshape(3, 3), disc)
    field = np.block([images[0:3], images[3:6], images[6:9]]) * (labels > 0)
    cells, classes = sample_textures(per_class=15, size=48)
    classifier = TextureClassifier(learner=C45())
    classifier.fit([cell * disc for cell in cells], classes, [disc] * 60)
    classifier.save(folder / "cells.json")
    write_image(folder / "field.png", field)
    write_image(folder / "labels.png", labels)
    write_csv(folder / "field.csv", ["image", "mask"], [["field.png", "labels.png"]])
    write_image(folder / "colour.png", np.dstack([images[9], images[0], images[9]]))
    write_image(folder / "blank.png", np.zeros((200, 200), np.uint8))
    return folder


@pytest.fixture(autouse=True)
def inside(folder, monkeypatch):
    monkeypatch.chdir(folder)


def rows(text):
    return list(csv.DictReader(text.splitlines()))


def verdict(row):
    if row["review"] == "unfamiliar":
        return f"No class, as the image is unfamiliar: {row['cause'].partition(':')[0]}"
    return f"Class: {row['predicted']} (confidence {100 * float(row['confidence']):.1f} %"


@pytest.mark.parametrize(
    ("words", "row"),
    [
        ("whole.json colour.png", 1),
        ("whole.json colour.png --channel red", 1),
        ("masked.json 3.png --no-segment", 1),
        ("whole.json set.csv", 20),
        ("whole.json table.csv", 30),
        ("table.json table.csv", 2),
    ],
)
def test_explain_says_what_predict_says(run, words, row):
    predicted = rows(run("predict", *words.split())[1])[row - 1]
    assert run("explain", *words.split(), "--row", row)[1].startswith(verdict(predicted))


@pytest.mark.parametrize(
    ("source", "mask"), [("field.png", []), ("field.csv", ["--mask", "labels.png"])]
)
def test_a_field_gets_its_vote_and_each_cell_its_class(run, tmp_path, source, mask):
    [field] = rows(run("predict", "cells.json", source, "--regions", tmp_path / "cells.csv")[1])
    cells = rows((tmp_path / "cells.csv").read_text())
    first, _, third = run("explain", "cells.json", "field.png", *mask)[1].splitlines()[:3]
    name = field["predicted"]
    votes = field["votes_" + name]
    assert first.startswith(f"The image is {name}, by {votes} votes of its {len(cells)} regions.")
    assert field["cause"] in first
    assert third.startswith(f"Class: {name} ")
    for cell in cells[::4]:
        out = run("explain", "cells.json", "field.png", *mask, "--mask-value", cell["mask_value"])[
            1
        ]
        assert verdict(cell) in out


def test_the_page_and_the_sheet(run, tmp_path):
    words = (
        "explain",
        "masked.json",
        "0.png",
        "--mask",
        "disc.png",
        "--training",
        "masked.csv",
        "-o",
    )
    out = run(*words, tmp_path / "why.html")[1]
    page = Page(tmp_path / "why.html")
    page.check_safe()
    sentences = re.findall(r"^ +\d+\. (.*)", out, re.MULTILINE)
    assert sentences and all(sentence in page.text for sentence in sentences)
    similar, names = re.findall(r": (\d+\.png)", out), re.findall(r"\[(\w+)\]", out)
    assert len(similar) == 6
    assert all(name in page.text for name in [*similar, *names])
    assert page.tags.count("img") >= 2 + 6 + 3 * len(names) + 13
    assert page.tags.count("svg") >= len(names)
    assert run(*words, tmp_path / "why.PNG")[1] == out
    assert read_image(tmp_path / "why.PNG").shape[1:] == (1200, 3)
    run(
        "explain",
        "table.json",
        "table.csv",
        "--row",
        1,
        "-o",
        tmp_path / "row.html",
        "--training",
        "table.csv",
    )
    Page(tmp_path / "row.html").check_safe()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("explain whole.json 0.png -o 0.png", "would overwrite"),
        ("explain whole.json 0.png --mask disc.png -o disc.png", "would overwrite"),
        ("explain whole.json 0.png -o whole.json", "would overwrite"),
        ("explain whole.json colour.png --training set.csv -o 7.png", "did not write"),
        ("explain whole.json 0.png --training 1.png", "no class"),
        ("explain table.json table.csv --row 1 --training set.csv", "learnt from a table"),
        ("explain masked.json 0.png --mask disc.png --training set.csv", "has no masks"),
        ("explain whole.json 0.png -o why.pdf", ".html"),
        ("explain table.json table.csv --row 1 -o why.png", "a table has no pictures"),
        ("explain whole.json set.csv", "choose one with --row"),
        ("explain whole.json set.csv --row 33", "from 1 to 32"),
        ("explain whole.json 0.png --mask labels.png", "mask of the image's size"),
        ("explain whole.json 0.png --mask-value 1", "give a --mask"),
        ("explain masked.json field.png --mask labels.png --mask-value 10", "no region"),
        ("explain masked.json field.png --mask-value 99", "one of 1, 2"),
        ("explain masked.json blank.png", "no whole cell"),
        ("explain table.json 0.png", "learnt from a table"),
        ("explain table.json table.csv --row 1 --mask disc.png", "masks are for images"),
        ("map table.json field.png -o out", "learnt from a table"),
        ("map whole.json field.png -o out --class none", "coarse-sparse"),
        ("map whole.json field.png -o out --stride 0", "--stride"),
        ("map whole.json field.png -o out --size 500", "field.png: no window"),
        ("map whole.json nothing.png -o out", "nothing.png"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(run, words, message):
    before = {path: path.stat().st_mtime_ns for path in Path().iterdir()}
    code, out, err = run(*words.split())
    assert (code, out) == (2, "") and message in err
    assert before == {path: path.stat().st_mtime_ns for path in Path().iterdir()}


def test_map_writes_probabilities_windows_and_overlays(run, tmp_path):
    assert run("map", "whole.json", "colour.png", "-o", tmp_path, "--stride", 16)[0] == 0
    windows = rows((tmp_path / "colour-windows.csv").read_text())
    places = [(int(window["top"]), int(window["left"])) for window in windows]
    assert places == [(0, 0), (0, 16), (16, 0), (16, 16)]
    write_image(tmp_path / "last.npy", read_image("colour.png")[16:, 16:, 1])
    [last] = rows(run("predict", "whole.json", tmp_path / "last.npy")[1])
    assert windows[-1]["predicted"] == last["predicted"]
    pixels = np.load(tmp_path / "colour-probabilities.npy")
    assert pixels.shape == (48, 48, 4)
    assert pixels[-1, -1].tolist() == pytest.approx([*map(float, [*windows[-1].values()][4:-1])])
    assert len([*tmp_path.glob("*.png")]) == 4
    run("map", "whole.json", "colour.png", "-o", tmp_path / "one", "--class", NASTY)
    assert [path.name for path in tmp_path.glob("one/*.png")] == ["colour-0-_i_x.png"]

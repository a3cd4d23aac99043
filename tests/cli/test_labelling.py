"""`label` as far as no browser is needed: which regions get onto the page, and what is refused."""

import csv
import json
import re
import struct
from base64 import b32decode, b64decode
from hashlib import sha256
from io import BytesIO
from pathlib import Path
from unittest.mock import ANY

import numpy as np
import pytest
from PIL import Image

from boolmodel import TextureClassifier, read_mask, sample_textures, segment
from boolmodel.cli import regions
from boolmodel.files.images import write_image
from tests.cli.slides import slide

FIELD, CELLS = slide(["smooth", "spotted"])


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def label(run):
    """Run `label`; returns the data in the page, with the manifest's cells as each `row`."""

    def data_of(*words, page="label.html"):
        code, _, err = run("label", *words, "-o", page)
        assert code == 0, err
        data = json.loads(re.search('json">(.*?)</script>', Path(page).read_text("utf-8"))[1])
        for region in data["regions"]:
            region["row"] = dict(zip(data["header"], region["cells"], strict=True))
        return data

    return data_of


def pixels(url):
    return np.array(Image.open(BytesIO(b64decode(url.partition(",")[2]))))


def test_the_cells_of_a_field_are_kept_as_they_were_shown(label):
    write_image("fields/a.png", FIELD)
    regions = label("fields")["regions"]
    [mask] = {region["row"]["mask"] for region in regions}
    labels = read_mask(mask)
    assert np.array_equal(labels, segment(FIELD).labels)
    assert [region["value"] for region in regions] == list(range(1, 13))
    for region in regions:
        top, left, bottom, right = region["box"]
        cell, tile = labels == region["value"], pixels(region["tile"])
        assert cell[top:bottom, left:right].sum() == cell.sum()
        assert np.corrcoef(tile.ravel(), FIELD[top:bottom, left:right].ravel())[0, 1] > 0.99


def test_a_later_run_leaves_earlier_outlines_alone_and_takes_them_for_no_fields(label):
    write_image("a.png", FIELD)
    first = label(".")["regions"][0]["row"]["mask"]
    before = Path(first).read_bytes()
    assert {r["row"]["mask"] for r in label(".", page="other.html")["regions"]} == {first}
    write_image("a.png", FIELD[::-1])
    assert label(".")["regions"][0]["row"]["mask"] != first
    assert Path(first).read_bytes() == before


def test_a_manifest_keeps_all_that_it_says(label):
    write_image("a.png", FIELD)
    write_image("cells.png", CELLS * 3)
    Path("in.csv").write_text(
        "image,mask,mask_value,label,group,fold,pixel_size,skipped\n"
        "a.png,cells.png,6,Spotted,P1,0,0.25,\na.png,cells.png,3,,P1,0,0.25,yes\n"
    )
    data = label("in.csv", "--classes", "smooth", "spotted", "--channel", "green")
    assert (data["classes"], data["options"]) == (["smooth", "spotted"], " --channel green")
    assert [(r["label"], r["skipped"]) for r in data["regions"]] == [
        ("spotted", False),
        (None, True),
    ]
    files = {"image": "a.png", "mask": "cells.png", "base_folder": Path.cwd().as_posix()}
    known = {"mask_value": "6", "group": "P1", "fold": "0", "pixel_size": "0.25"}
    assert data["regions"][0]["row"] == files | known | {"pixel_hash": ANY}


def test_the_hash_of_a_region_is_that_of_its_box_its_mask_and_its_pixels(label):
    """Labels files hold it, so it may never change."""
    image, mask = FIELD[:40, :40], np.zeros((40, 40), bool)
    mask[10:30, 5:25] = np.tri(20, dtype=bool)
    write_image("a.png", image)
    write_image("a_mask.png", mask)
    content = struct.pack("<4q", 10, 5, 30, 25) + bytes(mask[10:30, 5:25].ravel().tolist())
    content += struct.pack("<210f", *image[mask].tolist())
    [region] = label("a.png")["regions"]
    assert b32decode(region["row"]["pixel_hash"]) == sha256(content).digest()[:10]


def test_a_label_image_gives_its_regions_and_a_binary_mask_one(label):
    for name, mask in ("a", CELLS), ("b", CELLS == 2):
        write_image(f"fields/{name}.png", FIELD)
        write_image(f"fields/{name}_mask.png", mask)
    assert [region["value"] for region in label("fields")["regions"]] == [*range(1, 13), None]
    assert not Path(".boolmodel-cells").exists()


def test_textures_are_shown_whole_unless_cells_are_asked_for(label):
    for k, image in enumerate(sample_textures(per_class=1)[0]):
        write_image(f"textures/{k}.png", image)
    data = label("textures")
    assert (len(data["regions"]), data["fields"]) == (4, [])
    assert len(label("textures", "--segment")["regions"]) > 4
    write_image("a.png", FIELD)
    assert len(label("a.png", "--no-segment")["regions"]) == 1


def test_a_patch_is_shown_in_its_frame(run, label):
    write_image("frame.png", FIELD + np.uint8(30) * (FIELD < 200))
    write_image("mask.png", np.indices(FIELD.shape)[1] < 120)
    assert run("patches", "frame.png", "mask.png", "-o", "out", "--size", 40)[0] == 0
    data = label("out")
    assert [field["size"] for field in data["fields"]] == [list(FIELD.shape)]
    for region in data["regions"]:
        top, left = map(int, Path(region["image"]).stem.split("-")[1:])
        assert region["box"] == [top, left, top + 40, left + 40]


def test_a_dim_region_stays_dim_but_loses_no_detail(label):
    patch = FIELD[16:48, 16:48].astype(np.uint16)
    write_image("patches/bright.png", 16 * patch)
    write_image("patches/dim.png", patch)
    bright, dim = label("patches")["regions"]
    assert bright["gain"] / dim["gain"] == pytest.approx(16, rel=0.02)
    assert np.array_equal(pixels(bright["tile"]), pixels(dim["tile"]))


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("a.png -o a.csv", "end its name in .html"),
        ("table.csv -o a.html", "is a feature table"),
        ("blank.png --segment -o a.html", "no whole cell was found"),
        ("broken.csv --segment -o a.html", "broken.csv, row 3"),
        ("a.png -o a.html", "limit of 5"),
        ("a.png -o a.html --min-confidence 0.5", "no effect without --model"),
    ],
)
def test_a_refusal_names_its_cause_and_writes_nothing(run, monkeypatch, words, message):
    monkeypatch.setattr(regions, "MAX_REGIONS", 5 if "limit" in message else 100)
    write_image("a.png", FIELD)
    write_image("blank.png", 0 * FIELD)
    Path("table.csv").write_text("x,y,label\n1,2,a\n3,4,b\n")
    Path("broken.csv").write_text("image\na.png\nnone.png\n")
    before = set(Path().iterdir())
    code, _, err = run("label", *words.split())
    assert (code, set(Path().iterdir())) == (2, before)
    assert message in err


def test_a_models_guesses_are_those_of_predict(run, label):
    write_image("known/smooth/a.png", slide(["smooth"], 1)[0])
    write_image("known/spotted/b.png", slide(["spotted"], 2)[0])
    assert (
        run("segment", "known", "-o", "cells")[0] == run("train", "cells", "-o", "m.json")[0] == 0
    )
    write_image("new/a.png", FIELD)
    write_image("new/blank.png", 0 * FIELD)
    assert run("predict", "m.json", "new", "--regions", "cells.csv")[0] == 0
    rows = csv.DictReader(Path("cells.csv").read_text("utf-8").splitlines())
    shown = label("new", "--model", "m.json")["regions"]
    assert [(r["value"], r["guess"] or "", r["review"], r["group"]) for r in shown] == [
        (int(row["mask_value"]), row["predicted"], row["review"], "a.png") for row in rows
    ]
    assert len(shown) == 12
    assert "blank.png: no whole cell" in run("label", "new", "--model", "m.json", "-o", "a.html")[2]


def test_a_model_of_one_channel_refuses_several(run):
    images, labels = sample_textures(per_class=3, size=32)
    TextureClassifier().fit(images, labels).save("m.json")
    write_image("a.png", np.dstack(images[:3]))
    code, _, err = run("label", "a.png", "--model", "m.json", "--channel", "2,1,0", "-o", "a.html")
    assert code == 2 and "give only one as --channel" in err

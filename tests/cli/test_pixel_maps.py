"""`map` with a pixel model, and `measure` and `fit` on one phase of its label image."""

import copy
import csv
import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from boolmodel import PixelClassifier, read_image, simulate_discs
from boolmodel.files.images import write_image
from boolmodel.maps import fractions, local_features
from boolmodel.maps.fractions import areas
from boolmodel.maps.pixels import PixelMap
from boolmodel.report.maps import phase_picture


def two_textures(seed, height=96):
    """Smooth in the left 64 columns, and rough in the other 128."""
    noise = np.random.default_rng(seed).normal(size=(height, 192))
    return np.uint8(128 + noise * np.where(np.arange(192) < 64, 4, 20))


@pytest.fixture(scope="module")
def model():
    strokes = np.zeros((96, 192), int)
    strokes[10:90:8, 4:50], strokes[10:90:8, 80:188] = 3, 7
    how = {"names": {3: "=smooth", 7: "rough"}, "colours": {3: "#ff0000"}, "pixel_size": 0.5}
    return PixelClassifier().fit([two_textures(0)], [strokes], **how)


@pytest.fixture(autouse=True)
def in_a_fresh_folder(tmp_path, monkeypatch, model):
    monkeypatch.chdir(tmp_path)
    model.save("model.json")
    write_image("a.png", two_textures(1))


def rows(path):
    return list(csv.DictReader(Path(path).read_text(encoding="utf-8").splitlines()))


def test_the_files_agree_with_the_model_and_the_table_with_the_truth(run, model):
    assert run("map", "model.json", "a.png", "--probabilities", "--pixel-size", 0.5)[0] == 0
    found = model.classify(two_textures(1), probabilities=True)
    assert np.array_equal(read_image("maps/a-labels.png"), found.labels)
    assert np.array_equal(read_image("maps/a-unfamiliar.png") > 0, found.unfamiliar)
    assert np.array_equal(np.load("maps/a-probabilities.npy"), found.probabilities)
    table = rows("maps/fractions.csv")
    assert [row["class"] for row in table] == ["'=smooth", "rough", "unfamiliar"]
    assert float(table[0]["label_fraction"]) == pytest.approx(1 / 3, abs=0.03)
    assert sum(float(row["area_um2"]) for row in table) == 48 * 96


def test_areas_count_unfamiliar_pixels_apart_and_leave_out_those_without_a_value(model):
    found = PixelMap(np.array([[3, 3, 3, 7, 0]]), np.array([[0, 0, 1, 0, 0]], bool), None)
    assert areas(model, found, 2) == [
        (3, "=smooth", 2, 0.5, 8, 0.75),
        (7, "rough", 1, 0.25, 4, 0.25),
        (None, "unfamiliar", 1, 0.25, 4, None),
    ]
    assert areas(model, found)[0].area_um2 is None


def test_a_strange_patch_is_marked(run):
    image = two_textures(1)
    image[20:80, 110:170] = 255 * (np.arange(60) // 6 % 2)
    write_image("a.png", image)
    run("map", "model.json", "a.png")
    marked = read_image("maps/a-unfamiliar.png") > 0
    assert marked[30:70, 120:160].all()
    assert int(rows("maps/fractions.csv")[-1]["pixels"]) == marked.sum()
    assert not Path("maps/a-probabilities.npy").exists()


def test_the_overlay_has_the_painted_colours_hatching_and_a_bounded_size(model):
    labels, unfamiliar = np.full((40, 4000), 3), np.zeros((40, 4000), bool)
    unfamiliar[:, 2000:] = True
    found, black = PixelMap(labels, unfamiliar, None), np.zeros(labels.shape, np.uint8)
    picture = phase_picture(black, found, model, areas(model, found))
    assert picture.shape[1] == 2000
    assert (picture[:20, :1000] == (140, 0, 0)).all()  # 55 % of red
    assert (picture[:20, 1000:] == 255).all(axis=2).mean() == 0.25
    odd = copy.copy(model)
    odd.colours_ = ["no colour", ""]
    assert phase_picture(black, found, odd, areas(odd, found)).shape == picture.shape


def test_another_pixel_size_is_scaled_and_comes_back_at_its_own_size(run, model, monkeypatch):
    monkeypatch.setattr(fractions, "TILE", 51)  # several bands
    write_image("fine.png", two_textures(1).repeat(2, axis=0).repeat(2, axis=1))
    code, _, said = run("map", "model.json", "fine.png", "--pixel-size", 0.25, "--probabilities")
    assert code == 0
    assert "scaled to the model's 0.5" in said
    found = model.classify(two_textures(1), probabilities=True)
    for file, small in ("labels.png", found.labels), ("probabilities.npy", found.probabilities):
        written = np.load(f"maps/fine-{file}") if "npy" in file else read_image(f"maps/fine-{file}")
        assert np.array_equal(written, small.repeat(2, axis=0).repeat(2, axis=1))
    assert run("map", "model.json", "a.png", "--pixel-size", 0.8)[0] == 0
    assert read_image("maps/a-labels.png").shape == (96, 192)
    assert "check its pixel size" in run("map", "model.json", "a.png", "--pixel-size", 500)[2]


def test_jobs_give_the_same_files_on_several_tiles(run, model):
    image = two_textures(2, local_features.TILE + 100)
    write_image("a.png", image)
    for jobs in 1, 2:
        assert (
            run("map", "model.json", "a.png", "--probabilities", "--jobs", jobs, "-o", jobs)[0] == 0
        )
    one, two = ({path.name: path.read_bytes() for path in Path(k).iterdir()} for k in "12")
    assert one == two
    assert np.array_equal(np.load("1/a-probabilities.npy"), model.predict_proba([image])[0])


def test_a_bad_frame_costs_only_itself(run):
    write_image("colour.png", np.dstack([two_textures(seed) for seed in range(3)]))
    code, _, said = run("map", "model.json", "colour.png", "a.png", "--probabilities")
    assert code == 2
    assert "colour.png" in said
    assert not list(Path("maps").glob("colour*"))
    assert {row["image"] for row in rows("maps/fractions.csv")} == {"a.png"}


@pytest.mark.parametrize("option", ["--size", "--stride", "--class", "--masks"])
def test_options_of_windows_are_refused(run, option):
    code, _, said = run("map", "model.json", "a.png", option, 8)
    assert code == 2
    assert f"{option} is for sliding windows" in said


@pytest.mark.parametrize("kind", ["grey", "palette", "volume"])
def test_a_phase_is_measured_as_its_binary_image(run, kind):
    discs = simulate_discs((128, 128), 0.005, 5, np.random.default_rng(0))
    labels, ending = np.uint8(np.where(discs, 2, np.where(np.arange(128) < 50, 1, 3))), "png"
    if kind == "volume":
        discs, labels, ending = np.stack([discs] * 70), np.stack([labels] * 70), "npy"
    write_image(f"binary.{ending}", discs)
    write_image(file := f"labels.{ending}", labels)
    if kind == "palette":
        picture = Image.fromarray(labels)
        picture.putpalette([0, 0, 0, 255, 0, 0, 0, 255, 0, 0, 0, 255])
        picture.save(file)
    assert "--phase" in run("measure", file, "-o", "t.csv")[2]
    run("measure", f"binary.{ending}", "-o", "b.csv", "--no-curves")
    run("measure", file, "--phase", 2, "-o", "t.csv", "--no-curves")
    assert rows("t.csv") == [rows("b.csv")[0] | {"file": file, "phase": "2"}]
    if kind == "grey":
        fits = [("binary.png",), (file, "--phase", 2)]
        a, b = (json.loads(run("fit", *words, "--json", "--simulations", 0)[1]) for words in fits)
        assert b == a | {"file": file, "phase": 2}
        assert "no pixel of the value 9" in run("measure", file, "--phase", 9, "-o", "t.csv")[2]
        assert run("fit", file, "--phase", 2, "--threshold", 1)[0] == 2


@pytest.mark.parametrize("thin", [1, 255])
def test_labels_of_0_1_and_255_are_not_taken_for_black_and_white(run, thin):
    labels = np.zeros((64, 64), np.uint8)
    labels[19:41, 19:41], labels[20:40, 20:40] = thin, 256 - thin
    write_image("labels.png", labels)
    code, _, err = run("measure", "labels.png", "-o", "t.csv")
    assert code == 2
    assert "--phase" in err


def test_a_phase_is_the_value_in_the_file(run):
    labels = np.ones((64, 64), np.uint8)
    labels[16:48, 16:48] = 2
    # Pillow inverts the values when it writes a TIFF in which 0 is white.
    Image.fromarray(255 - labels).save("inverted.tif", tiffinfo={262: 0})
    assert "25.0% covered" in run("measure", "inverted.tif", "--phase", 2, "-o", "t.csv")[1]
    Image.fromarray(labels).save("lossy.jpg")
    assert "alters labels" in run("measure", "lossy.jpg", "--phase", 2, "-o", "j.csv")[2]


def test_an_unused_mask_is_pointed_out(run):
    write_image("strokes.png", np.tile(np.uint8([3, 7, 7]).repeat(64), (96, 1)))
    Path("m.csv").write_text("image,annotation,mask\na.png,strokes.png,strokes.png\n")
    for words in ("evaluate", "m.csv", "--model", "model.json"), ("map", "model.json", "m.csv"):
        code, _, err = run(*words)
        assert code == 0
        assert "column 'mask' is not used" in err

import csv
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from boolmodel import minkowski_functionals, simulate_balls, simulate_discs
from boolmodel.files.images import write_image
from boolmodel.germgrain import curves
from boolmodel.germgrain.units import Units
from boolmodel.report.stereology import thumbnail

IMAGE = simulate_discs((60, 80), 0.01, 4, 0)
VOLUME = simulate_balls((12, 60, 80), 0.003, 3, 0)


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_image("image.png", IMAGE)
    write_image("volume.npy", VOLUME)


def rows(path):
    return list(csv.DictReader(Path(path).read_text().splitlines()))


def numbers(run, *words):
    code, _, err = run("measure", *words, "-o", "t.csv", "--no-curves")
    assert code == 0, err
    (row,) = rows("t.csv")
    return {
        name: value for name, value in row.items() if name not in ("file", "threshold", "smoothing")
    }


def write_stack(path, volume):
    first, *others = map(Image.fromarray, volume)
    first.save(path, save_all=True, append_images=others)


def test_the_table_and_the_curves_are_those_of_python(run):
    code, out, err = run("measure", "image.png", "volume.npy", "-o", "t.csv", "--pixel-size", 2)
    assert (code, err) == (0, "") and "t-report.html" in out
    image, volume = rows("t.csv")
    assert float(image["coverage"]) == IMAGE.mean() and image["surface"] == ""
    assert float(image["boundary"]) == minkowski_functionals(IMAGE).boundary / 2
    assert float(volume["euler"]) == minkowski_functionals(VOLUME).euler / 8
    for name, measure in [
        ("covariance", curves.radial_covariance),
        ("pair_correlation", curves.pair_correlation),
        ("covered_chords", curves.chord_lengths),
    ]:
        points = [
            (float(row["length"]), float(row["value"]))
            for row in rows("t-curves.csv")
            if (row["file"], row["curve"]) == ("image.png", name)
        ]
        assert np.array_equal(np.transpose(points), measure(IMAGE, 15, pixel_size=2))
    assert Path("t-report.html").read_text().count("<svg") == 2


def test_stacks_thresholds_pages_and_channels_give_the_same(run):
    pytest.importorskip("tifffile")
    grey = (np.random.default_rng(0).integers(100, 900, VOLUME.shape) + 2000 * VOLUME).astype("u2")
    write_stack("grey.tif", grey)
    write_stack("dark.tif", ~VOLUME * np.uint8(255))
    write_image("layer.png", VOLUME[3])
    write_image("colour.png", np.dstack([IMAGE, VOLUME[3], IMAGE]) * np.uint8(255))
    whole, layer = numbers(run, "volume.npy"), numbers(run, "layer.png")
    assert numbers(run, "grey.tif", "--threshold", 1500) == whole
    assert numbers(run, "grey.tif", "--threshold", "otsu") == whole
    assert numbers(run, "dark.tif", "--invert") == whole
    assert numbers(run, "dark.tif", "--invert", "--page", 3) == layer
    assert numbers(run, "colour.png", "--channel", "green") == layer
    assert "--threshold" in run("measure", "grey.tif", "-o", "t.csv")[2]


def test_masks_transparency_and_nan_all_set_the_window(run):
    mask = np.tri(60, 80, 20, bool)
    write_image("mask.png", mask)
    write_image("cut.png", np.dstack([IMAGE, IMAGE, IMAGE, mask]) * np.uint8(255))
    write_image("on-nothing.png", np.dstack([IMAGE | True] * 3 + [IMAGE]) * np.uint8(255))
    write_image("nan.npy", np.where(mask, IMAGE, np.nan))
    masked = numbers(run, "image.png", "--mask", "mask.png")
    assert float(masked["coverage"]) == IMAGE[mask].mean()
    assert numbers(run, "cut.png") == numbers(run, "nan.npy") == masked
    assert numbers(run, "on-nothing.png") == numbers(run, "image.png")
    tube = numbers(run, "volume.npy", "--mask", "mask.png")
    assert float(tube["coverage"]) == VOLUME[:, mask].mean()


@pytest.mark.parametrize("kind", ["imagej", "ome"])
def test_a_file_gives_its_spacing_along_each_axis(run, kind):
    tifffile = pytest.importorskip("tifffile")
    for name, depth in (("cubes.tif", 0.5), ("flat.tif", 2.0)):
        sizes = {"PhysicalSizeX": 0.5, "PhysicalSizeY": 0.5, "PhysicalSizeZ": depth}
        metadata = {"axes": "ZYX"} | (sizes if kind == "ome" else {"spacing": depth, "unit": "um"})
        pixels = VOLUME * np.uint8(255)
        tifffile.imwrite(name, pixels, resolution=(2, 2), metadata=metadata, **{kind: True})
    assert numbers(run, "cubes.tif") == numbers(run, "volume.npy", "--pixel-size", 0.5)
    flat = numbers(run, "flat.tif")
    assert flat == numbers(run, "volume.npy", "--pixel-size", "2,0.5,0.5")
    expected = minkowski_functionals(VOLUME, spacing=(2, 0.5, 0.5))
    assert float(flat["surface"]) == pytest.approx(expected.surface)
    assert float(flat["euler"]) == pytest.approx(expected.euler)
    assert "voxels of 2 x 0.5 x 0.5 um" in run("measure", "flat.tif", "-o", "t.csv")[1]


def test_smoothing_and_spacing_are_the_last_columns(run):
    run("measure", "image.png", "volume.npy", "-o", "t.csv", "--no-curves")
    columns = list(rows("t.csv")[0])
    assert columns[:6] == ["file", "shape", "threshold", "pixel_size", "unit", "coverage"]
    assert columns[-2:] == ["smoothing", "spacing"]


def test_the_thumbnail_has_the_proportions_of_the_specimen():
    picture = thumbnail(np.array([[1, 0, 0, 0], [0, 0, 0, 1]]), None, Units(2, (4, 1)))
    expected = np.kron([[255, 0, 0, 0], [0, 0, 0, 255]], np.ones((160, 40)))
    assert np.array_equal(picture[..., 0], expected)


def test_smoothing_is_reported_and_can_be_turned_off(run):
    grey = 100 * IMAGE + np.random.default_rng(0).normal(0, 25, IMAGE.shape)
    write_image("grey.npy", grey)
    write_image("raw.npy", grey > 50)
    assert "smoothed" in run("measure", "grey.npy", "--threshold", 50, "-o", "t.csv")[2]
    assert float(rows("t.csv")[0]["smoothing"]) > 0
    assert numbers(run, "grey.npy", "--threshold", 50, "--smooth", 0) == numbers(run, "raw.npy")


@pytest.mark.parametrize("value", [False, True])
def test_a_blank_image_is_measured_without_a_warning(run, value):
    write_image("<b>.png", np.full((20, 20), value))
    assert run("measure", "<b>.png", "-o", "t.csv")[::2] == (0, "")
    assert rows("t.csv")[0]["boundary"] == "0.0" and "<b>" not in Path("t-report.html").read_text()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("image.png -o t.txt", ".csv"),
        ("image.png missing.png -o t.csv", "missing.png"),
        ("image.png -o t.csv --reach 500", "--reach for image.png"),
        ("image.png -o t.csv --pixel-size 0", "--pixel-size"),
        ("image.png -o t.csv --pixel-size 4,1,1", "2 axes"),
        ("image.png -o t.csv --smooth 1", "--threshold"),
        ("image.png -o t.csv --threshold nan", "--threshold"),
        ("image.png -o t.csv --mask volume.npy", "same size"),
    ],
)
def test_mistakes_exit_with_2_and_write_nothing(run, tmp_path, words, message):
    code, out, err = run("measure", *words.split())
    assert (code, out) == (2, "") and message in err
    assert len(list(tmp_path.iterdir())) == 2

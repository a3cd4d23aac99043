"""`train`, `evaluate` and `show` on a manifest of annotations."""

import json

import numpy as np
import pytest

from boolmodel.cli.main import main
from boolmodel.files.images import write_image
from boolmodel.files.models import load


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Images whose green is smooth on the left and rough on the right, and a tree learnt of two."""
    folder, rng = tmp_path_factory.mktemp("strokes"), np.random.default_rng(0)
    strokes = np.zeros((64, 128, 4), np.uint8)
    strokes[30:33, 5:40], strokes[30:33, 90:120] = (255, 0, 0, 255), (0, 0, 255, 255)
    write_image(folder / "both.png", strokes)
    write_image(folder / "red.png", strokes * (strokes[..., :1] > 0))
    for name in "abc":
        green = rng.normal(128, np.repeat([4, 25], 64), (64, 128)).clip(0, 255).astype(np.uint8)
        write_image(folder / f"{name}.png", np.dstack([green * 0, green, green * 0]))
    header = "image,annotation,pixel_size,truth\n"
    (folder / "two.csv").write_text(f"{header}a.png,both.png,0.5,x\nb.png,both.png,,y\nc.png,,,\n")
    (folder / "new.csv").write_text(f"{header}c.png,red.png,0.5,\n")
    (folder / "coarse.csv").write_text(f"{header}c.png,both.png,2,\n")
    (folder / "groups.csv").write_text("image,annotation,group\na.png,red.png,1\nb.png,red.png,\n")
    settings = ["--learner", "tree", "--channel", "green", "--classes", "red=smooth", "blue=rough"]
    assert main(["train", str(folder / "two.csv"), "-o", str(folder / "m.json"), *settings]) == 0
    return folder


@pytest.fixture
def run(folder, monkeypatch, capsys):
    monkeypatch.chdir(folder)
    return lambda line: (main(line.split()), *capsys.readouterr())


def test_the_model_keeps_what_was_read(folder):
    model = load(folder / "m.json")
    assert (model.names_, model.colours_) == (["rough", "smooth"], ["#0000ff", "#ff0000"])
    assert (model.learner, model.channel, model.pixel_size_) == ("tree", "green", 0.5)


def test_show(run):
    assert "from the others:\n  rough\n" in run("show m.json")[1]
    assert run("show m.json --format dot")[1].startswith("digraph")


def test_cross_validation_says_what_it_read_and_held_out(run):
    code, out, err = run("evaluate two.csv --channel green")
    assert code == 0
    assert "whole images held out, in 2 folds" in out
    assert out.splitlines()[-1].split() == ["all", "pixels", "390", "100.0", "%"]
    assert "value 2): 210 pixels, in 2 of the images" in err
    assert "row 4: left out" in err


@pytest.mark.parametrize("line", ["new.csv --model m.json", "two.csv --test new.csv --channel 1"])
def test_a_colour_keeps_its_class_where_the_other_is_absent(run, line):
    assert json.loads(run(f"evaluate {line} --json")[1])["confusion"] == [[0, 0], [0, 105]]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("predict m.json a.png", "`boolmodel map`"),
        ("explain m.json a.png", "`boolmodel map`"),
        ("label two.csv --model m.json -o x.html", "`boolmodel map`"),
        ("compare two.csv", "`map`"),
        ("evaluate . --model m.json", "column 'annotation'"),
        ("train two.csv -o x.json --learner c45", "does not apply"),
        ("train two.csv -o x.json --max-depth 3", "--max-depth does not apply"),
        ("evaluate two.csv --repeats 2", "--repeats does not apply"),
        ("train . -o x.json --classes 1=a", "--classes is for"),
        ("train two.csv -o x.json --classes red", "name each value or colour once"),
        ("train two.csv . -o x.json", "must do so too"),
        ("train two.csv coarse.csv -o x.json", "0.5 microns, and coarse.csv, row 2 of 2"),
        ("evaluate coarse.csv --model m.json", "microns"),
        ("evaluate two.csv --test two.csv", "both learnt from and tested on"),
        ("evaluate groups.csv", "row 3: no group"),
    ],
)
def test_refusals(run, folder, line, message):
    code, out, err = run(line)
    assert (code, out) == (2, "")
    assert message in err
    assert not list(folder.glob("x.*"))

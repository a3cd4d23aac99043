import json
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image

from boolmodel.files.images import read_image, write_image
from boolmodel.germgrain.fit import fit_boolean_model
from boolmodel.germgrain.simulate import simulate_balls, simulate_discs


@pytest.fixture(autouse=True)
def discs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    image = simulate_discs((200, 200), 0.005, 6, 0)
    write_image("discs.png", image)
    return image


def fit(run, *words):
    code, out, _ = run("fit", *words, "--json")
    assert code == 0
    found = json.loads(out)
    assert found.pop("file") == str(words[0])
    return found


@pytest.mark.parametrize("grains", [[], ["--radius", 3, 7], ["--length", 10, 20, "--radius", 2]])
def test_fit_finds_what_simulate_drew(run, grains):
    _, out, _ = run("simulate", "-o", "new.png", "--size", 1024, "--coverage", 0.3, *grains)
    drawn = float(out.split("intensity")[1].split()[0])
    found = fit(run, "new.png", "--simulations", 0)
    assert (found["intensity"], found["coverage"]) == pytest.approx((drawn, 0.3), rel=0.08)
    assert "p_value" not in found


def test_fit_prints_intervals_and_a_verdict_and_draws_them(run, tmp_path):
    code, out, err = run("fit", "discs.png", "--simulations", 19, "--plot", "test.svg")
    assert (code, err) == (0, "") and out.count("95 % interval") == 3 and "not rejected" in out
    chart = ElementTree.parse(tmp_path / "test.svg")
    assert len(chart.findall(".//{*}polygon")) == 6
    found = fit(run, "discs.png", "--simulations", 19)
    low, high = found["intervals"]["mean_area"]
    assert low < found["mean_area"] < high and found["rejected"] is False


def test_inverted_masked_and_jpeg_images(run, discs):
    quick = ("--simulations", 0)
    write_image("negative.png", ~discs)
    write_image("top.png", discs[:100])
    write_image("mask.png", np.indices(discs.shape)[0] < 100)
    Image.open("discs.png").save("lossy.jpg", quality=90)
    plain = fit(run, "discs.png", *quick)
    assert fit(run, "negative.png", "--invert", *quick) == plain == fit(run, "lossy.jpg", *quick)
    assert fit(run, "discs.png", "--mask", "mask.png", *quick) == fit(run, "top.png", *quick)


def test_clusters_are_drawn_and_rejected(run):
    assert run("simulate", "-o", "c.npy", "--size", 200, "--radius", 3, "--clusters", 8, 12)[0] == 0
    assert fit(run, "c.npy", "--simulations", 19)["rejected"]


def test_textures_go_into_class_folders_and_never_over_other_files(run, tmp_path):
    assert run("simulate", "--textures", 3, "-o", "set")[0] == 0
    files = sorted(tmp_path.glob("set/*/*.png"))
    assert len(files) == 12 and len({file.parent for file in files}) == 4
    assert read_image(files[0]).shape == (64, 64)
    assert "new or empty folder" in run("simulate", "--textures", 3, "-o", "set")[2]
    assert "not black and white" in run("fit", files[0])[2]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("simulate -o out.png --coverage 40", "--coverage"),
        ("simulate -o out.png --radius 0", "radius"),
        ("simulate -o out.png --size 1000000", "pixels"),
        ("simulate -o out.png --seed -1", "seed"),
        ("simulate -o out --textures 2 --radius 3", "own grains"),
        ("fit missing.png", "missing.png"),
        ("fit discs.png --plot discs.png", "would overwrite"),
        ("fit discs.png --plot out.png", ".svg"),
        ("fit discs.png --plot out.svg --simulations 0", "19 or more"),
        ("fit discs.png --plot out.svg --simulations 5", "from 19"),
        ("fit discs.png discs.png --plot out.svg", "one image"),
        ("fit discs.png --scale -1", "scale"),
        ("fit discs.png --mask discs.png", "discs.png: a fit needs both"),
    ],
)
def test_mistakes_exit_with_2_and_write_nothing(run, tmp_path, words, message):
    code, out, err = run(*words.split())
    assert (code, out) == (2, "") and message in err
    assert [file.name for file in tmp_path.iterdir()] == ["discs.png"]


def test_noise_is_named_and_the_scale_can_be_set(run, discs):
    dusty = discs ^ (np.random.default_rng(0).random(discs.shape) < 0.003)
    write_image("dusty.png", dusty)
    out = run("fit", "dusty.png", "--simulations", 0)[1]
    assert "is taken for noise" in out and "specks of up to" in out
    found, raw = (fit(run, "dusty.png", "--simulations", 0, *more) for more in ([], ["--scale", 0]))
    assert found["intensity"] == fit_boolean_model(dusty).intensity
    assert (raw["scale"], raw["specks"]) == (0, 0) and raw["intensity"] > 1.3 * found["intensity"]


def test_several_files_are_fitted_though_one_of_them_cannot_be(run):
    volume = simulate_balls((40, 48, 56), 0.003, 3, 0)
    write_image("balls.npy", volume)
    write_image("black.png", np.zeros((50, 50), bool))
    words = "discs.png", "black.png", "balls.npy", "--simulations", 19, "--pixel-size", 0.5
    code, out, err = run("fit", *words, "--json")
    image, balls = json.loads(out)
    assert code == 2 and "black.png: a fit needs both" in err and image["file"] == "discs.png"
    model = fit_boolean_model(volume)
    assert (balls["intensity"], balls["unit"]) == (8 * model.intensity, "um")
    assert balls["intervals"]["mean_surface"][0] == model.assess(19).low.mean_surface / 4


def test_the_three_maps_of_heather_give_one_count(data, run):
    """Pixel by pixel they give 368, 258 and 288. The finest shows that the model does not hold."""
    counts = []
    for name in ("coarse", "medium", "fine"):
        path = data / "heather" / f"{name}.png"
        found = fit(run, path, "--simulations", 19)
        counts.append(found["intensity"] * read_image(path).size)
    assert max(counts) < 1.1 * min(counts) and found["rejected"]

"""`boolmodel study`, on tiny simulated sets."""

import json
from xml.etree import ElementTree

import numpy as np
import pytest

from boolmodel import sample_textures
from boolmodel.files.images import write_image
from boolmodel.files.output import write_csv


def manifest(folder, per_class=4, classes=2, size=16, pixels=lambda image: image, **columns):
    """Each further column is a function of the row's number."""
    images, labels = sample_textures(per_class, size)
    rows = []
    for k in range(classes * per_class):
        write_image(folder / f"{k}.png", pixels(images[k]))
        rows.append([f"{k}.png", labels[k], *(cell(k) for cell in columns.values())])
    write_csv(folder / "set.csv", ["image", "label", *columns], rows)
    return folder / "set.csv"


def summary(run, paper, path, *words):
    code, out, err = run("study", paper, path, "--repeats", 1, "--json", *words)
    assert code == 0, err
    return json.loads(out)


def conditions(found):
    return list(dict.fromkeys((r["sample"], r["folds"]) for r in found["results"]))


def test_the_cells_study_prints_its_tables_and_writes_its_plots(run, tmp_path):
    write_image(tmp_path / "mask.png", np.pad(np.full((12, 12), 255, np.uint8), 2))
    path = manifest(tmp_path, classes=3, mask=lambda k: "mask.png", fold=lambda k: k % 2)
    code, out, _ = run("study", "hep2", path, "--repeats", 2, "-o", tmp_path / "out")
    assert code == 0
    assert "The fold column stands in for groups" in out

    found = json.loads((tmp_path / "out" / "hep2.json").read_text())
    assert conditions(found) == [("all 12", "random"), ("all 12", "grouped")]
    pair = [r for r in found["results"] if (r["curve"], r["x"]) == ("cut at 5 %", 8)][:2]
    cells = [f"{100 * r['mean']:.1f} ({100 * np.std(r['by_repeat'], ddof=1):.1f})" for r in pair]
    line = next(line for line in out.splitlines() if line.startswith("cut at 5 %, S = 8"))
    assert line.split()[-4:] == " ".join(cells).split()

    page = (tmp_path / "out" / "hep2.html").read_text()
    for name in "basic", "extended", "kept", "single", "choice", "chosen", "dendrogram":
        svg = (tmp_path / "out" / f"hep2-{name}.svg").read_text()
        assert ElementTree.fromstring(svg).tag.endswith("svg")
        assert svg in page


def test_the_polyps_study_draws_both_samples(run, tmp_path):
    path = manifest(tmp_path, per_class=32, size=24, group=lambda k: k % 2)
    found = summary(run, "polyp", path)
    assert [sample for sample, _ in conditions(found)[::2]] == ["30 + 30", "32 + 7", "all 64"]
    errors = [r["mean"] for r in found["results"] if r["experiment"] == "error"]
    assert len(errors) == 5 * 6
    assert np.mean(errors) < 0.3
    assert list(found["seconds_per_image"])[-2:] == ["COO-1", "COO-2"]


def test_deep_images_are_stretched_and_no_groups_is_said(run, tmp_path):
    path = manifest(tmp_path, pixels=lambda image: image.astype(np.uint16) * 16)
    found = summary(run, "polyp", path)
    assert conditions(found) == [("all 8", "random")]
    assert "Grouped folds cannot be made" in " ".join(found["remarks"])
    assert "each image is stretched" in " ".join(found["remarks"])


def test_a_channel_is_read_as_the_grey_image_and_jobs_change_nothing(run, tmp_path):
    grey = manifest(tmp_path / "grey")
    colour = manifest(tmp_path / "colour", pixels=lambda x: np.dstack([x.T, x, 255 - x]))
    expected = summary(run, "polyp", grey)
    found = summary(run, "polyp", colour, "--channel", "green", "--jobs", 2)
    assert (found["results"], found["raggedness"]) == (expected["results"], expected["raggedness"])


def test_the_cells_of_a_field_are_parted_only_by_random_folds(run, tmp_path):
    write_image(tmp_path / "cells.png", np.kron(np.uint8([[1, 2], [3, 4]]), np.ones((8, 8), "u1")))
    found = summary(run, "polyp", manifest(tmp_path, per_class=2, mask=lambda k: "cells.png"))
    assert conditions(found) == [("all 16", "random"), ("all 16", "grouped")]
    assert "keep each of 4 groups whole" in " ".join(found["remarks"])


def test_one_image_of_each_class_is_enough_to_run(run, tmp_path):
    found = summary(run, "hep2", manifest(tmp_path, per_class=1))
    assert {r["mean"] for r in found["results"] if r["measure"] == "error"} == {1}


@pytest.mark.parametrize("paper", ["hep2", "polyp"])
def test_all_bad_rows_are_named_and_nothing_is_written(run, tmp_path, paper):
    path = manifest(tmp_path)
    for name in "1.png", "5.png":
        (tmp_path / name).write_text("no picture")
    code, out, err = run("study", paper, path, "-o", tmp_path / "out")
    assert (code, out) == (2, "")
    assert "1.png" in err and "5.png" in err
    assert not (tmp_path / "out").exists()


def test_a_file_of_the_users_is_not_replaced(run, tmp_path):
    (tmp_path / "polyp.json").write_text("mine")
    code, out, err = run("study", "polyp", manifest(tmp_path), "-o", tmp_path)
    assert (code, out, (tmp_path / "polyp.json").read_text()) == (2, "", "mine")
    assert "polyp.json exists" in err


def test_a_feature_table_one_class_and_no_repeats_are_refused(run, tmp_path):
    (tmp_path / "table.csv").write_text("x,label\n1,a\n2,b\n")
    for words, message in [
        ([tmp_path / "table.csv"], "is a feature table; give images"),
        ([manifest(tmp_path, classes=1)], "only one class"),
        ([tmp_path / "set.csv", "--repeats", 0], "--repeats must be"),
    ]:
        code, _, err = run("study", "hep2", *words)
        assert code == 2
        assert message in err

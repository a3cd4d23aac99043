"""`evaluate --report`."""

import json
import re

import numpy as np
import pytest

from boolmodel import C45, cross_validate, load
from boolmodel.evaluation.folds import Folds
from boolmodel.evaluation.results import Evaluation
from boolmodel.files.images import write_image
from boolmodel.files.output import write_csv
from boolmodel.report.evaluation import worst_mistakes
from tests.report.pages import NASTY, Page, write_textures

QUICK = "--descriptor", "random-set", "--slices", 4


def test_the_report_is_whole_and_safe_and_changes_no_score(run, tmp_path):
    words = "evaluate", write_textures(tmp_path, masked=True), "--folds", 2, "--json"
    code, out, _ = run(*words, "--report", tmp_path / "r.html")
    assert (code, out) == run(*words)[:2]
    page, scores = Page(tmp_path / "r.html"), json.loads(out)
    page.check_safe()
    assert f"{100 * scores['mean_class_accuracy']:.1f} %" in page.text
    assert scores["folds"] in page.text
    assert "learnt from all 32 rows" in page.text and "not its own" in page.text
    assert page.tags.count("svg") == 4
    order = (
        "The verdict",
        "Recall is",
        "What the model goes by",
        "Samples of each class",
        "The worst mistakes",
        "Scores",
        "The model",
    )
    assert f"true class, predicted as\n{NASTY}\n" in page.text and "Precision is" in page.text
    assert "A scorecard gives points" in page.text
    assert sorted(order, key=page.text.index) == list(order)
    assert f"On average, {100 * scores['mean_class_accuracy']:.0f} % of the images" in page.text
    assert page.tags.count("img") >= 4 * 7
    assert str(tmp_path) not in page.text


def test_the_tree_drawn_is_the_one_that_train_learns(run, tmp_path):
    manifest = write_textures(tmp_path)
    run("evaluate", manifest, *QUICK, "--folds", 2, "--report", tmp_path / "r.html")
    run("train", manifest, *QUICK, "-o", tmp_path / "m.json")
    model = load(tmp_path / "m.json")
    titles = {name: feature.title for name, feature in model.declared.items()}
    drawn = model.model_.learner_.view("svg", titles=titles).strip()
    assert drawn.startswith("<svg") and drawn in (tmp_path / "r.html").read_text("utf-8")


def test_with_a_test_input_only_the_training_rows_are_learnt_from(run, tmp_path):
    write_csv(
        tmp_path / "a.csv", ["x", "label"], [(x, NASTY if x < 10 else "b") for x in range(20)]
    )
    write_csv(tmp_path / "b.csv", ["x", "label"], [(1, NASTY), *[(2.5, "b")] * 30])
    run(
        "evaluate",
        tmp_path / "a.csv",
        "--test",
        tmp_path / "b.csv",
        "--learner=c45",
        "--report",
        tmp_path / "r.html",
    )
    page = Page(tmp_path / "r.html")
    page.check_safe()
    assert "20 training rows only" in page.text and "x <= 9" in page.text
    assert "scorecard" not in page.text
    assert f"b, taken for\nclass\nconfidence\n{NASTY}\n100.0 %\ntest row 2" in page.text
    assert "img" not in page.tags


def test_an_ensemble_has_features_but_no_drawing(run, tmp_path):
    options = "--learner", "forest", "--trees", 5, "--folds", 2, "--repeats", 2
    run("evaluate", write_textures(tmp_path), *QUICK, *options, "--report", tmp_path / "r.html")
    page = Page(tmp_path / "r.html")
    page.check_safe()
    assert page.tags.count("svg") == 3 and "It has 5 trees" in page.text
    assert "Over 2 repeats" in page.text and "Yellow is the set measured" in page.text


def test_a_mistake_in_a_label_image_shows_the_right_region(run, tmp_path):
    """Each field has cells 3, 5 and 9. Only cell 5 of one dark field is bright."""
    labels = np.kron(np.array([[3, 5, 9]], np.uint8), np.pad(np.ones((8, 8), np.uint8), 9))
    write_image(tmp_path / "labels.png", labels)
    rows = [(f"{n}.png", "labels.png", "dark" if n < 8 else "bright") for n in range(16)]
    for n, (name, _, label) in enumerate(rows):
        odd = (labels == 5) * (n == 2) * 205
        write_image(tmp_path / name, np.full(labels.shape, n + 200 * (label == "bright")) + odd)
    write_csv(tmp_path / "set.csv", ["image", "mask", "label"], rows)
    options = "--preset", "c45", "--folds", 2
    run("evaluate", tmp_path / "set.csv", *options, "--report", tmp_path / "r.html")
    mistakes = Page(tmp_path / "r.html").text.partition("The worst mistakes")[2]
    assert re.findall(r"\d+\.png, region \d", mistakes) == ["2.png, region 5"]


@pytest.mark.parametrize("name", ["set.csv", "0.png", "test/set.csv", "test/0.png", "r.pdf", "."])
def test_a_bad_output_is_refused_before_the_work(run, tmp_path, name):
    manifest, test = write_textures(tmp_path), write_textures(tmp_path / "test", seed=1)
    (tmp_path / "1.png").write_text("The work would stop here.")
    code, out, err = run("evaluate", manifest, "--test", test, "--report", tmp_path / name)
    assert (code, out) == (2, "")
    assert re.search("would overwrite|is a folder|wrong ending", err)


def test_the_worst_mistakes_are_the_surest_over_all_repeats():
    untested = [np.nan] * 3
    first = [[1, 0, 0], [0.4, 0.6, 0], untested, [0.3, 0.7, 0]]
    second = [[1, 0, 0], [0.1, 0, 0.9], untested, [1, 0, 0]]
    folds = Folds(np.array([[0, 0, -1, 0]] * 2), None, None, None, "")
    result = Evaluation(
        None, np.array([*"abc"]), np.zeros(4, int), np.array([first, second]), folds, []
    )
    assert worst_mistakes(result, np.arange(4)) == [(1, "c", 0.9), (3, "b", 0.7)]


def test_an_evaluation_shows_itself_without_restyling_the_notebook(tmp_path):
    result = cross_validate(C45(), np.arange(20)[:, None], [NASTY] * 10 + ["b"] * 10, folds=2)
    (tmp_path / "cell.html").write_text(fragment := result._repr_html_(), "utf-8")
    Page(tmp_path / "cell.html").check_safe()
    style = re.search("<style>(.*)</style>", fragment, re.DOTALL)[1]
    selectors = ",".join(re.findall(r"([^{}]+)\{", style)).split(",")
    assert len(selectors) > 5 and all(s.strip().startswith(".boolmodel ") for s in selectors)
    assert f"accuracy {100 * result.mean_class_accuracy:.1f} %" in repr(result)


def test_lengths_are_in_microns_if_the_pixel_size_is_known(run, tmp_path):
    words = "evaluate", write_textures(tmp_path), "--descriptor", "haralick", "--distances", 2
    _, out, _ = run(*words, "--folds", 2, "--pixel-size", 0.25, "--report", tmp_path / "r.html")
    for text in out, Page(tmp_path / "r.html").text:
        assert "at 0.5 µm" in text and "2 px" not in text


def test_a_saved_model_is_reported_on_whole_fields(run, tmp_path):
    manifest = write_textures(tmp_path)
    labels = np.kron(np.uint8([[3, 7]]), np.pad(np.ones((30, 14), np.uint8), 1))
    write_image(tmp_path / "halves.png", labels)
    rows = [line.split(",", 1) for line in manifest.read_text().splitlines()[1:]]
    lines = [f"{image},halves.png,{label}" for image, label in rows]
    manifest.write_text("\n".join(["image,mask,label", *lines]))
    code, _, err = run("train", manifest, *QUICK, "-o", tmp_path / "m.json")
    assert code == 0, err
    words = "--model", tmp_path / "m.json", "--report", tmp_path / "r.html"
    code, _, err = run("evaluate", manifest, *words)
    assert code == 0, err
    page = Page(tmp_path / "r.html")
    page.check_safe()
    assert "the model that was scored" in page.text and page.tags.count("img") >= 4 * 7

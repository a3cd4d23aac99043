"""From files to scores, models and predictions, as a user goes."""

import csv
import io
import json
import multiprocessing
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from boolmodel import MinkowskiCurves, load, sample_textures, segment
from boolmodel.files.images import write_image

DISC = np.hypot(*np.mgrid[-24:24, -24:24]) < 20


@pytest.fixture
def manifest(tmp_path):
    images, labels = sample_textures(8, size=48)
    lines = ["image,mask,label,group"]
    write_image(tmp_path / "disc.png", DISC.astype(np.uint8))
    for k, (image, label) in enumerate(zip(images, labels, strict=True)):
        write_image(tmp_path / f"images/{label}/{k}.png", image)
        lines.append(f"images/{label}/{k}.png,disc.png,{label},g{k % 7}")
    (tmp_path / "set.csv").write_text("\n".join(lines))
    return tmp_path / "set.csv"


@pytest.fixture
def table(tmp_path):
    kinds = "blue,even", "red,odd", "green,even", "red,odd"
    rows = [f"{k % 7},{kinds[k % 4]}" for k in range(30)]
    (tmp_path / "table.csv").write_text("\n".join(["size,colour,label", *rows]))
    return tmp_path / "table.csv"


def succeed(run, *words):
    code, out, err = run(*words)
    assert code == 0, err
    return out


def scores(run, *words):
    return json.loads(succeed(run, "evaluate", *words, "--json"))


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text)))


def test_the_demo_learns(run):
    out = succeed(run, "demo")
    assert len(out.splitlines()) <= 40 and max(map(len, out.splitlines())) <= 100
    assert "\n  fine-sparse has " in out
    assert float(out.split("Mean class accuracy")[1].split()[0]) > 85


@pytest.mark.parametrize("suffix", ["csv", "arff"])
def test_features_then_evaluate_gives_what_evaluate_gives(run, manifest, suffix):
    table = manifest.with_name(f"features.{suffix}")
    succeed(run, "features", manifest, "-o", table)
    direct = scores(run, manifest, "--folds", 2, "--no-augment")  # A table has no pixels to spoil.
    through_table = scores(run, table, "--folds", 2)
    assert direct.pop("settings")["descriptors"][0]["kind"] == "minkowski"
    # Only images have a size and a brightness to score as baselines.
    direct = {k: v for k, v in direct.items() if not k.startswith(("size_", "brightness_"))}
    assert direct == {key: through_table[key] for key in direct}
    assert "each of the 7 groups kept whole" in direct["folds"]


def test_a_model_predicts_from_a_new_process(run, manifest):
    model, out = manifest.with_name("model.json"), manifest.with_name("out.csv")
    succeed(run, "train", manifest, "-o", model, "--descriptor", "haralick", "random-set")
    command = [sys.executable, "-m", "boolmodel", "predict", model, manifest, "-o", out]
    subprocess.run(command, check=True, capture_output=True)
    given, found = rows_of(manifest.read_text()), rows_of(out.read_text())
    assert list(found[0])[:4] == ["image", "predicted", "confidence", "review"]
    assert [row["image"] for row in found] == [row["image"] for row in given]
    assert sum(a["label"] == b["predicted"] for a, b in zip(given, found, strict=True)) >= 28


@pytest.mark.parametrize("method", multiprocessing.get_all_start_methods())
def test_jobs_change_nothing(run, manifest, method):
    succeed(run, "features", manifest, "-o", manifest.with_name("1.csv"))
    script = (
        f"import multiprocessing; multiprocessing.set_start_method({method!r}); "
        "from boolmodel.cli.main import main; raise SystemExit(main())"
    )
    words = "features", manifest, "-o", manifest.with_name("2.csv"), "--jobs", "2"
    subprocess.run([sys.executable, "-c", script, *words], check=True, capture_output=True)
    assert manifest.with_name("1.csv").read_bytes() == manifest.with_name("2.csv").read_bytes()


def test_all_bad_rows_are_named_at_once_and_nothing_is_written(run, manifest):
    folder = manifest.parent
    (folder / "text.png").write_text("not a picture")
    write_image(folder / "empty.png", np.zeros((48, 48), np.uint8))
    write_image(folder / "small.png", np.ones((9, 9), np.uint8))
    write_image(folder / "nan.npy", np.full((48, 48), np.nan))
    good = rows_of(manifest.read_text())[0]["image"]
    bad = ["text.png,", "gone.png,", f"{good},empty.png", f"{good},small.png", "nan.npy,"]
    manifest.write_text(manifest.read_text() + "".join(f"\n{row},x,g0" for row in bad))
    for command, output in ("features", folder / "out.csv"), ("train", folder / "out.json"):
        code, out, err = run(command, manifest, "-o", output)
        assert (code, out, output.exists()) == (2, "", False)
        assert all(f"set.csv, row {row}" in err for row in range(34, 39))


def test_no_input_is_overwritten(run, manifest):
    model = manifest.with_name("model.json")
    succeed(run, "train", manifest, "-o", model, "--preset", "hep2-paper")
    for *words, victim in [
        ("features", manifest, manifest),
        ("train", manifest, manifest.with_name("disc.png")),
        ("predict", model, manifest, model),
        ("show", model, model),
    ]:
        before = victim.read_bytes()
        assert run(*words, "-o", victim)[0] == 2
        assert victim.read_bytes() == before


def test_the_same_picture_under_two_names_is_not_tested_on_itself(run, tmp_path):
    rng = np.random.default_rng(0)
    lines = ["image,mask,label"]
    for k in range(30):
        noise = rng.integers(0, 256, (48, 48), np.uint8)
        for copy in range(3):
            write_image(tmp_path / f"{k}-{copy}.png", noise)
            write_image(tmp_path / f"m{copy}.png", np.roll(DISC, copy).astype(np.uint8))
            lines.append(f"{k}-{copy}.png,m{copy}.png,{k % 2}")
    (tmp_path / "set.csv").write_text("\n".join(lines))
    assert "60 repeated images" in scores(run, tmp_path / "set.csv", "--folds", 2)["folds"]


def test_the_model_remembers_its_channel(run, tmp_path):
    rng = np.random.default_rng(0)
    for k, (image, label) in enumerate(zip(*sample_textures(5), strict=True)):
        noise = rng.integers(0, 256, image.shape, np.uint8)
        write_image(tmp_path / f"in/{label}/{k}.png", np.dstack([noise, noise.T, image]))
    model = tmp_path / "model.json"
    succeed(run, "train", tmp_path / "in", "-o", model, "--channel", "blue", "--min-cases", 1)
    for words, all_right in ((), True), (("--channel", "red"), False):
        found = rows_of(succeed(run, "predict", model, tmp_path / "in", *words))
        assert all(row["predicted"] == row["image"].split("/")[0] for row in found) == all_right


def field(smooth, seed):
    """Sixteen round cells, smooth or speckled, with a label image such as any tool makes."""
    rng = np.random.default_rng(seed)
    y, x = np.mgrid[:280, :280]
    cells = np.hypot(y % 70 - 35, x % 70 - 35) < 18
    speckles = 0 if smooth else 70 * np.kron(rng.random((70, 70)) < 0.3, np.ones((4, 4)))
    image = 20 + cells * (120 + speckles) + rng.normal(0, 3, y.shape)
    return image.astype(np.uint8), segment(image).labels.astype(np.uint8)


def test_fields_get_a_verdict_by_vote(run, tmp_path):
    lines = ["image,mask,label"]
    for k in range(4):
        image, labels = field(k % 2, k)
        write_image(tmp_path / f"fields/{k}.png", image)
        write_image(tmp_path / f"labels{k}.png", labels)
        lines.append(f"fields/{k}.png,labels{k}.png,{'smooth' if k % 2 else 'speckled'}")
    write_image(tmp_path / "fields/blank.png", np.full((280, 280), 20, np.uint8))
    manifest, model, cells = (tmp_path / name for name in ("set.csv", "model.json", "cells.csv"))
    manifest.write_text("\n".join(lines))
    result = scores(run, manifest, "--folds", 2)
    assert (result["rows"], "4 groups kept whole" in result["folds"]) == (64, True)

    succeed(run, "train", manifest, "-o", model, "--learner", "forest", "--trees", 30)
    for source in manifest, tmp_path / "fields":
        found = rows_of(succeed(run, "predict", model, source, "--regions", cells))
        assert [row["predicted"] for row in found[:4]] == ["speckled", "smooth"] * 2
        assert (found[1]["regions"], found[1]["votes_smooth"]) == ("16", "16")
        assert len(rows_of(cells.read_text())) == 64
    assert (found[4]["predicted"], found[4]["regions"]) == ("", "0")
    assert len(rows_of(succeed(run, "predict", model, tmp_path / "fields/blank.png"))) == 1


def test_columns_are_matched_by_name(run, table):
    model, new = table.with_name("model.json"), table.with_name("new.csv")
    succeed(run, "train", table, "-o", model, "--preset", "c45")
    new.write_text("Colour;size\nred;1,5\nblue;\n")
    found = rows_of(succeed(run, "predict", model, new))
    assert [(row["row"], row["predicted"]) for row in found] == [("1", "odd"), ("2", "even")]
    new.write_text("size,shade\n1,red\n")
    code, _, err = run("predict", model, new)
    assert (code, "'colour'" in err) == (2, True)


@pytest.mark.parametrize(
    ("form", "expected"),
    [
        ("text", "no: even (15 examples, 0 wrong)"),
        ("rules", "> 0\nthen odd  (cover 15, accuracy 100.0 %)"),
        ("dot", "digraph"),
        ("svg", "<svg"),
        ("importance", "100.0 %  colour"),
    ],
)
def test_show(run, table, form, expected):
    succeed(run, "train", table, "-o", table.with_name("model.json"))
    assert expected in succeed(run, "show", table.with_name("model.json"), "--format", form)


def test_compare_uses_the_folds_of_evaluate(run, manifest):
    words = manifest, "--folds", 2, "--seed", 3, "--descriptor", "haralick"
    compared = json.loads(succeed(run, "compare", *words, "--learners", "c45", "mdl", "--json"))
    for name, result in compared.items():
        assert (
            result["confusion_matrix"] == scores(run, *words, "--learner", name)["confusion_matrix"]
        )
    assert "always the majority" in succeed(run, "compare", *words, "--learners", "id3")


def test_train_and_test(run, manifest, table):
    for k, (image, label) in enumerate(zip(*sample_textures(2, size=48, rng=1), strict=True)):
        write_image(manifest.parent / f"new/{label}/{k}.png", image)
    result = scores(run, manifest.parent / "images", "--test", manifest.parent / "new")
    assert result["folds"] == "trained on 32 rows and tested on 8 others"
    table.with_name("new.csv").write_text("colour,size,label\nred,1,odd\nblue,1,other\n")
    assert scores(run, table, "--test", table.with_name("new.csv"))["error_rate"] == 0.5
    assert np.sum(scores(run, table, "--test-share", 0.2)["confusion_matrix"]) == 6


def test_options_reach_the_model(run, manifest):
    model = manifest.with_name("model.json")
    words = "--preset", "polyp-paper", "--slices", 6, "--min-cases", 3, "--outliers", "clip"
    succeed(run, "train", manifest, "-o", model, *words)
    settings = load(model).get_params()
    assert (settings["descriptor__slices"], settings["descriptor__normalize"]) == (6, "none")
    assert (settings["learner__balance"], settings["learner__outliers"]) == ("sample", "clip")
    assert settings["learner__learner__pruning"] == "reduced-error"
    assert settings["learner__learner__min_cases"] == 3


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (("--slices", 4), "--slices has no effect"),
        (("--trees", 4), "--trees has no effect"),
        (("--descriptor", "lbp"), "one of minkowski"),
        (("--descriptor", "haralick"), "is a feature table"),
        (("--descriptor", "random-set", "--slices", 9999), "from 1 to 256"),
        (("--jobs", 0), "--jobs must be"),
        (("--seed", -1), "from 0"),
    ],
)
def test_senseless_options_exit_2(run, table, words, message):
    code, out, err = run("evaluate", table, *words)
    assert (code, out, message in err) == (2, "", True)


def test_one_class_exits_2(run, table):
    table.write_text("size,label\n1.5,a\n2.5,a\n")
    assert "only one class" in run("train", table, "-o", table.with_name("m.json"))[2]


@pytest.mark.parametrize(
    ("manifest_path", "least"), [("hep2/cells.csv", 0.62), ("kth-tips/textures.csv", 0.8)]
)
def test_the_default_tree_keeps_its_accuracy_on_real_images(run, data, manifest_path, least):
    assert scores(run, data / manifest_path)["mean_class_accuracy"] >= least


def test_the_order_of_a_manifest_of_cells_is_kept(run, tmp_path):
    for k in range(2):
        for name, picture in zip(("field", "labels"), field(k, k), strict=True):
            write_image(tmp_path / f"{name}{k}.png", picture)
    rows = [f"field{k}.png,labels{k}.png,{value}" for k in range(2) for value in range(1, 9)]
    tables = []
    for listed in rows, rows[::2] + rows[1::2]:
        (tmp_path / "cells.csv").write_text("\n".join(["image,mask,mask_value", *listed]))
        succeed(run, "features", tmp_path / "cells.csv", "-o", tmp_path / "out.csv")
        tables.append((tmp_path / "out.csv").read_text().splitlines()[1:])
    assert tables[1] == tables[0][::2] + tables[0][1::2]


def test_the_folder_that_segment_wrote_is_read_through_its_manifest(run, tmp_path):
    for k in range(4):
        write_image(tmp_path / f"in/{'ab'[k % 2]}/{k}.png", field(k % 2, k)[0])
    succeed(run, "segment", tmp_path / "in", "-o", tmp_path / "out")
    result = scores(run, tmp_path / "out", "--folds", 2)
    assert (result["classes"], result["rows"]) == (["a", "b"], 64)
    assert "repeat" not in result["folds"]


@pytest.mark.parametrize("name", ["0_mask.png", "mask_0.png"])
def test_one_image_gets_the_mask_beside_it(run, manifest, name):
    model, image = manifest.with_name("model.json"), next(manifest.parent.glob("images/*/0.png"))
    succeed(run, "train", manifest, "-o", model, "--learner", "forest", "--trees", 20)
    write_image(image.with_name(name), DISC)
    listed, alone = (rows_of(succeed(run, "predict", model, x))[0] for x in (manifest, image))
    assert alone | {"group": "g0"} == listed | {"image": str(image)}


def test_a_patient_number_is_not_learnt_from(run, table):
    table.write_text(
        "patient,x,label\n" + "".join(f"{k // 5},{k % 2},{k // 20}\n" for k in range(40))
    )
    code, out, err = run("evaluate", table, "--json")
    assert (code, "8 groups, from the column 'patient'" in err) == (0, True)
    assert "patient" not in json.loads(out)["runs_using"]


def test_a_label_column_of_names_is_refused(run, table):
    table.write_text("Label,x,kind\n" + "".join(f"{k}.tif,{k / 3},{k % 2}\n" for k in range(20)))
    assert "either 'label' or 'kind'" in run("evaluate", table)[2]


def test_a_test_set_needs_masks_if_the_training_set_has_them(run, manifest):
    assert "masks for both" in run("evaluate", manifest, "--test", manifest.parent / "images")[2]


def test_a_reader_that_leaves_early_costs_no_file(manifest, tmp_path):
    report = tmp_path / "report.html"
    words = [sys.executable, "-u", "-m", "boolmodel", "evaluate", manifest, "--report", report]
    with subprocess.Popen(words, stdout=subprocess.PIPE) as process:
        process.stdout.close()
    assert report.read_text().rstrip().endswith("</html>")


def test_superseded_features_are_written_on_request_and_serve_an_old_model(run, manifest):
    live, whole = manifest.with_name("live.csv"), manifest.with_name("whole.csv")
    succeed(run, "features", manifest, "-o", live)
    succeed(run, "features", manifest, "-o", whole, "--superseded")
    few, many = rows_of(live.read_text())[0], rows_of(whole.read_text())[0]
    declared = MinkowskiCurves().features_by_name()
    assert few.items() <= many.items() and declared.keys() <= many.keys()
    assert many.keys() - few.keys() == {name for name in declared if declared[name].superseded}

    model = Path(__file__).parents[1] / "files/released/version1-tree.json"
    from_images, from_table = (
        rows_of(succeed(run, "predict", model, x)) for x in (manifest, whole)
    )
    for column in (name for name in from_table[0] if name.startswith("p_")):
        assert [row[column] for row in from_table] == [row[column] for row in from_images]
    code, _, err = run("predict", model, live)
    assert code == 2 and "--superseded" in err

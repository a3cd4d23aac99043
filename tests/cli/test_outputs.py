"""No output destroys work, a bad row costs only itself, and a project can be moved."""

import csv
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from boolmodel import TextureClassifier, read_dataset, sample_textures
from boolmodel.files.images import write_image

TABLE_WRITERS = [
    "predict m.json set -o",
    "predict m.json set --regions",
    "features set --descriptor haralick -o",
    "evaluate set --model m.json --predictions",
    "measure set/a/0.png --threshold otsu --no-curves -o",
]


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("original")
    for k, image in enumerate(sample_textures(per_class=3, size=24)[0]):
        write_image(folder / f"set/{'ab'[k // 6]}/{k}.png", image)
    TextureClassifier().fit(read_dataset(folder / "set")).save(folder / "m.json")
    return folder


@pytest.fixture(autouse=True)
def project(original, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(original, tmp_path / "project"))
    return tmp_path / "project"


def rows_of(path):
    return list(csv.DictReader(Path(path).read_text("utf-8").splitlines()))


def assert_kept(run, command, name):
    before = Path(name).read_bytes()
    code, out, err = run(*command.split(), name)
    assert (code, out, Path(name).read_bytes()) == (2, "", before)
    assert err.startswith(f"boolmodel: error: {name} ")


@pytest.mark.parametrize("command", TABLE_WRITERS)
@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("image,label\nx.png,polyp\n", "utf-8"),
        ("Bild;Befund\r\nx.png;größer\r\n", "cp1252"),
        ("image\tlabel\r\nx.png\t1\r\n", "utf-16"),
        ("area,y\n1.5,0\n", "utf-8"),
    ],
)
def test_no_command_replaces_a_persons_table(run, command, text, encoding):
    Path("mine.csv").write_bytes(text.encode(encoding))
    assert_kept(run, command, "mine.csv")


@pytest.mark.parametrize("command", TABLE_WRITERS)
@pytest.mark.parametrize("column", ["label", "predicted", "my call"])
def test_an_output_is_replaced_until_a_class_is_typed_into_it(run, command, column):
    assert [run(*command.split(), "out.CSV")[0] for _ in range(2)] == [0, 0]
    rows = rows_of("out.CSV")
    rows[-1][column] = "a" if rows[-1].get(column) == "b" else "b"
    with Path("out.CSV").open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[-1])
        writer.writeheader()
        writer.writerows(rows)
    assert_kept(run, command, "out.CSV")


@pytest.mark.parametrize(
    "command",
    [
        *(f"{words} out.csv" for words in TABLE_WRITERS),
        "features set --descriptor haralick -o out.arff",
        "simulate --size 32 -o out.npy",
        "show m.json -o out.txt",
        "show m.json --format rules -o out.txt",
        "show m.json --format svg -o out.svg",
    ],
)
def test_a_placeholder_and_a_copied_output_are_replaced(run, command):
    *words, name = command.split()
    Path(name).write_text("old\n")
    assert run(*words, name)[0] == 0
    assert run(*words, shutil.copy(name, f"copy-{name}"))[0] == 0
    assert not list(Path().glob(".*"))


@pytest.mark.parametrize("name", ["other.json", "other", "other.html", "other.csv"])
@pytest.mark.parametrize(
    "command", ["predict m.json set --report", "show m.json -o", *TABLE_WRITERS]
)
def test_a_model_is_kept_under_any_name(run, command, name):
    shutil.copy("m.json", name)
    assert_kept(run, command, name)


def test_labels_added_to_the_features_of_unlabelled_images_stay(run):
    words = ["features", "set/a", "--descriptor", "haralick", "-o", "out.csv"]
    assert run(*words)[0] == 0
    header, *rows = Path("out.csv").read_text().splitlines()
    typed = "\n".join([f"{header},label", *(f"{row},polyp" for row in rows)]).encode()
    Path("out.csv").write_bytes(typed)
    assert (run(*words)[0], Path("out.csv").read_bytes()) == (2, typed)


def test_train_replaces_a_model_and_no_other_json(run):
    assert run("train", "set", "-o", "m.json")[0] == 0
    Path("outlines.json").write_text('{"shapes": [{"label": "polyp"}]}')
    assert_kept(run, "train set -o", "outlines.json")


@pytest.mark.parametrize("command", ["explain m.json set/a/0.png -o", "simulate --size 32 -o"])
def test_a_picture_replaces_its_own_and_no_users_image(run, command):
    assert [run(*command.split(), "own.PNG")[0] for _ in range(2)] == [0, 0]
    assert_kept(run, command, "set/b/7.png")


@pytest.mark.parametrize(
    "words",
    [
        "train gone -o m.xlsx",
        "predict gone gone -o out.json",
        "predict gone gone --groups out.html",
        "show gone --format svg -o tree.png",
        "show gone -o tree.svg",
        "features gone -o t.tsv",
        "simulate -o discs.jpg",
    ],
)
def test_an_ending_must_fit_the_content(run, words):
    code, _, err = run(*words.split())
    assert code == 2 and "wrong ending" in err


@pytest.mark.skipif(not Path("/dev/stdout").exists(), reason="needs /dev/stdout")
def test_standard_output_can_be_named():
    words = sys.executable, "-m", "boolmodel", "show", "m.json", "-o", "/dev/stdout"
    named, plain = (subprocess.check_output(w) for w in (words, words[:-2]))
    assert named == plain


@pytest.mark.parametrize(
    "words",
    [
        "train set -o n.json",
        "evaluate set --model m.json",
        "evaluate set --folds 2",
        "compare set --folds 2 --learners c45",
        "features set -o t.csv",
    ],
)
def test_what_was_read_is_said_first_and_once(run, words):
    code, _, err = run(*words.split())
    assert code == 0 and err.startswith("Read 12 rows") and err.count("a (6), b (6)") == 1


BAD_ROWS = (
    "image,pixel_size,group\nset/a/0.png,,P\n,,P\ngone.png,,P\nset/a/1.png,wide,P\nset/b/6.png,,P\n"
)


def test_a_bad_row_costs_only_itself_in_predict(run):
    Path("new.csv").write_text(BAD_ROWS)
    outputs = "-o out.csv --regions cells.csv --groups calls.csv --report out.html"
    for _ in range(2):
        code, _, err = run("predict", "m.json", "new.csv", *outputs.split())
        assert code == 2 and all(f"new.csv, row {k}" in err for k in (3, 4, 5))
    assert [bool(row["p_a"]) for row in rows_of("out.csv")] == [True, False, False, False, True]
    assert [row["image"] for row in rows_of("cells.csv")] == ["set/a/0.png", "set/b/6.png"]


def test_a_bad_row_of_a_feature_table_costs_only_itself(run):
    Path("t.csv").write_text(
        "x,y,label\n" + "".join(f"{k / 2},0.5,{'ab'[k // 15]}\n" for k in range(30))
    )
    assert run("train", "t.csv", "-o", "t.json", "--learner", "c45")[0] == 0
    Path("new.csv").write_text("x,y,group\n1,2,P\noops,2,P\n3\n14,1,Q\n")
    outputs = "-o out.csv --groups calls.csv --report out.html"
    code, _, err = run("predict", "t.json", "new.csv", *outputs.split())
    assert code == 2 and "row 3, column 'x'" in err and "row 4" in err
    answers = [(row["predicted"], bool(row["p_a"])) for row in rows_of("out.csv")]
    assert answers == [("a", True), ("", False), ("", False), ("b", True)]
    assert [run("explain", "t.json", "new.csv", "--row", k)[0] for k in (1, 2)] == [0, 2]
    assert run("evaluate", "new.csv", "--model", "t.json", "--target", "group")[0] == 2


def test_a_bad_row_costs_only_itself_in_map(run):
    Path("new.csv").write_text(BAD_ROWS)
    code, _, err = run("map", "m.json", "new.csv")
    assert code == 2 and all(f"new.csv, row {k}" in err for k in (3, 4, 5))
    assert {path.name[0] for path in Path("maps").glob("*.npy")} == {"0", "6"}


def test_a_bad_frame_costs_only_itself_in_map(run):
    Path("set/a/1.png").write_text("no image")
    write_image("set/a/2.png", [[1, 2], [3, 4]])
    for k in 0, 1, 2, 4, 5:
        write_image(
            f"masks/{k}.png", [[k != 2] * 2] * 2 if k == 2 else [[True] * 12 + [False] * 12] * 24
        )
    code, _, err = run("map", "m.json", "set/a", "gone.png", "--masks", "masks", "--class", "a")
    assert code == 2 and all(f"{name}.png" in err for name in (1, 2, 3, "gone"))
    assert [row["image"] for row in rows_of("maps/scores.csv")] == ["0.png", "4.png", "5.png"]


@pytest.mark.parametrize("source", ["set", "set/a/0.png", "full.csv"])
def test_the_regions_of_inputs_with_full_paths_move_with_the_project(run, project, source):
    Path("full.csv").write_text(f"image\n{project}/set/a/0.png\n")
    assert run("predict", "m.json", project / source, "--regions", "out/cells.csv")[0] == 0
    moved = Path(shutil.move(project, project.parent / "far" / "away"))
    assert read_dataset(moved / "out/cells.csv")[0].image.samefile(moved / "set/a/0.png")

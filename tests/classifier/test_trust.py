"""An answer is withheld or marked where it cannot be trusted."""

import csv
import io
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import boolmodel as bm
from boolmodel.classifier.arguments import as_dataset
from boolmodel.classifier.predict import vote
from boolmodel.files.images import write_image
from boolmodel.files.output import write_csv

pytestmark = pytest.mark.filterwarnings("ignore::boolmodel.errors.Note")

RNG = np.random.default_rng(0)
IMAGES, LABELS = bm.sample_textures(25, size=48)
NEW, NEW_LABELS = bm.sample_textures(10, size=48, rng=1)
DISC = np.hypot(*(np.mgrid[:48, :48] - 23.5)) < 18
STRANGERS = {
    "black": np.zeros((48, 48), np.uint8),
    "white": np.full((48, 48), 255, np.uint8),
    "noise": RNG.integers(0, 256, (48, 48), np.uint8),
    "stripes": np.tile(np.repeat(np.uint8([90, 160]), 4), (48, 6)),
    "ramp": np.tile(np.arange(80, 176, 2, dtype=np.uint8), (48, 1)),
    "faint": IMAGES[0] // 8,
    "tiny": IMAGES[0][:3, :3],
}


@pytest.fixture(scope="module")
def model():
    return bm.TextureClassifier().fit(IMAGES, LABELS)


def rows(text):
    return list(csv.DictReader(io.StringIO(text)))


def wrong(answers, labels):
    return sum(
        found not in (None, label) for found, label in zip(answers.predicted, labels, strict=True)
    )


def test_new_images_of_known_textures_are_answered(model):
    assert model.classify(NEW).review.count("unfamiliar") <= 2


@pytest.mark.parametrize("name", STRANGERS)
def test_a_stranger_gets_no_class_and_a_cause(model, name):
    answers, why = model.classify([STRANGERS[name]]), bm.explain(model, STRANGERS[name])
    assert (answers.predicted, answers.review, why.label) == ([None], ("unfamiliar",), None)
    assert answers.causes[0] and why.cause == answers.causes[0]
    with pytest.warns(bm.errors.Note, match="unfamiliar"):
        assert model.predict([STRANGERS[name]])[0] in LABELS


@pytest.mark.parametrize("side", [24, 96])
def test_another_magnification_gets_no_wrong_class(model, side):
    resized = [np.array(Image.fromarray(x).resize((side, side), Image.BICUBIC)) for x in NEW]
    assert wrong(model.classify(resized), NEW_LABELS) <= 2


def test_a_larger_cut_of_a_known_texture_is_answered(model):
    images, labels = bm.sample_textures(5, size=96, rng=2)
    assert np.mean(np.array(model.classify(images).predicted) == labels) >= 0.8


def test_a_model_of_masked_regions_needs_masks():
    model = bm.TextureClassifier().fit(IMAGES, LABELS, [DISC] * len(IMAGES))
    for segment in None, False:
        assert "no mask" in model.classify(NEW[:1], segment=segment).causes[0]
    with pytest.raises(bm.BoolmodelError, match="give its mask"):
        model.predict(NEW[:1])


def tones(*means):
    return [
        RNG.normal(mean, 12, (24, 24, *np.shape(mean))).astype(np.uint8)
        for mean in means
        for _ in range(15)
    ]


def test_grey_and_colour_are_not_mixed_up():
    labels, coloured, grey = (
        ["a"] * 15 + ["b"] * 15,
        tones((160, 80, 80), (80, 120, 80)),
        tones(90, 170),
    )
    of_colour, of_grey = (bm.TextureClassifier().fit(x, labels) for x in (coloured, grey))
    for model, images in (
        (of_colour, grey),
        (of_grey, [np.dstack([x, x // 2, x // 3]) for x in grey]),
    ):
        assert not any(model.classify(images).predicted)
    green = [np.dstack([0 * x, x, 0 * x]) for x in grey]  # These become grey without loss.
    assert of_grey.classify(green).predicted == labels


@pytest.mark.parametrize("bits", [10, 12, 14, 15])
def test_fewer_bits_in_a_16_bit_file_are_not_taken_for_darkness(bits):
    images, labels = tones(50, 100), ["a"] * 15 + ["b"] * 15
    model = bm.TextureClassifier().fit(images, labels)
    with pytest.raises(bm.BoolmodelError, match="another scale"):
        model.classify([x.astype(np.uint16) << (bits - 8) for x in images])
    assert model.classify([x * np.uint16(257) for x in images]).predicted == labels


def test_a_doubtful_answer_is_marked_and_keeps_its_class():
    model = bm.TextureClassifier(learner=bm.C45()).fit(bm.read_dataset(_table(("a", 3), ("b", 2))))
    dataset = bm.read_dataset(_table(("a", 1), ("b", 1)))
    marks = [model.classify(dataset, min_confidence=p).review[0] for p in (None, 0.6, 0.61)]
    assert marks == ["unsure", "", "unsure"] and model.classify(dataset).predicted == ["a", "a"]


@pytest.fixture(autouse=True)
def inside(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def _table(*counts):
    write_csv("t.csv", ["x", "label"], [(0.5, label) for label, n in counts for _ in range(n)])
    return "t.csv"


def write_set(images=IMAGES[::4], labels=LABELS[::4]):
    for k, image in enumerate(images):
        write_image(f"{k}.png", image)
    write_csv("set.csv", ["image", "label"], [(f"{k}.png", y) for k, y in enumerate(labels)])


def test_one_unreadable_image_costs_one_row(run, model):
    write_set()
    model.save("m.json")
    sound = rows(run("predict", "m.json", "set.csv")[1])
    Path("5.png").write_text("no picture")
    code, out, err = run("predict", "m.json", "set.csv")
    found = rows(out)
    assert code == 2 and "5.png" in err and "5.png" in found[5]["cause"]
    assert found[5]["predicted"] == "" and found[:5] + found[6:] == sound[:5] + sound[6:]


@pytest.mark.parametrize(
    ("trained", "measured"), [("32", "8"), ("8", "32"), ("8", "16"), ("8", "8")]
)
@pytest.mark.parametrize("source", ["set.csv", "first.csv"])
def test_a_table_must_have_the_models_settings(run, trained, measured, source):
    write_set()
    for name, levels in ("first.csv", trained), ("second.csv", measured):
        run("features", "set.csv", "--descriptor", "haralick", "--levels", levels, "-o", name)
    options = ["--descriptor", "haralick", "--levels", trained] * (source == "set.csv")
    run("train", source, *options, "-o", "m.json")
    code, _, err = run("predict", "m.json", "second.csv")
    assert (code, "were measured with" in err) == ((0, False) if trained == measured else (2, True))


def field(cells, zoom=1):
    """Nine cells on a black ground, and their label image."""
    image = np.block([[cell * DISC for cell in cells[k : k + 3]] for k in (0, 3, 6)])
    labels = np.kron(np.arange(1, 10, dtype=np.uint8).reshape(3, 3), DISC)
    return [np.kron(each, np.ones((zoom, zoom), np.uint8)) for each in (image, labels)]


@pytest.fixture(scope="module")
def of_cells():
    return bm.TextureClassifier().fit([x * DISC for x in IMAGES], LABELS, [DISC] * len(IMAGES))


@pytest.mark.parametrize("zoom", [1, 2])
def test_a_cell_gets_the_same_answer_by_every_route(run, of_cells, zoom):
    of_cells.save("m.json")
    write_image("field.png", field(NEW, zoom)[0])
    err = run("predict", "m.json", "field.png", "--regions", "out/regions.csv")[2]
    run("segment", "field.png", "-o", "cells")
    found = [rows(Path("out/regions.csv").read_text())]
    found += [
        rows(run("predict", "m.json", path)[1]) for path in ("cells/cells.csv", "out/regions.csv")
    ]
    answers = [[(row["predicted"], row["p_fine-dense"]) for row in each] for each in found]
    assert len(answers[0]) >= 6 and answers[0] == answers[1] == answers[2]
    assert ("are scaled by" in err) == (zoom == 2)


def test_fields_and_groups_get_calls_that_show_a_mixture(of_cells):
    a, b = IMAGES[:25], IMAGES[-25:]
    noise = [STRANGERS["noise"]] * 9
    for k, cells in enumerate([a[:9], a[9:14] + b[:4], b[4:13], noise]):
        for name, picture in zip(("field", "labels"), field(cells), strict=True):
            write_image(f"{name}{k}.png", picture)
    listed = [(f"field{k}.png", f"labels{k}.png", patient) for k, patient in enumerate("ppqr")]
    write_csv("set.csv", ["image", "mask", "patient"], listed)
    answers = of_cells.classify(bm.read_dataset("set.csv"))
    assert answers.predicted == [LABELS[0], LABELS[0], LABELS[-1], None]
    assert answers.mixed == ((), (LABELS[-1],), (), ())
    calls = answers.by_group().columns()
    assert (calls["group"], calls["regions"]) == (["p", "q", "r"], [18, 9, 9])
    assert calls["predicted"] == [LABELS[0], LABELS[-1], None]


def test_a_version_1_model_finds_nothing_unfamiliar():
    model = bm.load(Path(__file__).parents[1] / "files/released/version1-tree.json")
    answers = model.classify([STRANGERS["noise"]], [DISC])
    assert answers.review == ("",) and answers.predicted[0] is not None


@pytest.mark.parametrize(("strangers", "mark"), [(1, ""), (2, "unfamiliar")])
def test_a_group_gets_no_class_from_half_unfamiliar_on(model, strangers, mark):
    images = [STRANGERS["noise"]] * strangers + list(IMAGES[: 4 - strangers])
    answers = model.classify(as_dataset(images, groups=["p"] * 4), min_confidence=0)
    assert answers.review.count("unfamiliar") == strangers
    assert answers.by_group().review == (mark,)


def test_votes_decide_and_probabilities_break_a_tie():
    assert vote(np.array([[0.51, 0.49], [0.51, 0.49], [0, 1]]))[0] == 0
    assert vote(np.array([[0.6, 0.4], [0.1, 0.9]]))[0] == 1


def test_a_field_that_was_learnt_from_is_not_scaled():
    fields = [field(IMAGES[9 * k :], 2 if k == 10 else 1) for k in range(11)]
    images, masks = zip(*fields, strict=True)
    model = bm.TextureClassifier(bm.Haralick()).fit(images, LABELS[:99:9], masks)
    assert {s.appearance.zoom for s in model.classify(images, masks).by_region.samples} == {1}


def test_a_table_must_be_of_the_models_channel(run):
    write_set([np.dstack([x, x.T, x]) for x in IMAGES[::4]])
    run("train", "set.csv", "--channel", "red", "-o", "m.json")
    for channel, code in ("green", 2), ("0", 0):
        run("features", "set.csv", "--channel", channel, "-o", "t.csv")
        assert run("predict", "m.json", "t.csv")[0] == code


def test_an_array_gives_the_models_channel_as_a_file_does():
    model = bm.TextureClassifier(channel="green").fit(IMAGES, LABELS)
    coloured = [np.dstack([255 - x, x, x.T]) for x in NEW]
    assert np.array_equal(model.predict_proba(coloured), model.predict_proba(NEW))


def test_one_image_on_another_scale_costs_one_row():
    images, labels = tones(50, 100), ["a"] * 15 + ["b"] * 15
    answers = (
        bm.TextureClassifier().fit(images, labels).classify([*images, images[0] * np.uint16(16)])
    )
    assert answers.predicted == [*labels, None] and "another scale" in answers.causes[-1]


def test_an_inverted_mask_or_image_gets_no_class(of_cells):
    cell = NEW[0] * DISC
    assert of_cells.classify([255 - cell, cell], [DISC, ~DISC]).predicted == [None, None]


def test_a_call_of_unsure_votes_is_unsure(of_cells):
    image, labels = field(IMAGES)
    assert of_cells.classify([image], [labels], min_confidence=1).review == ("unsure",)


def test_numeric_classes_are_scored_against_a_files_text():
    numbers = [k // 25 for k in range(100)]
    write_set(IMAGES[::10], numbers[::10])
    assert bm.TextureClassifier().fit(IMAGES, numbers).score(bm.read_dataset("set.csv")) >= 0.9


@pytest.mark.parametrize("dye", range(3))
def test_the_traces_beside_one_dye_are_not_learnt(dye):
    """Each class has a faint tint of its own, as when each came from another camera."""
    images, labels = bm.sample_textures(per_class=8, size=32)

    def offered_colour(strength):
        tints = {name: strength * k / 4 for k, name in enumerate(sorted(set(labels)))}
        tinted = [
            np.uint8(image[..., None] * np.roll([1, tints[label], 0], dye))
            for image, label in zip(images, labels, strict=True)
        ]
        learner = bm.TextureClassifier().fit(tinted, labels).model_.learner_
        return any("colour" in attribute.name for attribute in learner.attributes_)

    assert not offered_colour(0.15)
    assert offered_colour(0.8)

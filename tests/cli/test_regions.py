import csv
from pathlib import Path

import numpy as np
import pytest

from boolmodel.files.images import read_image, write_image
from boolmodel.files.inputs import read_input
from boolmodel.files.samples import load_samples
from boolmodel.regions.cells import segment_as_paper
from tests.regions.fields import discs, endoscope_frame, photograph

TRUTH = discs((90, 130), [(25, 30), (60, 80), (45, 127)], 12)
FIELD = photograph(90.0 * (TRUTH > 0)).astype(np.uint8)


@pytest.fixture(autouse=True)
def in_a_fresh_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def rows(path):
    return list(csv.DictReader(Path(path).read_text(encoding="utf-8").splitlines()))


def snapshot():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


def test_class_folders_give_a_manifest_that_reads_back(run):
    write_image("fields/fine/1.png", FIELD)
    write_image("fields/=coarse/1.png", FIELD[::-1])
    code, out, _ = run("segment", "fields", "-o", "out")
    assert code == 0
    assert "whole cells 4, cut cells left out 2" in out
    samples = read_input("out/cells.csv")
    known = [(sample.label, sample.group) for sample in samples]
    assert known == [("=coarse", "=coarse-1")] * 2 + [("fine", "fine-1")] * 2
    for sample, (image, labels) in zip(samples, load_samples(samples), strict=True):
        assert labels.max() == 3
        assert image[labels == sample.mask_value].mean() > 80
        assert not (labels[:, -1] == sample.mask_value).any()
    assert read_image("out/overlays/fine-1.png").shape == (90, 130, 3)


def test_a_manifests_groups_and_folds_are_carried(run):
    write_image("é.png", FIELD)
    Path("in.csv").write_text("Image;Label;Group;Fold\n" + "é.png;x;Zoë;2\n" * 2, "cp1252")
    assert run("segment", "in.csv", "-o", "out", "--encoding", "cp1252")[0] == 0
    common = {
        "image": "../é.png",
        "mask": "labels/é.png",
        "label": "x",
        "group": "Zoë",
        "fold": "2",
    }
    assert rows("out/cells.csv") == [{**common, "mask_value": value} for value in "13"]


def test_one_field_with_two_labels_is_refused(run):
    write_image("a.png", FIELD)
    Path("in.csv").write_text("image,label\na.png,x\na.png,y\n")
    code, _, err = run("segment", "in.csv", "-o", "out")
    assert code == 2
    assert "row 3" in err


def test_the_chosen_channel_is_used_and_is_in_the_next_command(run):
    write_image("a.png", np.dstack([FIELD[::-1], 0 * FIELD, FIELD]))
    _, out, _ = run(
        "segment", "a.png", "-o", "my out", "--channel", "blue", "--preset", "hep2-paper"
    )
    assert "boolmodel label 'my out/cells.csv' --channel blue -o label.html" in out
    assert np.array_equal(read_image("my out/labels/a.png"), segment_as_paper(FIELD).labels)


def test_a_blank_field_gives_no_rows_and_a_note(run):
    write_image("a.png", 0 * FIELD)
    code, _, err = run("segment", "a.png", "-o", "out")
    assert (code, rows("out/cells.csv")) == (0, [])
    assert "no whole cell was found in a.png" in err


@pytest.mark.parametrize("output", ["out", "new/deeper"])
def test_all_bad_fields_are_named_and_nothing_changes(run, output):
    write_image("fields/a.png", FIELD)
    run("segment", "fields", "-o", "out")
    write_image("fields/a.png", FIELD.T)
    Path("fields/b.png").write_text("not a picture")
    write_image("fields/c.npy", FIELD * np.nan)
    before = snapshot()
    code, _, err = run("segment", "fields", "-o", output)
    assert code == 2
    assert "b.png" in err
    assert "c.npy" in err
    assert snapshot() == before


def test_hand_drawn_labels_and_inputs_are_never_replaced(run):
    write_image("set/images/a.png", FIELD)
    write_image("set/labels/a.png", TRUTH)
    run("segment", "set", "-o", "out")
    before = snapshot()
    assert run("segment", "set/images", "-o", "set")[0] == 2
    assert run("segment", "out/cells.csv", "-o", "out")[0] == 2
    assert snapshot() == before


def test_results_inside_the_input_are_no_fields_next_time(run):
    write_image("fields/a.png", FIELD)
    assert run("segment", "fields", "-o", "fields/out")[0] == 0
    before = snapshot()
    assert run("segment", "fields", "-o", "fields")[0] == 2
    assert run("segment", "fields", "-o", "fields/out")[0] == 0
    assert snapshot() == before


@pytest.fixture
def frame():
    frame, _ = endoscope_frame()
    mask = np.zeros(frame.shape[:2], bool)
    mask[20:50, 80:120] = True
    write_image("frames/1.png", frame)
    write_image("masks/1_mask.png", mask)
    write_image("frames/2.npy", frame.astype(np.uint16) * 16)
    write_image("masks/2.png", mask & False)
    return frame


def test_patches_are_cut_in_view_labelled_and_grouped(run, frame):
    Path("who.csv").write_text("Patient;Frame\nP1;1\nP2;frames\\2.npy\n")
    options = "--size", 20, "--groups", "who.csv", "--labels", "ulcer", "sound"
    assert run("patches", "frames", "masks", "-o", "out", *options)[0] == 0
    found = {row["image"]: (row["label"], row["group"]) for row in rows("out/patches.csv")}
    marked = [name for name, (label, _) in found.items() if label == "ulcer"]
    assert marked == ["patches/1-20-80.png", "patches/1-20-100.png"]
    assert "patches/1-40-80.png" not in found  # half in the mask
    assert "patches/1-0-0.png" not in found  # surround
    assert found["patches/1-60-80.png"] == ("sound", "P1")  # lumen
    assert found["patches/2-20-80.npy"] == ("sound", "P2")
    assert np.array_equal(read_image("out/patches/2-20-80.npy") // 16, frame[20:40, 80:100])


def test_one_frame_with_a_stride_is_its_own_group(run, frame):
    run("patches", "frames/1.png", "masks/1_mask.png", "-o", "out", "--size", 20, "--stride", 10)
    samples = read_input("out/patches.csv")
    assert sum(sample.label == "polyp" for sample in samples) == 6
    assert {sample.group for sample in samples} == {"1"}


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("frames frames", "has no mask"),
        ("frames nowhere", "no such file"),
        ("frames masks/2.png", "folder of masks"),
        ("frames/1.png small.png", "size"),
        ("frames masks --size 140", "smaller --size"),
        ("frames masks --stride 0", "--stride"),
        ("frames masks --labels a A", "different"),
        ("frames masks --groups who.csv", "no group for 2.npy"),
    ],
)
def test_bad_input_to_patches_leaves_nothing(run, frame, words, message):
    write_image("small.png", np.zeros((5, 5), bool))
    Path("who.csv").write_text("frame,sequence\n1,7\n")
    code, _, err = run("patches", *words.split(), "-o", "out")
    assert code == 2
    assert message in err
    assert not Path("out").exists()


def patch_classes(run, masks, *options):
    """Cut frames whose masks are these arrays, with each value blown up to one patch."""
    for k, mask in enumerate(masks):
        large = np.array(mask, np.uint8).repeat(20, axis=0).repeat(20, axis=1)
        write_image(f"masks/{k}.png", large)
        write_image(
            f"frames/{k}.png", np.random.default_rng(k).integers(99, 255, large.shape[:2], "u1")
        )
    code, _, err = run("patches", "frames", "masks", "-o", "out", "--size", 20, *options)
    return err if code else " ".join(row["label"] for row in rows("out/patches.csv"))


@pytest.mark.parametrize(
    ("masks", "options", "expected"),
    [
        ([[[1, 2, 1, 3]]], "--phases a b c", "a b a c"),
        ([[[0, 1]], [[0, 2]]], "--phases 0 1 2", "0 1 0 2"),
        ([[[1, 1]], [[2, 2]]], "", "normal normal polyp polyp"),
        ([[[0, 1, 2, 3]]], "--phases - a b a", "a b a"),
        ([[[0, 1, 2, 3]]], "--binary", "normal polyp polyp polyp"),
        ([[[0, 1]], [[255, 0]]], "", "normal polyp polyp normal"),
        ([[[1, 2]]], "--labels in out", "out in"),
        ([[[[0, 0, 0], [9, 0, 0]]], [[[0, 0, 0], [0, 9, 0]]]], "--phases - green red", "red green"),
    ],
)
def test_each_phase_is_a_class(run, masks, options, expected):
    assert patch_classes(run, masks, *options.split()) == expected


@pytest.mark.parametrize("options", ["", "--labels in out"])
def test_values_that_may_be_objects_are_not_merged(run, options):
    assert "values 0, 1, 2, 3" in patch_classes(run, [[[0, 1, 2, 3]]], *options.split())


def test_a_project_with_linked_fields_can_be_moved(run):
    write_image("store/a.png", FIELD)
    Path("project").mkdir()
    Path("project/fields").symlink_to(Path("store").resolve())
    assert run("segment", "project/fields", "-o", "project/cells")[0] == 0
    Path("far").mkdir()
    moved = Path("project").rename("far/away")
    samples = read_input(moved / "cells/cells.csv", labelled=False)
    assert [image.shape for image, _ in load_samples(samples)] == [FIELD.shape] * 2

"""Score the pixel classifier against label images, on pixels that it has not learnt from.

    python examples/pixel_scores.py [--only SET]

Reads the sets mosaics, steel, superalloy and polyps from $BOOLMODEL_DATA, which takes several
minutes. Without that data, one simulated mosaic stands in. The score is the mean intersection over
union (IoU) of the classes, in per cent, with the pixel accuracy in brackets.

    mosaics      each is learnt from its own strokes and scored on its whole truth; the mean
    steel        each of three folds is held out in turn; the pixels of all are pooled
    superalloy   learnt from fold 0, and scored on fold 1
    polyps       each of five folds of video sequences is held out in turn; the frames' mean Dice
"""

import argparse
import csv
import os
from pathlib import Path

import numpy as np

import boolmodel as bm
from boolmodel.evaluation.scores import dice
from boolmodel.maps.pixels import LEARNERS, intersection_over_union
from boolmodel.maps.sliding import class_map

HELD_OUT = {"mosaics": None, "steel": "012", "superalloy": "1"}


def read_rows(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def real_trials(folder):
    """Pairs of training and test examples. Each example has an image, an annotation and a truth."""
    examples = read_rows(folder / "manifest.csv")
    for example in examples:
        example.setdefault("truth", example["annotation"])
        for column in "image", "annotation", "truth":
            example[column] = bm.read_image(folder / example[column])
    if HELD_OUT[folder.name] is None:
        return [([example], [example]) for example in examples]
    return [
        ([e for e in examples if e["fold"] != fold], [e for e in examples if e["fold"] == fold])
        for fold in HELD_OUT[folder.name]
    ]


def simulated_trial():
    """Small discs beside large ones of the same coverage, with one stroke on each."""
    rng = np.random.default_rng(0)
    discs = np.hstack([bm.simulate_discs((160, 160), 0.16 / r**2, r, rng) for r in (2, 5)])
    truth = np.ones(discs.shape, int) + (np.arange(320) >= 160)
    strokes = np.zeros_like(truth)
    strokes[79:82, 10:130], strokes[79:82, 190:310] = 1, 2
    image = 0.3 + 0.4 * discs + rng.normal(0, 0.03, discs.shape)
    example = {"image": image, "annotation": strokes, "truth": truth}
    return [example], [example]


def confusion_of(learner, training, test):
    """The (true, predicted) counts of the test pixels that have a true class."""
    model = bm.PixelClassifier(learner)
    model.fit([e["image"] for e in training], [e["annotation"] for e in training])
    counts = np.zeros(256 * 256)
    for example in test:
        pairs = 256 * example["truth"].astype(int) + model.classify(example["image"]).labels
        counts += np.bincount(pairs.ravel(), minlength=len(counts))
    return counts.reshape(256, 256)[1:, 1:]


def print_scores(name, trials, pooled):
    for learner in LEARNERS:
        confusions = np.array([confusion_of(learner, *trial) for trial in trials])
        if pooled:
            confusions = confusions.sum(axis=0, keepdims=True)
        iou = np.nanmean(intersection_over_union(confusions), axis=1).mean()
        accuracy = np.mean([np.trace(counts) / counts.sum() for counts in confusions])
        print(f"{name}, {learner}: {100 * iou:.1f} ({100 * accuracy:.1f})", flush=True)


def print_polyp_scores(folder):
    """Pixel classes that are learnt from frames, beside sliding windows learnt from patches."""
    patches = read_rows(folder / "patches.csv")
    sequence_of = {row["frame"]: row["sequence"] for row in read_rows(folder / "sequences.csv")}
    fold_of = {row["group"]: row["fold"] for row in patches}
    frames = [
        (
            bm.read_image(path),
            bm.read_mask(folder / "frames/masks" / path.name) > 0,
            fold_of[sequence_of[path.stem]],
        )
        for path in sorted((folder / "frames/images").iterdir())
    ]
    by_pixels, by_windows = [], []
    for fold in sorted(set(fold_of.values())):
        training = [(image, 1 + mask) for image, mask, own in frames if own != fold]
        pixels = bm.PixelClassifier().fit(*zip(*training, strict=True))
        rows = [row for row in patches if row["fold"] != fold]
        windows = bm.TextureClassifier().fit(
            [bm.read_image(folder / row["image"]) for row in rows],
            [row["label"] for row in rows],
            groups=[row["group"] for row in rows],
        )
        polyp = list(windows.classes_).index("polyp")
        for image, mask, own in frames:
            if own == fold:
                by_pixels.append(dice(pixels.classify(image).labels == 2, mask))
                by_windows.append(class_map(windows, image).scores(mask, polyp)[0])
    print(f"polyps, Dice: {np.mean(by_pixels):.3f} by pixels, {np.mean(by_windows):.3f} by windows")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--only", choices=[*HELD_OUT, "polyps"], help="one set of real data")
    only, data = parser.parse_args().only, os.environ.get("BOOLMODEL_DATA")
    if not data:
        print_scores("simulated mosaic", [simulated_trial()], pooled=False)
        return
    for name in [only] if only else [*HELD_OUT, "polyps"]:
        if name == "polyps":
            print_polyp_scores(Path(data, name))
        else:
            print_scores(name, real_trials(Path(data, name)), pooled=name != "mosaics")


if __name__ == "__main__":
    main()

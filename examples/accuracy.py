"""The accuracy tables of spec/results.md: our learners beside the peers', on the same folds.

    python examples/accuracy.py [MANIFEST ...] [--study peers|ablation|camera]

Each manifest is scored on its own folds; with none, simulated textures stand in. A cell is the mean
class accuracy in per cent, with its 95 % interval in the first study.

peers     our learners, and off-the-shelf features with a tuned learner (needs the `dev` extra)
ablation  the discriminant, with each family of features left out in turn
camera    test images as other cameras would give them, with and without spoilt copies in training
"""

import argparse
import io
import sys
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image, ImageFilter

import boolmodel as bm
from boolmodel.files.images import write_image
from boolmodel.geometry.resampling import gaussian

# Frozen DINOv2-small features with a discriminant, on the same folds. It was measured once.
DINO = {"hep2": 67.8, "polyps": 81.1, "kth-tips": 99.9, "outex10": 97.4}
DINO |= {"eurosat": 93.8, "malaria": 96.1, "busi": 85.8, "elpv": 80.7}


class OffTheShelf(bm.Descriptor):
    """LBP at three radii and Haralick's features of the grey image, and a summary of its colour."""

    def describe_features(self):
        return [bm.Feature(f"peer{number}", "a peer's feature") for number in range(54 + 52 + 15)]

    def measure_one(self, image, mask):
        from mahotas.features import haralick
        from skimage.feature import local_binary_pattern

        colour = np.broadcast_to(np.atleast_3d(image)[..., :3], (*mask.shape, 3)).astype(float)
        grey, values = np.rint(colour @ [0.299, 0.587, 0.114]), []
        for radius in 1, 2, 3:
            codes = local_binary_pattern(grey.astype(int), 8 * radius, radius, "uniform")
            values += [*np.bincount(codes[mask].astype(int), minlength=8 * radius + 2) / mask.sum()]
        for low, high in (0, 256), (grey[mask].min(), grey[mask].max() + 1e-9):
            levels = np.where(mask, 1 + 32 * (grey - low) // (high - low), 0).astype(np.uint8)
            values += [*np.nan_to_num(haralick(levels, True, return_mean_ptp=True))]
        pixels = colour[mask]
        shares = (pixels + 1) / (pixels + 1).sum(axis=1, keepdims=True)
        moments = [f(x, axis=0) for x in (pixels, shares) for f in (np.mean, np.std)]
        return np.concatenate([values, *moments, np.median(pixels, axis=0)])


def with_interval(result):
    low, high = result.interval
    return result.mean_class_accuracy, f" ({100 * low:.0f}-{100 * high:.0f})"


def tuned(like):
    """The better of an SVM and a discriminant, each tuned on grouped folds of the training rows."""
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
    from sklearn.model_selection import GridSearchCV, StratifiedGroupKFold
    from sklearn.pipeline import Pipeline
    from sklearn.preprocessing import StandardScaler
    from sklearn.svm import SVC

    X, y, classes = like.dataset.features.values, like.truth, np.arange(len(like.classes))
    groups = np.arange(len(y)) if like.folds.groups is None else like.folds.groups
    linear = LinearDiscriminantAnalysis("lsqr", priors=np.ones(len(classes)) / len(classes))
    grid = [
        {"learn__C": [1, 10, 100], "learn__gamma": [0.001, 0.003, 0.01]},
        {"learn": [linear], "learn__shrinkage": [0.001, 0.03, 0.3]},
    ]
    steps = Pipeline([("scale", StandardScaler()), ("learn", SVC(class_weight="balanced"))])
    answers = np.zeros_like(like.probabilities)
    for repeat, train, test in like.folds.splits():
        count = len(set(groups[train]))
        inner = StratifiedGroupKFold(min(count, 3)) if count > 1 else 3
        search = GridSearchCV(steps, grid, cv=inner, scoring="balanced_accuracy")
        search.fit(X[train], y[train], **({"groups": groups[train]} if count > 1 else {}))
        answers[repeat, test] = search.predict(X[test])[:, None] == classes
    return replace(like, probabilities=answers)


def peers(dataset, name):
    """Yield each row's name, its score and a remark."""
    result = bm.cross_validate(bm.TextureClassifier(), dataset)
    yield "boolmodel, tree", *with_interval(result)
    for learner in "linear", "ensemble":
        scored = bm.cross_validate(bm.TableClassifier(learner), result.dataset)
        yield f"boolmodel, {learner}", *with_interval(scored)
    scored = bm.cross_validate(bm.TableClassifier(bm.C45()), result.dataset)
    yield "boolmodel, c45", *with_interval(scored)
    result = bm.cross_validate(
        bm.TextureClassifier(OffTheShelf(), "ensemble", augment=False), dataset
    )
    yield "LBP, Haralick and colour, our ensemble", *with_interval(result)
    yield "LBP, Haralick and colour, tuned SVM or discriminant", *with_interval(tuned(result))
    if name in DINO:
        yield "DINOv2-small, frozen, discriminant (measured once)", DINO[name] / 100, ""


def ablation(dataset, _):
    steps = bm.TableClassifier(bm.Discriminant())  # Calibration would change no answer.
    classifier = bm.TextureClassifier(learner=steps)
    result = bm.cross_validate(classifier, dataset)
    yield "all features", result.mean_class_accuracy, ""
    table = result.dataset.features
    families = {name: classifier.declared[name].family for name in table.names}
    for family in dict.fromkeys(families.values()):
        rest = [name for name in table.names if families[name] != family]
        fewer = replace(result.dataset, table=table.named(rest))
        score = bm.cross_validate(steps, fewer).mean_class_accuracy
        yield f"without {family}", score, ""


def spoilt(image, rng, blur=0.0, noise=0.0, gain=1.0, gamma=1.0):
    """An 8-bit image as another camera might give it. The blur is in pixels, the noise in greys."""
    layers = np.moveaxis(np.atleast_3d(image), -1, 0).astype(float)
    layers = gaussian(layers, blur) / gaussian(np.ones(layers.shape), blur) if blur else layers
    layers = 255 * gain * (layers.clip(0) / 255) ** gamma + rng.normal(0, noise, layers.shape[1:])
    return np.moveaxis(layers, 0, -1).reshape(image.shape).round().clip(0, 255).astype(np.uint8)


CAMERAS = {
    "blurred": {"blur": 0.7},
    "noisy": {"noise": 3},
    "re-exposed": {"gain": 0.75, "gamma": 0.85},
    "all three": {"blur": 0.7, "noise": 3, "gain": 0.75, "gamma": 0.85},
}


def resaved(image):
    """Resampled by 0.8 and back, brightened by a tenth, and saved as JPEG of quality 75."""
    picture, file = Image.fromarray(image), io.BytesIO()
    small = picture.resize([round(0.8 * side) for side in picture.size], Image.Resampling.BILINEAR)
    brighter = 1.1 * np.array(small.resize(picture.size, Image.Resampling.BILINEAR))
    Image.fromarray(brighter.clip(0, 255).astype(np.uint8)).save(file, "jpeg", quality=75)
    return np.array(Image.open(file))


def denoised(image):
    """A 3 x 3 median filter, which no spoilt copy imitates."""
    return np.array(Image.fromarray(image).filter(ImageFilter.MedianFilter(3)))


def camera(dataset, _):
    classifier, rng = bm.TextureClassifier(), np.random.default_rng(0)
    result = bm.cross_validate(classifier, dataset)
    regions, y, groups = result.dataset, result.truth, result.folds.groups
    originals = [bm.read_image(sample.image) for sample in dataset.samples]
    masks = [sample.mask and bm.read_mask(sample.mask) for sample in dataset.samples]
    cameras = {"all three": partial(spoilt, rng=rng, **CAMERAS["all three"])}
    cameras |= {"resampled, JPEG": resaved, "median filter": denoised}
    tests = {"as taken": regions.features}
    for name, change in cameras.items():
        changed = dataset.having(image=map(change, originals), mask=masks)
        tests[name] = classifier.measure(changed).features
    plain = replace(regions, augmented=None)
    for row, examples, steps in [
        ("tree", regions, bm.TableClassifier()),
        ("tree, no screening", regions, bm.TableClassifier(screen=False)),
        ("tree, no copies", plain, bm.TableClassifier()),
        ("ensemble", regions, bm.TableClassifier("ensemble")),
        ("ensemble, no copies", plain, bm.TableClassifier("ensemble")),
    ]:
        answers = {name: np.zeros_like(result.probabilities) for name in tests}
        for repeat, train, test in result.folds.splits():
            steps.fit(examples.rows(train), y[train], None if groups is None else groups[train])
            for name, features in tests.items():
                answers[name][repeat, test] = steps.predict_proba(features.rows(test))
        for name, probabilities in answers.items():
            score = replace(result, probabilities=probabilities).mean_class_accuracy
            yield f"{row}: {name}", score, ""


def simulated(folder):
    lines = ["image,label,fold"]
    for k, (image, label) in enumerate(zip(*bm.sample_textures(12, size=32), strict=True)):
        write_image(folder / f"{k}.png", image)
        lines.append(f"{k}.png,{label},{k // 4 % 2}")
    (folder / "set.csv").write_text("\n".join(lines))
    return folder / "set.csv"


def main():
    studies = {"peers": peers, "ablation": ablation, "camera": camera}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("manifests", nargs="*", type=Path, metavar="MANIFEST")
    parser.add_argument("--study", choices=studies, default="peers")
    args = parser.parse_args()
    rows = {}
    with tempfile.TemporaryDirectory() as scratch:
        sets = {path.resolve().parent.name: path for path in args.manifests}
        sets = sets or {"simulated": simulated(Path(scratch))}
        for name, path in sets.items():
            for row, score, remark in studies[args.study](bm.read_dataset(path), name):
                rows.setdefault(row, {})[name] = 100 * score, remark
                print(f"{name}, {row}: {100 * score:.1f}{remark}", file=sys.stderr)
    print("| mean class accuracy, % |", " | ".join(sets), "| mean |")
    print("| --- " * (len(sets) + 2) + "|")
    for row, cells in rows.items():
        texts = ["{:.1f}{}".format(*cells[name]) if name in cells else "" for name in sets]
        mean = np.mean([score for score, _ in cells.values()])
        texts.append(f"{mean:.1f}" if len(cells) == len(sets) else "")
        print(f"| {row} |", " | ".join(texts), "|")


if __name__ == "__main__":
    main()

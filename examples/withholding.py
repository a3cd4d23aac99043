"""How often a model withholds its answer, on new specimens and on images that it should not judge.

    python examples/withholding.py [MANIFEST ...]

Each fold of a manifest is held out in turn. Without an argument, simulated textures are used.
"""

import sys
import warnings
from collections import defaultdict

import numpy as np
from accuracy import CAMERAS, spoilt
from PIL import Image

import boolmodel as bm
from boolmodel.core.dataset import Dataset, Sample

SPOILT = 100  # images of each fold
rng = np.random.default_rng(0)
warnings.simplefilter("ignore")


def stripes(image):
    y, x = np.indices(image.shape[:2])
    angle, period = rng.uniform(0, np.pi), rng.uniform(4, 24)
    wave = np.sin(2 * np.pi * (x * np.cos(angle) + y * np.sin(angle)) / period)
    grey = 128 + rng.uniform(20, 120) * (np.sign(wave) if rng.random() < 0.5 else wave)
    return np.broadcast_to(grey.T, image.T.shape).T


def resized(sample, zoom, pixel_size=None):
    size = [round(zoom * side) for side in sample.image.shape[1::-1]]
    image = np.array(Image.fromarray(sample.image).resize(size, Image.Resampling.BICUBIC))
    mask = (
        sample.mask if sample.mask is None else np.array(Image.fromarray(sample.mask).resize(size))
    )
    return sample._replace(image=image, mask=mask, pixel_size=pixel_size)


def repainted(paint):
    """The image is replaced, and its mask kept."""
    return lambda sample: sample._replace(image=paint(sample.image).clip(0, 255).astype(np.uint8))


CHANGES = {
    "uniform noise": repainted(lambda x: rng.integers(0, 256, x.shape)),
    "noise of its own mean and spread": repainted(lambda x: rng.normal(x.mean(), x.std(), x.shape)),
    "blank": repainted(lambda x: np.full(x.shape, rng.choice([0, 30, 128, 255]))),
    "stripes": repainted(stripes),
    "another camera": repainted(lambda x: spoilt(x, rng, **CAMERAS["all three"])),
    "half the magnification": lambda sample: resized(sample, 0.5),
    "twice the magnification": lambda sample: resized(sample, 2),
}


def in_memory(manifest):
    """The samples with their pixels, which are said to be 1 micron wide."""
    if manifest is None:
        pairs = enumerate(zip(*bm.sample_textures(per_class=15, size=32), strict=True))
        return [Sample(image, label=label, fold=k % 2, pixel_size=1) for k, (image, label) in pairs]
    return [
        s._replace(image=bm.read_image(s.image), mask=s.mask and bm.read_mask(s.mask), pixel_size=1)
        for s in bm.read_dataset(manifest)
    ]


for manifest in sys.argv[1:] or [None]:
    samples, found = in_memory(manifest), defaultdict(list)
    for fold in sorted({sample.fold for sample in samples}):
        model = bm.TextureClassifier().fit([s for s in samples if s.fold != fold])
        test = [s for s in samples if s.fold == fold]
        some = [test[k]._replace(pixel_size=None) for k in rng.permutation(len(test))[:SPOILT]]
        trials = {
            "held out": test,
            "twice, with its pixel size": [resized(s, 2, 0.5) for s in test],
        }
        trials |= {name: list(map(change, some)) for name, change in CHANGES.items()}
        for name, trial in trials.items():
            answers = model.classify(Dataset(tuple(trial)))
            best = answers.classes[answers.probabilities.argmax(axis=1)]
            found[name] += zip(answers.review, best, (s.label for s in trial), strict=True)

    columns = "unfamiliar | unsure | error of all | of the unmarked | mean class accuracy"
    print(f"\n| {manifest or 'simulated'}, % | {columns} |")
    print("| --- " * 6 + "|")
    for name, rows in found.items():
        review, best, labels = map(np.array, zip(*rows, strict=True))
        wrong, unmarked = best != labels, review == ""
        cells = [np.mean(review == "unfamiliar"), np.mean(review == "unsure"), wrong.mean()]
        cells.append(wrong[unmarked].mean() if unmarked.any() else np.nan)
        cells.append(np.mean([1 - wrong[labels == k].mean() for k in np.unique(labels)]))
        print(
            f"| {name} | " + " | ".join(f"{100 * x:.1f}".replace("nan", "") for x in cells) + " |"
        )

"""How often a model withholds its answer, on new specimens and on images that it should not judge.

    python examples/withholding.py [MANIFEST ...] [--most N]

Each fold of a manifest is held out in turn. Without an argument, simulated textures are used.
A cell of the second table is the share of all answers that are wrong and unmarked; in brackets are
the error of all, and the share of the batches that are said to have changed.
"""

import argparse
import io
import warnings
from collections import defaultdict
from pathlib import Path

import numpy as np
from PIL import Image, ImageFilter

import boolmodel as bm
from boolmodel.core.dataset import Dataset, Sample
from boolmodel.core.predictions import Cause
from boolmodel.geometry.resampling import blur

SPOILT = 50  # images of each fold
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
    return lambda sample: sample._replace(image=np.uint8(np.rint(paint(sample.image)).clip(0, 255)))


def noisy(image, sigma):
    return (image.T + rng.normal(0, sigma, image.T.shape[-2:])).T


def compressed(image):
    """Resampled by 0.8 and back, saved as JPEG, and a tenth brighter."""
    picture, file = Image.fromarray(image), io.BytesIO()
    small = picture.resize([round(0.8 * side) for side in picture.size], Image.Resampling.BILINEAR)
    small.resize(picture.size, Image.Resampling.BILINEAR).save(file, "JPEG", quality=75)
    return 1.1 * np.array(Image.open(file))


def mild_camera(image):
    """Blur, noise and exposure, each within what the spoilt copies cover."""
    return noisy(0.75 * 255 * (blur(image.T / 255, 0.7).T.clip(0) ** 0.85), 3)


CAMERAS = {
    "blur 0.7": lambda x: blur(x.T / 1, 0.7).T,
    "blur 1": lambda x: blur(x.T / 1, 1).T,
    "blur 2": lambda x: blur(x.T / 1, 2).T,
    "noise of 8 grey levels": lambda x: noisy(x, 8),
    "exposure 0.6": lambda x: 0.6 * x,
    "resampled, JPEG": compressed,
    "colour cast, or exposure 1.15 if grey": lambda x: (
        x * ([1.15, 1, 0.85] if x.ndim > 2 else 1.15)
    ),
    "median filter": lambda x: np.array(Image.fromarray(x).filter(ImageFilter.MedianFilter(3))),
    "blur, noise and exposure": mild_camera,
}
STRANGERS = {
    "uniform noise": repainted(lambda x: rng.integers(0, 256, x.shape)),
    "noise of its own mean and spread": repainted(lambda x: rng.normal(x.mean(), x.std(), x.shape)),
    "blank": repainted(lambda x: np.full(x.shape, rng.choice([0, 30, 128, 255]))),
    "stripes": repainted(stripes),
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


def some_of(samples, count):
    return [samples[k] for k in sorted(rng.permutation(len(samples))[:count])]


def trials(test):
    """Yield the name and the samples of each batch."""
    yield "held out", test
    classes = sorted({sample.label for sample in test})
    for first, second in zip(classes, classes[1:] + classes[:1], strict=True):
        yield "one class", [s for s in test if s.label == first]
        yield "two classes", [s for s in test if s.label in (first, second)]
        yield "eight images", some_of(test, 8)
    for group in sorted({sample.group for sample in test} - {None}):
        yield "one group", [s for s in test if s.group == group]
    for name, paint in CAMERAS.items():
        yield name, list(map(repainted(paint), test))
    some = [sample._replace(pixel_size=None) for sample in some_of(test, SPOILT)]
    yield "twice, with its pixel size", [resized(s, 2, 0.5) for s in some]
    for name, change in STRANGERS.items():
        yield name, list(map(change, some))


def study(samples, most):
    """For each kind of batch, its cells in the two tables."""
    found, changed = defaultdict(list), defaultdict(list)
    for fold in sorted({sample.fold for sample in samples}):
        model = bm.TextureClassifier().fit(some_of([s for s in samples if s.fold != fold], most))
        for name, batch in trials(some_of([s for s in samples if s.fold == fold], most // 4)):
            answers = model.classify(Dataset(tuple(batch)))
            wrong = answers.classes[answers.best] != [sample.label for sample in batch]
            found[name] += zip(answers.review, wrong, strict=True)
            changed[name].append(bool(answers.rows_with(Cause.CHANGED)))
    for name, rows in found.items():
        review, wrong = map(np.array, zip(*rows, strict=True))
        shares = review == "unfamiliar", review == "unsure", wrong & (review == ""), wrong
        means = [100 * np.mean(x) for x in (*shares, changed[name])]
        yield name, ("{:.1f}, {:.0f}".format(*means), "{2:.1f} ({3:.0f}, {4:.0f})".format(*means))


parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("manifests", nargs="*", metavar="MANIFEST")
parser.add_argument("--most", type=int, default=1200, help="training images; a quarter are tested")
args = parser.parse_args()
sets = {
    Path(path).resolve().parent.name if path else "simulated": dict(
        study(in_memory(path), args.most)
    )
    for path in args.manifests or [None]
}
for k, title in enumerate(["unfamiliar, unsure", "wrong and unmarked (wrong, changed)"]):
    print(f"\n| {title}, % |", " | ".join(sets), "|\n" + "| --- " * (len(sets) + 1) + "|")
    for name in dict.fromkeys(name for cells in sets.values() for name in cells):
        if k == 0 or name not in STRANGERS:
            row = [cells[name][k] if name in cells else "" for cells in sets.values()]
            print(f"| {name} |", " | ".join(row), "|")

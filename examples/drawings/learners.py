"""The figures of the chapters on the decision tree, on sums and on ensembles."""

from pathlib import Path
from statistics import NormalDist

import numpy as np
from PIL import Image, ImageDraw, ImageFont

import boolmodel as bm
from boolmodel.reference import c45 as reference
from boolmodel.report.charts import Panel, Series, line_chart
from drawings import save_png


def gain_and_ratio():
    """What each threshold is worth, for two overlapping classes."""
    rng = np.random.default_rng(0)
    cases = [reference.Case([rng.normal(10 + 4 * (k % 2), 2)], k % 2, 1) for k in range(400)]
    thresholds = np.linspace(6, 18, 49)
    tests = [reference.Test(0, threshold, 2) for threshold in thresholds]
    gains = np.array([reference.gain(cases, test) for test in tests])
    infos = np.array([reference.split_info(cases, test) for test in tests])
    bits = [Series("gain", thresholds, gains), Series("split info", thresholds, infos)]
    ratios = [Series("gain ratio", thresholds, gains / infos)]
    return line_chart(
        [
            Panel("What a test tells, and what it asks", "threshold", "bits", bits),
            Panel("The share that is about the class", "threshold", "ratio", ratios),
        ]
    )


def sum_against_tests():
    """The error with more and more features, each of which moves by 0.8 between two classes."""
    rng, counts, labels = np.random.default_rng(0), [1, 2, 4, 6, 9, 12, 16], np.arange(6400) % 2
    X = rng.normal(size=(6400, 16)) + 0.8 * labels[:, None]

    def error(learner, count):
        learner.fit(X[:400, :count], labels[:400])
        return 100 * (1 - learner.score(X[400:, :count], labels[400:]))

    best = [100 * NormalDist().cdf(-0.4 * count**0.5) for count in counts]
    series = [
        Series("C4.5", counts, [error(bm.C45(), count) for count in counts]),
        Series("tree of sums", counts, [error(bm.SumTree(), count) for count in counts]),
        Series("best possible", counts, best),
    ]
    return line_chart([Panel("Learnt from 400 rows", "features", "error (%)", series)])


def scorecards():
    tree = bm.SumTree(max_leaves=4)
    classifier = bm.TextureClassifier(learner=tree).fit(*bm.sample_textures(40))
    titles = {name: feature.title for name, feature in classifier.declared.items()}
    return classifier.model_.learner_.view("svg", titles=titles)


def boundaries(side=220):
    """Each learner's probability of the second class, over a plane with a wavy boundary."""
    rng = np.random.default_rng(0)
    X = rng.random((300, 2))
    labels = X[:, 1] + rng.normal(0, 0.07, 300) > 0.25 + 0.5 * X[:, 0] + 0.2 * np.sin(9 * X[:, 0])
    grid = np.mgrid[:side, :side][::-1].reshape(2, -1).T / side
    learners = {
        "one tree": bm.C45(),
        "a forest": bm.Bagging(trees=100),
        "a discriminant": bm.Discriminant(),
        "the committee": bm.Committee(),
    }
    sheet = Image.new("RGB", (4 * (side + 10) + 10, side + 40), "white")
    pen, blue, orange = ImageDraw.Draw(sheet), np.array([0, 114, 178]), np.array([230, 159, 0])
    for number, (name, learner) in enumerate(learners.items()):
        shares = learner.fit(X, labels).predict_proba(grid).reshape(side, side, 2)
        left = 10 + number * (side + 10)
        sheet.paste(Image.fromarray(np.uint8(140 + 0.45 * shares @ [blue, orange])), (left, 30))
        pen.text((left, 8), name, "black", ImageFont.load_default(15))
        for (x, y), label in zip(X * side + (left, 30), labels, strict=True):
            pen.ellipse((x - 2, y - 2, x + 2, y + 2), tuple((orange if label else blue).tolist()))
    return np.array(sheet)


def draw(folder: Path) -> None:
    (folder / "gain-ratio.svg").write_text(gain_and_ratio(), "utf-8")
    (folder / "sums.svg").write_text(sum_against_tests(), "utf-8")
    (folder / "scorecards.svg").write_text(scorecards(), "utf-8")
    save_png(folder / "ensembles.png", boundaries())

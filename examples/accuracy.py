"""The accuracy tables of spec/results.md: our descriptors and learners beside the peers'.

    python examples/accuracy.py [MANIFEST ...] [--ablation]

Each manifest is scored on its own folds; with none, simulated textures stand in. `--ablation`
scores the ensemble with each family of `MinkowskiCurves` features left out, and with two rivals
added. The peers come with the `dev` extra.
"""

import argparse
import re
import tempfile
from pathlib import Path

import mahotas
import numpy as np
from skimage.feature import local_binary_pattern
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import balanced_accuracy_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

import boolmodel as bm
from boolmodel.evaluation.presets import LEARNERS
from boolmodel.evaluation.tuning import without
from boolmodel.evaluation.validation import validate
from boolmodel.files.images import write_image
from boolmodel.files.inputs import read_input
from boolmodel.files.labelled import labelled
from boolmodel.files.samples import load_samples
from boolmodel.geometry.morphology import opening

PEER_LEARNERS = [
    DecisionTreeClassifier(criterion="entropy", class_weight="balanced", random_state=0),
    RandomForestClassifier(300, class_weight="balanced", random_state=0),
    make_pipeline(StandardScaler(), SVC(C=10, class_weight="balanced")),
]
FAMILIES = {
    "grey sets": "grey_",
    "spots": "spots",
    "marks": "marks",
    "edges": "edges",
    "places": ".*_at_",
    "alignment": ".*_alignment",
    "set covariance": ".*_(covariance|grain)",
    "contrast": "contrast",
    "absolute brightness": "absolute_",
    "colour": "colour_",
}


def haralick(grey, mask, stretch=False):
    low, high = (grey[mask].min(), grey[mask].max() + 1e-9) if stretch else (0, 256)
    levels = np.where(mask, 1 + 32 * (grey - low) // (high - low), 0).astype(np.uint8)
    return np.nan_to_num(mahotas.features.haralick(levels, True, return_mean_ptp=True))


def lbp(grey, mask):
    codes = (local_binary_pattern(grey.astype(np.uint8), 8 * r, r, "uniform") for r in (1, 2, 3))
    counts = [np.bincount(c[mask].astype(int), minlength=8 * r + 10) for r, c in enumerate(codes)]
    return np.concatenate(counts) / mask.sum()


PEER_FEATURES = {
    "mahotas Haralick, 32 levels": haralick,
    "the same after a min-max stretch": lambda grey, mask: haralick(grey, mask, stretch=True),
    "scikit-image LBP, 3 radii": lbp,
}


def peer_score(learner, X, y, folds):
    predicted = np.empty_like(y)
    for _, train, test in folds.splits():
        predicted[test] = clone(learner).fit(X[train], y[train]).predict(X[test])
    return balanced_accuracy_score(y, predicted)


def comparison(samples, pictures):
    """Yield each row's name and its scores. Everyone is scored on the same folds."""
    data = labelled(samples, bm.TextureClassifier())
    folds, y = data.folds(), data.labels.astype(str)

    def ours(table, *learners):
        models = (bm.TableClassifier(LEARNERS[name]) for name in learners)
        return [validate(model, table, y, folds).mean_class_accuracy for model in models]

    yield "MinkowskiCurves: tree / ensemble", ours(data.table, "tree", "ensemble")
    yield "MinkowskiCurves: boosting", ours(data.table, "boosting")
    for descriptor in bm.RandomSet(), bm.Haralick():
        table = labelled(samples, bm.TextureClassifier(descriptor)).table
        yield f"{type(descriptor).__name__}: tree / ensemble", ours(table, "tree", "ensemble")
    for name, measure in PEER_FEATURES.items():
        X = np.array([measure(*picture) for picture in pictures])
        yield f"{name}: tree / forest / SVM", [peer_score(p, X, y, folds) for p in PEER_LEARNERS]


def granulometry(grey, mask):
    """The share of three threshold sets that is left by openings of 3, 5 and 9 pixels."""
    sets = [(grey > level) & mask for level in np.quantile(grey[mask], [0.25, 0.5, 0.85])]
    return [opening(s, reach).sum() / max(s.sum(), 1) for s in sets for reach in (1, 2, 4)]


def boolean_parameters(table):
    """Intensity, mean area and mean perimeter of each set, solved from its three functionals."""
    column = dict(zip(table.names, table.values.T, strict=True))
    for name in (name.removesuffix("_area") for name in table.names if name.endswith("_area")):
        vacant = np.maximum(1 - column[f"{name}_area"], 1e-3)
        outline = column[f"{name}_boundary"] / vacant
        germs = np.maximum(column[f"{name}_count"] / 1000 / vacant + outline**2 / (4 * np.pi), 1e-5)
        yield from (germs, -np.log(vacant) / germs, outline / germs)


def ablation(samples, pictures):
    """The families that screening leaves out of a training fold are left out of every variant."""
    data = labelled(samples, bm.TextureClassifier())
    folds, y = data.folds(), data.labels.astype(str)
    screened = [
        bm.TableClassifier(bm.C45(max_depth=0))
        .fit(
            data.table.rows(train), y[train], None if folds.groups is None else folds.groups[train]
        )
        .left_out_
        for _, train, _ in folds.splits()
    ]
    openings = np.array([granulometry(*picture) for picture in pictures])

    def score(features_of):
        predicted = np.empty_like(y)
        for (_, train, test), left_out in zip(folds.splits(), screened, strict=True):
            X = features_of(without(data.table, left_out))
            forest = bm.Bagging(trees=300, class_weight="balanced").fit(X[train], y[train])
            predicted[test] = forest.predict(X[test])
        return [balanced_accuracy_score(y, predicted)]

    def less(pattern):
        return lambda t: t.values[:, [not re.match(pattern, name) for name in t.names]]

    yield "all", score(lambda t: t.values)
    for family, pattern in FAMILIES.items():
        yield f"without {family}", score(less(pattern))
    yield (
        "with Boolean parameters",
        score(lambda t: np.column_stack([t.values, *boolean_parameters(t)])),
    )
    yield "with granulometry", score(lambda t: np.hstack([t.values, openings]))


def grey_pictures(samples):
    """Each image in 8-bit grey, by the usual luma weights, with its mask."""
    for image, mask in load_samples(samples):
        grey = image @ [0.299, 0.587, 0.114] if image.ndim == 3 else image
        yield np.rint(grey).astype(float), np.ones(grey.shape, bool) if mask is None else mask


def simulated(folder):
    lines = ["image,label,fold"]
    for k, (image, label) in enumerate(zip(*bm.sample_textures(6, size=32), strict=True)):
        write_image(folder / f"{k}.png", image)
        lines.append(f"{k}.png,{label},{k // 4 % 2}")
    (folder / "simulated.csv").write_text("\n".join(lines))
    return folder / "simulated.csv"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("manifests", nargs="*", type=Path, metavar="MANIFEST")
    parser.add_argument("--ablation", action="store_true")
    args = parser.parse_args()
    rows = {}
    with tempfile.TemporaryDirectory() as scratch:
        manifests = args.manifests or [simulated(Path(scratch))]
        for samples in map(read_input, manifests):
            study = ablation if args.ablation else comparison
            for name, scores in study(samples, list(grey_pictures(samples))):
                rows.setdefault(name, []).append(" / ".join(f"{100 * s:.1f}" for s in scores))
    print("| mean class accuracy, % |", " | ".join(path.stem for path in manifests), "|")
    print("| ---" * (len(manifests) + 1), "|")
    for name, cells in rows.items():
        print(f"| {name} |", " | ".join(cells), "|")


if __name__ == "__main__":
    main()

"""The experiments of Perner's two papers, as data for `boolmodel.papers.study`."""

from collections.abc import Iterable
from dataclasses import replace

from boolmodel.core.estimator import clone
from boolmodel.papers.conditions import Draw
from boolmodel.papers.presets import PRESETS
from boolmodel.papers.slices import CANDIDATES
from boolmodel.papers.study import Experiment, Point, Source, Study, Trial
from boolmodel.texture.descriptor import Descriptor
from boolmodel.texture.haralick import Haralick
from boolmodel.texture.random_set import FEATURE_SETS

CUTS = (2.5, 5, 10)  # of the dendrogram, in per cent
BASIC = rf"({'|'.join(FEATURE_SETS['basic'])})_s\d+"
EVERY = ".*"


def hep2_study() -> Study:
    """Return the five experiments of the cells paper, and our two rules for choosing S.

    Only the extended set of features is measured, since it includes the basic set.
    """
    usual = PRESETS["hep2-paper"].descriptor
    descriptors: dict[Source, Descriptor] = {
        s: clone(usual).set_params(slices=s, features="extended") for s in CANDIDATES
    }
    # A slice stands at the middle of its interval of grey, as in the paper's figure 2.
    single = [
        Point(f"one of {s} slices", Trial(s, f".*_s{t}"), round(256 * (t + 0.5) / s))
        for s in (8, 12)
        for t in range(s)
    ] + [Point(f"all {s} slices", Trial(s)) for s in (8, 12)]
    kept = [
        Point(f"{name}, S = 12, {_cut(cut)}", Trial(12, columns, cut))
        for name, columns in {"basic": BASIC, "extended": EVERY}.items()
        for cut in (None, *CUTS)
    ]
    experiments = [
        Experiment("basic", "Experiments 1 and 2, the basic set", _by_cut(BASIC), x_title="S"),
        Experiment(
            "extended", "Experiments 3 and 4, the extended set", _by_cut(EVERY), x_title="S"
        ),
        Experiment("kept", "What pre-selection leaves", kept, "offered"),
        Experiment("single", "Experiment 5, one slice at a time", single, x_title="grey level"),
        *_choosing(CANDIDATES, BASIC, "error"),
    ]
    title = "The HEp-2 cells paper's study"
    return Study("hep2", title, descriptors, [Draw(100, 100)], experiments, Trial(12, BASIC))


def polyp_study(normalize: str = "none") -> Study:
    """Return the polyps paper's comparison of the random set with Haralick's features.

    The paper takes 8-bit grey values as they are. Images of any other depth need `normalize`.
    """
    usual, slices = PRESETS["polyp-paper"].descriptor, (6, 12, 16)
    descriptors: dict[Source, Descriptor] = {
        s: clone(usual).set_params(slices=s, normalize=normalize) for s in slices
    }
    for name, aggregate in {"COO-1": "mean-range", "COO-2": "merged"}.items():
        descriptors[name] = Haralick(256, normalize, aggregate, max_correlation=False)
    rivals = [Point(source_name(source), Trial(source)) for source in descriptors]
    balanced = [Point(point.curve, replace(point.trial, balance="sample")) for point in rivals]
    experiments = [
        Experiment("error", "Tests 1 and 2, balanced and unbalanced", rivals),
        Experiment(
            "class-error", "Tests 1 and 2, the classes counting alike", rivals, "class_error"
        ),
        Experiment("balanced", "With each training fold balanced", balanced, "class_error"),
        Experiment("used", "The features that a tree selects", rivals, "used"),
        Experiment("depth", "The depth of a tree", rivals, "depth"),
        *_choosing(slices, EVERY, "class_error"),
    ]
    title, draws = "The colon polyps paper's study", [Draw(30, 30), Draw(283, 61)]
    return Study("polyp", title, descriptors, draws, experiments, timed=True)


def source_name(source: Source) -> str:
    """Return a descriptor's name as the tables show it."""
    return f"random set, S = {source}" if isinstance(source, int) else source


def _cut(percent: float | None) -> str:
    return "no pre-selection" if percent is None else f"cut at {percent:g} %"


def _by_cut(columns: str) -> list[Point]:
    """Return a curve over S for each cut of the dendrogram.

    Every cut is shown, since to report only the best would be to choose it on the test rows.
    """
    return [Point(_cut(c), Trial(s, columns, c), s) for c in (None, *CUTS) for s in CANDIDATES]


def _choosing(slices: Iterable[int], columns: str, measure: str) -> list[Experiment]:
    """Return the experiments that set the two rules for choosing S beside each fixed S."""
    rules = [
        Point("by inner validation", Trial("validated", columns)),
        Point("by convexity", Trial("convex", columns)),
    ]
    fixed = [Point(f"S = {s}", Trial(s, columns)) for s in slices]
    return [
        Experiment("choice", "S chosen in each training fold, or fixed", rules + fixed, measure),
        Experiment("chosen", "The S that is chosen", rules, "slices"),
    ]

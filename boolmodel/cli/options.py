"""The options that several commands share, and the classifier that they describe."""

import argparse
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from boolmodel.classifier import TextureClassifier
from boolmodel.classifier.answering import MIN_CONFIDENCE
from boolmodel.classifier.outliers import TREATMENTS
from boolmodel.classifier.table import BALANCES, TableClassifier
from boolmodel.core import registry
from boolmodel.core.dataset import Dataset
from boolmodel.core.estimator import Estimator, clone
from boolmodel.errors import BoolmodelError, check_choice
from boolmodel.evaluation.folds import DEFAULT_FOLDS, LEAVE_ONE_OUT
from boolmodel.files.inputs import read_input
from boolmodel.files.models import load
from boolmodel.files.roles import Roles
from boolmodel.papers.presets import DEFAULT, ENSEMBLE_TREES, LEARNERS, PRESETS
from boolmodel.table import Attribute
from boolmodel.texture.descriptor import Combined, Descriptor
from boolmodel.texture.haralick import AGGREGATES
from boolmodel.texture.levels import NORMALIZATIONS
from boolmodel.texture.random_set import FEATURE_SETS
from boolmodel.tree.c45 import C45
from boolmodel.tree.discretize import DISCRETIZERS
from boolmodel.tree.ensembles import Bagging

DESCRIPTORS = ("minkowski", "random-set", "haralick")
SHARED: dict[str, dict[str, Any]] = {
    "model": {"type": Path, "metavar": "MODEL", "help": "the file that `train` wrote"},
    "input": {"type": Path, "metavar": "INPUT", "help": "a folder, a manifest or a feature table"},
    "--encoding": {"default": "utf-8", "help": "of a CSV or ARFF file (default utf-8)"},
    "--target": {"metavar": "COLUMN", "help": "the class (default: label, else the last column)"},
    "--group": {"metavar": "COLUMN", "help": "the patient or slide (default: found by its name)"},
    "--ignore": {
        "action": "extend",
        "nargs": "+",
        "metavar": "COLUMN",
        "help": "never learn these",
    },
    "--pixel-size": {
        "type": float,
        "metavar": "MICRONS",
        "help": "of all images (default: as a manifest, or ImageJ or OME metadata, gives it)",
    },
    "--jobs": {"type": int, "default": 1, "metavar": "N", "help": "processes to use (default 1)"},
    "--seed": {"type": int, "default": 0, "help": "of all that is random (default 0)"},
    "--json": {"action": "store_true", "help": "print one JSON object"},
    "--min-confidence": {
        "type": float,
        "metavar": "P",
        "help": f"mark an answer below this as unsure (default {MIN_CONFIDENCE})",
    },
    "--segment": {
        "action": argparse.BooleanOptionalAction,
        "help": "find the cells in images that have no mask, and let them vote "
        "(default: if the model learnt from masked regions)",
    },
}
READING = "--target", "--group", "--ignore", "--pixel-size", "--encoding"
INPUT = "input", *READING, "--jobs"

# Each of these options sets the Python setting of the same name, and is None unless it is given.
DESCRIPTOR_SETTINGS: dict[str, dict[str, Any]] = {
    "slices": {"type": int, "metavar": "S", "help": "random-set: how many (default 12)"},
    "features": {"choices": FEATURE_SETS, "help": "random-set: which (default standard)"},
    "connectivity": {"type": int, "choices": (4, 8), "help": "random-set (default 8)"},
    "levels": {"type": int, "metavar": "L", "help": "haralick: grey levels (default 32)"},
    "aggregate": {"choices": AGGREGATES, "help": "haralick: directions (default mean-range)"},
    "distances": {"type": int, "nargs": "+", "metavar": "PX", "help": "haralick (default 1)"},
    "max_correlation": {"action": argparse.BooleanOptionalAction, "help": "haralick: give f14"},
    "normalize": {"choices": NORMALIZATIONS, "help": "both (default stretch)"},
    "value_range": {"type": float, "nargs": 2, "metavar": ("LOW", "HIGH"), "help": "for none"},
    "smooth": {"type": float, "metavar": "SIGMA", "help": "both: blur first (default 0)"},
}
LEARNER_SETTINGS: dict[str, dict[str, Any]] = {
    "criterion": {"choices": ("gain-ratio", "gain")},
    "pruning": {"choices": ("pessimistic", "reduced-error", "none")},
    "confidence": {"type": float, "metavar": "CF", "help": "less prunes more (default 0.25)"},
    "min_cases": {"type": float, "metavar": "N", "help": "the smallest branch"},
    "max_depth": {"type": int, "metavar": "N", "help": "the most tests on a path"},
    "nominal": {"choices": ("n-ary", "binary"), "help": "tests on nominal columns"},
    "discretizer": {"choices": DISCRETIZERS, "help": "n-ary tests on numeric columns"},
    "trees": {"type": int, "metavar": "N", "help": f"of a forest (default {ENSEMBLE_TREES})"},
}
STEP_SETTINGS: dict[str, dict[str, Any]] = {
    "balance": {"choices": BALANCES, "help": "of unequal classes (default weights)"},
    "screen": {
        "action": argparse.BooleanOptionalAction,
        "help": "leave out brightness, fine detail or colour where they do not carry over "
        "between groups (default: yes)",
    },
    "preselect": {"type": float, "metavar": "PERCENT", "help": "cluster features, cut here"},
    "outliers": {"choices": TREATMENTS, "help": "treat box-plot outliers (default: leave them)"},
}


def add_shared(parser: argparse._ActionsContainer, *names: str) -> None:
    """Add arguments that mean the same in every command that has them."""
    for name in names:
        parser.add_argument(name, **SHARED[name])


def add_image_options(
    parser: argparse.ArgumentParser, default: str = "all colours", *, several: bool = False
) -> None:
    summary = "red, green, blue, a number from 0, or a name in the file"
    summary += "; several, as in 0,2, are each measured" * several
    kind = (lambda text: tuple(text.split(",")) if "," in text else text) if several else str
    parser.add_argument("--channel", type=kind, help=f"{summary} (default: {default})")
    parser.add_argument("--page", type=int, help="of a file that has several, from 0")


def saved_classifier(args: argparse.Namespace) -> TextureClassifier:
    """Load MODEL. --channel and --page replace its own, as new files may be laid out otherwise."""
    classifier = TextureClassifier.around(load(args.model))
    layout = given(args, ["channel", "page"])
    if "channel" in layout and isinstance(classifier.channel, list):
        raise BoolmodelError(
            f"the model measures the channels {', '.join(map(str, classifier.channel))}, and its "
            "features are named after them; leave out --channel"
        )
    return classifier.set_params(**layout)


def input_for(classifier: TextureClassifier, args: argparse.Namespace) -> Dataset:
    """Read INPUT so that a fitted classifier can predict it."""
    like = tuple(a for a in classifier.model_.attributes_ if a.values != ())  # less any ids
    return read_input(args.input, labelled=False, like=like, **reading(args))


def add_descriptor_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--preset", choices=PRESETS, help="standard C4.5, or a paper's settings")
    add_image_options(parser, several=True)
    group = parser.add_argument_group("descriptor")
    group.add_argument(
        "--descriptor",
        action="extend",
        type=lambda names: names.split(","),
        nargs="+",
        metavar="NAME",
        help=f"one or several of {', '.join(DESCRIPTORS)} (default minkowski)",
    )
    _add_settings(group, DESCRIPTOR_SETTINGS)


def add_learner_options(parser: argparse.ArgumentParser, *, choose: bool = True) -> None:
    """Add the options of the steps before the learner and, with `choose`, of the learner itself."""
    group = parser.add_argument_group("learner")
    add_shared(group, "--seed")
    _add_settings(group, STEP_SETTINGS)
    if choose:
        summary = (
            "default: one readable tree; an ensemble is more accurate. With a setting below, "
            "tree means C4.5 and ensemble a random forest"
        )
        group.add_argument("--learner", choices=LEARNERS, help=summary)
        _add_settings(group, LEARNER_SETTINGS)


def add_fold_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("folds")
    add = group.add_mutually_exclusive_group().add_argument
    add(
        "--folds",
        type=lambda text: int(text) if text.lstrip("-").isdecimal() else text,
        metavar="K",
        help=f"a number or {LEAVE_ONE_OUT} (default: the fold column, else {DEFAULT_FOLDS})",
    )
    add("--test-share", type=float, metavar="SHARE", help="test once, on a share such as 0.3")
    add("--test", type=Path, metavar="INPUT", help="train on all of INPUT, and test on this")
    group.add_argument("--repeats", type=int, default=1, metavar="N", help="draw folds N times")


def _add_settings(group: argparse._ArgumentGroup, settings: dict[str, dict[str, Any]]) -> None:
    for name, how in settings.items():
        group.add_argument(flag(name), **how)


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def given(args: argparse.Namespace, names: Iterable[str]) -> dict[str, Any]:
    """The values of those of the named options that the user gave."""
    return {name: value for name in names if (value := getattr(args, name, None)) is not None}


def _apply(settings: dict[str, Any], estimators: Sequence[Estimator], remedy: str) -> None:
    """Give each setting to the estimators that have it. One that none has is a mistake."""
    for name, value in settings.items():
        takers = [estimator for estimator in estimators if name in estimator.get_params()]
        if not takers:
            raise BoolmodelError(f"{flag(name)} has no effect here; {remedy}")
        for estimator in takers:
            estimator.set_params(**{name: value})


def descriptor_from(args: argparse.Namespace) -> Descriptor:
    """The preset's descriptor or those named, with the settings given."""
    usual = PRESETS.get(args.preset, DEFAULT).descriptor
    parts = [clone(usual)]
    if args.descriptor:
        names = list(dict.fromkeys(name for names in args.descriptor for name in names))
        for name in names:
            check_choice("--descriptor, which comes after INPUT,", name, DESCRIPTORS)
        kinds = [registry.find(name, Descriptor) for name in names]  # type: ignore[type-abstract]
        parts = [clone(usual) if type(usual) is kind else kind() for kind in kinds]
    _apply(given(args, DESCRIPTOR_SETTINGS), parts, "choose a --descriptor that has this setting")
    descriptor = parts[0] if len(parts) == 1 else Combined(parts)
    descriptor.describe_features()
    return descriptor


def steps_from(args: argparse.Namespace, name: str | None) -> TableClassifier:
    """The preset's learner or the one named, with the settings given."""
    steps = clone(PRESETS.get(args.preset, DEFAULT).steps)
    steps.set_params(random_state=args.seed, **given(args, STEP_SETTINGS))
    is_presets_own = name is None or (name == "tree" and args.preset)
    learner = steps.learner if is_presets_own else LEARNERS[str(name)]
    settings = given(args, LEARNER_SETTINGS)
    if isinstance(learner, str) and settings:  # The settings are those of C4.5 and its forests.
        if learner == "linear":
            raise BoolmodelError(f"{flag(min(settings))} has no effect on --learner linear")
        learner = Bagging(trees=ENSEMBLE_TREES) if learner == "ensemble" else C45()
    if not isinstance(learner, str):
        learner = clone(learner).set_params(random_state=args.seed)
        _apply(settings, [learner], "choose a --learner that has this setting")
    steps.set_params(learner=learner).check_settings()
    return steps


def classifier_from(args: argparse.Namespace) -> TextureClassifier:
    """The unfitted classifier that the options describe."""
    steps = steps_from(args, getattr(args, "learner", None)) if "seed" in args else "tree"
    return TextureClassifier(descriptor_from(args), steps, channel=args.channel, page=args.page)


def examples_from(
    args: argparse.Namespace, path: Path, like: tuple[Attribute, ...] | None = None
) -> Dataset:
    """An input with classes, read as the options say."""
    dataset = read_input(path, like=like, **reading(args))
    if dataset.table is not None:
        for_images = "descriptor", "channel", "page", "pixel_size", *DESCRIPTOR_SETTINGS
        for name in given(args, for_images):
            raise BoolmodelError(f"{flag(name)} is for images, and {path} is a feature table")
    return dataset


def reading(args: argparse.Namespace) -> dict[str, Any]:
    """The arguments of `read_input` that the options give."""
    roles = Roles(**given(args, ["target", "group", "ignore"]))
    return {"roles": roles, **given(args, ["encoding", "pixel_size"])}
